"""--table stats. Expected values are worked out here, from the durations behind each stats file."""

import math
import random
import statistics

from support import CORPUS, Case, needs_corpus, read_table

V1 = ["Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage"]
V3 = V1 + ["MinNs", "MaxNs", "StdDev"]


def real(value):
    return f"{value:.6f}" if value > 0.01 else f"{value:.8e}"


def deviation(times):
    return statistics.stdev(times) if len(times) > 1 else 0.0


def wrapped_deviation(times):
    """As rocprofv3 works it out, in unsigned 64-bit integers."""
    squares, total = sum(time * time for time in times) % 2**64, sum(times) ** 2 % 2**64
    return math.sqrt(abs((squares - total / len(times)) / (len(times) - 1)))


def rows(durations, v1=False, spread=deviation):
    whole = sum(map(sum, durations.values()))
    for name, times in sorted(durations.items(), key=lambda item: -sum(item[1])):
        calls, total = len(times), sum(times)
        share = total / whole * 100
        if v1:
            cells = total // calls, total * 100.0 / whole
        else:
            style = ".2f" if share >= 1 else ".4f" if share > 0.01 else ".3e"
            cells = real(total / calls), format(share, style), min(times), max(times), real(spread(times))
        yield tuple(map(str, (name, calls, total, *cells)))


def stats_file(durations, v1=False, **options):
    lines = [",".join(f'"{name}"' for name in (V1 if v1 else V3))]
    lines += [f'"{name}",' + ",".join(cells) for name, *cells in rows(durations, v1, **options)]
    return "\n".join(lines) + "\n"


def pooled(*parts):
    return {name: [time for part in parts for time in part.get(name, [])] for each in parts for name in each}


def random_durations(rng):
    names = rng.sample([f"kernel<{i}, int>" for i in range(12)], 9)
    return {name: [rng.randrange(1, 10 ** rng.randrange(2, 8)) for _ in range(rng.randrange(1, 30))] for name in names}


