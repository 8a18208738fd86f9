import random

import profiles as p
from support import Case


class Sort(Case):
    def write_ranks(self, count):
        """Three ranks in no order of time, with many ties. Gives the dispatches as a stable sort orders them."""
        rng, everything = random.Random(1), []
        for rank, writer in enumerate([p.v1, p.v2, p.v3_counters]):
            rows = p.dispatches(count, "AB", pid=100 + rank)
            for d in rows:
                d.start = p.EPOCH + rng.randrange(count // 2)
                d.end = d.start + rng.randrange(1, 99)
            self.write(f"in/rank{rank}.csv", writer(rows))
            everything += rows
        return sorted(everything, key=lambda d: d.start)

    def assert_order(self, table, rows):
        expected = [(str(n), str(d.pid), str(d.id), d.counters["B"]) for n, d in enumerate(rows)]
        self.assert_same_rows(table.pick("Dispatch_ID", "Source_PID", "Source_Dispatch_ID", "B"), expected)

    def test_is_stable_by_every_route(self):
        rows = self.write_ranks(200)
        self.assert_order(self.merge_by_every_route("in", "--sort", "time"), rows)

    def test_spills_past_its_memory_with_any_threads(self):
        rows = self.write_ranks(2000)
        for threads, memory in [(1, "200K"), (4, "4K")]:
            self.assert_order(self.merge("in", "--sort", "time", "--memory", memory, "-j", threads), rows)

    def test_rows_of_any_length(self):
        rows = p.dispatches(8, "AB")
        for n, d in enumerate(rows):
            d.start, d.name = p.EPOCH - n, "k" * (65_000 + 150 * n)
        self.write("in/rank0.csv", p.v2(rows))
        table = self.merge("in", "--sort", "time", "--memory", "200K")
        self.assert_order(table, rows[::-1])
        self.assertEqual(list(map(len, table["Kernel_Name"])), [len(d.name) for d in rows[::-1]])

    def test_spills_to_tmpdir_and_only_when_it_must(self):
        self.write_ranks(2000)
        self.refuse("in", "--sort", "time", "--memory", "32K", env={"TMPDIR": "absent"}, says="absent.*TMPDIR")
        self.assertEqual(len(self.merge("in", "--sort", "time", env={"TMPDIR": "absent"})), 6000)

    def test_counters_share_the_sorted_ids(self):
        rows = self.write_ranks(20)
        self.assertEqual(
            self.merge("in", "--sort", "time", "-t", "counters").pick("Dispatch_ID", "Counter_Value"),
            [(str(n), value) for n, d in enumerate(rows) for value in d.counters.values()],
        )

    def test_default_is_recorded_order(self):
        rows = sorted(self.write_ranks(20), key=lambda d: (d.pid, d.id))
        self.assert_order(self.merge("in"), rows)

    def test_other_tables_and_offsets(self):
        for rank in range(2):
            self.write(f"in/rank{rank}_hip_api_trace.csv", p.v3_api(p.dispatches(2, pid=100 + rank)))
        self.write("who.csv", "file,offset_ns\nrank1*,-1\n")
        table = self.merge("in", "-t", "api", "--sort", "time", "--sources", "who.csv")
        self.assertEqual(table.ints("Source_Rank"), [1, 0, 1, 0])

    def test_rows_without_times_are_kept(self):
        self.write("in/rank0.csv", p.v1(p.dispatches(2, "A"), timed=False))
        self.write("in/rank1.csv", p.v1(p.dispatches(2, "A", pid=101)))
        self.assertCountEqual(self.merge("in", "--sort", "time").ints("Source_Rank"), [0, 0, 1, 1])

    def test_warns_when_hosts_have_clocks_of_their_own(self):
        for host in "ab":
            self.write(f"in/{host}/{ord(host)}_kernel_trace.csv", p.v3_kernels(p.dispatches(2, pid=ord(host))))
        self.merge("in", findings=[])
        self.merge("in", "--sort", "time", findings=["clock-domains"])
