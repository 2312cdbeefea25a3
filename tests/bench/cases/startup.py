"""What a short-lived process pays, from spawn to exit."""

import tempfile
from collections.abc import Iterator
from statistics import median

from runner.bench import Bench
from runner.process import Json
from runner.row import Row, Target

from cases.parts import SMALL

COLD_LENGTHS = (1000, 1080, 1176)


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
        cold = [bench.once(daemon, f"fft cf32 1x{length}", inline=True) for length in COLD_LENGTHS]
        yield _wall_time("a never-seen length, cold JIT cache", cold)
    yield Row(
        "new process: its descriptors and mappings of NVIDIA devices or CUDA",
        max(result["gpu_traces"] for result in inline + shared + cold),
        "found",
        target=Target("at most", 0),
    )
