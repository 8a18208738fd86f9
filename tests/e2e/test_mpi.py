"""rocmerge-mpi. What it gives must equal what one rocmerge does, which the other tests hold to the inputs."""

import gzip
import os
import shutil
import signal
import socket
import tarfile
import time
from pathlib import Path

import profiles as p
import traces as t
from mpi import MPICH, OPEN_MPI, MpiCase, messages, needs, work_of
from support import CORPUS, DEADLINE, TESTDATA, THOROUGH, Table, read_table
from v3_runs import Run

ALWAYS = ["-j1", "--report", "out/report.json"]
JOBS = [
    "-o out/x.csv",
    "-o out/x.json",
    "-o out/x.md",
    "--summary=counters -o out/x.csv",
    "--check",
    "--table events -o out/x.csv.gz",
    "--summary=shapes --by source -o out/x.csv",
    "--align collectives --min-duration 5us -o out/x.json.gz",
    "--summary=causes",
    "-o out/all/",
    "--native",
    "--summary=api -o out/x.csv",
    "--summary=collectives -o out/x.csv",
    "--table counters -o out/x.csv.zst",
    "--summary=ranges --time 0:50ms -o out/x.csv",
    "--sort time -o out/x.csv",
    "--summary=steps -o out/x.csv",
    "-o out/x.pftrace",
    "--summary=copies -o out/x.csv",
    "--format compute -o out/workload/",
    "--summary=ranks -o out/x.csv",
    "-o out/x.parquet",
    "--summary=ops -o out/x.csv",
    "-o out/x.html",
    "--summary=kernels -o out/x.csv",
    "-o out/x.db",
    "--list",
]


def real_cases():
    folders = [TESTDATA, TESTDATA / "faults", TESTDATA / "traces", TESTDATA / "outputs", *[CORPUS] * bool(CORPUS)]
    cases = [path for folder in folders for path in sorted(folder.iterdir())]
    return [path for path in cases if path.is_dir() and path not in folders and path.suffix != ".expected"]


@needs(MPICH)
class RealCases(MpiCase):
    def compare(self, cases, jobs):
        """The cases take turns to be in a common folder, and to have their files strewn over three nodes."""
        for number, (case, job) in enumerate(zip(cases, jobs, strict=False)):
            with self.subTest(case=case.name, job=job):
                shutil.rmtree(self.dir / "prof", ignore_errors=True)
                shutil.copytree(case, self.dir / "prof")
                nodes = self.scatter("prof") if number % 2 else [self.dir] * 3
                self.assert_as_one_run(nodes, "prof", *job.split(), *ALWAYS)

    def test_each_real_case(self):
        for turn in range(len(JOBS) if THOROUGH else 1):
            self.compare(real_cases(), (JOBS * 9)[turn:])

    def test_each_summary_of_sources_that_differ(self):
        """A total that a summary does not pool shows here."""
        shutil.copytree(t.RECORDED / "tp2-dp2-slow-loader", self.scratch / "mixed")
        for name in ["traces/shapes", "other-tables", "mpi-2-ranks"]:
            shutil.copytree(TESTDATA / name, self.scratch / "mixed" / name)
        jobs = [job.replace(" --by source", "") for job in JOBS if "--summary" in job or "html" in job]
        self.compare([self.scratch / "mixed"] * len(jobs), jobs)


class Ranks(MpiCase):
    def write_ranks(self, count, rows=5, folder="prof"):
        for rank in range(count):
            self.write(f"{folder}/rank{rank}.csv", p.v2(p.dispatches(rows, ["SQ_WAVES"], pid=100 + rank)))

    def write_traces(self, count, steps=(1, 2, 3)):
        for rank in range(count):
            self.write(f"prof/rank{rank}.json", t.kineto(t.training(steps, pid=500 + rank), rank, count))


