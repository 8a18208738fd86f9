"""Filters, on timelines and tables alike."""

import profiles
from support import CORPUS, needs_corpus
from traces import RECORDED, TraceCase, kineto, launch, read_trace, training


class Filters(TraceCase):
    def setUp(self):
        super().setUp()
        for rank in range(2):
            self.write(f"in/n{rank}_500.1.pt.trace.json", kineto(training(gpu=rank), rank=rank))

    def kept(self, *args, rank="0"):
        """The names that a filter keeps, which must be the same in a timeline and in a table."""
        merged = self.timeline_by_every_route("in", "--rank", rank, *args)
        self.assertEqual(merged.dangling(), [])
        self.assertEqual(self.merge("in", "--rank", rank, *args)["Name"], merged.names())
        self.arrows = len(merged.flows) // 2
        return merged.names()

    def test_sources_keep_their_ids(self):
        for option in (["--rank", "1"], ["--host", "*1"]):
            merged = self.timeline("in", *option)
            self.assertEqual(({e["source"] for e in merged.events}, [s["id"] for s in merged.sources]), ({1}, [1]))

    def test_gpu(self):
        names = self.kept("--gpu", "1", rank="0-1")
        self.assertEqual((names.count("gemm1"), names.count("aten::mm"), self.arrows), (1, 6, 6))

    def test_name(self):
        self.assertEqual(self.kept("--name", r"^gemm\d"), ["gemm1", "gemm2", "gemm3"])
        self.assertEqual((len(self.kept("--name", "gemm2|Launch")), self.arrows), (7, 1))

    def test_category(self):
        self.assertEqual((len(self.kept("--category", "kernel,cuda_runtime")), self.arrows), (12, 6))
        self.assertEqual((len(self.kept("--drop-category", "kernel,cpu_op")), self.arrows), (12, 0))
        self.assertEqual((len(self.kept("--drop-category", "ac2g")), self.arrows), (21, 0))

    def test_min_duration(self):
        self.assertEqual(self.kept("--min-duration", "30us")[:3], ["ProfilerStep#1", "forward", "gemm1"])
        self.assertNotIn("gemm1", self.kept("--min-duration", "30001ns"))

    def test_a_step_keeps_the_work_that_it_launched(self):
        call = "hipLaunchKernel"
        self.assertEqual(
            self.kept("--step", "2"), ["ProfilerStep#2", "forward", "aten::mm", "gemm2", call, "late2", call]
        )
        self.assertEqual(self.arrows, 2)
        self.assertEqual(
            self.merge("in", "-t", "dispatches", "--step", "1,3")["Kernel_Name"],
            ["gemm1", "late1", "gemm3", "late3"] * 2,
        )

    def test_within(self):
        self.assertEqual(
            self.kept("--within", "^forw", "--step", "3"), ["forward", "aten::mm", "gemm3", "hipLaunchKernel"]
        )

    def test_time_keeps_what_overlaps_the_window(self):
        self.assertEqual(
            self.kept("--time", "111us:0.116ms"), ["late1", "ProfilerStep#2", "forward", "aten::mm", "hipLaunchKernel"]
        )
        self.assertEqual(self.kept("--time", "305us:"), ["late3"])

    def test_one_launch_of_a_graph_keeps_the_arrows_of_the_kernels_that_stay(self):
        events = launch("a", 1, 10, 1, 1) + launch("b", 1, 20, 1, 1)[:2]
        self.write("in/n0_500.1.pt.trace.json", kineto(events, rank=0))
        self.assertEqual((self.kept("--name", "^b|Launch"), self.arrows), (["hipLaunchKernel", "b"], 1))

    def test_arrows_far_from_their_slices(self):
        events = training()
        self.write("in/n0_500.1.pt.trace.json", kineto(sorted(events, key=lambda event: event["ph"] == "X"), rank=0))
        self.assertEqual((len(self.kept("--name", "late|Launch")), self.arrows), (9, 3))

    def test_no_match_is_an_error(self):
        for option in (["--name", "nothing"], ["--step", "9"], ["--rank", "7"], ["--time", "1s:"]):
            self.refuse_timeline("in", *option, says="match")
            self.refuse("in", *option, says="match")

    def test_usage_errors(self):
        for option in (
            ["--min-duration", "10"],
            ["--time", "2s:1s"],
            ["--name", "("],
            ["--step", "x"],
            ["--native", "--gpu", "0"],
        ):
            self.refuse("in", *option, says=option[0], status=2)
        for option in (["-t", "events"], ["--sort", "time"], ["--raw-text"], ["--native"]):
            self.refuse_timeline("in", *option, says="only to a CSV", status=2)


