"""Which rocpd databases belong together: packages, and several recordings of one process."""

import os
import shutil
from collections import Counter

from support import TESTDATA, Case
from v3_runs import Run, change

CASES = TESTDATA / "faults"


class Packages(Case):
    def setUp(self):
        super().setUp()
        for pid in 100, 101:
            Run(pid=pid, count=3).write_rocpd(self.dir / f"runs/node 0/{pid}_results.db")

    def index(self, files, name="runs/p.rpdb/index.yaml"):
        self.write(name, f"rocprofiler-sdk:\n  rocpd:\n    files:{files}\n    path: .\n")

    def test_databases_outside_the_package(self):
        table = self.merge(CASES / "rocpd-package/p.rpdb", findings=[])
        self.assertEqual(table["Source_File"], ["../node0/4100_results.db"] * 3)
        self.assertEqual(self.merge(CASES / "rocpd-package", findings=[])["Source_File"], ["node0/4100_results.db"] * 3)

    def test_spellings_of_the_list(self):
        for files, count in {
            " ../node 0/100_results.db": 3,
            "\n    - ../node\n      0/100_results.db\n    - '../node 0/101_results.db'": 6,
            f' ["../node 0/100_results.db", "{self.dir}/runs/node 0/100_results.db"]': 3,
            " ../*/*.db": 6,
        }.items():
            self.index(files)
            for path in "runs/p.rpdb", "runs/p.rpdb/index.yaml":
                self.assertEqual(len(self.merge(path, findings=[])), count, files)
            self.assertEqual(len(self.merge("runs", findings=[])), 6)

    def test_what_is_missing_is_reported(self):
        for missing in "../node 0/102_results.db", "../gone/*.db", "../node 0":
            self.index(f" ['../node 0/100_results.db', '{missing}']")
            table = self.merge("runs/p.rpdb", "--check", status=3, findings=["unread-file"])
            self.assertEqual(len(table), 3)
            self.assertIn(f"{missing} is listed in index.yaml, but", table.findings["unread-file"]["message"])

    def test_the_report_names_a_package_whose_name_is_not_utf8(self):
        self.index(" [gone.db]", name=os.fsdecode(b"runs/caf\xe9.rpdb/index.yaml"))
        reasons = [file["reason"] for file in self.merge("runs", findings=["unread-file"]).report["skipped"]]
        self.assertIn("listed in caf\ufffd.rpdb/index.yaml, but there is no such file", reasons)

    def test_an_index_in_an_archive_stays_inside_it(self):
        outside = Run(pid=102).write_rocpd(self.dir / "102_results.db")
        self.index(f" [../node 0/100_results.db, '{outside}']")
        table = self.merge(shutil.make_archive(self.dir / "all", "zip", self.dir / "runs"), findings=["unread-file"])
        self.assertEqual(set(table["Source_PID"]), {"100", "101"})
        self.assertIn("102_results.db is listed in", table.findings["unread-file"]["message"])

    def test_a_listed_database_is_never_replaced(self):
        self.index(" ../*/*.db")
        done = self.rocmerge("runs/p.rpdb", "-f", "csv", "-o", "runs/node 0/100_results.db", status=1)
        self.assertIn("the output would replace this file", done.stderr)

    def test_exclusion(self):
        self.index(" [../node 0/100_results.db, ../node 0/101_results.db, lost.db]")
        table = self.merge("runs/p.rpdb", "--exclude", "101_*", "--exclude", "lost.db", findings=[])
        self.assertEqual(set(table["Source_PID"]), {"100"})

    def test_a_bad_index_is_an_error_only_in_a_package(self):
        for text, says in {"a: b\nc: [": "not valid YAML", "a: b": "no list of files", "[" * 10**5: "nested"}.items():
            self.write("runs/chart/index.yaml", text)
            self.assertEqual(len(self.merge("runs", "--exclude", "p.rpdb", findings=[])), 6)
            self.write("runs/p.rpdb/index.yaml", text)
            self.refuse("runs", says=f"p.rpdb/index.yaml:\\d+: .*{says}")


class Attachments(Case):
    def write_run(self, name, start, first_link=0, **options):
        run = Run(pid=601, start=start, suffix=f"_{start}", environment={"RANK": "0"}, **options)
        path = run.write_rocpd(self.dir / f"in/{name}_results.db")
        change(path, f"UPDATE rocpd_event$ SET stack_id = stack_id + {first_link}")

    def test_two_recordings_are_one_source(self):
        table = self.merge_by_every_route(CASES / "rocpd-attached-twice", findings=[])
        self.assertEqual(
            table.pick("Source_ID", "Source_PID", "Source_Dispatch_ID"),
            [(str(n), f"60{n + 1}", str(key)) for n in range(2) for key in (1, 2, 3)],
        )
        self.assertEqual(len(self.merge(CASES / "rocpd-attached-twice", "-t", "agents")), 6)

    def test_repeated_dispatch_ids_stay_apart(self):
        for counts in False, True:
            shutil.rmtree(self.dir / "in", ignore_errors=True)
            for number, name in enumerate(["601", "601_1", "601_2"]):
                self.write_run(name, (number + 1) * 10**9, 100 * number, counts=counts)
            table = self.merge_by_every_route("in", findings=[])
            self.assertEqual(table.ints("Source_Dispatch_ID"), list(range(1, 13)) * 3)
            self.assertEqual(table.ints("Start_Timestamp"), sorted(table.ints("Start_Timestamp")))
            self.assertEqual(Counter(table["Source_ID"]), {"0": 36})
            self.assertEqual(self.merge("in", "-t", "api")["Correlation_ID"], table["Correlation_ID"])
        self.assertEqual(table["SQ_WAVES"], [f"{n + 3}.000000" for n in range(12)] * 3)
        self.assertEqual(len(set(self.merge("in", "--native", "-t", "counters")["Dispatch_Id"])), 36)

    def test_csv_files(self):
        for name, start in ("601", 10**9), ("601_1", 2 * 10**9):
            Run(pid=601, start=start, counts=False).write_csv(self.dir / f"in/node0/{name}")
        for path in self.dir.rglob("*_api_trace.csv"):
            path.unlink()
        table = self.merge_by_every_route("in", findings=[])
        self.assertEqual(Counter(table.pick("Source_ID", "Source_PID")), {("0", "601"): 24})

    def test_runs_that_reuse_a_pid_stay_apart(self):
        self.write_run("601", 10**9)
        for name, start, first_link in ("601_1", 2 * 10**9, 0), ("601_1", 10**9 + 1, 100), ("other", 2 * 10**9, 100):
            self.write_run(name, start, first_link)
            table = self.merge("in", findings=["multiple-runs" if start == 2 * 10**9 else "several-jobs"])
            self.assertEqual(Counter(table["Source_ID"]), {"0": 12, "1": 12})
            (self.dir / f"in/{name}_results.db").unlink()
