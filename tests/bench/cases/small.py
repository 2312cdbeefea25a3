"""Small jobs, from one client and from many."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

from runner import mps
from runner.bench import Bench
from runner.process import Json
from runner.row import Row, Target

from cases.parts import SMALL, client, cufft, fftw, job_rates, latency_us, one_at_a_time

CLIENTS = 8
MANY_CLIENTS = 14
IN_FLIGHT = 32
ONE_AT_A_TIME = "one at a time"
PIPELINED = f"{IN_FLIGHT} in flight"
# Each load has a spec, the FFTs in one job, and the jobs that each client keeps in flight.
CROWD_LOADS = {
    ONE_AT_A_TIME: (SMALL, 1, 1),
    PIPELINED: (SMALL, 1, IN_FLIGHT),
    f"batches of {IN_FLIGHT}": (f"fft cf32 {IN_FLIGHT}x1024", IN_FLIGHT, 1),
}
MPS_TARGETS = {ONE_AT_A_TIME: Target("at least", 0.9), PIPELINED: Target("at least", 3.5)}

SPECTRUM = "offset=127.5 frame=1024 window=hann form=power reduce=mean"


@dataclass(frozen=True)
class ChainLoad:
    spec: str
    clients: int
    depth: int
    least_rate: int  # jobs a second, in all
    is_stream: bool = False


CHAIN_LOADS = {
    "mean spectra of 16,384 IQ samples": ChainLoad(
        f"fft cu8 16384 {SPECTRUM}", clients=8, depth=8, least_rate=400_000
    ),
    "2,048 floats through each client's own 257 taps": ChainLoad(
        "convolve f32 1x2048 filter_shape=257", clients=8, depth=8, least_rate=400_000
    ),
    "spectrometer streams in pieces of 8,192 samples": ChainLoad(
        f"fft cu8 8192 {SPECTRUM} group=64", clients=12, depth=4, least_rate=300_000, is_stream=True
    ),
}


def small(bench: Bench) -> Iterator[Row]:
    turns, milliseconds = bench.size((5, 100), quick=(2, 10))
    options = one_at_a_time(milliseconds)
    with bench.daemon() as daemon:
        ours, pinned, mapped = bench.alternate(
            turns,
            [client(daemon, SMALL, **options)],
            [] if bench.short else [cufft(SMALL, **options)],
            [cufft(SMALL, **options, mapped=True)],
        )
    work, measured = "small: one 1024-point job, median", latency_us(ours, "p50_s")
    assert measured
    if not bench.short:
        name = "in-process cuFFT with pinned copies"
        yield Row(work, measured, "µs", name, latency_us(pinned, "p50_s"), Target("at most", 1.5))
    name = "in-process cuFFT in mapped memory"
    yield Row(work, measured, "µs", name, latency_us(mapped, "p50_s"), Target("at most", 1.3))


def _rate(results: list[Json], per_job: int = 1) -> float | None:
    """The first turn is a warm-up, since merged jobs need plans that one client alone does not."""
    return per_job * median(job_rates(results)[1:]) if results else None


def _start_mps(bench: Bench, stack: contextlib.ExitStack) -> mps.Mps | None:
    if not bench.has_baselines:
        return None
    if bench.backend != "cuda" or not mps.is_installed():
        bench.record.skipped = "no MPS for this backend"
        return None
    with bench.tolerating():
        return stack.enter_context(mps.private_mps(bench.timeout_s))
    return None


def crowd(bench: Bench) -> Iterator[Row]:
    """Both sides have as much in flight. cuFFT works in mapped memory, with no copies."""
    turns, milliseconds, clients = bench.size((6, 150, CLIENTS), quick=(2, 10, 3))
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(bench.daemon())
        service = _start_mps(bench, stack)
        for load in MPS_TARGETS if bench.short else CROWD_LOADS:
            spec, per_job, depth = CROWD_LOADS[load]
            options = {"milliseconds": milliseconds, "buffers": max(4, 2 * depth), "depth": depth}
            ways = {load: client(daemon, spec, **options)}
            if depth > 1 and not bench.short:
                ways[f"{load}, FFTD_MORE"] = client(daemon, spec, **options, more=True)
            many = bench.size(MANY_CLIENTS, quick=4) if load == ONE_AT_A_TIME else 0
            linked = cufft(spec, **options, mapped=True)
            *ours, larger, without_mps, with_mps = bench.alternate(
                turns,
                *([program] * clients for program in ways.values()),
                [ways[load]] * many,
                [] if bench.short else [linked] * clients,
                [replace(linked, env=service.client_env)] * clients if service else [],
            )
            if service and with_mps:
                service.require_server()
            for way, results in zip(ways, ours, strict=True):
                work, measured = f"crowd: {clients} clients, {way}", _rate(results, per_job)
                assert measured
                if not bench.short:
                    yield Row(work, measured, "FFTs/s", "linked cuFFT", _rate(without_mps, per_job))
                rival, target = _rate(with_mps, per_job), MPS_TARGETS.get(way)
                yield Row(work, measured, "FFTs/s", "cuFFT under MPS", rival, target)
            if measured := _rate(larger):
                work, name = f"crowd: {many} clients, {load}", f"{clients} clients"
                yield Row(work, measured, "FFTs/s", name, _rate(ours[0]), Target("at least", 1))


def chains(bench: Bench) -> Iterator[Row]:
    """Small spectra, filters and pieces. For each client, FFTW has a process of one thread."""
    turns, milliseconds = bench.size((6, 150), quick=(2, 10))
    with bench.daemon() as daemon:
        for name, load in CHAIN_LOADS.items():
            options = {"buffers": 8, "milliseconds": milliseconds, "stream": load.is_stream}
            count = bench.size(load.clients, quick=2)
            ours, rival = bench.alternate(
                turns,
                [client(daemon, load.spec, **options, depth=load.depth)] * count,
                [fftw(bench, load.spec, **options, depth=1)] * count,
            )
            measured = _rate(ours)
            assert measured
            yield Row(
                f"small chains: {name}, {count} clients with {load.depth} in flight",
                measured,
                "jobs/s",
                f"FFTW on {min(count, len(os.sched_getaffinity(0)))} cores",
                _rate(rival),
                Target("at least", load.least_rate, is_absolute=True),
            )


def lone_chains(bench: Bench) -> Iterator[Row]:
    """What fusing costs a job that has the card to itself, and gets only one block of it."""
    turns, milliseconds = bench.size((3, 50), quick=(2, 10))
    with bench.daemon() as daemon, contextlib.ExitStack() as stack:
        unfused = bench.has_baselines and stack.enter_context(bench.daemon("--fuse-limit", "0"))
        for name, load in CHAIN_LOADS.items():
            options = one_at_a_time(milliseconds) | {"buffers": 8, "stream": load.is_stream}
            ours, other = bench.alternate(
                turns,
                [client(daemon, load.spec, **options)],
                [client(unfused, load.spec, **options)] if unfused else [],
            )
            measured, baseline = latency_us(ours, "p50_s"), latency_us(other, "p50_s")
            assert measured
            yield Row(f"lone chains: {name}, median", measured, "µs", "fuse_limit 0", baseline)
