"""The summaries api, copies, ranges and shapes, the peak of memory, and summaries of the profilers' own stats."""

import csv
import json
import re
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from itertools import accumulate

from perfetto import needs_perfetto, query
from summaries import KERNEL_COLUMNS, SOURCES, SummaryCase, by_name, call, kernel
from support import CORPUS, TESTDATA, needs_corpus, read_table
from test_pftrace_in import without_stray_nuls
from traces import RECORDED, kineto, read_trace, span
from v3_runs import Run

FIGURES = "Calls", "TotalDurationNs", "MinNs", "MaxNs"
CALLS = {"cuda_runtime", "cuda_driver", "Runtime"}
COPIES = {"gpu_memcpy", "Memcpy"}


def figures(durations):
    """Each name's FIGURES, from pairs of a name and a duration."""
    groups = defaultdict(list)
    for name, duration in durations:
        groups[name].append(duration)
    return {name: (len(all_), sum(all_), min(all_), max(all_)) for name, all_ in groups.items()}


def slices_in(*paths):
    return [event for path in paths for event in read_trace(path).slices]


def rows_in(paths, name):
    rows = [row for path in paths for row in read_table(path).rows]
    return [(row[name], int(row["End_Timestamp"]) - int(row["Start_Timestamp"])) for row in rows]


def marked(name, at, length, tid=500):
    return span(name, at, length, "user_annotation", tid=tid)


def work(at, length, link, tid=500, **args):
    return [call(at, link, tid=tid), kernel("k", 1000 * link, length, correlation=link, **args)]


class EverydayCase(SummaryCase):
    def trace(self, events):
        return self.write("t.json", kineto(events))

    def forms(self, path, outputs=("m.json", "m.pftrace", "m.csv", "m/")):
        """The profile, and what merging it gives."""
        yield path
        for output in outputs:
            self.rocmerge(path, "-o", output, *(["-t", "events"] if output.endswith(".csv") else []))
            yield output

    def assert_matches_traces(self, *paths):
        events = slices_in(*paths)
        for kind, categories in ("api", CALLS), ("copies", COPIES):
            found = [event for event in events if event.get("cat") in categories]
            if not found:
                self.refuse(*paths, f"--summary={kind}", says="record them with rocprofv3 --")
                continue
            table = self.summary(kind, *paths)
            self.assertEqual(by_name(table, *FIGURES), figures((e["name"], e["length"]) for e in found), paths)
            for row in table.rows if kind == "copies" else []:
                sizes = [e["args"].get("bytes") for e in found if e["name"] == row["Name"]]
                self.assertEqual(row["Bytes"], "" if None in sizes else str(sum(sizes)))


