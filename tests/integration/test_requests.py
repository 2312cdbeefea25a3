"""What each request answers, and how a bad one is refused."""

import msgpack
import pytest

from harness.daemon import wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves, run_checked
from harness.memory import Memory
from harness.reference import make_spec, rows_spec
from harness.wire import frame, framed

RESOURCES = {
    "connections",
    "jobs",
    "buffers",
    "pinned_bytes",
    "inline_bytes",
    "plans",
    "device_bytes",
}


def test_hello(client, backend):
    reply = client.call("hello", name="a test", protocol=1).ok()
    assert (reply["protocol"], reply["backend"]) == (1, backend)
    assert reply["version"] == client.status()["version"]
    assert isinstance(reply["features"], list)
    assert reply["limits"]["jobs"] > 0
    assert reply["limits"]["inline_bytes"] > 0


def test_status_has_the_documented_keys(client, backend):
    status = client.status()
    assert status["backend"] == backend
    assert status["uptime_s"] >= 0
    assert set(status["usage"]) == set(status["limits"]) == RESOURCES
    assert set(status["jobs"]) >= {"completed", "failed", "queued"}
    device = status["devices"][0]
    assert set(device) >= {"index", "name", "chunks", "uploaded_bytes", "downloaded_bytes"}
    assert set(device["memory"]) >= {"total", "budget", "used", "allocations"}
    assert set(device["plan_cache"]) >= {"count", "kept", "bytes", "hits", "misses", "evictions"}


def test_status_counts_what_is_held_and_done(daemon, client, rng):
    completed = client.status()["jobs"]["completed"]
    assert_serves(client, rng)
    client.plan(SMALL)
    client.register(Memory(1 << 20))
    client.submit("run", spec=SMALL, more=True)
    wait_until(lambda: client.status()["usage"]["connections"], 1)
    status = client.status()
    assert status["jobs"]["completed"] == completed + 1
    assert status["usage"].pop("inline_bytes") >= 2 * SMALL_BYTES
    held = {"connections": 1, "jobs": 1, "buffers": 1, "pinned_bytes": 1 << 20, "plans": 1}
    assert status["usage"] == held | {"device_bytes": 0}


@pytest.mark.backends("faulty", "cuda")
def test_status_counts_the_bytes_that_cross_the_link(client, rng):
    def moved(key):
        return sum(device[key] for device in client.status()["devices"])

    before = moved("uploaded_bytes"), moved("downloaded_bytes")
    run_checked(client, rng, rows_spec("rfft", 32, 3001, 256), "shared")
    assert moved("uploaded_bytes") - before[0] == 3001 * 256 * 4
    assert moved("downloaded_bytes") - before[1] == 3001 * 129 * 8


def test_a_plan_tells_the_result_once(client, rng):
    spec = rows_spec("rfft", 32, 3, 256)
    reply = client.call("plan", handle=1000, spec=spec).ok()
    assert (reply["dtype"], reply["shape"]) == ("cf32", [3, 129])
    job = Job(client, rng, spec, "shared")
    assert client.wait(job.submit(plan=1000).id).keys == {"id": job.id}
    assert client.wait(job.submit().id)["shape"] == [3, 129]


@pytest.mark.quick
@pytest.mark.parametrize("placement", ["inline", "shared"])
def test_timing_on_request(client, backend, rng, placement):
    job = Job(client, rng, rows_spec("fft", 32, 3001, 256), placement)
    assert "timing" not in client.wait(job.submit().id).keys
    reply = client.wait(job.submit(timing=True).id)
    job.check(reply)
    timing = reply.frames[-1]["timing"]
    assert set(timing) == {"queue_ns", "plan_ns", "upload_ns", "compute_ns", "download_ns"}
    assert timing["compute_ns"] > 0
    if backend != "cpu":
        assert timing["upload_ns"] > 0
        assert timing["download_ns"] > 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"transform": "dht"}, ["transform", "dht", "irfft"]),
        ({"transform": "rfft"}, ["dtype", "real"]),
        ({"transform": None}, ["transform", "missing"]),
        ({"dtype": 3}, ["dtype"]),
        ({"shape": []}, ["shape", "8"]),
        ({"shape": [1] * 9}, ["shape", "8"]),
        ({"shape": [2, -64]}, ["shape"]),
        ({"shape": [2, 64.0]}, ["shape"]),
        ({"shape": [2, 0]}, ["shape"]),
        ({"axes": [5]}, ["axes", "5", "2 dimensions"]),
        ({"axes": [1, -1]}, ["axes", "repeated"]),
        ({"axes": [2**32 + 1]}, ["axes"]),
        ({"shape": [2, 4, 4, 4], "axes": [0, 1, 2, 3]}, ["axes", "3"]),
        ({"lengths": [0]}, ["lengths"]),
        ({"lengths": [8, 8]}, ["lengths"]),
        ({"norm": "unit"}, ["norm", "ortho"]),
        ({"axis": 0}, ["axis", "unknown"]),
    ],
    ids=str,
)
def test_a_bad_spec_names_its_field(client, rng, change, words):
    spec = {key: value for key, value in (SMALL | change).items() if value is not None}
    client.call("run", bytes(SMALL_BYTES), spec=spec).refused("invalid", *words)
    client.call("plan", handle=1000, spec=spec).refused("invalid", *words)
    assert_serves(client, rng)


