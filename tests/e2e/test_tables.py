"""--table and --native, and the columns, ids and text of a table."""

import random
import re

import profiles as p
from support import SCOPE, SOURCE_COLUMNS, Case, Table

# For each table: a rocprofv3 file's kind, its header, a row, and cells that must come out.
KINDS = {
    "api": ("hsa_api_trace", p.V3_API, '"HSA_CORE_API","hsa_init",{pid},9,7,100,130', {"TID": "9"}),
    "markers": ("marker_api_trace", p.V3_API, '"MARKER_CORE_API","a, b",{pid},9,7,100,130', {"Function": "a, b"}),
    "copies": (
        "memory_copy_trace",
        "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp",
        '"MEMORY_COPY","HOST_TO_DEVICE",4,"Agent 0","Agent 2",7,100,130',
        {"Direction": "HOST_TO_DEVICE", "Stream_ID": "4", "Source_Agent_Id": "Agent 0", "DurationNs": "30"},
    ),
    "allocations": (
        "memory_allocation_trace",
        "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,End_Timestamp",
        '"MEMORY_ALLOCATION","MEMORY_ALLOCATION_ALLOCATE","Agent 2",1024,"0x00007ffb2635",7,100,130',
        {"Allocation_Size": "1024", "Address": "0x00007ffb2635"},
    ),
    "scratch": (
        "scratch_memory_trace",
        "Kind,Operation,Agent_Id,Queue_Id,Thread_Id,Alloc_Flags,Start_Timestamp,End_Timestamp",
        '"SCRATCH_MEMORY","SCRATCH_MEMORY_ALLOC","Agent 2",1,9,2,100,130',
        {"Alloc_Flags": "2", "Queue_ID": "1", "DurationNs": "30"},
    ),
    "samples": (
        "pc_sampling_host_trap",
        "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id",
        '100,18446744073709551615,3,"v_add_f32 v0, v1, v2","",7',
        {"Exec_Mask": str(2**64 - 1), "Instruction": "v_add_f32 v0, v1, v2", "Source_Dispatch_ID": "3"},
    ),
    "agents": ("agent_info", p.V3_AGENTS, '2,2,"GPU",0,1216,8192,0,5002,"gfx942","MI300X"', {"Gpu_Id": "5002"}),
}


def write_every_kind(case):
    for pid in (100, 101):
        case.write(f"in/node0/{pid}_kernel_trace.csv", p.v3_kernels(p.dispatches(2, pid=pid)))
        for kind, header, row, _ in KINDS.values():
            case.write(f"in/node0/{pid}_{kind}.csv", p.v3_lines(header, [row.format(pid=pid)]))


class Tables(Case):
    def test_each_kind_of_record_has_a_table(self):
        write_every_kind(self)
        for name, (kind, header, _, cells) in KINDS.items():
            with self.subTest(name):
                table = self.merge("in", "--table", name, findings=[])
                self.assertEqual(table.pick(*cells), [tuple(cells.values())] * 2)
                self.assertEqual(table["Source_File"], [f"node0/{pid}_{kind}.csv" for pid in (100, 101)])
                if "Correlation_Id" in header:
                    self.assertEqual(table.ints("Correlation_ID"), [7, SCOPE + 7])

    def test_tables_not_written_are_named(self):
        write_every_kind(self)
        closing = self.merge("in").stderr.splitlines()[-1]
        self.assertLessEqual(set(KINDS), set(re.findall(r"--table (\w+)", closing)))

    def test_absent_table_fails_and_names_those_present(self):
        self.write("a.csv", p.v2(p.dispatches(1)))
        self.refuse("a.csv", "-t", "copies", says="no .*copies.*dispatches")

    def test_events_is_the_default_without_kernels(self):
        self.write("100_hip_api_trace.csv", p.v3_api(p.dispatches(2)))
        table = self.merge(".")
        self.assertEqual(table.header[:3], ["Event_ID", "Category", "Name"])
        self.assertEqual(table.pick("Event_ID", "Name", "DurationNs"), [(n, "hipLaunchKernel", "100") for n in "01"])

    def test_counters_is_dispatches_unpivoted(self):
        self.write("in/rank0.csv", p.v2(first := p.dispatches(3, ["A", "B"])))
        self.write("in/rank1.csv", p.v3_counters(second := p.dispatches(2, ["B", "C"], pid=101)))
        table = self.merge_by_every_route("in", "-t", "counters")
        expected = [(str(n), d.name, *cell) for n, d in enumerate(first + second) for cell in d.counters.items()]
        self.assertEqual(table.pick("Dispatch_ID", "Kernel_Name", "Counter_Name", "Counter_Value"), expected)
        self.assertEqual(table.header[-6:], SOURCE_COLUMNS)