class CallsAndCopies(EverydayCase):
    def test_recorded_traces(self):
        for case in "ddp4", "ddp4-straggler", "tp2-dp2", "every-collective", "graph-launch", "shapes":
            self.assert_matches_traces(*sorted((RECORDED / case).iterdir()))

    def test_every_merged_form_gives_the_same(self):
        for kind in "api", "copies", "ranges", "shapes":
            first = self.summary_by_every_route(kind, RECORDED / "shapes")
            for path in self.forms(RECORDED / "shapes"):
                self.assertEqual(self.summary(kind, path).rows, first.rows, (kind, path))

    def test_the_formats_of_rocprofv3(self):
        run = Run(counts=False)
        run.write_csv(self.dir / "csv/4100")
        run.write_json(self.dir / "json/4100_results.json")
        run.write_rocpd(self.dir / "db/4100_results.db")
        for folder in "csv", "json", "db":
            for path in self.forms(folder, [f"{folder}.json", f"{folder}-all/"]):
                api, copies = self.summary("api", path), self.summary("copies", path)
                self.assertEqual(api.header, [*KERNEL_COLUMNS, "Domain"])
                self.assertEqual(api.pick("Name", *FIGURES[:2], "Domain"), [("hipLaunchKernel", "12", "1200", "HIP")])
                self.assertEqual(copies.header, [*KERNEL_COLUMNS, "Bytes", "GBps"])
                self.assertEqual(copies.pick("Bytes", "GBps"), [("", "") if folder == "csv" else ("64", "6.4")])
                inside = sum(d["end"] - d["start"] for d in run.dispatches[:5])
                self.assertEqual(by_name(self.summary("ranges", path), "GpuNs")["step \\ one"], inside, path)
                self.assertEqual(self.summary("ranks", path)["PeakMemoryBytes"], ["64"], path)

    def test_jax(self):
        self.assertEqual(self.summary("copies", RECORDED / "jax").pick("Calls", "Bytes"), [("3", str(3 << 22))])
        self.assertEqual(by_name(self.summary("api", RECORDED / "jax"), "Calls")["(kernel launch)"], 9)
        self.assertEqual(by_name(self.summary("ranges", RECORDED / "jax"), "Calls", "GpuNs")["train"], (3, 62_400))

    def test_sampled_stacks_are_no_calls_and_no_ranges(self):
        path = TESTDATA / "faults/sys-database"
        self.assertEqual(
            self.summary("api", path).pick("Name", "Domain"), [("MPI_Allreduce", "MPI"), ("hipLaunchKernel", "HIP")]
        )
        self.assertEqual(self.summary("ranges", path)["Name"], ["step"])

    def test_a_sum_of_some_sizes_is_not_given(self):
        events = [kernel("up", 0, 2, "gpu_memcpy", bytes=5000), kernel("up", 5, 2, "gpu_memcpy")]
        events += [kernel("down", 9, 1, "gpu_memcpy", bytes=3000), kernel("fill", 20, 9, "gpu_memset", bytes=1)]
        table = self.summary("copies", self.trace(events))
        self.assertEqual(table.pick("Name", "Bytes", "GBps"), [("up", "", ""), ("down", "3000", "3")])

    def test_filters_top_and_by(self):
        folder = self.write_ranks([[call(0, 1, "hipMalloc", 9), call(20, 2, "hipFree", n)] for n in (1, 30)])
        table = self.summary("api", folder, "--by", "source", "--top", "1")
        self.assertEqual(table.header, [*KERNEL_COLUMNS, "Domain", *SOURCES])
        self.assertEqual(table.pick("Name", "Source_Rank"), [("hipMalloc", "0"), ("hipFree", "1")])
        self.assertEqual(
            by_name(self.summary("api", folder, "--min-duration", "5us"), "Calls"), {"hipMalloc": 2, "hipFree": 1}
        )

    def test_summaries_saved_among_the_inputs_are_no_sources(self):
        folder = self.write_ranks([[marked("f", 0, 9), *work(1, 2, 1), kernel("up", 0, 2, "gpu_memcpy")]])
        for kind in "api", "copies", "ranges":
            self.rocmerge(folder, f"--summary={kind}", "-o", f"{folder}/saved-{kind}.csv")
            self.refuse(f"{folder}/saved-{kind}.csv", "--summary=shapes", says="--table stats")
            again = self.summary(kind, f"{folder}/saved-{kind}.csv")
            self.assertEqual(again.pick("Name", *FIGURES), self.summary(kind, folder).pick("Name", *FIGURES))
        self.assertEqual(len(self.summary("ranks", folder)), 1)

    def test_what_is_lacking_names_its_option(self):
        path = self.trace([kernel("k", 0, 1), span("aten::mm", 0, 1)])
        options = {
            "api": "--hip-trace",
            "copies": "--memory-copy",
            "ranges": "--marker-trace",
            "shapes": "record_shapes",
        }
        for kind, option in options.items():
            self.refuse(path, f"--summary={kind}", says=option)


