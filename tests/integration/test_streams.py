"""What streams do beyond their values: order, rings, back-pressure, failure and stopping."""

import signal
import socket

import numpy as np
import pytest

from harness import chain_reference as chain
from harness.chain_jobs import SMALL_SLOTS
from harness.jobs import assert_serves
from harness.marks import fused_or_not
from harness.memory import POISON, Memory
from harness.reference import DTYPES, make_spec
from harness.streams import Piece, Stream, random_pieces
from harness.wire import frame

pytestmark = fused_or_not

SPECTRA = make_spec("fft", "cu8", [9000], offset=127.5, frame=256, hop=100, form="power")
SPECS = {
    "frames": SPECTRA,
    "waterfall": SPECTRA | {"reduce": "mean_max", "group": 7},
    "mean": SPECTRA | {"reduce": "mean"},
    "filter": make_spec("convolve", "f32", [9000], filter_shape=[100]),
}
each_spec = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)


def pieces_of(rng, spec, *counts):
    return [Piece(chain.draw(rng, spec["dtype"], [count])) for count in counts]


def flushed(pieces):
    return [*pieces, Piece(pieces[0].samples[:0], flush=True)]


def test_a_frame_comes_with_its_last_sample(client, rng):
    stream, pieces = Stream(client, rng, SPECTRA), flushed(pieces_of(rng, SPECTRA, *[1] * 460))
    replies = stream.run(pieces)
    assert (stream.hop, stream.span) == (100, 256)
    assert [i for i, reply in enumerate(replies) if reply["count"]] == [255, 355, 455]
    stream.check(pieces, replies)


@pytest.mark.quick
@each_spec
def test_gaps_and_flushes_past_32_bits(client, rng, spec):
    stream = Stream(client, rng, spec, first=2**32 - 500)
    pieces = flushed(pieces_of(rng, spec, 1500, 255, 0, 3000, 256, 0, 2000))
    for i, lost in ((0, 1), (1, 2**40), (2, 5)):
        pieces[i] = pieces[i]._replace(lost=lost)
    for i in (4, 5):
        pieces[i] = pieces[i]._replace(flush=True)
    stream.check(pieces, stream.run(pieces))


@pytest.mark.quick
@each_spec
def test_a_ring_is_free_again_at_the_reply(client, rng, spec):
    stream, pieces = Stream(client, rng, spec), random_pieces(rng, spec)
    ring, results = Memory(1 << 16), Memory(1 << 18)
    source, target = client.register(ring), client.register(results)
    replies, offset = [], 0
    for piece in pieces:
        size = piece.samples.nbytes
        ring.bytes[offset : offset + size] = piece.samples.view(np.uint8)
        places = {"input": {"buffer": source, "offset": offset}, "output": {"buffer": target}}
        reply = client.wait(stream.push(piece, **places)).ok()
        written = reply["count"] and np.prod(reply["shape"]) * DTYPES[reply["dtype"]].itemsize
        assert results.is_poisoned(written)
        reply.samples = results.bytes[:written].tobytes()
        ring.bytes[:] = results.bytes[:] = POISON
        replies.append(reply)
        offset += size
    stream.check(pieces, replies)


@pytest.mark.parametrize(
    "keys",
    [{"reduce": "mean_max"}, {"reduce": "sum", "transform": "convolve", "filter_shape": [3, 5]}],
    ids=["mean and maximum", "bank"],
)
def test_layers_of_pieces_that_end_within_a_row(client, rng, keys):
    spec = SPECTRA | {"frame": 32, "hop": 32, "group": 7} | keys
    stream, pieces = Stream(client, rng, spec), flushed(pieces_of(rng, spec, 17 * 32, 20 * 32))
    stream.check(pieces, stream.run(pieces))


def test_a_push_out_of_turn_changes_nothing(client, rng):
    stream, pieces = Stream(client, rng, SPECTRA), flushed(pieces_of(rng, SPECTRA, 300, 300))
    replies = stream.run(pieces[:1])
    client.wait(stream.push(pieces[1], sequence=2)).refused("busy", "sequence", "1")
    client.wait(stream.push(pieces[1], sequence=0)).refused("invalid", "sequence", "1")
    stream.check(pieces, replies + stream.run(pieces[1:]))


def start_push(stream, piece):
    """Leaves the push without its samples, and so in flight."""
    keys = {"stream": stream.handle, "sequence": next(stream.sequence), "more": True}
    return stream.client.submit("push", count=stream.count(piece), **keys)


