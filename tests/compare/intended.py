"""The differences from the release that are corrections."""

import re

ANY = ""
# Anything but a column, a field or a file that is gone.
VALUES = r"^(?!.* (removed|reordered)$)"
TIMELINES = r"\(Perfetto\): changed|field \.traceEvents.* changed"
PLACES = r"column (TID|Stream_ID) changed"
HOSTS = r"column Source_Hosts? changed|\.host changed|\.args\.name changed|\(Perfetto\): changed|^stdout: changed"

# The reason, then patterns to search for in the case's name, in the command, and in "OUTPUT: CHANGE".
INTENDED: list[tuple[str, str, str, str]] = [
    ("--help describes today's options", ANY, "--help", ANY),
    ("it is a later version", ANY, "--version", "^stdout: changed"),
    ("a pattern that matches nothing gets the nearest names", ANY, "--(name|within)", "^stderr: warning new"),
    ("every summary takes --top and --by", ANY, "--summary=ranks --(top|by)", "^exit status: 2 became 0"),
    ("a comparison also tells totals and calls, and goes by steps", ANY, "--baseline", "^stdout.*: changed"),
    ("a folder has more summaries, which are no input", ANY, "a -o b/", r"report\.json: field \.skipped changed"),
    ("pages are for people, and show more", ANY, ANY, r"\.(html|md): changed"),
    ("messages and reasons for skipping are clearer", ANY, ANY, r"reworded$|\.(message|evidence|reason)\b.* changed"),
    ("--list gives true reasons, and one line for perfmon/", ANY, "--list", "^stdout: changed"),
    (
        "operators and ranks follow launches, groups and chains",
        ANY,
        "--summary=(ops|ranks)",
        f"^(stdout|out){VALUES[1:]}",
    ),
    ("blame goes to the root of a chain of waits", ANY, ANY, f"{VALUES}.*straggler"),
    (
        "--align collectives matches by group, and fits drift",
        ANY,
        "--align collectives",
        f"{VALUES}(?!exit.* 0 became)",
    ),
    ("--within keeps only the calls of a range's own threads", ANY, "--within", f"rows changed|{TIMELINES}"),
    ("Perfetto's lanes have ranks, which it orders them by from v57 on", ANY, ANY, r"\(lane order\): changed"),
    ("TID and Stream_ID hold only numbers", ANY, ANY, PLACES),
    ("a workload's host is in its sysinfo.csv", "compute-", ANY, HOSTS),
    ("a workload has perfmon/, and lists it", "compute-", "-f compute", "perfmon|profiling_config"),
    ("a rocpd workload keeps its long layout", "compute-(long-format|per-process|torch-trace)", "-f compute", ANY),
    ("the release got these cases wrong", "faults", ANY, VALUES),
    ("each counter has one column", "compute-torch-trace", ANY, "@.* removed"),
    ("each process of another tool's merge is a source", "merged-by-another-tool", ANY, "traceEvents"),
    ("RPD and JAX are read", "rpd-|jax", ANY, VALUES),
    ("what analyze saved is no input", "compute-with-analysis", ANY, VALUES),
    ("time counts from one pass", "compute-varying-grid", ANY, VALUES),
    ("time counts from one pass", "v3-(rocm7-decode|docs)", "--passes join", VALUES),
    ("stacked passes are checked for stale files too", "compute-mi200", "--passes stack", "stale-file new"),
    (
        "ROCm's Perfetto traces give GPUs, threads and links",
        "perfetto-",
        ANY,
        f"{TIMELINES}|(GPU|Correlation)_ID changed",
    ),
    (
        "a timeline drops other GPUs' allocations, as tables did",
        "other-tables|v3-docs-2025|outputs",
        "--gpu",
        TIMELINES,
    ),
    ("all files of a folder have the timeline's offsets", "outputs/0.1.0$", "--align start.*out/", VALUES),
    (
        "copies of merged files are found by content",
        "outputs/0.1.0$",
        ANY,
        r"^(b/|stderr)(?!.* removed$)|\.findings.* changed",
    ),
]


def intended_reason(case: str, command: str, change: str) -> str | None:
    for reason, *patterns in INTENDED:
        if all(re.search(pattern, text) for pattern, text in zip(patterns, (case, command, change), strict=True)):
            return reason
    return None