class Ranges(EverydayCase):
    def test_a_range_inside_another_of_its_name(self):
        events = [marked("f", 0, 100), marked("g", 10, 80), marked("f", 20, 30), *work(25, 7, 1), *work(95, 3, 2)]
        table = self.summary_by_every_route("ranges", self.trace(events))
        self.assertEqual(table.header, ["Name", "Calls", "TotalDurationNs", "AverageNs", "MinNs", "MaxNs", "GpuNs"])
        self.assertEqual(
            by_name(table, *FIGURES, "GpuNs"),
            {"f": (2, 130_000, 30_000, 100_000, 10_000), "g": (1, 80_000, 80_000, 80_000, 7000)},
        )
        inner = self.summary("ranges", "t.json", "--within", "^g$")
        self.assertEqual(by_name(inner, "Calls", "GpuNs"), {"f": (1, 7000), "g": (1, 7000)})

    def test_also_on_the_autograd_thread(self):
        events = [marked("f", 0, 100), span("autograd::engine::evaluate_function", 10, 50, tid=501)]
        events += [marked("f", 20, 30, tid=501), *work(25, 7, 1, tid=501)]
        self.assertEqual(by_name(self.summary("ranges", self.trace(events)), "Calls", "GpuNs"), {"f": (2, 7000)})

    def test_modules_go_by_class_and_keep_their_work_under_name(self):
        events = [span(f"nn.Module: Linear_{n}", 20 * n, 10, "python_function") for n in (0, 1)]
        path = self.trace([*events, *work(2, 7, 1), *work(22, 4, 2), *work(50, 9, 3)])
        for args in [], ["--name", "Linear"], ["--within", "nn.Module: Lin"]:
            table = self.summary("ranges", path, *args)
            self.assertEqual(by_name(table, "Calls", "GpuNs"), {"nn.Module: Linear": (2, 11_000)}, args)

    def test_work_without_launches_has_no_range(self):
        self.assertEqual(self.summary("ranges", self.trace([marked("f", 0, 9), kernel("k", 1, 2)]))["GpuNs"], [""])


class Shapes(EverydayCase):
    @staticmethod
    def operator(name, at, dims, kind="float"):
        return span(name, at, 10, external_id=at + 100, **{"Input Dims": dims, "Input type": [kind] * len(dims)})

    def test_pytorchs_own_figures(self):
        table = self.summary("shapes", RECORDED / "shapes")
        self.assertEqual(table.header, ["Name", "Shapes", "Types", "Calls", "SelfGpuNs", "Flops", "TFlops"])
        found = [
            (r["Name"], json.loads(r["Shapes"]), int(r["Calls"]), int(r["Flops"]), int(r["SelfGpuNs"]))
            for r in table.rows
            if r["Flops"]
        ]
        expected = json.loads((RECORDED / "shapes.expected/rank0.json").read_text())
        self.assertCountEqual(
            found, [(e["name"], e["shapes"], e["calls"], e["flops"], round(e["self_gpu_us"] * 1000)) for e in expected]
        )

    def test_flops(self):
        mnk = 2 * 3 * 5 * 8
        for name, dims, kind, flops in [
            ("aten::baddbmm", [[1], [7, 3, 8], [7, 8, 5], [], []], "float", 7 * mnk),
            ("aten::_scaled_mm", [[3, 8], [8, 5], [], []], "c10::Float8_e4m3fnuz", mnk),
            ("aten::_scaled_mm", [[3, 4], [4, 5], [], []], "c10::Float4_e2m1fn_x2", mnk),
            ("aiter::gemm_a8w8_bpreshuffle_ck", [[3, 8], [5, 8], [3, 1]], "c10::Float8_e4m3fnuz", mnk),
            ("aiter::_gemm_a4w4_asm", [[3, 4], [5, 4]], "unsigned char", mnk),
            ("aiter::gemm_a16w16", [[2, 3, 8], [5, 8]], "c10::Half", 2 * mnk),
            ("aiter::batched_gemm_bf16", [[7, 3, 8], [7, 5, 8]], "c10::BFloat16", 7 * mnk),
            ("aiter::gemm_a8w8", [[3, 8], [1, 40]], "signed char", ""),
            ("aten::mm", [[3, 8], [5, 8]], "float", ""),
            ("aten::mm", [[2**40, 2**40], [2**40, 2]], "float", ""),
            ("aten::mm", [[3, "x"], [[8], 5]], "float", ""),
            ("aten::linear", [[3, 8], [5, 8], []], "float", ""),
        ]:
            table = self.summary("shapes", self.trace([self.operator(name, 0, dims, kind)]))
            self.assertEqual(table.pick("Flops", "TFlops"), [(str(flops), "")], (name, dims))

    def test_speed_is_of_the_calls_that_have_gpu_time(self):
        dims = [[100, 100], [100, 100]]
        events = [self.operator("aten::mm", at, dims) for at in (0, 20)] + work(2, 1, 1, external_id=100)
        table = self.summary("shapes", self.trace([*events, self.operator("aten::mm", 40, dims, "c10::Half")]))
        self.assertEqual(table.pick("Calls", "Flops", "TFlops"), [("2", "4000000", "2"), ("1", "2000000", "")])


