"""One job at a time: inputs, keys, outputs and refusals."""

import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

import fftd
from harness.daemon import wait_until

pytestmark = pytest.mark.usefixtures("served")


def assert_close(got, wanted):
    assert got.shape == wanted.shape
    assert np.linalg.norm(got - wanted) <= 1e-5 * np.linalg.norm(wanted)


LAYOUTS = {
    "plain": lambda x: x,
    "strided": lambda x: x[::-1, ::2],
    "fortran": np.asfortranarray,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
}


@pytest.mark.parametrize("shape", [(3, 10), (1031, 1024), (3, 1 << 18)])
def test_any_layout(rng, shape):
    for lay_out in LAYOUTS.values():
        x = lay_out(rng.standard_normal(shape, np.float32))
        got = fftd.run(x, "rfft")
        assert got.dtype == np.complex64
        assert got.flags.c_contiguous and got.flags.writeable
        assert_close(got, scipy.fft.rfft(x.astype(np.float64)))


def test_each_type(rng):
    for dtype in ("i1", "u1", "i2", "u2", "f2", "f4", "f8"):
        x = rng.integers(0, 100, (3, 16, 2)).astype(dtype)
        wide = x.astype(float)
        got = fftd.run(x, "fft", iq=True, offset=50)
        assert got.dtype == (np.complex128 if dtype == "f8" else np.complex64)
        assert_close(got, scipy.fft.fft(wide[..., 0] - 50 + 1j * (wide[..., 1] - 50)))
        assert_close(fftd.run(x, "fft", axes=1), scipy.fft.fft(wide, axis=1))
    assert_allclose(fftd.run([1, 2, 3], "fft", as_dtype="f8"), scipy.fft.fft([1, 2, 3]), 1e-14)
    assert fftd.run(np.ones((0, 8)), "rfft").shape == (0, 5)


def test_chain(rng):
    x = rng.standard_normal(5000)
    keys = {"frame": 256, "hop": np.int64(128), "remove_mean": True, "one_sided": True}
    keys |= {"form": "power", "reduce": "mean", "group": None}
    wanted = scipy.signal.welch(x, 1000)[1]
    assert_close(fftd.run(x, "rfft", window="hann", norm="density", scale=1e-3, **keys), wanted)
    window = scipy.signal.get_window("hann", 256)
    for own in (window, list(window), fftd.resident(window)):
        got = fftd.run(x, "rfft", window=own, scale=1e-3 / np.sum(window**2), **keys)
        assert_close(got, wanted)


@pytest.mark.parametrize("taps", [3, 100, 40_000])
def test_a_changed_filter_is_not_taken_from_the_cache(rng, taps):
    x, kernel = rng.standard_normal(50_000), np.empty(taps)
    for _ in range(2):
        kernel[:] = rng.standard_normal(taps)
        assert_close(fftd.run(x, "convolve", filter=kernel), scipy.signal.fftconvolve(x, kernel))


def test_a_resident_lives_as_long_as_its_object(rng, daemon):
    x, kernel = rng.standard_normal(100), rng.standard_normal(9)
    wanted = np.correlate(x, kernel, "valid")
    resident = fftd.resident(kernel)
    kernel[:] = 0
    assert_close(fftd.run(x, "correlate", filter=resident, mode="valid"), wanted)
    resident = pickle.loads(pickle.dumps(resident))
    wait_until(lambda: daemon.status()["usage"]["plans"], 0)
    assert_close(fftd.run(x, "correlate", filter=resident, mode="valid"), wanted)


def test_plans_are_cached_within_a_bound():
    for _ in range(3):
        fftd.run(np.ones(8), "fft", axes=[0])
    assert fftd.status()["usage"]["plans"] == 1
    for rows in range(1, 80):
        fftd.run(np.ones((rows, 8)), "fft")
    wait_until(lambda: fftd.status()["usage"]["plans"], 64)
    with pytest.raises(TypeError, match="axes"):
        fftd.run(np.ones(8), "fft", axes=[0.0])


def test_out(rng):
    x = rng.standard_normal((4, 64)) + 0j
    wanted = scipy.fft.fft(x)
    shared, ordinary = fftd.empty(x.shape, complex), x.copy()
    shared[:] = x
    for given, out in [
        (x, np.empty_like(x)),
        (x, np.empty((64, 4), complex).T),
        (x, fftd.empty((4, 128), complex)[:, ::2]),
        (x, fftd.empty(x.shape, complex)),
        (shared, shared),
        (ordinary, ordinary),
    ]:
        assert fftd.run(given, "fft", out=out) is out
        assert_close(out, wanted)


ONES = np.ones(8)


@pytest.mark.backends("cpu")
def test_refusals():
    invalid = fftd.InvalidError
    for x, transform, keys, error, words in [
        (ONES, "dht", {}, invalid, "transform.*rfft"),
        (ONES, "fft", {"axis": 0}, TypeError, "unknown key 'axis'"),
        (ONES, "fft", {"axis": None}, TypeError, "has across_bank, average, axes, bins"),
        (ONES, "fft", {"filter_shape": 4}, TypeError, "taken from `filter`"),
        (ONES, "fft", {"axes": 3}, invalid, "axes"),
        (ONES, "fft", {"axes": ()}, invalid, "axes"),
        (ONES, "fft", {"lengths": 0}, invalid, "lengths"),
        (ONES, "fft", {"lengths": -1}, invalid, "lengths"),
        (ONES, "fft", {"lengths": 2**64 + 8}, invalid, "lengths"),
        (ONES, "fft", {"frame": 2.5}, TypeError, "frame"),
        (ONES, "fft", {"gain": 0}, invalid, "gain"),
        (ONES, "fft", {"scale": "2"}, TypeError, "scale"),
        (ONES, "fft", {"norm": "ortho fftshift"}, invalid, "norm"),
        (ONES, "fft", {"fftshift": "no"}, TypeError, "fftshift"),
        (ONES, "fft", {"window": np.ones(5)}, invalid, "window"),
        (ONES, "fft", {"filter": ONES}, invalid, "filter"),
        (ONES, "fft", {"priority": "top"}, invalid, "priority"),
        (ONES, "fft", {"deadline": 0}, invalid, "deadline"),
        (ONES, "fft", {"iq": True}, invalid, "size 2"),
        (ONES, "fft", {"out": np.empty(8)}, invalid, "complex128"),
        (ONES, "fft", {"out": np.broadcast_to(0j, 8)}, invalid, "read-only"),
        (ONES, "convolve", {}, invalid, "filter"),
        (ONES, "convolve", {"filter": ["a"]}, TypeError, "filter: .*U1"),
        (ONES, "convolve", {"filter": []}, invalid, "filter: .*above 0"),
        (ONES + 0j, "fft", {"as_dtype": "f8"}, TypeError, "as_dtype"),
        (np.arange(8), "fft", {}, TypeError, "int64"),
        (1.0, "fft", {}, invalid, "dimensions"),
        (np.ones((1,) * 9), "fft", {}, invalid, "dimensions"),
    ]:
        with pytest.raises(error, match=words):
            fftd.run(x, transform, **keys)
    assert_array_equal(fftd.run(ONES, "rfft", fftshift=False, peak=0), [8, 0, 0, 0, 0])
