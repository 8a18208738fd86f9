"""Runs summaries, and writes traces for them."""

from support import ROUTES, read_table
from traces import TraceCase, kineto, span

KERNEL_COLUMNS = ["Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage", "MinNs", "MaxNs", "StdDev"]
SOURCES = ["Source_ID", "Source_Host", "Source_Rank", "Source_PID", "Source_File"]


def kernel(name, at, length, cat="kernel", stream=7, **args):
    return span(name, at, length, cat, 0, stream, device=0, stream=stream, **args)


def call(at, correlation, name="hipLaunchKernel", length=2, tid=500):
    return span(name, at, length, "cuda_runtime", 500, tid, correlation=correlation)


def by_name(table, *columns):
    """Each name's cells, as integers; None where one is empty."""
    cells = {row["Name"]: tuple(int(row[c]) if row[c] else None for c in columns) for row in table.rows}
    assert len(cells) == len(table), "a name has several rows"
    return cells if len(columns) > 1 else {name: values[0] for name, values in cells.items()}


class SummaryCase(TraceCase):
    def summary(self, kind, *args, findings=None, **options):
        output, report = self.scratch / "summary.csv", self.scratch / "summary-report.json"
        return self.written(read_table, output, report, (f"--summary={kind}", *args), findings, options)

    def summary_by_every_route(self, kind, *args, **options):
        """Also with so little memory that every sorter spills."""
        table = self.summary(kind, *args, **options)
        for threads, env in ROUTES:
            other = self.summary(kind, *args, "-j", threads, "--memory", "2K", env=env, **options)
            self.assert_same_bytes(other.data, table.data, env)
            self.assertEqual(other.findings, table.findings, env)
        return table

    def write_ranks(self, ranks, folder="in"):
        """A trace for each list of events."""
        for rank, events in enumerate(ranks):
            self.write(f"{folder}/rank{rank}.json", kineto(events, rank=rank))
        return folder
