"""The analysis on records whose times make no sense, which the sanitizers watch for overflow."""

import json
import random

from summaries import SummaryCase

EDGES = [0, 1, -1, 9_223_372_036_854_774, -9_223_372_036_854_774, 4_611_686_018_427_387]
KERNELS = ["gemm", "ncclDevKernel_Generic", "ncclDevKernel_SendRecv", "ncclDevKernel_AllReduce"]
RANGES = ["ProfilerStep#1", "ProfilerStep#2", "ProfilerStep#3", "load", "gloo:barrier", "nccl:send"]


def events(rng, rank):
    shift, wild = rng.choice([0, 0, 30, *EDGES[3:]]) // 2, rng.choice([0, 0.05, 0.5])
    for n in range(rng.randrange(1, 60)):
        at = rng.choice(EDGES) if rng.random() < wild else shift + 1000 * n + rng.randrange(5)
        length = rng.choice(EDGES) if rng.random() < wild else rng.choice([0, 3, 700, 2500])
        event = {"ph": "X", "ts": at, "dur": length if abs(at + length) < EDGES[3] else 0, "pid": 500, "tid": 500}
        args = {"correlation": rng.randrange(40), "device": 0, "stream": rng.randrange(2)}
        if rng.random() < 0.3:
            args |= {"Process Group Name": "0", "Collective name": rng.choice(["send", "recv", "allreduce"])}
            args |= {"Dst Rank": rank ^ 1, "Src Rank": rank ^ 1, "In msg nelems": 2**62, "dtype": "Long"}
        yield event | {"cat": "kernel", "name": rng.choice(KERNELS), "pid": 0, "args": args}
        yield event | {"cat": "cuda_runtime", "name": "hipLaunchKernel", "args": {"correlation": n}}
        yield event | {"cat": "user_annotation", "name": rng.choice(RANGES), "tid": rng.choice([500, 501])}


class WildTimes(SummaryCase):
    def test_losses_still_add_up(self):
        for seed in range(25):
            rng = random.Random(seed)
            for rank in range(rng.randrange(2, 6)):
                trace = {"distributedInfo": {"rank": rank}, "traceEvents": list(events(rng, rank))}
                self.write(f"in{seed}/rank{rank}.json", json.dumps(trace))
            ranks = self.summary("ranks", f"in{seed}")
            expected = sum(int(row["GpuSpanNs"]) - int(row["ComputeNs"]) for row in ranks.rows)
            causes = self.summary("causes", f"in{seed}", "--by", "source")
            with_gpu_work = {row["Source_ID"] for row in ranks.rows if int(row["GpuSpanNs"])}
            found = sum(int(row["LostNs"]) for row in causes.rows if row["Source_ID"] in with_gpu_work)
            self.assertEqual(found, expected, seed)
            self.rocmerge(f"in{seed}", "--align", "collectives", "-o", "out/", status=(0, 1))

    def test_an_offset_may_not_wrap_the_end_of_a_reversed_event(self):
        kernel = {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 0, "args": {"device": 0}}
        for rank, (at, length) in enumerate([(-EDGES[5], 5), (1000, EDGES[4])]):
            trace = {"distributedInfo": {"rank": rank}, "traceEvents": [kernel | {"ts": at, "dur": length}]}
            self.write(f"in/rank{rank}.json", json.dumps(trace))
        self.refuse("in", "--align", "start", says="rank1.json: offset_ns moves its times out of range")
