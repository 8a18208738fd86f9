"""A tar or zip archive is read as the folder that it holds."""

import io
import json
import os
import random
import resource
import shutil
import subprocess
import tarfile
import zipfile

import profiles as p
import traces as t
import v3_runs
from packing import COMPRESS, entry, files_of, packed, tar, zipped, zstd
from support import CORPUS, TESTDATA, Case, needs_corpus, needs_own_allocator

JOB = files_of(TESTDATA / "mpi-2-ranks")
SUFFIXES = ["zip", "tar", "tar.gz", "tar.zst", "tar.xz", "tar.bz2", "zip.gz"]
TABLE = p.v2(p.dispatches(3))
NOISE = random.Random(0).randbytes(1 << 20)


def within(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=target)


def encrypted(files):
    """Marked so, in each member's header and in the index."""
    data = bytearray(zipped(files, zipfile.ZIP_STORED))
    for mark, flags in (b"PK\x03\x04", 6), (b"PK\x01\x02", 8):
        data[data.index(mark) + flags] |= 1
    return bytes(data)


def large_tar(files, megabytes=80):
    """A log that a quick look does not get past, and then the files."""
    log = COMPRESS["gz"](b"a line of the log".ljust(2**20 - 4096, b".") + NOISE[:4096])
    return COMPRESS["gz"](entry("job.log", size=megabytes << 20).tobuf()) + log * megabytes + packed("tar.gz", files)


class ArchiveCase(Case):
    def write_all(self, files):
        for name, content in files.items():
            self.write(name, content)

    def skipped(self, table):
        return {each["file"]: each["reason"] for each in table.report["skipped"]}


