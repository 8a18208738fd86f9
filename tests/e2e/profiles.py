"""Writes each profiler's CSV dialect from one description of a process's dispatches."""

from dataclasses import dataclass, field

# Past 2^53 and odd, so that a trip through a double shows.
EPOCH = 9_100_000_000_000_001
KERNELS = ["void axpy<float, 4>(float*, float const*, int)", "stencil(double*, int)", "__amd_rocclr_copyBuffer"]

V1 = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,wave_size,sig,obj"
V2 = (
    "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,"
    "Accum_VGPR,SGPR,Wave_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_ID"
)
V3_KERNELS = (
    "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,"
    "End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,"
    "Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z"
)
V3_COUNTERS = (
    "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,Kernel_Name,Workgroup_Size,"
    "LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,Counter_Name,Counter_Value,Start_Timestamp,"
    "End_Timestamp"
)
V3_API = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp"
V3_AGENTS = "Node_Id,Logical_Node_Id,Agent_Type,Cpu_Cores_Count,Simd_Count,Location_Id,Domain,Gpu_Id,Name,Product_Name"
COMPUTE_LONG = (
    "GPU_ID,Dispatch_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,"
    "Kernel_Name,Start_Timestamp,End_Timestamp,Kernel_ID,Counter_Name,Counter_Value"
)


@dataclass
class Dispatch:
    id: int
    name: str
    start: int
    end: int
    correlation: int | str
    pid: int = 100
    gpu: int = 2
    grid: int = 1024
    counters: dict = field(default_factory=dict)


def dispatches(count, counters=(), pid=100, gpu=2, start=EPOCH):
    """Dispatches numbered from 1. No two counter values are alike, within a process or across pids."""
    return [
        Dispatch(
            id=n + 1,
            name=KERNELS[n % len(KERNELS)],
            start=start + 1000 * n,
            end=start + 1000 * n + 301 + n % 100,
            correlation=n + 11,
            pid=pid,
            gpu=gpu,
            counters={name: f"{pid}{n:05}{k:02}.250000" for k, name in enumerate(counters)},
        )
        for n in range(count)
    ]


def quote(text):
    return '"' + text.replace('"', '""') + '"'


def lines(header, rows):
    return "".join(f"{line}\n" for line in [header, *rows])


def v3_lines(header, rows):
    return lines(",".join(map(quote, header.split(","))), rows)


def counter_names(rows):
    return "".join(f",{name}" for name in rows[0].counters) if rows else ""


def counter_values(dispatch):
    return "".join(f",{value}" for value in dispatch.counters.values())


def v1(rows, timed=True):
    def line(d):
        times = f",{d.start - 50},{d.start},{d.end},{d.end + 50}" if timed else ""
        return (
            f"{d.id},{quote(d.name)},{d.gpu},1,{2 * d.id},{d.pid},{d.pid + 1},{d.grid},256,512,16,24,4,32,64,0x0,0x7f10"
            f"{counter_values(d)}{times}"
        )

    return lines(V1 + counter_names(rows) + (",DispatchNs,BeginNs,EndNs,CompleteNs" if timed else ""), map(line, rows))


def v2(rows):
    return lines(
        V2 + counter_names(rows),
        (
            f"{d.id},{d.gpu},1,{d.pid},{d.pid + 1},{d.grid},256,512,16,24,4,32,64,{quote(d.name)},{d.start},{d.end},"
            f"{d.correlation}{counter_values(d)}"
            for d in rows
        ),
    )


def kernel_id(dispatch):
    return len(dispatch.name)


def v3_kernels(rows):
    """rocprofv3 never escapes the quotes in a name."""
    return v3_lines(
        V3_KERNELS,
        (
            f'"KERNEL_DISPATCH","Agent {d.gpu}",1,3,{d.pid + 1},{d.id},{kernel_id(d)},"{d.name}",{d.correlation},'
            f"{d.start},{d.end},512,16,24,4,32,64,2,2,{d.grid // 4},2,2"
            for d in rows
        ),
    )


def v3_counters(rows):
    return v3_lines(
        V3_COUNTERS,
        (
            f'{d.correlation},{d.id},"Agent {d.gpu}",1,{d.pid},{d.pid + 1},{d.grid},{kernel_id(d)},"{d.name}",256,512,'
            f'16,24,4,32,"{name}",{value},{d.start},{d.end}'
            for d in rows
            for name, value in d.counters.items()
        ),
    )


def v3_api(rows, domain="HIP_RUNTIME_API", function="hipLaunchKernel"):
    return v3_lines(
        V3_API,
        (f'"{domain}","{function}",{d.pid},{d.pid + 1},{d.correlation},{d.start - 200},{d.start - 100}' for d in rows),
    )


def v3_agents(gpus):
    """Two CPUs, then GPUs given as {Logical_Node_Id: Node_Id}."""
    cpus = [f'{n},{n},"CPU",64,0,0,0,0,"AMD EPYC 9654","AMD EPYC 9654"' for n in range(2)]
    return v3_lines(
        V3_AGENTS,
        cpus
        + [
            f'{node},{logical},"GPU",0,1216,{node * 4096},0,{5000 + node},"gfx942","AMD Instinct MI300X"'
            for logical, node in gpus.items()
        ],
    )


def compute_long(rows):
    return lines(
        COMPUTE_LONG,
        (
            f"{d.gpu},{d.id},{d.grid},256,512,16,24,4,32,{quote(d.name)},{d.start},{d.end},{kernel_id(d)},{name},{value}"
            for d in rows
            for name, value in d.counters.items()
        ),
    )


def reordered(text, reorder):
    """The file with `reorder` applied, in place, to the list of its rows."""
    header, *rows = text.splitlines()
    reorder(rows)
    return lines(header, rows)
