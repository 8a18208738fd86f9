"""What the tracks, categories and annotations of rocprof-sys, omnitrace, rocprofv3 and `rocpd convert` mean."""

import json

from pftrace import BEGIN, BOOT, END, Recording, job, message, packet
from support import CORPUS, needs_corpus
from traces import TraceCase, kineto, training


def totals(summary):
    return {name: (int(calls), int(ns)) for name, calls, ns in summary.pick("Name", "Calls", "TotalDurationNs")}


class Work(TraceCase):
    def each_form(self, recording):
        """The trace, and what rocmerge makes of it."""
        self.write("t.proto", bytes(recording))
        yield "t.proto"
        for name, *args in ["m.json"], ["m.pftrace"], ["m.csv", "--table", "events"]:
            self.rocmerge("t.proto", "-o", name, *args)
            yield name

    def events(self, path, *columns):
        return self.merge(path, "--table", "events").pick("Name", *columns)

    def test_a_stream_track_holds_kernels_copies_and_scratch(self):
        recording = Recording()
        queue, stream = recording.track("GPU Kernel Dispatch [0] Queue 1"), recording.track("HIP Activity Stream 3")
        recording.slice("fill", 0, 1000, queue, cat="rocm_kernel_dispatch", args={"stream_id": 0})
        names = ["gemm", "MEMORY_COPY_HOST_TO_DEVICE", "SCRATCH_MEMORY_ALLOC", "gemm", "MEMORY_COPY_2D(float*)", "M"]
        for n, name in enumerate(names, 1):
            recording.slice(name, 2000 * n, 100 * n, stream, cat="rocm_hip_stream", args={"dst_agent": 4})
        kernels = {"fill": (1, 1000), "gemm": (2, 500), "MEMORY_COPY_2D(float*)": (1, 500), "M": (1, 600)}
        categories = ["kernel", "gpu_memcpy", "rocm_hip_stream", "kernel", "kernel", "kernel"]
        expected = [(name, category, "", "3") for name, category in zip(names, categories, strict=True)]
        for path in self.each_form(recording):
            found = self.events(path, "Category", "GPU_ID", "Stream_ID")
            self.assertEqual(found, [("fill", "kernel", "0", "0"), *expected], path)
            self.assertEqual(totals(self.merge(path, "--summary")), kernels, path)
        self.assertEqual(self.merge("t.proto").pick("Kernel_Name", "Stream_ID")[:2], [("fill", "0"), ("gemm", "3")])
        self.assertEqual(self.merge("t.proto", "--table", "copies")["DurationNs"], ["200"])

    def test_omnitraces_device_track(self):
        recording = Recording()
        track = recording.track("HIP Activity Device 2, Queue 0")
        work = {"CopyKernel": "kernel", "CopyHostToDevice": "gpu_memcpy", "FillBuffer": "gpu_memset"}
        work |= {"Marker": "device_hip", "hsa_async_copy": "gpu_memcpy", "hsa_barrier": "device_hip"}
        for n, name in enumerate(work):
            recording.slice(name, 100 * n, 50, track, cat="device_hip", args={"stream": "0x0"})
        for path in self.each_form(recording):
            found = self.events(path, "Category", "GPU_ID", "Stream_ID")
            self.assertEqual(found, [(*pair, "2", "") for pair in work.items()], path)

    def test_a_streams_number_is_no_gpu(self):
        recording = Recording()
        converted, direct = recording.track("STREAM [5]"), recording.track('STREAM [" 6 "] ')
        sizes = {"grid_size": "256 (x=128, y=2, z=1)", "LDS_Block_Size": 512}
        work = [
            ("a", converted, {"agent": "Agent-2"} | sizes, "2", "5"),
            ("b", converted, {"agent": "Agent-3"}, "3", "5"),
            ("c", direct, {"agent": "GPU-1", "device": 9}, "1", "6"),
            ("d", direct, {}, "", "6"),
            ("MEMORY_COPY_HOST_TO_DEVICE", direct, {"src_agent": "Agent-0", "dst_agent": "Agent-2"}, "2", "6"),
            ("MEMORY_COPY_DEVICE_TO_HOST", direct, {"src_agent": "Agent-3", "dst_agent": "Agent-0"}, "3", "6"),
        ]
        for n, (name, track, args, *_) in enumerate(work):
            category = "memory_copy" if "COPY" in name else "kernel_dispatch"
            recording.slice(name, 100 * n, 50, track, cat=category, args=args)
        for path in self.each_form(recording):
            self.assertEqual(self.events(path, "GPU_ID", "Stream_ID"), [(w[0], *w[3:]) for w in work], path)
        self.assertEqual(self.merge("t.proto").pick("Grid_Size", "LDS_Per_Workgroup")[0], ("256", "512"))
        self.assertCountEqual(self.timeline("t.proto").lanes(arg="lane").values(), ["GPU 1", "GPU 2", "GPU 3", "GPU"])

    def test_an_unknown_category_on_a_gpus_track_is_gpu_work(self):
        recording = Recording()
        tracks = {"gemm": "GPU Kernel Dispatch [1] Queue 4", "move": "GPU Memory Copy to Agent [4] Thread 0"}
        tracks |= {"MEMORY_COPY_DEVICE_TO_HOST": "STREAM [2]", "load": "Thread pool [1]"}
        for n, (name, track) in enumerate(tracks.items()):
            recording.slice(name, 100 * n, 50, recording.track(track), cat="new")
        kinds = [("kernel", "1"), ("gpu_memcpy", ""), ("gpu_memcpy", ""), ("new", "")]
        for path in self.each_form(recording):
            self.assertEqual([row[1:] for row in self.events(path, "Category", "GPU_ID")], kinds, path)
        self.assertEqual({event["cat"] for event in self.timeline("m.pftrace").slices}, {"new"})

    def test_gpu_work_finds_its_launch_however_they_are_linked(self):
        flow, stack, corr = (
            (lambda n: {"flows": [n]}),
            (lambda n: {"args": {"stack_id": n}}),
            (lambda n: {"args": {"corr_id": n}}),
        )

        def both(n):
            return {"args": {"corr_id": 0, "stack_id": n}}

        def flow_and_stack(n):
            return flow(n) | stack(n)

        for of_call, of_kernel in (flow, flow), (stack, stack), (flow, flow_and_stack), (corr, both):
            for call, kernel, region in (
                ("rocm_hip_api", "rocm_hip_stream", "user"),
                ("rocm_hip", "device_hip", "rocm_roctx"),
            ):
                recording = Recording()
                stream = recording.track("HIP Activity Stream 3")
                for n, name in enumerate(["halo", "solve"], 1):
                    recording.event(BEGIN, 1000 * n, name, cat=region)
                    recording.slice("hipLaunchKernel", 1000 * n + 10, 10, cat=call, **of_call(n))
                    recording.event(END, 1000 * n + 100)
                    recording.slice(f"k{n}", 5000 * n, 70 * n, stream, cat=kernel, **of_kernel(n))
                self.write("t.proto", bytes(recording))
                operators = dict(self.merge("t.proto", "--summary=ops").pick("Name", "SelfGpuNs"))
                self.assertEqual((operators["halo"], operators["solve"]), ("70", "140"))
                self.assertEqual(self.merge("t.proto", "--within", "solve")["Kernel_Name"], ["k2"])

    def test_stack_id_stays_beside_the_link(self):
        for rank in 0, 1:
            recording = Recording(700 + rank)
            recording.event(BEGIN, 10, "hipMalloc", cat="rocm_hip_api", args={"stack_id": 7, "size": 1})
            recording.event(END, 20, args={"stack_id": 7})
            recording.slice("hipFree", 30, 5, cat="rocm_hip_api", args={"stack_id": 8})
            self.write(f"in/{rank}.proto", bytes(recording))
        self.rocmerge("in", "-o", "m.pftrace")
        for path in "in", "m.pftrace":
            found = [(event["args"]["stack_id"], event["args"]["correlation"]) for event in self.timeline(path).slices]
            self.assertEqual(found, [(7, 7), (8, 8), (7, 10**10 + 7), (8, 10**10 + 8)])
        self.assertEqual(self.rocmerge("in", "-f", "json").stdout.count(b'"stack_id"'), 4)

    def test_rocprofv3s_other_threads_have_their_numbers(self):
        recording = Recording()
        recording.slice("hipMalloc", 0, 5, recording.track("THREAD 1 (11801)"), cat="hip_api")
        for path in self.each_form(recording):
            self.assertEqual(self.events(path, "TID", "Thread_Name"), [("hipMalloc", "11801", "")])

    def test_allocations_are_neither_kernels_nor_operators(self):
        recording = job(launches=1)
        stream = recording.track("STREAM [1]")
        for n, category in enumerate(["scratch_memory", "memory_allocation", "rocm_memory_allocate"]):
            recording.slice("ALLOCATE", 10 * n, 5, stream, cat=category)
        for path in self.each_form(recording):
            self.assertEqual(self.merge(path, "--summary")["Name"], ["gemm1"], path)
            self.assertEqual(self.merge(path, "--summary=ops")["Name"], ["main"], path)

    def test_a_sampled_stack_is_no_call_and_no_range(self):
        for category in "timer_sampling", "overflow_sampling", "sampling":
            recording = Recording()
            recording.slice("MPI_Barrier", 0, 100, cat="mpi")
            recording.slice("MPI_Barrier", 10, 50, recording.track("Thread 0 (S) 700"), cat=category)
            for path in self.each_form(recording):
                self.assertEqual(self.merge(path, "--summary=ops").pick("Name", "Calls"), [("MPI_Barrier", "1")])
            self.assertEqual(self.timeline("t.proto").names(category), ["MPI_Barrier"])

    @needs_corpus
    def test_real_traces(self):
        calls = dict(self.merge(CORPUS / "perfetto-omnitrace4", "--summary=ops").pick("Name", "Calls"))
        self.assertEqual(calls["MPI_Barrier"], "96")
        # Only a flow ties this call to its kernel, whose corr_id is 26.
        api = self.merge(CORPUS / "perfetto-rocprofsys", "--table", "api", findings=[])
        self.assertIn(("hipLaunchKernel", "26"), api.pick("Function", "Correlation_ID"))


