"""libfftd's ring and staging buffer: with polling, under quotas, and against peers that lie."""

import contextlib
import mmap
import os
import socket
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import pytest

from harness import ring, tree
from harness.wire import frame

PROGRAMS = tree.PREFIX / "libexec/fftd"
FFTCTL = tree.PREFIX / "bin/fftctl"


def run_scenario(name, daemon, **env):
    tree.run(PROGRAMS / f"scenario_library_{name}", env=daemon.client_env | env)
    daemon.wait_unused()


def test_large_jobs_in_ordinary_memory(start_daemon):
    run_scenario("staging", start_daemon("--max-inline-bytes", "1M", "--slot-size", "1M"))


def test_the_library_yields_its_share_of_the_quotas(start_daemon):
    run_scenario("quota", start_daemon("--max-pinned-bytes", "10M", "--max-plans", 1))


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("program", ["ring", "threads", "jobs", "streams", "fork"])
def test_both_sides_poll(start_daemon, program):
    daemon = start_daemon(env=ring.polling())
    tree.run(PROGRAMS / f"test_library_{program}", env=daemon.client_env | ring.polling())


@pytest.mark.backends("cpu")
def test_copy_threads_poll(start_daemon):
    run_scenario("staging", start_daemon("--max-inline-bytes", "1M"), **ring.polling())


class Peer:
    """Stands in for a daemon. It accepts every handle, and gives each job to `answer`."""

    def __init__(self, connection, features, answer):
        self.connection, self.features, self.answer = connection, features, answer
        self.requests, self.ring = [], None

    def read(self, count):
        data, descriptors = b"", []
        while len(data) < count:
            part, more, *_ = socket.recv_fds(self.connection, count - len(data), 1)
            if not part:
                raise ConnectionError
            data, descriptors = data + part, descriptors + more
        return data, descriptors

    def send(self, **keys):
        self.connection.sendall(frame(keys))

    def serve(self):
        while True:
            prefix, descriptors = self.read(4)
            request = msgpack.unpackb(self.read(*struct.unpack("<I", prefix))[0])
            self.read(request.get("bytes", 0))
            self.requests.append(request)
            op = request.get("op")
            if op == "ring":
                self.ring = mmap.mmap(descriptors[0], ring.RING_BYTES)
            for descriptor in descriptors:
                os.close(descriptor)
            if op in ("run", "wake"):
                self.answer(self, request)
            elif op and "id" in request:
                self.send(id=request["id"], protocol=1, features=self.features)

    def complete(self, count, *ids):
        struct.pack_into(f"<{len(ids)}Q", self.ring, ring.COMPLETIONS_AT, *ids)
        struct.pack_into("<I", self.ring, 4 * ring.COMPLETED, count)
        self.send(wake=True)


def bench_against(features, answer, *arguments):
    """Gives what fftctl says of its failure, and the requests that it made."""
    with (
        tempfile.TemporaryDirectory(prefix="fftd-", dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX) as listener,
        ThreadPoolExecutor() as pool,
    ):
        listener.bind(path := str(Path(folder, "s")))
        listener.listen()
        listener.settimeout(tree.PATIENCE_S)

        def serve():
            with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
                peer = Peer(connection, features, answer)
                peer.serve()
            return peer.requests

        server = pool.submit(serve)
        command = (FFTCTL, "--address", path, "bench", "--depth", 1, *arguments)
        done = tree.run(*command, check=False)
        assert done.returncode == 1
        return done.stderr, server.result()


def refuse(peer, request, code="failed", message="as planned"):
    peer.send(id=request["id"], error={"code": code, "message": message})


BAD_COMPLETIONS = {
    "an unknown id": lambda peer, _: peer.complete(1, 1 << 60),
    "an unsent `free`": lambda peer, _: peer.complete(1, peer.requests[-2]["handle"] + 1),
    "a count far ahead": lambda peer, _: peer.complete(1 << 31),
    "a count that is behind": lambda peer, _: peer.complete((1 << 32) - 1),
}


@pytest.mark.parametrize("case", BAD_COMPLETIONS)
def test_the_ring_is_not_trusted(case):
    said, _ = bench_against(["ring"], BAD_COMPLETIONS[case], "fft cf32 64")
    assert "no such job is in the ring" in said


LARGE = ("fft cf32 1024x1024", "--inline")


def claim_too_much(peer, request):
    peer.send(id=request["id"], more=True, consumed=1 << 63, ready=1 << 63)
    refuse(peer, request)


BAD_PROGRESS = {
    "as planned": claim_too_much,
    "ends before the input is sent": lambda peer, request: peer.send(id=request["id"]),
    "has samples": lambda peer, request: peer.send(id=request["id"], more=True, bytes=8),
}


@pytest.mark.parametrize("words", BAD_PROGRESS)
def test_progress_is_not_trusted(words):
    said, _ = bench_against(["ring", "wrap"], BAD_PROGRESS[words], *LARGE)
    assert words in said


def test_a_job_that_may_not_wrap_is_sent_inline():
    def answer(peer, request):
        refuse(peer, request, *(("busy", "wrap: no room") if "input" in request else ()))

    said, requests = bench_against(["ring", "wrap", "duplex"], answer, *LARGE)
    wrapped, inline = (each for each in requests if each.get("op") == "run")
    assert "as planned" in said
    assert wrapped["input"]["wrap"] == wrapped["output"]["wrap"] > 0
    assert "duplex" not in wrapped
    assert inline["bytes"] > 0
    assert inline["duplex"]


def test_an_older_daemon_gets_nothing_new():
    said, requests = bench_against(["buffers"], refuse, *LARGE)
    assert "as planned" in said
    assert {each.get("op") for each in requests} <= {"hello", "plan", "run", "free", None}
    assert not any("duplex" in each or "input" in each for each in requests)
