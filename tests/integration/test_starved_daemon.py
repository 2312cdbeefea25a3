"""fftd when each of its allocations, and each call of its backend, fails in turn."""

import contextlib
import re
import subprocess

import pytest

from harness import injection, remote, tree
from harness import starved_scenes as scenes
from harness.daemon import UNJOINED, Daemon, wait_until
from harness.jobs import assert_serves

COMPUTING = ("start", "inline", "shared", "plans", "filters", "reductions", "streams", "merging")
COMPUTING += ("ring", "wrapped", "fused", "device_arrays", "device_state", "tcp", "reload", "stop")
# What fails: the backend that it fails on, and the scenes.
SWEEPS = {
    "allocation": ("faulty", (*COMPUTING, "monitoring", "duplex")),
    "cpu_allocation": ("cpu", ("start", "inline", "filters")),
    "backend_call": ("faulty", COMPUTING),
    "device_loss": ("faulty", COMPUTING),
}
# In every sample: the growth of the metrics page, the plan for a batch, and the first pinning
ALWAYS = {
    ("allocation", "monitoring"): range(13, 16),
    ("backend_call", "merging"): range(2, 4),
    ("device_loss", "shared"): range(1, 2),
}
CAUSE = re.compile(
    "memory|allocate|on command|Too many open files|temporarily unavailable", re.IGNORECASE
)
CODES = {"no_memory", "failed", "closed"}


def launch(kind, scene, trigger, folder):
    config = folder / "fftd.conf"
    config.write_text("plan = fft cf32 2x32\nplan = rfft f32 2x16\n")
    budget = "1200M" if scene == "fused" else "8M"  # the first has room for two mailboxes
    flags = (
        "--config",
        config,
        "--memory-budget",
        budget,
        "--slot-size",
        "64K",
        "--cpu-threads",
        2,
    )
    flags += ("--pin-slice", "1M", "--tcp-threads", 2, "--http", "127.0.0.1:0")
    flags += remote.tcp_flags(remote.write_tokens(folder / "tokens", remote.TOKEN))
    # The compiler helper's device is its own, and the daemon outlives that one's loss.
    steering = {"calls_lose": 1} if kind == "device_loss" else {"compile_above": 512}
    if scene == "monitoring":
        steering["devices"] = 2
    if "allocation" in kind:
        census, env = trigger, {}
    else:
        census = injection.Trigger.create(folder / "census")
        env = UNJOINED | {"FFTD_FAULTY_CALLS": trigger.path}
    env |= census.preload("fftd,cpu.so")
    return Daemon(SWEEPS[kind][0], flags, faulty=steering, env=env), census


def has_started(daemon):
    wait_until(lambda: "is ready" in daemon.log() or daemon.process.poll() is not None)
    return "is ready" in daemon.log()


def has_ended(daemon):
    with contextlib.suppress(subprocess.TimeoutExpired):
        daemon.process.wait(scenes.HANG_S)
    return daemon.process.poll() is not None


def play(scene, daemon, folder):
    stage = scenes.Stage(daemon)
    stage.config, stage.page = folder / "fftd.conf", None
    if scene != "start":
        getattr(scenes, scene)(stage)
    return stage


def assert_clean(errors, daemon, codes):
    for error in errors:
        asks_for_no_wrap = error["code"] == "busy" and error["message"].startswith("wrap:")
        assert error["code"] in codes or asks_for_no_wrap, error
        assert CAUSE.search(error.get("message") or daemon.log()), (error, daemon.log())


def assert_recovers(scene, stage, folder):
    """The connections that are left, and then the whole scene, must work without a fault."""
    daemon = stage.daemon
    for client in stage.survivors:
        with client:
            try:
                assert_serves(client, stage.rng)
            except (EOFError, ConnectionError):
                assert "closing the connection" in daemon.log()
    again = play(scene, daemon, folder)
    for client in again.survivors:
        client.close()
    assert not again.errors
    assert stage.page in (None, again.page), "the metrics were cut short"
    assert_serves(daemon.connect(), stage.rng)
    daemon.close_clients()
    daemon.wait_unused()


def endure(kind, scene, folder, trigger, calls):
    if scene == "start":
        trigger.arm(calls)
    daemon, census = launch(kind, scene, trigger, folder)
    try:
        if not has_started(daemon):
            assert trigger.fired and daemon.wait_exit() in (1, 2), daemon.log()
            assert CAUSE.search(daemon.log()), daemon.log()
            assert not daemon.socket.exists()
            if kind != "device_loss":
                census.assert_all_given_back()
            return True
        daemon.pid = daemon.process.pid
        assert census.blocks and census.mappings
        trigger.arm(calls)
        stage = play(scene, daemon, folder)
        trigger.disarm()
        assert trigger.fired or not stage.errors
        if kind == "device_loss" and trigger.fired:
            assert has_ended(daemon) and daemon.wait_exit() == 1, daemon.log()
            assert CAUSE.search(daemon.log()), daemon.log()
            assert_clean(stage.errors, daemon, {"device_lost", "failed", "closed"})
            return True
        assert_clean(stage.errors, daemon, CODES)
        if scene != "stop":
            assert_recovers(scene, stage, folder)
            # Its three listeners, and the way to the compiler helper
            wait_until(lambda: sum("socket:" in name for name in daemon.descriptors()) <= 4)
            wait_until(daemon.client_memory, [])
        assert daemon.stop() == 0, daemon.log()
        census.assert_all_given_back()
        return bool(stage.errors)
    finally:
        trigger.disarm()
        daemon.finish()


@pytest.mark.parametrize(
    ("kind", "scene"), [(kind, scene) for kind in SWEEPS for scene in SWEEPS[kind][1]]
)
def test_each_call_fails(kind, scene, tmp_path, rng, request):
    assert tree.module("faulty"), "no faulty.so: build with -DFFTD_TESTS=ON"
    summary = injection.sweep(
        lambda trigger, calls: endure(kind, scene, tmp_path, trigger, calls),
        tmp_path,
        rng,
        always=ALWAYS.get((kind, scene), ()),
        modes=("onward",) if kind == "device_loss" else ("once", "onward"),
    )
    if injection.IS_FULL:
        request.node.user_properties.append(("summary", f"fftd {kind} {scene}: {summary}"))
