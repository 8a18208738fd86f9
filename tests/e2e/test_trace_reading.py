"""Reading Chrome JSON: any spelling, repairs, damage and limits."""

import gzip
import json
import random

from support import SCOPE
from traces import Trace, TraceCase, absolute, essence, kineto, parse, span, training


class Spellings(TraceCase):
    def test_every_spelling_gives_the_same_bytes(self):
        text = kineto(training(), rank=0, hip_runtime_version=7)
        late = kineto(training(), rank=0, metadata_last=True, hip_runtime_version=7)
        self.write("t.json", text)
        clean = self.timeline_by_every_route("t.json", findings=[]).data
        spellings = {
            "minified": text.replace("\n", "").replace(", ", ",").replace(": ", ":").encode(),
            "airy": text.replace(", ", " \r\n\t, ").replace("{", " { ").replace('": ', '"\n :\n').encode(),
            "bom": b"\xef\xbb\xbf" + text.encode(),
            "utf-16": text.encode("utf-16"),
            "gzip members": gzip.compress(text[:700].encode()) + gzip.compress(text[700:].encode()),
            "metadata last": late.encode(),
            "gzipped, metadata last": gzip.compress(late.encode()),
        }
        for name, data in spellings.items():
            with self.subTest(name):
                self.write("t.json", data)
                self.assert_same_bytes(self.timeline_by_every_route("t.json", findings=[]).data, clean)

    def test_metadata_counts_behind_a_long_trailer(self):
        text = kineto(training(), rank=3, metadata_last=True)
        self.write("t.json.gz", text.rstrip()[:-1] + ', "notes": "' + "x" * 400_000 + '"}')
        merged = self.timeline_by_every_route("t.json.gz")
        self.assertEqual((merged.sources[0]["rank"], merged.slices[0]["time"]), (3, absolute(100)))

    def test_trailer_of_a_gzipped_trace_is_kept(self):
        self.write("t.json.gz", kineto(training(), rank=0).rstrip()[:-1] + ', "hip_driver_version": 7}')
        self.assertEqual(self.timeline_by_every_route("t.json.gz").sources[0]["metadata"]["hip_driver_version"], 7)

    def test_times_are_exact(self):
        self.write("t.json", kineto([span("a", "0.001", "0.999"), span("b", "7.777", "123456.001")]))
        found = [(event["time"], event["length"]) for event in self.timeline("t.json").slices]
        self.assertEqual(found, [(absolute("0.001"), 999), (absolute("7.777"), 123_456_001)])

    def test_a_record_long_before_the_first_is_not_negative(self):
        self.write("t.json", kineto([*training(range(40)), span("early", -9_000_000_000, 1)]))
        early = self.timeline_by_every_route("t.json").slices[-1]
        self.assertEqual(early["time"], absolute(-9_000_000_000))
        self.assertGreaterEqual(early["ts"], 0)

    def test_random_events_survive_any_block_size(self):
        rng = random.Random(11)
        texts = ['}, {"ph": "X"', '"', "\\", "\n", "é€😀", "],", " ", "x" * 70]

        def value(depth):
            kind = rng.randrange(6 if depth < 4 else 4)
            if kind < 2:
                return "".join(rng.choices(texts, k=rng.randrange(4)))
            if kind < 4:
                return rng.choice([0, -1, 2**70, 0.5, 1e-9, True, None])
            items = [value(depth + 1) for _ in range(rng.randrange(4))]
            return items if kind == 4 else {f"k{n}": item for n, item in enumerate(items)}

        events = [span(rng.choice(texts), n, 1, a=value(0), b=[{"c": value(2)}, {"ph": "X"}]) for n in range(150)]
        for indent, ascii_only in [(None, True), (1, False)]:
            data = json.dumps({"traceEvents": events}, indent=indent, ensure_ascii=ascii_only).encode()
            self.write("t.json", data)
            for size in [1, 7, *rng.sample(range(20, 3000), 6)]:
                merged = self.timeline("t.json", "-j", 3, env={"ROCMERGE_BLOCK_SIZE": str(size)}, findings=[])
                self.assert_same_rows(list(map(essence, merged.events)), list(map(essence, Trace(data).events)), size)

    def test_mutated_traces_give_an_error_or_valid_json(self):
        rng, text = random.Random(5), kineto(training(), rank=0).encode()
        outcomes = set()
        for _ in range(120):
            data = bytearray(text)
            at = rng.randrange(200, len(data))
            data[at : at + rng.randrange(3)] = rng.choice([b'"', b"\\", b",", b"}", b"{", b"\xff", b"\0", b"", b"]"])
            self.write("t.json", bytes(data))
            runs = [self.start("t.json", "-f", "json", env={"ROCMERGE_BLOCK_SIZE": size}) for size in ("0", "61")]
            (out, err), (other, _) = (run.communicate() for run in runs)
            self.assertIn(runs[0].returncode, (0, 1), err)
            self.assertEqual((runs[1].returncode, other), (runs[0].returncode, out), data)
            outcomes.add(runs[0].returncode)
            if runs[0].returncode == 0:
                self.assertEqual(len(parse(out)["rocmerge"]["sources"]), 1)
                self.assertGreaterEqual(len(Trace(out).events), len(training()), data)
        self.assertEqual(outcomes, {0, 1})


