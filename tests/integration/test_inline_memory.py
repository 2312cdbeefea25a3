"""The memory for inline samples and arrays: what is held is charged, and waiting is fair."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from harness.chain_jobs import free, upload
from harness.daemon import wait_until
from harness.jobs import run_checked
from harness.marks import as_root
from harness.reference import make_spec, rows_spec
from harness.wire import frame

pytestmark = pytest.mark.backends("cpu", "cuda")
MIB = 1 << 20
NOBODY = 65534


def peak_resident_bytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def test_small_arrays_hold_none_of_the_large_ones_memory(start_daemon, rng):
    daemon = start_daemon("--max-inline-bytes", "256M")
    client, large, small = daemon.connect(), np.ones(4 * MIB, "f4"), np.ones(1024, "f4")
    pairs = [upload(client, large=large, small=small) for _ in range(60)]
    assert client.status()["staging_bytes"] >= 60 * large.nbytes
    free(client, *(pair["large"] for pair in pairs))
    assert client.status()["usage"]["pinned_bytes"] == 60 * small.nbytes
    wait_until(lambda: client.status()["staging_bytes"] <= 64 * MIB)
    run_checked(daemon.connect(), rng, rows_spec("fft", 32, 8192, 256))


def test_the_room_of_a_job_that_left_at_once_is_never_made(start_daemon):
    """Each reserves 512 MiB, and there is room for one."""
    daemon = start_daemon("--max-inline-bytes", "600M", "--max-inline-bytes-per-user", "600M")
    client, spec = daemon.connect(), make_spec("fft", "cf32", [2**18, 1], lengths=[256])
    for _ in range(8):
        job = client.submit("run", spec=spec, more=True)
        client.send(frame({"id": job, "error": {"code": "cancelled"}}))
        client.wait(job).refused("cancelled")
    daemon.wait_asleep()
    assert peak_resident_bytes(daemon.pid) < 1024 * MIB


@pytest.mark.parametrize(
    "limit", ["--max-inline-bytes-per-user", pytest.param("--max-inline-bytes", marks=as_root)]
)
def test_a_large_job_keeps_its_place_among_small_ones(start_daemon, limit):
    """Each small job is replaced before it ends, so there is never room by chance."""
    daemon = start_daemon("--max-inline-bytes-per-user", "8M", limit, "8M")
    crowd = daemon.connect() if limit.endswith("user") else daemon.connect_as(NOBODY)
    patient, small, held = daemon.connect(), rows_spec("fft", 32, 512, 256), []

    def add_small():
        request = crowd.submit("run", spec=small, more=True)
        crowd.status()
        if crowd.has_reply(request):
            crowd.wait(request).refused("busy")
            crowd.send(frame({"id": request}))
        else:
            held.append(request)

    add_small()
    for attempt in itertools.count():
        reply = patient.call("run", bytes(7 * MIB // 2), spec=rows_spec("fft", 32, 1792, 256))
        if reply.code != "busy":
            break
        assert attempt < 20, "the large job starves"
        add_small()
        if held:
            crowd.send(frame({"id": held[0]}, bytes(MIB)))
            crowd.wait(held.pop(0)).ok()
    assert attempt > 0
    assert not reply.array().any()


def test_a_place_that_is_not_taken_up_lapses(start_daemon):
    daemon = start_daemon("--max-inline-bytes-per-user", "8M")
    holder, small = daemon.connect(), rows_spec("fft", 32, 512, 256)
    holder.submit("run", spec=small, more=True)
    holder.status()
    large = rows_spec("fft", 32, 2048, 256)
    daemon.connect().call("run", bytes(4 * MIB), spec=large).refused("busy")
    wait_until(lambda: holder.call("run", bytes(MIB), spec=small).code, None)
