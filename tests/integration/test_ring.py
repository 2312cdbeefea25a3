"""Jobs that come through a ring: their results, their order, and the rules that all jobs obey."""

import fcntl
import signal
import socket

import numpy as np
import pytest

from harness import ring
from harness.chain_jobs import ChainJob, roomy_slots
from harness.daemon import paused, wait_until
from harness.jobs import SMALL, Job, Region, assert_serves
from harness.marks import cpu_only, faulty_only
from harness.memory import Memory
from harness.reference import make_spec, rows_spec
from harness.remote import greeted, http_get, tcp_address, tcp_flags
from harness.ring import RingClient, planned
from harness.streams import Stream, random_pieces
from harness.wire import Client, frame

SLOW = {"faulty": {"delay_us": 2000}}
CHUNK_ROWS = 32  # of 256 points, in a slot of 64K
FRAMES = make_spec("rfft", "f32", [2, 600], frame=32, hop=12, form="power", reduce="mean", group=3)


@pytest.fixture(params=["sleeping", "polling"])
def either_daemon(request, shared_daemon, backend):
    env = ring.polling() if request.param == "polling" else None
    return shared_daemon(*roomy_slots(backend), env=env)


def chunks_job(client, rng, chunks):
    return planned(client, rng, rows_spec("fft", 32, chunks * CHUNK_ROWS, 256))


def ring_jobs(client):
    return client.status()["jobs"]["ring"]


