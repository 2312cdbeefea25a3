"""Jobs whose samples pass through small windows of a shared buffer."""

import socket

import numpy as np
import pytest

from harness import reference
from harness.chain_jobs import SMALL_SLOTS, roomy_slots, run_chain
from harness.chain_specs import KINDS, random_chain, random_stream
from harness.daemon import wait_until
from harness.jobs import SMALL, assert_serves, run_checked
from harness.marks import faulty_only, unfused
from harness.memory import Memory
from harness.reference import make_spec, rows_spec
from harness.streams import Piece, Stream, random_pieces
from harness.wrap import PAGE, Passage, WrapClient

ROWS = rows_spec("fft", 32, 1500, 256)  # three times the smallest spool
# Each is several times its spool, or needs all of an operand at once.
LARGE = {
    "rows": ROWS,
    "odd rows": make_spec("rfft", "f32", [3001, 255]),
    "one transform": make_spec("fft", "cf32", [512, 1024], axes=[0, 1]),
    "columns": make_spec("rfft", "f32", [3, 64, 4100], axes=[1]),
    "frames": make_spec("fft", "cu8", [2, 900_001], frame=128, hop=100, form="power"),
    "frames apart": make_spec("rfft", "f32", [900_000], frame=64, hop=300_000),
    "mean": make_spec("rfft", "f32", [800_000], frame=256, form="power", reduce="mean"),
    "filter": make_spec("convolve", "f32", [2, 400_000], filter_shape=[33]),
    "bank": make_spec("convolve", "f32", [150_000], filter_shape=[4, 33]),
    "packets": make_spec("rfft", "u4", [1_600_000], packet=1000, header=7, frame=256, bins=[8]),
    "cross": make_spec("rfft", "f32", [4, 200_000], frame=64, cross=True, reduce="sum", group=50),
    "tuned": make_spec("convolve", "f32", [400_000], filter_shape=[33], tunings=3, decimate=4),
    "overlap_add": make_spec("irfft", "cf32", [2, 3000, 65], overlap_add=50),
}


def wrapping(daemon, rng):
    client = daemon.connect(WrapClient)
    client.rng = rng
    return client


def started(client, rng, spec=ROWS, wraps=(4 * PAGE, 4 * PAGE)):
    passage = Passage(client, (samples := reference.random_samples(rng, spec)).tobytes(), *wraps)
    passage.check = lambda: reference.assert_close(
        spec, passage.finish().array(), reference.expected(spec, samples)
    )
    return passage.send("run", spec=spec)


def until_end(passage):
    while passage.hear():
        pass
    return passage.reply


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.quick), 1])
@pytest.mark.parametrize("kind", KINDS)
@unfused
def test_random_jobs(shared_daemon, backend, rng, kind, seed):
    client = wrapping(shared_daemon(*(() if seed else SMALL_SLOTS)), rng)
    for _ in range(3 if backend == "cuda" else 10):
        run_chain(client, rng, random_chain(rng, kind, 10_000))


@pytest.mark.parametrize("kind", KINDS)
@unfused
def test_random_streams(shared_daemon, backend, rng, kind):
    client = wrapping(shared_daemon(*SMALL_SLOTS), rng)
    for _ in range(2 if backend == "cuda" else 6):
        spec = random_stream(rng, kind, 30_000)
        stream, pieces = Stream(client, rng, spec), random_pieces(rng, spec, breaks=0.1)
        stream.check(pieces, stream.run(pieces))
        stream.free()


@pytest.mark.parametrize("spec", LARGE.values(), ids=LARGE)
def test_operands_larger_than_their_spools(shared_daemon, rng, spec):
    run_chain(wrapping(shared_daemon("--slot-size", "64K"), rng), rng, spec)


def test_a_frame_is_carried_from_pieces_that_only_pass_by(shared_daemon, backend, rng):
    spec = make_spec("rfft", "f32", [3, 0], frame=65536, hop=50_000)
    stream = Stream(wrapping(shared_daemon(*roomy_slots(backend)), rng), rng, spec)
    counts = (30_000, 30_000, 300_001, 9_000, 70_000)
    pieces = [Piece(rng.standard_normal((3, count), np.float32)) for count in counts]
    pieces[-1] = pieces[-1]._replace(flush=True)
    stream.check(pieces, stream.run(pieces))


def test_a_slow_client_holds_no_slot(shared_daemon, rng):
    daemon = shared_daemon("--slot-size", "64K")
    passages = [started(daemon.connect(), rng) for _ in range(4)]
    for passage in passages:
        while passage.ready == 0:
            passage.write()
            assert passage.hear()
    run_checked(daemon.connect(), rng, ROWS)
    for passage in passages:
        passage.check()


