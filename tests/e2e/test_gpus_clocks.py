"""Device masks, physical GPUs, and lining up clocks."""

import json
import random
import re

import pftrace
import profiles
from support import CORPUS, needs_corpus
from test_trust import TrustCase
from traces import START, absolute, kineto, launch, span, training

CUDA, ROCM = {"cupti_version": 130001}, {"hip_runtime_version": 70051831}


class Masks(TrustCase):
    def job(self, platform, *ranks):
        """Each rank is its recorded GPU and its ROCR, HIP and CUDA masks. Returns the arguments that merge them."""
        rules = ["file,host,ROCR_VISIBLE_DEVICES,HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES"]
        for rank, (gpu, *masks) in enumerate(ranks):
            self.write(f"in/rank{rank}.json", kineto(training(pid=500 + rank, gpu=gpu), rank=rank, **platform))
            rules.append(",".join([f"rank{rank}.json", "n1", *map(profiles.quote, masks)]))
        return "in", "--sources", self.write("sources.csv", "\n".join(rules))

    def gpus(self):
        return [source["gpus"] for source in self.report["sources"]]

    def test_gpu_0_through_different_masks_is_two_gpus(self):
        self.check(*self.job(CUDA, (0, "", "", "4"), (0, "", "", "6,4")), notes=[])
        self.assertEqual(self.gpus(), [[4], [6]])
        self.check(*self.job(CUDA, (0, "", "", "4"), (1, "", "", "6,4")), notes=["shared-gpu"])

    def test_on_rocm_the_recorded_id_is_physical(self):
        self.check(*self.job(ROCM, (2, "", "3,2", ""), (3, "", "3,2", "")), notes=[])
        self.assertEqual(self.gpus(), [[2], [3]])

    def test_the_second_mask_indexes_the_first(self):
        self.check(*self.job(CUDA, (1, "4,GPU-AB12,6", "2,2,1", "0"), (0, "5,GPU-ab12cd,7", "", "1")), notes=[])
        devices = [source["devices"] for source in self.report["sources"]]
        self.assertEqual([device["uuid"] for (device,) in devices], ["GPU-ab12", "GPU-ab12cd"])

    def test_bad_masks(self):
        cases = {
            (4, "4,5", "0,2", ""): "entry 2 of HIP_VISIBLE_DEVICES asks for more",
            (4, "4", "", "4"): "entry 1 of CUDA_VISIBLE_DEVICES asks for more",
            (0, "0,x,1", "", ""): "entry 2 of ROCR_VISIBLE_DEVICES is invalid",
            (0, "0,0,1", "", ""): "repeats a GPU",
            (0, "GPU-aa,GPU-bb", "GPU-cc", ""): "asks for more",
            (3, "4,5", "1", ""): "ran on GPU 3",
            (0, "", "-1", ""): "ran on GPU 0",
        }
        for rank, says in cases.items():
            with self.subTest(rank):
                self.assertIn(
                    says, self.check(*self.job(ROCM, rank), warns=["bad-device-mask"])["bad-device-mask"]["message"]
                )

    def test_good_masks(self):
        for rank in [(5, "4,5", "1", "7"), (1, "", "1,1", ""), (2, "GPU-aa,3", "GPU-AA", ""), (3, "3,", "0", "")]:
            with self.subTest(rank):
                self.check(*self.job(ROCM, rank))

    def test_own_environment_is_not_the_jobs(self):
        self.rocmerge(*self.job(ROCM, (3,)), "--check", env={"ROCR_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": "5"})

    def test_gpu_by_uuid(self):
        for platform in (CUDA, ROCM):
            args = self.job(platform, (0, "GPU-aa11", "", ""), (0, "0,GPU-bb22", "1", ""))
            self.assertEqual(set(self.merge(*args, "-t", "dispatches", "--gpu", "GPU-BB22")["Source_Rank"]), {"1"})
        self.refuse(*args, "--gpu", "GPU-cc33", says="no GPU is known as GPU-cc33")

    def write_masked(self, rank, node, host="n1", start=profiles.EPOCH):
        folder, pid = f"in/{host}.{100 + rank}.{rank}", 100 + rank
        self.write(
            f"{folder}/{pid}_kernel_trace.csv", profiles.v3_kernels(profiles.dispatches(3, pid=pid, start=start))
        )
        self.write(f"{folder}/{pid}_agent_info.csv", profiles.v3_agents({2: node}))

    def test_a_gpu_is_a_host_and_an_address(self):
        self.write_masked(0, node=4)
        self.write_masked(1, node=5)
        self.write_masked(2, node=4, host="n2")
        self.write_masked(3, node=4, start=profiles.EPOCH + 10**6)
        self.write("sources.csv", "file,ROCR_VISIBLE_DEVICES\n*.0/*,2\n*.1/*,3\n")
        self.check("in", "--sources", "sources.csv", notes=[])
        found = self.merge("in").pick("GPU_ID", "GPU_Address")[::3]
        self.assertEqual(found, [("0", "0000:40:00.0"), ("1", "0000:50:00.0"), *[("0", "0000:40:00.0")] * 2])
        self.write_masked(3, node=5)
        finding = self.check("in", notes=["shared-gpu"])["shared-gpu"]
        self.assertEqual((finding["sources"], "0000:50:00.0" in finding["message"]), ([1, 3], True))


