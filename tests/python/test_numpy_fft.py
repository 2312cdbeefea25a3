"""fftd.numpy_fft against the installed numpy.fft, and the helpers of fftd.fft."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose

import fftd
from fftd import numpy_fft
from fftd._offload.names import NUMPY_TRANSFORMS

on_cpu = pytest.mark.backends("cpu")


def completed():
    return fftd.status()["jobs"]["completed"]


def test_it_has_all_of_numpy_fft():
    assert set(numpy_fft.__all__) == {
        name for name in dir(np.fft) if name[0] != "_" and "fft" in name
    }
    for name in NUMPY_TRANSFORMS:
        ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (numpy_fft, np.fft))
        defaults = [[(p.name, p.default) for p in each.values()] for each in (ours, theirs)]
        assert defaults[0] == [*defaults[1][:4], ("out", None)]
        assert pickle.loads(pickle.dumps(getattr(numpy_fft, name))) is getattr(numpy_fft, name)


@pytest.mark.parametrize("name", ["fft", "numpy_fft", "signal"])
def test_no_internal_name_leaks(name):
    module = getattr(fftd, name)
    assert {each for each in vars(module) if not each.startswith("_")} == set(module.__all__)


@pytest.mark.parametrize("name", NUMPY_TRANSFORMS)
def test_types_values_and_out(served, rng, name):
    ours, theirs = getattr(numpy_fft, name), getattr(np.fft, name)
    dtypes = ["f4", ">f8", "i1", "?"] + ([] if name.startswith(("rfft", "ih")) else ["c8", "c16"])
    before = completed()
    for dtype in dtypes:
        x = rng.uniform(0, 9, (4, 8)) + (1j * rng.normal(size=(4, 8)) if "c" in dtype else 0)
        x = x.astype(dtype)
        expected = theirs(x, norm="ortho")
        outs = [np.zeros_like(expected), np.zeros(expected.shape, "c16", order="F")]
        result = ours(x, norm="ortho")
        assert (result.dtype, result.flags.owndata) == (expected.dtype, True)
        assert all(ours(x, norm="ortho", out=out) is out for out in outs)
        for each in (result, *outs):
            assert_allclose(each, expected, atol=1e-4 if expected.dtype.char in "fF" else 1e-12)
    assert completed() - before == 3 * len(dtypes)


@on_cpu
def test_in_place_and_bad_outs(served, rng):
    x = rng.normal(size=(8, 8)) + 0j
    expected = np.fft.fft2(x)
    assert numpy_fft.fft2(x, out=x) is x
    assert_allclose(x, expected, atol=1e-12)
    frozen = np.empty_like(x)
    frozen.flags.writeable = False
    for out, error in [(x[1:, 1:], ValueError), (frozen, ValueError), (x.real, TypeError)]:
        with pytest.raises(error):
            numpy_fft.fft(x, out=out)


@on_cpu
def test_numpy_answers_what_the_daemon_lacks(served):
    class Duck:
        def __array_function__(self, *arguments):
            return "quack"

    x, before = np.arange(8.0).reshape(2, 4), completed()
    assert numpy_fft.fft(Duck()) == "quack"
    for samples, axes in [(x.astype(np.longdouble), None), (x, (0, 0)), (x[:0], (1,))]:
        ours, theirs = (module.fftn(samples, axes=axes) for module in (numpy_fft, np.fft))
        np.testing.assert_array_equal(ours, theirs, strict=True)
    with pytest.raises(ValueError, match="Invalid number of FFT data points"):
        numpy_fft.fft(x, 0)
    assert completed() == before


def test_frequencies_and_shifts_are_scipys():
    odd = np.arange(15).reshape(3, 5)
    cases = {"fftfreq": (5, 0.1), "rfftfreq": (5, 0.1), "fftshift": (odd,), "ifftshift": (odd, 1)}
    for name, arguments in cases.items():
        ours, theirs = (getattr(module, name)(*arguments) for module in (fftd.fft, scipy.fft))
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_fast_lengths_are_scipys():
    for real in (False, True):
        fast = sorted({scipy.fft.next_fast_len(n, real) for n in range(3000)})
        for n in range(2500):
            assert fftd.fft.next_fast_len(n, real) == scipy.fft.next_fast_len(n, real)
            assert fftd.fft.prev_fast_len(n, real) == max(each for each in fast if each <= n)
        for n in (10**9 + 7, 2**40 + 1):
            assert fftd.fft.next_fast_len(n, real=real) == scipy.fft.next_fast_len(n, real)
    for target, error in [(-1, ValueError), (2**62, ValueError), (1.5, TypeError)]:
        for module in (fftd.fft, scipy.fft):
            with pytest.raises(error):
                module.next_fast_len(target)


def test_workers_are_kept_as_scipy_keeps_them():
    for workers in (3, -1):
        with fftd.fft.set_workers(workers), scipy.fft.set_workers(workers):
            assert fftd.fft.get_workers() == scipy.fft.get_workers()
    assert fftd.fft.get_workers() == 1
    with pytest.raises(ValueError, match="zero"), fftd.fft.set_workers(0):
        pass
