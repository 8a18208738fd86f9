"""Writes each fuzz target's first inputs into FOLDER/TARGET/, and the words of its parser into FOLDER/TARGET.dict.

usage: seeds.py FOLDER
"""

import gzip
import json
import re
import sqlite3
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import packing
import pftrace as pf
import profiles as p
import traces as t
import v3_runs
from rpd_files import Rpd
from support import ROOT, TESTDATA, read_bytes

# No fewer than the jobs of drive.c.
JOBS = 41


def packed(files):
    return b"".join(f"==>{name}\n".encode() + (d.encode() if isinstance(d, str) else d) for name, d in files.items())


def with_choices(profiles):
    """Each profile with the first four jobs, and with every third of the others; a workload with all."""
    return [
        bytes([job, (job + n) % 4, 37 * (job + n) % 256]) + packed(files)
        for n, files in enumerate(profiles)
        for job in range(JOBS)
        if job < 4 or (job + n) % 3 == 0 or "w/0/sysinfo.csv" in files
    ]


def recorded(folder, pattern="*"):
    paths = sorted((TESTDATA / folder).rglob(pattern))
    return {path.relative_to(TESTDATA): path.read_bytes() for path in paths if path.is_file()}


def csv_seeds():
    a, b, c = p.dispatches(2, "AB"), p.dispatches(2, "AC", pid=101), p.dispatches(2, "D", pid=102)
    odd = p.dispatches(2, "A")
    odd[0].name, odd[1].correlation = 'f<"a,b">', "x"
    times = "Start_Timestamp,End_Timestamp"
    merged = "Source_ID,Source_Host,Source_Rank,Source_PID,Source_File,Source_Dispatch_ID"
    operations = f"Domain,Operation,Kernel_Name,{times}\nOPS,KernelExecution,k,1,2\nOPS,Copy,,3,4\n"
    stats = "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev\nk,2,10,5.0,100.0,4,6,1.0\n"
    return with_choices(
        [
            recorded("rocprof-v1"),
            recorded("rocprof-v2"),
            recorded("mpi-2-ranks/rank0"),
            {name: (TESTDATA / "outputs/0.1.0/folder" / name).read_bytes() for name in ("report.json", "summary.csv")},
            {"a.csv": p.v2(a) + p.v2(b).split("\n", 1)[1]},
            {
                "pmc_1/h/100_counter_collection.csv": p.v3_counters(a),
                "pmc_2/h/101_counter_collection.csv": p.v3_counters(b[::-1]),
            },
            {"h.100.3/100_kernel_trace.csv": p.v3_kernels(odd), "h.100.3/100_hip_api_trace.csv": p.v3_api(odd)},
            {
                "w/0/sysinfo.csv": "workload_name,gpu_model\nw,MI300\n",
                "w/0/SQ_LEVEL_WAVES.csv": p.v2(p.dispatches(2, ["SQ_LEVEL_WAVES", "SQ_ACCUM_PREV_HIRES"], pid=103)),
                "w/0/pmc_perf_0.csv": p.v2(a),
                "w/0/pmc_perf_1.csv": p.compute_long(c),
            },
            {"a.csv": "sep=;\r\nTitle\r\n" + p.v2(a).replace(",", ";").replace(".", ",").replace("\n", "\r\n")},
            {"a.csv": '```\nDispatch_ID, Kernel_Name, A\n0, "k", "1,234.5"\n```\n', "b.csv": p.v1(a).encode("utf-16")},
            {"1_kernel_stats.csv": stats, "2_kernel_stats.csv": stats, "1_agent_info.csv": p.v3_agents({2: 2})},
            {"m.csv": f"Dispatch_ID,Kernel_Name,{times},A,{merged}\n0,'=k,1,2,3,0,h,0,7,a,1\n1,j,3,4,5,1,h,1,8,b,1\n"},
            {
                "hcc_ops_trace_1.csv": operations,
                "roctx_trace_1.csv": "Domain,ROCTX_ID,Message,Timestamp\nROCTX,1,forward,1\nROCTX,1,,5\n",
                "1_memory_copy_trace.csv": f"Kind,Direction,Source_Agent_Id,{times}\nMEMORY_COPY,H2D,Agent 0,1,2\n",
            },
        ]
    )


def shortened(path):
    """A recorded trace, with one event of each kind."""
    trace = json.loads(read_bytes(path))
    kinds = {(event.get("ph"), event.get("cat")): event for event in trace["traceEvents"]}
    return json.dumps(trace | {"traceEvents": list(kinds.values()), "deviceProperties": []}, separators=(",", ":"))


