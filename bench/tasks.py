"""Shows how evenly rocmerge-mpi divides its work, by the bytes that -v says each task has read and encoded.

usage: tasks.py ROCMERGE_MPI [--dir DIR] [--scale N] [--tasks N] [--launcher COMMAND] [NAME...]

Times would mean little on one machine. It fails if a task does over twice the mean work.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile

from timing import argument_parser
from workloads import ensure

# Each job's workload and options.
JOBS = {
    "csv": ("wide", "-o out.csv"),
    "csv-many": ("many", "-o out.csv"),
    "csv-rocpd": ("rocpd", "-o out.csv"),
    "json": ("trace", "-o out.json"),
    "kernels": ("trace", "--summary"),
    "causes": ("trace", "--summary=causes"),
    "counters": ("wide", "--summary=counters"),
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--tasks", type=int, default=8)
    parser.add_argument("--launcher", default="mpirun --oversubscribe")
    parser.add_argument("names", nargs="*", default=list(JOBS))
    args = parser.parse_intermixed_args()
    worst = 0.0
    print(f"{'':10}", *(f"{kind + ' MB':>12} {'most/mean':>9}" for kind in ["read", "encoded", "sent"]))
    for name in args.names:
        workload, options = JOBS[name]
        folder = ensure(args.dir, workload, args.scale).resolve()
        command = [
            *shlex.split(args.launcher),
            "-n",
            str(args.tasks),
            os.path.abspath(args.rocmerge),
            str(folder),
            "-vj1",
        ]
        with tempfile.TemporaryDirectory() as scratch:
            said = subprocess.run([*command, *options.split()], cwd=scratch, capture_output=True, text=True, check=True)
        lines = re.findall(r"read (\d+) bytes, encoded (\d+), sent (\d+)", said.stderr)
        columns = [[int(line[i]) for line in lines] for i in range(3)]
        ratios = [max(column) * len(column) / max(sum(column), 1) for column in columns]
        print(f"{name:10}", *(f"{sum(c) / 1e6:12.1f} {ratio:9.2f}" for c, ratio in zip(columns, ratios, strict=True)))
        worst = max(worst, *ratios[:2])
    return worst > 2


if __name__ == "__main__":
    sys.exit(main())
