"""Steps and ranges: which GPU work belongs to them, in summaries and filters alike."""

from summaries import SOURCES, SummaryCase, by_name, call, kernel
from support import CORPUS, TESTDATA, needs_corpus
from traces import RECORDED, span, training

COLUMNS = ["Step", "Name", "CpuNs", "GpuSpanNs", "GpuBusyNs", "ComputeNs", "CollectiveNs", "ExposedCollectiveNs"]


def annotation(name, at, length, tid=500, **args):
    return span(name, at, length, "user_annotation", tid=tid, **args)


def launched(name, at, length, number, tid=500):
    """The kernel runs long after its launch."""
    return [call(at, number, tid=tid), kernel(name, 10**6 + 1000 * number, length, correlation=number)]


class Steps(SummaryCase):
    def test_work_goes_by_its_launch(self):
        table = self.summary_by_every_route("steps", self.write_ranks([training()]))
        self.assertEqual(table.header, [*COLUMNS, "WaitedNs", "Launches", *SOURCES])
        self.assertEqual(
            table.pick("Step", "CpuNs", "GpuSpanNs", "GpuBusyNs", "Launches"),
            [(step, "100000", "74000", "34000", "2") for step in "123"],
        )
        self.assertEqual(self.summary("steps", "in", "--step", "2")["Name"], ["ProfilerStep#2"])

    def test_the_steps_waits_add_up(self):
        case = RECORDED / "tp2-dp2-slow-loader"
        steps, ranks = self.summary("steps", case), self.summary("ranks", case)
        for column in ["WaitedNs", "ComputeNs", "CollectiveNs"]:
            sums = [sum(int(row[column]) for row in steps.rows if row["Source_Rank"] == rank) for rank in "0123"]
            self.assertEqual(sums, ranks.ints(column), column)

    def test_kinds_and_numbers(self):
        vllm = ["execute_context_1(80)_generation_0(0)", "execute_context_0(0)_generation_8(8)"]
        for number, (names, args, options, expected) in enumerate(
            [
                (vllm, {}, [], [0, 1]),
                (["step[EXTEND bs=1]", "step[DECODE bs=16]"], {}, [], [0, 1]),
                (["train", "train"], {"step_num": ["7", "8"]}, [], [7, 8]),
                (["iteration 12", "iteration 14"], {}, ["--step-name", "^iter"], [12, 14]),
                (["batch of 64", "batch of 64"], {}, ["--step-name", "batch"], [0, 1]),
            ]
        ):
            events = []
            for n in (1, 0):
                events.append(
                    annotation(names[n], 100 * n + 10, 50, **{key: values[n] for key, values in args.items()})
                )
                events += [annotation("step[inner]", 100 * n + 12, 5), *launched(f"k{n}", 100 * n + 20, 5, n + 1)]
            folder = self.write_ranks([events], f"in{number}")
            table = self.summary("steps", folder, *options)
            self.assertEqual((table.ints("Step"), table["Name"]), (expected, names))
            self.assertEqual(self.summary("kernels", folder, "--step", expected[1], *options)["Name"], ["k1"])

    def test_jax(self):
        table = self.summary("steps", RECORDED / "jax")
        self.assertEqual((len(table), sum(table.ints("ComputeNs"))), (3, 62_400))

    def test_what_to_record(self):
        self.refuse(TESTDATA / "faults" / "expert-parallel", "--summary=steps", says="--marker-trace")
        self.refuse(RECORDED / "ddp4", "--summary=steps", "--step-name", "absent", says="--step-name")

    def slow_steps(self, names, stalls, folder="in"):
        events, now = [], 0
        for n, (name, stall) in enumerate(zip(names, stalls, strict=True), 1):
            events += [annotation(name, now, 2000 + stall), annotation("save", now + 10, 10 + stall)]
            events += [call(now + 50 + stall, n), kernel("gemm", now + 60 + stall, 1900, correlation=n)]
            now += 2000 + stall
        return self.summary_by_every_route("steps", self.write_ranks([events], folder)).findings.get("slow-step")

    def test_a_slow_step_and_its_cause(self):
        finding = self.slow_steps([f"ProfilerStep#{n}" for n in range(5)], [0, 0, 0, 9000, 0])
        self.assertEqual(
            finding["evidence"],
            ["rank 0 takes 11.0 ms for step 3, against a usual 2.00 ms, mostly idle while the host is in save"],
        )
        self.assertEqual(self.summary("steps", "in", "--top", "1")["Step"], ["3"])

    def test_steps_that_are_not_slow(self):
        self.assertIsNone(self.slow_steps(["step[EXTEND]"] + ["step[DECODE]"] * 4, [9000, 0, 0, 0, 0], "kinds"))
        self.assertIsNone(self.slow_steps(["step[DECODE]"] * 4, [1900, 0, 0, 0], "under-twice"))
        self.assertIsNone(self.slow_steps(["step[DECODE]"] * 100, [3000] + [0] * 99, "no-matter"))


