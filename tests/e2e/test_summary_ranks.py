"""--summary=ranks, and the straggler finding."""

import random

import profiles as p
from summaries import SOURCES, SummaryCase, kernel
from support import CORPUS, needs_corpus
from traces import RECORDED, read_trace, span

TIMES = ["SpanNs", "GpuBusyNs", "ComputeNs", "CollectiveNs", "ExposedCollectiveNs", "CopyNs", "IdleNs"]
RCCL = "ncclDevKernel_Generic(ncclDevComm*)"


def meetings(lates, period=1000, name=RCCL, clock=0, **args):
    """One rank's collectives, which end each `period`. It arrives at each this late, of 800 us."""
    return [kernel(name, clock + period * n + 100 + late, 810 - late, **args) for n, late in enumerate(lates, 1)]


def uneven(ranks, windows):
    """Collectives at uneven times, of which each rank recorded its window. Rank 1 is always 300 us late."""
    generator = random.Random(5)
    ends = [1000 * n + generator.randrange(400) for n in range(1, 41)]
    lengths = [[10 if rank == 1 else 310] * 40 for rank in range(ranks)]
    return [[kernel(RCCL, 7777 * r + ends[n] - lengths[r][n], lengths[r][n]) for n in windows[r]] for r in range(ranks)]


