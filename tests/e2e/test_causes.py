"""--summary=causes, and the notes on why a job is slow."""

import sys
from collections import Counter

from summaries import SummaryCase, call, kernel
from support import CORPUS, ROCMERGE, ROOT, TESTDATA, needs_corpus
from traces import RECORDED, read_trace, span

sys.path.append(str(ROOT / "bench"))
from accuracy import judge_seed  # noqa: E402

FAULTS = TESTDATA / "faults"
RCCL = "ncclDevKernel_Generic(ncclDevComm*)"
MS = 10**6


def annotation(name, at, length, tid=500):
    return span(name, at, length, "user_annotation", tid=tid)


def waits_by_group(folder):
    """Each rank's waiting, from the nth collective of each recorded group."""
    lengths = {}
    for trace in map(read_trace, folder.iterdir()):
        for event in sorted(trace.slices, key=lambda e: e["time"]):
            if event["cat"] == "kernel" and event["name"].startswith("nccl"):
                group = lengths.setdefault(event["args"]["Process Group Name"], {})
                group.setdefault(trace.top["distributedInfo"]["rank"], []).append(event["length"])
    waited = Counter()
    for group in lengths.values():
        shortest = sum(map(min, zip(*group.values(), strict=True)))
        waited.update({rank: sum(own) - shortest for rank, own in group.items()})
    return [waited[rank] for rank in range(4)]


def two_by_two(late=lambda step, rank: 0, slow_group=None):
    """Ten steps, with tensor groups 0,1 and 2,3 and data groups 0,2 and 1,3."""
    ranks, now = [[] for _ in range(4)], [1000] * 4
    for step in range(10):
        now = [time + 500 + late(step, rank) for rank, time in enumerate(now)]
        for group in [(0, 1), (2, 3), (0, 2), (1, 3)]:
            end = max(now[rank] for rank in group) + (5000 if group == slow_group else 100)
            args = {"Process Group Name": str(group), "Collective name": "allreduce"}
            for rank in group:
                ranks[rank].append(kernel(RCCL, now[rank], end - now[rank], **args))
                now[rank] = end + 10
    return ranks


