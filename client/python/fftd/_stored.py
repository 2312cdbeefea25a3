"""Samples as they are stored: bytes, whose type and shape the keys `dtype` and `shape` give."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native, _spec
from ._errors import InvalidError
from ._spec import Array, Shape


def samples(
    x: ArrayLike, as_dtype: DTypeLike | None, keys: Mapping[str, Any]
) -> tuple[Array, np.dtype[Any]]:
    """Like _spec.samples. NumPy would take `bytes` for a string."""
    if isinstance(x, bytes) and keys.get("dtype") is not None:
        x = np.frombuffer(x, np.uint8)
    return _spec.samples(x, as_dtype)


def _count(size: int, name: str, keys: Mapping[str, Any]) -> int:
    """The samples in so many bytes."""
    packet, header = (_spec.integer(key, keys.get(key) or 0) for key in ("packet", "header"))
    if packet > 0 and header > 0:  # libfftd refuses what else makes no sense
        if size % (header + packet):
            raise InvalidError(f"packet: {size} bytes are not whole packets of {header} + {packet}")
        size = size // (header + packet) * packet
    bits = int(name.lstrip("cfiu")) * (2 if name[0] == "c" else 1)
    if 8 * size % bits:
        raise InvalidError(f"dtype: {size} bytes are not whole samples of {name}")
    return 8 * size // bits


def _filled(given: Any, count: int) -> Shape:
    """The shape of `count` samples. One size may be -1, as in numpy.reshape."""
    shape = tuple(_spec.integer("shape", size) for size in np.atleast_1d(given))
    known = math.prod(size for size in shape if size != -1)
    if shape.count(-1) == 1 and known > 0:
        shape = tuple(count // known if size == -1 else size for size in shape)
    if min(shape, default=0) < 0 or math.prod(shape) != count:
        raise InvalidError(f"shape: {count} samples do not fill {given}")
    return shape


def describe(
    dtype: np.dtype[Any], shape: Shape, iq: bool, keys: Mapping[str, Any]
) -> tuple[str, Shape]:
    """Like _spec.describe. The spec then reads exactly the array's bytes."""
    name = keys.get("dtype")
    if name is None:
        for key in ("shape", "packet", "header"):
            if keys.get(key) is not None:
                raise TypeError(f"{key}: is for bytes, so it needs `dtype`, such as 'ci8'")
        return _spec.describe(dtype, shape, iq)
    if not isinstance(name, str):
        raise TypeError(f"dtype={name!r}: must be a name, such as 'ci8'; as_dtype converts arrays")
    if name not in _native.DTYPES:
        raise InvalidError(f"dtype: {name!r} is not one of {', '.join(_native.DTYPES)}")
    if dtype != np.uint8 or iq:
        raise TypeError(
            "dtype: names the samples in bytes or in a uint8 array, without iq; "
            f"this is {dtype}{' with iq' if iq else ''}"
        )
    if keys.get("shape") is not None:
        shape = _filled(keys["shape"], _count(math.prod(shape), name, keys))
    elif shape:
        shape = (*shape[:-1], _count(shape[-1], name, keys))
    return name, _spec.describe(dtype, shape, iq=False)[1]