class Ranks(SummaryCase):
    def test_unions_of_random_intervals(self):
        generator = random.Random(11)
        events, covered = (
            [span("op", 1, 2), span("op", 5990, 11)],
            {"compute": set(), "collective": set(), "copy": set()},
        )
        kinds = [
            ("gemm", "kernel", "compute"),
            (RCCL, "kernel", "collective"),
            ("vllm::all_reduce_2", "kernel", "collective"),
        ]
        kinds += [
            ("Memcpy", "gpu_memcpy", "copy"),
            ("Memset", "gpu_memset", "copy"),
            ("x", "gpu_user_annotation", None),
        ]
        for _ in range(300):
            (name, category, kind), start, length = (
                generator.choice(kinds),
                generator.randrange(9, 5000),
                generator.randrange(40),
            )
            events.append(kernel(name, start, length, category, generator.randrange(4)))
            covered.get(kind, set()).update(range(start, start + length))
        table = self.summary_by_every_route("ranks", self.write_ranks([events]))
        self.assertEqual(table.header, [*SOURCES, *TIMES, "WaitedNs", "LastArrivals", "GpuSpanNs", "PeakMemoryBytes"])
        compute, collective, copy = covered.values()
        busy = len(compute | collective | copy)
        expected = [6000, busy, len(compute), len(collective), len(collective - compute), len(copy), 6000 - busy]
        self.assertEqual([table.ints(name)[0] for name in TIMES], [1000 * micros for micros in expected])
        self.assertEqual(table.pick("WaitedNs", "LastArrivals"), [("", "")], "no peer tells how long it waited")

    def test_waits_need_no_common_clock(self):
        lates = [[0, 500, 0], [200, 0, 50], [100, 100, 700]]
        self.write_ranks([meetings(late, clock=10**6 * rank) for rank, late in enumerate(lates)])
        table = self.summary_by_every_route("ranks", "in")
        self.assertEqual(table.ints("WaitedNs"), [900_000, 1_150_000, 500_000])
        self.assertEqual(table.ints("LastArrivals"), [1, 1, 1])

    def test_windows_that_begin_on_different_collectives(self):
        table = self.summary("ranks", self.write_ranks(uneven(3, [range(40), range(3, 40), range(38)])))
        self.assertEqual(table.pick("WaitedNs", "LastArrivals"), [("11100000", "0"), ("0", "37"), ("10500000", "0")])
        self.assertEqual(table.findings["straggler"]["sources"], [1])

    def test_recordings_of_very_different_lengths(self):
        for counts, waited in [([5, 100, 100, 100], [5, 100, 0, 100]), ([5000, 2900, 2900], [2900, 2900, 0])]:
            folder = self.write_ranks(
                [meetings([500 * (r == 2)] * n) for r, n in enumerate(counts)], f"in{len(counts)}"
            )
            table = self.summary("ranks", folder)
            self.assertEqual(table.ints("WaitedNs"), [500_000 * n for n in waited])
            self.assertEqual(table.findings["straggler"]["sources"], [2])

    def test_collectives_of_one_host_that_never_met(self):
        self.write_ranks([meetings([700] * 4, clock=400 * rank) for rank in range(2)])
        self.write("hosts.csv", "file,host\n*,node0\n")
        self.assertEqual(self.summary("ranks", "in", "--sources", "hosts.csv")["WaitedNs"], ["", ""])

    def test_which_kernels_are_collectives(self):
        for number, (name, expected) in enumerate(
            [
                ("_Z23ncclDevKernel_Generic_424ncclDevKernelArgsStorageILm4096EE.kd", 5000),
                ("void tensorrt_llm::oneShotAllReduceKernel<half>(Params)", 5000),
                ("_ZN4vllm26cross_device_reduce_1stageI6__halfLi8EEEv", 5000),
                ("quickreduce::allreduce_twoshot", 5000),
                ("small_reduce_kernel", 0),
                ("triton_poi_fused_add_all_reduce_mul_3", 0),
            ]
        ):
            folder = self.write_ranks([[kernel(name, 1, 5)]], f"in{number}")
            self.assertEqual(self.summary("ranks", folder).ints("CollectiveNs"), [expected], name)

    def test_a_window_cuts_the_records_at_its_edges(self):
        self.write_ranks([[span("all", 100, 5000), *meetings([late] * 4)] for late in (0, 600)])
        table = self.summary("ranks", "in", "--time", "1500us:2500us")
        self.assertEqual(
            table.pick("SpanNs", "GpuBusyNs", "IdleNs", "WaitedNs"),
            [("1000000", "810000", "190000", "600000"), ("1000000", "210000", "790000", "0")],
        )

    def test_a_filter_does_not_change_who_came_last(self):
        table = self.summary("ranks", RECORDED / "ddp4-straggler", "--min-duration", "5ms")
        whole = self.summary("ranks", RECORDED / "ddp4-straggler")
        self.assertEqual(table.pick("WaitedNs", "LastArrivals"), whole.pick("WaitedNs", "LastArrivals"))

    def test_process_groups_are_matched_apart(self):
        groups = [({"Process Group Name": str(rank // 2)}, late) for rank, late in enumerate([0, 100, 500, 700])]
        table = self.summary("ranks", self.write_ranks([meetings([late] * 2, **group) for group, late in groups]))
        self.assertEqual(table.ints("WaitedNs"), [200_000, 0, 400_000, 0])

    def test_gloo_waits_that_overlap_count_once(self):
        table = self.summary_by_every_route("ranks", RECORDED / "ddp4-straggler")
        self.assertEqual(table.ints("LastArrivals"), [0, 0, 6, 0])
        traces = map(read_trace, sorted((RECORDED / "ddp4-straggler").iterdir()))
        gloo = [
            sorted(
                (e["time"], e["length"])
                for e in t.slices
                if (e["cat"], e["name"]) == ("user_annotation", "gloo:all_reduce")
            )
            for t in traces
        ]
        for rank, own in enumerate(gloo):
            waits = [(start, start + length - late[1]) for (start, length), late in zip(own, gloo[2], strict=True)]
            # Each step's two collectives wait at the same time.
            steps = [max(a[1], b[1]) - a[0] for a, b in zip(waits[::2], waits[1::2], strict=True)]
            self.assertEqual(table.ints("WaitedNs")[rank], 0 if rank == 2 else sum(steps))

    def test_a_rank_without_gpu_records_has_empty_cells(self):
        table = self.summary("ranks", RECORDED / "ddp4-no-gpu-records")
        self.assertEqual([cell == "" for cell in table["GpuBusyNs"]], [False, True, False, False])
        self.assertEqual(table.rows[1]["IdleNs"], "")

    @needs_corpus
    def test_nccl(self):
        table = self.summary("ranks", CORPUS / "kineto-dlrm8", findings=[])
        traces = sorted(
            map(read_trace, (CORPUS / "kineto-dlrm8").iterdir()), key=lambda t: t.top["distributedInfo"]["rank"]
        )
        nccl = [
            sorted((e["time"], e["length"]) for e in t.slices if e["name"].startswith("ncclKernel")) for t in traces
        ]
        shortest = [min(length for _, length in meeting) for meeting in zip(*nccl, strict=True)]
        self.assertEqual(table.ints("WaitedNs"), [sum(length for _, length in own) - sum(shortest) for own in nccl])


class Straggler(SummaryCase):
    def stragglers(self, *args):
        findings = self.summary("ranks", *args).findings
        return findings["straggler"]["sources"] if "straggler" in findings else []

    def test_every_report_names_rank_2(self):
        folder = RECORDED / "ddp4-straggler"
        for args in (
            ["--check"],
            ["--summary"],
            ["-o", "r.html"],
            ["--check", "--rank", "0"],
            ["--list", "--report", "r"],
        ):
            self.assertRegex(
                self.rocmerge(folder, *args).stderr, r"note: straggler: rank 2: .* 6 of 6 collectives", args
            )
        self.assertEqual(self.timeline_by_every_route(folder, "--step", "1").findings["straggler"]["sources"], [2])
        self.assertEqual(self.stragglers(RECORDED / "ddp4"), [])

    def test_only_a_rank_that_keeps_the_others_waiting(self):
        for number, (lates, expected) in enumerate(
            [
                ([[0] * 6, [0] * 6, [600] * 6], [2]),
                ([[0] * 6, [700, 0] * 3], [1]),
                ([[0] * 6] * 8 + [[600 + (rank + n) % 8 for n in range(6)] for rank in range(8)], list(range(8, 16))),
                ([[0] * 3000, [0] * 2100 + [700] * 900], [1]),
                ([[0] * 6, [20] * 6], []),
                ([[0] * 3, [5, 790, 5]], []),
                ([[600, 0] * 3, [0, 600] * 3], []),
            ]
        ):
            folder = self.write_ranks(map(meetings, lates), f"in{number}")
            self.assertEqual(self.stragglers(folder), expected, lates)

    def test_rccl_in_rocprofs_tables(self):
        for rank, length in enumerate([9000, 100, 9000]):
            ends = [p.EPOCH + 10_000 * n for n in range(1, 5001)]
            rows = [p.Dispatch(n, RCCL, end - length, end, n, 100 + rank, rank) for n, end in enumerate(ends, 1)]
            self.write(f"in/rank{rank}/n/{100 + rank}_kernel_trace.csv", p.v3_kernels(rows))
        table = self.summary_by_every_route("ranks", "in", findings=["straggler"])
        self.assertEqual(table.pick("WaitedNs", "LastArrivals"), [("44500000", "0"), ("0", "5000"), ("44500000", "0")])
        self.assertEqual(self.merge_by_every_route("in").findings["straggler"]["sources"], [1])
