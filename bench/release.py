"""Times rocmerge beside the program of a released commit, in one run, on the same CPUs.

usage: release.py ROCMERGE [--commit REV] [--dir DIR] [--scale N] [--runs N] [--cpus N] [--list] [NAME...]

A NAME is a job or a glob, such as 'trace-folder*'; --list shows the jobs. It needs GNU time, and no peers. Times are
the best of --runs, taken in turns. The exit status is 1 if a job misses its target.
"""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import options
import run
from build_release import RELEASE, build_release
from timing import Cost, argument_parser, best_in_turns, remove, use_cpus
from workloads import WORKLOADS, ensure

# How many times as fast as the release a job must be. Any other may take 10% longer.
SPEEDUPS = {"trace-folder": 2.5, "trace-folder-step-align": 4.0, "perfetto": 2.0}
SPEEDUPS |= {"trace-pftrace": 1.5, "wide-sort-time": 2.0, "wide-summary-counters": 2.5, "rocpd-folder": 2.5}
LEAST_SPEEDUP = 1 / 1.1
# The release lacks much of what these give, so they may take so many times as long as its plain --summary.
SLOWDOWNS = {f"--summary={kind}": 2.0 for kind in options.EVERYDAY_SUMMARIES}
SLOWDOWNS |= {f"--summary={kind}": 2.5 for kind in ("ranks", *options.SUMMARIES_OF_WAITING)}
SLOWDOWNS |= {"--format html": 3.0}
PLAIN_MERGE_MEGABYTES = 64


@dataclass(frozen=True)
class Job:
    workload: str
    out: str
    options: Sequence[str] = ()
    prefix: Sequence[str] = ()

    @property
    def is_plain_merge(self) -> bool:
        return not self.options and not self.out.endswith("/")

    @property
    def allowed_slowdown(self) -> float | None:
        return SLOWDOWNS.get(" ".join(self.options))

    def command(self, program: str, folder: Path, root: Path) -> list[str]:
        output = [] if "--check" in self.options else ["-o", f"{root}/{self.out}"]
        return [*self.prefix, program, str(folder), *self.options, *output]


def all_jobs() -> dict[str, Job]:
    """Those that write a folder, then those of run.py and of options.py."""
    jobs = {
        "trace-folder": Job("trace", "out/"),
        "rocpd-folder": Job("rocpd", "out/"),
        "trace-folder-step-align": Job("trace", "out/", ["--step", "3", "--align", "collectives"]),
    }
    jobs |= {name: Job(name, run.output_name(name)) for name in WORKLOADS}
    for name, (workload, given) in run.JOBS.items():
        jobs[name] = Job(workload, run.output_name(name), given)
    for workload, prefix, given in options.JOBS:
        name = re.sub(r"\W+", "-", " ".join([workload, *prefix[1:], *given]))
        jobs.setdefault(name, Job(workload, options.output_name(workload, given), given, prefix))
    return jobs


def time_job(job: Job, release: str, rocmerge: str, root: Path, scale: int, runs: int) -> tuple[Cost, Cost]:
    """The release's best cost, and today's. An output without options counts only if every record is there."""
    folder, out = ensure(root, job.workload, scale), root / job.out
    released = replace(job, options=["--summary"]) if job.allowed_slowdown else job
    commands = {"release": released.command(release, folder, root), "today": job.command(rocmerge, folder, root)}
    costs = best_in_turns(commands, out, runs)
    if not job.options:
        main_file = "dispatches.csv" if job.workload in run.RECORDS else "trace.json.gz"
        run.check(rocmerge, job.workload, out / main_file if out.is_dir() else out, scale)
    remove(out)
    return costs["release"], costs["today"]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", default=["*"])
    parser.add_argument("--commit", default=RELEASE, metavar="REV", help=f"by default {RELEASE[:7]}")
    parser.add_argument("--list", action="store_true", help="only name the jobs")
    args = parser.parse_intermixed_args()
    jobs = {name: job for name, job in all_jobs().items() if any(fnmatchcase(name, glob) for glob in args.names)}
    jobs = {name: job for name, job in jobs.items() if name not in run.NEW_SUFFIX}
    for glob in args.names:
        if not any(fnmatchcase(name, glob) for name in jobs):
            parser.error(f"no job is named {glob}; --list shows the jobs")
    if args.list:
        print("\n".join(jobs))
        return 0
    release = str(build_release(args.commit))
    use_cpus(args.cpus)
    print("| Job | Release, s | Today, s | Times as fast | Target | Release, MB | Today, MB | Result |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    missed = 0
    for name, job in jobs.items():
        before, now = time_job(job, release, args.rocmerge, args.dir, args.scale, args.runs)
        speedup = before.seconds / now.seconds
        target = 1 / job.allowed_slowdown if job.allowed_slowdown else SPEEDUPS.get(name, LEAST_SPEEDUP)
        faults = ["too slow"] if speedup < target else []
        if job.is_plain_merge and now.megabytes > PLAIN_MERGE_MEGABYTES:
            faults.append(f"over {PLAIN_MERGE_MEGABYTES} MB")
        missed += bool(faults)
        times = f"{before.seconds:.2f} | {now.seconds:.2f} | {speedup:.2f} | {target:.2f}"
        memory = f"{before.megabytes:.0f} | {now.megabytes:.0f}"
        print(f"| {name} | {times} | {memory} | {', '.join(faults) or 'met'} |", flush=True)
    print(f"\n{len(jobs) - missed} met, {missed} missed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
