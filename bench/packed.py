"""Times compressed and archived inputs beside what they must keep up with.

usage: packed.py ROCMERGE [--dir DIR] [--scale N] [--runs N] [--cpus N]

`trace-zst` is `trace` with each file compressed by zstd, and is set beside `trace-gz`, for each kind of output.
`wide-tar` is `wide` as one .tar.zst, and is set beside `tar -x` followed by rocmerge. It needs GNU time, tar and zstd.
"""

import subprocess
from pathlib import Path

from run import check
from timing import argument_parser, best_in_turns, remove, use_cpus
from workloads import ensure


def derived(folder: Path, suffix: str, script: str) -> Path:
    """What the script writes to $1 from the folder $0, written first unless it is there."""
    path = folder.with_name(folder.name + suffix)
    if not path.exists():
        partial = path.with_name(path.name + ".partial")
        remove(partial)
        subprocess.run(["sh", "-ec", script, folder, partial], check=True)
        partial.rename(path)
    return path


def compare(job: str, commands: dict[str, list[str]], out: Path, runs: int) -> None:
    """The first command is the one to keep up with."""
    costs = best_in_turns(commands, out, runs)
    first = next(iter(costs.values()))
    for way, cost in costs.items():
        ratio = cost.seconds / first.seconds
        print(f"| {job} | {way} | {cost.seconds:.2f} | {cost.megabytes:.0f} | {ratio:.2f} |", flush=True)


def traces(rocmerge: str, root: Path, scale: int, runs: int) -> None:
    gz = ensure(root, "trace-gz", scale)
    zst = derived(ensure(root, "trace", scale), "-zst", 'mkdir "$1"; zstd -q "$0"/* --output-dir-flat "$1"')
    for old, new in (".json", ".json"), (".json.gz", ".json.gz"), (".json.gz", ".json.zst"):
        out = root / "out"
        commands = {
            f"`trace-gz` to {old}": [rocmerge, str(gz), "-o", f"{out}/a{old}"],
            f"`trace-zst` to {new}": [rocmerge, str(zst), "-o", f"{out}/a{new}"],
        }
        in_folder = {way: ["sh", "-c", 'mkdir "$0" && exec "$@"', str(out), *run] for way, run in commands.items()}
        compare("trace-zst", in_folder, out, runs)
        if new.endswith(".zst"):
            subprocess.run(["zstd", "-dq", out / f"a{new}"], check=True)
        check(rocmerge, "trace", out / f"a{new.removesuffix('.zst')}", scale)
        remove(out)


def tarball(rocmerge: str, root: Path, scale: int, runs: int) -> None:
    archive = derived(ensure(root, "wide", scale), ".tar.zst", 'tar --zstd --sort=name -cf "$1" -C "$0" .')
    out = root / "out"
    scripts = {
        "`tar -x`, then rocmerge": 'mkdir -p "$0/in" && tar -xf "$2" -C "$0/in" && exec "$1" "$0/in" -o "$0/a.csv"',
        "rocmerge": 'mkdir "$0" && TMPDIR="$0" exec "$1" "$2" -o "$0/a.csv"',
    }
    commands = {way: ["sh", "-c", script, str(out), rocmerge, str(archive)] for way, script in scripts.items()}
    compare("wide-tar", commands, out, runs)
    check(rocmerge, "wide", out / "a.csv", scale)
    remove(out)


def main() -> None:
    args = argument_parser(__doc__).parse_args()
    use_cpus(args.cpus)
    print("| Job | Way | Seconds | Peak MB | Time / the first way's |\n|---|---|--:|--:|--:|")
    traces(args.rocmerge, args.dir, args.scale, args.runs)
    tarball(args.rocmerge, args.dir, args.scale, args.runs)


if __name__ == "__main__":
    main()
