"""zstd, xz and bzip2 as input, and zstd as output."""

import json
import random
import resource
import struct

import pftrace
import profiles as p
import traces as t
import v3_runs
from packing import COMPRESS, COMPRESSION_NAMES, files_of, zipped, zstd
from support import TESTDATA, Case, needs_own_allocator, read_bytes

TABLE = p.v2(p.dispatches(300, ["SQ_WAVES"])).encode()
SKIPPABLE = struct.pack("<II", 0x184D2A53, 5) + b"notes"


class Reading(Case):
    def rows(self, name, data, **options):
        self.write(name, data)
        return self.merge(name, **options).without("Source_File")

    def test_every_format_by_every_compression(self):
        self.write("in/results_1.csv", TABLE)
        self.write("in/rank0.json", t.kineto(t.training([1]), 0))
        self.write("in/perfetto-trace-700.proto", bytes(pftrace.job()))
        v3_runs.Run().write_rocpd(self.dir / "in/4100_results.db")
        v3_runs.Run().write_json(self.dir / "in/4100_results.json")
        for name, data in files_of(self.dir / "in").items():
            expected = self.rows(name, data)
            self.assertTrue(expected)
            for suffix, compress in COMPRESS.items():
                with self.subTest(name=name, suffix=suffix):
                    self.assertEqual(self.rows(f"{name}.{suffix}", compress(data)), expected)

    def test_known_by_content(self):
        for compress in COMPRESS.values():
            self.assertEqual(len(self.rows("results_1.csv", compress(TABLE))), 300)
            self.assertEqual(len(self.merge("-", data=compress(TABLE))), 300)

    def test_several_streams(self):
        expected = self.rows("a.csv", TABLE)
        for suffix, compress in COMPRESS.items():
            data = compress(TABLE[:7]) + compress(b"") + bytes(4) + compress(TABLE[7:]) + bytes(512)
            self.write(f"a.csv.{suffix}", data)
            self.assertEqual(self.merge_by_every_route(f"a.csv.{suffix}").without("Source_File"), expected)

    def test_skippable_frames(self):
        data = SKIPPABLE + zstd(TABLE[:999]) + SKIPPABLE + zstd(TABLE[999:]) + SKIPPABLE
        self.assertEqual(self.rows("a.csv.zst", data), self.rows("a.csv", TABLE))

    def test_compressed_again(self):
        gz = COMPRESS["gz"]
        self.assertEqual(self.rows("a.csv.gz.zst", zstd(gz(TABLE))), self.rows("a.csv", TABLE))
        self.refuse("-", data=zstd(gz(TABLE)[:-9]), says="the gzip stream is cut off")
        self.refuse("-", data=zstd(gz(TABLE))[:-1], says="the zstd stream is cut off")
        self.refuse("-", data=gz(gz(gz(gz(TABLE)))), says="compressed over 3 times, which is the limit")

    def test_no_cut_passes(self):
        for suffix, compress in COMPRESS.items():
            data = compress(TABLE)
            for length in 9, len(data) // 2, len(data) - 4, len(data) - 1:
                self.write(f"a.csv.{suffix}", data[:length])
                self.refuse(f"a.csv.{suffix}", says=f"a.csv.{suffix}:.*{COMPRESSION_NAMES[suffix]} stream is cut off")

    def test_no_flipped_bit_passes(self):
        for suffix, compress in COMPRESS.items():
            data = bytearray(compress(TABLE))
            data[len(data) // 2] ^= 4
            self.write(f"results_1.csv.{suffix}", bytes(data))
            self.refuse(f"results_1.csv.{suffix}", says=f"results_1.csv.{suffix}")

    def test_salvage_keeps_the_whole_frames(self):
        lines = TABLE.splitlines(keepends=True)
        self.write("a.csv.zst", zstd(b"".join(lines[:101])) + zstd(b"".join(lines[101:]))[:50])
        self.assertEqual(len(self.merge("a.csv.zst", "--salvage", status=3, findings=["dropped-data"])), 100)

    def with_window(self, log):
        data = bytearray(zstd(TABLE, "--no-content-size"))
        data[5] = (log - 10) << 3
        return bytes(data)

    def test_long_windows(self):
        self.assertEqual(len(self.merge("-", data=zstd(TABLE, "--long=28"))), 300)
        self.assertEqual(len(self.merge("-", data=self.with_window(31))), 300)
        self.refuse("-", data=self.with_window(32), says="zstd window is over 2 GiB, which is the limit")

    @needs_own_allocator
    def test_a_window_that_does_not_fit(self):
        cap = {resource.RLIMIT_AS: 512 << 20}
        self.refuse("-", data=self.with_window(31), limits=cap, says="out of memory for its zstd window")

    def test_endless_nothing(self):
        self.write("results_1.csv.zst", zstd(bytes(64 << 20)) * 1000)
        self.refuse("results_1.csv.zst", says="5,000 times its size, which is the limit")

    def test_names_tell_what_they_told(self):
        expected = self.merge(TESTDATA / "mpi-2-ranks", findings=[])
        endings = random.Random(1)
        for name, data in files_of(TESTDATA / "mpi-2-ranks").items():
            suffix = endings.choice(sorted(COMPRESS))
            self.write(f"in/{name}.{suffix}", COMPRESS[suffix](data))
        found = self.merge("in", findings=[])
        self.assertEqual(found.without("Source_File"), expected.without("Source_File"))

    def test_a_merged_proto_is_still_known(self):
        parts = [bytes(pftrace.job(pid)) for pid in (1, 2)]
        for name, data in ("a-1", parts[0]), ("a-2", parts[1]), ("merged", b"".join(parts)):
            self.write(f"in/{name}.proto.zst", zstd(data))
        self.assertEqual(set(self.merge("in", findings=[])["Source_File"]), {"a-1.proto.zst", "a-2.proto.zst"})

    def test_side_files(self):
        self.write("in/pmc_perf_0.csv.zst", zstd(p.v2(p.dispatches(2, "A")).encode()))
        self.write("in/pmc_perf_1.csv.xz", COMPRESS["xz"](p.v2(p.dispatches(2, "B", pid=101)).encode()))
        self.write("in/sysinfo.csv.zst", zstd(b"workload_name,version,gpu_model\nw,3,MI300X\n"))
        self.write("in/roofline.csv.bz2", COMPRESS["bz2"](b"device,HBMBw\n0,4000\n"))
        self.write("sources.csv.zst", zstd(b"file,host\n*,node7\n"))
        table = self.merge("in", "--sources", "sources.csv.zst")
        self.assertEqual(table["Source_Host"], ["node7"] * 2)
        self.assertLessEqual({"A", "B"}, set(table.header))
        self.rocmerge("in", "-f", "compute", "-o", "out")
        self.assertIn("MI300X", (self.dir / "out/sysinfo.csv").read_text())
        self.assertIn("4000", (self.dir / "out/roofline.csv").read_text())

    def test_a_compressed_output_folder(self):
        self.rocmerge(TESTDATA / "traces/ddp4", "-o", "plain/")
        for name, data in files_of(self.dir / "plain").items():
            self.write(f"packed/{name}.zst", zstd(data))
        self.assertEqual(self.merge("packed", findings=["shared-gpu"]).data, self.merge("plain").data)
        for baseline in "packed", "packed/summary.csv.zst":
            compared = self.merge(TESTDATA / "traces/ddp4", "--baseline", baseline)
            self.assertEqual(compared.data, self.merge(TESTDATA / "traces/ddp4", "--baseline", "plain").data)


class Databases(Case):
    def setUp(self):
        super().setUp()
        v3_runs.Run().write_rocpd(self.dir / "a.db")
        self.data = (self.dir / "a.db").read_bytes()

    def test_piped(self):
        expected = self.merge("a.db").without("Source_File")
        for data in self.data, zstd(self.data):
            self.assertEqual(self.merge("-", "-j", 4, data=data).without("Source_File"), expected)

    def test_cut_off(self):
        self.write("b.db.gz", COMPRESS["gz"](self.data)[:-3])
        self.refuse("b.db.gz", says="b.db.gz: the gzip stream is cut off.*--salvage")
        kept = self.merge("b.db.gz", "--salvage", status=3)
        self.assertEqual(kept.without("Source_File"), self.merge("a.db").without("Source_File"))

    def test_a_package_that_was_compressed_since(self):
        expected = self.merge("a.db").without("Source_File")
        self.write("data/a.db.zst", zstd(self.data))
        for listed in "../data/a.db", "../data/*.db":
            self.write("p.rpdb/index.yaml.zst", zstd(f"rocprofiler-sdk:\n  rocpd:\n    files: [{listed}]\n".encode()))
            self.assertEqual(self.merge("p.rpdb", findings=[]).without("Source_File"), expected)
            members = {name: data for name, data in files_of(self.dir).items() if "/" in name}
            self.assertEqual(self.merge("-", data=zipped(members), findings=[]).without("Source_File"), expected)

    def test_its_log_is_still_found(self):
        self.write("in/a.db.zst", zstd(self.data))
        self.write("in/a.db-wal.zst", zstd(b"\x37\x7f\x06\x82" + bytes(5000)))
        self.refuse("in", says="-wal file holds changes")

    def test_endless(self):
        self.write("b.db.zst", zstd(self.data) + zstd(bytes(64 << 20)) * 1000)
        self.refuse("b.db.zst", says="500 times its size, which is the limit")


class Writing(Case):
    def test_it_holds_what_the_plain_output_does_for_any_threads(self):
        for name, *args in ["a.csv"], ["a.json"], ["a.pftrace"], ["a.csv", "--summary"], ["a.html"]:
            self.rocmerge(TESTDATA / "traces/ddp4", "-o", name, *args)
            written = set()
            for threads in 1, 5:
                self.rocmerge(TESTDATA / "traces/ddp4", "-o", f"{name}.zst", "-j", threads, *args)
                written.add((self.dir / f"{name}.zst").read_bytes())
            (data,) = written
            self.assert_same_bytes(zstd(data, "-d"), read_bytes(self.dir / name))

    def test_it_is_read_back(self):
        self.rocmerge(TESTDATA / "traces/ddp4", "-o", "a.json.zst")
        events = json.loads(zstd((self.dir / "a.json.zst").read_bytes(), "-d"))["traceEvents"]
        self.assertEqual(sum(event["ph"] == "X" for event in events), 10_500)
        self.assertEqual(len(self.merge("a.json.zst", "--table", "dispatches")), 948)

    def test_xz_and_bzip2_are_not_written(self):
        for name in "a.csv.xz", "a.json.bz2":
            done = self.rocmerge(TESTDATA / "traces/ddp4", "-o", name, "-f", "csv", status=2)
            self.assertIn("read but not written", done.stderr)
