"""Quotas, timeouts and back-pressure."""

import contextlib
import select

import pytest

from harness.daemon import wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves, run_checked
from harness.marks import cpu_only, faulty_only
from harness.memory import Memory
from harness.reference import make_spec, rows_spec
from harness.tree import PATIENCE_S
from harness.wire import frame

# Admission is above the backends, and each of these tests needs a daemon of its own.
pytestmark = pytest.mark.backends("cpu", "faulty")
scopes = pytest.mark.parametrize("scope", ["", "_per_user"], ids=["in all", "per user"])


@pytest.fixture
def limited(start_daemon):
    def start(key, value):
        return start_daemon("--" + key.replace("_", "-"), value)

    return start


def hold(client, spec):
    """Starts a job that keeps its reservation, because its samples do not come."""
    request = client.submit("run", spec=spec, more=True)
    client.status()
    assert not client.has_reply(request)
    return request


@scopes
def test_busy_with_jobs_then_recovery(limited, rng, scope):
    daemon = limited("max_jobs" + scope, 2)
    holder, client = daemon.connect(), daemon.connect()
    held = [hold(holder, SMALL) for _ in range(2)]
    client.call("run", bytes(SMALL_BYTES), spec=SMALL).refused("busy", "max_jobs" + scope)
    holder.send(frame({"id": held[0]}, bytes(SMALL_BYTES)))
    holder.wait(held[0]).ok()
    wait_until(lambda: client.status()["usage"]["jobs"], 1)
    assert_serves(client, rng)


@scopes
def test_busy_with_inline_bytes_then_recovery(limited, rng, scope):
    daemon = limited("max_inline_bytes" + scope, "6M")
    holder, client = daemon.connect(), daemon.connect()
    spec = rows_spec("fft", 32, 1024, 256)
    hold(holder, spec)
    client.call("run", bytes(2 << 20), spec=spec).refused("busy", "max_inline_bytes" + scope)
    run_checked(client, rng, spec, "shared")
    holder.close()
    wait_until(lambda: client.status()["usage"]["inline_bytes"], 0)
    run_checked(client, rng, spec)


@scopes
def test_inline_samples_that_can_never_fit(limited, rng, scope):
    key = "max_inline_bytes" + scope
    client = limited(key, "1M").connect()
    assert client.call("hello")["limits"]["inline_bytes"] == 1 << 20
    client.call("run", bytes(2 << 20), spec=rows_spec("fft", 32, 1024, 256)).refused(
        "too_large", key
    )
    padded = make_spec("fft", "cf32", [1024, 1], lengths=[256])
    client.call("run", bytes(8192), spec=padded).refused("too_large", key)
    run_checked(client, rng, padded, "shared_output")


@scopes
@pytest.mark.parametrize(("key", "value"), [("max_buffers", 2), ("max_pinned_bytes", "2M")])
def test_buffer_quotas(limited, key, value, scope):
    client = limited(key + scope, value).connect()
    first, _ = (client.register(Memory(1 << 20)) for _ in range(2))
    extra = Memory(1 << 20)
    client.call("buffer", descriptors=[extra.descriptor], handle=1000).refused("limit", key + scope)
    client.call("free", handle=first).ok()
    client.register(extra)


@faulty_only
def test_a_freed_buffer_makes_room_at_once_and_goes_first(start_daemon):
    flags = ("--max-pinned-bytes", "4M", "--pin-slice", "2M")
    daemon = start_daemon(*flags, faulty={"unpin_ms": 100})
    client = daemon.connect()
    client.call("free", handle=client.register(Memory(4 << 20))).ok()
    client.register(Memory(4096))
    assert len(daemon.client_memory()) == 1


@scopes
def test_plan_quota(limited, scope):
    client = limited("max_plans" + scope, 2).connect()
    first, _ = (client.plan(SMALL) for _ in range(2))
    client.call("plan", handle=1000, spec=SMALL).refused("limit", "max_plans" + scope)
    client.call("free", handle=first).ok()
    client.plan(SMALL)


@scopes
def test_connection_quota(limited, rng, scope):
    daemon = limited("max_connections" + scope, 3)
    client = daemon.connect()
    wait_until(lambda: client.status()["usage"]["connections"], 1)
    others = [daemon.connect() for _ in range(2)]
    extra = daemon.connect()
    extra.wait(None).refused("limit", "max_connections" + scope)
    assert extra.read_to_end() == b""
    others[0].close()
    wait_until(lambda: client.status()["usage"]["connections"], 2)
    assert_serves(daemon.connect(), rng)


def test_a_slow_reader_holds_up_nobody_and_loses_nothing(daemon, client, rng):
    unread = [Job(client, rng, rows_spec("fft", 32, 2000, 256)).submit() for _ in range(5)]
    run_checked(daemon.connect(), rng, rows_spec("fft", 32, 2000, 256))
    for job in unread:
        job.check()


def test_a_client_that_never_reads_its_samples_is_closed(start_daemon, rng):
    daemon = start_daemon("--write-timeout", "200ms")
    Job(daemon.connect(), rng, rows_spec("fft", 32, 2000, 256)).submit()
    daemon.wait_unused()
    assert_serves(daemon.connect(), rng)


def write_until_blocked(client, descriptors=()):
    """Sends status requests and reads nothing. Returns how many the daemon was offered."""
    for count in range(200_000):
        if not select.select([], [client.socket], [], 0.3)[1]:
            if descriptors:
                # There is room for it, but with a timeout Python would wait for much more.
                client.socket.settimeout(None)
                client.submit("buffer", descriptors=descriptors, handle=1)
                client.socket.settimeout(PATIENCE_S)
            return count
        client.submit("status")
    raise AssertionError("the daemon queues replies without bound")


def test_reading_pauses_while_replies_are_unread_and_then_resumes(daemon, client, rng):
    memory = Memory(4096)
    count = write_until_blocked(client, [memory.descriptor])
    daemon.wait_asleep()
    assert_serves(daemon.connect(), rng)
    for _ in range(count):
        client.next_reply().ok()
    assert client.next_reply()["size"] == 4096


def test_a_client_that_only_writes_is_closed(start_daemon, rng):
    daemon = start_daemon("--write-timeout", "200ms")
    with contextlib.suppress(ConnectionError):
        write_until_blocked(daemon.connect())
    daemon.wait_unused()
    assert_serves(daemon.connect(), rng)


@cpu_only
def test_the_size_of_a_job_is_limited(start_daemon, rng):
    client = start_daemon("--max-job-bytes", 2 * SMALL_BYTES).connect()
    assert_serves(client, rng)
    client.call("run", spec=SMALL, rows=3).refused("too_large", "max_job_bytes")


@cpu_only
@pytest.mark.parametrize("part", ["prefix", "samples", "frames"])
def test_a_half_sent_request_times_out_and_an_idle_client_does_not(start_daemon, rng, part):
    daemon = start_daemon("--read-timeout", "100ms")
    idle, halting = daemon.connect(), daemon.connect()
    if part == "prefix":
        halting.send(b"\x10\x00")
    else:
        keys = {"more": True} if part == "frames" else {"bytes": SMALL_BYTES}
        halting.submit("run", bytes(8), spec=SMALL, **keys)
    halting.read_to_end()
    assert "read_timeout" in daemon.log()
    assert_serves(idle, rng)
