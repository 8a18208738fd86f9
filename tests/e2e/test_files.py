"""gzip, pipes, atomic output, reruns, and merging merged files."""

import gzip
import os
import resource
import select
import signal
import stat
import subprocess

import profiles as p
from support import DEADLINE, TESTDATA, Case, Table, read_bytes, read_table


class Gzip(Case):
    def setUp(self):
        super().setUp()
        self.rows = p.dispatches(5000, "A")
        self.text = p.v2(self.rows).encode()
        self.packed = gzip.compress(self.text, 1)

    def assert_whole(self, table):
        self.assert_same_rows(table["A"], [d.counters["A"] for d in self.rows])

    def test_input_is_known_by_content_on_any_route(self):
        self.write("a.csv", self.packed)
        self.assert_whole(self.merge_by_every_route("a.csv", findings=[]))

    def test_input_of_several_members(self):
        self.write(
            "a.csv.gz", b"".join(map(gzip.compress, [self.text[:50], b"", self.text[50:9999], self.text[9999:]]))
        )
        self.assert_whole(self.merge("a.csv.gz", findings=[]))

    def test_zeros_after_the_stream_are_padding(self):
        self.write("a.csv.gz", self.packed + bytes(512))
        self.assert_whole(self.merge("a.csv.gz", findings=[]))

    def test_standard_input(self):
        self.assert_whole(self.merge("-", data=self.packed))

    def test_output_is_one_member_with_any_threads(self):
        self.write("a.csv", self.text)
        for threads, size in [(1, "0"), (4, "5000")]:
            self.rocmerge("a.csv", "-o", "out.csv.gz", "-j", threads, env={"ROCMERGE_BLOCK_SIZE": size})
            packed = (self.dir / "out.csv.gz").read_bytes()
            table = Table(gzip.decompress(packed))
            self.assert_whole(table)
            self.assertEqual(int.from_bytes(packed[-4:], "little"), len(table.data))

    def test_cut_off_stream_is_refused(self):
        for length in (12, len(self.packed) // 2, len(self.packed) - 8, len(self.packed) - 1):
            self.write("results_1.csv.gz", self.packed[:length])
            self.refuse("results_1.csv.gz", says=r"results_1.csv.gz:\d+: .*cut off.*--salvage")

    def test_bad_checksum_is_refused(self):
        self.write("a.csv.gz", self.packed[:-8] + bytes([self.packed[-8] ^ 1]) + self.packed[-7:])
        self.refuse("a.csv.gz", says=r"a.csv.gz:\d+: .*checksum.*--salvage")

    def test_salvage_keeps_the_rows_before_the_cut(self):
        self.write("a.csv.gz", self.packed[: len(self.packed) // 2])
        table = self.merge_by_every_route("a.csv.gz", "--salvage", status=3, findings=["dropped-data"])
        self.assertGreater(len(table), 2000)
        self.assert_same_rows(table["A"], [d.counters["A"] for d in self.rows[: len(table)]])


class Pipes(Case):
    def setUp(self):
        super().setUp()
        self.text = p.v2(p.dispatches(5000, "A"))
        self.write("a.csv", self.text)

    def test_standard_input_beside_a_file(self):
        done = self.rocmerge("a.csv", "-", "-o", "-", data=p.v3_counters(p.dispatches(2, "A", pid=7)).encode())
        self.assertEqual(Table(done.stdout).ints("Source_PID"), [7] * 2 + [100] * 5000)

    def test_empty_standard_input_fails(self):
        self.refuse("-", data=b"", says="no profile data")

    def test_pipe_as_a_path(self):
        self.assertEqual(len(self.merge("/dev/stdin", data=self.text.encode())), 5000)

    def test_nothing_reaches_a_pipe_unless_all_input_is_good(self):
        self.write("b.csv", p.v2(p.dispatches(5000, "A", pid=200)).replace("\n2500,", "\n"))
        self.assertEqual(self.rocmerge(".", status=1).stdout, b"")

    def test_closed_pipe_ends_the_run_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.rocmerge("a.csv", stdout=writer).stderr, "")

    def test_full_standard_output_fails(self):
        with open("/dev/full", "wb") as full:
            self.assertIn("No space left", self.rocmerge("a.csv", stdout=full, status=1).stderr)

    def test_named_pipe_is_written_to_and_not_replaced(self):
        os.mkfifo(path := self.dir / "out.csv")
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.rocmerge(TESTDATA / "rocprof-v2", "-o", path)
        self.assertEqual(len(Table(os.read(reader, 65536))), 10)
        self.assertTrue(path.is_fifo())


class Atomic(Case):
    def setUp(self):
        super().setUp()
        self.text = p.v2(p.dispatches(5000, "A"))
        self.write("in/a.csv", self.text)
        self.output = self.write("out/merged.csv", "earlier\n")

    def assert_untouched(self):
        self.assertEqual({path: path.read_text() for path in self.output.parent.iterdir()}, {self.output: "earlier\n"})

    def test_success_replaces_the_output(self):
        self.rocmerge("in", "-o", self.output, umask=0o022)
        self.assertEqual((os.listdir(self.output.parent), len(read_table(self.output))), (["merged.csv"], 5000))
        self.rocmerge("in", "-o", "new.csv", umask=0o027)
        self.assertEqual(stat.S_IMODE((self.dir / "new.csv").stat().st_mode), 0o640)

    def test_bad_input(self):
        self.write("in/a.csv", self.text + "1,2\n")
        self.rocmerge("in", "-o", self.output, "--report", "out/report.json", status=1)
        self.assert_untouched()

    def test_full_disk(self):
        done = self.rocmerge("in", "-o", self.output, limits={resource.RLIMIT_FSIZE: 100_000}, status=1)
        self.assertRegex(done.stderr, "error: .*merged.csv: ")
        self.assert_untouched()

    def test_report_that_cannot_be_written(self):
        done = self.rocmerge("in", "-o", self.output, "--report", "in/a.csv/report.json", status=1)
        self.assertIn("report.json", done.stderr)
        self.assert_untouched()

    def interrupt(self, number, *args):
        """Signals a run that has a file open in `out`, and one in the spill folder if it sorts."""
        wanted = [self.output.parent, *([self.spill] if args else [])]
        self.write("in/a.csv", self.text + self.text.split("\n", 1)[1] * 20)
        process = self.start("in", "-o", self.output, *args, env={"ROCMERGE_BLOCK_SIZE": "64"})
        folder = f"/proc/{process.pid}/fd"
        while True:
            process.send_signal(signal.SIGSTOP)
            self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), "the run ended too soon")
            files = [os.readlink(f"{folder}/{fd}") for fd in os.listdir(folder)]
            if all(any(file.startswith(f"{place.resolve()}/") for file in files) for place in wanted):
                break
            process.send_signal(signal.SIGCONT)
            select.select([], [], [], 0.001)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        self.finish(process, -number)
        self.assert_untouched()

    def test_ctrl_c_with_threads_at_work(self):
        self.interrupt(signal.SIGINT)

    def test_terminated_while_it_sorts(self):
        self.interrupt(signal.SIGTERM, "--sort", "time", "--memory", "64K")

    def test_killed_while_it_sorts(self):
        self.interrupt(signal.SIGKILL, "--sort", "time", "--memory", "64K")

    def test_ctrl_c_while_it_waits_for_standard_input(self):
        process = self.start("-", "-o", self.output, stdin=subprocess.PIPE)
        process.stdin.write(self.text.encode())
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        process.wait(DEADLINE)
        self.finish(process, -signal.SIGINT)
        self.assert_untouched()


