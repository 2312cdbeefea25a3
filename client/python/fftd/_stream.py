"""A stream as an iterator."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from ctypes import c_uint64, sizeof
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native, _spec, _stored
from ._dispatcher import Dispatcher
from ._errors import Error, GapError, InvalidError, check
from ._jobs import Job
from ._link import Handle
from ._native import lib
from ._pieces import END, ListedSource, Lost, Piece, Replace, Source, ThreadedSource
from ._spec import Array, Shape

_LOSSES = ("stopping", "device_lost", "disconnected")
# One each for the upload, the compute and the download, and one on its way.
_USUAL_IN_FLIGHT = 4
_MOST_IN_FLIGHT = 1024


class StreamResult(NamedTuple):
    """`values` covers the samples from index `first`. `frames` are in a reduction's last row."""

    first: int
    values: Array
    frames: int


class Options(NamedTuple):
    transform: str
    iq: bool
    priority: int
    as_dtype: DTypeLike | None
    on_gap: Callable[[GapError], object] | None
    first: int
    in_flight: int | None
    keys: Mapping[str, Any]


def _stream_axis(rank: int, keys: Mapping[str, Any]) -> int:
    if keys.get("reduce") not in (None, "none") and not keys.get("frame"):
        return 0
    axes = np.ravel(-1 if keys.get("axes") is None else keys["axes"])
    # The library refuses an axis that is out of range.
    return (int(axes[0]) - bool(keys.get("overlap_add"))) % rank


def _long_enough(keys: Mapping[str, Any]) -> int:
    """A size of the stream's axis that has enough samples for any key, in whole packets."""
    size = int(max((keys.get("frame") or 0) * (keys.get("taps") or 1), 1 << 20))
    return size + -size % (8 * int(keys.get("packet") or 1))


def _refuse_gap(gap: GapError) -> None:
    raise gap


class _Stream:
    """An open stream, with its pieces in flight."""

    def __init__(
        self, dispatcher: Dispatcher, dtype: np.dtype[Any], shape: Shape, options: Options
    ) -> None:
        self._dispatcher, self._dtype, self._options = dispatcher, dtype, options
        keys, plans = options.keys, dispatcher.plans
        self._name, sizes = _stored.describe(dtype, shape, options.iq, keys)
        self._axis = axis = _stream_axis(len(sizes), keys)
        self._channels = sizes[:axis] + sizes[axis + 1 :]
        self._handle = Handle(dispatcher.link, lib.fftd_stream_close)
        self.in_flight: deque[tuple[Job, Array]] = deque()  # each with the room for its result
        wait = (options.in_flight or 1) == 1
        opening = _native.StreamOptions(
            sizeof(_native.StreamOptions), first=options.first, flags=0 if wait else _native.NO_WAIT
        )

        def open_with(size: int) -> _native.Spec:
            whole = (*sizes[:axis], size, *sizes[axis + 1 :])
            spec = plans.spec(options.transform, self._name, whole, keys, wait)
            plans.create(self._handle, lib.fftd_stream_open_with, spec, opening, wait=wait)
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
        link = self._dispatcher.link.peek()
        while link and self.in_flight:
            self._dispatcher.jobs.abandon(self.in_flight.popleft()[0])
        del self._handle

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

    def _count(self, array: Array, dtype: np.dtype[Any]) -> int:
        if dtype != self._dtype:
            raise TypeError(f"a piece is {dtype}, but the first was {self._dtype}")
        axis, options = self._axis, self._options
        shape = _stored.describe(dtype, array.shape, options.iq, options.keys)[1]
        if len(shape) <= axis or shape[:axis] + shape[axis + 1 :] != self._channels:
            raise InvalidError(
                f"a piece has shape {shape}, but may differ from the first only along axis {axis}"
            )
        return shape[axis]

    def _send(self, order: _native.Piece, source: Array | None, room: Array) -> None:
        jobs, job = self._dispatcher.jobs, Job(source, room)
        self.in_flight.append((job, room))  # first, so that close() finds it after Ctrl-C
        try:
            jobs.send(job, lib.fftd_stream_push, self._handle.pointer, order)
        except Error:
            self.in_flight.pop()
            jobs.abandon(job)
            raise

    def push(
        self,
        samples: tuple[Array, np.dtype[Any]] | None,
        replaced: Mapping[str, Any],
        lost: int = 0,
        flags: int = 0,
    ) -> None:
        dispatcher, source = self._dispatcher, None
        order = _native.Piece(
            sizeof(_native.Piece),
            lost=lost,
            flags=flags | _native.NO_WAIT,
            priority=self._options.priority,
        )
        if samples:
            order.count = self._count(*samples)
            source, order.input = dispatcher.place(*samples, is_held_still=True)
        handles = dispatcher.plans.replacements(replaced, self._name) if replaced else {}
        for member, handle in handles.items():
            setattr(order, member, handle.pointer)
        room, order.output = self._room(order.count)
        try:
            self._send(order, source, room)
        except Error as error:
            if source is None or not dispatcher.may_be_too_large(error):
                raise
            source, order.input = dispatcher.place(source, self._dtype, is_held_still=False)
            self._send(order, source, room)

    def oldest_results(self) -> Iterator[StreamResult]:
        job, room = self.in_flight[0]
        self._dispatcher.jobs.wait(job)
        self.in_flight.popleft()
        outcome, error, on_gap = job.outcome, job.error, self._options.on_gap or _refuse_gap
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


