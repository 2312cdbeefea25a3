"""Clients that misbehave, each beside one whose results are checked throughout."""

import contextlib
import mmap
import os
import select
import signal
import subprocess
import time

import numpy as np
import pytest

from harness import tree
from harness.bystander import FILTER, FRAMES, Bystander
from harness.chain_jobs import SMALL_SLOTS, ChainJob
from harness.daemon import wait_until
from harness.flood import flood
from harness.jobs import PLACEMENTS, SMALL, Job, send_at_once
from harness.marks import as_root
from harness.memory import Memory
from harness.reference import make_spec, rows_spec
from harness.streams import Stream
from harness.wire import Client, frame

LONG = rows_spec("fft", 32, 512, 256)  # 64 chunks, and more than a socket holds
LONG_BYTES = 512 * 256 * 8
MOST_CONNECTIONS, MOST_PLANS = 40, 32


@pytest.fixture
def daemon(shared_daemon):
    """Afterwards it must hold nothing of any client's."""
    limits = ("--max-connections", MOST_CONNECTIONS, "--plan-cache-count", MOST_PLANS)
    return shared_daemon(*SMALL_SLOTS, *limits, "--max-inline-bytes-per-user", "16M")


@pytest.fixture(autouse=True)
def bystander(daemon):
    with Bystander(daemon) as working:
        yield working
    daemon.close_clients()
    wait_until(daemon.client_memory, [])


def connections(daemon):
    with contextlib.suppress(ConnectionError, AssertionError):
        return daemon.status()["usage"]["connections"]
    return MOST_CONNECTIONS


def test_dying_at_every_byte_of_a_conversation(daemon, backend):
    """To the daemon a killed client is a socket that closes with its replies unread."""
    memory, shared = Memory(8192), {"input": {"buffer": 1}, "output": {"buffer": 1, "offset": 4096}}
    tiny, taps = make_spec("fft", "cf32", [2]), {"dtype": "f32", "shape": [5]}
    steps = [
        frame({"id": 1, "op": "buffer", "handle": 1}),
        frame({"id": 2, "op": "array", "handle": 2, **taps}, bytes(20)),
        frame({"id": 3, "op": "stream", "handle": 3, "spec": FILTER, "filter": 2}),
        frame({"id": 4, "op": "plan", "handle": 4, "spec": SMALL}),
        frame({"id": 5, "op": "run", "plan": 4, **shared})
        + frame({"id": 6, "op": "run", "spec": tiny, "more": True}, bytes(8))
        + frame({"id": 7, "op": "watch", "stream": 3})
        + frame({"id": 8, "op": "push", "stream": 3, "sequence": 0, "count": 2}, bytes(16))
        + frame({"id": 6}, bytes(8))
        + frame({"id": 9, "op": "cancel", "job": 5})
        + frame({"id": 10, "op": "free", "handle": 1}),
    ]
    cuts = [(step, end + 1) for step, data in enumerate(steps) for end in range(len(data))]
    for step, end in cuts[:: 1 if backend == "cpu" else 7]:
        with Client(daemon.socket) as client:
            # Gives the daemon time to drop the last, so that it never has too many.
            client.call("hello", id=99).ok()
            for index, data in enumerate([*steps[:step], steps[step][:end]]):
                client.send(data, [] if index else [memory.descriptor])
                if index < step:
                    client.wait(index + 1).ok()


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_dying_as_a_long_job_goes_on(daemon, rng, placement):
    for delay_s in (0, 1e-4, 3e-4, 1e-3, 3e-3, None):
        with Client(daemon.socket) as client:
            Job(client, rng, LONG, placement).submit()
            if delay_s is None:
                client.socket.recv(10)
            else:
                time.sleep(delay_s)