def test_bad_windows_are_refused(client, rng):
    assert "wrap" in client.call("hello")["features"]
    buffer = client.register(Memory(4 * PAGE))

    def run(source, target):
        places = {"input": {"buffer": buffer, **source}, "output": {"buffer": buffer, **target}}
        return client.call("run", spec=SMALL, **places)

    run({"wrap": 0}, {"offset": PAGE}).refused("invalid", "input", "wrap")
    run({}, {"offset": PAGE, "wrap": 100}).refused("invalid", "output", "multiple of 4096")
    run({"wrap": 5 * PAGE}, {}).refused("invalid", "input", "do not fit")
    run({"wrap": 2 * PAGE}, {"offset": PAGE}).refused("invalid", "overlaps")
    run({"wrap": PAGE}, {"wrap": PAGE}).refused("invalid", "overlaps")
    assert_serves(client, rng)


@pytest.mark.parametrize("key, count", [("written", 4 * PAGE + 1), ("taken", 1)])
def test_a_client_cannot_advance_too_far(client, rng, key, count):
    passage = started(client, rng)
    passage.advance(**{key: count})
    until_end(passage).refused("invalid", key, str(count))
    passage.advance(written=1)
    assert_serves(client, rng)


@pytest.mark.parametrize("has_input", [False, True])
def test_a_waiting_job_can_be_cancelled(client, rng, has_input):
    passage = started(client, rng)
    if has_input:
        passage.write()
        assert passage.hear()
    cancel = client.submit("cancel", job=passage.id)
    assert client.wait(cancel)["found"]
    client.wait(passage.id).refused("cancelled")


def test_a_job_that_needs_its_client_ends_with_the_input(client, rng):
    passage = started(client, rng, wraps=(0, PAGE))
    client.socket.shutdown(socket.SHUT_WR)
    until_end(passage).refused("invalid", "ended early")


@pytest.mark.parametrize("wraps", [(PAGE, 0), (0, PAGE)], ids=["input", "output"])
def test_a_client_that_stops_is_timed_out(start_daemon, rng, wraps):
    daemon = start_daemon("--read-timeout", "200ms")
    client = daemon.connect()
    started(client, rng, wraps=wraps).write()
    client.read_to_end()
    daemon.wait_unused()
    assert "read_timeout" in daemon.log()


@faulty_only
def test_a_client_is_not_timed_out_while_the_device_works(start_daemon, rng):
    daemon = start_daemon("--read-timeout", "1s", faulty={"plan_ms": 1500, "compile_above": 10**6})
    started(daemon.connect(), rng, rows_spec("fft", 32, 30, 200)).check()


def test_spools_have_a_quota_and_are_given_back(start_daemon, rng):
    daemon = start_daemon("--memory-budget", "40M", "--slot-size", "64K")
    passages = [started(daemon.connect(), rng) for _ in range(2)]
    wait_until(lambda: daemon.connect().status()["jobs"]["queued"] == 2)
    until_end(started(daemon.connect(), rng)).refused("busy", "wrap:")
    passages[0].check()
    passages[1].client.close()
    wait_until(lambda: daemon.connect().status()["jobs"]["queued"] == 0)
    for passage in [started(daemon.connect(), rng) for _ in range(2)]:
        passage.check()


def test_a_transform_too_large_for_a_spool_runs_without(start_daemon, rng):
    client = start_daemon("--memory-budget", "40M").connect()
    spec = LARGE["one transform"]
    until_end(started(client, rng, spec)).refused("busy", "wrap:", "memory_budget")
    run_checked(client, rng, spec)


@faulty_only
def test_a_job_that_needs_the_memory_of_a_spool_waits_aside(start_daemon, rng):
    daemon = start_daemon("--memory-budget", "40M", "--slot-size", "64K")
    slow, client = [started(daemon.connect(), rng) for _ in range(2)], daemon.connect()
    for passage in slow:
        passage.write()
        assert passage.hear()
    spec = make_spec("fft", "cf32", [1536, 1536], axes=[0, 1])
    samples = reference.random_samples(rng, spec)
    large = client.submit("run", samples.tobytes(), spec=spec)
    wait_until(lambda: client.status()["jobs"]["queued"] == 3)
    run_checked(client, rng, ROWS)
    assert not client.has_reply(large)
    for passage in slow:
        passage.check()
    reference.assert_close(spec, client.wait(large).array(), reference.expected(spec, samples))


@faulty_only
def test_a_failed_chunk_gives_none_of_an_earlier_job(start_daemon, rng):
    client = start_daemon("--slot-size", "64K", faulty={"error_length": 128}).connect()
    started(client, rng).check()
    passage = started(client, rng, rows_spec("fft", 32, 3000, 128))
    passage.write()
    while passage.hear():
        passage.write()
    passage.reply.refused("failed")
    assert (passage.windows["output"] == 0xFF).all()