class Native(Case):
    def test_v1_keeps_its_names_and_is_renumbered(self):
        texts = [p.v1(p.dispatches(2, ["A"], pid=pid)) for pid in (100, 101)]
        for rank, text in enumerate(texts):
            self.write(f"in/rank{rank}.csv", text)
        table, inputs = self.merge_by_every_route("in", "--native"), [Table(text.encode()) for text in texts]
        self.assertEqual(table.header, inputs[0].header + SOURCE_COLUMNS)
        self.assertEqual(table.ints("Index"), [0, 1, 2, 3])
        self.assertEqual(table.without("Index", *SOURCE_COLUMNS), [r for t in inputs for r in t.without("Index")])

    def test_long_counters_stay_long(self):
        for pid in (100, 101):
            self.write(f"in/{pid}_counter_collection.csv", p.v3_counters(p.dispatches(2, ["A", "B"], pid=pid)))
        table = self.merge_by_every_route("in", "--native")
        others = p.V3_COUNTERS.replace("Dispatch_Id,", "").split(",")
        self.assertEqual(table.header, ["Dispatch_Id", *others, *SOURCE_COLUMNS])
        self.assertEqual(table.pick("Dispatch_Id", "Counter_Name"), [(n, c) for n in "0123" for c in "AB"])

    def test_rows_of_a_dispatch_share_its_id_however_far_apart(self):
        for pid in (100, 101):
            rows = p.dispatches(2, "A", pid=pid) + p.dispatches(2, "B", pid=pid)
            self.write(f"in/{pid}_counter_collection.csv", p.v3_counters(rows))
        self.assertEqual(self.merge_by_every_route("in", "--native")["Dispatch_Id"], list("01012323"))


class Columns(Case):
    def test_are_matched_by_name_and_ordered_as_first_seen(self):
        self.write("rank0.csv", "Kernel_Name,Dispatch_ID,B,A\nk,5,1,2\n")
        self.write("rank1.csv", "Dispatch_ID,C,A,Kernel_Name\n5,3,4,j\n")
        table = self.merge(".")
        self.assertEqual(table.header, ["Dispatch_ID", "Kernel_Name", "B", "A", "C", *SOURCE_COLUMNS])
        self.assertEqual([row[:5] for row in table.cells], [["0", "k", "1", "2", ""], ["1", "j", "", "4", "3"]])

    def test_repeated_name_matches_by_occurrence(self):
        self.write("rank0.csv", "Dispatch_ID,Kernel_Name,A,B,A\n0,k,1,2,3\n")
        self.write("rank1.csv", "Dispatch_ID,Kernel_Name,A,A,B\n0,k,4,5,6\n")
        self.assertEqual([row[2:-6] for row in self.merge(".").cells], [["1", "2", "3"], ["4", "6", "5"]])

    def test_pandas_index_is_dropped(self):
        self.write("rank0.csv", ",Dispatch_ID,Kernel_Name,A\n0,7,k,1\n")
        self.write("rank1.csv", "Unnamed: 0,Dispatch_ID,Kernel_Name,A\n0,8,k,2\n")
        table = self.merge(".")
        self.assertEqual(table.header, ["Dispatch_ID", "Kernel_Name", "A", *SOURCE_COLUMNS])
        self.assertEqual(table.pick("A", "Source_Dispatch_ID"), [("1", "7"), ("2", "8")])

    def test_values_are_copied_exactly(self):
        values = ["18446744073709551617", "0.10000000000000000001", "1.500000", "1e-320", "-0", "007", "nan", ""]
        self.write("a.csv", p.lines("Dispatch_ID,Kernel_Name,A", [f"{n},k,{v}" for n, v in enumerate(values)]))
        self.assertEqual(self.merge_by_every_route("a.csv")["A"], values)


