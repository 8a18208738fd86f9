"""Times what options and odd inputs cost, beside the plain merge of the same workload.

usage: options.py ROCMERGE [--dir DIR] [--scale N] [--runs N] [--cpus N] [--large]

It needs GNU time, and no peers. --large adds one trace of 4 GB, and one without line breaks.
"""

from collections.abc import Callable
from pathlib import Path

from timing import argument_parser, measure, use_cpus
from workloads import ensure, kineto

EVERYDAY_SUMMARIES = ("api", "copies", "ranges", "shapes")
SUMMARIES_OF_WAITING = ("steps", "collectives", "causes")
FEW_FILES = ["prlimit", "--nofile=64"]
# Workload, what runs rocmerge, and options. The first of each workload is the plain merge.
JOBS: list[tuple[str, list[str], list[str]]] = [
    ("wide", [], []),
    ("wide", [], ["--check"]),
    ("wide", [], ["--name", "Cijk", "--time", "0:2s"]),
    ("wide", [], ["--sort", "time"]),
    ("wide", [], ["--sort", "time", "--memory", "32M"]),
    ("many", [], []),
    ("many", FEW_FILES, []),
    ("passes", [], []),
    ("passes", [], ["--check"]),
    ("passes", ["env", "ROCMERGE_ROUTE=sort"], ["--memory", "32M"]),
    ("trace", [], []),
    ("trace", [], ["--check"]),
    ("trace", [], ["--rank", "0-3"]),
    ("trace", [], ["--name", "aten::|Launch|gemm"]),
    ("trace", [], ["--step", "2"]),
    ("trace", [], ["--time", "0:1s"]),
    ("trace", [], ["--summary=ops", "--memory", "8M"]),
    ("trace", [], ["--format", "html"]),
]
JOBS += [(name, [], [f"--summary={kind}"]) for name in ("wide", "trace") for kind in ("kernels", "ops", "ranks")]
JOBS += [("trace", [], [f"--summary={kind}"]) for kind in (*EVERYDAY_SUMMARIES, *SUMMARIES_OF_WAITING)]
JOBS += [(name, [], ["--summary=counters"]) for name in ("wide", "passes")]


def output_name(workload: str, options: list[str]) -> str:
    is_timeline = workload.startswith("trace") and "--summary" not in " ".join(options) and "html" not in options
    return "out.json" if is_timeline else "out.csv"


def one_trace(root: Path, name: str, scale: int, respell: Callable[[str], str]) -> Path:
    path = root / f"{name}.json"
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("w") as out:
            out.writelines(map(respell, kineto(0, scale)))
        partial.rename(path)
    return path


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    use_cpus(args.cpus)
    jobs = [(ensure(args.dir, name, args.scale), prefix, options) for name, prefix, options in JOBS]
    if args.large:
        jobs.append((one_trace(args.dir, "trace-4gb", 64, str), [], []))
        jobs.append((one_trace(args.dir, "trace-one-line", 8, lambda text: "".join(text.split("\n"))), [], []))
    print("| Workload | With | Seconds | Peak MB |\n|---|---|--:|--:|")
    for path, prefix, options in jobs:
        out = args.dir / output_name(path.name, options)
        command = [*prefix, args.rocmerge, str(path), *options, *([] if "--check" in options else ["-o", str(out)])]
        cost = min(measure(command, out) for _ in range(args.runs))
        out.unlink(missing_ok=True)
        print(
            f"| {path.stem} | {' '.join(prefix[1:] + options)} | {cost.seconds:.2f} | {cost.megabytes:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
