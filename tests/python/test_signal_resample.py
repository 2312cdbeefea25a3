"""hilbert, upfirdn and resample_poly against SciPy's."""

import sys

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose
from signal_checks import assert_like_scipy, draw_shape, draw_signal, jobs_done, pick

import fftd
from fftd.signal import hilbert, resample_poly, upfirdn

pytestmark = pytest.mark.usefixtures("served")

MODES = ["symmetric", "reflect", "edge", "wrap", "antisymmetric", "antireflect", "smooth", "line"]
FLOATS = ("f4", "f8", "c8", "c16")
RATIOS = [(1, 1), (1, 2), (2, 1), (3, 2), (2, 3), (4, 6), (7, 4), (1, 16), (3, 64), (16, 1)]


def test_hilbert(rng):
    for _ in range(60):
        shape, axis = draw_shape(rng, pick(rng, [1, 2, 16, 17]))
        x = draw_signal(rng, shape, ("f2", "f4", "f8", ">f8", "i2", "u1", "i8", "?"))
        length = pick(rng, [None, None, 1, 16, 17])
        if x.dtype == "f2":
            assert hilbert(x, length, axis).dtype == "c8"
        else:
            assert_like_scipy("hilbert", x, length, axis)
    for dtype in ("f4", "f8", "i2"):
        assert_like_scipy("hilbert", draw_signal(rng, (16, 3), [dtype]), 17, 0, on_device=[0])
    assert_like_scipy("hilbert", np.ones((0, 16)))


@pytest.mark.parametrize("on_device", [(), [1]])
def test_upfirdn(rng, on_device):
    for _ in range(40 if on_device else 150):
        shape, axis = draw_shape(rng, pick(rng, [2, 5, 100, 3000]))
        x = draw_signal(rng, shape, FLOATS) if on_device else draw_signal(rng, shape)
        h = draw_signal(rng, pick(rng, [1, 2, 9, 40]))
        mode = "constant" if on_device or rng.integers(2) else pick(rng, MODES)
        cval = 0 if on_device else pick(rng, [0, 0, 7.5])
        up, down = pick(rng, RATIOS)
        assert_like_scipy("upfirdn", h, x, up, down, axis, mode, cval, on_device=on_device)


@pytest.mark.parametrize("on_device", [(), [0]])
def test_resample_poly(rng, on_device):
    for _ in range(30 if on_device else 100):
        shape, axis = draw_shape(rng, pick(rng, [2, 50, 3000]))
        x = draw_signal(rng, shape, FLOATS if on_device else (*FLOATS, "i8"))
        padtypes = ["constant"] * 6 + ["mean"] + ["minimum", "maximum"] * (x.dtype.kind != "c")
        padtype = pick(rng, padtypes if on_device else [*padtypes, *MODES, "median"])
        windows = [("kaiser", 5.0), "hann", "nuttall", 3.0, rng.random(8), list(rng.random(3))]
        window = pick(rng, windows)
        if scipy.__version__ < "1.11" and x.dtype.kind == "i":
            x = x.astype(float)  # or the taps would be rounded to integers
        cval = pick(rng, [None, 2.0]) if padtype == "constant" and not on_device else None
        arguments = (*pick(rng, RATIOS), axis, window, padtype, cval)
        # Some extensions grow far above the result, and so does their rounding.
        epsilons = 5000 if padtype in MODES else 200
        assert_like_scipy("resample_poly", x, *arguments, on_device=on_device, epsilons=epsilons)


@pytest.mark.parametrize(
    ("up", "down", "taps"),
    [(1001, 1024, 9000), (1, 10**12, 9), (3, 10**6, 9), (20_001, 1, 5), (1, 2**15, 50_000)],
)
def test_large_factors(rng, up, down, taps):
    x = rng.standard_normal(10 if down == 1 else 10_000)
    h = rng.standard_normal(taps)
    if down > 2**31:  # which is over SciPy's int
        assert_allclose(upfirdn(h, x, up, down), [h[0] * x[0]])
    else:
        assert_like_scipy("upfirdn", h, x, up, down)


@pytest.mark.parametrize("on_device", [(), [0]])
def test_phases_in_groups(rng, monkeypatch, on_device):
    monkeypatch.setattr(fftd._signal_polyphase, "MOST_SPECTRUM_POINTS", 6000)
    monkeypatch.setattr(fftd._signal_polyphase, "_SHARE_OF_A_GROUP", 1)
    for up, down in [(7, 2), (15, 128), (31, 64)]:
        for length in (3, 700):
            x, jobs = rng.standard_normal((2, length, 3)), jobs_done()
            assert_like_scipy("resample_poly", x, up, down, 1, rng.random(50), on_device=on_device)
        assert jobs_done() > jobs + 1


def test_each_is_one_job_that_needs_no_scipy(rng, monkeypatch):
    x = rng.standard_normal(10_000, "f4")
    wanted = scipy.signal.resample_poly(x, 160, 147)
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    jobs = jobs_done()
    found = [resample_poly(x, 48_000, 44_100), upfirdn(x[:9], x, 3, 2), hilbert(x[:16])]
    assert jobs_done() == jobs + 3
    assert [each.dtype for each in found] == ["f4", "f4", "c8"]
    assert_allclose(found[0], wanted, atol=2e-5)


def test_raw_samples(rng):
    raw = rng.integers(0, 256, (3000, 2), np.uint8)
    x, h = (raw - 127.5) @ [0.5, 0.5j], rng.standard_normal(9, "f4")
    for up, down in [(3, 2), (1, 64), (1, 1)]:
        for keys in ({}, {"mode": "edge"}):
            found = upfirdn(h, raw, up, down, iq=True, gain=0.5, **keys)
            assert found.dtype == "c8"
            assert_allclose(found, scipy.signal.upfirdn(h, x, up, down, **keys), atol=1e-3)
        found = resample_poly(raw, up, down, iq=True, gain=0.5)
        assert_allclose(found, scipy.signal.resample_poly(x, up, down), atol=1e-3)
    found = hilbert(raw[:16, 0], offset=127.5, gain=0.5)
    assert_allclose(found, scipy.signal.hilbert(x[:16].real), atol=1e-3)


def test_bad_arguments():
    x, held = np.ones(8), fftd.to_device(np.ones(8))
    for kind, words, function, arguments in [
        (ValueError, "must be real", hilbert, (x * 1j,)),
        (ValueError, "N must be positive", hilbert, (x, 0)),
        (ValueError, "out of bounds", hilbert, (x, None, 1)),
        (ValueError, "h must be 1-D", upfirdn, ([], x)),
        (ValueError, "h must be 1-D", upfirdn, ([[1]], x)),
        (ValueError, "up and down must be >= 1", upfirdn, (x, x, 0)),
        (ValueError, "mode", upfirdn, (x, x, 1, 1, 0, "odd")),
        (TypeError, "device array", upfirdn, (held, x)),
        (TypeError, "device arrays", upfirdn, (x, held, 1, 1, 0, "wrap")),
        (ValueError, "up must be an integer", resample_poly, (x, 1.5, 1)),
        (ValueError, "up and down must be >= 1", resample_poly, (x, 1, 0)),
        (ValueError, "window must be 1-D", resample_poly, (x, 2, 1, 0, np.ones((2, 2)))),
        (ValueError, "padtype", resample_poly, (x, 2, 1, 0, "hann", "odd")),
        (ValueError, "cval has no effect", resample_poly, (x, 2, 1, 0, "hann", "mean", 1)),
    ]:
        with pytest.raises(kind, match=words):
            function(*arguments)