class Losses(TraceCase):
    def check(self, data, says):
        self.write("t.proto", data)
        merged = self.timeline("t.proto", "--check", status=3 if says else 0, findings=["lost-records"] * bool(says))
        self.assertIn(says, merged.stderr)

    def test_a_gap_counts_unless_it_comes_before_a_sequences_first_packet(self):
        healthy = job()
        healthy.add((42, 1), (13, 1), sequence=3)
        self.check(bytes(healthy), "")
        idle = Recording(701)
        idle.add((42, 1), sequence=3)
        self.check(bytes(idle) + bytes(healthy) + bytes(job(702)) + packet((10, 3), (42, 1)), "")
        healthy.add((42, 1), sequence=3)
        self.check(bytes(healthy), "t.proto records that the profiler dropped packets")
        self.timeline_by_every_route("t.proto", findings=["lost-records"])

    def test_merged_timelines_keep_a_loss(self):
        lossy = job(701, launches=3000)
        lossy.add((10, 1), (35, message((1, message((12, 1024), (18, 7))))))
        self.write("in/a.proto", bytes(job(700)))
        self.write("in/b.proto", bytes(lossy))
        for given, output in ("in", "m.json"), ("in", "out/"), ("m.json", "m.pftrace"), ("m.pftrace", "n.json"):
            self.rocmerge(given, "-o", output)
            self.assertEqual(self.merge(output).findings["lost-records"]["sources"], [1], output)
        self.assertEqual(self.rocmerge("in", "-f", "json").stdout, (self.dir / "m.json").read_bytes())

    def test_the_buffers_statistics(self):
        for number, says in (18, "discarded"), (3, "overwritten"), (13, "overwritten"), (19, "dropped"), (10, ""):
            for count in 0, 7:
                stats = message((1, message((12, 1024))), (1, message((12, 1024), (number, count))), (3, 1))
                self.check(bytes(job()) + packet((10, 1), (35, stats)), says if count else "")

    def test_pytorchs_log(self):
        full = "Exceeded max GPU buffer count (33 >= 33) - terminating tracing"
        for last in False, True:
            for line, findings in (full, ["lost-records"]), ("Profiler is not initialized", []):
                self.write("t.json", kineto(training(), metadata_last=last, WARNING=[line]))
                self.assertNotIn(line, json.dumps(self.timeline("t.json", findings=findings).sources))

    def test_a_run_of_nuls_is_damage_wherever_it_starts(self):
        recording = job(launches=2)
        data, last = bytes(recording), len(recording.packets[-1]) + len(recording.packets[-2])
        for start in range(len(data) - last, len(data) - 8):
            self.write("t.proto", data[:start].ljust(len(data) + 8, b"\0"))
            self.refuse("t.proto", says="NUL bytes in the packet at byte")
        self.write("t.proto", data[:-last] + bytes(4096) + data[-last:])
        self.refuse("t.proto", says=f"NUL bytes in the packet at byte {len(data) - last},")
        salvaged = self.merge("t.proto", "--salvage", status=3, findings=["dropped-data"])
        self.assertEqual(salvaged.ints("Start_Timestamp"), [BOOT + 1900, BOOT + 2900])

    @needs_corpus
    def test_a_real_trace_whose_tail_is_nuls(self):
        data = min((CORPUS / "perfetto-omnitrace4").iterdir()).read_bytes()
        self.write("t.proto", data[:24576].ljust(len(data), b"\0"))
        self.refuse_timeline("t.proto", says="NUL bytes")