class _Feeder:
    """Opens the stream at the first samples, and turns what the source gives into pushes."""

    def __init__(self, dispatcher: Dispatcher, options: Options) -> None:
        self._dispatcher, self._options = dispatcher, options
        self.stream: _Stream | None = None
        self._lost = 0
        self._replaced: dict[str, Any] = {}

    def feed(self, piece: Any) -> None:
        options, samples = self._options, None
        if isinstance(piece, Replace):
            self._replaced |= piece._arrays
        elif isinstance(piece, Lost):
            self._lost += piece.count
        elif piece is not END:
            array, dtype = samples = _stored.samples(piece, options.as_dtype, options.keys)
            self.stream = self.stream or _Stream(self._dispatcher, dtype, array.shape, options)
        if self.stream and self._lost:
            self.stream.push(None, self._replaced, lost=self._lost)
            self._lost, self._replaced = 0, {}
        if self.stream and (samples or piece is END):
            self.stream.push(samples, self._replaced, flags=0 if samples else _native.FLUSH)
            self._replaced = {}


def _results(feeder: _Feeder, source: Source, most_in_flight: int) -> Iterator[StreamResult]:
    piece = None
    failures: list[Exception] = []  # not a variable, which its traceback would keep in a cycle
    try:
        while True:
            stream, has_ended = feeder.stream, piece is END or failures
            if (
                stream
                and stream.in_flight
                and (has_ended or len(stream.in_flight) >= most_in_flight or not source.is_ready())
            ):
                yield from stream.oldest_results()
            elif has_ended:
                break
            else:
                try:
                    feeder.feed(piece := source.take())
                except Exception as error:  # it waits for the results of earlier pieces
                    failures.append(error)
        if failures:
            raise failures.pop()
    finally:
        source.close()
        if feeder.stream:
            feeder.stream.close()


def results(
    dispatcher: Dispatcher, pieces: Iterable[Piece], options: Options
) -> Iterator[StreamResult]:
    """Checks the options at once, and not at the first piece."""
    _spec.check_keys(options.keys)
    if not 0 <= _spec.integer("first", options.first) <= 1 << 62:
        raise InvalidError(f"first: {options.first} is not an index from 0 to 2^62")
    is_chosen = options.in_flight is not None
    most = _spec.integer("in_flight", options.in_flight) if is_chosen else _USUAL_IN_FLIGHT
    if not 1 <= most <= _MOST_IN_FLIGHT:
        raise InvalidError(f"in_flight: must be from 1 to {_MOST_IN_FLIGHT}, not {most}")

    def copy(piece: ArrayLike) -> Array:
        return dispatcher.place_copy(*_stored.samples(piece, options.as_dtype, options.keys))[0]

    source: Source
    if type(pieces) in (list, tuple, np.ndarray, np.memmap):
        source = ListedSource(pieces, are_left_alone=is_chosen)
    elif is_chosen and most > 1:
        source = ThreadedSource(pieces, most, copy, dispatcher.link.get)
    else:
        source = Source(pieces)
    return _results(_Feeder(dispatcher, options), source, most)
