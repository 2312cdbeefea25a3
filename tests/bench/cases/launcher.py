"""Unchanged Python programs, with and without `python -m fftd`."""

import importlib.metadata
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from runner.bench import Bench
from runner.process import BenchError, as_flags, run_program
from runner.row import Row, Target

from cases.python import RACE, package_env

SCRIPT = RACE.with_name("unchanged.py")
WORKERS = 16
# Each has the interpreter's words and SciPy's workers.
WAYS = {"plain": ([], 1), "launched": (["-m", "fftd"], 1), "best": ([], WORKERS)}


@dataclass(frozen=True)
class Unchanged:
    title: str
    sizes: tuple[int, int]  # full and quick
    least: float  # speed-up
    tolerance: float  # of the greatest value
    warm_up_s: float = 0  # without one, the whole process is timed
    turns: int = 1
    rounds: int = 1
    needs: tuple[str, tuple[int, int]] = ("scipy", (1, 10))


PROGRAMS = {
    "richardson-lucy": Unchanged(
        "scikit-image's richardson_lucy, 5 iterations, warm, on a square of side",
        (2048, 64),
        least=10,
        tolerance=1e-4,
        warm_up_s=2,
        turns=3,
        needs=("scikit-image", (0, 19)),
    ),
    "welch": Unchanged(
        "scipy.signal.welch, warm, on a length of",
        (480_000, 4800),
        least=20,
        tolerance=1e-10,
        warm_up_s=1,
        turns=5,
    ),
    "short-time-fft": Unchanged(
        "ShortTimeFFT, warm, on a length of",
        (480_000, 4800),
        least=0.9,
        tolerance=1e-10,
        warm_up_s=0.1,
        turns=7,
        needs=("scipy", (1, 12)),
    ),
    "hilbert": Unchanged(
        "hilbert on 100 clips of new lengths, from spawn to exit, of up to",
        (96_000, 480),
        least=0.9,
        tolerance=1e-10,
        rounds=2,
    ),
}


def _is_installed(package: str, oldest: tuple[int, int]) -> bool:
    try:
        version = importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return False
    return tuple(map(int, version.split(".")[:2])) >= oldest


def _time(bench: Bench, name: str, way: str, env: Mapping[str, str], result: Path) -> list[float]:
    program, (start, workers) = PROGRAMS[name], WAYS[way]
    options = {
        "program": name,
        "size": bench.size(*program.sizes),
        "warm_up": bench.size(program.warm_up_s, quick=0),
        "turns": bench.size(program.turns, quick=1),
        "workers": workers,
        "seed": bench.seed,
    }
    words = [*start, str(SCRIPT), *as_flags({**options, "result": result})]
    began = time.perf_counter()
    seconds: list[float] = run_program(Path(sys.executable), words, env, bench.timeout_s)["seconds"]
    wall_s = time.perf_counter() - began
    bench.record.programs.append({**options, "way": way, "seconds": seconds, "wall_s": wall_s})
    return seconds if program.warm_up_s else [wall_s]


def _check(name: str, found: Path, expected: Path) -> None:
    import numpy as np

    ours, theirs = np.load(found), np.load(expected)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        raise BenchError(f"{name}: wrong result: {ours.dtype} of shape {ours.shape}")
    error = abs(ours - theirs).max() / abs(theirs).max()
    if not error <= PROGRAMS[name].tolerance:
        raise BenchError(f"{name}: wrong result, with a relative error of {error:.3g}")


def _race(bench: Bench, name: str, env: Mapping[str, str]) -> dict[str, float]:
    """Gives each way's runs a second."""
    seconds: dict[str, list[float]] = {way: [] for way in WAYS}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(bench.size(PROGRAMS[name].rounds, quick=1)):
            for way in WAYS:
                seconds[way] += _time(bench, name, way, env, Path(folder, f"{way}.npy"))
                _check(name, Path(folder, f"{way}.npy"), Path(folder, "plain.npy"))
    return {way: 1 / median(times) for way, times in seconds.items()}


def unchanged(bench: Bench) -> Iterator[Row]:
    env = package_env(bench)
    if env is None:
        return
    missing = []
    with bench.daemon() as daemon:
        env |= {**daemon.client_env, "FFTD_OFFLOAD": "auto"}
        for name, program in PROGRAMS.items():
            package, oldest = program.needs
            if not _is_installed(package, oldest):
                missing.append(f"{name} needs {package} {oldest[0]}.{oldest[1]}")
                bench.record.skipped = f"not measured: {'; '.join(missing)}"
                continue
            with bench.tolerating():
                before = daemon.status()["jobs"]["completed"]
                rates = _race(bench, name, env)
                jobs = daemon.status()["jobs"]["completed"] - before
                bench.record.details[name] = {"jobs": jobs}
                work = f"python -m fftd: {program.title} {bench.size(*program.sizes):,}"
                ours, target = rates["launched"], Target("at least", program.least)
                yield Row(work, ours, "runs/s", "without fftd", rates["plain"], target)
                yield Row(work, ours, "runs/s", f"SciPy with {WORKERS} workers", rates["best"])
