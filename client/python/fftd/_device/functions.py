"""Those of NumPy's functions that take device arrays. An option that they lack is a TypeError."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _spec
from . import arithmetic, layout
from .array import (
    FUNCTIONS,
    Axes,
    DeviceArray,
    apply,
    evaluator_of,
    host_array,
    operand,
    unsupported,
)
from .evaluator import Evaluator


def _fresh(evaluator: Evaluator, value: Any) -> DeviceArray:
    """A recorded step may change the array, and so needs a copy for each iteration."""
    return DeviceArray(
        evaluator, arithmetic.copy(evaluator, value) if evaluator.recording else value
    )


def to_device(evaluator: Evaluator, x: Any, dtype: DTypeLike | None = None) -> DeviceArray:
    with evaluator.lock:
        if isinstance(x, DeviceArray):
            operand(evaluator, x)
            return x if dtype is None else x.astype(dtype, copy=False)
        array = host_array(x)
        kind = arithmetic.storable(array.dtype if dtype is None else np.dtype(dtype))
        if not np.can_cast(array.dtype, kind, "same_kind"):
            raise TypeError(f"dtype: cannot convert {array.dtype} to {kind}")
        return _fresh(evaluator, evaluator.upload(array, kind))


def zeros(evaluator: Evaluator, shape: Any, dtype: DTypeLike) -> DeviceArray:
    with evaluator.lock:
        value = evaluator.zeros(_spec.sizes(shape), arithmetic.storable(np.dtype(dtype)))
        return _fresh(evaluator, value)


def _full_like(
    a: DeviceArray, fill_value: Any, dtype: DTypeLike | None = None, *, shape: Any = None
) -> DeviceArray:
    evaluator = a._evaluator
    sizes = a.shape if shape is None else _spec.sizes(shape)
    kind = a.dtype if dtype is None else arithmetic.storable(np.dtype(dtype))
    with evaluator.lock:
        value = evaluator.empty(sizes, kind)
        arithmetic.assign(evaluator, value, operand(evaluator, fill_value))
        return DeviceArray(evaluator, value)


def _zeros_like(
    a: DeviceArray, dtype: DTypeLike | None = None, *, shape: Any = None
) -> DeviceArray:
    return _full_like(a, 0, dtype, shape=shape)


def _all_on_device(*operands: Any) -> list[DeviceArray]:
    evaluator = evaluator_of(*operands)
    return [to_device(evaluator, each) for each in operands]


def _where(condition: Any, *choices: Any) -> DeviceArray:
    if len(choices) != 2:
        raise unsupported("numpy.where without x and y")
    return apply("where", condition, *choices)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, **bounds: Any) -> DeviceArray:
    x = to_device(evaluator_of(a, a_min, a_max, *bounds.values()), a)
    return x.clip(**{"min": a_min, "max": a_max} | bounds)


def _angle(z: DeviceArray, deg: bool = False) -> DeviceArray:
    return apply("angle", z) * (180 / math.pi) if deg else apply("angle", z)


def _vdot(a: Any, b: Any) -> DeviceArray:
    x, y = _all_on_device(a, b)
    if x.size != y.size:
        raise ValueError(f"vdot: the sizes {x.size} and {y.size} differ")
    return (x.conj() * (y if y.shape == x.shape else y.reshape(x.shape))).sum()


def _norm(
    x: DeviceArray, ord: Any = None, axis: Axes = None, keepdims: bool = False
) -> DeviceArray:
    count = len(layout.axis_numbers(axis, x.ndim))
    sizes = x if x.dtype.kind in "fc" else x.astype(float)
    if (ord is None and (axis is None or count in (1, 2))) or (ord, count) in ((2, 1), ("fro", 2)):
        squares = apply("real", sizes.conj() * sizes) if x.dtype.kind == "c" else sizes**2
        return apply("sqrt", squares.sum(axis, keepdims=keepdims))
    if count != 1 or ord not in (1, math.inf, -math.inf):
        raise unsupported(f"numpy.linalg.norm with ord={ord} over {count} axes")
    reduce = {1: DeviceArray.sum, math.inf: DeviceArray.max, -math.inf: DeviceArray.min}[ord]
    return reduce(abs(sizes), axis, keepdims=keepdims)


def _moveaxis(a: DeviceArray, source: Any, destination: Any) -> DeviceArray:
    sources, places = layout.axis_numbers(source, a.ndim), layout.axis_numbers(destination, a.ndim)
    if len(sources) != len(places):
        raise ValueError("moveaxis: source and destination must have the same length")
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(a.ndim) if axis not in sources)
    return a.transpose([moved[at] if at in moved else next(others) for at in range(a.ndim)])


def _flip(m: DeviceArray, axis: Axes = None) -> DeviceArray:
    axes = layout.axis_numbers(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


def _roll(a: DeviceArray, shift: Any, axis: Axes = None) -> DeviceArray:
    """A copy for each corner."""
    if axis is None:
        return _roll(a.ravel(), shift, 0).reshape(a.shape)
    shifts = [0] * a.ndim
    for by, along in np.broadcast(shift, axis):
        shifts[layout.axis_numbers(along, a.ndim)[0]] += by
    halves = [
        [(slice(cut, None), slice(size - cut)), (slice(cut), slice(size - cut, None))][
            : 1 + bool(cut)
        ]
        for size, by in zip(a.shape, shifts, strict=True)
        for cut in [by % size]
    ]
    result = _zeros_like(a)
    for corner in itertools.product(*halves):
        to, source = zip(*corner, strict=True)
        result[to] = a[source]
    return result


def _shift(sign: int) -> Callable[..., DeviceArray]:
    def shift(x: DeviceArray, axes: Axes = None) -> DeviceArray:
        numbers = layout.axis_numbers(axes, x.ndim)
        return _roll(x, [sign * (x.shape[axis] // 2) for axis in numbers], numbers)

    return shift


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> DeviceArray:
    parts = _all_on_device(*arrays)
    (along,) = layout.axis_numbers(axis, parts[0].ndim)
    before, after = parts[0].shape[:along], parts[0].shape[along + 1 :]
    if any(part.shape != (*before, *part.shape[along:][:1], *after) for part in parts):
        raise ValueError(f"cannot join the shapes {[part.shape for part in parts]}")
    ends = list(itertools.accumulate(part.shape[along] for part in parts))
    dtype = np.result_type(*(part.dtype for part in parts))
    result = _zeros_like(parts[0], dtype, shape=(*before, ends[-1], *after))
    for part, end in zip(parts, ends, strict=True):
        result[(slice(None),) * along + (slice(end - part.shape[along], end),)] = part
    return result


def _stack(arrays: Sequence[Any], axis: int = 0) -> DeviceArray:
    parts = _all_on_device(*arrays)
    (along,) = layout.axis_numbers(axis, parts[0].ndim + 1)
    return _concatenate([part[(slice(None),) * along + (None,)] for part in parts], along)


_TABLE: dict[Callable[..., Any], Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
    np.angle: _angle,
    np.where: _where,
    np.clip: _clip,
    np.copy: DeviceArray.copy,
    np.sum: DeviceArray.sum,
    np.mean: DeviceArray.mean,
    np.any: DeviceArray.any,
    np.all: DeviceArray.all,
    np.max: DeviceArray.max,
    np.amax: DeviceArray.max,
    np.min: DeviceArray.min,
    np.amin: DeviceArray.min,
    np.vdot: _vdot,
    np.linalg.norm: _norm,
    np.empty_like: _zeros_like,
    np.full_like: _full_like,
    np.zeros_like: _zeros_like,
    np.ones_like: lambda a, *options, **named: _full_like(a, 1, *options, **named),
    np.reshape: lambda a, shape: a.reshape(shape),
    np.ravel: DeviceArray.ravel,
    np.transpose: lambda a, axes=None: a.transpose(axes),
    np.moveaxis: _moveaxis,
    np.flip: _flip,
    np.roll: _roll,
    np.fft.fftshift: _shift(1),
    np.fft.ifftshift: _shift(-1),
    np.concatenate: _concatenate,
    np.stack: _stack,
}
FUNCTIONS.update(_TABLE)
