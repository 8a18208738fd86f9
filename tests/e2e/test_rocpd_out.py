"""The rocpd database that rocmerge writes, as Python's sqlite3 and AMD's own views read it, and as rocmerge does."""

import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal

import profiles as p
import v3_runs
from support import CORPUS, ROOT, ROUTES, SCOPE, TESTDATA, THOROUGH, needs_corpus, read_table
from test_drift import ALIGN, steps
from traces import TraceCase, absolute, arrow, essence, kineto, launch, span, training

# Columns of agent_info.csv that pack bit fields, which no database gives.
PACKED = "Sdma_Fw_Version", "Fw_Version", "Capability"


def amds_database():
    (path,) = (CORPUS / "rocpd-gfx1250").rglob("*.db")
    return closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True))


class Database(TraceCase):
    def database(self, *args, **options):
        """Writes out.db, checks that it is sound and alone, and opens it."""
        self.stderr = self.rocmerge(*args, "-o", self.scratch / "out.db", **options).stderr
        self.assertEqual([path.name for path in self.scratch.glob("*out.db*")], ["out.db"])
        self.path = self.scratch / "out.db"
        db = sqlite3.connect(f"file:{self.path}?mode=ro", uri=True)
        self.addCleanup(db.close)
        self.assertEqual(db.execute("PRAGMA integrity_check").fetchall(), [("ok",)], args)
        self.assertEqual(db.execute("PRAGMA foreign_key_check").fetchall(), [], args)
        return db

    def assert_gives(self, db, query, expected):
        self.assert_same_rows(db.execute(query).fetchall(), list(expected), query)

    def folder(self, *args):
        """Every table and summary of these inputs."""
        out = self.scratch / "folder"
        shutil.rmtree(out, ignore_errors=True)
        self.rocmerge(*args, "-o", f"{out}/")
        return {path.name: read_table(path) for path in out.glob("*.csv") if path.name != "stats.csv"}

    def assert_reads_back(self, *args, tables=True, without=()):
        expected, found = self.folder(*args), self.folder(self.path)
        self.assertIn("summary-ranks.csv", expected)
        for name in expected if tables else [name for name in expected if name.startswith("summary")]:
            rows = [
                [{k: v for k, v in row.items() if v} for row in each[name].without(*PACKED, *without)]
                for each in (found, expected)
            ]
            self.assert_same_rows(*rows, f"{name} of {args}")
        return expected


