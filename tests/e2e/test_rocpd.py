"""rocpd databases, and one process that was recorded in several formats."""

import gzip
import json
import resource
import shutil
import sqlite3
from contextlib import closing

from support import Case
from v3_runs import KERNELS, SECRET, Run, change, everything_written, json_text

TABLES = ["dispatches", "counters", "api", "markers", "copies", "allocations", "scratch"]


class Reading(Case):
    def test_dispatches_are_those_that_sqlite_finds(self):
        run = Run(count=50, environment={"OMPI_COMM_WORLD_RANK": "0"})
        with closing(sqlite3.connect(run.write_rocpd(self.dir / "a.db"))) as db:
            expected = db.execute(
                f"SELECT dispatch_id, start, end, (SELECT sum(value) FROM rocpd_pmc_event{run.suffix} "
                f"WHERE event_id = k.event_id AND pmc_id = 11) FROM rocpd_kernel_dispatch{run.suffix} k"
            ).fetchall()
        table = self.merge_by_every_route("a.db", findings=[])
        found = table.pick("Source_Dispatch_ID", "Start_Timestamp", "End_Timestamp", "SQ_WAVES")
        self.assertEqual([(*map(int, row[:3]), float(row[3])) for row in found], expected)
        self.assertEqual(set(table.pick("Source_Host", "Source_Rank", "Source_PID")), {("node0", "0", "4100")})
        self.assertEqual(table["GPU_ID"], ["0", "1"] * 25)
        self.assertEqual(table.report["sources"][0]["files"], ["a.db"])

    def test_csv_json_and_rocpd_give_the_same_rows(self):
        run = Run()
        run.write_csv(self.dir / "csv/node0/4100")
        run.write_json(self.dir / "json/node0/4100_results.json")
        run.write_rocpd(self.dir / "db/node0/4100_results.db")
        for name in TABLES:
            expected = self.merge("csv", "-t", name, findings=[])
            for folder in "json", "db":
                with self.subTest(table=name, folder=folder):
                    table = self.merge_by_every_route(folder, "-t", name, findings=[])
                    self.assertEqual([column for column in table.header if column != "Bytes"], expected.header)
                    self.assertEqual(table.rows[0].get("Bytes"), "64" if name == "copies" else None)
                    self.assertEqual(table.without("Source_File", "Bytes"), expected.without("Source_File"))

    def test_csv_json_and_rocpd_give_the_same_timeline(self):
        run = Run()
        run.write_csv(self.dir / "csv/node0/4100")
        run.write_json(self.dir / "json/node0/4100_results.json")
        run.write_rocpd(self.dir / "db/node0/4100_results.db")
        timelines = []
        for folder in "csv", "json", "db":
            events = json.loads(self.rocmerge(folder, "-f", "json").stdout)["traceEvents"]
            self.assertEqual(sum(event["ph"] == "f" for event in events), run.count)
            sizes = [event["args"].pop("bytes", None) for event in events if event.get("cat") == "gpu_memcpy"]
            self.assertEqual(sizes, [None if folder == "csv" else 64])
            shown = [[e.get(key) for key in ("ph", "name", "ts", "dur", "args")] for e in events if e["ph"] != "M"]
            timelines.append(sorted(map(json.dumps, shown)))
        self.assertEqual(timelines[1:], timelines[:1] * 2)

    def test_agents(self):
        Run().write_rocpd(self.dir / "a.db")
        self.assertEqual(
            self.merge("a.db", "-t", "agents").pick("Node_Id", "Agent_Type", "Location_Id", "Grid_Max_Dim_Y"),
            [("0", "CPU", "0", "8"), ("4", "GPU", "1024", "8"), ("8", "GPU", "2048", "8")],
        )

    def test_merged_database_gives_a_source_for_each_run(self):
        for rank, host in enumerate(["b", "a", "c"]):
            Run(pid=1, host=host, count=3 + rank, environment={"RANK": str(rank)}).write_rocpd(self.dir / "all.db")
        table = self.merge_by_every_route("all.db", findings=[])
        expected = [("0", "b")] * 3 + [("1", "a")] * 4 + [("2", "c")] * 5
        self.assertEqual(table.pick("Source_Rank", "Source_Host"), expected)

    def test_processes_that_share_tables(self):
        change(
            Run().write_rocpd(self.dir / "a.db"),
            "INSERT INTO rocpd_info_process$ VALUES (2, '', 77, 4200, '', '{}', '{}');"
            "UPDATE rocpd_kernel_dispatch$ SET pid = 2 WHERE id % 3 = 0",
        )
        table = self.merge_by_every_route("a.db")
        expected = [(4200 if n % 3 == 0 else 4100, n, n + 2) for n in range(1, 13)]
        found = [tuple(int(float(c)) for c in row) for row in table.pick("PID", "Source_Dispatch_ID", "SQ_WAVES")]
        self.assertEqual(found, sorted(expected))
        change(self.dir / "a.db", "UPDATE rocpd_region$ SET pid = 3 WHERE id = 10")
        self.refuse("a.db", says="rocpd_region has rows of a process that the database does not list")

    def test_passes_are_joined(self):
        Run(pid=10).write_rocpd(self.dir / "pmc_1/node0/10_results.db")
        second = Run(pid=20).write_rocpd(self.dir / "pmc_2/node0/20_results.db")
        change(second, "UPDATE rocpd_info_pmc$ SET name = name || '_B'")
        table = self.merge_by_every_route(".", findings=[])
        self.assertEqual(table["SQ_WAVES_B"], [f"{n + 3}.000000" for n in range(12)])
        self.assertEqual(table["SQ_WAVES"], table["SQ_WAVES_B"])

    def test_kernels_are_renamed_only_if_the_run_asked(self):
        path = Run().write_rocpd(self.dir / "a.db")
        self.assertEqual(set(self.merge(path, "--raw-text")["Kernel_Name"]), {name for name, _ in KERNELS.values()})
        change(path, """UPDATE rocpd_info_process$ SET extdata = '{"kernel_rename": true}'""")
        self.assertEqual(set(self.merge(path)["Kernel_Name"]), {"range"})

    def test_sparse_ids_and_odd_paths(self):
        path = Run().write_rocpd(self.dir / "a?b#c%41 d/x.db")
        change(path, "UPDATE rocpd_kernel_dispatch$ SET id = id << 59; UPDATE rocpd_region$ SET id = -id")
        self.assertEqual(len(self.merge_by_every_route(path.relative_to(self.dir))), 12)
        self.assertEqual(len(self.merge_by_every_route(path, "-t", "api")), 12)

    def test_json_has_dynamic_lds_too(self):
        run = Run(count=1).as_json()
        run["buffer_records"]["kernel_dispatch"][0]["dispatch_info"]["group_segment_size"] = 65_000
        self.write("a.json", json_text(run))
        self.assertEqual(self.merge("a.json")["LDS_Per_Workgroup"], ["65024"])

    def test_open_files_do_not_limit_a_merge(self):
        for pid in range(100, 140):
            Run(pid=pid, count=2).write_rocpd(self.dir / f"{pid}_results.db")
        for threads in "2", "16":
            self.assertEqual(len(self.merge(".", "-j", threads, limits={resource.RLIMIT_NOFILE: 16})), 80)

    def test_environment_and_command_reach_no_output(self):
        masks = {"HIP_VISIBLE_DEVICES": SECRET, "ROCPROFILER_REGISTER_LIBRARY": SECRET, "RANK": SECRET}
        written = everything_written(self, Run(environment=masks).write_rocpd(self.dir / "a.db"))
        self.assertIn(b"copy_buffer", written)
        self.assertNotIn(SECRET.encode(), written)

    def test_world_size_shows_a_missing_rank(self):
        Run(environment={"RANK": "0", "WORLD_SIZE": "2"}).write_rocpd(self.dir / "a.db")
        self.merge("a.db", findings=["missing-rank"])


