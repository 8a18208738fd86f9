"""Times large inputs beside smaller ones of the same shape, to show whether time follows bytes and memory stays flat.

usage: scale.py ROCMERGE [--dir DIR] [--runs N] [--cpus N] [--remove] [NAME...]

It needs GNU time, no peers, and 34 GB of disk, or 12 GB with --remove. Times are the best of --runs. An input that
does not fit in the page cache beside its output is timed with the disk.
"""

import csv
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from regular_job import LATE_RANK, write_regular_job
from run import RECORDS, SLICES_ONCE, SLICES_PER_REPEAT, SUFFIX, check
from timing import Cost, argument_parser, measure, use_cpus
from workloads import COUNTERS, RANKS, ensure, kineto, write_v2, write_v3

REPEATS_PER_RANK = 6
ROWS_PER_FILE = 10
JOB_RANKS, COLLECTIVES_PER_RANK = 16, 980
WIDE_ROWS, LONG_DISPATCHES = 200, 25


def write_ranks(folder: Path, ranks: int) -> None:
    for rank in range(ranks):
        head, *events = islice(kineto(rank, 1), 1 + REPEATS_PER_RANK)
        _, tail = kineto(rank, 0)
        head = head.replace(f'"world_size": {RANKS}', f'"world_size": {ranks}')
        (folder / f"rank{rank}.pt.trace.json").write_text("".join([head, *events, tail]))


def write_files(folder: Path, files: int) -> None:
    for rank in range(files):
        write_v2(folder / "pmc_1" / f"results_{4000 + rank}.csv", rank, ROWS_PER_FILE, COUNTERS[:20])


def write_schedule(folder: Path, traces: int) -> None:
    """One process, which saves a trace for each step."""
    for step in range(traces):
        common = f'"ph":"X","ts":{1000 + 100 * step},"dur":50,"args":{{"correlation":{step + 1}}}'
        events = [
            f'{{"cat":"user_annotation","name":"ProfilerStep#{step}","pid":4000,"tid":4000,{common}}}',
            f'{{"cat":"cuda_runtime","name":"hipLaunchKernel","pid":4000,"tid":4000,{common}}}',
            f'{{"cat":"kernel","name":"gemm","pid":0,"tid":7,{common}}}',
        ]
        text = f'{{"distributedInfo":{{"rank":0}},"traceEvents":[{",".join(events)}]}}'
        (folder / f"node0_4000.{step}.pt.trace.json").write_text(text)


def counters(count: int) -> list[str]:
    return [f"{COUNTERS[n % len(COUNTERS)]}[{n // len(COUNTERS)}]" for n in range(count)]


def write_wide(folder: Path, columns: int) -> None:
    """Each process has the counters in another order."""
    names = counters(columns)
    for rank in range(RANKS):
        write_v2(folder / "pmc_1" / f"results_{4000 + rank}.csv", rank, WIDE_ROWS, names[rank:] + names[:rank])


def write_long(folder: Path, columns: int) -> None:
    for rank in range(RANKS):
        write_v3(folder / "pmc_1" / "node0", 4000 + rank, rank, LONG_DISPATCHES, counters(columns))


def write_job_ranks(folder: Path, ranks: int, recorded: bool = True) -> None:
    write_regular_job(folder, ranks, ranks * COLLECTIVES_PER_RANK, recorded)


def write_job_collectives(folder: Path, collectives: int, recorded: bool = True) -> None:
    write_regular_job(folder, JOB_RANKS, collectives, recorded)


@dataclass(frozen=True)
class Shape:
    sizes: tuple[int, int]
    write: Callable[[Path, int], None]
    records: Callable[[int], int]
    suffix: str = ".csv"


SHAPES = {
    "ranks": Shape((16, 128), write_ranks, lambda n: n * (REPEATS_PER_RANK * SLICES_PER_REPEAT + SLICES_ONCE), ".json"),
    "files": Shape((5_000, 50_000), write_files, lambda n: n * ROWS_PER_FILE),
    "schedule": Shape((1_000, 10_000), write_schedule, lambda n: 3 * n, ".json"),
    "columns": Shape((500, 5_000), write_wide, lambda _: RANKS * WIDE_ROWS),
    "long-columns": Shape((500, 5_000), write_long, lambda _: RANKS * LONG_DISPATCHES),
}
# Jobs whose summary of causes is timed: their sizes, and what writes one. The inferred ones record no groups.
JOBS: dict[str, tuple[tuple[int, int], Callable[[Path, int], None]]] = {
    "job-ranks": ((128, 1_024), write_job_ranks),
    "job-ranks-inferred": ((128, 1_024), partial(write_job_ranks, recorded=False)),
    "job-collectives": ((100_000, 1_000_000), write_job_collectives),
    "job-collectives-inferred": ((100_000, 1_000_000), partial(write_job_collectives, recorded=False)),
}
SCALED = ["wide", "long", "passes", "trace"]


