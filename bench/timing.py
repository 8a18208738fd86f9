"""What the benchmark's scripts share: their arguments, and how a command is timed."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


def argument_parser(description: str | None, runs: int = 3, scales: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rocmerge")
    parser.add_argument("--dir", type=Path, default=Path(tempfile.gettempdir()) / "rocmerge-bench")
    if scales:
        parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--cpus", type=int, default=2)
    return parser


def use_cpus(count: int) -> None:
    """Keeps this process and its children on so many CPUs. rocmerge starts a thread for each."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def remove(out: Path) -> None:
    if out.is_dir():
        shutil.rmtree(out)
    else:
        out.unlink(missing_ok=True)


def measure(command: list[str], out: Path) -> Cost:
    remove(out)
    memory = out.with_name("memory")
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", "-o", str(memory), *command], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command[0]} exited {done.returncode}: {done.stderr[-500:]}")
    return Cost(seconds, int(memory.read_text()) / 1000)


def best_in_turns(commands: dict[str, list[str]], out: Path, runs: int) -> dict[str, Cost]:
    """Each command's fastest run. Taking turns spreads a busy moment over all. The last command's output stays."""
    rounds = [{name: measure(command, out) for name, command in commands.items()} for _ in range(runs)]
    return {name: min(costs[name] for costs in rounds) for name in commands}
