"""A training job as a discrete-event model. Times are nanoseconds on one true clock.

Within a step a host never waits for its GPU, so each step is run in two parts: the hosts launch all their work, and
then the streams run it as its dependencies allow.
"""

import random
from dataclasses import dataclass, field

US = 1000
MAIN, AUTOGRAD = 0, 1
COMPUTE_STREAM = 0
SMALL_SEND_BYTES = 1 << 17
GEMM = "Cijk_Ailk_Bljk_BBS_BH_Bias_HAS_SAV_UserArgs_MT256x224x64_MI16x16x1_ISA942"
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::GeluKernel>(int)"
ADAM = "void at::native::multi_tensor_apply_kernel<at::native::FusedAdamMathFunctor>(int)"
COLLECTIVE = "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*)"


@dataclass(frozen=True)
class Group:
    name: str
    ranks: tuple[int, ...]


@dataclass(frozen=True)
class Shape:
    tensor: int
    data: int
    stages: int
    steps: int
    layers: int
    micro_batches: int
    kernel_ns: int
    launch_ns: int
    noise: float
    activation_bytes: int
    gradient_bytes: int
    bytes_per_ns: float
    sequence_parallel: bool  # All-gather and reduce-scatter replace the tensor group's all-reduce.
    blocking_on_compute_stream: bool
    alternating: bool  # One forward, one backward; otherwise all forward passes come first.
    clips_gradients: bool  # Each step ends with an all-reduce of all ranks.

    @property
    def ranks(self) -> int:
        return self.tensor * self.data * self.stages

    def group(self, kind: str, rank: int) -> Group:
        """Groups are numbered as PyTorch does, in the order of their creation."""
        number = 1
        for name, size, stride in (
            ("tensor", self.tensor, 1),
            ("data", self.data, self.tensor),
            ("pipeline", self.stages, self.tensor * self.data),
        ):
            if name == kind and size < self.ranks:
                first = rank - rank // stride % size * stride
                number += first // (size * stride) * stride + first % stride
                return Group(str(number), tuple(range(first, first + size * stride, stride)))
            number += self.ranks // size
        return Group("0", tuple(range(self.ranks)))


@dataclass(frozen=True)
class Plant:
    """The planted cause. Its size is a stall in nanoseconds (loader, step) or a factor (gpu, link)."""

    cause: str = "none"
    size: float = 0
    rank: int | None = None
    place: str | None = None
    step: int | None = None
    group: Group | None = None


@dataclass(eq=False)
class Collective:
    operation: str
    group: Group
    ranks: tuple[int, ...]  # For send_recv, the sender and then the receiver.
    bytes: int
    members: list["Kernel"] = field(default_factory=list)
    arrived: int = 0


@dataclass(eq=False)
class Kernel:
    rank: int
    name: str
    operator: str
    thread: int
    stream: int
    call: tuple[int, int]  # The operator on the host, which holds the launch.
    after: list["Kernel"]
    collective: Collective | None
    work_ns: int
    start: int = 0
    end: int = 0

    def inside_call(self, depth: int) -> tuple[int, int]:
        """The time of a call nested so deep in the operator. The launch is at depth 3."""
        margin = (self.call[1] - self.call[0]) * depth // 10
        return self.call[0] + margin, self.call[1] - margin


@dataclass(frozen=True)
class Span:
    name: str
    start: int
    end: int


@dataclass
class Rank:
    number: int
    now: int
    kernels: list[Kernel] = field(default_factory=list)
    steps: list[Span] = field(default_factory=list)
    ranges: list[Span] = field(default_factory=list)
    syncs: list[Span] = field(default_factory=list)
    streams: dict[object, int] = field(default_factory=lambda: {"compute": COMPUTE_STREAM})
    last_on_stream: dict[int, Kernel] = field(default_factory=dict)
    blockers: list[Kernel] = field(default_factory=list)  # What the compute stream's next kernel waits for.
    calls: dict[object, int] = field(default_factory=dict)


