"""Real profiler output, from the folder that ROCMERGE_CORPUS names."""

from collections import Counter

from support import CORPUS, SCOPE, Case, needs_corpus, read_table

RENAMED = {
    "Index": "Source_Dispatch_ID",
    "Dispatch_ID": "Source_Dispatch_ID",
    "Dispatch_Id": "Source_Dispatch_ID",
    "KernelName": "Kernel_Name",
    "gpu-id": "GPU_ID",
    "queue-id": "Queue_ID",
    "Queue_Id": "Queue_ID",
    "Stream_Id": "Stream_ID",
    "pid": "PID",
    "Process_Id": "PID",
    "tid": "TID",
    "Thread_Id": "TID",
    "grd": "Grid_Size",
    "wgr": "Workgroup_Size",
    "lds": "LDS_Per_Workgroup",
    "LDS_Block_Size": "LDS_Per_Workgroup",
    "scr": "Scratch_Per_Workitem",
    "Scratch_Size": "Scratch_Per_Workitem",
    "Private_Segment_Size": "Scratch_Per_Workitem",
    "arch_vgpr": "Arch_VGPR",
    "VGPR_Count": "Arch_VGPR",
    "accum_vgpr": "Accum_VGPR",
    "Accum_VGPR_Count": "Accum_VGPR",
    "sgpr": "SGPR",
    "SGPR_Count": "SGPR",
    "wave_size": "Wave_Size",
    "BeginNs": "Start_Timestamp",
    "EndNs": "End_Timestamp",
    "Kernel_Id": "Kernel_ID",
    "Correlation_Id": "Correlation_ID",
}
TABLE_OF = {"agent": "agents", "marker": "markers", "copy": "copies", "allocation": "allocations", "scratch": "scratch"}
TABLE_OF |= {"pc_sampling": "samples", "hip_": "api", "hsa_": "api", "rccl": "api", "rocpd": "api"}


def table_of(path):
    return next((table for word, table in TABLE_OF.items() if word in path.name), "dispatches")


def record_files(case):
    return [path for path in sorted((CORPUS / case).glob("*.csv*")) if "stats" not in path.name]


def counters_of(table):
    """The counters of a file in rocprofiler-compute's wide layout, whose other columns are in mixed case."""
    others = ("GPU_ID", "PID", "TID", "SGPR", "LDS_Per_Workgroup")
    return [name for name in table.header if name.split("_")[0].isupper() and not name.startswith(others)]


@needs_corpus
class Stacked(Case):
    def assert_cells_survive(self, path, table):
        """Every cell of the input file is in its row of the table."""
        original, rows = read_table(path), [row for row in table.rows if row["Source_File"] == path.name]
        if "Counter_Name" in original.header:
            by_id = {row["Source_Dispatch_ID"]: row for row in rows}
            self.assertEqual(len(rows), len(set(original["Dispatch_Id"])))
            rows = [by_id[number] for number in original["Dispatch_Id"]]
        for cells, row in zip(original.rows, rows, strict=True):
            expected = {RENAMED.get(name, name): cell for name, cell in cells.items()}
            if "Counter_Name" in expected:
                expected[expected.pop("Counter_Name")] = expected.pop("Counter_Value")
            for name in {"Correlation_ID", "Kernel_ID"} & set(expected):
                if expected[name] != "0" or name == "Kernel_ID":
                    expected[name] = str(int(row["Source_ID"]) * SCOPE + int(expected[name]))
            self.assertEqual({name: row.get(name) for name in expected}, expected, path.name)

    def check(self, case, sizes, findings=()):
        """`sizes` holds each source's number of dispatches."""
        tables = {"dispatches": self.merge_by_every_route(CORPUS / case, findings=findings)}
        self.assertEqual(list(Counter(tables["dispatches"]["Source_ID"]).values()), sizes)
        self.assertEqual(len(tables["dispatches"].report["sources"]), len(sizes))
        self.assertEqual(tables["dispatches"].ints("Dispatch_ID"), list(range(sum(sizes))))
        for path in record_files(case):
            name = table_of(path)
            tables[name] = tables.get(name) or self.merge(CORPUS / case, "-t", name)
            self.assert_cells_survive(path, tables[name])
        return tables

    def test_v1_mpi2_counters(self):
        self.check("v1-mpi2-counters", [1, 1])
        self.assertEqual(len(set(self.merge(CORPUS / "v1-mpi2-counters", "-t", "counters")["Counter_Name"])), 22)

    def test_v1_hip_trace(self):
        self.check("v1-hip-trace", [1])

    def test_v1_wave2d_stats(self):
        self.check("v1-wave2d-stats", [1282])

    def test_v1_stencil_3_passes(self):
        self.check("v1-stencil-3-passes", [1024] * 3, ["different-counters"])

    def test_v3_systrace(self):
        sizes = {name: len(table) for name, table in self.check("v3-systrace", [1]).items()}
        self.assertEqual(sizes, {"dispatches": 1, "api": 729, "copies": 3, "allocations": 18, "agents": 2})

    def test_v3_kernel_stats(self):
        table = self.check("v3-kernel-stats", [45])["dispatches"]
        self.assertEqual(
            (len(set(table["Kernel_Name"])), set(table.pick("GPU_ID", "Agent_Id"))), (19, {("0", "Agent 2")})
        )

    def test_v3_gfx950_counters(self):
        self.check("v3-gfx950-counters", [241])

    def test_v3_rocm7_decode(self):
        """Its author cut it down, so it has more launches than kernels."""
        self.check("v3-rocm7-decode", [144, 34, 34], ["different-counters", "lost-kernels"])

    def test_each_file_of_the_v3_documentation(self):
        paths = record_files("v3-docs-2024") + record_files("v3-docs-2025")
        self.assertEqual(len(paths), 15)
        for path in paths:
            with self.subTest(path):
                self.assert_cells_survive(path, self.merge(path, "-t", table_of(path)))


