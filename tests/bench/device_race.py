#!/usr/bin/env python3
"""Times work on the Python package's device arrays, in turns with CuPy, and prints JSON.

Each result is checked against another library in double precision.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import loops
import numpy as np
import scipy.fft
from peer import Array
from python_race import WARM_UPS, WORKERS, Work, in_double, take_turns

import fftd

Json = dict[str, Any]
EVALUATIONS = 50  # of a * b + c, in a turn
CHECKED_AT_ONCE = 1 << 16


def _exact(loop: loops.Loop, on_gpu: bool) -> Array:
    library = loops.open_cupy() if on_gpu else loops.open_scipy(WORKERS)
    widened = replace(library, upload=lambda array: library.upload(in_double(array)))
    return loops.prepare(loop, widened)(loop.start)


def _race_loop(loop: loops.Loop, arguments: argparse.Namespace) -> Json:
    factor = arguments.lengthen
    loop = replace(loop, steps=loop.steps * factor, tolerance=loop.tolerance * factor)
    ways = {
        f"{form} {manner}": loops.prepare(
            loop, loops.open_fftd_on_device(form == "filter", manner == "recorded")
        )
        for manner in (("recorded", "plain") if factor > 1 else ("plain",))
        for form in ("fft", "filter")
    }
    peers = {"cupy": lambda: loops.prepare(loop, loops.open_cupy())}
    # SciPy would take half a minute over the long loops.
    expected = _exact(loop, on_gpu=arguments.cupy and factor > 1)
    work = Work(loop.start, expected, loop.tolerance, ways["fft plain"], peers)
    ours = {name: (way, loop.start) for name, way in ways.items()}
    libraries = ["cupy"] if arguments.cupy else []
    return {"steps": loop.steps, **take_turns(work, ours, libraries, arguments.turns)}


def race_loops(random: np.random.Generator, arguments: argparse.Namespace) -> Json:
    results, errors = {}, []
    for (name, make), size in zip(loops.LOOPS.items(), arguments.sizes, strict=True):
        results[name] = _race_loop(make(random, size), arguments)
        errors += [f"{name}: {error}" for error in results[name].pop("errors")]
    return {"loops": results, "errors": errors}


def _check_sum_of_products(result: Array, a: Array, b: Array, c: Array) -> None:
    for start in range(0, len(a), CHECKED_AT_ONCE):
        part = slice(start, start + CHECKED_AT_ONCE)
        error = abs(in_double(a[part]) * b[part] + c[part] - result[part]).max()
        if not error <= 1e-6:
            raise ValueError(f"wrong result, with an error of {error:.3g}")


def _time_on_device(work: Callable[[], object], out: Array, turns: int) -> list[float]:
    """Seconds for one call. Fetching an element waits for all before it."""
    times = []
    for _ in range(WARM_UPS + turns):
        out.fill(np.nan)
        out[0].item()
        start = time.perf_counter()
        for _ in range(EVALUATIONS):
            work()
        out[0].item()
        times.append((time.perf_counter() - start) / EVALUATIONS)
    return times[WARM_UPS:]


def _time_cupy_arithmetic(operands: Array, turns: int) -> dict[str, list[float]]:
    import cupy

    a, b, c = map(cupy.asarray, operands)
    out = cupy.empty_like(a)
    seconds = {"cupy": _time_on_device(lambda: cupy.add(a * b, c, out=out), out, turns)}
    _check_sum_of_products(cupy.asnumpy(out), *operands)
    seconds["copy"] = _time_on_device(
        lambda: out.data.copy_from_device_async(a.data, a.nbytes), out, turns
    )
    if not np.array_equal(cupy.asnumpy(out), operands[0]):
        raise ValueError("the copy differs")
    return seconds


def race_arithmetic(random: np.random.Generator, arguments: argparse.Namespace) -> Json:
    operands = random.random((3, 2 * arguments.sizes[0]), np.float32).view(np.complex64)
    a, b, c = map(fftd.to_device, operands)
    out = fftd.zeros(a.shape, a.dtype)

    def evaluate() -> None:
        out[...] = a * b + c

    seconds = {"fftd": _time_on_device(evaluate, out, arguments.turns)}
    _check_sum_of_products(np.asarray(out), *operands)
    errors = []
    try:
        seconds |= _time_cupy_arithmetic(operands, arguments.turns) if arguments.cupy else {}
    except Exception as error:
        errors.append(f"cupy: {error!r}")
    return {"array_bytes": a.nbytes, "seconds": seconds, "errors": errors}


def run_paced_loop(random: np.random.Generator, arguments: argparse.Namespace) -> Json:
    """A recorded split-step loop that outlasts each turn. See runner/team.py for the turns."""
    loop = loops.split_step(random, arguments.sizes[0])
    library = loops.open_fftd_on_device(with_filter=False, is_recorded=True)
    propagate = library.convolver(library.upload(loop.kernel))
    # With a uniform potential, any number of steps has a closed form.
    phase = np.exp(0.25j)
    potential, field = library.upload(np.full_like(loop.start, phase)), library.upload(loop.start)
    counts = []

    def run(count: int) -> float:
        nonlocal field
        start = time.monotonic()
        field = fftd.repeat(lambda state: loop.step(propagate, state, potential), field, count)
        counts.append(count)
        return (time.monotonic() - start) / count

    run(loop.steps)
    turn_s = arguments.milliseconds / 1e3
    count = math.ceil(1.5 * turn_s / run(10 * loop.steps))
    while True:
        print(flush=True)
        if not (line := sys.stdin.readline()):
            break
        while time.monotonic() < int(line) / 1e9 + turn_s:
            run(count)

    steps = sum(counts)
    response = np.exp(1j * steps * np.angle(scipy.fft.fft2(loop.kernel) * phase))
    error = abs(np.asarray(field) - scipy.fft.ifft2(response * scipy.fft.fft2(loop.start))).max()
    if not error <= loop.tolerance * steps / loop.steps:
        raise ValueError(f"wrong result, with an error of {error:.3g}")
    return {"steps_of_jobs": counts}


WORKS = {"loops": race_loops, "arithmetic": race_arithmetic, "paced-loop": run_paced_loop}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, required=True)
    parser.add_argument(
        "--sizes",
        type=lambda text: [int(size) for size in text.split(",")],
        required=True,
        help="an image's side for each loop, or an array's length",
    )
    parser.add_argument("--lengthen", type=int, default=1, help="multiplies the loops' iterations")
    parser.add_argument("--cupy", action="store_true", help="compare with CuPy")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--milliseconds", type=int, default=300, help="of the paced loop's turn")
    parser.add_argument("--paced", action="store_true", help="as a team's members are told")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(json.dumps(WORKS[arguments.work](np.random.default_rng(arguments.seed), arguments)))


if __name__ == "__main__":
    main()
