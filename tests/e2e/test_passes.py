"""Processes are stacked as rows; passes are joined as columns."""

import dataclasses

import profiles as p
from support import Case


class PassCase(Case):
    def write_pass(self, folder, rows):
        self.write(f"in/{folder}/{rows[0].pid}_counter_collection.csv", p.v3_counters(rows))
        return rows

    def assert_joined(self, table, names, *sources):
        """Each source is a list of passes, whose dispatches correspond by position."""
        expected = [
            (str(number), *({k: v for d in partners for k, v in d.counters.items()}.get(name, "") for name in names))
            for number, passes in enumerate(sources)
            for partners in zip(*passes, strict=True)
        ]
        self.assert_same_rows(table.pick("Source_ID", *names), expected)


class Modes(PassCase):
    def write_free_names(self):
        passes = [p.dispatches(4, "A", pid=100), p.dispatches(4, "B", pid=200)]
        self.write("in/fetch.csv", p.v1(passes[0]))
        self.write("in/write.csv", p.v1(passes[1]))
        return passes

    def test_auto_joins_pass_folders_of_each_generation(self):
        passes = [p.dispatches(50, [name], pid=pid) for name, pid in [("A", 100), ("B", 200), ("C", 300)]]
        layouts = [(p.v1, "pass_{}/out{}.csv"), (p.v2, "pmc_{}/results_{}.csv")]
        layouts += [(p.v3_counters, f"{name}_{{}}/node0/{{}}_counter_collection.csv") for name in ("pmc", "pass")]
        for number, (writer, layout) in enumerate(layouts):
            for n, rows in enumerate(passes):
                self.write(f"{number}/" + layout.format(n + 1, rows[0].pid), writer(rows))
            self.assert_joined(self.merge_by_every_route(f"./{number}", findings=[]), "ABC", passes)

    def test_auto_stacks_what_only_looks_like_passes(self):
        self.write_free_names()
        table = self.merge("in", findings=["different-counters"])
        self.assertEqual(len(table), 8)
        self.assertIn("--passes join", table.stderr)

    def test_join_takes_each_set_of_counters_as_a_pass(self):
        passes = self.write_free_names()
        self.assert_joined(self.merge("in", "--passes", "join", findings=[]), "AB", passes)

    def test_join_takes_each_path_as_a_pass(self):
        first, second = (self.write_pass(name, p.dispatches(3, "A", pid=pid)) for name, pid in [("z", 9), ("y", 8)])
        table = self.merge("in/z", "in/y", "--passes", "join")
        expected = [(a.counters["A"], b.counters["A"]) for a, b in zip(first, second, strict=True)]
        self.assertEqual(table.pick("A", "A@y"), expected)

    def test_stack_never_joins(self):
        self.write_pass("pmc_1", p.dispatches(1, "A", pid=100))
        self.write_pass("pmc_2", p.dispatches(1, "B", pid=200))
        table = self.merge("in", "--passes", "stack")
        self.assertEqual(table.pick("Source_ID", "Source_Pass"), [("0", "pmc_1"), ("1", "pmc_2")])
        self.assertNotIn("Source_Pass", self.merge("in").header)

    def test_separate_jobs_are_not_joined_to_each_other(self):
        jobs = [
            [self.write_pass(f"job{job}/pmc_{n}", p.dispatches(2, "AB"[n], pid=100 * job + n)) for n in range(2)]
            for job in (1, 2)
        ]
        self.assert_joined(self.merge("in", findings=[]), "AB", *jobs)


