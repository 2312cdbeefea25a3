#!/usr/bin/env python3
"""Writes two seconds of an imaginary radio band to standard output, as rtl_sdr would at 2.4M."""

import sys

import numpy as np
import numpy.typing as npt

RATE = 2_400_000
TIME = np.arange(2 * RATE) / RATE


def carrier(hertz: npt.ArrayLike) -> npt.NDArray[np.complex128]:
    """A tone that follows a frequency, given for each sample or once for all."""
    turns = np.cumsum(np.broadcast_to(hertz, TIME.shape)) / RATE
    return np.asarray(np.exp(2j * np.pi * turns), np.complex128)


def main() -> None:
    rng = np.random.default_rng(1)
    hop = (TIME * 12).astype(int)
    wobble = np.sin(2 * np.pi * 9e3 * TIME)
    speech = np.abs(np.sin(2 * np.pi * 1.3 * TIME) * np.sin(2 * np.pi * 3.1 * TIME))
    morse = np.array([int(mark) for mark in "0101011101000101011101000111000111010100"])

    band = 0.15 * carrier(-850e3 + 110e3 * speech * wobble)  # FM
    band += 0.02 * carrier(-560e3) * morse[(TIME * 20).astype(int)]
    band += 0.05 * carrier(-130e3 - 260e3 * np.tanh(3 * (TIME - 1)))  # a satellite's pass
    band += 0.08 * carrier(300e3 + 60e3 * rng.integers(0, 7, 24)[hop] + 14e3 * wobble)
    band += 0.04 * carrier(800e3 + 280e3 * (TIME * 2.5 % 1))  # a radar's sweep

    parts = 128 * band.view(np.float64) + rng.normal(127.5, 0.7, 2 * len(TIME))
    sys.stdout.buffer.write(parts.round().astype(np.uint8).tobytes())


if __name__ == "__main__":
    main()