@needs(MPICH)
class Places(Ranks):
    def test_files_of_one_name_on_each_node_go_into_folders(self):
        nodes = [self.scratch / name for name in "ab"]
        for number, node in enumerate(nodes):
            text = p.v2(p.dispatches(3, pid=1, start=p.EPOCH + 1000 * number))
            self.write(node / "prof/results.csv", text)
            self.write(f"prof/{socket.gethostname()}-task{2 * number}/results.csv", text)
        self.assert_as_one_run([nodes[0], nodes[0], nodes[1]], "prof", "-o", "out/x.csv", *ALWAYS, status=0)
        done = self.tasks(nodes, "prof", "--include", "*-task1/*")
        self.assertEqual(Table(done.stdout)["Source_File"], [f"{socket.gethostname()}-task1/results.csv"] * 3)
        self.write(nodes[1] / "prof/results.csv", text + '9,"torn')
        done = self.tasks(nodes, "prof")
        self.assertRegex(done.stderr, r"error: prof/results.csv:5: .* \(on .*, task 1\)")

    def test_merged_workloads_of_one_name_and_two_layouts(self):
        nodes = [self.scratch / name for name in "ab"]
        self.write("own.csv", p.v2(p.dispatches(4, ["SQ_WAVES"])))
        for node, case in zip(nodes, [TESTDATA / "faults/compute-torch-trace", "own.csv"], strict=True):
            node.mkdir()
            self.rocmerge(case, "-f", "compute", "-o", f"{node}/prof/")
        for order in [nodes, nodes[::-1]]:
            self.assertEqual(len(Table(self.tasks(order, "prof").stdout)), 6 + 4)

    def test_a_copy_on_each_node_counts_once(self):
        self.write_ranks(3)
        (self.dir / "prof/rank2.csv").rename(self.dir / "prof/rank2")
        for name in ["notes.txt", "job.log", "old.csv"]:
            self.write(f"prof/{name}", "no profile\n")
        shutil.copytree(self.dir, self.scratch / "copy")
        done = self.assert_as_one_run([self.dir, self.scratch / "copy"], "prof", "--exclude=old*", *ALWAYS, status=0)
        self.assertRegex(done.stderr, "^rocmerge: 3 sources, 15 dispatches.*; 3 files skipped")

    def test_profiles_of_one_odd_name_and_size_are_no_copies(self):
        nodes = [self.scratch / name for name in "ab"]
        for number, node in enumerate(nodes):
            self.write(node / "prof/results", p.v2(p.dispatches(3, pid=100 + number)))
        self.assertEqual(Table(self.tasks(nodes, "prof").stdout).ints("PID"), [100] * 3 + [101] * 3)

    def test_links_in_a_common_folder_to_the_nodes_own_files(self):
        self.write_ranks(2, folder="own")
        nodes = self.scatter("own", 2)
        for folder in [self.dir, *nodes]:
            (folder / "prof").mkdir()
            for name in ["rank0.csv", "rank1.csv"]:
                (folder / "prof" / name).symlink_to(f"../own/{name}")
        done = self.assert_as_one_run(nodes, "prof", "--check", status=0)
        self.assertRegex(done.stderr, "^rocmerge: 2 sources checked, 0 warnings")

    def test_an_index_lists_databases_on_other_nodes(self):
        for pid, folder in [(100, "a"), (200, "b")]:
            Run(pid, count=2).write_rocpd(self.dir / f"prof/{folder}/{pid}_results.db")
        packed = self.dir / "prof/b/200_results.db"
        packed.with_suffix(".db.gz").write_bytes(gzip.compress(packed.read_bytes()))
        packed.unlink()
        index = "rocprofiler-sdk:\n  rocpd:\n    path: .\n    files:\n    - ../a/*.db\n    - ../b/200_results.db\n"
        self.write("prof/p.rpdb/index.yaml", index)
        done = self.assert_as_one_run(self.scatter("prof"), "prof", "--check", status=0)
        self.assertRegex(done.stderr, "^rocmerge: 2 sources checked, 0 warnings")

    def test_a_common_folder_beside_the_nodes_own(self):
        self.write_ranks(4)
        (self.dir / "common").mkdir()
        (self.dir / "prof/rank1.csv").rename(self.dir / "common/rank1.csv")
        nodes = self.scatter("prof", 4, node_of=lambda path: int(path.stem[-1]))
        for node in nodes:
            (node / "common").symlink_to(self.dir / "common")
        done = self.tasks(nodes, "prof", "common", "-q")
        self.assertEqual(done.stdout, self.rocmerge("prof", "common").stdout, done.stderr)

    def test_each_task_may_name_other_paths_but_not_other_options(self):
        self.write_ranks(2)
        done = self.tasks([self.dir] * 2, ["prof/rank0.csv", "prof/rank1.csv"])
        self.assertEqual(done.stdout, self.rocmerge("prof").stdout)
        done = self.tasks([self.dir] * 2, "prof", ["--rank=0", "--rank=1"])
        self.assertEqual((done.returncode, done.stdout), (2, b""))
        self.assertIn("task 1 has other options", done.stderr)

    def test_archives_and_databases_on_another_node(self):
        self.write_ranks(3, folder="loose")
        (self.dir / "prof").mkdir()
        Run().write_rocpd(self.dir / "loose/100_results.db")
        for name, mode, members in [("a.tar", "w", ["rank0.csv", "100_results.db"]), ("b.tgz", "w:gz", ["rank1.csv"])]:
            with tarfile.open(self.dir / "prof" / name, mode) as archive:
                for member in members:
                    archive.add(self.dir / "loose" / member, member)
        nodes = self.scatter("prof", node_of=lambda _: 2)
        for output in ["out/x.csv", "out/all/"]:
            self.assert_as_one_run(nodes, "prof", "-o", output, status=0)

    def test_a_merged_file_is_divided_by_its_sources(self):
        self.write_traces(3)
        for name in ["merged.json", "merged.db"]:
            self.rocmerge("prof", "-o", name)
            done = self.assert_as_one_run([self.dir] * 3, name, "-vo", "out/x.json", status=0)
            self.assertTrue(all(work_of(done.stderr)[1]))

    def test_the_baseline_is_on_the_nodes_too_and_the_sources_file_on_one(self):
        self.write_ranks(3, folder="old")
        self.write_ranks(3, rows=9)
        nodes = self.scatter("old")
        self.scatter("prof")
        for folder in [self.dir, nodes[0]]:
            self.write(folder / "who.csv", "file,host,offset_ns\nrank1.csv,far,7\n")
        self.assert_as_one_run(nodes, "prof", "--baseline", "old", "--max-regression", "5", status=3)
        self.rocmerge("old", "-o", "saved/")
        self.scatter("saved")
        self.assert_as_one_run(nodes, "prof", "--baseline", "saved", "-o", "out/x.html", status=0)
        self.assert_as_one_run(nodes, "prof", "--sources", "who.csv", status=0)

    def test_an_output_folder_that_only_task_0_has(self):
        self.write_ranks(2)
        self.assert_as_one_run(self.scatter("prof"), "prof", "-o", "out", status=0)


