"""The public client."""

import asyncio
import contextlib
import math
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from ctypes import sizeof
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _fork, _native, _pool, _spec, _stream, _threads
from ._device import functions, transforms
from ._device.array import DeviceArray
from ._device.evaluator import Evaluator
from ._dispatcher import Dispatcher, Request, priority_number
from ._errors import GapError, InvalidError
from ._link import Link
from ._pieces import Piece
from ._plans import Resident
from ._spec import Array
from ._stream import StreamResult

_LONGEST_RECONNECT_S = 1e9
_LONGEST_SOCKET_PATH = 107
# Memory is saturated by then.
_MOST_COPY_THREADS = 8


def _text(what: str, value: str | os.PathLike[str] | None) -> bytes | None:
    text = None if value is None else os.fsencode(value)
    if text and b"\0" in text:
        raise InvalidError(f"{what}: holds a NUL character")
    return text


def _lasting(address: bytes | None) -> bytes | None:
    """A socket's path is made absolute where that fits, for a child that connects later."""
    if not address or b"://" in address:
        return address
    with contextlib.suppress(OSError):
        if len(path := os.path.join(os.getcwdb(), address)) <= _LONGEST_SOCKET_PATH:
            return path
    return address


def _program_name() -> str:
    script = os.path.basename(sys.argv[0]) if sys.argv else ""
    return "python" if script in ("", "-", "-c", "-m") else script


def _reconnect_ms(seconds: float) -> int:
    if not seconds >= 0:
        raise InvalidError(f"reconnect: must be 0 seconds or more, not {seconds!r}")
    if seconds > _LONGEST_RECONNECT_S:
        return _native.FOREVER
    return math.ceil(seconds * 1000) or _native.NO_RECONNECT


def _connection_count(connections: int | None) -> int:
    """The library takes 0 for its default, and judges how many are too many."""
    if connections is None:
        return 0
    if not 0 < operator.index(connections) < 1 << 31:
        raise InvalidError(f"connections: {connections} is not a usable number of connections")
    return operator.index(connections)


def _copy_thread_count(copy_threads: int | None) -> int:
    """The calling thread copies too, and the library judges how many are too many."""
    if copy_threads is None:
        return min(_MOST_COPY_THREADS, len(os.sched_getaffinity(0)) - 1)
    if not 0 <= operator.index(copy_threads) < 1 << 31:
        raise InvalidError(f"copy_threads: {copy_threads} is not a usable number of threads")
    return operator.index(copy_threads)


