"""The profiles in testdata/."""

from support import SOURCE_COLUMNS, TESTDATA, Case, read_table


class Examples(Case):
    def test_two_mpi_ranks(self):
        table = self.merge_by_every_route(TESTDATA / "mpi-2-ranks", findings=[])
        self.assertEqual(table.ints("Dispatch_ID"), list(range(10)))
        self.assertEqual(
            table.pick("Source_Host", "Source_Rank", "Source_PID", "GPU_ID"),
            [("node0", "0", "4100", "0")] * 5 + [("node0", "1", "4101", "1")] * 5,
        )
        for rank, path in enumerate(sorted(TESTDATA.glob("mpi-2-ranks/*/*/*_counter_collection.csv"))):
            for row in read_table(path).rows:
                merged = table.rows[5 * rank + int(row["Dispatch_Id"]) - 1]
                self.assertEqual(merged[row["Counter_Name"]], row["Counter_Value"])

    def test_rocprof_v1(self):
        table = self.merge_by_every_route(TESTDATA / "rocprof-v1", findings=[])
        self.assertEqual(table.header[-6:], SOURCE_COLUMNS)
        self.assertEqual(table.pick("Source_Rank", "Source_PID"), [("0", "5200")] * 5 + [("1", "5201")] * 5)

    def test_rocprof_v2_with_a_sources_file(self):
        table = self.merge(TESTDATA / "rocprof-v2", "--sources", TESTDATA / "rocprof-v2.sources.csv", findings=[])
        self.assertEqual(table.pick("Source_Rank", "Source_Host"), [("0", "node0")] * 5 + [("1", "node1")] * 5)