@needs(MPICH)
class Surprises(Ranks):
    def test_a_late_process_renumbers_the_sources_of_all_tasks(self):
        self.write_ranks(3)
        self.write("prof/rank0.csv", p.v2(p.dispatches(300, pid=100) + p.dispatches(3, pid=99)))
        done = self.assert_as_one_run(self.scatter("prof"), "prof", "-v", "-o", "out/x.csv", status=0)
        self.assertIn("starting again", done.stderr)

    def test_passes_out_of_step_on_different_nodes(self):
        for number, counter in enumerate(["SQ_WAVES", "GRBM_COUNT"]):
            text = p.v3_counters(p.dispatches(9, [counter], pid=100 + number))
            text = p.reordered(text, list.reverse) if number else text
            self.write(f"prof/pmc_{number}/{100 + number}_counter_collection.csv", text)
        self.assert_as_one_run(self.scatter("prof"), "prof", *ALWAYS, status=0)

    def test_a_copy_of_joined_passes(self):
        """The first plan joins the copy's passes too, and only task 0 has seen that plan."""
        for folder in ["run", "run2"]:
            for number, counter in enumerate(["SQ_WAVES", "GRBM_COUNT"]):
                text = p.v3_counters(p.dispatches(9, [counter], pid=100 + number))
                self.write(f"prof/{folder}/pmc_{number}/{100 + number}_counter_collection.csv", text)
        done = self.assert_as_one_run([self.dir] * 2, "prof", *ALWAYS, status=0)
        self.assertEqual(len(Table(done.stdout)), 9)

    def test_filters_that_leave_the_first_source_nothing(self):
        self.write_traces(3)
        self.write("prof/rank0.json", t.kineto(t.training([1]), 0, 3))
        nodes = self.scatter("prof")
        for output in ["out/x.json", "out/x.csv"]:
            self.assert_as_one_run(nodes, "prof", "--step", "2", "--align", "start", "-o", output, status=0)
        self.assert_as_one_run(nodes, "prof", "--name", "gemn", status=1)

    def test_means_of_counters_with_exponents(self):
        for rank in range(3):
            rows = p.dispatches(50, ["SQ_WAVES"], pid=100 + rank)
            for row in rows:
                row.counters["SQ_WAVES"] = f"{(-1) ** row.id * (row.id + rank) / 7:.8e}"
            self.write(f"prof/rank{rank}.csv", p.v2(rows))
        self.assert_as_one_run([self.dir] * 3, "prof", "--summary=counters", "-o", "out/x.csv", status=0)

    def test_the_first_error_is_told_once_and_nothing_is_written(self):
        self.write_ranks(4, rows=300)
        for rank in [1, 3]:
            self.write(f"prof/rank{rank}.csv", p.v2(p.dispatches(300, pid=100 + rank)) + '9,"torn')
        nodes = self.scatter("prof")
        done = self.assert_as_one_run(nodes, "prof", "-o", "out/x.csv", status=1)
        self.assertRegex("\n".join(messages(done.stderr)), r"^rocmerge: error: prof/rank1.csv:302: .*$")
        self.assert_as_one_run(nodes, "prof", "--salvage", "-o", "out/x.csv", *ALWAYS, status=3)
        self.assert_as_one_run(nodes, "absent", status=1)
        self.assert_as_one_run(nodes, "prof", "-o", "absent/x.csv", status=1)
        self.assert_as_one_run(nodes, "prof", "--top", "x", status=2)


