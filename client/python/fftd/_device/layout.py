"""Which elements of a buffer a view takes. Offsets and strides count elements."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import InvalidError
from .._native import MAX_RANK
from .._spec import AxisError, Shape


class Layout(NamedTuple):
    offset: int
    shape: Shape
    strides: Shape


def check_shape(shape: Shape) -> None:
    if len(shape) > MAX_RANK or min(shape, default=1) < 1:
        raise InvalidError(
            f"a device array has at most {MAX_RANK} dimensions, of sizes above 0, and not {shape}"
        )


def _layout(offset: int, shape: Sequence[int], strides: Sequence[int]) -> Layout:
    """A size of 1 gets stride 0, so that equal views have equal layouts."""
    steps = [0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)]
    return Layout(offset, tuple(shape), tuple(steps))


@functools.lru_cache(1024)
def contiguous(shape: Shape) -> Layout:
    return _layout(0, shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def _span(layout: Layout) -> tuple[int, int]:
    """The lowest element and the highest."""
    reaches = [(size - 1) * step for size, step in zip(layout.shape, layout.strides, strict=True)]
    lowest = layout.offset + sum(reach for reach in reaches if reach < 0)
    return lowest, lowest + sum(map(abs, reaches))


def spans_meet(one: Layout, other: Layout) -> bool:
    if one == other:
        return True
    (low, high), (other_low, other_high) = _span(one), _span(other)
    return low <= other_high and other_low <= high


def axis_numbers(axes: Any, rank: int) -> tuple[int, ...]:
    """One axis, several, or None for all, counted from 0."""
    if axes is None:
        return tuple(range(rank))
    listed = [
        operator.index(axis)
        for axis in (axes if isinstance(axes, tuple | list | range) else [axes])
    ]
    for axis in listed:
        if not -rank <= axis < rank:
            raise AxisError(axis, rank)
    numbers = tuple([axis % rank for axis in listed])
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"an axis is repeated in {axes}")
    return numbers


def _position(item: Any, size: int) -> int:
    if not isinstance(item, int | np.integer) or isinstance(item, bool):
        raise TypeError(
            "a device array takes only integers, slices, None and ... as indices, "
            f"and not {type(item).__name__}; numpy.where can select by a mask"
        )
    if not -size <= item < size:
        raise IndexError(f"index {item} is out of bounds for an axis of size {size}")
    return int(item) % size


def indexed(layout: Layout, index: Any) -> Layout:
    """NumPy's basic indexing. The result may be empty."""
    items = list(index) if isinstance(index, tuple) else [index]
    ellipses = [at for at, item in enumerate(items) if item is Ellipsis]
    spare = len(layout.shape) - sum(item is not None for item in items) + len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if spare < 0:
        raise IndexError(f"too many indices for an array of {len(layout.shape)} dimensions")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * spare

    offset, shape, strides = layout.offset, [], []
    axes = zip(layout.shape, layout.strides, strict=True)
    for item in items:
        size, stride = (1, 0) if item is None else next(axes)
        if item is None or isinstance(item, slice):
            taken = range(size)[item or slice(None)]
            offset += taken.start * stride
            shape.append(len(taken))
            strides.append(taken.step * stride)
        else:
            offset += _position(item, size) * stride
    return _layout(offset, shape, strides)


def transposed(layout: Layout, axes: Sequence[int]) -> Layout:
    offset, shape, strides = layout
    return Layout(offset, tuple([shape[a] for a in axes]), tuple([strides[a] for a in axes]))


def broadcast(layout: Layout, shape: Shape) -> Layout:
    """The caller has checked that the shapes fit. Leading sizes of 1 may go."""
    padded = (0,) * len(shape) + layout.strides
    return Layout(layout.offset, shape, padded[len(padded) - len(shape) :])


@functools.lru_cache(1024)
def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """None if only a copy can have that shape."""
    runs: list[tuple[int, int]] = []  # the count and stride of evenly spaced elements
    for size, stride in zip(layout.shape, layout.strides, strict=True):
        if size > 1 and runs and runs[-1][1] == size * stride:
            runs[-1] = runs[-1][0] * size, stride
        elif size > 1:
            runs.append((size, stride))
    strides, left, stride = [], 1, 0
    for size in shape:
        if left == 1 and size > 1:
            left, stride = runs.pop(0)
        if left % size:
            return None
        left //= size
        strides.append(left * stride)
    return _layout(layout.offset, shape, strides)
