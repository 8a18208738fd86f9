"""Re-saved files are read like clean ones; torn files are refused, or salvaged; limits are named."""

import csv
import gzip
import io
import json
import re
import resource

import profiles as p
import v3_runs
from support import TESTDATA, Case

SAMPLES = [
    "rocprof-v1/results_rank0.csv",
    "rocprof-v2/results_6300.csv",
    "mpi-2-ranks/rank0/node0/4100_counter_collection.csv",
    "mpi-2-ranks/rank0/node0/4100_kernel_trace.csv",
]


def save(rows, encoding="utf-8", before="", after="", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return (before + text.getvalue() + after).encode(encoding)


def decimal_commas(rows):
    return [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]


def known_headers(rows, change):
    counters = {"SQ_WAVES", "GRBM_COUNT", "FETCH_SIZE"}
    return [[name if name in counters else change(name) for name in rows[0]], *rows[1:]]


def padded(rows, *cells):
    return [*cells, *[""] * (len(rows[0]) - len(cells))]


RESAVES = {
    "BOM": lambda rows: save(rows, "utf-8-sig"),
    "UTF-16": lambda rows: save(rows, "utf-16"),
    "UTF-16, big-endian": lambda rows: save(rows, "utf-16-be", before="\ufeff"),
    "Excel's Unicode text": lambda rows: save(rows, "utf-16", delimiter="\t", lineterminator="\r\n"),
    "CRLF": lambda rows: save(rows, lineterminator="\r\n"),
    "CR": lambda rows: save(rows, lineterminator="\r"),
    "no last line end": lambda rows: save(rows)[:-1],
    "semicolons": lambda rows: save(rows, delimiter=";"),
    "tabs": lambda rows: save(rows, delimiter="\t"),
    "decimal commas": lambda rows: save(decimal_commas(rows), delimiter=";"),
    "quoted decimal commas": lambda rows: save(decimal_commas(rows)),
    "sep= line": lambda rows: save(rows, before="sep=;\n", delimiter=";"),
    "title": lambda rows: save(rows, before="Jacobi on MI300X, run 2\n\n"),
    "padded title": lambda rows: save([padded(rows, "Jacobi"), padded(rows), *rows]),
    "blank lines": lambda rows: save(rows, before="\n", lineterminator="\n\n"),
    "blank rows": lambda rows: save([*rows[:2], padded(rows), *rows[2:], padded(rows)]),
    "quoted numbers": lambda rows: save(rows, quoting=csv.QUOTE_ALL),
    "lower case": lambda rows: save(known_headers(rows, str.lower)),
    "upper case": lambda rows: save(known_headers(rows, str.upper)),
    "spaces around headers": lambda rows: save(known_headers(rows, " {} ".format)),
    "spaces in headers": lambda rows: save(known_headers(rows, lambda name: name.replace("_", " "))),
    "all at once": lambda rows: gzip.compress(
        save(decimal_commas(rows), "utf-16", "sep=;\r\nRun 2\r\n", "\r\n", delimiter=";", lineterminator="\r\n")
    ),
}


class Resaved(Case):
    def test_each_way_gives_the_clean_files_result(self):
        for sample in SAMPLES:
            original = (TESTDATA / sample).read_text()
            clean = self.merge(self.write(sample, original))
            for way, resave in RESAVES.items():
                with self.subTest(sample=sample, way=way):
                    path = self.write(sample, resave(list(csv.reader(original.splitlines()))))
                    self.assert_same_bytes(self.merge(path, findings=[]).data, clean.data)

    def test_large_file_by_every_route(self):
        rows = p.dispatches(1500, "A")
        rows[700].name = "核<𝛼; 1,5>"
        self.write("a.csv", RESAVES["all at once"](list(csv.reader(p.v2(rows).splitlines()))))
        table = self.merge_by_every_route("a.csv", findings=[])
        self.assert_same_rows(table.pick("Kernel_Name", "A"), [(d.name, d.counters["A"]) for d in rows])

    def test_row_of_totals_is_no_dispatch(self):
        for sample in SAMPLES:
            with self.subTest(sample):
                rows = list(csv.reader((TESTDATA / sample).read_text().splitlines()))
                sums = ["Total", *("99" if "Timestamp" in name or name == "sgpr" else "" for name in rows[0][1:])]
                self.refuse(self.write(sample, save([*rows, sums])), says=f":{len(rows) + 1}: .*totals")

    def test_numbers_of_agents(self):
        self.write("7_kernel_trace.csv", p.v3_kernels(p.dispatches(1)))
        rows = list(csv.reader(p.v3_agents({2: 2}).splitlines()))
        for separator, location in (",", "8,192"), (";", "8.192"), (",", " 8192"):
            rows[-1][rows[0].index("Location_Id")] = location
            self.write("7_agent_info.csv", save(rows, delimiter=separator))
            self.assertEqual(self.merge(".")["GPU_Address"], ["0000:20:00.0"])

    def test_merged_trace_with_its_keys_in_another_order(self):
        self.rocmerge(TESTDATA / "rocprof-v2", "-o", "merged.json")
        moved = dict(reversed(json.loads((self.dir / "merged.json").read_text()).items()))
        self.write("moved.json", json.dumps(moved))
        self.assertEqual(self.merge("moved.json").ints("Source_PID"), [6300] * 5 + [6301] * 5)
        self.write("far.json", json.dumps(moved | {"note": "x" * 300_000}))
        self.refuse("far.json", says='far.json.*"rocmerge" key was moved')

    def test_kernel_whose_formatted_name_is_null(self):
        process = v3_runs.Run(count=1).as_json()
        process["kernel_symbols"][0]["formatted_kernel_name"] = None
        self.assertEqual(self.merge(self.write("a.json", v3_runs.json_text(process)))["Kernel_Name"], ["_Z.kd"])

    def test_ambiguous_comma_is_named(self):
        self.write("a.csv", 'Dispatch_ID,Kernel_Name,A\n0,k,"1,234"\n')
        self.refuse("a.csv", says="a.csv:2: .*1,234")


class Torn(Case):
    def setUp(self):
        super().setUp()
        self.rows = p.dispatches(40, "AB")
        self.lines = p.v2(self.rows).splitlines(keepends=True)

    def assert_torn(self, lines, line, lost):
        """The file is refused at `line`, and --salvage keeps all dispatches but those with the ids in `lost`."""
        self.write("results_100.csv", "".join(lines))
        for env in [{}, {"ROCMERGE_BLOCK_SIZE": "300"}]:
            self.refuse("results_100.csv", "-j", 4, env=env, says=f"results_100.csv:{line}: .*--salvage")
        table = self.merge_by_every_route("results_100.csv", "--salvage", status=3, findings=["dropped-data"])
        kept = [(d.name, *d.counters.values()) for d in self.rows if d.id not in lost]
        self.assert_same_rows(table.pick("Kernel_Name", "A", "B"), kept)
        self.assertEqual(table.ints("Dispatch_ID"), list(range(len(kept))))
        self.assertIn(f"results_100.csv:{line}", table.stderr)

    def test_cut_between_cells(self):
        self.assert_torn([*self.lines[:40], self.lines[40][:20]], 41, {40})

    def test_cut_inside_a_name(self):
        self.assert_torn([*self.lines[:40], self.lines[40][:60]], 41, {40})

    def test_cut_inside_the_last_number(self):
        self.assert_torn([*self.lines[:40], self.lines[40][:-9]], 41, {40})

    def test_too_few_cells(self):
        self.lines[7] = self.lines[7].rsplit(",", 1)[0] + "\n"
        self.assert_torn(self.lines, 8, {7})

    def test_two_cells_short_is_not_taken_for_the_plugins_fault(self):
        self.lines = p.v1(self.rows).splitlines(keepends=True)
        self.lines[7] = self.lines[7].rsplit(",", 2)[0] + "\n"
        self.assert_torn(self.lines, 8, {7})

    def test_first_fault_wins_with_any_threads(self):
        for n in (7, 20, 39):
            self.lines[n] = self.lines[n].replace("\n", ",9\n")
        self.assert_torn(self.lines, 8, {7, 20, 39})

    def test_unclosed_quote_loses_only_its_row(self):
        self.lines[7] = self.lines[7][:55] + "\n"
        self.assert_torn(self.lines, 8, {7})

    def test_rows_cut_into_each_other(self):
        self.lines[7] = self.lines[7][:55]
        self.assert_torn(self.lines, 8, {7, 8})

    def test_run_of_nul(self):
        self.lines[7] = self.lines[7][:10] + "\0" * 500 + "\n"
        self.assert_torn(self.lines, 8, {7})

    def test_repeated_header(self):
        self.assert_torn([*self.lines[:7], self.lines[0], *self.lines[7:]], 8, set())

    def test_run_of_nul_before_the_header(self):
        self.write("good.csv", p.v2(p.dispatches(1, "AB", pid=101)))
        self.write("shared.csv", "\0" * 300 + "".join(self.lines))
        self.refuse(".", says="shared.csv:1: .*--salvage")

    def test_salvage_never_reads_rows_under_another_header(self):
        self.write("all.csv", "".join(self.lines) + p.v2(p.dispatches(3, "CD", pid=101)))
        table = self.merge_by_every_route("all.csv", "--salvage", status=3)
        self.assert_same_rows(list(filter(None, table["A"])), [d.counters["A"] for d in self.rows])

    def test_line_numbers_count_crlf_once(self):
        self.lines[7] = "1,2\n"
        self.assert_torn([line.replace("\n", "\r\n") for line in self.lines], 8, {7})

    def test_salvage_keeps_the_whole_rows_of_a_long_dispatch(self):
        self.write("a.csv", p.v3_counters(self.rows)[:-50])
        table = self.merge_by_every_route("a.csv", "--salvage", status=3)
        self.assertEqual((len(table), table.pick("A", "B")[-1]), (40, (self.rows[-1].counters["A"], "")))

    def test_counter_names_without_their_values(self):
        self.write("a.csv", p.compute_long(self.rows).replace("Counter_Value", "Other"))
        self.assertEqual(self.merge("a.csv")["Kernel_Name"], [d.name for d in self.rows])

    def test_a_torn_event_and_a_later_cut_are_two_places_on_any_route(self):
        event = '{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1},\n'
        self.write("t.json", '{"traceEvents":[' + event + event.replace(":1,", ":?,") + event * 20)
        table = self.merge_by_every_route("t.json", "--salvage", status=3)
        self.assertEqual(len(table), 21)
        self.assertIn("2 places dropped", table.stderr)

    def test_salvage_stops_at_another_header_wherever_a_block_ends(self):
        torn = '9,"an unclosed quote\n'
        other = p.v2(p.dispatches(30, ["B", "A"], pid=200))
        self.write("a.csv", p.v2(p.dispatches(3, ["A", "B"])) + torn + other)
        for size in range(300, 1100, 37):
            table = self.merge("a.csv", "--salvage", status=3, env={"ROCMERGE_BLOCK_SIZE": str(size)})
            self.assertEqual(table["PID"], ["100"] * 3, size)

    def test_salvage_of_a_whole_file_is_no_loss(self):
        self.write("a.csv", "".join(self.lines))
        self.assertEqual(len(self.merge("a.csv", "--salvage", findings=[])), 40)


class Limits(Case):
    def write_wide(self, columns):
        names = "".join(f",C{n}" for n in range(columns - 2))
        self.write("a.csv", f"Dispatch_ID,Kernel_Name{names}\n0,k{',1' * (columns - 3)},7\n")

    def test_thousands_of_columns(self):
        self.write_wide(65000)
        self.assertEqual(self.merge("a.csv")["C64997"], ["7"])

    def test_too_many_columns(self):
        self.write_wide(65537)
        self.refuse("a.csv", says="a.csv.*65,536 columns")

    def test_record_of_megabytes(self):
        self.write("a.csv", f'Dispatch_ID,Kernel_Name\n0,"{"k" * 3_000_000}"\n1,"j"\n')
        self.assertEqual([len(name) for name in self.merge("a.csv")["Kernel_Name"]], [3_000_000, 1])

    def test_record_too_long(self):
        self.write("a.csv.gz", f'Dispatch_ID,Kernel_Name\n0,"j"\n1,"{"k" * (65 << 20)}"\n')
        self.refuse("a.csv.gz", says="a.csv.gz:3: .*64 MiB")

    def test_open_files_never_limit_a_stack(self):
        for pid in range(1, 301):
            self.write(f"in/results_{pid}.csv{'.gz' * (pid % 2)}", p.v2(p.dispatches(2, "A", pid=pid)))
        table = self.merge("in", "-j", 16, limits={resource.RLIMIT_NOFILE: 64})
        self.assert_same_rows(table.ints("Source_PID"), [pid for pid in range(1, 301) for _ in range(2)])

    def test_open_files_never_limit_a_join(self):
        passes = [p.dispatches(20, [f"C{n}"], pid=n) for n in range(1, 101)]
        for n, rows in enumerate(passes, 1):
            self.write(f"in/pmc_{n}/{n}_counter_collection.csv{'.gz' * (n % 2)}", p.v3_counters(rows))
        table = self.merge("in", "-j", 16, limits={resource.RLIMIT_NOFILE: 32}, env={"ROCMERGE_BLOCK_SIZE": "500"})
        for n, rows in enumerate(passes, 1):
            self.assertEqual(table[f"C{n}"], [d.counters[f"C{n}"] for d in rows])

    def test_open_files_never_limit_a_deep_folder(self):
        self.write("in/" + "d/" * 100 + "a.csv", p.v2(p.dispatches(1)))
        self.assertEqual(len(self.merge("in", limits={resource.RLIMIT_NOFILE: 32})), 1)


class GroupedDigits(Case):
    def test_a_point_in_a_column_of_integers_groups_thousands(self):
        header = "Dispatch_ID;Kernel_Name;SQ_WAVES;Grid_Size;LDS_Per_Workgroup"
        self.write("a.csv", f"{header}\n0;k;3564.500000;1.024;2.048\n")
        found = self.merge("a.csv").pick("SQ_WAVES", "Grid_Size", "LDS_Per_Workgroup")
        self.assertEqual(found, [("3564.500000", "1024", "2048")])
