"""Whole FFTW programs, unchanged, with and without `fftctl exec`. Each is found on the PATH."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from runner.bench import Bench
from runner.process import BenchError, describe_exit
from runner.row import Row, Target

# Makes malloc() reuse large blocks, as the stand-in's fftw_malloc() does.
KEPT_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


@dataclass(frozen=True)
class Way:
    offload: str | None = None  # FFTD_OFFLOAD, or None to run without fftd
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    command: Sequence[str]
    result: str  # the file that it writes
    tolerance: float  # of the result's relative L2 error


def _is_runnable(bench: Bench, program: str) -> bool:
    if not shutil.which(program):
        bench.record.skipped = f"not measured: {program} is not on the PATH"
    elif bench.is_sanitized():
        bench.record.skipped = f"{program} cannot load a sanitized library"
    return not bench.record.skipped


def _run(bench: Bench, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> str:
    """Gives its standard error."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=bench.timeout_s,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"{command[0]} took over {bench.timeout_s} s (see --timeout)") from error
    errors = done.stderr.decode(errors="replace")
    if done.returncode:
        raise BenchError(f"{command[0]} ended with {describe_exit(done.returncode)}\n{errors}")
    return errors


def _race(bench: Bench, work: Work, folder: Path, ways: Mapping[str, Way]) -> dict[str, float]:
    """Gives each way's median seconds. They take turns, and must all match the first one's result.

    A last run with `always` shows that the daemon's results match too, even where it never wins.
    """
    from cases.program_files import relative_error

    seconds: dict[str, list[float]] = {}
    result, reference = folder / work.result, folder / "reference"
    with bench.daemon() as daemon:
        for name, way in [*ways.items()] * bench.size(3, quick=1) + [("always", Way("always"))]:
            command, env = list(work.command), dict(way.env)
            if way.offload:
                command = [str(bench.prefix / "bin/fftctl"), "exec", "--", *command]
                env |= {**daemon.client_env, "FFTD_OFFLOAD": way.offload, "FFTD_REPORT": "1"}
            result.unlink(missing_ok=True)
            start = time.perf_counter()
            errors = _run(bench, command, folder, env)
            seconds.setdefault(name, []).append(time.perf_counter() - start)

            if not reference.exists():
                shutil.copy(result, reference)
            error = relative_error(result, reference)
            calls = {why: int(n) for n, why in re.findall(r"^fftd: +(\d+) (.*)", errors, re.M)}
            run = {"way": name, "wall_s": seconds[name][-1], "error": error, "calls": calls}
            bench.record.programs.append({"program": work.command[0], **run})
            if not error <= work.tolerance:
                raise BenchError(f"the result of '{name}' has a relative error of {error:.2g}")
            if way.offload == "always" and {why.split(":")[0] for why in calls} != {"daemon"}:
                raise BenchError(f"not all calls reached the daemon: {calls}")
    return {name: median(seconds[name]) for name in ways}


def relion(bench: Bench) -> Iterator[Row]:
    if not _is_runnable(bench, "relion_postprocess"):
        return
    from cases.program_files import write_half_maps

    side = bench.size(256, quick=48)
    command = "relion_postprocess --i map_half1.mrc --mask mask.mrc --angpix 1 --auto_bfac"
    work = Work(
        [*command.split(), "--o", "./sharpened"],
        "sharpened.mrc",
        tolerance=1e-5,
    )
    threads = {"LD_PRELOAD": str(bench.prefix / "libexec/fftd/bench_fftw_threads.so")}
    ways = {"alone": Way(), "fftd": Way("auto"), "tuned": Way(env=threads | KEPT_MEMORY)}
    with tempfile.TemporaryDirectory() as folder:
        write_half_maps(Path(folder), side, bench.seed)
        times = _race(bench, work, Path(folder), ways)
    title, best = f"programs: relion_postprocess on {side}^3", min(times["alone"], times["tuned"])
    yield Row(title, times["fftd"], "s", "without fftd", times["alone"], Target("at most", 1 / 1.6))
    yield Row(title, times["fftd"], "s", "CPU's best: FFTW on all cores, memory reused", best)


def bart(bench: Bench) -> Iterator[Row]:
    if not _is_runnable(bench, "bart"):
        return
    side, many = bench.size((512, 16), quick=(64, 2))
    command = "bart pics -S -l2 -r 0.001 -i 30 kspace coils image"
    work = Work(command.split(), "image.cfl", tolerance=1e-4)
    ways = {
        f"{name} on {threads}": Way(offload, {"OMP_NUM_THREADS": str(threads)})
        for threads in (1, many)
        for name, offload in (("alone", None), ("fftd", "auto"))
    }
    with tempfile.TemporaryDirectory() as folder:
        for words in ("-s 8 -k kspace", "-S 8 coils"):
            _run(bench, ["bart", "phantom", "-x", str(side), *words.split()], Path(folder), {})
        times = _race(bench, work, Path(folder), ways)
    best = min(times["alone on 1"], times[f"alone on {many}"])
    for threads, words, speedup in ((1, "one thread", 2), (many, f"{many} threads", 0.95)):
        title = f"programs: bart pics on {side}x{side} with 8 coils, {words}"
        served, alone = times[f"fftd on {threads}"], times[f"alone on {threads}"]
        yield Row(title, served, "s", "without fftd", alone, Target("at most", 1 / speedup))
        yield Row(title, served, "s", f"CPU's best of 1 and {many} threads", best)
