"""One made-up rocprofv3 run, written as rocpd, as JSON and as CSV. The schema has only what a reader needs."""

import csv
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

SECRET = "planted-7f3a9c"
KERNELS = {1: ("gemm<float, 4>(float*)", 100), 2: ("=reduce, é", 0), 7: ("copy_buffer", 1024)}
COUNTERS = {11: "SQ_WAVES", 12: "L2CacheHit", 2**62: "TCC_MISS"}
# Node, logical node, type and handle.
AGENTS = [(0, 0, "CPU", 900), (4, 1, "GPU", 904), (8, 2, "GPU", 2**63 + 8)]
KINDS = {
    "NONE": [],
    "HIP_RUNTIME_API": ["hipMemcpy", "hipLaunchKernel"],
    "MARKER_CORE_RANGE_API": ["roctxMarkA", "roctxThreadRangeA"],
    "KERNEL_DISPATCH": ["NONE", "ENQUEUE", "COMPLETE"],
    "MEMORY_COPY": ["NONE", "MEMORY_COPY_HOST_TO_DEVICE"],
    "MEMORY_ALLOCATION": ["NONE", "MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_VMEM_FREE"],
    "SCRATCH_MEMORY": ["NONE", "SCRATCH_MEMORY_ALLOC"],
}
SCHEMA = {
    "metadata": "tag, value",
    "string": "string",
    "info_node": "hostname",
    "info_process": "nid, pid, command, environment, extdata",
    "info_thread": "tid",
    "info_agent": "nid, type, absolute_index, logical_index, name, model_name, vendor_name, product_name, extdata, "
    "type_index",
    "info_pmc": "name, agent_id",
    "info_kernel_symbol": "kernel_name, display_name, group_segment_size, arch_vgpr_count, accum_vgpr_count, "
    "sgpr_count",
    "track": "pid, tid, name_id",
    "event": "category_id, stack_id, correlation_id, extdata",
    "pmc_event": "event_id, pmc_id, value REAL",
    "region": "pid, tid, start, end, name_id, event_id",
    "sample": "track_id, timestamp, event_id",
    "kernel_dispatch": "pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end, "
    "private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y, workgroup_size_z, "
    "grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id",
    "memory_copy": "pid, tid, start, end, name_id, dst_agent_id, src_agent_id, size, stream_id, event_id",
    "memory_allocate": "pid, tid, agent_id, type, level, start, end, address, size, queue_id, event_id, extdata",
}


def xyz(sides):
    return dict(zip("xyz", sides, strict=True))


def spell(value):
    return f"{value:.6f}" if value >= 1 else f"{value:.8e}"