class Pivots(Case):
    def assert_pivots(self, rows, names):
        table = self.merge_by_every_route("in", findings=[])
        expected = [(str(d.id), d.name, str(d.end), *(d.counters.get(name, "") for name in names)) for d in rows]
        self.assert_same_rows(table.pick("Source_Dispatch_ID", "Kernel_Name", "End_Timestamp", *names), expected)

    def test_rows_follow_first_appearance_in_any_order(self):
        rows = p.dispatches(400, "ABC")
        orders = [list.reverse, random.Random(1).shuffle, lambda lines: lines.sort(key=lambda s: s.split(",")[-4])]
        for reorder in orders:
            text = p.reordered(p.v3_counters(rows), reorder)
            self.write("in/100_counter_collection.csv", text)
            self.assert_pivots([rows[n - 1] for n in dict.fromkeys(Table(text.encode()).ints("Dispatch_Id"))], "ABC")

    def test_rows_follow_the_kernel_trace(self):
        rows = p.dispatches(400, "AB")
        self.write("in/100_counter_collection.csv", p.v3_counters(rows))
        random.Random(2).shuffle(rows)
        self.write("in/100_kernel_trace.csv", p.v3_kernels(rows))
        self.assert_pivots(rows, "AB")

    def test_counter_named_only_deep_in_the_file(self):
        rows = p.dispatches(3000, "A")
        rows[1500].counters["LATE"] = "7"
        self.write("in/100_counter_collection.csv", p.v3_counters(rows))
        self.assert_pivots(rows, ["A", "LATE"])
        self.assertRegex(self.merge("in", "-v").stderr, "again|survey")

    def test_different_counters_on_different_calls(self):
        rows = p.dispatches(30, "ABC")
        for d in rows:
            del d.counters["ABC"[d.id % 3]]
        self.write("in/100_counter_collection.csv", p.v3_counters(rows))
        self.assert_pivots(rows, "ABC")

    def test_dispatches_in_only_one_of_the_two_files_are_kept(self):
        rows = p.dispatches(9, "A")
        rows[2].counters.clear()
        self.write("in/100_counter_collection.csv", p.v3_counters(rows))
        self.write("in/100_kernel_trace.csv", p.v3_kernels(rows[:4] + rows[5:]))
        found = self.merge_by_every_route("in").pick("Source_Dispatch_ID", "A")
        self.assertEqual(sorted(found), [(str(d.id), d.counters.get("A", "")) for d in rows])

    def test_counter_given_twice_keeps_both_values(self):
        self.write("in/100_counter_collection.csv", p.v3_counters(rows := p.dispatches(1, "AB")).replace('"B"', '"A"'))
        table = self.merge_by_every_route("in", "-t", "counters")
        self.assertEqual(table.pick("Counter_Name", "Counter_Value"), [("A", v) for v in rows[0].counters.values()])

    def test_kernels_of_one_graph_launch_stay_apart(self):
        rows = p.dispatches(6, "A")
        for d in rows:
            d.correlation, d.name = 5, "k"
        self.write("in/100_counter_collection.csv", p.v3_counters(rows))
        self.write("in/100_kernel_trace.csv", p.v3_kernels(rows))
        self.assert_pivots(rows, "A")


class Ids(Case):
    def test_links_hold_within_a_source_and_never_cross(self):
        for pid in (100, 101, 102):
            self.write(f"in/{pid}_kernel_trace.csv", p.v3_kernels(rows := p.dispatches(3, pid=pid)))
            self.write(f"in/{pid}_hip_api_trace.csv", p.v3_api(rows))
        table, correlations = self.merge("in"), [source * SCOPE + d.correlation for source in range(3) for d in rows]
        self.assertEqual(table.ints("Correlation_ID"), correlations)
        self.assertEqual(self.merge("in", "-t", "api").ints("Correlation_ID"), correlations)
        self.assertEqual(table.ints("Kernel_ID"), [s * SCOPE + p.kernel_id(d) for s in range(3) for d in rows])

    def test_zero_stays_and_odd_ids_are_numbered(self):
        rows, first = p.dispatches(6), 9 * 10**9
        for d, correlation in zip(rows, [0, 2**63 + 5, "abc", first - 1, 2**63 + 5, first], strict=True):
            d.correlation = correlation
        for rank in range(2):
            self.write(f"in/rank{rank}.csv", p.v2(rows).replace(",100,", f",{100 + rank},"))
        local = [first, first + 1, first - 1, first, first + 2]
        expected = [0, *local, 0, *(SCOPE + n for n in local)]
        self.assertEqual(self.merge_by_every_route("in").ints("Correlation_ID"), expected)


