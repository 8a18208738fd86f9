"""A merged file, merged again, says what its inputs said."""

import json

from pftrace import BEGIN, END, Recording
from support import TESTDATA
from traces import TraceCase, kineto, span

FORMS = {"json": ["-f", "json"], "pftrace": ["-f", "perfetto"], "csv": ["--table", "events"]}


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


class RoundTrips(TraceCase):
    def merges(self, path, *args):
        """Each form of output, and each form of that."""
        for first, first_args in FORMS.items():
            self.rocmerge(path, "-o", f"once.{first}", *first_args, *args)
            yield f"once.{first}"
            for second, second_args in FORMS.items():
                self.rocmerge(f"once.{first}", "-o", f"{first}-twice.{second}", *second_args)
                yield f"{first}-twice.{second}"

    def places(self, path):
        return sorted(self.merge(path, "--table", "events").pick("Name", "GPU_ID", "TID", "Thread_Name"))

    def test_gpus_and_threads_survive_whatever_arguments_are_called(self):
        cases = [
            (span("a", 0, 1, "user_annotation", TID=9, device=3, GPU_ID=4), "", "500", ""),
            (span("b", 2, 1, "cuda_runtime", TID=9), "", "500", ""),
            (span("c", 4, 1, "marker", TID="x", inner={"TID": 8}), "", "500", ""),
            (span("d", 6, 1, "kernel", 2, 7, device="cuda:5", TID=9), "2", "7", ""),
            (span("e", 8, 9, "kernel", 2, 7), "2", "7", ""),
            (span("f", 9, 9, "kernel", 2, 7), "2", "7", ""),
            (span("g", 8, 1, "gpu_user_annotation", 2, 0), "2", "0", ""),
            (span("h", 20, 1, tid=2**40, stream=5), "", str(2**40), ""),
            (span("i", 20, 1, tid=-3), "", "-3", ""),
            (span("j", 20, 1, tid='the "io" \\ pool'), "", "", 'the "io" \\ pool'),
            (span("k", 20, 1, tid=["x"]), "", "", '["x"]'),
        ]
        self.write("t.json", kineto([case[0] for case in cases]))
        expected = [(event["name"], *place) for event, *place in cases]
        for path in "t.json", *self.merges("t.json"):
            self.assertEqual(self.places(path), expected, path)
            if path.endswith("json"):
                json.loads((self.dir / path).read_text(), object_pairs_hook=unique_keys)

    def test_rows_keep_their_gpus_and_threads(self):
        tables = TESTDATA / "outputs" / "0.1.0"
        for table in "dispatches", "api", "markers", "copies", "allocations", "scratch":
            expected = self.places(tables / f"{table}.csv")
            for path in self.merges(tables / f"{table}.csv"):
                self.assertEqual(self.places(path), expected, (table, path))

    def test_a_native_table_keeps_the_time_of_rows_without_a_duration(self):
        inputs = [self.write("t.csv", self.merge(TESTDATA / "rocprof-v2").data), TESTDATA / "mpi-2-ranks"]
        native = self.merge(*inputs, "--native")
        self.assertIn("", native["DurationNs"])
        expected = self.merge(*inputs, "--summary").pick("Name", "Calls", "TotalDurationNs")
        again = self.merge(self.write("native.csv", native.data), "--summary")
        self.assertEqual(again.pick("Name", "Calls", "TotalDurationNs"), expected)

    def test_rocprofs_nanoseconds(self):
        times = {"DispatchNs": 5_000_100, "BeginNs": 5_001_520, "EndNs": 5_004_149}
        args = {"KernelName": "k", "gpu-id": "1", "pid": "40", "tid": "41"} | {k: str(v) for k, v in times.items()}
        kernel = {"ph": "X", "name": "k", "pid": "7", "tid": "0", "ts": "5001", "dur": "2", "args": args}
        self.write("in/results.json", json.dumps({"traceEvents": [{}, kernel]}))
        self.write("sources.csv", "file,offset_ns\nresults.json,777\n")
        for path in self.merges("in", "--sources", "sources.csv"):
            self.assertEqual(self.merge(path, "--summary")["TotalDurationNs"], ["2629"], path)
            if not path.endswith("csv"):
                table = self.merge(path, "--table", "dispatches")
                found = [table.ints(name)[0] - 777 for name in ("DispatchNs", "Start_Timestamp", "End_Timestamp")]
                self.assertEqual((found, table.pick("GPU_ID", "TID")), (list(times.values()), [("1", "41")]), path)

    def test_a_users_begin_ns_moves_nothing(self):
        self.write("t.json", kineto([span("k", 0, 5, "kernel", 0, 7, BeginNs=1, EndNs=99)]))
        for path in self.merges("t.json"):
            self.assertEqual(self.merge(path, "--summary")["TotalDurationNs"], ["5000"], path)

    def test_an_argument_of_both_begin_and_end_has_the_ends_value(self):
        many = {f"key{n}": n for n in range(100)}
        for more in {}, many:
            begin, end = {"a": {"x": [1]}, "b": 2, "corr_id": 4} | more, {"a": "last", "c": 3, "corr_id": 4} | more
            recording = Recording()
            recording.event(BEGIN, 0, "op", args=begin)
            recording.event(END, 5, args=end)
            self.write("t.proto", bytes(recording))
            pair = [{"ph": "B", "ts": 0, "args": begin}, {"ph": "E", "ts": 5, "args": end}]
            self.write("t.json", json.dumps([{"name": "op", "pid": 1, "tid": 1} | event for event in pair]))
            json.loads(self.timeline("t.proto").data, object_pairs_hook=unique_keys)
            for path, link in ("t.proto", "correlation"), ("t.json", "corr_id"):
                (args,) = self.merge(path, "--table", "events")["Args"]
                found = json.loads(args, object_pairs_hook=unique_keys)
                self.assertEqual(found, {"a": "last", "b": 2, "c": 3, link: 4} | more)

    def test_a_threads_name_has_its_own_column(self):
        self.write("t.json", kineto([span("f", n, 1, "cuda_runtime", tid=tid) for n, tid in enumerate([5, "io"])]))
        source = '0,"unknown",-1,500,"t.json"'
        columns = "Source_ID,Source_Host,Source_Rank,Source_PID,Source_File"
        released = {
            "api": "Domain,Function,TID,Correlation_ID,Start_Timestamp,End_Timestamp,DurationNs,"
            f'{columns}\n"HIP_API","f",5,,1,2,1,{source}\n"HIP_API","f","io",,3,4,1,{source}\n',
            "events": "Event_ID,Category,Name,Start_Timestamp,End_Timestamp,DurationNs,GPU_ID,Stream_ID,TID,"
            f'Correlation_ID,Args,{columns}\n0,"x","f",1,2,1,,,5,,"{{}}",{source}\n1,"x","f",3,4,1,,,"io",,"{{}}",{source}\n',
        }
        with_pid = released["api"].replace("Function,", "Function,PID,").replace('"f",', '"f",,')
        for table, text in [*released.items(), ("api", with_pid)]:
            self.write("old.csv", text)
            self.rocmerge("old.csv", "-o", "old.json")
            for path in "t.json", "old.csv", *["old.json"] * (table == "events"):
                merged = self.merge(path, "--table", table)
                self.assertEqual(merged.pick("TID", "Thread_Name"), [("5", ""), ("", "io")], (table, path))
                self.assertEqual(self.merge(self.write("again.csv", merged.data), "--table", table).data, merged.data)
