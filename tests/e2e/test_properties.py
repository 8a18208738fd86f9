"""Seeded random inputs, merged by every route."""

import random

import profiles as p
from support import Case


class Properties(Case):
    def test_split_table_joins_back(self):
        for seed in range(16):
            with self.subTest(seed=seed):
                self.check_join(random.Random(seed), f"seed{seed}x", renumbered=seed % 2)

    def check_join(self, rng, folder, renumbered):
        """Where ids are renumbered, nothing tells which repeat of a kernel was dropped, so those are all distinct."""
        passes = [[f"C{n}_{k}" for k in range(rng.randint(1, 3))] for n in range(rng.randint(2, 4))]
        names, expected = [name for counters in passes for name in counters], []
        writer, file = rng.choice([(p.v1, "{}.csv"), (p.v2, "results_{}.csv"), (p.v3_counters, "{}_counters.csv")])
        pids = iter(rng.sample(range(300, 30000), 20))
        for rank in range(rng.randint(1, 4)):
            launches = [(rng.choice(p.KERNELS), 4 * (n if renumbered else rng.randint(1, 2))) for n in range(1, 60)]
            cells = [{} for _ in launches]
            for number, counters in enumerate(passes):
                rows, loss = p.dispatches(len(launches), counters, pid=next(pids)), rng.choice([0, 0.05, 0.4])
                kept = [n for n in range(len(rows)) if rng.random() >= loss]
                if rng.random() < 0.3:
                    rng.shuffle(kept)
                for position, n in enumerate(kept):
                    rows[n].name, rows[n].grid = launches[n]
                    rows[n].id = position + 1 if renumbered else n + 1
                    cells[n] |= rows[n].counters
                path = f"{folder}/pmc_{number + 1}/rank{rank}/{file.format(rows[0].pid)}"
                self.write(path, writer([rows[n] for n in kept]))
            expected += [
                (str(rank), name, str(grid), *(row.get(counter, "") for counter in names))
                for (name, grid), row in zip(launches, cells, strict=True)
                if row
            ]
        table = self.merge_by_every_route(folder)
        self.assert_same_rows(sorted(table.pick("Source_Rank", "Kernel_Name", "Grid_Size", *names)), sorted(expected))
        self.assertEqual("unmatched-dispatches" in table.findings, any("" in row for row in expected))

    def test_any_block_boundary_with_names_that_look_like_rows(self):
        rng, rows = random.Random(1), p.dispatches(120, "AB")
        pieces = ['"', ",", "\n", "\r\n", "k", " ", "é", "\n" + p.v2(rows[:1]).splitlines()[1] + "\n"]
        for d in rows:
            d.name = "k" + "".join(rng.choices(pieces, k=rng.randrange(6)))
        self.write("lf.csv", p.v2(rows))
        self.write("packed.csv.gz", p.v2(rows))
        expected = [(d.name, d.counters["B"]) for d in rows]
        for size in [1, 2, 63, 64, 65, *rng.sample(range(66, 3000), 20)]:
            env = {"ROCMERGE_BLOCK_SIZE": str(size), "ROCMERGE_PORTABLE": rng.choice("01")}
            table = self.merge(rng.choice(["lf.csv", "packed.csv.gz"]), "-j", rng.randint(1, 5), env=env, findings=[])
            self.assert_same_rows(table.pick("Kernel_Name", "B"), expected, env)

    def test_any_number_of_threads_gives_the_same_bytes(self):
        rng, values = random.Random(2), []
        for rank in range(9):
            rows = p.dispatches(rng.choice([1, 40, 4000]), rng.sample("BCDE", 2) + ["A"], pid=100 + rank)
            writer = rng.choice([p.v1, p.v2, p.v3_counters, p.compute_long])
            self.write(f"in/rank{rank}.csv{rng.choice(['', '.gz'])}", writer(rows))
            values += [d.counters["A"] for d in rows]
        table = self.merge("in", "-j", 1)
        self.assert_same_rows(table["A"], values)
        for threads in (2, 3, 8, 32):
            self.assert_same_bytes(self.merge("in", "-j", threads).data, table.data, threads)

    def test_damage_is_refused_or_read_but_never_crashes(self):
        rng, rows = random.Random(3), p.dispatches(12, "AB")
        for _ in range(60):
            data = bytearray(rng.choice([p.v1, p.v2, p.v3_kernels, p.v3_counters])(rows).encode())
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(data))
                data[at : at + rng.choice([0, 1, 40])] = rng.choice([b"", b'"', b",", b"\n", b"\0", b"9" * 30, b"-"])
            self.write("a.csv", bytes(data))
            options, outcomes = rng.choice([[], ["--salvage"], ["--salvage", "--sort", "time"]]), set()
            for env in [{}, {"ROCMERGE_BLOCK_SIZE": "100", "ROCMERGE_PORTABLE": "1"}]:
                process = self.start("a.csv", *options, env=env)
                out, err = process.communicate()
                self.assertIn(process.returncode, (0, 1, 3), (data, err))
                outcomes.add((process.returncode, out))
            self.assertEqual(len(outcomes), 1, data)
