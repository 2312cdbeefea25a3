"""A function that takes the place of one of NumPy's or SciPy's, and leaves no trace of itself."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

from numpy import ndarray

from .. import _core
from . import names, rule

Function = TypeVar("Function", bound=Callable[..., Any])

# `warnings` passes over the frames of a file whose name has these two words. So a library's warning
# still names the program's line, and the filters that go by that line still apply.
_UNSEEN_FILE = "<fftd, passed over like importlib._bootstrap>"
_WIDEST_PAIR = 32  # the bytes of a sample and its result


def unseen(function: Function) -> Function:
    """For each function that stands between the program and the library's own."""
    function.__code__ = function.__code__.replace(co_filename=_UNSEEN_FILE)
    return function


def _drop_unseen_frames(error: BaseException) -> None:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename == _UNSEEN_FILE:
        trace = trace.tb_next
    error.__traceback__ = trace


def _enlarging_argument(name: str) -> tuple[int, str]:
    """The place and name of the one that can make a large call of a small first array."""
    if name in names.CONVOLUTIONS:
        return 1, "in2"
    if name in names.SPECTRA:
        return 5 + (name in ("csd", "coherence")), "nfft"
    if name in names.SIGNALS:
        return 1, {"hilbert": "N", "upfirdn": "x", "resample_poly": "up"}[name]
    return 1 if "fft" in name else 2, "n" if name == names.kind_of(name) else "s"


def _points(value: Any) -> float:
    if type(value) is ndarray and value.dtype.kind in "fc":
        return value.size
    try:
        is_short = type(value) in (list, tuple) and len(value) <= 8
        return abs(int(math.prod(value) if is_short else value))
    except (TypeError, ValueError, OverflowError):
        return math.inf


def small_call_test(name: str) -> Callable[[tuple[Any, ...], dict[str, Any]], bool]:
    """A test that costs next to nothing, and is true only for small arrays and small lengths."""
    limit = _core.OFFLOAD_SMALL_BYTES // _WIDEST_PAIR
    place, keyword = _enlarging_argument(name)

    def is_small(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        if not args or type(args[0]) is not ndarray or args[0].size >= limit:
            return False
        more = args[place] if len(args) > place else kwargs.get(keyword)
        return more is None or (more if type(more) is int else _points(more)) < limit

    return is_small


def stand_in(
    library: str,
    original: Callable[..., Any],
    get_workers: Callable[[], int] = lambda: 1,
    *,
    is_backend: bool = False,
) -> Callable[..., Any]:
    """`get_workers` gives the threads that the library would use, or 0 to leave all calls to it."""
    is_auto, is_small = rule.mode() == _core.OFFLOAD_AUTO, small_call_test(original.__name__)
    count, small = _core.offload_count, _core.OFFLOAD_SMALL

    @functools.cache
    def route() -> Callable[..., Any]:
        try:
            from .router import Router
        except ImportError:  # as while Python exits
            return unseen(lambda args, kwargs: original(*args, **kwargs))
        return Router(library, original, get_workers, is_backend).call

    @functools.wraps(original)
    @unseen
    def serve(*args: Any, **kwargs: Any) -> Any:
        try:
            if is_auto and is_small(args, kwargs):
                count(small)
                return original(*args, **kwargs)
            return route()(args, kwargs)
        except BaseException as error:
            _drop_unseen_frames(error)
            raise

    return serve
