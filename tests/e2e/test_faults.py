"""Whatever the system does to a run, it ends in a clear error or the right result, and leaves no partial output."""

import gzip
import os
import re
import resource
import shutil
import signal

import packing
import pftrace
import profiles as p
import traces as t
import v3_runs
from support import FAULTS, ROCMERGE, SANITIZED, SANITIZERS, THOROUGH, Case, needs_own_allocator, read_table

EARLIER = {"merged": b"earlier", "report.json": b"earlier"}
NFS = {"NO_UNNAMED_FILES": "1"}
NOBODY = 65534


def spread(count, most):
    """The numbers from 1 to `count`, or about `most` of them. The last ones, which publish the output, are all kept."""
    most = count if THOROUGH else most // 4 if SANITIZED else most
    return sorted({*range(1, count + 1, -(-count // most)), *range(max(count - most // 4, 1), count + 1)})


class Faulty(Case):
    """Runs merge in/ into out/, which holds EARLIER, with a library of tests/faults preloaded."""

    library = "libfail_calls.so"

    def setUp(self):
        super().setUp()
        self.out = self.dir / "out"

    def write_passes(self):
        """Out of step, so that they are sorted."""
        for n, order in (1, 1), (2, -1):
            rows = p.dispatches(6, [f"C{n}"], pid=n)[::order]
            self.write(f"in/pmc_{n}/{n}_counter_collection.csv{'.gz' * (n - 1)}", p.v3_counters(rows))

    def write_traces(self):
        self.write("in/rank0.json.gz", t.kineto(t.training([1]), 0, 2, deviceProperties=[{"name": "MI300X"}]))
        self.write("in/perfetto-trace-700.proto", pftrace.deflated(pftrace.job(launches=1).packets))

    def write_workload(self):
        self.write("in/sysinfo.csv", "workload_name,gpu_model\nw,MI300X\n")
        self.write("in/pmc_perf_0.csv", p.v2(p.dispatches(2, "A")))

    def write_archive(self, suffix):
        """in is the archive itself. One member is large enough for a second thread to write it."""
        rows = p.dispatches(2, "A", pid=2)
        rows[0].name = "k" * (1100 << 10)
        small = packing.COMPRESS["xz"](p.v2(p.dispatches(3, "A")).encode())
        self.write("in", packing.packed(suffix, {"results_1.csv.xz": small, "b/results_2.csv": p.v2(rows)}))

    def outputs(self):
        return {str(path.relative_to(self.out)): path.is_file() and path.read_bytes() for path in self.out.rglob("*")}

    def begin(self, args, env, **options):
        shutil.rmtree(self.out, ignore_errors=True)
        for name, content in EARLIER.items():
            self.write(self.out / name, content)
        asan = SANITIZERS["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
        env = {"LD_PRELOAD": str(FAULTS / self.library), "ASAN_OPTIONS": asan} | env
        defaults = {"-j": 1, "-f": "csv", "-o": "out/merged", "--report": "out/report.json"}
        if "-o" in args:
            del defaults["-f"]
        others = [word for option in defaults.items() if option[0] not in args for word in option]
        return self.start("in", *args, *others, env=env, **options)

    def rehearse(self, variable, args, env, most=60):
        """Runs without a fault, for the right outputs and the calls at which one could strike."""
        done = self.finish(self.begin(args, env | {variable: "0", "PRINT_CALLS": "1"}))
        self.right = self.outputs()
        self.assertNotEqual(self.right, EARLIER)
        return [env | {variable: str(n)} for n in spread(int(re.search(r"calls: (\d+)", done.stderr)[1]), most)]

    def assert_refused_or_right(self, process, says, note):
        done = self.finish(process, (0, 1))
        self.assertEqual(self.outputs(), EARLIER if done.returncode else self.right, f"{note}\n{done.stderr}")
        if done.returncode:
            self.assertRegex(done.stderr, f"(?m)^rocmerge: error: .*(?:{says})", note)
        return done.returncode

    def stopped(self, args, env):
        process = self.begin(args, env)
        self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
        return process


class Disk(Faulty):
    def assert_full_disk(self, *args):
        for system in {}, NFS:
            for env in self.rehearse("FULL_AT", args, system):
                self.assertEqual(self.assert_refused_or_right(self.begin(args, env), "No space left.*room", env), 1)

    def test_full_while_it_spills_or_writes(self):
        self.write_passes()
        self.assert_full_disk("--sort", "time", "--memory", "1K")

    def test_the_analysis_cannot_spill_or_read_back(self):
        self.write("in/rank0.json", t.kineto(t.training(range(1, 400)), 0))
        args = ["--summary=causes", "--memory", "100K"]
        for variable, says in ("FULL_AT", "No space left.*room"), ("BAD_READ_AT", "Input/output error"):
            for env in self.rehearse(variable, args, {}, 15):
                self.assert_refused_or_right(self.begin(args, env), says, env)

    def test_full_while_it_fills_a_new_folder(self):
        self.write_workload()
        self.assert_full_disk("-f", "compute", "-o", "out/new/workload")

    def test_full_while_it_writes_every_artifact(self):
        self.write_traces()
        self.assert_full_disk("-o", "out/new/")

    def test_full_while_it_writes_a_database(self):
        self.write_passes()
        self.assert_full_disk("-f", "rocpd")

    def test_full_while_it_writes_parquet(self):
        self.write_passes()
        self.assert_full_disk("-f", "parquet", "-o", "out/new/")

    def test_full_while_it_unpacks(self):
        self.write_archive("tar.zst")
        self.assert_full_disk("-j", 2)

    def test_read_error_in_an_archive(self):
        for suffix in "zip", "tar", "tar.gz":
            self.write_archive(suffix)
            for env in self.rehearse("BAD_READ_AT", ["--salvage"], {}, 20):
                self.assert_refused_or_right(self.begin(["--salvage"], env), "Input/output error|no profile data", env)

    def test_no_place_for_standard_input(self):
        text = p.v2(p.dispatches(3)).encode()
        self.refuse("-", data=text, env={"TMPDIR": "missing"}, says="missing: cannot write a spill file.*TMPDIR")

    def test_read_error(self):
        self.write_passes()
        self.write_traces()
        v3_runs.Run(count=1).write_json(self.dir / "in/4100_results.json")
        for args in ["-f", "json"], ["-f", "json", "--salvage"]:
            for env in self.rehearse("BAD_READ_AT", args, {}):
                self.assert_refused_or_right(self.begin(args, env), "cannot read.*Input/output error", env)

    def test_read_error_in_a_database(self):
        v3_runs.Run(count=2).write_rocpd(self.dir / "in/4100_results.db")
        for env in self.rehearse("BAD_READ_AT", [], {}, 40):
            self.assert_refused_or_right(self.begin([], env), "4100_results.db: ", env)


class ChangingInput(Faulty):
    def assert_noticed(self, path, *args):
        """Whenever the file changes, the result is that of the file as it was, or an error."""
        data = path.read_bytes()
        changes = {
            "vanishes": path.unlink,
            "grows": lambda: path.write_bytes(data + data[-100:]),
            "shrinks": lambda: os.truncate(path, len(data) // 2),
        }
        for how, change in changes.items():
            refused = 0
            for env in self.rehearse("STOP_AT", args, {"ROCMERGE_BLOCK_SIZE": "700"}, 12):
                process = self.stopped(args, env)
                change()
                process.send_signal(signal.SIGCONT)
                refused += self.assert_refused_or_right(process, f"{path.name}: .*(changed|No such file)", (how, env))
                path.write_bytes(data)
            self.assertGreater(refused, 0, how)

    def test_table(self):
        self.assert_noticed(self.write("in/a.csv", p.v2(p.dispatches(40, "A"))))

    def test_gzipped_trace(self):
        self.assert_noticed(self.write("in/a.json.gz", t.kineto(t.training())), "-f", "json")

    def test_perfetto_trace(self):
        self.assert_noticed(self.write("in/a.pftrace", bytes(pftrace.job())))

    def test_rocprofv3_json(self):
        self.assert_noticed(v3_runs.Run(count=1).write_json(self.dir / "in/4100_results.json"))

    def test_database(self):
        self.assert_noticed(v3_runs.Run(count=1).write_rocpd(self.dir / "in/4100_results.db"))


class Signals(Faulty):
    def outcomes(self, number, system, *args):
        """What is in out/ after the signal, sent before each call in turn."""
        for env in self.rehearse("STOP_AT", args, system, 30):
            process = self.stopped(args, env)
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
            yield self.finish(process, (0, -number)).returncode, self.outputs(), env

    def assert_all_or_nothing(self, number, system, *args):
        for status, outputs, env in self.outcomes(number, system, *args):
            self.assertEqual(outputs, EARLIER if status else self.right, env)

    def test_interrupt_without_unnamed_files(self):
        self.write_passes()
        self.assert_all_or_nothing(signal.SIGINT, NFS, "--memory", "1K")

    def test_terminate(self):
        self.write_traces()
        self.assert_all_or_nothing(signal.SIGTERM, {}, "-f", "perfetto")

    def test_terminate_while_it_writes_a_database(self):
        self.write_traces()
        self.assert_all_or_nothing(signal.SIGTERM, NFS, "-f", "rocpd")

    def test_terminate_while_it_writes_parquet(self):
        self.write_passes()
        self.assert_all_or_nothing(signal.SIGTERM, NFS, "-f", "parquet")

    def test_terminate_while_it_fills_a_new_folder(self):
        self.write_workload()
        self.assert_all_or_nothing(signal.SIGTERM, NFS, "-f", "compute", "-o", "out/new/workload")

    def test_interrupt_while_it_unpacks(self):
        self.write_archive("zip")
        self.assert_all_or_nothing(signal.SIGINT, {})

    def test_kill_leaves_each_file_old_or_whole(self):
        self.write_passes()
        for system in {}, NFS:
            for _, outputs, env in self.outcomes(signal.SIGKILL, system):
                for name, content in EARLIER.items():
                    self.assertIn(outputs.pop(name), [content, self.right[name]], env)
                self.assertEqual([name for name in outputs if not name.startswith(".rocmerge-")], [])


class Threads(Faulty):
    def test_no_thread_can_be_started(self):
        rows = p.dispatches(300, "A")
        self.write("in/a.csv", p.v2(rows))
        done = self.finish(self.begin(["-j", 8], {"NO_THREADS": "1", "PRINT_CALLS": "1", "ROCMERGE_BLOCK_SIZE": "500"}))
        self.assertRegex(done.stderr, "calls: [1-9]")
        self.assertEqual(read_table(self.out / "merged")["A"], [d.counters["A"] for d in rows])


@needs_own_allocator
class Allocations(Faulty):
    library = "libfail_allocation.so"

    def assert_each_failure(self, system, *args):
        system = system | {"LD_PRELOAD": f"{FAULTS / self.library} {FAULTS / Faulty.library}"}
        for env in self.rehearse("FAIL_ALLOCATION", args, system, 120):
            done = self.finish(self.begin(args, env), (0, 1))
            # The closing messages take memory too, and by then the outputs are in place.
            self.assertIn(self.outputs(), [self.right, *[EARLIER] * done.returncode], f"{env}\n{done.stderr}")
            if done.returncode:
                self.assertRegex(done.stderr, "(?m)^rocmerge: error: .*(out of|Cannot allocate) memory", env)

    def test_join(self):
        self.write_passes()
        self.write("sources.csv", "file,host\npmc_*,node0\n")
        self.assert_each_failure({}, "--sources", "sources.csv", "--name", "a.py|sten", "--memory", "1K")

    def test_a_merged_database(self):
        self.write_passes()
        self.write_traces()
        self.rocmerge("in", "-o", "once.db")
        shutil.rmtree(self.dir / "in")
        (self.dir / "once.db").rename(self.dir / "in")
        self.assert_each_failure({}, "-f", "rocpd")

    def test_parquet(self):
        self.write_passes()
        self.assert_each_failure({}, "-f", "parquet")

    def test_timeline_without_unnamed_files(self):
        self.write_traces()
        self.assert_each_failure(NFS, "-f", "json")

    def test_database_and_json(self):
        v3_runs.Run(count=1).write_rocpd(self.dir / "in/4100_results.db")
        v3_runs.Run(4200, count=1).write_json(self.dir / "in/4200_results.json")
        self.assert_each_failure({}, "-f", "perfetto")

    def test_archive(self):
        """The dynamic loader may end the run itself, and libarchive 3.6 leaves a few allocations unchecked."""
        for suffix in "zip", "tar.zst":
            self.write_archive(suffix)
            for env in self.rehearse("FAIL_ALLOCATION", [], {"LD_PRELOAD": str(FAULTS / self.library)}, 60):
                done = self.finish(self.begin([], env), (0, 1, 127, -signal.SIGSEGV, -signal.SIGABRT))
                self.assertIn(self.outputs(), [self.right, *[EARLIER] * bool(done.returncode)], f"{env}\n{done.stderr}")

    def test_new_folder(self):
        self.write_workload()
        self.assert_each_failure({}, "-f", "compute", "-o", "out/new/workload")

    def test_every_artifact(self):
        self.write_traces()
        self.assert_each_failure(NFS, "-o", "out/")

    def test_address_space_runs_out_with_threads_at_work(self):
        rows = p.dispatches(8000, "A")
        self.write("in/a.csv", p.v2(rows[::-1]))
        args, self.library, statuses = ["-j", 4, "--sort", "time"], Faulty.library, set()
        self.finish(self.begin(args, NFS))
        self.right = self.outputs()
        for megabytes in [*range(10, 40, 2), 512]:
            process = self.begin(args, NFS, limits={resource.RLIMIT_AS: megabytes << 20})
            statuses.add(self.assert_refused_or_right(process, "out of memory", megabytes))
        self.assertEqual(statuses, {0, 1})


class Folders(Case):
    def setUp(self):
        super().setUp()
        self.write("in/results_100.csv", p.v2(p.dispatches(2, "A")))

    def skipped(self, table):
        return {entry["file"]: entry["reason"] for entry in table.report["skipped"]}

    def test_links_that_lead_to_each_other(self):
        for name, target in ("a", "b"), ("b", "a"), ("results_1.csv", "results_1.csv"), ("up", ".."), ("here", "."):
            (self.dir / "in" / name).symlink_to(target)
        table = self.merge("in")
        self.assertEqual(table["Source_File"], ["results_100.csv"] * 2)
        self.assertEqual(self.skipped(table), dict.fromkeys(["a", "b", "results_1.csv"], "a link that leads nowhere"))
        self.assertIn("results_1.csv", table.stderr)
        self.refuse("in/a", says="in/a: cannot open it: Too many levels")

    def test_fifos_are_never_opened(self):
        for name in "results_1.csv", "sysinfo.csv", "4100_results.db-wal":
            os.mkfifo(self.dir / "in" / name)
        v3_runs.Run(count=1).write_rocpd(self.dir / "in/4100_results.db")
        table = self.merge("in")
        self.assertEqual((len(table), self.skipped(table)["results_1.csv"]), (3, "not a regular file"))
        self.assertIn("results_1.csv", table.stderr)

    def test_fifos_beside_a_workload(self):
        self.write("w/pmc_perf_0.csv", p.v2(p.dispatches(2, "A")))
        for name in "sysinfo.csv", "roofline.csv", "profiling_config.yaml":
            os.mkfifo(self.dir / "w" / name)
        self.rocmerge("w", "-f", "compute", "-o", "out")
        self.assertEqual(len(read_table(self.dir / "out/pmc_perf.csv")), 2)

    def test_closed_pipe_in_each_format(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for args in ["-f", "json"], ["-f", "perfetto"], ["--list"], ["--report", "report.json"]:
            self.assertEqual(self.rocmerge("in", *args, stdout=writer).stderr, "")
        self.assertEqual(os.listdir(self.dir), ["in"])


class Permissions(Case):
    def setUp(self):
        super().setUp()
        self.input = self.write("in/a/results_100.csv", p.v2(p.dispatches(2, "A")))
        self.write("in/b/results_200.csv", p.v2(p.dispatches(2, "A", pid=200)))
        self.user = {}
        if os.geteuid() == 0:
            self.user = {
                "user": NOBODY,
                "group": NOBODY,
                "extra_groups": [],
                "program": shutil.copy(ROCMERGE, self.dir),
            }
            for path in [self.scratch, *self.scratch.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)

    def forbid(self, path, mode=0):
        self.addCleanup(path.chmod, path.stat().st_mode)
        path.chmod(mode)

    def test_unreadable_profile(self):
        self.forbid(self.input)
        for args in [], ["--salvage"]:
            self.refuse("in", *args, says="results_100.csv: cannot open it: Permission denied", **self.user)
        self.assertEqual(self.merge("in", "--exclude", "a", **self.user).ints("Source_PID"), [200, 200])

    def test_unreadable_other_file_is_named(self):
        self.forbid(self.write("in/job.log", "text"))
        table = self.merge("in", **self.user)
        self.assertEqual(len(table), 4)
        self.assertRegex(table.stderr, "job.log: cannot be read")

    def test_unreadable_folder(self):
        self.forbid(self.input.parent)
        self.refuse("in", says="in/a: cannot open the folder: Permission denied", **self.user)
        self.assertEqual(self.merge("in", "--exclude", "a", **self.user).ints("Source_PID"), [200, 200])

    def test_folder_that_can_be_listed_but_not_entered(self):
        self.forbid(self.input.parent, 0o444)
        self.refuse("in", says="results_100.csv: cannot read it: Permission denied", **self.user)

    def test_link_into_an_unreadable_folder(self):
        (self.dir / "in/b/rank1").symlink_to("../a/rank1")
        self.forbid(self.input.parent)
        self.refuse("in/b", says="rank1: cannot follow the link: Permission denied", **self.user)
        self.assertEqual(len(self.merge("in/b", "--exclude", "rank1", **self.user)), 2)

    def test_unwritable_output_folder(self):
        self.forbid(self.input.parent, 0o555)
        done = self.rocmerge("in", "-o", "in/a/merged.csv", status=1, **self.user)
        self.assertIn("merged.csv: cannot create it: Permission denied", done.stderr)

    def test_unwritable_spill_folder(self):
        self.forbid(self.spill, 0o555)
        self.refuse("in", "--sort", "time", "--memory", "1", says="Permission denied; set TMPDIR", **self.user)


class GzipFraming(Case):
    def test_header_across_two_reads(self):
        """The second member has every optional field, and each of its header's bytes in turn starts a read."""
        rows = p.dispatches(2, "A")
        first, rest = p.v2(rows).encode().split(b"\n", 1)
        header = b"\x1f\x8b\x08\x1c" + bytes(6) + b"\x02\x00xyname\x00comment\x00"
        for before in range(len(header)):
            data = gzip.compress(first + b"\n").ljust(2048 - before, b"\0") + header + gzip.compress(rest)[10:]
            self.write("a.csv.gz", data)
            self.assertEqual(self.merge("a.csv.gz")["A"], [d.counters["A"] for d in rows])

    def test_any_corrupt_byte_is_refused_or_harmless(self):
        rows = p.dispatches(20, "A")
        packed = gzip.compress(p.v2(rows).encode())
        for at in spread(len(packed) - 11, 80):
            self.write("results_1.csv.gz", packed[: at + 9] + bytes([packed[at + 9] ^ 0x55]) + packed[at + 10 :])
            self.refuse("results_1.csv.gz", says="results_1.csv.gz")
