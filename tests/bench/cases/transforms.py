"""One blocking call at a time: fftd_run() beside FFTW and linked cuFFT."""

import os
from collections.abc import Iterator

from runner.bench import Bench
from runner.process import Json
from runner.row import Row

from cases.parts import INLINE_ROOM, client, cufft, fftw, fftw_planning_ms, latency_us

# Each has its full spec and its quick one.
TRANSFORMS = {
    "complex 1,024": ("fft cf32 1024", "fft cf32 16"),
    "complex 16,384": ("fft cf32 16384", "fft cf32 64"),
    "complex 512x512": ("fft cf32 512x512 axes=0,1", "fft cf32 8x16 axes=0,1"),
    "complex 2^22": ("fft cf32 4194304", "fft cf32 256"),
    "4,096 complex rows of 4,096": ("fft cf32 4096x4096", "fft cf32 8x16"),
    "real 4096x4096": ("rfft f32 4096x4096 axes=0,1", "rfft f32 8x16 axes=0,1"),
    "complex 256x256x256": ("fft cf32 256x256x256 axes=0,1,2", "fft cf32 4x8x16 axes=0,1,2"),
}


def _planning_note(bench: Bench, results: list[Json]) -> str:
    """A planner that runs out of time falls back on its estimate, which may be much slower."""
    is_cut = results and results[0]["warm_up"]["planning_s"] * 1e3 >= fftw_planning_ms(bench)
    return ", out of planning time" if is_cut else ""


def transforms(bench: Bench) -> Iterator[Row]:
    turns, milliseconds = bench.size((3, 40), quick=(1, 1))
    options = {"buffers": 1, "jobs": 3, "milliseconds": milliseconds}
    specs = {name: bench.size(*sizes) for name, sizes in TRANSFORMS.items()}
    cores = len(os.sched_getaffinity(0))
    # FFTW plans by timing itself. These plan at once, a core each; those on all cores plan alone.
    one_core = bench.alternate(turns, *([fftw(bench, spec, **options)] for spec in specs.values()))
    with bench.daemon(*INLINE_ROOM) as daemon:
        for (name, spec), serial in zip(specs.items(), one_core, strict=True):
            (threaded,) = bench.alternate(turns, [fftw(bench, spec, **options, threads=cores)])
            ordinary, shared, linked = bench.alternate(
                turns,
                [client(daemon, spec, **options, blocking=True, inline=True)],
                [client(daemon, spec, **options, blocking=True)],
                [cufft(spec, **options)],
            )
            rivals = {
                f"FFTW on 1 core{_planning_note(bench, serial)}": serial,
                f"FFTW on all {cores} cores{_planning_note(bench, threaded)}": threaded,
            }
            for memory, ours, others in (
                ("malloc", ordinary, rivals),
                ("shared memory", shared, rivals | {"linked cuFFT, pinned": linked}),
            ):
                work = f"transforms: {spec if bench.quick else name}, fftd_run from {memory}"
                measured = latency_us(ours, "p50_s")
                assert measured
                for rival, results in others.items():
                    yield Row(work, measured, "µs", rival, latency_us(results, "p50_s"))
