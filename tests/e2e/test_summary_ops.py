"""--summary=ops: each GPU record belongs to one operator."""

import json
import random
from collections import Counter
from decimal import Decimal

import profiles as p
from summaries import SummaryCase, by_name, call, kernel
from support import CORPUS, needs_corpus, read_bytes
from traces import RECORDED, nanoseconds, parse, span, training

GPU_TIME = ("kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset")


def gpu_time(folder):
    traces = (parse(read_bytes(path)) for path in folder.rglob("*.json*") if "capture_traces" not in path.parts)
    events = (event for trace in traces if "traceEvents" in trace for event in trace["traceEvents"])
    return sum(nanoseconds(event["dur"]) for event in events if event.get("cat") in GPU_TIME)


class Operators(SummaryCase):
    def ops(self, events, *args, columns=("SelfGpuNs",)):
        return by_name(self.summary_by_every_route("ops", self.write_ranks([events]), *args), *columns)

    def test_equal_pytorchs_own(self):
        table = self.summary_by_every_route("ops", RECORDED / "ddp4", "--by", "source")
        self.assertEqual(table.header[:5], ["Name", "Calls", "SelfCpuNs", "SelfGpuNs", "TotalGpuNs"])
        for rank, total in enumerate([1_991_291, 2_113_501, 1_865_405, 2_075_647]):
            own = json.loads((RECORDED / f"ddp4.expected/rank{rank}.json").read_text(), parse_float=Decimal)
            rows = [row for row in table.rows if row["Source_Rank"] == str(rank) and row["SelfGpuNs"] != "0"]
            found = {row["Name"]: int(row["SelfGpuNs"]) for row in rows}
            self.assertEqual(found, {name: nanoseconds(op["self_gpu_us"]) for name, op in own["operators"].items()})
            self.assertEqual(sum(found.values()), total)
            calls = {row["Name"]: int(row["Calls"]) for row in rows}
            self.assertEqual(calls, {name: op["calls"] for name, op in own["operators"].items()})

    def test_graph_kernels(self):
        found = by_name(self.summary("ops", RECORDED / "graph-launch"), "SelfGpuNs")
        self.assertEqual(found, {"(graph launch)": gpu_time(RECORDED / "graph-launch"), "ProfilerStep*": 0})

    @needs_corpus
    def test_real_traces_sum_to_their_gpu_time(self):
        for case in (
            "kineto-dlrm8",
            "kineto-rocm62-mi250",
            "kineto-vllm-capture",
            "kineto-2021-spans/resnet50_num_workers_0",
        ):
            table, total = self.summary("ops", CORPUS / case), gpu_time(CORPUS / case)
            self.assertEqual(sum(table.ints("SelfGpuNs")), total, case)
            self.assertLess(by_name(table, "SelfGpuNs").get("(unattributed)", 0), total / 100, case)
            for row in table.rows:
                self.assertTrue(0 <= int(row["SelfGpuNs"]) <= int(row["TotalGpuNs"]) <= total, row)
                self.assertGreaterEqual(int(row["SelfCpuNs"]), 0)

    @needs_corpus
    def test_profiles_without_operators(self):
        self.assertEqual(self.summary("ops", CORPUS / "v1-hip-trace")["Name"], ["(unattributed)"])
        self.assertNotIn("(before window)", self.summary("ops", CORPUS / "perfetto-rocprofsys")["Name"])

    def test_event_timed_traces_have_no_gpu_time(self):
        table = self.summary("ops", RECORDED / "event-timed", findings=["event-timed"])
        self.assertEqual(set(table["SelfGpuNs"] + table["TotalGpuNs"]), {""})
        self.assertIn("aten::mm", table["Name"])
        for kind in ("ops", "kernels"):
            self.assertIn(b"no true GPU time", self.rocmerge(RECORDED / "event-timed", f"--summary={kind}").stdout)

    def test_nesting(self):
        events = [
            span("outer", 0.5, 100, external_id=1),
            span("inner", 10, 30, external_id=2),
            span("inner", 12, 20, external_id=3),
            span("other thread", 10, 50, tid=501, external_id=4),
            call(15, 71),
            kernel("a", 200, 5, correlation=71, external_id=3),
            call(60, 72),
            kernel("b", 210, 7, "gpu_memcpy", correlation=72, external_id=1),
            kernel("outer", 200, 17, "gpu_user_annotation", external_id=1),
        ]
        self.assertEqual(
            self.ops(events, columns=("Calls", "SelfCpuNs", "SelfGpuNs", "TotalGpuNs")),
            {"outer": (1, 68000, 7000, 12000), "inner": (1, 28000, 5000, 5000), "other thread": (1, 50000, 0, 0)},
        )

    def test_each_way_to_an_operator_or_to_none(self):
        events = [
            span("named", 1, 5, external_id=1),
            span("around", 10, 30, external_id=2),
            *[call(12, 71), kernel("by id", 100, 1, correlation=71, external_id=1)],
            *[call(16, 72), kernel("by launch", 110, 2, correlation=72)],
            *[call(20, 73), kernel("unknown id", 120, 4, correlation=73, external_id=99)],
            *[call(24, 74, "hipGraphLaunch"), kernel("replayed", 130, 8, correlation=74)],
            kernel("earlier", 2, 16, correlation=5),
            *[call(12, 75, tid=501), kernel("other thread", 140, 32, correlation=75)],
            kernel("no id", 200, 64),
        ]
        self.assertEqual(
            self.ops(events),
            {"named": 1000, "around": 6000, "(graph launch)": 8000, "(before window)": 16000, "(unattributed)": 96000},
        )

    def test_external_ids_that_are_only_correlation_ids(self):
        events = [span("first", 1, 10, external_id=1), span("second", 20, 10, external_id=2)]
        events += [call(22, 1), kernel("k", 40, 3, correlation=1, external_id=1)]
        self.assertEqual(self.ops(events), {"first": 0, "second": 3000})

    def test_ids_that_repeat_in_a_later_recording(self):
        events = []
        for at, name, length in [(10, "early", 1), (1000, "late", 2)]:
            events += [span(name, at, 9, external_id=1), call(at + 1, 7)]
            events += [kernel("k", at + 20, length, correlation=7, external_id=1)]
        self.assertEqual(self.ops(events), {"early": 1000, "late": 2000})

    def test_whole_microseconds(self):
        events = [span("outer", 5, 20), span("instant", 10, 0), span("short", 15, 2)]
        events += [call(10, 1, length=3), kernel("a", 50, 1, correlation=1)]
        events += [call(16, 2, length=2), kernel("b", 60, 2, correlation=2)]
        self.assertEqual(
            self.ops(events, columns=("SelfCpuNs", "SelfGpuNs")),
            {"outer": (15000, 1000), "instant": (0, 0), "short": (1000, 2000)},
        )

    def test_random_trees_in_any_order(self):
        generator = random.Random(3)
        events, own, total, cpu = [], Counter(), Counter(), Counter()

        def grow(start, end, above):
            name, number = f"op{generator.randrange(6)}", len(events) + 1
            events.append(span(name, start, end - start, external_id=number))
            cpu[name] += end - start
            cuts = sorted(generator.sample(range(start + 1, end), 6)) if end - start > 40 else []
            for first, last in zip(cuts[::2], cuts[1::2], strict=True):
                cpu[name] -= last - first
                if generator.random() < 0.7:
                    grow(first, last, above | {name})
                    continue
                length, link = generator.randrange(1, 99), len(events) + 10**6
                named = {"external_id": number} if generator.random() < 0.5 else {}
                events.extend(
                    [call(first, link, length=last - first), kernel("k", last, length, correlation=link, **named)]
                )
                own[name] += length
                total.update(dict.fromkeys(above | {name}, length))

        for root in range(8):
            grow(1 + root * 10**5, (root + 1) * 10**5, set())
        generator.shuffle(events)
        self.assertEqual(
            self.ops(events, columns=("SelfCpuNs", "SelfGpuNs", "TotalGpuNs")),
            {name: (1000 * cpu[name], 1000 * own[name], 1000 * total[name]) for name in cpu},
        )

    def test_roctx_ranges_are_rocprofs_operators(self):
        rows = p.dispatches(3)
        ranges = [f'"MARKER_CORE_API","solve",100,101,90,{rows[0].start - 300},{rows[1].start}']
        self.write("in/n/100_kernel_trace.csv", p.v3_kernels(rows))
        self.write("in/n/100_hip_api_trace.csv", p.v3_api(rows))
        self.write("in/n/100_marker_api_trace.csv", p.v3_lines(p.V3_API, ranges))
        self.rocmerge("in", "-o", "m.json")
        for path in ("in", "m.json"):
            found = by_name(self.summary_by_every_route("ops", path), "SelfCpuNs", "SelfGpuNs")
            self.assertEqual(found, {"solve": (1100, 301 + 302), "(unattributed)": (0, 303)})

    def test_filters_do_not_move_gpu_time_to_another_operator(self):
        columns = ("Calls", "SelfGpuNs", "TotalGpuNs")
        one_step = {"aten::mm": (1, 30000, 30000), "forward": (1, 0, 30000), "ProfilerStep*": (1, 4000, 34000)}
        self.assertEqual(self.ops(training(), "--step", "2", columns=columns), one_step)
        self.assertEqual(self.ops(training([1]), "--category", "kernel", columns=columns), one_step)
        self.assertEqual(self.ops(training(), "--name", "late"), {"ProfilerStep*": 12000})
        for name in ("gemm", "aten::mm", "forward"):
            self.assertEqual(
                self.ops(training(), "--name", name), {"aten::mm": 90000, "forward": 0, "ProfilerStep*": 0}
            )
