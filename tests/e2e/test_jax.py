"""JAX's traces. The made-up ones follow XLA's source for ROCm."""

import gzip
import json
import shutil
from collections import Counter

from summaries import SummaryCase, by_name
from support import SCOPE
from traces import RECORDED, read_trace

JAX = RECORDED / "jax"
HOST, DERIVED = 701, 0xDEADBEEF


def name_lane(name, pid, tid=None):
    kind = {"name": "process_name"} if tid is None else {"name": "thread_name", "tid": tid}
    return {"ph": "M", "pid": pid, **kind, "args": {"name": name}}


def work(name, pid, tid, at, length, **args):
    event = {"ph": "X", "pid": pid, "tid": tid, "ts": at, "dur": length, "name": name}
    return event | ({"args": {key: str(value) for key, value in args.items()}} if args else {})


def on_rocm(start=0, gpus=2):
    """A step in which each GPU runs a kernel of 30 us, a copy and a fill."""
    lanes, events = [], [work("train", HOST, 9, start + 1, 900, step_num=4), work("$a.py:1 f", HOST, 9, start + 2, 800)]
    for gpu in range(gpus):
        pid, at, link = gpu + 1, start + 100 * (gpu + 1), 10 * (gpu + 1)
        lanes += [name_lane(f"/device:GPU:{gpu}", pid), name_lane("Stream #3", pid, 3)]
        details = " grid:4,2,1 block:64,1,1 private_mem:0 group_mem:512 occ_pct:0"
        events += [
            work("dot.1", HOST, 9, at, 20),
            work("hipExtModuleLaunchKernel", HOST, 9, at + 1, 5, correlation_id=link, device_id=gpu),
            work("Cijk_Ailk", pid, 3, at + 10, 30, correlation_id=link, kernel_details=details),
            work("MemcpyH2D", pid, 3, at + 50, 7, memcpy_details="kind:Unknown size:64 dest:0 async:1"),
            work("Memset", pid, 3, at + 60, 2, Memset_details="kind:Unknown num_bytes:32 async:1"),
        ]
        for line, title in enumerate(["Steps", "Framework Name Scope", "XLA Modules", "XLA Ops"], DERIVED):
            lanes.append(name_lane(title, pid, line))
            events.append(work(f"over {title}", pid, line, at + 10, 30, kernel_details=details, step_num=4))
    return [*lanes, name_lane("/host:CPU", HOST), *events]


def text(events):
    return json.dumps({"displayTimeUnit": "ns", "metadata": {"highres-ticks": True}, "traceEvents": [*events, {}]})


