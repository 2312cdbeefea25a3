#!/usr/bin/env python3
"""Solves Poisson's equation on a grid of cells whose walls let nothing through.

With these Neumann boundaries, cosines are the eigenvectors of the discrete Laplacian. So a DCT, a
division and an inverse DCT solve it. A solution exists only for a source with a mean of 0, so the
mean is removed; the solution's is 0 too.
"""

import argparse
from typing import Any

import numpy as np

import fftd
from fftd import fft

Array = Any  # NumPy's, or fftd's on the device


def solve(source: Array) -> Array:
    waves = np.ix_(*(2 * np.cos(np.pi * np.arange(size) / size) - 2 for size in source.shape))
    # Only a vector for each axis is uploaded. Their sum and the division are one pass.
    eigenvalues: Array = sum(fftd.to_device(wave) for wave in waves)
    spectrum = fft.dctn(source) / eigenvalues
    spectrum[(0,) * source.ndim] = 0
    return fft.idctn(spectrum)


def laplacian(field: Array) -> Array:
    """What flows into each cell from its neighbours."""
    total = np.zeros_like(field)
    for axis in range(field.ndim):
        cells, sums = np.moveaxis(field, axis, 0), np.moveaxis(total, axis, 0)
        if len(cells) > 1:
            flow = cells[1:] - cells[:-1]
            sums[:-1] += flow
            sums[1:] -= flow
    return total


def two_charges() -> Array:
    y, x = np.ogrid[-1:1:128j, -1:1:256j]
    return np.exp(-50 * ((x - 0.5) ** 2 + y**2)) - np.exp(-50 * ((x + 0.5) ** 2 + (y - 0.3) ** 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", help=".npy of real values; default: two charges")
    parser.add_argument("-o", "--output", help="a new .npy file for the solution")
    arguments = parser.parse_args()
    try:
        values = np.load(arguments.source) if arguments.source else two_charges()
        if values.ndim == 0 or values.dtype.kind not in "iuf":
            raise ValueError(f"needs a grid of real values, not {values.dtype} {values.shape}")
        source = fftd.to_device(values, np.float64)
        source -= source.mean()
        solution = solve(source)
        residual = float(abs(laplacian(solution) - source).max())
        if arguments.output:
            with open(arguments.output, "xb") as output:
                np.save(output, np.asarray(solution))
    except (EOFError, OSError, ValueError, fftd.Error) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    print(f"largest residual {residual:.2e}")


if __name__ == "__main__":
    main()
