"""Each finding is raised where it should be, and not by its near miss."""

import gzip
import json
import re
import shutil

import profiles
from support import CORPUS, ROOT, needs_corpus, read_table
from traces import RECORDED, TraceCase, kineto, launch, span, training

HOUR = 3600 * 10**9


class TrustCase(TraceCase):
    def check(self, *args, warns=(), notes=None):
        """Runs --check, which must give exactly these warnings. Returns the findings by code."""
        done = self.rocmerge(*args, "--check", "--report", "-", status=3 if warns else 0)
        self.report = json.loads(done.stdout)
        findings = {finding["code"]: finding for finding in self.report["findings"]}
        self.assertCountEqual([code for code in findings if findings[code]["level"] == "warning"], warns, done.stderr)
        if notes is not None:
            self.assertCountEqual([code for code in findings if findings[code]["level"] == "note"], notes)
        for code in findings:
            self.assertIn(f"{code}: {findings[code]['message']}", done.stderr)
        return findings

    def write_ranks(self, count, world=None, **metadata):
        for rank in range(count):
            self.write(f"in/rank{rank}.json", kineto(training(pid=500 + rank), rank=rank, world=world, **metadata))


class RealProfiles(TrustCase):
    def test_healthy_recordings(self):
        for name in ("ddp4", "graph-launch"):
            self.check(RECORDED / name, notes=["shared-gpu"])
        self.check(RECORDED / "ddp4-straggler", notes=["shared-gpu", "straggler"])

    @needs_corpus
    def test_healthy_corpus(self):
        for name in (
            "kineto-dlrm8",
            "v3-systrace",
            "v3-12-passes",
            "v1-hip-trace",
            "compute-mi350-passes",
        ):
            self.check(CORPUS / name, notes=[])
        for name in ("kineto-vllm-capture", "kineto-sglang-decode"):
            self.check(CORPUS / name, notes=["graph-capture"])

    def test_only_rank_1_has_no_gpu_records(self):
        finding = self.check(RECORDED / "ddp4-no-gpu-records", warns=["no-gpu-records"])["no-gpu-records"]
        self.assertEqual(finding["sources"], [1])
        self.assertRegex(finding["message"], "^rank 1: .*ROCPROFILER_REGISTER_LIBRARY")

    def test_event_timed(self):
        self.check(RECORDED / "event-timed", warns=["event-timed"])

    @needs_corpus
    def test_spreadsheet_and_stale_passes(self):
        self.check(CORPUS / "compute-mi300x-crlf", warns=["bad-timestamps"])
        self.check(CORPUS / "compute-mi200-passes", warns=["stale-file"])

    def test_missing_file(self):
        for rank in (0, 3):
            finding = self.check(RECORDED / "ddp4", "--exclude", f"*_63{rank}.*", warns=["missing-rank"])
            self.assertIn(f"rank {rank}, though the world size is 4", finding["missing-rank"]["message"])

    def test_file_from_a_day_earlier(self):
        shutil.copytree(RECORDED / "ddp4", self.dir / "in")
        text = gzip.decompress(sorted((self.dir / "in").iterdir())[0].read_bytes()).decode()
        text = re.sub(r'(?<="baseTimeNanoseconds": )\d+', lambda m: str(int(m[0]) - 24 * HOUR), text)
        self.write("in/node0_99.1.pt.trace.json", re.sub(r'(?<=id": )630\b', "99", text))
        findings = self.check("in", warns=["stale-file", "multiple-runs"])
        self.assertEqual([self.report["sources"][n]["pid"] for n in findings["stale-file"]["sources"]], [99])

    def test_two_runs(self):
        findings = self.check(RECORDED / "ddp4", RECORDED / "ddp4-straggler", warns=["multiple-runs"])
        self.assertEqual(findings["multiple-runs"]["sources"], list(range(8)))
        self.assertEqual(len(self.timeline(RECORDED / "ddp4", RECORDED / "ddp4-straggler").sources), 8)


