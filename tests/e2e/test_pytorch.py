"""What today's PyTorch writes, and what other tools make of it."""

import json
import random

from summaries import SummaryCase, by_name, call, kernel
from support import TESTDATA, read_bytes
from traces import BASE, RECORDED, arrow, kineto, launch, span, training

CASES = TESTDATA / "faults"
SDK = {"rocprofiler-sdk_version": 1.1}


def with_masks(case):
    return CASES / case / "out", "--sources", CASES / case / "sources.csv"


def identities(result):
    return [(source["host"], source["rank"], source["pid"]) for source in result.report["sources"]]


class Hosts(SummaryCase):
    def test_host_name(self):
        table = self.merge(CASES / "kineto-host-name", "--check")
        self.assertEqual(identities(table), [("node7", 0, 700), ("node7", 1, 701)])

    def test_host_name_after_the_events(self):
        head = kineto(training(range(40)), rank=0)
        texts = [
            kineto(training(range(40)), rank=0, metadata_last=True, host_name="né7"),
            head[:-2] + ',"host_name":"né7"}',
        ]
        for text in texts:
            for name in ("other_500.1.pt.trace.json", "other_500.1.pt.trace.json.gz"):
                self.write(name, text)
                self.assertEqual(set(self.merge_by_every_route(name)["Source_Host"]), {"né7"})
                self.assertEqual(identities(self.timeline(name, "--host", "né7")), [("né7", 0, 500)])

    def test_host_name_that_is_no_text(self):
        self.write("a.json", kineto(training(), host_name=None))
        self.assertEqual(set(self.merge("a.json")["Source_Host"]), {"unknown"})


def copy(name, at, correlation, device):
    work = span(name, at + 5, 3, "gpu_memcpy", device, 1, device=device, stream=1, correlation=correlation)
    caller = call(at, correlation, "hipMemcpyWithStream")
    return [caller, arrow("s", correlation, caller), work, arrow("f", correlation, work)]


class Devices(SummaryCase):
    def test_node_ids_count_cpus(self):
        self.merge(*with_masks("kineto-node-ids"), "--check", findings=[])
        merged = self.timeline(CASES / "kineto-node-ids/out").path
        self.merge(merged, "--sources", CASES / "kineto-node-ids/sources.csv", "--check", findings=[])

    def test_node_ids_that_no_number_of_cpus_explains(self):
        for mask, gpus in [("3", [2]), ("0", [2, 3]), ("0,1", [2, 4])]:
            events = [event for gpu in gpus for event in launch("k", gpu, 10 * gpu, 5, gpu, gpu=gpu)]
            self.write("a.json", kineto(events, roctracer_version=4.1))
            self.write("masks.csv", f'file,HIP_VISIBLE_DEVICES\n*,"{mask}"\n')
            self.merge("a.json", "--sources", "masks.csv", findings=["bad-device-mask"])

    def test_copy_to_the_host(self):
        args = (*with_masks("kineto-copy-to-host"), "-t", "copies")
        self.assertEqual(self.merge_by_every_route(*args, findings=[]).ints("GPU_ID"), [2, 3])
        self.assertEqual(self.merge(*args, "--gpu", 2).ints("Source_Rank"), [0])

    def test_copy_to_the_host_lies_on_its_gpus_lane_and_stays_there(self):
        to_host = copy("Memcpy DtoH (Device -> Host)", 900, 99, 0)
        for events in (to_host + training(gpu=2), training(gpu=2) + to_host):
            self.write("a.json", kineto(events, **SDK))
            trace = self.timeline_by_every_route("a.json")
            self.assertEqual(sorted(trace.lanes(arg="lane").values()), ["CPU", "GPU 2"])
            self.assertEqual(trace.dangling(), [])
        for name in ("merged.json", "merged.pftrace", "merged.csv"):
            self.rocmerge("a.json", "-o", name)
            self.assertEqual(set(self.merge(name)["GPU_ID"]), {"", "2"}, name)

    def test_copy_to_the_host_from_one_of_several_gpus(self):
        events = training(gpu=2) + copy("Memcpy DtoH (Device -> Host)", 900, 99, 0) + training(range(4, 9), gpu=3)
        self.write("a.json", kineto(events, **SDK))
        self.assertEqual(self.merge_by_every_route("a.json", "-t", "copies")["GPU_ID"], [""])

    def test_copy_to_a_peer_shares_no_gpu(self):
        for rank in range(2):
            events = training(gpu=rank) + copy("Memcpy DtoD (Device -> Device)", 200, 99, 1 - rank)
            self.write(f"in/{rank}.json", kineto(events, rank=rank, host_name="n", **SDK))
        self.merge("in", findings=[])


