"""The status over the socket: devices, clients, who may see them, and errors."""

import os
import time

import pytest

from harness.daemon import repeat_until_all_devices_work, wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves, run_checked, run_together
from harness.marks import as_root, cpu_only, faulty_only
from harness.memory import Memory
from harness.reference import make_spec

ALICE, BOB, ADMINS = 61001, 61002, 61100


def named(client, name):
    client.call("hello", name=name).ok()
    return client


def test_a_client_and_its_user(daemon, client, rng):
    worker = named(daemon.connect(), "radar\x1b[2J \u00e9")
    for _ in range(3):
        assert_serves(worker, rng)
    worker.plan(SMALL)
    worker.register(Memory(1 << 20))
    client.plan(SMALL)
    wait_until(lambda: client.status()["usage"]["connections"], 2)
    status = client.status()
    busy, idle = status["clients"]
    assert busy.pop("number") != idle["number"]
    held = {"jobs": 0, "buffers": 1, "pinned_bytes": 1 << 20, "inline_bytes": 0, "device_bytes": 0}
    assert busy == {
        "name": "radar?[2J \u00e9",
        "pid": os.getpid(),
        "uid": os.geteuid(),
        "completed": 3,
        "usage": held | {"connections": 1, "plans": 1},
    }
    assert status["users"] == [
        {"uid": os.geteuid(), "usage": held | {"connections": 2, "plans": 2}}
    ]
    assert (status["state"], status["all_users"], status["clients_omitted"]) == ("ready", True, 0)


@cpu_only
def test_errors_by_code_and_the_limits_of_a_user(start_daemon):
    client = start_daemon("--max-plans-per-user", "1", "--max-jobs", "5").connect()
    client.plan(SMALL)
    for handle in (100, 101):
        client.call("plan", handle=handle, spec=SMALL).refused("limit")
    client.call("nonsense").refused("invalid")
    status = client.status()
    assert {code: n for code, n in status["errors"].items() if n} == {"limit": 2, "invalid": 1}
    assert "expired" in status["errors"] and "timeout" not in status["errors"]
    assert (status["user_limits"]["plans"], status["user_limits"]["jobs"]) == (1, 5)


@faulty_only
def test_latency_is_within_what_the_client_saw(start_daemon, rng):
    daemon = start_daemon("--plan", "fft cf32 2x64", faulty={"delay_us": 20_000})
    client, seen = daemon.connect(), []
    assert set(client.status()["devices"][0]["latency"].values()) == {0}
    for _ in range(10):
        job, start = Job(client, rng, SMALL).prepare(), time.monotonic_ns()
        job.send().check()
        seen.append(time.monotonic_ns() - start)
    client.call("run", spec=make_spec("fft", "cf32", [0, 64])).ok()
    latency = client.status()["devices"][0]["latency"]
    assert latency["jobs"] == 10
    assert 0.96 * 20e6 <= latency["p50_ns"] <= 1.04 * sorted(seen)[4]
    assert latency["p50_ns"] <= latency["p90_ns"] <= latency["p99_ns"] == latency["max_ns"]
    assert latency["max_ns"] <= 1.04 * max(seen)


@faulty_only
def test_each_device_has_its_own_figures(start_daemon, rng):
    client = start_daemon(faulty={"devices": 2, "delay_us": 20_000}).connect()
    jobs = []

    def work():
        jobs.extend(Job(client, rng, SMALL) for _ in range(24))
        run_together(jobs[-24:])

    first, second = repeat_until_all_devices_work(client, work, "completed")
    assert first + second == len(jobs)


@pytest.mark.backends("faulty", "cuda")
def test_transfer_rates(start_daemon, rng):
    client, start = start_daemon("--devices", "0").connect(), time.monotonic()
    run_checked(client, rng, make_spec("fft", "cf32", [512, 1024]))
    device, seconds = client.status()["devices"][0], time.monotonic() - start
    for way in ("upload", "download"):
        assert device[f"{way}_bytes_per_s"] >= (4 << 20) / seconds


@faulty_only
def test_the_queue_of_a_stuck_device(start_daemon, rng):
    daemon = start_daemon(faulty={"stall_length": 100})
    client = daemon.connect()
    Job(client, rng, make_spec("fft", "cf32", [100])).submit()
    wait_until(lambda: daemon.status()["devices"][0]["queue"]["wait_ns"] > 50e6)
    status = daemon.status()
    assert status["devices"][0]["queue"]["jobs"] == status["clients"][0]["usage"]["jobs"] == 1
    daemon.kill()


@faulty_only
def test_only_the_busiest_clients_are_listed(start_daemon, rng):
    daemon = start_daemon("--devices", ",".join("0" * 16))
    clients = [named(daemon.connect(), f"{number:03}" + "x" * 100) for number in range(300)]
    assert_serves(clients[200], rng)
    clients[250].register(Memory(4096))
    clients[299].submit("run", bytes(SMALL_BYTES // 2), spec=SMALL, more=True)
    clients[299].status()
    status = clients[0].status()
    assert [client["name"][:3] for client in status["clients"][:3]] == ["299", "250", "200"]
    assert (len(status["clients"]), status["clients_omitted"]) == (64, 300 - 64)


@as_root
@cpu_only
@pytest.mark.parametrize(
    ("flags", "identity", "is_administrator"),
    [
        ((), {"uid": 0}, True),
        ((), {"uid": ALICE, "groups": [ADMINS]}, False),
        (("--admin-group", ADMINS), {"uid": ALICE, "groups": [ADMINS + 1]}, False),
        (("--admin-group", ADMINS), {"uid": ALICE}, False),
        (("--admin-group", ADMINS), {"uid": ALICE, "gid": ADMINS}, True),
        (("--admin-group", ADMINS), {"uid": ALICE, "groups": range(60000, 62000)}, True),
        (("--admin-group", "root"), {"uid": ALICE, "groups": [0]}, True),
    ],
)
def test_who_sees_other_users(shared_daemon, flags, identity, is_administrator):
    daemon = shared_daemon(*flags)
    named(daemon.connect_as(BOB), "secret project")
    status = daemon.connect_as(**identity).status()
    assert status["all_users"] == is_administrator
    assert ("secret project" in repr(status)) == is_administrator
    if not is_administrator:
        assert {entry["uid"] for entry in status["users"] + status["clients"]} == {ALICE}
        assert status["clients_omitted"] == 0


@cpu_only
def test_an_unknown_admin_group_stops_the_start(start_daemon):
    daemon = start_daemon("--admin-group", "no-such-group", ready=False)
    assert daemon.wait_exit() == 1
    assert 'admin_group: there is no group "no-such-group"' in daemon.log()
