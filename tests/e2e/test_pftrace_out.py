"""Writing Perfetto traces, as Perfetto's trace processor reads them, and merging them again."""

import gzip
import json
import random
import zlib
from collections import Counter

import profiles
from perfetto import IMPORT_ERRORS, fields, needs_perfetto, query
from pftrace import contents
from support import CORPUS, SCOPE, TESTDATA, needs_corpus
from traces import RECORDED, TraceCase, absolute, essence, kineto, launch, read_trace, span, training

MARKER = "planted-secret-7f3a"
LANES = (
    "select distinct pid, process.name, tid, thread.name from slice join thread_track on thread_track.id = track_id"
    " join thread using (utid) join process using (upid)"
)


def inflate(data):
    """The trace's packets, with each deflated one replaced by what it holds."""
    for _, packet in fields(data):
        inner = dict(fields(packet)).get(50)
        yield from inflate(zlib.decompress(inner)) if inner else [packet]


def unusual_events():
    def event(phase, at, name, **members):
        return {"ph": phase, "cat": "c", "name": name, "pid": 500, "tid": 500, "ts": at} | members

    return [
        span(
            'say "é"\n',
            0,
            10.001,
            text='a"\\b',
            low=-5,
            huge=2**70,
            real=0.1,
            yes=True,
            none=None,
            dims=[[1], {"a": 2}],
        ),
        span("empty", 1, 0),
        event("B", 20, "open"),
        event("i", 21, "thread", s="t"),
        event("i", 22, "global", s="g"),
        event("E", 23, "open"),
        event("b", 24, "async", id=5),
        event("e", 25, "async", id=5),
        span("from", 30, 1.5) | {"bind_id": 9, "flow_out": True},
        span("to", 40, 1) | {"bind_id": 9, "flow_in": True},
        event("C", 50, "memory", args={"used": 3, "free": 0.5}),
    ]


class PerfettoCase(TraceCase):
    def pftrace(self, *args, name="merged.pftrace", **options):
        self.rocmerge(*args, "-o", self.scratch / name, **options)
        return self.scratch / name

    def assert_same_as_json(self, *args):
        timeline = self.timeline(*args)
        found = contents(self.pftrace(*args))
        self.assertEqual(found, contents(timeline.path, timeline.top["baseTimeNanoseconds"]))
        return found


