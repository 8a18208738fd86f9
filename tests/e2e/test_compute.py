"""--format compute. The workloads are written here, with a value in each cell that tells where it belongs."""

import resource
import shutil

from support import CORPUS, ROUTES, Case, needs_corpus, read_bytes, read_table

SECRET = "planted-marker"
ACCUM = "SQ_ACCUM_PREV_HIRES"
PASSES = {
    "pmc_perf_0": ["SQ_WAVES", "GRBM_COUNT"],
    "pmc_perf_1": ["SQ_INSTS_LDS", "TCC_HIT[0]"],
    "SQ_INST_LEVEL_LDS": ["SQ_INSTS_LDS", "SQ_INST_LEVEL_LDS", ACCUM],
    "SQ_LEVEL_WAVES": ["SQ_LEVEL_WAVES", ACCUM],
}
DESCRIPTION = (
    "Dispatch_ID,GPU_ID,PID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,"
    "Accum_VGPR,SGPR,Kernel_Name,Start_Timestamp,End_Timestamp"
)
LONG = "results_rocmerge.csv.gz"
FILES = ["SQ_INST_LEVEL_LDS.csv", "SQ_LEVEL_WAVES.csv", "pmc_perf.csv", "profiling_config.yaml", LONG, "sysinfo.csv"]
BOTH = [(rank, call) for rank in range(2) for call in range(3)]


def value(rank, call, label, counter):
    return f"{rank + 1}{call}{list(PASSES).index(label)}{PASSES[label].index(counter)}"


def values(label, counter, calls=BOTH):
    return [value(rank, call, label, counter) for rank, call in calls]


def sysinfo(**changes):
    cells = {
        "workload_name": "app",
        "command": f'"./app --token {SECRET},x"',
        "version": 3,
        "hostname": "node0",
        "gpu_arch": "gfx942",
        "cu_per_gpu": 304,
        "max_sclk": 2100,
    } | changes
    return ",".join(cells) + "\n" + ",".join(map(str, cells.values())) + "\n"


class WorkloadCase(Case):
    def compute(self, *args, to="out/", **options):
        return self.rocmerge(*args, "--format", "compute", "-o", to, **options).stderr

    def table(self, name="pmc_perf.csv"):
        return read_table(self.dir / "out" / name)

    def contents(self, folder="out"):
        paths = sorted((self.dir / folder).rglob("*"))
        return {str(path.relative_to(self.dir / folder)): path.is_file() and read_bytes(path) for path in paths}

    def fails(self, *args, says, status=1, **options):
        before = self.contents(".")
        self.assertRegex(self.compute(*args, status=status, **options), f"error: .*{says}")
        self.assertEqual(self.contents("."), before)


