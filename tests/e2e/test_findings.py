"""Findings, and --report."""

import profiles as p
from support import TESTDATA, Case

HOUR = 3600 * 10**9


class Findings(Case):
    def setUp(self):
        super().setUp()
        self.write_rank(0)

    def write_rank(self, rank, pid=None, counters="A", start=p.EPOCH, suffix=""):
        pid = pid or 100 + rank
        text = p.v3_counters(p.dispatches(3, counters, pid=pid, gpu=2 + rank, start=start))
        self.write(f"in/rank{rank}/node0/{pid}_counter_collection.csv{suffix}", text)

    def assert_finds(self, code, level, sources, *args):
        """This is the only finding, in the report and on one line of standard error."""
        table = self.merge("in", *args, findings=[code])
        self.assertEqual((table.findings[code]["level"], table.findings[code]["sources"]), (level, sources))
        self.assertEqual(table.stderr.count(f"rocmerge: {level}: {code}: "), 1, table.stderr)
        return table

    def test_duplicate_source_is_counted_once(self):
        self.write_rank(0, suffix=".gz")
        self.assertEqual(len(self.assert_finds("duplicate-source", "warning", [0])), 3)

    def test_copy_under_another_name_is_a_duplicate(self):
        for name in ["results_7.csv", "results_7 (1).csv"]:
            self.write(f"in/{name}", p.v2(p.dispatches(2, "A", pid=7)))
        self.assertEqual(len(self.assert_finds("duplicate-source", "warning", [1])), 5)

    def test_files_that_differ_only_in_the_middle_are_no_duplicates(self):
        rows = p.dispatches(6000, "A")
        self.write("two/a.csv", p.v2(rows))
        rows[3000].counters["A"] = rows[3001].counters["A"]
        self.write("two/b.csv", p.v2(rows))
        self.assertEqual(len(self.merge("two", findings=[])), 12000)

    def test_multiple_runs(self):
        self.write_rank(0, pid=500, start=p.EPOCH + 10**9)
        self.assertEqual(len(self.assert_finds("multiple-runs", "warning", [0, 1])), 6)

    def test_stale_file_is_still_merged(self):
        self.write_rank(1, start=p.EPOCH - 2 * HOUR)
        self.assertEqual(len(self.assert_finds("stale-file", "warning", [1])), 6)

    def test_nothing_is_stale_within_an_hour_or_on_another_clock(self):
        self.write_rank(1, start=p.EPOCH - HOUR // 2)
        self.write("in/rank2/node1/7_counter_collection.csv", p.v3_counters(p.dispatches(1, "A", pid=7, start=HOUR)))
        self.merge("in", findings=[])

    def test_empty_and_header_only_files(self):
        for content in ["", "Index,KernelName\n", p.v2([])]:
            self.write("in/results_7.csv", content)
            table = self.merge("in", findings=["empty-source"])
            self.assertRegex(table.stderr, "warning: empty-source: .*results_7.csv")
            self.assertEqual(len(table), 3)

    def test_bad_timestamps_are_kept_as_they_are(self):
        for start, end in [("0", "0"), ("900", "800"), ("8.1097E+14", "8.1097E+14")]:
            self.write("in/rank1.csv", p.v2([p.Dispatch(1, "k", start, end, 1, pid=7, counters={"A": 1})]))
            row = self.assert_finds("bad-timestamps", "warning", [1]).rows[-1]
            self.assertEqual((row["Start_Timestamp"], row["End_Timestamp"]), (start, end))
            if start != "0":
                self.assertEqual(row["DurationNs"], "")

    def test_like_findings_fold_into_one_line(self):
        for rank in range(1, 8):
            self.write_rank(rank, counters="B")
        self.assertIn("ranks 1-7", self.assert_finds("different-counters", "note", list(range(1, 8))).stderr)

    def test_findings_are_judged_before_filters(self):
        self.write_rank(1, start=p.EPOCH - 2 * HOUR)
        self.assert_finds("stale-file", "warning", [1], "--rank", "0")

    def test_quiet_keeps_warnings_only(self):
        self.write_rank(1, counters="B")
        self.assertEqual(self.merge("in", "-q").stderr, "")
        self.write_rank(0, suffix=".gz")
        self.assertRegex(self.merge("in", "-q").stderr, r"\Arocmerge: warning: duplicate-source: .*\n\Z")


class Report(Case):
    def test_describes_sources_and_output(self):
        table = self.merge(TESTDATA / "rocprof-v1")
        self.assertLessEqual({"format": 1, "skipped": [], "findings": []}.items(), table.report.items())
        self.assertEqual(len(table.report["sources"]), 2)
        for n, source in enumerate(table.report["sources"]):
            expected = {"id": n, "host": "unknown", "rank": n, "pid": 5200 + n, "files": [f"results_rank{n}.csv"]}
            self.assertLessEqual((expected | {"gpus": [n], "records": 5, "offset_ns": 0}).items(), source.items())
        self.assertLessEqual({"records": 10, "columns": len(table.header)}.items(), table.report["output"].items())

    def test_is_valid_json_whatever_the_file_names(self):
        self.write('in/a "\n\udcff.csv', p.v2(p.dispatches(1)))
        self.assertRegex(self.merge("in").report["sources"][0]["files"][0], r'^a "\n.+\.csv$')