class OnTables(TraceCase):
    def test_filters_renumber_rows_and_keep_the_columns(self):
        rows = profiles.dispatches(9, ["SQ_WAVES"])
        self.write("in/100_counter_collection.csv", profiles.v3_counters(rows))
        table = self.merge_by_every_route("in", "--name", "stencil", "--time", "2us:")
        self.assertEqual(table.pick("Dispatch_ID", "Source_Dispatch_ID"), [("0", "5"), ("1", "8")])
        self.assertEqual(table.header, self.merge("in").header)

    def test_within_follows_launches_of_a_roctx_range(self):
        rows = profiles.dispatches(6)
        self.write("in/100_kernel_trace.csv", profiles.v3_kernels(rows))
        self.write("in/100_hip_api_trace.csv", profiles.v3_api(rows))
        # The range holds the launches of the third and fourth kernels, and ends before the fourth runs.
        line = f'"MARKER_CORE_API","solve",100,101,1,{rows[2].start - 300},{rows[3].start - 50}'
        self.write("in/100_marker_api_trace.csv", profiles.v3_lines(profiles.V3_API, [line]))
        self.assertEqual(self.merge_by_every_route("in", "--within", "solve")["Source_Dispatch_ID"], ["3", "4"])
        merged = self.timeline_by_every_route("in", "--within", "solve")
        self.assertEqual((len(merged.slices), len(merged.flows), merged.dangling()), (5, 4, []))


class WithoutLaunches(TraceCase):
    def test_kernels_go_by_their_own_time_beside_another_librarys_calls(self):
        rows = profiles.dispatches(6)
        self.write("in/100_kernel_trace.csv", profiles.v3_kernels(rows))
        self.write("in/100_rccl_api_trace.csv", profiles.v3_api(rows[5:], "RCCL_API", "ncclAllReduce"))
        line = f'"MARKER_CORE_API","solve",100,101,1,{rows[1].start},{rows[2].end}'
        self.write("in/100_marker_api_trace.csv", profiles.v3_lines(profiles.V3_API, [line]))
        self.assertEqual(self.merge("in", "--within", "solve")["Source_Dispatch_ID"], ["2", "3"])


class OnRealTraces(TraceCase):
    def test_step_of_ddp4(self):
        path = sorted((RECORDED / "ddp4").iterdir())[0]
        slices = read_trace(path).slices
        (step,) = (e for e in slices if e["name"] == "ProfilerStep#2" and e["cat"] == "user_annotation")
        calls = [e for e in slices if e["cat"].startswith("cuda_") and 0 <= e["time"] - step["time"] < step["length"]]
        launched = {e["args"]["correlation"] for e in calls}
        expected = [e["time"] for e in slices if e["cat"] == "kernel" and e["args"]["correlation"] in launched]
        merged = self.timeline(path, "--step", "2")
        self.assertEqual([e["time"] for e in merged.slices if e["cat"] == "kernel"], expected)
        self.assertEqual((len(expected), merged.dangling()), (79, []))

    @needs_corpus
    def test_rocprof_arrows(self):
        merged = self.timeline(CORPUS / "v1-hip-trace", "--drop-category", "gpu_memcpy")
        self.assertEqual((len(merged.slices), len(merged.flows), merged.dangling()), (606, 2, []))
