"""A join of passes counts time once, keeps GPUs and processes apart, and says when counters are not there."""

import csv
import dataclasses
import io
import itertools
import json

import profiles as p
from support import CORPUS, TESTDATA, needs_corpus
from test_passes import PassCase

CASES = TESTDATA / "faults"
SECOND = 10**9


def time_of(rows):
    return len(rows), sum(row.end - row.start for row in rows)


def shared_file(processes):
    """The long layout with several processes: each has a GUID, none a pid, and the ids count through the file."""
    ids = itertools.count(1)
    lines = [
        f"guid-{rows[0].pid},{line}"
        for rows in processes
        for line in p.compute_long([dataclasses.replace(row, id=next(ids)) for row in rows]).splitlines()[1:]
    ]
    return p.lines("GUID," + p.COMPUTE_LONG, lines)


class OnePass(PassCase):
    def assert_time(self, path, expected):
        """In the summary, the timeline, the events, the table, and all that is read back from an output."""
        self.rocmerge(path, "-o", "out/")
        for each in [path, "out/", "out/dispatches.csv"]:
            summary = self.merge(each, "--summary")
            self.assertEqual((sum(summary.ints("Calls")), sum(summary.ints("TotalDurationNs"))), expected, each)
        for table in [
            self.merge(path, "-t", "events"),
            self.merge_by_every_route(path),
            self.merge("out/dispatches.csv"),
        ]:
            durations = [int(cell) for cell in table["DurationNs"] if cell]
            self.assertEqual((len(durations), sum(durations)), expected)
        events = json.loads(self.rocmerge(path, "-f", "json").stdout)["traceEvents"]
        slices = [round(event["dur"] * 1000) for event in events if event["ph"] == "X"]
        self.assertEqual((len(slices), sum(slices)), expected)

    def test_passes_whose_grids_differ(self):
        passes = [p.dispatches(6, "ABC"[n], pid=100 + n, start=p.EPOCH + n * SECOND) for n in range(3)]
        for n, rows in enumerate(passes):
            for row in rows[2:]:
                row.grid += 256 * n
            self.write_pass(f"pmc_{n + 1}", rows)
        self.assert_time("in", time_of(passes[0]))
        table = self.merge("in", findings=["unmatched-dispatches"])
        self.assertEqual([cell for cell in table["C"] if cell], [row.counters["C"] for row in passes[2]])
        self.assertEqual(table.ints("Start_Timestamp")[-1], passes[2][-1].start)
        self.assertEqual(sum(self.merge("out/counters.csv", "--summary").ints("Calls")), 6)
        self.assertIn("ran in another pass", self.merge("out/dispatches.csv", "--summary").stderr)

    def test_rows_without_a_duration_in_a_native_stack_still_count(self):
        rows = [p.dispatches(2, pid=pid) for pid in (1, 2)]
        header, *lines = p.v1(rows[0]).splitlines()
        self.write("in/a.csv", p.lines(header + ",DurationNs", [f"{line},{301 + n}" for n, line in enumerate(lines)]))
        self.write("in/b.csv", p.v1(rows[1]))
        self.rocmerge("in", "--native", "-o", "native.csv")
        self.assertEqual(sum(self.merge("native.csv", "--summary").ints("Calls")), 4)

    def test_passes_in_one_file_that_names_no_process(self):
        first, second = p.dispatches(3, "A", start=p.EPOCH + 9 * SECOND), p.dispatches(5, "B")
        second[1].name = "another"
        self.write("in/pmc_perf.csv", p.compute_long(first + second))
        self.assert_time("in", time_of(first))
        self.assertEqual(self.merge("in", "--time", "0:1500ns").ints("Start_Timestamp"), [d.start for d in first[:2]])

    def test_passes_in_one_file_with_a_guid_for_each_process(self):
        job = [
            [p.dispatches(3, "AB"[n], pid=100 * gpu + n, gpu=gpu, start=p.EPOCH + n * SECOND) for n in range(2)]
            for gpu in (2, 3)
        ]
        self.write("in/pmc_perf.csv", shared_file([job[0][0], job[1][0], job[1][1], job[0][1]]))
        self.assert_joined(self.merge("in", findings=[]), "AB", *job)
        self.assert_time("in", time_of(job[0][0] + job[1][0]))

    def test_the_same_counters_again_are_another_process(self):
        rows = p.dispatches(2, "A") + p.dispatches(2, "A", gpu=3, start=p.EPOCH + 5)
        self.write("in/pmc_perf.csv", p.compute_long(rows))
        self.assert_time("in", time_of(rows))

    def test_multiplexed_processes_in_one_file_are_no_passes(self):
        short, long = p.dispatches(1, "A", pid=1), p.dispatches(2, "A", pid=2, gpu=3, start=p.EPOCH + 5)
        long[1].counters = {"B": "7"}
        self.write("in/pmc_perf.csv", shared_file([short, long]))
        self.assertEqual(self.merge("in")["Source_ID"], ["0", "1", "1"])

    @needs_corpus
    def test_real_varying_grid(self):
        self.assert_time(CORPUS / "compute-varying-grid", (187, 134_061_287))

    @needs_corpus
    def test_real_window_in_one_long_file(self):
        whole = self.merge(CORPUS / "compute-long-format")
        self.assertEqual(self.merge(CORPUS / "compute-long-format", "--time", "0:1s").data, whole.data)
        self.assertEqual(len(self.merge(CORPUS / "compute-long-format", "--time", "0:100us")), 1)


