"""--share and --carry, the two steps of a merge across nodes."""

import json

import profiles as p
import traces as t
from support import TESTDATA, Table


class Shares(t.TraceCase):
    def split(self, count, *args, suffix="csv"):
        """Runs the first step. Returns the last step's arguments."""
        later = []
        for task in range(count):
            part, report = self.scratch / f"{task}.{suffix}", self.scratch / f"{task}.report"
            done = self.rocmerge(*args, "--share", f"{task}/{count}", "-o", part, "--report", report)
            self.assertEqual(done.stderr, "")
            later += ["--carry", report, *[part] * part.exists()]
        return later

    def test_each_source_is_in_one_share_with_or_without_a_rank(self):
        for pid in range(100, 105):
            self.write(f"in/{'rank' * (pid < 102)}{pid - 100}.csv", p.v2(p.dispatches(2, pid=pid)))
        self.split(3, "in")
        pids = [Table((self.scratch / f"{task}.csv").read_bytes()).ints("PID") for task in range(3)]
        self.assertEqual(pids, [[100, 100, 101, 101], [102, 102, 103, 103], [104, 104]])

    def test_other_shares_are_not_read(self):
        self.write("in/rank0.csv", p.v2(p.dispatches(1)))
        self.write("in/rank1.csv", p.v2(p.dispatches(5000, pid=101)) + "1,2\n")
        self.assertEqual(len(self.merge("in", "--share", "0/2")), 1)
        self.refuse("in", "--share", "1/2", "--report", "r.json", says="rank1.csv:5002")

    def test_a_process_that_only_reading_finds_is_kept_once(self):
        self.write("in/a.csv", p.v2(p.dispatches(5000, pid=101) + p.dispatches(1, pid=100)))
        self.write("in/b.csv", p.v2(p.dispatches(2, pid=102)))
        self.assertEqual(self.merge(*self.split(2, "in")).ints("PID"), [100] + [101] * 5000 + [102] * 2)

    def test_an_empty_share_writes_only_its_report(self):
        self.write("a.csv", p.v2(p.dispatches(1)))
        self.split(2, "a.csv")
        self.assertFalse((self.scratch / "1.csv").exists())
        self.assertEqual(json.loads((self.scratch / "1.report").read_text())["sources"], [])

    def test_a_source_without_rows_keeps_its_number_and_its_finding(self):
        for rank in range(3):
            rows = p.dispatches(2, pid=100 + rank)
            self.write(f"in/rank{rank}/x_hip_api_trace.csv", p.v3_api(rows, function="hipMalloc"))
            if rank != 1:
                self.write(f"in/rank{rank}/x_kernel_trace.csv", p.v3_kernels(rows))
        table = self.merge(*self.split(3, "in"), "--check", status=3, findings=["no-gpu-records"])
        self.assertEqual(table.ints("Source_ID"), [0, 0, 2, 2])
        self.assertEqual(table.findings["no-gpu-records"]["sources"], [1])
        self.assertEqual(table.report["sources"][1]["files"], ["rank1/x_hip_api_trace.csv"])

    def test_the_world_size_reaches_a_table(self):
        for rank in range(2):
            self.write(f"in/{rank}.json", t.kineto(t.training(pid=500 + rank), rank, world=3))
        table = self.merge(*self.split(2, "in", "--table", "dispatches"), findings=["missing-rank"])
        self.assertIn("no records of rank 2", table.findings["missing-rank"]["message"])

    def test_a_filter_in_the_first_step_invents_no_finding(self):
        for rank in range(2):
            self.write(f"in/{rank}.json", t.kineto(t.training(range(1, 30), pid=500 + rank), rank, world=2))
        for name in ["Launch", "Launch|gemm1$"]:
            self.timeline(*self.split(2, "in", "--name", name, suffix="json"), "--check", findings=[])

    def test_findings_about_passes_are_carried(self):
        for rank in range(2):
            self.write(f"in/pmc_1/rank{rank}.csv", p.v2(p.dispatches(3, "A", pid=100 + rank)))
            self.write(f"in/pmc_2/rank{rank}.csv", p.v2(p.dispatches(3 - rank, "B", pid=200 + rank)))
        later = self.split(2, "in")
        table = self.merge(*later, "--check", status=3, findings=["unmatched-dispatches"])
        self.assertEqual(table.findings["unmatched-dispatches"]["sources"], [1])
        self.merge(*later, "--check", "--allow", "unmatched-dispatches")

    def test_offsets_count_as_alignment_in_a_table(self):
        for rank in range(2):
            self.write(f"in/rank{rank}.csv", p.v2(p.dispatches(1, pid=100 + rank)))
        self.write("s.csv", "file,host,offset_ns\nrank0.csv,a,0\nrank1.csv,b,-7\n")
        table = self.merge(*self.split(2, "in", "--sources", "s.csv"), "--sort", "time", findings=[])
        self.assertEqual(table.ints("Start_Timestamp"), [p.EPOCH - 7, p.EPOCH])
        self.assertEqual([source["offset_ns"] for source in table.report["sources"]], [0, -7])

    def test_a_rule_that_no_task_used_fails_the_last_step(self):
        self.write("in/a.csv", p.v2(p.dispatches(1)))
        self.write("s.csv", "file,rank\nb.csv,1\n")
        self.refuse(*self.split(2, "in", "--sources", "s.csv"), says="s.csv:2: 'b.csv' matches no input file")

    def test_bad_arguments(self):
        self.write("a.csv", p.v2(p.dispatches(1)))
        for share in ["4/4", "1", "a/2", "0/0", "0/2/3"]:
            self.refuse("a.csv", "--share", share, "--report", "r.json", says="--share", status=2)
        self.refuse("a.csv", "--share", "0/2", says="--report", status=2)
        self.refuse("a.csv", "--share", "0/2", "--report", "r.json", "--summary", says="--share", status=2)
        self.rocmerge("a.csv", "--report", "r.json")
        for name in ["r.json", "a.csv", "absent"]:
            self.refuse("a.csv", "--carry", name, says=f"{name}: .*--share")


