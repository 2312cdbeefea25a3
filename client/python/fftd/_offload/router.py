"""Sends a call where the rule says, and tells the rule how long it took."""

import contextlib
import inspect
import sys
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any

import numpy as np

from .. import _core, _threads
from . import names, rule, transforms
from .connection import Connection, absence
from .stand_in import unseen
from .work import Arguments, Work, is_on_cpu

_PLAIN = {int, float, str, bool, type(None)}
_ARRAYS = (np.ndarray, np.memmap)
_MOST_ITEMS = 8  # in a list of sizes or axes
_MOST_KNOWN = 1024

_launchers = Connection()


def _reader(library: str, name: str) -> Callable[[str, Arguments], Work | None]:
    if name in names.SPECTRA:
        from . import spectra

        return spectra.read
    if name in names.SIGNALS:
        from . import filters

        return filters.read
    return transforms.for_numpy if library == "numpy.fft" else transforms.for_scipy


def _describe(value: Any) -> object:
    """All of an argument but an array's samples. It has the type, since 2.0 is no axis but 2 is."""
    kind = type(value)
    if kind in _PLAIN:
        return kind, value
    if kind in _ARRAYS:
        may_be_sizes = value.size <= _MOST_ITEMS and value.dtype.kind not in "fc"
        return value.dtype, value.shape, value.strides, may_be_sizes and value.tobytes()
    if kind in (tuple, list, range) and len(value) <= _MOST_ITEMS:
        return kind, *map(_describe, value)
    if isinstance(value, np.number | np.bool_):
        return kind, value
    raise TypeError


def _dummy(value: Any) -> Any:
    """For a warm-up, which must neither write to the program's arrays nor keep them."""
    if type(value) not in _ARRAYS:
        return value
    return (
        np.array(value)
        if value.nbytes < _core.OFFLOAD_SMALL_BYTES
        else np.zeros(value.shape, value.dtype)
    )


class Router:
    """That of one function.

    The SciPy backend's uses the default client, and raises if the daemon is gone.
    """

    def __init__(
        self,
        library: str,
        original: Callable[..., Any],
        get_workers: Callable[[], int],
        is_backend: bool,
    ) -> None:
        self._library, self._original, self._name = library, original, original.__name__
        self._get_workers, self._is_backend = get_workers, is_backend
        self._signature = inspect.signature(original)
        parameters = self._signature.parameters
        self._names = tuple(parameters)
        self._defaults = {name: each.default for name, each in parameters.items()}
        # Converting a list costs more than its transform, and the library would do it again.
        self._takes_lists = rule.mode() == _core.OFFLOAD_ALWAYS and library != "scipy.signal"
        self._known: dict[object, tuple[int, Work | None]] = {}

    @unseen
    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if is_on_cpu.get():
            return self._original(*args, **kwargs)
        samples, key, work = self._look_up(args, kwargs)
        route = _core.OFFLOAD_BYPASS
        if work is None:
            _core.offload_count(_core.OFFLOAD_UNSUPPORTED)
        else:
            route = _core.offload_choose(key, work.size)
            if route == _core.OFFLOAD_DAEMON:
                result = self._on_daemon(key, work, self._by_name(samples, kwargs))
                if result is not None:
                    return result
                route = _core.OFFLOAD_BYPASS
            elif route == _core.OFFLOAD_WARM:
                self._start_warming(key, work, self._by_name(samples, kwargs))

        token, start = is_on_cpu.set(True), perf_counter_ns()
        try:
            return self._original(*args, **kwargs)
        finally:
            is_on_cpu.reset(token)
            if route != _core.OFFLOAD_BYPASS:
                _core.offload_record(key, _core.OFFLOAD_CPU, perf_counter_ns() - start)

    def _by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        return self._defaults | dict(zip(self._names, args, strict=False)) | kwargs

    def _look_up(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], int, Work | None]:
        """The arguments with a list made an array, the rule's key, and the work if it is served."""
        try:
            if self._takes_lists and args and type(args[0]) in (list, tuple):
                args = (np.asarray(args[0]), *args[1:])
            workers = self._get_workers()
            call = (workers, *map(_describe, args), *kwargs, *map(_describe, kwargs.values()))
        except (TypeError, ValueError):
            return args, 0, None
        known = self._known.get(call)
        if known is None:
            work = None
            # Whatever is wrong with the call, the library will say so in its own words.
            with contextlib.suppress(Exception):
                self._signature.bind(*args, **kwargs)
                arguments = self._by_name(args, kwargs)
                if workers and type(arguments[self._names[0]]) in _ARRAYS:
                    work = _reader(self._library, self._name)(self._name, arguments)
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            key = hash(repr((self._library, self._name, call)))  # as numbers, -1 and -2 collide
            known = self._known[call] = key, work
        return args, *known

    def _run(self, work: Work, arguments: Arguments) -> Any:
        return work.compute(_launchers.runner(self._is_backend), arguments)

    def _fail(self, key: int, route: int, error: BaseException | None) -> bool:
        """Tells the rule, and returns whether the daemon is gone."""
        cause = absence(error)
        if cause and not self._is_backend:
            _launchers.drop()
        _core.offload_failed(key, route, None if self._is_backend else cause)
        return bool(cause)

    def _on_daemon(self, key: int, work: Work, arguments: Arguments) -> Any:
        start = perf_counter_ns()
        try:
            result = self._run(work, arguments)
        except BaseException as error:
            is_gone = self._fail(key, _core.OFFLOAD_DAEMON, error)
            if (is_gone and self._is_backend) or not isinstance(error, Exception):
                raise
            return None
        if result is None:
            self._fail(key, _core.OFFLOAD_DAEMON, None)
        else:
            _core.offload_record(key, _core.OFFLOAD_DAEMON, perf_counter_ns() - start)
        return result

    def _start_warming(self, key: int, work: Work, arguments: Arguments) -> None:
        """Runs the call on dummies, which leaves its plans, tables and buffers ready."""
        made = {id(value): _dummy(value) for value in arguments.values()}  # csd asks if `y is x`
        dummies = {name: made[id(value)] for name, value in arguments.items()}

        def warm() -> None:
            try:
                self._run(work, dummies)
            except Exception as error:
                self._fail(key, _core.OFFLOAD_WARM, error)
            else:
                _core.offload_warmed(key)

        try:
            # On this thread: a fork in the middle of another's import would leave its lock held.
            from . import jobs  # noqa: F401
        except Exception as error:
            self._fail(key, _core.OFFLOAD_WARM, error)
            return
        if sys.is_finalizing() or not _threads.start(warm):
            self._fail(key, _core.OFFLOAD_WARM, None)
