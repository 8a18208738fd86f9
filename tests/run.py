"""Runs one build's unit and end-to-end tests, several at a time, and counts them.

usage: run.py BUILD_DIR [PATTERN]...

With patterns, only tests whose names hold one are run. Names are like unit.ring and test_sort.Sort.test_is_stable.
"""

import json
import os
import re
import subprocess
import sys
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

E2E = Path(__file__).resolve().parent / "e2e"


def run_unit(name, command):
    """The counts of one cmocka program, and what to print."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
    marks = Counter(re.findall(r"^\[ +(RUN|OK|SKIPPED) +\] \w+$", done.stdout.split(" run.\n")[0], re.MULTILINE))
    failed = max(marks["RUN"] - marks["OK"] - marks["SKIPPED"], int(done.returncode != 0 or not marks))
    counts = Counter(passed=marks["OK"], failed=failed, skipped=marks["SKIPPED"])
    return counts, f"FAIL: {name}\n{done.stdout}{done.stderr}\n" if failed else ""


def run_e2e(index):
    """The same for one unittest case, which counts once however many subtests it has."""
    test, result = e2e_tests[index], unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    problems = result.errors + result.failures
    text = "".join(f"FAIL: {case}\n{trace}\n" for case, trace in problems[:3])
    return Counter(["failed" if not result.wasSuccessful() else "skipped" if result.skipped else "passed"]), text


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def is_chosen(name, patterns):
    # A module that does not import stands in the suite as one failing test, which no pattern may hide.
    return not patterns or "_FailedTest" in name or any(pattern in name for pattern in patterns)


e2e_tests = []


def load(patterns):
    found = flatten(unittest.defaultTestLoader.discover(str(E2E)))
    e2e_tests[:] = [test for test in found if is_chosen(test.id(), patterns)]


def main(build, *patterns):
    os.environ["ROCMERGE"] = str(Path(build, "rocmerge").resolve())
    load(patterns)
    programs = json.loads(Path(build, "meson-info", "intro-tests.json").read_text())
    units = {f"unit.{program['name']}": program["cmd"] for program in programs}
    total = Counter()
    with ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), 8), initializer=load, initargs=(patterns,)) as pool:
        jobs = [pool.submit(run_unit, *unit) for unit in units.items() if is_chosen(unit[0], patterns)]
        jobs += [pool.submit(run_e2e, index) for index in range(len(e2e_tests))]
        for job in jobs:
            counts, text = job.result()
            total += counts
            print(text, end="", flush=True)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return int(total["failed"] > 0 or not total)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
