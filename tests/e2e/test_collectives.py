"""--summary=collectives: which records are collectives, and which of them are one."""

import random
from statistics import mean

from summaries import SummaryCase, call, kernel
from support import CORPUS, TESTDATA, needs_corpus
from traces import RECORDED, kineto, read_trace, span

RCCL = "ncclDevKernel_Generic(ncclDevComm*)"
ALL = {"Process Group Name": "0", "Collective name": "allreduce"}


def meeting(end, length, **args):
    return kernel(RCCL, end - length, length, **args)


def two_by_two(seed, skew=0, drift=0):
    """Tensor groups 0,1 and 2,3 and data groups 0,2 and 1,3, all on one stream. Rank 3 is late by 2 ms in each step."""
    rng, ranks, now = random.Random(seed), [[] for _ in range(4)], [1000.0] * 4
    waited = [0.0] * 4
    for _ in range(30):
        now[3] += 2000
        for groups in [[(0, 1), (2, 3)]] * 3 + [[(0, 2), (1, 3)]]:
            for group in groups:
                starts = {rank: now[rank] + rng.uniform(300, 600) for rank in group}
                end = max(starts.values()) + rng.uniform(50, 60)
                for rank, start in starts.items():
                    now[rank] = end + rng.uniform(0, 3)
                    waited[rank] += max(starts.values()) - start
                    shift = rank // 2 * (skew + drift * start)
                    ranks[rank].append(kernel(RCCL, round(start + shift, 3), round(now[rank] - start, 3)))
    return ranks, waited