class Writing(Database):
    def test_every_kind_of_record_of_rocprofv3(self):
        runs = [v3_runs.Run(4100 + n, f"node{n}", environment={"RANK": str(1 - n)}) for n in range(2)]
        for run in runs:
            run.write_rocpd(self.dir / f"in/{run.pid}_results.db")
        runs.reverse()
        db = self.database("in")
        self.assert_gives(
            db,
            "SELECT source_id, rank, host, pid, gpus FROM sources",
            [(0, 0, "node1", 4101, "0,1"), (1, 1, "node0", 4100, "0,1")],
        )
        self.assert_gives(
            db,
            'SELECT pid, tid, dispatch_id, start, "end", grid_x, grid_y, grid_z, stack_id FROM kernels',
            [
                (run.pid, run.tid, d["id"], d["start"], d["end"], *d["grid"], n * SCOPE + d["link"])
                for n, run in enumerate(runs)
                for d in run.dispatches
            ],
        )
        self.assert_gives(
            db,
            "SELECT k.pid, k.start - r.start FROM kernels k JOIN regions r USING (stack_id) ORDER BY k.id",
            [(run.pid, 400) for run in runs for _ in run.dispatches],
        )
        self.assert_gives(
            db,
            "SELECT DISTINCT name FROM regions WHERE category LIKE 'MARKER%' ORDER BY 1",
            [("step \\ one",), ("tick",)],
        )
        messages = "SELECT DISTINCT extdata ->> 'message' FROM rocpd_event WHERE extdata != '{}' ORDER BY 1"
        self.assert_gives(db, messages, [("step \\ one",), ("tick",)])
        for view, table in ("memory_copies", "copies"), ("counters_collection", "counters"):
            self.assert_gives(db, f"SELECT count(*) FROM {view}", [(len(self.merge("in", "-t", table)),)])
        self.assert_reads_back("in")

    def test_joined_passes_give_each_dispatch_all_its_counters(self):
        passes = [p.dispatches(5, [name], pid=n) for n, name in enumerate("AB", 1)]
        for n, rows in enumerate(passes, 1):
            self.write(f"in/pmc_{n}/{n}_counter_collection.csv", p.v3_counters(rows))
        db = self.database("in")
        self.assert_gives(db, 'SELECT name, start, "end" FROM kernels', [(d.name, d.start, d.end) for d in passes[0]])
        self.assert_gives(
            db,
            "SELECT dispatch_id, counter_name, value FROM counters_collection ORDER BY 2, 1",
            [(d.id, name, float(value)) for rows in passes for d in rows for name, value in d.counters.items()],
        )
        self.assert_reads_back("in")

    def test_a_dispatch_of_a_later_pass_alone_adds_no_time(self):
        first, second = p.dispatches(3, "A", pid=1), p.dispatches(4, "B", pid=2)
        self.write("in/pmc_1/1_counter_collection.csv", p.v3_counters(first))
        self.write("in/pmc_2/2_counter_collection.csv", p.v3_counters(second))
        db = self.database("in")
        self.assertRegex(self.stderr, "note: 1 dispatch ran only in a later pass.*extra_counters")
        self.assert_gives(db, "SELECT count(*), sum(duration) FROM kernels", [(3, sum(d.end - d.start for d in first))])
        self.assert_gives(
            db, "SELECT kernel_name, value FROM extra_counters", [(second[3].name, float(second[3].counters["B"]))]
        )
        self.assert_reads_back("in", tables=False)
        self.assertEqual(*(self.merge(path).without("PID", "Source_File") for path in (self.path, "in")))

    def test_a_table_with_counters_gives_the_kernels_of_a_trace_unless_it_lacks_some(self):
        rows = p.dispatches(3, "A", pid=40, start=5_000_000)
        for count, values in (3, 3), (2, 0):
            args = [
                {"KernelName": d.name, "gpu-id": "2", "pid": "40", "BeginNs": d.start, "EndNs": d.end} for d in rows
            ]
            events = [
                {
                    "ph": "X",
                    "name": a["KernelName"],
                    "pid": 7,
                    "tid": 0,
                    "ts": a["BeginNs"] // 1000,
                    "dur": 0,
                    "args": a,
                }
                for a in args
            ]
            self.write("in/results.json", json.dumps({"traceEvents": [{}, *events]}))
            self.write("in/results.csv", p.v1(rows[:count]))
            db = self.database("in")
            self.assert_gives(db, 'SELECT start, "end" FROM kernels', [(d.start, d.end) for d in rows])
            self.assert_gives(db, "SELECT count(*) FROM counters_collection", [(values,)])
            self.assertEqual("1 file of counters stayed out" in self.stderr, not values)

    def test_cells_that_no_column_can_hold_come_back_as_they_were(self):
        rows = p.dispatches(8, "A")
        values = ["7", "7.000000", str(2**63 + 1), "None", "", "-1.5e-9", "007", "0"]
        for row, value in zip(rows, values, strict=True):
            row.counters["A"] = value
        rows[1].name, rows[2].name, rows[3].id, rows[4].grid = 'say "hi", \\ \u00e9', "12", 1, 0
        rows[5].end, rows[6].start = rows[5].start - 9, 0
        for name, text in ("v2", p.v2(rows)), ("untimed", p.v1(rows, timed=False)):
            self.write(f"{name}/results.csv", text)
            db = self.database(name)
            self.assert_gives(
                db, "SELECT value FROM counters_collection", [(v,) for v in (7, 7, 2.0**63, None, -1.5e-9, 7, 0)]
            )
            self.assert_gives(db, "SELECT count(DISTINCT dispatch_id) FROM kernels", [(8,)])
            self.assertEqual(self.merge(self.path).rows, self.merge(name).rows)
            self.assertEqual(self.merge(self.path)["A"], values)

    def test_a_pytorch_trace(self):
        forward = span("aten::mm", 1, 30, external_id=4) | {"args": {"External id": 4, "Input Dims": [[2, 3], [3, 4]]}}
        backward = span("MmBackward0", 40, 5, tid="autograd")
        events = [
            forward,
            backward,
            arrow("s", 1, forward, "fwdbwd"),
            arrow("f", 1, backward, "fwdbwd"),
            *launch("blocks", 2, 10, 3, 8, gpu=3, grid=[4, 2, 1], block=[64, 2, 1]),
            *launch("items", 5, 14, 3, 9, gpu=3, call="hipExtModuleLaunchKernel", grid=[256, 2, 1], block=[64, 1, 1]),
            span("Memcpy DtoH (Device -> Pinned)", 20, 2, "gpu_memcpy", 3, 7, bytes=96, device=3, stream=7),
            span("Memset (Device)", 23, 1, "gpu_memset", 3, 7, device=3, stream=7),
            {"ph": "C", "name": "power", "pid": 500, "ts": 3, "args": {"value": 2.5}},
            {"ph": "M", "name": "thread_name", "pid": 500, "tid": 500, "args": {"name": "main"}},
        ]
        self.write("rank5.json", kineto(events, 5))
        db = self.database("rank5.json")
        self.assertRegex(self.stderr, "note: 1 arrow between events stayed out")
        self.assert_gives(
            db,
            "SELECT k.rank, k.name, gpu, stream, k.start, k.duration, grid_x, grid_y, workgroup_x, workgroup_y, r.name "
            "FROM kernels k JOIN regions r USING (stack_id)",
            [
                (5, "blocks", 3, "Stream 7", absolute(10), 3000, 256, 4, 64, 2, "hipLaunchKernel"),
                (5, "items", 3, "Stream 7", absolute(14), 3000, 256, 2, 64, 1, "hipExtModuleLaunchKernel"),
            ],
        )
        self.assert_gives(
            db,
            "SELECT size, src_agent_type, src_agent_type_index, dst_agent_type FROM memory_copies",
            [(96, "GPU", 3, "CPU")],
        )
        self.assert_gives(
            db, "SELECT extdata ->> '$.args.\"Input Dims\"' FROM regions WHERE name = 'aten::mm'", [("[[2,3],[3,4]]",)]
        )
        self.assert_gives(
            db,
            "SELECT s.name, timestamp, value FROM samples s JOIN rocpd_pmc_event USING (event_id)",
            [("power", absolute(3), 2.5)],
        )
        self.assert_gives(
            db, "SELECT name FROM rocpd_info_thread", [("main",), ("autograd",), ("unknown",), ("GPU 3 stream 7",)]
        )
        self.assert_reads_back("rank5.json")
        self.assertEqual(*([*map(essence, self.timeline(path).slices)] for path in (self.path, "rank5.json")))
        self.assertEqual(self.merge(self.path, "-t", "events").rows, self.merge("rank5.json", "-t", "events").rows)

    def test_graph_capture_stays_set_aside(self):
        self.write("in/rank0.json", kineto(training([1, 2]), 0))
        self.write("in/capture_traces/rank0.json", kineto(launch("captured", 1, 5, 9, 77), 0))
        db = self.database("in")
        self.assert_gives(db, "SELECT count(*) FROM kernels", [(5,)])
        self.assertEqual(sum(self.merge(self.path, "--summary", findings=["graph-capture"]).ints("Calls")), 4)
        self.assert_reads_back("in")

    def test_filters_and_alignment(self):
        for rank in range(2):
            self.write(
                f"in/rank{rank}.json", kineto(training(pid=500 + rank, gpu=rank), rank, 2, start=1000 + 700 * rank)
            )
        db = self.database("in", "--step", 2, "--align", "start")
        found = db.execute("SELECT name, start FROM kernels").fetchall()
        self.assertEqual([name for name, _ in found], ["gemm2", "late2"] * 2)
        self.assertEqual(found[:2], found[2:])
        self.assert_gives(self.database("in", "--rank", 1), "SELECT source_id, rank FROM sources", [(1, 1)])
        self.assertEqual(self.merge(self.path)["Source_Rank"], self.merge("in", "--rank", 1)["Source_Rank"])

    def test_a_filter_keeps_the_agents(self):
        db = self.database(TESTDATA / "mpi-2-ranks", "--category", "hip_api")
        self.assert_gives(db, "SELECT count(*) FROM kernels", [(0,)])
        self.assertEqual(*(self.merge(path, "-t", "agents")["Name"] for path in (self.path, TESTDATA / "mpi-2-ranks")))

    def test_an_offset_moves_times_as_in_a_table(self):
        self.write("in/results.csv", p.v2(p.dispatches(50)))
        self.write("in/rank0.json", kineto(training(), 0))
        self.write("s.csv", "file,offset_ns\n*,12345\n")
        expected = self.merge("in", "--sources", "s.csv").pick("Start_Timestamp", "End_Timestamp")
        db = self.database("in", "--sources", "s.csv")
        self.assert_gives(db, 'SELECT start, "end" FROM kernels', [tuple(map(int, pair)) for pair in expected])

    def test_drift_moves_times_as_in_a_table(self):
        for rank in range(2):
            self.write(f"in/n{rank}_{500 + rank}.1.pt.trace.json", kineto(steps(rank), rank, 2))
        self.rocmerge("in", "-t", "dispatches", "-o", "rows.csv")
        for path in "in", "rows.csv":
            table = self.merge(path, "-t", "dispatches", *ALIGN)
            self.assertLess(table.report["sources"][1]["drift_ppm"], -70)
            times = zip(table.ints("Start_Timestamp"), table.ints("End_Timestamp"), strict=True)
            self.assert_gives(self.database(path, *ALIGN), 'SELECT start, "end" FROM kernels', times)

    def test_processes_that_share_a_pid_or_lack_one_stay_apart(self):
        for rank in range(2):
            self.write(f"in/rank{rank}.json", kineto(training([1]), rank, start=1000 * (rank + 1)))
        self.write("in/kernel_trace.csv", p.v3_kernels(p.dispatches(2)))
        db = self.database("in")
        self.assert_gives(db, "SELECT pid FROM rocpd_info_process", [(500,), (500,), (2**30 + 2,)])
        self.assert_gives(db, "SELECT count(*) FROM rocpd_kernel_dispatch GROUP BY guid", [(2,)] * 3)
        self.assert_gives(db, "SELECT pid FROM sources", [(500,), (500,), (None,)])

    def test_the_same_bytes_by_every_route_and_from_itself(self):
        inputs = TESTDATA / "mpi-2-ranks", TESTDATA / "traces" / "ddp4", TESTDATA / "other-tables"
        db = self.database(*inputs)
        self.assertIn("not written: --table stats", self.stderr)
        for threads, env in ROUTES:
            self.rocmerge(*inputs, "-j", threads, "-f", "rocpd", "-o", "other", env=env)
            self.assertTrue((self.dir / "other").read_bytes() == self.path.read_bytes(), env)
        self.rocmerge(self.path, "-o", "again.db", env=ROUTES[1][1])
        with closing(sqlite3.connect(self.dir / "again.db")) as again:
            for view in "kernels", "regions", "memory_copies", "memory_allocations", "counters_collection":
                query = f'SELECT rank, host, pid, tid, category, start, "end", stack_id FROM {view}'
                self.assertEqual(Counter(again.execute(query)), Counter(db.execute(query)), view)

    def test_rows_of_every_length_and_trees_of_every_depth(self):
        """Around the sizes at which a row needs more pages, and enough rows for three levels."""
        lengths = [*range(4000, 4100), *range(8100, 8200, 3), 300_000]
        rows = p.dispatches(len(lengths) + 14_000)
        for row, length in zip(rows, lengths, strict=False):
            row.name = "k" * length
        self.write("results.csv", p.v2(rows))
        self.write("t.json", kineto([span("n" * length, 1, 1) for length in lengths]))
        db = self.database("results.csv", "t.json")
        self.assert_gives(db, "SELECT name, start FROM kernels", [(d.name, d.start) for d in rows])
        self.assert_gives(db, "SELECT length(name) FROM regions", [(length,) for length in lengths])

    def test_sqlite_can_change_it(self):
        self.database(TESTDATA / "rocprof-v2")
        v3_runs.change(
            self.path,
            "CREATE INDEX by_start ON rocpd_kernel_dispatch$ (start); "
            "DELETE FROM rocpd_kernel_dispatch$ WHERE id % 2; VACUUM",
        )
        self.assertEqual(
            self.merge(self.path).without("Dispatch_ID"),
            self.merge(TESTDATA / "rocprof-v2").without("Dispatch_ID")[1::2],
        )
        v3_runs.change(self.path, "DELETE FROM rocpd_kernel_dispatch$ WHERE pid = 1")
        self.assertEqual(len(self.merge(self.path).report["sources"]), 1)
        v3_runs.change(self.path, "UPDATE rocpd_kernel_dispatch$ SET id = 99 WHERE id = 2")
        self.assertIn("not read: 1 in rocpd_kernel_dispatch", self.merge(self.path).stderr)

    def test_no_environment_or_command_line_goes_in(self):
        v3_runs.Run(environment={"RANK": "3", "TOKEN": "hunter2"}).write_rocpd(self.dir / "in/4100_results.db")
        v3_runs.change(self.dir / "in/4100_results.db", "UPDATE rocpd_info_process$ SET command = 'run --key hunter2'")
        secret = {"ph": "M", "name": "process_labels", "pid": 500, "args": {"labels": "hunter2"}}
        self.write("in/rank4.json", kineto([*training([1]), secret], 4, environment={"TOKEN": "hunter2"}))
        db = self.database("in")
        self.assertNotIn(b"hunter2", self.path.read_bytes())
        self.assert_gives(
            db, "SELECT command, environment FROM rocpd_info_process", [("rank 3 (node0)", "{}"), ("rank 4", "{}")]
        )

    def test_it_is_an_output_of_rocmerge_in_a_later_scan(self):
        shutil.copytree(TESTDATA / "mpi-2-ranks", self.dir / "in")
        expected = self.merge("in").data
        for _ in range(2):
            self.rocmerge("in", "-o", "in/merged.db")
        self.assertEqual(self.merge("in").data, expected)
        self.assertIn(
            "both an input and the output", self.rocmerge("in/merged.db", "-o", "in/merged.db", status=1).stderr
        )
        v3_runs.Run().write_rocpd(self.dir / "raw/4100_results.db")
        self.assertIn("which a profiler wrote", self.rocmerge("raw", "-o", "raw/4100_results.db", status=1).stderr)

    def test_sources_that_look_alike_are_no_copies_and_a_copy_counts_once(self):
        for n, name in enumerate("ab"):
            self.write(f"in/{name}_kernel_trace.csv", p.v3_kernels(p.dispatches(2, start=p.EPOCH + n * 10**6)))
            self.write(f"in/{name}_agent_info.csv", p.v3_agents({2: 2}))
        self.database("in")
        self.assertEqual(len(self.merge(self.path, findings=self.merge("in").findings)), 4)
        self.assert_reads_back("in")
        for other in shutil.copy(self.path, self.dir / "again.db"), "in":
            table = self.merge(self.path, other)
            self.assertEqual((len(table), len(table.report["sources"])), (4, 2), other)
            self.assertIn("duplicate-source", table.findings)

    def test_the_parts_of_one_database_are_no_copies_of_each_other(self):
        for case, findings in ("sys-database", []), ("shared-prefix", []), ("same-pid-pods", ["several-jobs"]):
            self.database(TESTDATA / "faults" / case)
            self.merge(self.path, "-t", "events", findings=findings)

    def test_the_queries_of_the_docs(self):
        (queries,) = re.findall(r"(?s)```sql\n(.*?);\n```", (ROOT / "docs/rocpd-output.md").read_text())
        db = self.database(TESTDATA / "traces" / "tp2-dp2")
        for query in queries.split(";"):
            rows = db.execute(query).fetchall()
            self.assertTrue(rows and all(None not in row for row in rows), query)

    def test_the_docs_query_pairs_each_kernel_with_its_launch_alone(self):
        (query,) = re.findall(r"(?s)SELECT k.rank, avg.*?;", (ROOT / "docs/rocpd-output.md").read_text())
        unlinked = [span("aten::mm", 1, 30), span("early", 90, 1, "kernel", 0, 7, device=0, stream=7)]
        fill = span("Memset (Device)", 20, 1, "gpu_memset", 0, 7, device=0, stream=7, correlation=8)
        for rank in range(2):
            self.write(f"in/rank{rank}.json", kineto([*unlinked, *launch("k", 2, 10 + rank, 3, 8), fill], rank))
        self.assert_gives(self.database("in"), query, [(0, 8000), (1, 9000)])

    def test_what_it_cannot_be(self):
        data = TESTDATA / "mpi-2-ranks"
        for args, says in [
            (["-f", "rocpd"], "cannot go to a pipe"),
            (["-f", "rocpd", "-o", "/dev/stdout"], "cannot go to a pipe"),
            (["-o", "a.db.gz"], "not compressed"),
            (["-o", "a.db", "--summary"], "cannot go with a database"),
            (["-o", "a.db", "--table", "api"], "--table applies only"),
        ]:
            done = self.rocmerge(data, *args, status=2)
            self.assertIn(says, done.stderr)
            self.assertEqual((done.stdout, list(self.dir.iterdir())), (b"", []))
        self.refuse(data, "-f", "rocpd", "--name", "nothing", says="the filters match no record")

    def test_a_damaged_one_is_refused(self):
        self.database(TESTDATA / "rocprof-v2", TESTDATA / "traces" / "graph-launch")
        for script, says in [
            ("UPDATE rocpd_metadata$ SET value = 2 WHERE tag = 'rocmerge_format'", "a later version"),
            ("UPDATE rocpd_rocmerge_source$ SET description = '{'", "not as rocmerge writes it"),
            (
                "UPDATE rocpd_rocmerge_source$ SET description = replace(description, 'Kernel_Name', 'x')",
                "not as rocmerge",
            ),
            (
                "UPDATE rocpd_rocmerge_source$ SET description = replace(description, 'first\":6', 'first\":5')",
                "not as",
            ),
            ("DELETE FROM rocpd_info_kernel_symbol$", r"row \d+ of rocpd_kernel_dispatch refers to a row"),
            ("UPDATE rocpd_region$ SET start = 'soon'", "rocpd_region has a timestamp that is not a number"),
            ("UPDATE rocpd_region$ SET extdata = '{\"args'", "rocpd_region has extdata that is not"),
            ("DROP TABLE rocpd_sample$", "lacks part of its schema"),
        ]:
            v3_runs.change(shutil.copy(self.path, self.dir / "bad.db"), script)
            self.refuse("bad.db", "-t", "events", says=says)


