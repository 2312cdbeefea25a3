"""SciPy's own installed tests, with fftd as the backend."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import scipy

SCIPY = Path(scipy.__file__).parent
SUITES = ["fft/tests", "fft/_*fft/tests", "signal/tests/test_spectral.py"]
# About four fifths of the fewest that any SciPy from 1.10 to 1.18 gives.
FEWEST_TESTS = 3800
FEWEST_CALLS = 21000


def worker_count():
    """Each worker gets a daemon, because one daemon compiles for one length at a time."""
    if not importlib.util.find_spec("xdist"):
        return 1
    default = min(max(len(os.sched_getaffinity(0)) // 2, 1), 8)
    return int(os.environ.get("FFTD_TEST_SCIPY_WORKERS", default))


def run_suites(daemons, folder):
    paths = [list(SCIPY.glob(pattern)) for pattern in SUITES]
    assert all(paths), f"{SCIPY} lacks one of {SUITES}"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-warnings"]
    command += ["-p", "scipy_suite_plugin", "-c", os.devnull]
    command += [f"-pno:{plugin}" for plugin in ("cacheprovider", "hypothesispytest", "logging")]
    command += [f"--rootdir={SCIPY}", f"--confcutdir={SCIPY}", f"--fftd-totals={folder}/totals"]
    command += [f"--fftd-address={daemon.socket}" for daemon in daemons]
    command += [f"-n{len(daemons)}"] if len(daemons) > 1 else []
    command += [path for matches in paths for path in matches]
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    env["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), env["PYTHONPATH"]])
    # The output is left to pytest, which shows it on failure.
    status = subprocess.run(command, cwd=folder, env=env, check=False).returncode
    assert (folder / "totals").exists(), "SciPy's tests did not run"
    return status, json.loads((folder / "totals").read_text())


def describe(totals):
    def listed(counts):
        return ", ".join(f"{what} {count}" for what, count in sorted(counts.items()))

    return [
        f"tests: {listed(totals['tests'])}",
        f"calls: {listed(totals['calls'])}",
        f"jobs: {totals['jobs']}",
        *(f"excluded {count}: {why}" for why, count in sorted(totals["excluded"].items())),
    ]


@pytest.mark.slow
def test_scipy_suite(backend, start_daemon, tmp_path, request):
    daemons = [start_daemon(ready=False) for _ in range(worker_count())]
    status, totals = run_suites([daemon.wait_ready() for daemon in daemons], tmp_path)
    report = "\n".join([f"SciPy {scipy.__version__} on {backend}", *describe(totals)])
    request.node.user_properties.append(("summary", report))

    assert status == 0, report
    assert totals["tests"].get("daemon", 0) >= FEWEST_TESTS, report
    assert totals["calls"].get("daemon", 0) >= FEWEST_CALLS, report
    # The daemons also served the processes that tests forked, which the plugin does not see.
    completed = sum(daemon.status()["jobs"]["completed"] for daemon in daemons)
    assert completed >= totals["jobs"], report
