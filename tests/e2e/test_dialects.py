"""Each producer's CSV files, and the names that their columns get."""

import profiles as p
from support import SCOPE, SOURCE_COLUMNS, Case

# What profiles.py writes for the first dispatch, in any dialect that has the column.
FIRST = {
    "Dispatch_ID": "0",
    "GPU_ID": "2",
    "Grid_Size": "1024",
    "Workgroup_Size": "256",
    "LDS_Per_Workgroup": "512",
    "Scratch_Per_Workitem": "16",
    "Arch_VGPR": "24",
    "Accum_VGPR": "4",
    "SGPR": "32",
    "Kernel_Name": p.KERNELS[0],
    "Start_Timestamp": str(p.EPOCH),
    "End_Timestamp": str(p.EPOCH + 301),
    "DurationNs": "301",
    "Source_Dispatch_ID": "1",
}
WRITERS = {"v1": p.v1, "v2": p.v2, "v3_kernels": p.v3_kernels, "v3": p.v3_counters, "long": p.compute_long}


class Dialects(Case):
    def assert_row(self, name, header, row, expected, *args):
        path = self.write(name, p.lines(header, [row]))
        table = self.merge(path, *args)
        self.assertEqual(len(table), 1)
        self.assertEqual({name: table.rows[0].get(name) for name in expected}, expected)
        return table

    def test_each_dialect_gets_the_common_names_whatever_its_file_is_called(self):
        for dialect, writer in WRITERS.items():
            with self.subTest(dialect):
                self.write(f"{dialect}/out.txt", writer(p.dispatches(3, ["SQ_WAVES"])))
                table = self.merge(dialect, findings=[])
                self.assertEqual({name: table.rows[0].get(name) for name in FIRST}, FIRST)
                self.assertEqual((table.header[0], table.header[-6:]), ("Dispatch_ID", SOURCE_COLUMNS))

    def test_dialects_mix_in_one_folder(self):
        rows = [p.dispatches(4, [f"C{rank}", "SQ_WAVES"], pid=100 + rank) for rank in range(4)]
        for rank, writer in enumerate([p.v1, p.v2, p.v3_counters, p.compute_long]):
            self.write(f"in/rank{rank}.csv", writer(rows[rank]))
        table = self.merge_by_every_route("in", findings=["different-counters"])
        names = ["C0", "C1", "C2", "C3", "SQ_WAVES"]
        expected = [(d.name, str(d.start), *(d.counters.get(name, "") for name in names)) for r in rows for d in r]
        self.assertEqual(table.pick("Kernel_Name", "Start_Timestamp", *names), expected)
        self.assertEqual(table.ints("Dispatch_ID"), list(range(16)))
        self.assertEqual(len(set(table.header)), len(table.header))

    def test_v1_before_rocm_5_3(self):
        table = self.assert_row(
            "results.csv",
            "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,vgpr,sgpr,fbar,sig,obj,A,B",
            '0,"k() [clone .kd]",1,2,3,40,41,640,64,0,0,8,32,7,0x0,0x14a4,None,1.5000000000',
            {"Kernel_Name": "k() [clone .kd]", "Queue_ID": "2", "queue-index": "3", "PID": "40", "TID": "41"}
            | {"vgpr": "8", "SGPR": "32", "fbar": "7", "obj": "0x14a4", "A": "None", "B": "1.5000000000"},
        )
        self.assertFalse({"Arch_VGPR", "Start_Timestamp", "DurationNs"} & set(table.header))

    def test_v1_with_its_own_duration(self):
        header, row = p.v1(p.dispatches(1)).splitlines()
        table = self.assert_row("a.csv", header + ",DurationNs", row + ",301", {"DispatchNs": str(p.EPOCH - 50)})
        self.assertEqual((table.header.count("DurationNs"), table["DurationNs"]), (1, ["301"]))

    def test_v1_half_renamed_by_rocprofiler_compute(self):
        self.assert_row(
            "a.csv",
            "Dispatch_ID,Kernel_Name,GPU_ID,queue-id,pid,tid,Grid_Size,wave_size,A,Start_Timestamp,End_Timestamp",
            "4,k.kd,2,1,40,41,64,32,9,100,130",
            {"Queue_ID": "1", "PID": "40", "Wave_Size": "32", "A": "9", "DurationNs": "30"},
        )

    def test_v1_side_files_belong_to_their_run(self):
        self.write("in/run.csv", p.v1(p.dispatches(2)))
        self.write("in/run.stats.csv", '"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n"k",2,10,5,100.0\n')
        self.write("in/run.db", b"SQLite format 3\0" + bytes(100))
        self.write("in/run.json", ',{"args":{"name":"CPU"},"ph":"M","pid":2,"name":"process_name"}\n')
        table = self.merge("in", findings=[])
        self.assertEqual((len(table), len(table.report["sources"])), (2, 1))

    def test_v2_with_xcc_index(self):
        self.assert_row(
            "results_40.csv",
            p.V2 + ",XCC_Index,A",
            '0,2,1,40,40,64,64,0,0,4,4,16,64,"k() (.kd)",100,130,0,5,9.000000',
            {"Kernel_Name": "k() (.kd)", "XCC_Index": "5", "A": "9.000000", "Correlation_ID": "0"},
        )

    def test_v2_of_rocm_5_7(self):
        self.assert_row(
            "results_40.csv",
            "Dispatch_ID,GPU_ID,Queue_ID,Queue_Index,PID,TID,GRD,WGR,LDS,SCR,Arch_VGPR,ACCUM_VGPR,SGPR,Wave_Size,SIG,OBJ,"
            "Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_ID,SQ_WAVES\n",
            f'1,2,1,0,40,40,1024,256,512,16,24,4,32,64,77,88,"{p.KERNELS[0]}",{p.EPOCH},{p.EPOCH + 301},0,16.0\n',
            FIRST | {"SQ_WAVES": "16.0"},
        )

    def test_v2_plugin_version_1_omits_sig_and_obj(self):
        rows = p.dispatches(5, ["A", "B"])
        self.write("results_100.csv", p.v1(rows).replace(",0x0,0x7f10", ""))
        table = self.merge_by_every_route("results_100.csv", findings=["repaired-input"])
        self.assertEqual(table.pick("A", "B", "End_Timestamp"), [(*d.counters.values(), str(d.end)) for d in rows])

    def test_v2_traces_of_one_process(self):
        api = "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID\n"
        self.write("in/results_7.csv", p.v2(p.dispatches(1, pid=7)))
        self.write("in/hip_api_trace_40.csv", api + "HIP_API_DOMAIN,hipMalloc,100,130,1\n")
        self.write("in/hsa_api_trace_40.csv", api + "HSA_API_DOMAIN,hsa_init,10,20,2\n")
        self.write("in/roctx_trace_40.csv", 'Domain,ROCTX_ID,Message,Timestamp\nROCTX_DOMAIN,1,"step, one",90\n')
        self.write(
            "in/async_copy_trace_40.csv",
            "Domain,Operation,Start_Timestamp,Stop_Timestamp,Correlation_ID\nHSA_OPS_DOMAIN,COPY,200,260,3\n",
        )
        self.assertEqual(
            self.merge("in", "-t", "api").pick("Function", "DurationNs", "Correlation_ID", "Source_PID"),
            [("hipMalloc", "30", str(SCOPE + 1), "40"), ("hsa_init", "10", str(SCOPE + 2), "40")],
        )
        self.assertEqual(self.merge("in", "-t", "markers").pick("Message", "Timestamp"), [("step, one", "90")])
        self.assertEqual(self.merge("in", "-t", "copies").pick("End_Timestamp", "DurationNs"), [("260", "60")])

    def test_v2_operations_hold_kernels_and_copies(self):
        self.write(
            "hcc_ops_trace_40.csv",
            "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID\n"
            'HIP_OPS_DOMAIN,CopyHostToDevice,,100,150,1\nHIP_OPS_DOMAIN,KernelExecution,"k(int, int)",200,230,2\n',
        )
        self.assertEqual(self.merge(".").pick("Kernel_Name", "DurationNs"), [("k(int, int)", "30")])
        self.assertEqual(self.merge(".", "-t", "copies").pick("Operation", "DurationNs"), [("CopyHostToDevice", "50")])

    def test_v3_of_rocm_6_2(self):
        self.assert_row(
            "40_kernel_trace.csv",
            "Kind,Agent_Id,Queue_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,"
            "Private_Segment_Size,Group_Segment_Size,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,"
            "Grid_Size_Y,Grid_Size_Z",
            '"KERNEL_DISPATCH",1,139690710949888,16,"k",5,100,130,8,96,8,8,1,65536,65536,4',
            {"Group_Segment_Size": "96", "LDS_Per_Workgroup": None, "Grid_Size": str(2**34), "Workgroup_Size": "64"}
            | {"Dispatch_ID": "0", "Source_Dispatch_ID": "-1", "Source_PID": "40", "Agent_Id": "1", "GPU_ID": "1"},
        )

    def test_v3_early_counters_have_no_timestamps(self):
        self.assert_row(
            "40_counter_collection.csv",
            "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Name,Workgroup_Size,"
            "LDS_Block_Size,Scratch_Size,VGPR_Count,SGPR_Count,Counter_Name,Counter_Value",
            '0,1,1,2,40,40,1024,"k",16,0,0,8,16,"SQ_WAVES",65536',
            {"SQ_WAVES": "65536", "Arch_VGPR": "8", "DurationNs": None, "Kernel_ID": None, "Counter_Name": None},
        )

    def test_v3_leaves_quotes_in_names_unescaped(self):
        rows = p.dispatches(4, ["A", "B"])
        rows[1].name, rows[2].name = 'void k<"a", 1>(int)', 'operator"" _x(char)say "hi"'
        self.write("in/100_kernel_trace.csv", p.v3_kernels(rows))
        self.write("in/100_counter_collection.csv", p.v3_counters(rows))
        table = self.merge_by_every_route("in", findings=["repaired-input"])
        self.assertEqual(table.pick("Kernel_Name", "B"), [(d.name, d.counters["B"]) for d in rows])

    def test_rocpd_convert(self):
        self.assert_row(
            "out_kernel_trace.csv",
            "Guid,Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,"
            "Start_Timestamp,End_Timestamp,Lds_Block_Size,Scratch_Size,Vgpr_Count,Accum_Vgpr_Count,Sgpr_Count,"
            "Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z",
            '"0000ddb5-8903",' + p.v3_kernels(p.dispatches(1)).splitlines()[1],
            FIRST | {"Guid": "0000ddb5-8903", "Stream_ID": "3"},
        )

    def test_rocpd_convert_puts_markers_among_api_calls(self):
        rows = ['"g","HIP_RUNTIME_API","hipFree",40,40,1,10,20', '"g","MARKER_CORE_RANGE_API","step",40,40,2,5,50']
        self.write("out_regions_trace.csv", p.v3_lines("Guid," + p.V3_API, rows))
        self.assertEqual(self.merge(".", "-t", "api")["Function"], ["hipFree"])
        self.assertEqual(self.merge(".", "-t", "markers")["Function"], ["step"])

    def test_rocprofiler_compute_3_10_gzip(self):
        self.assert_row(
            "results_pmc_perf_0.csv.gz",
            p.COMPUTE_LONG.replace("GPU_ID,", "GPU_ID,GUID,Correlation_Id,"),
            p.compute_long(p.dispatches(1, ["SQ_WAVES"])).splitlines()[1].replace("2,", "2,0000ddb5-8903,9,", 1),
            FIRST | {"SQ_WAVES": "1000000000.250000", "Correlation_ID": "9"},
        )