def json_seeds():
    def rank(number):
        events = t.training([1], 500 + number, number) + t.launch(
            "ncclDevKernel_AllReduce", 150, 160, 9, 77, 500 + number
        )
        return t.kineto(events, number, 2, metadata_last=number == 1)

    def meetings(number):
        ends = [100, 250, 330, 500]
        kernels = [t.span("nccl", 7 * number + end - 9 - 40 * number, 9 + 40 * number, "kernel", 0) for end in ends]
        return t.kineto(kernels, number)

    faulty = t.kineto([t.span("@", 1, 2, a="@1", b="@2")]).replace('"@1"', "").replace('"@2"', "-inf")
    rocprof = '{"traceEvents":[{}\n,{"ph":"M","name":"process_name","pid":2,"args":{"name":"GPU0"}}\n'
    rocprof += ',{"ph":"X","name":"k","pid":2,"tid":"1","ts":"5","dur":"3","args":{"BeginNs":"5000","EndNs":"8000"}}]}'
    unclosed = '[{"ph":"B","name":"\\u00e9\\ud83d\\ude00","pid":"p","ts":1e3},{"ph":"E","pid":"p","ts":2e3},'
    others = '[{"ph":"C","name":"c","pid":1,"ts":1,"args":{"v":1.5}},{"ph":"b","id":"0x1","cat":"c","pid":1,"ts":2}]'
    merged = '{"rocmerge":{"format":1,"sources":[{"id":0,"host":"h","rank":0,"files":["a"]}]},"traceEvents":[%s]}'
    process = v3_runs.Run(count=1).as_json()
    process["metadata"]["environment"] = {"RANK": "1", "WORLD_SIZE": "2", "ROCR_VISIBLE_DEVICES": "1,0"}
    return with_choices(
        [
            recorded("traces/legacy-export"),
            {"node0_630.1.pt.trace.json": shortened(min((TESTDATA / "traces/ddp4").iterdir()))},
            {"rank0.json": rank(0), "rank1.json": rank(1)},
            {"a.json": faulty.encode().replace(b'"@"', b'"a"b\\x\t\xff"').replace(b"\n]", b",\n]")},
            {f"rank{n}.json": meetings(n) for n in range(3)},
            {"a.json": unclosed},
            {"a.json": others},
            {"a.json": rocprof},
            {"m.json": merged % json.dumps(t.span("op", 1, 2, pid=1, correlation=3))},
            {"7_results.json": v3_runs.json_text(process)},
        ]
    )


def perfetto_seeds():
    rich = pf.Recording()
    total = rich.track("bytes", [(4, 1024), (5, 1)])
    rich.add((12, pf.message((29, pf.message((1, 1), (2, "interned"))))))
    old = pf.message((1, 1), (2, "a"), (3, pf.message((1, 2), (4, pf.message((5, 1))))))
    args = {"yes": True, "real": 0.5, "tree": {"list": [1, "v"]}, "json": (9, "[1]"), "text": (17, 1), "old": (8, old)}
    rich.slice("forward", 0, 5, args=args)
    rich.event(pf.COUNTER, 1, track=total, more=[(30, 3)])
    rich.add((58, 1), (8, pf.WALL + 7), (11, pf.message((9, pf.INSTANT), (23, "wall"))))
    defaults = pf.message((58, 64), (11, pf.message((11, rich.THREAD))))
    rich.add((13, 1), (59, defaults), (6, pf.snapshot((6, pf.BOOT + 50), (64, 9, 1, 1000))), sequence=3)
    rich.add((8, 2), (13, 2), (11, pf.message((9, pf.BEGIN), (23, "ticks"))), sequence=3)
    job = pf.job(launches=1)
    traces = [bytes(rich), bytes(job), bytes(job) + bytes(pf.job(701, 1)), pf.deflated(job.packets)]
    return with_choices([{"perfetto-trace-700.proto": trace} for trace in traces] + [{"a": bytes(job)}])


def stream_seeds():
    text = (TESTDATA / "rocprof-v2/results_6300.csv").read_text() + "核𝛼"
    contents = [text.encode(), text.encode("utf-16"), f"\ufeff{text}".encode("utf-16-be"), text.encode("utf-16-le")]
    files = [*contents, *(gzip.compress(content, mtime=0) for content in [b"", *contents])]
    files.append(min((TESTDATA / "traces/graph-launch").iterdir()).read_bytes())
    return [bytes([kind, 7 * n, 20 * n, 3 * n, 29 * n % 256]) + f for n, f in enumerate(files) for kind in range(4)]


def archive_seeds():
    table = p.v2(p.dispatches(2, ["A"]))
    files = {"a/results_1.csv": table, "a/sysinfo.csv": "gpu_model\nMI300X\n", "rank0.json": t.kineto([], 0)}
    links = [packing.entry("b.csv", type=kind, linkname="a/results_1.csv") for kind in (b"1", b"2")]
    inputs = [packing.packed(suffix, files) for suffix in ("zip", "tar.gz", "tar.zst", "tar.xz", "tar.bz2", "zip.gz")]
    inputs += [packing.tar({"a/results_1.csv": table}, *links)[:4096], packing.zipped({"b.tgz": inputs[1]}, 0)]
    inputs += [compress(table.encode()) for compress in packing.COMPRESS.values()]
    return [bytes([choice, 37 * n % 256]) + data for n, data in enumerate(inputs) for choice in (0, 2, 5, 9)]