@pytest.mark.backends("cpu")
def test_killing_programs_that_use_the_library(daemon, rng):
    command = [tree.PREFIX / "libexec/fftd/soak_mix", "--seconds", "60", "--seed"]
    watcher = daemon.connect()

    def has_run(pid, jobs):
        return any(c["pid"] == pid and c["completed"] >= jobs for c in watcher.status()["clients"])

    for seed in range(1, 6):
        env = os.environ | daemon.client_env
        with subprocess.Popen([*command, str(seed), "--stays"], env=env) as program:
            try:
                jobs = rng.integers(100)
                wait_until(lambda: program.poll() or has_run(program.pid, jobs))  # noqa: B023
            finally:
                program.kill()
        assert program.returncode == -signal.SIGKILL, "it failed by itself"


@as_root
def test_never_reading_fills_only_ones_own_quota(daemon, bystander):
    deaf, watcher = daemon.connect_as(4242), daemon.connect()
    refused = watcher.status()["errors"]["busy"]
    for _ in range(20):
        deaf.submit("run", bytes(LONG_BYTES), spec=LONG)
    wait_until(lambda: watcher.status()["errors"]["busy"] > refused)
    while select.select([], [deaf.socket], [], 0.2)[1]:
        deaf.submit("status")
    bystander.assert_served()


def test_many_clients_that_send_a_byte_at_a_time(daemon, bystander, rng):
    spec = make_spec("fft", "cf32", [1, 12])
    jobs = [Job(daemon.connect(), rng, spec).prepare() for _ in range(8)]
    requests = [frame({"id": 1, "op": "run", "spec": spec}, j.samples.tobytes()) for j in jobs]
    for at in range(len(requests[0])):
        for job, request in zip(jobs, requests, strict=True):
            job.client.send(request[at : at + 1])
        if at in (2, 20, len(requests[0]) - 2):
            bystander.assert_served()
    for job in jobs:
        job.check(job.client.wait(1))


def free_buffers(job):
    for region in (job.input, job.output):
        job.client.submit("free", handle=region.keys["buffer"])


def rewrite(job):
    for region in (job.input, job.output) * 4:
        region.memory.bytes[:] = np.frombuffer(job.rng.bytes(region.memory.size), np.uint8)


def punch_holes(job):
    for region in (job.input, job.output) * 4:
        with mmap.mmap(region.memory.descriptor, region.memory.size) as pages:
            pages.madvise(mmap.MADV_REMOVE)


@pytest.mark.parametrize("abuse", [free_buffers, rewrite, punch_holes])
def test_abusing_buffers_in_use(daemon, rng, abuse):
    """Its results are then anything, but each job is answered."""
    client = daemon.connect()
    peaks = make_spec("fft", "cf32", [128, 256], form="power", peak=True)
    for spec in (SMALL, LONG, peaks, FILTER | {"shape": [2, 20000]}, FRAMES | {"shape": [20000]}):
        job = ChainJob(client, rng, spec, "shared").prepare()
        requests = [job.send().id for _ in range(3)]
        if spec["shape"] == [20000]:
            stream = Stream(client, rng, spec)
            keys = {"stream": stream.handle, "input": job.input.keys, "count": 20000}
            requests += [client.submit("push", sequence=turn, **keys) for turn in range(3)]
        abuse(job)
        for request in requests:
            client.wait(request).ok()


def test_floods_of_connections_and_descriptors(daemon, bystander):
    before = len(daemon.descriptors())
    for count in (0, 1, 16, 200):
        with flood(daemon, 3 * MOST_CONNECTIONS, count):
            bystander.assert_served()
        wait_until(lambda: connections(daemon) <= 2)
    # The bystander may be passing one of its own.
    wait_until(lambda: len(daemon.descriptors()) <= before + 1)


@pytest.mark.slow
def test_thousands_of_distinct_shapes(daemon, backend, rng):
    client = daemon.connect()
    lengths = (5, 8, 12) if backend == "cuda" else range(2, 52)
    for size in range(1, {"cpu": 41, "faulty": 5, "cuda": 3}[backend]):
        specs = [make_spec("fft", "cf32", [size], lengths=[length]) for length in lengths]
        jobs = [Job(client, rng, spec).prepare() for spec in specs]
        send_at_once(client, jobs)
        for job in jobs:
            job.check()
        cache = client.status()["devices"][0]["plan_cache"]
        assert cache["count"] <= MOST_PLANS + cache["kept"]
