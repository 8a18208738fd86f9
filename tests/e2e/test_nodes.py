"""rocmerge-nodes. What it writes must equal what one rocmerge does, which the other tests hold to the inputs."""

import json
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import pftrace
import profiles as p
import traces as t
from support import DEADLINE, ROCMERGE, SANITIZERS, TESTDATA, Case, Table, read_bytes, read_table
from v3_runs import Run

NODES = str(Path(ROCMERGE).with_name("rocmerge-nodes"))
MPI_RANKS, DDP = TESTDATA / "mpi-2-ranks", t.RECORDED / "ddp4"
# On this host only, over shared memory and the loopback interface.
MPIRUN = (
    "mpirun -n 4 --host localhost:4 --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo"
)


def pmi(task, tasks):
    return {"PMI_RANK": str(task), "PMI_SIZE": str(tasks)}


def slurm(task, tasks):
    return {"SLURM_PROCID": str(task), "SLURM_STEP_NUM_TASKS": str(tasks), "SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0"}


def open_mpi(task, tasks):
    return {"OMPI_COMM_WORLD_RANK": str(task), "OMPI_COMM_WORLD_SIZE": str(tasks)}


class NodesCase(Case):
    def launch(self, command, env=None, cwd=None):
        """In a process group of its own, as a launcher would start it."""
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd or self.dir,
            env=SANITIZERS | {"PATH": os.environ["PATH"], "TMPDIR": str(self.spill)} | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process

    def gather(self, tasks, status=0):
        """Waits for all tasks. As with srun, the job's status is the highest."""
        out, err = (b"".join(texts) for texts in zip(*(x.communicate(timeout=DEADLINE) for x in tasks), strict=True))
        self.assertEqual(max(task.returncode for task in tasks), status, err.decode())
        self.assertEqual(list(self.scratch.rglob(".rocmerge-*")), [], "parts were left")
        return subprocess.CompletedProcess([], status, out, err.decode())

    def nodes(self, *args, status=0, tasks=3, variables=pmi):
        return self.gather([self.launch([NODES, *args], variables(task, tasks)) for task in range(tasks)], status)

    def assert_as_one_run(self, output, *args, status=0, run=None):
        """Compares the output, the report and the messages. Returns the codes of the findings."""
        results = []
        for merge in [self.rocmerge, run or self.nodes]:
            done = merge(*args, *["-o", output] * bool(output), "--report", "report.json", status=status)
            report = json.loads((self.dir / "report.json").read_text())
            warnings = [line for line in done.stderr.splitlines() if line.startswith("rocmerge: warning")]
            results.append((read_bytes(self.dir / output) if output else done.stdout, report, warnings))
            for name in filter(None, [output, "report.json"]):
                (self.dir / name).unlink()
        (expected, *expected_rest), (found, *rest) = results
        self.assert_same_bytes(found, expected, args)
        self.assertEqual(rest, expected_rest, args)
        return [finding["code"] for finding in rest[0]["findings"]]


