"""Streams, and what their pieces should give."""

import itertools
from typing import NamedTuple

import numpy as np

from harness import chain_reference as chain
from harness.chain_check import Expected, time_dim
from harness.chain_jobs import draw_arrays, free, upload
from harness.specs import pick


class Piece(NamedTuple):
    samples: np.ndarray
    lost: int = 0
    flush: bool = False


def stream_axis(spec):
    return 0 if chain.reduces_rows(spec) else chain.axes_of(spec)[0]


def random_pieces(rng, spec, breaks=0.0):
    """Cuts a signal of the spec's shape anywhere. `breaks` is the chance of a gap or a flush."""
    axis = stream_axis(spec)
    length = spec["shape"][axis]
    sizes = [pick(rng, (0, 1, 1, 2, 17, length // 20, length // 3)) for _ in range(12)]
    signal = chain.draw(rng, spec["dtype"], spec["shape"])
    parts = np.split(signal, np.cumsum(sizes, dtype=int), axis)
    pieces = [
        Piece(
            part, pick(rng, (1, 1000, 2**33)) * (rng.random() < breaks), rng.random() < breaks / 2
        )
        for part in parts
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
        self.is_filter = "frame" not in spec and "reduce" not in spec

    def count(self, piece):
        return piece.samples.shape[stream_axis(self.spec)]

    def push(self, piece, **keys):
        keys |= {"count": self.count(piece), "lost": piece.lost, "flush": bool(piece.flush)}
        if "sequence" not in keys:
            keys["sequence"] = next(self.sequence)
        samples = b"" if "input" in keys else piece.samples.tobytes()
        return self.client.submit("push", samples, stream=self.handle, **keys)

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
        index, parts, stretches, answers = self.first, [], [], []
        for piece, reply in zip(pieces, replies, strict=True):
            assert reply.code is None, (self.spec, reply)
            parts.append(piece.samples)
            answers += [reply] if reply["count"] else []
            if piece.lost or piece.flush:
                signal = np.concatenate(parts, stream_axis(self.spec))
                length = signal.shape[stream_axis(self.spec)]
                stretches += [(index, signal)] if length >= self._least_samples() else []
                index, parts = index + length + piece.lost, []
            if piece.flush or (piece.lost and not spans_gaps):
                self._check_stretches(stretches, answers)
                stretches, answers = [], []
        assert pieces[-1].flush

    def _least_samples(self):
        if "frame" in self.spec:
            return chain.taken_of(self.spec)[0]
        is_valid = self.is_filter and self.spec.get("mode") == "valid"
        return self.spec["filter_shape"][-1] if is_valid else 1

    def _check_stretches(self, stretches, replies):
        spec = self.spec
        assert bool(replies) == bool(stretches), (spec, replies)
        if not stretches:
            return
        results = [
            chain.transform(spec | {"shape": signal.shape}, signal, **self.arrays)
            for _, signal in stretches
        ]
        values, slack = (np.concatenate(each, 1) for each in zip(*results, strict=True))
        is_one_row = "reduce" in spec and not spec.get("group")
        assert not is_one_row or [reply["count"] for reply in replies] == [1], spec
        Expected(spec, values, slack).check(
            replies[0].array() if is_one_row else self.join(replies)
        )

        group, rows = spec.get("group", 1), 0
        for reply in replies:
            step = spec.get("hop", spec.get("frame", 1))
            assert reply["first"] == stretches[0][0] + rows * group * step, (spec, reply)
            rows += reply["count"]
            if "reduce" in spec:
                left = values.shape[1] - (rows - 1) * group
                assert reply["frames"] == (left if is_one_row else min(left, group)), (spec, reply)
