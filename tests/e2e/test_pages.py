"""What the HTML and Markdown reports say. test_pages_in_browsers.py has how they behave."""

import html
import re
import shlex
import shutil

from pages import HOSTILE, RCCL, PageCase, annotation, job, text_of
from summaries import call, kernel
from support import CORPUS, TESTDATA, needs_corpus
from traces import RECORDED, kineto, span

LOADER = RECORDED / "tp2-dp2-slow-loader"
MPI = TESTDATA / "mpi-2-ranks"


class Verdict(PageCase):
    def test_both_pages_lead_with_that_of_the_causes(self):
        sentence = self.rocmerge(LOADER, "--summary=causes").stdout.decode().splitlines()[0]
        self.assertRegex(sentence, "rank 3.*load_batch")
        page = self.html(LOADER)
        self.assertEqual(page.verdict, sentence)
        self.assertEqual(self.markdown(LOADER).splitlines()[2], f"**{sentence}**")
        self.assertEqual(page.facts["Job"], "4 ranks on node0")
        self.assertEqual(page.facts["GPUs"], "NVIDIA H100 80GB HBM3")

    def test_a_note_names_its_rank_once(self):
        for text in self.html(LOADER).text, self.markdown(LOADER):
            self.assertTrue("rank 3 is 154 ms late each step" in text and "rank 3: rank 3" not in text)

    def test_one_figure_for_the_waiting(self):
        """Three of four ranks wait for 600 us in each of 5 steps. GPU spans are 4,900 us, and the late rank's 4,300."""
        page = self.html(self.write_ranks(job(4, 5, late=2)))
        share = 100 * 3 * 5 * 600 / (3 * 4900 + 4300)
        self.assertRegex(
            page.verdict, rf"^{share:.0f}% of GPU time is spent waiting for rank 2, which is in load_batch"
        )
        self.assertIn(f"Waiting for a rank {share:.1f}% 9.00 ms", text_of(page.sections["split"]))
        self.assertEqual(page.rows("causes")[0]["Share"], f"{share:.1f}%")
        note = re.search("straggler</code>.*", page.text)[0]
        self.assertNotIn("%", note)
        self.assertIn("waited 3.00 ms", note)
        self.assertEqual([row["Waited"] for row in page.rows("ranks")], ["3.00 ms", "3.00 ms", "0 ns", "3.00 ms"])

    def test_a_busy_gpu_is_the_news(self):
        page = self.html(self.write_ranks([[kernel("a", 0, 45), kernel("b", 55, 45)]]))
        self.assertRegex(page.verdict, r"^90% of GPU time is spent computing\. 10% of GPU time is spent idle")

    def test_the_largest_cause_is_told_though_no_row_of_it_is_largest(self):
        """Of 1,000 us, one copy takes 200, and the GPU is idle for 100 before each of 5 kernels."""
        kernels = [kernel(f"k{n}", 300 + 160 * n, 60) for n in range(5)]
        self.write_ranks([[kernel("Memcpy HtoD", 0, 200, "gpu_memcpy"), *kernels]])
        for args in [], ["--by", "source"]:
            self.assertRegex(
                self.html("in", *args).verdict,
                r"^20% of GPU time is spent copying.* In all, 50% is spent idle while the host is late",
            )
        self.assertRegex(self.markdown("in"), r"\*\*20% .*HtoD\.\*\*\n\nIn all")
        self.assertRegex(self.html(self.write_ranks([kernels], "idle")).verdict, r"^14% .* In all, 57% is spent idle")

    def test_the_time_a_step_counts_the_first_step_whole(self):
        """The GPU span has only two of the three loads, which take 900 us each."""
        events = [
            event
            for n in range(3)
            for event in (
                annotation(f"ProfilerStep#{n}", 1000 * n, 1000),
                annotation("load", 1000 * n, 900),
                call(1000 * n + 898, n + 1),
                kernel("gemm", 1000 * n + 900, 100, correlation=n + 1),
            )
        ]
        self.assertIn("the host is in load for 900 µs a step", self.html(self.write_ranks([events])).verdict)

    def write_recordings(self, folder, pause, load):
        """Two files of one process. Each has two steps, which load and then compute for 100 us."""
        for part in range(2):
            events = [span("PyTorch Profiler (0)", part * pause, 2 * (load + 100), "Trace", "Spans", "Profiler")]
            for n in range(2):
                at, link = part * pause + n * (load + 100), 2 * part + n + 1
                events += [annotation(f"ProfilerStep#{5 * part + n}", at, load + 100), annotation("load", at, load)]
                events += [call(at + load - 2, link), kernel("gemm", at + load, 100, correlation=link)]
            self.write(f"{folder}/worker.{part}.pt.trace.json", kineto(events, rank=0))
        return folder

    def test_the_time_between_recordings_is_no_idleness(self):
        """The GPU span holds 4 kernels, 3 loads of 200 us, and the rest of a second."""
        self.write_recordings("now", 1_000_000, 200)
        self.rocmerge("now", "-o", "merged.json")
        for path in "now", "merged.json":
            page = self.html(path)
            self.assertEqual(page.verdict, "60% of GPU time is spent idle while the host is in load for 200 µs a step.")
            self.assertIn("Compute 40.0% 400 µs", text_of(page.sections["split"]))
            self.assertIn("leave out 999 ms between recordings", page.sections["causes"])
            self.assertNotIn("class=unknown", page.sections["timeline"])
            self.assertEqual(
                [(r["Cause"], r["Name"], r["LostNs"], r["Percentage"]) for r in self.summary("causes", path).rows],
                [("", "(between recordings)", "999400000", ""), ("host", "load", "600000", "60.0000")],
            )
        self.rocmerge(self.write_recordings("old", 500_000, 100), "-o", "saved/")
        for baseline in "old", "saved":
            page = self.html("now", "--baseline", baseline)
            self.assertRegex(page.verdict, r"^A step takes 50\.0% longer.* the host is in load\.$")
            self.assertIn("host is late75.0 µs150 µs", text_of(page.sections["changes"]))
            self.assertNotIn("rank-changes", page.sections)

    def test_the_costliest_kernel_is_that_of_all_sources(self):
        self.write_ranks([[kernel("a", 0, 30), kernel(name, 30, length)] for name, length in [("b", 40), ("c", 20)]])
        self.assertRegex(self.html("in", "--by", "source", "--name", ".").verdict, r"^50% of the kernel time is in a\.")

    def test_filters_are_told_from_the_profile(self):
        self.assertRegex(self.html(LOADER, "--within", "load_batch").verdict, "^The filters leave no timed kernels")
        for text in self.html(LOADER, "--step", "3").text, self.markdown(LOADER, "--step", "3"):
            self.assertIn("Findings are about the whole input", text)

    def test_a_straggler_that_the_filters_leave_out(self):
        page = self.html(LOADER, "--rank", "0,1")
        self.assertRegex(page.verdict, "^The job waits for rank 3, which the filters leave out")
        self.assertEqual((page.facts["Job"], page.facts["Filters"]), ("2 of 4 ranks on node0", "--rank 0,1"))
        self.assertRegex(self.html(LOADER, "--rank", "2,3").verdict, "waiting for rank 3, which is in load_batch")

    def test_dropped_work_is_not_blamed_on_the_host(self):
        page = self.html(self.write_ranks([[kernel(n, 100 * i, 100) for i, n in enumerate("abba")]]), "--name", "a")
        self.assertRegex(page.verdict, r"^100% of the kernel time is in a\. The filters drop some work")

    def test_counters_get_none_on_waiting_or_idleness(self):
        page = self.html(MPI)
        self.assertRegex(page.verdict, r"^\d+% of the kernel time is in .* cannot show waiting or idleness\.$")
        self.assertEqual({"split", "causes", "step-map"} & set(page.sections), set())
        self.assertNotRegex(page.sections["timeline"], "class=(waiting|host|queue)")
        self.assertIn("with the baseline's: this run collected counters", self.html(MPI, "--baseline", MPI).verdict)

    def test_totals_say_whom_they_leave_out(self):
        page = self.html(RECORDED / "ddp4-no-gpu-records")
        for text in page.verdict, page.sections["kernels"], page.sections["ops"]:
            self.assertIn("no timed GPU records of rank 1, so totals of GPU work cover 3 of the 4 sources", text)


