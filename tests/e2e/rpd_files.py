"""Made-up files of the RPD tracer, with the tables of its schemas 2 and 3."""

import sqlite3

SESSION, RANGES = 2**32, 2**31


class Rpd:
    """Use it in a `with` statement. Each pid has a session of its own, unless one is given."""

    def __init__(self, path, version=3):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.db, self.version, self.sessions, self.counts = sqlite3.connect(path), version, {}, {}
        tables = {
            "metadata": "tag, value",
            "string": "string",
            "api": "pid, tid, start, end, apiName_id, args_id",
            "op": "gpuId, queueId, start, end, description_id, opType_id",
            "api_ops": "api_id, op_id",
            "monitor": "deviceType, deviceId, monitorType, start, end, value",
        } | ({"ustring": "string"} if version >= 3 else {})
        self.db.execute("PRAGMA synchronous = OFF")
        for name, columns in tables.items():
            self.db.execute(f"CREATE TABLE rocpd_{name} (id integer PRIMARY KEY, {columns})")
        self.db.executescript(
            "CREATE TABLE rocpd_copyapi (api_ptr_id bigint PRIMARY KEY, size, width, height);"
            "CREATE TABLE rocpd_kernelapi (api_ptr_id bigint PRIMARY KEY, gridX, gridY, gridZ, workgroupX, "
            "workgroupY, workgroupZ, groupSegmentSize, privateSegmentSize, kernelName_id)"
        )
        self.add("metadata", None, "schema_version", str(version))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.db.commit()
        self.db.close()

    def add(self, table, *values):
        return self.db.execute(f"INSERT INTO rocpd_{table} VALUES ({', '.join('?' * len(values))})", values).lastrowid

    def string(self, text, table="string"):
        return self.add(table, None, text)

    def new_id(self, pid, series):
        key = self.sessions.setdefault(pid, len(self.sessions)), series
        self.counts[key] = self.counts.get(key, 0) + 1
        return key[0] * SESSION + self.counts[key] + RANGES * (series == "ranges")

    def call(self, pid, name, start, end, args="", series="calls"):
        text = self.string(args, "ustring" if self.version >= 3 else "string")
        return self.add("api", self.new_id(pid, series), pid, pid + 1, start, end, self.string(name), text)

    def range(self, pid, message, start, end):
        return self.call(pid, "UserMarker", start, end, message, "ranges")

    def operation(self, pid, call, kind, name, start, end, gpu=2):
        key = self.add("op", self.new_id(pid, "ops"), gpu, 1, start, end, self.string(name), self.string(kind))
        if call is not None:
            self.add("api_ops", None, call, key)

    def kernel(self, pid, name, start, end, launch="hipLaunchKernel", gpu=2):
        call = self.call(pid, launch, start - 50, start - 40)
        self.add("kernelapi", call, 128, 2, 1, 64, 1, 1, 512, 16, self.string(name))
        self.operation(pid, call, "KernelExecution", name, start, end, gpu)

    def copy(self, pid, start, end, size, kind="CopyHostToDevice"):
        call = self.call(pid, "hipMemcpyAsync", start - 50, start - 40)
        self.add("copyapi", call, *(("", *size) if isinstance(size, tuple) else (size, "", "")))
        self.operation(pid, call, kind, "", start, end)
        return call
