"""The module's functions, which use a default client that is made on first use."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _client, _pool
from ._client import Client
from ._device import transforms
from ._device.array import DeviceArray
from ._dispatcher import Request
from ._pieces import Piece
from ._plans import Resident
from ._spec import Array
from ._stream import StreamResult

_implicit: list[Client] = []
_chosen: list[Client] = []


def default_client() -> Client:
    """The client of the module's functions."""
    latest = _chosen[-1:] or _implicit
    if latest:
        return latest[0]
    made = Client()
    with _pool.lock:
        if not _implicit:
            _implicit.append(made)
    return _implicit[0]


def run_warm(x: object, arguments: object) -> Any:
    """See Dispatcher.run_warm. It never connects."""
    for client in _chosen[-1:] or _implicit:
        if dispatcher := client._dispatcher:
            return dispatcher.run_warm(x, arguments)
    return None


def default_pool() -> _pool.Pool:
    return default_client()._connected().pool


@contextlib.contextmanager
def using(client: Client) -> Iterator[Client]:
    """Makes `client` the default of all threads, for the length of the block."""
    _chosen.append(client)
    try:
        yield client
    finally:
        with _pool.lock:
            del _chosen[max(i for i, chosen in enumerate(_chosen) if chosen is client)]


def run(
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
    """Runs one job and gives its result. See Client.run."""
    request = Request(x, transform, iq, out, priority, deadline, as_dtype, keys)
    # Device arrays know their client, which need not be the default.
    if evaluator := transforms.evaluator_for(request):
        return transforms.run(evaluator, request)
    return default_client()._connected().run(request)


def submit(x: ArrayLike, transform: str, **options: Any) -> Future[Array]:
    """Starts a job, with the arguments of run()."""
    return default_client().submit(x, transform, **options)


async def run_async(x: ArrayLike, transform: str, **options: Any) -> Array:
    """Like run(), without blocking the event loop."""
    return await _client.run_async(lambda: submit(x, transform, **options))


def empty(shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike = np.float64) -> Array:
    """Like numpy.empty, in shared memory, which the daemon reads and writes where it lies."""
    return default_client().empty(shape, dtype)


def to_device(x: ArrayLike, dtype: DTypeLike | None = None) -> DeviceArray:
    """Uploads `x`, converted to `dtype` if that is given, as an array that stays there."""
    return default_client().to_device(x, dtype)


def zeros(
    shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike = np.float64
) -> DeviceArray:
    """Like numpy.zeros, as a device array."""
    return default_client().zeros(shape, dtype)


def resident(array: ArrayLike, *, iq: bool = False, wait: bool = True) -> Resident:
    """Uploads an array for `filter=`, `window=` or `tuning=`. See Client.resident."""
    return default_client().resident(array, iq=iq, wait=wait)


def stream(pieces: Iterable[Piece], transform: str, **options: Any) -> Iterator[StreamResult]:
    """Transforms a signal that comes in pieces, and flushes at its end. See Client.stream."""
    return default_client().stream(pieces, transform, **options)


def status() -> dict[str, Any]:
    """The daemon's status, as `fftctl status --json` prints it."""
    return default_client().status()
