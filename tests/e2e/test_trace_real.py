"""Real traces: the counts, every event, and what Perfetto makes of the result."""

from collections import Counter

from perfetto import IMPORT_ERRORS, needs_perfetto, query
from support import CORPUS, needs_corpus, read_table
from traces import RECORDED, Trace, TraceCase, essence, read_trace

FLOWS_BETWEEN_SOURCES = """
    select count(*) from flow
    join slice a on a.id = slice_out join thread_track ta on ta.id = a.track_id
    join thread ha on ha.utid = ta.utid join process pa on pa.upid = ha.upid
    join slice b on b.id = slice_in join thread_track tb on tb.id = b.track_id
    join thread hb on hb.utid = tb.utid join process pb on pb.upid = hb.upid
    where pa.pid / 1000 != pb.pid / 1000"""


class RealTraces(TraceCase):
    def check(self, folder, sources, slices, kernels):
        merged = self.timeline(folder)
        found = len(merged.sources), len(merged.slices), len(merged.names("kernel") + merged.names("Kernel"))
        self.assertEqual(found, (sources, slices, kernels))
        self.assert_keeps_every_event(merged, folder)
        return merged

    def test_ddp4(self):
        merged = self.check(RECORDED / "ddp4", 4, 10_500, 948)
        gpu_time = Counter()
        for event in merged.slices:
            gpu_time[event["source"]] += event["length"] * (event["cat"] in ("kernel", "gpu_memcpy", "gpu_memset"))
        self.assertEqual(list(gpu_time.values()), [1_991_291, 2_113_501, 1_865_405, 2_075_647])
        self.assertEqual(
            [(s["host"], s["rank"], s["pid"]) for s in merged.sources], [("node0", n, 630 + n) for n in range(4)]
        )

    def test_other_recordings(self):
        self.check(RECORDED / "ddp4-straggler", 4, 10_456, 948)
        self.check(RECORDED / "ddp4-no-gpu-records", 4, 9_807, 711)
        self.check(RECORDED / "graph-launch", 4, 116, 36)
        self.check(RECORDED / "event-timed", 2, 74, 0)
        self.check(RECORDED / "legacy-export", 2, 18, 0)

    def test_odd_names_survive(self):
        merged = self.timeline_by_every_route(RECORDED / "odd-names")
        self.assertIn("repaired-input", merged.findings)
        table = self.merge(RECORDED / "odd-names", "--raw-text")
        for name in ['say "hi"', "=1+1", "</script><b>x", "a,b;c"]:
            self.assertEqual(merged.names("user_annotation").count(name), 4)
            self.assertEqual(table.pick("Category", "Name").count(("user_annotation", name)), 4)

    @needs_corpus
    def test_dlrm8(self):
        merged = self.check(CORPUS / "kineto-dlrm8", 8, 19_789, 2_104)
        self.assertEqual({source["host"] for source in merged.sources}, {"unknown"})

    @needs_corpus
    def test_rocm(self):
        self.check(CORPUS / "kineto-rocm62-mi250", 1, 113, 14)
        self.check(CORPUS / "kineto-vllm-capture", 1, 128_400, 432)

    @needs_corpus
    def test_2021(self):
        self.check(CORPUS / "kineto-2021-spans" / "resnet50_num_workers_0", 1, 89_332, 17_544)

    @needs_corpus
    def test_rocprof_trace_has_its_kernel_once(self):
        merged = self.check(CORPUS / "v1-hip-trace", 1, 609, 0)
        self.assertEqual(sum(name.startswith("mat_mult") for name in merged.names()), 1)
        columns = "Kernel_Name", "Start_Timestamp", "End_Timestamp", "Grid_Size", "GPU_ID", "Source_PID"
        from_trace = self.merge(CORPUS / "v1-hip-trace" / "result.json", "-t", "dispatches")
        self.assertEqual(from_trace.pick(*columns), self.merge(CORPUS / "v1-hip-trace").pick(*columns))

    @needs_corpus
    def test_one_runs_perfetto_trace_gives_the_tables_of_its_csv_files(self):
        for table, name in [("api", "Function"), ("copies", "Direction")]:
            columns = name, "Correlation_ID", "Start_Timestamp", "End_Timestamp"
            found = self.merge_by_every_route(CORPUS / "perfetto-rocprofv3", "-t", table).pick(*columns)
            files = (CORPUS / "v3-systrace").glob("*_api_trace.csv" if table == "api" else "*_copy_trace.csv")
            recorded = [row for path in files for row in read_table(path).pick(name, "Correlation_Id", *columns[2:])]
            self.assertCountEqual(found, recorded)

    @needs_corpus
    def test_one_run_as_perfetto_and_as_csv_counts_once(self):
        both = CORPUS / "perfetto-rocprofv3", CORPUS / "v3-systrace"
        merged = self.timeline(*both, findings=[])
        self.assertEqual((len(merged.sources), len(merged.slices)), (1, 1 + 729 + 3 + 18))
        self.assertEqual(len(self.merge(*both)), 1)

    @needs_corpus
    def test_a_perfetto_trace_gives_what_a_lone_kernel_trace_lacks(self):
        for path in (
            CORPUS / "perfetto-rocprofv3/output_results.pftrace",
            CORPUS / "v3-systrace/output_kernel_trace.csv",
        ):
            self.write(f"in/{path.name}", path.read_bytes())
        self.assertEqual((len(self.timeline("in").slices), len(self.merge("in"))), (1 + 729 + 3, 1))
        self.write("in/output_hip_api_trace.csv", (CORPUS / "v3-systrace/output_hip_api_trace.csv").read_bytes())
        self.assertIn("only some of its records", self.timeline("in").stderr)

    @needs_corpus
    def test_unclosed_array(self):
        path = CORPUS / "other-tau" / "trace.json"
        recorded = Trace(path.read_bytes().rstrip().rstrip(b",") + b"]")
        self.assertEqual(
            list(map(essence, self.timeline(path, findings=[]).events)), list(map(essence, recorded.events))
        )
        self.assertEqual(len(self.merge(path)), len(recorded.events) // 2)


@needs_perfetto
class InPerfetto(TraceCase):
    def load(self, *args):
        counts = "select count(*) from slice", "select count(*) from flow", FLOWS_BETWEEN_SOURCES
        *numbers, errors = query(self.timeline(*args).path, *counts, IMPORT_ERRORS)
        return [rows[0][0] for rows in numbers], errors

    @needs_corpus
    def test_dlrm8_is_whole(self):
        self.assertEqual(self.load(CORPUS / "kineto-dlrm8"), ([19_805, 2_116, 0], []))

    @needs_corpus
    def test_system_trace_loses_no_slice(self):
        self.assertEqual(self.load(CORPUS / "v3-systrace"), ([1 + 729 + 3 + 18, 4, 0], []))

    @needs_corpus
    def test_arrows_that_precede_their_slices_survive(self):
        path = CORPUS / "kineto-vllm-capture" / "graph_execution.json.gz"
        same_launch = """
            select extract_arg(a.arg_set_id, 'args.correlation') = extract_arg(b.arg_set_id, 'args.correlation')
            from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"""
        starts = sum(event["ph"] == "s" for event in read_trace(path).flows)
        self.assertEqual(query(self.timeline(path).path, same_launch, IMPORT_ERRORS), [[(1,)] * starts, []])

    def test_each_rank_keeps_its_arrows(self):
        flows = sum(query(path, "select count(*) from flow")[0][0][0] for path in (RECORDED / "ddp4").iterdir())
        self.assertEqual(self.load(RECORDED / "ddp4"), ([10_500 + 8, flows, 0], []))