class EveryInput(Database):
    def test_made_up_and_recorded_profiles(self):
        cases = [*(TESTDATA / "faults").iterdir(), *(TESTDATA / "traces").iterdir(), TESTDATA / "mpi-2-ranks"]
        cases += [TESTDATA / name for name in ("other-tables", "rocprof-v1", "rocprof-v2")]
        for case in sorted(path for path in cases if path.is_dir() and path.suffix != ".expected"):
            with self.subTest(case.name):
                self.database(case)
                self.assert_reads_back(case, tables=False)

    def test_merged_files(self):
        for name in "dispatches.csv", "native.csv", "events.csv", "timeline.json", "timeline.pftrace", "folder":
            with self.subTest(name):
                self.database(TESTDATA / "outputs" / "0.1.0" / name)
                self.assert_reads_back(TESTDATA / "outputs" / "0.1.0" / name, tables=False, without=["Source_File"])


@needs_corpus
class RealProfiles(Database):
    def with_amds_views(self, db):
        """As `rocpd` does, this lays them over the file's own."""
        with amds_database() as theirs:
            for name, sql in theirs.execute("SELECT name, sql FROM sqlite_master WHERE type = 'view'"):
                if not name.startswith("rocpd_"):
                    db.execute(re.sub(r"CREATE\s+VIEW", "CREATE TEMP VIEW", sql, count=1))
        return db

    def test_the_tables_have_amds_columns_in_amds_order(self):
        db = self.database(TESTDATA / "rocprof-v2")
        with amds_database() as theirs:
            names = theirs.execute(
                "SELECT name FROM sqlite_master WHERE type = 'view' AND name LIKE 'rocpd_%'"
            ).fetchall()
            self.assertEqual(len(names), 20)
            for (name,) in names:
                columns = f"SELECT name FROM pragma_table_info('{name}')"
                self.assert_gives(db, columns, theirs.execute(columns))

    def test_amds_own_database_keeps_its_kernels_and_agents(self):
        db = self.with_amds_views(self.database(CORPUS / "rocpd-gfx1250"))
        kernels = "SELECT pid, tid, category, name, agent_abs_index, agent_log_index, agent_type_index, "
        kernels += "dispatch_id, start, duration, grid_x, workgroup_x, scratch_size, vgpr_count, sgpr_count, stack_id "
        kernels += "FROM kernels ORDER BY id"
        agents = (
            "SELECT type, absolute_index, logical_index, type_index, name, extdata FROM rocpd_info_agent ORDER BY 2"
        )
        with amds_database() as theirs:
            for query in kernels, agents, "SELECT * FROM top_kernels", "SELECT hostname, pid FROM processes":
                self.assert_gives(db, query, theirs.execute(query))

    def assert_views_show(self, db, tables):
        def times(row):
            return [int(Decimal(row.get(name) or 0)) for name in ("Start_Timestamp", "End_Timestamp")]

        def rows_of(name):
            return tables[name].rows if name in tables else []

        def found(query):
            return Counter(db.execute(query))

        # A dispatch with times and no duration ran only in a later pass.
        def is_shown(row):
            return row.get("DurationNs") or not re.fullmatch(r"\d+", row.get("End_Timestamp", ""))

        kernels = [row for row in rows_of("dispatches.csv") if is_shown(row)]
        self.assertEqual(
            found('SELECT name, start, "end" FROM kernels'),
            Counter((row["Kernel_Name"], *times(row)) for row in kernels),
        )
        # rocprof's trace has whole microseconds, which the table of copies keeps.
        copies = Counter((row["Direction"], times(row)[0] // 1000) for row in rows_of("copies.csv"))
        self.assertEqual(found("SELECT name, start / 1000 FROM memory_copies"), copies)
        calls = Counter((row["Function"], times(row)[0]) for row in rows_of("api.csv") + rows_of("markers.csv"))
        self.assertEqual(calls - found("SELECT name, start FROM regions_and_samples"), Counter())
        values = Counter()
        for row in rows_of("counters.csv"):
            if is_shown(row) and row["Counter_Value"] != "None":
                values[row["Counter_Name"]] += float(row["Counter_Value"])
        sums = dict(
            db.execute("SELECT counter_name, sum(value) FROM counters_collection WHERE value NOT NULL GROUP BY 1")
        )
        self.assertEqual(sums.keys(), values.keys())
        for name, total in values.items():
            self.assertAlmostEqual(sums[name], total, delta=abs(total) * 1e-9, msg=name)

    def test_every_case(self):
        large = "kineto-vllm-capture", "kineto-2021-spans", "v3json-43915-dispatches", "compute-varying-grid"
        for case in sorted(CORPUS.iterdir()):
            if not case.is_dir() or case.suffix == ".expected" or case.name == "v3json-thread-trace":
                continue
            with self.subTest(case.name):
                db = self.database(case)
                if case.name in large and not THOROUGH:
                    self.assertEqual(self.merge(self.path, "--summary").rows, self.merge(case, "--summary").rows)
                    continue
                self.assert_views_show(self.with_amds_views(db), self.assert_reads_back(case, tables=False))
