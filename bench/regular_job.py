"""A large job without noise, written by formula, for timing the analysis of collectives.

Each host is a tensor group of 8. Every step starts with load_batch, where one rank is late, and then has all-reduces
of all ranks, the tensor groups and the data groups. Groups differ in speed, so that they can be inferred.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from job_model import COLLECTIVE, GEMM
from job_writers import pid_of, write_trace

TENSOR = 8
LATE_RANK = 3
COLLECTIVES_PER_STEP = 20
LOAD_US, STALL_US, SLOT_US = 50, 50_000, 3000
STEP_US = LOAD_US + STALL_US + COLLECTIVES_PER_STEP * SLOT_US + 100


def events(rank: int, steps: int, groups: dict[str, Sequence[int]], recorded: bool) -> Iterator[str]:
    pid, gpu = pid_of(rank), rank % TENSOR
    host = f'"ph":"X","pid":{pid},"tid":{pid}'
    world, tensor, data = groups
    group_args = {
        name: f',"Collective name":"allreduce","In msg nelems":1048576,"Out msg nelems":1048576,"dtype":"Float",'
        f'"Group size":{len(members)},"Process Group Name":"{name}"'
        for name, members in groups.items()
    }
    for step in range(steps):
        begin = 1000 + step * STEP_US
        loaded = begin + LOAD_US + (STALL_US if rank == LATE_RANK else 0)
        yield f'{{{host},"cat":"user_annotation","name":"ProfilerStep#{step}","ts":{begin},"dur":{STEP_US - 1}}}'
        yield f'{{{host},"cat":"user_annotation","name":"load_batch","ts":{begin + 1},"dur":{loaded - begin - 2}}}'
        free = loaded + 20
        for n in range(COLLECTIVES_PER_STEP):
            group = world if n == 0 else data if n % 4 == 0 else tensor
            slot = begin + LOAD_US + STALL_US + n * SLOT_US
            arrival = slot + 1500 if n else free + 1400
            end = slot + 1550 + 10 * int(group)
            kernels = (GEMM, free, arrival - 1, ""), (COLLECTIVE, arrival, end, group_args[group] if recorded else "")
            for k, (name, start, stop, args) in enumerate(kernels, 2 * n):
                link = f'"args":{{"correlation":{1 + step * 2 * COLLECTIVES_PER_STEP + k}'
                yield f'{{{host},"cat":"cuda_runtime","name":"hipLaunchKernel","ts":{loaded + 5 * k},"dur":4,{link}}}}}'
                yield (
                    f'{{"ph":"X","pid":{gpu},"tid":0,"cat":"kernel","name":"{name}","ts":{start},'
                    f'"dur":{stop - start},{link},"device":{gpu},"stream":0{args}}}}}'
                )
            free = end + 1


def write_regular_job(folder: Path, ranks: int, collective_kernels: int, recorded: bool = True) -> None:
    """PyTorch's traces of 16 to 1,024 ranks, with about so many collective kernels in all."""
    steps = max(1, round(collective_kernels / ranks / COLLECTIVES_PER_STEP))
    for rank in range(ranks):
        host, gpu = divmod(rank, TENSOR)
        groups: dict[str, Sequence[int]] = {
            "0": range(ranks),
            str(1 + TENSOR + host): range(host * TENSOR, (host + 1) * TENSOR),
            str(1 + gpu): range(gpu, ranks, TENSOR),
        }
        trace = events(rank, steps, groups, recorded)
        write_trace(folder, f"node{host}", rank, ranks, groups if recorded else {}, trace)