class Client:
    """A connection to a daemon, with its plans and its pool. Any threads may share it.

    `address` defaults to $FFTD_ADDRESS, else the user's socket, else the system's. `name` shows in
    the daemon's status. Requests wait `reconnect` seconds for a daemon that went away. At most
    `spare_bytes` of unused shared buffers are kept for later results. Up to `copy_threads` help to
    copy large ordinary arrays: by default 8, or one less than the cores.

    An address `tcp://host:port` needs a `token_file`, by default $FFTD_TOKEN_FILE. Its jobs spread
    over `connections`, by default 4.
    """

    __module__ = "fftd"

    def __init__(
        self,
        address: str | os.PathLike[str] | None = None,
        *,
        name: str | None = None,
        reconnect: float = 30.0,
        spare_bytes: int | None = None,
        token_file: str | os.PathLike[str] | None = None,
        connections: int | None = None,
        copy_threads: int | None = None,
    ) -> None:
        self.address = address
        token_path = _text("token_file", token_file)
        self._options = _native.Options(
            size=sizeof(_native.Options),
            address=_lasting(_text("address", address)),
            name=_text("name", _program_name() if name is None else name),
            reconnect_ms=_reconnect_ms(reconnect),
            # A forked child reads it again, perhaps from another folder.
            token_file=token_path and os.path.abspath(token_path),
            connections=_connection_count(connections),
            copy_threads=_copy_thread_count(copy_threads),
        )
        self._spare_bytes = (
            _pool.default_spare_bytes() if spare_bytes is None else operator.index(spare_bytes)
        )
        if self._spare_bytes < 0:
            raise InvalidError(f"spare_bytes: {spare_bytes} is negative")
        self._is_closed = False
        self._dispatcher: Dispatcher | None = None
        self._evaluator: Evaluator | None = None
        _fork.watch(self)
        self._connected()

    def _connected(self) -> Dispatcher:
        """A forked child connects anew here."""
        if dispatcher := self._dispatcher:
            return dispatcher
        if self._is_closed:
            raise InvalidError("the client is closed")
        made = Dispatcher(_threads.interruptibly(lambda: Link(self._options)), self._spare_bytes)
        with _pool.lock:
            self._dispatcher = self._dispatcher or made
            return self._dispatcher

    def _device(self) -> Evaluator:
        if evaluator := self._evaluator:
            return evaluator
        made = Evaluator(self._connected())
        with _pool.lock:
            self._evaluator = self._evaluator or made
            return self._evaluator

    def _forget_parent(self) -> None:
        self._dispatcher = self._evaluator = None

    def close(self) -> None:
        """Waits for unfinished futures, and disconnects. NumPy arrays stay valid."""
        self._is_closed = True
        dispatcher, self._dispatcher, self._evaluator = self._dispatcher, None, None
        if dispatcher:
            dispatcher.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def run(
        self,
        x: ArrayLike,
        transform: str,
        *,
        iq: bool = False,
        out: Array | None = None,
        priority: str = "normal",
        deadline: float | None = None,
        as_dtype: DTypeLike | None = None,
        **keys: Any,
    ) -> Array:
        """Runs one job: "fft", "ifft", "rfft", "irfft", "convolve" or "correlate".

        `keys` are the spec's, with `filter`, `window` and `tuning` as arrays or residents. With
        `iq`, the last axis holds real and imaginary parts. `as_dtype` converts `x` on its way in. A
        job that has not started within `deadline` seconds fails as "expired".

        With `dtype`, such as "ci4", `x` is the bytes of such samples. Its last axis then counts
        bytes, unless `shape` gives the samples' own.

        If `x`, `filter` or `out` is a device array, so is the result, and the call does not wait.
        """
        request = Request(x, transform, iq, out, priority, deadline, as_dtype, keys)
        if transforms.evaluator_for(request):
            return transforms.run(self._device(), request)
        return self._connected().run(request)

    def submit(
        self,
        x: ArrayLike,
        transform: str,
        *,
        iq: bool = False,
        out: Array | None = None,
        priority: str = "normal",
        deadline: float | None = None,
        as_dtype: DTypeLike | None = None,
        **keys: Any,
    ) -> Future[Array]:
        """Starts a job like run(). An `x` in shared memory must not change until it is done."""
        request = Request(x, transform, iq, out, priority, deadline, as_dtype, keys)
        return self._connected().submit(request)

    async def run_async(self, x: ArrayLike, transform: str, **options: Any) -> Array:
        """Like run(), without blocking the event loop."""
        return await run_async(lambda: self.submit(x, transform, **options))

    def empty(
        self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike = np.float64
    ) -> Array:
        """Like numpy.empty, in shared memory, which the daemon reads and writes where it lies."""
        sizes = _spec.sizes(shape)
        kind = np.dtype(dtype)
        if kind.kind not in "biufc":
            raise TypeError(f"dtype: shared memory holds numbers, and not {kind}")
        if any(size < 0 for size in sizes):
            raise InvalidError(f"shape: {sizes} has a negative size")
        return self._connected().pool.array(sizes, kind, must=True)[0]

    def to_device(self, x: ArrayLike, dtype: DTypeLike | None = None) -> DeviceArray:
        """Uploads `x`, converted to `dtype` if that is given, as an array that stays there."""
        return functions.to_device(self._device(), x, dtype)

    def zeros(
        self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike = np.float64
    ) -> DeviceArray:
        """Like numpy.zeros, as a device array."""
        return functions.zeros(self._device(), shape, dtype)

    def resident(self, array: ArrayLike, *, iq: bool = False, wait: bool = True) -> Resident:
        """Uploads a filter, a bank of them, a window or a tuning, for the key of that name.

        Without `wait` it returns at once, and a failure shows in the first job that needs it.
        """
        resident = Resident(array, iq=iq)
        self._connected().plans.upload(resident, wait)
        return resident

    def stream(
        self,
        pieces: Iterable[Piece],
        transform: str,
        *,
        iq: bool = False,
        priority: str = "normal",
        as_dtype: DTypeLike | None = None,
        on_gap: Callable[[GapError], object] | None = None,
        first: int = 0,
        in_flight: int | None = None,
        **keys: Any,
    ) -> Iterator[StreamResult]:
        """Transforms a signal that comes in pieces, from index `first`, and flushes at its end.

        With `in_flight` over 1, so many pieces are sent ahead of their results. Those of a list
        must then not change, and any other source is read and copied by a thread.

        If the daemon restarts, GapError is raised, or is passed to `on_gap` and the stream goes on.
        """
        options = _stream.Options(
            transform, iq, priority_number(priority), as_dtype, on_gap, first, in_flight, keys
        )
        return _stream.results(self._connected(), pieces, options)

    def status(self) -> dict[str, Any]:
        """The daemon's status, as `fftctl status --json` prints it."""
        return _threads.interruptibly(self._connected().link.status)


async def run_async(submit: Callable[[], Future[Array]]) -> Array:
    # Connecting, planning and copying can block, so a thread submits.
    submitting = asyncio.get_running_loop().run_in_executor(None, submit)
    try:
        return await asyncio.wrap_future(await asyncio.shield(submitting))
    except asyncio.CancelledError:
        # The caller gets its arrays back only once nothing uses them.
        with contextlib.suppress(Exception):
            future = await submitting
            if not future.cancel():
                await asyncio.wrap_future(future)
        raise
