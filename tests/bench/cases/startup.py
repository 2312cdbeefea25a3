"""What a short-lived process pays, from spawn to exit."""

import tempfile
from collections.abc import Iterator
from statistics import median

from runner.bench import Bench
from runner.process import Json
from runner.row import Row, Target

from cases.parts import SMALL

COLD_LENGTHS = (1000, 1080, 1176)
# One row runs in the persistent kernel. 16 need a cuFFT plan.
COLD_ROWS = {1: "one row", 16: "16 rows"}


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
        for rows, size in COLD_ROWS.items():
            cold = [bench.once(daemon, f"fft cf32 {rows}x{n}", inline=True) for n in COLD_LENGTHS]
            yield _wall_time(f"{size} of a never-seen length, cold JIT cache", cold)
            every += cold
    yield Row(
        "new process: its descriptors and mappings of NVIDIA devices or CUDA",
        max(result["gpu_traces"] for result in every),
        "found",
        target=Target("at most", 0),
    )