class Run:
    def __init__(self, shape: Shape, plant: Plant, seed: int) -> None:
        self.shape, self.plant, self.rng = shape, plant, random.Random(seed)
        self.ranks = [Rank(n, 1000 * US + self.rng.randrange(100 * US)) for n in range(shape.ranks)]
        self.collectives: dict[object, Collective] = {}
        for step in range(shape.steps):
            starts = [(rank.now, len(rank.kernels)) for rank in self.ranks]
            for rank in self.ranks:
                self.launch_step(rank, step)
            self.run_streams([k for rank, (_, n) in zip(self.ranks, starts, strict=True) for k in rank.kernels[n:]])
            for rank, (start, _) in zip(self.ranks, starts, strict=True):
                done = max(rank.now, *(k.end for k in rank.last_on_stream.values())) + self.noisy(8 * US)
                rank.syncs.append(Span("hipDeviceSynchronize", rank.now, done))
                rank.steps.append(Span(str(step), start, done + US))
                rank.now = done + self.noisy(10 * US)

    def noisy(self, ns: float) -> int:
        return round(ns * self.rng.lognormvariate(0, self.shape.noise))

    def launch(
        self, rank: Rank, name: str, operator: str, thread: int, stream: int, ns: int, collective: Collective | None
    ) -> Kernel:
        after = [rank.last_on_stream[s] for s in {stream, COMPUTE_STREAM} if s in rank.last_on_stream] + rank.blockers
        if stream == COMPUTE_STREAM:
            rank.blockers = []
        call = rank.now, rank.now + self.noisy(self.shape.launch_ns)
        rank.now = call[1] + self.noisy(2 * US)
        kernel = Kernel(rank.number, name, operator, thread, stream, call, after, collective, ns)
        rank.kernels.append(kernel)
        rank.last_on_stream[stream] = kernel
        return kernel

    def compute(self, rank: Rank, name: str, operator: str, thread: int, share: float) -> None:
        factor = self.plant.size if self.plant.cause == "gpu" and self.plant.rank == rank.number else 1
        ns = self.noisy(self.shape.kernel_ns * share * factor)
        self.launch(rank, name, operator, thread, COMPUTE_STREAM, ns, None)

    def communicate(
        self, rank: Rank, operation: str, group: Group, size: int, thread: int, blocks: bool, pair: tuple[int, ...] = ()
    ) -> Kernel:
        channel = group, pair
        rank.calls[channel] = count = rank.calls.get(channel, 0) + 1
        collective = self.collectives.setdefault(
            (channel, count), Collective(operation, group, pair or group.ranks, size)
        )
        inline = blocks and not pair and self.shape.blocking_on_compute_stream
        stream = COMPUTE_STREAM if inline else rank.streams.setdefault(channel, len(rank.streams))
        kernel = self.launch(rank, COLLECTIVE, operation, thread, stream, 0, collective)
        collective.members.append(kernel)
        if blocks:
            rank.blockers.append(kernel)
        return kernel

    def launch_pass(self, rank: Rank, backward: bool, reduces: bool) -> list[Kernel]:
        """One micro-batch through the rank's layers. Returns the gradient all-reduces, which block nothing yet."""
        shape, me = self.shape, rank.number
        tensor, data, pipeline = (shape.group(kind, me) for kind in ("tensor", "data", "pipeline"))
        hop = shape.tensor * shape.data * (-1 if backward else 1)
        thread, size = AUTOGRAD if backward else MAIN, shape.activation_bytes
        if me - hop in pipeline.ranks:
            self.communicate(rank, "send_recv", pipeline, size, MAIN, True, (me - hop, me))
        start, reductions = rank.now, []
        rank.now += self.noisy(5 * US)
        for _ in range(shape.layers):
            if shape.tensor > 1 and shape.sequence_parallel:
                self.communicate(rank, "all_gather", tensor, size, thread, True)
            self.compute(rank, GEMM, "aten::mm", thread, 2 if backward else 1)
            self.compute(rank, ELEMENTWISE, "aten::gelu_backward" if backward else "aten::gelu", thread, 0.2)
            if shape.tensor > 1:
                operation = "reduce_scatter" if shape.sequence_parallel else "all_reduce"
                self.communicate(rank, operation, tensor, size, thread, True)
            if reduces and shape.data > 1:
                reductions.append(self.communicate(rank, "all_reduce", data, shape.gradient_bytes, thread, False))
        self.close_range(rank, "backward" if backward else "forward", start)
        if me + hop in pipeline.ranks:
            self.communicate(rank, "send_recv", pipeline, size, MAIN, False, (me, me + hop))
        return reductions

    def close_range(self, rank: Rank, name: str, start: int) -> None:
        rank.ranges.append(Span(name, start, rank.now))
        rank.now += self.noisy(2 * US)

    def sleep(self, rank: Rank, name: str, ns: float) -> None:
        start = rank.now
        rank.now += self.noisy(ns)
        self.close_range(rank, name, start)

    def launch_step(self, rank: Rank, step: int) -> None:
        shape, plant = self.shape, self.plant
        stall = plant.size if plant.rank == rank.number else 0
        rank.now += self.noisy(3 * US)
        self.sleep(rank, "load_batch", 80 * US + (stall if plant.cause == "loader" else 0))
        if stall and plant.place and plant.step == step:
            self.sleep(rank, plant.place, stall)
        later_stages = shape.stages - 1 - rank.number // (shape.tensor * shape.data)
        ahead = min(later_stages, shape.micro_batches) if shape.alternating else shape.micro_batches
        passes = [False] * ahead + [False, True] * (shape.micro_batches - ahead) + [True] * ahead
        for n, backward in enumerate(passes, 1):
            reductions = self.launch_pass(rank, backward, n == len(passes))
            rank.blockers += reductions
        start = rank.now
        rank.now += self.noisy(5 * US)
        if shape.clips_gradients:
            self.compute(rank, ELEMENTWISE, "aten::_foreach_norm", MAIN, 0.1)
            self.communicate(rank, "all_reduce", shape.group("all", rank.number), 4, MAIN, True)
        self.compute(rank, ADAM, "aten::_fused_adam_", MAIN, 0.5)
        self.close_range(rank, "optimizer", start)

    def arrive(self, kernel: Kernel, collective: Collective) -> None:
        """Ends the members that this arrival lets finish."""
        factor = self.plant.size if self.plant.group == collective.group else 1
        ns = self.noisy((15 * US + collective.bytes / self.shape.bytes_per_ns) * factor)
        collective.arrived += 1
        buffered = collective.operation == "send_recv" and collective.bytes <= SMALL_SEND_BYTES
        if buffered and kernel.rank == collective.ranks[0]:
            kernel.end = kernel.start + ns
        if collective.arrived == len(collective.ranks):
            end = max(member.start for member in collective.members) + ns
            for member in collective.members:
                member.end = member.end or end + self.rng.randrange(4 * US)

    def run_streams(self, pending: list[Kernel]) -> None:
        while pending:
            blocked = []
            for kernel in pending:
                if not all(earlier.end for earlier in kernel.after):
                    blocked.append(kernel)
                    continue
                ready = max([kernel.inside_call(3)[1] + 4 * US, *(earlier.end for earlier in kernel.after)])
                kernel.start = ready + self.noisy(1.5 * US)
                if kernel.collective:
                    self.arrive(kernel, kernel.collective)
                else:
                    kernel.end = kernel.start + kernel.work_ns
            if len(blocked) == len(pending):
                raise RuntimeError(f"the job deadlocks: {self.shape}")
            pending = blocked
