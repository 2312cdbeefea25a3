"""fftd.dask against SciPy on the whole array, with Dask's scheduler in this process."""

import os
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import fftd

da = pytest.importorskip("dask.array", reason="Dask is not installed")
dask = pytest.importorskip("dask")


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_matches(lazy, wanted, dtype):
    """Also judges what the array promised before it was computed."""
    got = lazy.compute()
    assert (lazy.shape, lazy.dtype) == (got.shape, got.dtype) == (wanted.shape, dtype)
    tolerance = 1e-12 if np.finfo(dtype).bits == 64 else 1e-5
    np.testing.assert_allclose(got, wanted, 0, tolerance * np.abs(wanted).max(initial=0))


def cuts(rng, length, count):
    borders = np.sort(rng.integers(0, length + 1, count))
    return tuple(np.diff([0, *borders, length]).tolist())


@pytest.mark.parametrize("kind", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_transforms_of_any_chunking(served, rng, kind):
    x = rng.standard_normal((6, 8, 10))
    if kind not in ("rfft", "ihfft"):
        x = x + 1j * rng.standard_normal(x.shape)
    for suffix, chunks, options in [
        ("", (4, 8, 10), {}),
        ("", (6, 5, 10), {"axis": 1, "n": 16, "norm": "ortho"}),
        ("2", (6, 8, 6), {"norm": "forward"}),
        ("2", (6, 5, 10), {"s": (4, 15)}),
        ("n", (4, 5, 6), {}),
        ("n", ((4, 0, 2), (8,), (10,)), {"axes": (2, 1)}),
        ("n", ((4, 0, 2), (0, 8), (10,)), {"axes": (2, 1, 0)}),
    ]:
        wanted = getattr(scipy.fft, kind + suffix)(x, **options)
        lazy = getattr(fftd.dask, kind + suffix)(da.from_array(x, chunks), **options)
        assert_matches(lazy, wanted, wanted.dtype)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "i2", "?"])
def test_transforms_have_scipys_types(served, rng, dtype):
    x = rng.integers(0, 2, (4, 16)).astype(dtype)
    for name, given in [("rfft2", x), ("irfft2", x), ("fft", x[:0])]:
        wanted = getattr(scipy.fft, name)(given)
        assert_matches(getattr(fftd.dask, name)(da.from_array(given, 3)), wanted, wanted.dtype)


def test_the_order_of_axes_tells_two_transforms_apart(served, rng):
    x = rng.standard_normal((8, 8))
    orders = (0, 1), (1, 0)
    both = dask.compute(*(fftd.dask.rfftn(da.from_array(x), axes=axes) for axes in orders))
    for got, axes in zip(both, orders, strict=True):
        np.testing.assert_allclose(got, scipy.fft.rfftn(x, axes=axes), atol=1e-12)


def test_rechunking_keeps_chunks_small():
    x = da.zeros((4096, 4096), chunks=512, dtype=np.complex64)
    assert np.prod(fftd.dask.fft2(x).chunksize) == 512 * 512


def scipy_waterfall(x, group, axis, **options):
    f, t, each = scipy.signal.spectrogram(x, window="hann", axis=axis, **options)
    firsts = range(0, len(t), group)
    rows = np.stack([each[..., first : first + group].mean(-1) for first in firsts], axis)
    return f, np.array([t[first : first + group].mean() for first in firsts]), rows


@pytest.mark.parametrize("noverlap", [0, 16, 31, -9])
@pytest.mark.parametrize("pieces", [1, 4, 40])
def test_frames_and_rows_cross_any_borders(served, rng, noverlap, pieces):
    # A level that keeps changing shows a frame that got the wrong weight.
    x = rng.standard_normal((3, 700)) * np.linspace(1, 9, 700)
    lazy = da.from_array(x, ((2, 0, 1) if pieces == 4 else (3,), cuts(rng, 700, pieces - 1)))
    options = {"fs": 50.0, "nperseg": 32, "noverlap": noverlap}
    assert_matches(fftd.dask.welch(lazy, **options)[1], scipy.signal.welch(x, **options)[1], "f8")
    for group in (1, 5, 10**30):
        f, t, rows = fftd.dask.waterfall(lazy, group=group, **options)
        wanted = scipy_waterfall(x, min(group, 700), 1, **options)
        np.testing.assert_allclose(f, wanted[0])
        assert_matches(t, wanted[1], "f8")
        assert_matches(rows, wanted[2], "f8")


