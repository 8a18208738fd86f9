"""The rocpd workload: a million dispatches in eight databases, and the sqlite3 shell as its peer."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

RANKS, PER_RANK = 8, 125_000
# Each table also has an id and a guid, as in rocpd. Columns that are not given hold their defaults.
EXTRA = "extdata DEFAULT '{}'"
TABLES = {
    "metadata": "tag, value",
    "string": "string",
    "info_node": "hostname",
    "info_process": f"nid, pid, environment, {EXTRA}",
    "info_thread": "tid",
    "info_agent": f"nid, type, absolute_index, logical_index, name, model_name, vendor_name, product_name, {EXTRA}",
    "info_kernel_symbol": "kernel_name, display_name, group_segment_size, arch_vgpr_count, accum_vgpr_count, "
    "sgpr_count",
    "event": "category_id, stack_id, parent_stack_id, correlation_id, call_stack DEFAULT '{}', "
    f"line_info DEFAULT '{{}}', {EXTRA}",
    "kernel_dispatch": "nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end, "
    "private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y, workgroup_size_z, "
    f"grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id, {EXTRA}",
}
# Only the columns that rocmerge writes too. rocpd's own view has a dozen more, and more joins.
KERNELS_VIEW = """
    CREATE VIEW kernels AS
    SELECT c.string AS category, a.logical_index, k.queue_id, k.stream_id, t.tid, k.dispatch_id, k.kernel_id,
        s.display_name AS name, e.stack_id, k.start, k.end, k.end - k.start AS duration, s.group_segment_size,
        k.private_segment_size, s.arch_vgpr_count, s.accum_vgpr_count, s.sgpr_count, k.workgroup_size_x,
        k.workgroup_size_y, k.workgroup_size_z, k.grid_size_x, k.grid_size_y, k.grid_size_z, p.pid
    FROM rocpd_kernel_dispatch$ k
    JOIN rocpd_event$ e ON e.id = k.event_id
    JOIN rocpd_string$ c ON c.id = e.category_id
    JOIN rocpd_info_agent$ a ON a.id = k.agent_id
    JOIN rocpd_info_kernel_symbol$ s ON s.id = k.kernel_id
    JOIN rocpd_info_thread$ t ON t.id = k.tid
    JOIN rocpd_info_process$ p ON p.id = k.pid
"""

# Index, kernel, start and end.
Dispatch = tuple[int, int, int, int]


def write_database(path: Path, rank: int, kernels: Sequence[str], dispatches: Sequence[Dispatch]) -> None:
    guid, pid = f"0000ddb5-8903-7903-b269-{rank:012x}", 41000 + rank
    suffix = "_" + guid.replace("-", "_")
    with closing(sqlite3.connect(path)) as db, db:

        def fill(table: str, rows: Iterable[Sequence[object]]) -> None:
            given = [column for column in TABLES[table].split(", ") if "DEFAULT" not in column]
            name = f"rocpd_{table}{suffix}"
            db.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, guid DEFAULT '{guid}', {TABLES[table]})")
            db.executemany(f"INSERT INTO {name} (id, {', '.join(given)}) VALUES (?{', ?' * len(given)})", rows)

        fill("metadata", [(1, "schema_version", "3")])
        fill("string", [(1, ""), (2, "KERNEL_DISPATCH")])
        fill("info_node", [(1, "node0")])
        fill("info_process", [(pid, 1, pid, json.dumps({"RANK": str(rank), "WORLD_SIZE": str(RANKS)}))])
        fill("info_thread", [(pid, pid)])
        fill("info_agent", [(n, 1, "GPU" if n else "CPU", n, n, "gfx942", "", "AMD", "") for n in range(RANKS + 1)])
        fill("info_kernel_symbol", [(n + 1, "_Z.kd", name, 512 * n, 64, 0, 48) for n, name in enumerate(kernels)])
        fill("event", ((n + 1, 2, n + 1, n + 1, 0) for n, *_ in dispatches))
        sizes = 0, 0, 256, 1, 1, 65536, 1, 1
        fill(
            "kernel_dispatch",
            (
                (n + 1, 1, pid, pid, rank + 1, kernel + 1, n + 1, 1, 0, start, end, *sizes, 1, n + 1)
                for n, kernel, start, end in dispatches
            ),
        )
        db.execute(KERNELS_VIEW.replace("$", suffix))


def write_rocpd(
    folder: Path, scale: int, kernels: Sequence[str], dispatches: Callable[[int, int], Iterable[Dispatch]]
) -> None:
    """`dispatches` takes a rank and a count."""
    (folder / "node0").mkdir(parents=True, exist_ok=True)
    for rank in range(RANKS):
        path = folder / "node0" / f"{41000 + rank}_results.db"
        path.unlink(missing_ok=True)
        write_database(path, rank, kernels, list(dispatches(rank, PER_RANK * scale)))


def shell_merge(files: Sequence[str], out: Path) -> list[str]:
    """The command that attaches all the databases, and copies their tables in one transaction without a journal."""
    attach, copy = [], []
    for number, file in enumerate(files):
        attach.append(f"ATTACH '{file}' AS part{number}")
        with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as db:
            for name, create in db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"):
                copy += [create, f"INSERT INTO main.{name} SELECT * FROM part{number}.{name}"]
    start = ["PRAGMA main.journal_mode = OFF", "PRAGMA main.synchronous = OFF", "BEGIN"]
    return ["sqlite3", "-bail", str(out), ";".join([*attach, *start, *copy, "COMMIT"])]


def dispatch_totals(path: Path) -> tuple[int, int]:
    """How many dispatches all of a database's sets of tables have, and their time."""
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_kernel_dispatch_*'").fetchall()
        totals = [db.execute(f"SELECT count(*), sum(end - start) FROM {name}").fetchone() for (name,) in tables]
    return sum(count for count, _ in totals), sum(time for _, time in totals)


def shell_export(files: Sequence[str], out: Path) -> list[str]:
    """The command that exports each database's view, one after another."""
    script = 'for db; do sqlite3 -readonly -csv -header "$db" "SELECT * FROM kernels" || exit; done >"$0"'
    return ["sh", "-c", script, str(out), *files]