class Categories(SummaryCase):
    def test_gpu_records_of_unknown_categories_are_no_operators(self):
        self.write(
            "a.json",
            kineto(
                [
                    span("aten::mm", 0, 20),
                    span("enqueue", 5, 2, "xpu_runtime", correlation=1),
                    kernel("gemm", 30, 40, "future_kernel", correlation=1, grid=[1, 1, 1]),
                    kernel("waiting", 20, 90, "future_sync", correlation=2),
                    kernel("Event Record", 80, 1, "cuda_event", correlation=3),
                    span("range", 30, 40, "cuda_profiler_range", 0, 0),
                ]
            ),
        )
        for name in ("a.json", "merged.json", "merged.pftrace", "merged.csv"):
            if name != "a.json":
                self.rocmerge("a.json", "-o", name)
            self.assertEqual(by_name(self.summary("ops", name), "SelfGpuNs"), {"aten::mm": 40_000}, name)


def sglang(event, rank):
    return event | {"pid": f"[TP{rank:02}] {event['pid']}"}


def trace_fuse(event, rank):
    if event.get("cat") in ("Trace", "python_function"):
        return None
    args = event.get("args", {}) | {"rank": rank, "pid_raw": event["pid"]}
    return event | {"args": args, "pid": event["pid"] + rank * 10**8 if type(event["pid"]) is int else event["pid"]}


# How each merger rewrites an event, and whether that tells the rank and the pid.
MERGERS = {
    "SGLang": (sglang, True, True),
    "TraceFuse": (trace_fuse, True, True),
    "prefix": (lambda event, rank: event | {"pid": f"rank_{rank}_{event['pid']}"}, True, True),
    "name": (lambda event, rank: event | {"pid": f"Rank {rank}"}, True, False),
    "number": (lambda event, rank: event | {"pid": rank}, False, False),
    "unchanged": (lambda event, _: event, False, True),
}


class MergedByOthers(SummaryCase):
    def join(self, merger, name="in/merged.json", ranks=range(4), mix=None):
        traces = [json.loads(read_bytes(path)) for path in sorted((RECORDED / "ddp4").iterdir())]
        traces.sort(key=lambda trace: trace["distributedInfo"]["rank"])
        events = [merger(event, rank) for rank in ranks for event in traces[rank]["traceEvents"]]
        events = list(filter(None, events))
        if mix:
            mix(events)
        self.write(name, json.dumps({"traceEvents": events, "distributedInfo": traces[0]["distributedInfo"]}))
        return name

    def gpu_time(self, *args, findings=None):
        """By source, and by operator."""
        ranks, operators = self.summary("ranks", *args, findings=findings), self.summary("ops", *args)
        return sorted(ranks.ints("GpuBusyNs")), {k: v for k, v in by_name(operators, "SelfGpuNs").items() if v}

    def test_sglang(self):
        table = self.summary_by_every_route("ops", CASES / "merged-by-another-tool", findings=[])
        self.assertEqual(identities(table), [("unknown", 0, 700), ("unknown", 1, 701)])
        self.assertEqual(by_name(table, "SelfGpuNs"), {"aten::mm": 1_400_000, "aten::embedding": 200_000})

    def test_each_merger_gives_what_the_traces_do(self):
        expected, who = self.gpu_time(RECORDED / "ddp4"), identities(self.merge(RECORDED / "ddp4"))
        for name, (merger, has_rank, has_pid) in MERGERS.items():
            with self.subTest(name):
                path = self.join(merger)
                self.assertEqual(self.gpu_time(path, findings=[]), expected)
                trace = self.timeline(path, findings=[])
                self.assertEqual([rank for _, rank, _ in identities(trace)], [0, 1, 2, 3] if has_rank else [-1] * 4)
                if has_pid:
                    self.assertCountEqual([pid for *_, pid in identities(trace)], [pid for *_, pid in who])
                self.assertEqual(list(trace.lanes(arg="lane").values()).count("GPU 0"), 4)

    def test_a_merge_beside_its_traces_counts_once(self):
        expected = self.gpu_time(RECORDED / "ddp4")
        for name, (merger, *_) in MERGERS.items():
            with self.subTest(name):
                self.join(merger)
                self.assertEqual(self.gpu_time("in", RECORDED / "ddp4", findings=["shared-gpu"]), expected)

    def test_a_merge_gives_the_ranks_whose_traces_are_gone(self):
        self.join(sglang, "in/merged-1.trace.json.gz")
        self.write("in/1-TP-0.trace.json.gz", read_bytes(min((RECORDED / "ddp4").iterdir())))
        self.assertEqual(self.gpu_time("in"), self.gpu_time(RECORDED / "ddp4"))

    def test_a_filtered_merge_beside_its_traces(self):
        self.join(lambda event, rank: "gemm" in event.get("name", "") and trace_fuse(event, rank))
        self.assertEqual(
            self.gpu_time("in", RECORDED / "ddp4", findings=["shared-gpu"]), self.gpu_time(RECORDED / "ddp4")
        )

    def test_labels_hold_in_any_order(self):
        path = self.join(sglang, mix=random.Random(1).shuffle)
        self.assertEqual(self.gpu_time(path), self.gpu_time(RECORDED / "ddp4"))

    def test_processes_that_cannot_be_told_apart(self):
        path = self.join(lambda event, _: event, mix=random.Random(1).shuffle)
        found = self.timeline_by_every_route(path, findings=["multiple-runs", "missing-rank"]).findings
        self.assertIn("mixes the events of several processes", found["multiple-runs"]["message"])

    def test_one_trace_in_any_order_is_one_source(self):
        path = self.join(lambda event, _: event, ranks=[0], mix=random.Random(1).shuffle)
        self.assertEqual(len(self.timeline(path).sources), 1)

    def test_containers_with_one_pid(self):
        end = {"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": 900}
        events = [event for n in range(1, 10) for event in [*launch("k", 5, 20, n, 1), span(f"op{n}", 0, 10), end]]
        for name in ("a.json", "a.json.gz"):
            self.write(name, kineto(events))
            table = self.summary_by_every_route("ops", name)
            self.assertEqual(by_name(table, "SelfGpuNs"), {f"op{n}": 1000 * n for n in range(1, 10)})

    def test_pipeline_stages_repeat_their_tp_rank(self):
        stages = [e | {"pid": f"[TP00-PP0{n}] {e['pid']}"} for n in range(2) for e in training(pid=500 + n)]
        self.write("a.json", kineto(stages, rank=0, world=2, metadata_last=True, host_name="first"))
        self.assertEqual(identities(self.timeline("a.json", findings=[])), [("unknown", 0, 500), ("unknown", 0, 501)])


