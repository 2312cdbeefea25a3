"""Sends scipy.fft's transforms to the daemon: `scipy.fft.set_backend(fftd.scipy_backend)`."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import fft
from ._fft_arguments import is_long_double
from ._spec import OnDevice, anywhere

__ua_domain__ = "numpy.scipy.fft"

# An array with one of these may live on a device or be lazy, and expects a result of its own kind.
_ARRAY_PROTOCOLS = (
    "__array_function__",
    "__array_namespace__",
    "__cuda_array_interface__",
    "__dlpack__",
)


def __ua_function__(
    method: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> object:
    x = args[0] if args else kwargs.get("x")
    if method.__name__ in fft.__all__ and kwargs.get("plan") is None and not _is_foreign(x):
        samples = anywhere(x)
        # SciPy itself would fetch a device array.
        if isinstance(x, OnDevice) or not (
            is_long_double(samples.dtype) or _differs_from_scipy(method, args, kwargs)
        ):
            options = {key: value for key, value in kwargs.items() if args or key != "x"}
            return getattr(fft, method.__name__)(samples, *args[1:], **options)
    return _hand_back(method, args, kwargs)


def _is_foreign(x: object) -> bool:
    if isinstance(x, np.ndarray | np.generic | OnDevice):
        return False
    return any(hasattr(type(x), protocol) for protocol in _ARRAY_PROTOCOLS)


@functools.cache
def _has_orthogonal_dst() -> bool:
    """Older SciPys weigh a DST's first point, where the last would make it orthogonal."""
    import scipy.fft

    with scipy.fft.set_backend("scipy", only=True):
        return bool(np.isclose(scipy.fft.dst([1.0, 1.0], norm="ortho")[0], np.sqrt(2)))


def _differs_from_scipy(
    method: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> bool:
    if "dst" not in method.__name__ or _has_orthogonal_dst():
        return False
    given = inspect.signature(getattr(fft, method.__name__)).bind(*args, **kwargs).arguments
    may_weigh = given.get("norm") == "ortho" or bool(given.get("orthogonalize"))
    return may_weigh and given.get("type", 2) in (2, 3)


def _hand_back(
    method: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> object:
    """Returning NotImplemented would not do: a global backend takes the place of SciPy's own."""
    import scipy.fft

    with scipy.fft.skip_backend(sys.modules[__name__]):
        # The user's other backends come first.
        with contextlib.suppress(NotImplementedError):
            return method(*args, **kwargs)
        with scipy.fft.set_backend("scipy"):
            return method(*args, **kwargs)