class Repairs(TraceCase):
    def mended(self, old, new):
        text = kineto([span("before", 1, 1), span("NAME", 2, 1, v=0), span("after", 3, 1)]).encode()
        self.write("t.json", text.replace(old, new))
        merged = self.timeline_by_every_route("t.json", findings=["repaired-input"])
        self.assertEqual(merged.names()[::2], ["before", "after"])
        return merged.slices[1]

    def test_names_that_were_not_escaped(self):
        names = [
            'say "hi"',
            '5" disk',
            "C:\\dir\\new",
            "ends in \\",
            "two\nlines",
            '{"a": "b", "c": 1}',
            'a", "b',
            'x"}',
        ]
        for name in names:
            with self.subTest(name):
                self.assertEqual(self.mended(b"NAME", name.encode())["name"], name)

    def test_bad_utf8(self):
        self.assertEqual(self.mended(b"NAME", b"a\xffb")["name"], "a\ufffdb")

    def test_values(self):
        cases = {
            b'"v": , "w": 1': None,
            b'"v": inf': "inf",
            b'"v": -nan': "-nan",
            b'"v": N/A': "N/A",
            b'"v": [1,],': [1],
        }
        for text, value in cases.items():
            with self.subTest(text):
                self.assertEqual(self.mended(b'"v": 0', text)["args"]["v"], value)

    def test_comma_after_the_last_event(self):
        self.write("t.json", kineto([span("a", 1, 1)]).replace("\n]", ",\n]"))
        self.assertEqual(self.timeline("t.json", findings=["repaired-input"]).names(), ["a"])


