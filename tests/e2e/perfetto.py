"""Perfetto's own trace processor, as an independent reader of timelines.

ROCMERGE_PERFETTO names the folder that holds its WebAssembly build; scripts/fetch-perfetto prints one.
"""

import gzip
import os
import struct
import subprocess
import unittest
from pathlib import Path

FOLDER = os.environ.get("ROCMERGE_PERFETTO")
ENGINE = Path(__file__).resolve().parents[1] / "perfetto" / "engine.js"
needs_perfetto = unittest.skipUnless(FOLDER, "ROCMERGE_PERFETTO is not set")

APPEND, FINALIZE, QUERY = 1, 2, 3
IMPORT_ERRORS = "select name, value from stats where severity != 'info' and value > 0"


def varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def field(number, value):
    """A protobuf field: a varint, or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """The (number, value) pairs of a protobuf message."""
    at = 0
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag & 7 == 0:
            value, at = read_varint(data, at)
        else:
            size, at = read_varint(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
            value, at = data[at : at + size], at + size
        yield tag >> 3, value


def varints(data):
    at = 0
    while at < len(data):
        value, at = read_varint(data, at)
        yield value - (1 << 64) if value >> 63 else value


def batch_cells(batch):
    kinds = {
        1: iter(lambda: None, 0),
        2: varints(batch.get(2, b"")),
        3: (value for (value,) in struct.iter_unpack("<d", batch.get(3, b""))),
        4: (text.decode(errors="replace") for text in batch.get(5, b"").split(b"\0")),
    }
    return [next(kinds[kind]) for kind in varints(batch.get(1, b""))]


def query(trace, *statements):
    """Loads the trace, and returns each statement's rows as a list of tuples."""
    data = Path(trace).read_bytes()
    data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
    requests = [field(2, APPEND) + field(101, data[at : at + (8 << 20)]) for at in range(0, len(data), 8 << 20)]
    requests += [field(2, FINALIZE)] + [field(2, QUERY) + field(103, field(1, sql.encode())) for sql in statements]
    stream = b"".join(field(1, field(1, number + 1) + request) for number, request in enumerate(requests))
    done = subprocess.run(["node", ENGINE, FOLDER], input=stream, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    results, cells, width = [], [], 0
    for _, message in fields(done.stdout):
        reply = dict(fields(message))
        assert not dict(fields(reply.get(201, b""))).get(2), reply
        for number, value in fields(reply.get(203, b"")):
            assert number != 2 or not value, value
            width += number == 1
            if number == 3:
                batch = dict(fields(value))
                cells += batch_cells(batch)
                if batch.get(6):
                    results.append([tuple(cells[at : at + width]) for at in range(0, len(cells), width)])
                    cells, width = [], 0
    assert len(results) == len(statements)
    return results