class Parts(PageCase):
    def test_every_summary_that_has_rows(self):
        for folder in LOADER, MPI:
            page = self.html(folder)
            self.rocmerge(folder, "-o", "out/")
            kinds = {path.stem.split("-")[1] for path in (self.dir / "out").glob("summary-*.csv")}
            for kind in kinds - ({"causes", "ops"} if folder == MPI else set()):
                self.assertEqual(len(page.rows(kind)), len(self.summary(kind, folder)), kind)
        self.assertIn("counters", kinds)

    def test_bandwidth_against_size(self):
        folder = RECORDED / "every-collective"
        points = re.findall(
            r"<text class=point x=([\d.]+)% y=([\d.]+)%>.<title>.*: (\d+) bytes, (\S+) GB/s", self.html(folder).text
        )
        rows = [row for row in self.summary("collectives", folder).rows if float(row["BusGBps"] or 0)]
        self.assertCountEqual([p[2:] for p in points], [(r["Bytes"], f"{float(r['BusGBps']):.4g}") for r in rows])
        for place, value, sign in (0, 2, 1), (1, 3, -1):
            places = [sign * float(p[place]) for p in sorted(points, key=lambda p: float(p[value]))]
            self.assertEqual(places, sorted(places))

    def test_a_slow_rank_and_a_slow_step_stand_out(self):
        """Without waiting, a step takes 400 us."""
        page = self.html(self.write_ranks(job(3, 4, late=1, slow_step=2)))
        rows = [
            re.findall(r'<td class=h(\d) title="(.*?)"', row) for row in page.sections["step-map"].split("<tr>")[2:]
        ]
        usual = [("0", "400 µs")] * 4
        self.assertEqual(rows, [usual, [("4", f"{ms}.00 ms") for ms in (1, 1, 6, 1)], usual])

    def test_no_absolute_path(self):
        shutil.copytree(RECORDED / "ddp4", self.dir / "job")
        self.write("job/rank9.json", "[1]")
        for name in "r.html", "r.md":
            stderr = self.rocmerge(
                self.dir / "job/", self.write("notes.txt", "hi"), "--baseline", self.dir / "job", "-o", name
            ).stderr
            self.assertIn(str(self.dir), stderr)
            self.assertIn("notes.txt", (self.dir / name).read_text())
            self.assertNotIn(self.scratch.name, (self.dir / name).read_text())

    def test_no_absolute_path_of_inputs_that_lie_apart(self):
        files = sorted(LOADER.iterdir())
        late = shutil.copy(files[3], self.dir)
        for name in "r.html", "r.md":
            text = self.page(*files[:3], late, name=name).read_text()
            self.assertIn(f"{files[3].name} was late", text)
            self.assertNotIn(str(self.dir)[1:], text.replace("\\", ""))

    def test_the_same_bytes_from_anywhere(self):
        page = self.page(RECORDED / "ddp4").read_bytes()
        self.assertEqual(
            self.rocmerge(".", "-f", "html", "-j", "3", "--memory", "2K", cwd=RECORDED / "ddp4").stdout, page
        )


