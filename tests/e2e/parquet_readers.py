"""Reads Parquet files with pyarrow, DuckDB and Polars. test_parquet.py runs it with a Python that has them.

Standard input is a JSON list. [PARQUET, CSV] holds every cell and statistic to the CSV, and gives the types and the row
groups' sizes. A string is SQL for DuckDB, and gives its rows. The results are printed as a JSON list.
"""

import csv
import gc
import json
import math
import sys
from decimal import Decimal

import duckdb
import polars
import pyarrow.parquet

csv.field_size_limit(2**30)
DUCKDB_TYPES = {"int64": "BIGINT", "uint64": "UBIGINT", "double": "DOUBLE", "string": "VARCHAR", "binary": "BLOB"}
POLARS_TYPES = {"int64": "Int64", "uint64": "UInt64", "double": "Float64", "string": "String", "binary": "Binary"}


def as_bytes(cell):
    return cell.encode(errors="surrogateescape")


def as_integer(cell):
    if cell.isdigit():
        return int(cell)
    assert Decimal(cell) == int(Decimal(cell)), f"{cell} is no integer"
    return int(Decimal(cell))


def as_double(cell):
    """The double must give back every digit that was written, except for zeros that end a fraction."""
    value, exact = float(cell), Decimal(cell)
    if exact.is_finite() and Decimal(value) != exact:
        _, digits, exponent = exact.as_tuple()
        count = max(len("".join(map(str, digits)).rstrip("0")), len(digits) + min(exponent, 0))
        assert Decimal(f"{value:.{count - 1}e}") == exact, f"a double rounds {cell}"
    return value


PARSERS = {"int64": as_integer, "uint64": as_integer, "double": as_double, "string": str, "binary": as_bytes}


def assert_same(found, expected, where):
    if found != expected:
        assert len(found) == len(expected), f"{where}: {len(found)} rows, not {len(expected)}"
        for row, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert one == other or (one != one and other != other), f"{where}, row {row}: {one!r:.99} for {other!r:.99}"


def check_statistics(chunk, values, where):
    statistics, present = chunk.statistics, [value for value in values if value is not None]
    assert chunk.compression == "ZSTD" and statistics.null_count == len(values) - len(present), where
    if not present or any(isinstance(value, float) and math.isnan(value) for value in present):
        assert not statistics.has_min_max, where
    elif isinstance(present[0], str | bytes):
        present = {as_bytes(value) if isinstance(value, str) else value for value in set(present)}
        least, most = min(present), max(present)
        # Only a text without a character that can be raised has no short upper bound.
        assert statistics.has_min_max or (len(most) > 256 and min(most[:256]) >= 0x7F), where
        if statistics.has_min_max:
            lower, upper = (
                as_bytes(each) if isinstance(each, str) else each for each in (statistics.min, statistics.max)
            )
            assert lower == least if len(least) <= 256 else least.startswith(lower), where
            assert upper == most if len(most) <= 256 else upper > most, where
    else:
        assert (statistics.min, statistics.max) == (min(present), max(present)), where


def check(path, csv_path):
    with open(csv_path, newline="", encoding="utf-8", errors="surrogateescape") as lines:
        header, *rows = filter(None, csv.reader(lines, strict=True))
    file = pyarrow.parquet.ParquetFile(path)
    table, frame, relation = file.read(), polars.read_parquet(path), duckdb.read_parquet(path)
    table.validate(full=True)
    from_csv, from_duckdb = (
        list(zip(*each, strict=True)) or [()] * len(header) for each in (rows, relation.fetchall())
    )
    types = {field.name: str(field.type) for field in table.schema}
    assert len(types) == len(header) and frame.columns == list(types), path
    assert [str(each) for each in relation.types] == [DUCKDB_TYPES[each] for each in types.values()], path
    assert [str(each) for each in frame.dtypes] == [POLARS_TYPES[each] for each in types.values()], path
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    for number, (name, kind) in enumerate(types.items()):
        cells = from_csv[number]
        parsed = {cell: PARSERS[kind](cell) if cell else None for cell in set(cells)}
        values = [parsed[cell] for cell in cells]
        assert_same(table.column(number).to_pylist(), values, f"{path}: {name} in pyarrow")
        assert_same(frame.to_series(number).to_list(), values, f"{path}: {name} in Polars")
        assert_same(list(from_duckdb[number]), values, f"{path}: {name} in DuckDB")
        first = 0
        for group in groups:
            check_statistics(group.column(number), values[first : first + group.num_rows], f"{path}: {name}'s bounds")
            first += group.num_rows
    return {
        "renamed": [name for name, original in zip(types, header, strict=True) if name != original],
        "types": types,
        "groups": [group.num_rows for group in groups],
        "dictionaries": [name for n, name in enumerate(types) if groups and groups[0].column(n).has_dictionary_page],
    }


gc.disable()
jobs = json.load(sys.stdin)
json.dump([duckdb.sql(job).fetchall() if isinstance(job, str) else check(*job) for job in jobs], sys.stdout)
