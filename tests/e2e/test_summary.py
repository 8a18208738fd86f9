"""--summary=kernels and --summary=counters, and what all summaries share."""

import fcntl
import json
import os
import pty
import random
import statistics
import struct
import termios
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import profiles as p
from summaries import KERNEL_COLUMNS, SOURCES, SummaryCase, by_name, kernel
from support import CORPUS, TESTDATA, needs_corpus, read_table
from traces import RECORDED, nanoseconds, training

LONG = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::(anonymous namespace)::launch_clamp(at::Tensor&)::"
    "{lambda()#1}::operator()() const::{lambda(float)#1}, std::array<char*, 2ul> >(int, std::array<char*, 2ul>)"
)


def timed(*pairs, pid=100):
    return [p.Dispatch(n + 1, name, p.EPOCH, p.EPOCH + ns, n + 1, pid) for n, (name, ns) in enumerate(pairs)]


class Kernels(SummaryCase):
    def test_equal_pytorchs_own(self):
        for case in ("ddp4", "graph-launch"):
            table = self.summary_by_every_route("kernels", RECORDED / case, "--by", "source")
            self.assertEqual(table.header, KERNEL_COLUMNS + SOURCES)
            for rank in range(4):
                text = (RECORDED / f"{case}.expected/rank{rank}.json").read_text()
                records = json.loads(text, parse_float=Decimal)["gpu_records"]
                expected = {
                    name: (each["calls"], nanoseconds(each["self_gpu_us"]))
                    for name, each in records.items()
                    if not name.startswith(("Memcpy", "Memset"))
                }
                rows = [row for row in table.rows if row["Source_Rank"] == str(rank)]
                self.assertEqual({r["Name"]: (int(r["Calls"]), int(r["TotalDurationNs"])) for r in rows}, expected)
                self.assertAlmostEqual(sum(float(row["Percentage"]) for row in rows), 100, delta=0.1)

    @needs_corpus
    def test_reproduce_rocprofv3s_stats(self):
        table = self.summary("kernels", CORPUS / "v3-kernel-stats")
        recorded = (CORPUS / "v3-kernel-stats/discover_kernel_stats.csv").read_bytes()
        self.assertEqual(table.header, KERNEL_COLUMNS)
        self.assertEqual(table.data.splitlines()[1:], recorded.splitlines()[1:])

    @needs_corpus
    def test_reproduce_rocprofs_calls_and_totals(self):
        for case, stats in [("v1-wave2d-stats", "wave2d_async.stats.csv"), ("v1-hip-trace", "result.stats.csv")]:
            found, expected = self.summary("kernels", CORPUS / case), read_table(CORPUS / case / stats)
            self.assertEqual(by_name(found, "Calls", "TotalDurationNs"), by_name(expected, "Calls", "TotalDurationNs"))

    @needs_corpus
    def test_every_real_format_agrees_with_its_table(self):
        for case in [
            "v2-mi300a-passes",
            "v3-systrace",
            "v3json-43915-dispatches",
            "v3-12-passes",
            "compute-mi350-passes",
            "compute-long-format",
            "kineto-dlrm8",
            "kineto-vllm-capture/graph_execution.json.gz",
            "kineto-rocm62-mi250",
            "perfetto-rocprofv3",
        ]:
            expected = defaultdict(lambda: (0, 0))
            for row in self.merge(CORPUS / case, "-t", "dispatches").rows:
                calls, total = expected[row["Kernel_Name"]]
                expected[row["Kernel_Name"]] = (calls + 1, total + int(row["DurationNs"]))
            self.assertEqual(
                by_name(self.summary("kernels", CORPUS / case), "Calls", "TotalDurationNs"), expected, case
            )

    def test_long_durations_keep_their_spread(self):
        generator = random.Random(7)
        durations = [40 * 10**9 + generator.randrange(1000) for _ in range(500)]
        self.write("a.csv", p.v2(timed(*(("k", ns) for ns in durations))))
        (row,) = self.summary("kernels", "a.csv").rows
        self.assertEqual(
            [int(row[c]) for c in ("TotalDurationNs", "MinNs", "MaxNs")], [f(durations) for f in (sum, min, max)]
        )
        self.assertEqual(row["StdDev"], f"{statistics.stdev(durations):.6f}")

    def test_endings_of_names_are_one_kernel(self):
        self.write("in/results_100.csv", p.v2(timed(("a(int) (.kd)", 10), ('say "x"', 1))))
        self.write("in/b.csv", p.v1(timed(("a(int) [clone .kd]", 20), ("a(int).kd", 30), pid=200)))
        self.write_ranks([[kernel("a(int)", 5, 0.04), kernel('say "x"', 6, 0.002)]])
        self.assertEqual(
            by_name(self.summary("kernels", "in"), "Calls", "TotalDurationNs"), {"a(int)": (4, 100), 'say "x"': (2, 3)}
        )

    def test_only_kernels_count(self):
        others = [kernel("copy", 1, 5, "gpu_memcpy"), kernel("range", 1, 50, "gpu_user_annotation")]
        self.write_ranks([[*others, kernel("k", 10, 3)]])
        self.assertEqual(by_name(self.summary("kernels", "in"), "TotalDurationNs"), {"k": 3000})

    def test_bad_timestamps_add_no_time(self):
        rows = timed(("k", 10), ("k", -5), ("k", 7))
        rows[2].start = 0
        self.write("a.csv", p.v2(rows))
        table = self.summary("kernels", "a.csv", findings=["bad-timestamps"])
        self.assertEqual(by_name(table, "Calls", "TotalDurationNs", "MinNs"), {"k": (3, 10, 0)})

    def test_dispatches_without_times_are_told_of(self):
        self.write("in/a.csv", p.v1(p.dispatches(3, ["SQ_WAVES"]), timed=False))
        self.refuse("in", "--summary", says="no timestamps.*--summary=counters")
        self.write("in/b.csv", p.v1(timed(("k", 10), pid=200)))
        table = self.summary("kernels", "in")
        self.assertEqual(by_name(table, "Calls"), {"k": 1})
        self.assertIn("warning: 3 dispatches have no timestamps", table.stderr)

    def test_filters_and_top(self):
        self.write_ranks([training(), training(pid=501)])
        totals = lambda *args: by_name(self.summary("kernels", "in", *args), "TotalDurationNs")  # noqa: E731
        self.assertEqual(totals("--step", "2"), {"gemm2": 60000, "late2": 8000})
        self.assertEqual(totals("--rank", "1", "--name", "late[12]"), {"late1": 4000, "late2": 4000})
        self.assertEqual(totals("--top", "2"), {"gemm1": 60000, "gemm2": 60000})
        table = self.summary("kernels", "in", "--top", "1", "--by", "source")
        self.assertEqual(
            table.pick("Name", "Source_Rank", "Percentage"), [("gemm1", "0", "29.41"), ("gemm1", "1", "29.41")]
        )
        self.refuse("in", "--summary", "--name", "forward", says="the filters match no kernel")

    def test_merged_files_give_the_same(self):
        for source in (RECORDED / "ddp4-straggler", TESTDATA / "mpi-2-ranks"):
            for name, *args in (["m.json.gz"], ["m.pftrace"], ["m.csv", "-t", "events"]):
                self.rocmerge(source, "-o", name, *args)
                for kind in ("kernels", "ops", "ranks"):
                    found, expected = (self.summary(kind, path).without("Source_File") for path in (name, source))
                    self.assert_same_rows(found, expected, (name, kind))

    def test_names_are_guarded_against_spreadsheets(self):
        self.write("a.csv", p.v2(timed(("=1+1", 10))))
        self.assertEqual(self.summary("kernels", "a.csv")["Name"], ["'=1+1"])
        self.assertEqual(self.summary("kernels", "a.csv", "--raw-text")["Name"], ["=1+1"])

    def test_a_summary_in_the_folder_is_no_input(self):
        self.write("in/results_100.csv", p.v2(p.dispatches(5, ["A"])))
        for kind in ("kernels", "ops", "ranks", "counters"):
            for _ in range(2):
                self.rocmerge("in", f"--summary={kind}", "-o", f"in/{kind}.csv")
        self.assertEqual(len(self.merge("in", findings=[]).report["sources"]), 1)
        as_stats = self.merge("in/kernels.csv", "-t", "stats")
        self.assertEqual(as_stats.pick(*KERNEL_COLUMNS), read_table(self.dir / "in/kernels.csv").pick(*KERNEL_COLUMNS))


