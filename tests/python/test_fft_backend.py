"""Which calls fftd.scipy_backend sends to the daemon, and which it hands back."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal
from offloading import offloading

import fftd
from fftd import _core
from fftd._offload.names import SCIPY_TRANSFORMS


@pytest.fixture(autouse=True)
def always():
    with offloading("always"):
        yield


@pytest.fixture(params=["set_backend", "set_global_backend"])
def selected(request):
    if request.param == "set_backend":
        with scipy.fft.set_backend(fftd.scipy_backend):
            yield
    else:
        scipy.fft.set_global_backend(fftd.scipy_backend)
        yield
        scipy.fft.set_global_backend("scipy", try_last=True)


def by_scipy(function, *arguments):
    with scipy.fft.set_backend("scipy", only=True):
        return function(*arguments)


def completed():
    return fftd.status()["jobs"]["completed"]


def test_transforms_reach_the_daemon(served, selected, rng):
    x = rng.standard_normal((4, 5))
    before = completed()
    for name in SCIPY_TRANSFORMS:
        function = getattr(scipy.fft, name)
        assert_allclose(function(x), by_scipy(function, x), atol=1e-13)
    assert_allclose(scipy.fft.fft(x=x.tolist(), n=4, axis=0), np.fft.fft(x, 4, 0), atol=1e-13)
    assert_allclose(scipy.fft.rfft(x, 8, 0, "ortho"), np.fft.rfft(x, 8, 0, "ortho"), atol=1e-13)
    assert_allclose(scipy.signal.fftconvolve(x[0], x[1]), np.convolve(x[0], x[1]), atol=1e-13)
    assert completed() - before == len(SCIPY_TRANSFORMS) + 2 + 3


def test_the_rest_is_handed_back(served, selected, rng):
    class Foreign:
        def __array__(self, dtype=None, copy=None):
            return x

        def __dlpack__(self):
            return x.__dlpack__()

    x = rng.standard_normal(8)
    before = completed()
    for function, *arguments in [
        (scipy.fft.rfft, x.astype(np.longdouble)),
        (scipy.fft.ifftn, list(x.astype(np.clongdouble))),
        (scipy.fft.fft, Foreign()),
        (scipy.fft.dct, x.astype(np.longdouble)),
        (scipy.fft.fht, x, 0.1, 0.5),
    ]:
        assert_array_equal(function(*arguments), by_scipy(function, *arguments), strict=True)
    with pytest.raises(NotImplementedError, match=r"scipy\.fft"):
        scipy.fft.fft(x, plan="mine")
    assert completed() == before
    scipy.fft.fft(x)
    assert completed() == before + 1


@pytest.mark.parametrize("mode", ["auto", "never"])
def test_small_calls_stay_in_the_process(served, selected, rng, mode):
    x = rng.standard_normal(256)
    before = completed()
    with offloading(mode):
        for samples in (x, list(x)):
            assert_array_equal(scipy.fft.rfft(x=samples), by_scipy(scipy.fft.rfft, x), strict=True)
        reason = _core.OFFLOAD_SMALL if mode == "auto" else _core.OFFLOAD_DISABLED
        assert _core.offload_counted(reason) == 2
    assert completed() == before


def test_auto_tries_the_daemon_once_the_plan_is_ready(served, selected, rng):
    x = rng.standard_normal((16, 4096))
    expected, before, deadline = np.fft.rfft(x), completed(), time.monotonic() + 100
    with offloading("auto"):
        while not _core.offload_counted(_core.OFFLOAD_DAEMON_TRIAL):
            assert abs(scipy.fft.rfft(x) - expected).max() < 1e-10
            assert time.monotonic() < deadline
        assert _core.offload_counted(_core.OFFLOAD_WARMING)
    assert completed() == before + 2  # the warm-up and the trial


def test_other_backends_come_before_scipy():
    class Other:
        __ua_domain__ = "numpy.scipy.fft"

        @staticmethod
        def __ua_function__(method, args, kwargs):
            return kwargs["plan"]

    with scipy.fft.set_backend(Other), scipy.fft.set_backend(fftd.scipy_backend):
        assert scipy.fft.fft([1.0], plan="theirs") == "theirs"


@pytest.mark.parametrize(
    "selection",
    [
        "set_backend(backend).__enter__()",
        "set_global_backend(backend)",
        "register_backend(backend)",
    ],
)
@pytest.mark.parametrize("mode", ["auto", "always"])
def test_unreachable_daemon_is_an_error(tmp_path, selection, mode):
    # In a process of its own, since SciPy cannot unregister a backend.
    program = (
        "from fftd import scipy_backend as backend\n"
        "import numpy, scipy.fft\n"
        f"kept = scipy.fft.{selection}\n"
        "print(scipy.fft.dct(numpy.ones(1, 'g')))\n"
        "scipy.fft.fft([1.0])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"FFTD_ADDRESS": str(tmp_path / "s"), "FFTD_OFFLOAD": mode},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == "[2.]\n"
    error = done.stderr.partition("UnreachableError: ")[2]
    assert "start" in error.lower(), done.stderr
