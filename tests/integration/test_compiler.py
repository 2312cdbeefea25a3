"""The helper process that compiles new plans."""

import os
import signal
from pathlib import Path

import pytest

from harness.daemon import paused, wait_until
from harness.jobs import SMALL, Job, assert_serves, run_checked
from harness.marks import as_root, faulty_only
from harness.reference import rows_spec

NOBODY = 65534
COMPILES = {"compile_above": 2000}
NEW, OTHER = rows_spec("fft", 32, 1, 3000), rows_spec("fft", 32, 1, 4099)


def helpers(daemon):
    """The daemon's children, dead or alive."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == daemon.pid:
                found.append(int(stat.parent.name))
        except (FileNotFoundError, ProcessLookupError):
            continue
    return found


@pytest.mark.backends("faulty", "cuda")
def test_one_helper_compiles_each_length_once_and_ends_when_idle(start_daemon, rng):
    flags = ("--compiler-idle", "1s", "--plan-cache-count", 1)
    daemon = start_daemon(*flags, faulty=COMPILES)
    client = daemon.connect()
    assert not helpers(daemon)
    for job in [Job(client, rng, spec).submit() for spec in (NEW, OTHER)]:
        job.check()
    run_checked(client, rng, NEW)
    assert client.status()["compiler"] == {"starts": 1, "plans": 2}
    wait_until(lambda: helpers(daemon), [])
    run_checked(client, rng, rows_spec("fft", 32, 1, 6000))
    assert client.status()["compiler"] == {"starts": 2, "plans": 3}


@faulty_only
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("hang_length", "compile_timeout"), ("crash_length", "died"), ("refuse_length", "refused")],
)
def test_a_helper_that_fails_fails_only_that_job(start_daemon, rng, fault, cause):
    flags = ("--compile-timeout", "3s" if fault == "hang_length" else "1min")
    client = start_daemon(
        *flags, "--hang-timeout", "1s", faulty={**COMPILES, fault: 3000}
    ).connect()
    assert_serves(client, rng)
    doomed, waiting = (Job(client, rng, spec).submit() for spec in (NEW, OTHER))
    assert_serves(client, rng)
    client.wait(doomed.id).refused("failed", cause)
    waiting.check()


@faulty_only
@as_root
def test_the_helper_serves_users_in_turn(start_daemon, rng):
    """In order of arrival, or by connection, a plan that never ends would precede the last."""
    daemon = start_daemon(faulty={**COMPILES, "hang_length": 2400})
    for spec in (SMALL, NEW):
        run_checked(daemon.connect(), rng, spec)
    (helper,) = helpers(daemon)
    clients = [*(daemon.connect() for _ in range(4)), daemon.connect_as(NOBODY)]
    jobs = []
    with paused(helper):
        for client, length in zip(clients, (2100, 2200, 2300, 2400, 2500), strict=True):
            jobs.append(Job(client, rng, rows_spec("fft", 32, 1, length)).submit())
            # Meanwhile the worker finds that the job lacks its plan.
            assert_serves(client, rng)
    jobs[-1].check()
    for job in jobs[:3]:
        job.check()
    wait_until(lambda: daemon.status()["compiler"]["plans"], 1 + len(jobs))
    daemon.kill()


@faulty_only
def test_a_helper_that_died_while_idle_is_replaced(start_daemon, rng):
    daemon = start_daemon(faulty=COMPILES)
    client = daemon.connect()
    run_checked(client, rng, NEW)
    (helper,) = helpers(daemon)
    os.kill(helper, signal.SIGKILL)
    run_checked(client, rng, OTHER)
    assert client.status()["compiler"] == {"starts": 2, "plans": 2}


@faulty_only
def test_the_helper_ends_with_the_daemon(start_daemon, rng):
    daemon = start_daemon(faulty={**COMPILES, "hang_length": 3000})
    client = daemon.connect()
    Job(client, rng, NEW).submit()
    wait_until(lambda: client.status()["compiler"]["plans"], 1)
    (helper,) = helpers(daemon)
    daemon.kill()

    def is_running():
        try:
            return Path(f"/proc/{helper}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False

    wait_until(is_running, False)


@faulty_only
@pytest.mark.parametrize("flags", [("--compile-timeout", "0s"), ("--plan", "fft cf32 3000")])
def test_no_helper_when_turned_off_or_before_the_start(start_daemon, rng, flags):
    client = start_daemon(*flags, faulty=COMPILES).connect()
    run_checked(client, rng, NEW)
    assert client.status()["compiler"]["starts"] == 0
