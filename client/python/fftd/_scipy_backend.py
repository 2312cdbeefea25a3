"""Decides who answers a call that SciPy gives the backend."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import fftd

from . import _core
from ._default import default_client
from ._fft_arguments import is_long_double
from ._offload import rule
from ._offload.names import SCIPY_TRANSFORMS
from ._offload.stand_in import small_call_test, stand_in
from ._offload.transforms import differs_from_scipy
from ._offload.work import is_on_cpu
from ._spec import OnDevice, anywhere

Method = Callable[..., object]

_SMALL_CALL_TESTS = {name: small_call_test(name) for name in SCIPY_TRANSFORMS}
# An array with one of these may live on a device or be lazy, and expects a result of its own kind.
_ARRAY_PROTOCOLS = (
    "__array_function__",
    "__array_namespace__",
    "__cuda_array_interface__",
    "__dlpack__",
)


def dispatch(method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    is_small = _SMALL_CALL_TESTS.get(method.__name__)
    is_plain = is_small and is_small(args, kwargs) and args[0].dtype.char not in "gG"
    if is_plain and rule.mode() == _core.OFFLOAD_AUTO and kwargs.get("plan") is None:
        default_client()  # raises if there is no daemon, however small the call is
        _core.offload_count(_core.OFFLOAD_SMALL)
        return _scipys_own()(method, args, kwargs)
    return _dispatch_any(method, args, kwargs)


def _dispatch_any(method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    x, name, mode = args[0] if args else kwargs.get("x"), method.__name__, rule.mode()
    if is_on_cpu.get():
        return _by_others(method, args, kwargs)
    if name not in SCIPY_TRANSFORMS or _is_foreign(x) or kwargs.get("plan") is not None:
        return _hand_back(method, args, kwargs)
    if type(x) is not np.ndarray or not args:
        x = anywhere(x)
        args, kwargs = (x, *args[1:]), {k: v for k, v in kwargs.items() if args or k != "x"}
    if isinstance(x, OnDevice):  # which SciPy itself would fetch
        return getattr(fftd.fft, name)(*args, **kwargs)
    if is_long_double(x.dtype):
        return _hand_back(method, args, kwargs)

    if mode == _core.OFFLOAD_AUTO:
        default_client()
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
def _scipys_own() -> Callable[..., object]:
    """To ask SciPy again, with this backend left out, would cost as much as a small transform."""
    import scipy.fft

    own = getattr(getattr(scipy.fft, "_backend", None), "_ScipyBackend", None)
    return own.__ua_function__ if own else _by_others


@functools.cache
def _by_the_rule(method: Method) -> Method:
    import scipy.fft

    @functools.wraps(method)
    def on_cpu(*args: Any, **kwargs: Any) -> object:
        return _scipys_own()(method, args, kwargs)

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
