"""The newest layouts of rocprofiler-compute and rocprofv3, and kinds of file that are newer still."""

import csv
import gzip
import shutil

import profiles as p
from support import CORPUS, TESTDATA, needs_corpus
from test_pass_faults import SECOND, shared_file
from test_passes import PassCase
from v3_runs import KERNELS, Run

CASES = TESTDATA / "faults"
DISPATCH = (
    "dispatch_id,gpu_id,kernel_id,grid_size,workgroup_size,lds_per_workgroup,scratch_per_workitem,start_timestamp,"
    "end_timestamp,correlation_id"
)
SYMBOLS = "kernel_id,kernel_name,kernel_short_name,arch_vgpr,accum_vgpr,sgpr"
COUNTERS = "dispatch_id,counter_id,counter_name,counter_value"


def counters_in(table):
    return [name for name in table.header if name.startswith(("SQ_", "TCC_"))]


class TorchTrace(PassCase):
    def test_each_counter_once(self):
        table = self.merge_by_every_route(CASES / "compute-torch-trace", findings=[])
        self.assertEqual(counters_in(table), ["SQ_WAVES", "TCC_MISS_sum"])
        expected = [(f"1{r}{n}.0", f"2{r}{n}.0", str(r), f"90{r}", "n1") for r in (0, 1) for n in (1, 2, 3)]
        self.assertEqual(table.pick("SQ_WAVES", "TCC_MISS_sum", "Source_ID", "Source_PID", "Source_Host"), expected)
        markers = self.merge(CASES / "compute-torch-trace", "-t", "markers")
        self.assertEqual(markers.pick("Source_ID", "Correlation_ID"), table.pick("Source_ID", "Correlation_ID"))

    def test_under_its_older_name_and_without_the_other_files(self):
        expected = self.merge(CASES / "compute-torch-trace").without("Source_File", "Source_Host")
        shutil.copytree(CASES / "compute-torch-trace", self.dir / "in")
        for path in list(self.dir.glob("in/*/ml_api_trace_*")):
            path.rename(path.with_name(path.name.replace("ml_api", "torch")))
        for lost in ["nothing", "sysinfo.csv", "results_*"]:
            for path in self.dir.glob(f"in/*/{lost}"):
                path.unlink()
            self.assertEqual(self.merge("in", findings=[]).without("Source_File", "Source_Host"), expected, lost)