@pytest.mark.parametrize(
    ("keys", "count", "field"),
    [
        ({}, 0, "op"),
        ({"op": "transform"}, 100, "op"),
        ({"op": "status", "verbose": True}, 0, "verbose"),
        ({"op": "status", "spec": SMALL}, 0, "spec"),
        ({"op": "status"}, 100, "bytes"),
        ({"op": "run"}, SMALL_BYTES, "spec"),
        ({"op": "run", "spec": "fft cf32 2x64"}, SMALL_BYTES, "spec"),
        ({"op": "run", "spec": SMALL}, 0, "bytes"),
        ({"op": "run", "spec": SMALL}, SMALL_BYTES - 1, "bytes"),
        ({"op": "run", "spec": SMALL}, 3_000_000, "bytes"),
        ({"op": "run", "spec": SMALL, "timing": 1}, SMALL_BYTES, "timing"),
        ({"op": "run", "spec": SMALL, "output": {}}, SMALL_BYTES, "buffer"),
        ({"op": "run", "spec": make_spec("fft", "cf32", [128]), "rows": 1}, SMALL_BYTES, "rows"),
        ({"op": "run", "plan": 5}, SMALL_BYTES, "plan"),
        ({"op": "plan", "spec": SMALL}, 0, "handle"),
        ({"op": "free", "handle": 5}, 0, "handle"),
        ({"op": "cancel"}, 0, "job"),
    ],
    ids=lambda value: value.get("op", "none") if isinstance(value, dict) else None,
)
def test_a_bad_request_leaves_the_connection_usable(client, rng, keys, count, field):
    client.send(frame({"id": 1000, **keys}, bytes(count)))
    client.wait(1000).refused("invalid", field)
    assert_serves(client, rng)


def test_a_job_takes_one_spec_and_one_input(client):
    plan, source = client.plan(SMALL), {"buffer": client.register(Memory(SMALL_BYTES))}
    client.call("run", spec=SMALL, plan=plan, input=source).refused("invalid", "spec", "plan")
    client.call("run", bytes(SMALL_BYTES), spec=SMALL, input=source).refused("invalid", "bytes")


@pytest.mark.parametrize("keys", [{}, {"id": -1}, {"id": "1"}, {"id": 1.0}], ids=str)
def test_a_request_without_a_valid_id(client, rng, keys):
    client.send(frame({"op": "run", "spec": SMALL, **keys}, bytes(SMALL_BYTES)))
    client.wait(None).refused("invalid", "id: ")
    assert_serves(client, rng)


def test_repeated_keys_are_refused(client, rng):
    pack_pairs = msgpack.Packer().pack_map_pairs
    client.send(framed(pack_pairs([("id", 1000), ("op", "status"), ("op", "status")])))
    client.wait(1000).refused("invalid", "op", "repeated")
    request = pack_pairs([("id", 1001), ("op", "plan"), ("handle", 5), ("spec", None)])
    client.send(framed(request[:-1] + pack_pairs([*SMALL.items(), ("dtype", "f32")])))
    client.wait(1001).refused("invalid", "dtype", "repeated")
    assert_serves(client, rng)


def test_a_clients_text_is_quoted_as_printable_text(client):
    client.send(framed(b"\x83\xa2id\x01\xa2op\xa6status\xa8%s\n\x1b\xff\xc3\xa9!\x01"))
    assert client.wait(1).refused("invalid", "%s", "é!")["error"]["message"].isprintable()
