"""Convolution with SciPy's broadcasting, as jobs of the daemon's `convolve`."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._fft_arguments import distinct_axes
from ._native import MAX_AXES
from ._signal_samples import Samples
from ._spec import Array, OnDevice, Shape, anywhere, float_type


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


def _apply_bank(
    signal: Samples, kernel: Array, axes: list[int], is_double: bool, keys: dict[str, Any]
) -> Array:
    """One job. On each axis outside `axes`, one of the two has size 1."""
    if len(axes) == kernel.ndim:  # the common case needs no rearranging
        return signal.run("convolve", is_double, axes=axes, filter=kernel, **keys)
    every = range(kernel.ndim)
    kept = [a for a in every if signal.shape[a] > 1]
    spread = [a for a in every if a not in kept]
    bank = np.moveaxis(kernel, axes, range(-len(axes), 0))
    bank = bank.reshape(-1, *(kernel.shape[a] for a in axes))
    positions = [kept.index(a) for a in axes]
    result = signal.reshape(tuple(signal.shape[a] for a in kept)).run(
        "convolve", is_double, axes=positions, filter=bank if len(bank) > 1 else bank[0], **keys
    )
    result = np.moveaxis(result, positions[0], 0) if len(bank) > 1 else result[np.newaxis]
    result = result.reshape(*(kernel.shape[a] for a in spread), *result.shape[1:])
    return np.moveaxis(result, every, spread + kept)


def _apply_in_pairs(
    signal: Samples, kernel: Array, axes: list[int], is_double: bool, keys: dict[str, Any]
) -> Array:
    """A job applies its filter to all channels, so each channel with its own takes a job."""
    counts = [
        size if a not in axes and size == signal.shape[a] else 1
        for a, size in enumerate(kernel.shape)
    ]
    if math.prod(counts) == 1:
        result = _apply_bank(signal, kernel, axes, is_double, keys)
        return result if isinstance(result, OnDevice) else np.ascontiguousarray(result)
    whole = None
    for position in np.ndindex(*counts):
        pairs = zip(position, counts, strict=True)
        index = tuple(slice(at, at + 1) if count > 1 else slice(None) for at, count in pairs)
        part = _apply_bank(signal.part(index), kernel[index], axes, is_double, keys)
        if whole is None:
            shape = tuple(np.multiply(part.shape, counts))
            is_on_device = isinstance(part, OnDevice)
            whole = (
                np.empty_like(part, shape=shape) if is_on_device else np.empty(shape, part.dtype)
            )
        whole[index] = part
    assert whole is not None
    return whole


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
    return _apply_in_pairs(signal, kernel, axes, is_double, keys)
