"""Writes Perfetto traces as rocprof-sys and rocprofv3 lay them out, and asks the trace processor what one holds."""

import struct
import zlib
from collections import Counter

from perfetto import IMPORT_ERRORS, field, query, varint

BOOT = 2_090_981_706_415_926
WALL = 1_777_613_975_382_902_051
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


def message(*pairs):
    """From (number, value) pairs, where a value is an int, a float, text or bytes."""

    def encode(number, value):
        if isinstance(value, float):
            return varint(number << 3 | 1) + struct.pack("<d", value)
        return field(number, value.encode() if isinstance(value, str) else value)

    return b"".join(encode(*pair) for pair in pairs)


def packet(*pairs):
    return field(1, message(*pairs))


def deflated(packets):
    return packet((50, zlib.compress(b"".join(packets))))


def zstd_frame(data, run=0):
    """A frame of one raw block, and then of `run` NULs in blocks that each repeat a byte."""
    blocks = [(0, len(data), data), *[(1, 1 << 17, b"\0")] * (run >> 17)]
    return b"\x28\xb5\x2f\xfd\x00\x50" + b"".join(
        (size << 3 | kind << 1 | (n == len(blocks))).to_bytes(3, "little") + body
        for n, (kind, size, body) in enumerate(blocks, 1)
    )


def snapshot(*clocks):
    """Each clock is (id, time), or (id, time, is incremental, unit)."""
    return message(*((1, message(*enumerate(clock, 1))) for clock in clocks))


def annotation_value(value):
    if isinstance(value, dict):
        return [(11, message((10, key), *annotation_value(item))) for key, item in value.items()]
    if isinstance(value, list):
        return [(12, message(*annotation_value(item))) for item in value]
    if isinstance(value, tuple):
        return [value]
    return [({bool: 2, int: 4, float: 5, str: 6}[type(value)], value)]


class Recording:
    """One process's trace, in `packets`. Every one uses the same sequence id, uuids and interned ids."""

    PROCESS, THREAD = 0x1234_5678_9ABC_DEF0, 0x2222_0000_0000_0001

    def __init__(self, pid=700, command="app"):
        self.interned = {}
        self.tracks = 0
        self.packets = [
            packet((6, snapshot((6, BOOT), (1, WALL)) + field(2, 6)), (10, 1)),
            packet((33, message((22, command))), (10, 1)),
        ]
        self.add((13, 1), (59, message((11, message((11, self.THREAD))))))
        self.add((60, message((1, self.THREAD), (5, self.PROCESS), (4, message((1, pid), (2, pid), (5, "main"))))))
        self.add((60, message((1, self.PROCESS), (3, message((1, pid), (2, command), (6, command))))))

    def __bytes__(self):
        return b"".join(self.packets)

    def add(self, *pairs, sequence=2):
        self.packets.append(packet((10, sequence), *pairs))

    def track(self, name, counter=None):
        self.tracks += 1
        more = [] if counter is None else [(8, message(*counter))]
        self.add((60, message((1, self.tracks), (5, self.PROCESS), (2, name), *more)))
        return self.tracks

    def event(self, kind, at, name=None, cat="host", track=None, flows=(), more=(), args=None):
        fresh = []

        def intern(table, text):
            if (table, text) not in self.interned:
                self.interned[table, text] = len(self.interned) + 1
                fresh.append((table, message((1, len(self.interned)), (2, text))))
            return self.interned[table, text]

        pairs = [(9, kind), *([(11, track)] if track else []), *more]
        pairs += [] if name is None else [(3, intern(1, cat)), (10, intern(2, name))]
        pairs += [(4, message((1, intern(3, key)), *annotation_value(value))) for key, value in (args or {}).items()]
        ids = b"".join(varint(47 << 3 | 1) + struct.pack("<Q", flow ^ self.PROCESS) for flow in flows)
        self.add((8, BOOT + at), (13, 2), (11, message(*pairs) + ids), *([(12, message(*fresh))] if fresh else []))

    def slice(self, name, at, length, track=None, **options):
        self.event(BEGIN, at, name, track=track, **options)
        self.event(END, at + length, track=track)


def job(pid=700, launches=3, name="gemm", command="app"):
    """A process that launches kernels, as rocprof-sys records it."""
    recording = Recording(pid, command)
    queue, power = recording.track("GPU Kernel Dispatch [1] Queue 4"), recording.track("GPU Power [1] (S)", [])
    recording.event(BEGIN, pid, "main")
    for n in range(1, launches + 1):
        at, link = pid + 1000 * n, {"corr_id": n}
        recording.slice("hipLaunchKernel", at, 101, cat="rocm_hip_api", flows=[n], args=link)
        args = link | {"dispatch_id": n, "queue": 4, "grid_size": "(128,2,1)", "workgroup_size": "(64,1,1)"}
        recording.slice(f"{name}{n}", at + 200, 500 + n, queue, cat="rocm_kernel_dispatch", flows=[n], args=args)
        recording.event(COUNTER, at, track=power, more=[(44, n / 10)])
    recording.event(END, pid + 1000 * launches + 900)
    return recording


def contents(path, base=0):
    """The slices, flows and counter values that the trace processor finds, as multisets. It must meet no error."""
    *found, errors = query(
        path,
        f"select ts + {base}, dur, name, category, depth from slice",
        f"select a.ts + {base}, a.name, b.ts + {base}, b.name from flow"
        " join slice a on a.id = slice_out join slice b on b.id = slice_in",
        f"select ts + {base}, name, value from counter join counter_track on counter_track.id = track_id",
        IMPORT_ERRORS,
    )
    assert not errors, errors
    return dict(zip(["slices", "flows", "counters"], map(Counter, found), strict=True))
