"""fftconvolve, oaconvolve, convolve and correlate against SciPy's."""

import numpy as np
import pytest
import scipy.signal

import fftd
from fftd.signal import convolve, correlate, fftconvolve, oaconvolve

pytestmark = pytest.mark.usefixtures("served")

MODES = ["full", "same", "valid"]
DTYPES = ["f4", "f4", ">f8", "c8", "c16", "i2", "u1", "i8"]


def draw(rng, shape, dtype=None):
    dtype = np.dtype(dtype or rng.choice(DTYPES))
    values = rng.uniform(1, 100, shape)
    values = values + 1j * rng.uniform(-100, 100, shape) if dtype.kind == "c" else values
    return values.astype(dtype, order=rng.choice(["C", "F"]))


def assert_same(ours, theirs, precision=None):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    eps = np.finfo(precision or ours.dtype).eps if ours.dtype.kind in "fc" else 0
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=100 * eps * abs(theirs).max())


def assert_agree(function, reference, first, second, *arguments):
    print(first.dtype, first.shape, second.dtype, second.shape, arguments)
    try:
        theirs = reference(first, second, *arguments)
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)[:19]):
            function(first, second, *arguments)
    else:
        # SciPy transforms each operand in its own precision.
        is_single = any(each.dtype.char in "fF" for each in (first, second))
        assert_same(function(first, second, *arguments), theirs, "f4" if is_single else None)


@pytest.mark.parametrize("mode", MODES)
def test_fftconvolve_on_random_arguments(rng, mode):
    for _ in range(100):
        rank = rng.integers(1, 5)
        axes = rng.permutation(rank)[: rng.integers(1, 4)]
        shapes = rng.choice([1, 2, 3], (2, rank), p=[0.35, 0.05, 0.6])
        shapes[:, axes] = rng.choice([1, 2, 5, 8], (2, len(axes)))
        first, second = (draw(rng, shape) for shape in shapes)
        axes = None if len(axes) == rank else list(axes - rank * rng.integers(2, size=len(axes)))
        assert_agree(fftconvolve, scipy.signal.fftconvolve, first, second, mode, axes)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("function", [convolve, correlate])
def test_all_axes_on_random_arguments(rng, function, mode):
    reference = getattr(scipy.signal, function.__name__)

    def directly(first, second, mode):
        # SciPy's direct sums give the first one's type, where its FFT gives the common one.
        dtype = np.result_type(first, second)
        return reference(first.astype(dtype), second.astype(dtype), mode, "direct")

    for _ in range(60):
        first, second = (draw(rng, s) for s in rng.choice([1, 2, 5, 8], (2, rng.integers(1, 4))))
        assert_agree(function, directly, first, second, mode)


@pytest.mark.parametrize("mode", MODES)
def test_long_signals_in_either_order(rng, mode):
    long, short = draw(rng, 50_000, "f8"), draw(rng, 100, "c16")
    for first, second in ((long, short), (short, long)):
        assert_agree(fftconvolve, scipy.signal.fftconvolve, first, second, mode)
        assert_agree(correlate, scipy.signal.correlate, first, second, mode)


@pytest.mark.parametrize("mode", MODES)
def test_oaconvolve(rng, mode):
    for shapes in [((2, 900), (2, 9)), ((1, 9), (3, 900)), ((3, 900), (1, 9))] * 3:
        first, second = (draw(rng, shape) for shape in shapes)
        assert_agree(oaconvolve, scipy.signal.oaconvolve, first, second, mode, 1)


def test_many_pairs_take_several_jobs(rng, monkeypatch):
    monkeypatch.setattr(fftd._signal_convolve, "MOST_SPECTRUM_POINTS", 120)
    jobs = fftd.status()["jobs"]["completed"]
    first, second = draw(rng, (5, 50)), draw(rng, (5, 8))
    assert_agree(fftconvolve, scipy.signal.fftconvolve, first, second, "full", 1)
    assert fftd.status()["jobs"]["completed"] == jobs + 3


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 50), (1, 8)),
        ((1, 8), (3, 50)),
        ((1, 50), (3, 8)),
        ((3, 50), (3, 8)),
        ((2, 50, 1, 3, 2), (2, 8, 4, 1, 2)),
    ],
)
def test_broadcasting_is_one_job(rng, shapes):
    jobs = fftd.status()["jobs"]["completed"]
    assert_agree(fftconvolve, scipy.signal.fftconvolve, *(draw(rng, s) for s in shapes), "full", 1)
    assert fftd.status()["jobs"]["completed"] == jobs + 1