def test_a_busy_push_can_be_sent_again(shared_daemon, rng):
    client = shared_daemon("--max-jobs", 2).connect()
    stream, pieces = Stream(client, rng, SPECTRA), flushed(pieces_of(rng, SPECTRA, 300, 300, 300))
    ids = [start_push(stream, pieces[0]), stream.push(pieces[1])]
    for piece in pieces[2:]:
        client.wait(stream.push(piece)).refused("busy")
    client.send(frame({"id": ids[0]}, pieces[0].samples.tobytes()))
    replies = [client.wait(each) for each in ids]
    replies += [client.wait(stream.push(pieces[i], sequence=i)) for i in (2, 3)]
    stream.check(pieces, replies)


@each_spec
def test_a_cancelled_push_breaks_the_stream(client, rng, spec):
    stream, pieces = Stream(client, rng, spec), pieces_of(rng, spec, 3000, 300, 3000, 300)
    results = Memory(1 << 18)
    output = {"buffer": client.register(results)}
    ids = [stream.push(pieces[0]), start_push(stream, pieces[1])]
    ids.append(stream.push(pieces[2]._replace(flush=True), output=output))
    assert client.call("cancel", job=ids[1]).ok()["found"]
    client.wait(ids[0]).ok()
    client.wait(ids[1]).refused("cancelled")
    for later in (ids[2], stream.push(pieces[3])):
        client.wait(later).refused("cancelled", "piece 1")
    # Its carried samples were never saved, so it would have read someone else's.
    assert results.is_poisoned(0)


@each_spec
def test_pushes_outlive_their_freed_stream(client, rng, spec):
    stream, pieces = Stream(client, rng, spec), flushed(pieces_of(rng, spec, 300, 3000, 5))
    watch = client.submit("watch", stream=stream.handle)
    client.call("watch", stream=stream.handle).refused("invalid", "watched already")
    ids = [start_push(stream, pieces[0]), *map(stream.push, pieces[1:])]
    stream.free()
    client.wait(watch).refused("cancelled", "freed")
    client.send(frame({"id": ids[0]}, pieces[0].samples.tobytes()))
    stream.check(pieces, [client.wait(each) for each in ids])
    client.wait(stream.push(pieces[0])).refused("invalid", "stream")


@each_spec
def test_a_client_that_dies_leaves_nothing(shared_daemon, rng, spec):
    daemon = shared_daemon(*SMALL_SLOTS)
    with daemon.connect() as client:
        stream = Stream(client, rng, spec)
        client.submit("watch", stream=stream.handle)
        for i, piece in enumerate(pieces_of(rng, spec, *[30_000] * 8)):
            (start_push if i == 5 else Stream.push)(stream, piece)
    daemon.wait_unused()
    assert_serves(daemon.connect(), rng)


@each_spec
def test_memory_is_constant(client, rng, spec):
    stream, pieces = Stream(client, rng, spec), pieces_of(rng, spec, 7000, 1, 33, 2100)

    def held_after(rounds):
        for piece in pieces * rounds:
            client.wait(stream.push(piece)).ok()
        status = client.status()
        return status["usage"], status["devices"][0]["memory"]

    assert held_after(20) == held_after(60)


def test_leaving_with_a_watch_is_not_invalid(client, rng):
    stream = Stream(client, rng, SPECTRA)
    watch = client.submit("watch", stream=stream.handle)
    client.socket.shutdown(socket.SHUT_WR)
    client.wait(watch).refused("cancelled")


def test_a_stopping_daemon_flushes_what_is_watched(start_daemon, rng):
    daemon = start_daemon()
    client, watched = daemon.connect(), []
    for spec in SPECS.values():
        stream, pieces = Stream(client, rng, spec), pieces_of(rng, spec, 3000, 1234)
        watch = client.submit("watch", stream=stream.handle)
        watched.append((stream, flushed(pieces), [*map(stream.push, pieces), watch]))
    client.status()
    daemon.signal(signal.SIGTERM)
    for stream, pieces, ids in watched:
        stream.check(pieces, [client.wait(each) for each in ids])
    assert daemon.wait_exit() == 0


@pytest.mark.parametrize("fault", [{"priority": "urgent"}, {"colour": 1}, {"timing": 7}], ids=str)
def test_a_malformed_push_fails_the_later_ones(client, rng, fault):
    stream = Stream(client, rng, make_spec("fft", "cf32", [0], frame=8))
    piece = Piece(np.ones(8, "c8"))
    good, bad, later = stream.push(piece), stream.push(piece, **fault), stream.push(piece)
    client.wait(good).ok()
    client.wait(bad).refused("invalid", *fault)
    assert client.wait(later).code not in (None, "busy")
