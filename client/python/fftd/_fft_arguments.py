"""Turns the arguments of scipy.fft's functions into a length for each transformed axis.

Callers and SciPy's own tests match on the errors, so their types and key phrases are SciPy's.
"""

import operator
import os
from collections.abc import Iterable
from numbers import Number
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._spec import anywhere

Integers = SupportsIndex | Iterable[SupportsIndex]
# From axis to length, in the caller's order: real transforms halve the last.
Lengths = dict[int, int]


def is_long_double(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "gG" and np.finfo(dtype).bits > 64


def check_samples(x: ArrayLike, *, real: bool) -> NDArray[Any]:
    """Numbers keep their type here, so that converting them can share a pass with the copy."""
    samples = anywhere(x)
    if is_long_double(samples.dtype):
        raise TypeError(
            f"fftd has no long double precision, and x is {samples.dtype}: "
            "convert it to float64 or complex128, or use scipy.fft"
        )
    if real and samples.dtype.kind == "c":
        raise TypeError(f"x must be a real sequence, and it is {samples.dtype}")
    return samples if samples.dtype.kind in "biufc" else samples.astype(np.float64)


def check_norm(norm: str | None) -> str:
    if norm not in {None, "backward", "ortho", "forward"}:
        raise ValueError(f'Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"')
    return norm or "backward"


def check_execution(workers: int | None, plan: object) -> None:
    """The daemon needs no `workers`, but a value that SciPy refuses should not start to work."""
    if plan is not None:
        raise NotImplementedError("fftd takes no precomputed plan: the daemon keeps its own")
    if workers is None:
        return
    if operator.index(workers) == 0:
        raise ValueError("workers must not be zero")
    cores = os.cpu_count() or 1
    if workers < -cores:
        raise ValueError(f"workers value out of range: {workers}, with {cores} cores")


def one_length(
    shape: tuple[int, ...], n: SupportsIndex | None, axis: SupportsIndex, *, halved: bool
) -> Lengths:
    """`halved` says that the input is half of a spectrum."""
    index = operator.index(axis)
    if not -len(shape) <= index < len(shape):
        raise IndexError(f"axis {index} is out of range for {len(shape)} dimensions")
    natural = 2 * (shape[index] - 1) if halved else shape[index]
    length = natural if n is None else operator.index(n)
    if length < 1:
        raise ValueError(f"invalid number of data points ({length}) specified")
    return {index % len(shape): length}


def many_lengths(
    shape: tuple[int, ...], s: Integers | None, axes: Integers | None, *, halved: bool
) -> Lengths:
    sizes = None if s is None else _integers(s, "shape")
    if axes is not None:
        chosen = distinct_axes(axes, len(shape))
    elif sizes is None:
        chosen = list(range(len(shape)))
    elif len(sizes) <= len(shape):
        chosen = list(range(len(shape) - len(sizes), len(shape)))
    else:
        raise ValueError(f"shape requires more axes than are present: x has {len(shape)}")
    if not chosen:
        return {}

    if sizes is None:
        sizes = [-1] * len(chosen)
    elif len(sizes) != len(chosen):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    lengths = {
        axis: shape[axis] if size == -1 else size for axis, size in zip(chosen, sizes, strict=True)
    }
    if min(lengths.values()) < 1:
        raise ValueError(f"invalid number of data points ({list(lengths.values())}) specified")
    if halved and s is None:
        # Unlike irfft, SciPy's irfftn turns a single bin into a single sample.
        lengths[chosen[-1]] = max(2 * (shape[chosen[-1]] - 1), 1)
    return lengths


def _integers(values: Any, name: str) -> list[int]:
    listed: Any = [values] if isinstance(values, Number) else values
    try:
        return list(map(operator.index, listed))
    except TypeError as error:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from error


def distinct_axes(given: Integers, rank: int) -> list[int]:
    """Counted from 0, in the order given."""
    axes = _integers(given, "axes")
    if not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"axes exceeds dimensionality of input: {axes}, and x has {rank}")
    positive = [axis % rank for axis in axes]
    if len(set(positive)) < len(positive):
        raise ValueError(f"all axes must be unique, and they are {axes}")
    return positive