class Damage(TraceCase):
    def test_a_cut_is_refused_with_its_position_and_salvage_keeps_whole_events(self):
        text = kineto([span(f"op{n}", n, 1) for n in range(6)])
        for cut in range(text.index("op1"), len(text) - 1, 13):
            with self.subTest(cut):
                self.write("t.json.tmp", text[:cut])
                line = text[:cut].count("\n") + 1
                self.refuse_timeline("t.json.tmp", says=rf"t.json.tmp:{line}: .*cut off at byte {cut}\b.*--salvage")
                merged = self.timeline_by_every_route("t.json.tmp", "--salvage", status=3, findings=["dropped-data"])
                self.assertEqual(merged.names(), [f"op{n}" for n in range(text[:cut].count("{}}"))])

    def test_cut_gzip(self):
        data = gzip.compress(kineto(training(range(300))).encode())
        self.write("t.json.gz", data[: len(data) // 2])
        self.refuse_timeline("t.json.gz", says=r"t.json.gz:\d+: the gzip stream is cut off.*--salvage")
        names = self.timeline("t.json.gz", "--salvage", status=3).names()
        self.assertGreater(len(names), 500)
        self.assertEqual(names, [event["name"] for event in training(range(300)) if event["ph"] == "X"][: len(names)])

    def test_a_torn_event_is_not_mended_into_its_neighbour(self):
        lines = kineto([span(f"op{n}", n, 1) for n in range(4)]).split("\n")
        lines[4] = lines[4][: lines[4].index("op1") + 2]
        self.write("t.json", "\n".join(lines))
        self.refuse_timeline("t.json", says="t.json:5: the JSON is invalid")
        self.assertEqual(self.timeline_by_every_route("t.json", "--salvage", status=3).names(), ["op0", "op2", "op3"])

    def test_two_traces_in_one_file(self):
        self.write("t.json", kineto(training()) * 2)
        self.refuse_timeline("t.json", says="share one output file")

    def test_bad_time(self):
        self.write("t.json", '[{"ph": "X", "ts": 1, "dur": 1},\n{"ph": "X", "ts": "soon", "dur": 1}]')
        self.refuse_timeline("t.json", says='t.json:2: .*"ts"')

    def test_limits(self):
        self.write(
            "deep.json",
            kineto([span("a", 1, 1), span("b", 1, 1, v=0)]).replace('"v": 0', '"v": ' + "[" * 300 + "]" * 300),
        )
        self.refuse_timeline("deep.json", says="nested over 256")
        self.write("large.json.gz", kineto([span("a", 1, 1), span("x" * (65 << 20), 1, 1)]))
        self.refuse_timeline("large.json.gz", says="over 64 MiB")
        self.write("pids.json", kineto([span("a", 1, 1, pid=pid) for pid in range(1, 1001)]))
        self.refuse_timeline("pids.json", says="over 999 pids")

    def test_other_json_is_skipped_and_an_empty_trace_is_reported(self):
        self.write("in/rank0.json", kineto(training(), rank=0))
        self.write("in/execution_trace.json", '{"schema": "1.0.1", "nodes": [{"id": 1}]}')
        self.write("in/list.json", "[1, 2]")
        self.write("in/other.json", kineto([]))
        merged = self.timeline("in", findings=["empty-source"])
        self.assertCountEqual(
            [s["file"] for s in merged.report["skipped"]], ["execution_trace.json", "list.json", "other.json"]
        )


class Sources(TraceCase):
    def files(self, *args):
        return [(s["rank"], s["host"], s["files"]) for s in self.timeline_by_every_route(*args).sources]

    def test_files_of_one_rank_are_one_source_unless_they_repeat_a_step(self):
        names = [f"n1_500.{n}.pt.trace.json" for n in (9, 10, 11)]
        for name, steps in zip(names, [range(1, 20), range(20, 40), range(39, 60)], strict=True):
            self.write(f"in/{name}", kineto(training(steps), rank=0))
        self.assertEqual(self.files("in"), [(0, "n1", names[:2]), (0, "n1", names[2:])])

    def test_vllm(self):
        self.write("in/dp0_pp0_tp1_rank1.17.pt.trace.json.gz", kineto(training(pid=501)))
        self.write("in/capture_traces/graph_capture_rank_1.16.pt.trace.json.gz", kineto(training([0], pid=501)))
        self.write("in/n1_400.async_llm.18.pt.trace.json.gz", kineto([span("serve", 1, 5, pid=400)]))
        self.assertEqual(
            [(rank, host, len(files)) for rank, host, files in self.files("in")], [(1, "unknown", 2), (-1, "n1", 1)]
        )

    def test_sglang(self):
        for rank in range(2):
            self.write(f"in/17.5-TP-{rank}.trace.json.gz", kineto(training(pid=500 + rank)))
        self.write("in/merged-17.5.trace.json.gz", kineto(training() + training(pid=501)))
        self.assertEqual(self.files("in"), [(n, "unknown", [f"17.5-TP-{n}.trace.json.gz"]) for n in range(2)])

    def test_a_trace_and_its_gzip_count_once(self):
        for name in ("rank0.json", "rank0.json.gz"):
            self.write(f"in/{name}", kineto(training()))
        self.assertEqual(len(self.timeline("in", findings=["duplicate-source"]).events), len(training()))

    def test_ids_that_are_no_small_integers_are_numbered(self):
        ids = ["0x7f00", 2**60, "0x7f00", 5]
        marks = [{"ph": "b", "cat": "c", "name": "n", "id": id, "pid": 500, "tid": 1, "ts": 900} for id in ids]
        for rank in range(2):
            self.write(f"in/rank{rank}.json", kineto(training(range(9)) + marks))
        found = [event["id"] - SCOPE for event in self.timeline_by_every_route("in").events[-4:]]
        self.assertEqual(found, [9 * 10**9, 9 * 10**9 + 1, 9 * 10**9, 5])
