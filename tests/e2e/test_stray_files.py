"""Files among a profile's that hold no data, or have lost it, and the advice that goes with what is missing."""

import gzip
import json
import shutil

import profiles as p
from support import CORPUS, TESTDATA, Case, needs_corpus

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        " + bytes(200)


def trace(rank, world_size=0):
    event = {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 10 + rank, "dur": 5}
    return json.dumps({"distributedInfo": {"rank": rank, "world_size": world_size}, "traceEvents": [event]})


class Clutter(Case):
    def test_it_changes_nothing(self):
        shutil.copytree(TESTDATA / "mpi-2-ranks", self.dir / "in")
        clean = self.merge("in", findings=[]).data
        original = next((self.dir / "in").rglob("*kernel_trace.csv"))
        folder, name = original.parent, original.name
        edited = original.read_bytes().replace(b"jacobi", b"edited")
        for stray in f"._{name}", f"~${name}", f".~lock.{name}#", f".{name}.swp", f"__MACOSX/{name}":
            self.write(folder / stray, APPLE_DOUBLE)
        for backup in f"{name}~", f"{name}.bak", f"#{name}#", f".ipynb_checkpoints/{name[:-4]}-checkpoint.csv":
            self.write(folder / backup, edited)
        table = self.merge("in", findings=[])
        self.assertEqual(table.data, clean)
        self.assertNotIn("note:", table.stderr)
        self.assertEqual(len(table.report["skipped"]), 9)
        self.assertEqual(len(self.merge(*(path for path in folder.iterdir() if path.is_file()), findings=[])), 5)

    def test_a_backup_without_its_original_is_read(self):
        self.write("in/rank0.json", trace(0))
        self.write("in/rank1.json.bak", trace(1))
        self.assertEqual(self.merge("in", findings=[])["Source_Rank"], ["0", "1"])

    def test_list_gives_a_folder_of_settings_one_line(self):
        self.write("in/pmc_perf.csv", p.v2(p.dispatches(2, "SQ_WAVES")))
        self.write("in/saved/0.2_Dispatch_List.csv", p.v2(p.dispatches(2)))
        for number in range(12):
            self.write(f"in/perfmon/pmc_perf_{number}.txt", "pmc: SQ_WAVES\n")
        skipped = self.rocmerge("in", "--list").stdout.decode().split("skipped:\n")[1].splitlines()
        self.assertEqual([line.split(":")[0] for line in skipped], ["  perfmon/", "  saved/0.2_Dispatch_List.csv"])
        self.assertIn("12 files", skipped[0])

    @needs_corpus
    def test_tables_that_analyze_saved(self):
        summary = self.merge(CORPUS / "compute-with-analysis", "--summary")
        self.assertEqual(summary.pick("Calls", "TotalDurationNs"), [("1", "14621")])
        self.assertEqual(len(summary.report["sources"]), 1)

    @needs_corpus
    def test_a_json_without_records_is_not_said_to_repeat_any(self):
        listed = self.rocmerge(CORPUS / "v3json-thread-trace", "--list", status=1).stdout.decode()
        self.assertIn("big_results.json: it lists agents, and its process recorded nothing else", listed)


class UnreadFiles(Case):
    def test_each_accident_is_named(self):
        text = trace(1).encode()
        accidents = [
            (POINTER, "Git LFS pointer"),
            (bytes(3), "NUL bytes"),
            (bytes(200_000), "NUL bytes"),
            (gzip.compress(bytes(5000)), "NUL bytes"),
            (b"7z\xbc\xaf" + text, "7-Zip"),
            (b"\x04\x22\x4d\x18" + text, "lz4"),
        ]
        names = ["b.json", "7_kernel_trace.csv", "7_results.db", "perfetto-trace-7.proto", "sub/a.json", "b.json.lz4"]
        self.write("in/a.json", trace(0))
        for content, word in accidents:
            for name in names:
                with self.subTest(name=name, word=word):
                    path = self.write(f"in/{name}", content)
                    table = self.merge("in", "--check", status=3, findings=["unread-file"])
                    path.unlink()
                    self.assertEqual(len(table), 1)
                    self.assertRegex(table.findings["unread-file"]["message"], f"{name} is .*{word}")

    def test_other_files_raise_nothing(self):
        self.write("in/a.json", trace(0))
        self.write("in/weights.bin", POINTER)
        self.write("in/model/config.json", POINTER)
        self.write("in/b.json", POINTER)
        self.merge("in", "--check", "--exclude", "b.json", findings=[])

    def test_the_only_file_says_why_there_is_no_data(self):
        self.write("in/rank0.pt.trace.json.gz", POINTER)
        self.assertIn("git lfs pull", self.refuse("in", says="no profile data").stderr)


class Advice(Case):
    def test_files_that_were_named_on_purpose(self):
        for rank in range(3):
            self.write(f"in/rank{rank}.json", trace(rank, world_size=4))
        for paths, status, died in (
            (["in/rank1.json"], 0, False),
            (["in/rank0.json", "in/rank1.json"], 3, False),
            (["in"], 3, True),
        ):
            finding = self.merge(*paths, "--check", status=status).findings["missing-rank"]
            self.assertEqual("likely died" in finding["message"], died)
        self.rocmerge("in", "-o", "merged.json")
        self.rocmerge("merged.json", "--check", status=3)

    def test_a_boot_clock_cannot_say_which_run_is_older(self):
        for start, says in (10**13, "either may be the older"), (17 * 10**17, "ends 5 h before"):
            for pid, hours in (100, 0), (200, 5.5):
                rows = p.dispatches(2, pid=pid, start=start + int(hours * 3600) * 10**9)
                self.write(f"in/node0/{pid}_kernel_trace.csv", p.v3_kernels(rows))
            message = self.merge("in", findings=["stale-file"]).findings["stale-file"]["message"]
            self.assertIn(says, message)
            self.assertNotIn("remove", message)
