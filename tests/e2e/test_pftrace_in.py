"""Reading the Perfetto traces of rocprof-sys, omnitrace and rocprofv3."""

import gzip
import json
import random
import zlib
from collections import Counter
from decimal import Decimal

from perfetto import field, fields, needs_perfetto, query, read_varint, varint
from pftrace import (
    BEGIN,
    BOOT,
    COUNTER,
    END,
    INSTANT,
    WALL,
    Recording,
    contents,
    deflated,
    job,
    message,
    packet,
    snapshot,
    zstd_frame,
)
from support import CORPUS, DEADLINE, SCOPE, needs_corpus
from traces import TraceCase

MARKER = "planted-secret-7f3a"


def spans(trace):
    return [(event["name"], event["time"] - BOOT, event["length"]) for event in trace.slices]


def without_stray_nuls(data):
    """The trace processor refuses them."""
    at, kept = 0, []
    while at < len(data):
        length, body = read_varint(data, at + 1) if data[at] else (0, at + 1)
        kept.append(data[at : body + length] if data[at] else b"")
        at = body + length
    return b"".join(kept)


class Records(TraceCase):
    def read(self, recording, **options):
        self.write("t.proto", bytes(recording))
        return self.timeline("t.proto", **options)

    def test_slices_counters_and_arrows(self):
        self.write("t.proto", bytes(job(launches=2)))
        merged = self.timeline_by_every_route("t.proto", findings=[])
        launches = [("hipLaunchKernel", 1700, 101), ("gemm1", 1900, 501), ("hipLaunchKernel", 2700, 101)]
        self.assertEqual(spans(merged), [*launches, ("gemm2", 2900, 502), ("main", 700, 2900)])
        counters = [(e["name"], e["args"]["value"]) for e in merged.events if e["ph"] == "C"]
        self.assertEqual(counters, [("GPU Power [1] (S)", Decimal(value)) for value in ("0.1", "0.2")])
        self.assertEqual(([e["id"] for e in merged.flows], merged.dangling()), ([1, 1, 2, 2], []))
        self.assertEqual(merged.lanes(), {1: "pid 700 CPU", 2: "pid 700 GPU 1"})
        self.assertCountEqual(
            merged.lanes("thread_name").values(), ["main", "counters", "GPU Kernel Dispatch [1] Queue 4"]
        )

    def test_kernels_are_dispatches(self):
        for pid in 700, 701:
            self.write(f"in/perfetto-trace-{pid}.proto", bytes(job(pid)))
        table = self.merge_by_every_route("in", findings=[])
        columns = "Source_PID Source_Dispatch_ID Correlation_ID GPU_ID Queue_ID Grid_Size Start_Timestamp DurationNs"
        expected = [
            (700 + s, n, s * SCOPE + n, 1, 4, 256, BOOT + 900 + s + 1000 * n, 500 + n)
            for s in (0, 1)
            for n in (1, 2, 3)
        ]
        self.assertEqual([tuple(map(int, row)) for row in table.pick(*columns.split())], expected)

    def test_annotations_of_every_type(self):
        recording = Recording()
        recording.add((12, message((29, message((1, 1), (2, "interned"))))))
        old = message((1, 1), (2, "a"), (3, message((1, 2), (4, message((5, 1))), (4, message((8, "x"))))))
        plain = {"yes": True, "low": -3, "real": 0.5, "text": 'a"\n', "tree": {"list": [1, {"k": "v"}]}}
        special = {
            "big": ((3, 2**64 - 1), 2**64 - 1),
            "pointer": ((7, 255), "0xff"),
            "json": ((9, '{"a": [1]}'), {"a": [1]}),
            "not json": ((9, "{"), "{"),
            "shared": ((17, 1), "interned"),
            "old": ((8, old), {"a": [1, "x"]}),
            "bytes": ((6, b"\xff"), "\ufffd"),
            "infinite": (float("inf"), "inf"),
        }
        recording.event(BEGIN, 0, "op", args=plain | {key: pair[0] for key, pair in special.items()})
        recording.event(END, 5, args={"return": 0})
        (found,) = self.read(recording).slices
        self.assertEqual(found["args"], plain | {key: pair[1] for key, pair in special.items()} | {"return": 0})

    @needs_perfetto
    def test_clocks_and_counter_units_as_perfetto_reads_them(self):
        recording = Recording()
        total = recording.track("bytes", [(4, 1024), (5, 1)])
        recording.add((58, 1), (8, WALL + 7), (11, message((9, INSTANT), (23, "wall"))))
        defaults = message((58, 64), (11, message((11, Recording.THREAD))))
        recording.add((13, 1), (59, defaults), (6, snapshot((6, BOOT + 50), (64, 9, 1, 1000))), sequence=3)
        for delta, kind in (2, BEGIN), (3, INSTANT), (4, END):
            recording.add((8, delta), (13, 2), (11, message((9, kind), (23, "ticks"))), sequence=3)
        for at in 1, 2:
            recording.event(COUNTER, at, track=total, more=[(30, 3)])
        self.write("t.proto", bytes(recording))
        self.rocmerge("t.proto", "-o", "m.pftrace")
        expected = contents(self.dir / "t.proto")
        self.assertEqual((expected["slices"].total(), expected["counters"].total()), (3, 2))
        self.assertEqual(contents(self.dir / "m.pftrace"), expected)

    def test_slices_that_begin_together_come_outermost_first(self):
        recording = Recording()
        for name in "abc":
            recording.event(BEGIN, 0, name)
        for at in 1, 2, 3:
            recording.event(END, at)
        self.assertEqual(spans(self.read(recording)), [("a", 0, 3), ("b", 0, 2), ("c", 0, 1)])

    def test_threads_that_share_a_track_end_their_own_slices(self):
        recording = Recording()
        track = recording.track("shared")
        for sequence, kind, at in (3, BEGIN, 0), (4, BEGIN, 5), (3, END, 7), (4, END, 9):
            recording.add(
                (8, BOOT + at), (11, message((9, kind), (11, track), (23, f"s{sequence}"))), sequence=sequence
            )
        merged = self.read(recording)
        self.assertEqual(spans(merged), [("s3", 0, 7), ("s4", 5, 4)])
        self.assertEqual(len({event["tid"] for event in merged.slices}), 2)

    def test_a_slice_that_never_ends_is_kept(self):
        recording = Recording()
        recording.event(BEGIN, 0, "open")
        recording.slice("done", 0, 1)
        self.assertEqual([(e["ph"], e["name"]) for e in self.read(recording).events], [("B", "open"), ("X", "done")])

    def test_packets_that_are_not_understood_are_counted(self):
        recording = job()
        first = len(bytes(recording))
        recording.add((1, b""))
        recording.add((8, BOOT), (777, 1))
        recording.event(END, 9000)
        recording.add((58, 99), (8, 1), (11, message((9, INSTANT), (23, "on no known clock"))))
        merged = self.read(recording, findings=["unread-packets"])
        self.assertIn(f"t.proto: 4 packets, the first at byte {first}", merged.stderr)
        self.assertEqual(len(merged.slices), 7)


