"""The benchmark's Perfetto input, laid out as rocprof-sys writes it. Seeded: the same bytes on every run."""

import random
import struct
from collections.abc import Iterator
from pathlib import Path

RANKS = 8
LAUNCHES = 62_500
KERNEL_NAMES = [f"Cijk_Ailk_Bljk_BBS_BH_MT{16 * (n + 1)}x224x64_MI16x16x1_SN_ISA942_WG32_8_1" for n in range(40)]
CATEGORIES = ["rocm_hip_api", "rocm_kernel_dispatch"]
ARG_NAMES = ["begin_ns", "corr_id", "dispatch_id", "kernel_id", "queue", "grid_size", "workgroup_size"]
BEGIN, END = 1, 2


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def packet(body: bytes) -> bytes:
    return field(1, field(10, 2) + body)


def interned(table: int, texts: list[str]) -> bytes:
    return b"".join(field(table, field(1, number) + field(2, text)) for number, text in enumerate(texts, 1))


def arg(name: str, value: int | str) -> bytes:
    return field(4, field(1, ARG_NAMES.index(name) + 1) + field(3 if isinstance(value, int) else 6, value))


def span(track: int, start: int, end: int, details: bytes) -> bytes:
    begin = field(9, BEGIN) + field(11, track) + arg("begin_ns", start) + details
    return b"".join(
        packet(field(8, time) + field(13, 2) + field(11, event))
        for time, event in ((start, begin), (end, field(9, END) + field(11, track)))
    )


def packets(rank: int, launches: int) -> Iterator[bytes]:
    rng, pid = random.Random(rank), 4000 + rank
    process, thread, queue = (rng.getrandbits(64) for _ in range(3))
    names = interned(1, CATEGORIES) + interned(2, [*KERNEL_NAMES, "hipLaunchKernel"]) + interned(3, ARG_NAMES)
    yield packet(field(13, 1) + field(12, names))
    yield packet(field(60, field(1, process) + field(3, field(1, pid))))
    yield packet(field(60, field(1, thread) + field(5, process) + field(4, field(1, pid) + field(2, pid))))
    yield packet(field(60, field(1, queue) + field(5, process) + field(2, f"GPU Kernel Dispatch [{rank}] Queue 1")))
    shape = arg("queue", 1) + arg("grid_size", "(4096,256,1)") + arg("workgroup_size", "(256,1,1)")
    now = 2_073_121_808_501_600 + rank * 1000
    for number in range(1, launches + 1):
        link = arg("corr_id", number) + varint(47 << 3 | 1) + struct.pack("<Q", number ^ process)
        start = now + rng.randrange(6_000, 90_000)
        now, kernel = start + rng.randrange(1_500, 60_000), rng.randrange(len(KERNEL_NAMES)) + 1
        call = field(3, 1) + field(10, len(KERNEL_NAMES) + 1) + link
        yield span(thread, start - 5_000, start - rng.randrange(1, 3_000), call)
        ids = arg("dispatch_id", number) + arg("kernel_id", kernel)
        yield span(queue, start, now, field(3, 2) + field(10, kernel) + link + ids + shape)


def perfetto(root: Path, scale: int) -> None:
    """rocprof-sys: 8 processes, half a million launches and as many kernels."""
    for rank in range(RANKS):
        with (root / f"perfetto-trace-{4000 + rank}.proto").open("wb") as out:
            out.writelines(packets(rank, LAUNCHES * scale))