@pytest.mark.parametrize(
    "options",
    [
        {"nperseg": 32, "nfft": 45, "detrend": "linear", "scaling": "spectrum"},
        {"window": np.arange(1.0, 33), "detrend": False, "return_onesided": False},
        {"window": ("gaussian", 7), "nperseg": 32},
    ],
)
@pytest.mark.parametrize(("dtype", "result"), [(">i2", "f4"), ("i4", "f8"), ("f4", "f4")])
def test_welch_options(served, rng, options, dtype, result):
    x = rng.integers(-99, 99, (300, 2)).astype(dtype)
    f, power = fftd.dask.welch(da.from_array(x, (110, 1)), axis=0, **options)
    wanted_f, wanted = scipy.signal.welch(x.astype(float), axis=0, **options)
    np.testing.assert_allclose(f, wanted_f)
    assert_matches(power, wanted, result)


def test_raw_iq_reaches_the_daemon_as_integers(served, rng, monkeypatch):
    sent, run = set(), fftd.run

    def spy(x, transform, **keys):
        sent.add((x.dtype.name, keys.get("as_dtype")))
        return run(x, transform, **keys)

    monkeypatch.setattr(fftd, "run", spy)
    raw = rng.integers(0, 256, (2000, 2), np.uint8)
    power = fftd.dask.welch(da.from_array(raw, (700, 1)), iq=True, gain=0.5, detrend=False)[1]
    signal = (raw - 127.5) @ [0.5, 0.5j]
    assert_matches(power, scipy.signal.welch(signal, detrend=False, return_onesided=False)[1], "f4")
    assert sent == {("uint8", None)}


def test_sums_are_combined_in_double(served):
    # In single precision the sum over these 64 frames would overflow.
    x = np.full(64 * 32, 4e18, np.float32)
    options = {"nperseg": 32, "noverlap": 0, "detrend": False, "scaling": "spectrum"}
    wanted = scipy.signal.welch(x.astype(float), **options)[1]
    assert_matches(fftd.dask.welch(da.from_array(x, 32), **options)[1], wanted, "f4")


def test_kept_results_leave_shared_memory_free(served, rng):
    x = da.from_array(rng.standard_normal((4, 4096)), (2, 4096))
    for lazy in (fftd.dask.fft(x), fftd.dask.waterfall(x)[2]):
        for chunk in dask.compute(*lazy.to_delayed().flat):
            assert not served._dispatcher.pool.holds(chunk.ctypes.data)
            np.testing.assert_array_equal(pickle.loads(pickle.dumps(chunk)), chunk)


def test_building_needs_no_daemon_and_no_samples(monkeypatch, tmp_path):
    monkeypatch.setattr(fftd, "default_client", None)
    monkeypatch.setattr(fftd, "run", None)
    x = da.empty((1 << 40, 2), chunks=(1 << 33, 2), dtype=np.int8)
    assert fftd.dask.welch(x, nperseg=1024, iq=True)[1].shape == (1024,)
    assert fftd.dask.waterfall(x, nperseg=1024, noverlap=0, iq=True)[2].shape == (1 << 30, 1024)
    assert fftd.dask.rfft(x).shape == x.shape


