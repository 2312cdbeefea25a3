"""Many clients on one device, and one client on many: merging, fairness, priorities, deadlines."""

import os
import socket

import numpy as np
import pytest

from harness import reference
from harness.daemon import wait_until
from harness.jobs import PLACEMENTS, SMALL, Job, assert_serves, run_checked
from harness.reference import make_spec, rows_spec
from harness.specs import runs_in_place
from harness.wire import Client, frame

merging = pytest.mark.backends("faulty", "cuda")
faulty = pytest.mark.backends("faulty")
CHUNK_ROWS = 32  # of 256 points, in a slot of 64K
NOBODY = 65534


def merged_jobs(client):
    return sum(device["merged_jobs"] for device in client.status()["devices"])


def send_at_once(client, jobs, **keys):
    """In one write, so that the daemon finds them all waiting."""
    written, client.send = [], lambda data, descriptors=(): written.append(data)
    for job in jobs:
        job.send(**keys)
    del client.send
    client.send(b"".join(written))


def until_merged(client, one_round):
    """The first rounds run unmerged, while the batch's plan is built."""

    def merges():
        before = merged_jobs(client)
        one_round()
        return merged_jobs(client) > before

    wait_until(merges)


@merging
@pytest.mark.quick
@pytest.mark.parametrize(
    "spec",
    [
        rows_spec("fft", 32, 1, 1024),
        rows_spec("ifft", 64, 1, 255),
        rows_spec("rfft", 32, 1, 256),
        rows_spec("irfft", 32, 1, 256),
        make_spec("rfft", "f64", [1, 5, 12], axes=[1, 2], lengths=[8, 17], norm="ortho"),
    ],
    ids=lambda spec: spec["transform"] + spec["dtype"],
)
def test_merged_jobs_are_right(client, rng, spec):
    placements = (*PLACEMENTS, "in_place") if runs_in_place(spec) else PLACEMENTS
    jobs = [
        Job(client, rng, {**spec, "shape": [rows, *spec["shape"][1:]]}, placement, skew)
        for rows in (1, 2, 3)
        for placement in placements
        for skew in (0, 1)
    ]
    others = [Job(client, rng, {**SMALL, "norm": norm}, "shared") for norm in reference.NORMS]

    def one_round():
        mixed = [job.prepare() for job in jobs[:9] + others + jobs[9:]]
        send_at_once(client, mixed)
        for job in mixed:
            job.check()

    until_merged(client, one_round)
    until_merged(client, one_round)


@merging
@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize(("transform", "length"), [("rfft", 255), ("irfft", 256), ("fft", 1024)])
def test_no_clients_values_reach_another(daemon, rng, transform, length, poison):
    clients = [daemon.connect() for _ in range(4)]
    spec = rows_spec(transform, 32, 1, length)
    jobs = [[Job(client, rng, spec, "shared") for _ in range(24)] for client in clients]
    poisoned = np.full_like(reference.random_samples(rng, spec), poison)

    def one_round():
        for own in jobs:
            for index, job in enumerate(own):
                with np.errstate(all="ignore"):
                    job.prepare(poisoned if index % 2 else None)
        for client, own in zip(clients, jobs, strict=True):
            send_at_once(client, own)
        for own in jobs:
            for index, job in enumerate(own):
                job.result() if index % 2 else job.check()

    until_merged(clients[0], one_round)


@merging
def test_jobs_of_a_signal_chain_merge(client, rng):
    spec = make_spec("fft", "cu8", [768], offset=127.5, frame=256, window="hann", form="power")
    window = np.hanning(257)[:-1]

    def one_round():
        raws = {client.number(): rng.integers(0, 256, (768, 2), np.uint8) for _ in range(20)}
        client.send(
            b"".join(frame({"id": i, "op": "run", "spec": spec}, raws[i].tobytes()) for i in raws)
        )
        for request, raw in raws.items():
            frames = ((raw - 127.5) @ [1, 1j]).reshape(3, 256)
            wanted = abs(np.fft.fft(frames * window)) ** 2
            assert reference.row_errors(client.wait(request).array(), wanted).max() < 2e-6

    until_merged(client, one_round)


@faulty
def test_a_tiny_plan_cache_is_not_spent_on_batches(start_daemon, rng):
    client = start_daemon("--plan-cache-count", 1).connect()
    jobs = [Job(client, rng, SMALL, "shared") for _ in range(20)]
    for _ in range(3):
        send_at_once(client, [job.prepare() for job in jobs])
        for job in jobs:
            job.check()
    assert merged_jobs(client) == 0


@pytest.fixture
def slow_daemon(shared_daemon):
    return shared_daemon("--slot-size", "64K", faulty={"delay_us": 2000})