class Pairing(PassCase):
    def write_job(self, folder, first_pids, second_pids, gpus=(2, 2, 2)):
        """Two passes of three processes; `folder` is formatted with the process's number. None leaves one out."""
        return [
            [
                self.write_pass(f"pmc_{n + 1}/{folder.format(k)}", p.dispatches(4, "AB"[n], pid=pid, gpu=gpus[k]))
                for n, pid in enumerate(pids)
                if pid
            ]
            for k, pids in enumerate(zip(first_pids, second_pids, strict=True))
        ]

    def test_by_rank(self):
        job = self.write_job("rank{}", [100, 101, 102], [202, 200, 201])
        self.assert_joined(self.merge("in", findings=[]), "AB", *job)

    def test_by_host(self):
        job = self.write_job("node{}", [100, 101, 102], [202, 200, 201])
        self.assert_joined(self.merge("in", findings=[]), "AB", *job)

    def test_by_gpu(self):
        job = self.write_job("node0", [100, 101, 102], [202, 200, 201], gpus=(4, 2, 3))
        self.assert_joined(self.merge("in", findings=[]), "AB", *job)

    def test_by_pid_order_with_a_warning(self):
        job = self.write_job("node0", [98, 99, 100], [200, 201, 202])
        self.assert_joined(self.merge("in", findings=["ambiguous-passes"]), "AB", *job)

    def test_pids_that_wrap_around(self):
        for limit in (32768, 4194304):
            job = self.write_job(f"host{limit}", [500, 501, 502], [limit - 2, limit - 1, 301])
            self.assert_joined(self.merge("in", "--include", f"*host{limit}*"), "AB", *job)

    def test_rank_missing_from_a_pass(self):
        job = self.write_job("rank{}", [None, 101, 102], [200, None, 202])
        table = self.merge_by_every_route("in", findings=["unmatched-dispatches"])
        self.assert_joined(table, "AB", *job)
        self.assertEqual(table.findings["unmatched-dispatches"]["sources"], [0, 1])

    def test_gpu_missing_from_a_pass(self):
        job = self.write_job("node0", [100, 101, 102], [None, 201, 202], gpus=(2, 3, 4))
        self.assert_joined(self.merge("in", findings=["unmatched-dispatches"]), "AB", *job)

    def test_folder_of_its_own_for_each_rank_and_pass(self):
        job = [
            [p.dispatches(2, "AB"[n], pid=1000 + 100 * n - rank, gpu=2 + rank) for n in range(2)] for rank in range(2)
        ]
        for rank, passes in enumerate(job):
            for n, rows in enumerate(passes):
                self.write_pass(f"node0.{rows[0].pid}.{rank}/pmc_{n + 1}", rows)
        self.assert_joined(self.merge("in", findings=[]), "AB", *job)


class Matching(PassCase):
    def join(self, first, second, findings):
        """Each pass is a list of (id, name, grid), and counts its own position. Gives the pairs of positions."""
        for n, launches in enumerate([first, second]):
            rows = [
                p.Dispatch(id, name, p.EPOCH + id, p.EPOCH + id + 1, id, 100 + n, grid=grid, counters={"AB"[n]: k})
                for k, (id, name, grid) in enumerate(launches)
            ]
            self.write_pass(f"pmc_{n + 1}", rows)
        self.table = self.merge_by_every_route("in", findings=findings)
        self.assertEqual(self.table.ints("Dispatch_ID"), list(range(len(self.table))))
        return sorted(f"{a or '-'}{b or '-'}" for a, b in self.table.pick("A", "B"))

    @staticmethod
    def launches(names, ids=None):
        return [(id, name, 64) for id, name in zip(ids or range(1, 99), names, strict=False)]

    def test_ids_may_differ_between_passes(self):
        self.assertEqual(self.join(self.launches("aab"), self.launches("aab", [1, 3, 5]), []), ["00", "11", "22"])

    def test_reordered_dispatches(self):
        self.assertEqual(self.join(self.launches("abab"), self.launches("bbaa"), []), ["02", "10", "23", "31"])

    def test_repeats_are_counted_in_id_order(self):
        self.assertEqual(self.join(self.launches("aaa"), self.launches("aaa", [3, 1, 2]), []), ["01", "12", "20"])

    def test_extra_dispatch_keeps_its_row(self):
        pairs = self.join(self.launches("aba"), self.launches("xaba"), ["unmatched-dispatches"])
        self.assertEqual(pairs, ["-0", "01", "12", "23"])
        self.assertCountEqual(self.table["Kernel_Name"], "xaba")

    def test_missing_dispatch_keeps_its_row(self):
        pairs = self.join(self.launches("abca"), self.launches("aca"), ["unmatched-dispatches"])
        self.assertEqual(pairs, ["00", "1-", "21", "32"])

    def test_pass_that_stops_early(self):
        self.assertEqual(self.join(self.launches("a"), self.launches("aa"), ["unmatched-dispatches"]), ["-1", "00"])

    def test_agreeing_ids_show_which_repeat_is_missing(self):
        pairs = self.join(self.launches("aaab"), self.launches("aab", [1, 3, 4]), ["unmatched-dispatches"])
        self.assertEqual(pairs, ["00", "1-", "21", "32"])

    def test_grid_size_tells_launches_apart(self):
        self.assertEqual(self.join([(1, "a", 64), (2, "a", 128)], [(1, "a", 128), (2, "a", 64)], []), ["01", "10"])

    def test_suffixes_are_ignored_but_kept(self):
        names = ["a.kd", "b [clone .kd]", "c (.kd)", "d "]
        self.assertEqual(self.join(self.launches(names), self.launches("abcd"), []), ["00", "11", "22", "33"])
        self.assertEqual(self.table["Kernel_Name"], names)


