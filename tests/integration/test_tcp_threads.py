"""Threads that copy the samples of TCP clients."""

import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness.chain_jobs import run_chain
from harness.daemon import wait_until
from harness.jobs import Job, assert_serves, run_checked, run_together
from harness.marks import faulty_only
from harness.reference import make_spec, rows_spec
from harness.remote import greeted, tcp_address, tcp_flags
from harness.wire import frame

LARGE = rows_spec("fft", 32, 3000, 256)
LARGE_BYTES = 3000 * 256 * 8


@pytest.fixture
def flags(token_file):
    return *tcp_flags(token_file), "--tcp-threads", "3", "--slot-size", "512K"


def copiers(daemon):
    names = Path(f"/proc/{daemon.status()['pid']}/task").glob("*/comm")
    return sum(name.read_text() == "fftd-copier\n" for name in names)


def test_threads_start_only_for_large_remote_jobs(start_daemon, flags, rng):
    daemon = start_daemon(*flags)
    with greeted(tcp_address(daemon)) as client:
        assert_serves(client, rng)
        run_checked(daemon.connect(), rng, LARGE)
        assert copiers(daemon) == 0
        run_checked(client, rng, LARGE)
        assert 1 <= copiers(daemon) <= 3
    daemon.wait_asleep()


@pytest.mark.quick
def test_more_connections_than_threads(shared_daemon, flags):
    address = tcp_address(shared_daemon(*flags))

    def work(seed):
        rng = np.random.default_rng(seed)
        with greeted(address) as client:
            sizes = (3000, 1, 64, 65, 700)
            run_together([Job(client, rng, rows_spec("fft", 32, rows, 256)) for rows in sizes])
            run_chain(client, rng, make_spec("convolve", "f32", [70_000], filter_shape=[40_000]))

    with ThreadPoolExecutor(5) as pool:
        assert len(list(pool.map(work, range(5)))) == 5


@pytest.mark.parametrize("is_reset", [False, True], ids=["closed", "reset"])
@pytest.mark.parametrize("sent", [LARGE_BYTES // 2, LARGE_BYTES], ids=["sending", "receiving"])
def test_a_client_leaves_during_a_copy(shared_daemon, flags, rng, sent, is_reset):
    daemon = shared_daemon(*flags)
    for _ in range(5):
        with greeted(tcp_address(daemon)) as client:
            if is_reset:
                client.socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
            client.submit("run", bytes(sent), spec=LARGE, bytes=LARGE_BYTES)
            if sent == LARGE_BYTES:
                client.socket.recv(1000)
    daemon.wait_unused()


def test_samples_that_end_early_are_named(shared_daemon, flags):
    with greeted(tcp_address(shared_daemon(*flags))) as client:
        job = client.submit("run", bytes(LARGE_BYTES // 2), spec=LARGE, bytes=LARGE_BYTES)
        client.socket.shutdown(socket.SHUT_WR)
        client.wait(job).refused("invalid", "ended early")


@faulty_only
def test_a_job_fails_while_its_samples_come(start_daemon, flags, rng):
    daemon = start_daemon(*flags, faulty={"error_length": 256})
    with greeted(tcp_address(daemon)) as client:
        for _ in range(3):
            client.call("run", bytes(LARGE_BYTES), spec=LARGE).refused("failed")
        assert_serves(client, rng)


@pytest.mark.parametrize("timeout", ["read", "write"])
def test_timeouts_hold(start_daemon, flags, timeout):
    daemon = start_daemon(*flags, f"--{timeout}-timeout", "300ms")
    with greeted(tcp_address(daemon)) as client:
        spec = make_spec("fft", "cf32", [16384, 1], lengths=[256])
        half = frame({"id": 9, "op": "run", "spec": LARGE, "bytes": LARGE_BYTES}) + bytes(300_000)
        whole = frame({"id": 9, "op": "run", "spec": spec}, bytes(16384 * 8))
        client.send(half if timeout == "read" else whole)
        wait_until(lambda: f"{timeout}_timeout" in daemon.log())
        daemon.wait_unused()


def test_a_stopping_daemon_sends_a_whole_result(start_daemon, flags, rng):
    daemon = start_daemon(*flags)
    with greeted(tcp_address(daemon)) as client:
        job = Job(client, rng, LARGE).submit()
        client.status()
        daemon.signal(signal.SIGTERM)
        job.check()
    assert daemon.wait_exit() == 0
