"""Rows of mean power spectra from a Dask array, however its chunks cut the frames and the rows.

A frame belongs to the chunk that it starts in, and only its end is fetched from later ones. A
chunk's frames make up to two jobs: those that go on with an earlier chunk's row, whose sum is sent
there, and those of the rows that start in it. So no task needs all the samples of a long row.
"""

import bisect
import dataclasses
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import ArrayLike

from ._dask_arrays import Key, Tasks, from_tasks, read_array, unshared
from ._default import default_pool
from ._signal_samples import Samples, read_samples
from ._signal_segments import Segments
from ._signal_window import window_keys
from ._spec import Array, float_type

_SUMS_PER_TASK = 16


def read_signal(
    x: ArrayLike, iq: bool, offset: float | None, gain: float
) -> tuple[da.Array, Samples]:
    """The array, and samples that only describe it."""
    raw, stand_in = read_array(x)
    samples = read_samples("x", stand_in, iq, offset, gain)
    if raw.size == 0:
        raise ValueError(f"x holds no samples: its shape is {raw.shape}")
    return raw.rechunk({raw.ndim - 1: 2}) if iq else raw, samples


def count_frames(samples: Samples, segments: Segments) -> int:
    return (samples.shape[segments.axis] - segments.size) // segments.hop + 1


def _along(axis: int, start: int, end: int | None) -> tuple[slice, ...]:
    return (slice(None),) * axis + (slice(start, end),)


@dataclasses.dataclass(frozen=True)
class _Work:
    """What the workers run."""

    segments: Segments
    iq: bool
    offset: float
    gain: float
    group: int
    dtype: np.dtype[Any]

    def head(self, count: int, chunk: Array) -> Array:
        """A copy, which lets Dask drop the chunk."""
        return chunk[_along(self.segments.axis, 0, count)].copy()

    def means(self, start: int, end: int, chunk: Array, *heads: Array) -> Array:
        axis = self.segments.axis
        raw = chunk[_along(axis, start, end)]
        if raw.size == 0:  # a chunk without channels
            return self._no_channels(raw.shape, end - start)
        if heads:
            # Joining them is also the copy into shared memory.
            shape = (*raw.shape[:axis], end - start, *raw.shape[axis + 1 :])
            joined = default_pool().array(shape, raw.dtype.newbyteorder("="))[0]
            raw = np.concatenate([raw, *heads], axis, out=joined)
        samples = Samples(raw, self.iq, self.offset, self.gain)
        return unshared(self.segments.mean_power(samples, self.group))

    def _no_channels(self, shape: tuple[int, ...], length: int) -> Array:
        axis, segments = self.segments.axis, self.segments
        rows = (length - segments.size) // segments.hop // self.group + 1
        after = shape[axis + 1 : len(shape) - self.iq]
        return np.empty((*shape[:axis], rows, len(segments.frequencies()), *after), self.dtype)

    def total(self, frames: int, start: int, end: int, *parts: Array) -> Array:
        return self.means(start, end, *parts).astype(np.float64) * frames

    def finish(self, own_frames: int, all_frames: int, means: Array, later_sum: Array) -> Array:
        """Adds what later chunks hold of the last row."""
        rows, last = means.copy(), _along(self.segments.axis, -1, None)
        rows[last] = (means[last].astype(np.float64) * own_frames + later_sum) / all_frames
        return rows


def _add(*sums: Array) -> Array:
    return sum(sums[1:], sums[0])


class _Block(NamedTuple):
    """The rows that start in one chunk, as ranges of frames: its own, then later chunks'."""

    own: range
    later: list[range]


def _blocks(borders: list[int], hop: int, frames: int, group: int) -> Iterator[_Block]:
    firsts = [min(-(-border // hop), frames) for border in borders]
    block = _Block(range(0), [])
    for first, end in itertools.pairwise(firsts):
        row_start = min(first + -first % group, end)
        if first < row_start:
            block.later.append(range(first, row_start))
        if row_start < end:
            if block.own:
                yield block
            block = _Block(range(row_start, end), [])
    yield block


class _Graph:
    def __init__(self, raw: da.Array, work: _Work, name: str) -> None:
        self.tasks: Tasks = {}
        self.borders = [0, *itertools.accumulate(raw.chunks[work.segments.axis])]
        self._raw, self._work, self._name = raw, work, name

    def _task(self, step: str, *task: Any) -> Key:
        key = (f"{step}-{self._name}", len(self.tasks))
        self.tasks[key] = task
        return key

    def _samples(self, channels: Key, frames: range) -> tuple[int, int, list[Key]]:
        """The frames' range of samples, counted from their first chunk, and the parts of it."""
        work, borders = self._work, self.borders
        axis, hop = work.segments.axis, work.segments.hop
        start, end = frames[0] * hop, frames[-1] * hop + work.segments.size
        first = bisect.bisect_right(borders, start) - 1
        parts: list[Key] = []
        for index in range(first, bisect.bisect_left(borders, end)):
            chunk = (self._raw.name, *channels[:axis], index, *channels[axis:], *[0] * work.iq)
            if parts and end < borders[index + 1]:
                chunk = self._task("head", partial(work.head, end - borders[index]), chunk)
            parts.append(chunk)
        return start - borders[first], end - borders[first], parts

    def _sum(self, channels: Key, spans: list[range]) -> Key:
        keys = []
        for frames in spans:
            start, end, parts = self._samples(channels, frames)
            total = partial(self._work.total, len(frames), start, end)
            keys.append(self._task("sum", total, *parts))
        while len(keys) > 1:
            firsts = range(0, len(keys), _SUMS_PER_TASK)
            keys = [self._task("add", _add, *keys[i : i + _SUMS_PER_TASK]) for i in firsts]
        return keys[0]

    def rows(self, channels: Key, block: _Block) -> tuple[Any, ...]:
        start, end, parts = self._samples(channels, block.own)
        means = (partial(self._work.means, start, end), *parts)
        if not block.later:
            return means
        own_frames = len(block.own) % self._work.group
        finish = partial(self._work.finish, own_frames, own_frames + sum(map(len, block.later)))
        return finish, self._task("means", *means), self._sum(channels, block.later)


def mean_rows(raw: da.Array, samples: Samples, segments: Segments, group: int) -> da.Array:
    """Rows of `group` frames, and then frequencies, take the place of the axis."""
    # A bad window is refused now, and not on a worker.
    window_keys(segments.window, segments.size, segments.scaling, samples.is_double)
    axis, dtype = segments.axis, float_type(samples.is_double, False)
    work = _Work(segments, samples.iq, samples.offset, samples.gain, group, dtype)
    name = f"spectra-{tokenize(raw, dataclasses.astuple(work))}"
    graph = _Graph(raw, work, name)
    blocks = list(_blocks(graph.borders, segments.hop, count_frames(samples, segments), group))
    before, after = raw.chunks[:axis], raw.chunks[axis + 1 : len(samples.shape)]
    for channels in itertools.product(*(range(len(sizes)) for sizes in before + after)):
        for index, block in enumerate(blocks):
            key = (name, *channels[:axis], index, 0, *channels[axis:])
            graph.tasks[key] = graph.rows(channels, block)
    rows = tuple(-(-len(block.own) // group) for block in blocks)
    chunks = [*before, rows, (len(segments.frequencies()),), *after]
    return from_tasks(name, graph.tasks, chunks, dtype, raw)