@dataclass
class Run:
    pid: int = 4100
    host: str = "node0"
    count: int = 12
    start: int = 2**53 + 1
    counts: bool = True
    environment: dict = field(default_factory=dict)
    suffix: str = ""

    def __post_init__(self):
        self.suffix = self.suffix or f"_{self.host}_{self.pid}"
        self.guid = self.suffix[1:].replace("_", "-")
        self.tid = self.pid + 1
        t = self.start
        self.dispatches = [
            {
                "id": n + 1,
                "kernel": list(KERNELS)[n % 3],
                "agent": AGENTS[1 + n % 2],
                "link": n + 10,
                "start": t + 1000 * n + 500,
                "end": t + 1000 * n + 900 + n % 7,
                "grid": (256 * (n % 5 + 1), 2, 1),
                "values": [(11, n + 1.0), (12, 1 / (n + 3)), (11, 2.0), (2**62, n * 1.5)] if self.counts else [],
            }
            for n in range(self.count)
        ]
        # Kind, operation, message, correlation id, start and end.
        self.calls = [
            ("HIP_RUNTIME_API", 1, None, d["link"], d["start"] - 400, d["start"] - 300) for d in self.dispatches
        ]
        self.markers = [
            ("MARKER_CORE_RANGE_API", 1, "step \\ one", 1, t, t + 5000),
            ("MARKER_CORE_RANGE_API", 0, "tick", 2, t + 7, t + 7),
        ]

    def write_rocpd(self, path, version="3"):
        """Adds the run's tables to the database, as 'rocpd merge' does."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            for table, columns in SCHEMA.items():
                db.execute(
                    f"CREATE TABLE rocpd_{table}{self.suffix} "
                    f"(id INTEGER PRIMARY KEY, guid DEFAULT '{self.guid}', {columns})"
                )
            self._fill(db, version)
        return Path(path)

    def _fill(self, db, version):
        def add(table, *values, key=None):
            columns, marks = SCHEMA[table].replace(" REAL", ""), ", ?" * len(values)
            sql = f"INSERT INTO rocpd_{table}{self.suffix} (id, {columns}) VALUES (?{marks})"
            return db.execute(sql, (key, *values)).lastrowid

        strings = {}

        def string(text):
            return strings.get(text) or strings.setdefault(text, add("string", text))

        def event(kind, link, message=None):
            return add("event", string(kind), link, 0, json.dumps({"message": message} if message else {}))

        t, pid, tid = self.start, 1, 1
        add("metadata", "schema_version", version)
        add("info_node", self.host, key=77)
        environment = {"TOKEN": SECRET, SECRET: "1", **self.environment}
        add("info_process", 77, self.pid, f"app {SECRET}", json.dumps(environment), json.dumps({"output": SECRET}))
        add("info_thread", self.tid)
        for agent in self._agents():
            kind, node = ["", "CPU", "GPU"][agent["type"]], agent["node_id"]
            names = agent["name"], "", "AMD", ""
            add("info_agent", 77, kind, node, agent["logical_node_id"], *names, json.dumps(agent), node // 8, key=node)
        for key, name in COUNTERS.items():
            add("info_pmc", name, None, key=key)
        for key, (name, lds) in KERNELS.items():
            add("info_kernel_symbol", "_Z.kd", name, lds, 8, 4, 16, key=key)
        for kind, operation, message, link, start, end in self.calls + self.markers:
            if start == end:
                add("sample", add("track", pid, tid, string(kind)), start, event(kind, link, message))
            else:
                name = string(KINDS[kind][operation])
                add("region", pid, tid, start, end, name, event(kind, link, message), key=link)
        for d in self.dispatches:
            own = event("KERNEL_DISPATCH", d["link"])
            ids = pid, tid, d["agent"][0], d["kernel"], d["id"], 3, 5
            add(
                "kernel_dispatch",
                *ids,
                d["start"],
                d["end"],
                32,
                KERNELS[d["kernel"]][1],
                64,
                1,
                1,
                *d["grid"],
                string("range"),
                own,
            )
            for counter, value in d["values"]:
                add("pmc_event", own, counter, value)
        add("memory_copy", pid, tid, t + 10, t + 20, string(KINDS["MEMORY_COPY"][1]), 8, 0, 64, 5, event("COPY", 3))
        add("memory_allocate", pid, tid, 4, "ALLOC", "REAL", t + 1, t + 2, 4096, 64, 0, event("MEMORY", 4), "{}")
        add("memory_allocate", pid, tid, None, "FREE", "VIRTUAL", t + 3, t + 4, 4096, 0, 0, event("MEMORY", 5), "{}")
        flags = '{"flags": "1"}'
        add("memory_allocate", pid, tid, 4, "ALLOC", "SCRATCH", t + 5, t + 6, 0, 128, 3, event("MEMORY", 6), flags)

    def _agents(self):
        return [
            {
                "id": {"handle": handle},
                "type": 1 if kind == "CPU" else 2,
                "location_id": node << 8,
                "domain": 0,
                "grid_max_dim": xyz((9, 8, 7)),
                "name": "gfx942" if kind == "GPU" else "EPYC",
                "node_id": node,
                "logical_node_id": logical,
                "uuid": {"bytes": {f"value{i}": node + i if node and i < 8 else 0 for i in range(16)}},
            }
            for node, logical, kind, handle in AGENTS
        ]

    def as_json(self):
        """The run's entry in the list of processes."""

        def record(kind, operation, link, start, end, **more):
            head = {"size": 1, "kind": list(KINDS).index(kind), "operation": operation, "thread_id": self.tid}
            return head | timed(link, start, end) | more

        def timed(link, start, end):
            return {"correlation_id": {"internal": link, "external": 0}, "start_timestamp": start, "end_timestamp": end}

        def info(d):
            return {
                "size": 72,
                "agent_id": {"handle": d["agent"][3]},
                "queue_id": {"handle": 3},
                "kernel_id": d["kernel"],
                "dispatch_id": d["id"],
                "private_segment_size": 32,
                "group_segment_size": KERNELS[d["kernel"]][1],
                "workgroup_size": xyz((64, 1, 1)),
                "grid_size": xyz(d["grid"]),
            }

        t, stream, gpu = self.start, {"handle": 5}, {"handle": 904}
        address, registers = f"0x{4096:016x}", {"sgpr_count": 16, "arch_vgpr_count": 8, "accum_vgpr_count": 4}
        ends = {"dst_agent_id": {"handle": AGENTS[2][3]}, "src_agent_id": {"handle": 900}}
        scratch = {"agent_id": gpu, "queue_id": {"handle": 3}, "flags": 1, "allocation_size": 128}
        return {
            "metadata": {
                "node": {"hostname": self.host},
                "pid": self.pid,
                "command": ["app", SECRET],
                "config": {"output": SECRET},
            },
            "agents": self._agents(),
            "counters": [{"id": {"handle": key}, "name": name} for key, name in COUNTERS.items()],
            "strings": {
                "buffer_records": [{"kind": kind, "operations": names} for kind, names in KINDS.items()],
                "marker_api": [{"key": marker[3], "value": marker[2]} for marker in self.markers],
                "correlation_id": {"external": []},
            },
            "kernel_symbols": [
                {"kernel_id": key, "kernel_name": "_Z.kd", "group_segment_size": lds, "formatted_kernel_name": name}
                | registers
                for key, (name, lds) in KERNELS.items()
            ],
            "callback_records": {
                "counter_collection": [
                    {
                        "thread_id": self.tid,
                        "dispatch_data": timed(d["link"], d["start"], d["end"]) | {"dispatch_info": info(d)},
                        "records": [{"counter_id": {"handle": key}, "value": value} for key, value in d["values"]],
                    }
                    for d in self.dispatches
                    if d["values"]
                ]
            },
            "buffer_records": {
                "kernel_dispatch": [
                    record("KERNEL_DISPATCH", 2, d["link"], d["start"], d["end"], dispatch_info=info(d))
                    | {"stream_id": stream}
                    for d in self.dispatches
                ],
                "hip_api": [record(*call[:2], *call[3:]) for call in self.calls],
                "marker_api": [record(*call[:2], *call[3:]) for call in self.markers],
                "memory_copy": [record("MEMORY_COPY", 1, 3, t + 10, t + 20, stream_id=stream, bytes=64, **ends)],
                "memory_allocation": [
                    record("MEMORY_ALLOCATION", 1, 4, t + 1, t + 2, agent_id=gpu, address=address, allocation_size=64),
                    record("MEMORY_ALLOCATION", 2, 5, t + 3, t + 4, address=address, allocation_size=0),
                ],
                "scratch_memory": [record("SCRATCH_MEMORY", 1, 6, t + 5, t + 6, **scratch)],
            },
        }

    def write_json(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json_text(self.as_json()))
        return Path(path)

    def write_csv(self, prefix, guid=False):
        """Writes PREFIX_KIND.csv; with `guid`, as 'rocpd convert' does."""
        Path(prefix).parent.mkdir(parents=True, exist_ok=True)

        def write(kind, header, rows):
            with open(f"{prefix}_{kind}.csv", "w", newline="", encoding="utf-8") as file:
                lines = [["Guid"] * guid + header.split(), *([self.guid] * guid + list(row) for row in rows)]
                csv.writer(file, lineterminator="\n").writerows(lines)

        t, times = self.start, "Start_Timestamp End_Timestamp"
        resources = "LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count"
        kernels, counters = [], []
        for d in self.dispatches:
            (name, lds), agent, span = KERNELS[d["kernel"]], f"Agent {d['agent'][1]}", (d["start"], d["end"])
            used = -(-lds // 512) * 512, 32, 8, 4, 16
            ids = agent, 3, 5, self.tid, d["id"], d["kernel"], name, d["link"]
            kernels.append(("KERNEL_DISPATCH", *ids, *span, *used, 64, 1, 1, *d["grid"]))
            ids = d["link"], d["id"], agent, 3, self.pid, self.tid, d["grid"][0] * 2, d["kernel"], name, 64
            for key in sorted(dict(d["values"])):
                total = sum(value for counter, value in d["values"] if counter == key)
                counters.append((*ids, *used, COUNTERS[key], spell(total), *span))
        sides = " ".join(f"{what}_Size_{side}" for what in ("Workgroup", "Grid") for side in "XYZ")
        ids = "Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id"
        write("kernel_trace", f"Kind {ids} {times} {resources} {sides}", kernels)
        if counters:
            ids = "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id Kernel_Name"
            write(
                "counter_collection", f"{ids} Workgroup_Size {resources} Counter_Name Counter_Value {times}", counters
            )
        for kind, calls in ("hip_api_trace", self.calls), ("marker_api_trace", self.markers):
            rows = [(c[0], c[2] or KINDS[c[0]][c[1]], self.pid, self.tid, *c[3:]) for c in calls]
            write(kind, f"Domain Function Process_Id Thread_Id Correlation_Id {times}", rows)
        write(
            "memory_copy_trace",
            f"Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id {times}",
            [("MEMORY_COPY", KINDS["MEMORY_COPY"][1], 5, "Agent 0", "Agent 2", 3, t + 10, t + 20)],
        )
        kind, address = "MEMORY_ALLOCATION", f"0x{4096:016x}"
        write(
            "memory_allocation_trace",
            f"Kind Operation Agent_Id Allocation_Size Address Correlation_Id {times}",
            [
                (kind, KINDS[kind][1], "Agent 1", 64, address, 4, t + 1, t + 2),
                (kind, KINDS[kind][2], "", 0, address, 5, t + 3, t + 4),
            ],
        )
        write(
            "scratch_memory_trace",
            f"Kind Operation Agent_Id Queue_Id Thread_Id Alloc_Flags {times} Allocation_Size",
            [("SCRATCH_MEMORY", "SCRATCH_MEMORY_ALLOC", "Agent 1", 3, self.tid, 1, t + 5, t + 6, 128)],
        )
        rows = [(*agent[:3], agent[0] << 8, 0, "gfx942" if agent[2] == "GPU" else "EPYC") for agent in AGENTS]
        write("agent_info", "Node_Id Logical_Node_Id Agent_Type Location_Id Domain Name", rows)


def json_text(*processes, **options):
    return json.dumps({"rocprofiler-sdk-tool": processes}, **options or {"separators": (",", ":")})


def change(path, script):
    """Runs SQL on a database of one run, with '$' for its tables' suffix."""
    with closing(sqlite3.connect(path)) as db:
        (name,) = db.execute("SELECT name FROM sqlite_master WHERE name LIKE 'rocpd_metadata%'").fetchone()
        db.executescript(script.replace("$", name.removeprefix("rocpd_metadata")))


def everything_written(case, *paths):
    """All that rocmerge prints and writes for these inputs, in every kind of output."""
    out = case.scratch / "everything"
    out.mkdir()
    tables = "dispatches", "events", "counters", "api", "markers", "copies", "allocations", "scratch", "agents"
    runs = [("--list",), ("-o", out / "trace.json", "--report", out / "report.json"), *(("-t", t) for t in tables)]
    done = [case.rocmerge(*paths, "-v", *options) for options in runs]
    return b"".join([*(run.stdout + run.stderr.encode() for run in done), *(f.read_bytes() for f in out.iterdir())])
