"""istft against SciPy's."""

import numpy as np
import pytest
from signal_checks import assert_like_scipy, draw_signal, jobs_done, pick

import fftd
from fftd.signal import istft, stft

pytestmark = pytest.mark.usefixtures("served")


@pytest.mark.parametrize("on_device", [(), [0]])
def test_random_arguments(rng, on_device):
    for _ in range(40 if on_device else 120):
        size, is_one_sided = pick(rng, [12, 16, 17]), pick(rng, [True, False])
        nfft = pick(rng, [size, 32])
        shape = [*rng.integers(1, 3, rng.integers(3)), nfft // 2 + 1 if is_one_sided else nfft]
        shape.append(pick(rng, [1, 2, 3, 30]))
        dtypes = ("c8", "c16", "f4") + (() if on_device else ("i2", ">c16"))
        places = [int(axis) for axis in rng.permutation(len(shape))[:2]]
        spectra = np.moveaxis(draw_signal(rng, shape, dtypes), (-2, -1), places)
        options = {
            "fs": [1.0, 48_000],
            "window": ["hann", "boxcar", ("kaiser", 3), ("tukey", 0.5), rng.uniform(1, 2, size)],
            "noverlap": [None, None, 0, 5, size - 1, -3, -30],
            "nfft": [None, nfft],
            "boundary": [True, False],
            "scaling": ["spectrum", "psd"],
        }
        keys = {key: pick(rng, choices) for key, choices in options.items()}
        keys |= {"freq_axis": places[0], "time_axis": places[1] - pick(rng, [0, len(shape)])}
        assert_like_scipy(
            "istft", spectra, nperseg=size, input_onesided=is_one_sided, on_device=on_device, **keys
        )


def test_it_undoes_stft_in_one_job(rng):
    x = rng.standard_normal((2, 48_000), "f4")
    spectra = stft(x, noverlap=192)[2]
    jobs = jobs_done()
    np.testing.assert_allclose(istft(spectra, noverlap=192)[1], x, atol=1e-5)
    assert jobs_done() == jobs + 1
    restored = istft(stft(fftd.to_device(x))[2])[1]
    np.testing.assert_allclose(np.asarray(restored), x, atol=1e-5)


def test_empty_and_bad_input():
    spectra = np.ones((9, 4), complex)
    assert_like_scipy("istft", spectra[:, :1])
    assert_like_scipy("istft", spectra[np.newaxis][:0])
    with pytest.warns(UserWarning, match="NOLA.*missing boundary") as caught:
        istft(spectra, boundary=False)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="at least 2d"):
        istft(spectra[0])
    for keys, words in [
        ({"time_axis": 0}, "differing"),
        ({"time_axis": 2}, "out of bounds"),
        ({"nperseg": 0}, "nperseg must be"),
        ({"nperseg": 20}, "nfft must be"),
        ({"nfft": 8}, "nfft must be"),
        ({"noverlap": 16}, "noverlap must be"),
        ({"window": np.ones(3)}, "length of 16"),
        ({"window": np.ones((4, 4))}, "1-D"),
        ({"scaling": "density"}, "scaling"),
    ]:
        with pytest.raises(ValueError, match=words):
            istft(spectra, **keys)
