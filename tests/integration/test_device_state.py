"""The device memory that some jobs and streams keep between their chunks."""

import signal

import numpy as np
import pytest

from harness import stateful
from harness.chain_jobs import SMALL_SLOTS, free, upload
from harness.daemon import wait_until
from harness.device_arrays import Device, transform
from harness.reference import make_spec
from harness.stateful import Correlation, Reverb
from harness.wire import frame
from harness.wrap import WrapClient


def device_bytes(client):
    return client.status()["usage"]["device_bytes"]


def hold_back(client, job):
    """Has the job admitted, but keeps its last sample. Returns its id and the frame with that."""
    samples = job.samples.tobytes()
    request = client.submit("run", samples[:-4], spec=job.spec, more=True)
    return request, frame({"id": request}, samples[-4:])


@pytest.fixture
def roomy(shared_daemon):
    return shared_daemon(*SMALL_SLOTS)


def test_a_stream_is_charged_for_its_life(roomy, rng):
    client = roomy.connect()
    stream = Reverb(client, rng)
    charged = device_bytes(client)
    assert charged >= stateful.TAPS * 4
    for number, count in enumerate((5, 27, 700, 0, 64, 1, 9000, 31)):
        stream.push(count, replaces=number % 3 == 2).ok()
    assert device_bytes(client) == charged
    free(client, stream.handle)
    assert device_bytes(client) == 0


def test_quotas(roomy, start_daemon, rng):
    job, probe = Correlation(rng), roomy.connect()
    hold_back(probe, job)
    for_job = device_bytes(probe)
    Reverb(probe, rng)
    for_stream = device_bytes(probe) - for_job
    assert 0 < for_stream <= for_job

    daemon = start_daemon(*SMALL_SLOTS, "--max-device-bytes-per-user", for_job)
    client, other = daemon.connect(), daemon.connect()
    held, rest = hold_back(client, job)
    client.status()
    other.wait(job.submit(other)).refused("busy", "max_device_bytes_per_user")
    client.send(rest)
    job.check(client.wait(held))
    job.check(other.wait(job.submit(other)))

    streams = [Reverb(client, rng) for _ in range(for_job // for_stream + 1)]
    streams.pop().opened.refused("limit", "state", "max_device_bytes_per_user")
    other.wait(job.submit(other)).refused("limit", "state", "max_device_bytes_per_user")
    streams[0].push(100).ok()
    wide = job.spec | {"shape": [2 * stateful.CHANNELS, job.samples.shape[1]]}
    other.call("run", job.samples.tobytes() * 2, spec=wide).refused("too_large", "state")
    daemon.close_clients()
    daemon.wait_unused()


def test_a_job_that_does_not_finish_gives_its_state_back(roomy, rng):
    client, leaver = roomy.connect(), roomy.connect()
    held, _ = hold_back(client, Correlation(rng))
    assert device_bytes(client) > 0
    client.call("cancel", job=held).ok()
    client.wait(held).refused("cancelled")
    assert device_bytes(client) == 0
    hold_back(leaver, Correlation(rng))
    assert device_bytes(leaver) > 0
    leaver.close()
    wait_until(lambda: device_bytes(client) == 0)


def test_a_stopping_daemon_flushes_from_the_state(start_daemon, rng):
    daemon = start_daemon(*SMALL_SLOTS)
    client = daemon.connect()
    stream = Reverb(client, rng)
    watch = client.submit("watch", stream=stream.handle)
    stream.push(1000).ok()
    stream.push(7, replaces=True).ok()
    daemon.signal(signal.SIGTERM)
    stream.check(client.wait(watch), 1007 + stateful.TAPS - 1)
    client.close()
    assert daemon.wait_exit() == 0


def check_on_device(client, rng):
    device, jobs = Device(client), [Correlation(rng), Correlation(rng, frames=150)]
    sources = [device.upload(job.samples) for job in jobs]
    results = [device.create(np.complex64, job.wanted.shape) for job in jobs]
    for_arrays = device_bytes(client)
    steps = [
        transform(job.spec, *sides) for job, *sides in zip(jobs, sources, results, strict=True)
    ]
    device.call(*steps, repeats=2).ok()
    for job, result in zip(jobs, results, strict=True):
        stateful.assert_close(device.read(result), job.wanted)
    jobs[0].check(
        client.wait(device.submit("run", spec=jobs[0].spec, device_input=sources[0].keys))
    )
    assert device_bytes(client) == for_arrays


def test_jobs_and_steps_on_device_arrays(roomy, rng):
    check_on_device(roomy.connect(), rng)


@pytest.mark.backends("faulty")
def test_state_stays_with_its_device(start_daemon, rng):
    daemon = start_daemon(*SMALL_SLOTS, faulty={"devices": 3})
    client = daemon.connect()
    streams = [Reverb(client, rng) for _ in range(3)]
    for _ in range(4):
        jobs = [Correlation(rng) for _ in range(3)]
        requests = [job.submit(client) for job in jobs]
        for stream in streams:
            stream.push(3000).ok()
        for job, request in zip(jobs, requests, strict=True):
            job.check(client.wait(request))
    check_on_device(client, rng)
    assert all(device["completed"] for device in client.status()["devices"])


def test_wrapped_operands(roomy, rng):
    with WrapClient(roomy.socket) as client:
        client.rng = rng
        stream = Reverb(client, rng)
        for number in range(4):
            job = Correlation(rng)
            job.check(client.wait(job.submit(client)))
            stream.push(7001, replaces=number == 2).ok()


@pytest.mark.parametrize(
    ("spec", "piece"),
    [
        (stateful.PARTITIONED, [200]),
        (make_spec("rfft", "f32", [6, 0], frame=64, cross=True, reduce="sum"), [6, 200]),
        (make_spec("ifft", "f32", [0, 64], overlap_add=8), [3, 64]),
    ],
    ids=["block", "cross", "overlap_add"],
)
def test_new_state_holds_nothing_of_an_old_one(roomy, spec, piece):
    for value, pieces in ((np.nan, 5), (0, 2)):
        client, samples = roomy.connect(), np.full(piece, value, np.float32)
        taps = {"filter": np.ones(stateful.TAPS, np.float32)} if "block" in spec else {}
        client.call("stream", handle=1000, spec=spec, **upload(client, **taps)).ok()
        keys = {"stream": 1000, "count": piece[spec["shape"].index(0)]}
        results = b""
        for number in range(pieces):
            flush = value == 0 and number == pieces - 1
            reply = client.call("push", samples.tobytes(), sequence=number, flush=flush, **keys)
            results += reply.ok().samples
        free(client, 1000)
    assert results
    assert not np.frombuffer(results, np.float32).any()


def test_a_configured_plan_holds_no_state(start_daemon, rng):
    job = Correlation(rng)
    text = f"rfft f32 6x{job.samples.shape[1]} frame=64 cross reduce=sum"
    tuned = "convolve cu4 4096 tunings=2 filter_shape=500 block=32"
    client = start_daemon(*SMALL_SLOTS, "--plan", text, "--plan", tuned).connect()
    before = client.status()
    assert before["usage"]["device_bytes"] == 0
    job.check(client.wait(job.submit(client)))
    caches = [status["devices"][0]["plan_cache"] for status in (before, client.status())]
    assert caches[0]["misses"] == caches[1]["misses"]