class Gpus(PassCase):
    def join(self, *passes, findings=()):
        """Each pass lists the GPUs of its calls of one kernel, and counts 10 * GPU + the call's number on that GPU."""
        for n, gpus in enumerate(passes):
            rows = p.dispatches(len(gpus), pid=100 + n)
            for k, row in enumerate(rows):
                row.name, row.gpu = "k", gpus[k]
                row.counters = {"ABC"[n]: 10 * gpus[k] + gpus[:k].count(gpus[k])}
            self.write_pass(f"pmc_{n + 1}", rows)
        table = self.merge_by_every_route("in", findings=findings)
        return [" ".join(cell or "-" for cell in cells) for cells in table.pick(*"ABC"[: len(passes)])]

    def test_two_gpus_swap_order(self):
        table = self.merge_by_every_route(CASES / "two-gpus-swap-order", findings=[])
        self.assertEqual(
            table.pick("GPU_ID", "SQ_INSTS_VALU", "TCC_MISS_sum"), [("2", "100", "11"), ("3", "900", "99")] * 2
        )

    def test_swap_after_a_start_in_step(self):
        self.assertEqual(self.join([2, 2, 2, 3], [2, 2, 3, 2]), ["20 20", "21 21", "22 22", "30 30"])

    def test_gpus_past_the_64th(self):
        self.assertEqual(self.join([64, 65], [65, 64]), ["640 640", "650 650"])

    def test_a_gpu_that_one_pass_lacks_has_no_match(self):
        self.assertEqual(self.join([2, 3], [3, 3], findings=["unmatched-dispatches"]), ["20 -", "30 30", "- 31"])

    def test_a_job_may_get_another_gpu(self):
        self.assertEqual(self.join([2, 2], [5, 5], [2, 2]), ["20 50 20", "21 51 21"])

    def test_a_job_may_get_other_gpus(self):
        self.assertEqual(self.join([2, 3, 2], [7, 6, 6]), ["20 60", "30 70", "21 61"])