class Gpus(Case):
    def write_process(self, host, pid, agent, gpus):
        self.write(f"in/{host}/{pid}_kernel_trace.csv", p.v3_kernels(p.dispatches(1, pid=pid, gpu=agent)))
        self.write(f"in/{host}/{pid}_agent_info.csv", p.v3_agents(gpus))

    def test_position_by_node_id(self):
        self.write_process("a", 100, agent=2, gpus={2: 9, 3: 4, 4: 6})
        self.assertEqual(self.merge("in").pick("GPU_ID", "Agent_Id"), [("2", "Agent 2")])

    def test_masked_processes_pool_the_agents_of_their_host(self):
        self.write_process("a", 100, agent=2, gpus={2: 8})
        self.write_process("a", 101, agent=2, gpus={2: 5})
        self.write_process("b", 102, agent=2, gpus={2: 8})
        self.assertEqual(self.merge("in").ints("GPU_ID"), [1, 0, 0])
        self.assertEqual(self.merge("in", "--host", "a").ints("GPU_ID"), [1, 0])

    def test_each_spelling_of_an_agent(self):
        self.write("in/100_agent_info.csv", p.v3_agents({2: 2, 3: 3}))
        for spelling in ["3", '"Agent 3"', '"GPU 1"']:
            self.write("in/100_kernel_trace.csv", p.v3_kernels(p.dispatches(1)).replace('"Agent 2"', spelling))
            self.assertEqual(self.merge("in").pick("GPU_ID", "Agent_Id"), [("1", spelling.strip('"'))])


class Text(Case):
    RISKY = ["=1+1", "+cmd", "-x", "@SUM(A1)", "\tx", "\rx", "'=1", "''@a"]
    SAFE = ["'quoted'", "a=b", 'say "hi"', "two\nlines", "a\r\nb", "é, 核", " padded ", "x" * 5160]

    def setUp(self):
        super().setUp()
        rows = [f"{n},{p.quote(name)}" for n, name in enumerate(self.RISKY + self.SAFE)]
        self.write("a.csv", p.lines("Dispatch_ID,Kernel_Name", rows))

    def test_formulas_are_guarded(self):
        self.assertEqual(self.merge_by_every_route("a.csv")["Kernel_Name"], ["'" + s for s in self.RISKY] + self.SAFE)

    def test_column_names_are_guarded(self):
        self.write("b.csv", "Dispatch_ID,Kernel_Name,=A\n0,k,-1\n")
        self.assertEqual(self.merge("b.csv")["'=A"], ["-1"])

    def test_raw_text_is_not_guarded(self):
        self.assertEqual(self.merge("a.csv", "--raw-text")["Kernel_Name"], self.RISKY + self.SAFE)

    def test_guard_comes_off_when_an_output_is_read(self):
        self.write("merged.csv", merged := self.merge("a.csv").data)
        self.assertEqual(self.merge("merged.csv", "--raw-text")["Kernel_Name"], self.RISKY + self.SAFE)
        self.assertEqual(self.merge("merged.csv").data, merged)

    def test_only_text_is_quoted(self):
        self.write("b.csv", '\ufeff"Dispatch_ID","Kernel_Name","A","B,C",D\r\n"3",k,"-1.5",0x1f,\r\n')
        self.assertEqual(
            self.merge("b.csv").data.decode(),
            f'Dispatch_ID,Kernel_Name,A,"B,C",D,{",".join(SOURCE_COLUMNS)}\n'
            '0,"k",-1.5,"0x1f",,0,"unknown",-1,-1,"b.csv",3\n',
        )

    def test_bytes_that_are_not_utf_8_are_kept(self):
        self.write("b.csv", b'Dispatch_ID,Kernel_Name\n0,"k\xff"\n')
        self.assertIn(b'"k\xff"', self.merge("b.csv").data)
