"""Resident filters, windows and tunings: their limits, and their life on the device."""

import numpy as np
import pytest

from harness.chain_jobs import ChainJob, free, run_chain, send_array, upload
from harness.daemon import wait_until
from harness.marks import unfused
from harness.reference import make_spec

pytestmark = unfused

FILTERED = make_spec("convolve", "f32", [3, 5000], filter_shape=[100])
TAPS = np.ones(100, "f4")


def resident(daemon):
    return daemon.status()["devices"][0]["arrays"]


@pytest.fixture
def daemon(shared_daemon):
    """One whose device holds no array."""
    daemon = shared_daemon()
    wait_until(lambda: resident(daemon)["count"], 0)
    return daemon


@pytest.mark.quick
@pytest.mark.parametrize("ending", ["free", "close"])
def test_one_upload_serves_many_jobs(daemon, client, rng, ending):
    before = resident(daemon)["uploads"]
    job = ChainJob(client, rng, FILTERED | {"window": "own"}, "shared")
    for _ in range(5):
        job.submit().check()
    assert (resident(daemon)["count"], resident(daemon)["uploads"]) == (2, before + 2)
    assert resident(daemon)["bytes"] > 5000 * 4
    (job.free if ending == "free" else client.close)()
    wait_until(lambda: resident(daemon), {"count": 0, "bytes": 0, "uploads": before + 2})


def test_replacing_a_filter_spares_the_jobs_already_sent(client, rng):
    jobs = [ChainJob(client, rng, FILTERED).prepare() for _ in range(6)]
    for job in jobs:
        job.handles = {"filter": 1000}
        send_array(client, job.arrays["filter"], 1000).ok()
        job.send()
        free(client, 1000)
    for job in jobs:
        job.check()


def test_one_filter_serves_different_specs(client, rng):
    first = ChainJob(client, rng, FILTERED | {"filter_shape": [5, 5]})
    for keys in (
        {},
        {"transform": "correlate"},
        {"dtype": "cf32", "filter_dtype": "f32"},
        {"shape": [12, 12], "axes": [0, 1]},
        {"shape": [12, 12], "axes": [1, 0]},
        {"shape": [32], "mode": "circular", "whiten": True},
        {"shape": [32], "mode": "circular"},
    ):
        job = ChainJob(client, rng, first.spec | keys)
        job.arrays, job.handles = first.arrays, first.handles
        job.submit().check()


