"""Which files are read, and who wrote them."""

import os

import profiles as p
from support import SCOPE, Case

WHO = ["Source_Host", "Source_Rank", "Source_PID"]


class SourceCase(Case):
    def write_v2(self, *names):
        """A process of one dispatch for each name, with pids from 100."""
        for pid, name in enumerate(names, 100):
            self.write(name, p.v2(p.dispatches(1, pid=pid)))


class Identity(SourceCase):
    def test_rank_in_a_path(self):
        ranks = {"rank3.csv": 3, "a_rank_4.csv": 4, "rank-5/a.csv": 5, "x-TP-6.csv": 6, "rank1/rank7.csv": 7}
        ranks |= {"result-8.csv": -1, "9/a.csv": -1, "crank2.csv": -1}
        self.write_v2(*(f"in/{name}" for name in ranks))
        table = self.merge("in")
        self.assertEqual(dict(zip(table["Source_File"], table.ints("Source_Rank"), strict=True)), ranks)

    def test_rocprofv3_layouts(self):
        for name in ["node1/100", "n2.cluster.4101.3/4101", "worker0_step_12"]:
            self.write(f"in/{name}_kernel_trace.csv", p.v3_kernels(p.dispatches(1, pid=len(name))))
        self.assertEqual(
            self.merge("in").pick(*WHO), [("n2.cluster", "3", "4101"), ("node1", "-1", "100"), ("unknown", "-1", "-1")]
        )

    def test_path_itself_is_no_host(self):
        self.write("out/100_kernel_trace.csv", p.v3_kernels(p.dispatches(1)))
        self.assertEqual(self.merge("out").pick(*WHO), [("unknown", "-1", "100")])

    def test_pid_of_the_records_beats_the_name(self):
        self.write_v2("results_999.csv")
        self.assertEqual(self.merge(".")["Source_PID"], ["100"])

    def test_order_is_rank_host_pid_path(self):
        names = ["rank2/z/9", "rank10/a/1", "node2/9", "node2/10", "node10/1", "x2/other/5", "x10/other/5"]
        for n, name in enumerate(names):
            self.write(f"in/{name}_kernel_trace.csv", p.v3_kernels(p.dispatches(1, start=p.EPOCH + n)))
        table = self.merge("in")
        self.assertEqual(table["Source_File"], [f"{name}_kernel_trace.csv" for name in names])
        self.assertEqual(table.ints("Source_ID"), list(range(len(names))))

    def test_file_of_several_processes_gives_several_sources(self):
        late, early = p.dispatches(3000, "A", pid=200), p.dispatches(2, "A", pid=100)
        for writer in (p.v2, p.v3_counters):
            self.write("in/all.csv", writer([*late[:1500], early[0], late[1500], early[1], *late[1501:]]))
            expected = [(str(n), str(d.pid), d.counters["A"]) for n, rows in enumerate([early, late]) for d in rows]
            self.assert_same_rows(self.merge_by_every_route("in").pick("Source_ID", "Source_PID", "A"), expected)

    def test_files_of_one_prefix_are_one_source(self):
        rows = p.dispatches(2, "A")
        self.write("in/job_kernel_trace.csv", p.v3_kernels(rows))
        self.write("in/job_counter_collection.csv", p.v3_counters(rows))
        self.write("in/job_hip_api_trace.csv", p.v3_api(rows))
        (source,) = self.merge("in", findings=[]).report["sources"]
        self.assertEqual((source["pid"], len(source["files"])), (100, 3))

    def test_launchers_lone_agent_file_is_no_source(self):
        self.write("in/node0/99_agent_info.csv", p.v3_agents({2: 2}))
        self.write("in/node0/100_kernel_trace.csv", p.v3_kernels(p.dispatches(1)))
        self.assertEqual([source["pid"] for source in self.merge("in", findings=[]).report["sources"]], [100])

    def test_source_file_is_relative_to_the_folder_that_holds_every_path(self):
        self.write_v2("top/a/x.csv", "top/b/c/y.csv")
        table = self.merge("top/a", "top/b/c/y.csv")
        self.assertEqual(table["Source_File"], ["a/x.csv", "b/c/y.csv"])
        self.assertEqual(self.merge(self.dir / "top/b/c/y.csv", "./", cwd=self.dir / "top/a").data, table.data)
        self.assertEqual(self.merge("top/b/c/y.csv")["Source_File"], ["y.csv"])