class Timeline(PageCase):
    def cut(self, page):
        program, *args = shlex.split(page.command())
        self.assertEqual((program, args[-2:]), ("rocmerge", ["-o", "cut.pftrace"]))
        self.rocmerge(*args)
        return self.timeline("cut.pftrace")

    def test_a_long_run_is_named_around_its_slow_step(self):
        ranks = job(2, 300, late=1, kernels=100, slow_step=200)
        page = self.html(self.write_ranks(ranks, "my job's"))
        for rank, events in enumerate(ranks):
            marks = set(page.marks(f"rank {rank}"))
            kernels = [e for e in events if e["name"].startswith("gemm")]
            exact = {(e["name"], round(e["ts"] * 1000), round(e["dur"] * 1000)) for e in kernels}
            self.assertLessEqual({mark for mark in exact if mark[0] == "gemm200"}, marks)
            self.assertLessEqual({mark for mark in marks if mark[0] != RCCL}, exact)
            self.assertNotIn("gemm0", {name for name, _, _ in marks})
        self.assertIn(("load_batch", 200_001_000, 5_645_000), page.marks("rank 1", "ranges"))
        self.assertIn(
            ("waiting for rank 1, which is in load_batch", 200_250_000, 5_600_000), page.marks("rank 0", "causes")
        )
        self.assertIn("The rest is coarse", page.sections["timeline"])
        self.assertEqual([name for name in self.cut(page).names("kernel") if "gemm" in name], ["gemm200"] * 200)

    def test_the_command_follows_the_sources_and_their_clocks(self):
        for rank, events in enumerate(job(3, 4, late=1, slow_step=2)):
            self.write(f"in/rank{rank}.json", kineto(events, rank=rank, start=10**9 * (rank + 1)))
        for args, count in ([], 3), (["--rank", "1,2"], 2), (["--rank", "2", "--step", "2-3"], 1):
            names = self.cut(self.html("in", *args)).names("kernel")
            self.assertEqual([name for name in names if "gemm" in name], ["gemm2"] * count, args)

    def test_without_steps_it_cuts_out_the_longest_gap_and_its_neighbours(self):
        events = [kernel(name, at, 10) for name, at in [("a", 0), ("b", 60), ("c", 120), ("d", 200), ("e", 260)]]
        self.assertEqual(self.cut(self.html(self.write_ranks([events]))).names("kernel"), ["c", "d"])


