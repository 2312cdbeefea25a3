"""From NumPy's types and keyword arguments to a spec, which libfftd parses and judges."""

import numbers
import operator
from collections.abc import Callable, Mapping
from ctypes import sizeof
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._errors import InvalidError, check
from ._native import lib

Array = NDArray[Any]
Shape = tuple[int, ...]
AxisError: Any = getattr(np, "exceptions", np).AxisError

_NAMES: dict[np.dtype[Any], str] = {
    np.dtype(dtype): name
    for dtype, name in (
        ("f2", "f16"), ("f4", "f32"), ("f8", "f64"), ("c8", "cf32"), ("c16", "cf64"),
        ("i1", "i8"), ("u1", "u8"), ("i2", "i16"), ("u2", "u16"),
    )
}  # fmt: skip
_DTYPES = {_native.DTYPES[name]: dtype for dtype, name in _NAMES.items()}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}


class OnDevice:
    """The base of DeviceArray, for the modules that it is built on."""

    __slots__ = ()


def refuse_device_array(x: object) -> None:
    if isinstance(x, OnDevice):
        raise TypeError("this takes no device array; numpy.asarray() fetches one to the host")


def on_host(x: ArrayLike) -> Array:
    """Like numpy.asarray, which would fetch a device array."""
    refuse_device_array(x)
    return np.asarray(x)


def anywhere(x: Any) -> Array:
    """A NumPy array, or a device array in the place of one."""
    return cast(Array, x) if isinstance(x, OnDevice) else np.asarray(x)


def sizes(shape: Any) -> Shape:
    """A shape as NumPy takes it: one size, or several."""
    return tuple(map(operator.index, shape if np.iterable(shape) else [shape]))


def float_type(is_double: bool, is_complex: bool) -> np.dtype[Any]:
    return np.dtype("fdFD"[is_double + 2 * is_complex])


def is_sample_type(dtype: np.dtype[Any]) -> bool:
    return dtype in _NAMES


def dtype_number(dtype: np.dtype[Any]) -> int:
    return _NUMBERS[dtype]


def samples(x: ArrayLike, as_dtype: DTypeLike | None = None) -> tuple[Array, np.dtype[Any]]:
    """`x` as an array, and the type in which the daemon gets it."""
    array = on_host(x)
    dtype = array.dtype if as_dtype is None else np.dtype(as_dtype)
    if dtype not in _NAMES:
        dtype = dtype if dtype.isnative else dtype.newbyteorder("=")
        if dtype not in _NAMES:
            raise TypeError(
                f"the daemon takes {', '.join(map(str, _NAMES))}, but not {dtype}: "
                "convert the array first"
            )
    if as_dtype is not None and not np.can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(f"as_dtype: cannot convert {array.dtype} to {dtype}")
    return array, dtype


def describe(dtype: np.dtype[Any], shape: Shape, iq: bool) -> tuple[str, Shape]:
    """The daemon's name for the type, and the shape in its samples."""
    name = _NAMES[dtype]
    if iq:
        if dtype.kind == "c":
            raise TypeError(f"iq: takes pairs of real numbers, and {dtype} is complex already")
        if shape[-1:] != (2,):
            raise InvalidError(f"iq: the last axis must have size 2, but the shape is {shape}")
        name, shape = "c" + name, shape[:-1]
    if not 1 <= len(shape) <= _native.MAX_RANK:
        raise InvalidError(f"shape: needs 1 to {_native.MAX_RANK} dimensions, not {len(shape)}")
    return name, shape


