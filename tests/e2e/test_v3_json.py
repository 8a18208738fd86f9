"""rocprofv3's JSON."""

import json

from support import CORPUS, Case, needs_corpus, read_bytes, read_table
from v3_runs import SECRET, Run, everything_written, json_text


class Json(Case):
    def test_any_spelling_gives_the_same_rows(self):
        process = Run(count=40).as_json()
        self.write("a.json", json_text(process))
        expected = self.merge_by_every_route("a.json", findings=[]).without("Source_File")
        self.assertEqual(len(expected), 40)
        for name, content in {
            "pretty.json": json_text(process, indent=2, ensure_ascii=False),
            "sorted.json.gz": json_text(process, sort_keys=True),
            "marked.json": "\ufeff" + json_text(process),
            "wide.json": json_text(process).encode("utf-16"),
        }.items():
            self.write(name, content)
            self.assertEqual(self.merge_by_every_route(name).without("Source_File"), expected, name)
        self.assertEqual(self.merge("-", data=json_text(process).encode()).without("Source_File"), expected)

    def test_several_processes(self):
        self.write("a.json", json_text(Run(pid=9, count=2).as_json(), Run(pid=5, count=3).as_json()))
        self.assertEqual(self.merge_by_every_route("a.json", findings=[]).ints("Source_PID"), [5, 5, 5, 9, 9])

    def test_rank_from_the_folder(self):
        Run().write_json(self.dir / "node0.4100.3/4100_results.json")
        self.assertEqual(set(self.merge(".")["Source_Rank"]), {"3"})

    def test_uuids(self):
        Run().write_json(self.dir / "a.json")
        uuid = f"GPU-{int.from_bytes(bytes(range(8, 16)), 'little'):016x}"
        self.assertEqual(self.merge("a.json", "--gpu", uuid)["GPU_ID"], ["1"] * 6)

    def test_renamed_kernels_and_samples(self):
        process = Run(counts=False).as_json()
        process["strings"] |= {
            "correlation_id": {"external": [{"key": 8, "value": "forward"}]},
            "pc_sample_instructions": ["s_nop", "s_endpgm"],
            "pc_sample_comments": ["", "a.cpp:1"],
        }
        process["buffer_records"]["kernel_dispatch"][0]["correlation_id"]["external"] = 8
        sample = {"exec_mask": 2**64 - 1, "timestamp": 5, "dispatch_id": 1, "corr_id": {"internal": 10}}
        process["buffer_records"]["pc_sample_host_trap"] = [{"record": sample, "inst_index": 1}]
        self.write("a.json", json_text(process))
        self.assertEqual(self.merge("a.json")["Kernel_Name"][0], "forward")
        self.assertEqual(
            self.merge("a.json", "-t", "samples").pick("Exec_Mask", "Instruction", "Instruction_Comment"),
            [(str(2**64 - 1), "s_endpgm", "a.cpp:1")],
        )

    def test_counters_that_divide_by_zero(self):
        run = Run(count=3)
        for dispatch, value in zip(run.dispatches, ["nan", "inf", "-inf"], strict=True):
            dispatch["values"] = [(11, 1.0), (12, float(value))]
        run.write_json(self.dir / "a.json")
        table = self.merge_by_every_route("a.json", "--raw-text")
        self.assertEqual(table["L2CacheHit"], ["nan", "inf", "-inf"])

    def test_unknown_records_are_reported(self):
        process = Run().as_json()
        process["buffer_records"]["kfd"] = [{}, {}]
        self.write("a.json", json_text(process))
        self.assertIn("not read: 2 in kfd", self.merge("a.json").stderr)

    def test_cut_off(self):
        text = json_text(Run(counts=False).as_json())
        for size in range(30, len(text), 397):
            self.write("a.json", text[:size])
            self.assertNotIn(SECRET, self.refuse("a.json", says="a.json:1: the file is cut off.*--salvage").stderr)
        self.write("a.json", text[: text.index('"dispatch_id":8')])
        self.assertEqual(len(self.merge_by_every_route("a.json", "--salvage", status=3)), 7)

    def test_bad_records(self):
        text = json_text(Run(counts=False).as_json(), indent=1)
        line = text[: text.rindex('"size": 1,', 0, text.index('"dispatch_id": 8'))].count("\n")
        for bad, says in ('"dispatch_id": 08', "valid JSON"), ('"dispatch_id": 8, "kernel_id": 99', "has a kernel"):
            self.write("a.json", text.replace('"dispatch_id": 8', bad))
            self.refuse("a.json", says=f"a.json:{line}: .*{says}")
            self.assertEqual(len(self.merge_by_every_route("a.json", "--salvage", status=3)), 11)

    def test_two_documents(self):
        self.write("a.json", json_text(Run().as_json()) * 2)
        self.refuse("a.json", says="more follows the end")

    def test_environment_and_command_reach_no_output(self):
        process = Run().as_json()
        process["metadata"]["environment"] = {"TOKEN": SECRET, "ROCR_VISIBLE_DEVICES": SECRET}
        written = everything_written(self, self.write("a.json", json_text(process)))
        self.assertIn(b"copy_buffer", written)
        self.assertNotIn(SECRET.encode(), written)


@needs_corpus
class RealFiles(Case):
    def test_dispatches_are_those_that_python_reads(self):
        path = CORPUS / "v3json-43915-dispatches/908_results.json.gz"
        (process,) = json.loads(read_bytes(path))["rocprofiler-sdk-tool"]
        names = {symbol["kernel_id"]: symbol["formatted_kernel_name"] for symbol in process["kernel_symbols"]}
        expected = [
            (names[record["dispatch_info"]["kernel_id"]], str(record["start_timestamp"]), str(record["end_timestamp"]))
            for record in process["buffer_records"]["kernel_dispatch"]
        ]
        self.assertEqual(len(expected), 43915)
        table = self.merge(path.parent, findings=[])
        self.assert_same_rows(table.pick("Kernel_Name", "Start_Timestamp", "End_Timestamp"), expected)

    def test_agents_are_those_of_the_csv(self):
        folder = CORPUS / "v3json-thread-trace"
        expected = read_table(folder / "big_agent_info.csv")
        shared = [name for name in expected.header if name not in ("Sdma_Fw_Version", "Fw_Version", "Capability")]
        self.assertEqual(self.merge(folder / "big_results.json", "-t", "agents").pick(*shared), expected.pick(*shared))
        self.assertEqual(len(self.merge(folder, "-t", "agents")), len(expected))