class Ranges(SummaryCase):
    def assert_holds(self, source, name, nanoseconds):
        """An annotation's total is what --within keeps."""
        self.assertEqual(by_name(self.summary("ops", source), "TotalGpuNs")[name], nanoseconds)
        pattern = "^" + name.replace("[", r"\[").rstrip("*")
        self.assertEqual(sum(self.summary("ops", source, "--within", pattern).ints("SelfGpuNs")), nanoseconds)

    def test_only_the_autograd_thread_launches_for_another(self):
        events = [
            annotation("backward", 10, 100),
            span("autograd::engine::evaluate_function: MmBackward0", 20, 20, tid=501),
            *launched("of autograd", 25, 1, 1, tid=501),
            span("aten::copy_", 50, 20, tid=502),
            *launched("of a loader", 55, 10, 2, tid=502),
            annotation("prefetch", 200, 100, tid=502),
            *launched("of the main thread", 210, 100, 3),
            *launched("of the loader again", 220, 500, 4, tid=502),
        ]
        self.write_ranks([events])
        self.assert_holds("in", "backward", 1000)
        self.assert_holds("in", "prefetch", 500_000)

    def test_work_without_a_launch_goes_by_its_operator(self):
        events = [
            annotation("forward", 10, 100),
            span("aten::mm", 20, 20, external_id=5),
            *launched("other", 500, 9, 1),
        ]
        self.write_ranks([[*events, kernel("gemm", 900, 7, correlation=2, external_id=5)]])
        self.assert_holds("in", "forward", 7000)

    def test_ranges_that_overlap_without_nesting(self):
        ranges = [annotation("first", 10, 100), annotation("second", 50, 100), annotation("second", 130, 100)]
        work = [launched("k", at, 2**n, n + 1) for n, at in enumerate([20, 60, 120, 140, 200])]
        self.write_ranks([ranges + [event for pair in work for event in pair]])
        self.assert_holds("in", "first", 3000)
        self.assert_holds("in", "second", 30_000)
        self.assertEqual(by_name(self.summary("ranges", "in"), "GpuNs"), {"first": 3000, "second": 30_000})

    def test_ranges_without_calls(self):
        self.assert_holds(TESTDATA / "faults" / "ranges-without-api", "halo", 2000)
        self.assert_holds(TESTDATA / "faults" / "ranges-without-api", "step", 2000)

    def test_the_span_ends_with_the_work(self):
        marks = [span("PyTorch Profiler (0)", 5, 9000, "Trace", "Spans", "PyTorch Profiler")]
        marks.append({"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": 9500})
        table = self.summary("ranks", self.write_ranks([[*marks, span("op", 10, 20), kernel("k", 50, 55)]]))
        self.assertEqual(table.pick("SpanNs", "IdleNs", "GpuSpanNs"), [("100000", "45000", "55000")])

    @needs_corpus
    def test_through_autograd(self):
        self.assert_holds(CORPUS / "kineto-nccl-ddp", "## backward ##", 124_339_538)
        self.assert_holds(CORPUS / "kineto-nccl-ddp", "ProfilerStep*", 165_185_838)

    @needs_corpus
    def test_through_a_graph(self):
        self.assertEqual(max(self.summary("ops", CORPUS / "kineto-sglang-decode").ints("TotalGpuNs")), 9_778_614)
        self.assertEqual(len(self.summary("steps", CORPUS / "kineto-sglang-decode")), 1)
