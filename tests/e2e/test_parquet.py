"""Parquet output, held to the CSV by pyarrow, DuckDB and Polars."""

import json
import os
import pty
import random
import re
import resource
import statistics
import subprocess
import unittest
from collections import Counter, defaultdict
from pathlib import Path

import profiles as p
from support import CORPUS, ROOT, ROUTES, SANITIZED, TESTDATA, Case, needs_corpus, needs_own_allocator
from test_nodes import NodesCase

# .ci/run installs it.
PYTHON = ROOT / ".cache/parquet/bin/python"
needs_readers = unittest.skipIf(SANITIZED or not PYTHON.exists(), f"needs {PYTHON}, and a build without sanitizers")
GROUP_ROWS = 122_880
TRACES = TESTDATA / "traces"
SUMMARIES = ["kernels", "ops", "ranks", "steps", "collectives", "causes", "api", "copies", "ranges", "shapes"]


def kernels(columns, names=None):
    """A CSV of dispatches with these further columns, as bytes. Each column is a list of cells."""
    count = len(names or next(iter(columns.values())))
    starts = [p.EPOCH + 1000 * n + n * n % 97 for n in range(count)]
    cells = [range(count), names or ['"k"'] * count, starts, [start + 500 for start in starts], *columns.values()]
    header = ",".join(["Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp", *columns])
    return p.lines(header, (",".join(map(str, row)) for row in zip(*cells, strict=True))).encode(
        errors="surrogateescape"
    )


