"""What happens to a daemon over an operator's day, by accident or on purpose."""

import contextlib
import fcntl
import os
import signal
import socket
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import tree
from harness.daemon import paused, wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves
from harness.reference import rows_spec
from harness.wire import Client, frame

pytestmark = pytest.mark.backends("cpu")


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder, "s")


@pytest.fixture
def launch(backend, prefix, path):
    """launch(script, *flags, **streams) starts a daemon through a line of shell."""
    with contextlib.ExitStack() as stack:

        def start(script, *flags, **streams):
            command = ["sh", "-c", script, "sh", prefix / "bin/fftd", "--config", os.devnull]
            command += ["--backend", backend, "--socket", path, *flags]
            daemon = stack.enter_context(subprocess.Popen(command, **streams))
            stack.callback(daemon.kill)
            wait_until(lambda: answers(path))
            return daemon

        yield start


def next_line_with(pipe, words):
    os.set_blocking(pipe.fileno(), False)
    text = bytearray()

    def has_come():
        text.extend(pipe.read() or b"")
        return words.encode() in text

    wait_until(has_come)
    return next(line for line in text.decode().splitlines() if words in line)


def answers(path):
    with contextlib.suppress(FileNotFoundError, ConnectionError), Client(path) as client:
        return client.status()["state"] == "ready"
    return False


@pytest.mark.parametrize("is_read_later", [False, True])
def test_an_unread_log_stops_nothing(launch, path, rng, is_read_later):
    daemon = launch('exec "$@"', "--hang-timeout", "1s", stderr=subprocess.PIPE)
    fcntl.fcntl(daemon.stderr, fcntl.F_SETPIPE_SZ, 4096)
    with Client(path) as client:
        # Each reload logs a line, and together they pass the pipe and the daemon's backlog.
        for _ in range(8000):
            daemon.send_signal(signal.SIGHUP)
            client.status()
        assert_serves(client, rng)
    if is_read_later:
        assert "left out" in next_line_with(daemon.stderr, "while the log was not read")
    daemon.terminate()
    assert daemon.wait(tree.PATIENCE_S) == 0


def test_a_start_without_standard_streams(launch, path, rng):
    daemon = launch('exec "$@" <&- >&- 2>&-')
    with Client(path) as client:
        assert_serves(client, rng)
    daemon.terminate()
    assert daemon.wait(tree.PATIENCE_S) == 0


def test_the_daemons_absence_counts_against_no_client(start_daemon, rng):
    daemon = start_daemon("--read-timeout", "2s", "--write-timeout", "2s")
    writer, reader = daemon.connect(), daemon.connect()
    unread = Job(reader, rng, rows_spec("fft", 32, 2000, 256)).submit()
    wait_until(lambda: daemon.status()["jobs"]["completed"], 1)
    request = frame({"id": 7, "op": "run", "spec": SMALL}, bytes(SMALL_BYTES))
    writer.send(request[:100])
    daemon.status()
    with paused(daemon.pid):
        time.sleep(3)
    daemon.status()
    daemon.status()
    writer.send(request[100:])
    writer.wait(7).ok()
    unread.check()


def test_a_deleted_socket_is_made_again(start_daemon, rng):
    daemon = start_daemon("--hang-timeout", "1s")
    daemon.socket.chmod(0o604)
    wait_until(lambda: answers(daemon.socket))
    time.sleep(0.6)  # for a tick to note the mode
    daemon.socket.unlink()
    wait_until(lambda: answers(daemon.socket))
    wait_until(lambda: "was deleted" in daemon.log())
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o604
    assert_serves(daemon.connect(), rng)
    assert daemon.stop() == 0
    assert not daemon.socket.exists()


def test_a_deleted_socket_of_the_service_manager_is_reported(launch, path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'
        daemon = launch(script, "--hang-timeout", "1s", stdin=listener, stderr=subprocess.PIPE)
    path.unlink()
    assert str(path) in next_line_with(daemon.stderr, "error: ")
    assert not path.exists()
