"""The Python package beside CuPy and SciPy, from NumPy arrays to NumPy arrays."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from runner.bench import Bench
from runner.process import BenchError, Json, as_flags, run_program
from runner.row import Row, Target

from cases.parts import SMALL, client, from_malloc, latency_us, one_at_a_time
from cases.peers import installed

RACE = Path(__file__).resolve().parent.parent / "python_race.py"
CALL = RACE.with_name("python_call.py")
PACKAGE = RACE.parents[2] / "client/python"


# Each has its title, its full size and its quick one.
LOOPS = {
    "richardson-lucy": ("Richardson-Lucy, 5 iterations, on a real square of side", 2048, 64),
    "split-step": ("split-step, 15 steps, on a complex double square of side", 1024, 32),
    "sense": ("SENSE, 30 iterations, on 8 coils of height", 230, 23),
    "welch-segments": ("scipy.signal.welch with its defaults, on a length of", 480_000, 2048),
}


def package_env(bench: Bench) -> dict[str, str] | None:
    """What a script needs to import the package, or None if the case is skipped."""
    library = bench.library()
    if bench.is_sanitized():
        bench.record.skipped = "Python cannot load a sanitized library"
        return None
    paths = filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")])
    return {
        "FFTD_LIBRARY": str(library),
        "FFTD_OFFLOAD": "always",  # a row times the daemon, unless it says otherwise
        "PYTHONPATH": os.pathsep.join(paths),
    }


def run_script(bench: Bench, script: Path, options: dict[str, object]) -> Json | None:
    """On a daemon of its own. Gives None if the case is skipped."""
    env = package_env(bench)
    if env is None:
        return None
    words = [str(script), *as_flags({"seed": bench.seed, **options})]
    with bench.daemon() as daemon:
        result = run_program(Path(sys.executable), words, env | daemon.client_env, bench.timeout_s)
    bench.record.programs.append({"program": script.name, **options, **result})
    bench.record.errors += result["errors"]
    return result


def _race(bench: Bench, work: str, size: int, peers: list[str], turns: int) -> dict[str, float]:
    """Gives median milliseconds for each way that did not fail, or nothing if it is skipped."""
    options = {"work": work, "size": size, "turns": bench.size(turns, quick=3)}
    result = run_script(bench, RACE, {**options, "libraries": ",".join(peers)})
    if result is None:
        return {}
    times = {name: median(seconds) * 1e3 for name, seconds in result["seconds"].items()}
    if not {"fftd", "fftd.empty"} <= times.keys():
        raise BenchError("fftd gave no figure")
    return times


def _race_one_job(bench: Bench, work: str, size: int, libraries: list[str]) -> dict[str, float]:
    if times := _race(bench, work, size, installed(bench, libraries), turns=9):
        # The same call on shared memory is the job alone, so the rest is what copying in adds.
        job_ms = times["fftd.empty"]
        split = {"copy_in": times["fftd"] - job_ms, "job": job_ms}
        bench.record.details = {"median_ms": times, "fftd_ms": split}
    return times


def call(bench: Bench) -> Iterator[Row]:
    """One small FFT at a time, in turns with a C program on the same daemon."""
    env = package_env(bench)
    if env is None:
        return
    turns, milliseconds = bench.size((5, 100), quick=(1, 10))
    words = [str(CALL), *as_flags({"seed": bench.seed, "milliseconds": milliseconds})]
    options = one_at_a_time(milliseconds)
    ours = []
    with bench.daemon() as daemon:
        rivals = {
            "fftd_run from malloc": from_malloc(daemon, SMALL, 0, **options),
            "submit and wait in shared memory": client(daemon, SMALL, **options),
        }
        theirs: dict[str, list[float]] = {name: [] for name in rivals}
        for _ in range(turns):
            result = run_program(
                Path(sys.executable), words, env | daemon.client_env, bench.timeout_s
            )
            bench.record.programs.append({"program": CALL.name, **result})
            ours.append(result["p50_s"] * 1e6)
            for name, program in rivals.items():
                in_c = bench.run(program)
                assert in_c
                theirs[name].append(latency_us([in_c], "p50_s") or 0)
    work = "python: fftd.fft.fft of 1,024 points, ordinary arrays, median"
    for name, times in theirs.items():
        yield Row(work, median(ours), "µs", f"C, {name}", median(times), Target("at most", 2))


def rfft2(bench: Bench) -> Iterator[Row]:
    side = bench.size(4096, quick=64)
    times = _race_one_job(bench, "rfft2", side, ["cupy", "scipy"])
    if not times:
        return
    rates = {name: 1e3 / ms for name, ms in times.items()}
    work, cupy = f"python: rfft2 of {side}x{side} floats, ordinary arrays", rates.get("cupy")
    yield Row(work, rates["fftd"], "FFTs/s", "CuPy", cupy, Target("at least", 4))
    name = "SciPy with 16 workers"
    yield Row(work, times["fftd"], "ms", name, times.get("scipy"), Target("under", 1))
    yield Row("python: that rfft2 from fftd.empty", rates["fftd.empty"], "FFTs/s", "CuPy", cupy)


def welch(bench: Bench) -> Iterator[Row]:
    samples = bench.size(1 << 27, quick=1 << 16)
    times = _race_one_job(bench, "welch", samples, ["cupy"])
    if not times:
        return
    rates = {name: samples / ms / 1e6 for name, ms in times.items()}
    rows = [
        (f"welch on {2 * samples / 2**20:g} MiB of 8-bit IQ, ordinary arrays", "fftd", 2),
        ("that welch from fftd.empty", "fftd.empty", 5),
    ]
    for work, way, least in rows:
        target = Target("at least", least)
        yield Row(f"python: {work}", rates[way], "G samples/s", "CuPy", rates.get("cupy"), target)


def loops(bench: Bench) -> Iterator[Row]:
    peers = [*installed(bench, ["cupy", "scipy"]), "backend"]
    for name, (title, full, quick) in LOOPS.items():
        size = bench.size(full, quick)
        times = _race(bench, name, size, peers, turns=3)
        if not times:
            return
        work, scipy = f"loops: {title} {size:,}", "SciPy with 16 workers"
        yield Row(work, times["fftd"], "ms", scipy, times.get("scipy"))
        yield Row(work, times["fftd"], "ms", "CuPy, on the card", times.get("cupy"))
        if "backend" in times:
            yield Row(
                f"{work}, as SciPy's backend", times["backend"], "ms", scipy, times.get("scipy")
            )