class BadDatabases(Case):
    def setUp(self):
        super().setUp()
        self.path = Run(count=400).write_rocpd(self.dir / "in/a.db")

    def test_read_only_folder_is_left_as_it_was(self):
        change(self.path, "PRAGMA journal_mode = WAL")
        before = self.path.read_bytes()
        for mode in 0o755, 0o555:
            self.path.parent.chmod(mode)
            self.assertEqual(len(self.merge("in", findings=[])), 400)
            self.assertEqual(list(self.path.parent.iterdir()), [self.path])
        self.path.parent.chmod(0o755)
        self.assertEqual(self.path.read_bytes(), before)
        self.rocmerge("in", "-f", "csv", "-o", self.path, status=1)
        self.assertEqual(self.path.read_bytes(), before)

    def test_unmerged_log(self):
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(f"PRAGMA journal_mode = WAL; DELETE FROM rocpd_region{Run().suffix}")
            self.refuse("in", says="a.db: its -wal file holds changes.*--salvage")
            self.merge("in", "--salvage", status=3, findings=["dropped-data"])

    def test_database_that_is_all_in_its_log(self):
        with closing(sqlite3.connect(self.dir / "in/new.db")) as db:
            db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rocpd_metadata (id)")
            self.assertIn("new.db: a database that is still being written", self.merge("in").stderr)

    def test_unfinished_write(self):
        self.write("in/a.db-journal", bytes.fromhex("d9d505f920a163d7") + bytes(504))
        self.refuse("in", says="a.db: its -journal file")

    def test_unknown_version(self):
        Run().write_rocpd(self.dir / "new.db", version="4.1.0")
        self.refuse("new.db", says="new.db: its rocpd schema version is 4.1.0")
        Run().write_rocpd(self.dir / "minor.db", version="3.0.2")
        self.merge("minor.db")

    def test_cut_off(self):
        whole = self.path.read_bytes()
        for size in 50, 4096, len(whole) // 2, len(whole) - 1:
            self.write("b_results.db", whole[:size])
            self.refuse("b_results.db", says="b_results.db: the database is cut off")
        self.write("b_results.db", whole[:-4096])
        table = self.merge("b_results.db", "--salvage", status=3)
        self.assertIn("dropped-data", table.findings)

    def test_each_damaged_page_is_refused_or_harmless(self):
        whole, expected = self.path.read_bytes(), self.rocmerge("in").stdout
        refusals = 0
        for start in range(4096, len(whole), 4096):
            self.path.write_bytes(whole[:start] + b"\xff" * 4096 + whole[start + 4096 :])
            process = self.start("in")
            out, err = process.communicate(timeout=60)
            refusals += process.returncode == 1
            self.assertEqual((process.returncode, out), (1, b"") if process.returncode else (0, expected), err)
        self.assertGreater(refusals, 20)

    def test_dangling_reference(self):
        change(self.path, "UPDATE rocpd_kernel_dispatch$ SET kernel_id = 99 WHERE id = 300")
        self.refuse("in", says="a.db: row (300 of rocpd_kernel_dispatch|\\d+ of rocpd_pmc_event) has a kernel")
        self.assertEqual(len(self.merge("in", "--salvage", status=3)), 399)

    def test_no_row_is_kept_whose_thread_cannot_be_looked_up(self):
        change(self.path, "ALTER TABLE rocpd_info_thread$ RENAME COLUMN tid TO other")
        self.refuse("in", says="a.db: .*no such column: tid")
        Run(pid=7, count=3).write_rocpd(self.dir / "in/b.db")
        self.assertEqual(self.merge("in", "--salvage", status=3)["Source_PID"], ["7"] * 3)

    def test_endless_views_never_run(self):
        endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id FROM n) SELECT * FROM n"
        change(self.path, f"CREATE VIEW kernels AS {endless}; CREATE VIEW rocpd_metadata AS {endless}")
        self.assertEqual(len(self.merge("in")), 400)
        change(self.path, f"DROP TABLE rocpd_event$; CREATE VIEW rocpd_event$ AS {endless}")
        self.refuse("in", says="a.db: .*rocpd_event.* is a view")

    def test_computed_columns_never_run(self):
        change(self.path, "ALTER TABLE rocpd_region$ ADD COLUMN more AS (zeroblob(1000000))")
        self.refuse("in", says="rocpd_region has a computed column")

    def test_missing_column(self):
        change(self.path, "ALTER TABLE rocpd_kernel_dispatch$ RENAME COLUMN queue_id TO other")
        self.refuse("in", says="lacks part of its schema .*queue_id")

    def test_compressed_or_piped(self):
        self.write("b.db.gz", gzip.compress(self.path.read_bytes()))
        expected = self.merge("in").without("Source_File")
        self.assertEqual(self.merge("b.db.gz").without("Source_File"), expected)
        self.assertEqual(self.merge("-", data=self.path.read_bytes()).without("Source_File"), expected)

    def test_other_databases_are_skipped(self):
        with closing(sqlite3.connect(self.dir / "in/other.db")) as db:
            db.execute("CREATE TABLE A (x)")
        self.assertEqual(
            self.merge("in").report["skipped"], [{"file": "other.db", "reason": "a database, but not rocpd"}]
        )


