"""hilbert: a circular filter that is given as its spectrum."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import fftd

from ._signal_samples import read_axis, read_samples
from ._spec import Array, float_type

# Up to this length a filter stays with the daemon, for the next call.
_LONGEST_KEPT = 1 << 22


def _positive_half(length: int, is_double: bool) -> Array:
    """Doubles the positive frequencies. Bytes count as single precision."""
    gains = np.zeros(length, np.float64 if is_double else np.uint8)
    gains[: length // 2 + 1] = 1
    gains[1 : (length + 1) // 2] = 2
    return gains


@functools.lru_cache(4)
def _kept_half(length: int, is_double: bool) -> Any:
    return fftd.Resident(_positive_half(length, is_double))


def hilbert(
    x: ArrayLike,
    N: int | None = None,
    axis: int = -1,
    *,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """The analytic signal, of `N` points: `scipy.signal.hilbert`."""
    samples = read_samples("x", x, False, offset, gain)
    if samples.is_complex:
        raise ValueError("x must be real")
    axis = read_axis(axis, len(samples.shape))
    length = samples.shape[axis] if N is None else operator.index(N)
    if length <= 0:
        raise ValueError(f"N must be positive, not {length}")
    is_double = samples.dtype.kind in "biu" or samples.is_double
    shape = (*samples.shape[:axis], length, *samples.shape[axis + 1 :])
    if samples.raw.size == 0:
        return np.zeros(shape, float_type(is_double, True))
    rows = samples.part((slice(None),) * axis + (slice(length),)).around(axis)
    gains = (_kept_half if length <= _LONGEST_KEPT else _positive_half)(length, is_double)
    keys = {"mode": "circular", "filter_domain": "spectrum", "axes": (1,), "lengths": (length,)}
    return rows.run("convolve", is_double, filter=gains, **keys).reshape(shape)
