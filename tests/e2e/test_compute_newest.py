"""--format compute from the workloads of rocprofiler-compute 3.3 and later: the long layout, markers, multiplexing."""

import random
import re
import resource
import shutil
from collections import defaultdict

from support import CORPUS, ROUTES, SCOPE, needs_corpus, read_bytes, read_table
from test_compute import LONG, SECRET, WorkloadCase, sysinfo

RESULTS = (
    "GPU_ID,GUID,Correlation_Id,Dispatch_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,"
    "Accum_VGPR,SGPR,Kernel_Name,Start_Timestamp,End_Timestamp,Kernel_ID,Counter_Name,Counter_Value\n"
)
MARKERS = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,GUID,Start_Timestamp,End_Timestamp\n"
SETS = [["SQ_WAVES", "GRBM_COUNT"], ["TCC_HIT_sum", "GRBM_COUNT"], ["SQ_LEVEL_WAVES_ACCUM"]]
OWN = "rocmerge_dispatches.csv"
OUR_MARKERS = "ml_api_trace_rocmerge_marker_api_trace.csv.gz"
OUR_COUNTERS = "ml_api_trace_rocmerge_counter_collection.csv.gz"


def start_of(rank, call):
    return 10**9 * (rank + 1) + 1000 * call


def result_rows(rank, call, kernel, counters, grid=64, run=0):
    start = start_of(rank, call)
    cells = f'{rank},g{rank}-{run},{call + 5},{call + 1},{grid},64,0,0,4,0,16,"{kernel}",{start},{start + 50},0'
    return "".join(f"{cells},{name},{(rank + 1) * 10**6 + call * 100 + len(name)}\n" for name in counters)


