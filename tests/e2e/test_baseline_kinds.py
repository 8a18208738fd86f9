"""--baseline with every summary, --max-slowdown, and names that match nothing."""

import shutil

from summaries import SummaryCase, call, kernel
from support import TESTDATA, read_table
from traces import RECORDED, span, training

DDP4, STRAGGLER, MPI = RECORDED / "ddp4", RECORDED / "ddp4-straggler", TESTDATA / "mpi-2-ranks"
KINDS = ["kernels", "ops", "ranks", "steps", "collectives", "causes", "api", "copies", "ranges", "shapes"]
CASES = [(kind, RECORDED / "every-collective") if kind == "collectives" else (kind, DDP4) for kind in KINDS]


def steps(lengths, name="ProfilerStep#{}", start=0):
    """Steps of these lengths in microseconds, each with one kernel of 10."""
    events, at = [], start
    for number, length in enumerate(lengths, 1):
        events += [span(name.format(number), at, length, "user_annotation", 500, 500)]
        events += [call(at + 1, start + number), kernel("gemm", at + 5, 10, correlation=start + number)]
        at += length
    return events


class EverySummary(SummaryCase):
    def test_a_profile_its_csv_and_its_folder_are_one_baseline(self):
        self.rocmerge(DDP4, "--top", "1", "-o", "old/")
        zipped = shutil.make_archive(self.dir / "packed", "zip", self.dir, "old")
        for kind in KINDS:
            self.rocmerge(DDP4, f"--summary={kind}", "-o", "saved.csv")
            table = self.summary(kind, STRAGGLER, "--baseline", DDP4)
            self.assertTrue(any(table["BaselineTotalNs"]), kind)
            for baseline in ("saved.csv", "old", zipped):
                self.assert_same_bytes(self.summary(kind, STRAGGLER, "--baseline", baseline).data, table.data, kind)

    def test_by_source_against_itself(self):
        for kind, profile in [*CASES, ("counters", MPI)]:
            self.rocmerge(profile, f"--summary={kind}", "--by", "source", "-o", "saved.csv")
            for baseline in (profile, "saved.csv"):
                table = self.summary(kind, profile, "--by", "rank", "--baseline", baseline)
                self.assertEqual(set(table["ChangePercent"]) - {""}, {"0.00"}, kind)
                self.assertFalse({"new", "vanished"} & set(table["Status"]), kind)
                self.assertNotIn("--top", table.stderr)

    def test_the_figures_are_the_baselines_own(self):
        before = self.summary("causes", DDP4)
        table = self.summary("causes", STRAGGLER, "--baseline", DDP4)
        key = ("Cause", "Name", "Late_Rank")
        self.assertCountEqual(
            [row for row in table.pick(*key, "BaselineTotalNs") if row[-1]], before.pick(*key, "LostNs")
        )

    def test_top_is_noticed(self):
        for kind, profile in [*CASES, ("counters", MPI)]:
            self.rocmerge(profile, f"--summary={kind}", "--top", "1", "-o", "top.csv")
            self.assertLess(len(read_table(self.dir / "top.csv")), len(self.summary(kind, profile)), kind)
            self.assertRegex(self.summary(kind, profile, "--baseline", "top.csv").stderr, "warning: .*--top", kind)

    def test_another_kind_is_refused(self):
        self.rocmerge(DDP4, "-o", "old/")
        for kind, saved in [("kernels", "copies"), ("kernels", "ranges"), ("copies", "kernels"), ("ops", "shapes")]:
            self.refuse(DDP4, f"--summary={kind}", "--baseline", f"old/summary-{saved}.csv", says="another kind")
        self.refuse(DDP4, "--by", "rank", "--baseline", "old/summary.csv", says="saved without --by")
        self.refuse(DDP4, "--max-slowdown", "5", "--baseline", "old/summary.csv", says="give a profile")
        self.write("bad.csv", "Cause,Name,LostNs,Late_Source_ID,Late_Rank\nhost,a,5,,\nhost,b,1E+9,,\n")
        self.refuse(DDP4, "--summary=causes", "--baseline", "bad.csv", says="bad.csv:3: LostNs")

    def test_a_folder_of_the_first_release(self):
        for kind in ("kernels", "ops", "ranks", "counters", "api", "causes"):
            table = self.summary(kind, MPI, "--baseline", TESTDATA / "outputs/0.1.0/folder")
            self.assert_same_bytes(table.data, self.summary(kind, MPI, "--baseline", MPI).data, kind)

    def test_filters_reach_a_folder(self):
        self.rocmerge(DDP4, "-o", "old/")
        table = self.summary("ops", DDP4, "--step", "3", "--baseline", "old")
        self.assertEqual(table["BaselineCalls"], table["Calls"])
        self.rocmerge(DDP4, "--step", "3", "-o", "third/")
        self.assertIn(
            "other filters than this run's: --step 3", self.summary("ops", DDP4, "--baseline", "third").stderr
        )

    def test_other_ranks_and_steps_are_compared_per_step(self):
        self.write_ranks([steps([100] * 2)], "before")
        self.write_ranks([steps([100] * 3)] * 2, "now")
        self.rocmerge("before", "-o", "old/")
        for baseline in ("before", "old"):
            table = self.summary("kernels", "now", "--baseline", baseline, "--max-regression", "0")
            self.assertEqual(
                table.pick("Calls", "BaselineCalls", "TotalChangePercent", "CallsChangePercent"),
                [("6", "2", "0.00", "0.00")],
            )
            self.assertRegex(table.stderr, r"(?s)baseline lacks rank 1\n.*6 steps and the baseline 2")
        self.assertIn(b"This run lacks rank 1.", self.rocmerge("before", "--baseline", "now").stdout)

    def test_waiting_behind_a_kernel_is_no_regression(self):
        for folder, start, end in [("before", 160, 300), ("earlier", 110, 300), ("slower", 190, 330)]:
            events = [span("op", 1, 5, external_id=1), kernel("a", 100, 100)]
            self.write_ranks([[*events, kernel("b", start, end - start, external_id=1)]], folder)
        self.rocmerge("before", "-o", "old/")
        for kind in ("kernels", "ops"):
            for baseline in ("before", "old"):
                self.summary(kind, "earlier", "--baseline", baseline, "--max-regression", "0")
                table = self.summary(kind, "slower", "--baseline", baseline, "--max-regression", "20", status=3)
                self.assertIn("130 \u00b5s, up 30.0% from 100 \u00b5s", table.stderr)
            table = self.summary(kind, "earlier", "--baseline", f"old/summary-{kind}.csv", "--max-regression", "0")
            self.assertIn("a regression may pass", table.stderr)