def pages_seeds():
    def database(rows):
        db = sqlite3.connect(":memory:")
        db.executescript("PRAGMA page_size = 512; CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, other, b TEXT)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        db.commit()
        return db.serialize()

    plain = [(3 * n - 9, (-2) ** n, None if n % 2 else 0.5, "x" * (n % 9)) for n in range(63)]
    return [database(plain), database(plain[:3]), database([*plain[:9], (2**62, 2.5, b"1", "y" * 600)])]


def database_seeds():
    def dump(path):
        return "\n".join(" ".join(statement.split()) for statement in sqlite3.connect(path).iterdump())

    with tempfile.TemporaryDirectory() as folder:
        rocpd, rpd = Path(folder, "1_results.db"), Path(folder, "trace.rpd")
        v3_runs.Run(count=2, environment={"RANK": "1", "WORLD_SIZE": "2"}).write_rocpd(rocpd)
        with Rpd(rpd) as recording:
            for pid in 7, 8:
                recording.range(pid, "forward", 10, 900)
                recording.kernel(pid, "ncclDevKernel_Generic", 100 * pid, 850)
                recording.copy(pid, 300, 400, 64)
        scripts = [dump(rocpd), dump(rpd)]
    index = {"p.rpdb/index.yaml": "rocprofiler-sdk:\n  rocpd:\n    files: ['../*.db', a]\n    path: .\n"}
    seeds = [f"{script}\0\0".encode() + rest for script in scripts for rest in with_choices([{}, index])]
    changes = "\n".join(
        f"UPDATE rocpd_{table}$ SET {change} WHERE id = 1"
        for table, change in [
            ("kernel_dispatch", "start = start + 1, extdata = json_patch(extdata, json_object('a', 1)), event_id = 2"),
            ("region", "end = end + 1, tid = 1, name_id = 2, extdata = replace(extdata, 'X', 'X')"),
            ("memory_copy", "size = 9, pid = 1, dst_agent_id = 1"),
            ("pmc_event", "value = 1.5, pmc_id = 2"),
            ("event", "stack_id = 3, category_id = 1"),
            ("rocmerge_source", "rank = 3, description = replace(description, '1', '2'), agents = '[]'"),
        ]
    )
    return seeds + [f"{script}\0{changes}\0".encode() + rest for script in scripts for rest in with_choices([{}])]


def lists_seeds():
    values = ["0,2-5,-1", "0-1,GPU-ab00", "1", "1us:2.5s", "node*", "1.5e3ns", "kernel,cpu_op", "1.5KiB", "marker:k"]
    values += ["**/rank[0-9]/*.csv", "./b/", "missing-rank", "1,0|1|unset", "GPU-ab00000000000002,3|GPU-ab|0"]
    header = "file,host,rank,offset_ns,ROCR_VISIBLE_DEVICES,HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES\n"
    full = header + 'a/*,node0,0,,"0,1",0,\n# b\nb/*,node0,1,-1500,,,"2,GPU-ab"\n'
    files = ["", full, "sep=;\r\n" + full.replace(",", ";"), (TESTDATA / "rocprof-v2.sources.csv").read_text()]
    return [
        bytes([n + 16 * (k % 3), n + k]) + f"{value}\n{file}".encode()
        for n, value in enumerate(values)
        for k, file in enumerate(files)
    ]


# Each target's seeds, and the sources whose string literals are its words.
TARGETS = {
    "archive": (archive_seeds, ["discover/archive*.c", "io/unpacker.c"]),
    "csv": (csv_seeds, ["formats/csv/*.c", "model/dialects.c", "model/layout.c", "formats/rocprof_compute/sysinfo.c"]),
    "database": (database_seeds, ["formats/rocpd/*.c", "formats/rpd/*.c", "formats/common/db_*.c"]),
    "json": (json_seeds, ["formats/chrome/*.c", "formats/rocprof_json/*.c", "model/event*.c", "activity/[crs]*.c"]),
    "lists": (lists_seeds, ["options/criteria.c", "discover/sources_file.c", "model/masks.c", "model/environment.c"]),
    "pages": (pages_seeds, []),
    "perfetto": (perfetto_seeds, ["formats/perfetto/*.c", "model/environment.c"]),
    "stream": (stream_seeds, []),
}
EDGES = ["9223372036854775807", "-9223372036854775808", "999999999999999999", "9223372036854775.807", "1e308", "-1"]


def words(patterns):
    assert all(any((ROOT / "src").glob(pattern)) for pattern in patterns), patterns
    code = "".join(path.read_text() for pattern in patterns for path in sorted((ROOT / "src").glob(pattern)))
    literals = re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r"#include.*|'\\?.'", "", code))
    return sorted({word for literal in literals for word in re.findall(r"[\w#-]{2,40}", literal)}) + EDGES


def main(folder):
    for target, (seeds, patterns) in TARGETS.items():
        Path(folder, target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            Path(folder, target, f"{number:03}").write_bytes(seed)
        Path(folder, f"{target}.dict").write_text("".join(f'"{word}"\n' for word in words(patterns)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
