"""Options, messages, the terminal, and the man page."""

import contextlib
import os
import pty
import re

import profiles as p
from support import ROOT, TESTDATA, Case, Table

PROFILE = TESTDATA / "rocprof-v2"


class Usage(Case):
    def test_errors_exit_2_and_name_the_option(self):
        errors = {
            "--ouput x.csv": "did you mean --output",
            "--out x.csv": "did you mean --output",
            "-Z": "-Z",
            "--table": "--table needs",
            "--native=yes": "--native",
            "--table kernels": "--table.*dispatches",
            "--format xml": "--format",
            "-o out.xlsx": "out.xlsx",
            "-o a.csv -o b.csv": "--output",
            "-o a.csv --report a.csv": "--report",
            "--passes both": "--passes",
            "--sort name": "--sort",
            "-j 0": "--threads",
            "--memory lots": "--memory",
            "--rank 3-1": "--rank",
            "--rank-from (": "--rank-from",
            "--rank-from rank": "--rank-from.*group",
            "--native --sort time": "--native",
            "--native --passes join": "--native",
            "--native --name k": "--native",
            "--list --sort time": "--sort",
            "--table agents --sort time": "--sort",
        }
        for args, message in errors.items():
            with self.subTest(args):
                done = self.rocmerge(PROFILE, *args.split(), status=2)
                self.assertRegex(done.stderr, f"^rocmerge: error: .*{message}")
                self.assertEqual((done.stdout, os.listdir(self.dir)), (b"", []))

    def test_no_path(self):
        self.assertIn("PATH", self.rocmerge(status=2).stderr)

    def test_gnu_conventions(self):
        self.write("-a.csv", p.v2(p.dispatches(2, "AB")))
        done = self.rocmerge("-qj2", "--table=counters", "--", "-a.csv")
        self.assertEqual((len(Table(done.stdout)), done.stderr), (4, ""))

    def test_format_overrides_the_name(self):
        self.rocmerge(PROFILE, "-f", "csv", "-o", "out.json")
        self.assertEqual(len(Table((self.dir / "out.json").read_bytes())), 10)

    def test_version(self):
        self.assertRegex(self.rocmerge("-V").stdout, rb"^rocmerge \d+\.\d+\.\d+")

    def test_help_fits_a_terminal(self):
        text = self.rocmerge("--help").stdout.decode()
        self.assertTrue(text.startswith("Usage: rocmerge "))
        self.assertEqual([line for line in text.splitlines() if len(line) > 80], [])

    def test_man_page_has_every_option(self):
        options = re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", self.rocmerge("--help").stdout.decode())
        page = (ROOT / "man" / "rocmerge.1").read_text().replace("\\-", "-")
        self.assertIn("output", options)
        self.assertEqual([name for name in options if not re.search(rf"(--|Fl -|Fl Fl ){name}(?![\w-])", page)], [])


class Messages(Case):
    def test_closing_line(self):
        self.write("a.csv", p.v2(p.dispatches(1200)))
        self.write("b.csv", p.v2(p.dispatches(1, pid=101)))
        done = self.rocmerge(".", "-o", "out.csv")
        self.assertRegex(
            done.stderr, r"\Arocmerge: 2 sources, 1,201 dispatches, 24 columns -> out.csv \([\d.]+ s\)\n\Z"
        )
        self.assertEqual(done.stdout, b"")

    def test_progress_on_request(self):
        self.assertRegex(self.merge(PROFILE, "--progress").stderr, r"\d+%")


class Terminal(Case):
    def on_terminal(self, *args, status=0, **env):
        """What a terminal is sent, on standard output and standard error together."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        process = self.start(*args, stdout=theirs, stderr=theirs, env={"TERM": "xterm"} | env)
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while data := os.read(ours, 65536):
                shown += data
        self.finish(process, status)
        return shown.decode()

    def test_shows_the_list_and_a_hint_in_place_of_a_table(self):
        shown = self.on_terminal(PROFILE)
        self.assertRegex(shown, r"(?s)source 0: .*results_6300.csv.* -o ")
        self.assertNotIn("Dispatch_ID", shown)

    def test_shows_the_table_on_request(self):
        self.assertIn("Dispatch_ID,", self.on_terminal(PROFILE, "-o", "-"))

    def test_bad_values_are_usage_errors_here_too(self):
        self.assertIn("--table", self.on_terminal(PROFILE, "--table", "kernels", status=2))

    def test_colour_honours_no_color(self):
        self.assertIn("\x1b[", self.on_terminal("absent", status=1))
        self.assertNotIn("\x1b[", self.on_terminal("absent", status=1, NO_COLOR="1"))
        self.assertNotIn("\x1b[", self.rocmerge("absent", status=1, env={"TERM": "xterm"}).stderr)

    def test_progress_bar_is_cleared_before_the_closing_line(self):
        self.assertRegex(self.on_terminal(PROFILE, "-o", "a.csv", "--progress"), r"%.*\r\x1b\[Krocmerge: 2 sources")

    def test_control_characters_in_names_are_escaped(self):
        self.write("in/a\x1b[2J\x07.csv", p.v2(p.dispatches(1)))
        self.write("in/b\x1b[2J_kernel_trace.csv", "")
        shown = self.on_terminal("in", NO_COLOR="1")
        self.assertIn("a\\x1b[2J\\x07.csv", shown)
        self.assertNotRegex(shown, "\x1b\\[2J|\x07")

    def test_control_characters_in_cells_are_escaped(self):
        self.write("a.csv", 'Dispatch_ID,Kernel_Name\n0,"k\x1b[2J"\n')
        self.assertNotIn("\x1b[2J", self.on_terminal("a.csv", "-o", "-"))
