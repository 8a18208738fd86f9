"""rocpd's plain rows are read straight from the file's pages. They must be the rows that SQLite finds."""

import random
import sqlite3
from contextlib import closing

from support import Case
from v3_runs import Run, change


class Pages(Case):
    def check(self, script):
        run = Run(count=700)
        kernels, events = f"rocpd_kernel_dispatch{run.suffix}", f"rocpd_event{run.suffix}"
        path = run.write_rocpd(self.dir / "a.db")
        change(path, f"DELETE FROM rocpd_pmc_event{run.suffix};" + script.format(kernels=kernels, events=events))
        with closing(sqlite3.connect(path)) as db:
            expected = db.execute(
                f"SELECT dispatch_id, start, CAST(grid_size_y AS TEXT), stack_id FROM {kernels} k "
                f"JOIN {events} e ON e.id = event_id ORDER BY k.id"
            ).fetchall()
        found = self.merge_by_every_route("a.db").pick(
            "Source_Dispatch_ID", "Start_Timestamp", "Grid_Size_Y", "Correlation_ID"
        )
        self.assertGreater(len(expected), 100)
        self.assert_same_rows(found, [tuple(map(str, row)) for row in expected])
        path.unlink()

    def test_any_page_size_and_encoding_of_integers(self):
        widths = "UPDATE {kernels} SET grid_size_y = (1 << id % 63) * (1 - id % 2 * 2) - id % 3 + 1;"
        for size in 512, 4096, 65536:
            with self.subTest(size):
                self.check(f"{widths} PRAGMA page_size = {size}; VACUUM;")

    def test_gaps_and_events_out_of_order(self):
        self.check("DELETE FROM {kernels} WHERE id % 7 = 0 OR id BETWEEN 200 AND 400;")
        self.check("UPDATE {kernels} SET id = id * 1000003 + 5000;")
        self.check(
            "UPDATE {kernels} AS own SET event_id = (SELECT event_id FROM {kernels} WHERE id = 1 + own.id * 37 % 700);"
        )

    def test_rows_that_are_not_plain(self):
        self.check("UPDATE {kernels} SET grid_size_y = 2.5 WHERE id % 100 = 3;")
        self.check("UPDATE {kernels} SET grid_size_y = printf('%.9000c', 'x') WHERE id % 100 = 3;")
        self.check("ALTER TABLE {kernels} DROP COLUMN grid_size_y; ALTER TABLE {kernels} ADD grid_size_y DEFAULT 6;")

    def test_damage_never_gives_other_rows_than_sqlite_finds(self):
        rng, compared = random.Random(2), 0
        run = Run(count=300)
        path = run.write_rocpd(self.dir / "a.db")
        change(path, f"DELETE FROM rocpd_pmc_event{run.suffix}; PRAGMA page_size = 512; VACUUM;")
        whole = path.read_bytes()
        pages = [start for start in range(512, len(whole), 512) if whole[start] in (5, 13)]
        for _ in range(60):
            data = bytearray(whole)
            data[rng.choice(pages) + rng.choice([rng.randrange(24), rng.randrange(512)])] = rng.randrange(256)
            path.write_bytes(data)
            by_sqlite = self.rocmerge("a.db", env={"ROCMERGE_PORTABLE": "1"}, status=(0, 1))
            by_pages = self.rocmerge("a.db", status=(0, 1))
            if by_sqlite.returncode == by_pages.returncode == 0:
                self.assert_same_bytes(by_pages.stdout, by_sqlite.stdout)
                compared += 1
        self.assertGreater(compared, 20)