def test_refusals():
    x = da.ones(1000, chunks=300)
    for error, message, call in [
        (NotImplementedError, "median", lambda: fftd.dask.welch(x, average="median")),
        (NotImplementedError, "function", lambda: fftd.dask.welch(x, detrend=abs)),
        (NotImplementedError, "plan", lambda: fftd.dask.fft(x, plan=1)),
        (ValueError, "average", lambda: fftd.dask.welch(x, average="mode")),
        (ValueError, "window", lambda: fftd.dask.welch(x, window="hanm")),
        (ValueError, "group", lambda: fftd.dask.waterfall(x, group=0)),
        (ValueError, "iq=True", lambda: fftd.dask.waterfall(x, iq=True)),
        (ValueError, "no samples", lambda: fftd.dask.welch(x[:0])),
        (ValueError, "unknown size", lambda: fftd.dask.fft(x[x > 0])),
        (TypeError, "Masked", lambda: fftd.dask.welch(da.ma.masked_less(x, 0))),
        (TypeError, "real", lambda: fftd.dask.rfft(x * 1j)),
        (TypeError, "long double", lambda: fftd.dask.fft(x.astype(np.longdouble))),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("shape", [(50,), (50, 2), (3, 50), (3, 50, 2)])
@pytest.mark.parametrize("order", "CF")
def test_npy_recordings(rng, tmp_path, shape, order):
    x = rng.integers(0, 9999, shape).astype(">i2", order=order)
    np.save(tmp_path / "x.npy", x)
    lazy = fftd.dask.open_recording(tmp_path / "x.npy", chunk_samples=20)
    assert lazy.chunks[shape.index(50)] == (20, 20, 10)
    np.testing.assert_array_equal(lazy.compute(), x)


def test_a_chunk_reads_only_its_own_bytes(rng, tmp_path):
    x, path = rng.integers(0, 9999, (50, 3, 2), np.int16), tmp_path / "raw"
    path.write_bytes(b"header!" + x.tobytes())
    options = {"iq": True, "channels": 3, "header_bytes": 7, "chunk_samples": 20}
    lazy = fftd.dask.open_recording(path, np.int16, **options)
    np.testing.assert_array_equal(lazy.compute(), x)
    os.truncate(path, 7 + x[:40].nbytes)
    np.testing.assert_array_equal(lazy[20:40].compute(), x[20:40])
    with pytest.raises(OSError, match="shorter"):
        lazy.compute()


def test_bad_recordings(tmp_path):
    (tmp_path / "raw").write_bytes(bytes(7))
    (tmp_path / "empty").touch()
    for name in ("whole.npy", "cut.npy"):
        np.save(tmp_path / name, np.ones(100))
    os.truncate(tmp_path / "cut.npy", 300)
    for name, options, message in [
        ("raw", {}, "needs a dtype"),
        ("raw", {"dtype": "i2", "iq": True}, "3 bytes into a sample of 4"),
        ("raw", {"dtype": "u1", "header_bytes": 8}, "header_bytes"),
        ("raw", {"dtype": "u1", "channels": 0}, "channels"),
        ("raw", {"dtype": "u1", "chunk_samples": 0}, "chunk_samples"),
        ("empty", {"dtype": "u1"}, "no samples"),
        ("whole.npy", {"dtype": "f8"}, "takes no dtype"),
        ("cut.npy", {}, "not a whole .npy"),
        (".", {}, "not a regular file"),
    ]:
        with pytest.raises(ValueError, match=message):
            fftd.dask.open_recording(tmp_path / name, **options)


def test_query_planning_is_refused_with_the_reason(tmp_path):
    x = da.ones(64, chunks=16)
    np.save(tmp_path / "x.npy", np.ones(64))
    calls = [(fftd.dask.fft, x), (fftd.dask.welch, x), (fftd.dask.waterfall, x)]
    for function, argument in [*calls, (fftd.dask.open_recording, tmp_path / "x.npy")]:
        with (
            dask.config.set({"array.query-planning": True}),
            pytest.raises(NotImplementedError, match=r"array\.query-planning"),
        ):
            function(argument)
