"""Each limit is refused by name, and a gzip bomb ends, within 512 MB of address space and with 16 threads."""

import gzip
import os
import resource
import unittest

import pftrace
import v3_runs
from support import THOROUGH, Case, needs_own_allocator

CAP = {resource.RLIMIT_AS: 512 << 20}
TABLE = b'Dispatch_ID,Kernel_Name\n0,"j"\n'
EVENT = b'{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1}'
METADATA = b'{"schemaVersion":1,'
TRACE = METADATA + b'"traceEvents":[' + EVENT
V3 = b'{"rocprofiler-sdk-tool":['
NESTED = b"[" * 300 + b"]" * 300


def bomb(before, unit, megabytes, after=b""):
    """Members of a kilobyte that inflate to a megabyte each."""
    return gzip.compress(before) + gzip.compress(unit * (2**20 // len(unit))) * megabytes + gzip.compress(after)


@needs_own_allocator
class Limits(Case):
    def assert_refused(self, name, data, says, *args):
        self.write(name, data)
        self.refuse(name, "-j", 16, *args, limits=CAP, says=f"{name}.*{says}, which is the limit")

    def test_endless_record(self):
        self.assert_refused("a.csv.gz", bomb(TABLE + b'1,"', b"k", 4000), "over 64 MiB", "--salvage")

    def test_endless_header(self):
        self.assert_refused("a.csv.gz", bomb(b"Dispatch_ID,Kernel_Name,", b"k", 4000), "over 64 MiB")

    def test_endless_event(self):
        self.assert_refused("a.json.gz", bomb(TRACE + b',{"name":"', b"k", 4000), "over 64 MiB")

    def test_endless_metadata(self):
        self.assert_refused("a.json.gz", bomb(METADATA + b'"x":"', b"k", 4000), "over 64 MiB")

    def test_endless_record_of_rocprofv3(self):
        self.assert_refused("1_results.json.gz", bomb(V3 + b'{"metadata":"', b"k", 4000), "over 64 MiB")

    def test_endless_packet(self):
        start = bytes(pftrace.job()) + b"\n" + pftrace.varint(4000 << 20)
        self.assert_refused("a.pftrace.gz", bomb(start, b"k", 4000), "over 64 MiB")

    def test_bomb_that_is_no_profile_is_skipped(self):
        self.write("in/core.gz", bomb(b"", b"\0", 4000))
        self.write("in/a.csv", TABLE)
        self.assertEqual(self.merge("in", "-j", 16, limits=CAP)["Kernel_Name"], ["j"])

    def test_bomb_of_blank_lines_is_read_through(self):
        self.write("a.csv.gz", bomb(TABLE, b"\n", 100, b'1,"k"\n'))
        self.assertEqual(
            self.merge("a.csv.gz", "-j", 2, limits={resource.RLIMIT_AS: 64 << 20})["Kernel_Name"], ["j", "k"]
        )

    def test_millions_of_columns(self):
        self.assert_refused("a.csv.gz", bomb(b"Dispatch_ID,Kernel_Name", b",a", 30, b"\n0,k\n"), "over 65,536 columns")

    def test_counters_of_a_long_table(self):
        rows = b"".join(b"%d,k,C%d,1\n" % (n, n) for n in range(65537))
        self.assert_refused(
            "a.csv", b"Dispatch_ID,Kernel_Name,Counter_Name,Counter_Value\n" + rows, "over 65,536 columns"
        )

    def test_nesting(self):
        self.assert_refused("a.json.gz", bomb(TRACE + b',{"a":', b"[", 4000), "over 256 deep")
        self.assert_refused("a.json", METADATA + b'"x":' + NESTED + b',"traceEvents":[]}', "over 256 deep")
        self.assert_refused("a.json", TRACE + b'],"x":' + NESTED + b"}", "over 256 deep")

    def test_millions_of_keys(self):
        key = b'"":0,'
        self.assert_refused("a.json.gz", bomb(TRACE + b",{", key, 200), "over 1,000,000 keys", "--salvage")
        self.assert_refused("a.json.gz", bomb(METADATA + b'"x":{', key, 200), "over 64 MiB")
        record = bomb(V3 + b'{"buffer_records":{"kernel_dispatch":[{', key, 10, b'"a":1}]}}]}')
        self.assert_refused("1_results.json.gz", record, "over 1,000,000 keys")

    def test_metadata_of_a_file_that_may_be_no_trace(self):
        self.write("a.json.gz", bomb(b'{"x":"', b"k", 200))
        self.assertIn("64 MiB, which is the limit", self.refuse("a.json.gz", says="no profile data").stderr)

    def test_sources_file(self):
        self.write("a.csv", TABLE)
        self.write("s.csv.gz", bomb(b"file,rank\n", b"*,1\n", 200))
        self.refuse("a.csv", "--sources", "s.csv.gz", limits=CAP, says="over 64 MiB, which is the limit")

    def test_columns_of_a_traces_kernels(self):
        kernel = b',{"ph":"X","ts":1,"dur":1,"args":{"BeginNs":"1","KernelName":"k","c%d":1}}'
        events = b"".join(kernel % n for n in range(66_000))
        self.assert_refused("a.json", TRACE + events + b"]}", "over 65,536 columns", "-t", "dispatches")

    def test_sources_of_many_files(self):
        for files, each in [(100, 9001), (6001, 150)]:
            for n in range(files):
                rows = b"".join(b"0,k,%d\n" % pid for pid in range(1, each + 1))
                self.write(f"in{files}/{n}.csv", b"Dispatch_ID,Kernel_Name,PID\n" + rows)
            self.refuse(f"in{files}", "-j", 16, limits=CAP, says="over 900,000 sources, which is the limit")

    def test_sources_of_another_tools_merge(self):
        events = b",".join(b'{"ph":"X","pid":"rank%d","ts":1,"dur":1}' % rank for rank in range(900_001))
        self.assert_refused("a.json", b"[" + events + b"]", "over 900,000 sources")

    def test_sources_of_a_merged_timeline(self):
        sources = b",".join(b'{"id":%d}' % n for n in range(900_001))
        text = b'{"rocmerge":{"format":1,"sources":[' + sources + b']},"traceEvents":[' + EVENT + b"]}"
        self.assert_refused("a.json", text, "over 900,000 sources")

    def test_nesting_of_an_annotation(self):
        recording, value = pftrace.job(), 1
        for _ in range(100):
            value = [value]
        recording.slice("a", 5, 5, args={"a": value})
        self.assert_refused("a.pftrace", bytes(recording), "over 64 deep")

    def test_pids_of_one_source(self):
        events = b"".join(b',{"ph":"X","pid":%d,"ts":1,"dur":1}' % pid for pid in range(2, 50000))
        self.assert_refused("a.json", TRACE + events + b"]}", "over 999 pids", "-f", "json")

    def test_sources_of_a_table(self):
        rows = b"".join(b"0,k,%d\n" % pid for pid in range(1, 900_002))
        self.assert_refused("a.csv", b"Dispatch_ID,Kernel_Name,PID\n" + rows, "over 900,000 sources")

    def test_sources_of_rocprofv3_json(self):
        self.assert_refused("1_results.json", V3 + b",".join([b"{}"] * 900_001) + b"]}", "over 900,000 sources")

    def test_sources_of_a_database(self):
        path = v3_runs.Run(count=1).write_rocpd(self.dir / "1_results.db")
        pids = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 900000) SELECT i, '' FROM n"
        v3_runs.change(path, f"INSERT INTO rocpd_info_process$ (pid, guid) {pids}")
        self.refuse(path, "--salvage", "-j", 16, limits=CAP, says="over 900,000 sources, which is the limit")

    def test_many_sources_within_the_limit(self):
        """Enough that they are counted first."""
        pids = range(1, 21_000)
        self.write("a.csv", b"Dispatch_ID,Kernel_Name,PID\n" + b"".join(b"0,k,%d\n" % pid for pid in pids))
        self.rocmerge("a.csv", "-o", "out.csv", limits=CAP)
        self.assertEqual(len((self.dir / "out.csv").read_text().splitlines()), 1 + len(pids))
        self.write("1_results.json", v3_runs.json_text(*[{}] * len(pids), v3_runs.Run(count=2).as_json()))
        self.assertEqual(len(self.merge("1_results.json", limits=CAP)), 2)

    @unittest.skipUnless(THOROUGH, "ROCMERGE_THOROUGH is not set")
    def test_files(self):
        for n in range(900_001):
            if n % 50_000:
                os.link(self.dir / f"in/{n - n % 50_000}.csv", self.dir / f"in/{n}.csv")
            else:
                self.write(f"in/{n}.csv", TABLE)
        self.refuse("in", "-j", 16, limits=CAP, says="over 900,000 files, which is the limit")