class Ranks(TrustCase):
    def test_gap(self):
        for rank in (0, 1, 5):
            self.write(f"in/rank{rank}/a.csv", profiles.v2(profiles.dispatches(2, pid=rank + 10)))
        self.assertIn("ranks 2-4", self.check("in", warns=["missing-rank"])["missing-rank"]["message"])
        self.check("in/rank0", "in/rank1")

    def test_a_filter_hides_no_finding_and_causes_none(self):
        self.write_ranks(2, world=2)
        self.check("in", "--rank", "0")
        self.write("in/rank1.json", kineto([e for e in training(range(40), pid=501) if e["cat"] != "kernel"], rank=1))
        self.check("in", "--rank", "0", warns=["no-gpu-records"])

    def test_a_rank_that_left_only_its_agents(self):
        self.write("in/n1.100.0/100_kernel_trace.csv", profiles.v3_kernels(profiles.dispatches(2)))
        self.write("in/n1/99_agent_info.csv", profiles.v3_agents({2: 2}))
        self.check("in", notes=[])
        self.write("in/n1.101.1/101_agent_info.csv", profiles.v3_agents({2: 2}))
        self.check("in", warns=["missing-rank"])

    def test_a_schedule_writes_several_files_for_each_rank(self):
        for cycle in range(3):
            self.write(f"in/n1_500.{cycle}.pt.trace.json", kineto(training([cycle]), rank=0, start=cycle * 10**10))
        self.check("in", notes=[])

    def test_a_container_repeats_its_pid_a_week_later(self):
        week = 7 * 24 * 3600 * 10**6
        self.write("in/n1_500.1.pt.trace.json", kineto(launch("k", 1, 5, 1, 7), rank=0))
        self.write("in/n1_500.2.pt.trace.json", kineto(launch("k", week, week + 5, 1, 8), rank=0))
        self.check("in")
        self.write("in/n1_500.2.pt.trace.json", kineto(launch("k", week, week + 5, 1, 7), rank=0))
        self.check("in", warns=["stale-file", "multiple-runs"])

    def test_a_filter_keeps_the_ids_of_two_runs(self):
        self.rocmerge(RECORDED / "ddp4", RECORDED / "ddp4-straggler", "--rank", "1", "-o", "out.csv")
        self.assertEqual(set(read_table(self.dir / "out.csv")["Source_ID"]), {"2", "3"})

    def test_stale_needs_one_clock_and_an_hour(self):
        def write(folder, pid, gap):
            rows = profiles.dispatches(2, pid=pid, start=profiles.EPOCH + gap)
            self.write(f"in/{folder}/{pid}_kernel_trace.csv", profiles.v3_kernels(rows))

        write("n1", 100, 0)
        write("n1", 101, HOUR - 10**9)
        write("n2", 102, 50 * HOUR)
        self.check("in")
        write("n1", 101, HOUR + 10**9)
        self.assertEqual(self.check("in", warns=["stale-file"])["stale-file"]["sources"], [0])


