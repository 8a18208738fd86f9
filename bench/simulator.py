"""Seeded training jobs with a planted cause of slowness, whose truth is known. accuracy.py scores rocmerge on them."""

import random
from collections import Counter
from dataclasses import asdict, dataclass, replace

from job_model import US, Plant, Run, Shape
from job_truth import losses, margin, waited_ns

CAUSES = ("loader", "gpu", "step", "link", "none")
CLEAR_MARGIN = 1.5
LAYOUTS = [
    (tensor, data, stages)
    for tensor in (1, 2, 4, 8)
    for data in (1, 2, 3, 4, 8, 16)
    for stages in (1, 2, 4)
    if 2 <= tensor * data * stages <= 16
]


@dataclass(frozen=True)
class Host:
    name: str
    offset_ns: int  # Of its wall clock.
    uptime_ns: int
    drift_ppm: float

    def elapsed(self, true_ns: int) -> int:
        return true_ns + round(true_ns * self.drift_ppm / 1e6)


@dataclass(frozen=True)
class Job:
    seed: int
    run: Run
    hosts: list[Host]
    ranks_per_host: int
    traces_rccl: bool

    def host(self, rank: int) -> Host:
        return self.hosts[rank // self.ranks_per_host]


def draw_shape(rng: random.Random) -> Shape:
    tensor, data, stages = rng.choice(LAYOUTS)
    return Shape(
        tensor,
        data,
        stages,
        steps=rng.randint(5, 7),
        layers=rng.randint(2, 3 if stages > 1 else 6),
        micro_batches=rng.randint(2, 4) if stages > 1 else 1,
        kernel_ns=rng.randint(300, 3000) * US,
        launch_ns=rng.randint(10, 60) * US,
        noise=rng.uniform(0.01, 0.06),
        activation_bytes=1 << rng.choice((16, 17, 20, 22, 23)),
        gradient_bytes=rng.choice((5, 10, 25)) << 20,
        bytes_per_ns=rng.uniform(40, 200),
        sequence_parallel=rng.random() < 0.4,
        blocking_on_compute_stream=rng.random() < 0.5,
        alternating=rng.random() < 0.5,
        clips_gradients=rng.random() < 0.5,
    )


def draw_plant(rng: random.Random, shape: Shape, cause: str) -> Plant:
    rank = rng.randrange(shape.ranks)
    step_ns = 3.4 * shape.kernel_ns * shape.layers * (shape.micro_batches + shape.stages - 1)
    if cause == "loader":
        return Plant(cause, step_ns * rng.uniform(0.2, 1), rank, "load_batch")
    if cause == "gpu":
        return Plant(cause, rng.uniform(1.2, 2), rank)
    if cause == "step":
        place = rng.choice(("checkpoint", "collect_garbage", "log_metrics"))
        return Plant(cause, step_ns * rng.uniform(2, 5), rank, place, rng.randrange(1, shape.steps))
    if cause == "link":
        kinds = [
            kind for kind, n in (("tensor", shape.tensor), ("data", shape.data), ("pipeline", shape.stages)) if n > 1
        ]
        return Plant(cause, rng.uniform(5, 20), group=shape.group(rng.choice(kinds), rank))
    return Plant()


def clear_run(rng: random.Random, cause: str) -> Run:
    """Doubles the planted cause until it is clearly the largest loss, and draws another shape if it does not become so.

    In some shapes it cannot. Of two ranks, the one that stalls idles as long as the other waits. And many ranks that
    wait for a small group lose more than the group does on its slow link.
    """
    while True:
        shape = draw_shape(rng)
        plant, seed = draw_plant(rng, shape, cause), rng.getrandbits(32)
        for factor in (1, 2, 4, 8):
            run = Run(shape, replace(plant, size=plant.size * factor), seed)
            if cause == "none" or margin(run) >= CLEAR_MARGIN:
                return run


def simulate(seed: int) -> Job:
    """Consecutive seeds take the causes in turn."""
    rng = random.Random(seed)
    run = clear_run(rng, CAUSES[seed % len(CAUSES)])
    per_host = rng.choice((1, 2, 4, 8))
    hosts = [
        Host(
            f"node{n}",
            offset_ns=round(rng.choice((-1, 1)) * 10 ** rng.uniform(3, 9.5)),
            uptime_ns=rng.randrange(10**12, 3 * 10**15),
            drift_ppm=rng.uniform(-50, 50),
        )
        for n in range(-(-run.shape.ranks // per_host))
    ]
    return Job(seed, run, hosts, per_host, traces_rccl=rng.random() < 0.5)


def truth(job: Job) -> dict[str, object]:
    run = job.run
    calls = Counter((c.operation, tuple(sorted(c.ranks)), c.bytes) for c in run.collectives.values())
    return {
        "seed": job.seed,
        "shape": asdict(run.shape),
        "planted": asdict(run.plant),
        "margin": round(margin(run), 2),
        "lost_ns": dict(losses(run).most_common()),
        "waited_ns": waited_ns(run),
        "collectives": [
            {"operation": operation, "ranks": ranks, "bytes": size, "calls": count}
            for (operation, ranks, size), count in sorted(calls.items())
        ],
        "ranks_per_host": job.ranks_per_host,
        "hosts": [asdict(host) for host in job.hosts],
        "traces_rccl": job.traces_rccl,
    }