def mixed(count):
    """Columns that take each of the encodings, some of them one after another."""
    rng = random.Random(1)
    columns = {
        "CONSTANT": [7] * count,
        "FEW": [rng.randrange(5) for _ in range(count)],
        "DISTINCT": [rng.random() for _ in range(count)],
        "FEW_THEN_DISTINCT": [n % 3 if n < count // 8 else n / 4 for n in range(count)],
        "SPARSE": [rng.randrange(-9, 9) if rng.random() < 0.01 else "" for _ in range(count)],
        "LATE": ["" if n < count * 0.97 else n for n in range(count)],
        "EARLY": [n if n < 9 else "" for n in range(count)],
        "EMPTY": [""] * count,
        "Grid_Size": [rng.randrange(2 ** (1 + 54 * n // count)) for n in range(count)],
        "Queue_ID": [rng.randrange(-(2**63), 2**63) if n > count // 2 else n % 2 for n in range(count)],
    }
    return kernels(columns, [f"kernel_{rng.randrange(40) if n < count // 4 else n}" for n in range(count)])


class ParquetCase(Case):
    def read(self, jobs):
        """See parquet_readers.py. One call takes many jobs, since the readers are slow to start."""
        command = [PYTHON, Path(__file__).with_name("parquet_readers.py")]
        done = subprocess.run(command, input=json.dumps(jobs), cwd=self.dir, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr[-2000:])
        return json.loads(done.stdout)

    def both(self, name, *args, status=0):
        """Writes the Parquet file and the CSV, and returns the job that compares them, if there is any output."""
        as_csv = self.rocmerge(*args, "--raw-text", "-o", f"{name}.csv", status=status)
        done = self.rocmerge(*args, "-o", f"{name}.parquet", status=as_csv.returncode)
        messages = [re.sub(r" -> .*? s\)", "", each.stderr) for each in (as_csv, done)]
        self.assertEqual(*messages)
        return [[f"{name}.parquet", f"{name}.csv"]] if (self.dir / f"{name}.csv").exists() else []

    def both_folders(self, name, *args):
        as_csv = self.rocmerge(*args, "--raw-text", "-o", f"{name}-csv/", status=(0, 1))
        self.rocmerge(*args, "-f", "parquet", "-o", f"{name}/", status=as_csv.returncode)
        tables = [path.stem for path in (self.dir / f"{name}-csv").glob("*.csv") if not path.stem.startswith("summary")]
        self.assertCountEqual([path.stem for path in (self.dir / name).glob("*.parquet")], tables)
        return [[f"{name}/{table}.parquet", f"{name}-csv/{table}.csv"] for table in tables]


@needs_readers
class RealCases(ParquetCase):
    def assert_tables_equal(self, cases):
        jobs = [job for case in cases for job in self.both_folders(case.name, case)]
        self.assertGreater(len(jobs), len(cases) / 2)
        for job, found in zip(jobs, self.read(jobs), strict=True):
            for name, kind in found["types"].items():
                if re.search("_ID$|_Timestamp$|DurationNs$", name):
                    self.assertEqual(kind, "int64", f"{job}: {name}")
                if re.match("(SQ|TCC|GRBM)_|Counter_Value", name):
                    self.assertEqual(kind, "double", f"{job}: {name}")

    def test_every_table_of_our_profiles(self):
        folders = [*TESTDATA.glob("*-*/"), *TRACES.glob("*/"), *(TESTDATA / "faults").glob("*/")]
        self.assert_tables_equal([path for path in folders if path.is_dir() and not path.suffix])

    @needs_corpus
    def test_every_table_of_the_corpus(self):
        self.assert_tables_equal([path for path in sorted(CORPUS.iterdir()) if path.is_dir()])

    def test_events_options_and_every_summary(self):
        ranks, slow = TESTDATA / "mpi-2-ranks", TRACES / "tp2-dp2-slow-loader"
        runs = [[TRACES / name, "-t", "events"] for name in ("ddp4", "odd-names", "jax", "legacy-export")]
        runs += [[ranks, "--native"], [ranks, "--passes", "stack"], [ranks, "--summary=counters"]]
        runs += [[TESTDATA / "rocprof-v1", TESTDATA / "rocprof-v2", ranks, "--sort", "time", "-t", "counters"]]
        runs += [[slow, "--sort", "time", "--step", 2, "-t", "dispatches"], [slow, "--summary", "--by=rank", "--top=2"]]
        for kind in SUMMARIES:
            profile = TRACES / "shapes" if kind in ("shapes", "copies") else slow
            runs += [[profile, f"--summary={kind}"], [profile, f"--summary={kind}", "--baseline", TRACES / "tp2-dp2"]]
        jobs = [job for number, args in enumerate(runs) for job in self.both(number, *args)]
        self.assertEqual(len(jobs), len(runs))
        for args, found in zip(runs, self.read(jobs), strict=True):
            self.assertEqual(found["renamed"], [], args)
            self.assertEqual([name for name, kind in found["types"].items() if "Ns" in name and kind == "string"], [])

    def test_the_queries_of_the_docs(self):
        page = (ROOT / "docs/parquet.md").read_text()
        (self.dir / "testdata").symlink_to(TESTDATA)
        for command in re.findall(r"(?m)^\$ rocmerge (.*)", page):
            self.rocmerge(*command.split())
        uneven, shares, delays = self.read(re.findall(r"(?s)```sql\n(.*?)```", page))

        totals = defaultdict(Counter)
        for row in self.merge(TRACES / "tp2-dp2-slow-kernel", "-t", "dispatches").rows:
            totals[row["Kernel_Name"]][int(row["Source_Rank"])] += int(row["DurationNs"])
        spreads = [
            [name, max(ns, key=ns.get), max(ns.values()), min(ns.values()), len(ns)] for name, ns in totals.items()
        ]
        self.assertEqual(uneven, sorted(spreads, key=lambda row: (row[3] - row[2], row[0]))[:10])

        def total(rank, of_collectives):
            return sum(ns[rank] for name, ns in totals.items() if ("nccl" in name) == of_collectives)

        self.assertEqual(shares, [[rank, total(rank, True), total(rank, False)] for rank in range(4)])

        launches = dict(self.merge("testdata/mpi-2-ranks", "-t", "api").pick("Correlation_ID", "Start_Timestamp"))
        waits = defaultdict(list)
        for rank, link, start in self.merge("testdata/mpi-2-ranks").pick(
            "Source_Rank", "Correlation_ID", "Start_Timestamp"
        ):
            waits[int(rank)] += [int(start) - int(launches[link])] if link in launches else []
        self.assertEqual(delays, [[rank, len(waits[rank]), statistics.median(waits[rank])] for rank in range(2)])


# For each column: its first cells, its last ones, and the type that holds them all.
LATE_CELLS = {
    "STAYS": (
        3,
        [2**53, f"{2**60}.000000", "1e300", "-0.0", "0.30000000000000004", "5e-324", f"{1e22 / 3:f}"],
        "double",
    ),
    "NOT_FINITE": (3, ["nan", "-nan", "inf", "-inf"], "double"),
    "SIX_DECIMALS": ("0.100000", ["99999999.999999", "123456789.123456", "0.000001", "-2.500000"], "double"),
    "INFINITE": (3, ["-inf"], "double"),
    "PAST_A_DOUBLE": ("3.000000", [2**53 + 1, f"{2**63 - 1}.000000", -(2**63), "1.5e3"], "int64"),
    "ROUND_LOOKING": (3, [1152921504606847000], "int64"),
    "UNSIGNED": (3, [2**64 - 1], "uint64"),
    "BOTH_SIGNS": (-1, [2**64 - 1], "string"),
    "PAST_64_BITS": (3, [2**64 + 1], "string"),
    "FRACTION_FIRST": ("0.500000", [2**53 + 1], "string"),
    "FRACTION_LAST": (2**53 + 1, ["0.5"], "string"),
    "LONG_FRACTION": (3, ["0.12345678901234567890123"], "string"),
    "TOO_LARGE": (3, ["1e999"], "string"),
    "TOO_SMALL": (3, ["1e-999"], "string"),
    "WORD": ("3.000000", ["None"], "string"),
    "BAD_WORD": (3, ["\udcff"], "binary"),
    "SGPR": (32, ["1.5"], "double"),
    "Wave_Size": (64, [2**63], "uint64"),
    "Grid_Size": (1, [1798192970906326673, 2**63 - 1, 2**63 - 10**8], "int64"),
    "Arch_VGPR": (8, ["8.000", "+9", "007", "1.2E+2"], "int64"),
    "Accum_VGPR": (8, ["many"], "string"),
    "obj": (12, [13], "string"),
}


def late_cells(count):
    return kernels({name: [first] * (count - len(last)) + last for name, (first, last, _) in LATE_CELLS.items()})


@needs_readers
class Values(ParquetCase):
    def test_a_late_cell_changes_its_column_s_type(self):
        self.write("in/results_1.csv", late_cells(2000))
        wide, long = self.read(self.both("wide", "in") + self.both("long", "in", "-t", "counters"))
        self.rocmerge("in", "-f", "parquet", "-o", "folder/")
        for name, table in ("wide", "dispatches"), ("long", "counters"):
            self.assertTrue(
                (self.dir / f"{name}.parquet").read_bytes() == (self.dir / f"folder/{table}.parquet").read_bytes()
            )
        self.assertEqual({name: wide["types"][name] for name in LATE_CELLS}, {n: c[2] for n, c in LATE_CELLS.items()})
        self.assertEqual(long["types"]["Counter_Value"], "binary")

    def test_each_encoding_and_a_late_cell_after_a_row_group(self):
        self.write("in/results_1.csv", mixed(GROUP_ROWS + 2000))
        self.write("in/results_2.csv", kernels({"FEW": [2**53 + 1], "DISTINCT": [-0.0]}))
        (found, (skipping,)) = self.read(
            [*self.both("out", "in"), f"select count(*) from 'out.parquet' where FEW = {2**53 + 1} or LATE > 124000"]
        )
        self.assertEqual(found["groups"], [GROUP_ROWS, 2001])
        self.assertEqual((found["types"]["FEW"], found["types"]["EMPTY"]), ("int64", "double"))
        self.assertIn("Kernel_Name", found["dictionaries"])
        self.assertEqual(skipping, [1 + GROUP_ROWS + 1999 - 124000])

    def test_text_stays_as_it_is(self):
        names = {
            "plain": ["=1+1", "'-x", '"say ""hi"", twice"', '"two\nlines"', "123", "1.50", "größe", "k"],
            "bytes": ["caf\udce9", "\udcff" * 300, "ok"],
            "bounds": ["é" * 200, "a" + "é" * 200, "a" + "é" * 201],
            "raised": ["a" * 300, "b" * 255 + "\x7f" * 9, "b" * 255 + "\x7f" * 10],
            "huge": [letter * (3 << 20) for letter in "abacdefgh"],
        }
        jobs = []
        for case, cells in names.items():
            self.write(f"{case}/results_1.csv", kernels({}, cells))
            jobs += self.both(case, case) + self.both(f"{case}-summary", case, "--summary")
        found = [each["types"].get("Kernel_Name", each["types"].get("Name")) for each in self.read(jobs)]
        self.assertEqual(found, ["string"] * 2 + ["binary"] * 2 + ["string"] * 6)

    def test_thousands_of_columns_and_awkward_names(self):
        self.write("in/results_1.csv", kernels({f"C{k}": [k * n % 11 or "" for n in range(40)] for k in range(5000)}))
        self.write("in/results_2.csv", kernels({"C7": range(200), "OTHER": range(200)}))
        awkward = kernels({"A": [1], "B": [2], "A_2": [3], "caf\udce9": [4], "a.b[0]": [5], "D": [6]})
        self.write("names/results_1.csv", awkward.replace(b",B,", b",A,").replace(b",D\n", b",A\n"))
        wide, names = self.read(self.both("wide", "in") + self.both("names", "names"))
        self.assertGreater(len(wide["types"]), 5000)
        self.assertEqual(names["renamed"], ["A_3", "caf\\xe9", "A_4"])

    def test_no_rows(self):
        self.write("in/results_1.csv", "Index,KernelName\n")
        self.write("untimed/results_1.csv", kernels({"A": ["", ""]}))
        jobs = self.both("summary", TRACES / "event-timed", "--summary") + self.both("none", "in", status=(0, 1))
        jobs += self.both("counters", "untimed", "-t", "counters", status=(0, 1))
        self.assertGreater(len(jobs), 1)
        self.assertEqual([found["groups"] for found in self.read(jobs)], [[]] * len(jobs))


class Runs(ParquetCase, NodesCase):
    def bytes_of(self, *args, **options):
        self.rocmerge(*args, "-o", "out.parquet", **options)
        return (self.dir / "out.parquet").read_bytes()

    def test_any_threads_route_and_a_pipe_give_the_same_bytes(self):
        self.write("mixed/results_1.csv", mixed(20_000))
        self.write("late/results_1.csv", late_cells(3000))
        for args in ["mixed"], ["late"], ["late", "-t", "counters"], [TRACES / "ddp4"], [TESTDATA / "mpi-2-ranks"]:
            expected = self.bytes_of(*args)
            self.assertEqual(expected[:4] + expected[-4:], b"PAR1PAR1")
            for threads, env in [*ROUTES, ("16", {})]:
                self.assertTrue(self.bytes_of(*args, "-j", threads, env=env) == expected, (args, env))
            self.assertTrue(self.rocmerge(*args, "-f", "parquet").stdout == expected, args)

    def test_late_cells_cost_one_more_reading_in_all(self):
        for count, readings in (9, 1), (9000, 2):
            self.write("in/results_1.csv", late_cells(count))
            said = self.rocmerge("in", "-v", "-o", "out.parquet").stderr
            self.assertEqual(said.count("to write the output"), readings, said)

    def test_a_row_group_that_cannot_be_written(self):
        self.write("in/results_1.csv", kernels({"A": [n * n % 1_000_003 for n in range(GROUP_ROWS * 2)]}))
        earlier = self.write("out.parquet", "earlier")
        done = self.rocmerge("in", "-o", earlier, limits={resource.RLIMIT_FSIZE: 100_000}, status=1)
        self.assertRegex(done.stderr, "out.parquet: cannot write: File too large")
        self.assertEqual((earlier.read_text(), len(list(self.dir.iterdir()))), ("earlier", 2))
        process = self.start("in", "-f", "parquet")
        self.assertEqual(process.stdout.read(4), b"PAR1")
        process.stdout.close()
        self.assertEqual((process.wait(), process.stderr.read()), (0, b""))

    def peak_megabytes(self, *args):
        process = self.start(*args, "-q", "-j", 2, "-f", "parquet")
        peak = 0
        # The run waits for the pipe, so it can be looked at until its last bytes.
        while process.stdout.read(16384):
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
        self.finish(process)
        self.assertGreater(peak, 0)
        return peak / 1000

    @needs_own_allocator
    def test_memory_is_flat_with_5000_columns(self):
        rng = random.Random(1)
        block = kernels({f"C{k}": [f"{rng.random():.6f}" for _ in range(100)] for k in range(5000)})
        for pid in range(70):
            self.write(f"in/results_{pid}.csv", block.replace(b'"k"', b'"k%d"' % pid))
        self.assertLess(self.peak_megabytes("in"), 128)

    def test_a_folder_replaces_its_tables_and_is_a_baseline(self):
        def names():
            return {path.name for path in (self.dir / "out").iterdir()}

        profile = TESTDATA / "mpi-2-ranks"
        self.rocmerge(profile, "-o", "out/")
        as_csv = names()
        self.rocmerge(profile, "-f", "parquet", "-o", "out")
        tables = ["dispatches", "counters", "api", "agents"]
        self.assertEqual(names() ^ as_csv, {table + suffix for table in tables for suffix in (".csv", ".parquet")})
        self.assertCountEqual(json.loads((self.dir / "out/report.json").read_text())["output"]["files"], names())
        self.assertEqual((self.dir / "out/api.parquet").read_bytes(), self.bytes_of(profile, "-t", "api"))
        self.rocmerge(profile, "--baseline", "out", "--max-regression", 0)
        self.assertEqual(self.merge("out", "--summary").cells, self.merge(profile, "--summary").cells)
        self.rocmerge(profile, "-f", "csv", "-o", "out/")
        self.assertEqual(names(), as_csv)

    def test_it_is_skipped_as_an_input(self):
        self.write("in/results_1.csv", kernels({"A": [1, 2]}))
        self.rocmerge("in", "-o", "in/merged.parquet")
        self.rocmerge("in", "-f", "parquet", "-o", "in/unnamed")
        self.assertEqual(len(self.merge("in", findings=[])), 2)
        listed = self.rocmerge("in", "--list").stdout.decode()
        for name in "merged.parquet", "unnamed":
            self.assertRegex(listed, f"{name}.*Parquet, which rocmerge writes but does not read")
        self.assertIn("does not read", self.refuse("in/merged.parquet", says="no profile data").stderr)

    def test_what_it_cannot_go_with(self):
        profile = TESTDATA / "rocprof-v2"
        for args, says in [
            (["-o", "x.parquet.gz"], "compressed already"),
            (["-o", "x.parquet", "--share", "0/2", "--report", "r.json"], "no run reads parquet"),
            (["-f", "parquet", "-o", "out/", "-t", "api"], "not to a folder"),
        ]:
            self.assertIn(says, self.rocmerge(profile, *args, status=2).stderr)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.assertIn("is a terminal", self.rocmerge(profile, "-f", "parquet", stdout=theirs, status=2).stderr)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_several_nodes(self):
        profile = TESTDATA / "mpi-2-ranks"
        self.nodes(profile, "-o", "nodes.parquet")
        self.nodes(profile, "-f", "parquet", "-o", "nodes/")
        self.assertEqual((self.dir / "nodes.parquet").read_bytes(), self.bytes_of(profile))
        self.assertEqual((self.dir / "nodes/api.parquet").read_bytes(), self.bytes_of(profile, "-t", "api"))