@needs_perfetto
class InPerfetto(PerfettoCase):
    def test_recorded_slices_are_exact_to_the_nanosecond(self):
        recorded = [event for path in (RECORDED / "ddp4").glob("*.gz") for event in read_trace(path).events]
        expected = Counter((e["time"], e["length"] or 0, e["name"]) for e in recorded if e["ph"] in "Xi")
        found = contents(self.pftrace(RECORDED / "ddp4"))
        self.assertEqual(Counter(row[:3] for row in found["slices"].elements()), expected)
        timeline = self.timeline(RECORDED / "ddp4")
        self.assertEqual(found["flows"].total(), contents(timeline.path)["flows"].total())

    @needs_corpus
    def test_real_traces_are_the_same_as_in_json(self):
        found = self.assert_same_as_json(CORPUS / "kineto-dlrm8")
        self.assertEqual((found["slices"].total(), found["flows"].total()), (19_805, 2_116))
        self.assert_same_as_json(CORPUS / "v1-hip-trace")

    def test_every_phase_is_the_same_as_in_json(self):
        self.write(
            "t.json", kineto([e | {"dur": int(e["dur"])} if "dur" in e else e for e in unusual_events()], start=0)
        )
        found = self.assert_same_as_json("t.json")
        self.assertEqual([found[kind].total() for kind in found], [8, 1, 2])

    def test_tables_give_kernels_and_arrows(self):
        rows = profiles.dispatches(5)
        self.write("in/100_kernel_trace.csv", profiles.v3_kernels(rows))
        self.write("in/100_hip_api_trace.csv", profiles.v3_api(rows))
        found = contents(self.pftrace("in"))
        kernels = sorted(row[:3] for row in found["slices"] if row[3] == "kernel")
        self.assertEqual(kernels, [(d.start, d.end - d.start, d.name) for d in rows])
        self.assertEqual(sorted(row[2:] for row in found["flows"]), [(d.start, d.name) for d in rows])

    def test_lanes_are_named_and_args_are_kept(self):
        for rank in range(2):
            self.write(
                f"in/rank{rank}.json", kineto(launch("k", 1, 5, 1.5, 3, grid=[4, 1], share=0.25, note="é"), rank)
            )
        lanes, args = query(
            self.pftrace("in"),
            LANES,
            "select key, display_value from args join slice using (arg_set_id)"
            " where name = 'k' and key glob 'debug.*' and extract_arg(arg_set_id, 'debug.correlation') > 3",
        )
        threads = [(1, "GPU 0", 7, "stream 7"), (2, "CPU", 500, "thread 500")]
        self.assertCountEqual(lanes, [(1000 * r + k, f"rank {r} {p}", *t) for r in range(2) for k, p, *t in threads])
        expected = {"grid[0]": 4, "grid[1]": 1, "share": 0.25, "note": "é", "device": 0, "stream": 7}
        self.assertEqual(dict(args), {f"debug.{k}": str(v) for k, v in (expected | {"correlation": SCOPE + 3}).items()})

    def test_slices_that_touch_keep_their_lengths_in_any_order(self):
        events = [span("next", 5.005, 2.002), span("child", 0, 1.001), span("parent", 0, 5.005), span("whole", 0, 9)]
        self.write("t.json", kineto(events))
        found = contents(self.pftrace("t.json"))["slices"]
        expected = [(5.005, 2002, "next", 1), (0, 1001, "child", 2), (0, 5005, "parent", 1), (0, 9000, "whole", 0)]
        self.assertEqual(found, Counter((absolute(at), n, name, "cpu_op", depth) for at, n, name, depth in expected))

    def test_an_annotation_that_crosses_python_frames_keeps_its_length(self):
        frames = [span("__enter__", 0, 2.001, "python_function"), span("__exit__", 8, 3, "python_function")]
        self.write("t.json", kineto([span("range", 1, 8.002, "user_annotation"), *frames]))
        found = contents(self.pftrace("t.json"))["slices"]
        self.assertCountEqual([row[1:3] for row in found], [(2001, "__enter__"), (8002, "range"), (3000, "__exit__")])

    def test_arrows_that_come_long_before_their_kernels_find_them(self):
        launches = [launch(f"k{n}", 10 * n, 10 * n + 5, 1.001, n + 1) for n in range(2000)]
        kernels, ends, calls, starts = zip(*launches, strict=True)
        for rank in range(2):
            self.write(f"in/rank{rank}.json", kineto([*ends, *calls, *starts, *kernels], rank))
        found = contents(self.pftrace("in"))["flows"]
        arrows = [(absolute(10 * n), "hipLaunchKernel", absolute(10 * n + 5), f"k{n}") for n in range(2000)]
        self.assertEqual(found, Counter(arrows * 2))

    def test_filters_apply(self):
        self.write("t.json", kineto(training(), start=0))
        found = self.assert_same_as_json("t.json", "--step", "2", "--category", "kernel")
        self.assertCountEqual([row[2] for row in found["slices"]], ["gemm2", "late2"])

    def test_negative_times_are_moved_up_and_come_back(self):
        self.write("t.json", json.dumps([span("early", -5, 1.5), span("late", 3, 1)]))
        path = self.pftrace("t.json")
        self.assertEqual(query(path, "select max(ts) - min(ts) from slice", IMPORT_ERRORS), [[(8000,)], []])
        self.assertEqual([event["time"] for event in self.timeline(path).slices], [-5000, 3000])