class Launchers(NodesCase):
    def test_each_launchers_variables(self):
        for variables in [pmi, slurm, open_mpi, lambda task, tasks: slurm(0, 9) | open_mpi(task, tasks)]:
            done = self.nodes(MPI_RANKS, "-qj1", variables=variables)
            self.assertEqual(Table(done.stdout).ints("Source_Rank"), [0] * 5 + [1] * 5)

    def test_without_a_launcher_or_in_a_batch_script(self):
        for variables in [{}, {"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}]:
            done = self.gather([self.launch([NODES, MPI_RANKS], variables)])
            self.assertEqual(len(Table(done.stdout)), 10)

    def test_a_launcher_that_gives_no_count_is_refused(self):
        done = self.gather([self.launch([NODES, MPI_RANKS], {"PMIX_RANK": "1"})], status=1)
        self.assertIn("how many tasks", done.stderr)

    def test_help_and_version_are_printed_once(self):
        self.assertEqual(self.nodes("--help").stdout.count(b"Usage: "), 1)
        self.assertEqual(self.nodes("-V").stdout, self.rocmerge("-V").stdout)


@unittest.skipUnless(shutil.which("mpirun"), "Open MPI is not installed")
class OpenMpi(NodesCase):
    def mpirun(self, *args, status=0):
        as_root = ["--allow-run-as-root"] * (os.geteuid() == 0)
        return self.gather([self.launch([*MPIRUN.split(), *as_root, NODES, *args])], status)

    def test_a_table(self):
        self.assert_as_one_run("out.csv", MPI_RANKS, "--sort", "time", run=self.mpirun)
        self.assert_as_one_run(None, MPI_RANKS, run=self.mpirun)

    def test_a_timeline(self):
        self.assert_as_one_run("out.json.gz", DDP, "--align", "collectives", run=self.mpirun)

    def test_summaries(self):
        self.assert_as_one_run("out.csv", DDP, "--summary=ops", "--top", "5", run=self.mpirun)
        self.assert_as_one_run(None, t.RECORDED / "ddp4-straggler", "--summary=ranks", run=self.mpirun)

    def test_check(self):
        profile = t.RECORDED / "ddp4-no-gpu-records"
        self.assertIn("no-gpu-records", self.assert_as_one_run(None, profile, "--check", status=3, run=self.mpirun))

    def test_a_failing_task(self):
        shutil.copytree(DDP, self.dir / "in")
        last = max((self.dir / "in").iterdir())
        last.write_bytes(last.read_bytes()[:-999])
        self.assertIn(last.name, self.mpirun("in", "-o", "out.json", status=1).stderr)
        self.assertEqual(os.listdir(self.dir), ["in"])


class CommonFolder(NodesCase):
    def test_tables(self):
        for pid in [4100, 4200, 4300]:
            Run(pid, start=2**53 + pid).write_rocpd(self.write(f"in/rank{pid // 100 - 41}/x_results.db", b""))
        for table in ["dispatches", "events", "counters", "api", "markers", "copies", "agents"]:
            self.assert_as_one_run("out.csv", "in", "--table", table)

    def test_sources_without_a_rank_and_more_tasks_than_sources(self):
        for args in [[], ["--native"], ["--raw-text"], ["-f", "json"]]:
            self.assert_as_one_run(None, TESTDATA / "rocprof-v2", *args)

    def test_native_rows_aligned_by_collectives(self):
        self.assert_as_one_run("out.csv", TESTDATA / "rocprof-v2", "--native", "--align", "collectives")

    def test_stats_are_pooled_only_once(self):
        for rank in range(4):
            row = f'"k",3,{300 + rank},{(300 + rank) / 3:.6f},100.00,90,{110 + rank},{10 + rank / 7:.6f}'
            header = "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev"
            self.write(f"in/rank{rank}/x_kernel_stats.csv", p.v3_lines(header, [row]))
        self.assert_as_one_run("out.csv", "in")
        self.assert_as_one_run("out.csv", "in", "-t", "stats")

    def test_passes(self):
        for rank in range(3):
            self.write(f"in/pmc_1/rank{rank}.csv", p.v2(p.dispatches(3, "A", pid=100 + rank)))
            self.write(f"in/pmc_2/rank{rank}.csv", p.v2(p.dispatches(3 - rank // 2, "B", pid=200 + rank)))
        self.assertEqual(self.assert_as_one_run("out.csv", "in", "--check", status=3), ["unmatched-dispatches"])
        self.assert_as_one_run("out.csv", "in", "--check", "--passes", "stack")

    def test_filters_and_clocks(self):
        for rank in range(3):
            events = t.training(pid=500 + rank)
            self.write(f"in/{rank}.json", t.kineto(events, rank, world=3, start=t.START + 7 * rank))
        for args in [
            "-f json --rank 1-2 --step 2 --check",
            "-f json --align marker:forward --category kernel",
            "-t dispatches --time 100us:200us --name gemm",
            "-t dispatches --align start",
            "-t api --align marker:forward --step 3",
        ]:
            self.assert_as_one_run(None, "in", *args.split())

    def test_summaries_and_pages(self):
        for output, *args in [
            ["out.csv", "--summary", "--by", "source", "--name", "jacobi"],
            ["out.txt", "--summary=counters"],
            ["out.html"],
            ["out.md", "--rank", "1"],
        ]:
            self.assert_as_one_run(output, MPI_RANKS, *args)

    def test_a_baseline_is_read_with_the_same_options(self):
        for name, length in [("old", 0), ("new", 100)]:
            for rank in range(3):
                rows = p.dispatches(3, pid=100 + rank)
                rows[0].end += length
                self.write(f"{name}/rank{rank}.csv", p.v2(rows))
        args = ["new", "--baseline", "old", "--max-regression", "5", "--exclude", "rank2.csv"]
        self.assert_as_one_run("out.csv", *args, status=3)
        self.assert_as_one_run("out.csv", *args, "--name", "stencil")

    def test_a_folder_of_everything(self):
        for profile in [MPI_RANKS, TESTDATA / "other-tables", t.RECORDED / "legacy-export"]:
            written = []
            for merge in [self.rocmerge, self.nodes]:
                merge(profile, "-o", "out/")
                written.append({file.name: read_bytes(file) for file in (self.dir / "out").iterdir()})
                shutil.rmtree(self.dir / "out")
            self.assertCountEqual(*written)
            for name, expected in written[0].items():
                self.assert_same_bytes(written[1][name], expected, (profile, name))

    def test_a_perfetto_trace(self):
        self.nodes(MPI_RANKS, "-o", "nodes.pftrace")
        self.rocmerge(MPI_RANKS, "-o", "one.pftrace")
        self.assert_same_bytes(*(self.rocmerge(name, "-f", "json").stdout for name in ["nodes.pftrace", "one.pftrace"]))

    def test_perfetto_input(self):
        for rank in range(2):
            self.write(f"in/rank{rank}.proto", bytes(pftrace.job(700 + rank)))
        self.assert_as_one_run("out.csv", "in")
        self.assert_as_one_run("out.json", "in")

    def test_salvage(self):
        self.write("in/rank0.csv", p.v2(p.dispatches(2)))
        self.write("in/rank1.csv", p.v2(p.dispatches(2, pid=101)) + "3,2")
        self.assertEqual(self.assert_as_one_run("out.csv", "in", "--salvage", status=3), ["dropped-data"])

    def test_what_cannot_be_split_is_left_to_one_task(self):
        self.assert_as_one_run(None, MPI_RANKS, "--list")

    def test_odd_names_and_the_output_among_the_inputs(self):
        self.write("-a b/it's.csv", p.v2(p.dispatches(2)))
        for _ in range(2):
            self.nodes("--name", "axpy<float, 4>|'", "-o./-a b/$out *.csv", "--", "-a b")
            self.assertEqual(read_table(self.dir / "-a b/$out *.csv")["Source_File"], ["it's.csv"])


class OwnFiles(NodesCase):
    """Each node is a working directory. `in` is on its own disk, and the output on a common one."""

    def on_nodes(self, names, *args, status=0):
        for name in names:
            (self.dir / name).mkdir(exist_ok=True)
        command = [NODES, "in", "-o", "../out.csv", *args]
        tasks = [self.launch(command, pmi(task, len(names)), self.dir / name) for task, name in enumerate(names)]
        return self.gather(tasks, status)

    def test_tasks_of_one_node_share_its_files_and_a_node_may_have_none(self):
        for rank, node in enumerate("aabbb"):
            self.write(f"{node}/in/rank{rank}.csv", p.v2(p.dispatches(1, pid=100 + rank)))
        self.assertNotIn("warning", self.on_nodes("cabab", "--check").stderr)
        self.assertEqual(
            read_table(self.dir / "out.csv").pick("Source_ID", "PID"), [(str(n), str(100 + n)) for n in range(5)]
        )

    def test_files_of_one_name_and_size_on_two_nodes(self):
        for node, start in [("a", p.EPOCH), ("b", p.EPOCH + 1)]:
            self.write(f"{node}/in/results.csv", p.v2(p.dispatches(1, start=start)))
        self.on_nodes("ab")
        self.assertEqual(read_table(self.dir / "out.csv").ints("Start_Timestamp"), [p.EPOCH, p.EPOCH + 1])

    def test_findings_that_no_node_can_see_alone(self):
        self.write("a/in/rank0.csv", p.v2(p.dispatches(1)))
        self.write("b/in/rank0.csv", p.v2(p.dispatches(1, pid=101, start=p.EPOCH + 10**9)))
        self.write("b/in/rank2.csv", p.v2(p.dispatches(1, pid=102)))
        said = self.on_nodes("ab", "--check", status=3).stderr
        self.assertRegex(
            said, r"\A.* missing-rank: no records of rank 1,.*\n.* multiple-runs: .*\n.* 3 dispatches.*\n\Z"
        )

    def test_a_node_with_only_traces_gives_the_table_that_the_others_do(self):
        self.write("a/in/rank0.csv", p.v2(p.dispatches(1)))
        self.write("b/in/trace.json", t.kineto(t.training([1]), rank=1))
        self.on_nodes("ab")
        self.assertEqual(read_table(self.dir / "out.csv")["Kernel_Name"], [p.KERNELS[0], "gemm1", "late1"])

    def test_one_sources_file_serves_all_nodes(self):
        self.write("a/in/a.csv", p.v2(p.dispatches(1)))
        self.write("b/in/b.csv", p.v2(p.dispatches(1, pid=101)))
        self.on_nodes("ab", "--sources", self.write("s.csv", "file,rank\na.csv,1\nb.csv,0\n"))
        self.assertEqual(read_table(self.dir / "out.csv").pick("Source_Rank", "PID"), [("0", "101"), ("1", "100")])

    def test_what_cannot_be_split_is_refused(self):
        self.write("a/in/a.csv", p.v2(p.dispatches(1)))
        self.write("b/in/b.csv", p.v2(p.dispatches(1, pid=101)))
        self.assertIn("different files", self.on_nodes("ab", "-f", "compute", status=2).stderr)
        self.assertIn("different files", self.on_nodes("ab", "-f", "rocpd", status=2).stderr)


class Failures(NodesCase):
    def start_tasks(self, *numbers, **env):
        """Of a job of three tasks."""
        return [self.launch([NODES, MPI_RANKS, "-o", "out.csv"], pmi(task, 3) | env) for task in numbers]

    def wait_for(self, pattern):
        for _ in range(DEADLINE * 50):
            if found := list(self.dir.glob(f".rocmerge-nodes-*/{pattern}")):
                return found[0]
            time.sleep(0.02)
        self.fail(f"no task wrote {pattern}")

    def test_a_torn_file_fails_the_job_and_keeps_the_old_output(self):
        self.write("in/rank0.csv", p.v2(p.dispatches(2)))
        self.write("in/rank1.csv", p.v2(p.dispatches(5000, pid=101)) + "3,2")
        old = self.write("out.csv", "old")
        self.assertIn("rank1.csv:5002", self.nodes("in", "-o", "out.csv", status=1).stderr)
        self.assertEqual(old.read_text(), "old")

    def test_nothing_to_merge(self):
        self.assertIn("absent", self.nodes("absent", status=1).stderr)
        self.assertIn("no task has records", self.nodes(MPI_RANKS, "--name", "nothing", status=1).stderr)

    def test_usage_errors_come_before_any_work(self):
        for args in ["--ouput x.csv", "--out x.csv", "--sort name", "--share 0/2", "-"]:
            done = self.gather([self.launch([NODES, MPI_RANKS, *args.split()], pmi(1, 2))], status=2)
            self.assertIn("error: ", done.stderr)

    def test_a_task_that_never_starts(self):
        for absent in [0, 2]:
            done = self.gather(self.start_tasks(*{0, 1, 2} - {absent}, ROCMERGE_TIMEOUT="1"), status=1)
            self.assertRegex(done.stderr, r"task \d has (not started|shown no sign of life)")
            self.assertEqual(os.listdir(self.dir), [])

    def test_a_task_that_is_ended_or_killed(self):
        for victim, number in [(1, signal.SIGTERM), (1, signal.SIGKILL), (0, signal.SIGKILL)]:
            tasks = self.start_tasks(0, 1, 2, ROCMERGE_TIMEOUT="3")
            tasks[2].send_signal(signal.SIGSTOP)
            self.wait_for("1.view")
            os.killpg(tasks[victim].pid, number)
            tasks[victim].wait()
            tasks[2].send_signal(signal.SIGCONT)
            self.gather(tasks, status=143 if number == signal.SIGTERM else 1)
            self.assertEqual(os.listdir(self.dir), [])

    def test_a_running_jobs_parts_are_left_alone(self):
        other = self.write(".rocmerge-nodes-1-1/0.beat", "")
        os.utime(other.parent, (0, 0))
        for task in self.start_tasks(0, 1, 2):
            self.assertEqual(task.wait(DEADLINE), 0)
        self.assertTrue(other.exists())

    def test_parts_of_a_killed_run_are_never_merged(self):
        [killed] = self.start_tasks(0)
        folder = self.wait_for("0.view").parent
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        self.rocmerge(TESTDATA / "rocprof-v2", "-f", "csv", "-o", folder / "7.0.part")
        for name in ["1.share", "2.share", "1.view", "2.view"]:
            (folder / name).write_text("none\n")
        older = self.write(".rocmerge-nodes-1-1/0.beat", "")
        for path in [older, older.parent]:
            os.utime(path, (0, 0))
        self.gather(self.start_tasks(2, 1, 0))
        self.assertEqual(read_table(self.dir / "out.csv").ints("Source_PID"), [4100] * 5 + [4101] * 5)