class Clocks(TrustCase):
    def offsets(self, *args):
        self.merged = self.timeline_by_every_route(*args)
        offsets = [source["offset_ns"] for source in self.merged.report["sources"]]
        self.assertEqual([source["offset_ns"] for source in self.merged.sources], offsets)
        return offsets

    def write_hosts(self):
        for host, pid, late in [("n1", 100, 0), ("n2", 200, 5 * 10**12 + 7)]:
            self.write(
                f"in/{host}/{pid}_kernel_trace.csv",
                profiles.v3_kernels(profiles.dispatches(3, pid=pid, start=profiles.EPOCH + late)),
            )

    def test_boot_clocks_of_two_hosts(self):
        self.write_hosts()
        self.timeline("in", findings=["clock-domains"])
        self.merge("in", "--sort", "time", findings=["clock-domains"])
        self.merge("in", "--time", "0:1s", findings=["clock-domains"])
        self.merge("in", findings=[])
        self.timeline("in", "--host", "n1", findings=[])
        self.timeline("in", "--align", "start", findings=[])

    def test_a_file_that_records_both_clocks_needs_no_alignment(self):
        self.write("in/perfetto-trace-700.proto", bytes(pftrace.job()))
        alone = self.timeline("in", findings=[]).slices[0]["time"]
        self.write("in/torch.json", kineto(training()))
        self.assertCountEqual(self.offsets("in"), [0, pftrace.WALL - pftrace.BOOT])
        self.assertIn(alone + pftrace.WALL - pftrace.BOOT, [event["time"] for event in self.merged.slices])
        self.assertEqual(self.merged.findings, {})
        self.write("in/9_kernel_trace.csv", profiles.v3_kernels(profiles.dispatches(1)))
        self.timeline("in", findings=["clock-domains"])

    def test_start_moves_tables_too(self):
        self.write_hosts()
        table = self.merge_by_every_route("in", "--align", "start", "--sort", "time", findings=[])
        expected = [(str(d.start), str(d.end), host) for d in profiles.dispatches(3) for host in ("n1", "n2")]
        self.assertEqual(table.pick("Start_Timestamp", "End_Timestamp", "Source_Host"), expected)

    def test_offsets_from_the_sources_file(self):
        self.write_hosts()
        self.write("sources.csv", "file,offset_ns\nn2/*,-5000000000000\n")
        self.assertEqual(self.offsets("in", "--sources", "sources.csv"), [0, -5 * 10**12])
        self.assertEqual((self.merged.slices[3]["time"], self.merged.findings), (profiles.EPOCH + 7, {}))

    def test_marker_lines_up_first_ends(self):
        for rank, (at, length) in enumerate([(50, 10), (7000, "3.001")]):
            events = [span("sync", at + 500, 1, "user_annotation"), span("sync", at, length, "user_annotation")]
            self.write(f"in/rank{rank}.json", kineto(training() + events))
        self.assertEqual(self.offsets("in", "--align", "marker:sync"), [0, 60_000 - 7_003_001])
        self.assertEqual(self.merged.slices[-1]["time"] + 3001, absolute(60))
        self.refuse_timeline("in", "--align", "marker:absent", says="no source has a marker")
        self.write("in/rank2.json", kineto(training()))
        self.assertIn("nothing to go by in rank2.json", self.timeline("in", "--align", "marker:sync").stderr)

    def write_collectives(self, name, rank, late, first=0, last=11):
        rng, events = random.Random(1), []
        for n in range(last + 1):
            end, length = 1000 * n + rng.randrange(500), 20 + 37 * rank * (n % 3)
            events += launch("ncclDevKernel_Generic", end - 400, end - length, length, n + 1, 500 + rank)[
                : 4 * (n >= first)
            ]
        self.write(f"in/{name}", kineto(events, rank=rank, start=START + late))

    def test_collectives_line_up_ends_though_a_window_starts_late(self):
        for rank, late in enumerate([0, 4_000_000, -77]):
            self.write_collectives(f"rank{rank}.json", rank, late, first=rank)
        self.assertEqual(self.offsets("in", "--align", "collectives"), [0, -4 * 10**9, 77_000])
        self.assertIn("end 0.0 us apart", self.merged.stderr)

    def test_windows_of_equal_length_that_start_one_collective_apart(self):
        for rank in range(2):
            self.write_collectives(f"rank{rank}.json", rank, 0, first=rank, last=10 + rank)
        self.assertEqual(self.offsets("in", "--align", "collectives"), [0, 0])

    def test_a_rank_that_lacks_its_first_hundred_collectives(self):
        for rank in range(2):
            self.write_collectives(f"rank{rank}.json", rank, 5 * rank, first=100 * rank, last=299)
        self.assertEqual(self.offsets("in", "--align", "collectives"), [0, -5000])

    def test_a_timestamp_of_zero_is_no_origin_and_stays_zero(self):
        self.write_hosts()
        rows = profiles.dispatches(3, pid=200, start=5000)
        rows[0].start = rows[0].end = 0
        self.write("in/n2/200_kernel_trace.csv", profiles.v3_kernels(rows))
        found = self.merge("in", "--align", "start").ints("Start_Timestamp")
        self.assertEqual(found[3:], [0, profiles.EPOCH, profiles.EPOCH + 1000])

    def test_processes_of_one_host_share_an_offset(self):
        for rank, (host, late) in enumerate([("a", 0), ("a", 3), ("b", 500), ("b", 504)]):
            self.write_collectives(f"{host}_{500 + rank}.1.pt.trace.json", rank, late)
        self.assertEqual(self.offsets("in", "--align", "collectives"), [0, 0, -502_000, -502_000])

    @needs_corpus
    def test_collectives_recover_random_offsets_of_dlrm8(self):
        rng, shifts = random.Random(8), []
        for path in sorted((CORPUS / "kineto-dlrm8").iterdir()):
            shifts.append(rng.randrange(-(10**7), 10**7))
            self.write(
                f"in/{path.name}", re.sub(r'(?<="ts": )\d+', lambda m: str(int(m[0]) + shifts[-1]), path.read_text())
            )
        report = json.loads(self.rocmerge("in", "--align", "collectives", "--check", "--report", "-").stdout)
        errors = [
            s["offset_ns"] + 1000 * (shift - shifts[0]) for s, shift in zip(report["sources"], shifts, strict=True)
        ]
        self.assertLess(max(map(abs, errors)), 20_000, errors)
