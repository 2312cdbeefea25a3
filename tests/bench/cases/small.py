"""Small jobs, from one client and from many."""

from collections.abc import Iterator
from statistics import median

from runner.bench import Bench
from runner.row import Row, Target

from cases.parts import SMALL, client, cufft, job_rates, latency_us, one_at_a_time

CLIENTS = 8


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


def crowd(bench: Bench) -> Iterator[Row]:
    """The first turn is a warm-up, since merged jobs need plans that one client alone does not."""
    turns, milliseconds = bench.size((4, 250), quick=(2, 10))
    options = one_at_a_time(milliseconds)
    with bench.daemon() as daemon:
        *ours, linked = bench.alternate(
            turns,
            [client(daemon, SMALL, **options)] * CLIENTS,
            [client(daemon, SMALL, milliseconds=milliseconds, buffers=64, depth=32)] * CLIENTS,
            [cufft(SMALL, **options)] * CLIENTS,
        )
    goals = (("one small job at a time", 15), ("32 in flight", 100))
    for results, (load, bound) in zip(ours, goals, strict=True):
        yield Row(
            f"crowd: {CLIENTS} clients, {load} each",
            median(job_rates(results)[1:]),
            "jobs/s",
            f"{CLIENTS} processes that link cuFFT",
            median(job_rates(linked)[1:]) if linked else None,
            Target("at least", bound),
        )
