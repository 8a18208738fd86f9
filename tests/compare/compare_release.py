"""Compares today's rocmerge with that of a released commit: exit status, stdout, stderr and every output file.

The cases are the folders of $ROCMERGE_CORPUS (by default ../shared/corpus), of recorded/ and faults/ beside it, and
of testdata/. Small cases run with every command, and larger ones with a fixed sample. Compressed data is compared
after inflating, Perfetto traces by their tracks and events, and the time that a run took is left out. Added columns,
fields, files and notes pass, and so do the corrections in tests/compare/intended.py. The exit status is 1 if anything
else differs.

With PATTERNs, only the comparisons run whose "CASE COMMAND" holds one of them, as text or as a glob:
    scripts/compare-release recorded/ddp4 'perfetto*.pftrace' -- --summary=ops
"""

import argparse
import gzip
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

import perfetto_content
from changes import changes
from intended import intended_reason

from build_release import RELEASE, ROOT, build_release

TESTDATA = ROOT / "testdata"

# In a command, IN is the case and TESTDATA is that folder. Runs joined by " ; " share a working folder.
EVERY_CASE = ["IN -o out.csv", "IN -o out/", "IN -o out.pftrace"]
TABLES = "dispatches events counters api markers copies allocations scratch samples agents stats"
SUMMARIES = ["kernels", "ops", "ranks", "counters"]
ALIGNMENTS = ["start", "collectives", "marker:forward", "'marker:set up'", "'marker:ProfilerStep#3'"]
FILTERS = [
    "--rank 1",
    "--gpu 0,2",
    "--name 'gemm|Cijk|Launch|add|nccl'",
    "--category kernel,kernel_dispatch,hip_api,user_annotation",
    "--drop-category ac2g,cpu_op,hip_api",
    "--min-duration 10us",
    "--step 1,3",
    "--within 'forward|backward|[Ss]tep|set up|halo'",
    "--time 50us:20ms",
]
FILTERED = ["-o out.csv", "-t events", "-o out.json", "-o out.pftrace", "--summary=ops", "--summary=ranks", "-o out/"]
SWITCHES = ["ROCMERGE_BLOCK_SIZE=257", "ROCMERGE_PORTABLE=1", "ROCMERGE_ROUTE=survey", "ROCMERGE_ROUTE=sort"]
OPTIONS = [
    "",
    "-q -o out.csv.gz",
    "-o out.json",
    "-o out.json.gz",
    "-o out.pftrace.gz",
    "-f json",
    "-f perfetto",
    "-o out.html",
    "-o out.md",
    "-f compute -o workload",
    "-f compute -o workload --rank 0 --name 'gemm|Cijk|add|jacobi'",
    "--list",
    "--list --rank 1 --report report.json",
    "--check",
    "--check --require-gpu --report report.json",
    "--check --allow missing-rank,stale-file,no-gpu-records -o out.json",
    "--report report.json -o out.csv",
    "--raw-text -t events",
    "--native",
    "--native -t counters",
    "--native -t api",
    "--passes join",
    "--passes join -o out/",
    "--passes join -t counters",
    "--passes stack",
    "--passes stack -o out/",
    "--sort time",
    "--sort time -t events --memory 1M",
    "--sort time -t api",
    "--salvage --report report.json",
    "--salvage -o out/",
    "--host 'node*' -t events",
    "--include '*.csv' --exclude '*agent*' --list",
    "--rank-from '([0-9])[^0-9/]*$' -o out.json",
    "-j 1",
    "-j 1 -o out/",
    "-j 5 -o out.pftrace",
    "--summary -o out.md",
    "--summary=ranks -o out.html",
    "--summary=ops --memory 1M -f csv",
    "--summary --step 3",
    "--summary=counters --name 'gemm|Cijk|add|jacobi' --rank 0",
    "--step 3 -o out.html",
    "--step 3 --align collectives -o out/",
    "--step 2-3 --name 'aten|gemm' --min-duration 2us --rank 0-2 -o out.json",
    "--time 1ms: --align start -o out/",
    "--time :1s --gpu 0 --check -o out.csv",
    "--within . --align collectives --summary=ranks",
    "--align none -o out.json",
    "--baseline TESTDATA/traces/graph-launch",
    "--baseline TESTDATA/mpi-2-ranks --max-regression 10 -o out/",
    "--baseline TESTDATA/outputs/0.1.0/summary.csv -o out.md",
    "--baseline IN --summary=ops -f csv",
    "--baseline IN --step 3 --max-regression 5 -o out/",
    "TESTDATA/rocprof-v1 -o out/",
    "TESTDATA/traces/graph-launch -o out.json",
]
MERGED_AGAIN = [
    "IN -o a.csv ; a.csv -o b.csv ; a.csv -o b/",
    "IN -t events -o a.csv ; a.csv -o b.json",
    "IN --native -o a.csv ; a.csv",
    "IN -o a.json ; a.json -o b.json ; a.json -o b/",
    "IN -o a.json.gz ; a.json.gz --step 3 -o b.pftrace",
    "IN -o a.pftrace ; a.pftrace -o b.pftrace ; a.pftrace -o b.json ; a.pftrace -o b/",
    "IN -o a/ ; a -o b/",
    "IN -f compute -o a ; a -o b.csv",
    "IN --summary -o a.csv ; IN --baseline a.csv --max-regression 1",
    "IN --rank 0 -o a.json ; IN --rank 1 -o b.json ; a.json b.json --align start -o c.json",
]
USAGE = [
    "--help",
    "--version",
    "--unknown",
    "absent",
    "IN -o out.txt",
    "IN -o absent/out.csv",
    "IN -t unknown",
    "IN -t api -o out.json",
    "IN --native -o out.json",
    "IN --name '('",
    "IN --time 2s:1s",
    "IN --top 3",
    "IN --share 0/2",
    "IN --max-regression 5",
]