def _word(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("must be a name")
    if not (value.isidentifier() and value.isascii()):
        raise ValueError("is not a known name")
    return value


def _count(value: Any) -> str:
    return str(operator.index(value))


def _counts(value: Any) -> str:
    items = [_count(item) for item in (value if np.ndim(value) else [value])]
    if not items:
        raise ValueError("is empty")
    return ",".join(items)


def _sizes(value: Shape) -> str:
    return "x".join(map(str, value))


def _number(value: Any) -> str:
    if not isinstance(on_host(value)[()], numbers.Real):
        raise TypeError("must be a real number")
    return repr(float(value))


def _numbers(value: Any) -> str:
    if np.ndim(value) != 1 or not len(value):
        raise TypeError("must be a list of real numbers")
    return ",".join(map(_number, value))


def _flag(value: Any) -> str:
    if not isinstance(value, int | np.bool_ | np.integer):
        raise TypeError("must be True or False")
    return "true" if value else "false"


def _flag_or_word(value: Any) -> str:
    if isinstance(value, str):
        return _word(value)
    return "yes" if _flag(value) == "true" else "no"


KEYS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("norm", "window", "mode", "form", "reduce", "filter_dtype"), _word),
    **dict.fromkeys(("frame", "hop", "taps", "group", "type"), _count),
    **dict.fromkeys(("axes", "lengths", "pad", "first_bin", "bins"), _counts),
    **dict.fromkeys(("offset", "gain", "window_parameter", "scale"), _number),
    **dict.fromkeys(("remove_mean", "ifftshift", "whiten", "one_sided", "fftshift", "peak"), _flag),
    **dict.fromkeys(("packet", "header", "tunings", "channel_axis", "block", "decimate"), _count),
    **dict.fromkeys(("overlap_add", "average", "peaks"), _count),
    **dict.fromkeys(("msb_first", "correct_phase", "keep_grid", "paired", "cross"), _flag),
    "across_bank": _flag,
    "filter_domain": _word,
    "filter_shape": _sizes,
    "levels": _numbers,
    "threshold": _number,
    "orthogonalize": _flag_or_word,
}
# The keys that an array gives, and the keys that are not written as they are.
_DERIVED = {"filter_shape": "filter", "filter_dtype": "filter", "tunings": "tuning"}
_UNWRITTEN = {"filter", "tuning", "dtype", "shape"}


def _written(key: str, value: Any, write: Callable[[Any], str]) -> str:
    try:
        return write(value)
    except TypeError as cause:
        raise TypeError(f"{key}={value!r}: {cause}") from None
    except ValueError as cause:
        raise InvalidError(f"{key}: {value!r} {cause}") from None


def integer(key: str, value: Any) -> int:
    return int(_written(key, value, _count))


def _words(keys: Mapping[str, Any]) -> list[str]:
    """A key that is None keeps its default."""
    return [
        f"{key}={_written(key, value, KEYS[key])}"
        for key, value in keys.items()
        if value is not None and key not in _UNWRITTEN
    ]


def check_names(keys: Mapping[str, Any]) -> None:
    """Refuses the keys that a caller may not give."""
    for key in keys:
        if key in _DERIVED:
            raise TypeError(f"{key} is taken from `{_DERIVED[key]}`, and cannot be given")
        if key not in KEYS and key not in _UNWRITTEN:
            known = ", ".join(sorted({*_UNWRITTEN, *KEYS} - _DERIVED.keys()))
            raise TypeError(f"unknown key {key!r}; the spec has {known}")


def check_keys(keys: Mapping[str, Any]) -> None:
    """Also their values, ahead of parse(). Arrays are judged when they are used."""
    check_names(keys)
    _words({key: value for key, value in keys.items() if key != "window"})


def parse(transform: str, name: str, shape: Shape, keys: Mapping[str, Any]) -> _native.Spec:
    if (axis := integer("channel_axis", keys.get("channel_axis") or 0)) < 0:
        if axis < -len(shape):
            raise InvalidError(f"channel_axis: {axis} is out of range for the shape {shape}")
        keys = {**keys, "channel_axis": axis + len(shape)}
    words = [_written("transform", transform, _word), name, _sizes(shape), *_words(keys)]
    spec = _native.Spec(sizeof(_native.Spec))
    check(lib.fftd_spec_parse(" ".join(words).encode(), spec))
    return spec


def result_of(spec: _native.Spec) -> tuple[Shape, np.dtype[Any]]:
    layout = _native.Layout(sizeof(_native.Layout))
    check(lib.fftd_spec_layout(spec, layout))
    return tuple(layout.shape[: layout.rank]), _DTYPES[layout.dtype]