class Files(TraceCase):
    def test_every_packaging_reads_alike(self):
        packets = job(launches=400).packets
        padded = [b"\n" + varint(len(body) | 1 << 28)[:3] + b"\0" + body for _, body in fields(b"".join(packets))]
        expected = self.timeline(self.write("t.proto", b"".join(packets))).events
        for name, data in {
            "t.pftrace.gz": gzip.compress(b"".join(packets)),
            "no-extension": b"".join(packets),
            "deflated": deflated(packets[:900]) + packets[900] + deflated(packets[901:]),
            "zstd": packet((133, zstd_frame(b"".join(packets[:900])) + zstd_frame(packets[900])))
            + packet((133, zstd_frame(b"".join(packets[901:])))),
            "nuls.proto": b"\0".join(packets) + b"\0",
            "padded.proto": b"".join(padded),
        }.items():
            self.assert_same_rows(self.timeline(self.write(name, data), findings=[]).events, expected, name)
        self.assert_same_rows(self.timeline("-", data=b"".join(packets)).events, expected)

    def test_rays_folder_gives_a_source_for_each_worker(self):
        for pid in 811, 812, 813:
            self.write(f"run/logs/rocprof_sys/worker_process_{pid}perfetto-trace-{pid}.proto", bytes(job(pid)))
        self.write("run/logs/raylet.out", "\nstarted\n")
        self.write("run/logs/service.proto", '\nsyntax = "proto3";\n')
        merged = self.timeline("run", findings=[])
        self.assertEqual([source["pid"] for source in merged.sources], [811, 812, 813])
        self.assertEqual(Counter(event["source"] for event in merged.slices), {0: 7, 1: 7, 2: 7})

    def test_a_file_joined_by_cat_reads_like_its_parts(self):
        parts = [bytes(job(700 + n, 60, name=f"k{n}_")) for n in range(9)]
        for n, data in enumerate(parts):
            self.write(f"in/perfetto-trace-{n}.proto", data)
        expected = self.timeline("in", findings=[]).events
        self.write("in/merged.proto", b"".join(reversed(parts)))
        self.assert_same_rows(self.timeline_by_every_route("in/merged.proto", findings=[]).events, expected)
        self.assert_same_rows(self.timeline("in", findings=[]).events, expected)
        (self.dir / "in/perfetto-trace-4.proto").unlink()
        self.assert_same_rows(self.timeline("in", findings=["duplicate-source"]).events, expected)

    def test_joined_traces_with_one_pid_stay_apart(self):
        first = job(1, name="a")
        first.event(BEGIN, 9000, "open")
        merged = self.timeline(self.write("merged.proto", bytes(first) + bytes(job(1, name="b"))))
        self.assertEqual([source["pid"] for source in merged.sources], [1, 1])
        kernels = [(e["source"], e["name"]) for e in merged.slices if e["cat"] == "rocm_kernel_dispatch"]
        self.assertEqual(kernels, [(source, f"{name}{n}") for source, name in enumerate("ab") for n in (1, 2, 3)])

    def test_no_environment_or_command_line_reaches_any_output(self):
        recording = job(command=f"app --token={MARKER}")
        kept = {"threads": 2, "eigenvalue": 3, "envelope": 4}
        secrets = {
            "environment": {"TOKEN": MARKER},
            "command_line": MARKER,
            "argv": [MARKER],
            "process": {"commandLine": MARKER, "envp": MARKER, "envvars": MARKER, "subCommands": MARKER, **kept},
            "json": (9, json.dumps({"env": MARKER})),
            "old": (8, message((1, 1), (2, "cmd"), (3, message((8, MARKER))))),
        }
        recording.slice("start", 0, 1, args=secrets)
        recording.slice("on the process's track", 0, 1, Recording.PROCESS)
        recording.add((2, message((1, message((1, 700), (3, MARKER))))))
        recording.add((8, BOOT), (11, message((23, MARKER), (6, message((2, ord("M")))))))
        self.write("in/t.proto", bytes(recording))
        self.write("in/metadata-700.json", json.dumps({"rocprofiler-systems": {"environment": {"TOKEN": MARKER}}}))
        self.write("cut.proto", bytes(recording)[:-3])
        runs = [["in", "-f", "json"], ["in", "-t", "events"], ["in"], ["in", "--list"], ["in", "-f", "perfetto"]]
        for args, status in [*((args, 0) for args in runs), (["cut.proto", "--salvage", "-f", "json"], 3)]:
            done = self.rocmerge(*args, "-v", "--report", "r.json", status=status)
            seen = done.stdout + done.stderr.encode() + (self.dir / "r.json").read_bytes()
            if "perfetto" in args:
                seen += b"".join(zlib.decompress(v) for _, p in fields(done.stdout) for n, v in fields(p) if n == 50)
            self.assertNotIn(MARKER.encode(), seen, args)
        self.assertNotIn(MARKER, self.refuse("cut.proto", says="cut off").stderr)
        (start,) = [event for event in self.timeline("in").slices if event["name"] == "start"]
        self.assertEqual(start["args"]["process"], kept)


