"""The merged timeline, and converting between tables and timelines."""

import json

import profiles
from perfetto import IMPORT_ERRORS, needs_perfetto, query
from support import SCOPE, SOURCE_COLUMNS
from traces import RECORDED, TraceCase, absolute, arrow, essence, kineto, launch, read_trace, span, training


def overlapping():
    return kineto([event for n in range(4) for event in launch(f"k{n}", 10 + 3 * n, 50 + 8 * n, 20, n + 1, stream=0)])


class Lanes(TraceCase):
    def test_lanes_are_distinct_named_and_ordered(self):
        unused = {"ph": "M", "name": "process_name", "pid": 5, "tid": 0, "args": {"name": "never used"}}
        for rank in range(2):
            events = [*launch("k", 1, 5, 1, 1, gpu=3), *training(gpu=1), unused]
            self.write(f"in/node0_500.{rank}.pt.trace.json", kineto(events, rank=rank))
        merged = self.timeline("in")
        names = {1: "GPU 3", 2: "CPU", 3: "GPU 1"}
        self.assertEqual(
            merged.lanes(), {1000 * r + k: f"rank {r} (node0) {names[k]}" for r in range(2) for k in names}
        )
        self.assertEqual(merged.lanes(arg="source"), {1000 * r + k: r for r in range(2) for k in names})
        order = merged.lanes("process_sort_index", "sort_index")
        self.assertEqual(sorted(order, key=order.get), [2, 3, 1, 1002, 1003, 1001])
        self.assertEqual(list(merged.top), ["rocmerge", "baseTimeNanoseconds", "traceEvents"])
        self.assertEqual(merged.data.count(b'\n{"ph"'), len(merged.top["traceEvents"]))

    def test_process_1_is_not_gpu_1(self):
        self.write("t.json", kineto([span("op", 0, 1, pid=1, tid=1), *launch("k", 1, 5, 1, 1, pid=1, gpu=1, stream=1)]))
        merged = self.timeline("t.json")
        self.assertEqual([event["pid"] for event in merged.events], [1, 2, 2, 1, 1])
        self.assertEqual(merged.lanes(), {1: "pid 1 CPU", 2: "pid 1 GPU 1"})

    def test_odd_tids_become_distinct_positive_numbers(self):
        tids = [0, -3, "stream 7", "", 2**40, 12, "12"]
        self.write("t.json", kineto([span("op", n, 1, tid=tid) for n, tid in enumerate(tids)]))
        found = [event["tid"] for event in self.timeline("t.json").slices]
        self.assertEqual((len(set(found)), found[-2:]), (6, [12, 12]))
        self.assertTrue(all(0 < tid < 2**31 for tid in found))

    def test_overlapping_kernels_move_with_their_arrows(self):
        self.write("t.json", overlapping())
        merged = self.timeline_by_every_route("t.json")
        tids = [event["tid"] for event in merged.slices if event["cat"] == "kernel"]
        self.assertEqual((len(set(tids[:3])), tids[3]), (3, tids[0]))
        self.assertEqual([event["tid"] for event in merged.flows if event["ph"] == "f"], tids)

    @needs_perfetto
    def test_perfetto_keeps_overlapping_kernels(self):
        self.write("t.json", overlapping())
        targets = "select name from flow join slice on slice.id = slice_in order by ts"
        found = query(self.timeline("t.json").path, targets, IMPORT_ERRORS)
        self.assertEqual(found, [[(f"k{n}",) for n in range(4)], []])

    def test_an_arrow_before_its_slice_moves_behind_it(self):
        kernel = span("k", 5, 1, "kernel", 2, 0, device=2)
        self.write("t.json", kineto([span("op", 0, 1), arrow("f", 1, kernel), kernel]))
        _, moved, end = self.timeline("t.json").events
        self.assertEqual((end["pid"], end["tid"]), (moved["pid"], moved["tid"]))

    def test_no_environment_or_command_line_is_copied(self):
        secret = "planted-marker"
        extra = {"ph": "M", "name": "metadata", "pid": 500, "args": {"Argv": secret}}
        text = kineto(
            [*training(), extra], rank=0, environment={"TOKEN": secret}, otherData={"CMD": secret}, traceName=secret
        )
        self.write("t.json", text.replace('"backend"', f'"env": "{secret}", "backend"'))
        merged = self.timeline("t.json", "-v")
        self.assertEqual(
            merged.sources[0]["metadata"], {"schemaVersion": 1, "distributedInfo": {"backend": "nccl", "rank": 0}}
        )
        self.assertNotIn(secret, merged.data.decode() + merged.stderr + json.dumps(merged.report))
        self.assertNotIn(secret.encode(), self.merge("t.json").data)


