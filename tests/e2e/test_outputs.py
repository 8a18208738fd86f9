"""What each release wrote must stay readable. Expected values are read from testdata/outputs/ by Python."""

import html
import json
import re
from collections import Counter
from html.parser import HTMLParser

from perfetto import fields
from support import TESTDATA, read_table
from test_pftrace_out import inflate
from traces import TraceCase, essence, read_trace

RELEASES = sorted((TESTDATA / "outputs").iterdir())
TABLES = ["dispatches", "events", "counters", "api", "markers", "copies", "allocations", "scratch", "samples", "agents"]
TRACK_EVENT, EVENT_TYPE, SLICE_BEGIN = 11, 9, 1


def keys_of(tree, path=""):
    if isinstance(tree, dict):
        return {found for key, value in tree.items() for found in {f"{path}/{key}"} | keys_of(value, f"{path}/{key}")}
    return {found for item in tree for found in keys_of(item, path)} if isinstance(tree, list) else set()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = Counter(), set()
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1

    def handle_endtag(self, tag):
        self.tags[f"/{tag}"] += 1

    def handle_data(self, data):
        self.texts.add(data.strip())


class Outputs(TraceCase):
    def each(self, *names):
        self.assertTrue(RELEASES)
        return [release / name for release in RELEASES for name in names]

    def assert_keeps_cells(self, path, *args):
        """A later version may add columns."""
        old, new = read_table(path), self.merge(path, *args)
        self.assertTrue(old.rows, path)
        self.assert_same_rows(new.pick(*old.header), old.pick(*old.header), path)

    def test_each_table(self):
        for table in [*TABLES, "stats"]:
            for path in self.each(f"{table}.csv"):
                self.assert_keeps_cells(path, "--table", table)

    def test_a_gzipped_table(self):
        for path in self.each("dispatches.csv.gz"):
            self.assert_keeps_cells(path)

    def test_native_rows(self):
        for path in self.each("native.csv"):
            self.assert_keeps_cells(path, "--native")

    def test_timelines(self):
        for path in self.each("timeline.json", "pytorch.json.gz", "folder/trace.json.gz"):
            old, new = read_trace(path), self.timeline(path)
            self.assertTrue(old.slices)
            self.assertCountEqual(map(essence, new.events), map(essence, old.events))
            self.assertEqual(new.lanes(), old.lanes())
            self.assertEqual([source["files"] for source in new.sources], [source["files"] for source in old.sources])

    def test_a_perfetto_trace_holds_what_its_json_twin_does(self):
        for path in self.each("timeline.pftrace"):
            events = [dict(fields(packet)).get(TRACK_EVENT, b"") for packet in inflate(path.read_bytes())]
            begins = sum(dict(fields(event)).get(EVENT_TYPE) == SLICE_BEGIN for event in events)
            slices = self.timeline(path).slices
            self.assertEqual(len(slices), begins)
            self.assertCountEqual(map(essence, slices), map(essence, read_trace(path.with_suffix(".json")).slices))

    def test_a_workload(self):
        for path in self.each("workload"):
            old = read_table(path / "pmc_perf.csv")
            self.assertEqual(len(old), 10)
            self.assert_same_rows(self.merge(path).pick(*old.header), old.pick(*old.header))

    def test_a_report_keeps_its_fields(self):
        today = self.merge(TESTDATA / "traces" / "ddp4-no-gpu-records").report
        for path in self.each("report.json"):
            old = json.loads(path.read_text())
            self.assertEqual(len(old["sources"]), 4)
            self.assertLessEqual(keys_of(old), keys_of(today))

    def test_a_share(self):
        for path in self.each("share.csv"):
            report = path.with_name("share.report.json")
            table = self.merge(path, "--carry", report)
            self.assertEqual(table["Kernel_Name"], read_table(path)["Kernel_Name"])
            [old], [new] = json.loads(report.read_text())["sources"], table.report["sources"]
            self.assertEqual((new["files"], new["records"]), (old["files"], old["records"]))

    def test_a_summary_as_a_baseline(self):
        for path in self.each("summary.csv", "folder/summary.csv"):
            compared = self.merge(TESTDATA / "mpi-2-ranks", "--baseline", path, "--max-regression", "0")
            self.assertCountEqual(compared.pick("Name", "BaselineCalls"), read_table(path).pick("Name", "Calls"))

    def test_a_database(self):
        for path in self.each("merged.db")[1:]:
            old = read_table(path.with_name("dispatches.csv"))
            kept = ["Kernel_Name", "Start_Timestamp", "End_Timestamp", "SQ_WAVES", "Source_Rank", "Source_PID"]
            self.assert_same_rows(self.merge(path).pick(*kept), old.pick(*kept), path)

    def test_saved_steps_gate_a_slowdown(self):
        for path in self.each("steps")[1:]:
            for case, status in ("ddp4", 0), ("ddp4-straggler", 3):
                gate = ["--rank", "0-1", "--baseline", path, "--max-slowdown", "1"]
                self.rocmerge(TESTDATA / "traces" / case, *gate, status=status)

    def test_a_folder_has_the_files_that_it_lists(self):
        for path in self.each("folder"):
            listed = json.loads((path / "report.json").read_text())["output"]["files"]
            self.assertCountEqual(listed, [file.name for file in path.iterdir()])
            for table in ["dispatches", "counters", "api", "agents"]:
                self.assert_keeps_cells(path / f"{table}.csv", "--table", table)

    def test_the_pages_name_each_kernel_and_are_no_input(self):
        for path in self.each("folder"):
            names = set(read_table(path / "summary.csv")["Name"])
            page = Page((path / "report.html").read_text())
            self.assertLessEqual(names, page.texts)
            self.assertEqual([page.tags["/html"], page.tags["/table"]], [1, page.tags["table"]])
            markdown = html.unescape(re.sub(r"\\(.)", r"\1", (path / "report.md").read_text()))
            self.assertEqual([name for name in names if name not in markdown], [])
            self.assertEqual(len(self.merge(TESTDATA / "rocprof-v2", path / "report.html", path / "report.md")), 10)