class Overlong(SummaryCase):
    def check(self, kernels, warns):
        """Each kernel is a name, a start, a duration, a stream and a correlation id."""
        events = [kernel(name, at, length, stream=on, correlation=id) for name, at, length, on, id in kernels]
        self.write("a.json", kineto(events))
        header = (
            "Kind,Agent_Id,Queue_Id,Stream_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n"
        )
        rows = [
            f"KERNEL_DISPATCH,2,1,{on},{n},{name},{id},{BASE + 1000 * at},{BASE + 1000 * (at + length)}\n"
            for n, (name, at, length, on, id) in enumerate(kernels)
        ]
        self.write("1_kernel_trace.csv", header + "".join(rows))
        expected = ["bad-timestamps"] * warns
        for name in ("a.json", "1_kernel_trace.csv"):
            self.merge_by_every_route(name, findings=expected)
            self.rocmerge(name, "--check", status=3 * warns)
            for merged in ("merged.json", "merged.pftrace", "merged.csv"):
                self.rocmerge(name, "-o", merged)
                self.merge(merged, findings=expected)

    @staticmethod
    def later(name="other", count=30, stream=1, launch=None):
        return [(name, 200_000 + 100 * n, 10, stream, launch or 100 + n) for n in range(count)]

    def test_a_recorded_case(self):
        found = self.timeline_by_every_route(CASES / "overlong-kernel", findings=["bad-timestamps"]).findings
        self.assertRegex(found["bad-timestamps"]["message"], "^rank 0.*vec_add claims 900 ms.* 16 later kernels")

    def test_other_calls_before_it_or_after_it(self):
        self.check([("k", 1, 10, 1, 1), ("k", 100, 900_000, 1, 2), *self.later()], True)
        self.check([("k", 1, 900_000, 1, 1), ("k", 100, 900_000, 1, 2), *self.later("k")], True)

    def test_persistent_kernels(self):
        self.check([("k", 100, 900_000, 1, 2), *self.later()], False)
        self.check([("k", 1, 90_000, 1, 1), ("k", 100_000, 900_000, 1, 2), *self.later()], False)

    def test_kernels_that_rightly_run_meanwhile(self):
        for others in (self.later(stream=2), self.later(launch=2), self.later(count=3)):
            self.check([("k", 1, 10, 1, 1), ("k", 100, 900_000, 1, 2), *others], False)