@needs_corpus
class Joined(Case):
    def join(self, case, rows, *args, **options):
        table = self.merge_by_every_route(CORPUS / case, *args, **options)
        self.assertEqual(table["Source_ID"], ["0"] * rows)
        return table

    def assert_has_counters(self, table, original, names):
        """Each is in a column of that name, or NAME@PASS. A pass may list its dispatches out of order."""
        ours = sorted(table.rows, key=lambda row: int(row["Source_Dispatch_ID"]))
        theirs = sorted(original.rows, key=lambda row: int(row.get("Dispatch_ID") or row["Index"]))
        for name in names:
            columns = [[row[column] for row in ours] for column in table.header if column.split("@")[0] == name]
            self.assertIn([row[name] for row in theirs], columns)

    def test_v3_12_passes(self):
        table = self.join("v3-12-passes", 1, findings=[])
        files = [read_table(path) for path in CORPUS.glob("v3-12-passes/*/*/*_counter_collection.csv")]
        expected = dict(cell for file in files for cell in file.pick("Counter_Name", "Counter_Value"))
        self.assertEqual((len(expected), table.pick(*expected)), (22, [tuple(expected.values())]))

    def test_v1_stencil_3_passes(self):
        table = self.join("v1-stencil-3-passes", 1024, "--passes", "join", findings=[])
        for file in ["data_movement.csv", "bankconflicts.csv"]:
            original = read_table(CORPUS / "v1-stencil-3-passes" / file)
            self.assert_same_rows(table.pick(*original.header[17:]), original.pick(*original.header[17:]))
        self.assertEqual(table["Start_Timestamp"], read_table(CORPUS / "v1-stencil-3-passes/results.csv")["BeginNs"])

    def test_v2_mi300a_passes(self):
        table = self.join("v2-mi300a-passes", 3, "--passes", "join", findings=[])
        self.assertEqual(sum(name.startswith("SQ_ACCUM_PREV_HIRES") for name in table.header), 5)
        for original in map(read_table, record_files("v2-mi300a-passes")):
            self.assert_has_counters(table, original, original.header[17:])

    def test_compute_mi350_raw_passes_equal_its_own_join(self):
        table = self.join("compute-mi350-passes", 3, "--exclude", "pmc_perf.csv", findings=[])
        theirs = read_table(CORPUS / "compute-mi350-passes/pmc_perf.csv")
        self.assertEqual(len(names := counters_of(theirs)), 1021)
        for name in names:
            self.assertEqual([*map(float, table[name])], [*map(float, theirs[name])], name)
        self.assert_same_bytes(self.merge(CORPUS / "compute-mi350-passes").data, table.data)

    def test_compute_mi200_passes(self):
        self.assertIn("stale-file", self.join("compute-mi200-passes", 3).findings)

    def test_compute_workloads_that_lack_raw_passes(self):
        for case, rows in [("compute-mi300x-crlf", 3), ("compute-omniperf1", 1)]:
            with self.subTest(case):
                table, theirs = self.join(case, rows), read_table(CORPUS / case / "pmc_perf.csv")
                passes = [read_table(path) for path in (CORPUS / case).glob("SQ_*.csv")]
                raw = {name for each in passes for name in each.header}
                self.assertGreater(len(names := set(counters_of(theirs)) - raw), 500)
                self.assertEqual({name: table[name] for name in names}, {name: theirs[name] for name in names})
                for original in passes:
                    self.assert_has_counters(table, original, counters_of(original))

    def test_compute_long_format(self):
        table, original = self.join("compute-long-format", 3), read_table(CORPUS / "compute-long-format/pmc_perf.csv")
        self.assertEqual(len(names := set(original["Counter_Name"])), 2009)
        columns = [column for column in table.header if column.split("@")[0] in names]
        found = [(row["Source_Dispatch_ID"], name.split("@")[0], row[name]) for row in table.rows for name in columns]
        self.assert_same_rows(sorted(found), sorted(original.pick("Dispatch_ID", "Counter_Name", "Counter_Value")))
