"""Starts rocmerge-mpi on this host alone, and holds what it does to what one rocmerge does."""

import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import DEADLINE, ROCMERGE, SANITIZED, Case, read_bytes

# Each is a launcher, kept to shared memory and the loopback interface, with the program that is built for it.
OPEN_MPI = (
    "mpirun.openmpi --allow-run-as-root --host localhost:8 --oversubscribe --bind-to none --quiet"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0",
    Path(ROCMERGE).with_name("rocmerge-mpi"),
)
MPICH = (
    "mpirun.mpich -launcher fork -hosts localhost -iface lo -genv UCX_TLS self,posix",
    Path(ROCMERGE).parent / "tests" / "rocmerge-mpich",
)
# Finding the machine's devices takes most of a small job's time.
QUICK_START = {"HWLOC_COMPONENTS": "-pci,-linuxio,-opencl,-gl,-libxml", "HWLOC_PLUGINS_PATH": "/nonexistent"}


def needs(mpi):
    launcher, program = mpi
    if SANITIZED:
        return unittest.skip("MPI is not built for sanitizers")
    return unittest.skipUnless(shutil.which(launcher.split()[0]) and program.exists(), f"no {program.name}")


def messages(stderr):
    """Those of rocmerge, without the time that it took, and without what -v adds."""
    return re.findall(r"(?m)^rocmerge: (?!info).*", re.sub(r" \([\d.]+ s\)", "", stderr))


def work_of(stderr):
    """What -v says that each task has read, encoded and sent."""
    lines = re.findall(r"task \d+ on .*: read (\d+) bytes, encoded (\d+), sent (\d+)", stderr)
    return [[int(number) for number in column] for column in zip(*lines, strict=True)]


class MpiCase(Case):
    """A task's working directory stands for its node: what lies under a relative PATH there is on its own disk."""

    mpi = MPICH

    def launch(self, nodes, *args, env=None):
        """Starts a task in each of the folders `nodes`. An argument that is a list has an item for each."""
        launcher, program = self.mpi
        command = launcher.split()
        for task, node in enumerate(nodes):
            own = [arg[task] if isinstance(arg, list) else arg for arg in args]
            command += [*[":"] * bool(task), "-n", 1, "-wdir", node, program, *own]
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=self.dir,
            env={"PATH": os.environ["PATH"], "TMPDIR": str(self.spill), "MALLOC_PERTURB_": "165"}
            | QUICK_START
            | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGTERM))
        return process

    def tasks(self, nodes, *args, env=None):
        process = self.launch(nodes, *args, env=env)
        out, err = process.communicate(timeout=DEADLINE)
        return subprocess.CompletedProcess(args, process.returncode, out, err.decode(errors="replace"))

    def scatter(self, folder, count=3, node_of=None):
        """Copies each file under the working directory's `folder` to one node, and returns the nodes."""
        nodes = [self.scratch / f"node{number}" for number in range(count)]
        files = sorted(path for path in (self.dir / folder).rglob("*") if path.is_file())
        for node in nodes:
            shutil.rmtree(node / folder, ignore_errors=True)
            node.mkdir(exist_ok=True)
        for number, path in enumerate(files):
            copy = nodes[(node_of(path) if node_of else number + 1) % count] / path.relative_to(self.dir)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        return nodes

    def outcome(self, folder, run):
        """All that a run gives: its status, its messages, and each file that it wrote under out/."""
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        done = run()
        files = {str(path.relative_to(folder)): read_bytes(path) for path in folder.glob("out/**/*") if path.is_file()}
        shutil.rmtree(folder / "out")
        return done, files | {"standard output": done.stdout}

    def assert_as_one_run(self, nodes, *args, env=None, status=(0, 1, 3)):
        """Returns the tasks' run. Only task 0's node has the folder out/."""
        one, expected = self.outcome(self.dir, lambda: self.rocmerge(*args, status=status, env=env))
        done, found = self.outcome(nodes[0], lambda: self.tasks(nodes, *args, env=env))
        self.assertEqual(done.returncode, one.returncode, done.stderr)
        self.assertEqual(messages(done.stderr), messages(one.stderr))
        self.assertEqual(sorted(found), sorted(expected))
        for name, content in expected.items():
            self.assert_same_bytes(found[name], content, name)
        return done
