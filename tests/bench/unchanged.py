#!/usr/bin/env python3
"""Programs that know nothing of fftd. Each saves its last result, and prints its times as JSON."""

import argparse
import importlib
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal

Array = np.ndarray[Any, np.dtype[Any]]
RATE = 48_000


def richardson_lucy(random: np.random.Generator, side: int) -> Callable[[], Array]:
    richardson_lucy = importlib.import_module("skimage.restoration").richardson_lucy

    bell = scipy.signal.windows.gaussian(31, 4).astype(np.float32)
    psf = np.outer(bell, bell) / bell.sum() ** 2
    image = random.uniform(0.1, 0.9, (side, side)).astype(np.float32)
    return lambda: richardson_lucy(image, psf, num_iter=5)


def welch(random: np.random.Generator, count: int) -> Callable[[], Array]:
    audio = random.standard_normal(count)
    return lambda: scipy.signal.welch(audio, RATE)[1]


def short_time_fft(random: np.random.Generator, count: int) -> Callable[[], Array]:
    audio = random.standard_normal(count)
    transform = scipy.signal.ShortTimeFFT(scipy.signal.get_window("hann", 256), 128, RATE)
    return lambda: transform.stft(audio)


def hilbert(random: np.random.Generator, longest: int) -> Callable[[], Array]:
    audio = random.standard_normal(longest)
    lengths = longest - random.choice(longest * 4 // 5, 100, replace=False)

    def envelopes() -> Array:
        return np.array([abs(scipy.signal.hilbert(audio[:length]))[-64:] for length in lengths])

    return envelopes


PROGRAMS = {
    "richardson-lucy": richardson_lucy,
    "welch": welch,
    "short-time-fft": short_time_fft,
    "hilbert": hilbert,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", choices=PROGRAMS, required=True)
    parser.add_argument("--size", type=int, required=True, help="an image's side, or samples")
    parser.add_argument("--warm-up", type=float, default=0, help="seconds of untimed turns")
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--result", required=True, help="a .npy file")
    arguments = parser.parse_args()
    work = PROGRAMS[arguments.program](np.random.default_rng(arguments.seed), arguments.size)

    seconds = []
    with scipy.fft.set_workers(arguments.workers):
        warm_at = time.perf_counter() + arguments.warm_up
        while time.perf_counter() < warm_at:
            work()
        for turn in range(arguments.turns):
            start = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - start)
            if turn + 1 < arguments.turns:
                result.fill(np.nan)  # or its memory could pass for the next result
    np.save(arguments.result, result)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
