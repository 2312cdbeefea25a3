"""The signatures of numpy.fft's transforms, and the choice between the daemon and NumPy."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, SupportsIndex, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

import fftd

from ._offload.jobs import run_transform
from ._offload.names import NUMPY_TRANSFORMS
from ._offload.stand_in import unseen
from ._offload.transforms import IS_NUMPY_2, read_numpy
from ._spec import Array

Function = TypeVar("Function", bound=Callable[..., Array])

# Taken now, since a program may put these very functions in their place.
_NUMPYS = {name: getattr(np.fft, name) for name in NUMPY_TRANSFORMS}


class OneAxis(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        out: Array | None = None,
    ) -> Array: ...


class ManyAxes(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = ...,
        norm: str | None = None,
        out: Array | None = None,
    ) -> Array: ...


def _on_daemon(name: str, a: Any, out: Array | None, options: dict[str, Any]) -> Array | None:
    ordinary = np.ndarray.__array_function__
    if getattr(type(a), "__array_function__", ordinary) is not ordinary:
        return None
    try:
        x = np.asarray(a)
        transform = read_numpy(name, {"a": x, **options})
    except (TypeError, ValueError, IndexError):
        return None
    return transform and run_transform(fftd.run, transform, x, out)


@unseen
def _transform(name: str, a: Any, out: Array | None, **options: Any) -> Array:
    result = _on_daemon(name, a, out, options)
    if result is not None:
        return result
    takes_out = IS_NUMPY_2 and out is not None
    result = cast(Array, _NUMPYS[name](a, **options, **({"out": out} if takes_out else {})))
    if out is None or result is out:
        return result
    # NumPy 1 has no `out`, and some of NumPy 2's functions ignore it.
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(
            f"output array has wrong shape: {out.shape}, for a result of {result.shape}"
        )
    np.copyto(out, result, "same_kind")
    return out


def _named(name: str, function: Function) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__module__ = "fftd.numpy_fft"
    function.__doc__ = f"numpy.fft.{name}, run by the daemon."
    return unseen(function)


def one_axis(name: str) -> OneAxis:
    def function(
        a: ArrayLike,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        out: Array | None = None,
    ) -> Array:
        return _transform(name, a, out, n=n, axis=axis, norm=norm)

    return _named(name, function)


def many_axes(name: str) -> ManyAxes:
    default_axes = (-2, -1) if name.endswith("2") else None

    def function(
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = default_axes,
        norm: str | None = None,
        out: Array | None = None,
    ) -> Array:
        return _transform(name, a, out, s=s, axes=axes, norm=norm)

    return _named(name, function)
