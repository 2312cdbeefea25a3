"""Replaces the functions of numpy.fft, scipy.fft and scipy.signal with their stand-ins.

This may run in the middle of `import numpy`, so it leaves all that it can to the first large call.
"""

import functools
import sys
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any

from .._offload import names
from .._offload.stand_in import stand_in, unseen

Function = Callable[..., Any]

# Those that the program has given scipy.fft. It then gets what it asked for.
_backends: list[object] = []


class _Multimethod(functools.partial[Any]):
    """Equals the function that it stands in for, by which SciPy's backends look a call up."""

    __wrapped__: Function
    __qualname__: str

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def _for_numpy(original: Any) -> Function:
    # Other kinds of array compare the function that calls their __array_function__ with
    # numpy.fft's. So the stand-in goes beneath NumPy's dispatch, and that is made anew.
    inner = getattr(original, "_implementation", None)
    private = getattr(inner, "__globals__", {})
    has_one_axis = original.__name__[-1] not in "2n"
    relevant = private.get("_fft_dispatcher" if has_one_axis else "_fftn_dispatcher")
    if not (inner and relevant and "array_function_dispatch" in private):
        return stand_in("numpy.fft", original)
    made = private["array_function_dispatch"](relevant, verify=False)(stand_in("numpy.fft", inner))
    vars(made).pop("__signature__", None)  # which has the wrong defaults
    return functools.update_wrapper(made, inner, ("__doc__",), ())


def _for_scipy(library: str, original: Function) -> Function:
    get_workers = sys.modules["scipy.fft"].get_workers
    return stand_in(library, original, lambda: 0 if _backends else get_workers())


def _for_scipy_fft(original: Function) -> Function:
    return functools.update_wrapper(_Multimethod(_for_scipy("scipy.fft", original)), original)


def _noting_backend(original: Function) -> Function:
    @functools.wraps(original)
    @unseen
    def choose(backend: object, *args: object, **kwargs: object) -> object:
        if backend != "scipy":
            _backends[:] = [backend]
        return original(backend, *args, **kwargs)

    return choose


_MAKERS: dict[str, dict[str, Callable[[Function], Function]]] = {
    "numpy.fft": dict.fromkeys(names.NUMPY_TRANSFORMS, _for_numpy),
    "scipy.fft": dict.fromkeys(names.SCIPY_TRANSFORMS, _for_scipy_fft)
    | dict.fromkeys(("set_backend", "set_global_backend", "register_backend"), _noting_backend),
    "scipy.signal": dict.fromkeys(names.SIGNALS, functools.partial(_for_scipy, "scipy.signal")),
}


def apply(module: ModuleType) -> None:
    for name, make in _MAKERS[module.__name__].items():
        original = getattr(module, name, None)
        if original is None or hasattr(original, "_is_from_fftd"):
            continue
        replacement = make(original)
        vars(replacement)["_is_from_fftd"] = True
        # Pickle looks a function up in the module that it names.
        for home in (module, sys.modules.get(original.__module__)):
            if getattr(home, name, None) is original:
                setattr(home, name, replacement)
