"""Runs the tests that are installed with NumPy or SciPy, through suite_plugin.py."""

import json
import os
import subprocess
import sys
from pathlib import Path


def run_suites(library, patterns, daemons, folder):
    root = Path(library.__file__).parent
    paths = [list(root.glob(pattern)) for pattern in patterns]
    assert all(paths), f"{root} lacks one of {patterns}"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-warnings"]
    command += ["-p", "suite_plugin", "-c", os.devnull]
    command += [f"-pno:{plugin}" for plugin in ("cacheprovider", "hypothesispytest", "logging")]
    command += [f"--rootdir={root}", f"--fftd-totals={folder}/totals"]
    # NumPy's conftest needs Hypothesis, which its tests of the FFT do not.
    command += ["--noconftest" if root.name == "numpy" else f"--confcutdir={root}"]
    command += [f"--fftd-address={daemon.socket}" for daemon in daemons]
    command += [f"-n{len(daemons)}"] if len(daemons) > 1 else []
    command += [path for matches in paths for path in matches]
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    env["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), env["PYTHONPATH"]])
    # The output is left to pytest, which shows it on failure.
    status = subprocess.run(command, cwd=folder, env=env, check=False).returncode
    assert (folder / "totals").exists(), f"the tests of {root.name} did not run"
    return status, json.loads((folder / "totals").read_text())


def describe(totals):
    def listed(counts):
        return ", ".join(f"{what} {count}" for what, count in sorted(counts.items()))

    return [
        f"tests: {listed(totals['tests'])}",
        f"calls: {listed(totals['calls'])}",
        *(f"excluded {count}: {why}" for why, count in sorted(totals["excluded"].items())),
    ]


def check_suites(request, library, patterns, daemons, fewest_tests, fewest_calls):
    """They pass, and the daemons' own counts show that the calls arrived."""
    backend, folder = map(request.getfixturevalue, ("backend", "tmp_path"))
    status, totals = run_suites(library, patterns, daemons, folder)
    jobs = sum(daemon.status()["jobs"]["completed"] for daemon in daemons)
    title = f"{library.__name__} {library.__version__} on {backend}"
    report = "\n".join([title, *describe(totals), f"jobs: {jobs}"])
    request.node.user_properties.append(("summary", report))

    assert status == 0, report
    assert totals["tests"].get("daemon", 0) >= fewest_tests, report
    assert jobs >= totals["calls"].get("daemon", 0) >= fewest_calls, report