class Memory(EverydayCase):
    def peaks(self, *args):
        return self.summary_by_every_route("ranks", *args)["PeakMemoryBytes"]

    def test_pytorchs_peak(self):
        for path in self.forms(RECORDED / "shapes"):
            self.assertEqual(self.peaks(path), ["356664320"], path)

    def test_only_the_fullest_gpu_counts(self):
        def total(kind, device, size):
            args = {"Device Type": kind, "Device Id": device, "Total Allocated": size}
            return {
                "ph": "i",
                "cat": "cpu_instant_event",
                "name": "[memory]",
                "pid": 500,
                "tid": 500,
                "ts": 1,
                "args": args,
            }

        ranks = [[total(0, -1, 900), total(1, 0, 50), total(1, 1, 70), total(1, 1, 10)], [total(0, -1, 800)]]
        self.assertEqual(self.peaks(self.write_ranks(ranks)), ["70", ""])

    def allocations(self, *changes):
        """Each change has a time, an agent, a size and an address. A size of 0 is a free."""
        Run(counts=False).write_csv(self.dir / "in/4100")
        lines = ["Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,End_Timestamp"]
        for time, agent, size, address in changes:
            operation = "ALLOCATE" if size else "FREE"
            times = f"{2**53 + time},{2**53 + time + 1}"
            lines += [f"MEMORY_ALLOCATION,MEMORY_ALLOCATION_{operation},Agent {agent},{size},{address:#x},1,{times}"]
        self.write("in/4100_memory_allocation_trace.csv", "\n".join(lines) + "\n")
        return "in"

    def test_allocations_and_frees_in_any_order(self):
        changes = [(50, 1, 45, 1), (10, 1, 40, 1), (20, 1, 30, 2), (30, 0, 0, 1), (5, 0, 999, 3), (25, 2, 60, 4)]
        self.assertEqual(self.peaks(self.allocations(*changes, (7, 0, 0, 9))), ["75"])
        (self.dir / "in/4100_agent_info.csv").unlink()
        self.assertEqual(self.peaks("in"), [""])

    def test_missing_frees_leave_it_unknown(self):
        self.assertEqual(self.peaks(self.allocations((10, 1, 40, 1), (20, 1, 40, 1))), [""])