class Counters(SummaryCase):
    def test_each_counter_by_kernel(self):
        ranks = [p.dispatches(20, ["A", "B"], pid=pid) for pid in (100, 200)]
        self.write("in/n/100_counter_collection.csv", p.v3_counters(ranks[0]))
        self.write("in/results_200.csv", p.v2(ranks[1]))
        expected = defaultdict(list)
        for dispatch in ranks[0] + ranks[1]:
            for name, value in dispatch.counters.items():
                expected[dispatch.name, name].append(value)
        self.rocmerge("in", "-o", "m.json")
        self.rocmerge("in", "-o", "long.csv", "-t", "counters")
        for path in ("in", "m.json", "long.csv"):
            table = self.summary_by_every_route("counters", path)
            self.assertEqual(table.header, ["Name", "Counter_Name", "Calls", "Mean", "Min", "Max"])
            self.assertCountEqual(table.pick("Name", "Counter_Name"), expected)
            for row in table.rows:
                values = expected[row["Name"], row["Counter_Name"]]
                self.assertEqual((row["Min"], row["Max"]), (min(values, key=Decimal), max(values, key=Decimal)))
                self.assertEqual(int(row["Calls"]), len(values))
                self.assertEqual(float(row["Mean"]), float(sum(map(Fraction, values)) / len(values)))

    def test_values_stay_exact_and_unmeasured_ones_do_not_count(self):
        rows = timed(*[("k", 1)] * 3)
        values = {"BIG": [2**64 - 1, 2**64 - 3, 2**64 - 5], "SOME": ["None", "", 4], "TINY": ["1e-9", "-3e-9", "5E-9"]}
        for n, row in enumerate(rows):
            row.counters = {name: cells[n] for name, cells in values.items()}
        self.write("a.csv", p.v1(rows))
        self.assertEqual(
            self.summary("counters", "a.csv").pick("Counter_Name", "Calls", "Mean", "Min", "Max"),
            [
                ("BIG", "3", str(2**64 - 3), str(2**64 - 5), str(2**64 - 1)),
                ("SOME", "1", "4", "4", "4"),
                ("TINY", "3", "1e-09", "-3e-9", "5E-9"),
            ],
        )

    def test_values_that_are_not_numbers_are_left_out_with_a_warning(self):
        rows = timed(*[("k", 1)] * 5)
        for row, value in zip(rows, ["None", "#REF!", 4, "inf", ""], strict=True):
            row.counters = {"A": value}
        self.write("a.csv", p.v1(rows))
        table = self.summary("counters", "a.csv")
        self.assertEqual(table.pick("Calls", "Mean"), [("1", "4")])
        self.assertIn("leaves out 2 values that are not numbers", table.stderr)

    @needs_corpus
    def test_passes_are_joined_first(self):
        table = self.summary("counters", CORPUS / "v3-12-passes")
        self.assertEqual((len(table), set(table["Calls"])), (22, {"1"}))

    def test_a_profile_without_counters(self):
        self.refuse(RECORDED / "ddp4", "--summary=counters", says="no counters")


