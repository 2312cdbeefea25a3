"""A stream as an iterator."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from ctypes import c_uint64, sizeof
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native, _spec
from ._dispatcher import Dispatcher
from ._errors import Error, GapError, InvalidError, check
from ._jobs import Job
from ._link import Handle
from ._native import lib
from ._spec import Array, Shape

_LOSSES = ("stopping", "device_lost", "disconnected")


class StreamResult(NamedTuple):
    """`values` covers the samples from index `first`. `frames` are in a reduction's last row."""

    first: int
    values: Array
    frames: int


@dataclass(frozen=True)
class Lost:
    """Stands among a stream's pieces for `count` samples that are missing."""

    count: int

    def __post_init__(self) -> None:
        if not 0 <= operator.index(self.count) < 1 << 62:
            raise InvalidError(f"count: {self.count} is not a number of samples")


def _stream_axis(rank: int, keys: Mapping[str, Any]) -> int:
    if keys.get("reduce") not in (None, "none") and not keys.get("frame"):
        return 0
    axes = np.ravel(-1 if keys.get("axes") is None else keys["axes"])
    # The library refuses an axis that is out of range.
    return int(axes[0]) % rank


def _long_enough(keys: Mapping[str, Any]) -> int:
    """A size of the stream's axis at which no key is refused for want of samples."""
    return int(max((keys.get("frame") or 0) * (keys.get("taps") or 1), 1 << 20))


class _Stream:
    def __init__(
        self,
        dispatcher: Dispatcher,
        transform: str,
        dtype: np.dtype[Any],
        shape: Shape,
        iq: bool,
        keys: Mapping[str, Any],
    ) -> None:
        self._dispatcher, self._dtype = dispatcher, dtype
        name, sizes = _spec.describe(dtype, shape, iq)
        self._axis = axis = _stream_axis(len(sizes), keys)
        self._channels = shape[:axis] + shape[axis + 1 :]
        self._handle = Handle(dispatcher.link, lib.fftd_stream_close)

        def open_with(size: int) -> _native.Spec:
            whole = (*sizes[:axis], size, *sizes[axis + 1 :])
            spec = dispatcher.plans.spec(transform, name, whole, keys)
            dispatcher.plans.create(self._handle, lib.fftd_stream_open, spec)
            return spec

        try:
            spec = open_with(0)
        except InvalidError:
            # The parser takes a spec that is no valid stream for a job, and refuses its size of 0.
            # With another size, the library gets as far as the real cause.
            try:
                open_with(_long_enough(keys))
            except InvalidError as cause:
                raise cause from None
            raise
        self._empty_shape, self._result_dtype = _spec.result_of(spec)

    def close(self) -> None:
        del self._handle

    def place(self, array: Array, dtype: np.dtype[Any]) -> tuple[Array, int, int]:
        """A piece as the library reads it, its address, and its count of samples."""
        shape, axis = array.shape, self._axis
        if dtype != self._dtype:
            raise TypeError(f"a piece is {dtype}, but the first was {self._dtype}")
        if len(shape) <= axis or shape[:axis] + shape[axis + 1 :] != self._channels:
            raise InvalidError(
                f"a piece has shape {shape}, but may differ from the first only along axis {axis}"
            )
        return *self._dispatcher.place(array, dtype, is_held_still=True), shape[axis]

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        link = self._dispatcher.link.get()
        try:
            check(function(self._handle.pointer, *arguments))
        finally:
            del link  # a traceback must not keep it open

    def _room(self, count: int) -> tuple[Array, int]:
        size = c_uint64()
        self._call(lib.fftd_stream_bytes, count, size)
        dtype = self._result_dtype
        return self._dispatcher.pool.array((size.value // dtype.itemsize,), dtype)

    def _result(self, room: Array, outcome: _native.Outcome) -> StreamResult:
        shape = tuple(size or outcome.count for size in self._empty_shape)
        values = room[: math.prod(shape)].reshape(shape)
        if 2 * values.size < room.size:
            values = values.copy()  # or each result that is kept would hold all its room
        return StreamResult(outcome.first, values, outcome.frames)

    def _run(self, order: _native.Piece, source: Array | None, room: Array) -> Job:
        dispatcher, job = self._dispatcher, Job(source, room)
        try:
            dispatcher.jobs.run(job, lib.fftd_stream_push, self._handle.pointer, order)
        except Error as error:
            if source is None or not dispatcher.may_be_too_large(error):
                raise
            source, order.input = dispatcher.place(source, self._dtype, is_held_still=False)
            job = Job(source, room)
            dispatcher.jobs.run(job, lib.fftd_stream_push, self._handle.pointer, order)
        return job

    def push(
        self, order: _native.Piece, source: Array | None, on_gap: Callable[[GapError], object]
    ) -> Iterator[StreamResult]:
        room, order.output = self._room(order.count)
        order.flags |= _native.NO_WAIT
        job = self._run(order, source, room)
        outcome, error = job.outcome, job.error
        if error and error.code not in _LOSSES:
            raise error
        if outcome.interrupted:
            rest, address = self._room(0)
            flushed = _native.Outcome(sizeof(_native.Outcome))
            self._call(lib.fftd_stream_rest, address, flushed)
            if flushed.count:
                yield self._result(rest, flushed)
            first, count = outcome.gap_first, outcome.gap_count
            on_gap(
                GapError(
                    f"the daemon was lost, so the stream starts afresh, and the {count} samples "
                    f"from index {first} get no result; pass on_gap to go on after a gap",
                    first,
                    count,
                )
            )
        if outcome.count:
            yield self._result(room, outcome)


def _refuse_gap(gap: GapError) -> None:
    raise gap


def results(
    dispatcher: Dispatcher,
    pieces: Iterable[ArrayLike | Lost],
    transform: str,
    iq: bool,
    priority: int,
    as_dtype: DTypeLike | None,
    on_gap: Callable[[GapError], object] | None,
    keys: Mapping[str, Any],
) -> Iterator[StreamResult]:
    stream = None
    lost = 0

    def push(to: _Stream, source: Array | None = None, **members: int) -> Iterator[StreamResult]:
        order = _native.Piece(sizeof(_native.Piece), priority=priority, **members)
        return to.push(order, source, on_gap or _refuse_gap)

    try:
        for piece in pieces:
            if isinstance(piece, Lost):
                lost += piece.count
            else:
                array, dtype = _spec.samples(piece, as_dtype)
                stream = stream or _Stream(dispatcher, transform, dtype, array.shape, iq, keys)
            if stream and lost:
                yield from push(stream, lost=lost)
                lost = 0
            if stream and not isinstance(piece, Lost):
                source, address, count = stream.place(array, dtype)
                yield from push(stream, source, input=address, count=count)
        if stream:
            yield from push(stream, flags=_native.FLUSH)
    finally:
        if stream:
            stream.close()
