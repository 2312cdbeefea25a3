#!/usr/bin/env python3
"""Reconstructs an MRI slice from centred k-space, as the root of the sum of squares over its coils.

One job shifts, transforms and combines all coils, and only one real image comes back.
"""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fftd

SHADES = np.array(list(" .:-=+*#%@"))
PREVIEW_ROWS, PREVIEW_COLUMNS = 24, 60


def scan_phantom() -> NDArray[Any]:
    """The k-space of a bright ring around a grey disc with a hole, as eight coils see it."""
    y, x = np.ogrid[-1:1:135j, -1:1:128j]
    radius = np.hypot(y / 0.9, x / 0.7)
    phantom = (radius < 1) * np.where(radius > 0.85, 1, 0.4 * (np.hypot(y + 0.3, x - 0.2) > 0.2))
    places = np.exp(2j * np.pi * np.arange(8) / 8)[:, np.newaxis, np.newaxis]
    sensitivities = 1 / (x + 1j * y - 1.5 * places)
    sensitivities /= np.linalg.norm(sensitivities, axis=0)
    views = (phantom * sensitivities).astype(np.complex64)
    return fftd.run(views, "fft", axes=(1, 2), ifftshift=True, norm="ortho", fftshift=True)


def load_kspace(path: str | None) -> NDArray[Any]:
    kspace = np.asarray(np.load(path, mmap_mode="r")) if path else scan_phantom()
    if kspace.ndim != 3 or kspace.dtype.kind != "c":
        raise ValueError(f"needs complex slices by coil, not {kspace.dtype} {kspace.shape}")
    return kspace


def reconstruct(kspace: NDArray[Any]) -> NDArray[Any]:
    power = fftd.run(
        kspace,
        "ifft",
        axes=(1, 2),
        ifftshift=True,
        norm="ortho",
        form="power",
        reduce="sum",
        fftshift=True,
    )
    return np.asarray(np.sqrt(power))


def preview(image: NDArray[Any]) -> str:
    rows = np.arange(PREVIEW_ROWS) * image.shape[0] // PREVIEW_ROWS
    columns = np.arange(PREVIEW_COLUMNS) * image.shape[1] // PREVIEW_COLUMNS
    pixels = image[np.ix_(rows, columns)]
    steps = np.linspace(0, pixels.max(), len(SHADES) + 1)[1:-1]
    return "\n".join("".join(row) for row in SHADES[np.searchsorted(steps, pixels)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kspace", nargs="?", help=".npy of coils x rows x columns; default: made up"
    )
    parser.add_argument("-o", "--output", help="a new .npy file for the image")
    arguments = parser.parse_args()
    try:
        image = reconstruct(load_kspace(arguments.kspace))
        if arguments.output:
            with open(arguments.output, "xb") as output:
                np.save(output, image)
    except (EOFError, OSError, ValueError, fftd.Error) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    print(preview(image))


if __name__ == "__main__":
    main()
