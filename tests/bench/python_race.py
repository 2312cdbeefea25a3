#!/usr/bin/env python3
"""Times the Python package and other libraries in turns, from NumPy to NumPy, and prints JSON.

Each result is checked against SciPy in double precision. A way that fails spares the others.
"""

import argparse
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import loops
import numpy as np
import scipy.fft
import scipy.signal
from peer import IQ_OFFSET, POINTS, TOLERANCE, Array, Transform, hann, open_cupy

import fftd
import fftd.fft
import fftd.signal

WORKERS = 16
WARM_UPS = 2
FRAMES_PER_TASK = 256
WELCH: dict[str, Any] = {"window": "hann", "nperseg": POINTS, "return_onesided": False}
# CuPy sums tens of thousands of frames in single precision. Bins differ by about 4e-3.
WELCH_TOLERANCE = 2e-4


@dataclass(frozen=True)
class Work:
    samples: Array
    expected: Array
    tolerance: float
    ours: Transform
    peers: dict[str, Callable[[], Transform]]  # opened only where asked for


def rfft2(random: np.random.Generator, side: int) -> Work:
    image = random.standard_normal((side, side), np.float32)
    peers: dict[str, Callable[[], Transform]] = {
        "cupy": lambda: open_cupy().rfft2,
        "scipy": lambda: partial(scipy.fft.rfft2, workers=WORKERS),
    }
    expected = scipy.fft.rfft2(image.astype(float), workers=WORKERS)
    return Work(image, expected, TOLERANCE, fftd.fft.rfft2, peers)


def exact_welch(iq: Array) -> Array:
    """In pieces, since SciPy's own would take a minute and many gigabytes."""
    frames = np.lib.stride_tricks.sliding_window_view(iq.reshape(-1), 2 * POINTS)[::POINTS]
    window = hann()

    def total_power(start: int) -> Array:
        rows = frames[start : start + FRAMES_PER_TASK].astype(float).view(complex)
        spectra = scipy.fft.fft((rows - rows.mean(axis=1, keepdims=True)) * window)
        return (spectra.real**2 + spectra.imag**2).sum(axis=0)

    with ThreadPoolExecutor(WORKERS) as pool:
        total = sum(pool.map(total_power, range(0, len(frames), FRAMES_PER_TASK)))
    return total / len(frames) / (window**2).sum()


def open_cupy_welch() -> Transform:
    import cupy
    import cupyx.scipy.signal

    def transform(iq: Array) -> Array:
        raw = cupy.asarray(iq.reshape(-1))
        parts = cupy.subtract(raw, np.float32(IQ_OFFSET), dtype=np.float32)
        return cupy.asnumpy(cupyx.scipy.signal.welch(parts.view(np.complex64), **WELCH)[1])

    return transform


def welch(random: np.random.Generator, count: int) -> Work:
    def ours(iq: Array) -> Array:
        return fftd.signal.welch(iq, iq=True, **WELCH)[1]

    iq = random.integers(0, 256, (count, 2), np.uint8)
    return Work(iq, exact_welch(iq), WELCH_TOLERANCE, ours, {"cupy": open_cupy_welch})


def with_backend(transform: Transform) -> Transform:
    """The same SciPy code, with its FFTs on the daemon."""

    def served(samples: Array) -> Array:
        with scipy.fft.set_backend(fftd.scipy_backend):
            return transform(samples)

    return served


def welch_segments(random: np.random.Generator, count: int) -> Work:
    """With SciPy's default of 256 samples to a segment, so that each FFT is tiny."""

    def on_scipy(signal: Array) -> Array:
        with scipy.fft.set_workers(WORKERS):
            return scipy.signal.welch(signal)[1]

    def open_on_cupy() -> Transform:
        import cupy
        import cupyx.scipy.signal

        return lambda signal: cupy.asnumpy(cupyx.scipy.signal.welch(cupy.asarray(signal))[1])

    peers: dict[str, Callable[[], Transform]] = {
        "cupy": open_on_cupy,
        "scipy": lambda: on_scipy,
        "backend": lambda: with_backend(on_scipy),
    }
    signal = random.standard_normal(count, np.float32)
    expected = on_scipy(signal.astype(float))
    return Work(signal, expected, WELCH_TOLERANCE, lambda x: fftd.signal.welch(x)[1], peers)


def in_double(array: Array) -> Array:
    return array.astype(np.result_type(array, float))


def loop_work(name: str, random: np.random.Generator, size: int) -> Work:
    loop, on_cpu = loops.LOOPS[name](random, size), loops.open_scipy(WORKERS)
    exact = loops.prepare(loop, replace(on_cpu, upload=in_double))
    peers: dict[str, Callable[[], Transform]] = {
        "cupy": lambda: loops.prepare(loop, loops.open_cupy()),
        "scipy": lambda: loops.prepare(loop, on_cpu),
        "backend": lambda: with_backend(loops.prepare(loop, on_cpu)),
    }
    ours = loops.prepare(loop, loops.open_fftd())
    return Work(loop.start, exact(loop.start), loop.tolerance, ours, peers)


WORKS: dict[str, Callable[[np.random.Generator, int], Work]] = {
    "rfft2": rfft2,
    "welch": welch,
    "welch-segments": welch_segments,
    **{name: partial(loop_work, name) for name in loops.LOOPS},
}


def time_once(work: Work, transform: Transform, samples: Array, typical: float) -> float:
    start = time.perf_counter()
    result = transform(samples)
    seconds = time.perf_counter() - start
    if not isinstance(result, np.ndarray) or result.shape != work.expected.shape:
        raise ValueError(f"wrong result: {type(result).__name__} of shape {np.shape(result)}")
    error = abs(result - work.expected).max() / typical
    if not error <= work.tolerance:
        raise ValueError(f"wrong result, with a relative error of {error:.3g}")
    # A pool hands this memory out again, where it would pass for the next result.
    result.fill(np.nan)
    return seconds


def race(work: Work, libraries: list[str], turns: int) -> dict[str, Any]:
    shared = fftd.empty(work.samples.shape, work.samples.dtype)
    shared[...] = work.samples
    ways = {"fftd": (work.ours, work.samples), "fftd.empty": (work.ours, shared)}
    return take_turns(work, ways, libraries, turns)


def take_turns(
    work: Work, ours: dict[str, tuple[Transform, Array]], libraries: list[str], turns: int
) -> dict[str, Any]:
    ways, errors = dict(ours), []
    for name in libraries:
        try:
            ways[name] = work.peers[name](), work.samples
        except Exception as error:
            errors.append(f"{name}: {error!r}")

    typical = np.sqrt((abs(work.expected) ** 2).mean())
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(WARM_UPS + turns):
        for name in list(times):
            try:
                times[name].append(time_once(work, *ways[name], typical))
            except Exception as error:
                errors.append(f"{name}: {error!r}")
                del times[name]
    return {"seconds": {name: each[WARM_UPS:] for name, each in times.items()}, "errors": errors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, required=True)
    parser.add_argument("--size", type=int, required=True, help="an image's side, or samples")
    parser.add_argument("--libraries", default="", help="to compare with, such as cupy,scipy")
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    work = WORKS[arguments.work](np.random.default_rng(arguments.seed), arguments.size)
    libraries = [name for name in arguments.libraries.split(",") if name]
    print(json.dumps(race(work, libraries, arguments.turns)))


if __name__ == "__main__":
    main()
