"""Traces of graph capture, beside traces of the work itself."""

import shutil

from support import CORPUS, needs_corpus, read_table
from traces import START, TraceCase, absolute, kineto, launch, span, training

OUTPUTS = ["m.csv", "m.json", "m.pftrace", "m/"]
TWO_HOURS = 7_200_000_000


def capture(pid, first_id):
    """A warm-up kernel, launches that run nothing, and a step with a number that the work has too."""
    calls = [span("hipLaunchKernel", 20 + n, 1, "cuda_runtime", pid, pid, correlation=first_id + n) for n in (1, 2)]
    step = span("ProfilerStep#1", 0, 90, "user_annotation", pid, pid)
    return [step, *launch("warm_up", 5, 10, 7, first_id, pid), *calls * 10]


class Capture(TraceCase):
    def setUp(self):
        super().setUp()
        for rank in range(2):
            pid = 500 + rank
            self.write(f"in/rank{rank}.json", kineto(training(pid=pid, gpu=rank), rank, 2))
            # One is read before the work, and one after it.
            for number, folder in enumerate(["capture_traces", "z/graph_capture_profile"]):
                text = kineto(capture(pid, 1 + 3 * number), rank, 2, start=START - TWO_HOURS + 1000 * number + rank)
                self.write(f"in/{folder}/bs_{number}_rank{rank}.json", text)
        shutil.copytree(self.dir / "in", self.dir / "work", ignore=shutil.ignore_patterns("capture_traces", "z"))

    def assert_sums_up_as_the_work(self, *args, kinds=("kernels", "ops", "ranks", "steps", "causes"), options=()):
        for kind in kinds:
            asked = [f"--summary={kind}", *["--by", "source"] * (kind in ("kernels", "ops", "causes")), *options]
            found = self.merge(*args, *asked, "--check", findings=["graph-capture"])
            self.assertEqual(found.rows, self.merge("work", *asked, findings=[]).rows, (args, kind))

    def test_summaries_and_checks_leave_it_out(self):
        summary = self.merge("in", "--summary", findings=["graph-capture"])
        self.assertEqual((sum(summary.ints("Calls")), sum(summary.ints("TotalDurationNs"))), (12, 6 * 34_000))
        self.assertEqual(len(summary.report["sources"]), 2)
        for options in [[], ["--step", "1"], ["--time", "0:150us"], ["--align", "start"], ["--within", "Step"]]:
            self.assert_sums_up_as_the_work("in", options=options)

    def test_named_alone_it_is_summed(self):
        self.rocmerge("in/capture_traces", "-o", "alone.json")
        for path in ["in/capture_traces", "alone.json"]:
            summary = self.merge(path, "--summary", "--allow", "shared-gpu", "--check", findings=[])
            self.assertEqual(summary.pick("Name", "Calls", "TotalDurationNs"), [("warm_up", "2", "14000")])

    def test_a_profile_may_be_kept_in_a_folder_of_that_name(self):
        shutil.copytree(self.dir / "in", self.dir / "capture_traces" / "run")
        self.assert_sums_up_as_the_work("capture_traces/run", kinds=["kernels"])

    def test_tables_keep_it_and_mark_it(self):
        for name, count in [("dispatches", 4), ("api", 84), ("markers", 4), ("events", 92)]:
            table = self.merge_by_every_route("in", "--table", name)
            self.assertEqual(table["Graph_Capture"], [str(int("bs_" in file)) for file in table["Source_File"]])
            self.assertEqual(sum(table.ints("Graph_Capture")), count)
            self.assertEqual(self.merge("work", "--table", name).header, table.header[:-1])

    def test_timelines_keep_it_on_lanes_of_its_own(self):
        trace = self.timeline_by_every_route("in")
        lanes = trace.lanes()
        for event in trace.events:
            self.assertEqual("graph capture" in lanes[event["pid"]], event["time"] < absolute(0), event)
        self.assertEqual(len(trace.slices), 92 + len(self.timeline("work").slices))
        self.assertNotIn(b"capture", self.timeline("work").data)

    def test_merged_files_sum_up_as_their_inputs(self):
        for output in OUTPUTS:
            self.rocmerge("in", "-o", output, *["--table", "events"] * (output == "m.csv"))
            self.assert_sums_up_as_the_work(output)
            for number, again in enumerate(OUTPUTS):
                again = f"{OUTPUTS.index(output)}{number}{again}"
                self.rocmerge(output, "-o", again)
                self.assert_sums_up_as_the_work(again, kinds=["kernels"])
                self.assertEqual(self.merge(again, "--name", "warm_up")["Graph_Capture"], ["1"] * 4, again)
        self.rocmerge("in", "--table", "dispatches", "--sort", "time", "-o", "kernels.csv")
        self.assert_sums_up_as_the_work("kernels.csv", kinds=["kernels"])

    def test_parts_that_were_merged_apart(self):
        self.rocmerge("in", "--include", "bs_*", "-o", "a.json")
        self.rocmerge("work", "-o", "b.json")
        self.assertEqual(sum(self.merge("a.json", "b.json", "--summary", findings=["graph-capture"]).ints("Calls")), 12)

    def test_a_merged_file_beside_its_inputs_counts_once(self):
        self.rocmerge("in", "-o", "m.json")
        table = self.merge("in", "m.json", "--table", "dispatches", findings=["graph-capture", "duplicate-source"])
        self.assertEqual(len(table), 16)

    def test_tasks_that_share_the_work(self):
        for suffix, table in [("json", []), ("csv", ["--table", "events"])]:
            later = []
            for task in range(2):
                self.rocmerge("in", *table, "--share", f"{task}/2", "-o", f"{task}.{suffix}", "--report", f"r{task}")
                later += [f"{task}.{suffix}", "--carry", f"r{task}"]
            self.assert_sums_up_as_the_work(*later)
            self.assertEqual(self.merge(*later).findings, self.merge("in").findings)

    def test_steps_and_alignment_go_by_the_work(self):
        self.assertEqual(self.timeline("in", "--step", "1").names(), self.timeline("work", "--step", "1").names())
        self.assertEqual(self.timeline("in", "--name", "warm_up").names(), ["warm_up"] * 4)
        for how in ["start", "marker:ProfilerStep#1"]:
            self.assertEqual([source["offset_ns"] for source in self.timeline("in", "--align", how).sources], [0, 0])

    def test_it_does_not_stand_in_for_a_rank(self):
        self.write("in/rank1.json", kineto([e for e in training(pid=501) if e["cat"] != "kernel"], 1, 2))
        self.merge("in", findings=["graph-capture", "no-gpu-records"])
        (self.dir / "in" / "rank1.json").unlink()
        self.merge("in", findings=["graph-capture", "missing-rank"])

    def test_a_merged_file_without_marks_has_none(self):
        self.rocmerge("in", "--table", "dispatches", "-o", "m.csv")
        lines = read_table(self.dir / "m.csv").data.splitlines()
        self.write("old.csv", b"".join(line.rpartition(b",")[0] + b"\n" for line in lines))
        summary = self.merge("old.csv", "--summary")
        self.assertEqual(sum(summary.ints("Calls")), 16)
        self.assertNotIn("graph-capture", summary.findings)

    @needs_corpus
    def test_real_servers(self):
        vllm, sglang = CORPUS / "kineto-vllm-capture", CORPUS / "kineto-sglang-decode"
        self.rocmerge(vllm, "-o", "vllm/")
        self.assertEqual(len(read_table(self.dir / "vllm" / "dispatches.csv")), 432)
        for path in [vllm, "vllm"]:
            self.assertEqual(sum(self.merge(path, "--summary", findings=["graph-capture"]).ints("Calls")), 425)
        self.rocmerge(sglang, "-o", "sglang.pftrace")
        for path in [sglang, "sglang.pftrace"]:
            summary = self.merge(path, "--summary", findings=["graph-capture"])
            self.assertEqual(sum(summary.ints("Calls")), 555)
            self.assertEqual(sum(self.merge(path, "--summary=ops").ints("SelfGpuNs")), 9_778_614)
