"""Runs each rocmerge command of the README, the docs and the manual pages, on profiles with the names that they use.

Commands that are shown with their output are left to test_tutorial.py. The links between the pages are checked here.
"""

import re
import shlex
import shutil
import unittest

import pftrace
import profiles as p
from summaries import call, kernel
from support import ROOT, TESTDATA
from test_compute import sysinfo
from test_nodes import NodesCase
from test_tutorial import CONSOLE
from traces import RECORDED, kineto, span
from v3_runs import Run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "man").glob("*.1"))]
BLOCK = re.compile(r"(?ms)^(?:```\w*|\.Bd -literal.*?)\n(.*?)^(?:```|\.Ed)$")
# After a launcher, or as a step of a CI job. test_mpi.py holds rocmerge-mpi to rocmerge, which stands for it here.
COMMAND = re.compile(r"(?m)^ *(?:- (?:run: )?|(?:srun|mpirun) .*?|scripts/)?rocmerge(?:-mpi|(-nodes))? (.*)")


def blocks(page):
    return BLOCK.findall(CONSOLE.sub("", page.read_text()))


def commands(page):
    return [(bool(m[1]), shlex.split(m[2], comments=True)) for block in blocks(page) for m in COMMAND.finditer(block)]


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Links(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name} links to {name}")
                if anchor:
                    self.assertIn(anchor, anchors(target), f"{page.name} links to {target.name}")

    def test_the_readme_links_to_every_page(self):
        readme = (ROOT / "README.md").read_text()
        self.assertEqual(
            [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme], []
        )


class Commands(NodesCase):
    def write_rocprofv3(self, folder, ranks):
        for rank in range(ranks):
            rows = p.dispatches(4, ["SQ_WAVES"], pid=1000 + rank, gpu=2 + rank % 8)
            for row, name in zip(rows, ["gemm", "ncclDevKernel"] * 2, strict=True):
                row.name, row.start, row.end = name, p.EPOCH + 10**5 * row.id, p.EPOCH + 10**5 * row.id + 60_000
            self.write(f"{folder}/node0.{1000 + rank}.{rank}/{1000 + rank}_kernel_trace.csv", p.v3_kernels(rows))
            self.write(f"{folder}/node0.{1000 + rank}.{rank}/{1000 + rank}_counter_collection.csv", p.v3_counters(rows))

    def write_profiles(self):
        self.write_rocprofv3("out_dir", 128)
        for folder in ("rocprofv3_out", "tmp/prof"):
            self.write_rocprofv3(folder, 2)
        for folder in ("traces", "before", "after"):
            shutil.copytree(RECORDED / "ddp4", self.dir / folder)
        (self.dir / "testdata").symlink_to(TESTDATA)
        step = [span("execute_context", 1, 20, "user_annotation"), call(5, 1), kernel("attention", 9, 5, correlation=1)]
        self.write("vllm_traces/dp0_pp0_tp0_rank0.1.pt.trace.json", kineto(step))
        for rank, pid in enumerate((811, 812)):
            self.write(f"logs/rocprof_sys/worker_process_{pid}perfetto-trace-{pid}.proto", bytes(pftrace.job(pid)))
            self.write(f"rocprofsys-app-output/perfetto-trace-{rank}.proto", bytes(pftrace.job(pid)))
        for rank in range(2):
            self.write(f"workloads/app/{rank}/pmc_perf_0.csv", p.v2(p.dispatches(3, ["SQ_WAVES"], pid=100 + rank)))
            self.write(f"workloads/app/{rank}/sysinfo.csv", sysinfo())
        self.write("workloads/other/MI300X/sysinfo.csv", sysinfo())
        (self.dir / "out/node0").mkdir(parents=True)
        Run().write_rocpd(self.dir / "out/node0/100_results.db")

    def run_page(self, page):
        self.assertTrue(commands(page))
        self.write_profiles()
        for on_nodes, args in commands(page):
            args = [arg.removeprefix("/") for arg in args]
            output = self.dir / args[args.index("-o") + 1] if "-o" in args else None
            if output and output.is_file():
                output.unlink()
            if "--baseline" in args and not (self.dir / args[args.index("--baseline") + 1]).exists():
                self.rocmerge(args[0], "--summary", "-o", args[args.index("--baseline") + 1])
            done = self.nodes(*args) if on_nodes else self.rocmerge(*args)
            self.assertNotIn("warning:", done.stderr, args)
            self.assertTrue(output.stat().st_size if output else done.stdout or "--check" in args, args)

    def test_no_command_is_overlooked(self):
        for page in PAGES:
            lines = [line for block in blocks(page) for line in block.splitlines()]
            likely = [line for line in lines if re.search(r"(^| |scripts/)rocmerge(-nodes|-mpi)? +[-\w/]", line)]
            self.assertEqual(len(commands(page)), len(likely), page)


for each in filter(commands, PAGES):
    setattr(Commands, "test_" + re.sub(r"\W", "_", each.name), lambda self, page=each: self.run_page(page))