class Composing(TraceCase):
    def test_merged_shares_merge_to_the_same_bytes(self):
        whole = self.timeline(RECORDED / "graph-launch").data
        self.rocmerge(RECORDED / "graph-launch", "--rank", "0,3", "-o", "a.json.gz")
        self.rocmerge(RECORDED / "graph-launch", "--rank", "1-2", "-o", "b.json")
        self.assert_same_bytes(self.timeline_by_every_route(".").data, whole)

    def test_many_sources_in_one_gzipped_trace(self):
        for rank in range(12):
            self.write(f"in/rank{rank}.json", kineto(training(pid=500 + rank)))
        self.rocmerge("in", "-o", "all.json.gz")
        again = self.timeline_by_every_route("all.json.gz")
        self.assert_same_bytes(again.data, read_trace(self.dir / "all.json.gz").data)

    def test_ids_are_scoped_afresh(self):
        for rank in range(2):
            self.write(f"n{rank}/rank{rank}.json", kineto(training(pid=500 + rank)))
            self.rocmerge(f"n{rank}", "-o", f"part{rank}.json")
        merged = self.timeline("part1.json", "part0.json")
        recorded = read_trace(self.dir / "n1/rank1.json").events
        self.assertEqual([essence(e) for e in merged.events if e["source"] == 1], [essence(e, 1) for e in recorded])

    def test_rerun_inside_the_folder(self):
        self.write("in/rank0.json", kineto(training()))
        self.rocmerge("in", "-o", "in/other.json")
        self.rocmerge("in", "-o", "in/all.json")
        self.assertEqual((self.dir / "in/all.json").read_bytes(), (self.dir / "in/other.json").read_bytes())
        self.rocmerge("in", "-o", "in/rank0.json", status=1)

    def test_a_timeline_gives_the_events_of_its_inputs(self):
        self.rocmerge(RECORDED / "graph-launch", "-o", "all.json")
        columns = "Category", "Name", "Start_Timestamp", "DurationNs", "GPU_ID", "Stream_ID", "Correlation_ID", "Args"
        self.assertEqual(self.merge("all.json").pick(*columns), self.merge(RECORDED / "graph-launch").pick(*columns))

    def test_a_later_format_is_refused(self):
        self.write("t.json", '{"rocmerge": {"format": 2, "sources": []}, "traceEvents": []}')
        self.refuse_timeline("t.json", says="later version")