class Result(PassCase):
    def test_timestamps_and_identity_come_from_the_first_pass(self):
        self.write_pass("pmc_10", p.dispatches(1, "B", pid=100))
        self.write_pass("pmc_2", p.dispatches(1, "A", pid=200, start=p.EPOCH + 7))
        self.assertEqual(
            self.merge("in").pick("Start_Timestamp", "Source_PID", "Source_File"),
            [(str(p.EPOCH + 7), "200", "pmc_2/200_counter_collection.csv")],
        )

    def test_or_from_the_pass_that_counted_nothing(self):
        counted = self.write_pass("pmc_1", p.dispatches(1, "A", pid=100))
        timed = dataclasses.replace(p.dispatches(1, pid=200, start=p.EPOCH + 7)[0], id=40, correlation=50)
        self.write("in/pmc_2/200_kernel_trace.csv", p.v3_kernels([timed]))
        self.assertEqual(
            self.merge("in").pick("Start_Timestamp", "Source_PID", "Source_Dispatch_ID", "Correlation_ID", "A"),
            [(str(p.EPOCH + 7), "200", "40", "50", counted[0].counters["A"])],
        )

    def test_counter_of_several_passes(self):
        passes = [self.write_pass(f"pmc_{n}", p.dispatches(1, ["W", f"C{n}"], pid=n)) for n in (1, 2, 3)]
        expected = dict(zip(["W", "W@pmc_2", "W@pmc_3"], [rows[0].counters["W"] for rows in passes], strict=True))
        self.assertEqual(self.merge_by_every_route("in").pick(*expected), [tuple(expected.values())])
        cells = dict(self.merge("in", "-t", "counters").pick("Counter_Name", "Counter_Value"))
        self.assertEqual(cells, expected | {f"C{n}": passes[n - 1][0].counters[f"C{n}"] for n in (1, 2, 3)})

    def test_counter_keeps_its_column_when_a_rank_lacks_the_first_pass(self):
        self.write_pass("pmc_1/rank0", p.dispatches(1, "W", pid=1))
        values = [self.write_pass(f"pmc_2/rank{n}", p.dispatches(1, "W", pid=2 + n))[0].counters["W"] for n in (0, 1)]
        table = self.merge("in")
        self.assertEqual((table["W@pmc_2"], table["W"][1]), (values, ""))

    def test_wide_and_long_passes_join(self):
        self.write("in/pmc_1/results_100.csv", p.v2(first := p.dispatches(3, "A")))
        second = self.write_pass("pmc_2", p.dispatches(3, "B", pid=200))
        self.assert_joined(self.merge_by_every_route("in", findings=[]), "AB", [first, second])

    def test_other_records_come_from_one_pass_and_say_so(self):
        for n in (1, 2):
            rows = self.write_pass(f"pmc_{n}", p.dispatches(2, [f"C{n}"], pid=n))
            self.write(f"in/pmc_{n}/{n}_hip_api_trace.csv", p.v3_api(rows))
        table = self.merge("in", "-t", "api")
        self.assertEqual(table["PID"], ["1", "1"])
        self.assertIn("pmc_2/2_hip_api_trace.csv", table.stderr)

    def test_join_out_of_step_spills(self):
        first, second = p.dispatches(4000, "A", pid=100), p.dispatches(4000, "B", pid=200)
        self.write_pass("pmc_1", first)
        self.write_pass("pmc_2", second[::-1])
        self.assert_joined(self.merge("in", "--memory", "32K"), "AB", [first, second])
        self.refuse("in", "--memory", "32K", env={"TMPDIR": "absent"}, says="TMPDIR")