class GpuWork(TrustCase):
    operators = tuple(span("aten::add", n, 1, pid=9) for n in range(5))

    def test_a_peer_without_even_launches(self):
        self.write_ranks(2)
        self.write("in/rank2.json", kineto(self.operators, rank=2))
        self.assertEqual(self.check("in", warns=["no-gpu-records"])["no-gpu-records"]["sources"], [2])

    def test_a_front_end_and_a_launcher_need_no_gpu(self):
        self.write_ranks(2)
        self.write("in/n1_9.async_llm.5.pt.trace.json", kineto(self.operators))
        self.write("in/launcher.json", kineto([span("main", 0, 900, "python_function", pid=8)]))
        self.check("in", "--require-gpu")

    def test_a_cpu_only_job_passes_unless_a_gpu_is_required(self):
        for rank in range(2):
            self.write(f"in/rank{rank}.json", kineto(self.operators, rank=rank))
        self.check("in")
        self.assertEqual(
            self.check("in", "--require-gpu", warns=["no-gpu-records"])["no-gpu-records"]["sources"], [0, 1]
        )

    def launches(self, count, recorded, gap=10):
        return [e for n in range(count) for e in launch("k", gap * n, gap * n + 3, 1, n + 1)[0 if recorded(n) else 2 :]]

    def test_lost_kernels(self):
        self.write("t.json", kineto(self.launches(100, lambda n: n % 2)))
        self.assertIn("50 of the 100 launches", self.check("t.json", warns=["lost-kernels"])["lost-kernels"]["message"])
        self.write("t.json", kineto(self.launches(100, lambda n: n < 97)))
        self.check("t.json")

    def test_a_graphs_kernels_hide_no_lost_ones(self):
        graph = [span("g", 1, 0, "kernel", 0, 7, correlation=900)] * 300
        self.write("t.json", kineto(graph + self.launches(100, lambda n: n == 99)))
        self.check("t.json", warns=["lost-kernels"])

    def test_gpu_records_that_stop_early(self):
        graph = [span("g", 1, 0, "kernel", 0, 7, correlation=0)] * 100
        self.write("t.json", kineto(self.launches(100, lambda n: n < 40, gap=1000) + graph))
        self.assertIn("stop 59 ms before", self.check("t.json", warns=["lost-kernels"])["lost-kernels"]["message"])

    def test_a_merged_table_of_calls_is_not_expected_to_hold_kernels(self):
        self.write("100_hip_api_trace.csv", profiles.v3_api(profiles.dispatches(3)))
        self.check(".", warns=["no-gpu-records"])
        self.rocmerge(".", "-t", "api", "-o", "api.csv")
        self.check("api.csv")

    def test_kernels_launched_before_the_window(self):
        self.write(
            "t.json", kineto([span("k", n, 1, "kernel", 0, 7, correlation=n + 1) for n in range(50)] + training())
        )
        self.check("t.json")

    def test_graph_capture(self):
        calls = self.launches(100, lambda n: False)
        self.write("t.json", kineto([*calls, span("hipStreamIsCapturing", 0, 1, "cuda_runtime")]))
        self.check("t.json", warns=["no-gpu-records"])
        begin, end = (span(f"hipStream{mark}Capture", 0, 1, "cuda_runtime") for mark in ("Begin", "End"))
        for events, codes in [
            ([begin, *calls, end], []),
            ([*calls, end], []),
            ([begin, end, *calls], ["no-gpu-records"]),
        ]:
            self.write("t.json", kineto(events))
            self.timeline_by_every_route("t.json", findings=codes)

    def test_event_records_beside_kernels_are_no_event_timing(self):
        self.write("t.json", kineto(training() + [span("hipEventRecord", n, 1, "cuda_runtime") for n in range(20)]))
        self.check("t.json")

    def test_zero_counters(self):
        def check(values, warns):
            rows = profiles.dispatches(3, values)
            for row in rows:
                row.counters = {name: value if row.id == 3 else "0.000000" for name, value in values.items()}
            for name, text in [("wide.csv", profiles.v2(rows)), ("long.csv", profiles.v3_counters(rows))]:
                self.check(self.write(name, text), warns=warns)

        check({"SQ_WAVES": "0", "TCC_HIT": "5"}, ["zero-counters"])
        check({"GRBM_COUNT": "0.00000000e+00"}, ["zero-counters"])
        check({f"C{n}": "0" for n in range(12)}, ["zero-counters"])
        check({"SQ_WAVES": "0.5", "LDSBankConflict": "0"}, [])
        check({"LDSBankConflict": "0", "GDSInsts": "0"}, [])

    def test_a_pass_may_hold_only_zeros(self):
        rows = profiles.dispatches(3, ["SQ_WAVES"])
        self.write("in/pmc_1/results_100.csv", profiles.v2(rows))
        for row in rows:
            row.pid, row.counters = 200, {f"C{n}": "0" for n in range(12)}
        self.write("in/pmc_2/results_200.csv", profiles.v2(rows))
        self.check("in")
        self.check("in", "--passes", "stack")

    def test_bad_timestamps(self):
        for start, end, warns in [(0, 0, True), (900, 800, True), (800, 800, False)]:
            rows = profiles.dispatches(3)
            rows[1].start, rows[1].end = start, end
            self.check(self.write("a.csv", profiles.v2(rows)), warns=["bad-timestamps"] * warns)

    def test_passes_are_compared_whatever_is_written(self):
        for number, count in [(1, 4), (2, 3)]:
            self.write(
                f"in/pmc_{number}/n1/{number}_counter_collection.csv",
                profiles.v3_counters(profiles.dispatches(count, [f"C{number}"], pid=number)),
            )
        self.write("in/pmc_1/n1/1_agent_info.csv", profiles.v3_agents({2: 2}))
        self.check("in", warns=["unmatched-dispatches"])
        self.merge("in", "-t", "agents", "--check", status=3, findings=["unmatched-dispatches"])