class Converting(TraceCase):
    def write_rocprof(self):
        for pid in (100, 101):
            rows = profiles.dispatches(4, ["SQ_WAVES"], pid=pid)
            self.write(f"in/n1/{pid}_kernel_trace.csv", profiles.v3_kernels(rows))
            self.write(f"in/n1/{pid}_counter_collection.csv", profiles.v3_counters(rows))
            self.write(f"in/n1/{pid}_hip_api_trace.csv", profiles.v3_api(rows[1:]))
        return rows

    def test_csv_becomes_a_timeline_with_launch_arrows(self):
        rows = self.write_rocprof()
        merged = self.timeline_by_every_route("in", findings=[])
        kernels = [e for e in merged.slices if e["cat"] == "kernel" and e["source"] == 1]
        self.assertEqual(
            [
                (e["name"], e["time"], e["length"], str(e["args"]["SQ_WAVES"]), e["args"]["correlation"])
                for e in kernels
            ],
            [(d.name, d.start, d.end - d.start, d.counters["SQ_WAVES"], SCOPE + d.correlation) for d in rows],
        )
        self.assertEqual((len(merged.names("hip_api")), len(merged.flows), merged.dangling()), (6, 12, []))

    def test_a_timeline_made_from_csv_gives_its_dispatches_back(self):
        self.write_rocprof()
        self.rocmerge("in", "-o", "all.json")
        direct, again = self.merge("in"), self.merge("all.json", "-t", "dispatches")
        self.assertEqual(again.without("Source_File"), direct.without("Source_File"))

    def test_rows_without_time_are_reported(self):
        self.write("in/a.csv", profiles.v1(profiles.dispatches(2), timed=False))
        self.refuse_timeline("in", says="no record has a timestamp")
        self.write("in/b.csv", profiles.v1(profiles.dispatches(3, pid=7)))
        self.assertIn("2 records have no timestamp", self.timeline("in").stderr)

    def test_events_table(self):
        for rank in range(2):
            self.write(f"in/rank{rank}.json", kineto(training([1], gpu=2)))
        table = self.merge_by_every_route("in")
        names = (
            "Event_ID,Category,Name,Start_Timestamp,End_Timestamp,DurationNs,GPU_ID,Stream_ID,TID,Correlation_ID,Args"
        )
        self.assertEqual(table.header, [*names.split(","), "Thread_Name", *SOURCE_COLUMNS[:-1]])
        self.assertEqual(table.ints("Event_ID"), list(range(14)))
        expected = [
            "10",
            "kernel",
            "gemm1",
            str(absolute(140)),
            str(absolute(170)),
            "30000",
            "2",
            "7",
            "7",
            str(SCOPE + 10),
        ]
        self.assertEqual(table.cells[10][:10], expected)
        self.assertEqual(
            json.loads(table["Args"][10]),
            {"External id": SCOPE + 1, "device": 2, "stream": 7, "correlation": SCOPE + 10},
        )

    def test_events_tables_merge_again_and_become_timelines(self):
        for rank in range(2):
            self.write(f"n{rank}/rank{rank}.json", kineto(training(pid=500 + rank)))
            self.rocmerge(f"n{rank}", "-o", f"part{rank}.csv")
        self.assertEqual(
            self.merge("part0.csv", "part1.csv").without("Source_File"), self.merge("n0", "n1").without("Source_File")
        )
        direct = list(map(essence, self.timeline("n0", "n1").slices))
        self.assertEqual(list(map(essence, self.timeline("part0.csv", "part1.csv").slices)), direct)

    def test_an_events_table_gets_its_launch_arrows_back(self):
        self.write("t.json", kineto(training()))
        self.rocmerge("t.json", "-o", "events.csv")
        merged = self.timeline("events.csv")
        self.assertEqual((len(merged.flows), merged.dangling()), (12, []))

    def test_a_traces_markers_are_a_table_that_merges_again(self):
        self.write("t.json", kineto([span("op", n, 1) for n in range(400)] + training([1])))
        table = self.merge_by_every_route("t.json", "-t", "markers")
        self.assertEqual(table.pick("Function", "DurationNs"), [("ProfilerStep#1", "100000"), ("forward", "40000")])
        self.assertEqual(self.merge(self.write("m.csv", table.data), "-t", "markers").data, table.data)
        self.refuse("t.json", "-t", "copies", says="no copies")

    def test_begin_and_end_become_one_row(self):
        marks = [("B", "outer", 1), ("B", "inner", 2), ("E", "", 4), ("E", "", 9), ("B", "open", 10)]
        self.write("t.json", kineto([{"ph": ph, "name": name, "pid": 1, "tid": 1, "ts": ts} for ph, name, ts in marks]))
        found = self.merge_by_every_route("t.json").pick("Name", "DurationNs")
        self.assertEqual(found, [("inner", "2000"), ("outer", "8000"), ("open", "")])

    def test_grid_size_counts_work_items(self):
        shape = {"grid": [512, 2, 1], "block": [256, 1, 1], "kind": "Dispatch Kernel"}
        events = launch("blocks", 1, 5, 1, 1, **shape) + launch(
            "items", 11, 15, 1, 2, call="hipExtModuleLaunchKernel", **shape
        )
        self.write("t.json", kineto(events + launch("unknown", 21, 25, 1, 3, **shape)[:1]))
        table = self.merge("t.json", "-t", "dispatches")
        self.assertEqual(table.pick("Grid_Size", "Workgroup_Size"), [("262144", "256"), ("1024", "256"), ("", "256")])

    def test_a_folder_of_both_kinds(self):
        self.write_rocprof()
        self.write("in/rank0.json", kineto(training()))
        table = self.merge_by_every_route("in")
        self.assertEqual(table["Kernel_Name"][:2], ["gemm1", "late1"])
        self.assertEqual((table.ints("Dispatch_ID"), table["SQ_WAVES"][:6]), (list(range(14)), [""] * 6))
        self.assertEqual(len(self.timeline("in", findings=["clock-domains"]).names("kernel")), 14)
        self.assertEqual(self.merge("in", "-t", "events")["Category"].count("kernel"), 14)