class OnlyStats(EverydayCase):
    KINDS = (("kernels", "kernel"), ("api", "hip_api"), ("copies", "memory_copy"), ("ranges", "marker_api"))

    def setUp(self):
        super().setUp()
        header = ",".join(f'"{name}"' for name in KERNEL_COLUMNS)
        # The durations are 10 and 30 in one process, and 50 in the other.
        for pid, cells in (71, "2,40,20.000000,100.00,10,30,14.142136"), (72, "1,50,50.000000,100.00,50,50,0.0"):
            for _, name in (*self.KINDS, (None, "domain")):
                self.write(f"in/{pid}_{name}_stats.csv", f'{header}\n"of {name}",{cells}\n')

    def test_each_summary_pools_its_own_domain(self):
        for path in "in", self.write("pooled.csv", self.merge("in", "-t", "stats").data):
            for kind, name in self.KINDS:
                table = self.summary(kind, path)
                self.assertEqual(by_name(table, *FIGURES), {f"of {name}": (3, 90, 10, 50)})
                if kind != "ranges":
                    self.assertAlmostEqual(float(table["StdDev"][0]), 20, 5)
        self.assertEqual(
            self.summary("api", "in", "--by", "source").pick("Calls", "Domain"), [("2", "HIP"), ("1", "HIP")]
        )

    def test_the_page_and_the_folder(self):
        self.rocmerge("in", "-o", "out/")
        self.assertEqual(read_table(self.dir / "out/summary.csv")["Name"], ["of kernel"])
        for page in (self.dir / "out/report.md").read_text(), self.rocmerge("in", "-f", "md").stdout.decode():
            self.assertEqual(re.findall("### (.*)", page), ["Findings", "Kernels", "API calls", "Copies", "Ranges"])
        self.assertEqual(self.summary("api", "out").ints("Calls"), [3])

    def test_what_stats_cannot_answer_is_refused(self):
        self.assertEqual(self.summary("kernels", "in", "--name", "of k").ints("Calls"), [3])
        for args in ["--summary", "--min-duration", "20ns"], ["--summary", "--gpu", "0"], ["--summary=ops"]:
            self.refuse("in", *args, says="--table stats")

    def test_stats_never_count_beside_records(self):
        Run(pid=71, counts=False).write_csv(self.dir / "in/71")
        self.assertEqual(by_name(self.summary("api", "in"), "Calls"), {"hipLaunchKernel": 12})
        self.assertEqual(sum(self.summary("kernels", "in").ints("Calls")), 12)


