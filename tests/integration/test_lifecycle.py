"""Starting and stopping the daemon, and clients that vanish."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import tree
from harness.daemon import wait_until
from harness.jobs import PLACEMENTS, SMALL, SMALL_BYTES, Job, assert_serves, run_checked
from harness.marks import cpu_only
from harness.reference import rows_spec

without_gpu = pytest.mark.skipif(tree.has_nvidia_gpu(), reason="needs a machine with no NVIDIA GPU")


def assert_fails_to_start(daemon, *words):
    assert daemon.wait_exit() > 0
    for word in words:
        assert word in daemon.log()


@cpu_only
@without_gpu
def test_auto_says_that_it_chose_the_cpu(start_daemon):
    daemon = start_daemon(backend="auto")
    assert daemon.status()["backend"] == "cpu"
    assert "no nvidia gpu" in daemon.log().lower()


@cpu_only
@without_gpu
def test_cuda_without_a_gpu_fails_with_the_cause(start_daemon):
    daemon = start_daemon(backend="cuda", ready=False)
    assert_fails_to_start(daemon)
    assert any(cause in daemon.log() for cause in ("driver", "GPU", "cuda.so"))


@pytest.mark.backends("cuda")
def test_auto_takes_the_gpu_and_never_slips_to_the_cpu(start_daemon):
    hidden = start_daemon(backend="auto", env={"CUDA_VISIBLE_DEVICES": ""}, ready=False)
    assert start_daemon(backend="auto").status()["backend"] == "cuda"
    assert_fails_to_start(hidden, "CUDA")


def test_a_device_that_does_not_exist(start_daemon):
    assert_fails_to_start(start_daemon("--devices", "15", ready=False), "no device 15")


@cpu_only
def test_a_backend_module_that_does_not_exist(start_daemon, tmp_path):
    assert_fails_to_start(start_daemon(backend=tmp_path / "absent.so", ready=False), "absent.so")


@pytest.mark.backends("faulty")
def test_configured_plans_are_built_before_the_first_answer(start_daemon, rng):
    client = start_daemon("--plan", "fft cf32 2x64", faulty={"plan_ms": 100}).connect()
    before = client.status()["devices"][0]["plan_cache"]
    assert before["kept"] >= 1
    assert_serves(client, rng)
    assert client.status()["devices"][0]["plan_cache"]["misses"] == before["misses"]


@pytest.mark.backends("faulty")
def test_a_configured_plan_that_fails_stops_the_start(start_daemon):
    daemon = start_daemon("--plan", "fft cf32 2x100", faulty={"refuse_length": 100}, ready=False)
    assert_fails_to_start(daemon, "plan 1", "refused on command")


@cpu_only
def test_a_stale_socket_is_replaced(start_daemon, rng):
    first = start_daemon()
    first.kill()
    assert first.socket.is_socket()
    assert_serves(start_daemon(socket=first.socket).connect(), rng)


@cpu_only
def test_a_live_socket_is_not_stolen(start_daemon):
    first = start_daemon()
    assert_fails_to_start(start_daemon(socket=first.socket, ready=False), str(first.socket))
    assert first.status()["pid"] == first.pid


@cpu_only
def test_a_file_in_the_sockets_place_is_left_alone(start_daemon):
    path = start_daemon().directory / "notes"
    path.write_text("precious")
    assert_fails_to_start(start_daemon(socket=path, ready=False), str(path))
    assert path.read_text() == "precious"


@cpu_only
def test_a_long_socket_path_is_refused_and_not_shortened(start_daemon):
    folder = start_daemon().directory
    assert_fails_to_start(start_daemon(socket=folder / ("x" * 120), ready=False), "most is 107")
    assert not list(folder.glob("x*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_stopping_with_work_in_flight(start_daemon, rng, number):
    daemon = start_daemon("--slot-size", "64K", faulty={"delay_us": 1000})
    client = daemon.connect()
    client.plan(SMALL)
    jobs = [Job(client, rng, rows_spec("fft", 32, 1024, 256), p).prepare() for p in PLACEMENTS]
    for job in jobs:
        job.send()
    client.status()
    daemon.signal(number)
    for job in jobs:
        reply = client.wait(job.id)
        if reply.code:
            reply.refused("stopping")
        else:
            job.check(reply)
    assert daemon.wait_exit() == 0
    assert not daemon.socket.exists()


def test_an_idle_daemon_sleeps(daemon, client, rng):
    run_checked(client, rng, rows_spec("fft", 32, 3001, 256), "shared")
    assert_serves(client, rng)
    daemon.wait_asleep()


def test_a_client_that_cannot_be_written_to_raises_no_sigpipe(daemon, client, rng):
    client.socket.shutdown(socket.SHUT_RD)
    client.submit("status")
    daemon.wait_unused()
    assert_serves(daemon.connect(), rng)


@pytest.mark.quick
def test_a_client_killed_mid_job_leaks_nothing(daemon, rng):
    def die_mid_job():
        client = daemon.connect()
        spec = rows_spec("fft", 32, 3001, 256)
        plan = client.plan(spec)
        jobs = [Job(client, rng, spec, placement).prepare() for placement in PLACEMENTS]
        assert daemon.client_memory()
        # This process becomes the connection's only owner.
        with subprocess.Popen(["sleep", "600"], pass_fds=[client.socket.fileno()]) as owner:
            try:
                for job in jobs:
                    job.send(plan=plan)
                client.submit("run", bytes(100), spec=SMALL, bytes=SMALL_BYTES)
                client.close()
            finally:
                owner.kill()
        daemon.wait_unused()
        wait_until(daemon.client_memory, [])

    # The first time may open descriptors that the daemon then keeps, such as the driver's.
    die_mid_job()
    descriptors = len(daemon.descriptors())
    for _ in range(3):
        die_mid_job()
    wait_until(lambda: len(daemon.descriptors()) <= descriptors)
    assert_serves(daemon.connect(), rng)


@pytest.mark.backends("cuda")
def test_only_the_drivers_event_thread_is_slow_to_time_out(start_daemon):
    daemon = start_daemon()
    slack_ns = {}
    for thread in Path(f"/proc/{daemon.status()['pid']}/task").iterdir():
        try:
            slack = int(Path(f"/proc/{thread.name}/timerslack_ns").read_text())
        except PermissionError:
            pytest.skip("reading another process's timer slack needs CAP_SYS_NICE")
        slack_ns[thread.name, (thread / "comm").read_text().strip()] = slack
    assert [name for (_, name), slack in slack_ns.items() if slack > 1e6] == ["cuda-EvtHandlr"]
