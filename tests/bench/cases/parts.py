"""The programs that the cases share, and the figures in their results."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from runner.bench import Bench, Program
from runner.daemon import Daemon
from runner.process import Json

SMALL = "fft cf32 1x1024"
MIB = 1 << 20
COPY_THREADS = 8
COPY_BYTES = 64 * MIB
MOST_COPY_BUFFERS = 8  # far beyond the host's caches
# An inline job reserves its input and its output, which a small machine's defaults refuse.
INLINE_ROOM = ("--max-inline-bytes", "4G", "--max-inline-bytes-per-user", "4G")


def client(daemon: Daemon, spec: str, **options: object) -> Program:
    """The options are the flags of programs/jobs.c."""
    return Program("bench_jobs", {"spec": spec, **options}, daemon.client_env)


def from_malloc(daemon: Daemon, spec: str, copy_threads: int, **options: object) -> Program:
    """Calls of fftd_run(). The first release refuses copy threads."""
    options |= {"blocking": True, "inline": True, "copy_threads": copy_threads or None}
    return replace(client(daemon, spec, **options), is_optional=copy_threads > 0)


def gpu_baseline(name: str, **options: object) -> Program:
    return Program(name, options, is_baseline=True, needs_gpu=True)


def cufft(spec: str, **options: object) -> Program:
    return gpu_baseline("bench_cufft_jobs", spec=spec, **options)


def fftw_planning_ms(bench: Bench) -> int:
    """Measuring a large transform's plans can take minutes, so it has a time limit."""
    return bench.size(10_000, quick=20)


def fftw(bench: Bench, spec: str, **options: object) -> Program:
    options = {"spec": spec, "planning_ms": fftw_planning_ms(bench), **options}
    return Program("bench_fftw_jobs", options, is_baseline=True)


def one_at_a_time(milliseconds: int) -> dict[str, object]:
    return {"milliseconds": milliseconds, "buffers": 4, "depth": 1}


def copies(**options: object) -> Program:
    return gpu_baseline("bench_copies", **{"buffers": MOST_COPY_BUFFERS, **options})


def link_copies(bench: Bench, mebibytes: int, up: bool = True, down: bool = True) -> Program:
    """Moves about this much in each direction."""
    size = bench.size(COPY_BYTES, quick=MIB)
    return copies(up=up and size, down=down and size, count=max(mebibytes * MIB // size, 1))


def rows_spec(mebibytes: float) -> str:
    return f"fft cf32 {int(mebibytes * MIB) // (4096 * 8)}x4096"


def link_rate(results: Sequence[Json]) -> float | None:
    """GB/s in one direction, from a team whose members give their `run_bytes` and `runs_s`."""
    if not results:
        return None
    turns = zip(*(result["runs_s"] for result in results), strict=True)
    seconds = median(max(turn) for turn in turns)
    return float(sum(result["run_bytes"] for result in results) / seconds / 1e9)


def job_rates(results: Sequence[Json]) -> list[float]:
    """A team's jobs a second in each turn, from its first start to its last end."""
    rates = []
    for runs in zip(*(result["runs"] for result in results), strict=True):
        start = min(run["start_s"] for run in runs)
        end = max(run["start_s"] + run["seconds"] for run in runs)
        rates.append(sum(run["jobs"] for run in runs) / (end - start))
    return rates


def input_rate(results: Sequence[Json]) -> float:
    """GB/s, of a team whose jobs are of one size."""
    return float(median(job_rates(results)) * results[0]["input_bytes"] / 1e9)


def latency_us(results: Sequence[Json], percentile: str) -> float | None:
    """The median over the turns of a team of one."""
    return median(run[percentile] for run in results[0]["runs"]) * 1e6 if results else None
