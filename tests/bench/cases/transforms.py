"""One blocking call at a time: fftd_run() beside FFTW and linked cuFFT."""

import os
from collections.abc import Iterator

from runner.bench import Bench, Program
from runner.process import Json
from runner.row import Row, Target

from cases.parts import (
    COPY_THREADS,
    INLINE_ROOM,
    client,
    cufft,
    fftw,
    fftw_planning_ms,
    from_malloc,
    latency_us,
)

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
# With copy threads, these are to be as fast as FFTW on all cores.
JUDGED = ("complex 2^22", "real 4096x4096", "complex 256x256x256")


def _planning_note(bench: Bench, results: list[Json]) -> str:
    """A planner that runs out of time falls back on its estimate, which may be much slower."""
    is_cut = results and results[0]["warm_up"]["planning_s"] * 1e3 >= fftw_planning_ms(bench)
    return ", out of planning time" if is_cut else ""


def transforms(bench: Bench) -> Iterator[Row]:
    turns, milliseconds = bench.size((3, 40), quick=(1, 1))
    options = {"buffers": 1, "jobs": 3, "milliseconds": milliseconds}
    specs = {
        name: bench.size(*TRANSFORMS[name]) for name in (JUDGED if bench.short else TRANSFORMS)
    }
    cores = len(os.sched_getaffinity(0))

    def unless_short(program: Program) -> list[Program]:
        return [] if bench.short else [program]

    # FFTW plans by timing itself. These plan at once, a core each; those on all cores plan alone.
    one_core = bench.alternate(
        turns, *(unless_short(fftw(bench, spec, **options)) for spec in specs.values())
    )
    with bench.daemon(*INLINE_ROOM) as daemon:
        for (name, spec), serial in zip(specs.items(), one_core, strict=True):
            (threaded,) = bench.alternate(turns, [fftw(bench, spec, **options, threads=cores)])
            ordinary, helped, shared, linked = bench.alternate(
                turns,
                [from_malloc(daemon, spec, 0, **options)],
                [from_malloc(daemon, spec, COPY_THREADS, **options)],
                unless_short(client(daemon, spec, **options, blocking=True)),
                unless_short(cufft(spec, **options)),
            )
            all_cores = {f"FFTW on all {cores} cores{_planning_note(bench, threaded)}": threaded}
            rivals = {f"FFTW on 1 core{_planning_note(bench, serial)}": serial} | all_cores
            as_fast = Target("at most", 1) if name in JUDGED else None
            for memory, ours, others, target in (
                ("malloc", ordinary, all_cores if bench.short else rivals, None),
                (f"malloc with {COPY_THREADS} copy threads", helped, all_cores, as_fast),
                ("shared memory", shared, rivals | {"linked cuFFT, pinned": linked}, None),
            ):
                work = f"transforms: {spec if bench.quick else name}, fftd_run from {memory}"
                if measured := latency_us(ours, "p50_s"):
                    for rival, results in others.items():
                        yield Row(work, measured, "µs", rival, latency_us(results, "p50_s"), target)