class Overrides(SourceCase):
    def setUp(self):
        super().setUp()
        self.write_v2("in/rank0_w5.csv", "in/rank1_w4.csv", "in/rank2.csv")

    def test_sources_file_beats_rank_from_which_beats_the_name(self):
        self.write("who.csv", "host,file,rank\nnodeA,*w5.csv,9\n")
        table = self.merge("in", "--sources", "who.csv", "--rank-from", "w([0-9]+)")
        self.assertEqual(table.pick(*WHO), [("unknown", "2", "102"), ("unknown", "4", "101"), ("nodeA", "9", "100")])

    def test_first_matching_line_wins_whatever_its_glob_looks_like(self):
        globs = ["rank2.csv", "*", "in/rank2.csv", "./rank?.csv", "[r]ank2.csv", "in/", "*2.c*"]
        for first in range(len(globs)):
            lines = [f"{glob},node{n}\n" for n, glob in enumerate(globs)]
            self.write("who.csv", "file,host\n" + "".join(lines[first:] + lines[:first]))
            table = self.merge("in", "--sources", "who.csv")
            self.assertIn((f"node{first}", "2", "102"), table.pick(*WHO), globs[first])

    def test_sources_file_from_a_spreadsheet(self):
        self.write("who.csv", "\ufeffFile;Host;Rank\r\n\r\nrank2.csv;nodeA;7\r\n;;\r\n".encode("utf-16-le"))
        self.assertEqual(self.merge("in", "--sources", "who.csv").pick(*WHO)[-1], ("nodeA", "7", "102"))

    def test_offset_shifts_a_source(self):
        self.write("who.csv", "file,offset_ns\nrank1*,-5\n")
        table = self.merge("in", "--sources", "who.csv")
        self.assertEqual(table.ints("Start_Timestamp"), [p.EPOCH, p.EPOCH - 5, p.EPOCH])
        self.assertEqual(table.ints("DurationNs"), [301] * 3)
        self.assertEqual([source["offset_ns"] for source in table.report["sources"]], [0, -5, 0])

    def test_faults_in_a_sources_file_name_their_line(self):
        faults = {"file,rank\nrank2.csv,1\nnone*,2\n": 3, "file,rank\nrank2.csv,two\n": 2, "host,rank\na,1\n": 1}
        for text, line in faults.items():
            self.write("who.csv", text)
            self.refuse("in", "--sources", "who.csv", says=f"who.csv:{line}: ")

    def test_rank_from_must_find_a_number(self):
        self.refuse("in", "--rank-from", "(rank)", says="not a rank")
        self.refuse("in", "--rank-from", "gpu([0-9])", says="matches no input")

    def test_filters_keep_source_ids_and_renumber_dispatches(self):
        table = self.merge("in", "--rank", "0,2-5")
        self.assertEqual(table.pick("Dispatch_ID", "Source_ID"), [("0", "0"), ("1", "2")])
        self.assertEqual(table.ints("Correlation_ID"), [11, 2 * SCOPE + 11])

    def test_include_and_exclude(self):
        self.assertEqual(self.merge("in", "--include", "*w5*", "--include", "rank2.csv").ints("Source_Rank"), [0, 2])
        self.assertEqual(self.merge("in", "--include", "*_w*", "--exclude", "rank0*").ints("Source_Rank"), [1])

    def test_filters_that_match_nothing_fail(self):
        self.refuse("in", "--rank", "7", says="--rank")
        self.refuse("in", "--host", "node*", says="--host")
        self.refuse("in", "--include", "*.db", says="no profile data")


class Discovery(SourceCase):
    OTHERS = {
        "log.txt": "starting, 1, 2\n",
        "sysinfo.csv": "workload_name,gpu_model\nvcopy,MI300\n",
        "et.json": '{"schema": "1.0.1", "pid": 1, "nodes": []}',
        "core": b"\x7fELF" + bytes(100),
    }

    def setUp(self):
        super().setUp()
        self.write_v2("in/a/rank0.csv")

    def write_others(self):
        for name, content in self.OTHERS.items():
            self.write(f"in/{name}", content)

    def test_other_files_are_skipped_and_counted(self):
        self.write_others()
        table = self.merge("in", findings=[])
        self.assertCountEqual([each["file"] for each in table.report["skipped"] if each["reason"]], self.OTHERS)
        self.assertRegex(table.stderr, r"4 (other )?files|skipped 4")
        self.assertNotIn("sysinfo.csv", table.stderr)

    def test_other_file_named_directly_is_skipped_by_name(self):
        self.write_others()
        self.assertIn("sysinfo.csv", self.merge("in/a/rank0.csv", "in/sysinfo.csv").stderr)

    def test_list_shows_sources_and_every_file(self):
        self.write_others()
        text = self.rocmerge("in", "--list").stdout.decode()
        self.assertRegex(text, r"source 0: rank 0, .*pid 100\n +a/rank0.csv: rocprofv2.*dispatches")
        for name in self.OTHERS:
            self.assertRegex(text, rf"{name}: \w+")

    def test_no_profile_data_fails(self):
        self.write("other/log.txt", "hello\n")
        self.refuse("other", says="no profile data")
        self.refuse("in", "absent", says="absent")

    def test_file_named_like_a_profile_is_never_skipped_quietly(self):
        self.write("in/7_kernel_trace.csv", "Segmentation fault\n")
        self.refuse("in", says="7_kernel_trace.csv")

    def test_links_are_followed_once(self):
        self.write("elsewhere/rank1.csv", p.v2(p.dispatches(1, pid=101)))
        for name, target in {"loop": ".", "again": "a", "out": "../elsewhere", "broken": "absent"}.items():
            (self.dir / "in" / name).symlink_to(target)
        self.assertEqual(self.merge("in", "in/a/rank0.csv", findings=[]).ints("Source_PID"), [100, 101])

    def test_named_pipe_in_a_folder_does_not_block(self):
        os.mkfifo(self.dir / "in/pipe")
        self.assertEqual(len(self.merge("in")), 1)
