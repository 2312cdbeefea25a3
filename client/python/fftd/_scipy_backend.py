"""Decides who answers a call that SciPy gives the backend."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import fftd

from . import _core
from ._fft_arguments import is_long_double
from ._offload import rule
from ._offload.names import SCIPY_TRANSFORMS
from ._offload.stand_in import stand_in
from ._offload.transforms import differs_from_scipy
from ._offload.work import is_on_cpu
from ._spec import OnDevice, anywhere

Method = Callable[..., object]

_TRANSFORMS = frozenset(SCIPY_TRANSFORMS)
# An array with one of these may live on a device or be lazy, and expects a result of its own kind.
_ARRAY_PROTOCOLS = (
    "__array_function__",
    "__array_namespace__",
    "__cuda_array_interface__",
    "__dlpack__",
)


def dispatch(method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    x, name = args[0] if args else kwargs.get("x"), method.__name__
    is_foreign = type(x) is not np.ndarray and _is_foreign(x)
    mode = rule.mode()
    if is_on_cpu.get():
        return _by_others(method, args, kwargs)
    if name not in _TRANSFORMS or is_foreign or kwargs.get("plan") is not None:
        return _hand_back(method, args, kwargs)
    if type(x) is not np.ndarray or not args:
        x = anywhere(x)
        args, kwargs = (x, *args[1:]), {k: v for k, v in kwargs.items() if args or k != "x"}
    if isinstance(x, OnDevice):  # which SciPy itself would fetch
        return getattr(fftd.fft, name)(*args, **kwargs)
    if is_long_double(x.dtype):
        return _hand_back(method, args, kwargs)

    if mode == _core.OFFLOAD_AUTO:
        fftd.default_client()  # raises if there is no daemon, however small the call is
        return _by_the_rule(method)(*args, **kwargs)
    if mode == _core.OFFLOAD_NEVER:
        _core.offload_count(_core.OFFLOAD_DISABLED)
        return _by_others(method, args, kwargs)
    function = getattr(fftd.fft, name)
    if "dst" in name:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        if differs_from_scipy(name, given):
            return _hand_back(method, args, kwargs)
    result = function(*args, **kwargs)
    has_job = x.size and result is not x  # which a transform along no axes gives back
    _core.offload_count(_core.OFFLOAD_FORCED if has_job else _core.OFFLOAD_SMALL)
    return result


def _is_foreign(x: object) -> bool:
    if isinstance(x, np.ndarray | np.generic | OnDevice):
        return False
    return any(hasattr(type(x), protocol) for protocol in _ARRAY_PROTOCOLS)


@functools.cache
def _by_the_rule(method: Method) -> Method:
    import scipy.fft

    # To ask SciPy again, with this backend left out, would cost as much as a small transform.
    own = getattr(getattr(scipy.fft, "_backend", None), "_ScipyBackend", None)
    answer = own.__ua_function__ if own else _by_others

    @functools.wraps(method)
    def on_cpu(*args: Any, **kwargs: Any) -> object:
        return answer(method, args, kwargs)

    return stand_in("scipy.fft", on_cpu, scipy.fft.get_workers, is_backend=True)


def _hand_back(method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    _core.offload_count(_core.OFFLOAD_UNSUPPORTED)
    return _by_others(method, args, kwargs)


def _by_others(method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """Returning NotImplemented would not do: a global backend takes the place of SciPy's own."""
    import scipy.fft

    with scipy.fft.skip_backend(fftd.scipy_backend):
        # The user's other backends come first.
        with contextlib.suppress(NotImplementedError):
            return method(*args, **kwargs)
        with scipy.fft.set_backend("scipy"):
            return method(*args, **kwargs)
