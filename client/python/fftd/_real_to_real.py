"""The discrete cosine and sine transforms of scipy.fft: their signatures and their jobs."""

import math
import operator
from typing import Any, Protocol, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

import fftd

from ._fft_arguments import (
    Integers,
    Lengths,
    check_execution,
    check_norm,
    check_samples,
    many_lengths,
    one_length,
)
from ._fft_jobs import _without_unused, result_dtype, result_shape
from ._native import MAX_AXES, MAX_RANK
from ._spec import Array, OnDevice, anywhere

_SUMMARIES = {
    "dct": "The discrete cosine transform of x.",
    "idct": "The signal whose discrete cosine transform is x.",
    "dst": "The discrete sine transform of x.",
    "idst": "The signal whose discrete sine transform is x.",
}


class OneAxis(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        type: SupportsIndex = 2,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array: ...


class ManyAxes(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        type: SupportsIndex = 2,
        s: Integers | None = None,
        axes: Integers | None = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array: ...


def real_to_real_family(module: str, kind: str) -> tuple[OneAxis, ManyAxes]:
    """The forms of one transform for one axis and for any number."""

    def one_axis(
        x: ArrayLike,
        type: SupportsIndex = 2,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        check_execution(workers, None)
        samples = check_samples(x, real=False)
        lengths = one_length(samples.shape, n, axis, halved=False)
        return _transform(kind, samples, lengths, type, norm, orthogonalize)

    def any_axes(
        x: ArrayLike,
        type: SupportsIndex = 2,
        s: Integers | None = None,
        axes: Integers | None = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        check_execution(workers, None)
        samples = check_samples(x, real=False)
        lengths = many_lengths(samples.shape, s, axes, halved=False)
        return _transform(kind, samples, lengths, type, norm, orthogonalize) if lengths else samples

    for function, name in ((one_axis, kind), (any_axes, f"{kind}n")):
        function.__name__ = function.__qualname__ = name
        function.__module__ = module
        function.__doc__ = f"{_SUMMARIES[kind]} See scipy.fft.{name}."
    return one_axis, any_axes


def _transform(
    kind: str,
    x: Array,
    lengths: Lengths,
    type: SupportsIndex,
    norm: str | None,
    orthogonalize: bool | None,
) -> Array:
    keys: dict[str, Any] = {"type": operator.index(type), "norm": check_norm(norm)}
    if not 1 <= keys["type"] <= 4:
        raise ValueError(f"invalid {kind[-3:].upper()} type {type}: must be 1, 2, 3 or 4")
    is_complex = x.dtype.kind == "c"
    if x.size == 0:  # an empty batch, or all padding
        dtype = result_dtype(kind, x.dtype)
        shape = result_shape(kind, x.shape, lengths)
        return np.zeros(shape, dtype if is_complex else np.finfo(dtype).dtype)
    x = _without_unused(kind, x, lengths)
    if not is_complex:
        keys["orthogonalize"] = None if orthogonalize is None else bool(orthogonalize)
        return _run_all(kind, x, lengths, keys)
    # The two parts are two channels. SciPy ignores `orthogonalize` for them.
    if isinstance(x, OnDevice):
        real, imag = (_run_all(kind, part, lengths, keys) for part in (x.real, x.imag))
        return anywhere(real + imag * 1j)
    parts = np.ascontiguousarray(_run_all(kind, x[..., None].view(x.real.dtype), lengths, keys))
    return parts.view(result_dtype(kind, x.dtype))[..., 0]


def _run_all(kind: str, x: Array, lengths: Lengths, keys: dict[str, Any]) -> Array:
    """Transforms and their norms are separable, so each job takes some of the axes."""
    axes = list(lengths)
    for first in range(0, len(axes), MAX_AXES):
        x = _run(kind, x, {axis: lengths[axis] for axis in axes[first : first + MAX_AXES]}, keys)
    return x


def _run(kind: str, x: Array, lengths: Lengths, keys: dict[str, Any]) -> Array:
    axes, sizes = list(lengths), list(lengths.values())
    if x.ndim <= MAX_RANK:
        # The daemon would give small integers single precision, where SciPy gives double.
        as_dtype = None if x.dtype.kind == "f" else np.float64
        return fftd.run(x, kind, axes=axes, lengths=sizes, as_dtype=as_dtype, **keys)
    last = range(-len(axes), 0)
    moved = np.moveaxis(x, axes, last)
    batch = moved.shape[: last[0]]
    rows = moved.reshape(math.prod(batch), *moved.shape[last[0] :])
    result = _run(kind, rows, dict(zip(last, sizes, strict=True)), keys)
    return np.moveaxis(result.reshape(*batch, *sizes), last, axes)
