"""What outputs make of the drift that --align collectives finds."""

from collections import Counter

from support import read_table
from traces import TraceCase, kineto, launch, span

ALIGN = ["--align", "collectives"]
PPM = 80
STEPS = 300


def steps(rank):
    """A step every 200 ms, with two kernels back to back. Rank 1's clock is fast, and 5 ms ahead."""
    pid, events = 500 + rank, []
    for step in range(STEPS):
        at = 200_000 * step
        events += [
            span(f"ProfilerStep#{step}", at, 200_000, "user_annotation", pid, pid),
            span("forward", at, 200_000, "user_annotation", pid, pid),
            *launch("gemm", at + 10, at + 50, 150_000, 2 * step + 1, pid),
            *launch("ncclDevKernel_AllReduce", at + 20, at + 150_050, 900 + step % 7 * 50, 2 * step + 2, pid),
        ]

    def clock(micros):
        return round(micros + rank * (5000 + micros * PPM / 1e6), 3)

    return [
        event
        | {"ts": clock(event["ts"])}
        | ({"dur": clock(event["ts"] + event["dur"]) - clock(event["ts"])} if "dur" in event else {})
        for event in events
    ]


class Drift(TraceCase):
    def setUp(self):
        super().setUp()
        for rank in range(2):
            self.write(f"in/n{rank}_{500 + rank}.1.pt.trace.json", kineto(steps(rank), rank, 2))

    def test_a_timeline_moves_starts_and_ends(self):
        trace = self.timeline_by_every_route("in", *ALIGN)
        self.assertEqual(trace.report["sources"][0]["drift_ppm"], 0)
        self.assertNotIn("drift_ppm", trace.sources[0])
        for entry in (trace.report["sources"][1], trace.sources[1]):
            self.assertAlmostEqual(float(entry["drift_ppm"]), -PPM, delta=0.1)
        fixed, moved = ([e for e in trace.slices if e["source"] == source] for source in range(2))
        for a, b in zip(fixed, moved, strict=True):
            self.assertAlmostEqual(a["time"], b["time"], delta=1000)
            self.assertAlmostEqual(a["length"], b["length"], delta=10)
        starts = {(e["pid"], e["tid"], e["time"]) for e in trace.slices}
        self.assertLessEqual({(e["pid"], e["tid"], e["time"]) for e in trace.flows}, starts)
        self.assertEqual(trace.lanes("thread_name"), self.timeline("in").lanes("thread_name"))

    def test_tables_keep_the_durations_of_gpu_work(self):
        table, recorded = self.merge("in", "-t", "dispatches", *ALIGN), self.merge("in", "-t", "dispatches")
        self.assertEqual(table["DurationNs"], recorded["DurationNs"])
        starts = table.ints("Start_Timestamp")
        self.assertLess(max(abs(a - b) for a, b in zip(starts[: 2 * STEPS], starts[2 * STEPS :], strict=True)), 1000)
        self.rocmerge("in", *ALIGN, "-o", "out/")
        self.assert_same_bytes(read_table(self.dir / "out" / "dispatches.csv").data, table.data)

    def test_summaries_do_not_change(self):
        for kind in ("kernels", "ops"):
            self.assertEqual(*(self.merge("in", f"--summary={kind}", *how).rows for how in ([], ALIGN)))

    def test_filters_keep_the_same_records(self):
        for options in (
            ["--step", "290"],
            ["--within", "forward", "--name", "gemm|Launch"],
            ["--min-duration", "150012us"],
        ):
            plain, aligned = (self.timeline("in", *options, *how).events for how in ([], ALIGN))
            self.assertEqual(
                *(
                    Counter((e["source"], e["ph"], e["name"], e.get("id")) for e in events)
                    for events in (plain, aligned)
                )
            )
