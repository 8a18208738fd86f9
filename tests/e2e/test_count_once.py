"""Each record counts once, in whatever formats, names or copies a process's records come."""

import csv
import json
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

from packing import COMPRESS, files_of, packed
from support import CORPUS, TESTDATA, Case, needs_corpus, read_bytes

CASES = TESTDATA / "faults"


def kernels_in_database(path):
    """The calls and the nanoseconds of its kernels."""
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'rocpd_kernel_dispatch%'"
        (table,) = database.execute(names).fetchone()
        return database.execute(f'SELECT count(*), sum("end" - start) FROM "{table}"').fetchone()


def kernels_in(folder):
    """The same for a folder of kernel traces or PyTorch traces."""
    durations = []
    for path in folder.rglob("*kernel_trace.csv"):
        rows = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
        durations += [int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in rows]
    for path in folder.rglob("*.json*"):
        events = json.loads(read_bytes(path))["traceEvents"]
        durations += [round(event["dur"] * 1000) for event in events if event.get("cat") == "kernel"]
    return len(durations), sum(durations)


class Counting(Case):
    def totals(self, *paths, findings=None):
        """The number of sources, and the calls and nanoseconds of all kernels. The table must agree."""
        summary = self.merge(*paths, "--summary", findings=findings)
        self.assertEqual(len(self.merge(*paths, "-t", "dispatches")), sum(summary.ints("Calls")))
        return len(summary.report["sources"]), sum(summary.ints("Calls")), sum(summary.ints("TotalDurationNs"))

    def copy(self, case):
        shutil.rmtree(self.dir / "in", ignore_errors=True)
        shutil.copytree(case, self.dir / "in", copy_function=shutil.copyfile)
        for path in [self.dir / "in", *(self.dir / "in").rglob("*")]:
            path.chmod(0o755)
        return self.dir / "in"


class Formats(Counting):
    def test_database_and_trace_of_one_process(self):
        case = CASES / "sys-database-and-trace"
        expected = (1, *kernels_in_database(case / "rocpd-4100.db"))
        self.assertEqual(self.totals(case, findings=[]), expected)
        folder = self.copy(case)
        (folder / "elsewhere").mkdir()
        (folder / "perfetto-trace-4100.proto").rename(folder / "elsewhere/for-anna.pftrace")
        self.assertEqual(self.totals(folder, findings=[]), expected)

    def test_rocprof_sys_ranges_stay_ranges_in_merged_tables(self):
        self.rocmerge(CASES / "sys-database", "-o", "out/")
        self.assertEqual(self.totals("out", findings=[]), self.totals(CASES / "sys-database"))
        self.assertEqual(self.merge("out/markers.csv", "-t", "markers")["Function"], ["step", "step"])

    def test_every_format_survives_packing_and_merging(self):
        names = "compute-per-process-files", "merged-by-another-tool", "rocpd-package", "sys-database"
        for case in TESTDATA / "traces/jax", *(CASES / name for name in names):
            expected, files = self.totals(case), files_of(case)
            compressed = {f"{name}.xz": COMPRESS["xz"](data) for name, data in files.items()}
            self.write(self.copy(case) / "copy.zip", packed("zip", compressed))
            self.assertEqual(self.totals("in"), expected, case)
            for output in "m.csv.zst", "m.json.zst", "m.pftrace", f"{case.name}/":
                table = ["-t", "dispatches"] * (".csv" in output)
                self.rocmerge(self.write("a.tar.zst", packed("tar.zst", files)), "-o", output, *table)
                self.assertEqual(self.totals(output, findings=[]), expected, (case, output))

    def test_one_converted_trace_of_two_databases(self):
        folder = self.copy(CASES / "rocpd-and-converted")
        calls, time = map(sum, zip(*map(kernels_in_database, folder.glob("node0/*.db")), strict=True))
        self.assertEqual(self.totals(folder, findings=[]), (2, calls, time))
        (folder / "node0/4100_results.db").unlink()
        self.assertEqual(self.totals(folder, findings=[]), (2, calls, time))

    def test_two_processes_under_one_prefix(self):
        folder = self.copy(CASES / "shared-prefix")
        calls, time = map(sum, zip(kernels_in_database(folder / "out_results.db"), kernels_in(folder), strict=True))
        self.assertEqual(self.totals(folder, findings=[]), (2, calls, time))
        self.assertEqual(Counter(self.merge(folder)["Source_PID"]), {"4100": 3, "4200": 3})


