"""fftd.run, fftd.fft and fftd.signal on device arrays, against SciPy."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from device_checks import assert_same, jobs_in, noise

import fftd
import fftd.fft
import fftd.signal
from fftd._offload.names import SCIPY_TRANSFORMS

pytestmark = pytest.mark.usefixtures("served")


@pytest.mark.parametrize("name", SCIPY_TRANSFORMS)
def test_fft(rng, name, calls):
    is_real = name.startswith(("rfft", "ihfft"))
    sizes = [{"n": 16, "axis": 0}, {"n": 4}]
    if name[-1] in "2n":
        sizes = [{"s": (4, 16), "axes": (2, 0)}, {"s": (4, 4)}]
    cases = [
        ("f4", {}),
        ("i2", {"norm": "forward"}),
        ("f8" if is_real else "c16", sizes[0]),
        # Older SciPys weigh the wrong point of an orthogonal DST.
        ("f4" if is_real else "c8", sizes[1] | {"norm": None if "dst" in name else "ortho"}),
    ]
    for dtype, options in cases:
        host = noise(rng, (5, 9, 5), dtype)
        x = fftd.to_device(host)[1:, :0:-1, 1:]
        found = getattr(fftd.fft, name)(x, **options)
        assert_same(found, getattr(scipy.fft, name)(host[1:, :0:-1, 1:], **options), dtype)
    assert calls.count("fetch") == len(cases)


def test_more_axes_than_a_job_takes(rng):
    host = noise(rng, (4,) * 5, "f8")
    x = fftd.to_device(host)
    assert_same(fftd.fft.irfftn(fftd.fft.rfftn(x) * 2), host * 2)
    assert_same(fftd.fft.dctn(x, 4), scipy.fft.dctn(host, 4))


def test_the_scipy_backend_keeps_them_on_the_device(rng):
    host = noise(rng, (4, 16), "c8")
    with scipy.fft.set_backend(fftd.scipy_backend):
        found = scipy.fft.ifft(fftd.to_device(host))
    assert_same(found, scipy.fft.ifft(host))


CONVOLUTIONS = [
    ((16, 12), (5, 3), None),
    ((3, 3), (16, 12), None),
    ((4, 16), (1, 5), None),
    ((1, 16), (3, 5), 1),
    ((3, 16), (3, 5), 1),
    ((16, 1), (1, 5), None),
]


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("places", ["both", "signal", "kernel"])
def test_fftconvolve(rng, mode, places, calls):
    for first, second, axes in CONVOLUTIONS:
        signal, kernel = noise(rng, first, "f8"), noise(rng, second, "c16")
        found = fftd.signal.fftconvolve(
            signal if places == "kernel" else fftd.to_device(signal),
            kernel if places == "signal" else fftd.to_device(kernel),
            mode,
            axes,
        )
        assert_same(found, scipy.signal.fftconvolve(signal, kernel, mode, axes), str(first))
    assert calls.count("fetch") == len(CONVOLUTIONS)


def test_a_filter_follows_its_writes(rng, calls):
    signal, taps = noise(rng, (16, 12), "f4"), noise(rng, (5, 3), "f4")
    x, kernel = fftd.to_device(signal), fftd.to_device(taps)
    before = fftd.signal.fftconvolve(x, kernel)
    assert jobs_in(calls) == ["transform"]
    kernel[0] = 0
    after = fftd.signal.fftconvolve(x, kernel)
    assert_same(before, scipy.signal.fftconvolve(signal, taps))
    taps[0] = 0
    assert_same(after, scipy.signal.fftconvolve(signal, taps))


def test_the_other_signal_functions(rng):
    host, taps = noise(rng, (2, 256), "f8"), noise(rng, (2, 5), "c16")
    x = fftd.to_device(host)
    for name, options in [
        ("welch", {}),
        ("welch", {"window": np.hanning(64)}),
        ("spectrogram", {"mode": "magnitude"}),
        ("stft", {}),
    ]:
        *axes, found = getattr(fftd.signal, name)(x, nperseg=64, **options)
        *wanted_axes, wanted = getattr(scipy.signal, name)(host, nperseg=64, **options)
        assert_same(found, wanted, name)
        np.testing.assert_allclose(axes[-1], wanted_axes[-1])
    found = fftd.signal.correlate(x, fftd.to_device(taps), "same")
    assert_same(found, scipy.signal.correlate(host, taps, "same"))


def test_raw_samples(rng):
    raw = rng.integers(0, 256, (256, 2), np.uint8)
    x = fftd.to_device(raw)
    assert_same(*(fftd.signal.welch(each, nperseg=64, iq=True)[1] for each in (x, raw)))
    assert_same(*(fftd.signal.fftconvolve(each, [2.0], iq=True, gain=3) for each in (x, raw)))


def test_run_takes_the_whole_spec(rng):
    host, taps = noise(rng, (4, 64), "f4"), fftd.resident(noise(rng, (5,), "f4"))
    x = fftd.to_device(host)
    for transform, keys in [
        ("rfft", {"frame": 16, "window": "hann", "form": "power", "reduce": "mean"}),
        ("fft", {"as_dtype": "f8", "fftshift": True, "priority": "high"}),
        ("correlate", {"filter": taps, "mode": "valid"}),
    ]:
        assert_same(fftd.run(x, transform, **keys), fftd.run(host, transform, **keys))
    out = fftd.zeros((4, 2, 33), np.complex64)
    fftd.run(host, "rfft", out=out[:, 1])
    assert_same(out, np.stack([np.zeros((4, 33), "c8"), scipy.fft.rfft(host)], 1))
