"""What a short-lived process pays, from spawn to exit."""

import tempfile
from collections.abc import Iterator
from statistics import median

from runner.bench import Bench
from runner.process import Json
from runner.row import Row, Target

from cases.parts import SMALL

# One row runs in the persistent kernel. 16 need a cuFFT plan.
COLD_JOBS = {"one row": (1, (960, 1120, 1200)), "16 rows": (16, (1000, 1080, 1176))}


def _wall_time(work: str, results: list[Json], target: Target | None = None) -> Row:
    wall_ms = median(result["wall_s"] for result in results) * 1e3
    return Row(f"new process: {work}, median of {len(results)}", wall_ms, "ms", target=target)


def new_process(bench: Bench) -> Iterator[Row]:
    count, target = bench.size(101, quick=3), Target("under", 5)
    with (
        tempfile.TemporaryDirectory() as empty_cache,
        bench.daemon("--plan", SMALL, env={"CUDA_CACHE_PATH": empty_cache}) as daemon,
    ):
        inline = [bench.once(daemon, SMALL, inline=True) for _ in range(count)]
        yield _wall_time("one 1024-point job on a pre-built plan", inline, target)
        shared = [bench.once(daemon, SMALL) for _ in range(count)]
        yield _wall_time("the same in shared buffers that it makes", shared, target)
        every = inline + shared
        for size, (rows, lengths) in COLD_JOBS.items():
            cold = [bench.once(daemon, f"fft cf32 {rows}x{n}", inline=True) for n in lengths]
            yield _wall_time(f"{size} of a never-seen length, cold JIT cache", cold)
            every += cold
    yield Row(
        "new process: its descriptors and mappings of NVIDIA devices or CUDA",
        max(result["gpu_traces"] for result in every),
        "found",
        target=Target("at most", 0),
    )
