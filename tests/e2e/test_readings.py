"""How often a run reads its input. The kernel's count of bytes read must agree with what -v says."""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import ROOT

# A process's count includes the children that it has waited for.
COUNT_BYTES = """
import re, subprocess, sys
def read(): return int(re.search(r"rchar: (\\d+)", open("/proc/self/io").read())[1])
before = read()
status = subprocess.call(sys.argv[1:])
print(read() - before)
sys.exit(status)
"""
STEPS = 6000


def write_trace(path, rank, loose_arrows=False):
    """Each step launches a kernel and a collective. With `loose_arrows`, all arrows come after all slices."""
    slices, arrows = [], []
    for step in range(STEPS):
        start, cpu, gpu = 1000 + 100 * step + rank, f'"pid":{50 + rank},"tid":1', '"pid":0,"tid":7'
        slices.append(f'{{"ph":"X","cat":"user_annotation","name":"ProfilerStep#{step}",{cpu},"ts":{start},"dur":90}}')
        for number, name in enumerate(["gemm", "ncclKernel_AllReduce"]):
            link, time = 2 * step + number + 1, start + 10 + 20 * number
            args, arrow = f'"args":{{"correlation":{link}}}', f'"cat":"ac2g","name":"ac2g","id":{link}'
            for kind, place, phase, at in (
                ('"cat":"cuda_runtime","name":"hipLaunchKernel"', cpu, '"ph":"s"', time),
                (f'"cat":"kernel","name":"{name}"', gpu, '"ph":"f","bp":"e"', time + 95),
            ):
                slices.append(f'{{"ph":"X",{kind},{place},"ts":{at},"dur":5,{args}}}')
                (arrows if loose_arrows else slices).append(f'{{{phase},{arrow},{place},"ts":{at}}}')
    events = ",\n".join(slices + arrows)
    path.write_text(f'{{"distributedInfo":{{"rank":{rank}}},"traceEvents":[\n{events}\n]}}')


@unittest.skipUnless(Path("/proc/self/io").exists(), "this kernel does not count the bytes that a process reads")
class Readings(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        (self.folder / "in").mkdir()

    def traces(self, **options):
        for rank in range(2):
            write_trace(self.folder / "in" / f"rank{rank}.json", rank, **options)

    def run_verbosely(self, *arguments):
        """The purpose of each reading that -v names, and the number of bytes that were read."""
        command = [sys.executable, "-c", COUNT_BYTES, os.environ["ROCMERGE"], "-v", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        readings = re.findall(r"info: reading (\d+) \(.*?\): (.*)", done.stderr)
        self.assertEqual([int(number) for number, _ in readings], list(range(1, len(readings) + 1)))
        return [purpose for _, purpose in readings], int(done.stdout.split()[-1])

    def assert_readings(self, count, *arguments):
        purposes, read = self.run_verbosely("in", *arguments)
        size = sum(path.stat().st_size for path in (self.folder / "in").iterdir())
        self.assertEqual(len(purposes), count, purposes)
        self.assertEqual(round(read / size), count, arguments)
        return purposes

    def test_a_folder_of_outputs_takes_one_reading(self):
        self.traces()
        self.assertEqual(self.assert_readings(1, "-o", "out/"), ["to write all outputs"])
        self.assertEqual(len((self.folder / "out/dispatches.csv").read_text().splitlines()), 1 + 4 * STEPS)
        self.assertEqual(len((self.folder / "out/api.csv").read_text().splitlines()), 1 + 4 * STEPS)
        self.assertFalse((self.folder / "out/copies.csv").exists())

    def test_filters_and_alignment_share_one_look_ahead(self):
        self.traces(loose_arrows=True)
        purposes = self.assert_readings(2, "-o", "out/", "--step", "3", "--align", "collectives")
        self.assertEqual(purposes[0], "to look ahead for --align and the filters")
        # Two launches on each of two ranks, and their kernels, which run after the step has ended.
        timeline = gzip.decompress((self.folder / "out/trace.json.gz").read_bytes()).decode()
        self.assertEqual([timeline.count(f'"ph":"{phase}"') for phase in "sfX"], [4, 4, 10])

    def test_no_options_take_more_than_two_looks_ahead(self):
        self.traces(loose_arrows=True)
        everything = [
            "--step",
            "3-900",
            "--within",
            "Step",
            "--time",
            "1ms:2ms",
            "--name",
            ".",
            "--align",
            "collectives",
        ]
        self.assert_readings(3, "-o", "out/", *everything)

    def test_plain_outputs_take_one_reading(self):
        self.traces()
        for arguments in ["-o", "a.json"], ["-o", "a.pftrace"], ["-o", "a.html"], ["--summary=ops"], ["--check"]:
            self.assert_readings(1, *arguments)

    def test_a_pipe_and_a_gzipped_trailer_are_named(self):
        self.traces()
        self.assertIn("as a trial", self.assert_readings(2, "-f", "json", "-o", "/dev/null")[0])
        for path in list((self.folder / "in").iterdir()):
            path.write_bytes(gzip.compress(path.read_bytes(), 0))
        self.assertIn("metadata", self.assert_readings(2, "-o", "a.json")[0])

    def test_a_folder_holds_what_each_output_alone_would(self):
        for case in "traces/ddp4-straggler", "other-tables", "mpi-2-ranks":
            source = ROOT / "testdata" / case
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            self.assertLessEqual(len(self.run_verbosely(source, "-o", "out/")[0]), 2)
            tables = [path for path in (self.folder / "out").glob("*.csv") if not path.stem.startswith("summary")]
            self.assertTrue(tables)
            for path in tables:
                self.run_verbosely(source, "-t", path.stem, "-o", "alone.csv")
                self.assertEqual(path.read_bytes(), (self.folder / "alone.csv").read_bytes(), path)
