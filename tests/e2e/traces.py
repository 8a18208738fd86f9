"""Writes PyTorch's traces, and reads any Chrome trace with Python's json."""

import json
from collections import Counter
from decimal import Decimal

from support import ROUTES, SCOPE, TESTDATA, Case, read_bytes

RECORDED = TESTDATA / "traces"
BASE = 1_790_857_026_000_000_000
# In microseconds after the base. With three decimals, that is more digits than a double holds.
START = 73_359_439_716_000
LINKS = ("correlation", "External id", "external id", "wait_on_cuda_event_record_corr_id")


def refuse_constant(word):
    raise ValueError(f"{word} is not JSON")


def parse(data):
    return json.loads(data.decode(), parse_float=Decimal, parse_constant=refuse_constant)


def nanoseconds(micros):
    return int((Decimal(micros) * 1000).to_integral_value())


class Trace:
    """Each event gets `time` and `length` in nanoseconds; those of a merged trace get their `source`."""

    def __init__(self, data):
        self.data = data
        self.top = parse(data)
        self.top = {"traceEvents": self.top} if isinstance(self.top, list) else self.top
        self.sources = self.top.get("rocmerge", {}).get("sources")
        everything = [event for event in self.top["traceEvents"] if event]
        self.metadata = [event for event in everything if event["ph"] == "M"]
        self.events = [event for event in everything if event["ph"] != "M"]
        for event in self.events:
            event["time"] = self.top.get("baseTimeNanoseconds", 0) + nanoseconds(event["ts"])
            event["length"] = nanoseconds(event["dur"]) if "dur" in event else None
            event["source"] = event["pid"] // 1000 if self.sources else None
        self.slices = [event for event in self.events if event["ph"] == "X"]
        self.flows = [event for event in self.events if event["ph"] in "stf"]

    def names(self, category=None):
        return [event["name"] for event in self.slices if category in (None, event.get("cat"))]

    def lanes(self, kind="process_name", arg="name"):
        key = (lambda e: e["pid"]) if kind.startswith("process") else (lambda e: (e["pid"], e["tid"]))
        return {key(event): event["args"][arg] for event in self.metadata if event["name"] == kind}

    def dangling(self):
        """The arrows' ends that lack a partner, or a slice to lie on."""
        ends = Counter((e["cat"], e["id"], e["ph"] == "s") for e in self.flows)
        return [
            e
            for e in self.flows
            if not ends[e["cat"], e["id"], e["ph"] != "s"]
            or not any(
                (s["pid"], s["tid"]) == (e["pid"], e["tid"]) and s["time"] <= e["time"] <= s["time"] + s["length"]
                for s in self.slices
            )
        ]


def read_trace(path):
    return Trace(read_bytes(path))


def essence(event, source=None):
    """What a merge must keep. With `source`, an input event's ids become what the output must have."""
    args = dict(event.get("args", {}))
    flow = event.get("id")
    if source is not None:
        args |= {key: source * SCOPE + args[key] for key in LINKS if args.get(key, 0) > 0}
        flow = None if flow is None else source * SCOPE + flow
    return event["ph"], event.get("name"), event.get("cat"), event["time"], event["length"], flow, args


def span(name, at, length, cat="cpu_op", pid=500, tid=500, **args):
    args = {key.replace("external_id", "External id"): value for key, value in args.items()}
    return {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": at, "dur": length, "args": args}


def arrow(phase, number, on, cat="ac2g"):
    end = {"ph": phase, "id": number, "pid": on["pid"], "tid": on["tid"], "ts": on["ts"], "cat": cat, "name": cat}
    return end | ({"bp": "e"} if phase == "f" else {})


def launch(name, at, runs_at, length, correlation, pid=500, gpu=0, stream=7, call="hipLaunchKernel", **args):
    """A kernel and its launch, each with its end of the arrow, in PyTorch's order."""
    args |= {"device": gpu, "stream": stream, "correlation": correlation}
    kernel = span(name, runs_at, length, "kernel", gpu, stream, **args)
    launcher = span(call, at, 2, "cuda_runtime", pid, pid, correlation=correlation)
    return [kernel, arrow("f", correlation, kernel), launcher, arrow("s", correlation, launcher)]


def training(steps=(1, 2, 3), pid=500, gpu=0):
    """Steps of 100 us. The second kernel of each runs only during the next step."""
    events = []
    for step in steps:
        at = 100 * step
        events += [
            span(f"ProfilerStep#{step}", at, 100, "user_annotation", pid, pid),
            span("forward", at + 5, 40, "user_annotation", pid, pid),
            span("aten::mm", at + 10, 20, "cpu_op", pid, pid, external_id=step),
            *launch(f"gemm{step}", at + 15, at + 40, 30, 10 * step, pid, gpu, external_id=step),
            *launch(f"late{step}", at + 90, at + 110, 4, 10 * step + 1, pid, gpu),
        ]
    return events


def kineto(events, rank=None, world=None, metadata_last=False, start=START, **metadata):
    """A trace's text, an event a line. Times count from `start`, and have three decimals, as PyTorch's do."""

    def line(event):
        timed = event | {
            key: f"@{Decimal(str(event[key])) + start * (key == 'ts'):.3f}@" for key in ("ts", "dur") if key in event
        }
        return json.dumps(timed).replace('"@', "").replace('@"', "")

    late = {"baseTimeNanoseconds": BASE} | metadata
    if rank is not None:
        late["distributedInfo"] = {"backend": "nccl", "rank": rank} | ({"world_size": world} if world else {})
    members = [json.dumps(late)[1:-1], '"traceEvents": [\n' + ",\n".join(map(line, events)) + "\n]"]
    return '{"schemaVersion": 1,\n' + ",\n".join(members[:: -1 if metadata_last else 1]) + "}\n"


def absolute(micros):
    return BASE + nanoseconds(START + Decimal(str(micros)))


class TraceCase(Case):
    def timeline(self, *args, findings=None, **options):
        """The merged Trace, with the run's `report`, `findings` and `stderr`. Its file is `path`."""
        output, report = self.scratch / "merged.json", self.scratch / "timeline-report.json"
        trace = self.written(read_trace, output, report, args, findings, options)
        trace.path = output
        return trace

    def timeline_by_every_route(self, *args, **options):
        trace = self.timeline(*args, **options)
        for threads, env in ROUTES:
            other = self.timeline(*args, "-j", threads, env=env, **options)
            self.assert_same_bytes(other.data, trace.data, env)
            self.assertEqual(other.findings, trace.findings, env)
        piped = self.rocmerge("-f", "json", *args, status=options.get("status", 0))
        self.assert_same_bytes(piped.stdout, trace.data, "in a pipe")
        return trace

    def refuse_timeline(self, *args, **options):
        return self.refuse("-f", "json", *args, **options)

    def assert_keeps_every_event(self, merged, folder):
        for source in merged.sources:
            recorded = [event for name in source["files"] for event in read_trace(folder / name).events]
            found = [essence(event) for event in merged.events if event["source"] == source["id"]]
            expected = [essence(event, source["id"]) for event in recorded]
            # Only the ends of arrows may move, to follow their slices.
            for events in (found, expected):
                events.sort(key=lambda event: (event[0] == "f", event[0] == "f" and str(event)))
            self.assert_same_rows(found, expected, source["files"])
