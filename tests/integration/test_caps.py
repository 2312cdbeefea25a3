"""A daemon whose memory or descriptors the system caps, beside a well-behaved client."""

import os
import re
import resource
import socket
from pathlib import Path

import pytest

from harness import tree
from harness.bystander import Bystander
from harness.chain_jobs import SMALL_SLOTS
from harness.flood import flood
from harness.memory import Memory
from harness.reference import make_spec, rows_spec

# The CUDA driver and the sanitizers reserve far more address space than they use.
pytestmark = pytest.mark.backends("cpu")
memory_caps = pytest.mark.parametrize("cap", [f"--as={1 << 30}", f"--data={256 << 20}"])


@pytest.fixture
def capped(start_daemon, monkeypatch):
    """With the default limits, unless flags change them."""

    def start(cap, *flags):
        if tree.is_sanitized() and not cap.startswith("--nofile"):
            pytest.skip("a sanitizer cannot run under a memory cap")
        monkeypatch.setenv("FFTD_TEST_WRAPPER", f"prlimit {cap}")
        return start_daemon("--config", os.devnull, "--cpu-threads", 2, *SMALL_SLOTS, *flags)

    return start


@memory_caps
def test_input_past_a_limit_is_refused_before_its_samples(capped, cap):
    limits = ("--max-inline-bytes", "32M", "--max-pinned-bytes", "8M", "--memory-budget", "32M")
    daemon = capped(cap, *limits, "--max-job-bytes", "16G")
    with Bystander(daemon):
        client, memory = daemon.connect(), Memory(9 << 20)
        one, padded = (
            rows_spec("fft", 64, 1, 1 << 28),
            make_spec("fft", "f32", [2], lengths=[1 << 29]),
        )
        for setting, op, keys in [
            ("max_inline_bytes", "run", {"spec": rows_spec("fft", 32, 1 << 20, 256), "more": True}),
            ("max_job_bytes", "run", {"spec": rows_spec("fft", 32, 1 << 30, 256), "more": True}),
            ("memory_budget", "run", {"spec": one, "more": True}),
            ("memory_budget", "run", {"spec": padded | {"bins": [1]}, "more": True}),
            ("memory_budget", "plan", {"handle": 1, "spec": one | {"window": "hann"}}),
            ("stream", "stream", {"handle": 1, "spec": one | {"frame": 1 << 28}}),
            (
                "max_pinned",
                "array",
                {"handle": 1, "dtype": "f32", "shape": [1 << 30], "more": True},
            ),
            ("max_pinned", "buffer", {"handle": 1, "descriptors": [memory.descriptor]}),
        ]:
            client.call(op, **keys).refused(("too_large", "limit"), setting)
        client.send(b"\xff\xff\xff\x7f")
        client.wait(None).refused("protocol")


@memory_caps
def test_work_that_only_the_cap_forbids_fails_alone(capped, cap):
    """FFTW ends its process when an allocation fails, and it needs most for a large prime."""
    daemon = capped(cap)
    with Bystander(daemon):
        client, refusals = daemon.connect(), ("too_large", "no_memory", "limit")
        for length in (1 << 26, 3**17, 16_777_259, 8_388_617):
            spec = make_spec("fft", "cf64", [1], lengths=[length], bins=[1])
            client.call("run", bytes(16), spec=spec).refused(refusals)
        client.call("run", spec=rows_spec("fft", 32, 1 << 18, 256), more=True).refused(refusals)
        client.call("array", handle=1, dtype="f32", shape=[1 << 28], more=True).refused(refusals)


def test_a_plan_that_was_built_is_not_run_without_room(capped):
    daemon = capped(f"--data={256 << 20}")
    client = daemon.connect()
    plan = client.plan(make_spec("fft", "cf64", [1], lengths=[131_101], bins=[1]))
    used_kib = re.search(r"VmData:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_DATA)
    resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (int(used_kib) << 10, limits[1]))
    client.call("run", bytes(16), plan=plan).refused("no_memory", "FFTW")
    resource.prlimit(daemon.pid, resource.RLIMIT_DATA, limits)
    assert client.call("run", bytes(16), plan=plan).array() == 0


def test_a_flood_cannot_use_up_the_descriptors(capped):
    daemon = capped("--nofile=256")
    with Bystander(daemon) as bystander:
        for count in (0, 16):
            with flood(daemon, 300, count):
                bystander.assert_served()


def test_too_many_descriptors_in_flight_are_a_named_limit(daemon):
    command = ["prlimit", "--nofile=32", tree.PREFIX / "libexec/fftd/example_pipeline"]
    if os.geteuid() == 0:
        exempting = "-sys_admin,-sys_resource"
        command = ["setpriv", f"--bounding-set={exempting}", f"--inh-caps={exempting}", *command]
    sender, receiver = socket.socketpair()
    with sender, receiver, open(os.devnull) as passed:
        socket.send_fds(sender, [b"x"], [passed.fileno()] * 40)
        done = tree.run(*command, env=daemon.client_env, check=False)
    assert done.returncode == 1
    assert "more descriptors in flight" in done.stderr
    assert "RLIMIT_NOFILE" in done.stderr