def test_filters_are_evicted_and_come_back(shared_daemon, backend, rng):
    budget = (32 if backend == "cuda" else 4) << 20
    daemon = shared_daemon("--slot-size", "64K", "--pin-slice", "64K", "--memory-budget", budget)
    client, before = daemon.connect(), resident(daemon)["uploads"]
    # Each bank's spectra take an eighth of the budget.
    keys = {"mode": "circular", "lengths": [budget // 256], "filter_shape": [4, 8], "bins": [16]}
    spec = make_spec("convolve", "cf32", [8], **keys)
    jobs = [ChainJob(client, rng, spec).prepare() for _ in range(9)]
    for job in jobs * 2:
        job.send().check()
        assert daemon.status()["devices"][0]["memory"]["used"] <= budget
    assert resident(daemon)["uploads"] > before + len(jobs)
    too_many = spec | {"filter_shape": [64, 8]}
    client.call("plan", handle=1000, spec=too_many).refused("too_large", "memory_budget")


def test_arrays_and_streams_count_against_the_limits(shared_daemon, rng):
    flags = ("--max-buffers", 2, "--max-pinned-bytes", "1M", "--max-plans", 1)
    client, half = shared_daemon(*flags).connect(), np.ones(150_000, "f4")
    send_array(client, np.tile(half, 2), 100).refused(("limit", "too_large"), "max_pinned_bytes")
    send_array(client, half, 100).ok()
    send_array(client, half, 101).refused("limit", "max_pinned_bytes")
    send_array(client, TAPS, 101).ok()
    send_array(client, TAPS, 102).refused("limit", "max_buffers")
    client.call("stream", handle=200, spec=FILTERED, filter=101).ok()
    client.call("stream", handle=201, spec=FILTERED, filter=101).refused("limit", "max_plans")
    usage = client.status()["usage"]
    assert (usage["buffers"], usage["pinned_bytes"]) == (2, half.nbytes + TAPS.nbytes)
    free(client, 100, 101, 200)
    run_chain(client, rng, FILTERED)


def test_an_array_must_suit_the_spec(daemon, client):
    def run(spec=FILTERED, sender=client, **handles):
        return sender.call("run", bytes(3 * 5000 * 4), spec=spec, **handles)

    plain, good = make_spec("rfft", "f32", [3, 5000]), upload(client, filter=TAPS)
    run().refused("invalid", "filter", "needs one")
    run(plain, **good).refused("invalid", "filter", "takes none")
    run(plain | {"window": "own"}).refused("invalid", "window", "needs one")
    run(plain | {"window": "own"}, **upload(client, window=TAPS)).refused("invalid", "shape")
    run(**upload(client, filter=TAPS[1:])).refused("invalid", "filter_shape")
    run(**upload(client, filter=TAPS.astype("f8"))).refused("invalid", "f64", "f32")
    run(filter=client.plan(FILTERED)).refused("invalid", "filter")
    run(sender=daemon.connect(), **good).refused("invalid", "filter")
    run(**good).ok()


def test_a_tuning_must_suit_the_spec(client):
    def run(tunings, **handles):
        return client.call("run", bytes(32), spec=make_spec("fft", "f32", [8]) | tunings, **handles)

    good = upload(client, tuning=np.zeros(2))
    run({"tunings": 2}).refused("invalid", "tuning", "needs one")
    run({}, **good).refused("invalid", "tuning", "takes none")
    run({"tunings": 3}, **good).refused("invalid", "tuning", "tunings")
    run({"tunings": 2}, **upload(client, tuning=np.zeros(2, "f4"))).refused("invalid", "f64")
    run({"tunings": 2}, **good).ok()


@pytest.mark.parametrize(
    ("key", "array", "words"),
    [
        ("filter", TAPS[1:], "filter_shape"),
        ("tuning", np.zeros(1), "takes none"),
        ("window", TAPS, "unknown key for push"),
    ],
)
def test_a_wrong_replacement_breaks_its_stream(client, key, array, words):
    stream = client.number()
    client.call("stream", handle=stream, spec=FILTERED, **upload(client, filter=TAPS)).ok()
    wrong = upload(client, **{key: array})
    client.call("push", stream=stream, sequence=0, **wrong).refused("invalid", key, words)
    client.call("push", stream=stream, sequence=1).refused("invalid", "piece 0")


def test_the_cap_on_a_frame_is_a_setting(shared_daemon):
    client = shared_daemon("--max-stream-frame-bytes", "1K").connect()
    spec = make_spec("fft", "f32", [2, 0], frame=128)
    client.call("stream", handle=1, spec=spec).ok()
    reply = client.call("stream", handle=2, spec=spec | {"frame": 129})
    reply.refused("too_large", "1032", "max_stream_frame_bytes")


def test_bad_uploads(client):
    def send(samples, shape):
        return client.call("array", samples, handle=100, dtype="f32", shape=shape)

    send(bytes(8), [3]).refused("invalid", "bytes")
    send(bytes(16), [3]).refused("invalid", "bytes")
    send(b"", [0]).refused("invalid", "shape")
    send(bytes(4), [1] * 5).refused("invalid", "shape")
    send(b"", [2**32, 2**32]).refused("too_large", "shape")
    client.call("array", bytes(3), handle=99, dtype="u2", shape=[9]).ok()
    send(bytes(12), [3]).ok()
    send(bytes(12), [3]).refused("invalid", "handle")
