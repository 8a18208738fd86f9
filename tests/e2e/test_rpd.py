"""The files of the RPD tracer."""

import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing

from rpd_files import Rpd
from support import CORPUS, SCOPE, Case, needs_corpus

T = 8 * 10**15


class Reading(Case):
    def write_job(self, name="trace.rpd", version=3, one_session=False):
        """Three processes whose rows alternate. Process N runs 20 kernels of N + 1 microseconds in a range."""
        with Rpd(self.dir / name, version) as rpd:
            rpd.sessions = dict.fromkeys([700, 701, 702], 0) if one_session else {}
            for n in range(20):
                for gpu, pid in enumerate([700, 701, 702]):
                    start = T + 10_000 * n + 100
                    rpd.kernel(pid, f"gemm<{gpu}>", start, start + 1000 * (gpu + 1), gpu=gpu)
            for pid in 700, 701, 702:
                rpd.range(pid, f"decode {pid}", T, T + 10**6)
                rpd.call(pid, "OpTable::writeRows", T + 10**6, T + 10**6 + 5, series="ranges")

    def test_each_process_is_a_source_with_its_own_links(self):
        for name, options in {"2": {"version": 2}, "3": {}, "shared": {"one_session": True}}.items():
            with self.subTest(name):
                self.write_job(name, **options)
                table = self.merge_by_every_route(name, findings=[])
                self.assertEqual(
                    Counter(table.pick("Source_ID", "Source_PID", "TID", "GPU_ID", "Kernel_Name", "DurationNs")),
                    {(f"{n}", f"70{n}", f"70{n + 1}", f"{n}", f"gemm<{n}>", f"{n + 1}000"): 20 for n in range(3)},
                )
                calls = self.merge_by_every_route(name, "-t", "api")
                self.assertEqual(Counter(calls["Domain"]), {"HIP_API": 60, "RPD_TRACER": 3})
                launches = [row["Correlation_ID"] for row in calls.rows if row["Domain"] == "HIP_API"]
                self.assertEqual(table["Correlation_ID"], launches)
                self.assertEqual([int(link) // SCOPE for link in launches], table.ints("Source_ID"))
                operators = self.merge(name, "--summary=ops")
                found = {name: time for name, time in operators.pick("Name", "TotalGpuNs") if "decode" in name}
                self.assertEqual(found, {f"decode 70{n}": f"{20_000 * (n + 1)}" for n in range(3)})

    def test_timeline_has_arrows_and_merges_again(self):
        self.write_job()
        self.rocmerge("trace.rpd", "-o", "all.json")
        events = json.loads((self.dir / "all.json").read_text())["traceEvents"]
        found = Counter((event["ph"], event["cat"]) for event in events if event["ph"] != "M")
        expected = {("X", "kernel"): 60, ("X", "hip_api"): 60, ("X", "marker"): 3, ("X", "api"): 3}
        self.assertEqual(found, expected | {("s", "ac2g"): 60, ("f", "ac2g"): 60})
        self.assertEqual(self.merge("all.json", "--summary").data, self.merge("trace.rpd", "--summary").data)

    def test_gzipped(self):
        self.write_job()
        self.write("in/trace.rpd.gz", gzip.compress((self.dir / "trace.rpd").read_bytes()))
        self.assertEqual(self.merge("in", "--summary").data, self.merge("trace.rpd", "--summary").data)

    def test_grids_count_work_items(self):
        for name, expected in {"roctracer": [(16384, ""), (256, "")], "sdk": [(256, "512")] * 2}.items():
            with Rpd(self.dir / name) as rpd:
                rpd.kernel(7, "a", T, T + 5)
                rpd.kernel(7, "b", T + 100, T + 105, "hipExtModuleLaunchKernel")
                rpd.kernel(7, "c", T + 200, T + 205, "hipGraphLaunch")
                if name == "sdk":
                    rpd.call(7, "RocprofDataSource::buffer_callback", T + 300, T + 301, series="ranges")
            found = self.merge(name).pick("Grid_Size", "LDS_Per_Workgroup")
            self.assertEqual(found, [*((str(grid), lds) for grid, lds in expected), ("", "")])

    def test_copies_and_fills(self):
        with Rpd(self.dir / "a.rpd") as rpd:
            split = rpd.copy(7, T, T + 10, 4096)
            rpd.operation(7, split, "CopyHostToDevice", "", T + 10, T + 20)
            rpd.copy(7, T + 100, T + 110, (30, 40), "CopyDeviceToDevice2D")
            rpd.copy(7, T + 200, T + 210, "", "MEMORY_COPY_DEVICE_TO_HOST")
            rpd.operation(7, rpd.call(7, "hipMemsetAsync", T + 250, T + 260), "FillBuffer", "", T + 300, T + 307)
        copies = self.merge_by_every_route("a.rpd", "-t", "copies")
        self.assertEqual(copies.pick("Bytes", "GPU_ID"), [("4096", "2"), ("", "2"), ("1200", "2"), ("", "")])
        events = self.merge_by_every_route("a.rpd", "-t", "events")
        self.assertIn(("gpu_memset", "FillBuffer", "7", "2"), events.pick("Category", "Name", "DurationNs", "GPU_ID"))
        self.assertEqual(self.merge("a.rpd", "--summary=ranks")["GpuBusyNs"], ["47"])

    def test_work_without_a_call_stays_with_its_session(self):
        with Rpd(self.dir / "a.rpd") as rpd:
            rpd.kernel(7, "first", T, T + 5)
            rpd.kernel(8, "second", T, T + 6)
            rpd.operation(8, None, "Task", "unlinked", T + 10, T + 15)
            rpd.operation(8, 2**32 + 999, "SomethingNew", "launched earlier", T + 20, T + 25)
            rpd.operation(9, None, "KernelExecution", "alone", T, T + 7)
            rpd.operation(8, None, "Marker", "", T + 30, T + 35)
            rpd.db.executescript("CREATE TABLE rocpd_counter (id); INSERT INTO rocpd_counter VALUES (1), (2)")
        table = self.merge_by_every_route("a.rpd")
        expected = {"first": "7", "second": "8", "unlinked": "8", "launched earlier": "8", "alone": "-1"}
        self.assertEqual(dict(table.pick("Kernel_Name", "Source_PID")), expected)
        self.assertIn("not read: 1 in rocpd_op, 2 in rocpd_counter", table.stderr)

    def test_clocks_are_counter_tracks(self):
        with Rpd(self.dir / "a.rpd") as rpd:
            rpd.kernel(7, "a", T, T + 5)
            for gpu, value in enumerate(["800", "1700"]):
                rpd.add("monitor", None, "gpu", gpu, "sclk", T, T + 9, value)
        events = json.loads(self.rocmerge("a.rpd", "-f", "json").stdout)["traceEvents"]
        found = [(event["name"], event["args"]) for event in events if event["ph"] == "C"]
        self.assertEqual(found, [("sclk (GPU 0)", {"value": 800}), ("sclk (GPU 1)", {"value": 1700})])

    @needs_corpus
    def test_real_file(self):
        case = CORPUS / "rpd-matmul"
        kernels = self.merge_by_every_route(case, findings=[])
        self.assertEqual((len(kernels), sum(kernels.ints("DurationNs"))), (29, 26_399_795))
        self.assertNotIn("warning", kernels.stderr)
        with closing(sqlite3.connect(f"file:{case}/matmul_result.rpd?immutable=1", uri=True)) as db:
            sizes = [size for (size,) in db.execute("SELECT size FROM rocpd_copyapi ORDER BY api_ptr_id")]
        self.assertEqual((len(sizes), self.merge(case, "-t", "copies").ints("Bytes")), (55, sizes))
        self.assertEqual(len(self.merge(case, "-t", "api")), 125)
        self.assertEqual(self.merge(case, "-t", "events")["Category"].count("gpu_memset"), 1)


class BadFiles(Case):
    def changed(self, script):
        (self.dir / "a.rpd").unlink(missing_ok=True)
        with Rpd(self.dir / "a.rpd") as rpd:
            for n in range(300):
                rpd.kernel(7, f"k{n}", T + 100 * n, T + 100 * n + 5)
            rpd.db.executescript(script)
        return self.dir / "a.rpd"

    def test_faults_are_named(self):
        endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id FROM n) SELECT * FROM n"
        for script, says in {
            "DELETE FROM rocpd_string WHERE string = 'k200'": "row 201 of rocpd_op has a name that the database",
            "UPDATE rocpd_op SET start = 'soon' WHERE id = 3": "row 3 of rocpd_op has a timestamp that is not",
            "UPDATE rocpd_op SET opType_id = '2', description_id = 1 WHERE id = 5": "row 5 of rocpd_op has a name",
            "UPDATE rocpd_metadata SET value = '4'": "its RPD schema version is 4",
            f"DROP TABLE rocpd_api; CREATE VIEW rocpd_api AS {endless}": "its rocpd_api is a view",
            "ALTER TABLE rocpd_op ADD COLUMN more AS (zeroblob(1000000))": "its table rocpd_op has a computed column",
            "DROP TABLE rocpd_api_ops": "the database lacks part of its schema",
        }.items():
            self.changed(script)
            self.refuse("a.rpd", says=f"a.rpd: {says}")

    def test_salvage_keeps_the_other_rows(self):
        path = self.changed("DELETE FROM rocpd_string WHERE string = 'k200'")
        self.assertEqual(len(self.merge(path, "--salvage", status=3)), 299)

    def test_cut_off(self):
        whole = self.changed("").read_bytes()
        for size in 50, 4096, len(whole) // 2, len(whole) - 1:
            self.write("b.rpd", whole[:size])
            self.refuse("b.rpd", says="b.rpd: the database is cut off")

    def test_each_damaged_page_is_refused_or_harmless(self):
        path = self.changed("")
        whole, expected = path.read_bytes(), self.rocmerge(path).stdout
        for start in range(4096, len(whole), 4096):
            path.write_bytes(whole[:start] + b"\xff" * 4096 + whole[start + 4096 :])
            done = self.rocmerge(path, status=(0, 1))
            self.assertEqual(done.stdout, b"" if done.returncode else expected)

    def test_too_many_processes_that_alternate(self):
        rows = "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 21000) SELECT i"
        path = self.changed(f"INSERT INTO rocpd_api {rows}, i % 5000, 1, 5, 6, 2, 1 FROM n")
        self.refuse(path, says="the rows of over 1,024 processes alternate in it, which is the limit")
