"""Times `--summary` and `--check` of the workload `trace` beside simdjson_peer.cpp, on the same CPUs.

usage: simdjson.py ROCMERGE ENV [--dir DIR] [--scale N] [--runs N] [--cpus N]

It needs g++, GNU time, and simdjson in ENV:
    micromamba create -p ENV -c conda-forge simdjson
"""

import csv
import subprocess
import sys
from pathlib import Path

from timing import argument_parser, best_in_turns, use_cpus
from workloads import ensure


def build_peer(env: Path, program: Path) -> None:
    source = Path(__file__).with_name("simdjson_peer.cpp")
    library = [f"-I{env}/include", f"-L{env}/lib", f"-Wl,-rpath,{env}/lib", "-lsimdjson"]
    subprocess.run(
        ["g++", "-O3", "-march=native", "-std=c++17", "-fopenmp", source, "-o", program, *library], check=True
    )


def check_totals(peer: list[str], out: Path) -> None:
    """The summary counts only if each kernel's calls and total are the peer's."""
    lines = subprocess.run(peer, check=True, capture_output=True, text=True).stdout.splitlines()
    with out.open(newline="") as summary:
        found = [f"{row['Calls']}\t{row['TotalDurationNs']}\t{row['Name']}" for row in csv.DictReader(summary)]
    if not found or sorted(found) != sorted(lines):
        sys.exit("the totals are not the peer's")


def main() -> None:
    parser = argument_parser(__doc__, runs=9)
    parser.add_argument("env", type=Path)
    args = parser.parse_args()
    folder, out, peer = ensure(args.dir, "trace", args.scale), args.dir / "out.csv", args.dir / "simdjson_peer"
    build_peer(args.env.resolve(), peer)
    use_cpus(args.cpus)
    commands = {
        "simdjson": [str(peer), *sorted(str(path) for path in folder.iterdir())],
        "--check": [args.rocmerge, str(folder), "--check"],
        "--summary": [args.rocmerge, str(folder), "--summary", "-o", str(out)],
    }
    costs = best_in_turns(commands, out, args.runs)
    check_totals(commands["simdjson"], out)
    print("| Tool | Seconds | Peak MB | Times as fast as simdjson |\n|---|--:|--:|--:|")
    for name, cost in costs.items():
        print(
            f"| {name} | {cost.seconds:.2f} | {cost.megabytes:.0f} | {costs['simdjson'].seconds / cost.seconds:.2f} |"
        )


if __name__ == "__main__":
    main()
