"""What rocpd databases hold besides rocprofv3's usual records: rocprof-sys's, metrics, and RCCL's arguments."""

import json
from collections import Counter

from support import TESTDATA, Case
from v3_runs import Run, change

CASES = TESTDATA / "faults"
ARGUMENTS = "CREATE TABLE rocpd_arg$ (id INTEGER PRIMARY KEY, event_id, name, value);"
RCCL_COLUMNS = "Bytes", "Communicator", "Group_Size", "Group_Rank", "Peer"


def region(key, category, name, start=2**53 + 100_000, /, **arguments):
    """SQL for a region. It takes the ids `key` and the next, and `key` is its event."""
    return (
        f"INSERT INTO rocpd_string$ (id, string) VALUES ({key}, '{category}'), ({key + 1}, '{name}');"
        f"INSERT INTO rocpd_event$ (id, category_id, stack_id) VALUES ({key}, {key}, 0);"
        "INSERT INTO rocpd_region$ (id, pid, tid, start, end, name_id, event_id) "
        f"VALUES ({key}, 1, 1, {start}, {start + 5}, {key + 1}, {key});"
    ) + "".join(f"INSERT INTO rocpd_arg$ VALUES (NULL, {key}, '{k}', '{v}');" for k, v in arguments.items())


class Kinds(Case):
    def events(self, *paths):
        done = self.rocmerge(*paths, "-f", "json")
        self.assertNotIn("warning", done.stderr)
        return [event for event in json.loads(done.stdout)["traceEvents"] if event["ph"] in "XiC"]

    def metrics(self, *paths):
        return [(e["name"], e["args"]) for e in self.events(*paths) if e["ph"] == "C"]

    def test_events_of_the_driver(self):
        case = CASES / "rocpd-kfd-events"
        self.assertEqual(len(self.merge_by_every_route(case, findings=[])), 3)
        self.assertEqual(self.merge(case, "-t", "api")["Function"], ["hipLaunchKernel"] * 3)
        self.assertIn(("KFD_QUEUE", "KFD_QUEUE_EVICT_USERPTR"), [(e["cat"], e["name"]) for e in self.events(case)])
        self.assertEqual(self.metrics(case), [("KFD_QUEUE", {"value": 1})])

    def test_values_of_regions_among_counters(self):
        path = Run().write_rocpd(self.dir / "a.db")
        expected = self.merge(path).data
        change(
            path,
            region(500, "KFD_PAGE_MIGRATE", "migrate") + "UPDATE rocpd_pmc_event$ SET id = -2 * id;"
            "UPDATE rocpd_pmc_event$ SET id = -id; INSERT INTO rocpd_pmc_event$ VALUES (17, '', 500, 12, 0.1)",
        )
        self.assertEqual(self.merge_by_every_route(path, findings=[]).data, expected)
        self.assertEqual(self.metrics(path), [("L2CacheHit", {"value": 0.1})])

    def test_dynamic_lds_and_the_size_of_a_copy(self):
        case = CASES / "rocpd-dynamic-lds"
        self.assertEqual(self.merge(case, findings=[])["LDS_Per_Workgroup"], ["65536"])
        self.assertEqual([e["args"]["bytes"] for e in self.events(case) if e["cat"] == "gpu_memcpy"], [1_048_576])
        for name in "all.json", "all.pftrace":
            self.rocmerge(case, "-o", name)
        self.rocmerge(case, "-t", "copies", "-o", "all.csv")
        for path in case, "all.json", "all.pftrace", "all.csv":
            self.assertEqual(self.merge(path, "-t", "copies")["Bytes"], ["1048576"], path)

    def test_categories_of_rocprof_sys(self):
        case = CASES / "sys-database"
        expected = {"step": "marker", "main": "host", "MPI_Allreduce": "mpi", "hipLaunchKernel": "hip_api"}
        expected = Counter([*expected.items(), ("gemm", "kernel")] * 2)
        self.assertEqual(Counter((e["name"], e["cat"]) for e in self.events(case)), expected)
        table = self.merge_by_every_route(case, "-t", "events", findings=[])
        self.assertEqual(Counter(table.pick("Name", "Category")), expected)
        self.assertEqual(self.merge(case, "-t", "markers")["Function"], ["step"] * 2)
        calls = self.merge(case, "-t", "api").pick("Domain", "Function")
        self.assertEqual(calls, [("mpi", "MPI_Allreduce"), ("rocm_hip_api", "hipLaunchKernel")] * 2)
        self.assertIn(("step", "8000"), self.merge(case, "--summary=ops").pick("Name", "TotalGpuNs"))

    def test_sampled_stacks_are_no_calls(self):
        path = Run().write_rocpd(self.dir / "a.db")
        operators = self.merge(path, "--summary=ops").data
        change(
            path,
            region(500, "timer_sampling", "hipLaunchKernel", 2**53 + 100)
            + "INSERT INTO rocpd_sample$ (track_id, timestamp, event_id) VALUES (1, 5, 500)",
        )
        self.assertEqual(len(self.merge(path, "-t", "api", findings=[])), 12)
        self.assertEqual(self.merge(path, "--summary=ops").data, operators)
        lanes = {e["cat"]: e["tid"] for e in self.events(path)}
        self.assertNotEqual(lanes["timer_sampling"], lanes["hip_api"])

    def test_streams_and_queues_go_by_their_names_only_in_rocprof_sys(self):
        path = Run().write_rocpd(self.dir / "a.db")
        for lane, key, name in ("stream", 5, "Stream 0"), ("queue", 3, "Queue 7"):
            table = f"rocpd_info_{lane}$"
            change(path, f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, name); INSERT INTO {table} VALUES {key, name}")
        self.assertEqual(set(self.merge(path).pick("Stream_ID", "Queue_ID")), {("5", "3")})
        change(path, "UPDATE rocpd_string$ SET string = 'rocm_kernel_dispatch' WHERE string = 'KERNEL_DISPATCH'")
        self.assertEqual(set(self.merge(path).pick("Stream_ID", "Queue_ID")), {("0", "7")})
        self.assertEqual(self.merge(path, "-t", "copies")["Stream_ID"], ["0"])

    def test_gpu_metrics_are_a_counter_track(self):
        case, expected = CASES / "sys-gpu-metrics", [("device_busy_gfx", {"value": 50})] * 3
        self.assertEqual(self.metrics(case), expected)
        self.write("events.csv", self.merge_by_every_route(case, "-t", "events", findings=[]).data)
        self.assertEqual(self.metrics("events.csv"), expected)
        self.rocmerge(case, "-o", "all.pftrace")
        self.assertEqual([list(args.values()) for _, args in self.metrics("all.pftrace")], [[50]] * 3)

    def test_metrics_are_told_apart_by_track_and_gpu(self):
        path = Run(counts=False).write_rocpd(self.dir / "a.db")
        change(
            path,
            "INSERT INTO rocpd_string$ (id, string) VALUES (500, 'amd_smi'), (501, 'temp [1]'), (502, 'power');"
            "INSERT INTO rocpd_track$ (id, pid, name_id) VALUES (501, 1, 501), (502, 1, 502);"
            "INSERT INTO rocpd_info_pmc$ (id, name, agent_id) VALUES (1, 'temp', 8), (2, 'power', 4), (3, 'power', 8);"
            "INSERT INTO rocpd_event$ (id, category_id) VALUES (500, 500);"
            "INSERT INTO rocpd_sample$ (track_id, timestamp, event_id) VALUES (501, 5, 500), (502, 5, 500), "
            "(502, 5, 500); INSERT INTO rocpd_pmc_event$ (event_id, pmc_id, value) "
            "VALUES (500, 1, 40), (500, 2, 300.5), (500, 3, 9007199254740992)",
        )
        values = {"temp [1]": 40, "power (GPU 0)": 300.5, "power (GPU 1)": 2**53}
        self.assertEqual(self.metrics(path), [(name, {"value": value}) for name, value in values.items()])
        self.merge_by_every_route(path, "-t", "events")

    def test_a_kernel_without_a_symbol(self):
        path = Run().write_rocpd(self.dir / "a.db")
        change(path, "UPDATE rocpd_kernel_dispatch$ SET kernel_id = 0 WHERE id = 2")
        row = self.merge(path, findings=[]).rows[1]
        self.assertEqual((row["Kernel_Name"], row["Arch_VGPR"], row["DurationNs"]), ("unknown_kernel", "", "401"))

    def test_the_unknown_is_kept_or_reported(self):
        path = Run().write_rocpd(self.dir / "a.db")
        change(
            path,
            region(500, "HIPFILE_API", "hipFileRead") + region(502, "QUANTUM", "entangle") + "INSERT INTO "
            "rocpd_pmc_event$ (event_id, pmc_id, value) VALUES (999, 11, 3), (NULL, 12, 4);"
            "INSERT INTO rocpd_sample$ (track_id, timestamp, event_id) VALUES (1, 5, NULL);"
            "CREATE TABLE rocpd_novel$ (x); INSERT INTO rocpd_novel$ VALUES (1), (2), (3);"
            "CREATE TABLE rocpd_info_novel$ (x); INSERT INTO rocpd_info_novel$ VALUES (1)",
        )
        table = self.merge_by_every_route(path, findings=[])
        self.assertEqual((len(table), len(table.report["sources"])), (12, 1))
        self.assertIn("not read: 1 in rocpd_sample, 2 in rocpd_pmc_event, 3 in rocpd_novel\n", table.stderr)
        events = self.merge(path, "-t", "events").pick("Category", "Name")
        self.assertLessEqual({("api", "hipFileRead"), ("QUANTUM", "entangle")}, set(events))