class Copies(TrustCase):
    def setUp(self):
        super().setUp()
        self.files = [self.write(f"in/n1_500.{n}.pt.trace.json", kineto(training([n]), rank=0)) for n in (1, 2)]
        self.rocmerge("in", "-o", "all.json")

    def test_a_merged_file_beside_its_inputs_counts_once(self):
        self.assertEqual(len(self.timeline("all.json", "in", findings=["duplicate-source"]).names("kernel")), 4)

    def test_a_merged_file_beside_some_of_its_inputs_loses_nothing(self):
        merged = self.timeline("all.json", self.files[0])
        self.assertEqual(merged.names("kernel").count("gemm2"), 1)
        self.assertIn("there twice", merged.findings["duplicate-source"]["message"])

    def test_a_ranks_files_merged_apart_are_one_source_again(self):
        for number, path in enumerate(self.files):
            self.rocmerge(path, "-o", f"part{number}.json")
        self.assertEqual(len(self.timeline("part0.json", "part1.json", findings=[]).sources), 1)

    def test_salvage_says_that_the_base_time_is_lost(self):
        self.write("cut.json", kineto(training(), rank=1, metadata_last=True)[:1500])
        findings = self.check("cut.json", "--salvage", warns=["dropped-data"])
        self.assertIn("lost its base time", findings["dropped-data"]["message"])

    def test_an_empty_trace_keeps_its_rank(self):
        self.write("in/n1_501.1.pt.trace.json", kineto([], rank=1, world=2))
        self.assertRegex(
            self.check("in", warns=["empty-source", "no-gpu-records"])["empty-source"]["message"], "^rank 1"
        )

    def test_sglang_repeats_its_tp_rank_in_each_group(self):
        for group in range(2):
            self.write(f"sg/17-TP-0-DP-{group}.trace.json", kineto(training(pid=500 + group)))
        self.check("sg")


class Manners(TrustCase):
    def setUp(self):
        super().setUp()
        self.write_ranks(2, world=3)

    def test_a_warning_fails_only_a_check_and_the_output_is_written(self):
        self.assertIn("warning: missing-rank", self.rocmerge("in", "-o", "a.json").stderr)
        self.rocmerge("in", "-o", "b.json", "--check", status=3)
        self.assertEqual((self.dir / "a.json").read_bytes(), (self.dir / "b.json").read_bytes())
        self.assertEqual(self.rocmerge("in", "--check", status=3).stdout, b"")

    def test_allow(self):
        self.check("in", "--allow", "stale-file,missing-rank", notes=["missing-rank"])
        self.check("in", "--allow", "stale-file", warns=["missing-rank"])
        self.refuse("in", "--allow", "missing", says="no finding's code", status=2)

    def test_github_annotations(self):
        self.write("in/50%\nrank2.csv", "")
        lines = self.rocmerge("in", "-o", "a.json", env={"GITHUB_ACTIONS": "true"}).stderr.splitlines()
        annotations = [line for line in lines if line.startswith("::")]
        self.assertEqual(
            [line.split("::")[1] for line in annotations],
            ["warning title=rocmerge missing-rank", "warning title=rocmerge empty-source"],
        )
        self.assertIn("50%25\\x0arank2", annotations[1])
        self.assertNotIn("::", self.rocmerge("in", "-o", "a.json").stderr)

    def test_each_code_is_documented(self):
        codes = re.findall(r'\{"([a-z-]+)",\s+(?:true|false)', (ROOT / "src/model/findings.c").read_text())
        self.assertGreater(len(codes), 16)
        self.assertCountEqual(re.findall(r"(?m)^### `([a-z-]+)`", (ROOT / "docs/findings.md").read_text()), codes)
        self.check("in", "--allow", ",".join(codes))
