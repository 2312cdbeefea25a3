"""libfftd against daemons that are full, slow or dying, and against peers that misbehave."""

import contextlib
import signal
import socket
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import numpy as np
import pytest

from harness import tree
from harness.wire import frame, framed

EXAMPLE = tree.PREFIX / "libexec/fftd/example_one_call"
RESULT_BYTES = 24001 * 8


def run_scenario(name, daemon):
    program = tree.PREFIX / f"libexec/fftd/scenario_library_{name}"
    try:
        tree.run(program, env={**daemon.client_env, "FFTD_TEST_PID": str(daemon.pid)})
    finally:
        daemon.signal(signal.SIGCONT)


def test_a_stalled_daemon(start_daemon):
    daemon = start_daemon()
    run_scenario("stalled", daemon)
    daemon.wait_unused()


def test_a_full_daemon(start_daemon):
    daemon = start_daemon("--max-jobs", 3, "--max-inline-bytes", "3M", "--max-plans", 2)
    run_scenario("pressure", daemon)
    daemon.wait_unused()


def test_streams_on_a_full_daemon(start_daemon):
    daemon = start_daemon("--max-jobs", 3, "--max-inline-bytes", "1M", faulty={"delay_us": 300})
    run_scenario("crowd", daemon)
    daemon.wait_unused()


@pytest.mark.backends("faulty")
def test_cancelling_running_jobs(start_daemon):
    run_scenario("cancel", start_daemon("--slot-size", "16K", faulty={"delay_us": 30_000}))


def test_the_daemon_dies(start_daemon):
    daemon = start_daemon()
    run_scenario("death", daemon)
    assert daemon.wait_exit() != 0


def serve(listener, answer, hello):
    """Takes connections, one at a time, until the listener is shut down."""
    while True:
        try:
            peer, _ = listener.accept()
        except OSError:
            return
        serve_one(peer, answer, hello)


def serve_one(peer, answer, hello):
    """Greets a client, and gives each of its jobs the bytes of `answer(id, samples)`."""
    with peer, peer.makefile("rb") as stream, contextlib.suppress(ConnectionError):
        while prefix := stream.read(4):
            request = msgpack.unpackb(stream.read(*struct.unpack("<I", prefix)))
            samples = stream.read(request.get("bytes", 0))
            if request["op"] == "hello":
                peer.sendall(frame({"id": request["id"], **hello}))
                continue
            reply = answer(request["id"], samples)
            peer.sendall(reply)
            if b"busy" not in reply[:100]:
                return


def run_example_against(answer, hello=None, example=EXAMPLE):
    with (
        tempfile.TemporaryDirectory(prefix="fftd-", dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX) as listener,
        ThreadPoolExecutor() as pool,
    ):
        path = str(Path(folder, "s"))
        listener.bind(path)
        listener.listen()
        server = pool.submit(serve, listener, answer, hello or {"protocol": 1})
        try:
            done = tree.run(example, env={"FFTD_ADDRESS": path}, check=False)
        finally:
            listener.shutdown(socket.SHUT_RDWR)
        server.result()
    return done


def error(code, message="because"):
    return {"error": {"code": code, "message": message}}


def test_busy_is_retried_and_a_newer_daemons_reply_is_understood():
    tries = []

    def answer(job, samples):
        tries.append(samples)
        if len(tries) < 4:
            return frame({"id": job, **error("busy")})
        result = np.fft.rfft(np.frombuffer(samples, "<f4"), norm="forward").astype("<c8").tobytes()
        first = frame({"id": job, "more": True, "new": [{"key": None}]}, result[:13])
        return first + frame({"id": job, "more": True}, result[13:]) + frame({"id": job})

    done = run_example_against(answer, {"protocol": 2, "new": 1})
    assert done.returncode == 0, done.stderr
    assert tries == [tries[0]] * 4


BAD_REPLIES = {
    "more samples": lambda job: frame({"id": job}, bytes(RESULT_BYTES + 8)),
    "fewer samples": lambda job: frame({"id": job}, bytes(8)),
    "no such request": lambda job: frame({"id": job + 1}),
    "has no id": lambda job: frame({}),
    "after an error": lambda job: frame({"id": job, "more": True, **error("failed")}),
    "closed the connection": lambda job: frame({"id": job}, bytes(RESULT_BYTES))[:-1],
    "65536": lambda job: b"HTTP/1.1 400 Bad Request\r\n",
    "map": lambda job: framed(b"\x01"),
    "a new cause": lambda job: frame({"id": job, **error("a_new_code", "a new cause")}),
    "farewell": lambda job: frame(error("stopping", "farewell")),
    "?[2J": lambda job: frame({"id": job, **error("failed", "\x1b[2J")}),
}


@pytest.mark.parametrize("words", BAD_REPLIES)
def test_a_bad_reply_is_an_error(words):
    done = run_example_against(lambda job, _: BAD_REPLIES[words](job))
    assert done.returncode == 1
    assert words in done.stderr


def test_a_job_is_sent_a_bounded_number_of_times():
    tries = []

    def answer(job, samples):
        tries.append(samples)
        return frame({"id": job, **error("device_lost", "the card fell out")})

    done = run_example_against(answer)
    assert "lost 5 times" in done.stderr
    assert "the card fell out" in done.stderr
    assert tries == [tries[0]] * 5


def test_a_daemon_without_device_arrays():
    done = run_example_against(
        lambda job, _: frame({"id": job, **error("invalid", "op: is unknown")}),
        example=EXAMPLE.with_name("example_richardson_lucy"),
    )
    assert done.returncode == 1
    assert "has no device arrays" in done.stderr


def test_a_peer_that_is_not_fftd():
    done = run_example_against(None, {"greeting": "hello"})
    assert done.returncode == 1
    assert "does not speak" in done.stderr


@pytest.mark.backends("cpu")
def test_a_refused_connection_names_the_limit(start_daemon):
    daemon = start_daemon("--max-connections", 2)
    daemon.wait_unused()
    for _ in range(2):
        daemon.connect().status()
    assert "max_connections" in tree.run(EXAMPLE, env=daemon.client_env, check=False).stderr


@pytest.mark.backends("cpu")
def test_the_runtime_directory_is_searched(start_daemon):
    with tempfile.TemporaryDirectory(prefix="fftd-", dir="/tmp") as folder:
        Path(folder, "fftd").mkdir()
        daemon = start_daemon(socket=Path(folder, "fftd/fftd.sock"))
        tree.run(EXAMPLE, env={"FFTD_ADDRESS": "", "XDG_RUNTIME_DIR": folder})
        assert daemon.status()["jobs"]["completed"] == 1
        assert daemon.stop() == 0
