"""Runs each command that the tutorial or another page shows with its output, and compares that output with the page.

Such commands stand in `console` blocks, after "$ ". A page's commands run in order, in one folder that holds testdata/.
A command that fails must be followed by `echo $?`, so that the page shows its status too.
"""

import difflib
import os
import re
import subprocess
from pathlib import Path

from support import DEADLINE, ROCMERGE, ROOT, TESTDATA
from test_nodes import NodesCase

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
FOR_DEVELOPERS = {"README.md", "architecture.md", "performance.md", "testing.md"}
CONSOLE = re.compile(r"(?ms)^```console\n(.*?)^```$")
SHOW_STATUS = "echo $?"
# The time that a run took, and the scanners and gzip library of this build and CPU.
VARYING = re.compile(r"(?m)(?<=\()\d+\.\d(?= s\))|(?<=^rocmerge \d\.\d\.\d) \(.*\)$")
# `mpirun -n N COMMAND...` without MPI. test_nodes.py and test_mpi.py run the real one.
MPIRUN = """
mpirun() {
    local task pids=()
    [[ $3 != rocmerge-mpi ]] || { rocmerge "${@:4}"; return; }
    for ((task = 0; task < $2; task++)); do PMI_RANK=$task PMI_SIZE=$2 "${@:3}" & pids+=($!); done
    for task in "${pids[@]}"; do wait "$task" || return; done
}
"""


def examples(text):
    """Each command of a page, with the output that the page shows for it."""
    found = []
    for block in CONSOLE.findall(text):
        before, *entries = re.split(r"(?m)^\$ ", block)
        if before or not entries:
            raise ValueError(f"a console block must start with a command: {block!r}")
        found += [tuple(entry.split("\n", 1)) for entry in entries]
    return found


class Examples(NodesCase):
    def setUp(self):
        super().setUp()
        (self.dir / "testdata").symlink_to(TESTDATA)

    def shell(self, command, last_status):
        """The status of a command, and both its streams in the order in which a terminal would show them."""
        script = f"{MPIRUN}exec 2>&1; set -o pipefail; (exit {last_status}); {command}"
        path = f"{Path(ROCMERGE).parent}{os.pathsep}{os.environ['PATH']}"
        process = self.launch(["bash", "-c", script], {"PATH": path, "LC_ALL": "C"})
        output, _ = process.communicate(timeout=DEADLINE)
        return subprocess.CompletedProcess(command, process.returncode, output.decode())

    def assert_true_to_the_program(self, text):
        shown, status = examples(text), 0
        self.assertTrue(shown)
        following = [command for command, _ in shown[1:]] + [None]
        for (command, expected), next_command in zip(shown, following, strict=True):
            done = self.shell(command, status)
            status = done.returncode
            texts = [VARYING.sub("", each).splitlines() for each in (expected, done.stdout)]
            if difference := "\n".join(difflib.unified_diff(*texts, "the page", "the program", lineterm="")):
                self.fail(f"the output differs: {command}\n{difference}")
            if status and next_command != SHOW_STATUS:
                self.fail(f"the page hides status {status}: {command}")

    def assert_fails(self, text, says):
        with self.assertRaisesRegex(AssertionError, says):
            self.assert_true_to_the_program(text)

    def test_each_page_opens_with_a_command_and_its_output(self):
        for page in PAGES:
            if page.name not in FOR_DEVELOPERS:
                opening = page.read_text().split("\n## ")[0]
                self.assertTrue(any(output for _, output in examples(opening)), page.name)

    def test_no_prompt_is_outside_a_console_block(self):
        for page in PAGES:
            self.assertNotRegex(CONSOLE.sub("", page.read_text()), r"(?m)^\s*\$ ", page.name)

    def test_a_wrong_figure_in_the_tutorial_fails(self):
        self.assert_fails(
            TUTORIAL.read_text().replace(" 475 ms ", " 476 ms "), r"(?s)differs.*\n-.*476 ms.*\n\+.*475 ms"
        )

    def test_a_missing_message_fails(self):
        self.assert_fails("```console\n$ rocmerge testdata/mpi-2-ranks --check\n```", r"\+rocmerge: 2 sources checked")

    def test_a_hidden_status_fails(self):
        self.assert_fails("```console\n$ rocmerge absent 2>/dev/null | cat\n```", "hides status 1")


for each in PAGES:
    if CONSOLE.search(each.read_text()):
        name = "test_" + re.sub(r"\W", "_", each.name)
        setattr(Examples, name, lambda self, page=each: self.assert_true_to_the_program(page.read_text()))