class Text(SummaryCase):
    def on_terminal(self, columns, *args):
        screen, program = pty.openpty()
        self.addCleanup(os.close, screen)
        fcntl.ioctl(program, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.rocmerge(*args, stdout=program)
        os.close(program)
        return os.read(screen, 4000).decode().splitlines()

    def test_fits_the_terminal(self):
        self.write_ranks([[kernel(LONG, 10, 7500), kernel("tiny\x1b[31m", 9000, 2500)]])
        self.assertEqual(
            self.on_terminal(100, "in", "--summary"),
            [
                "Calls    Total  Per call  Share           Kernel",
                "    1  7.50 ms   7.50 ms  75.0% ██████    vectorized_elementwise_kernel<4, launch_clamp, array<char…",
                "    1  2.50 ms   2.50 ms  25.0% ██        tiny\\x1b[31m",
            ],
        )
        self.assertIn("Std dev", self.on_terminal(200, "in", "--summary")[0])

    def test_every_summary_fits_80_columns(self):
        for kind in ("kernels", "ops", "ranks", "counters"):
            top = [] if kind == "ranks" else ["--top", "3"]
            lines = self.on_terminal(80, TESTDATA / "mpi-2-ranks", f"--summary={kind}", *top)
            self.assertGreater(len(lines), 1)
            self.assertLessEqual(max(map(len, lines)), 80, lines)

    def test_top_sums_the_rest(self):
        self.write_ranks([training()])
        last = self.rocmerge("in", "--summary", "--top", "1").stdout.decode().splitlines()[-1]
        self.assertRegex(last, r"^ +5 +72\.0 µs +70\.6% \S+ +\(5 more rows\)$")

    def test_the_name_chooses_the_form(self):
        self.write_ranks([training()])
        text = self.rocmerge("in", "--summary").stdout
        self.assertEqual(self.rocmerge("in", "-f", "text").stdout, text)
        self.rocmerge("in", "--summary", "-o", "s.txt")
        self.assertEqual((self.dir / "s.txt").read_bytes(), text)
        self.rocmerge("in", "--summary", "-o", "s.csv.gz")
        self.assertEqual(self.rocmerge("in", "--summary", "-o", "-").stdout, read_table(self.dir / "s.csv.gz").data)

    def test_options_that_cannot_apply(self):
        for args, says in [
            ("--summary ops", "--summary=ops"),
            ("--summary=op", "kernels|ops"),
            ("--top 3", "--top applies only to a summary"),
            ("--by source", "--by applies only to a summary"),
            ("--summary --by host", "--by cannot be"),
            ("--summary --top 0", "from 1 up"),
            ("--summary -f json", "cannot go with a timeline"),
            ("--summary --list", "cannot go with --list"),
            ("--summary -t api", "--table applies only"),
            ("--summary --native", "--native applies only"),
            ("--summary --sort time", "--sort time applies only"),
            ("--summary -f text --raw-text", "--raw-text applies only"),
            ("--max-regression 5", "needs a --baseline"),
            ("--baseline b --max-regression -5", "not a percentage"),
            ("--max-slowdown 5", "needs a --baseline"),
            ("--baseline b --max-slowdown fast", "not a percentage"),
        ]:
            self.refuse("in", *args.split(), status=2, says=says)