class Limits(PageCase):
    def test_1024_ranks_and_their_straggler(self):
        page = self.html(self.write_ranks(job(1024, 3, late=700)))
        self.assertIn("rank 700", page.verdict)
        self.assertEqual([row["Rank"] for row in page.rows("ranks")], list(map(str, range(1024))))
        for section in "split", "step-map", "timeline":
            labels = page.labels(section)
            self.assertIn("rank 700 straggler", labels)
            spans = [re.findall(r"\d+", label) for label in labels if label.startswith("rank")]
            self.assertEqual([n for each in spans for n in range(int(each[0]), int(each[-1]) + 1)], list(range(1024)))
        self.assertIn("load_batch", [name for name, _, _ in page.marks("rank 700", "ranges")])

    def test_under_2_mb_with_every_rank_and_the_rest_summed(self):
        def events(rank):
            names = [f"{rank}.{n} " + '"<' * 900 for n in range(40)]
            return [
                e
                for n, name in enumerate(names, 1)
                for e in (annotation(name, 9 * n, 5), call(9 * n, n), kernel(name, 9 * n, n / 10, correlation=n))
            ]

        self.write_ranks(map(events, range(60)))
        self.write("hosts.csv", "file,host\n*," + "<" * 300 + "\n")
        page = self.html("in", "--sources", "hosts.csv", "--by", "source")
        self.assertLess(page.size, 2_000_000)
        self.assertGreater(page.size, 1_700_000)
        rows, [rest] = page.rows("kernels"), page.rows("kernels", "tfoot")
        self.assertEqual({row["Rank"] for row in rows if row["Total"] == "4.00 µs"}, set(map(str, range(60))))
        self.assertEqual(len(rows) + int(rest["Calls"].replace(",", "")), 2400)

    @needs_corpus
    def test_real_profiles_lose_no_row(self):
        for kind, case, *args in ("kernels", "kineto-dlrm8", "--by", "source"), ("counters", "compute-long-format"):
            self.assertEqual(
                len(self.html(CORPUS / case, *args).rows(kind)), len(self.summary(kind, CORPUS / case, *args))
            )