@needs_corpus
class Real(EverydayCase):
    def test_pytorch(self):
        for case in "dlrm8", "rocm62-mi250", "nccl-ddp", "sampled-2-ranks", "sglang-prefill":
            self.assert_matches_traces(*sorted((CORPUS / f"kineto-{case}").rglob("*.json*")))
        for case in "2021-spans", "sglang-decode", "vllm-capture":
            for path in (CORPUS / f"kineto-{case}").rglob("*.json.gz"):
                self.assert_matches_traces(path)

    def test_rocprofv3(self):
        for case in "v3-systrace", "v3-docs-2024", "v3-docs-2025":
            for path in (CORPUS / case).glob("*_trace.csv"):
                if found := re.search("hip|hsa|rccl|memory_copy", path.name):
                    kind, name = ("copies", "Direction") if found[0] == "memory_copy" else ("api", "Function")
                    table = self.summary(kind, path)
                    self.assertEqual(by_name(table, *FIGURES), figures(rows_in([path], name)), path)
                    self.assertTrue(kind == "copies" or set(table["Domain"]) == {found[0].upper()}, path)
        rows = read_table(CORPUS / "v3-systrace/output_memory_allocation_trace.csv").rows
        sizes = {row["Address"]: int(row["Allocation_Size"]) for row in rows if row["Agent_Id"] == "1"}
        changes = [sizes.get(row["Address"], 0) * (-1 if "FREE" in row["Operation"] else 1) for row in rows]
        for path in self.forms(CORPUS / "v3-systrace"):
            self.assertEqual(self.summary("ranks", path).ints("PeakMemoryBytes"), [max(accumulate(changes))], path)

    def test_rocprofs_own_stats(self):
        case = CORPUS / "v1-hip-trace"
        shutil.copytree(case, self.dir / "stats", ignore=lambda _, names: [n for n in names if "stats" not in n])
        (self.dir / "stats").chmod(0o755)
        for path in "stats", *self.forms(case):
            for kind, files in ("api", ["hip", "hsa"]), ("copies", ["copy"]):
                expected = {}
                for name in files:
                    expected |= by_name(read_table(case / f"result.{name}_stats.csv"), *FIGURES[:2])
                self.assertEqual(by_name(self.summary(kind, path), *FIGURES[:2]), expected, path)

    def test_rpd(self):
        case = CORPUS / "rpd-matmul"
        with closing(sqlite3.connect(f"file:{case}/matmul_result.rpd?immutable=1", uri=True)) as db:
            calls = db.execute("SELECT apiName, end - start FROM api").fetchall()
            copies = db.execute("SELECT opType, end - start FROM op WHERE opType LIKE 'Copy%'").fetchall()
            (size,) = db.execute("SELECT sum(size) FROM rocpd_copyapi").fetchone()
        self.assertEqual(by_name(self.summary("api", case), *FIGURES), figures(calls))
        table = self.summary("copies", case)
        self.assertEqual((by_name(table, *FIGURES), sum(table.ints("Bytes"))), (figures(copies), size))

    @needs_perfetto
    def test_perfetto(self):
        categories = {"api": "category glob '*_api' or category = 'mpi'", "copies": "category glob '*memory_copy'"}
        for case in "omnitrace4", "rocprofsys", "rocprofv3":
            paths = [p for p in (CORPUS / f"perfetto-{case}").rglob("*") if p.suffix in (".proto", ".pftrace")]
            statements = [f"select name, dur from slice where {condition}" for condition in categories.values()]
            results = [query(self.write("t.pftrace", without_stray_nuls(p.read_bytes())), *statements) for p in paths]
            for number, kind in enumerate(categories):
                if expected := figures(row for result in results for row in result[number]):
                    self.assertEqual(by_name(self.summary(kind, *paths), *FIGURES), expected, case)

    def test_ranges(self):
        found = by_name(self.summary("ranges", CORPUS / "kineto-nccl-ddp"), "GpuNs")
        self.assertEqual((found["## backward ##"], found["ProfilerStep*"]), (124_339_538, 165_185_838))
        case = CORPUS / "kineto-sglang-prefill"
        found = by_name(self.summary("ranges", case), "GpuNs")
        self.assertEqual(found["nn.Module: MergedColumnParallelLinear"], 243_643_021)
        inside = self.summary("kernels", case, "--within", "nn.Module: QKV")
        self.assertEqual(sum(inside.ints("Calls")), 36)
        self.assertEqual(sum(inside.ints("TotalDurationNs")), found["nn.Module: QKVParallelLinear"])

    def test_tracelens(self):
        table = self.summary("shapes", CORPUS / "kineto-sglang-prefill")
        found = {(row["Name"], row["Shapes"]): row for row in table.rows if row["Flops"]}
        with open(CORPUS / "kineto-sglang-prefill.expected/GEMM.csv") as file:
            expected = list(csv.DictReader(file))
        self.assertEqual(len(found), len(expected))
        for each in expected:
            row = found[each["name"], each["Input Dims_first"].replace(" ", "")]
            self.assertEqual(row["Calls"], each["name_count"])
            self.assertAlmostEqual(int(row["Flops"]) / int(row["Calls"]) / 1e9, float(each["GFLOPS_first"]))
            self.assertAlmostEqual(float(row["TFlops"]) / float(each["TFLOPS/s_mean"]), 1, delta=0.01)


class StatsBesideRecords(SummaryCase):
    def test_a_source_that_has_only_stats_is_not_left_out_in_silence(self):
        (kernels,) = (TESTDATA / "mpi-2-ranks" / "rank0").rglob("*_kernel_trace.csv")
        stats = "Name,Calls,TotalDurationNs,AverageNs,Percentage\nk,1,5,5,100\n"
        self.write(f"in/{kernels.name}", kernels.read_bytes())
        self.write("in/4100_kernel_stats.csv", stats)
        self.assertNotIn("leave out", self.summary("kernels", "in").stderr)
        self.write("in/4200_kernel_stats.csv", stats)
        self.assertRegex(self.summary("kernels", "in").stderr, "warning: the summaries leave out .* 4200_kernel_stats")
