"""Runs rocmerge in a scratch folder, and reads what it writes with Python's own csv and json."""

import csv
import gzip
import io
import json
import os
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
ROCMERGE = str(Path(os.environ.get("ROCMERGE", ROOT / "build" / "rocmerge")).resolve())
CORPUS = Path(os.environ["ROCMERGE_CORPUS"]).resolve() if os.environ.get("ROCMERGE_CORPUS") else None
needs_corpus = unittest.skipUnless(CORPUS, "ROCMERGE_CORPUS is not set")
# The programs and libraries of tests/faults.
FAULTS = Path(ROCMERGE).parent / "tests" / "faults"
SANITIZED = any(name in Path(ROCMERGE).read_bytes() for name in [b"__asan_init", b"__tsan_init"])
needs_own_allocator = unittest.skipIf(SANITIZED, "sanitizers replace the allocator, and hold memory of their own")
THOROUGH = bool(os.environ.get("ROCMERGE_THOROUGH"))

SCOPE = 10**10
SOURCE_COLUMNS = ["Source_ID", "Source_Host", "Source_Rank", "Source_PID", "Source_File", "Source_Dispatch_ID"]
# Only a hung run takes this long.
DEADLINE = 60
# Sanitizers exit with 1 by default, which would pass for an expected refusal.
SANITIZERS = dict.fromkeys(["ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"], "exitcode=99:halt_on_error=1")
# Threads and switches that must never change the output.
ROUTES = [
    ("1", {"ROCMERGE_PORTABLE": "1"}),
    ("4", {"ROCMERGE_BLOCK_SIZE": "257"}),
    ("3", {"ROCMERGE_ROUTE": "survey", "ROCMERGE_BLOCK_SIZE": "4096"}),
    ("2", {"ROCMERGE_ROUTE": "sort"}),
]

csv.field_size_limit(2**30)

# A shell's background job ignores SIGINT, and so would each child. A handler, unlike that, is not inherited.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)


def read_bytes(path):
    data = Path(path).read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


class Table:
    """A CSV file. `rows` holds a dict for each row, and table[NAME] is a column."""

    def __init__(self, data):
        self.data = data
        text = io.StringIO(data.decode(errors="surrogateescape"), newline="")
        self.header, *self.cells = filter(None, csv.reader(text, strict=True))
        self.rows = [dict(zip(self.header, cells, strict=True)) for cells in self.cells]

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, name):
        return [row[name] for row in self.rows]

    def ints(self, name):
        return [int(cell) for cell in self[name]]

    def pick(self, *names):
        return [tuple(row[name] for name in names) for row in self.rows]

    def without(self, *names):
        return [{name: cell for name, cell in row.items() if name not in names} for row in self.rows]


def read_table(path):
    return Table(read_bytes(path))


class Case(unittest.TestCase):
    """Each test has a folder of its own, `dir`, which is rocmerge's working directory, and a `spill` folder."""

    maxDiff = 2000

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="rocmerge-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.dir, self.spill = self.scratch / "work", self.scratch / "spill"
        self.dir.mkdir()
        self.spill.mkdir()

    def write(self, name, content):
        """Writes text or bytes. Text is compressed if the name ends in .gz."""
        if isinstance(content, str):
            content = gzip.compress(content.encode(), 1) if str(name).endswith(".gz") else content.encode()
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def start(self, *args, program=ROCMERGE, env=None, limits=None, **options):
        """Starts rocmerge. `limits` maps resource.RLIMIT_* to values; other options go to Popen."""

        def set_limits():
            for which, value in limits.items():
                resource.setrlimit(which, (value, value))

        pipe = subprocess.PIPE
        defaults = {"cwd": self.dir, "stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe}
        process = subprocess.Popen(
            [program, *map(str, args)],
            env=SANITIZERS | {"TMPDIR": str(self.spill)} | (env or {}),
            preexec_fn=set_limits if limits else None,
            **defaults | options,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, data=None):
        """Waits, and checks the exit status (a tuple allows several). Output comes back as bytes, errors as text."""
        out, err = process.communicate(data, timeout=DEADLINE)
        err = (err or b"").decode(errors="replace")
        self.assertNotRegex(err, r"Sanitizer|runtime error:")
        self.assertIn(
            process.returncode, status if isinstance(status, tuple) else [status], f"{process.args[1:9]}\n{err}"
        )
        self.assertEqual(list(self.spill.iterdir()), [], "a spill file was left")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def rocmerge(self, *args, status=0, data=None, **options):
        """Runs rocmerge to its end, with `data` on standard input."""
        if data is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*args, **options), status, data)

    def written(self, read, output, report, args, findings, options):
        """What `read` makes of a run's output, with its `report`, `findings` and `stderr`."""
        done = self.rocmerge("-o", output, "--report", report, *args, **options)
        result = read(output)
        result.stderr, result.report = done.stderr, json.loads(report.read_text())
        result.findings = {finding["code"]: finding for finding in result.report["findings"]}
        if findings is not None:
            self.assertCountEqual(result.findings, findings, done.stderr)
        return result

    def merge(self, *args, findings=None, **options):
        """The merged Table, with the run's `report` and `stderr`. `findings` lists all the codes expected."""
        output, report = self.scratch / "merged.csv", self.scratch / "report.json"
        table = self.written(read_table, output, report, args, findings, options)
        output.unlink()
        report.unlink()
        return table

    def merge_by_every_route(self, *args, **options):
        """As merge(), and checks that threads, block size, scanner, route and a pipe all give the same bytes."""
        table = self.merge(*args, **options)
        for threads, env in ROUTES:
            other = self.merge(*args, "-j", threads, env=env, **options)
            self.assert_same_bytes(other.data, table.data, env)
            self.assertEqual(other.findings, table.findings, env)
        self.assert_same_bytes(self.rocmerge(*args, status=options.get("status", 0)).stdout, table.data, "in a pipe")
        return table

    def refuse(self, *args, says, status=1, **options):
        """Checks that a run fails with an error that matches the pattern `says`, and writes nothing."""
        before = set(self.scratch.iterdir())
        done = self.rocmerge("-o", self.scratch / "refused.csv", *args, status=status, **options)
        self.assertRegex(done.stderr, f"(?m)^rocmerge: error: .*(?:{says})")
        self.assertEqual(set(self.scratch.iterdir()), before)
        return done

    def assert_same_rows(self, found, expected, note=""):
        """As assertEqual on lists, but shows only the first difference: a diff of long lists takes minutes."""
        for number, pair in enumerate(zip(found, expected, strict=False)):
            self.assertEqual(*pair, f"row {number} {note}")
        self.assertEqual(len(found), len(expected), f"number of rows {note}")

    def assert_same_bytes(self, found, expected, note=""):
        if found != expected:
            self.assert_same_rows(found.splitlines(keepends=True), expected.splitlines(keepends=True), note)