@pytest.mark.parametrize("name", ["fftconvolve", "correlate"])
@pytest.mark.parametrize("mode", MODES)
def test_iq(rng, name, mode):
    raw = rng.integers(0, 256, (50, 2), np.uint8)
    x = ((raw - 127.5) / 2).astype("f4").view("c8")[:, 0]
    for size, dtype in ((8, "c8"), (8, "f8"), (200, "f4"), (1, "c8")):
        second = draw(rng, size, dtype)
        ours = getattr(fftd.signal, name)(raw, second, mode, iq=True, gain=0.5)
        assert_same(ours, getattr(scipy.signal, name)(x, second, mode), "f4")


def test_integers_are_exact(rng):
    first, second = rng.integers(-(2**19), 2**19, (2, 500))
    assert_same(correlate(first, second), np.correlate(first, second, "full"))
    flags = np.array([True, False, False, False, True])
    assert correlate(flags, flags[:2]).tolist() == [False, True, False, False, False, True]
    with pytest.raises(NotImplementedError, match="too large for an exact result"):
        correlate([2**40, 1], [2**20, 1])
    assert correlate([2**40, 1], [2**20, 1], method="fft")[1] == pytest.approx(2**60)


def test_scalars_and_empty_arrays():
    assert (fftconvolve(3, 2j), correlate(3, 2j), correlate(3, 2)) == (6j, -6j, 6)
    assert np.isscalar(fftconvolve(3, 2))
    assert fftconvolve([], [1, 2]).shape == fftconvolve([[1]], [[]]).shape == (0,)


def test_a_nan_in_a_correlation_warns():
    x = np.ones(50_000)
    x[-1] = np.nan
    with pytest.warns(RuntimeWarning, match="NAN or inf"):
        correlate(x, np.ones(100))


@pytest.mark.parametrize("mode", MODES)
def test_a_nan_is_noticed_wherever_it_lies(mode):
    for place in (0, 1, 25_001, 49_998, 49_999):
        x = np.ones(50_000)
        x[place] = np.nan
        with pytest.warns(RuntimeWarning, match="NAN"):
            convolve(x, np.ones(100), mode)


def test_bad_and_unsupported_arguments():
    x = np.ones((3, 4))
    for kind, words, function, arguments in [
        (ValueError, "same dimensionality", fftconvolve, (x, x[0])),
        (ValueError, "same dimensionality", correlate, (x, 1)),
        (ValueError, "mode flags", fftconvolve, (x, x, "circular")),
        (ValueError, "mode flags", correlate, (x, x, "circular")),
        (ValueError, "cannot be empty", fftconvolve, (x, x, "full", [])),
        (ValueError, "exceeds dimensionality", fftconvolve, (x, x, "full", 2)),
        (ValueError, "unique", fftconvolve, (x, x, "full", [1, -1])),
        (ValueError, "integers", fftconvolve, (x, x, "full", [0.5])),
        (ValueError, "method", correlate, (x, x, "full", "other")),
        (ValueError, "cannot be empty", correlate, ([], [1])),
        (TypeError, "in2 must hold numbers", correlate, (x, x.astype(object))),
        (NotImplementedError, "direct", correlate, (x, x, "full", "direct")),
        (NotImplementedError, "long double", fftconvolve, (x, x.astype(np.longdouble))),
        (NotImplementedError, "at most 3 axes", fftconvolve, np.ones((2,) * 5)),
    ]:
        with pytest.raises(kind, match=words):
            function(*arguments)


def test_a_matched_filter_on_a_recording(data):
    raw = np.fromfile(data / "adsb_2msps.cu8", np.uint8).reshape(-1, 2)
    x = (raw - 127.5).astype("f4").view("c8")[:, 0]
    template = x[200_000:200_240]
    ours = correlate(raw, template, "valid", iq=True)
    assert_same(ours, scipy.signal.correlate(x, template, "valid"))