@pytest.mark.quick
def test_jobs_go_round_the_ring_several_times(either_daemon, rng):
    client = either_daemon.connect(RingClient)
    assert "ring" in client.call("hello")["features"]
    before, jobs = ring_jobs(client), [planned(client, rng) for _ in range(7)]
    for _ in range(3):
        for job in jobs:
            job.prepare()
        ids = [job.send().id for job in jobs * (ring.ENTRIES // len(jobs))]
        replies = {each: client.wait(each).ok() for each in ids}
        for job in jobs:
            job.check(replies[job.id])
    assert ring_jobs(client) - before == 3 * len(ids)


def test_no_wake_up_is_lost(either_daemon, rng):
    client = either_daemon.connect(RingClient)
    job = planned(client, rng)
    for _ in range(600):
        client.wait(job.send().id).ok()
    job.submit().check()


def test_rows_filters_and_windows(daemon, rng):
    client = daemon.connect(RingClient)
    before = ring_jobs(client)
    spec = make_spec("convolve", "f32", [2, 200], filter_shape=[5])
    planned(client, rng, spec, ChainJob).send().check()
    planned(client, rng, SMALL | {"window": "own"}, ChainJob).send().check()
    plan = client.plan(SMALL)
    for rows in (5, 5, 3, 2):
        Job(client, rng, rows_spec("fft", 32, rows, 64), "shared").submit(
            plan=plan, rows=rows
        ).check()
    assert ring_jobs(client) - before == 6


def test_a_stream_gives_what_it_gives_on_the_socket(either_daemon, rng):
    client = either_daemon.connect(RingClient)
    pieces = random_pieces(rng, FRAMES, breaks=0.2)
    twin = Stream(client, rng, FRAMES)
    replies = twin.run(pieces)
    twin.check(pieces, replies)
    stream, inputs, outputs = Stream(client, rng, FRAMES), [], []
    for piece, reply in zip(pieces, replies, strict=True):
        inputs.append(Region(client, piece.samples.dtype, piece.samples.shape, 0))
        inputs[-1].array[...] = piece.samples
        outputs.append(Region(client, np.dtype("f4"), [len(reply.samples) // 4], 0))
    ids = [
        stream.push(piece, input=source.keys, output=target.keys)
        for piece, source, target in zip(pieces, inputs, outputs, strict=True)
    ]
    assert [client.next_reply().keys for _ in ids] == [{"id": each} for each in ids]
    for output, reply in zip(outputs, replies, strict=True):
        assert output.array.tobytes() == reply.samples
        output.assert_guards_intact()


@cpu_only
def test_a_bad_entry_is_refused_on_the_socket(daemon, rng):
    client = daemon.connect(RingClient)
    job = planned(client, rng)
    good = {"op": "run", "plan": job.plan, "input": job.input.keys, "output": job.output.keys}
    for change, word in [
        ({"op": 3}, "op"),
        ({"flags": 8}, "flags"),
        ({"priority": 3}, "priority"),
        ({"plan": 999}, "no plan 999"),
        ({"op": "push"}, "no stream"),
        ({"filter": job.plan}, "filter"),
        ({"input": {"buffer": 999}}, "no buffer 999"),
        ({"output": job.output.keys | {"offset": 2**64 - 8}}, "do not fit"),
    ]:
        client.call(**good | change).refused("invalid", word)
    request = client.submit("run", spec=SMALL, more=True)
    client.status()
    client.call(**good, id=request).refused("invalid", "still in flight")
    job.send().check()


@cpu_only
def test_a_bad_push_breaks_its_stream(daemon, rng):
    client = daemon.connect(RingClient)
    stream, job = Stream(client, rng, FRAMES), planned(client, rng)
    keys = {"stream": stream.handle, "input": job.input.keys, "output": job.output.keys}
    client.call("push", sequence=0, priority=9, **keys).refused("invalid", "priority")
    client.call("push", sequence=0, **keys).refused("invalid", "piece 0 of the stream")


@cpu_only
def test_what_is_no_ring_is_refused(start_daemon, token_file, rng):
    daemon = start_daemon(*tcp_flags(token_file))
    client = daemon.connect()
    for memory, word in [
        (Memory(ring.RING_BYTES - 1), "a ring takes"),
        (Memory(ring.RING_BYTES, fcntl.F_SEAL_GROW), "F_SEAL_SHRINK"),
    ]:
        client.call("ring", descriptors=[memory.descriptor]).refused("invalid", word)
    client.call("ring").refused("invalid", "none came")
    client.call("wake").refused("invalid", "id")
    client.send(frame({"op": "wake"}))
    client.wait(None).refused("invalid", "no ring")
    assert_serves(client, rng)
    with greeted(tcp_address(daemon)) as remote:
        remote.call("ring").refused("invalid", "TCP")
    with daemon.connect(RingClient) as owner:
        owner.call("ring", descriptors=[owner.memory.descriptor]).refused("invalid", "already")
        assert owner.status()["usage"]["buffers"] == 0
    wait_until(daemon.client_memory, [])


@cpu_only
def test_a_count_past_the_entries_ends_the_connection(daemon):
    client = daemon.connect(RingClient)
    client.words[ring.SUBMITTED] = ring.ENTRIES + 1
    client.wake()
    client.wait(None).refused("protocol", "submitted")
    assert client.read_to_end() == b""


@pytest.mark.parametrize("then", ["free", "shutdown"])
def test_entries_come_before_what_follows_on_the_socket(daemon, rng, then):
    """More than one turn's credit, and with no wake-up."""
    client = daemon.connect(RingClient)
    job = planned(client, rng)
    with paused(daemon.pid):
        ids = [job.send(wakes=False).id for _ in range(ring.ENTRIES)]
        if then == "free":
            client.submit("free", handle=job.plan)
        else:
            client.socket.shutdown(socket.SHUT_WR)
    replies = [client.wait(each).ok() for each in ids]
    job.check(replies[0])


def test_an_idle_ring_lets_the_daemon_sleep(either_daemon, rng):
    client = either_daemon.connect(RingClient)
    job = planned(client, rng)
    job.send().check()
    wait_until(lambda: client.words[ring.DAEMON_SLEEPS], 1)
    either_daemon.wait_asleep()
    job.submit().check()


@cpu_only
def test_a_client_that_polls_hears_nothing_on_the_socket(either_daemon, rng):
    client = either_daemon.connect(RingClient)
    job = planned(client, rng)
    either_daemon.status()
    client.words[ring.CLIENT_SLEEPS], writes = 0, client.words[ring.SOCKET_WRITES]
    job.send()
    wait_until(lambda: client.words[ring.COMPLETED], 1)
    assert client.words[ring.SOCKET_WRITES] == writes
    job.check()
    job.send(plan=999)
    wait_until(lambda: client.words[ring.SOCKET_WRITES] != writes)
    client.wait(job.id).refused("invalid")


@cpu_only
def test_the_ring_pauses_while_its_refusals_are_unread(either_daemon, rng):
    client = either_daemon.connect(RingClient)
    job, count = planned(client, rng), 0

    def is_paused():
        """Sends a ring's worth, and tells whether the daemon leaves it there."""
        nonlocal count
        before = either_daemon.status()["errors"]["invalid"]
        for _ in range(ring.ENTRIES):
            job.send(plan=2**64 - 1)
        count += ring.ENTRIES
        if either_daemon.status()["errors"]["invalid"] < before + ring.ENTRIES:
            either_daemon.wait_asleep()
        return either_daemon.status()["errors"]["invalid"] < before + ring.ENTRIES

    while not is_paused():
        assert count < 200_000, "the daemon queues refusals without bound"
    for _ in range(count):
        client.next_reply().refused("invalid")
    job.submit().check()


@faulty_only
def test_a_quota_refuses_entries(start_daemon, rng):
    daemon = start_daemon("--max-jobs-per-user", "2", "--http", "127.0.0.1:0")
    client = daemon.connect(RingClient)
    jobs = [planned(client, rng) for _ in range(3)]
    with paused(daemon.pid):
        for job in jobs:
            job.send()
    client.wait(jobs[2].id).refused("busy", "max_jobs_per_user")
    jobs[0].check()
    jobs[1].check()
    jobs[2].send().check()
    assert "fftd_ring_jobs_total 3\n" in http_get(daemon, "/metrics")[1]


@faulty_only
def test_priorities_deadlines_and_cancels(shared_daemon, rng):
    daemon = shared_daemon("--slot-size", "64K", **SLOW)
    client = daemon.connect(RingClient)
    low, normal, high, late, unwanted = (chunks_job(client, rng, 30) for _ in range(5))
    with paused(daemon.pid):
        low.send(priority="low")
        normal.send()
        high.send(priority="high")
        late.send(deadline_us=1000)
        unwanted.send(priority="low")
        cancel = client.submit("cancel", job=unwanted.id)
    assert client.wait(cancel)["found"]
    client.wait(unwanted.id).refused("cancelled")
    client.wait(late.id).refused("expired")
    assert late.output.memory.is_poisoned()
    for job in (high, normal, low):
        reply = client.next_reply()
        assert reply["id"] == job.id
        job.check(reply)


@pytest.mark.parametrize("kind", [Client, RingClient])
def test_a_full_ring_starves_nobody(either_daemon, rng, kind):
    client = either_daemon.connect(RingClient)
    flood, victim = planned(client, rng), planned(either_daemon.connect(kind), rng)
    for _ in range(ring.ENTRIES):
        flood.send()
    victim.send()
    for _ in range(20_000):
        if not np.isnan(victim.output.array).any():
            break
        client.next_reply().ok()
        flood.send()
    else:
        pytest.fail("a job starves")
    victim.check()


@faulty_only
def test_a_stop_finishes_accepted_entries_and_refuses_later_ones(start_daemon, rng):
    daemon = start_daemon("--slot-size", "64K", **SLOW)
    client = daemon.connect(RingClient)
    accepted, later = chunks_job(client, rng, 4), planned(client, rng)
    holder = client.submit("run", spec=SMALL, more=True)
    accepted.send()
    client.status()
    daemon.signal(signal.SIGTERM)
    wait_until(lambda: client.status()["state"], "stopping")
    client.wait(later.send().id).refused("stopping")
    client.call("cancel", job=holder).ok()
    accepted.check()
    assert daemon.wait_exit() == 0


@faulty_only
def test_a_lost_device_fails_entries(start_daemon, rng):
    daemon = start_daemon("--slot-size", "64K", faulty={"lose_length": 100, "delay_us": 30_000})
    client = daemon.connect(RingClient)
    job = chunks_job(client, rng, 200).send()
    Job(client, rng, rows_spec("fft", 32, 1, 100)).submit()
    client.wait(job.id).refused("device_lost")
    assert daemon.wait_exit() > 0
