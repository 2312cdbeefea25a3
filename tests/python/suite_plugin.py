"""A pytest plugin that runs NumPy's or SciPy's own tests on fftd, and counts where calls go.

library_suite.py loads it into a pytest of its own.
"""

import json
import multiprocessing
import os
import re
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from fftd import _core, _numpy_family, numpy_fft, scipy_backend
from fftd._offload.names import SCIPY_TRANSFORMS

# From a pattern of test ids to a reason. They still run, and count as excluded if an assert fails.
EXCLUSIONS = {
    r"test_pocketfft.py::test_fft_with_order\[.*-F-": (
        "wants the same rounding in C and Fortran order, where the daemon takes the axes in turn "
        "as they lie in memory"
    ),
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


def watch_scipy():
    import scipy.fft

    note, dispatch = _core.offload_count, scipy_backend.__ua_function__
    fates = {_core.OFFLOAD_FORCED: "daemon", _core.OFFLOAD_UNSUPPORTED: "handed back"}

    def watched_note(reason):
        this_call.fate = fates.get(reason, this_call.fate)
        note(reason)

    def watched_dispatch(*arguments):
        this_call.fate = "refused or empty"
        try:
            return dispatch(*arguments)
        finally:
            count(this_call.fate)

    _core.offload_count = watched_note
    scipy_backend.__ua_function__ = watched_dispatch
    # The global backend, unlike a context's, also holds in the threads that tests start.
    scipy.fft.set_global_backend(scipy_backend)


def watch_numpy():
    on_daemon = _numpy_family._on_daemon

    def watched(*arguments):
        result = on_daemon(*arguments)
        count("handed back" if result is None else "daemon")
        return result

    _numpy_family._on_daemon = watched
    for name in numpy_fft.__all__:
        setattr(np.fft, name, getattr(numpy_fft, name))


def pytest_addoption(parser):
    parser.addoption("--fftd-address", action="append", help="a daemon for each worker")
    parser.addoption("--fftd-totals", type=Path, help="where to write the counts")


def pytest_configure(config):
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    addresses = config.getoption("fftd_address")
    os.environ["FFTD_ADDRESS"] = addresses[worker % len(addresses)]
    os.environ["FFTD_OFFLOAD"] = "always"
    {"numpy": watch_numpy, "scipy": watch_scipy}[config.rootpath.name]()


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
            for name in SCIPY_TRANSFORMS:
                public = getattr(sys.modules["scipy.fft"], name)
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
        session.config.getoption("fftd_totals").write_text(json.dumps(totals))
