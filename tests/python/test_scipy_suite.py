"""SciPy's own installed tests, with fftd as the backend."""

import importlib.util
import os

import pytest
import scipy
from library_suite import check_suites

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


@pytest.mark.slow
def test_scipy_suite(start_daemon, request):
    starting = [start_daemon(ready=False) for _ in range(worker_count())]
    daemons = [daemon.wait_ready() for daemon in starting]
    check_suites(request, scipy, SUITES, daemons, FEWEST_TESTS, FEWEST_CALLS)
