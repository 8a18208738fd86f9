"""A small file of each format, cut at every byte, gives an error or whole records, with and without --salvage."""

import gzip
import io

import pftrace
import profiles as p
import traces as t
import v3_runs
from support import FAULTS, SANITIZED, THOROUGH, Case, Table

DONE, FAILED, DONE_IN_DOUBT = 0, 1, 3
COLUMNS = "Kernel_Name", "Start_Timestamp", "End_Timestamp"


def line_ends(data):
    """Where a cut leaves a table that is whole, only shorter."""
    return {n + after for n, byte in enumerate(data) if byte == ord("\n") for after in (0, 1)}


class Cuts(Case):
    def setUp(self):
        super().setUp()
        self.rows = p.dispatches(3, "A")
        self.expected = [(d.name, str(d.start), str(d.end), d.counters["A"]) for d in self.rows]

    def merge_cuts(self, name, data, mode, lengths):
        """For each length: the status, the last message, and the output or None."""
        self.write(name, data)
        results = io.BytesIO(self.rocmerge(name, "out.csv", mode, *lengths, program=FAULTS / "merge_cuts").stdout)
        for length in lengths:
            status, said, written = map(int, results.readline().split())
            yield length, status, results.read(said).decode(), results.read(written) if written >= 0 else None
        self.assertEqual([path.name for path in self.dir.iterdir()], [name])

    def assert_cuts(self, name, data, expected, columns=COLUMNS, unnoticed=(), lengths=None, salvages=True):
        """Only a cut in `unnoticed` may lose records in silence. Each record that is kept is one of `expected`."""
        lengths = set(lengths or range(len(data)))
        lengths = sorted({n for n in lengths if THOROUGH or not SANITIZED or n % 7 == 0} | {len(data)}, reverse=True)
        for mode in "strict", "salvage":
            counts = {}
            for length, status, message, output in self.merge_cuts(name, data, mode, lengths):
                note = f"{mode}, {length} of {len(data)} bytes: {message}"
                self.assertIn(status, [DONE, FAILED, *[DONE_IN_DOUBT] * (mode == "salvage")], note)
                self.assertEqual(output is None, status == FAILED, note)
                if status == FAILED:
                    self.assertRegex(message, f"{name}|no dispatches|no records", note)
                    continue
                found = Table(output).pick(*columns)
                counts[length] = len(found)
                self.assertEqual(found, [row for row in expected if row in found], note)
                if status == DONE and length not in unnoticed:
                    self.assertEqual(found, expected, note)
            self.assertEqual(counts[len(data)], len(expected))
        if salvages:
            self.assertEqual(set(counts.values()), set(range(1, len(expected) + 1)))

    def assert_table(self, name, text, columns=(*COLUMNS, "A"), padded=False, encoding="ascii"):
        """A cut in a row's last cell shows only if that is `padded` to as many decimals as in the row above."""
        header, *rows = text.splitlines()
        unnoticed, blind = line_ends(text.encode()), set()
        for n, row in enumerate(rows):
            start = len("\n".join([header, *rows[:n]])) + 1
            if not n or not padded:
                blind |= set(range(start + row.rindex(",") + 1, start + len(row)))
        unnoticed, blind = ({len(text[:n].encode(encoding)) for n in cuts} for cuts in (unnoticed, blind))
        data, expected = text.encode(encoding), [row[: len(columns)] for row in self.expected]
        self.assert_cuts(name, data, expected, columns, unnoticed, set(range(len(data))) - blind)
        self.assert_cuts(name, data, [row[:3] for row in expected], COLUMNS, blind, blind, salvages=False)

    def test_v1(self):
        self.assert_table("results.csv", p.v1(self.rows))

    def test_v2(self):
        self.assert_table("results_100.csv", p.v2(self.rows), padded=True)

    def test_v3_counters(self):
        text = p.v3_counters(self.rows).encode()
        self.assert_cuts("100_counter_collection.csv", text, self.expected, (*COLUMNS, "A"), line_ends(text))

    def test_v3_kernels(self):
        self.assert_table("100_kernel_trace.csv", p.v3_kernels(self.rows), COLUMNS)

    def test_utf16(self):
        self.assert_table("results_100.csv", p.v2(self.rows), padded=True, encoding="utf-16")

    def test_gzip(self):
        self.assert_cuts("results_100.csv.gz", gzip.compress(p.v2(self.rows).encode()), self.expected, (*COLUMNS, "A"))

    def kernels(self):
        events = [t.span(f"k{n}", 10 * n, 5, "kernel", 0, 7, device=0) for n in range(3)]
        return events, [(f"k{n}", str(t.absolute(10 * n)), str(t.absolute(10 * n + 5))) for n in range(3)]

    def test_chrome_trace(self):
        events, expected = self.kernels()
        self.assert_cuts("a.pt.trace.json", t.kineto(events, 0).encode(), expected)

    def test_rocprofv3_json(self):
        run = v3_runs.Run(count=2, counts=False)
        process = run.as_json()
        process["agents"] = [{key: agent[key] for key in ("id", "type", "node_id")} for agent in process["agents"]]
        process |= {"counters": [], "buffer_records": {"kernel_dispatch": process["buffer_records"]["kernel_dispatch"]}}
        self.assert_cuts("4100_results.json", v3_runs.json_text(process).encode(), self.dispatches_of(run))

    def dispatches_of(self, run):
        return [
            (v3_runs.KERNELS[d["kernel"]][0].replace("=", "'="), str(d["start"]), str(d["end"])) for d in run.dispatches
        ]

    def test_rocpd(self):
        """SQLite reads whole pages, so past the header it is cut around their ends and at a prime stride."""
        run = v3_runs.Run(count=3)
        data = run.write_rocpd(self.scratch / "whole.db").read_bytes()
        near = [end + step for end in range(4096, len(data), 4096) for step in (-1, 0, 1)]
        lengths = [*range(128), *near, *range(0, len(data), 7 if THOROUGH else 499)]
        self.assert_cuts("4100_results.db", data, self.dispatches_of(run), lengths=lengths, salvages=False)

    def test_perfetto(self):
        """A trace has no end mark, so a cut between packets leaves a shorter trace."""
        job = pftrace.job(launches=2)
        ends = {len(b"".join(job.packets[:n])) for n in range(len(job.packets))}
        times = [pftrace.BOOT + 900 + 1000 * n for n in (1, 2)]
        expected = [(f"gemm{n}", str(at), str(at + 500 + n)) for n, at in enumerate(times, 1)]
        self.assert_cuts("perfetto-trace-700.proto", bytes(job), expected, unnoticed=ends)

    def merged(self, name):
        self.rocmerge(self.write(self.scratch / "results_100.csv", p.v2(self.rows)), "-o", self.scratch / name)
        return (self.scratch / name).read_bytes()

    def test_merged_table(self):
        self.assert_table("merged.csv", self.merged("merged.csv").decode())

    def test_merged_trace(self):
        self.assert_cuts("merged.json", self.merged("merged.json"), self.expected, (*COLUMNS, "A"))

    def test_merged_perfetto_trace(self):
        data = self.merged("merged.pftrace")
        self.assert_cuts("merged.pftrace", data, [row[:3] for row in self.expected], salvages=False)
