"""What a simulated run lost, and to whom, worked out on the true clock."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator

from job_model import Kernel, Run

Interval = tuple[int, int]
Wait = tuple[int, int, int]  # Start, end, and the rank that is waited for.


def union(intervals: Iterable[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def length(intervals: Iterable[Interval]) -> int:
    return sum(end - start for start, end in union(intervals))


def outside(start: int, end: int, covered: list[Interval]) -> Iterator[Interval]:
    """The parts of start..end that a union does not cover."""
    for low, high in covered[max(bisect_left(covered, (start, start)) - 1, 0) :]:
        if low >= end:
            break
        if low > start:
            yield start, low
        start = max(start, high)
    if start < end:
        yield start, end


def waits(kernels: list[Kernel]) -> Iterator[Wait]:
    """A member waits in the first part of its collective, for as long as it outlasts the shortest member."""
    for kernel in kernels:
        if kernel.collective:
            last = min(kernel.collective.members, key=lambda member: member.end - member.start)
            if last is not kernel:
                yield kernel.start, kernel.end - (last.end - last.start), last.rank


def waited_ns(run: Run) -> list[int]:
    return [length(wait[:2] for wait in waits(rank.kernels)) for rank in run.ranks]


def roots(wait: Wait, exposed: list[list[Wait]], seen: frozenset[int]) -> Iterator[Wait]:
    """Passes the blame on for the times at which the late rank was itself waiting."""
    start, end, late = wait
    theirs = exposed[late]
    for low, high, other in theirs[max(bisect_left(theirs, wait) - 1, 0) :]:
        if low >= end:
            break
        if high > start and other not in seen:
            if low > start:
                yield start, low, late
            yield from roots((max(low, start), min(high, end), other), exposed, seen | {late})
            start = min(high, end)
    if start < end:
        yield start, end, late


def losses(run: Run) -> Counter[str]:
    """The GPU time without compute, by cause. What the planted cause itself cost is under "planted"."""
    plant = run.plant
    lost: Counter[str] = Counter()
    exposed: list[list[Wait]] = []
    for rank in run.ranks:
        covered = union((k.start, k.end) for k in rank.kernels if not k.collective)
        exposed.append([])
        reached = 0
        for start, end, late in sorted(waits(rank.kernels)):
            exposed[-1] += [(low, high, late) for low, high in outside(max(start, reached), end, covered)]
            reached = max(reached, end)
        covered = union(covered + [wait[:2] for wait in exposed[-1]])
        slow = [(k.start, k.end) for k in rank.kernels if k.collective and k.collective.group == plant.group]
        busy = union((k.start, k.end) for k in rank.kernels)
        lost["planted"] += length(covered + slow) - length(covered)
        lost["communication"] += length(busy) - length(covered + slow)
        lost["idle"] += busy[-1][1] - busy[0][0] - length(busy)
    stalls = [(s.start, s.end) for s in run.ranks[plant.rank or 0].ranges if s.name == plant.place]
    for number, own in enumerate(exposed):
        for wait in own:
            for start, end, root in roots(wait, exposed, frozenset({number})):
                other = end - start
                if root == plant.rank:
                    other = length(outside(start, end, stalls)) if plant.place else 0
                lost["planted"] += end - start - other
                lost[f"waiting for rank {root}"] += other
    return lost


def margin(run: Run) -> float:
    """How many times the planted loss exceeds the next, even if a summary splits it into several rows."""
    lost = losses(run)
    rows = 1
    if run.plant.cause == "gpu":
        rows = 3  # Forward, backward and optimizer.
    elif run.plant.cause == "link":
        rows = len({c.operation for c in run.collectives.values() if c.group == run.plant.group})
    return lost.pop("planted") / rows / max(lost.values())
