"""Measures the share of each job's CPU time that runs in order, which bounds what more cores gain.

usage: ordered.py ROCMERGE [--dir DIR] [--scale N] [--runs N] [--cpus N] [NAME...]

The jobs are those of `release.py --list`. It needs perf, the right to sample the kernel, and an unstripped ROCMERGE.
A sample is ordered unless its stack shows a stage or a loop that runs on any thread. Those in the kernel's reads and
writes, and in decompression, are counted apart.
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

import run
from release import all_jobs
from timing import argument_parser, remove, use_cpus
from workloads import WORKLOADS, ensure

# perf cannot follow a stack out of ISA-L's assembly, so the compressor's functions are named too.
ON_ANY_THREAD = re.compile(r"run_on_any_thread|loop_work|deflate|build_huff_tree|build_heap")
READS_AND_WRITES = re.compile(r"vfs_(read|write)|vfs_writev|do_writev|__fput")
DECOMPRESSION = re.compile(r"inflate|decode_huffman|crc32|ZSTD_decompress")


def kind_of(stack: str) -> str:
    if READS_AND_WRITES.search(stack):
        return "kernel"
    if ON_ANY_THREAD.search(stack):
        return "any"
    return "decompression" if DECOMPRESSION.search(stack) else "ordered"


def sample(command: list[str], data: Path) -> list[str]:
    """The stacks, each with a function on each line, the innermost first."""
    record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf,49152", "-m", "32M"]
    subprocess.run([*record, "-o", data, *command], check=True, capture_output=True)
    script = ["perf", "script", "--no-inline", "-F", "ip,sym", "-i", str(data)]
    text = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    data.unlink()
    return [stack.strip() for stack in text.split("\n\n") if stack.strip()]


def main() -> None:
    parser = argument_parser(__doc__, runs=2)
    parser.add_argument("names", nargs="*", default=[*WORKLOADS, *run.JOBS])
    args = parser.parse_intermixed_args()
    use_cpus(args.cpus)
    print("| Job | Ordered | Reads and writes | Decompression | Largest ordered parts |\n|---|--:|--:|--:|---|")
    for name in args.names:
        job, stacks = all_jobs()[name], []
        for _ in range(args.runs):
            command = job.command(args.rocmerge, ensure(args.dir, job.workload, args.scale), args.dir)
            stacks += sample(command, args.dir / "perf.data")
            remove(args.dir / job.out)
        kinds = Counter(map(kind_of, stacks))
        functions = Counter(stack.split()[1] for stack in stacks if kind_of(stack) == "ordered")
        shares = " | ".join(f"{kinds[kind] / len(stacks):.0%}" for kind in ("ordered", "kernel", "decompression"))
        largest = ", ".join(f"{function} {count / len(stacks):.1%}" for function, count in functions.most_common(4))
        print(f"| {name} | {shares} | {largest} |", flush=True)


if __name__ == "__main__":
    main()
