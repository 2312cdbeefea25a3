"""Streams, and what their pieces should give."""

import itertools
from typing import NamedTuple

import numpy as np

from harness import chain_reference as chain
from harness.chain_check import Expected, time_dim
from harness.chain_jobs import free, upload
from harness.chain_packing import encode, least_count
from harness.chain_reference import draw_arrays
from harness.specs import pick


class Piece(NamedTuple):
    samples: np.ndarray
    lost: int = 0
    flush: bool = False
    arrays: dict | None = None  # a new filter or tuning


class Stretch(NamedTuple):
    """The samples between two gaps or flushes. Each piece's `arrays` has all that are in force."""

    first: int
    pieces: list
    replies: list


def stream_axis(spec):
    if "overlap_add" in spec:
        return chain.axes_of(spec)[0] - 1
    return 0 if chain.reduces_rows(spec) else chain.axes_of(spec)[0]


def new_arrays(rng, spec):
    arrays = draw_arrays(rng, spec)
    return {key: arrays[key] for key in arrays if key != "window" and rng.random() < 0.7}


def random_pieces(rng, spec, breaks=0.0, changes=0.0):
    """Cuts a signal of the spec's shape anywhere.

    `breaks` is the chance of a gap or a flush, and `changes` that of a new filter or tuning.
    """
    axis = stream_axis(spec)
    unit = least_count(spec, axis)
    length = spec["shape"][axis] // unit
    sizes = [unit * pick(rng, (0, 1, 1, 2, 17, length // 20, length // 3)) for _ in range(12)]
    signal = chain.draw(rng, spec["dtype"], spec["shape"])
    pieces = [
        Piece(
            part,
            lost=pick(rng, (1, 1000, 2**33)) * (rng.random() < breaks),
            flush=rng.random() < breaks / 2,
            arrays=new_arrays(rng, spec) if changes and rng.random() < changes else None,
        )
        for part in np.split(signal, np.cumsum(sizes, dtype=int), axis)
    ]
    return [*pieces[:-1], pieces[-1]._replace(flush=True)]


class Stream:
    """Has random arrays of its own, unless it is given some."""

    def __init__(self, client, rng, spec, first=0, arrays=None):
        self.client, self.spec, self.first = client, spec, first
        self.arrays = arrays or draw_arrays(rng, spec)
        self.handle, self.sequence = client.number(), itertools.count()
        handles = upload(client, **self.arrays)
        reply = client.call("stream", handle=self.handle, spec=spec, first=first, **handles)
        assert reply.code is None, (spec, reply)
        self.hop, self.span = reply["hop"], reply["span"]
        # The stream must keep them alive.
        free(client, *handles.values())
        self.is_filter = not {"frame", "reduce", "overlap_add"} & set(spec)

    def count(self, piece):
        return piece.samples.shape[stream_axis(self.spec)]

    def push(self, piece, **keys):
        keys |= {"count": self.count(piece), "lost": piece.lost, "flush": bool(piece.flush)}
        if "sequence" not in keys:
            keys["sequence"] = next(self.sequence)
        samples = b"" if "input" in keys else encode(self.spec, piece.samples).tobytes()
        handles = upload(self.client, **piece.arrays or {})
        request = self.client.submit("push", samples, stream=self.handle, **keys, **handles)
        free(self.client, *handles.values())
        return request

    def run(self, pieces):
        """Sends all pieces before it reads, and asserts that the replies come in order."""
        ids = [self.push(piece) for piece in pieces]
        replies = [self.client.next_reply() for _ in ids]
        assert [reply["id"] for reply in replies] == ids
        return replies

    def join(self, replies):
        return np.concatenate([r.array() for r in replies if r.ok()["count"]], time_dim(self.spec))

    def free(self):
        free(self.client, self.handle)

    def check(self, pieces, replies):
        """The last piece must flush."""
        spans_gaps = "reduce" in self.spec and not self.spec.get("group")
        index, arrays, stretches = self.first, self.arrays, [Stretch(self.first, [], [])]
        for piece, reply in zip(pieces, replies, strict=True):
            assert reply.code is None, (self.spec, reply)
            arrays = arrays | piece.arrays if piece.arrays else arrays
            stretches[-1].pieces.append(piece._replace(arrays=arrays))
            stretches[-1].replies.append(reply)
            index += self.count(piece) + piece.lost
            if piece.flush or (piece.lost and not spans_gaps):
                self._check_stretches(stretches)
                stretches = []
            if piece.lost or piece.flush:
                stretches.append(Stretch(index, [], []))
        assert pieces[-1].flush

    def _least_samples(self):
        if "frame" in self.spec:
            return chain.taken_of(self.spec)[0]
        is_valid = self.is_filter and self.spec.get("mode") == "valid"
        return self.spec["filter_shape"][-1] if is_valid else 1

    def _start(self, stretch):
        """The index of the stretch's first result."""
        skipped = -stretch.first % chain.grid_of(self.spec) if self.spec.get("keep_grid") else 0
        return stretch.first + skipped

    def _transform(self, stretch):
        """The reference's values and slack, or None if the stretch is too short for any."""
        spec, axis = self.spec, stream_axis(self.spec)
        first = stretch.first if self.is_filter else self._start(stretch)
        signal = np.concatenate([piece.samples for piece in stretch.pieces], axis)
        signal = np.delete(signal, slice(first - stretch.first), axis)
        if signal.shape[axis] < self._least_samples():
            return None
        # How many frames, or samples of a filter, precede each piece's own
        if self.is_filter:
            counts = [reply["count"] * spec.get("average", 1) for reply in stretch.replies]
            earlier = np.cumsum([0, *counts])
        else:
            counts = np.cumsum([stretch.first - first, *map(self.count, stretch.pieces)])
            earlier = np.maximum((counts - self._least_samples()) // chain.grid_of(spec) + 1, 0)
        arrays = both = None
        for piece, start in zip(stretch.pieces, earlier, strict=False):
            if piece.arrays is not arrays:
                arrays, whole = piece.arrays, spec | {"shape": signal.shape}
                new = np.stack(chain.transform(whole, signal, **arrays, first=first))
                later = chain.along(axis if self.is_filter else 2 - new.ndim, slice(start, None))
                both = new if both is None else both
                both[later] = new[later]
        is_empty = self.is_filter and both.shape[axis] < spec.get("average", 1)
        return None if is_empty else (both[0], both[1].real)

    def _check_stretches(self, stretches):
        spec = self.spec
        replies = [reply for stretch in stretches for reply in stretch.replies if reply["count"]]
        results = {self._start(each): both for each in stretches if (both := self._transform(each))}
        assert bool(replies) == bool(results), (spec, replies)
        if not results:
            return
        values, slack = (np.concatenate(each, 1) for each in zip(*results.values(), strict=True))
        is_one_row = "reduce" in spec and not spec.get("group")
        assert not is_one_row or [reply["count"] for reply in replies] == [1], spec
        Expected(spec, values, slack).check(
            replies[0].array() if is_one_row else self.join(replies)
        )

        group, rows = spec.get("group", 1), 0
        for reply in replies:
            # With overlap_add, the index counts frames and the reply counts samples.
            offset = rows * group * chain.grid_of(spec) // spec.get("overlap_add", 1)
            assert reply["first"] == min(results) + offset, (spec, reply)
            rows += reply["count"]
            if "reduce" in spec:
                left = values.shape[1] - (rows - 1) * group
                assert reply["frames"] == (left if is_one_row else min(left, group)), (spec, reply)
