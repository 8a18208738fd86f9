"""Writes a simulated job as its profilers would."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from job_model import AUTOGRAD, Collective, Kernel, Span
from simulator import Job

BASE_NS = 1_790_857_026_000_000_000
SINCE_BASE_NS = 7_374_877_000_000_000
ELEMENT_BYTES = 2
FIRST_STEP = 2  # PyTorch's schedule waits and warms up first.
# By operation: PyTorch's operator, its collective name, its annotation, and RCCL's function.
NAMES = {
    "all_reduce": ("c10d::allreduce_", "allreduce", "all_reduce", "ncclAllReduce"),
    "all_gather": ("c10d::_allgather_base_", "_allgather_base", "_all_gather_base", "ncclAllGather"),
    "reduce_scatter": (
        "c10d::_reduce_scatter_base_",
        "_reduce_scatter_base",
        "_reduce_scatter_base",
        "ncclReduceScatter",
    ),
    "send": ("c10d::send", "send", "send", "ncclSend"),
    "recv": ("c10d::recv_", "recv", "recv", "ncclRecv"),
}
API_HEADER = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp"
AGENT_HEADER = (
    "Node_Id,Logical_Node_Id,Agent_Type,Cpu_Cores_Count,Simd_Count,Location_Id,Domain,Gpu_Id,Name,Product_Name"
)
KERNEL_HEADER = (
    "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,"
    "End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,"
    "Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z"
)


def pid_of(rank: int) -> int:
    return 4000 + 100 * rank


def role(kernel: Kernel, collective: Collective) -> str:
    if collective.operation != "send_recv":
        return collective.operation
    return "send" if kernel.rank == collective.ranks[0] else "recv"


def launch_call(kernel: Kernel) -> str:
    return "hipExtLaunchKernel" if kernel.collective else "hipLaunchKernel"


def group_args(kernel: Kernel, collective: Collective) -> dict[str, object]:
    group, name, elements = collective.group, role(kernel, collective), collective.bytes // ELEMENT_BYTES
    args: dict[str, object] = {
        "Collective name": NAMES[name][1],
        "In msg nelems": elements // len(group.ranks) if name == "all_gather" else elements,
        "Out msg nelems": elements // len(group.ranks) if name == "reduce_scatter" else elements,
        "Group size": len(group.ranks),
        "dtype": "BFloat16",
        "In split size": "[]",
        "Out split size": "[]",
        "Process Group Name": group.name,
        "Process Group Description": "default_pg" if group.name == "0" else "undefined",
        "Process Group Ranks": str(list(group.ranks)),
    }
    # PyTorch gives a peer its rank in the whole job.
    if name == "send":
        args["Dst Rank"] = collective.ranks[1]
    elif name == "recv":
        args["Src Rank"] = collective.ranks[0]
    return args


def pytorch_events(job: Job, number: int, groups: bool) -> Iterator[str]:
    rank, host, pid, gpu = job.run.ranks[number], job.host(number), pid_of(number), number % job.ranks_per_host
    ids = count(1)

    def micros(ns: int) -> str:
        return f"{ns // 1000}.{ns % 1000:03}"

    def place(track: tuple[int, int], ns: int) -> str:
        return f'"pid":{track[0]},"tid":{track[1]},"ts":{micros(SINCE_BASE_NS + host.offset_ns + host.elapsed(ns))}'

    def event(category: str, name: str, track: tuple[int, int], time: tuple[int, int], args: dict[str, object]) -> str:
        rest = f'"dur":{micros(host.elapsed(time[1]) - host.elapsed(time[0]))},"args":{json.dumps(args)}'
        return f'{{"ph":"X","cat":"{category}","name":"{name}",{place(track, time[0])},{rest}}}'

    steps = [Span(f"ProfilerStep#{FIRST_STEP + int(s.name)}", s.start, s.end) for s in rank.steps]
    for span in steps + rank.ranges:
        yield event("user_annotation", span.name, (pid, pid), (span.start, span.end), {"External id": next(ids)})
    for span in rank.syncs:
        yield event("cuda_runtime", span.name, (pid, pid), (span.start, span.end), {"correlation": next(ids)})
    for kernel in rank.kernels:
        thread, stream, collective = (pid, pid + kernel.thread), (gpu, kernel.stream), kernel.collective
        if kernel.thread == AUTOGRAD:
            name = "autograd::engine::evaluate_function: LayerBackward"
            time = kernel.call[0] - 500, kernel.call[1] + 500
            yield event("cpu_op", name, thread, time, {"External id": next(ids), "Fwd thread id": 1})
        operator = NAMES[role(kernel, collective)][0] if collective else kernel.operator
        external = next(ids)
        recorded: dict[str, object] = {}
        args: dict[str, object]
        yield event("cpu_op", operator, thread, kernel.call, {"External id": external})
        if collective:
            name = f"nccl:{NAMES[role(kernel, collective)][2]}"
            if groups:
                external, recorded = next(ids), group_args(kernel, collective)
                args = {"External id": external, **recorded}
                yield event("cpu_op", "record_param_comms", thread, kernel.inside_call(1), args)
                if collective.operation == "send_recv":
                    sender, receiver = (collective.group.ranks.index(n) for n in collective.ranks)
                    name += f" {sender}->{receiver}" if role(kernel, collective) == "send" else f" {receiver}<-{sender}"
            yield event("user_annotation", name, thread, kernel.inside_call(2), {"External id": next(ids)})
        correlation = next(ids)
        args = {"External id": external, "correlation": correlation}
        yield event("cuda_runtime", launch_call(kernel), thread, kernel.inside_call(3), args)
        args = {**args, "device": gpu, "stream": kernel.stream, **recorded}
        yield event("kernel", kernel.name, stream, (kernel.start, kernel.end), args)
        flow = f'"id":{correlation},"cat":"ac2g","name":"ac2g"'
        yield f'{{"ph":"s",{flow},{place(thread, kernel.inside_call(3)[0])}}}'
        yield f'{{"ph":"f",{flow},{place(stream, kernel.start)},"bp":"e"}}'


def write_trace(
    folder: Path, host: str, rank: int, ranks: int, groups: dict[str, Sequence[int]], events: Iterable[str]
) -> None:
    info: dict[str, object] = {"backend": "nccl", "rank": rank, "world_size": ranks}
    if groups:
        info["pg_config"] = [
            {"pg_name": name, "backend_config": "cuda:nccl", "pg_size": len(members), "ranks": list(members)}
            for name, members in groups.items()
        ]
    head = {"schemaVersion": 1, "distributedInfo": info, "host_name": host, "baseTimeNanoseconds": BASE_NS}
    body = ",\n".join(events)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{host}_{pid_of(rank)}.{BASE_NS + SINCE_BASE_NS}.pt.trace.json"
    path.write_text(f'{json.dumps(head)[:-1]}, "traceEvents": [\n{body}\n]}}\n')


def write_pytorch(job: Job, folder: Path, groups: bool) -> None:
    ranks = job.run.shape.ranks
    for rank in job.run.ranks:
        own: dict[str, Sequence[int]] = {"0": range(ranks)}
        own |= {k.collective.group.name: k.collective.group.ranks for k in rank.kernels if k.collective}
        events = pytorch_events(job, rank.number, groups)
        write_trace(folder, job.host(rank.number).name, rank.number, ranks, own if groups else {}, events)


def write_csv(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as out:
        csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows([header.split(","), *rows])


def write_process(job: Job, number: int, folder: Path) -> None:
    rank, host, pid = job.run.ranks[number], job.host(number), pid_of(number)

    def clock(*times: int) -> list[int]:
        return [host.uptime_ns + host.elapsed(ns) for ns in times]

    steps = [Span(f"step {s.name}", s.start, s.end) for s in rank.steps]
    calls = [(s.start, s.end, "marker", s.name, pid) for s in steps + rank.ranges]
    calls += [(s.start, s.end, "hip", s.name, pid) for s in rank.syncs]
    for k in rank.kernels:
        calls.append((*k.inside_call(3), "hip", launch_call(k), pid + k.thread))
        if k.collective and job.traces_rccl:
            calls.append((*k.inside_call(2), "rccl", NAMES[role(k, k.collective)][3], pid + k.thread))
    calls.sort()
    correlation = {call[0]: n for n, call in enumerate(calls, 1)}
    for kind, domain in (("marker", "MARKER_CORE_RANGE_API"), ("hip", "HIP_RUNTIME_API"), ("rccl", "RCCL_API")):
        rows = [
            [domain, name, pid, thread, correlation[start], *clock(start, end)]
            for start, end, of_kind, name, thread in calls
            if of_kind == kind
        ]
        if rows:
            write_csv(folder / f"{pid}_{kind}_api_trace.csv", API_HEADER, rows)
    names = sorted({k.name for k in rank.kernels})
    agent = f"Agent {1 + number % job.ranks_per_host}"
    dispatches = [
        ["KERNEL_DISPATCH", agent, k.stream + 1, k.stream, pid + k.thread, n, names.index(k.name) + 1, k.name]
        + [correlation[k.inside_call(3)[0]], *clock(k.start, k.end), 0, 0, 64, 0, 32, 256, 1, 1, 16384, 1, 1]
        for n, k in sorted(enumerate(rank.kernels, 1), key=lambda pair: pair[1].end)
    ]
    write_csv(folder / f"{pid}_kernel_trace.csv", KERNEL_HEADER, dispatches)
    cpu = [0, 0, "CPU", 64, 0, 0, 0, 0, "AMD EPYC 9654", "AMD EPYC 9654"]
    gpus = [[n, n, "GPU", 0, 1216, 4096 * n, 0, 5000 + n, "gfx942", "AMD Instinct MI300X"] for n in range(1, 9)]
    write_csv(folder / f"{pid}_agent_info.csv", AGENT_HEADER, [cpu, *gpus])


def write_rocprofv3(job: Job, folder: Path, sources: Path) -> None:
    ranks = range(job.run.shape.ranks)
    for rank in ranks:
        write_process(job, rank, folder / job.host(rank).name)
    write_csv(sources, "file,rank", [(f"{job.host(rank).name}/{pid_of(rank)}_*", rank) for rank in ranks])