class Collectives(SummaryCase):
    def test_every_operation(self):
        table = self.summary_by_every_route("collectives", RECORDED / "every-collective")
        expected = [("all_reduce", "0-3", "400000"), ("broadcast", "0-3", "131072")]
        expected += [(name, "0-3", "524288") for name in ["all_gather", "reduce_scatter", "all_to_all"]]
        expected += [("all_reduce", ranks, "131072") for ranks in ["0,1", "2,3"]]
        expected += [("send_recv", ranks, "131072") for ranks in ["0,2", "1,3"]]
        self.assertCountEqual(table.pick("Name", "Ranks", "Bytes"), expected)
        self.assertEqual(set(table["Calls"]), {"2"})

    def test_figures(self):
        lengths = [
            [
                e["length"]
                for e in sorted(t.slices, key=lambda e: e["time"])
                if e["name"].startswith("ncclDevKernel_AllG")
            ]
            for t in map(read_trace, (RECORDED / "every-collective").iterdir())
        ]
        shortest = list(map(min, zip(*lengths, strict=True)))
        table = self.summary("collectives", RECORDED / "every-collective")
        (row,) = (row for row in table.rows if row["Name"] == "all_gather")
        total = sum(map(sum, lengths))
        self.assertEqual((int(row["TotalDurationNs"]), int(row["WaitedNs"])), (total, total - 4 * sum(shortest)))
        self.assertAlmostEqual(int(row["LatencyNs"]), mean(shortest), delta=0.5)
        self.assertAlmostEqual(float(row["AlgGBps"]), 524288 / mean(shortest), places=5)
        self.assertAlmostEqual(float(row["BusGBps"]), 524288 / mean(shortest) * 3 / 4, places=5)
        by_source = self.summary("collectives", RECORDED / "every-collective", "--by", "source")
        self.assertEqual(sum(by_source.ints("WaitedNs")), sum(table.ints("WaitedNs")))

    def test_groups_are_inferred_on_any_clocks(self):
        for number, (skew, drift) in enumerate([(0, 0), (37, 0), (5e6, 0), (-900, 8e-5)]):
            ranks, waited = two_by_two(number, skew, drift)
            table = self.summary_by_every_route("ranks", self.write_ranks(ranks, f"in{number}"))
            for found, true in zip(table.ints("WaitedNs"), waited, strict=True):
                self.assertAlmostEqual(found / 1000, true, delta=0.02 * max(waited), msg=(skew, drift))
            self.assertEqual(table.findings["straggler"]["sources"], [3])
            calls = dict(self.summary("collectives", f"in{number}").pick("Ranks", "Calls"))
            self.assertEqual(calls, {"0,1": "90", "2,3": "90", "0,2": "30", "1,3": "30"})

    def test_inferred_groups_are_called_so(self):
        self.write_ranks(two_by_two(1)[0])
        self.assertRegex(self.rocmerge("in", "--summary=ranks").stdout.decode(), r"they\s+are\s+inferred")
        self.assertNotIn(b"inferred", self.rocmerge(RECORDED / "every-collective", "--summary=ranks").stdout)

    def test_align_follows_inferred_groups(self):
        self.write_ranks(two_by_two(1, 5e6, 8e-5)[0])
        sources = self.merge("in", "--align", "collectives").report["sources"]
        for source, ppm in zip(sources, [0, 0, -80, -80], strict=True):
            self.assertAlmostEqual(source["offset_ns"], -5e9 * (ppm != 0), delta=5000)
            self.assertAlmostEqual(source["drift_ppm"], ppm, delta=15)

    def test_a_send_need_not_overlap_its_receive(self):
        def pairwise(name, key, peer, ends, length):
            return [meeting(end, length, **ALL | {"Collective name": name, key: peer}) for end in ends]

        self.write_ranks(
            [
                pairwise("send", "Dst Rank", 1, [1000, 2000], 20) + pairwise("send", "Dst Rank", 2, [3000], 20),
                pairwise("recv", "Src Rank", 0, [1700, 2900], 30),
                pairwise("recv", "Src Rank", 0, [3005], 900),
            ]
        )
        table = self.summary("collectives", "in")
        self.assertEqual(table.pick("Ranks", "Calls", "WaitedNs"), [("0,2", "1", "880000"), ("0,1", "2", "20000")])

    def test_a_collective_that_one_rank_lost_shifts_no_others(self):
        ends = [1000 * n + 37 * n * n % 300 for n in range(1, 21)]
        self.write_ranks(
            [[meeting(end, 300, **ALL) for end in ends], [meeting(e, 50, **ALL) for e in ends[:8] + ends[9:]]]
        )
        self.assertEqual(self.summary("ranks", "in").ints("WaitedNs"), [19 * 250_000, 0])
        self.assertIn(b"1 of 39 collective records (3%) match no", self.rocmerge("in", "--summary=collectives").stdout)

    def test_the_operation_comes_from_around_the_launch(self):
        sizes = {"In msg nelems": 10, "Out msg nelems": 40, "dtype": "Half", "Group size": 4}
        events = [
            *(span("nccl:all_to_all", 10, 10, "user_annotation"), call(12, 1), meeting(100, 50, correlation=1)),
            span("record_param_comms", 110, 10, **sizes | ALL | {"Collective name": "_allgather_base"}),
            *(call(112, 2), meeting(200, 40, correlation=2)),
            span("ncclBroadcast", 210, 2, "rccl_api", Bytes=64),
            *(span("ncclGroupEnd", 215, 10, "rccl_api"), call(217, 3), meeting(300, 30, correlation=3)),
            *(call(312, 4), meeting(400, 20, correlation=4)),
        ]
        table = self.summary("collectives", self.write_ranks([events]))
        self.assertEqual(
            table.pick("Name", "Bytes", "WaitedNs"),
            [("all_to_all", "", ""), ("all_gather", "80", ""), ("broadcast", "64", ""), (RCCL, "", "")],
        )

    def test_each_group_of_calls_has_its_own_size(self):
        def group(at, link, *calls):
            inner = [span(name, at + 3 + 2 * i, 1, "rccl_api", Bytes=size) for i, (name, size) in enumerate(calls)]
            ends = [span("ncclGroupStart", at + 1, 1, "rccl_api"), span("ncclGroupEnd", at + 20, 9, "rccl_api")]
            return [*inner, *ends, call(at + 22, link), meeting(at + 90, 50 - link, correlation=link)]

        exchange = [("ncclSend", 8), ("ncclRecv", 8)] * 3
        events = [
            span("ncclBroadcast", 10, 2, "rccl_api", Bytes=7),
            *group(100, 1, ("ncclAllReduce", 64)),
            *group(200, 2, ("ncclAllReduce", 100), ("ncclAllReduce", 28)),
            *group(300, 3, ("ncclAllGather", 32)),
            *(span("nccl:all_to_all", 400, 35, "user_annotation"), *group(400, 4, *exchange)),
            *(span("ncclAllToAll", 500, 35, "rccl_api", Bytes=48), *group(500, 5, *exchange)),
        ]
        self.assertEqual(
            self.summary("collectives", self.write_ranks([events])).pick("Name", "Bytes"),
            [
                ("all_reduce", "64"),
                ("all_reduce", "128"),
                ("all_gather", "32"),
                ("all_to_all", ""),
                ("all_to_all", "48"),
            ],
        )

    def test_long_recordings_that_drift_and_begin_apart(self):
        rng, ends = random.Random(1), [1e7]
        for _ in range(300):
            ends.append(ends[-1] + rng.uniform(200_000, 201_000))
        early = [span("MPI_Allreduce", round(end - 5000, 3), 5000, "mpi") for end in ends[:-2]]
        late = [span("MPI_Allreduce", round(end + 3e6 + 5e-5 * (end - 1e7) - 30, 3), 30, "mpi") for end in ends[2:]]
        source = self.summary("ranks", self.write_ranks([early, late]), "--align", "collectives").report["sources"][1]
        self.assertAlmostEqual(source["offset_ns"], -3e9, delta=50_000)
        self.assertAlmostEqual(source["drift_ppm"], -50, delta=1)
        self.assertEqual(self.summary("ranks", "in").ints("WaitedNs"), [(len(ends) - 4) * 4_970_000, 0])

    def test_one_odd_step_lines_up_steps_that_are_alike(self):
        ends = [10_000 * n + 60_000 * (n >= 5) for n in range(1, 9)]
        waits = [meeting(end, 60_050 if n == 4 else 50, **ALL) for n, end in enumerate(ends)]
        self.write_ranks([waits, [meeting(end + 17_000, 50, **ALL) for end in ends[:-2]]])
        self.assertEqual(self.summary("ranks", "in").ints("WaitedNs"), [60_000_000, 0])

    def test_two_ranks_on_two_clocks_with_one_slow_step(self):
        for seed in range(12):
            rng, now, ranks = random.Random(seed), 1000, [[], []]
            for step in range(20):
                wait = 60_000 * (step == 18)
                now += rng.randint(5000, 5030) + wait
                for rank, length in enumerate([300 + wait, 300]):
                    ranks[rank].append(meeting(now + rng.randint(0, 20) + 3_000_000 * rank, length))
            table = self.summary("ranks", self.write_ranks(ranks, f"in{seed}"))
            self.assertEqual(table.ints("WaitedNs"), [60_000_000, 0], seed)

    def test_sources_without_ranks_are_shown_by_number(self):
        for number, length in enumerate([300, 50]):
            events = [meeting(1000 * n, length) for n in range(1, 6)]
            self.write(f"in/{'ab'[number]}.json", kineto(events))
        text = self.rocmerge("in", "--summary=collectives").stdout.decode()
        self.assertRegex(text, r"Sources .* Late source +Operation\n0,1 +5 .* 1  nccl")

    def test_expert_parallel(self):
        table = self.summary("ranks", TESTDATA / "faults" / "expert-parallel")
        self.assertEqual(
            table.pick("CollectiveNs", "WaitedNs", "LastArrivals"),
            [("7000000", "6000000", "0"), ("1000000", "0", "10")],
        )
        theirs = [
            "void deep_ep::internode::combine<false, 4>(int4*)",
            "void deep_ep::intranode::cached_notify_combine<8>(void**)",
            "void dpsk::ep::internode::notify_dispatch<false>(int const*)",
            "_ZN7deep_ep12internode_ll8dispatchILb1EEEvPv",
            "void mori::moe::EpDispatchIntraNodeKernel<hip_bfloat16>(mori::moe::EpDispatchCombineArgs<hip_bfloat16>)",
        ]
        others = ["void deep_ep::layout::get_dispatch_layout<256>(long const*)", "moe_combine(deep_ep::dispatch_t)"]
        events = [kernel(name, 100 * n + 10, 5) for n, name in enumerate(theirs + others)]
        self.assertCountEqual(self.summary("collectives", self.write_ranks([events]))["Name"], theirs)

    def test_the_option_names_more(self):
        self.write_ranks(
            [[kernel(name, at - n, n) for name, at in [("halo", 900), ("swap", 1900)]] for n in (500, 100)]
        )
        self.refuse("in", "--summary=collectives", says="--collective")
        table = self.summary("ranks", "in", "--collective", "^halo", "--collective", "swap")
        self.assertEqual(table.pick("ComputeNs", "WaitedNs"), [("0", "800000"), ("0", "0")])
        self.refuse("in", "--summary=ranks", "--collective", "(", says="--collective", status=2)

    def test_host_collectives_count_only_without_any_on_the_gpu(self):
        def rank(late):
            return [span("gloo:barrier", 100 + late, 900 - late, "user_annotation"), meeting(2000, 100)]

        self.write_ranks([rank(0), rank(800)])
        self.assertEqual(self.summary("ranks", "in").pick("CollectiveNs", "WaitedNs"), [("100000", "0")] * 2)
        self.assertEqual(self.summary("collectives", "in").pick("Name", "WaitedNs")[0], ("barrier", "800000"))

    def test_jobs_side_by_side(self):
        table = self.summary("ranks", TESTDATA / "faults" / "prefill-and-decode")
        rows = {row["Source_File"].split("/")[0] + row["Source_Rank"]: row for row in table.rows}
        self.assertEqual(rows["prefill1"]["LastArrivals"], "10")
        self.assertEqual([rows[name]["WaitedNs"] for name in ["decode0", "decode1"]], ["0", "0"])

    def test_jobs_in_one_folder_are_told_apart_by_their_collectives(self):
        for folder, apart, expected in [("apart", 400, ["1000000", "0", "0", "500000"]), ("together", 0, [""] * 4)]:
            for pid, (rank, at, length) in enumerate([(0, 0, 250), (1, 0, 50), (0, apart, 50), (1, apart, 150)], 600):
                events = [meeting(1000 * n + at, length, **ALL) for n in range(1, 6)] + [span("op", 1, 2, pid=pid)]
                self.write(f"{folder}/{pid}.json", kineto(events, rank))
            table = self.summary("ranks", folder)
            self.assertEqual([cell for _, cell in sorted(table.pick("Source_PID", "WaitedNs"))], expected)

    @needs_corpus
    def test_pairs_that_never_overlap(self):
        table = self.summary("ranks", CORPUS / "kineto-sampled-2-ranks")
        self.assertEqual(round(table.ints("WaitedNs")[0] / 1e6), 32)
        self.assertEqual(round(100 * table.ints("GpuBusyNs")[0] / table.ints("GpuSpanNs")[0], 1), 44.8)

    @needs_corpus
    def test_one_rank_alone_has_sizes_but_no_waiting(self):
        table = self.summary("collectives", CORPUS / "kineto-nccl-ddp")
        self.assertEqual(set(table.pick("Ranks", "Calls", "WaitedNs")), {("0,1", "3", "")})
        self.assertIn(str(4 * 7875584), table["Bytes"])