class Reruns(Case):
    def setUp(self):
        super().setUp()
        self.text = p.v2(p.dispatches(3, "A"))
        self.input = self.write("in/a.csv", self.text)

    def test_outputs_inside_the_folder_change_nothing(self):
        expected = self.merge("in").data
        for name in ["merged.csv", "merged.csv", "other.csv.gz", "merged.csv"]:
            done = self.rocmerge("in", "-o", f"in/{name}", "--report", "in/report.json")
            self.assertEqual(read_bytes(self.dir / "in" / name), expected)
            self.assertNotIn("warning", done.stderr)

    def test_shell_redirection_into_the_folder(self):
        expected = self.merge("in").data
        with open(self.dir / "in/merged.csv", "wb") as output:
            self.assertNotIn("warning", self.rocmerge("in", stdout=output).stderr)
        self.assertEqual(read_bytes(output.name), expected)

    def test_profilers_own_file_is_never_replaced(self):
        self.write("in/b.csv", p.v2(p.dispatches(3, "A", pid=101)))
        (self.dir / "link.csv").symlink_to(self.input)
        for args in [["-o", "in/a.csv"], ["-o", "link.csv"], ["--report", "in/a.csv"]]:
            self.assertIn("write to another name", self.rocmerge("in", *args, status=1).stderr)
            self.assertEqual(self.input.read_text(), self.text)

    def test_locale_changes_nothing(self):
        self.assertEqual(self.merge("in", env={"LC_ALL": "C.UTF-8", "LANG": "de_DE.UTF-8"}).data, self.merge("in").data)


