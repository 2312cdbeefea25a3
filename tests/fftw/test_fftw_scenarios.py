"""Threads, forks, wisdom and a daemon's absence never change a result: see scenarios.c."""

import contextlib
import os
import subprocess
import time

import pytest
from offload_report import ALWAYS, NO_DAEMON, SERVED, reports

from harness import tree
from harness.daemon import device_counts, wait_until

PROGRAM = tree.PREFIX / "libexec/fftd/fftw_scenarios"


@contextlib.contextmanager
def playing(scenario, env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([PROGRAM, scenario], env=os.environ | env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, line=""):
    _, errors = process.communicate(line, tree.PATIENCE_S)
    assert process.returncode == 0, errors
    return errors


@pytest.mark.parametrize(
    ("scenario", "calls"), [("threads", [80]), ("forks", [1, 2]), ("wisdom", [1]), ("blocks", [6])]
)
def test_the_daemon_serves(daemon, scenario, calls):
    done = tree.run(PROGRAM, scenario, env=daemon.client_env | ALWAYS)
    assert reports(done.stderr) == [{SERVED: count} for count in calls]


@pytest.mark.parametrize("mode", ["always", "auto"])
def test_a_missing_daemon_gives_one_warning(mode, tmp_path):
    env = ALWAYS | {"FFTD_OFFLOAD": mode, "FFTD_ADDRESS": str(tmp_path / "none")}
    errors = tree.run(PROGRAM, "loop", env=env, input="x" * 300).stderr
    assert errors.count("warning") == 1
    assert str(tmp_path / "none") in errors
    (report,) = reports(errors)
    assert sum(report.values()) == 300
    assert report[NO_DAEMON] >= (300 if mode == "always" else 1)


@pytest.mark.parametrize(("value", "warnings"), [("never", 0), ("sometimes", 1)])
def test_the_cpu_can_be_chosen(value, warnings):
    errors = tree.run(PROGRAM, "threads", env=ALWAYS | {"FFTD_OFFLOAD": value}).stderr
    assert reports(errors) == [{"CPU: FFTD_OFFLOAD is never": 80}]
    assert errors.count(f'FFTD_OFFLOAD: "{value}" is not auto, always or never') == warnings


def test_auto_comes_to_try_the_daemon(daemon):
    def completed():
        return daemon.status()["jobs"]["completed"]

    def call_again():
        process.stdin.write("x" * 5)
        process.stdin.flush()
        return completed() >= before + 2  # the warm-up is one

    before = completed()
    with playing("loop", daemon.client_env | ALWAYS | {"FFTD_OFFLOAD": "auto"}) as process:
        wait_until(call_again)
        (report,) = reports(finish(process))
    assert report["CPU: too few calls of that shape so far"] >= 2
    assert report["daemon: to measure it"] >= 1


@pytest.mark.backends("cpu")
def test_a_refused_job_runs_on_the_cpu(start_daemon):
    daemon = start_daemon("--max-job-bytes", "1M")
    done = tree.run(PROGRAM, "threads", env=daemon.client_env | ALWAYS)
    assert reports(done.stderr) == [{"CPU: the daemon refused the job": 80}]


@pytest.mark.backends("faulty")
def test_a_daemon_dies_half_way_and_another_takes_over(start_daemon):
    """Each of the four jobs has 32 slow chunks or more, so some results have been written."""
    first = start_daemon("--slot-size", "64K", faulty={"delay_us": 30_000})
    client = first.connect()
    with playing("outage", first.client_env | ALWAYS) as process:
        wait_until(lambda: sum(device_counts(client)) >= 20)
        first.kill()
        assert "survived\n" in iter(process.stdout.readline, "")
        second = start_daemon(socket=first.socket)
        time.sleep(1.1)  # the pause after a loss
        errors = finish(process, "\n")
    assert reports(errors) == [{NO_DAEMON: 4, SERVED: 4}]
    assert errors.count("warning") == 1
    assert second.status()["jobs"]["completed"] == 4
