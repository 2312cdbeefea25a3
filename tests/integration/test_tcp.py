"""The TCP listener: who is let in, what strangers can cost, and how connections end."""

import contextlib
import resource
import signal
import socket
import struct
from pathlib import Path

import msgpack
import pytest

from harness import tree
from harness.daemon import wait_until
from harness.jobs import SMALL, Job, assert_serves, run_checked
from harness.marks import cpu_only, needs_ipv6
from harness.reference import make_spec
from harness.remote import (
    OTHER_TOKEN,
    TOKEN,
    greeted,
    http_get,
    tcp_address,
    tcp_flags,
)
from harness.wire import Client, frame, framed

HELLO = {"id": 7, "op": "hello", "token": TOKEN}
LARGE = make_spec("fft", "cf32", [256, 4096])


@pytest.fixture
def daemon(shared_daemon, token_file):
    return shared_daemon(*tcp_flags(token_file))


@pytest.mark.parametrize("spec", [SMALL, LARGE], ids=["small", "large"])
def test_jobs_run(daemon, rng, spec):
    with greeted(tcp_address(daemon)) as client:
        run_checked(client, rng, spec)


@cpu_only
@needs_ipv6
def test_ipv6(start_daemon, token_file, rng):
    with greeted(tcp_address(start_daemon(*tcp_flags(token_file, "[::1]")))) as client:
        assert_serves(client, rng)
        assert client.status()["clients"][0]["address"].startswith("[::1]:")


@cpu_only
def test_a_hello_may_come_in_pieces_with_requests_behind_it(daemon):
    data = frame(HELLO) + frame({"id": 8, "op": "status"})
    with Client(tcp_address(daemon)) as client:
        for piece in data[:2], data[2:9], data[9:]:
            client.send(piece)
            daemon.status()
        assert client.wait(7).ok()["features"] == ["duplex", "arrays", "streams", "device_arrays"]
        assert client.wait(8).ok()["state"] == "ready"
        client.call("buffer", handle=1).refused("invalid", "TCP", "inline")


FIRST_FRAMES = {
    "status": (frame({"id": 7, "op": "status"}), 7),
    "status with a token": (frame(HELLO | {"op": "status"}), 7),
    "a job": (frame({"id": 7, "op": "run", "spec": SMALL}, bytes(1024)), 7),
    "no token": (frame({"id": 7, "op": "hello"}), 7),
    "empty": (frame(HELLO | {"token": ""}), 7),
    "a prefix": (frame(HELLO | {"token": TOKEN[:-1]}), 7),
    "longer": (frame(HELLO | {"token": TOKEN + "x"}), 7),
    "a NUL after it": (frame(HELLO | {"token": TOKEN + "\0"}), 7),
    "other case": (frame(HELLO | {"token": TOKEN.upper()}), 7),
    "too long": (frame(HELLO | {"token": TOKEN * 100}), 7),
    "a number": (frame(HELLO | {"token": 1}), 7),
    "with samples": (frame(HELLO, b"1234"), 7),
    "no id": (frame({"op": "hello", "token": TOKEN}), None),
    "no map": (framed(msgpack.packb(TOKEN)), None),
    "no length": (bytes(4), None),
    "a large frame": (struct.pack("<I", 4097), None),
    "HTTP": (b"GET / HTTP/1.1\r\n\r\n", None),
}


@cpu_only
@pytest.mark.parametrize("case", FIRST_FRAMES)
def test_any_other_first_frame_is_only_denied(daemon, case):
    data, request = FIRST_FRAMES[case]
    before = daemon.status()["errors"]["denied"]
    with Client(tcp_address(daemon)) as client:
        client.send(data + frame(HELLO) + frame({"id": 8, "op": "status"}))
        assert set(client.wait(request).refused("denied").keys) <= {"id", "error"}
        assert client.read_to_end() == b""
    assert daemon.status()["errors"]["denied"] == before + 1


@cpu_only
def test_the_unix_socket_ignores_a_token(client):
    assert "buffers" in client.call("hello", token="wrong").ok()["features"]
    assert client.status()["all_users"]


@cpu_only
def test_each_token_is_a_user_and_no_administrator(start_daemon, token_file):
    daemon = start_daemon(*tcp_flags(token_file), "--max-plans-per-user", "1")
    address = tcp_address(daemon)
    with (
        greeted(address, name="one") as one,
        greeted(address, name="same") as same,
        greeted(address, OTHER_TOKEN, name="other") as other,
    ):
        for client in one, other, daemon.connect():
            client.plan(SMALL)
        same.call("plan", handle=1, spec=SMALL).refused("limit", "max_plans_per_user")
        status = other.status()
        assert not status["all_users"]
        [seen] = status["clients"]
        assert (seen["name"], seen["token_line"]) == ("other", 3)
        assert seen["address"] == f"127.0.0.1:{other.socket.getsockname()[1]}"
        assert not {"uid", "pid"} & set(seen)
        users = daemon.status()["users"]
        remote = {u["token_line"]: u["usage"]["connections"] for u in users if "uid" not in u}
        assert remote == {1: 2, 3: 1}
        table = tree.run(tree.PREFIX / "bin/fftctl", "status", env=daemon.client_env).stdout
        [row] = [line for line in table.splitlines() if " other" in line]
        assert row.split()[:2] == ["tcp", "token:3"]
        assert row.endswith(f"other ({seen['address']})")


