"""Scores rocmerge's diagnosis on simulated jobs, each of which has one planted cause of slowness, or none.

The seed decides the job. Each is written in three forms: PyTorch's traces with and without recorded groups, and
rocprofv3's CSV files. The error of WaitedNs is that of a job's worst rank, as a share of the job's longest true wait.
"""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from job_model import Plant
from job_truth import waited_ns
from job_writers import write_pytorch, write_rocprofv3
from simulator import CAUSES, Job, simulate, truth

FORMS = ("groups", "no-groups", "rocprofv3")
Row = dict[str, str]


@dataclass(frozen=True)
class Verdict:
    seed: int
    form: str
    cause: str
    first: Row  # Of the summary of causes.
    found: bool  # True for a healthy job, which has nothing to find.
    innocent: list[int]  # Ranks that `straggler` names wrongly.
    accused: bool
    waited_error: float
    errors: list[str]

    def faults(self) -> list[str]:
        first = ", ".join(self.first.get(column, "") for column in ("Cause", "Name", "Late_Rank"))
        checks = (
            (not self.found, f"the first cause is {first}"),
            (self.innocent, f"straggler names the innocent ranks {self.innocent}"),
            (self.accused, "a healthy job is accused"),
            (self.waited_error > 0.02, f"WaitedNs is off by {self.waited_error:.1%}"),
        )
        return self.errors + [text for failed, text in checks if failed]


def write(job: Job, form: str, folder: Path) -> list[str]:
    """Writes the job below the folder, and returns the arguments with which rocmerge reads it."""
    if form == "rocprofv3":
        write_rocprofv3(job, folder / form, folder / "sources.csv")
        return [str(folder / form), "--sources", str(folder / "sources.csv")]
    write_pytorch(job, folder / form, groups=form == "groups")
    return [str(folder / form)]


def is_planted(plant: Plant, row: Row) -> bool:
    if plant.cause == "link":
        return row.get("Cause") == "communication"
    waits_for_rank = row.get("Cause") == "waiting" and row["Late_Rank"] == str(plant.rank)
    return waits_for_rank and plant.place in (None, row["Name"])


def guilty_ranks(job: Job) -> set[int]:
    """A group with a slow link is truly late for the other ranks, if there are any."""
    plant = job.run.plant
    if plant.group and len(plant.group.ranks) < job.run.shape.ranks:
        return set(plant.group.ranks)
    return set() if plant.rank is None else {plant.rank}


def waited_error(job: Job, rows: list[Row]) -> float:
    true = waited_ns(job.run)
    given = {int(row["Source_Rank"]): int(row["WaitedNs"] or 0) for row in rows}
    return max(abs(given.get(rank, 0) - ns) for rank, ns in enumerate(true)) / max(true)


def judge(rocmerge: str, job: Job, form: str) -> Verdict:
    errors: list[str] = []
    with tempfile.TemporaryDirectory(prefix="rocmerge-accuracy-") as name:
        folder = Path(name)
        command = [rocmerge, *write(job, form, folder)]

        def summary(kind: str, *options: str) -> list[Row]:
            out = folder / f"{kind}.csv"
            done = subprocess.run(
                [*command, f"--summary={kind}", "-o", str(out), *options], capture_output=True, text=True
            )
            if done.returncode:
                errors.append(f"--summary={kind} exited {done.returncode}: {done.stderr.strip()[:200]}")
                return []
            return list(csv.DictReader(out.read_text().splitlines()))

        path = folder / "report.json"
        steps = ["--step-name", "^step "] if form == "rocprofv3" else []
        causes = summary("causes", "--report", str(path), *steps)
        report = {"findings": []} if errors else json.loads(path.read_text())
        ranks = summary("ranks")
    plant, first = job.run.plant, causes[0] if causes else {}
    healthy = plant.cause == "none"
    named = {report["sources"][n]["rank"] for f in report["findings"] if f["code"] == "straggler" for n in f["sources"]}
    return Verdict(
        job.seed,
        form,
        plant.cause,
        first,
        found=healthy or is_planted(plant, first),
        innocent=sorted(named - guilty_ranks(job)),
        accused=healthy and any(f["code"] in ("straggler", "slow-step") for f in report["findings"]),
        waited_error=waited_error(job, ranks),
        errors=errors,
    )


def judge_seed(rocmerge: str, seed: int) -> list[Verdict]:
    job = simulate(seed)
    return [judge(rocmerge, job, form) for form in FORMS]


def share(flags: list[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%}" if flags else ""


def print_table(verdicts: list[Verdict]) -> None:
    print("| Form | Planted | Jobs | Failed runs | First cause right | Innocent named | Healthy accused ", end="")
    print("| WaitedNs error, median | Worst |\n|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for form in FORMS:
        for cause in (*CAUSES, "all"):
            own = [v for v in verdicts if v.form == form and cause in (v.cause, "all")]
            if own:
                cells = [
                    form,
                    cause,
                    str(len(own)),
                    str(sum(bool(v.errors) for v in own)),
                    share([v.found for v in own if v.cause != "none"]),
                    share([bool(v.innocent) for v in own]),
                    share([v.accused for v in own if v.cause == "none"]),
                    f"{statistics.median(v.waited_error for v in own):.1%}",
                    f"{max(v.waited_error for v in own):.1%}",
                ]
                print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rocmerge")
    parser.add_argument("--jobs", type=int, default=100, help="how many jobs to simulate")
    parser.add_argument("--seed", type=int, default=0, help="the first job's seed")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the failing seeds")
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the job of --seed, and print its truth")
    args = parser.parse_args()
    if args.write:
        if args.write.exists() and any(args.write.iterdir()):
            parser.error(f"{args.write} is not empty")
        job = simulate(args.seed)
        inputs = {form: " ".join(write(job, form, args.write)) for form in FORMS}
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in (truth(job) | {"inputs": inputs}).items())
        print("{" + ",\n ".join(lines) + "}")
        return
    verdicts = [v for seed in range(args.seed, args.seed + args.jobs) for v in judge_seed(args.rocmerge, seed)]
    print_table(verdicts)
    if args.verbose:
        print()
        for verdict in verdicts:
            if verdict.faults():
                print(f"seed {verdict.seed}, {verdict.form}, {verdict.cause}: {'; '.join(verdict.faults())}")


if __name__ == "__main__":
    main()
