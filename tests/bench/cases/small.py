"""Small jobs, from one client and from many."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from runner import mps
from runner.bench import Bench
from runner.process import Json
from runner.row import Row, Target

from cases.parts import SMALL, client, cufft, job_rates, latency_us, one_at_a_time

CLIENTS = 8
IN_FLIGHT = 32
# Each load has a spec, the FFTs in one job, and the jobs that each client keeps in flight.
CROWD_LOADS = {
    "one at a time": (SMALL, 1, 1),
    f"{IN_FLIGHT} in flight": (SMALL, 1, IN_FLIGHT),
    f"batches of {IN_FLIGHT}": (f"fft cf32 {IN_FLIGHT}x1024", IN_FLIGHT, 1),
}

SPECTRUM = "offset=127.5 frame=1024 window=hann form=power reduce=mean"
# Each load has its clients, a spec, and the flags of programs/jobs.c.
UNMERGED_LOADS: dict[str, tuple[int, str, Json]] = {
    "mean spectra of 16,384 IQ samples": (8, f"fft cu8 16384 {SPECTRUM}", {"depth": 8}),
    "2,048 floats through each client's own 257 taps": (
        8,
        "convolve f32 1x2048 filter_shape=257",
        {"depth": 8},
    ),
    "spectrometer streams in pieces of 8,192 samples": (
        12,
        f"fft cu8 8192 {SPECTRUM} group=64",
        {"depth": 4, "stream": True},
    ),
}


def small(bench: Bench) -> Iterator[Row]:
    turns, milliseconds = bench.size((5, 100), quick=(2, 10))
    options = one_at_a_time(milliseconds)
    with bench.daemon() as daemon:
        ours, pinned, mapped = bench.alternate(
            turns,
            [client(daemon, SMALL, **options)],
            [cufft(SMALL, **options)],
            [cufft(SMALL, **options, mapped=True)],
        )
    work, measured = "small: one 1024-point job, median", latency_us(ours, "p50_s")
    assert measured
    name = "in-process cuFFT with pinned copies"
    yield Row(work, measured, "µs", name, latency_us(pinned, "p50_s"), Target("at most", 1.5))
    name = "in-process cuFFT in mapped memory"
    yield Row("small: the same", measured, "µs", name, latency_us(mapped, "p50_s"))


def _rate(results: list[Json], per_job: int = 1) -> float | None:
    """The first turn is a warm-up, since merged jobs need plans that one client alone does not."""
    return per_job * median(job_rates(results)[1:]) if results else None


def _start_mps(bench: Bench, stack: contextlib.ExitStack) -> mps.Mps | None:
    if bench.backend != "cuda" or not mps.is_installed():
        bench.record.skipped = "no MPS for this backend"
        return None
    with bench.tolerating():
        return stack.enter_context(mps.private_mps(bench.timeout_s))
    return None


def crowd(bench: Bench) -> Iterator[Row]:
    """Both sides have as much in flight. cuFFT works in mapped memory, with no copies."""
    turns, milliseconds, clients = bench.size((4, 150, CLIENTS), quick=(2, 10, 3))
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(bench.daemon())
        service = _start_mps(bench, stack)
        for load, (spec, per_job, depth) in CROWD_LOADS.items():
            options = {"milliseconds": milliseconds, "buffers": max(4, 2 * depth), "depth": depth}
            ways = {load: client(daemon, spec, **options)}
            if depth > 1:
                ways[f"{load}, FFTD_MORE"] = client(daemon, spec, **options, more=True)
            linked = cufft(spec, **options, mapped=True)
            *ours, without_mps, with_mps = bench.alternate(
                turns,
                *([program] * clients for program in ways.values()),
                [linked] * clients,
                [replace(linked, env=service.client_env)] * clients if service else [],
            )
            if service and with_mps:
                service.require_server()
            for way, results in zip(ways, ours, strict=True):
                work, measured = f"crowd: {clients} clients, {way}", _rate(results, per_job)
                assert measured
                yield Row(work, measured, "FFTs/s", "linked cuFFT", _rate(without_mps, per_job))
                yield Row(work, measured, "FFTs/s", "cuFFT under MPS", _rate(with_mps, per_job))


def unmerged(bench: Bench) -> Iterator[Row]:
    """Jobs that the daemon runs one by one, since it cannot merge them into a batch."""
    turns, milliseconds = bench.size((4, 150), quick=(2, 10))
    with bench.daemon() as daemon:
        for load, (clients, spec, options) in UNMERGED_LOADS.items():
            program = client(daemon, spec, buffers=8, milliseconds=milliseconds, **options)
            count = bench.size(clients, quick=2)
            measured = _rate(bench.alternate(turns, [program] * count)[0])
            assert measured
            work = f"unmerged: {load}, {count} clients with {options['depth']} in flight"
            yield Row(work, measured, "jobs/s")