class Workloads(PassCase):
    def write_workload(self, folder, writer, pid, joined="AB"):
        passes = [p.dispatches(3, "A", pid=pid), p.dispatches(3, "B", pid=pid + 1)]
        self.write(f"{folder}/sysinfo.csv", "workload_name,gpu_model\napp,MI300\n")
        self.write(f"{folder}/perfmon/pmc_perf_0.txt", "pmc: A\n")
        self.write(f"{folder}/pmc_perf_0.csv", writer(passes[0]))
        self.write(f"{folder}/SQ_LEVEL_WAVES.csv", writer(passes[1]))
        self.write(f"{folder}/pmc_perf.csv", writer(derived := p.dispatches(3, joined, pid=pid + 2)))
        return passes, derived

    def test_derived_file_is_skipped_when_the_passes_hold_everything(self):
        for writer in (p.v2, p.compute_long):
            passes, _ = self.write_workload("in", writer, 100)
            table = self.merge_by_every_route("in", findings=[])
            self.assert_joined(table, "AB", passes)
            self.assertIn("pmc_perf.csv", [each["file"] for each in table.report["skipped"]])

    def test_derived_file_supplies_the_rest(self):
        passes, derived = self.write_workload("in", p.v2, 100, joined="ABC")
        table = self.merge_by_every_route("in", findings=[])
        self.assert_joined(table, "ABC", [derived, *passes])
        self.assertEqual([name for name in table.header if "@" in name], [])

    def test_one_workload_for_each_rank(self):
        ranks = [self.write_workload(f"workloads/app/{rank}", p.v2, 900 - 100 * rank)[0] for rank in range(3)]
        table = self.merge("workloads", findings=[])
        self.assert_joined(table, "AB", *ranks)
        self.assertEqual(table["Source_Rank"], table["Source_ID"])

    def test_long_passes_of_release_3_10_gzip(self):
        passes = [p.dispatches(3, "A", pid=1), p.dispatches(3, "B", pid=2, start=p.EPOCH + 10**9)]
        self.write("in/sysinfo.csv", "workload_name,gpu_model\napp,MI300\n")
        for n, rows in enumerate(passes):
            self.write(f"in/results_pmc_perf_{n}.csv.gz", p.compute_long(rows))
        self.assert_joined(self.merge("in", findings=[]), "AB", passes)

    def test_all_passes_in_one_long_file(self):
        passes = [p.dispatches(3, "A", pid=1), p.dispatches(3, "B", pid=2, start=p.EPOCH + 10**9)]
        self.write("in/pmc_perf.csv", p.compute_long(passes[0] + passes[1]))
        self.assert_joined(self.merge_by_every_route("in", findings=[]), "AB", passes)


class MixedEvidence(Case):
    def test_a_process_without_a_rank_does_not_unpair_the_ranks(self):
        for number, pids in [(1, [100, 101, 102]), (2, [201, 200, 202])]:
            for name, pid in zip(["rank0", "rank1", "helper"], pids, strict=True):
                (row,) = p.dispatches(1, pid=pid)
                row.counters = {f"C{number}": f'"{name}"'}
                self.write(f"in/pmc_{number}/{name}_counter_collection.csv", p.v3_counters([row]))
        found = self.merge("in", findings=[]).pick("C1", "C2")
        self.assertEqual(found, [(name, name) for name in ["rank0", "rank1", "helper"]])

    def test_ids_that_step_by_two_do_not_overrule_occurrence(self):
        for number, ids in [(1, [1, 2, 3, 4]), (2, [1, 3, 5])]:
            rows = p.dispatches(len(ids), pid=number)
            for n, row in enumerate(rows):
                row.id, row.name, row.counters = ids[n], "k", {f"C{number}": n}
            self.write(f"in/pmc_{number}/results_{number}.csv", p.v2(rows))
        self.assertEqual(self.merge("in").pick("C1", "C2"), [("0", "0"), ("1", "1"), ("2", "2"), ("3", "")])