class Recorded(SummaryCase):
    def test_kernels_and_copies(self):
        table = self.merge_by_every_route(JAX, "-t", "dispatches", findings=[])
        self.assertEqual((len(table), sum(table.ints("DurationNs"))), (9, 62_400))
        self.assertEqual(set(table.pick("Source_Host", "Source_PID", "GPU_ID", "Stream_ID")), {("vm", "-1", "0", "14")})
        self.assertEqual(table.pick("Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup")[0], ("8192", "64", "49152"))
        self.assertEqual(self.merge(JAX, "-t", "copies")["GPU_ID"], ["0"] * 3)

    def test_timeline(self):
        trace = self.timeline_by_every_route(JAX, findings=[])
        self.assertEqual(trace.names(), read_trace(next(JAX.rglob("vm.*"))).names())
        self.assertEqual([e["args"]["bytes"] for e in trace.slices if e.get("cat") == "gpu_memcpy"], [4 << 20] * 3)
        self.assertEqual((len(trace.flows), trace.dangling()), (24, []))
        steps = [e["args"]["step_num"] for e in trace.slices if e.get("cat") == "user_annotation"]
        self.assertEqual(steps, ["0", "1", "2"])

    def test_each_kernel_counts_for_its_operator_in_merged_files_too(self):
        expected = Counter()
        for event in read_trace(next(JAX.rglob("vm.*"))).slices:
            if "kernel_details" in event.get("args", {}):
                expected[event["args"]["hlo_op"]] += event["length"]
        for name in ("merged.json", "merged.pftrace", "merged.csv"):
            self.rocmerge(JAX, "-o", name)
        for path in (JAX, "merged.json", "merged.pftrace", "merged.csv"):
            found = by_name(self.summary("ops", path, findings=[]), "SelfGpuNs")
            self.assertEqual({name: found[name] for name in expected}, expected, path)
            self.assertEqual(sum(self.summary("kernels", path, "--within", "train").ints("TotalDurationNs")), 62_400)

    def test_the_files_beside_it(self):
        folder = shutil.copytree(next(JAX.rglob("vm.*")).parent, self.dir / "in")
        self.write("in/vm.xplane.pb", b"\n\x05\x12\x03abc")
        listing = self.rocmerge("in", "--list", "--check").stdout.decode()
        self.assertRegex(listing, r"vm.xplane.pb.*XLA's own form of the .trace.json.gz beside it")
        self.assertRegex(listing, r"perfetto_trace.json.gz.*JAX's copy")
        (folder / "vm.trace.json.gz").rename(folder / "other.trace.json.gz")
        self.assertIn("vm.xplane.pb", self.merge("in", findings=["unread-file"]).stderr)
        (folder / "other.trace.json.gz").unlink()
        self.assertEqual(len(self.merge("in", "-t", "dispatches")), 9)

    def test_launches_without_kernels(self):
        trace = json.loads(gzip.decompress(next(JAX.rglob("vm.*")).read_bytes()))
        self.write("vm.trace.json", text([e for e in trace["traceEvents"] if e.get("pid") == HOST]))
        self.assertIn("it launched 9", self.merge("vm.trace.json", findings=["no-gpu-records"]).stderr)


class OnRocm(SummaryCase):
    def setUp(self):
        super().setUp()
        for number, host in enumerate(["a", "b"]):
            self.write(f"in/{host}.trace.json.gz", text(on_rocm(number)))

    def test_several_gpus_and_hosts(self):
        table = self.merge_by_every_route("in", "-t", "dispatches", findings=[])
        self.assertEqual(table.pick("Source_Host", "GPU_ID"), [(host, gpu) for host in "ab" for gpu in "01"])
        self.assertEqual(table.ints("Correlation_ID"), [10, 20, SCOPE + 10, SCOPE + 20])
        self.assertEqual(set(table.pick("Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup")), {("512", "64", "512")})
        self.assertIn("their own start", self.timeline("in", findings=["clock-domains"]).stderr)

    def test_gpus_count_within_the_mask(self):
        self.write("masks.csv", 'file,HIP_VISIBLE_DEVICES\na.*,"6,4"\nb.*,6\n')
        found = self.merge("in", "--sources", "masks.csv", findings=["bad-device-mask"]).findings
        self.assertRegex(found["bad-device-mask"]["message"], "^source 1: it ran on GPU 1")

    def test_derived_lines_are_neither_gpu_time_nor_operators(self):
        found = by_name(self.summary_by_every_route("ops", "in"), "SelfGpuNs")
        self.assertEqual(found, {"dot.1": 4 * 30_000, "train": 0, "(unattributed)": 4 * 9_000})

    def test_two_recordings_of_a_host_have_clocks_of_their_own(self):
        self.write("in/later/a.trace.json.gz", text(on_rocm(5)))
        self.assertEqual(len(self.merge("in", findings=[]).report["sources"]), 3)

    def test_a_trace_at_xlas_cap(self):
        events = on_rocm()
        filler = json.dumps(work("f", HOST, 8, 1, 1)) + ","
        count = 1_000_000 - sum(event["ph"] == "X" for event in events)
        self.write("c.trace.json.gz", text(events).replace("{}]", filler * count + "{}]"))
        self.assertIn("lost-records", self.rocmerge("c.trace.json.gz", "--check", status=3).stderr)
