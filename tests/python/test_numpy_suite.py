"""NumPy's own installed tests, with fftd.numpy_fft in the place of numpy.fft."""

import numpy as np
import pytest
from library_suite import check_suites

SUITES = ["fft/tests/test_pocketfft.py", "fft/tests/test_helper.py"]
# About four fifths of the fewest that any NumPy from 1.24 to 2.6 gives.
FEWEST_TESTS = 64
FEWEST_CALLS = 2200


@pytest.mark.slow
def test_numpy_suite(start_daemon, request):
    check_suites(request, np, SUITES, [start_daemon()], FEWEST_TESTS, FEWEST_CALLS)
