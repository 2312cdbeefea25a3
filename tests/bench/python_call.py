#!/usr/bin/env python3
"""Times warm calls of fftd.fft.fft on ordinary arrays, one at a time, and prints JSON."""

import argparse
import itertools
import json
import time
from statistics import median

import numpy as np

import fftd.fft

BUFFERS = 4
# Results are checked after so many calls, since a pause after each would let the daemon sleep.
CALLS_PER_CHECK = 16 * BUFFERS
TOLERANCE = 1e-4


def time_calls(points: int, seed: int, seconds: float) -> list[float]:
    parts = np.random.default_rng(seed).standard_normal((BUFFERS, 2 * points), np.float32)
    signals = parts.view(np.complex64)
    expected = np.fft.fft(signals.astype(complex))
    inputs = list(itertools.islice(itertools.cycle(signals), CALLS_PER_CHECK))
    fft, clock = fftd.fft.fft, time.perf_counter
    fft(inputs[0])

    times: list[float] = []
    end = clock() + seconds
    while clock() < end:
        results = []
        for x in inputs:
            start = clock()
            results.append(fft(x))
            times.append(clock() - start)
        error = abs(np.reshape(results, (-1, BUFFERS, points)) - expected).max() / points**0.5
        if not error <= TOLERANCE:
            raise SystemExit(f"wrong result, with a relative error of {error:.3g}")
        for result in results:
            result.fill(np.nan)  # or its memory would pass for a later result
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1024)
    parser.add_argument("--milliseconds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    times = time_calls(arguments.points, arguments.seed, arguments.milliseconds / 1e3)
    print(json.dumps({"p50_s": median(times), "calls": len(times)}))


if __name__ == "__main__":
    main()