class Damage(TraceCase):
    def test_a_cut_file_is_refused_and_salvage_keeps_whole_packets(self):
        recording = Recording()
        for n in range(3000):
            recording.slice("op", 10 * n, 5)
        self.write("t.proto", bytes(recording)[:-2])
        byte = len(b"".join(recording.packets[:-1]))
        self.refuse("t.proto", says=rf"t\.proto: the trace is cut off in the packet at byte {byte},.*--salvage")
        merged = self.timeline_by_every_route("t.proto", "--salvage", status=3, findings=["dropped-data"])
        self.assertEqual(Counter(event["ph"] for event in merged.events), {"X": 2999, "B": 1})
        self.assertIn(f"byte {byte}", merged.stderr)

    def test_damage_is_refused_with_its_byte(self):
        good = bytes(job())
        deep = message((6, "x"))
        for _ in range(300):
            deep = message((12, deep))
        for tail, says in [
            (b"junk" * 9, "corrupt at byte"),
            (field(1, b"\x5a\x7f"), "corrupt at byte"),
            (packet((50, b"not deflated")), "corrupt at byte"),
            (deflated([deflated([])]), "corrupt at byte"),
            (packet((133, b"not zstd")), "corrupt at byte"),
            (packet((133, zstd_frame(packet((10, 2)))[:-1])), "corrupt at byte"),
            (packet((8, 1), (11, message((9, INSTANT), (4, deep)))), "corrupt at byte"),
            (b"\n" + varint(1 << 40), "packet at byte"),
        ]:
            self.write("t.proto", good + tail)
            self.refuse("t.proto", says=rf"t\.proto: .*{says} {len(good)}\b")
            self.assertEqual(len(self.timeline("t.proto", "--salvage", status=3).slices), 7)

    def test_a_packet_may_expand_to_64_mib(self):
        for bomb in deflated([bytes(65 << 20)]), packet((133, zstd_frame(b"", run=1 << 32))):
            self.write("t.proto", bytes(job()) + bomb)
            self.refuse("t.proto", says="expands to over 64 MiB, which is the limit")

    def test_a_cut_gzip_stream_is_refused(self):
        self.write("t.proto.gz", gzip.compress(bytes(job()))[:-4])
        self.refuse("t.proto.gz", says=r"t\.proto\.gz: the gzip stream is cut off")

    def test_what_is_named_like_a_trace_is_never_skipped_quietly(self):
        self.write("in/perfetto-trace-1.proto", bytes(job()))
        self.write("in/perfetto-trace-2.proto", bytes(Recording(2)))
        self.write("in/perfetto-trace-3.proto", b"")
        self.assertRegex(self.timeline("in", findings=["empty-source"]).stderr, r"trace-2.*trace-3")
        self.write("in/perfetto-trace-4.proto", bytes(64))
        self.assertRegex(self.timeline("in", findings=["empty-source", "unread-file"]).stderr, "trace-4.proto.*NUL")
        self.write("in/perfetto-trace-4.proto", bytes(64) + b"x")
        self.refuse("in", says="trace-4.proto.*does not start like one")

    def test_random_damage_is_refused_or_read_but_never_crashes(self):
        recording = job(launches=12)
        recording.slice("op", 0, 1, args={"tree": {"list": [1, 0.5, (9, '{"a":"b"}')]}})
        plain = bytes(recording) + bytes(job(701))
        own = self.rocmerge(self.write("t.proto", plain), "-f", "perfetto").stdout
        opened = b"".join(
            zlib.decompress(v) if n == 50 else field(1, p) for _, p in fields(own) for n, v in [*fields(p)][:1]
        )
        rng = random.Random(1)
        for number in range(150):
            data = bytearray(rng.choice([plain, plain, own, opened]))
            for _ in range(rng.choice([1, 1, 2, 8])):
                data[rng.randrange(len(data))] ^= rng.choice([1, 2, 8, 128, rng.randrange(256)])
            self.write("t.proto", bytes(data[: rng.choice([None, None, rng.randrange(len(data))])]))
            form = rng.choice(["json", "json", "perfetto", "csv"])
            process = self.start("t.proto", "-f", form, *["--salvage"] * (number % 2))
            out, err = process.communicate(timeout=DEADLINE)
            self.assertIn(process.returncode, (0, 1, 3), f"{number}: {err!r}")
            if form == "json" and process.returncode != 1:
                json.loads(out.decode())