class Baseline(PageCase):
    def test_a_slower_step_leads_though_the_kernels_are_not(self):
        """A step takes 1,000 us where a rank is late, and 400 where the job has only that rank's usual time."""
        self.write_ranks(job(4, 5, late=2), "now")
        fast = [annotation(f"ProfilerStep#{n}", 400 * n, 400) for n in range(5)]
        self.write_ranks([fast + [kernel(f"gemm{n}", 400 * n + 50, 200) for n in range(5)]] * 4, "old")
        self.rocmerge("old", "-o", "saved/")
        for baseline in "old", "saved":
            page = self.html("now", "--baseline", baseline)
            self.assertRegex(
                page.verdict, r"^A step takes 2\.5 times as long as in the baseline\..* waiting for rank 2"
            )
            self.assertEqual(list(page.sections)[:3], ["changes", "rank-changes", "kernels"])
            self.assertIn("Waiting for a rank0 ns450 µs+450 µs", text_of(page.sections["changes"]))
            self.assertEqual(page.facts["Baseline"], baseline)
            self.assertEqual(page.rows("rank-changes")[0]["Source"], "rank 2")
        self.assertIn("**A step takes 2.5 times as long", self.markdown("now", "--baseline", "old"))
        self.assertRegex(self.html("old", "--baseline", "now").verdict, r"^A step takes 60\.0% less time")
        self.assertRegex(self.html("old", "--baseline", "old").verdict, "^A step takes about as long")
        self.assertRegex(
            self.html("now", "--baseline", "saved/summary.csv").verdict,
            "^The job's speed cannot be compared.* waiting for rank 2",
        )

    def test_a_window_does_not_hide_a_slower_run(self):
        for folder, length in ("old", 100), ("now", 500):
            self.write_ranks([[kernel("gemm", n * length, length) for n in range(20)]], folder)
        args = "now", "--baseline", "old", "--time"
        self.assertRegex(self.html(*args, "0:1ms").verdict, "^The job's speed cannot be compared.* --time sets where")
        self.assertIn("cannot compare", self.rocmerge(*args, "0:1ms", "--max-slowdown", "10", status=3).stderr)
        self.assertRegex(self.html(*args, "0:").verdict, r"^The GPU work takes 5\.0 times as long")
        self.assertIn("count only in part", self.html(LOADER, "--baseline", LOADER, "--time", "0:300ms").verdict)

    def test_a_run_without_kernels_is_no_speed_up(self):
        self.write_ranks([[span("aten::mm", 1, 9)]], "now")
        self.assertNotIn("down", self.html("now", "--baseline", self.write_ranks([[kernel("a", 1, 9)]])).verdict)

    def test_what_this_run_did_not_record_has_not_vanished(self):
        """Only ddp4 was recorded with shapes."""
        self.assertIn("shapes", self.html(RECORDED / "ddp4").sections)
        self.assertNotIn("shapes", self.html(RECORDED / "ddp4-straggler", "--baseline", RECORDED / "ddp4").sections)

    def test_rows_go_by_the_time_that_they_gained(self):
        small = [kernel(f"k{n}", 1000 + 10 * n, 9) for n in range(30)]
        self.write_ranks([[*small, kernel("gemm", 1, 12), kernel("fresh", 20, 1), kernel("add", 30, 1)]], "now")
        self.write_ranks([[*small, kernel("gemm", 1, 10), kernel("gone", 20, 50), kernel("add", 80, 4)]], "old")
        expected = [("gone", "-50.0 µs"), ("add", "-3.00 µs"), ("gemm", "+2.00 µs"), ("fresh", "+1.00 µs")]
        page = self.html("now", "--baseline", "old", "--top", "4")
        self.assertEqual([(row["Kernel"], row["Time added"]) for row in page.rows("kernels")], expected)
        self.assertEqual(re.findall("class=(slower|faster)", page.sections["kernels"]), ["faster"] * 2 + ["slower"] * 2)
        brief = self.markdown("now", "--baseline", "old", "--max-regression", "10", status=3)
        self.assertRegex(brief, r"(?s)regression.*### Kernels.*gone.*vanished.*gemm.*regressed.*\+20\.0%.*new")

    def test_a_rank_without_gpu_records_is_no_speed_up(self):
        for name, steps in ("steps", [annotation("ProfilerStep#1", 0, 200)]), ("none", []):
            whole = [*steps, span("aten::mm", 1, 9), call(2, 1), kernel("gemm", 10, 100, correlation=1)]
            now, old = self.write_ranks([whole] * 3 + [whole[:-1]], f"now-{name}"), self.write_ranks([whole] * 4, name)
            page = self.html(now, "--baseline", old)
            self.assertNotRegex(page.text, r"25\.0%")
            for section in "kernels", "ops":
                self.assertIn("with GPU records, 100 µs, against 100 µs", page.sections[section])
                row = page.rows(section)[0]
                self.assertEqual([row[c] for c in ("Change per call", "In total", "In calls")], ["0.0%"] * 3)
            self.assertNotIn("25.0%", self.rocmerge(now, "--baseline", old).stdout.decode())


class Markdown(PageCase):
    def test_findings_come_before_the_tables(self):
        page = self.markdown(RECORDED / "ddp4-no-gpu-records")
        self.assertEqual(re.findall(r"(?m)^### (.*)", page), ["Findings", "Causes", "Ranks", "Kernels", "Operators"])
        self.assertRegex(page, r"### Findings\n\n- \*\*Warning\*\* `no-gpu-records`: rank 1")
        self.assertLess(len(page.splitlines()), 90)

    def test_one_summary_has_all_its_rows(self):
        page = self.markdown(RECORDED / "ddp4", "--summary=ops")
        self.assertEqual(re.findall(r"(?m)^### (.*)", page), ["Findings", "Operators"])
        self.assertEqual(page.count("\n| "), len(self.summary("ops", RECORDED / "ddp4")) + 1)

    def test_names_stay_text(self):
        page = self.markdown(self.write_hostile(), "--summary")
        heading, _, *rows = [re.split(r"(?<!\\)\|", line) for line in page.splitlines() if line.startswith("|")]
        self.assertEqual({len(row) for row in rows}, {len(heading)})
        found = []
        for cell in (row[1].strip() for row in rows):
            plain, escaped = re.fullmatch(r"`([^`]*)`|<code>((?:\\.|[^\\<`*\[])*)</code>", cell).groups()
            found.append(plain or html.unescape(re.sub(r"\\(.)", r"\1", escaped)))
        self.assertCountEqual(found, HOSTILE)