class PerProcess(PassCase):
    def write_process(self, number, rows, instances=None):
        """`instances` lists the rows of the counter file, where they are not one for each counter."""
        name = f"in/{{}}_pmc_perf_{number}_{rows[0].pid}.csv.gz"
        names = {p.kernel_id(d): d.name for d in rows} | {9999: "never run"}
        dispatches = [
            f"{d.id},{d.gpu},{p.kernel_id(d)},{d.grid},256,0,0,{d.start},{d.end},{d.correlation}" for d in rows
        ]
        instances = instances or [(d.id, *counter) for d in rows for counter in d.counters.items()]
        self.write(name.format("dispatch"), p.lines(DISPATCH, dispatches))
        self.write(
            name.format("kernel_symbols"), p.lines(SYMBOLS, [f'{k},{p.quote(v)},"s",8,4,16' for k, v in names.items()])
        )
        self.write(
            name.format("counters"), p.lines(COUNTERS, [f"{n},5,{counter},{value}" for n, counter, value in instances])
        )
        self.write(name.format("agents"), 'node_id,logical_node_id,name,product_name\n2,2,"gfx942","MI300X"\n')
        return rows

    def test_two_ranks(self):
        table = self.merge_by_every_route(CASES / "compute-per-process-files", findings=[])
        expected = [("relax", f"1{r}{n}", f"2{r}{n}", str(r), f"90{r}") for r in (0, 1) for n in (1, 2, 3)]
        self.assertEqual(table.pick("Kernel_Name", "SQ_WAVES", "TCC_MISS_sum", "Source_Rank", "Source_PID"), expected)
        self.assertEqual(counters_in(table), ["SQ_WAVES", "TCC_MISS_sum"])
        self.rocmerge(CASES / "compute-per-process-files", "-f", "compute", "-o", "out/")
        self.assertEqual(self.merge("out").pick("SQ_WAVES", "Source_Host"), table.pick("SQ_WAVES", "Source_Host"))

    def test_processes_of_one_workload_pair_by_their_kernels(self):
        job = [[p.dispatches(300, "AB"[n], pid=pid) for n, pid in enumerate(pids)] for pids in [(10, 21), (11, 20)]]
        for n in range(2):
            job[1][n][-1].name = '=say "hi",\nagain'
            for passes in job:
                self.write_process(n, passes[n])
        table = self.merge_by_every_route("in", "--raw-text", findings=[])
        self.assert_joined(table, "AB", *job)
        self.assertEqual(table["Kernel_Name"], [d.name for passes in job for d in passes[0]])
        self.assertEqual(self.merge("in")["Kernel_Name"][-1], "'" + job[1][0][-1].name)

    def test_instances_are_summed_wherever_they_lie(self):
        instances = [(2, "A", "1.5e+06"), (1, "A", 2**60), (1, "B", 0.25), (2, "A", 7), (1, "A", 1), (1, "B", 0.5)]
        self.write_process(
            0, p.dispatches(3), [*instances, (2, "B", 1), (2, "B", "nan"), (2, "B", 1), (3, "B", ""), (3, "B", 1)]
        )
        found = self.merge_by_every_route("in", findings=[]).pick("A", "B")
        self.assertEqual(found, [(str(2**60 + 1), "0.75"), ("1500007", "nan"), ("", "")])

    def test_counters_of_no_dispatch_are_reported(self):
        self.write_process(0, p.dispatches(1), [(1, "A", 1), (8, "A", 2)])
        self.assertEqual(self.merge_by_every_route("in", findings=["unmatched-dispatches"])["A"], ["1", "2"])

    def test_results_and_markers_beside_them(self):
        passes = [
            self.write_process(n, p.dispatches(2, "AB"[n], pid=7 + n, start=p.EPOCH + n * SECOND)) for n in (0, 1)
        ]
        for n, rows in enumerate(passes):
            self.write(f"in/results_pmc_perf_{n}.csv.gz", shared_file([rows]))
            self.write(f"in/ml_api_trace_pmc_perf_{n}_counter_collection.csv.gz", shared_file([rows]))
            self.write(f"in/kernel_symbols_pmc_perf_{n}.csv.gz", "Kernel_Name,Kernel_Short_Name\nk,k\n")
            marker = f"MARKER_CORE_RANGE_API,op,{7 + n},{7 + n},11,{rows[0].start - 9},{rows[0].start},guid-{7 + n}"
            self.write(f"in/ml_api_trace_pmc_perf_{n}_marker_api_trace.csv.gz", p.lines(p.V3_API + ",GUID", [marker]))
        for read in ["dispatch_pmc_perf_0_7.csv.gz", "results_pmc_perf_0.csv.gz"]:
            table = self.merge("in", findings=[])
            self.assert_joined(table, "AB", passes)
            self.assertEqual((len(table.report["sources"]), table["Source_File"][0]), (1, read))
            (self.dir / "in/kernel_symbols_pmc_perf_0_7.csv.gz").unlink(missing_ok=True)

    def test_a_lost_file_is_reported(self):
        self.write_process(0, p.dispatches(2, "A", pid=1))
        for kind in ["dispatch", "kernel_symbols"]:
            self.write_process(0, p.dispatches(3, "A", pid=2, gpu=3))
            (self.dir / f"in/{kind}_pmc_perf_0_2.csv.gz").unlink()
            self.assertEqual(len(self.merge("in", findings=["unread-file"])), 2)

    def test_a_file_of_counters_that_lost_its_content(self):
        self.write_process(0, p.dispatches(3, "A"))
        self.write("in/counters_pmc_perf_0_100.csv.gz", b"")
        self.assertEqual(len(self.merge("in", findings=["empty-source"]).report["sources"]), 1)
        self.write("in/counters_pmc_perf_0_100.csv.gz", "dispatch_id,counter_value\n1,2\n")
        self.refuse("in", says="counters_pmc_perf_0_100.csv.gz:1: it is named like a profile")

    def test_a_cut_off_list_of_symbols_is_refused(self):
        self.write_process(0, p.dispatches(3, "A"))
        path = self.dir / "in/kernel_symbols_pmc_perf_0_100.csv.gz"
        path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes())[:170]))
        self.refuse("in", says=r"dispatch_pmc_perf_0_100.csv.gz:4: .*not in in/kernel_symbols")
        self.assertIn("dropped-data", self.merge("in", "--salvage", status=3).findings)


