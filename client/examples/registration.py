#!/usr/bin/env python3
"""Finds how far each image of a stack is shifted against the first, by phase correlation.

The reference stays with the daemon, and only seven numbers come back for each image.
"""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fftd

IMAGES_PER_JOB = 64


def drifting_images(shifts: list[tuple[float, float]]) -> NDArray[Any]:
    """A random scene that wraps around, moved by fractions of a pixel, with noise."""
    random = np.random.default_rng(1)
    scene = random.standard_normal((135, 225))
    down, across = np.fft.fftfreq(135, 1)[:, np.newaxis], np.fft.rfftfreq(225, 1)
    ramps = np.array([np.exp(-2j * np.pi * (y * down + x * across)) for y, x in shifts])
    images = fftd.fft.irfft2(fftd.fft.rfft2(scene) * ramps, scene.shape)
    return np.asarray(images + 0.1 * random.standard_normal(images.shape))


def find_shifts(images: NDArray[Any], reference: fftd.Resident) -> NDArray[Any]:
    """Pixels down and across, for each image."""
    peaks = fftd.run(
        images,
        "correlate",
        as_dtype=np.float32,
        filter=reference,
        axes=(1, 2),
        mode="circular",
        whiten=True,
        fftshift=True,
        peak=True,
    )
    height, index, before, after = peaks[:, :1], peaks[:, 1:3], peaks[:, 3::2], peaks[:, 4::2]
    # The peak is a sinc, so its ratio to the larger neighbour gives the fraction of a pixel.
    neighbour = np.maximum(before, after)
    fraction = np.sign(after - before) * neighbour / (neighbour + height)
    return np.asarray(index + fraction - np.array(images.shape[1:]) // 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "stack", nargs="?", help=".npy of images x rows x columns; default: made up"
    )
    path = parser.parse_args().stack
    try:
        if path:
            images = np.asarray(np.load(path, mmap_mode="r"))
        else:
            images = drifting_images([(0, 0), (3, -7), (-0.25, 12.4), (20.7, -1.3)])
        if images.ndim != 3 or images.size == 0 or images.dtype.kind not in "biuf":
            raise ValueError(f"needs a stack of real images, not {images.dtype} {images.shape}")
        reference = fftd.resident(images[0].astype(np.float32))
        for start in range(0, len(images), IMAGES_PER_JOB):
            shifts = find_shifts(images[start : start + IMAGES_PER_JOB], reference)
            for number, (down, across) in enumerate(shifts, start):
                print(f"image {number}: {down:7.2f} down, {across:7.2f} across")
    except (EOFError, OSError, ValueError, fftd.Error) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