class Bytes(PerfettoCase):
    def test_bytes_depend_on_neither_threads_nor_destination(self):
        folder = RECORDED / "ddp4"
        data = self.pftrace(folder, "-j", 1).read_bytes()
        for threads, env in (2, {}), (7, {"ROCMERGE_PORTABLE": "1"}), (3, {"ROCMERGE_ROUTE": "survey"}):
            self.assertTrue(self.pftrace(folder, "-j", threads, env=env).read_bytes() == data, env)
        self.assertTrue(self.rocmerge(folder, "--format", "perfetto").stdout == data)
        self.assertTrue(gzip.decompress(self.pftrace(folder, name="m.pftrace.gz").read_bytes()) == data)
        self.assertLess(3 * len(data), len(self.timeline(folder).data))

    def test_names_are_interned(self):
        self.write("t.json", kineto([span("a_long_name", n, 0.5, a_long_key=n) for n in range(100)]))
        text = b"".join(inflate(self.pftrace("t.json").read_bytes()))
        self.assertEqual((text.count(b"a_long_name"), text.count(b"a_long_key")), (1, 1))

    def test_matches_of_every_length_and_distance_inflate(self):
        rng = random.Random(1)
        noise = "".join(chr(rng.randrange(35, 92) if n % 9 else rng.randrange(161, 900)) for n in range(40_000))
        texts = [noise[:n] * 2 + noise[-n:] for n in [*range(1, 300), *range(300, 40_000, 1700)]] + ["a" * 600_000]
        self.write("t.json", kineto([span("op", n, 1, text=text) for n, text in enumerate(texts)]))
        packets = [dict(fields(packet)) for packet in inflate(self.pftrace("t.json").read_bytes())]
        found = [dict(fields(dict(fields(packet[11]))[4]))[6].decode() for packet in packets if 11 in packet]
        self.assertTrue(found == texts)

    def test_report_names_the_format(self):
        self.write("t.json", kineto(training()))
        self.pftrace("t.json", "--report", "r.json")
        self.assertEqual(json.loads((self.dir / "r.json").read_text())["output"]["format"], "perfetto")
        self.rocmerge("t.json", "-o", "m.pftrace", "--table", "events", status=2)

    def test_no_environment_or_command_line_is_copied(self):
        command = {"ph": "M", "name": "process_command_line", "pid": 500, "tid": 0, "args": {"argv": MARKER}}
        self.write("t.json", kineto([*training(), command], env={"TOKEN": MARKER}, command=MARKER))
        self.assertNotIn(MARKER.encode(), b"".join(inflate(self.pftrace("t.json").read_bytes())))


class LaneOrder(PerfettoCase):
    def shown(self, path):
        """The names of the processes and their threads, in the order in which Perfetto shows them from v57 on.

        It orders by rank only if the root track says so, and keeps the first descriptor of each track.
        """
        first, names = {}, {}
        for packet in map(dict, map(fields, inflate(path.read_bytes()))):
            track, event = dict(fields(packet.get(60, b""))), dict(fields(packet.get(11, b"")))
            self.assertTrue(not event or event[11] in first, "an event comes before its track")
            if track:
                first.setdefault(track[1], track)
                names[track[1]] = dict(fields(track.get(3, b""))).get(6) or dict(fields(track.get(4, b""))).get(5)
        self.assertEqual(first[0], {1: 0, 19: 1, 20: 1})

        def in_order(kind, parent):
            lanes = [uuid for uuid, track in first.items() if kind in track and track.get(5) == parent]
            return sorted(lanes, key=lambda uuid: ((first[uuid][12] + 2**63) % 2**64, uuid))

        return [
            (names[uuid].decode(), [names[each].decode() for each in in_order(4, uuid)]) for uuid in in_order(3, None)
        ]

    def test_the_cpu_then_gpus_and_threads_by_number_rank_by_rank(self):
        def kernel(gpu, stream, at):
            return span("k", at, 5, "kernel", device=gpu, stream=stream) | {"pid": gpu, "tid": stream}

        events = [span("profiler", 0, 50, "Trace") | {"pid": "Spans", "tid": "PyTorch Profiler"}]
        events += [kernel(10, 7, 1), kernel(2, 20, 1), kernel(2, 3, 1), kernel(2, 3, 2)]
        events += [span("op", 1, 1) | {"tid": tid} for tid in (900, 500, -4)]
        for rank in range(11):
            self.write(f"in/rank{rank}.json", kineto(events, rank))
        lanes = [
            ("CPU", ["thread -4", "thread 500", "thread 900"]),
            ("GPU 2", ["stream 3", "stream 3 (overlap 1)", "stream 20"]),
            ("GPU 10", ["stream 7"]),
            ("Spans", ["PyTorch Profiler"]),
        ]
        expected = [(f"rank {rank} {name}", threads) for rank in range(11) for name, threads in lanes]
        for env in {}, {"ROCMERGE_BLOCK_SIZE": "257"}:
            merged = self.pftrace("in", env=env)
            self.assertEqual(self.shown(merged), expected)
            self.assertEqual(self.shown(self.pftrace(merged, name="again.pftrace", env=env)), expected)

    def assert_ordered_as_the_json(self, profile):
        timeline = self.timeline(profile)
        names, places = timeline.lanes("process_name", "name"), timeline.lanes("process_sort_index", "sort_index")
        threads, indexes = timeline.lanes("thread_name", "name"), timeline.lanes("thread_sort_index", "sort_index")
        in_order = sorted(threads, key=lambda lane: (indexes[lane], lane))
        expected = [
            (names[process], [threads[lane] for lane in in_order if lane[0] == process])
            for process in sorted(names, key=places.get)
        ]
        merged = self.pftrace(profile)
        self.assertEqual(self.shown(merged), expected)
        self.assertEqual(self.shown(self.pftrace(merged, name="again.pftrace")), expected)

    def test_recorded_traces(self):
        for profile in RECORDED / "ddp4", RECORDED / "jax", TESTDATA / "mpi-2-ranks":
            self.assert_ordered_as_the_json(profile)

    @needs_corpus
    def test_real_traces(self):
        for name in "kineto-rocm62-mi250", "kineto-sglang-decode", "perfetto-rocprofsys", "v1-hip-trace":
            self.assert_ordered_as_the_json(CORPUS / name)


