"""Windows and filters take the precision of their job."""

import numpy as np
import pytest

import fftd


@pytest.mark.parametrize(("ours", "theirs"), [("f4", "f8"), ("f8", "f4"), ("f8", "i2")])
def test_they_are_converted(served, rng, ours, theirs):
    x, weights = rng.normal(size=16).astype(ours), np.arange(1, 17, dtype=theirs)
    for window in (weights, weights.tolist(), fftd.resident(weights)):
        spectrum = fftd.run(x, "rfft", window=window)
        assert spectrum.real.dtype == ours
        assert np.allclose(spectrum, np.fft.rfft(x * weights), atol=1e-3)
    for taps in (weights, weights.tolist(), fftd.resident(weights), fftd.to_device(weights)):
        filtered = np.asarray(fftd.run(x, "convolve", filter=taps))
        assert filtered.dtype == ours
        assert np.allclose(filtered, np.convolve(x, weights), atol=1e-3)
