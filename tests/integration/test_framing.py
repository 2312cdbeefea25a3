"""How requests may be cut into frames, and what happens when the framing is broken."""

import socket
import struct

import msgpack
import numpy as np
import pytest

from harness import manual, reference
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves
from harness.reference import rows_spec
from harness.wire import frame, framed

STATUS_WITH_X = b"\x83\xa2id\x01\xa2op\xa6status\xa1x"
BROKEN = {
    "empty map": struct.pack("<I", 0),
    "map over 64 KiB": struct.pack("<I", 65537),
    "another protocol": b"GET / HTTP/1.1\r\n\r\n",
    "not a map": framed(msgpack.packb([1, 2])),
    "unused tag": framed(STATUS_WITH_X + b"\xc1"),
    "cut short": framed(STATUS_WITH_X),
    "trailing bytes": framed(STATUS_WITH_X + b"\x01\x01"),
    "claimed pairs": framed(b"\xdf\x0f\xff\xff\xff"),
    "claimed entries": framed(STATUS_WITH_X + b"\xdd\xff\xff\xff\xff"),
    "claimed text": framed(STATUS_WITH_X + b"\xdb\xff\xff\xff\xff"),
    "deep nesting": framed(STATUS_WITH_X + b"\x91" * 60000 + b"\x01"),
    "negative bytes": frame({"id": 1, "op": "status", "bytes": -1}),
    "two byte counts": framed(b"\x83\xa2id\x01\xa5bytes\x01\xa5bytes\x02"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_broken_framing_ends_only_that_connection(daemon, client, rng, kind):
    broken = daemon.connect()
    broken.send(BROKEN[kind])
    broken.wait(None).refused("protocol")
    assert broken.read_to_end() == b""
    assert_serves(client, rng)


def test_a_map_of_the_greatest_length_is_read(client, rng):
    packed = STATUS_WITH_X + msgpack.packb("x" * (65536 - len(STATUS_WITH_X) - 3))
    assert len(packed) == 65536
    client.send(framed(packed))
    client.wait(1).refused("invalid", "unknown key")
    assert_serves(client, rng)


def test_a_byte_at_a_time(daemon, client, rng):
    job, other = Job(client, rng, SMALL).prepare(), daemon.connect()
    request = frame({"id": 1, "op": "run", "spec": SMALL}, job.samples.tobytes())
    for index in range(len(request)):
        client.send(request[index : index + 1])
        # A round trip elsewhere lets the daemon read that byte by itself.
        other.call("hello").ok()
    job.check(client.wait(1))


def test_many_requests_in_one_write(client, rng):
    count = min(200, client.call("hello")["limits"]["jobs"])
    jobs = {client.number(): Job(client, rng, SMALL).prepare() for _ in range(count)}
    client.send(
        b"".join(
            frame({"id": id, "op": "run", "spec": SMALL}, job.samples.tobytes())
            for id, job in jobs.items()
        )
    )
    for id, job in jobs.items():
        job.check(client.wait(id))


@pytest.mark.quick
@pytest.mark.parametrize("rows", [3, 3001], ids=["small", "large"])
def test_requests_of_several_frames_interleave(client, rng, rows):
    spec = rows_spec("fft", 32, rows, 256)
    jobs = {id: Job(client, rng, spec).prepare() for id in (0, 77, 2**64 - 1)}
    unsent = {}
    for id, job in jobs.items():
        samples = job.samples.tobytes()
        cuts = [0, *sorted(rng.integers(len(samples), size=5)), len(samples), len(samples)]
        first, *middle, last = (samples[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1))
        unsent[id] = [
            frame({"id": id, "op": "run", "spec": spec, "more": True}, first),
            *(frame({"id": id, "more": True}, piece) for piece in middle),
            frame({"id": id}, last),
        ]
    for frames in zip(*unsent.values(), strict=True):
        client.send(b"".join(frames))
        client.status()
    for id, job in jobs.items():
        job.check(client.wait(id))


@pytest.mark.parametrize("last", [0, SMALL_BYTES - 12, SMALL_BYTES], ids=["none", "few", "many"])
def test_frames_must_add_up_to_the_input(client, rng, last):
    request = client.submit("run", bytes(8), spec=SMALL, more=True)
    client.send(frame({"id": request}, bytes(last)))
    client.wait(request).refused("invalid", "bytes")
    assert_serves(client, rng)


def test_an_error_in_the_last_frame_voids_the_request(client, rng):
    request = client.submit("run", bytes(8), spec=SMALL, more=True)
    client.send(frame({"id": request, "error": {"code": "failed", "message": "no more samples"}}))
    client.wait(request).refused("cancelled")
    assert_serves(client, rng)


def test_the_rest_of_a_refused_request_is_discarded(client, rng):
    request = client.submit("run", bytes(100), spec={**SMALL, "norm": "none"}, more=True)
    client.wait(request).refused("invalid", "norm")
    client.send(frame({"id": request, "more": True}, bytes(300_000)) + frame({"id": request}, b"x"))
    assert_serves(client, rng)
    assert not client.has_reply(request)


def test_a_byte_count_is_not_cut_to_32_bits(client):
    claimed = 2**32 + SMALL_BYTES
    client.send(frame({"id": 1, "op": "run", "spec": SMALL, "bytes": claimed}, bytes(SMALL_BYTES)))
    client.wait(1).refused("invalid", "bytes")
    client.send(frame({"id": 2, "op": "status"}))
    client.socket.shutdown(socket.SHUT_WR)
    assert b"uptime_s" not in client.read_to_end(), "samples were taken for a request"


def test_a_client_that_stops_sending_gets_its_replies(client, rng):
    specs = (SMALL, rows_spec("fft", 32, 3001, 256))
    jobs = [Job(client, rng, spec, p).submit() for spec in specs for p in ("inline", "shared")]
    client.socket.shutdown(socket.SHUT_WR)
    for job in jobs:
        job.check()
    assert client.read_to_end() == b""


@pytest.mark.parametrize("more", [False, True], ids=["within a frame", "between frames"])
def test_a_request_that_can_never_be_completed_ends_the_connection(daemon, client, more):
    count = 8 if more else SMALL_BYTES
    client.submit("run", bytes(8), spec=SMALL, more=more, bytes=count)
    client.socket.shutdown(socket.SHUT_WR)
    client.read_to_end()
    daemon.wait_unused()


def test_the_example_in_the_protocol_manual(daemon, rng):
    example = {}
    exec(manual.blocks("docs/protocol.md", "python")[0], example)
    spec = rows_spec("rfft", 32, 3001, 256)
    samples = reference.random_samples(rng, spec)
    result = example["rfft"](str(daemon.socket), samples)
    reference.assert_close(spec, result, reference.expected(spec, samples))
    with pytest.raises(RuntimeError, match="shape"):
        example["rfft"](str(daemon.socket), np.zeros((3, 0), np.float32))
