"""csd and coherence against SciPy's."""

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose
from signal_checks import assert_like_scipy, draw_shape, draw_signal, jobs_done, pick

from fftd.signal import coherence, csd

pytestmark = pytest.mark.usefixtures("served")


@pytest.mark.parametrize("name", ["csd", "coherence"])
def test_random_arguments(rng, name):
    for _ in range(60):
        shape, axis = draw_shape(rng, 300)
        other = [size if rng.random() < 0.7 else 1 for size in shape]
        other[axis] = 300
        if rng.random() < 0.25:  # SciPy pads only signals with the same channels
            other = [*shape]
            other[axis] = pick(rng, [200, 350])
        dtypes = pick(rng, [("f4", "f8", ">f8", "i2", "i4"), ("c8", "c16")])
        x, y = draw_signal(rng, shape, dtypes), draw_signal(rng, other, dtypes)
        if x.shape[axis] != y.shape[axis]:  # and widens some when it does
            x, y = (each.astype(np.result_type(each, float)) for each in (x, y))
        options = {
            "fs": [1.0, 48_000],
            "window": ["hann", ("tukey", 0.3), "parzen", rng.random(16)],
            "noverlap": [None, 0, 15, -3],
            "nfft": [None, 17, 32],
            "detrend": ["constant", False, "linear"],
        }
        if name == "csd":
            options["return_onesided"] = [True, False]
            options["scaling"] = ["density", "spectrum"]
            options["average"] = ["mean", "mean", "median"]
        keys = {key: pick(rng, choices) for key, choices in options.items()}
        assert_like_scipy(name, x, y, nperseg=16, axis=axis, **keys)


@pytest.mark.parametrize("name", ["csd", "coherence"])
def test_one_job_on_the_host_and_device_arrays(rng, name):
    x, y = rng.standard_normal((2, 3, 1000), "f4")
    jobs = jobs_done()
    assert_like_scipy(name, x, y[0])
    assert jobs_done() == jobs + 1
    for on_device in ([0], [1], [0, 1]):
        assert_like_scipy(name, x, y[0], on_device=on_device)
    assert_like_scipy(name, x.astype(float), y[:, :700].astype(float), on_device=[0, 1])


def test_a_signal_with_itself_is_real(rng):
    x = rng.standard_normal(1000)
    assert_like_scipy("csd", x, x)
    assert_like_scipy("csd", x, x.copy())
    assert_like_scipy("coherence", x, x)


def test_many_dimensions(rng):
    x, y = rng.standard_normal((2, 2, 1, 1, 2, 1, 300, 1, 1, 3))
    for average in ("mean", "median"):
        assert_like_scipy("csd", x, y, nperseg=16, axis=5, average=average)


@pytest.mark.parametrize(("dtype", "length"), [("u1", 1000), ("u1", 700), ("i2", 1000)])
def test_iq_applies_to_both(rng, dtype, length):
    x, y = rng.integers(0, 256, (1000, 2), "u1"), rng.integers(0, 256, (length, 2), dtype)
    values = [(each - 127.5 * (each.dtype == "u1")) @ [2, 2j] for each in (x, y)]
    wanted = scipy.signal.csd(*values, detrend=False, return_onesided=False)[1]
    found = csd(x, y, detrend=False, iq=True, gain=2)[1]
    assert found.dtype == "c8"
    assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())


def test_the_coherence_of_faint_signals(rng):
    x, y = rng.standard_normal((2, 2000), "f4")
    assert_allclose(coherence(x * 1e-15, y * 1e-15)[1], scipy.signal.coherence(x, y)[1], atol=1e-5)


def test_empty_short_and_bad_input():
    x = np.ones((2, 100))
    assert csd(x, x[:, :0])[1].shape == scipy.signal.csd(x, x[:, :0])[1].shape
    with pytest.warns(UserWarning, match="nperseg") as caught:
        csd(x, x + 1)
    assert caught[0].filename == __file__
    for function, y, keys, words in [
        (csd, np.ones((3, 100)), {}, "cannot be broadcast"),
        (coherence, np.ones((3, 100)), {}, "cannot be broadcast"),
        (csd, x[0], {"axis": 1}, "out of bounds"),
        (csd, x, {"average": "odd"}, "average"),
        (csd, x, {"scaling": "odd"}, "scaling"),
        (coherence, x[:, :9], {}, "fills no segment"),
    ]:
        with pytest.raises(ValueError, match=words):
            function(x, y, nperseg=16, **keys)
