"""-o DIR/."""

import json
import resource
import shutil

import profiles as p
from summaries import SummaryCase
from support import TESTDATA, Table, read_bytes
from traces import RECORDED

REPORTS = ["summary.csv", "report.html", "report.md", "report.json"]
MPI = TESTDATA / "mpi-2-ranks"


class Artifacts(SummaryCase):
    def files(self, folder="out"):
        return {path.name: read_bytes(path) for path in (self.dir / folder).iterdir()}

    def test_each_file_is_what_its_own_run_writes(self):
        for source, tables, kinds in [
            (MPI, "dispatches counters api agents", "counters"),
            (RECORDED / "ddp4", "dispatches api markers copies", "steps copies ranges shapes"),
        ]:
            self.rocmerge(source, "-o", "new/out/")
            files = self.files("new/out")
            alone = {f"{table}.csv": ["-t", table] for table in tables.split()}
            alone |= {"trace.json.gz": ["-f", "json"], "summary.csv": ["--summary", "-f", "csv"]}
            for kind in f"kernels ops ranks collectives causes api {kinds}".split():
                alone[f"summary-{kind}.csv"] = [f"--summary={kind}", "-f", "csv"]
            alone |= {"report.html": ["-f", "html"], "report.md": ["-f", "md"]}
            self.assertEqual(json.loads(files["report.json"])["output"]["files"][-1], "report.json")
            self.assertCountEqual(files, [*alone, "report.json"], "the first run's other tables are gone")
            for name, args in alone.items():
                self.assert_same_bytes(files[name], self.rocmerge(source, *args).stdout, name)

    def test_a_rerun_inside_the_input_gives_the_same(self):
        shutil.copytree(MPI, self.dir / "in")
        self.rocmerge("in", "-o", "in/out/")
        first = self.files("in/out")
        self.rocmerge("in", "-o", "in/out/")
        self.assertEqual(self.files("in/out"), first)
        self.assertEqual(self.merge("in", findings=[]).data, first["dispatches.csv"])

    def test_it_reads_back_with_each_record_once(self):
        for source in (MPI, RECORDED / "ddp4"):
            self.rocmerge(source, "-o", "out/")
            for kind in ("kernels", "ops", "ranks"):
                table = self.summary(kind, "out")
                self.assert_same_bytes(table.data, self.summary(kind, source).data, kind)
                self.assertNotIn("warning", table.stderr)
            self.assertEqual(len(self.timeline("out").slices), len(self.timeline(source).slices))
            for name in ("dispatches", "api"):
                self.assert_same_bytes(self.merge("out", "-t", name).data, self.files()[f"{name}.csv"], name)

    def test_a_folder_made_of_a_folder_has_the_same_tables(self):
        self.write("mixed/a.csv", p.v1(p.dispatches(3, ["A"]), timed=False))
        self.write("mixed/b.csv", p.v2(p.dispatches(4, ["B"], pid=200)))
        for number in (1, 2):
            self.write(
                f"partly/pmc_{number}/results_{number}.csv", p.v2(p.dispatches(2 + number, [f"C{number}"], pid=number))
            )
        for paths in (["mixed"], ["partly"], [MPI, TESTDATA / "other-tables"], [RECORDED / "ddp4"]):
            self.rocmerge(*paths, "-o", "out/")
            self.rocmerge("out", "-o", "again/")
            first, again = self.files("out"), self.files("again")
            self.assertCountEqual(again, first)
            # Pooled stats come back as a source of their own, which has an empty row among the ranks.
            for name in filter(lambda name: name.endswith(".csv") and name != "summary-ranks.csv", first):
                self.assertCountEqual(Table(again[name]).rows, Table(first[name]).rows, (paths, name))

    def test_what_has_no_records_is_left_out(self):
        self.write("a.csv", p.v1(p.dispatches(3, ["A"]), timed=False))
        self.rocmerge("a.csv", "-o", "untimed/")
        self.assertCountEqual(
            self.files("untimed"),
            ["dispatches.csv", "counters.csv", "summary-ranks.csv", "summary-counters.csv", *REPORTS],
        )
        self.rocmerge(RECORDED / "ddp4", "--category", "kernel", "-o", "filtered/")
        tables = [name for name in self.files("filtered") if not name.startswith("summary-")]
        self.assertCountEqual(tables, ["dispatches.csv", "trace.json.gz", *REPORTS])
        self.assertNotIn("summary-copies.csv", self.files("filtered"))
        self.rocmerge(RECORDED / "event-timed", "--check", "-o", "doubtful/", status=3)
        self.assertIn(b"event-timed", self.files("doubtful")["report.html"])

    def test_other_files_stay(self):
        self.write("out/notes.txt", "mine")
        self.write("out/samples.csv", "mine")
        for folder in ("out/", "out"):
            self.rocmerge(MPI, "-o", folder)
        self.assertEqual([self.files()[name] for name in ("notes.txt", "samples.csv")], [b"mine"] * 2)

    def test_a_profilers_file_is_not_replaced(self):
        self.write("in/counters.csv", p.v2(p.dispatches(3, ["A"])))
        self.assertIn("a profiler wrote", self.rocmerge("in", "-o", "in/", status=1).stderr)
        self.assertEqual(list(self.files("in")), ["counters.csv"])

    def test_a_failure_changes_nothing(self):
        self.rocmerge(RECORDED / "ddp4", "-o", "out/")
        before = self.files()
        for folder in ("out/", "new/out/"):
            # The timeline and the tables fit, and the page does not.
            self.assertIn(
                "report.html", self.rocmerge(MPI, "-o", folder, limits={resource.RLIMIT_FSIZE: 11000}, status=1).stderr
            )
            self.rocmerge(MPI, "--name", "nothing", "-o", folder, status=1)
        self.assertEqual(self.files(), before)
        self.assertFalse((self.dir / "new").exists())

    def test_the_counters_of_a_trace_are_refused(self):
        done = self.rocmerge(RECORDED / "ddp4", "--summary=counters", "-o", "out/", status=1)
        self.assertIn("the input has no counters", done.stderr)

    def test_the_summary_is_the_one_asked_for(self):
        self.rocmerge(MPI, "--summary=counters", "-o", "out/")
        self.assertEqual(self.files()["summary.csv"], self.summary("counters", MPI).data)
        self.assertIn(b"FETCH_SIZE", self.files()["report.html"])