def commands() -> list[str]:
    options = OPTIONS + [f"-t {table} -o out.csv" for table in TABLES.split()]
    for kind in SUMMARIES:
        options += [f"--summary={kind}{more}" for more in ("", " -o out.csv", " --by source -f csv", " --top 3")]
    for mode in ALIGNMENTS:
        options += [f"--align {mode} {out}" for out in ("--sort time", "-o out.json --report report.json", "-o out/")]
    options += [f"--align {mode} -o out.pftrace" for mode in ALIGNMENTS[:2]]
    options += [f"{keep} {out}" for keep in FILTERS for out in FILTERED]
    switched = [f"{switch} IN -o {out}" for switch in SWITCHES for out in ("out.csv", "out.pftrace", "out/")]
    shared = [
        f"IN --share 0/2 --report r0 -o a.{suffix} ; IN --share 1/2 --report r1 -o b.{suffix} ; "
        f"a.{suffix} b.{suffix} --carry r0 --carry r1 --check --report report.json -o c.{suffix}"
        for suffix in ("csv", "json")
    ]
    return EVERY_CASE + [f"IN {option}".strip() for option in options] + switched + MERGED_AGAIN + shared


# A case of up to this many bytes, once inflated, runs with every command. A larger one gets a share in proportion.
ALL_COMMANDS_BYTES = 1_500_000
# --quick runs every command on the first of these, the share below on other cases, and none on the largest.
QUICK_WHOLE_CASES = ["testdata/mpi-2-ranks", "testdata/other-tables", "recorded/every-collective"]
QUICK_SHARE = 0.03
QUICK_LARGEST_BYTES = 5_000_000

TIMEOUT_SECONDS = 120
SHOWN_CHANGES, SHOWN_OUTPUTS, SHOWN_LINES, SHOWN_WIDTH = 8, 3, 3, 150
GZIP_MAGIC = b"\x1f\x8b"
ELAPSED = re.compile(rb" \(\d+\.\d s\)")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name in ("PATH", "TMPDIR") or "SAN_OPTIONS" in name}


@dataclass(frozen=True)
class Case:
    name: str
    arguments: list[str]
    size: int
    digest: str


@dataclass(frozen=True)
class Comparison:
    case: Case
    command: str

    @property
    def label(self) -> str:
        return f"{self.case.name} {self.command}"

    def runs(self) -> Iterator[tuple[list[str], list[str]]]:
        """Each run's environment settings and arguments."""
        for run in self.command.split(" ; "):
            words = shlex.split(run)
            settings = [word for word in words if word.startswith("ROCMERGE_")]
            arguments: list[str] = []
            for before, word in zip(["", *words], words, strict=False):
                if word == "IN":
                    arguments += self.case.arguments[:1] if before == "--baseline" else self.case.arguments
                elif word not in settings:
                    arguments.append(word.replace("TESTDATA", str(TESTDATA)))
            yield settings, arguments

    def shell_line(self, program: Path) -> str:
        return "; ".join(shlex.join([*settings, str(program), *arguments]) for settings, arguments in self.runs())

    def key(self) -> str:
        return hashlib.sha256(repr((self.case.digest, list(self.runs()))).encode()).hexdigest()[:32]


