"""Peak memory does not grow with the input."""

from pathlib import Path

import profiles as p
from support import ROCMERGE, Case

ROWS = 24000
LONG_NAME = "k" * 4000


def peak_kilobytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


class Memory(Case):
    """Each large input is about 100 MB."""

    def setUp(self):
        super().setUp()
        binary = Path(ROCMERGE).read_bytes()
        if b"__asan_init" in binary or b"__tsan_init" in binary:
            self.skipTest("sanitizers hold memory of their own")

    def write_large(self, name, writer, ids, counter, pid):
        (row,) = p.dispatches(1, [counter], pid=pid)
        row.id, row.name, row.start, row.end = "{0}", LONG_NAME, "1{0:06}", "2{0:06}"
        header, line = writer([row]).splitlines(keepends=True)
        with self.write(name, header).open("a") as file:
            file.writelines(line.format(n) for n in ids)

    def assert_fits(self, megabytes, rows, *args):
        """Reads the peak while the run, all but done, waits for its last rows to be taken from a pipe."""
        process = self.start("in", "-j", 2, *args)
        for _ in range(rows - 500):
            process.stdout.readline()
        peak = peak_kilobytes(process)
        self.assertEqual(sum(1 for _ in process.stdout), 501)
        self.finish(process)
        self.assertLess(peak, megabytes * 1000)

    def test_a_file_costs_little(self):
        """50,000 files must fit in 64 MB. Fewer are written here, and those cost a little more each."""
        peaks, count = [], 8000
        for first in 0, count:
            for pid in range(first + 1000, first + 1000 + count):
                self.write(f"in/results_{pid}.csv", p.v2(p.dispatches(1, ["A"], pid=pid)))
            process = self.start("in", "-j", 2)
            process.stdout.readline()
            peaks.append(peak_kilobytes(process) * 1024)
            self.finish(process)
        self.assertLess((peaks[1] - peaks[0]) / count, 1500)

    def test_stack(self):
        self.write_large("in/results_1.csv", p.v2, range(ROWS), "A", 1)
        self.assert_fits(64, ROWS)

    def test_sort(self):
        self.write_large("in/results_1.csv", p.v2, reversed(range(ROWS)), "A", 1)
        self.assert_fits(8 + 64, ROWS, "--sort", "time", "--memory", "8M")

    def test_join_in_step(self):
        for n in (1, 2):
            self.write_large(f"in/pmc_{n}/{n}_counter_collection.csv", p.v3_counters, range(ROWS // 2), f"C{n}", n)
        self.assert_fits(64, ROWS // 2)

    def test_join_out_of_step(self):
        for n, ids in enumerate([range(ROWS // 2), reversed(range(ROWS // 2))], 1):
            self.write_large(f"in/pmc_{n}/{n}_counter_collection.csv", p.v3_counters, ids, f"C{n}", n)
        self.assert_fits(8 + 64, ROWS // 2, "--memory", "8M")
