"""Convolution with SciPy's broadcasting, as jobs of the daemon's `convolve`."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._fft_arguments import distinct_axes
from ._native import MAX_AXES
from ._signal_samples import Samples, new_array
from ._spec import Array, OnDevice, Shape, anywhere, float_type

# The spectra of one job's filters must fit the device together.
MOST_SPECTRUM_POINTS = 1 << 24


def check_mode(mode: str) -> None:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"acceptable mode flags are 'valid', 'same', or 'full', not {mode!r}")


def check_one_covers_other(first: Shape, second: Shape, axes: Sequence[int]) -> None:
    if any(first[a] < second[a] for a in axes) and any(first[a] > second[a] for a in axes):
        raise ValueError(
            "For 'valid' mode, one must be at least as large as the other in every dimension, "
            f"but the shapes are {first} and {second}"
        )


def read_axes(axes: Any, rank: int) -> list[int]:
    if axes is None:
        return list(range(rank))
    listed = distinct_axes(axes, rank)
    if not listed:
        raise ValueError("when provided, axes cannot be empty")
    return sorted(listed)


def is_finite(result: Array, first: Shape, second: Shape, axes: Sequence[int]) -> bool:
    """Whether a convolution of arrays of these shapes holds no NaN or infinity.

    Along each axis a bad sample spoils a run of outputs as long as the shorter array, unless an end
    cuts it off. So a grid with that step, and the last index, shows every one.
    """
    steps = [min(first[a], second[a]) if a in axes else 1 for a in range(result.ndim)]
    choices = [
        [slice(None, None, step), slice(-1, None)] if step > 1 else [slice(None)] for step in steps
    ]
    return all(np.isfinite(result[index]).all() for index in itertools.product(*choices))


def spectrum_points(taps: int, decimate: int = 1) -> int:
    """About what the device keeps for each filter of a long convolution."""
    return max(1024, 8 * taps, 32 * decimate)


def _apply_in_pairs(signal: Samples, bank: Array, is_double: bool, keys: dict[str, Any]) -> Array:
    """Each channel along axis 0 has its own filter. A job takes as many as fit the device well."""
    sizes = [signal.shape[a] + taps for a, taps in zip(keys["axes"], bank.shape[1:], strict=True)]
    points = math.prod(sizes) if len(sizes) > 1 else min(*sizes, spectrum_points(bank.shape[1]))
    most = max(1, MOST_SPECTRUM_POINTS // points)
    parts = [
        signal.part((some,)).run("convolve", is_double, filter=bank[some], paired=True, **keys)
        for some in (slice(first, first + most) for first in range(0, len(bank), most))
    ]
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _as_channels(signal: Samples, spread: list[int], counts: Shape) -> Samples:
    """The axes `spread`, broadcast to `counts`, become one axis in front."""
    raw = np.moveaxis(signal.raw, spread, range(len(spread)))
    if raw.shape[: len(spread)] != counts:
        raw, given = new_array(counts + raw.shape[len(spread) :], raw.dtype, raw, is_sent=True), raw
        raw[...] = given
    return signal._replace(raw=raw.reshape(-1, *raw.shape[len(spread) :]))


def _apply(
    signal: Samples, kernel: Array, axes: list[int], is_double: bool, keys: dict[str, Any]
) -> Array:
    """Broadcasts over the axes outside `axes`."""
    if len(axes) == kernel.ndim:  # the common case needs no rearranging
        return signal.run("convolve", is_double, axes=axes, filter=kernel, **keys)
    every = range(kernel.ndim)
    kept = [a for a in every if a in axes or signal.shape[a] > kernel.shape[a]]
    spread = [a for a in every if a not in kept]
    counts = tuple(kernel.shape[a] for a in spread)
    bank = np.moveaxis(kernel, axes, range(-len(axes), 0))
    bank = bank.reshape(-1, *(kernel.shape[a] for a in axes))
    positions = [kept.index(a) for a in axes]
    if any(signal.shape[a] > 1 for a in spread):
        keys = {"axes": [1 + position for position in positions], **keys}
        result = _apply_in_pairs(_as_channels(signal, spread, counts), bank, is_double, keys)
    else:
        result = signal.reshape(tuple(signal.shape[a] for a in kept)).run(
            "convolve", is_double, axes=positions, filter=bank if len(bank) > 1 else bank[0], **keys
        )
        result = np.moveaxis(result, positions[0], 0) if len(bank) > 1 else result[np.newaxis]
    result = np.moveaxis(result.reshape(*counts, *result.shape[1:]), every, spread + kept)
    return result if isinstance(result, OnDevice) else np.ascontiguousarray(result)


def run_convolution(
    first: Samples, second: Array, mode: str, axes: list[int], is_double: bool
) -> Array:
    """Both have the same rank, and neither is empty. `axes` is sorted."""
    shape = first.shape
    # Along an axis of size 1, convolving is multiplying.
    axes = [a for a in axes if shape[a] > 1 and second.shape[a] > 1]
    others = [a for a in range(second.ndim) if a not in axes]
    if any(1 != shape[a] != second.shape[a] != 1 for a in others):
        raise ValueError(f"incompatible shapes for in1 and in2: {shape} and {second.shape}")
    if mode == "valid":
        check_one_covers_other(shape, second.shape, axes)
    if len(axes) > MAX_AXES:
        raise NotImplementedError(f"fftd convolves along at most {MAX_AXES} axes, not {len(axes)}")
    if mode == "same":
        for a in others:
            if shape[a] < second.shape[a]:
                middle = (second.shape[a] - 1) // 2
                second = second[(slice(None),) * a + (slice(middle, middle + 1),)]
    if not axes:
        return anywhere((first.raw if first.is_plain else first.values()) * second)

    keys: dict[str, Any] = {"mode": mode}
    signal, kernel = first, second
    # The filter must fit the device whole, so it is the smaller one.
    if first.is_plain and second.size > first.raw.size:
        signal, kernel = Samples(second), first.raw
        if mode == "same":
            starts = [(second.shape[a] - 1) // 2 for a in axes]
            keys = {"mode": "full", "first_bin": starts, "bins": [shape[a] for a in axes]}
    kernel = kernel.astype(float_type(is_double, kernel.dtype.kind == "c"), copy=False)
    return _apply(signal, kernel, axes, is_double, keys)
