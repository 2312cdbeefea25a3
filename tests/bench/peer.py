#!/usr/bin/env python3
"""Times CuPy, PyTorch or SciPy from ordinary arrays to ordinary arrays, and prints JSON.

Each result is checked against NumPy in double precision. A work that fails spares the others.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median
from types import ModuleType
from typing import Any

import numpy as np

Array = Any
Transform = Callable[[Array], Array]

POINTS = 4096
IQ_OFFSET = 127.5
LEAST_RUNS = 3
TOLERANCE = 2e-5


@dataclass(frozen=True)
class Library:
    fft: Transform
    rfft2: Transform
    spectrum: Transform  # the mean power of 8-bit IQ in frames, with a Hann window


def hann() -> Array:
    return np.hanning(POINTS + 1)[:-1]


def array_library(
    arrays: ModuleType, fft: ModuleType, to_host: Transform, **options: int
) -> Library:
    """For those that follow NumPy. The options are for transforms that are large."""
    window = arrays.asarray(hann().astype(np.float32))

    def spectrum(iq: Array) -> Array:
        signal = arrays.asarray(iq).astype(np.float32) - np.float32(IQ_OFFSET)
        frames = signal.view(np.complex64).reshape(-1, POINTS) * window
        return to_host((abs(fft.fft(frames, **options)) ** 2).mean(axis=0))

    return Library(
        lambda samples: to_host(fft.fft(arrays.asarray(samples))),
        lambda samples: to_host(fft.rfft2(arrays.asarray(samples), **options)),
        spectrum,
    )


def open_scipy() -> Library:
    import scipy.fft

    return array_library(np, scipy.fft, np.asarray, workers=-1)


def open_cupy() -> Library:
    import cupy

    return array_library(cupy, cupy.fft, cupy.asnumpy)


def open_torch() -> Library:
    import torch

    def upload(samples: Array) -> Array:
        return torch.from_numpy(samples).cuda()

    window = upload(hann().astype(np.float32))

    def spectrum(iq: Array) -> Array:
        signal = torch.view_as_complex((upload(iq).float() - IQ_OFFSET).reshape(-1, POINTS, 2))
        return torch.fft.fft(signal * window).abs().square().mean(0).cpu().numpy()

    return Library(
        lambda samples: torch.fft.fft(upload(samples)).cpu().numpy(),
        lambda samples: torch.fft.rfft2(upload(samples)).cpu().numpy(),
        spectrum,
    )


OPENERS = {"cupy": open_cupy, "torch": open_torch, "scipy": open_scipy}


def works(
    library: Library, arguments: argparse.Namespace
) -> Iterator[tuple[str, Transform, Array, Array]]:
    """The name, the transform, its input and its right result."""
    random = np.random.default_rng(arguments.seed)
    if arguments.side:
        image = random.standard_normal((arguments.side,) * 2, np.float32)
        yield "frame", library.rfft2, image, np.fft.rfft2(image.astype(float))
    for length in arguments.lengths.split(","):
        signal = random.standard_normal(2 * int(length), np.float32).view(np.complex64)
        yield length, library.fft, signal, np.fft.fft(signal.astype(complex))
    if arguments.samples:
        iq = random.integers(0, 256, 2 * arguments.samples, np.uint8)
        frames = (iq.astype(float) - IQ_OFFSET).view(complex).reshape(-1, POINTS) * hann()
        yield "spectrum", library.spectrum, iq, (abs(np.fft.fft(frames)) ** 2).mean(axis=0)


def time_work(transform: Transform, samples: Array, expected: Array, seconds: float) -> float:
    transform(samples)
    typical = np.sqrt((abs(expected) ** 2).mean())
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < LEAST_RUNS or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = transform(samples)
        times.append(time.perf_counter() - start)
        # Not by BLAS, whose threads would go on spinning beside the next run.
        error = abs(result - expected).max() / typical
        if not error <= TOLERANCE:
            raise ValueError(f"wrong result, with a relative error of {error:.3g}")
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", choices=OPENERS, required=True)
    parser.add_argument("--lengths", default="1024", help="of complex FFTs, such as 256,1024")
    parser.add_argument("--side", type=int, help="of a real image")
    parser.add_argument("--samples", type=int, help="for a spectrum")
    parser.add_argument("--milliseconds", type=int, default=200, help="for each work")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    medians, errors = {}, []
    for name, transform, samples, expected in works(OPENERS[arguments.library](), arguments):
        try:
            medians[name] = time_work(transform, samples, expected, arguments.milliseconds / 1e3)
        except Exception as error:
            errors.append(f"{name}: {error!r}")
    print(json.dumps({"median_s": medians, "errors": errors}))


if __name__ == "__main__":
    main()