def files_under(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def folders_in(path: Path) -> list[Path]:
    return sorted(folder for folder in path.glob("*") if folder.is_dir() and folder.suffix != ".expected")


def make_case(name: str, path: Path, sources: Path | None = None) -> Case:
    size, digest = 0, hashlib.sha256()
    for file in files_under(path) + ([sources] if sources else []):
        data = file.read_bytes()
        size += int.from_bytes(data[-4:], "little") if data.startswith(GZIP_MAGIC) else len(data)
        digest.update(bytes(file) + data)
    return Case(name, [str(path), *(["--sources", str(sources)] if sources else [])], size, digest.hexdigest())


def find_cases() -> Iterator[Case]:
    corpus = Path(os.environ.get("ROCMERGE_CORPUS") or ROOT.parent / "shared" / "corpus").resolve()
    if not corpus.is_dir():
        print(f"There is no corpus at {corpus}, so its cases are skipped.", file=sys.stderr)
    for group in (corpus, corpus.with_name("recorded"), corpus.with_name("faults")):
        for folder in folders_in(group):
            name = f"{group.name}/{folder.name}"
            if (folder / "sources.csv").exists() and (folder / "out").is_dir():
                yield make_case(name, folder / "out", folder / "sources.csv")
            else:
                yield make_case(name, folder)
    paths = [folder for folder in folders_in(TESTDATA) if folder.name not in ("traces", "outputs")]
    paths += [*folders_in(TESTDATA / "traces"), TESTDATA / "outputs/0.1.0"]
    for path in paths + sorted(TESTDATA.glob("outputs/0.1.0/timeline.*")):
        yield make_case(str(path.relative_to(ROOT)), path)
    yield make_case("testdata/rocprof-v2.sources", TESTDATA / "rocprof-v2", TESTDATA / "rocprof-v2.sources.csv")


def choose(quick: bool) -> Iterator[Comparison]:
    """The sample goes by a hash of the label, so it is the same on each run, and --quick's is part of the full one."""
    for case in find_cases():
        share = min(1.0, ALL_COMMANDS_BYTES / max(case.size, 1))
        if quick and case.name not in QUICK_WHOLE_CASES:
            if case.size > QUICK_LARGEST_BYTES:
                continue
            share *= QUICK_SHARE
        for command in commands():
            comparison = Comparison(case, command)
            if command in EVERY_CASE or zlib.crc32(comparison.label.encode()) < share * 2**32:
                yield comparison
        if case.name == QUICK_WHOLE_CASES[0]:
            yield from (Comparison(case, command) for command in USAGE)


def inflate(name: str, data: bytes, is_perfetto: bool) -> tuple[str, bytes]:
    """The content, and a name that says how it was packed, so that a broken or missing compression differs too."""
    try:
        if data.startswith(GZIP_MAGIC):
            name, data = f"{name} (gunzipped)", gzip.decompress(data)
        if is_perfetto and data:
            name = f"{name} (Perfetto)"
    except (OSError, EOFError, zlib.error):
        name += " (broken)"
    return name, data


def observe(program: Path, comparison: Comparison, folder: Path) -> dict[str, bytes]:
    """All that the program does with one command, in a working folder that exists only meanwhile."""
    seen = {}
    folder.mkdir()
    for number, (settings, arguments) in enumerate(comparison.runs(), 1):
        of_run = f" of run {number}" if " ; " in comparison.command else ""
        try:
            done = subprocess.run(
                [program, "--no-progress", *arguments],
                cwd=folder,
                env=ENVIRONMENT | dict(setting.split("=") for setting in settings),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            seen[f"exit status{of_run}"] = b"timed out"
            break
        seen[f"exit status{of_run}"] = str(done.returncode).encode()
        seen[f"stderr{of_run}"] = ELAPSED.sub(b"", done.stderr)
        name, data = inflate(f"stdout{of_run}", done.stdout, "perfetto" in arguments)
        seen[name] = data
    for path in sorted(folder.rglob("*")):
        content = path.read_bytes() if path.is_file() else b""
        name, data = inflate(str(path.relative_to(folder)), content, ".pftrace" in path.suffixes)
        seen[name] = data
    shutil.rmtree(folder)
    return seen


def digest_of(seen: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, data in sorted(seen.items()):
        digest.update(f"{name} {len(data)}\n".encode())
        digest.update(data)
    return digest.hexdigest()[:32]


def excerpt(line: bytes | None, column: int) -> str:
    if line is None:
        return "(none)"
    start = max(0, column - SHOWN_WIDTH // 3)
    text = repr(line[start : start + SHOWN_WIDTH])[2:-1]
    return ("..." if start else "") + text[:SHOWN_WIDTH] + ("..." if len(line) > start + SHOWN_WIDTH else "")


def differing_lines(name: str, old: bytes, new: bytes) -> Iterator[str]:
    for number, (before, now) in enumerate(zip_longest(old.splitlines(True), new.splitlines(True)), 1):
        if before != now:
            column = len(os.path.commonprefix([before or b"", now or b""]))
            yield f"  {name}, line {number}:\n    - {excerpt(before, column)}\n    + {excerpt(now, column)}"


def describe(old: dict[str, bytes], new: dict[str, bytes]) -> str:
    names = [name for name in old | new if old.get(name) != new.get(name)]
    lines: list[str] = []
    for name in names[:SHOWN_OUTPUTS]:
        if name in old and name in new:
            lines += islice(differing_lines(name, old[name], new[name]), SHOWN_LINES)
        else:
            lines.append(f"  {name}: only from {'the release' if name in old else 'the new program'}")
    if names[SHOWN_OUTPUTS:]:
        lines.append(f"  also: {', '.join(names[SHOWN_OUTPUTS:])}")
    return "\n".join(lines)


class Cache:
    """The digests of the release's results. Lines are only added, so an interrupted run keeps what it learned."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.digests = {key: digest for key, _, digest in (line.partition(" ") for line in lines)}

    def add(self, key: str, digest: str) -> None:
        if self.digests.get(key) != digest:
            with self.path.open("a") as out:
                out.write(f"{key} {digest}\n")


def compare(
    release: Path, program: Path, cache: Cache, scratch: Path, comparison: Comparison
) -> tuple[set[str], str | None]:
    """The reasons for the intended differences between the two programs, and a description of any others."""
    key = comparison.key()
    folder = scratch / f"work-{key}"
    new = observe(program, comparison, folder)
    if cache.digests.get(key) == digest_of(new):
        return set(), None
    old = observe(release, comparison, folder)
    cache.add(key, digest_of(old))
    for name in old.keys() & new.keys():
        if name.endswith("(Perfetto)") and old[name] != new[name]:
            for seen in old, new:
                seen[name.replace("(Perfetto)", "(lane order)")] = perfetto_content.lane_order(seen[name])
                seen[name] = perfetto_content.content(seen[name])
    reasons, unexplained = set(), {}
    for name, change in changes(old, new):
        if reason := intended_reason(comparison.case.name, comparison.command, f"{name}: {change}"):
            reasons.add(reason)
        else:
            unexplained[f"  {name}: {change}\n"] = name
    shown = [{name: seen[name] for name in unexplained.values() if name in seen} for seen in (old, new)]
    return reasons, "".join(islice(unexplained, SHOWN_CHANGES)) + describe(*shown) if unexplained else None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/compare-release",
        usage="%(prog)s [--commit REV] [--quick] [-j N] [--show N] [BUILD/rocmerge] [PATTERN]...",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("patterns", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--commit", default=RELEASE, metavar="REV", help=f"by default {RELEASE[:7]}")
    parser.add_argument("--quick", action="store_true", help="every command, but on fewer cases")
    parser.add_argument("-j", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="comparisons at once")
    parser.add_argument("--show", type=int, default=20, metavar="N", help="explain N differences and name the rest")
    args = parser.parse_intermixed_args()
    names_program = args.patterns and Path(args.patterns[0]).name == "rocmerge"
    args.program = Path(args.patterns.pop(0)).absolute() if names_program else ROOT / "build" / "rocmerge"
    if not args.program.is_file():
        parser.error(f"there is no program at {args.program}")
    return args


def main() -> int:
    args = parse_arguments()
    release = build_release(args.commit)
    cache = Cache(release.with_name("digests"))
    globs = [f"*{pattern}*" for pattern in args.patterns or [""]]
    chosen = [each for each in choose(args.quick) if any(fnmatchcase(each.label, glob) for glob in globs)]
    if not chosen:
        sys.exit("No comparison matches.")
    different = 0
    intended: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="rocmerge-compare-") as scratch:
        # A copy, so that a build meanwhile does not change the program under test.
        program = Path(shutil.copy(args.program, scratch))
        pool = ThreadPoolExecutor(args.j)
        try:
            differences = pool.map(partial(compare, release, program, cache, Path(scratch)), chosen)
            for comparison, (reasons, difference) in zip(chosen, differences, strict=True):
                intended.update(reasons)
                if difference is not None:
                    different += 1
                    print(f"DIFFERENT: {comparison.label}", flush=True)
                    if different <= args.show:
                        print(f"  $ {comparison.shell_line(args.program)}\n{difference}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    for reason, count in intended.most_common():
        print(f"intended, in {count}: {reason}")
    if different:
        print(f"Lines with - are from {release}, and those with + from {args.program}.")
    print(f"{len(chosen)} compared, {different} different")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
