"""A pytest plugin that runs SciPy's own tests with fftd's backend set, and counts where calls go.

test_scipy_suite.py loads it into a pytest of its own.
"""

import json
import multiprocessing
import os
import re
import threading
from collections import Counter
from pathlib import Path

import pytest
import scipy.fft

import fftd
from fftd import scipy_backend

# From a pattern of test ids to a reason. They still run, and count as excluded if an assert fails.
EXCLUSIONS = {
    "TestSTFT::test_roundtrip_scaling": (
        "wants the rounding noise in the empty bins of fft and rfft to agree to 7 digits"
    ),
    r"real_transforms.py::test_dst4_definition_ortho\[.*float32": (
        "wants an error of under 1.5e-6 in single-precision values near 24, which are 1.9e-6 apart"
    ),
    r"real_transforms.py::test_definition\[.*-3-float32": (
        "wants a single-precision DST-III within 1e-7 of its greatest value, about one rounding"
    ),
}

calls = Counter()
calls_lock = threading.Lock()
this_call = threading.local()
outcomes = {}
totals = {"tests": Counter(), "calls": Counter(), "excluded": Counter()}


def count(what):
    with calls_lock:
        calls[what] += 1


def watch_calls():
    run, hand_back, dispatch = fftd.run, scipy_backend._hand_back, scipy_backend.__ua_function__

    def watched_run(*arguments, **keys):
        result = run(*arguments, **keys)
        this_call.fate = "daemon"
        count("jobs")
        return result

    def watched_hand_back(*arguments):
        this_call.fate = "handed back"
        return hand_back(*arguments)

    def watched_dispatch(*arguments):
        this_call.fate = "refused or empty"
        try:
            return dispatch(*arguments)
        finally:
            count(this_call.fate)

    fftd.run = watched_run
    scipy_backend._hand_back = watched_hand_back
    scipy_backend.__ua_function__ = watched_dispatch


def pytest_addoption(parser):
    parser.addoption("--fftd-address", action="append", help="a daemon for each worker")
    parser.addoption("--fftd-totals", type=Path, help="where to write the counts")


def pytest_configure(config):
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    addresses = config.getoption("fftd_address")
    os.environ["FFTD_ADDRESS"] = addresses[worker % len(addresses)]
    watch_calls()
    # The global backend, unlike a context's, also holds in the threads that tests start.
    scipy.fft.set_global_backend(scipy_backend)


def pytest_sessionstart():
    # SciPy's conftest chooses a fork server, whose children would not have the backend.
    multiprocessing.set_start_method("fork", force=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    """The tests of SciPy's FFT library import its private functions, which pass every backend by.

    They get the public ones of the same names and arguments instead.
    """
    with pytest.MonkeyPatch.context() as patch:
        library = collector.path.parent.parent.name
        if isinstance(collector, pytest.Module) and re.fullmatch(r"_\w+fft", library):
            for name in fftd.fft.__all__:
                public = getattr(scipy.fft, name)
                for module in (library, f"{library}.realtransforms"):
                    patch.setattr(f"scipy.fft.{module}.{name}", public, raising=False)
        yield


def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, reason in EXCLUSIONS.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError))
                item.user_properties.append(("fftd_exclusion", f"{pattern}: {reason}"))


def pytest_runtest_teardown(item):
    """A report's properties travel from the workers to the process that adds them up."""
    item.user_properties.append(("fftd_calls", dict(calls)))
    calls.clear()


def pytest_runtest_logreport(report):
    if report.outcome != "passed":
        outcomes[report.nodeid] = (
            "expected to fail" if hasattr(report, "wasxfail") else report.outcome
        )
    if report.when != "teardown":
        return
    properties = dict(report.user_properties)
    made = properties.get("fftd_calls", {})
    totals["calls"].update(made)
    outcome = outcomes.pop(report.nodeid, None)
    if outcome == "expected to fail" and "fftd_exclusion" in properties:
        totals["excluded"][properties["fftd_exclusion"]] += 1
        outcome = "excluded"
    fates = (fate for fate in ("daemon", "handed back", "refused or empty") if fate in made)
    totals["tests"][outcome or next(fates, "no transform")] += 1


def pytest_sessionfinish(session):
    if not hasattr(session.config, "workerinput"):
        jobs = totals["calls"].pop("jobs", 0)
        session.config.getoption("fftd_totals").write_text(json.dumps(totals | {"jobs": jobs}))
