"""Several jobs in one profile."""

import shutil

from support import TESTDATA
from traces import START, TraceCase, kineto, training

SERVERS = TESTDATA / "faults" / "prefill-and-decode"


class Jobs(TraceCase):
    def process(self, path, rank, pid, world=None, later=0, gpu=None):
        events = training(pid=pid, gpu=pid % 8 if gpu is None else gpu)
        self.write(f"in/{path}", kineto(events, rank, world, start=START + pid + later))

    def job(self, folder, ranks, first_pid, **options):
        for rank in ranks:
            self.process(f"{folder}/r{rank}.{first_pid}.json", rank, first_pid + rank, **options)

    def jobs(self, *args, findings=("several-jobs",), **options):
        """The pids of each job, and those whose job is unclear under None."""
        self.table = self.merge(*args, **options)
        self.assertCountEqual(set(self.table.findings) - {"straggler"}, findings, self.table.stderr)
        jobs = {}
        for source in self.table.report["sources"]:
            jobs.setdefault(source["job"], []).append(source["pid"])
        return jobs

    def test_prefill_and_decode(self):
        expected = {0: [510, 511], 1: [620, 621]}
        self.assertEqual(self.jobs(SERVERS, "--check"), expected)
        self.assertEqual(self.table.findings["several-jobs"]["sources"], [0, 1, 2, 3])
        self.assertEqual(self.jobs(SERVERS / "prefill", SERVERS / "decode"), expected)
        for output in ["m.csv", "m.json", "m.pftrace", "m/"]:
            self.rocmerge(SERVERS, "-o", output)
            self.assertEqual(self.jobs(output), expected, output)

    def test_the_note_does_not_depend_on_what_is_read(self):
        filler = training(range(1, 2000), pid=601)
        self.process("a/r0.json", 0, 500)
        self.process("b/r0.json", 0, 600)
        self.process("a/r1.json", 1, 501, later=150_000)
        self.write("in/b/r1.json", kineto(filler, 1))
        for args in [["-o", "t.csv"], ["-o", "t.json", "--rank", "0"], ["--summary", "--rank", "0"], ["--list"]]:
            said = self.rocmerge("in", *args).stderr
            self.assertIn("note: several-jobs: ranks 0-1", said, args)
            self.assertNotIn("multiple-runs", said, args)

    def test_an_archive(self):
        shutil.make_archive(self.dir / "servers", "gztar", SERVERS.parent, SERVERS.name)
        self.assertEqual(self.jobs("servers.tar.gz"), {0: [510, 511], 1: [620, 621]})

    def test_tasks_that_share_the_work(self):
        for task in range(4):
            self.rocmerge(SERVERS, "--share", f"{task}/4", "-o", f"p{task}.csv", "--report", f"r{task}.json")
        carry = [word for task in range(4) for word in (f"p{task}.csv", "--carry", f"r{task}.json")]
        self.assertEqual(self.jobs(*carry), {0: [510, 511], 1: [620, 621]})

    def test_runs_one_after_another(self):
        self.job("a", [0, 1], 500)
        self.job("b", [0, 1], 600, later=10_000)
        expected = {0: [500, 501], 1: [600, 601]}
        self.assertEqual(self.jobs("in", findings=["multiple-runs"]), expected)
        self.rocmerge("in", "--align", "start", "-o", "aligned.json")
        self.assertEqual(self.jobs("aligned.json", findings=["multiple-runs"]), expected)
        self.job("c", [0, 1], 650)
        self.assertEqual(len(self.jobs("in", findings=["multiple-runs", "several-jobs"])), 3)
        self.assertEqual(self.table.findings["several-jobs"]["sources"], [0, 2, 3, 5])

    def test_folders_of_jobs_inside_those_of_nodes(self):
        for rank in range(2):
            self.job(f"node{rank}/prefill", [rank], 500)
            self.job(f"node{rank}/decode", [rank], 600)
        self.assertEqual(self.jobs("in"), {0: [500, 501], 1: [600, 601]})

    def test_folders_of_nodes_are_no_jobs(self):
        for node, (ranks, pid) in enumerate([([0, 1], 500), ([2, 3], 500), ([0, 1], 600), ([2, 3], 600)]):
            self.job(f"node{node}", ranks, pid)
        self.assertEqual(list(self.jobs("in")), [None])

    def test_replicas_in_one_folder(self):
        self.job("decode", [0], 500)
        self.job("decode", [0], 550)
        self.job("prefill", [0, 1], 600)
        self.assertEqual(self.jobs("in", "--check"), {None: [500, 550], 1: [600, 601]})
        self.assertIn("No folder tells their jobs apart", self.table.stderr)

    def test_sglang_groups_are_one_job(self):
        for group in range(2):
            for tp in range(2):
                self.process(f"prefill/17.5-TP-{tp}-DP-{group}-EXTEND.trace.json", None, 500 + 2 * group + tp)
        self.assertEqual(self.jobs("in", findings=[]), {0: [500, 502, 501, 503]})
        self.process("decode/18.5-TP-0-DP-0-DECODE.trace.json", None, 600)
        self.assertEqual(self.jobs("in"), {0: [500, 502, 501, 503], 1: [600]})

    def test_an_edited_copy_is_no_job(self):
        self.write("in/a/t.json", kineto(training(), 0))
        self.write("in/b/t.json", kineto(training()[:-4], 0))
        self.jobs("in", findings=["multiple-runs", "duplicate-source"])

    def test_each_job_has_its_own_ranks(self):
        self.job("prefill", range(4), 500, world=4)
        self.job("decode", [0], 600, world=2)
        self.jobs("in", findings=["several-jobs", "missing-rank"])
        self.assertEqual(
            self.table.findings["missing-rank"]["evidence"],
            ["no records of rank 1 in the job of decode/r0.600.json, though the world size is 2"],
        )
        self.job("decode", [1], 600, world=2)
        self.jobs("in")

    def test_replicas_on_one_gpu(self):
        self.process("n1_500.1.pt.trace.json", 0, 500, gpu=2)
        self.process("n1_600.1.pt.trace.json", 0, 600, gpu=3)
        self.jobs("in")
        self.process("n1_600.1.pt.trace.json", 0, 600, gpu=2)
        self.jobs("in", findings=["several-jobs", "shared-gpu"])