def as_analyze_sees(folder):
    """Each dispatch's counters by its start, once `analyze` has filled the gaps of iteration multiplexing."""
    calls, groups = {}, defaultdict(list)
    policy = re.search(r"iteration_multiplexing: (\w+)", (folder / "profiling_config.yaml").read_text())[1]
    for row in sorted(read_table(*folder.glob("results_*.csv.gz")).rows, key=lambda row: int(row["Dispatch_ID"])):
        start = int(row["Start_Timestamp"])
        if start not in calls:
            groups[row["Kernel_Name"], policy != "kernel" and row["Grid_Size"]].append(calls.setdefault(start, {}))
        calls[start] |= {row["Counter_Name"]: row["Counter_Value"]} if row["Counter_Value"] else {}
    for group in groups.values():
        if len(group) < len(list(folder.glob("perfmon/pmc_perf_*.yaml"))):
            for call in group:
                call.clear()
        sets = [frozenset(call) for call in group]
        length = next((n for n, each in enumerate(sets) if each in sets[:n]), len(sets))
        measured = [dict(call) for call in group]
        for n, call in enumerate(group):
            for other in [*measured[n : (n // length + 1) * length], *reversed(measured[:n])]:
                call.update(other | call)
    return calls


class Newest(WorkloadCase):
    def write_machine(self, rank, config, sets=SETS):
        self.write(f"in/{rank}/sysinfo.csv", sysinfo(hostname=f"node{rank}"))
        self.write(
            f"in/{rank}/profiling_config.yaml", f"format_rocprof_output: rocpd\n{config}remaining:\n- {SECRET}\n"
        )
        for number, counters in enumerate(sets):
            self.write(f"in/{rank}/perfmon/pmc_perf_{number}.yaml", f"jobs:\n- pmc: {counters}\n")

    def write_multiplexed(self, rank, calls, policy="kernel", sets=SETS, listed=SETS):
        """`calls` has a kernel's name and grid for each dispatch."""
        turns, text = defaultdict(int), RESULTS
        for call, (kernel, grid) in enumerate(calls):
            key = kernel, policy != "kernel" and grid
            text += result_rows(rank, call, kernel, sets[turns[key] % len(sets)], grid)
            turns[key] += 1
        self.write(f"in/{rank}/results_pmc_perf_0.csv.gz", text)
        self.write_machine(rank, f"iteration_multiplexing: {policy}\n", listed)

    def write_traced(self, rank, name="ml_api_trace_{}.csv.gz"):
        """Two passes. Every rank has the same thread ids, as in containers."""
        for run, counters in enumerate(SETS[:2]):
            results = RESULTS + "".join(result_rows(rank, call, f"k{call}", counters, run=run) for call in range(2))
            markers = MARKERS
            for call, (text, thread) in enumerate([("add:a.py:1|tid=1|ftid=0|torch", 7), ('"b,w|ltid=7|ftid=1"', 8)]):
                start = start_of(rank, call) - 100
                markers += f"MARKER_CORE_RANGE_API,{text},7,{thread},{call + 5},g{rank}-{run},{start},{start + 60}\n"
            self.write(f"in/{rank}/results_pmc_perf_{run}.csv.gz", results)
            self.write(f"in/{rank}/" + name.format(f"pmc_perf_{run}_counter_collection"), results)
            self.write(f"in/{rank}/" + name.format(f"pmc_perf_{run}_marker_api_trace"), markers)
        self.write_machine(rank, "torch_trace: true\ntriton_trace: false\n", SETS[:2])

    def assert_each_rank_as_alone(self, *args):
        said = self.compute("in", *args)
        alone = {start: call for rank in (self.dir / "in").iterdir() for start, call in as_analyze_sees(rank).items()}
        self.assertEqual(as_analyze_sees(self.dir / "out"), alone)
        return said

    def settings(self):
        return re.sub(r"(?m)^(- .*|rocmerge_files:)\n", "", self.contents()["profiling_config.yaml"].decode())

    def test_the_database_output_gets_its_setting_and_its_layout(self):
        for rank in range(2):
            self.write(f"in/{rank}/results_pmc_perf_0.csv.gz", RESULTS + result_rows(rank, 0, "k", SETS[0] + SETS[2]))
            self.write_machine(rank, "", SETS[:1])
        self.assertNotIn("warning", self.compute("in"))
        files = self.contents()
        self.assertEqual(self.settings(), "format_rocprof_output: rocpd\n")
        self.assertEqual(
            list(files),
            ["perfmon", "perfmon/pmc_perf_0.yaml", "pmc_perf.csv", "profiling_config.yaml", LONG, OWN, "sysinfo.csv"],
        )
        self.assertEqual(files["pmc_perf.csv"], files[LONG])
        self.assertEqual(files["perfmon/pmc_perf_0.yaml"], read_bytes(self.dir / "in/0/perfmon/pmc_perf_0.yaml"))
        self.assertEqual(
            self.table().pick("Dispatch_ID", "Source_Rank", "Counter_Value")[2:4],
            [("0", "0", "1000020"), ("1", "1", "2000008")],
        )
        self.assertEqual(self.merge("out", findings=[]).data, self.table(OWN).data)

    def test_a_lender_tells_the_layout_and_nothing_else(self):
        self.write_multiplexed(0, [("k", 64)] * 3)
        self.write("own.csv", RESULTS + result_rows(0, 0, "k", SETS[0]))
        self.compute("own.csv", "in/0/sysinfo.csv")
        self.assertEqual(self.settings(), "format_rocprof_output: rocpd\n")

    def test_a_dispatch_without_counters_keeps_its_place(self):
        """`analyze --dispatch` counts the dispatches that the long table has."""
        self.write("a.csv", "Index,KernelName,gpu-id,BeginNs,EndNs,SQ_WAVES\n0,k,0,5,6,\n1,k,0,7,8,3\n")
        self.compute("a.csv")
        self.assertEqual(self.table(LONG).pick("Dispatch_ID", "Counter_Value"), [("0", ""), ("1", "3")])

    def test_gaps_are_filled_from_the_ranks_own_calls(self):
        self.write_multiplexed(0, [("k", 64)] * 4)
        self.write_multiplexed(1, [("k", 64)] * 5)
        self.assertNotRegex(self.assert_each_rank_as_alone(), "warning|note")
        hits = [row["Counter_Value"] for row in self.table().rows if row["Counter_Name"] == "TCC_HIT_sum"]
        self.assertEqual(hits, ["1000111"] * 4 + ["2000111"] * 3 + ["2000411"] * 2)
        self.assertEqual(set(self.table()["Kernel_Name"]), {"k"})
        self.assertEqual(self.settings(), "iteration_multiplexing: kernel\nformat_rocprof_output: rocpd\n")

    def test_too_few_calls_get_no_values_from_another_rank(self):
        self.write_multiplexed(0, [("often", 64)] * 3 + [("once", 64), ("only", 64)])
        self.write_multiplexed(1, [("often", 64)] * 2 + [("once", 64)] * 2)
        self.assertIn('note: 5 of the dispatches have "[source N]"', self.assert_each_rank_as_alone())
        names = {"often", "often [source 1]", "once [source 0]", "once [source 1]", "only"}
        self.assertEqual(set(self.table()["Kernel_Name"]), names)
        self.assertEqual(set(self.table(OWN)["Kernel_Name"]), {"often", "once", "only"})

    def test_a_counter_that_one_rank_never_measured_stays_a_gap(self):
        self.write_multiplexed(0, [("k", 64)] * 6, listed=[])
        self.write_multiplexed(1, [("k", 64)] * 6, sets=SETS[:2], listed=[])
        self.assert_each_rank_as_alone()

    def test_any_mixture_of_calls_by_every_route(self):
        for policy in "kernel", "kernel_launch_params":
            choice = random.Random(policy).choice
            for rank, count in enumerate([300, 25, 101]):
                calls = [(f"k{choice(range(6))}<a, b>", choice([64, 128])) for _ in range(count)]
                self.write_multiplexed(rank, calls, policy)
            self.assert_each_rank_as_alone()
            for threads, env in ROUTES:
                self.compute("in", "-j", threads, to="again/", env=env)
                self.assertTrue(self.contents("again") == self.contents(), env)

    def test_filled_values_are_never_read_back_as_measured(self):
        for rank in range(2):
            self.write_multiplexed(rank, [("k", 64)] * (4 + rank) + [("once", 64)])
        self.compute("in")
        self.assertEqual(self.merge("out").data, self.merge("in").data)
        self.assertEqual(sum(map(bool, self.merge("out")["TCC_HIT_sum"])), 3)

    def test_ranks_must_agree_on_multiplexing(self):
        self.write_multiplexed(0, [("k", 64)] * 3)
        self.write_multiplexed(1, [("k", 64)] * 3, policy="kernel_launch_params")
        self.fails("in", says="in/1: its iteration_multiplexing is not that of in/0")

    def test_markers_lead_to_their_own_ranks_dispatches(self):
        self.write_traced(0)
        self.write_traced(1)
        self.assertNotRegex(self.compute("in"), "warning|note|not written")
        self.assertEqual(self.settings(), "format_rocprof_output: rocpd\ntorch_trace: true\n")
        markers, counters = self.table(OUR_MARKERS), self.table(OUR_COUNTERS)
        self.assertCountEqual(markers.header, MARKERS.strip().split(","))
        self.assertEqual(markers.ints("Thread_Id"), [7, 8, SCOPE + 7, SCOPE + 8])
        self.assertEqual(
            markers["Function"],
            [
                "add:a.py:1|tid=1|ftid=0|torch",
                "b,w|ltid=7|ftid=1",
                f"add:a.py:1|tid={SCOPE + 1}|ftid=0|torch",
                f"b,w|ltid={SCOPE + 7}|ftid={SCOPE + 1}",
            ],
        )
        starts = {(row["GUID"], row["Correlation_Id"]): int(row["Start_Timestamp"]) for row in markers.rows}
        self.assertEqual(len(starts), 4)
        for row in counters.rows:
            self.assertEqual(starts[row["GUID"], row["Correlation_Id"]], int(row["Start_Timestamp"]) - 100)
        self.assertEqual(counters.data, self.table(LONG).data)
        self.assertFalse(any(SECRET.encode() in data for data in self.contents().values() if data))

    def test_markers_keep_the_names_of_their_release(self):
        self.write_traced(0, "torch_trace_{}.csv")
        self.compute("in")
        self.assertEqual(len(self.table("torch_trace_rocmerge_marker_api_trace.csv")), 2)
        self.assertTrue((self.dir / "out/torch_trace_rocmerge_counter_collection.csv").read_text().startswith("GPU_ID"))
        self.assertEqual(len(self.merge("out", findings=[])), 2)

    def test_filters_choose_dispatches_and_leave_their_markers(self):
        self.write_traced(0)
        self.write_traced(1)
        self.compute("in", "--name", "k1", "--rank", "1")
        self.assertEqual(set(self.table(OUR_COUNTERS)["Kernel_Name"]), {"k1"})
        self.assertEqual(self.table(OUR_MARKERS).ints("Correlation_Id"), [SCOPE + 5, SCOPE + 6])

    def test_markers_of_another_pass_are_not_linked(self):
        self.write_traced(0)
        (self.dir / "in/0/ml_api_trace_pmc_perf_0_marker_api_trace.csv.gz").unlink()
        self.assertRegex(self.compute("in"), "warning: left out all operators' markers: in/0/ml_api_trace_pmc_perf_1")
        self.assertEqual(self.settings(), "format_rocprof_output: rocpd\n")
        self.assertNotIn(OUR_MARKERS, self.contents())

    def test_the_folder_reads_back_with_nothing_twice(self):
        self.write_traced(0)
        self.write_traced(1)
        tables = {name: self.merge("in", "--table", name).data for name in ["dispatches", "markers"]}
        self.compute("in", to="in/all/")
        self.compute("in")
        self.assertEqual(self.contents(), self.contents("in/all"))
        self.write("out/ml_api_trace/consolidated.csv", self.contents()[LONG])
        self.write("out/pmc_perf.csv.gz", self.contents()[LONG].decode())
        shutil.make_archive(self.dir / "packed", "gztar", self.dir / "out")
        for path in "out", "in", "packed.tar.gz":
            for name, data in tables.items():
                self.assert_same_bytes(self.merge(path, "--table", name, findings=[]).data, data, path)

    def test_workloads_compose(self):
        for write in self.write_traced, lambda rank: self.write_multiplexed(rank, [("k", 64)] * 4 + [("once", 64)]):
            shutil.rmtree(self.dir / "in", ignore_errors=True)
            for rank in range(2):
                write(rank)
            for rank in range(2):
                self.compute("in", "--rank", rank, to=f"parts/{rank}/")
            self.compute("in")
            self.compute(shutil.make_archive(self.dir / "parts", "tar", self.dir / "parts"), to="again/")
            self.assertEqual(self.contents("again"), self.contents())

    def test_a_rerun_removes_markers_and_perfmon(self):
        self.write_traced(0)
        self.compute("in")
        self.write("a.csv", "Index,KernelName,gpu-id,BeginNs,EndNs,SQ_WAVES\n0,k,0,7,8,3\n")
        self.compute("a.csv")
        self.assertEqual(list(self.contents()), ["pmc_perf.csv", "profiling_config.yaml", LONG])
        (self.dir / "out/perfmon").symlink_to("../in/0/perfmon")
        self.fails("in", says="out/perfmon: .*rocmerge did not write it")

    def test_a_failed_run_leaves_no_perfmon(self):
        self.write_traced(0)
        self.fails("in", "--report", "missing/report.json", says="report.json")
        self.write("in/0/perfmon/pmc_perf_9.yaml", "#" * 9000)
        self.fails("in", says="pmc_perf_9.yaml: cannot write", limits={resource.RLIMIT_FSIZE: 8000})

    @needs_corpus
    def test_a_real_long_workload_keeps_its_values_and_perfmon(self):
        case = CORPUS / "compute-long-format"
        self.compute(case)
        self.assertEqual(self.contents("out/perfmon"), self.contents(case / "perfmon"))
        theirs = defaultdict(set)
        for dispatch, name, value in read_table(case / "pmc_perf.csv").pick(
            "Dispatch_ID", "Counter_Name", "Counter_Value"
        ):
            theirs[int(dispatch) - 1, name].add(value)
        ours = self.table().pick("Dispatch_ID", "Counter_Name", "Counter_Value")
        self.assertEqual(len(ours), len(theirs))
        for dispatch, name, value in ours:
            self.assertIn(value, theirs[int(dispatch), name])
