"""The files that whole programs read and write. Only their cases need NumPy and SciPy."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
import scipy.ndimage

Array = np.ndarray[Any, Any]

MRC_HEADER_BYTES = 1024


def relative_error(path: Path, reference: Path) -> float:
    """In the L2 norm, of RELION's maps or BART's arrays."""
    offset = MRC_HEADER_BYTES if path.suffix == ".mrc" else 0
    got, wanted = (np.fromfile(each, "<f4", offset=offset) for each in (path, reference))
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))


def _write_map(path: Path, voxels: Array) -> None:
    """An MRC file of floats, with voxels of one ångström."""
    header, sides = bytearray(MRC_HEADER_BYTES), voxels.shape
    struct.pack_into("<10i6f3i", header, 0, *sides, 2, 0, 0, 0, *sides, *sides, 90, 90, 90, 1, 2, 3)
    header[208:214] = b"MAP DA"
    path.write_bytes(header + voxels.astype("<f4").tobytes())


def write_half_maps(folder: Path, side: int, seed: int) -> None:
    """A ball of smooth density under two draws of noise, and a soft mask around it."""
    rng = np.random.default_rng(seed)
    density, *noises = rng.standard_normal((3, side, side, side), dtype=np.float32)
    squares = (np.arange(side, dtype=np.float32) - side / 2) ** 2
    radius = np.sqrt(squares[:, None, None] + squares[:, None] + squares)
    density = 20 * scipy.ndimage.gaussian_filter(density, 1.5) * (radius < side / 4)
    for half, noise in enumerate(noises, start=1):
        _write_map(folder / f"map_half{half}.mrc", density + noise)
    _write_map(folder / "mask.mrc", np.clip((side / 3 - radius) / 8, 0, 1))