class Composition(Case):
    def setUp(self):
        super().setUp()
        for rank in range(4):
            for n, counters in enumerate(["AB", "AC"]):
                rows = p.dispatches(5, counters, pid=100 * (n + 1) + rank)
                prefix = f"in/pmc_{n + 1}/rank{rank}/node{rank % 2}/{rows[0].pid}"
                self.write(f"{prefix}_counter_collection.csv", p.v3_counters(rows))
                self.write(f"{prefix}_hip_api_trace.csv", p.v3_api(rows))
                self.write(f"{prefix}_agent_info.csv", p.v3_agents({2: 2 + rank}))

    def assert_composes(self, shares, *args):
        (self.dir / "parts").mkdir(exist_ok=True)
        for n, share in enumerate(shares):
            self.rocmerge("in", *share, *args, "-o", f"parts/{n}.csv.gz")
        self.assert_same_bytes(self.merge_by_every_route("parts", *args).data, self.merge("in", *args).data)

    def test_shares_by_rank(self):
        self.assert_composes([["--rank", "1,3"], ["--rank", "0,2"]])

    def test_shares_by_node(self):
        self.assert_composes([["--include", "*node1*"], ["--include", "*node0*"]])

    def test_other_tables(self):
        for table in ["counters", "api", "agents"]:
            with self.subTest(table):
                self.assert_composes([["--rank", "2-3"], ["--rank", "0-1"]], "-t", table)

    def test_sorted_parts(self):
        self.assert_composes([["--rank", "1,3"], ["--rank", "0,2"]], "--sort", "time")

    def test_stacked_passes(self):
        self.assert_composes([["--rank", "2-3"], ["--rank", "0-1"]], "--passes", "stack")

    def test_output_beside_a_raw_file(self):
        self.rocmerge("in", "-o", "merged.csv")
        self.write("rank4.csv", p.v1(p.dispatches(5, "A", pid=900)))
        table = self.merge("rank4.csv", "merged.csv")
        self.assertEqual(table.ints("Source_Rank"), [rank for rank in range(5) for _ in range(5)])

    def test_mixed_dialects_merge_again_unchanged(self):
        for args in [[], ["--native"]]:
            self.rocmerge(TESTDATA / "rocprof-v1", TESTDATA / "rocprof-v2", *args, "-o", "merged.csv")
            self.assert_same_bytes(self.merge("merged.csv", *args).data, read_bytes(self.dir / "merged.csv"), args)