class Stats(Case):
    def stats(self, *args, **options):
        return self.merge(*args, "--table", "stats", **options)

    def assert_pools(self, table, durations):
        expected = list(rows(durations))
        self.assert_same_rows(table.pick(*V3[:-1]), [row[:-1] for row in expected])
        for found, row in zip(table["StdDev"], expected, strict=True):
            self.assertTrue(math.isclose(float(found), float(row[-1]), rel_tol=1e-12, abs_tol=5e-6), (found, row))

    def write_ranks(self, count, v1=False):
        rng = random.Random(count)
        parts = [random_durations(rng) for _ in range(count)]
        for rank, part in enumerate(parts):
            name = "run.stats.csv" if v1 else f"{100 + rank}_kernel_stats.csv"
            self.write(f"in/rank{rank}/{name}", stats_file(part, v1))
        return parts

    def test_ranks_pool_like_their_durations(self):
        parts = self.write_ranks(5)
        table = self.merge_by_every_route("in", "--table", "stats", findings=[])
        self.assert_pools(table, pooled(*parts))
        self.assertEqual(
            {row[:1] + row[-5:] for row in map(tuple, table.cells)},
            {("KERNEL_DISPATCH", "-1", "unknown", "-1", "-1", "(pooled)")},
        )

    def test_one_source_keeps_its_values_and_its_name(self):
        parts = self.write_ranks(3)
        table = self.stats("in", "--rank", "1")
        self.assertEqual(table.pick(*V3), list(rows(parts[1])))
        self.assertEqual(
            set(table.pick("Source_ID", "Source_Rank", "Source_PID", "Source_File")),
            {("1", "1", "101", "rank1/101_kernel_stats.csv")},
        )

    def test_v1_is_written_as_v1_writes(self):
        parts = self.write_ranks(3, v1=True)
        table = self.stats("in")
        self.assertEqual(table.pick(*V1), list(rows(pooled(*parts), v1=True)))
        self.assertNotIn("StdDev", table.header)

    def test_what_one_source_did_not_measure_is_empty(self):
        self.write("in/old.stats.csv", stats_file({"both.kd": [10, 30]}, v1=True))
        self.write("in/7_kernel_stats.csv", stats_file({"both": [25], "new": [1, 3]}))
        self.assertEqual(
            self.stats("in").pick(*V3[1:]),
            [("3", "65", "21.666667", "94.20", "", "", ""), ("2", "4", "2.000000", "5.80", "1", "3", "1.414214")],
        )

    def test_each_domain_has_its_own_names_and_percentages(self):
        self.write("in/1_hip_api_stats.csv", stats_file({"x": [300], "y": [100]}))
        self.write("in/old.hip_stats.csv", stats_file({"y": [600]}, v1=True))
        self.write("in/1_kernel_stats.csv", stats_file({"x": [5]}))
        self.write("in/1_domain_stats.csv", stats_file({"HIP_API": [300, 100]}))
        self.write("in/renamed.csv", stats_file({"x": [9]}))
        self.assertEqual(
            self.stats("in").pick("Domain", "Name", "Percentage"),
            [
                ("KERNEL_DISPATCH", "x", "100.00"),
                ("HIP_API", "y", "70.00"),
                ("HIP_API", "x", "30.00"),
                ("DOMAINS", "HIP_API", "100.00"),
                ("unknown", "x", "100.00"),
            ],
        )

    def test_totals_pass_64_bits(self):
        parts = [{"k": [2**61 + rank] * 3} for rank in range(4)]
        for rank, part in enumerate(parts):
            self.write(f"in/{rank + 1}_kernel_stats.csv", stats_file(part))
        self.rocmerge("in", "-t", "stats", "-o", "once.csv")
        self.assertEqual(self.stats("once.csv").ints("TotalDurationNs"), [sum(pooled(*parts)["k"])])

    def test_long_steady_calls_keep_their_small_deviation(self):
        parts = [{"k": [10**12 + rank + i for i in range(50)]} for rank in range(3)]
        for rank, part in enumerate(parts):
            self.write(f"in/{rank + 1}_kernel_stats.csv", stats_file(part))
        self.assert_pools(self.stats("in", findings=[]), pooled(*parts))

    def test_a_deviation_that_overflowed_is_worked_back(self):
        rng = random.Random(1)
        for mean, calls in (10**6, 20000), (10**9, 100):
            times = [mean + rng.randrange(mean // 10) for _ in range(calls)]
            self.write("1_kernel_stats.csv", stats_file({"k": times}, spread=wrapped_deviation))
            (found,) = self.stats("1_kernel_stats.csv", findings=["repaired-input"])["StdDev"]
            self.assertAlmostEqual(float(found) / deviation(times), 1, places=8)

    def test_a_deviation_that_cannot_be_worked_back_is_empty(self):
        self.write("1_kernel_stats.csv", stats_file({"k": [1, 10**11, 10**12, 10**13]}, spread=wrapped_deviation))
        self.assertEqual(self.stats("1_kernel_stats.csv")["StdDev"], [""])
        self.assertEqual(self.rocmerge("1_kernel_stats.csv").stderr.count("StdDev is left empty"), 1)

    def test_merges_compose(self):
        parts = self.write_ranks(6)
        self.rocmerge("in", "-t", "stats", "--rank", "0-1", "-o", "a.csv")
        self.rocmerge("in", "-t", "stats", "--rank", "2-3", "-o", "b.csv")
        self.rocmerge("in", "-t", "stats", "--rank", "4-5", "--native", "-o", "c.csv")
        self.assert_pools(self.stats("a.csv", "b.csv", "c.csv", findings=[]), pooled(*parts))

    def test_pooled_tables_with_the_same_names_are_no_duplicates(self):
        for rank in range(4):
            self.write(f"in/rank{rank}/{rank + 1}_kernel_stats.csv", stats_file({"k": [10 + rank]}))
        self.rocmerge("in", "-t", "stats", "--rank", "0-1", "-o", "a.csv")
        self.rocmerge("in", "-t", "stats", "--rank", "2-3", "-o", "b.csv")
        self.assert_pools(self.stats("a.csv", "b.csv", findings=[]), {"k": [10, 11, 12, 13]})

    def test_an_output_inside_the_folder_is_not_pooled_again(self):
        self.write_ranks(2)
        self.rocmerge("in", "-t", "stats", "-o", "in/all_kernel_stats.csv")
        first = read_table(self.dir / "in/all_kernel_stats.csv")
        self.assertEqual(self.stats("in").data, first.data)
        self.rocmerge("in", "-t", "stats", "-o", "in/all_kernel_stats.csv")
        self.assertEqual(read_table(self.dir / "in/all_kernel_stats.csv").data, first.data)

    def test_native_stacks_the_rows(self):
        parts = self.write_ranks(2)
        self.assertEqual(self.stats("in", "--native").pick(*V3), [*rows(parts[0]), *rows(parts[1])])

    def test_names_are_guarded_once(self):
        self.write("1_marker_api_stats.csv", stats_file({"=1+1": [4]}))
        self.rocmerge("1_marker_api_stats.csv", "-o", "once.csv")
        self.assertEqual(self.stats("once.csv")["Name"], ["'=1+1"])
        self.assertEqual(self.stats("once.csv", "--raw-text")["Name"], ["=1+1"])

    def test_a_count_that_is_no_number_is_refused(self):
        self.write("run.stats.csv", ",".join(V1) + "\na,1,5,5,50.0\nb,many,5,5,50.0\n")
        self.refuse("run.stats.csv", says=r"run.stats.csv:3: Calls")

    @needs_corpus
    def test_a_real_file_alone_gives_its_own_cells(self):
        files = sorted(CORPUS.glob("*/*stats.csv"))
        self.assertTrue(files)
        for path in files:
            with self.subTest(path.name):
                original = read_table(path)
                self.assert_same_rows(self.stats(path).pick(*original.header), original.pick(*original.header))