class Compute(WorkloadCase):
    def write_pass(self, rank, label, calls=range(3), path=None):
        lines = [",".join([DESCRIPTION, *PASSES[label]])]
        for call in calls:
            start = 1000 * (call + 1) + list(PASSES).index(label)
            cells = ",".join(value(rank, call, label, counter) for counter in PASSES[label])
            name = f'"k{call}<a, ""b"">"'
            lines.append(f"{call},{rank},{500 + rank},64,64,0,0,4,0,16,{name},{start},{start + 50},{cells}")
        self.write(path or f"in/{rank}/{label}.csv", "\n".join(lines) + "\n")

    def write_rank(self, rank, config="filter_blocks: []\n"):
        for label in PASSES:
            self.write_pass(rank, label)
        self.write(f"in/{rank}/sysinfo.csv", sysinfo(hostname=f"node{rank}"))
        self.write(f"in/{rank}/profiling_config.yaml", f"{config}remaining:\n- --\n- {SECRET}\nroof_only: false\n")

    def write_rocprofv3(self):
        header = (
            "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Name,"
            "Workgroup_Size,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
        )
        for number, counter in enumerate(["SQ_WAVES", "SQ_LEVEL_WAVES_ACCUM"], 1):
            for rank in range(2):
                pid = 100 * number + rank
                self.write(
                    f"v3/pmc_{number}/rank{rank}/{pid}_counter_collection.csv",
                    f"{header}1,1,{rank},1,{pid},{pid},64,k,64,{counter},{pid},10,20\n",
                )

    def setUp(self):
        super().setUp()
        self.write_rank(0)
        self.write_rank(1)

    def test_ranks_become_rows_of_one_workload(self):
        self.assertNotIn("warning", self.compute("in"))
        self.assertEqual(list(self.contents()), FILES)
        table = self.table()
        self.assertEqual(table.ints("Dispatch_ID"), list(range(6)))
        self.assertEqual(table.ints("Source_Rank"), [0, 0, 0, 1, 1, 1])
        self.assertEqual(table["Kernel_Name"][1], 'k1<a, "b">')
        self.assertEqual(table["SQ_INSTS_LDS"], values("pmc_perf_1", "SQ_INSTS_LDS"))
        self.assertTrue(all(all(cells) for cells in table.cells))

    def test_each_level_has_its_own_passes_values(self):
        self.compute("in")
        for level in "SQ_INST_LEVEL_LDS", "SQ_LEVEL_WAVES":
            self.assertEqual(self.table()[f"{level}_ACCUM"], values(level, ACCUM))
            for counter in PASSES[level]:
                self.assertEqual(self.table(f"{level}.csv")[counter], values(level, counter))

    def test_the_long_table_has_every_counter_once(self):
        self.compute("in")
        wide = self.table()
        counters = [name for name in wide.header if name.startswith(("SQ", "GRBM", "TCC")) and "@" not in name]
        self.assertEqual(
            self.table(LONG).pick("Dispatch_ID", "Kernel_Name", "Counter_Name", "Counter_Value"),
            [(row["Dispatch_ID"], row["Kernel_Name"], name, row[name]) for row in wide.rows for name in counters],
        )
        self.assertTrue(all(all(cells) for cells in self.table(LONG).cells))

    def test_the_profilers_own_join_keeps_its_values(self):
        (self.dir / "in/0/pmc_perf_1.csv").rename(self.dir / "in/0/pmc_perf.csv")
        self.compute("in/0")
        self.assertEqual(self.table()["SQ_INSTS_LDS"], values("pmc_perf_1", "SQ_INSTS_LDS", BOTH[:3]))
        self.assertEqual(
            self.table("SQ_INST_LEVEL_LDS.csv")["SQ_INSTS_LDS"], values("SQ_INST_LEVEL_LDS", "SQ_INSTS_LDS", BOTH[:3])
        )

    def test_a_filter_keeps_the_files_paired(self):
        self.compute("in", "--name", "k1")
        self.assertEqual(self.table()["Dispatch_ID"], ["0", "1"])
        self.assertEqual(self.table("SQ_LEVEL_WAVES.csv")[ACCUM], values("SQ_LEVEL_WAVES", ACCUM, BOTH[1::3]))
        self.fails("in", "--name", "nothing", says="match no record")

    def test_a_level_is_known_by_its_counter_in_a_numbered_pass(self):
        for number, label in enumerate(PASSES):
            self.write_pass(0, label, path=f"v2/pmc_{number}/results_500.csv")
        self.compute("v2")
        for level in "SQ_INST_LEVEL_LDS", "SQ_LEVEL_WAVES":
            self.assertEqual(self.table(f"{level}.csv")[ACCUM], values(level, ACCUM, BOTH[:3]))

    def test_rows_stay_paired_when_a_pass_lacks_a_dispatch(self):
        self.write_pass(0, "SQ_LEVEL_WAVES", calls=[2, 1])
        self.assertIn("unmatched-dispatches", self.compute("in"))
        self.assertEqual(self.table("SQ_LEVEL_WAVES.csv")[ACCUM], ["", *values("SQ_LEVEL_WAVES", ACCUM, BOTH[1:])])
        self.assertEqual(self.table()["SQ_WAVES"], values("pmc_perf_0", "SQ_WAVES"))

    def test_a_column_without_values_is_left_out(self):
        self.write("one.csv", f"{DESCRIPTION},SQ_WAVES,TA_BUSY,TD_BUSY\n0,0,5,64,64,0,0,4,0,16,k,10,20,7,,None\n")
        self.assertIn("left out TA_BUSY, TD_BUSY", self.compute("one.csv"))
        self.assertEqual([name for name in self.table().header if "BUSY" in name], [])

    def test_some_row_is_always_whole(self):
        (self.dir / "in/0/pmc_perf_1.csv").unlink()
        (self.dir / "in/1/SQ_LEVEL_WAVES.csv").unlink()
        self.assertRegex(self.compute("in"), "warning: left out .*needs one dispatch that has every column")
        self.assertTrue(any(all(cells) for cells in self.table().cells))

    def test_the_command_line_is_never_copied(self):
        self.write_rank(0, config="filter_blocks:\n- '10'\nformat_rocprof_output: csv\n")
        said = self.compute("in", "-v", "--report", "out/report.json")
        for name, data in self.contents().items():
            self.assertNotIn(SECRET.encode(), data, name)
        self.assertNotIn(SECRET, said)
        self.assertEqual(self.table("sysinfo.csv").pick("command", "hostname", "cu_per_gpu"), [("", "node0", "304")])
        self.assertTrue(self.contents()["profiling_config.yaml"].endswith(b".yaml\nfilter_blocks:\n- '10'\n"))

    def test_a_torn_sysinfo_is_refused_without_quoting_it(self):
        self.write("in/0/sysinfo.csv", sysinfo(command=f"app a,{SECRET}"))
        self.assertNotIn(SECRET, self.compute("in", status=1))

    def test_different_gpus_need_different_workloads(self):
        self.write("in/1/sysinfo.csv", sysinfo(cu_per_gpu=228))
        self.fails("in", says="cu_per_gpu is 228, but 304")
        self.compute("in", "--rank", "1")
        self.assertEqual(self.table("sysinfo.csv")["cu_per_gpu"], ["228"])

    def test_different_clocks_are_a_warning(self):
        self.write("in/1/sysinfo.csv", sysinfo(max_sclk=1900))
        self.assertRegex(self.compute("in"), "warning: .*max_sclk is 1900")

    def test_rocprofv3_passes_get_no_invented_sysinfo(self):
        self.write_rocprofv3()
        self.assertIn("warning: the input has no sysinfo.csv", self.compute("v3"))
        self.assertNotIn("sysinfo.csv", self.contents())
        self.assertEqual(self.table("SQ_LEVEL_WAVES.csv").pick("SQ_WAVES", ACCUM), [("100", "200"), ("101", "201")])
        self.write("out/sysinfo.csv", sysinfo())
        self.assertNotIn("warning", self.compute("v3"))
        self.assertEqual(self.contents()["sysinfo.csv"], sysinfo().encode())

    def test_a_sysinfo_can_be_lent(self):
        self.write_rocprofv3()
        self.assertNotRegex(self.compute("v3", "in/1/sysinfo.csv"), "warning|note")
        self.assertEqual(self.table("sysinfo.csv").pick("command", "hostname"), [("", "node1")])

    def test_every_route_gives_the_same_bytes(self):
        for rank in range(2):
            for label in PASSES:
                self.write_pass(rank, label, calls=range(400))
        self.compute("in", to="first/")
        for threads, env in ROUTES:
            self.compute("in", "-j", threads, env=env)
            self.assertTrue(self.contents() == self.contents("first"), env)

    def test_a_rerun_inside_the_input_gives_the_same_bytes(self):
        table = self.merge("in")
        self.compute("in", to="in/all/")
        first = self.contents("in/all")
        self.compute("in", to="in/all")
        self.assertEqual(self.contents("in/all"), first)
        self.compute("in")
        self.assertEqual(self.contents(), first)
        self.assertEqual(self.merge("in", findings=[]).data, table.data)

    def test_merging_the_output_doubles_nothing(self):
        self.compute("in")
        self.write("out/pmc_perf.csv.gz", self.contents()[LONG].decode())
        self.assertEqual(self.merge("out", findings=[]).data, self.table().data)
        self.assertEqual(self.merge(*(self.dir / "out").iterdir(), findings=[]).data, self.table().data)

    def test_workloads_compose(self):
        self.compute("in")
        self.compute("in", "--rank", "0", to="parts/a/")
        self.compute("in", "--rank", "1", to="parts/b/")
        self.compute("parts", to="again/")
        self.assertEqual(self.contents("again"), self.contents())
        self.rocmerge("in", "-o", "all.csv")
        self.compute("all.csv", "in/0/sysinfo.csv", to="from-csv/")
        self.assertEqual(self.contents("from-csv"), self.contents())

    def test_what_is_left_of_an_earlier_output_goes(self):
        self.write("in/0/roofline.csv", "device,HBMBw\n0,1388.1\n")
        self.compute("in")
        self.assertEqual(self.table("roofline.csv")["HBMBw"], ["1388.1"])
        for name in "pmc_perf.csv.gz", "pmc_kernel_top.csv", "notes.txt":
            self.write(f"out/{name}", "old\n")
        self.write_rocprofv3()
        self.compute("v3")
        self.assertEqual(
            list(self.contents()), ["SQ_LEVEL_WAVES.csv", "notes.txt", "pmc_perf.csv", "profiling_config.yaml", LONG]
        )

    def test_a_profilers_files_are_never_replaced(self):
        shutil.copytree(self.dir / "in/0", self.dir / "other")
        self.fails("in", to="in/0/", says="rocmerge did not write it")
        self.fails("in", to="other/", says="rocmerge did not write it")
        self.fails("in", to="in/", says="it is an input")
        self.fails("in", to="other/sysinfo.csv", says="")
        self.write("copy/sysinfo.csv", sysinfo())
        self.fails("in", to="copy/", says="sysinfo.csv: .*rocmerge did not write it")

    def test_a_profile_that_was_put_into_an_output_is_refused(self):
        self.compute("in")
        self.write_pass(0, "SQ_LEVEL_WAVES", path="out/deeper/SQ_LEVEL_WAVES.csv")
        self.fails("in", says="deeper/SQ_LEVEL_WAVES.csv")

    def test_a_failed_run_changes_nothing(self):
        self.compute("in", "--rank", "0")
        for to in "out/", "new/deeper/":
            self.fails("in", to=to, says="cannot write", limits={resource.RLIMIT_FSIZE: 600})
            self.fails("in", "--report", "missing/report.json", to=to, says="report.json")
        self.write("in/1/pmc_perf_1.csv", (self.dir / "in/1/pmc_perf_1.csv").read_text()[:-30])
        self.fails("in", says="pmc_perf_1.csv")

    def test_accumulators_without_a_level_are_noted_only_if_a_level_lacks_its_own(self):
        rows = [
            f'{call},0,500,64,64,0,0,4,0,16,"k{call}<a, ""b"">",{1000 * call + 1000},9000,1,2,3,4' for call in range(3)
        ]
        header = f"{DESCRIPTION},SQ_INST_LEVEL_LDS,{ACCUM},SQ_LEVEL_WAVES,{ACCUM}_1"
        self.write("in/0/pmc_perf.csv", "\n".join([header, *rows, ""]))
        self.assertNotIn("nothing tells", self.compute("in/0"))
        self.assertEqual(self.table()["SQ_LEVEL_WAVES_ACCUM"], values("SQ_LEVEL_WAVES", ACCUM, BOTH[:3]))
        self.assertIn(f"nothing tells which level counter {ACCUM}_1", self.compute("in/0/pmc_perf.csv"))

    def test_input_that_analyze_could_not_use_is_refused(self):
        self.write("untimed.csv", "Index,KernelName,gpu-id,SQ_WAVES\n0,k,0,5\n")
        self.fails("untimed.csv", says="no Start_Timestamp")
        self.write("uncounted.csv", "Index,KernelName,gpu-id,BeginNs,EndNs\n0,k,0,5,6\n")
        self.fails("uncounted.csv", says="no counters")
        self.fails("untimed.csv", "uncounted.csv", says="both counters and timestamps.*--passes join")

    def test_options_that_cannot_apply(self):
        for options in "--native", "--raw-text", "--table=counters", "--passes=stack", "--report=out/pmc_perf.csv":
            self.fails("in", options, says="", status=2)
        self.fails("in", to="-", says="-o DIR/", status=2)
        self.rocmerge("in", "--format", "compute", status=2)

    @needs_corpus
    def test_real_workloads_keep_their_counters(self):
        for case in "compute-mi350-passes", "compute-mi300x-crlf":
            self.compute(CORPUS / case)
            original, table = read_table(CORPUS / case / "pmc_perf.csv"), self.table()
            for name in original.header:
                if name.startswith(("TCC_", "TCP_", "TA_", "TD_", "SPI_", "SQ", "GRBM_", "CPC_", "CPF_")):
                    self.assertEqual([*map(float, table[name])], [*map(float, original[name])], name)
        for path in (CORPUS / case).glob("SQ_*.csv"):
            self.assertEqual(self.table(path.name)[ACCUM], read_table(path)[ACCUM])