class RcclArguments(Case):
    def write_rank(self, rank, *calls):
        path = Run(pid=100 + rank, environment={"RANK": str(rank)}).write_rocpd(self.dir / f"in/{rank}.db")
        regions = [
            region(500 + 2 * n, "RCCL_API", call, 2**54 + 10 * n, **more) for n, (call, more) in enumerate(calls)
        ]
        change(path, ARGUMENTS + "".join(regions))

    def calls(self, path="in"):
        table = self.merge_by_every_route(path, "-t", "api")
        return [cells[1:] for cells in table.pick("Domain", "Function", *RCCL_COLUMNS) if cells[0] == "RCCL_API"]

    def test_sizes_and_communicators(self):
        for rank in range(4):
            world, half = f"0x{rank + 1}000", f"0x{rank + 1}800"
            self.write_rank(
                rank,
                ("ncclCommInitRank", {"newcomm": world, "nranks": 4, "commId": "0x" + "5a" * 64, "myrank": rank}),
                ("ncclCommSplit", {"comm": world, "color": rank // 2, "key": 0, "newcomm": half}),
                ("ncclAllReduce", {"count": 10, "datatype": "ncclBfloat16", "comm": half}),
                ("ncclAllGather", {"sendcount": 10, "datatype": 7, "comm": world}),
                ("ncclReduceScatter", {"recvcount": 10, "datatype": "ncclFloat32", "comm": half}),
                ("ncclSend", {"count": 3, "datatype": "ncclDouble", "peer": 3 - rank, "comm": world}),
                ("ncclGroupEnd", {}),
            )
        calls = self.calls()
        world, halves = calls[0][2], (calls[2][2], calls[16][2])
        self.assertEqual(len({world, *halves}), 3)
        for rank in range(4):
            whole, half = (world, "4", str(rank)), (halves[rank // 2], "", "")
            expected = [
                ("ncclAllReduce", "20", *half, ""),
                ("ncclAllGather", "160", *whole, ""),
                ("ncclReduceScatter", "", *half, ""),
                ("ncclSend", "24", *whole, str(3 - rank)),
                ("ncclGroupEnd", "", "", "", "", ""),
            ]
            self.assertEqual(calls[7 * rank + 2 : 7 * rank + 7], expected)
        events = json.loads(self.rocmerge("in", "-f", "json").stdout)["traceEvents"]
        send = next(event["args"] for event in events if event["name"] == "ncclSend")
        self.assertEqual([send[key] for key in RCCL_COLUMNS], [24, world, 4, 0, 3])

    def test_handles_that_are_unknown_or_used_again(self):
        gather = "ncclAllGather", {"sendcount": 1, "datatype": "ncclInt8", "comm": "0xa0"}
        self.write_rank(
            0,
            gather,
            ("ncclCommCount", {"comm": "0xa0", "count": 8}),
            ("ncclCommDestroy", {"comm": "0xa0"}),
            gather,
            ("ncclCommInitRankConfig", {"comm": "0xa0", "nranks": 2, "commId": "{}", "myrank": 1}),
            gather,
        )
        expected = [("8", "0xa0", "8", ""), ("", "0xa0", "", ""), ("2", "0xa0", "2", "1")]
        self.assertEqual([call[1:5] for call in self.calls() if call[0] == "ncclAllGather"], expected)

    def test_no_columns_without_arguments(self):
        self.write_rank(0, ("ncclAllReduce", {}), ("hipMalloc", {"size": 1}))
        self.assertFalse(set(RCCL_COLUMNS) & set(self.merge("in", "-t", "api").header))