class Slowdown(SummaryCase):
    def gate(self, now, before, *args, fails, kind="kernels", limit="20"):
        table = self.summary(kind, now, "--baseline", before, "--max-slowdown", limit, *args, status=3 * fails)
        return " ".join(table.findings.get("regression", {}).get("evidence", [])) or table.stderr

    def test_a_straggler(self):
        self.rocmerge(DDP4, "-o", "old/")
        (self.dir / "small").mkdir()
        for path in [*self.dir.glob("old/summary-*.csv"), self.dir / "old/report.json"]:
            shutil.copy(path, self.dir / "small")
        whys = set()
        for baseline in (DDP4, "old", "small"):
            for kind in ("kernels", "ranks", "causes"):
                whys.add(self.gate(STRAGGLER, baseline, "--max-regression", "50", fails=True, kind=kind))
            self.gate(DDP4, baseline, fails=False, limit="0")
        self.assertEqual(len(whys), 1)
        self.assertIn("waiting for rank 2, which is in load_batch", whys.pop())

    def test_the_median_of_each_kind_on_the_slowest_source(self):
        def run(folder, prefill, decode):
            slowest = steps(prefill, "step[PREFILL {}]") + steps(decode, "step[DECODE {}]", 10**5)
            return self.write_ranks([steps([50, 50], "step[DECODE {}]"), slowest], folder)

        before = run("before", [1000], [100, 100, 100])
        self.gate(run("same", [1200], [100, 120, 9000]), before, fails=False)
        why = self.gate(run("slower", [1000], [100, 120, 122, 130]), before, fails=True)
        self.assertRegex(why, r"^the median step\[DECODE \*\] .* up 21\.0%")
        self.assertIn(
            "only the baseline has steps like step[PREFILL *]", self.gate(run("x", [], [9]), before, fails=False)
        )

    def test_without_steps_the_longest_span(self):
        for folder, length in [("before", 100), ("now", 150)]:
            self.write_ranks([[kernel("a", 10, 50)], [kernel("b", 10, length)]], folder)
        self.assertRegex(self.gate("now", "before", fails=True), r"GPU span .* up 50\.0%.*computing, above all in b")
        self.gate("now", "before", fails=False, limit="50")

    def test_runs_that_cannot_be_compared(self):
        self.write_ranks([steps([100])], "pytorch")
        self.write_ranks([steps([100], "execute_{}")], "vllm")
        self.write_ranks([[kernel("gemm", 10, 10)]], "plain")
        self.write_ranks([[span("op", 10, 10)]], "cpu")
        self.rocmerge(MPI, "-o", "counted/")
        for now, before, why in [
            ("pytorch", "vllm", "no kind of step in common"),
            ("pytorch", "plain", "only this run has steps"),
            ("plain", "pytorch", "only the baseline has steps"),
            ("plain", "cpu", "no GPU span"),
            (MPI, "plain", "this run collected counters"),
            ("plain", "counted", "the baseline collected counters"),
        ]:
            self.assertIn(why, self.gate(now, before, fails=True))


class NearestNames(SummaryCase):
    def test_a_slip(self):
        self.write_ranks([training()])
        for args in (["--summary"], ["-f", "json"], ["--baseline", "in"], []):
            done = self.refuse("in", "--name", "Gemn2", *args, says="match no")
            self.assertIn("the nearest names are 'gemm2', ", done.stderr)
        self.assertIn("are 'forward'", self.refuse("in", "--within", "foward", says="match no").stderr)
        self.assertIn("are 'forward'", self.summary("ranks", "in", "--step-name", "foward").stderr)

    def test_a_pasted_name(self):
        for name, status in [("step[DECODE bs=16]", 1), ("f(a+b)", 1), ("g(x", 2), ("a[z-a]", 2)]:
            self.write_ranks([steps([100], name)])
            for option in ("--name", "--within", "--step-name"):
                kind = "ops" if option != "--step-name" else "steps"
                done = self.refuse("in", f"--summary={kind}", option, name, status=status, says="")
                self.assertIn(f"taken literally it would match {name}; write {option} '", done.stderr)
                escaped = done.stderr.split(f"write {option} '")[1].split("'")[0]
                self.assertIn(name, self.summary(kind, "in", option, escaped)["Name"])

    def test_nothing_is_suggested_for_what_matches(self):
        self.write_ranks([training()])
        self.assertNotIn("nearest", self.refuse("in", "--name", "gemm", "--step", "9", says="match no").stderr)
        self.assertNotIn("nearest", self.summary("steps", "in", "--step-name", "forward").stderr)
