"""--baseline and --max-regression."""

import csv
import io
import re

import profiles as p
from summaries import KERNEL_COLUMNS, SummaryCase, kernel
from support import CORPUS, TESTDATA, needs_corpus, read_bytes
from traces import RECORDED, span, training

ADDED = ["BaselineCalls", "BaselineTotalNs", "BaselineAverageNs", "ChangePercent", "Status"]
ADDED += ["TotalChangePercent", "CallsChangePercent"]


class Baseline(SummaryCase):
    def profile(self, folder, **kernels):
        """Each kernel's durations, in microseconds."""
        calls = [(name, length) for name, lengths in kernels.items() for length in lengths]
        return self.write_ranks(
            [[kernel(name, 10**4 * n, length) for n, (name, length) in enumerate(calls, 1)]], folder
        )

    def gate(self, now, before, *args, fails, kind="kernels", limit="10"):
        table = self.summary(kind, now, "--baseline", before, "--max-regression", limit, *args, status=3 * fails)
        table.statuses = {row["Name"]: row["Status"] for row in table.rows if row["Status"]}
        table.why = " ".join(table.findings.get("regression", {}).get("evidence", []))
        return table

    def test_a_profile_against_itself(self):
        folder = RECORDED / "ddp4"
        for kind, args in [("kernels", []), ("kernels", ["--by", "source"]), ("ops", []), ("ops", ["--by", "source"])]:
            self.rocmerge(folder, f"--summary={kind}", "-o", "saved.csv", *args)
            for baseline in (folder, "saved.csv"):
                table = self.gate(folder, baseline, fails=False, kind=kind, limit="0")
                self.assertEqual(table["BaselineCalls"], table["Calls"])
                self.assertLessEqual(set(table["ChangePercent"]), {"0.00", ""})
                self.assertNotIn("warning", table.stderr)

    def test_one_hot_kernel_is_20_percent_slower(self):
        hot = rb'("name": "fmha_cutlassB[^{]*?"dur": )([\d.]+)'
        for path in (RECORDED / "ddp4").iterdir():
            slower = re.sub(hot, lambda m: m[1] + b"%.3f" % (float(m[2]) * 1.2), read_bytes(path))
            self.write(f"slower/{path.stem}", slower)
        table = self.gate("slower", RECORDED / "ddp4", fails=True)
        self.assertEqual([name[:13] for name in table.statuses], ["fmha_cutlassB"])
        self.assertRegex(table.stderr, r"warning: regression: fmha_cutlassB.* up 20\.0%")
        self.gate("slower", RECORDED / "ddp4", fails=False, limit="25%")
        by_operator = self.gate("slower", RECORDED / "ddp4", fails=True, kind="ops")
        self.assertEqual(by_operator.statuses["aten::_efficient_attention_backward"], "regressed")
        self.assertNotIn("regression", self.summary("kernels", "slower", "--baseline", RECORDED / "ddp4").findings)

    def test_a_run_that_lost_its_kernels_fails_although_it_looks_faster(self):
        table = self.gate(RECORDED / "ddp4-no-gpu-records", RECORDED / "ddp4", fails=True)
        self.assertLess(sum(table.ints("TotalDurationNs")), sum(table.ints("BaselineTotalNs")))
        self.assertIn("no-gpu-records", table.findings)
        self.assertIn("no name matches", self.gate(RECORDED / "legacy-export", RECORDED / "ddp4", fails=True).why)

    def test_a_baseline_in_doubt_is_no_gate(self):
        table = self.gate(RECORDED / "ddp4", RECORDED / "ddp4-no-gpu-records", fails=True, limit="100")
        self.assertIn("in the baseline", table.findings["no-gpu-records"]["message"])

    def test_a_baseline_with_an_overlong_kernel_is_no_gate(self):
        table = self.gate(
            self.profile("now", vec_add=[10]), TESTDATA / "faults/overlong-kernel", fails=True, limit="900"
        )
        self.assertRegex(table.findings["bad-timestamps"]["message"], "in the baseline.* claims 900 ms")

    def test_new_and_vanished_names(self):
        table = self.gate(
            self.profile("now", a=[11, 10], fresh=[1]), self.profile("old", a=[10], gone=[20, 20]), fails=False
        )
        self.assertEqual(table.header, KERNEL_COLUMNS + ADDED)
        self.assertEqual(
            table.pick("Name", "Calls", *ADDED),
            [
                ("a", "2", "1", "10000", "10000.000000", "5.00", "", "110.00", "100.00"),
                ("fresh", "1", "", "", "", "", "new", "", ""),
                ("gone", "0", "2", "40000", "20000.000000", "", "vanished", "", ""),
            ],
        )
        self.write("compared.csv", table.data)
        self.assertEqual(self.gate("now", "compared.csv", fails=False).statuses, {})

    def test_what_is_gated(self):
        before = self.profile("old", hot=[1000], small=[5], ncclKernel=[5000])
        for number, (kernels, why) in enumerate(
            [
                ({"hot": [1100], "small": [5]}, ""),
                ({"hot": [1100.001]}, "^hot takes"),
                ({"hot": [1000], "small": [10]}, ""),
                ({"hot": [1000], "small": [11]}, "^small takes"),
                ({"hot": [1000], "ncclKernel": [9000]}, ""),
                ({"hot": [1000, 1000]}, "^the kernel time without collectives is 2.00 ms, up 99.0%"),
                ({"hot": [1000], "fresh": [200]}, "^the kernel time"),
                ({"hot": [0], "small": [5]}, "^hot takes per call 0 ns"),
                ({"renamed": [10]}, "^no name matches"),
                ({"renamed": [10], "ncclKernel": [5000]}, "^no name matches"),
            ]
        ):
            table = self.gate(self.profile(f"now{number}", **kernels), before, fails=bool(why))
            self.assertRegex(table.why, why or "^$")

    def test_an_operators_collectives_are_not_gated(self):
        for folder, length in [("old", 100), ("now", 900)]:
            events = [span("mm", 1, 5, external_id=1), span("vllm::all_gather", 10, 5, external_id=2)]
            events += [kernel("gemm", 20, 50, external_id=1), kernel("ncclDevKernel", 90, length, external_id=2)]
            self.write_ranks([events], folder)
        self.assertEqual(self.gate("now", "old", fails=False, kind="ops").statuses, {"vllm::all_gather": "collective"})

    def test_dispatches_that_lost_their_timestamps(self):
        for folder in ("old", "now"):
            self.write(f"{folder}/a.csv", p.v1(p.dispatches(6)))
            self.write(f"{folder}/b.csv", p.v1(p.dispatches(6, pid=200), timed=folder == "old"))
        self.assertIn("without timestamps", self.gate("now", "old", fails=True).why)
        self.gate("now", "now", fails=False)

    def test_options_that_a_saved_baseline_has_had(self):
        self.write("who.csv", "file,rank\nnode0_631*,1\n")
        for args in [
            "--sources who.csv --rank 1",
            "--align collectives --time 1ms:30ms",
            "--step 3 --category kernel",
            "--include *630* --allow missing-rank",
        ]:
            self.rocmerge(RECORDED / "ddp4", *args.split(), "-o", "old/")
            for baseline in ("old", "old/summary.csv"):
                table = self.gate(RECORDED / "ddp4", baseline, *args.split(), fails=False, limit="0")
                self.assertEqual(table["BaselineCalls"], table["Calls"])

    def test_top_hides_no_regression(self):
        table = self.gate(
            self.profile("now", a=[90], b=[9], c=[5]),
            self.profile("old", a=[90], b=[9], c=[4]),
            "--top",
            "1",
            fails=True,
        )
        self.assertEqual(table["Name"], ["a", "c"])

    def test_filters_apply_to_both(self):
        self.write_ranks([training(), training(pid=501)])
        self.assertEqual(self.gate("in", "in", "--step", "2", "--rank", "1", fails=False)["BaselineCalls"], ["1", "1"])
        self.rocmerge("in", "--summary", "--step", "2", "--rank", "1", "-o", "saved.csv")
        table = self.gate("in", "saved.csv", "--step", "2", "--rank", "1", "--include", "*.json", fails=False)
        self.assertEqual(table["BaselineCalls"], ["1", "1"])

    def test_a_baseline_that_a_spreadsheet_saved(self):
        self.profile("now", **{"=a;b": [1234.5, 1], "é.kd": [7]})
        saved = self.summary("kernels", "now")
        text = io.StringIO()
        rows = [[cells[0].removesuffix(".kd"), *(c.replace(".", ",") for c in cells[1:])] for cells in saved.cells]
        csv.writer(text, delimiter=";").writerows([["Last week"], [], [name.lower() for name in saved.header], *rows])
        for encoding in ("utf-8-sig", "utf-16"):
            self.write("saved.csv", text.getvalue().encode(encoding))
            self.assertEqual(self.gate("now", "saved.csv", fails=False)["ChangePercent"], ["0.00", "0.00"])

    def test_a_baseline_that_someone_edited(self):
        self.profile("now", **{"a b": [2000], "c": [1000]})
        self.write(
            "saved.csv", 'Name,Calls,TotalDurationNs\n" a\u00a0b ",1,2.000000E+06\nc,1,1000000\nTotal,2,3000000\n'
        )
        table = self.gate("now", "saved.csv", fails=False)
        self.assertEqual(table.pick("Name", "BaselineTotalNs"), [("a b", "2000000"), ("c", "1000000")])

    def test_bad_baselines(self):
        self.profile("now", a=[90], b=[10])
        self.refuse("now", "--baseline", "absent", says=r"absent: cannot open it.*--baseline")
        for cell in ("many", "-5", "1.23457E+11", ""):
            self.write("bad.csv", f"Name,Calls,TotalDurationNs\na,1,5\nb,1,{cell}\n")
            self.refuse("now", "--baseline", "bad.csv", says="bad.csv:3: .*TotalDurationNs")
        self.rocmerge("now", "--summary", "--top", "1", "-o", "top.csv")
        self.assertIn("only 90% of its run's time", self.gate("now", "top.csv", fails=True).stderr)
        self.refuse("now", "--baseline", "top.csv", "--summary=ops", says="another kind of summary")
        self.assertIn("would replace", self.rocmerge("now", "--baseline", "top.csv", "-o", "top.csv", status=1).stderr)

    def test_an_output_folder_as_the_baseline(self):
        self.rocmerge(RECORDED / "ddp4", "-o", "old/")
        for baseline in ("old", "old/summary.csv"):
            table = self.gate(RECORDED / "ddp4", baseline, fails=False, limit="0")
            self.assertEqual(table["BaselineTotalNs"], table["TotalDurationNs"])
            done = self.rocmerge(RECORDED / "ddp4", "--baseline", baseline, "-o", "old/", status=1)
            self.assertIn("would replace", done.stderr)

    @needs_corpus
    def test_a_profilers_own_stats(self):
        folder = CORPUS / "v3-kernel-stats"
        table = self.gate(folder, folder / "discover_kernel_stats.csv", fails=False, limit="0")
        self.assertEqual(table["BaselineTotalNs"], table["TotalDurationNs"])