def ensure_shape(root: Path, name: str, size: int) -> Path:
    folder = root / f"{name}-{size}"
    if not folder.exists():
        unfinished = folder.with_suffix(".partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        write = JOBS[name][1] if name in JOBS else SHAPES[name].write
        write(unfinished, size)
        unfinished.rename(folder)
    return folder


def check_shape(name: str, size: int, out: Path) -> None:
    with out.open("rb") as lines:
        if out.suffix == ".csv":
            columns = next(lines).count(b"]")
            if name.endswith("columns") and columns != size:
                sys.exit(f"{name}: {columns:,} counters, expected {size:,}")
        found = sum(out.suffix == ".csv" or b'"ph":"X"' in line for line in lines)
    if found != SHAPES[name].records(size):
        sys.exit(f"{name}: {found:,} records, expected {SHAPES[name].records(size):,}")


def check_causes(name: str, out: Path) -> None:
    first = next(csv.DictReader(out.read_text().splitlines()))
    if (first["Cause"], first["Name"], first["Late_Rank"]) != ("waiting", "load_batch", str(LATE_RANK)):
        sys.exit(f"{name}: the first cause is {first}, expected waiting for rank {LATE_RANK} in load_batch")


@dataclass(frozen=True)
class Case:
    label: str
    make: Callable[[], Path]
    out: Path
    check: Callable[[], None]


def cases(rocmerge: str, root: Path, name: str) -> Iterator[Case]:
    """The small one, then the large one."""
    if name in SHAPES:
        out = root / f"out{SHAPES[name].suffix}"
        for n in SHAPES[name].sizes:
            yield Case(f"{n:,}", partial(ensure_shape, root, name, n), out, partial(check_shape, name, n, out))
    elif name in JOBS:
        out = root / "out.csv"
        for n in JOBS[name][0]:
            yield Case(f"{n:,}", partial(ensure_shape, root, name, n), out, partial(check_causes, name, out))
    else:
        out = root / f"out{'.csv' if name in RECORDS else SUFFIX[name]}"
        for n in (1, 10):
            yield Case(f"x{n}", partial(ensure, root, name, n), out, partial(check, rocmerge, name, out, n))


def variants(name: str, folder: Path, files: list[Path], out: Path) -> dict[str, list[str]]:
    """The options to time, by their label. Those with -o are checked."""
    merge = ["-o", str(out)]
    if name in JOBS:
        return {"--summary=causes": ["--summary=causes", *merge]}
    if name not in SHAPES:
        return {"": merge}
    rules = out.with_name("sources.csv")
    rows = (f"{path.relative_to(folder)},node{n // 8}\n" for n, path in enumerate(files))
    rules.write_text("file,host\n" + "".join(rows))
    options = {"": merge, "--check": ["--check"]}
    if name == "files":
        options["--list"] = ["--list"]
        options["--report"] = [*merge, "--report", str(out.with_name("report.json"))]
        options["--sources"] = [*merge, "--sources", str(rules)]
    return options


def time_case(rocmerge: str, name: str, case: Case, runs: int) -> Iterator[tuple[str, float, Cost]]:
    """For each variant: its label, the input's megabytes and the best cost."""
    folder = case.make()
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    for label, options in variants(name, folder, files, case.out).items():
        cost = min(measure([rocmerge, str(folder), *options], case.out) for _ in range(runs))
        if "-o" in options:
            case.check()
        yield label, megabytes, cost
    if name not in SHAPES and name not in JOBS:
        copy = ["sh", "-c", 'cat "$@" >"$0"', str(case.out), *map(str, files)]
        yield "cat instead", megabytes, min(measure(copy, case.out) for _ in range(runs))
    for path in (case.out, case.out.with_name("sources.csv"), case.out.with_name("report.json")):
        path.unlink(missing_ok=True)


def main() -> None:
    parser = argument_parser(__doc__, runs=2, scales=False)
    parser.add_argument("names", nargs="*", default=[*SHAPES, *JOBS, *SCALED], help="these, or any workload of run.py")
    parser.add_argument("--remove", action="store_true", help="remove each large input after use")
    args = parser.parse_intermixed_args()
    use_cpus(args.cpus)
    print("| Input | With | Size | MB | Seconds | MB/s | Peak MB |\n|---|---|--:|--:|--:|--:|--:|")
    for name in args.names:
        small, large = cases(args.rocmerge, args.dir, name)
        results = [list(time_case(args.rocmerge, name, case, args.runs)) for case in (small, large)]
        for pair in zip(*results, strict=True):
            for case, (label, megabytes, cost) in zip((small, large), pair, strict=True):
                cells = (
                    f"{megabytes:,.0f} | {cost.seconds:.2f} | {megabytes / cost.seconds:,.0f} | {cost.megabytes:.0f}"
                )
                print(f"| {name} | {label} | {case.label} | {cells} |", flush=True)
        if args.remove:
            shutil.rmtree(large.make())


if __name__ == "__main__":
    main()
