"""Reads the arguments of numpy.fft's and scipy.fft's transforms.

A reader declines a call by giving None, or by raising ValueError, TypeError or IndexError.
"""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .._fft_arguments import (
    Lengths,
    check_execution,
    check_norm,
    is_long_double,
    many_lengths,
    one_length,
)
from .._native import MAX_RANK
from .._spec import Array, float_type
from .names import kind_of
from .work import Arguments, Run, Work, is_on_cpu

IS_NUMPY_2 = not np.__version__.startswith("1.")
_HALVED = ("irfft", "hfft")


class Transform(NamedTuple):
    kind: str
    lengths: Lengths
    keys: dict[str, Any]
    is_double: bool
    keeps_order: bool  # whether the result's axes lie in memory as the input's do

    @property
    def dtype(self) -> np.dtype[Any]:
        """The result's."""
        return float_type(self.is_double, "fft" in self.kind and self.kind not in _HALVED)


def _read_lengths(name: str, x: Array, arguments: Arguments) -> Lengths | None:
    kind = kind_of(name)
    is_numeric = x.dtype.kind in ("biufc" if kind in ("fft", "ifft", *_HALVED) else "biuf")
    if not is_numeric or is_long_double(x.dtype) or x.size == 0 or x.ndim > MAX_RANK:
        return None
    if name == kind:
        return one_length(x.shape, arguments["n"], arguments["axis"], halved=kind in _HALVED)
    return many_lengths(x.shape, arguments["s"], arguments["axes"], halved=kind in _HALVED)


def read_numpy(name: str, arguments: Arguments) -> Transform | None:
    x, kind = arguments["a"], kind_of(name)
    s, axes = arguments.get("s"), arguments.get("axes")
    # Unlike SciPy, NumPy takes no lone number for these.
    if any(each is not None and np.ndim(each) != 1 for each in (s, axes)):
        return None
    if s is not None and (axes is None if IS_NUMPY_2 else -1 in s):
        return None
    lengths = _read_lengths(name, x, arguments)
    if not lengths or (IS_NUMPY_2 and x.dtype.char == "e"):  # which it scales in half precision
        return None
    if kind == "irfft" and s is None and x.shape[next(reversed(lengths))] == 1 and name != kind:
        return None
    is_double = not (IS_NUMPY_2 and x.dtype.char in "fF")
    return Transform(kind, lengths, {"norm": check_norm(arguments["norm"])}, is_double, IS_NUMPY_2)


@functools.cache
def _has_orthogonal_dst() -> bool:
    """Older SciPys weigh a DST's first point, where the last would make it orthogonal."""
    import scipy.fft

    token = is_on_cpu.set(True)
    try:
        return bool(np.isclose(scipy.fft.dst([1.0, 1.0], norm="ortho")[0], np.sqrt(2)))
    finally:
        is_on_cpu.reset(token)


def differs_from_scipy(name: str, arguments: Arguments) -> bool:
    may_weigh = arguments.get("norm") == "ortho" or bool(arguments.get("orthogonalize"))
    is_dst = "dst" in name and arguments.get("type", 2) in (2, 3)
    return is_dst and may_weigh and not _has_orthogonal_dst()


def _work(transform: Transform, x: Array) -> Work:
    def compute(run: Run, arguments: Arguments) -> Array | None:
        from .jobs import run_transform

        return run_transform(run, transform, next(iter(arguments.values())), arguments.get("out"))

    points = math.prod(transform.lengths.get(axis, size) for axis, size in enumerate(x.shape))
    width = float_type(transform.is_double, transform.kind in ("fft", "ifft")).itemsize
    return Work(x.nbytes + points * width, compute)


def for_numpy(name: str, arguments: Arguments) -> Work | None:
    # Some versions ignore `out` in these, and all use it for steps whose shapes `s` may change.
    has_odd_out = name in ("hfft", "ifft2", "irfft2") or arguments.get("s") is not None
    if has_odd_out and arguments.get("out") is not None:
        return None
    transform = read_numpy(name, arguments)
    return transform and _work(transform, arguments["a"])


def for_scipy(name: str, arguments: Arguments) -> Work | None:
    x, kind = arguments["x"], kind_of(name)
    if arguments.get("plan") is not None:
        return None
    check_execution(arguments["workers"], None)
    lengths = _read_lengths(name, x, arguments)
    if not lengths or differs_from_scipy(name, arguments):
        return None
    keys: dict[str, Any] = {"norm": check_norm(arguments["norm"])}
    if "fft" not in kind:
        keys |= {"type": operator.index(arguments["type"])}
        keys |= {"orthogonalize": arguments["orthogonalize"]}
        if not 1 <= keys["type"] <= 4 or type(keys["orthogonalize"]) not in (bool, type(None)):
            return None
    return _work(Transform(kind, lengths, keys, x.dtype.char not in "efF", False), x)