@cpu_only
def test_a_token_meets_the_limit_on_connections(start_daemon, token_file):
    address = tcp_address(start_daemon(*tcp_flags(token_file), "--max-connections-per-user", "1"))
    with greeted(address), greeted(address, OTHER_TOKEN), Client(address) as third:
        third.send(frame(HELLO))
        third.wait(None).refused("limit", "max_connections_per_user")
        assert third.read_to_end() == b""


@cpu_only
def test_no_token_is_ever_shown(start_daemon, token_file):
    flags = *tcp_flags(token_file), "--log-level", "debug", "--http", "127.0.0.1:0"
    daemon = start_daemon(*flags)
    shown = [tree.run(tree.PREFIX / "bin/fftd", "--config", "/dev/null", *flags, "--check-config")]
    for first in HELLO | {"token": TOKEN + "x"}, {"id": 7, "op": TOKEN}, {"id": 7, TOKEN: 1}:
        with Client(tcp_address(daemon)) as client:
            client.send(frame(first))
            shown.append(client.wait(7).refused("denied"))
    with greeted(tcp_address(daemon)) as client:
        shown += [client.call("status", token=TOKEN).refused("invalid"), daemon.status()]
    shown.append(http_get(daemon, "/metrics")[1])
    assert 'fftd_errors_total{code="denied"} 3' in shown[-1]
    shown += [daemon.log(), Path(f"/proc/{daemon.pid}/cmdline").read_text()]
    assert TOKEN[:10] not in repr(shown)


@cpu_only
def test_a_trickle_does_not_extend_the_deadline(start_daemon, token_file):
    daemon = start_daemon(*tcp_flags(token_file), "--read-timeout", "300ms")
    with Client(tcp_address(daemon)) as silent, Client(tcp_address(daemon)) as slow:
        slow.send(struct.pack("<I", 4096))

        def is_dropped():
            with contextlib.suppress(ConnectionError):
                slow.send(b"x")
            return "its hello did not come in time" in daemon.log()

        wait_until(is_dropped)
        assert slow.read_to_end() == silent.read_to_end() == b""
    assert daemon.log().count("warning") == 1


@cpu_only
def test_a_crowd_of_strangers_keeps_nobody_out(start_daemon, token_file, rng):
    daemon = start_daemon(*tcp_flags(token_file), "--max-connections", "4")
    address = tcp_address(daemon)
    before = len(daemon.descriptors())
    room = min(1024, 1 + resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)[0] // 8)
    with contextlib.ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        early = stack.enter_context(Client(address))
        for _ in range(room + 100):
            stack.enter_context(socket.create_connection(address, source_address=("127.0.0.2", 0)))
        late = stack.enter_context(greeted(address))
        early.call("hello", token=TOKEN).ok()
        assert len(daemon.descriptors()) <= before + room + 2
        for client in early, late, daemon.connect():
            assert_serves(client, rng)
        assert late.status()["usage"]["connections"] == 3
    wait_until(lambda: len(daemon.descriptors()) <= before + 1)
    assert "warning" not in daemon.log()


@cpu_only
def test_strangers_cannot_fill_the_log(start_daemon, token_file):
    daemon = start_daemon(*tcp_flags(token_file))
    for resets in 0, 1:
        with socket.create_connection(tcp_address(daemon)) as check:
            check.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
    greeted(tcp_address(daemon)).close()
    assert "warning" not in daemon.log()
    for _ in range(100):
        with Client(tcp_address(daemon)) as client:
            client.call("status").refused("denied")
    assert 1 <= daemon.log().count("denied 127.0.0.1:") <= 40
    with greeted(tcp_address(daemon), name="broken") as client:
        client.send(bytes(4))
        client.wait(None).refused("protocol")
    assert 'closing the connection of "broken" (127.0.0.1:' in daemon.log()


@cpu_only
def test_an_idle_connection_is_probed(daemon):
    with greeted(tcp_address(daemon)) as client:
        ends = [
            f"0100007F:{end[1]:04X}" for end in (tcp_address(daemon), client.socket.getsockname())
        ]

        def timer():
            rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
            return [row[5][:2] for row in rows if row[1:3] == ends]

        wait_until(timer, ["02"])  # the kernel's number for the keep-alive timer


@cpu_only
def test_a_stopping_daemon_loses_no_reply_to_a_reset(start_daemon, token_file, rng):
    daemon = start_daemon(*tcp_flags(token_file))
    address = tcp_address(daemon)
    with greeted(address) as client, Client(address) as stranger:
        # More than the client's socket holds, so that the rest waits in the daemon's.
        job = Job(client, rng, make_spec("fft", "cf32", [16, 4096])).submit()
        wait_until(lambda: daemon.status()["jobs"]["completed"], 1)
        daemon.signal(signal.SIGTERM)
        assert stranger.read_to_end() == b""
        with pytest.raises(ConnectionRefusedError):
            Client(address)
        client.submit("run", bytes(1 << 23), spec=LARGE)
        job.check()
    assert daemon.wait_exit() == 0


@pytest.mark.backends("faulty")
def test_a_lost_device_is_reported_to_a_client_that_still_sends(start_daemon, token_file, rng):
    daemon = start_daemon(*tcp_flags(token_file), faulty={"lose_length": 100})
    with greeted(tcp_address(daemon)) as client:
        job = Job(client, rng, make_spec("fft", "cf32", [100])).submit()
        wait_until(lambda: "error:" in daemon.log())
        client.submit("run", bytes(1 << 23), spec=LARGE)
        client.wait(job.id).refused("device_lost")
    assert daemon.wait_exit() == 1
