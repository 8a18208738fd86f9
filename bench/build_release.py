"""Builds the program of an earlier commit, for the scripts that compare today's with it."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "015a4321d43311ccc00209d3ff3b2185224a2257"


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}{command[0]} exited {done.returncode}")
    return done.stdout.strip()


def build_release(revision: str) -> Path:
    """The program of that commit, in a folder of its own under .cache/. It is built unless it is there."""
    commit = output_of("git", "rev-parse", "--verify", f"{revision}^{{commit}}")
    folder = ROOT / ".cache" / f"release-{commit[:7]}"
    program, work = folder / "rocmerge", folder / "work"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            print(f"Building {commit[:7]} in {folder}", file=sys.stderr)
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            output_of("git", "archive", "-o", work / "source.tar", commit)
            output_of("tar", "-xf", work / "source.tar", "-C", work)
            output_of("meson", "setup", "-Dbuildtype=release", "-Dtests=disabled", work / "build", work)
            output_of("ninja", "-C", work / "build", "rocmerge")
            (work / "build" / "rocmerge").rename(program)
            shutil.rmtree(work)
    return program
