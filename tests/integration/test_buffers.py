"""Shared buffers: which descriptors and ranges are taken, and how long the memory lives."""

import contextlib
import ctypes
import fcntl
import os
import signal
import socket
import struct

import pytest

from harness import reference
from harness.daemon import wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves, run_checked
from harness.memory import NAME, Memory
from harness.reference import make_spec, rows_spec
from harness.wire import frame

SIZE = 1 << 16
F_SEAL_FUTURE_WRITE = 0x10
PUNCH_HOLE_AND_KEEP_SIZE = 3


def memfd(seals=fcntl.F_SEAL_SHRINK, size=SIZE, allocated=SIZE):
    descriptor = os.memfd_create(NAME, os.MFD_ALLOW_SEALING)
    os.ftruncate(descriptor, size)
    os.write(descriptor, bytes(allocated))
    fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, seals)
    return descriptor


def read_only_memfd():
    with open(memfd(), "rb") as writable:
        return os.open(f"/proc/self/fd/{writable.fileno()}", os.O_RDONLY)


def ordinary_file():
    descriptor = os.open("/tmp", os.O_TMPFILE | os.O_RDWR)
    os.write(descriptor, bytes(SIZE))
    return descriptor


UNFIT = {
    "unsealed": (lambda: memfd(seals=0), "seal"),
    "sealed only against growing": (lambda: memfd(seals=fcntl.F_SEAL_GROW), "seal"),
    "sealed against writing": (lambda: memfd(fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE), "writ"),
    "sealed against new writers": (
        lambda: memfd(fcntl.F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE),
        "writ",
    ),
    "read-only": (read_only_memfd, "writ"),
    "sparse": (lambda: memfd(allocated=0), "allocat"),
    "half sparse": (lambda: memfd(allocated=SIZE // 2), "allocat"),
    "empty": (lambda: memfd(size=0, allocated=0), "empty"),
    "file": (ordinary_file, "memfd"),
    "eventfd": (lambda: os.eventfd(0), "memfd"),
    "socket": (lambda: socket.socket(socket.AF_UNIX).detach(), "memfd"),
}


@pytest.mark.parametrize("kind", UNFIT)
def test_unfit_descriptors_are_refused(daemon, client, rng, kind):
    make, cause = UNFIT[kind]
    descriptor = make()
    reply = client.call("buffer", descriptors=[descriptor], handle=1000)
    os.close(descriptor)
    assert cause in reply.refused("invalid")["error"]["message"].lower()
    wait_until(daemon.client_memory, [])
    run_checked(client, rng, SMALL, "shared")


def test_a_buffer_request_needs_a_descriptor(client):
    client.call("buffer", handle=1).refused("invalid", "descriptor")


def test_a_refused_request_does_not_leave_its_descriptor_to_the_next(client):
    refused, wanted = Memory(SIZE), Memory(2 * SIZE)
    client.call("buffer", descriptors=[refused.descriptor], handle=9, colour=1).refused("invalid")
    client.register(wanted)


def test_descriptors_sent_back_to_back_keep_their_order(client):
    memories = [Memory(4096 * count + 1) for count in range(1, 11)]
    ids = [client.submit("buffer", descriptors=[m.descriptor], handle=m.size) for m in memories]
    assert [client.wait(id).ok()["size"] for id in ids] == [m.size for m in memories]


def test_a_memfd_is_registered_once_per_connection(daemon, client):
    memory = Memory(SIZE)
    client.register(memory)
    client.call("buffer", descriptors=[memory.descriptor], handle=1000).refused("invalid")
    daemon.connect().register(memory)


def test_handles_are_unique_and_private(daemon, client):
    memory, other = Memory(SIZE), daemon.connect()
    buffer, plan = client.register(Memory(SIZE)), client.plan(SMALL)
    for handle in (buffer, plan):
        client.call("plan", handle=handle, spec=SMALL).refused("invalid", "handle")
        client.call("buffer", descriptors=[memory.descriptor], handle=handle).refused("invalid")
        other.call("free", handle=handle).refused("invalid", "handle")
    other.call("run", spec=SMALL, input={"buffer": buffer}).refused("invalid", "buffer")
    other.call("run", bytes(SMALL_BYTES), plan=plan).refused("invalid", "plan")
    client.call("run", spec=SMALL, input={"buffer": plan}).refused("invalid", "buffer")
    client.call("run", bytes(SMALL_BYTES), plan=buffer).refused("invalid", "plan")


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    "offset", [SIZE - SMALL_BYTES + 4, SIZE, 2**32, 2**63, 2**64 - SMALL_BYTES, 2**64 - 8, 4098, -8]
)
def test_ranges_outside_the_buffer_or_misaligned_are_refused(client, side, offset):
    memory = Memory(SIZE)
    buffer = client.register(memory)
    ranges = {"input": {"buffer": buffer}, "output": {"buffer": buffer}}
    ranges[side]["offset"] = offset
    client.call("run", spec=SMALL, **ranges).refused("invalid", side)
    assert memory.is_poisoned()


@pytest.mark.parametrize(
    ("spec", "input_at", "output_at"),
    [
        (SMALL, 0, 8),
        (SMALL, SMALL_BYTES - 4, 0),
        (make_spec("rfft", "f32", [2, 64]), 0, 0),
        (make_spec("irfft", "cf32", [2, 33]), 0, 0),
        (make_spec("fft", "f32", [2, 64]), 0, 0),
        (make_spec("fft", "cf32", [8, 32], axes=[0, 1], lengths=[32, 8]), 0, 0),
    ],
    ids=["ahead", "behind", "rfft", "irfft", "real input", "reshaped"],
)
def test_overlap_is_refused(client, spec, input_at, output_at):
    memory = Memory(SIZE)
    buffer = client.register(memory)
    source, target = ({"buffer": buffer, "offset": at} for at in (input_at, output_at))
    client.call("run", spec=spec, input=source, output=target).refused("invalid", "overlap")
    assert memory.is_poisoned()


@pytest.mark.quick
def test_adjacent_ranges_may_fill_a_buffer(client, rng):
    memory = Memory(2 * SMALL_BYTES)
    buffer = client.register(memory)
    source, target = memory.view("<c8", [2, *SMALL["shape"]])
    source[:] = reference.random_samples(rng, SMALL)
    output = {"buffer": buffer, "offset": SMALL_BYTES}
    client.call("run", spec=SMALL, input={"buffer": buffer}, output=output).ok()
    reference.assert_close(SMALL, target, reference.expected(SMALL, source))


@pytest.mark.quick
def test_a_job_outlives_the_freeing_of_its_plan_and_buffers(daemon, client, rng):
    spec = rows_spec("fft", 32, 3001, 256)
    plan, job = client.plan(spec), Job(client, rng, spec, "shared").prepare()
    handles = [plan, job.input.keys["buffer"], job.output.keys["buffer"]]
    job.id = client.number()
    run = {"id": job.id, "op": "run", "plan": plan}
    run |= {"input": job.input.keys, "output": job.output.keys}
    frees = [{"id": client.number(), "op": "free", "handle": handle} for handle in handles]
    assert daemon.client_memory()
    client.send(b"".join(map(frame, [run, *frees])))
    job.check()
    for free in frees:
        client.wait(free["id"]).ok()
    client.call("run", spec=spec, input=job.input.keys).refused("invalid", "buffer")
    wait_until(daemon.client_memory, [])


def test_punching_holes_in_a_buffer_in_use_harms_nobody_else(daemon, client, rng):
    job = Job(client, rng, rows_spec("fft", 32, 3001, 256), "in_place").submit()
    memory = job.input.memory
    span = ctypes.c_int64(0), ctypes.c_int64(memory.size)
    assert ctypes.CDLL(None).fallocate(memory.descriptor, PUNCH_HOLE_AND_KEEP_SIZE, *span) == 0
    client.wait(job.id).ok()
    assert_serves(daemon.connect(), rng)


def test_a_client_may_leave_while_its_buffer_is_being_pinned(daemon):
    memory = Memory(32 << 20)
    for _ in range(3):
        with daemon.connect() as client:
            client.submit("buffer", descriptors=[memory.descriptor], handle=1)
    daemon.wait_unused()
    wait_until(daemon.client_memory, [])


@pytest.mark.parametrize("per_message", [1, 17, 250])
def test_a_flood_of_descriptors_closes_the_connection(daemon, client, rng, per_message):
    memory, flooder = Memory(SIZE), daemon.connect()
    with contextlib.suppress(ConnectionError):
        for _ in range(16 // per_message + 2):
            flooder.submit("hello", descriptors=[memory.descriptor] * per_message)
    flooder.read_to_end()
    wait_until(daemon.client_memory, [])
    assert_serves(client, rng)


@pytest.mark.backends("cpu")
def test_a_descriptor_whose_close_blocks_does_not_stall_the_loop(start_daemon, rng):
    daemon = start_daemon()
    client = daemon.connect()
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        with socket.create_connection(deaf.getsockname()) as lingering:
            lingering.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    lingering.send(bytes(1 << 20))
            lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
            # Paused, so that the last copy to be closed is the daemon's.
            daemon.signal(signal.SIGSTOP)
            daemon.wait_asleep()
            request = client.submit("buffer", descriptors=[lingering.fileno()], handle=1000)
        daemon.signal(signal.SIGCONT)
        client.wait(request).refused("invalid")
        run_checked(daemon.connect(), rng, SMALL, "shared")