class SeveralFormats(Case):
    def setUp(self):
        super().setUp()
        self.run_ = Run(environment={"RANK": "0"})
        self.run_.write_csv(self.dir / "out/node0/4100")
        self.json = self.run_.write_json(self.dir / "out/node0/4100_results.json")
        self.db = self.run_.write_rocpd(self.dir / "out/node0/4100_results.db")

    def files(self, name):
        table = self.merge_by_every_route("out", "-t", name, findings=[])
        self.assertEqual(len(table.report["sources"]), 1)
        return len(table), {file.split("_", 1)[1] for file in table["Source_File"]}

    def test_the_first_format_gives_each_table(self):
        for name, count in zip(TABLES, [12, 36, 12, 2, 1, 2, 1], strict=True):
            self.assertEqual(self.files(name), (count, {"results.db"}))
        self.assertEqual(self.files("agents"), (3, {"agent_info.csv"}))
        skipped = [entry["file"] for entry in self.merge("out").report["skipped"]]
        self.assertEqual(skipped.count("node0/4100_results.json"), 1)
        self.db.unlink()
        self.assertEqual(self.files("dispatches"), (12, {"results.json"}))

    def test_a_table_that_is_not_whole_comes_from_the_next(self):
        change(self.db, "DELETE FROM rocpd_region$ WHERE id > 15; DELETE FROM rocpd_pmc_event$")
        self.json.unlink()
        self.assertEqual(self.files("api"), (12, {"hip_api_trace.csv"}))
        self.assertEqual(self.files("markers"), (2, {"results.db"}))
        self.assertEqual(self.files("counters")[0], 36)

    def test_converted_and_moved_files(self):
        for path in list(self.db.parent.glob("*.csv")):
            path.unlink()
        self.run_.write_csv(self.dir / "out/converted/out", guid=True)
        self.json.rename(self.dir / "out/other.json")
        self.assertEqual(self.files("dispatches"), (12, {"results.db"}))
        self.assertEqual(self.files("api"), (12, {"results.db"}))

    def test_an_earlier_run_of_the_same_name_is_kept(self):
        Run(pid=10, count=5, counts=False, start=10**9).write_csv(self.dir / "again/app")
        Run(pid=20, count=7, counts=False, start=2 * 10**9).write_rocpd(self.dir / "again/app_results.db")
        self.assertEqual(self.merge_by_every_route("again").ints("Source_PID"), [20] * 7 + [10] * 5)

    def test_a_copy_is_a_duplicate(self):
        shutil.copy(self.db, self.dir / "out/node0/copy.db")
        self.assertEqual(len(self.merge("out", findings=["duplicate-source"])), 12)
