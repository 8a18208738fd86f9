"""Which rocpd databases belong together: packages, and several recordings of one process."""

import shutil

from support import TESTDATA, Case
from v3_runs import Run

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
