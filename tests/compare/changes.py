"""Names each way in which two runs' results differ. What the new run merely adds is no change."""

import csv
import io
import json
import re
from collections.abc import Iterator

MESSAGE = re.compile(r"rocmerge: (error|warning|note): (?:([a-z]+(?:-[a-z]+)*): )?")
CLOSING = re.compile(r"rocmerge: \d")
# What counts or lists the columns and the files, and so grows with them.
COUNTS_ADDITIONS = {".output.columns", ".output.files"}

csv.field_size_limit(2**30)


def value_changes(old: object, new: object, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"field {path}.{key} removed"
            elif f"{path}.{key}" not in COUNTS_ADDITIONS:
                yield from value_changes(value, new[key], f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and path == ".findings":
        codes = {finding["code"] for finding in old}
        yield from (f"finding {code} gone" for code in sorted(codes - {finding["code"] for finding in new}))
        now = {finding["code"]: finding for finding in new}
        for finding in (finding for finding in old if finding["code"] in now):
            yield from value_changes(finding, now[finding["code"]], f".findings[{finding['code']}]")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from value_changes(before, after, f"{path}[]")
    elif old != new or type(old) is not type(new):
        yield f"field {path} changed"


def table_changes(old: str, new: str) -> Iterator[str]:
    (header, *rows), (new_header, *new_rows) = (list(csv.reader(io.StringIO(text, newline=""))) for text in (old, new))
    yield from (f"column {name} removed" for name in header if name not in new_header)
    kept = [name for name in header if name in new_header]
    if kept != [name for name in new_header if name in header]:
        yield "columns reordered"
    if len(rows) != len(new_rows):
        yield "rows changed"
    elif header == new_header and rows == new_rows:
        yield "spelling changed"
    else:
        columns, new_columns = (
            {name: cells for name, *cells in zip(*table, strict=False)}
            for table in ([header, *rows], [new_header, *new_rows])
        )
        yield from (f"column {name} changed" for name in kept if columns.get(name) != new_columns.get(name))


def messages(text: str) -> dict[str, list[str]]:
    """The lines by their level and code. The closing line only counts what the outputs show."""
    found: dict[str, list[str]] = {}
    for line in text.splitlines():
        if match := MESSAGE.match(line):
            found.setdefault(" ".join(filter(None, match.groups())), []).append(line)
        elif not CLOSING.match(line):
            found.setdefault("text", []).append(line)
    return found


def message_changes(old: str, new: str) -> Iterator[str]:
    before, now = messages(old), messages(new)
    for kind in before | now:
        if kind not in now:
            yield f"{kind} gone"
        elif kind.startswith("note") and set(before.get(kind, [])) <= set(now[kind]):
            continue
        elif before.get(kind) != now[kind]:
            yield f"{kind} {'reworded' if kind in before else 'new'}"


def output_changes(name: str, old: str, new: str) -> Iterator[str]:
    if name.startswith("stderr"):
        yield from message_changes(old, new)
    elif old.startswith("{") and new.startswith("{") and not name.endswith("(Perfetto)"):
        try:
            yield from value_changes(json.loads(old), json.loads(new), "")
        except ValueError:
            yield "not JSON"
    elif new and re.match(r"\w+,\w+", old):
        yield from table_changes(old, new)
    else:
        yield "changed"


def changes(old: dict[str, bytes], new: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """Each output's name with each of its changes. After another exit status, the rest tells nothing more."""
    for name in old:
        if name.startswith("exit status") and old[name] != new.get(name):
            yield name, f"{old[name].decode()} became {new.get(name, b'none').decode()}"
            return
    for name, data in old.items():
        if name not in new:
            yield name, "file removed"
        elif data != new[name]:
            texts = (each.decode(errors="surrogateescape") for each in (data, new[name]))
            yield from ((name, change) for change in dict.fromkeys(output_changes(name, *texts)))