def chunks_job(client, rng, chunks):
    return Job(client, rng, rows_spec("fft", 32, chunks * CHUNK_ROWS, 256), "shared").prepare()


def chunks_written(job):
    return int((~np.isnan(job.output.array[::CHUNK_ROWS, 0])).sum())


def progress_when_first_ends(jobs):
    """Cancels the others, whose chunks are counted at that moment."""
    reply = jobs[0].client.wait(jobs[0].id)
    progress = [chunks_written(job) for job in jobs]
    jobs[0].check(reply)
    for job in jobs[1:]:
        job.client.call("cancel", job=job.id).ok()
    return progress


@faulty
def test_connections_share_by_cost_however_many_jobs_they_queue(slow_daemon, rng):
    modest, greedy = slow_daemon.connect(), slow_daemon.connect()
    jobs = [chunks_job(modest, rng, 100), *(chunks_job(greedy, rng, 100) for _ in range(4))]
    for job in reversed(jobs):
        job.send()
    own, *others = progress_when_first_ends(jobs)
    assert 0.7 * own < sum(others) < 1.6 * own


def connect_as(daemon, uid):
    daemon.directory.chmod(0o755)
    daemon.socket.chmod(0o666)
    os.seteuid(uid)
    try:
        return Client(daemon.socket)
    finally:
        os.seteuid(0)


@faulty
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two users")
def test_users_share_whatever_their_connections_and_priorities(slow_daemon, rng):
    with connect_as(slow_daemon, NOBODY) as lone:
        own = chunks_job(lone, rng, 100)
        others = [chunks_job(slow_daemon.connect(), rng, 100) for _ in range(4)]
        for job in others:
            job.send(priority="high")
        done, *theirs = progress_when_first_ends([own.send(priority="low"), *others])
    assert 0.7 * done < sum(theirs) < 1.6 * done


@faulty
def test_priority_favours_a_connection_and_starves_none(slow_daemon, rng):
    urgent, plain = (chunks_job(slow_daemon.connect(), rng, 160) for _ in range(2))
    done, other = progress_when_first_ends([urgent.send(priority="high"), plain.send()])
    assert done / 8 < other < done / 2


@faulty
def test_priority_orders_a_connections_jobs(slow_daemon, rng):
    client = slow_daemon.connect()
    jobs = {name: chunks_job(client, rng, 30) for name in ("low", "normal", "high")}
    for name, job in jobs.items():
        job.send(priority=name)
    order = [client.next_reply().ok()["id"] for _ in jobs]
    assert order == [jobs[name].id for name in ("high", "normal", "low")]


@faulty
def test_a_job_past_its_deadline_never_runs(slow_daemon, rng):
    client = slow_daemon.connect()
    first, late, patient = (chunks_job(client, rng, 30) for _ in range(3))
    first.send()
    late.send(deadline_us=1000)
    patient.send(deadline_us=2**64 - 1)
    client.wait(late.id).refused("expired", "deadline")
    assert late.output.memory.is_poisoned()
    first.check()
    patient.check()


def test_small_jobs_past_their_deadline_are_left_out_of_a_batch(client, rng):
    late = [Job(client, rng, SMALL, "shared_output").prepare() for _ in range(5)]
    for job in late:
        keys = {"spec": SMALL, "output": job.output.keys, "deadline_us": 1}
        job.id = client.submit("run", more=True, **keys)
    client.status()
    timely = [Job(client, rng, SMALL, "shared").submit() for _ in range(5)]
    client.send(b"".join(frame({"id": job.id}, job.samples.tobytes()) for job in late))
    for job in late:
        client.wait(job.id).refused("expired")
        assert job.output.memory.is_poisoned()
    for job in timely:
        job.check()


@pytest.mark.backends("faulty", "cuda")
def test_a_large_job_spreads_over_all_workers(start_daemon, backend, rng):
    devices = "0,0" if backend == "cuda" else "0,1,2"
    flags = ("--devices", devices, "--slot-size", "64K", "--plan", "fft cf32 256")
    client = start_daemon(*flags, faulty={"devices": 3, "delay_us": 200}).connect()
    for placement in PLACEMENTS:
        run_checked(client, rng, rows_spec("fft", 32, 200 * CHUNK_ROWS, 256), placement)
    chunks = [device["chunks"] for device in client.status()["devices"]]
    assert min(chunks) > 20
    assert_serves(client, rng)


@pytest.mark.backends("cpu")
def test_many_idle_connections_leave_the_daemon_asleep(start_daemon, rng):
    daemon = start_daemon()
    idle = [socket.socket(socket.AF_UNIX) for _ in range(900)]
    try:
        for each in idle:
            each.connect(str(daemon.socket))
        assert_serves(daemon.connect(), rng)
        daemon.wait_asleep()
    finally:
        for each in idle:
            each.close()