class MergingAgain(PerfettoCase):
    def assert_same_timeline(self, found, expected):
        def events(trace):
            return sorted(((e["pid"], e["tid"], *essence(e)) for e in trace.events), key=lambda row: repr(row[:-1]))

        self.assertEqual(found.sources, expected.sources)
        self.assert_same_rows(events(found), events(expected))
        for kind, arg in ("process_name", "name"), ("thread_name", "name"), ("thread_sort_index", "sort_index"):
            self.assertEqual(found.lanes(kind, arg), expected.lanes(kind, arg))

    def test_it_holds_what_the_json_does(self):
        expected = self.timeline(RECORDED / "ddp4")
        self.assert_same_timeline(self.timeline(self.pftrace(RECORDED / "ddp4", name="m.pftrace.gz")), expected)

    def test_merges_compose(self):
        for rank in range(9):
            self.write(f"in/node{rank % 2}_500.{rank}.pt.trace.json", kineto(training(), rank))
        parts = [self.pftrace("in", "--rank", ranks, name=f"{ranks}.pftrace") for ranks in ("0,8", "1-7")]
        self.assert_same_timeline(self.timeline_by_every_route(*parts), self.timeline("in"))
        self.assertEqual(self.merge(*parts, "-t", "dispatches").data, self.merge("in", "-t", "dispatches").data)

    def test_values_come_back_as_they_were(self):
        events = [event for event in unusual_events() if event["ph"] not in "BEC"]
        events.append(span("frame", 60, 1.5, "python_function"))
        self.write("t.json", kineto(events))
        found, expected = self.timeline(self.pftrace("t.json")), self.timeline("t.json")
        self.assert_same_timeline(found, expected)
        for key in "s", "bind_id", "flow_in", "flow_out":
            self.assertEqual([event.get(key) for event in found.events], [event.get(key) for event in events])

    def test_a_rerun_skips_its_own_output(self):
        self.write("in/t.json", kineto(training()))
        runs = []
        for name in "a", "a", "b":
            self.rocmerge("in", "-o", f"in/{name}.pftrace")
            runs.append((self.dir / f"in/{name}.pftrace").read_bytes())
        self.assertEqual(len(set(runs)), 1)

    def test_joined_outputs_are_refused(self):
        self.write("t.json", kineto(training()))
        data = self.pftrace("t.json").read_bytes()
        self.write("twice.pftrace", data * 2)
        self.refuse("twice.pftrace", says=f"at byte {len(data)}, a trace is appended")