class Copies(Counting):
    def test_the_original_is_kept(self):
        table = self.merge(CASES / "copied-kernel-trace", findings=["duplicate-source"])
        self.assertEqual(table.pick("Source_File", "Source_PID"), [("node0/4100_kernel_trace.csv", "4100")] * 5)
        self.assertNotIn("", table["SQ_WAVES"])

    def test_a_copy_that_was_cut_short_is_named(self):
        copy = self.copy(CASES / "copied-kernel-trace") / "node0/4100_kernel_trace (1).csv"
        copy.with_name("head.csv").write_text("".join(copy.read_text().splitlines(keepends=True)[:3]))
        copy.unlink()
        finding = self.merge("in", findings=["duplicate-source", "different-counters"]).findings["duplicate-source"]
        self.assertRegex(finding["message"], "head.csv starts like node0/4100_kernel_trace.csv")

    def scramble(self, folder, chance):
        """Does to the files what people do: copies, renames, converts, compresses and archives them."""
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        for number in range(chance.randint(1, 4)):
            path = chance.choice(files)
            name, suffix = path.name.split(".", 1)
            copies = [
                path.with_name(f"{name} ({number + 1}).{suffix}"),
                path.with_name(f"Copy of {path.name}"),
                path.with_name(f"{path.name}.bak"),
                path.with_name(f"a{number}.{suffix}"),
                folder / "for-anna" / f"a{number}.{suffix}",
            ]
            target = chance.choice(copies)
            target.parent.mkdir(exist_ok=True)
            data = read_bytes(path)
            resaved = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if "csv" in suffix else data
            target.write_bytes(chance.choice([data, resaved, COMPRESS[chance.choice(list(COMPRESS))](data)]))
        if chance.random() < 0.4:
            shutil.copytree(folder, self.dir / "moving")
            (self.dir / "moving").rename(folder / chance.choice(["backup", "run.old", "all copy"]))
        if chance.random() < 0.4:
            self.rocmerge(
                folder, "-o", folder / chance.choice(["all.csv", "all.csv.zst", "all.json.gz", "all.pftrace"])
            )
        for path in chance.sample(files, len(files) // 2):
            if path.suffix != ".gz":
                suffix = chance.choice(list(COMPRESS))
                path.with_name(f"{path.name}.{suffix}").write_bytes(COMPRESS[suffix](path.read_bytes()))
                path.unlink()
        if chance.random() < 0.5:
            suffix = chance.choice(["zip", "tar", *(f"tar.{each}" for each in COMPRESS)])
            archive = packed(suffix, files_of(folder))
            if chance.random() < 0.5:
                shutil.rmtree(folder)
            self.write(folder / f"results.{suffix}", archive)

    def assert_totals_survive(self, case, rounds):
        expected = kernels_in(case)
        sources = self.totals(case)[0]
        for seed in range(rounds):
            with self.subTest(case=case.name, seed=seed):
                self.scramble(self.copy(case), random.Random(seed))
                self.assertEqual(self.totals("in"), (sources, *expected))

    def test_totals_survive_copying_renaming_and_repacking(self):
        self.assert_totals_survive(TESTDATA / "mpi-2-ranks", 30)
        self.assert_totals_survive(TESTDATA / "traces/ddp4", 6)

    @needs_corpus
    def test_totals_of_real_profiles_survive_it_too(self):
        for case in "v3-systrace", "v3-kernel-stats", "kineto-rocm62-mi250":
            self.assert_totals_survive(CORPUS / case, 10)


class OneRankAndPid(Counting):
    def write_trace(self, name, first_id, start, step=None):
        place = {"ph": "X", "pid": 7, "tid": 7, "ts": start, "dur": 5}
        events = [place | {"cat": "cuda_runtime", "name": "hipLaunchKernel", "args": {"correlation": first_id}}]
        events += [place | {"cat": "kernel", "name": "gemm", "pid": 0, "args": {"correlation": first_id}}]
        events += [place | {"cat": "user_annotation", "name": f"ProfilerStep#{step}"}] * (step is not None)
        self.write(name, json.dumps({"distributedInfo": {"rank": 0}, "traceEvents": events}))

    def test_files_that_repeat_ids_are_separate_sources(self):
        summary = self.merge(CASES / "same-pid-pods", "--summary=ops", findings=["several-jobs"])
        self.assertEqual(len(summary.report["sources"]), 2)
        self.assertEqual(dict(summary.pick("Name", "SelfGpuNs")), {"aten::mm": "150000", "aten::relu": "30000"})

    def test_ids_that_count_on_are_one_process(self):
        for number in range(300):
            self.write_trace(f"in/{number * 7 % 300}.json", 1 + number, 100 * (number + 1))
        self.assertEqual(self.totals("in", findings=[]), (1, 300, 300 * 5000))

    def test_ids_that_start_again_need_steps_that_count_on(self):
        for number in range(3):
            self.write_trace(f"steps/{number}.json", 1, 100 * (number + 1), step=number)
            self.write_trace(f"bare/{number}.json", 1, 100 * (number + 1))
        self.assertEqual(self.totals("steps", findings=[])[0], 1)
        self.assertEqual(self.totals("bare", findings=["multiple-runs"])[0], 3)

    def test_workers_of_one_slurm_task_claim_no_rank(self):
        table = self.merge(CASES / "rocpd-one-slurm-task", findings=[])
        self.assertEqual(set(table.pick("Source_PID", "Source_Rank")), {("4100", "-1"), ("4101", "-1")})
        self.assertEqual(set(self.merge(CASES / "rocpd-one-slurm-task/node0/4100_results.db")["Source_Rank"]), {"0"})


class Lookalikes(Case):
    def test_equal_files_in_the_folders_of_two_hosts_get_a_note(self):
        (original,) = (TESTDATA / "mpi-2-ranks" / "rank0").rglob("*_kernel_trace.csv")
        for folder in ["first", "second"]:
            self.write(f"in/{folder}/{original.name}", original.read_bytes())
        self.assertRegex(self.merge("in").stderr, "note: second/.* starts with the very record that first/")
        self.assertNotIn("very record", self.merge(TESTDATA / "mpi-2-ranks").stderr)