class Processes(PassCase):
    def write_job(self, change, orders=((0, 1, 2), (2, 0, 1))):
        """Three processes that share each pass's file. `change` sets them apart."""
        job = [
            [p.dispatches(4, "AB"[n], pid=10 * k + n, start=p.EPOCH + n * SECOND + k) for n in range(2)]
            for k in range(3)
        ]
        for k, passes in enumerate(job):
            for n, rows in enumerate(passes):
                change(k, n, rows)
        for n, order in enumerate(orders):
            self.write(f"in/results_pmc_perf_{n}.csv.gz", shared_file([job[k][n] for k in order]))
        self.write("in/sysinfo.csv", "workload_name\napp\n")
        return job

    def check(self, change):
        job = self.write_job(change)
        self.assert_joined(self.merge_by_every_route("in", findings=[]), "AB", *job)

    def test_by_gpu(self):
        self.check(lambda k, n, rows: [setattr(row, "gpu", 2 + k) for row in rows])

    def test_by_gpus_whichever_starts(self):
        def change(k, n, rows):
            for i, row in enumerate(rows):
                row.gpu = 0 if i == 0 else 2 + k

        self.check(change)

    def test_by_kernels(self):
        self.check(lambda k, n, rows: setattr(rows[3], "name", f"stage{k}"))

    def test_by_grids(self):
        self.check(lambda k, n, rows: setattr(rows[3], "grid", 256 << k))

    def test_one_process_that_varies_does_not_unpair_the_others(self):
        job = self.write_job(lambda k, n, rows: setattr(rows[3], "grid", 256 << k if k else 7 + n))
        table = self.merge_by_every_route("in", findings=["unmatched-dispatches"])
        expected = [(a.counters["A"], b.counters["B"]) for passes in job for a, b in zip(*passes, strict=True)]
        self.assertEqual([pair for pair in table.pick("A", "B") if all(pair)], expected[:3] + expected[4:])

    def test_processes_that_nothing_tells_apart_get_a_warning(self):
        self.write_job(lambda k, n, rows: None)
        self.merge("in", findings=["ambiguous-passes"])

    def test_a_second_gpu_far_into_the_files(self):
        job = [
            [p.dispatches(600, "AB"[n], pid=100 * n + k + 1, gpu=2 + k + 2 * n * (k == 0)) for n in range(2)]
            for k in range(2)
        ]
        for n, rows in enumerate(job[0]):
            rows[:] = [dataclasses.replace(row, gpu=(2, 4)[(i < 300) == n]) for i, row in enumerate(rows)]
        for passes in job:
            for n, rows in enumerate(passes):
                self.write_pass(f"pmc_{n + 1}/node0", rows)
        table = self.merge_by_every_route("in", findings=[])
        self.assertEqual((len(table), set(table["Source_ID"])), (1200, {"0", "1"}))


class Counters(PassCase):
    def write_values(self, name, values, pid=100, writer=p.v2):
        rows = p.dispatches(len(values), pid=pid, gpu=pid % 8)
        for row, counters in zip(rows, values, strict=True):
            row.counters = counters
        return self.write(name, writer(rows))

    def test_empty_counter_cells(self):
        table = self.merge_by_every_route(CASES / "empty-counter-cells", findings=["missing-counters"])
        self.assertEqual(table.findings["missing-counters"]["sources"], [1])
        self.rocmerge(CASES / "empty-counter-cells", "--check", status=3)
        self.merge(self.write("merged.csv", table.data), findings=[])

    def test_each_way_to_write_no_value(self):
        for writer, nothing in itertools.product([p.v1, p.v2, p.v3_counters, p.compute_long], ["", "None", "nan"]):
            self.write_values("a.csv", [{"A": nothing, "B": nothing}] * 2, writer=writer)
            self.merge("a.csv", findings=["missing-counters"])

    def test_multiplexing_and_a_column_of_notes_are_healthy(self):
        self.merge(self.write_values("a.csv", [{"A": "", "B": "0"}, {"A": "", "B": ""}]), findings=[])
        self.merge(self.write_values("b.csv", [{"Notes": ""}, {"Notes": "slow"}]), findings=[])

    def test_all_zeros_with_a_count_of_work(self):
        for name in ["SQ_INSTS_VALU", "VALUInsts", "Wavefronts", "SQ_BUSY_CYCLES"]:
            for pid in (100, 101):
                self.write_values(f"in/results_{pid}.csv", [{name: "0", "TCC_HIT_sum": "0.0"}] * 2, pid)
            self.assertEqual(self.merge_by_every_route("in").findings["zero-counters"]["sources"], [0, 1])
            self.write_values("in/results_101.csv", [{name: "0", "TCC_HIT_sum": "1"}], 101)
            self.merge("in", findings=[])