@needs_corpus
class RealTraces(TraceCase):
    def test_omnitrace_ranks_alone_and_joined(self):
        folder = CORPUS / "perfetto-omnitrace4"
        joined = self.write("merged.proto", b"".join(path.read_bytes() for path in sorted(folder.iterdir())))
        for path in folder, joined:
            merged = self.timeline(path, findings=[])
            self.assertEqual(Counter(event["source"] for event in merged.slices), {0: 1043, 1: 928, 2: 831, 3: 887})

    @needs_perfetto
    def test_perfetto_finds_the_same_in_the_output_as_in_the_input(self):
        for case in "perfetto-rocprofsys", "perfetto-rocprofv3", "perfetto-omnitrace4":
            path = min(p for p in (CORPUS / case).rglob("*") if p.suffix in (".proto", ".pftrace"))
            expected = contents(self.write("clean.pftrace", without_stray_nuls(path.read_bytes())))
            self.rocmerge(path, "-o", "m.pftrace")
            found = contents(self.dir / "m.pftrace")
            for kind in expected:
                self.assertEqual(found[kind] - expected[kind], expected[kind] - found[kind], (case, kind))

    @needs_perfetto
    def test_kernels_are_dispatches(self):
        for case in "perfetto-rocprofsys", "perfetto-rocprofv3":
            (path,) = (p for p in (CORPUS / case).rglob("*") if p.suffix in (".proto", ".pftrace"))
            sql = "select name, ts || '', dur || '' from slice where category glob '*kernel_dispatch'"
            table = self.merge(CORPUS / case, findings=[])
            self.assertEqual([table.pick("Kernel_Name", "Start_Timestamp", "DurationNs")], query(path, sql))