class Workloads(PassCase):
    def test_retained_databases_are_of_their_pass(self):
        self.write("in/sysinfo.csv", "workload_name\napp\n")
        for n in (0, 1):
            runs = [Run(pid=100 * n + 100 + k, count=3 + k, start=p.EPOCH + n * SECOND + k) for k in (0, 1)]
            lines = []
            for run in runs:
                run.write_rocpd(self.dir / f"in/pmc_perf_{n}_{run.pid}.db")
                for d in run.dispatches:
                    row = p.Dispatch(
                        d["id"], KERNELS[d["kernel"]][0], d["start"], d["end"], 0, counters={"SQ_WAVES": 1}
                    )
                    lines.append(f"{run.guid},{p.compute_long([row]).splitlines()[1]}")
            self.write(f"in/results_pmc_perf_{n}.csv", p.lines("GUID," + p.COMPUTE_LONG, lines))
        self.assertEqual(self.merge("in", findings=[])["Source_PID"], ["100"] * 3 + ["101"] * 4)

    def test_host_from_sysinfo(self):
        self.write("in/pmc_perf_0.csv", p.v2(p.dispatches(1, "A")))
        for text, host in [
            ('command,hostname\n"app a,b",n7.site\n', "n7.site"),
            ("\ufeffhost_name;command\r\nn8;app\r\n", "n8"),
            ("command,hostname\napp a,secret,n7\n", "unknown"),
            ("command,hostname\napp a,--key=secret\n", "unknown"),
        ]:
            self.write("in/sysinfo.csv", text)
            self.assertEqual(self.merge("in", findings=[])["Source_Host"], [host])
        self.write("in/sysinfo.csv", "hostname\nn7\n")
        self.write("hosts.csv", "file,host\n*,mine\n")
        self.assertEqual(self.merge("in", "--sources", "hosts.csv")["Source_Host"], ["mine"])

    @needs_corpus
    def test_real_hosts(self):
        for case in ["compute-mi300x-crlf", "compute-omniperf1"]:
            header, row = list(csv.reader((CORPUS / case / "sysinfo.csv").read_text().splitlines()))[:2]
            host = row[header.index("hostname" if "hostname" in header else "host_name")]
            self.assertEqual(set(self.merge(CORPUS / case)["Source_Host"]), {host})


class NewKinds(PassCase):
    STATS = '"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n"x",1,5,5.0,100.0\n'

    def write_process(self, prefix, pid=4100):
        rows = p.dispatches(2, pid=pid, start=p.EPOCH + pid)
        self.write(f"in/{prefix}_kernel_trace.csv", p.v3_kernels(rows))
        self.write(f"in/{prefix}_hip_api_trace.csv", p.v3_api(rows))
        self.write(f"in/{prefix}_agent_info.csv", p.v3_agents({2: 2}))
        return rows

    def test_hipfile(self):
        table = self.merge(CASES / "v3-hipfile", "-t", "api", findings=[])
        expected = [(source, name) for source in "01" for name in ["hipLaunchKernel", "hipFileRead"]]
        self.assertEqual((table.pick("Source_ID", "Function"), len(table.report["sources"])), (expected, 2))
        self.assertEqual(self.merge(CASES / "v3-hipfile", "-t", "stats")["Domain"], ["KERNEL_DISPATCH", "HIPFILE_API"])

    def test_known_columns_stay_with_their_process(self):
        for prefix, pid in [("4100", 4100), ("my_run", 4200), ("my_run_2", 4300)]:
            rows = self.write_process(prefix, pid)
            self.write(f"in/{prefix}_kfd_page_trace.csv", p.v3_api(rows[1:], "KFD", "migrate"))
            self.write(f"in/{prefix}_kfd_page_stats.csv", self.STATS.replace("5", str(pid)))
        table = self.merge("in", "-t", "api", findings=[])
        self.assertEqual((table["Source_ID"], len(table.report["sources"])), (list("000111222"), 3))
        self.assertEqual(self.merge("in", "-t", "stats").pick("Domain", "Calls"), [("KFD_PAGE", "3")])

    def test_other_files_are_named(self):
        rows = self.write_process("4100")
        self.write("in/4100_ompt_trace.csv", '"Region","Begin"\n"a",1\n')
        self.write("in/4100_spm_counter_collection.csv", '"Sample","Value"\n1,2\n')
        rows[0].start += 1
        self.write("in/4100_graph_kernel_trace.csv", p.v3_kernels(rows))
        table = self.merge("in", findings=[])
        self.assertEqual((len(table), len(table.report["sources"])), (2, 1))
        for kind in ["ompt_trace", "spm_counter_collection", "graph_kernel_trace"]:
            self.assertRegex(table.stderr, f"note: skipped in/4100_{kind}.csv: .*does not read")

    def test_another_process_under_a_longer_name_is_no_new_kind(self):
        self.write_process("7")
        self.write("in/7_fast_kernel_trace.csv", p.v3_kernels(p.dispatches(3, pid=50)))
        self.write("in/7_full_trace.csv", p.v1(p.dispatches(4, pid=60)))
        table = self.merge("in", findings=[])
        self.assertEqual((len(table), len(table.report["sources"])), (9, 3))

    def test_streamed_counters_join_their_kernels(self):
        self.write_process("4100")
        values = ['2,"SQ_WAVES",20', '1,"SQ_WAVES",10']
        self.write(
            "in/4100_streaming_performance_monitor.csv", p.v3_lines("Dispatch_Id,Counter_Name,Counter_Value", values)
        )
        self.assertEqual(self.merge_by_every_route("in", findings=[])["SQ_WAVES"], ["10", "20"])
