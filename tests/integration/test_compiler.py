"""The helper process that compiles new plans."""

import os
import signal
from pathlib import Path

import pytest

from harness.daemon import wait_until
from harness.jobs import Job, assert_serves, run_checked
from harness.marks import as_root, faulty_only, unfused
from harness.reference import rows_spec

pytestmark = unfused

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
@pytest.mark.parametrize("is_other_user", [False, pytest.param(True, marks=as_root)])
def test_plans_that_never_end_delay_nobody_elses(start_daemon, rng, is_other_user):
    """One user has two places to build in, and each of its connections has one."""
    daemon = start_daemon("--compile-timeout", "60min", faulty={**COMPILES, "hang_length": 2400})
    holders = [daemon.connect() for _ in range(4 if is_other_user else 1)]
    for number, holder in enumerate(holders):
        for rows in (1 + 2 * number, 2 + 2 * number):
            Job(holder, rng, rows_spec("fft", 32, 1 << rows, 2400)).submit()
    wait_until(lambda: daemon.status()["compiler"]["plans"], 2 if is_other_user else 1)
    run_checked(daemon.connect_as(NOBODY) if is_other_user else daemon.connect(), rng, NEW)

    stuck = helpers(daemon)
    daemon.close_clients()
    wait_until(lambda: len(helpers(daemon)) < len(stuck))
    run_checked(daemon.connect(), rng, OTHER)


@faulty_only
def test_the_log_says_why_no_helper_can_start(start_daemon, rng):
    daemon = start_daemon("--hang-timeout", "1s", faulty={**COMPILES, "exclusive": 1})
    run_checked(daemon.connect(), rng, NEW)
    wait_until(lambda: "helper process cannot start" in daemon.log())
    assert "device 0 is closed on command" in daemon.log()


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
