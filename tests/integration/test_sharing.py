"""Many clients on one device, and one client on many: merging, and spreading."""

import functools
import itertools
import socket

import numpy as np
import pytest

from harness import reference
from harness.daemon import device_counts, paused, wait_until
from harness.jobs import (
    PLACEMENTS,
    SMALL,
    Job,
    assert_serves,
    merged_jobs,
    send_at_once,
    until_merged,
)
from harness.marks import faulty_only, unfused
from harness.reference import make_spec, rows_spec
from harness.specs import runs_in_place
from harness.wire import frame

pytestmark = unfused

merging = pytest.mark.backends("faulty", "cuda")
CHUNK_ROWS = 32  # of 256 points, in a slot of 64K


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
@pytest.mark.parametrize("length", [255, 256, 1009])
@pytest.mark.parametrize("transform", ["rfft", "irfft", "fft"])
def test_no_clients_values_reach_another(daemon, rng, transform, length):
    """Each client has one job, so every batch mixes clients."""
    spec = rows_spec(transform, 32, 1, length)
    jobs = [Job(daemon.connect(), rng, spec, "shared") for _ in range(32)]

    def one_round(poison, parity):
        poisoned = np.full_like(reference.random_samples(rng, spec), poison)
        for index, job in enumerate(jobs):
            with np.errstate(all="ignore"):
                job.prepare(poisoned if index % 2 == parity else None)
        with paused(daemon.pid):
            for job in jobs:
                job.send()
        for index, job in enumerate(jobs):
            job.result() if index % 2 == parity else job.check()

    for poison, parity in itertools.product((np.nan, np.inf, 1e30), (0, 1)):
        until_merged(jobs[0].client, functools.partial(one_round, poison, parity))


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


@faulty_only
def test_a_tiny_plan_cache_is_not_spent_on_batches(start_daemon, rng):
    client = start_daemon("--plan-cache-count", 1).connect()
    jobs = [Job(client, rng, SMALL, "shared") for _ in range(20)]
    for _ in range(3):
        send_at_once(client, [job.prepare() for job in jobs])
        for job in jobs:
            job.check()
    assert merged_jobs(client) == 0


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
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_large_job_spreads_over_all_workers(shared_daemon, backend, rng, placement):
    devices, chunks = ("0,0" if backend == "cuda" else "0,1,2"), 200
    flags = ("--devices", devices, "--slot-size", "64K")
    client = shared_daemon(*flags, faulty={"devices": 3, "delay_us": 200}).connect()
    job = Job(client, rng, rows_spec("fft", 32, chunks * CHUNK_ROWS, 256), placement)
    client.plan(job.spec)

    def one_job_spreads():
        before = device_counts(client)
        job.submit().check()
        taken = device_counts(client) - before
        assert (len(taken), taken.sum()) == (len(devices.split(",")), chunks)
        return bool(taken.min() >= chunks // 10)

    # On a busy host, a worker can sleep through a job this short.
    wait_until(one_job_spreads)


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
