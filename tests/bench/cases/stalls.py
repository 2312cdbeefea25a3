"""How long small jobs wait while another client does something heavy.

Each target is an estimate, or twice what the same takes inside one process if that is more.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from runner.bench import Bench, Program
from runner.process import Json
from runner.row import Row, Target

from cases.parts import (
    MIB,
    SMALL,
    client,
    gpu_baseline,
    job_rates,
    latency_us,
    one_at_a_time,
    rows_spec,
)

IN_PROCESS = "in one process on cuFFT"
PHASES = ("planning", "pinning")
HEAD_START_S = 0.01


def _target(relation: str, estimate: float, in_process: float | None) -> Target:
    return Target(relation, max(estimate, 2 * (in_process or 0)), is_absolute=True)


def _in_process(env: dict[str, str], **options: object) -> Program:
    return replace(gpu_baseline("bench_cufft_beside", spec=SMALL, **options), env=env)


def beside_bulk(bench: Bench) -> Iterator[Row]:
    turns, milliseconds, mebibytes = bench.size((3, 300, 64), quick=(1, 20, 1))
    with bench.daemon() as daemon:
        bulk = client(daemon, rows_spec(mebibytes), buffers=4, milliseconds=milliseconds)
        alone, (loaded, small), in_process = bench.alternate(
            turns,
            [bulk],
            [bulk, client(daemon, SMALL, **one_at_a_time(milliseconds))],
            [_in_process({}, bulk=rows_spec(16), milliseconds=milliseconds)],
        )
    measured, baseline = latency_us([small], "p99_s"), latency_us(in_process, "p99_s")
    assert measured
    work = "beside bulk: small jobs beside a client that fills the link, p99"
    yield Row(work, measured, "µs", IN_PROCESS, baseline, _target("under", 250, baseline))
    gigabytes = loaded["input_bytes"] / 1e9
    yield Row(
        "beside bulk: that client, each way",
        median(job_rates([loaded])) * gigabytes,
        "GB/s",
        "alone",
        median(job_rates(alone)) * gigabytes,
        Target("at least", 0.85),
    )


def _stalls(small: Json, arrival: Json) -> Json:
    """Times count from the start of each phase."""
    stalls = {}
    for phase, run in zip(PHASES, small["runs"], strict=True):
        start, *ends = arrival[f"{phase}_at_s"]
        stalls[phase] = {
            "worst_ms": run["max_s"] * 1e3,
            "worst_at_ms": (run["max_at_s"] - start) * 1e3,
            "steps_end_at_ms": [(end - start) * 1e3 for end in ends],
            "p99_ms": run["p99_s"] * 1e3,
            "jobs": run["jobs"],
        }
    return stalls


def _worst_ms(stalls: Json) -> float:
    return float(max(phase["worst_ms"] for phase in stalls.values()))


def beside_newcomer(bench: Bench) -> Iterator[Row]:
    mebibytes, longest_ms = bench.size(1024, quick=4), bench.timeout_s * 1000
    with (
        tempfile.TemporaryDirectory() as empty_cache,
        bench.daemon(env={"CUDA_CACHE_PATH": empty_cache}) as daemon,
        bench.teams(
            [client(daemon, SMALL, **one_at_a_time(longest_ms), runs=len(PHASES))],
            [Program("bench_newcomer", {"pin": mebibytes * MIB}, daemon.client_env)],
        ) as (small, newcomer),
    ):
        for _ in PHASES:
            small.start()
            newcomer.start(HEAD_START_S)
            newcomer.wait()
            small.interrupt()
            small.wait()
    ours = bench.record.details["fftd"] = _stalls(small.results[0], newcomer.results[0])

    baseline = None
    with tempfile.TemporaryDirectory() as empty_cache:
        env = {"CUDA_CACHE_PATH": empty_cache}
        if result := bench.run(_in_process(env, pin=mebibytes * MIB, milliseconds=longest_ms)):
            bench.record.details["in_process"] = _stalls(result, result["neighbour"])
            baseline = _worst_ms(bench.record.details["in_process"])
    work = (
        f"beside a newcomer: the slowest small job, by 8 new lengths and {mebibytes:,} MiB pinned"
    )
    yield Row(work, _worst_ms(ours), "ms", IN_PROCESS, baseline, _target("at most", 5, baseline))