class AsFolders(ArchiveCase):
    def setUp(self):
        super().setUp()
        self.expected = self.merge(TESTDATA / "mpi-2-ranks")

    def assert_same_records(self, table):
        self.assertEqual(table.without("Source_File"), self.expected.without("Source_File"))

    def test_as_path_and_on_standard_input(self):
        for suffix in SUFFIXES:
            with self.subTest(suffix):
                path = self.write(f"job.{suffix}", packed(suffix, JOB))
                self.assertEqual(self.merge(path.name, findings=[]).data, self.expected.data)
                self.assertEqual(self.merge("-", data=path.read_bytes()).data, self.expected.data)
        self.assertEqual(self.merge_by_every_route("job.tar.gz").data, self.expected.data)

    def test_known_by_content(self):
        self.write("trace.json.gz", packed("tar.gz", JOB))
        self.assertEqual(self.merge("trace.json.gz").data, self.expected.data)
        self.write("in/download", zipped(JOB))
        self.assert_same_records(self.merge("in", findings=[]))
        self.write("in/trace.json.gz", packed("tar.gz", JOB))
        self.assertIn("trace.json.gz is an archive", self.merge("in", findings=["unread-file"]).stderr)

    def test_in_a_scan(self):
        self.write("in/a/job.tgz", packed("tar.gz", within(".", JOB)))
        table = self.merge("in", findings=[])
        self.assert_same_records(table)
        self.assertEqual(table["Source_File"], [f"a/job.tgz/{name}" for name in self.expected["Source_File"]])
        self.assertEqual(self.skipped(table), {})

    def test_one_for_each_rank(self):
        for rank, suffix in ("rank0", "zip"), ("rank1", "tar.zst"):
            self.write(f"in/{rank}.{suffix}", packed(suffix, files_of(TESTDATA / "mpi-2-ranks" / rank)))
        self.assert_same_records(self.merge("in", findings=[]))
        self.assert_same_records(self.merge("in/rank0.zip", "in/rank1.tar.zst", findings=[]))

    def test_paths_with_members_of_one_name(self):
        for rank in 0, 1:
            self.write(f"rank{rank}.zip", zipped({"results_1.csv": TABLE}))
        table = self.merge("rank0.zip", "rank1.zip")
        expected = [("0", "rank0.zip/results_1.csv"), ("1", "rank1.zip/results_1.csv")]
        self.assertEqual(sorted(set(table.pick("Source_Rank", "Source_File"))), expected)

    def test_its_name_is_no_host(self):
        files = files_of(TESTDATA / "mpi-2-ranks/rank0/node0")
        self.write_all({"out.tgz": packed("tar.gz", within("out", files)), "in/job.zip": zipped(files)})
        for path in "out.tgz", "in":
            self.assertEqual(set(self.merge(path)["Source_Host"]), {"unknown"})

    def test_one_for_each_pass(self):
        for number, counter in (1, "A"), (2, "B"):
            files = {f"{number}_counter_collection.csv": p.v3_counters(p.dispatches(3, [counter], pid=number))}
            self.write_all(within(f"plain/pmc_{number}", files))
            self.write(
                f"in/pmc_{number}.tgz", packed("tar.gz", within(f"pmc_{number}", files) if number == 1 else files)
            )
        table = self.merge("in", findings=[])
        self.assertEqual(len(table), 3)
        self.assertEqual(table.without("Source_File"), self.merge("plain").without("Source_File"))

    def test_nested(self):
        self.write("artifact.zip", zipped({"job.tar.gz": packed("tar.gz", {"inner.tar": tar(JOB)})}))
        table = self.merge("artifact.zip", findings=[])
        self.assert_same_records(table)
        self.assertTrue(table["Source_File"][0].startswith("job.tar.gz/inner.tar/rank0/"))
        self.assert_same_records(self.merge(".", findings=[]))

    def test_beside_its_unpacked_folder(self):
        for place, members in ("job.zip", JOB), ("other.tar", within("job", JOB)), ("job/all.tar.gz", JOB):
            shutil.rmtree(self.dir / "in", ignore_errors=True)
            self.write_all(within("in/job", JOB))
            self.write(f"in/{place}", packed(place.partition(".")[2], members))
            table = self.merge("in", "--check", findings=[])
            self.assert_same_records(table)
            self.assertTrue(table["Source_File"][0].startswith("job/rank0/"))
            shutil.rmtree(self.dir / "in/job/rank1")
            self.assert_same_records(self.merge("in", findings=[]))

    def test_beside_a_renamed_copy(self):
        self.write_all(within("in/job", JOB) | {"in/backup.zip": zipped(JOB)})
        self.assert_same_records(self.merge("in", findings=["duplicate-source"]))

    def test_beside_a_later_run_of_the_same_names(self):
        def run(start):
            rows = p.dispatches(3, ["A"], start=start)
            return {"a_kernel_trace.csv": p.v3_kernels(rows), "a_counter_collection.csv": p.v3_counters(rows)}

        self.write_all(within("in/out", run(10**15)) | {"in/out.zip": zipped(run(10**14))})
        table = self.merge("in")
        self.assertEqual((len(table), len(table.report["sources"])), (6, 2))

    def test_clutter(self):
        forks = {f"__MACOSX/{os.path.dirname(name)}/._{os.path.basename(name)}": b"\0\5\26\7" for name in JOB}
        beside = {name.removeprefix("__MACOSX/"): data for name, data in forks.items()}
        for data in zipped(JOB | forks), tar(beside | JOB):
            table = self.merge("-", data=data, findings=[])
            self.assertEqual(table.data, self.expected.data)
            self.assertNotIn("note:", table.stderr)

    def test_include_and_exclude(self):
        self.write("in/job.zip", zipped(JOB))
        for path in "in", "in/job.zip":
            self.assertEqual(set(self.merge(path, "--include", "rank1")["Source_Rank"]), {"1"})
            self.assertEqual(set(self.merge(path, "--exclude", "rank1")["Source_Rank"]), {"0"})
        self.refuse("in", "--exclude", "*.zip", says="no profile data")

    def test_links_within(self):
        name = "rank0/node0/4100_kernel_trace.csv"
        links = link("latest", "rank0"), link("a/b.csv", f"../{name}"), link("gone.csv", "nothing")
        table = self.merge("-", data=tar(JOB, *links), findings=[])
        self.assertEqual(table.data, self.expected.data)
        self.assertEqual(self.skipped(table), {"gone.csv": "a link that leads nowhere"})
        data = tar({"rank0/results_1.csv": TABLE}, link("rank1/results_1.csv", "rank0/results_1.csv", tarfile.LNKTYPE))
        self.assertEqual(self.merge("-", data=data)["Source_Rank"], ["0"] * 3 + ["1"] * 3)

    def test_long_and_foreign_names(self):
        name = f"{'é核' * 40}/{'d' * 200}/results_1.csv"
        for data in zipped({name: TABLE}), tar({name: TABLE}), tar({name: TABLE}, form=tarfile.GNU_FORMAT):
            self.assertEqual(set(self.merge("-", data=data)["Source_File"]), {name})

    def test_a_zip_written_to_a_pipe(self):
        class Pipe(io.BytesIO):
            def seek(self, *_):
                raise OSError

        with zipfile.ZipFile(out := Pipe(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in JOB.items():
                with archive.open(name, "w", force_zip64=True) as member:
                    member.write(data)
        self.assertEqual(self.merge("-", data=out.getvalue()).data, self.expected.data)

    def test_each_form_that_tar_writes(self):
        for option in "--format=v7", "--format=posix", "--label=job", "--listed-incremental=state":
            subprocess.run(
                ["tar", option, "-cf", "a.tar", "-C", TESTDATA / "mpi-2-ranks", "."], cwd=self.dir, check=True
            )
            self.assertEqual(self.merge("a.tar", findings=[]).data, self.expected.data, option)

    def test_tars_joined_by_cat(self):
        halves = [{name: data for name, data in JOB.items() if rank in name} for rank in ("rank0", "rank1")]
        for suffix in "tar", "tar.gz":
            data = b"".join(packed(suffix, half) for half in halves)
            self.assertEqual(self.merge("-", data=data).data, self.expected.data)

    def test_the_last_member_of_a_name_counts(self):
        table = self.merge("-", data=tar({"a.csv": TABLE, "./a.csv": p.v2(p.dispatches(5))}))
        self.assertEqual(len(table), 5)
        self.assertIn("several members of one name", table.stderr)

    def test_databases_and_compressed_members(self):
        for pid in 1, 2:
            v3_runs.Run(pid=pid).write_rocpd(self.dir / f"in/{pid}_results.db")
        self.write("in/2_results.db.zst", zstd((self.dir / "in/2_results.db").read_bytes()))
        (self.dir / "in/2_results.db").unlink()
        self.write("in/rank5.json.gz", t.kineto(t.training([1]), 5, metadata_last=True))
        expected, files = self.rocmerge("in", "-f", "json").stdout, files_of(self.dir / "in")
        for suffix in "zip", "tar", "tar.zst":
            self.write(f"in.{suffix}", packed(suffix, files))
            self.assert_same_bytes(self.rocmerge(f"in.{suffix}", "-f", "json").stdout, expected)
        self.refuse("-", data=tar(files | {"1_results.db-wal": b"\x37" * 99}), says="-wal file holds changes")

    def test_a_sparse_database(self):
        v3_runs.Run().write_rocpd(self.dir / "in/1_results.db")
        os.truncate(self.dir / "in/1_results.db", 1 << 20)
        subprocess.run(["tar", "-Scf", "in.tar", "-C", "in", "."], cwd=self.dir, check=True)
        self.assertEqual(self.merge("in.tar").data, self.merge("in").data)

    def test_a_workload_keeps_its_side_files(self):
        files = {"sysinfo.csv": "version,gpu_model\n3,MI300X\n", "roofline.csv": "device,HBMBw\n0,4000\n"}
        files |= {f"pmc_perf_{n}.csv": p.v2(p.dispatches(2, "AB"[n], pid=n + 1)) for n in (0, 1)}
        self.write_all(within("w", files) | {"w.zip": zipped(files)})
        self.rocmerge("w", "-f", "compute", "-o", "a/out")
        self.rocmerge("w.zip", "-f", "compute", "-o", "b/out")
        self.assertIn("out/roofline.csv", files_of(self.dir / "b"))
        self.assertEqual(files_of(self.dir / "b"), files_of(self.dir / "a"))

    def test_thousands_of_members_with_64_open_files(self):
        v3_runs.Run(count=1).write_rocpd(self.dir / "a.db")
        files = {f"results_{pid}.csv": p.v2(p.dispatches(1, pid=pid)) for pid in range(1, 2001)}
        files |= {f"rank{n}/a.db": (self.dir / "a.db").read_bytes() for n in range(80)}
        expected = None
        for suffix in "zip", "tar", "tar.zst":
            self.write(f"a.{suffix}", packed(suffix, files))
            table = self.merge(f"a.{suffix}", "-j", 4, limits={resource.RLIMIT_NOFILE: 64})
            self.assertEqual(len({name for name in table["Source_File"] if name.endswith(".csv")}), 2000)
            self.assertEqual(table.data, expected := expected or table.data)

    def test_a_plain_tar_needs_no_spill_file(self):
        self.write("job.tar", tar(JOB))
        self.assertEqual(self.merge("job.tar", env={"TMPDIR": "missing"}).data, self.expected.data)

    def test_a_large_member_that_is_no_profile_is_not_copied(self):
        self.write("job.tgz", large_tar(JOB, 8))
        table = self.merge("job.tgz", limits={resource.RLIMIT_FSIZE: 1 << 20})
        self.assertEqual((table.data, self.skipped(table)), (self.expected.data, {"job.log": "not profile data"}))

    def test_it_is_never_the_output(self):
        data = self.write("job.zip", zipped(JOB)).read_bytes()
        self.assertIn("both an input and the output", self.rocmerge(".", "-f", "csv", "-o", "job.zip", status=1).stderr)
        self.assertEqual((self.dir / "job.zip").read_bytes(), data)


class Baselines(ArchiveCase):
    def write_run(self, folder, length):
        self.write(f"{folder}/rank0.json", t.kineto(t.launch("gemm", 10, 20, length, 1), 0))

    def test_a_zipped_output_folder(self):
        self.write_run("old", 100)
        self.rocmerge("old", "-o", "artifacts/")
        files = files_of(self.dir / "artifacts")
        # Only the saved summary is read.
        for members in files, within("ci/artifacts", files | {"dispatches.csv": b"", "trace.json.gz": b""}):
            self.write("artifacts.zip", zipped(members))
            for length, status in (109, 0), (111, 3):
                self.write_run("new", length)
                args = "new/", "--max-regression", 10, "--baseline"
                done = self.rocmerge(*args, "artifacts.zip", status=status)
                self.assertEqual(done.stdout, self.rocmerge(*args, "artifacts", status=status).stdout)
                self.assertEqual("regression" in done.stderr, bool(status))

    def test_a_profile_with_the_runs_globs(self):
        self.write_run("old", 100)
        self.write("old/warm-up.json", t.kineto(t.launch("gemm", 10, 20, 900, 1, pid=7), 1))
        self.write_run("new", 150)
        self.write("old.tgz", packed("tar.gz", files_of(self.dir / "old")))
        args = "new", "--include", "rank*", "--max-regression", 10, "--baseline"
        self.assertEqual(self.merge(*args, "old.tgz", status=3).data, self.merge(*args, "old", status=3).data)


class Refusals(ArchiveCase):
    def assert_refused(self, name, data, says, **options):
        """As a PATH and in a scan, beside another rank."""
        shutil.rmtree(self.dir / "in", ignore_errors=True)
        self.write_all({f"in/{name}": data, "in/results_9.csv": TABLE})
        for path in f"in/{name}", "in":
            self.refuse(path, says=f"{name}.*{says}", **options)
        self.assertEqual([*map(str, files_of(self.scratch))], sorted([f"work/in/{name}", "work/in/results_9.csv"]))

    def test_cut_off(self):
        files = JOB | {"noise": NOISE}
        for suffix in SUFFIXES:
            data = packed(suffix, files)
            for length in len(data) // 2, len(data.rstrip(b"\0")) - 1:
                with self.subTest(suffix=suffix, length=length):
                    self.assert_refused(f"job.{suffix}", data[:length], "cut off")

    def test_a_tar_cut_between_members(self):
        data = tar(JOB)
        end = data.rindex(b"rank1/")
        for cut in data[:end], COMPRESS["gz"](data[:end]):
            self.assert_refused("job.tar", cut, "the tar archive is cut off")

    def test_corrupt(self):
        self.assert_refused("a.zip", zipped(JOB, zipfile.ZIP_STORED).replace(b"jacobi", b"Jacobi", 1), "corrupt.*CRC")
        self.assert_refused("a.tar", tar(JOB).replace(b"rank1/", b"rank7/", 1), "corrupt")
        self.assert_refused("a.tgz", packed("tar.gz", JOB)[:-8] + bytes(8), "checksum is wrong")

    def test_salvage_keeps_what_comes_before(self):
        files = {"results_1.csv": TABLE, "noise": NOISE, "results_2.csv": p.v2(p.dispatches(3, pid=2))}
        for suffix in "zip", "tar", "tar.gz":
            self.write(f"a.{suffix}", packed(suffix, files)[: 1 << 19])
            table = self.merge(f"a.{suffix}", "--salvage", status=3, findings=["dropped-data"])
            self.assertEqual(table["Source_File"], ["results_1.csv"] * 3)

    def test_a_fault_in_a_member_names_its_line(self):
        self.assert_refused("a.zip", zipped({"b/results_1.csv": TABLE + "1,2\n"}), "/b/results_1.csv:5: ")

    def test_encrypted(self):
        self.assert_refused("a.zip", encrypted({"results_1.csv": TABLE}), "'results_1.csv' is encrypted")

    def test_names_that_lead_outside(self):
        for name in "../a.csv", "b/../../a.csv", str(self.dir / "a.csv"):
            self.assert_refused("a.zip", zipped({name: TABLE}), "a name that leads out of the archive")
            self.assert_refused("a.tar", tar({name: TABLE}), "a name that leads out of the archive")

    def test_links_that_lead_outside(self):
        for kind in tarfile.SYMTYPE, tarfile.LNKTYPE:
            for target in "../results_9.csv", str(self.dir / "in/results_9.csv"):
                self.assert_refused("a.tar", tar(JOB, link("b.csv", target, kind)), "'b.csv' is a link that leads out")
        self.assertEqual(len(self.merge("in/a.tar", "--exclude", "b.csv")), 10)

    def test_nested_too_deep(self):
        data = zipped(JOB)
        for _ in range(3):
            data = zipped({"b.zip": data})
        self.assertEqual(len(self.merge("-", data=data)), 10)
        self.refuse("-", data=zipped({"b.zip": data}), says="nested over 4 deep, which is the limit")

    def test_no_place_to_unpack(self):
        self.write("a.zip", zipped(JOB))
        self.refuse("a.zip", env={"TMPDIR": "missing"}, says="cannot write a spill file.*TMPDIR")


@needs_own_allocator
class Bombs(ArchiveCase):
    def assert_refused(self, data, says):
        caps = {resource.RLIMIT_AS: 512 << 20, resource.RLIMIT_FSIZE: 1 << 30, resource.RLIMIT_CPU: 20}
        self.write("bomb", data)
        self.refuse("bomb", "-j", 16, limits=caps, says=f"bomb.*{says}, which is the limit")

    def test_a_terabyte_of_nothing(self):
        for name in "results_1.csv", "core":
            self.assert_refused(zstd(entry(name, size=1 << 40).tobuf()) + zstd(bytes(64 << 20)) * 999, "times its size")

    def test_many_small_ones_inside(self):
        inner = zipped({"results_1.csv": bytes(32 << 20)})
        self.assert_refused(zipped({f"{n}.zip": inner for n in range(100)}), "times its size")

    def test_hard_links(self):
        links = [link(f"{n}.csv", "a.csv", tarfile.LNKTYPE) for n in range(3000)]
        self.assert_refused(zstd(tar({"a.csv": bytes(1 << 20)}, *links)), "times its size")

    def test_an_endless_header(self):
        header = entry("././@LongLink", type=tarfile.GNUTYPE_LONGNAME, size=1 << 30).tobuf(tarfile.GNU_FORMAT)
        self.write("bomb", zstd(header) + zstd(b"k" * (64 << 20)) * 16)
        self.refuse("bomb", limits={resource.RLIMIT_AS: 512 << 20}, says="bomb.*(corrupt|limit)")

    def test_endless_members(self):
        member = COMPRESS["gz"](entry("a").tobuf() * 100)
        self.assert_refused(member * 10_000, "over 900,000 files")


class Unrelated(ArchiveCase):
    def setUp(self):
        super().setUp()
        self.write_all(within("in", JOB))
        self.expected = self.merge("in").data

    def test_they_change_nothing(self):
        source = {"src/main.c": "int main;\n", "results.csv": "a,b\n1,2\n", "package.json": '{"name": "x"}'}
        source |= {"data.json.gz": COMPRESS["gz"](json.dumps({"noise": NOISE.hex()}).encode()), "bad.zip": b"PK\3\4x"}
        others = {
            "source.tar.gz": COMPRESS["gz"](tar(source | {"../up": "x"}, link("python", "/usr/bin/python3"))),
            "model.pt": zipped({"model/data.pkl": b"\x80\x02", "model/data/0": NOISE}, zipfile.ZIP_STORED),
            "being-saved.pt": zipped({"model/data/0": NOISE})[:9999],
            "results.xlsx": zipped({"[Content_Types].xml": "<Types/>"}),
            "a-1.0-py3-none-any.whl": zipped(source),
            "secret.zip": encrypted({"notes.txt": "x" * 99}),
            "empty.zip": zipped({}),
        }
        self.write_all(within("in", others))
        table = self.merge("in", "--check", findings=[], env={"TMPDIR": "missing"})
        self.assertEqual(table.data, self.expected)
        cut = {"being-saved.pt": "an archive that cannot be read: the zip archive is cut off"}
        self.assertEqual(self.skipped(table), dict.fromkeys(others, "an archive without profile data") | cut)
        self.assertNotIn("note:", table.stderr)
        self.assertEqual(len(self.merge(*(self.dir / "in").iterdir())), 10)

    def test_a_large_one_is_not_read_to_its_end(self):
        self.write("in/data.tgz", large_tar({})[:-9])
        table = self.merge("in", "--check", findings=[])
        self.assertEqual(table.data, self.expected)
        self.assertRegex(table.stderr, "note: skipped in/data.tgz: .*give it as a PATH")

    def test_a_large_one_is_read_if_it_is_named_or_alone_or_like_another(self):
        self.write("more/node1.tgz", large_tar({"results_1.csv": TABLE}))
        self.assertEqual(len(self.merge("in", "more/node1.tgz")), 13)
        self.assertEqual(len(self.merge("more")), 3)
        self.write("more/node0.tgz", packed("tar.gz", JOB))
        self.assertEqual(len(self.merge("more")), 13)

    def test_one_that_cannot_be_looked_into_is_a_warning(self):
        pointer = b"version https://git-lfs.github.com/spec/v1\n"
        for data, says in (zipped(JOB)[:20], "cut off"), (encrypted({"a.json": "x" * 99}), "encrypted"):
            self.write("in/more.zip", data)
            self.assertRegex(self.merge("in", findings=["unread-file"]).stderr, f"more.zip is .*{says}")
        self.write("in/more.zip", pointer)
        self.assertIn("Git LFS", self.rocmerge("in/more.zip", "in/rank0").stderr)


class RealCases(ArchiveCase):
    """Each case gives the table of its folder, as a zip, as a .tar.gz, and with each file compressed by zstd."""

    def outcome(self, path):
        done = self.rocmerge(path, "-j", 1, status=(0, 1))
        return (
            done.returncode,
            done.stdout,
            sorted(line.split(":")[2] for line in done.stderr.splitlines() if ": warning: " in line),
        )

    def check(self, cases):
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case.name):
                expected, files = self.outcome(case), files_of(case)
                for suffix in "zip", "tar.gz":
                    self.assertTrue(self.outcome(self.write(f"a.{suffix}", packed(suffix, files))) == expected, suffix)
                copy = self.dir / case.name
                self.write_all(within(case.name, files))
                subprocess.run(["zstd", "-1", "-qr", "--rm", copy], check=True)
                status, table, warnings = self.outcome(copy)
                self.assertEqual((status, warnings), (expected[0], expected[2]))
                self.assert_same_bytes(table.replace(b".zst", b""), expected[1])

    @needs_corpus
    def test_corpus(self):
        self.check([path for path in sorted(CORPUS.iterdir()) if path.is_dir()])

    def test_recorded_traces(self):
        self.check([path for path in sorted((TESTDATA / "traces").iterdir()) if path.is_dir()])
