#!/usr/bin/env python3
"""Reconstructs an MRI slice from a part of its k-space, by SENSE and conjugate gradients.

It keeps every second row of centred k-space, and the middle ones, from which it estimates each
coil's sensitivity S. With the mask M and the FFT F, it then solves

    (S* F* M F S + weight) image = S* F* M kspace

All of that stays on the device, and the iterations are one job.
"""

import argparse
from typing import Any

import numpy as np
from mri import load_kspace, preview

import fftd
from fftd import fft

Array = Any  # NumPy's, or fftd's on the device
AXES = (-2, -1)
MIDDLE_ROWS = 24
WEIGHT = 0.01


def sensitivities(kspace: Array, offsets: Array) -> Array:
    """Each coil's share of a blurred image. `offsets` are the rows' distances from the middle."""
    taper = np.cos(np.pi * offsets / MIDDLE_ROWS) ** 2 * (offsets < MIDDLE_ROWS / 2)
    blurred = fft.ifft2(kspace * taper.astype(np.float32))
    return blurred / np.maximum(np.linalg.norm(blurred, axis=0), 1e-30)


def reconstruct(centred: Array, iterations: int) -> tuple[Array, float]:
    """Also gives the relative residual."""
    rows = np.arange(centred.shape[1])[:, np.newaxis]
    offsets = np.minimum(rows, len(rows) - rows)
    mask = fftd.to_device((rows % 2 == 0) | (offsets < MIDDLE_ROWS / 2))
    kspace = mask * fftd.to_device(np.fft.ifftshift(centred, AXES), np.complex64)
    maps = sensitivities(kspace, offsets)

    def combine(spectra: Array) -> Array:
        return (maps.conj() * fft.ifft2(spectra, norm="ortho")).sum(axis=0)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        image, residual, direction, energy = state
        response = combine(mask * fft.fft2(maps * direction, norm="ortho")) + WEIGHT * direction
        # Once the residual is 0, so are these quotients.
        distance = energy / np.maximum(np.vdot(direction, response).real, 1e-37)
        residual = residual - distance * response
        left = np.vdot(residual, residual).real
        turn = left / np.maximum(energy, 1e-37)
        return image + distance * direction, residual, residual + turn * direction, left

    target = combine(kspace)
    scale = np.maximum(np.linalg.norm(target), 1e-30)
    target /= scale
    start: tuple[Array, ...] = np.zeros_like(target), target, target, np.vdot(target, target).real
    image, _, _, energy = fftd.repeat(step, start, iterations)
    return np.asarray(np.fft.fftshift(image * scale)), float(energy) ** 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kspace", nargs="?", help=".npy of coils x rows x columns; default: made up"
    )
    parser.add_argument("-i", "--iterations", type=int, default=40)
    parser.add_argument("-o", "--output", help="a new .npy file for the complex image")
    arguments = parser.parse_args()
    try:
        image, residual = reconstruct(load_kspace(arguments.kspace), arguments.iterations)
        if arguments.output:
            with open(arguments.output, "xb") as output:
                np.save(output, image)
    except (EOFError, OSError, ValueError, fftd.Error) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    print(preview(abs(image)))
    print(f"relative residual {residual:.2e}")


if __name__ == "__main__":
    main()
