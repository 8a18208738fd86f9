"""The generated completions, typed into the real shells. What they must offer comes from --help and the manual page."""

import os
import pty
import re
import select
import shutil
import subprocess
import unittest
from pathlib import Path

from support import DEADLINE, ROCMERGE, ROOT, Case

GENERATED = Path(ROCMERGE).parent / "packaging"


class Completes:
    """Each shell has `offers(line)`: the words that it would put in place of the line's last, less any --option=."""

    def setUp(self):
        super().setUp()
        self.write("profile.csv", "")
        self.write("apple.csv", "")
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch), "TERM": "dumb"}

    def test_every_option(self):
        options = re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", self.rocmerge("--help").stdout.decode())
        self.assertIn("--output", options)
        self.assertEqual({word.rstrip("=") for word in self.offers("rocmerge --")}, set(options))

    def test_every_value_that_an_error_lists(self):
        for option in ["--table", "--format", "--passes", "--sort", "--align"]:
            listed = re.search(r"choose from (\S+)", self.rocmerge(".", option, "?", status=2).stderr)[1]
            self.assertLessEqual(set(listed.removesuffix("NAME").split("|")), self.offers(f"rocmerge {option} "))

    def test_values_in_each_spelling(self):
        for line in ["rocmerge -t a", "rocmerge . --table a", "rocmerge --table=a"]:
            self.assertEqual(self.offers(line), {"api", "allocations", "agents"}, line)

    def test_a_summary_only_after_an_equals_sign(self):
        self.assertEqual(
            self.offers("rocmerge --summary="),
            {
                "kernels",
                "ops",
                "ranks",
                "counters",
                "steps",
                "collectives",
                "causes",
                "api",
                "copies",
                "ranges",
                "shapes",
            },
        )
        self.assertEqual(self.offers("rocmerge --summary "), {"apple.csv", "profile.csv"})

    def test_finding_codes_in_a_list(self):
        documented = set(re.findall(r"(?m)^### `([\w-]+)`", (ROOT / "docs" / "findings.md").read_text()))
        self.assertEqual(self.offers("rocmerge --allow "), documented)
        offered = {word.split(",")[-1] for word in self.offers("rocmerge --allow stale-file,bad-")}
        self.assertEqual(offered, {"bad-timestamps", "bad-device-mask"})

    def test_files_only_where_a_file_goes(self):
        for line in ["rocmerge ", "rocmerge --check ", "rocmerge -o ", "rocmerge --sources="]:
            self.assertEqual(self.offers(line), {"apple.csv", "profile.csv"}, line)
        self.assertEqual(self.offers("rocmerge --rank "), set())


class OnTerminal(Completes):
    def line_after(self, command, keys):
        """Types keys that put every match on the line. The shell's set-up makes running that line print its words."""
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        shell = subprocess.Popen(command, cwd=self.dir, env=self.environment, start_new_session=True, **streams)
        os.close(theirs)
        shown = b""
        try:
            for awaited, answer in [(b"ready>", keys + "\n"), (b"<end>", "")]:
                while awaited not in shown:
                    self.assertTrue(select.select([ours], [], [], DEADLINE)[0], shown)
                    shown += os.read(ours, 65536)
                os.write(ours, answer.encode())
        finally:
            shell.kill()
            shell.wait()
            os.close(ours)
        return re.findall(r"<word>(.*?)\r", shown.decode())

    def offers(self, line):
        words = self.line_after(self.shell(), line + "\x0f")[len(line.split(" ")) - 2 :]
        return {re.sub(r"^--[\w-]+=(?=.)", "", word) for word in words if word}

    prints_words = "PS1='ready>'; rocmerge() { printf '<word>%s\\n' \"$@\"; echo '<end>'; }\n"


class Bash(OnTerminal, Case):
    def shell(self):
        setup = self.scratch / "bashrc"
        setup.write_text(f"{self.prints_words}source '{GENERATED}/rocmerge'\nbind '\"\\C-o\": insert-completions'\n")
        return ["bash", "--noprofile", "--rcfile", setup, "-i"]


@unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
class Zsh(OnTerminal, Case):
    def shell(self):
        (self.scratch / ".zshrc").write_text(
            f"{self.prints_words}fpath=('{GENERATED}' $fpath); autoload -U compinit; compinit -u\n"
            "zle -C all complete-word _generic; bindkey '^O' all\n"
            "zstyle ':completion:all:*' completer _all_matches _complete; zstyle ':completion:all:*' insert true\n"
        )
        return ["zsh", "--no-globalrcs", "-i"]


@unittest.skipUnless(shutil.which("fish"), "fish is not installed")
class Fish(Completes, Case):
    def offers(self, line):
        command = ["fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", GENERATED / "rocmerge.fish"]
        done = subprocess.run([*command, line], cwd=self.dir, env=self.environment, capture_output=True, text=True)
        self.assertEqual(done.stderr, "")
        return {re.sub(r"^--[\w-]+=(?=.)", "", offer.split("\t")[0]) for offer in done.stdout.splitlines()}