def as_r_saves_it(table):
    """write.csv numbers the rows, quotes all text, and writes NA for an empty number or a column without any value."""

    def column(cells):
        is_text = any(cell and not cell.lstrip("-").replace(".", "", 1).isdigit() for cell in cells)
        return [p.quote(cell) if is_text else cell or "NA" for cell in cells]

    columns = [[f'"{n + 1}"' for n in range(len(table))], *(column(table[name]) for name in table.header)]
    return p.lines(",".join(map(p.quote, ["", *table.header])), map(",".join, zip(*columns, strict=True)))


class Resaved(PassCase):
    def test_na_is_an_empty_cell(self):
        named = p.dispatches(2, "A", pid=1)
        named[0].name = "NA"
        self.write("in/a.csv", p.v1(named, timed=False))
        self.write("in/b.csv", p.v3_counters(p.dispatches(2, "B", pid=2)))
        for name in ["dispatches", "counters"]:
            table = self.merge("in", "-t", name)
            self.write("plain.csv", table.data)
            self.assertIn(",NA,", self.write("r.csv", as_r_saves_it(table)).read_text())
            self.assertEqual(self.merge_by_every_route("r.csv").data, self.merge("plain.csv").data)
            self.assertEqual(self.merge("r.csv")["Kernel_Name"][0], "NA")

    def test_a_merged_header_in_capitals(self):
        table = self.merge(self.write("a.csv", p.v2(p.dispatches(3, "A"))))
        header, rest = table.data.split(b"\n", 1)
        again = self.merge(self.write("b.csv", header.upper() + b"\n" + rest))
        self.assertEqual(again.pick("Kernel_Name", "A"), table.pick("Kernel_Name", "A"))

    def test_a_total_among_dispatches_is_refused(self):
        self.write("a.csv", p.v2(p.dispatches(3, "A")) + "," * 13 + "Total,,,,99\n")
        self.refuse("a.csv", says="a.csv:5: .*row of totals")

    def stats(self, *rows):
        text = io.StringIO()
        csv.writer(text).writerows([["Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage"], *rows])
        self.write("7_kernel_stats.csv", text.getvalue().rstrip())
        return self.merge_by_every_route("7_kernel_stats.csv", "-t", "stats", findings=[])

    def test_a_total_row_is_no_kernel(self):
        a, b = ["a", 3, 6000, 2000, 75], ["sum", 1, 2000, 2000, 25]
        totals = [["Total", 4, 8000, 4000, 100], ["TOTAL:", "", "8,000", "", ""], ["", 4, 8000, 2000, 100]]
        for total in [*totals, ["Grand Total", 9, 9000, "", ""], ["Sum", 4, "8.01E+03", 2000, 100]]:
            for rows in [(a, b, total), (total, a, b)]:
                table = self.stats(*rows)
                self.assertEqual(table.pick("Name", "TotalDurationNs"), [("a", "6000"), ("sum", "2000")], rows)
                self.assertIn("only sums up the others", table.stderr)

    def test_several_rows_of_sums(self):
        a, b, c = ([name, 1, time, time, 1] for name, time in zip("abc", [400, 200, 100], strict=True))
        total, bare = ["Total", 3, 700, 233, 100], ["Sum", "", 700, "", ""]
        sections = [a, b, ["Subtotal", 2, 600, 300, 1], c, ["Subtotal", 1, 100, 100, 1], total]
        for rows in sections, [total, a, b, c, bare], [a, b, c, total, total], [total, a, b, c, total]:
            self.assertEqual(self.stats(*rows)["Name"], ["a", "b", "c"], rows)

    def test_a_kernel_may_be_called_total(self):
        self.assertEqual(self.stats(["total", 1, 900, 900, 90], ["a", 1, 100, 100, 10])["Name"], ["total", "a"])
        self.assertEqual(self.stats(["total", 1, 900, 900, 100])["Name"], ["total"])