class MergedAgain(t.TraceCase):
    def test_native_rows_of_counters_and_a_kernel_trace(self):
        self.rocmerge(TESTDATA / "mpi-2-ranks", "--native", "-o", "native.csv")
        self.assertEqual(self.merge("native.csv", "--native").data, (self.dir / "native.csv").read_bytes())
        table = self.merge("native.csv")
        self.assertEqual((len(table), table.header[-9:-6]), (10, ["SQ_WAVES", "GRBM_COUNT", "FETCH_SIZE"]))

    def test_native_stats_keep_their_domain(self):
        header = "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev"
        self.write("in/x_hip_api_stats.csv", p.v3_lines(header, ['"hipMalloc",1,5,5.000000,100.00,5,5,0.000000']))
        self.rocmerge("in", "--native", "-o", "native.csv")
        self.assertEqual(self.merge("native.csv")["Domain"], ["HIP_API"])

    def test_odd_cells_beside_an_unknown_rank(self):
        rows = p.dispatches(4, "A")
        rows[1].name, rows[2].counters["A"] = "=1+1", "-2.5e3"
        self.write("in/4100.csv", p.v2(rows))
        self.write("in/=x.csv", p.v2(p.dispatches(1, "A", pid=101)))
        self.rocmerge("in", "-o", "first.csv")
        self.write("resaved.csv", (self.dir / "first.csv").read_text().replace(",1024,", ',"1024",', 1))
        for name in ["first.csv", "resaved.csv"]:
            self.assert_same_bytes(self.merge_by_every_route(name).data, (self.dir / "first.csv").read_bytes())
        table = self.merge("first.csv", "--raw-text")
        self.assertEqual(table["Kernel_Name"][1], "=1+1")
        self.assertEqual(table["Source_File"], ["4100.csv"] * 4 + ["=x.csv"])

    def test_a_queue_keeps_its_name(self):
        self.rocmerge(TESTDATA / "rocprof-v2", "-o", "first.json")
        self.assertEqual(set(self.timeline("first.json").lanes("thread_name").values()), {"queue 1"})