class Causes(SummaryCase):
    def lost(self, *args):
        table = self.summary_by_every_route("causes", *args)
        return {(row["Cause"], row["Name"]): int(row["LostNs"]) // 1000 for row in table.rows}

    def assert_adds_up(self, case):
        lost = Counter()
        for row in self.summary("causes", case, "--by", "source").rows:
            lost[row["Source_ID"]] += int(row["LostNs"])
        rows = [row for row in self.summary("ranks", case).rows if row["GpuSpanNs"]]
        self.assertTrue(rows, case)
        for row in rows:
            self.assertEqual(lost[row["Source_ID"]], int(row["GpuSpanNs"]) - int(row["ComputeNs"]), case)

    def test_a_slow_link_makes_no_straggler(self):
        table = self.summary("causes", self.write_ranks(two_by_two(slow_group=(1, 3))))
        self.assertNotIn("straggler", table.findings)
        waits = [(row["Name"], row["Late_Rank"]) for row in table.rows if row["Cause"] == "waiting"]
        self.assertCountEqual(waits, [("all_reduce", "1"), ("all_reduce", "3")])

    def test_one_delay_makes_no_straggler(self):
        for steps in [[4], [2, 4, 6]]:
            ranks = two_by_two(lambda step, rank, steps=steps: 60_000 * (rank == 3 and step in steps))
            table = self.summary("causes", self.write_ranks(ranks, f"in{len(steps)}"))
            self.assertEqual("straggler" in table.findings, len(steps) > 1)

    def test_a_victim_is_not_blamed_for_a_rank_that_is_left_out(self):
        table = self.summary("causes", *sorted((RECORDED / "tp2-dp2-slow-loader").iterdir())[:3])
        self.assertNotIn("straggler", table.findings)
        self.assertIn(("waiting", "(in an unmatched collective)", "2"), table.pick("Cause", "Name", "Late_Rank")[:2])

    def test_a_slow_step_is_told_of_its_root_where_waits_are_unknown(self):
        waiter, root = [], []
        for step in range(5):
            at, more = 100_000 * step, 50_000 * (step == 3)
            waiter += [annotation(f"ProfilerStep#{step}", at, 2000 + more * 1.1), kernel("k", at, 10)]
            waiter += [kernel(RCCL, at + 20, 1000 + more)]
            root += [annotation(f"ProfilerStep#{step}", at, 2000 + more), annotation("load", at, 1000 + more)]
            root += [call(at + 1001 + more, step + 1), kernel("k", at + 1010 + more, 10, correlation=step + 1)]
        self.assertRegex(self.summary("causes", self.write_ranks([waiter, root])).stderr, "rank 1 takes .* in load")

    def verdict(self, *args):
        return " ".join(self.rocmerge(*args, "--summary=causes").stdout.decode().split("\n\n")[0].split())

    def test_the_time_a_step_is_of_the_steps_that_are_kept(self):
        ranks = [[], []]
        for step in range(6):
            at = 10_000 * step
            for events, wait in zip(ranks, [5000, 0], strict=True):
                events += [annotation(f"ProfilerStep#{step}", at, 10_000), call(at + 1, step + 1)]
                events += [kernel(RCCL, at + 5010 - wait, wait + 100, correlation=step + 1)]
                events += [kernel("k", at + 5110, 4900, correlation=step + 1)]
        self.write_ranks(ranks)
        for options in [[], ["--step", "2-4"]]:
            self.assertRegex(self.verdict("in", *options), r"waiting for rank 1, .* for 5.00 ms a step\.$")

    def test_communication_is_doubted_where_members_are_absent(self):
        args = {"Process Group Name": "0", "Collective name": "allreduce"}
        for count, size in [(1, 2), (2, 4), (2, 2)]:
            events = [kernel(RCCL, 1000 * n, 900, **args, **{"Group size": size}) for n in range(5)]
            verdict = self.verdict(self.write_ranks([events] * count, f"in{count}{size}"))
            self.assertIn("communicating in all_reduce", verdict)
            self.assertEqual("may include waiting" in verdict, count < size)

    def test_the_host_is_never_in_a_kernel(self):
        kernels = [kernel("first", 10, 10, correlation=1), kernel("second", 100, 10, correlation=2)]
        self.assertIn("idle before the launch of second.", self.verdict(self.write_ranks([kernels], "host")))
        queued = self.write_ranks([[call(1, 1), call(5, 2), *kernels]], "queue")
        self.assertIn("idle before the start of second.", self.verdict(queued))

    def test_each_cause_and_its_place(self):
        events = [
            annotation("ProfilerStep#1", 0, 1000),
            *(call(1, 1), kernel("first", 10, 90, correlation=1)),
            annotation("load", 120, 100),
            *(span("aten::outer", 230, 50), span("aten::inner", 240, 20)),
            *(call(248, 2), kernel("second", 300, 100, correlation=2)),
            *(call(310, 3, "hipMemcpyAsync"), kernel("Memcpy DtoH", 390, 40, "gpu_memcpy", 8, correlation=3)),
            *(call(320, 4), kernel("ncclDevKernel_AllReduce", 420, 80, stream=9, correlation=4)),
            *(call(330, 5), kernel("last", 505, 10, correlation=5)),
        ]
        expected = {
            ("host", "(outside any range)"): 30,
            ("host", "load"): 100,
            ("host", "aten::outer"): 20,
            ("queue", "aten::outer"): 50,
            ("copy", "Memcpy DtoH"): 20,
            ("communication", "all_reduce"): 80,
            ("queue", "last"): 5,
        }
        self.assertEqual(self.lost(self.write_ranks([events])), expected)

    def test_the_autograd_thread_is_where_the_main_thread_is(self):
        events = [
            *(call(1, 1), kernel("first", 10, 10, correlation=1)),
            annotation("backward", 20, 200),
            span("autograd::engine::evaluate_function: MmBackward0", 90, 20, tid=501),
            *(call(98, 2, tid=501), kernel("second", 130, 10, correlation=2)),
        ]
        self.assertEqual(self.lost(self.write_ranks([events])), {("host", "backward"): 80, ("queue", "backward"): 30})

    def test_the_root_of_each_recording(self):
        for case, place, rank, sentence in [
            ("tp2-dp2-slow-loader", "load_batch", "3", r"69% .* rank 3, which is in load_batch for 15\d ms a step"),
            ("tp2-dp2-slow-kernel", "rebalance", "1", r"\d+% of GPU time is spent waiting for rank 1"),
            ("ddp4-straggler", "load_batch", "2", r"\d+% .* for 5\d\.\d ms a step"),
        ]:
            table = self.summary_by_every_route("causes", RECORDED / case)
            self.assertEqual(table.header, ["Cause", "Name", "LostNs", "Percentage", "Late_Source_ID", "Late_Rank"])
            self.assertEqual(table.pick("Cause", "Name", "Late_Rank")[0], ("waiting", place, rank))
            self.assertEqual(table.findings["straggler"]["sources"], [int(rank)])
            self.assertRegex(table.stderr, f"rank {rank} is .* late each step, in {place}")
            self.assertRegex(self.rocmerge(RECORDED / case, "--summary=causes").stdout.decode(), "^" + sentence)
            self.assertEqual(self.merge(RECORDED / case, "--check").findings["straggler"]["sources"], [int(rank)])
        self.assertNotIn("straggler", self.summary("causes", RECORDED / "tp2-dp2").findings)

    def test_waiting_in_tensor_and_data_parallel_groups(self):
        for case in ["tp2-dp2", "tp2-dp2-slow-loader", "tp2-dp2-slow-kernel"]:
            self.assertEqual(self.summary("ranks", RECORDED / case).ints("WaitedNs"), waits_by_group(RECORDED / case))

    def test_a_table_without_groups_gives_the_same_root(self):
        self.rocmerge(RECORDED / "tp2-dp2-slow-loader", "-t", "dispatches", "-o", "kernels.csv")
        table = self.summary("causes", "kernels.csv")
        self.assertEqual(table.pick("Cause", "Late_Rank")[0], ("waiting", "3"))

    def test_merged_files_give_the_same(self):
        expected = self.summary("causes", RECORDED / "tp2-dp2-slow-loader").data
        for name in ["m.json", "m.pftrace", "m.csv", "m/"]:
            self.rocmerge(RECORDED / "tp2-dp2-slow-loader", "-o", name)
            self.assert_same_bytes(self.summary("causes", name).data, expected, name)

    def test_losses_add_up(self):
        for case in ["ddp4", "ddp4-no-gpu-records", "every-collective", "graph-launch", "tp2-dp2-slow-kernel"]:
            self.assert_adds_up(RECORDED / case)
        for case in [FAULTS / "launched-ahead", FAULTS / "prefill-and-decode", TESTDATA / "mpi-2-ranks"]:
            self.assert_adds_up(case)

    @needs_corpus
    def test_losses_add_up_in_real_profiles(self):
        for pattern in [
            "kineto-[dnrv]*",
            "kineto-s*[sel]",
            "rocpd-*",
            "rpd-*",
            "v1-hip*",
            "v2-raw*",
            "v3-sys*",
            "perfetto-rocprof*",
        ]:
            for case in CORPUS.glob(pattern):
                self.assert_adds_up(case)

    @needs_corpus
    def test_mpi(self):
        table = self.summary_by_every_route("causes", CORPUS / "perfetto-omnitrace4")
        self.assertEqual(set(table["Cause"]), {"waiting", "communication"})
        # Source 2 reaches the first barrier 28.0, 28.6 and 4.2 ms after the others. All later waits are under 1.5 ms.
        self.assertEqual(table["Late_Source_ID"][0], "2")
        waited = self.summary("ranks", CORPUS / "perfetto-omnitrace4").ints("WaitedNs")
        for found, first in zip(waited, [28.0, 28.6, 0, 4.2], strict=True):
            self.assertTrue(first * MS <= found <= (first + 1.6) * MS, waited)

    def test_launched_ahead(self):
        table = self.summary_by_every_route("ranks", FAULTS / "launched-ahead")
        self.assertEqual(table.pick("ComputeNs", "ExposedCollectiveNs"), [("550000", "3250000"), ("3550000", "250000")])
        self.assertIn("launched-ahead", table.findings)
        recorded = sum(
            event["length"]
            for trace in map(read_trace, (FAULTS / "launched-ahead").iterdir())
            for event in trace.slices
            if event["cat"] == "kernel"
        )
        self.assertEqual(sum(self.summary("kernels", FAULTS / "launched-ahead").ints("TotalDurationNs")), recorded)

    def test_a_collective_that_was_launched_ahead_blames_nobody_else(self):
        def rank(compute, ahead):
            events = []
            for at in range(1000, 9000, 1000):
                start = at + (5 if ahead else compute)
                events += [kernel("gemm", at, compute), kernel(RCCL, start, at + 810 - start)]
            return events

        self.write_ranks([rank(300, False), rank(800, True)])
        self.assertEqual(self.summary("ranks", "in").findings["straggler"]["sources"], [1])
        self.assertEqual(self.merge_by_every_route("in").findings["straggler"]["sources"], [1])

    def test_kernels_on_other_streams_were_not_launched_ahead(self):
        table = self.summary("ranks", self.write_ranks([[kernel(RCCL, 10, 100), kernel("gemm", 20, 100, stream=8)]]))
        self.assertEqual(table.ints("ComputeNs"), [100_000])

    def test_counter_collection_gets_no_verdict(self):
        profile = TESTDATA / "mpi-2-ranks"
        for name in ["m.json", "m.pftrace", "m.csv"]:
            self.rocmerge(profile, "-o", name)
        self.rocmerge(profile, "-t", "events", "-o", "events.csv")
        for source in [profile, "m.json", "m.pftrace", "m.csv", "events.csv"]:
            self.assertEqual(self.summary("causes", source).pick("Cause", "Name"), [("", "(counter collection)")])
            self.assertEqual(set(self.summary("ranks", source).pick("WaitedNs", "LastArrivals")), {("", "")})
            self.assertNotIn("causes", self.rocmerge(source, "--summary").stderr)

    def test_a_plain_summary_points_to_causes(self):
        for gap, points in [(40, False), (60, True)]:
            folder = self.write_ranks([[kernel("a", 10, 100), kernel("b", 110 + gap, 100)]], f"in{gap}")
            self.assertEqual("--summary=causes" in self.rocmerge(folder, "--summary").stderr, points)

    def test_a_name_stays_text(self):
        events = [kernel("a", 10, 10), annotation("<b>x|y", 20, 500), kernel("b", 520, 10)]
        for name in ["r.html", "r.md"]:
            self.rocmerge(self.write_ranks([events]), "--summary=causes", "-o", name)
            self.assertRegex((self.dir / name).read_text(), r"idle while the host is in &lt;b&gt;x")

    def test_what_to_record(self):
        self.refuse(RECORDED / "event-timed", "--summary=causes", says="--kernel-trace")

    def test_simulated_jobs(self):
        for seed in range(10):
            for verdict in judge_seed(ROCMERGE, seed):
                self.assertEqual((verdict.errors, verdict.found, verdict.innocent), ([], True, []), verdict)
                self.assertFalse(verdict.accused, verdict)
                if verdict.form == "groups":
                    self.assertLess(verdict.waited_error, 0.02, verdict)
