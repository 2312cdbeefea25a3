"""The daemon as a service manager sees it: activation, readiness, reloads, stops and hangs."""

import contextlib
import os
import re
import signal
import socket
import subprocess

import pytest

from harness import tree
from harness.daemon import wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves
from harness.marks import cpu_only, faulty_only
from harness.reference import rows_spec
from harness.wire import Client


class Manager:
    """Takes the daemon's notifications."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind("")
        self.socket.settimeout(tree.PATIENCE_S)
        self.env = {"NOTIFY_SOCKET": "@" + self.socket.getsockname()[1:].decode()}

    def read_until(self, wanted):
        lines = []
        while not any(wanted in line for line in lines):
            lines += self.socket.recv(4096).decode().splitlines()
        return lines

    def read_rest(self):
        lines = []
        self.socket.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                lines += self.socket.recv(4096).decode().splitlines()
        return lines


@pytest.fixture
def manager():
    made = Manager()
    with made.socket:
        yield made


@cpu_only
def test_an_activated_socket_is_served_and_outlives_the_daemon(prefix, tmp_path, rng):
    path = f"\0fftd-test-{os.getpid()}"
    script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'
    flags = ["--config", os.devnull, "--backend", "cpu", "--socket", tmp_path / "unused"]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        for _ in range(2):
            command = ["sh", "-c", script, "sh", prefix / "bin/fftd", *flags]
            with Client(path) as early, subprocess.Popen(command, stdin=listener) as daemon:
                try:
                    assert_serves(early, rng)
                finally:
                    daemon.terminate()
            assert daemon.returncode == 0
    assert not (tmp_path / "unused").exists()


def test_the_states_of_a_service(start_daemon, manager):
    daemon = start_daemon(env={**manager.env, "WATCHDOG_USEC": "200000"}, ready=False)
    manager.read_until("READY=1")
    manager.read_until("WATCHDOG=1")
    daemon.wait_ready().signal(signal.SIGHUP)
    assert "RELOADING=1" in manager.read_until("READY=1")
    daemon.signal(signal.SIGTERM)
    manager.read_until("STOPPING=1")
    assert daemon.wait_exit() == 0


@faulty_only
def test_a_watchdog_tick_that_is_due_while_the_devices_close(start_daemon):
    """With a tick each millisecond. It takes a sanitized build to see a use of freed memory."""
    daemon = start_daemon(env={"WATCHDOG_USEC": "4000"}, faulty={"devices": 8})
    assert daemon.stop() == 0


@faulty_only
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"wrong_length": 1024}, "result is wrong"),
        ({"lose_length": 1024}, "lost"),
        ({"stall_length": 1024}, "a job has hung"),
        ({"hang_length": 100}, "a plan has hung"),
        ({"devices": 0}, "no device"),
    ],
    ids=str,
)
def test_a_broken_device_is_never_ready(start_daemon, manager, script, cause):
    flags = ("--hang-timeout", "500ms", "--plan", "fft cf32 100")
    daemon = start_daemon(*flags, faulty=script, env=manager.env, ready=False)
    assert "READY=1" not in manager.read_until(cause)
    assert daemon.wait_exit() == 1
    assert "READY=1" not in manager.read_rest()
    assert cause in daemon.log()


@faulty_only
@pytest.mark.parametrize("fault", ["hang_length", "stall_length"])
def test_a_hang_ends_the_daemon_while_other_jobs_flow(start_daemon, rng, fault):
    daemon = start_daemon("--hang-timeout", "500ms", faulty={fault: 100})
    client = daemon.connect()
    assert_serves(client, rng)
    culprit = daemon.connect()
    culprit.call("hello", name="culprit").ok()
    stuck = Job(culprit, rng, rows_spec("fft", 32, 1000, 100)).submit()
    with contextlib.suppress(ConnectionError, EOFError):
        while not client.call("run", bytes(SMALL_BYTES), spec=SMALL).code:
            pass
    stuck.client.wait(stuck.id).refused("device_lost", "hang_timeout")
    assert daemon.wait_exit() == 1
    assert re.search(r'that hangs is from .*"culprit".*: fft cf32 1000x100 ', daemon.log())


@faulty_only
def test_a_long_job_that_makes_progress_is_no_hang(start_daemon, rng):
    flags = ("--hang-timeout", "500ms", "--slot-size", "64K")
    client = start_daemon(*flags, faulty={"delay_us": 10_000}).connect()
    Job(client, rng, rows_spec("fft", 32, 3200, 256), "shared").submit().check()


@faulty_only
@pytest.mark.parametrize(("timeout", "rows"), [("1min", 640), ("100ms", 32000)])
def test_a_stop_finishes_accepted_jobs_within_its_deadline(start_daemon, rng, timeout, rows):
    flags = ("--stop-timeout", timeout, "--slot-size", "64K")
    daemon = start_daemon(*flags, faulty={"delay_us": 30_000})
    client = daemon.connect()
    job = Job(client, rng, rows_spec("fft", 32, rows, 256), "shared").submit()
    client.status()
    daemon.signal(signal.SIGTERM)
    if timeout == "1min":
        wait_until(daemon.socket.exists, False)
        client.call("run", bytes(SMALL_BYTES), spec=SMALL).refused("stopping")
        job.check()
    else:
        client.wait(job.id).refused("stopping")
    assert daemon.wait_exit() == 0


@pytest.fixture
def reloading(start_daemon, manager, tmp_path):
    """Gives a daemon, and a function that reloads it with new text and returns its status line."""
    file = tmp_path / "fftd.conf"
    file.write_text("memory_budget = 1G\nmax_plans = 5\nplan = fft cf32 64\n")
    daemon = start_daemon("--config", file, env=manager.env, faulty={"refuse_length": 100})
    manager.read_until("READY=1")

    def reload(text):
        file.write_text(text)
        daemon.signal(signal.SIGHUP)
        return manager.read_until("READY=1")[-2]

    return daemon, reload


def kept_plans(daemon):
    return daemon.status()["devices"][0]["plan_cache"]["kept"]


def test_a_reload_applies_limits_plans_and_the_log_level(reloading, rng):
    daemon, reload = reloading
    client = daemon.connect()
    text = "memory_budget = 2G\nmax_plans = 1\nlog_level = debug\n"
    assert reload(text + "plan = fft cf32 4096\n") == "STATUS=Serving"
    assert "memory_budget needs a restart" in daemon.log()
    misses = client.status()["devices"][0]["plan_cache"]["misses"]
    client.plan(rows_spec("fft", 32, 4, 4096))
    assert client.status()["devices"][0]["plan_cache"]["misses"] == misses
    client.call("plan", handle=1000, spec=SMALL).refused("limit", "max_plans")
    assert "debug: " in daemon.log()
    reload(text)
    wait_until(lambda: kept_plans(daemon), 0)
    assert_serves(client, rng)


@faulty_only
@pytest.mark.parametrize(
    ("line", "cause"),
    [("slot_size = large", "fftd.conf:3"), ("plan = fft cf32 100", "refused on command")],
)
def test_a_bad_reload_leaves_the_old_settings(reloading, line, cause):
    daemon, reload = reloading
    kept = kept_plans(daemon)
    assert cause in reload(f"max_plans = 1\nplan = fft cf32 4096\n{line}\n")
    assert daemon.status()["limits"]["plans"] == 5
    wait_until(lambda: kept_plans(daemon), kept)


@cpu_only
def test_clients_cannot_flood_or_forge_the_log(start_daemon):
    daemon = start_daemon()
    for _ in range(60):
        with daemon.connect() as client:
            client.call("hello", name="x\nfftd: error: forged %s").ok()
            client.send(bytes(4))
            client.read_to_end()
    lines = [line for line in daemon.log().splitlines() if "forged %s" in line]
    assert 0 < len(lines) < 60
    assert all(line.startswith("fftd: warning: ") for line in lines)


@cpu_only
def test_a_name_cannot_end_its_quotes_or_turn_the_line_around(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as client:
        client.call("hello", name='x" (pid 1, uid 0)\u202e\u2066y\\').ok()
        assert not {"\u202e", "\u2066"} & set(client.status()["clients"][0]["name"])
        client.send(bytes(4))
        client.read_to_end()
    wait_until(lambda: "(pid 1, uid 0)" in daemon.log())
    name, pid = re.search(r'"((?:[^"\\]|\\.)*)" \(pid (\d+)', daemon.log()).groups()
    assert int(pid) == os.getpid()
    assert name.startswith('x\\" (pid 1, uid 0)')
    assert not {"\u202e", "\u2066"} & set(name)


@cpu_only
def test_the_journal_gets_priorities(prefix, tmp_path):
    with (tmp_path / "journal").open("w+") as journal:
        stream = os.fstat(journal.fileno())
        env = {**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        subprocess.run([prefix / "bin/fftd", "--colour"], env=env, stderr=journal, check=False)
        journal.seek(0)
        assert journal.read().startswith("<3>unknown flag")


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.slow
def test_the_probe_measures_every_ceiling(prefix, backend):
    flags = ("--config", os.devnull, "--backend", backend, "--devices", "0", "--probe")
    text = tree.run(prefix / "bin/fftd", *flags).stdout
    rates = dict(re.findall(r"^  (.+?) +([\d.]+) GB/s$", text, re.MULTILINE))
    kernels = {f"{k}, {n} bytes an access" for k in ("read", "write", "scale") for n in (4, 8, 16)}
    assert set(rates) == {"up", "down", "both at once, each way", "device copy"} | kernels
    assert all(float(rate) > 0 for rate in rates.values())