class Launcher:
    """What is tried under each MPI."""

    def test_eight_tasks_share_the_work(self):
        self.write_traces(16, steps=range(1, 200))
        for job in ["-o out/x.csv", "-o out/x.json.gz", "--summary=causes"]:
            done = self.assert_as_one_run([self.dir] * 8, "prof", "-vj1", *job.split(), status=0)
            read, encoded, _ = work_of(done.stderr)
            self.assertEqual(len(read), 8)
            self.assertGreaterEqual(sum(read), sum(path.stat().st_size for path in self.dir.glob("prof/*")) * 0.9)
            self.assertEqual(all(encoded), "-o" in job)
            for work in [read, encoded]:
                self.assertLessEqual(max(work), 2 * sum(work) / 8, job)

    def test_standard_output_gets_the_table(self):
        self.write_ranks(2)
        for nodes in [[self.dir], self.scatter("prof")]:
            self.assertEqual(Table(self.tasks(nodes, "prof").stdout).ints("Dispatch_ID"), list(range(10)))

    def find_task(self, node):
        """The process of this test's job that works in `node`."""
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").readlink() == node and (process / "exe").readlink() == self.mpi[1]:
                    return int(process.name)
            except OSError:
                continue
        return None

    def test_a_killed_task_stops_the_job(self):
        self.write_ranks(3)
        nodes = self.scatter("prof")
        self.write(nodes[0] / "x.csv", "Name\nearlier\n")
        # The job waits for this pipe to end, and opens it only once all tasks have started.
        os.mkfifo(nodes[0] / "pipe")
        job = self.launch(nodes, "prof", "pipe", "-o", "x.csv")
        with open(nodes[0] / "pipe", "w"):
            os.kill(self.find_task(nodes[2]), signal.SIGKILL)
        job.communicate(timeout=DEADLINE)
        self.assertNotEqual(job.returncode, 0)
        deadline = time.monotonic() + DEADLINE
        while any(map(self.find_task, nodes)):
            self.assertLess(time.monotonic(), deadline)
        self.assertCountEqual([path.name for path in nodes[0].iterdir()], ["pipe", "prof", "x.csv"])
        self.assertEqual(read_table(nodes[0] / "x.csv")["Name"], ["earlier"])


@needs(MPICH)
class UnderMpich(Launcher, Ranks):
    mpi = MPICH


@needs(OPEN_MPI)
class UnderOpenMpi(Launcher, Ranks):
    mpi = OPEN_MPI
