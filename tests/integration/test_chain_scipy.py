"""The short recipes of docs/recipes.md, against SciPy's own functions and on real recordings."""

import numpy as np
import pytest
import scipy.io.wavfile
from scipy import fft, signal

from harness import chain_reference as chain
from harness.chain_check import assert_matches
from harness.chain_jobs import SMALL_SLOTS, compute
from harness.chain_specs import WINDOWS
from harness.marks import unfused
from harness.reference import make_spec
from harness.streams import Piece, Stream, random_pieces

pytestmark = unfused

WELCH = {"window": "hann", "remove_mean": True, "norm": "density", "form": "power"}


@pytest.fixture
def daemon(shared_daemon):
    return shared_daemon(*SMALL_SLOTS)


@pytest.mark.parametrize("name", WINDOWS)
def test_windows(client, name):
    for size in (1, 2, 17, 256):
        for parameter in WINDOWS[name] or [None]:
            keys = {"window_parameter": parameter} if parameter else {}
            weights = fft.ifft(compute(client, "fft", np.ones(size), window=name, **keys))
            wanted = signal.get_window((name, parameter) if parameter else name, size)
            assert_matches(weights, wanted, 1e-14)


@pytest.mark.parametrize(("frame", "length"), [(256, 256), (255, 255), (255, 256), (17, 255)])
@pytest.mark.parametrize("scaling", ["density", "spectrum"])
def test_welch(client, rng, frame, length, scaling):
    x, rate = rng.standard_normal((2, 20_000)) + 3, 48_000
    keys = WELCH | {"norm": scaling, "scale": 1 / rate if scaling == "density" else 1}
    keys |= {"frame": frame, "hop": frame - frame // 2, "lengths": [length], "one_sided": True}
    _, wanted = signal.welch(x, rate, nperseg=frame, nfft=length, scaling=scaling)
    assert_matches(compute(client, "rfft", x, reduce="mean", **keys), wanted, 1e-13)


def test_stft(client, rng):
    x = rng.standard_normal(10_001).astype("f4")
    keys = {"frame": 256, "hop": 128, "pad": [128, 128 + -len(x) % 128]}
    result = compute(client, "rfft", x, window="hann", norm="spectrum", **keys)
    assert_matches(result.T, signal.stft(x.astype(float), nperseg=256)[2])


def test_a_filter_bank_mixes_filters_and_decimates(client, rng):
    channels, taps = 32, 4
    x, span = chain.draw(rng, "ci8", [5000]), channels * taps
    lowpass = signal.firwin(span + 1, 1 / channels, window="hamming", scale=False)[:-1] * channels
    mixers = np.exp(-2j * np.pi * np.outer(range(channels), range(len(x))) / channels)
    wanted = [np.correlate(row, lowpass)[::channels] for row in chain.widen(x) * mixers]
    result = compute(client, "fft", x, frame=channels, taps=taps, window="hamming")
    assert_matches(result.T, np.array(wanted))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(
    ("shape", "filter_shape"),
    [([9000], [100]), ([17], [32]), ([17, 32], [4, 5]), ([5, 8, 12], [2, 3, 4])],
    ids=["long", "shorter than the filter", "image", "volume"],
)
def test_convolve_and_correlate(client, rng, mode, shape, filter_shape):
    x, kernel = chain.draw(rng, "cf32", shape), chain.draw(rng, "cf32", filter_shape)
    for name, function in (("convolve", signal.fftconvolve), ("correlate", signal.correlate)):
        result = compute(client, name, x, kernel, mode=mode, axes=list(range(len(shape))))
        assert_matches(result, function(chain.widen(x), chain.widen(kernel), mode))


@pytest.mark.quick
def test_a_filter_stream_is_lfilter(client, rng):
    taps = signal.firwin(129, 0.2).astype("f4")
    spec = make_spec("convolve", "i16", [20_000, 2], axes=[0], filter_shape=[129])
    stream, pieces = Stream(client, rng, spec, arrays={"filter": taps}), random_pieces(rng, spec)
    x = np.concatenate([piece.samples for piece in pieces]).astype(float)
    assert_matches(stream.join(stream.run(pieces))[: len(x)], signal.lfilter(taps, 1, x, axis=0))


@pytest.mark.quick
def test_a_matched_filter_search(client, rng):
    bank, x = rng.standard_normal((9, 100)).astype("f4"), rng.standard_normal(8000).astype("f4")
    x[5432:5532] += bank[6]
    peaks = compute(client, "correlate", x, bank, mode="valid", peak=True)
    assert (peaks[:, 0].argmax(), peaks[6, 1]) == (6, 5432)
    assert_matches(peaks[6, [2, 0, 3]], signal.correlate(x, bank[6], "valid")[5431:5434], 1e-5)


@pytest.mark.quick
def test_phase_correlation(client, rng):
    image, shifts = rng.random((17, 32), "f4"), np.array([(0, 0), (3, -5), (-8, 15), (8, -16)])
    moved = np.array([np.roll(image, shift, (0, 1)) for shift in shifts])
    keys = {"mode": "circular", "whiten": True, "fftshift": True, "peak": True}
    peaks = compute(client, "correlate", moved, image, axes=[1, 2], **keys)
    assert (peaks[:, 1:3] - (17 // 2, 32 // 2) == shifts).all()
    np.testing.assert_allclose(peaks[:, [0, 3, 4, 5, 6]], [[1, 0, 0, 0, 0]] * 4, atol=1e-5)


def test_a_recording_of_8_bit_iq(client, rng, data):
    raw = np.fromfile(data / "adsb_2msps.cu8", chain.numpy_dtype("cu8"))
    keys = WELCH | {"offset": 127.5, "frame": 256, "hop": 128, "reduce": "mean", "fftshift": True}
    wanted = fft.fftshift(signal.welch(chain.widen(raw, 127.5), return_onesided=False)[1])
    assert_matches(compute(client, "fft", raw, **keys), wanted)
    stream = Stream(client, rng, make_spec("fft", "cu8", [0], **keys))
    pieces = [*map(Piece, np.array_split(raw, 13)), Piece(raw[:0], flush=True)]
    assert_matches(stream.run(pieces)[-1].array(), wanted)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_the_spectrogram_of_a_wav_file(client, data):
    rate, x = scipy.io.wavfile.read(data / "equisat.wav")
    keys = WELCH | {"window": "tukey", "window_parameter": 0.25, "one_sided": True}
    result = compute(client, "rfft", x, frame=256, hop=224, scale=1 / rate, **keys)
    assert_matches(result.T, signal.spectrogram(x.astype(float), rate)[2])


def test_a_recording_of_interleaved_channels(client, data):
    x = np.fromfile(data / "sigmf_logo.sigmf-data", "<i2").reshape(-1, 2)
    keys = WELCH | {"frame": 256, "hop": 128, "one_sided": True, "reduce": "mean", "form": "db"}
    wanted = 10 * np.log10(signal.welch(x.astype(float), axis=0)[1])
    np.testing.assert_allclose(compute(client, "rfft", x, axes=[0], **keys), wanted, atol=0.01)


def test_centred_mri_reconstruction(client, data):
    kspace, axes = np.load(data / "mri_kspace.npy"), (1, 2)
    coils = fft.fftshift(fft.ifft2(fft.ifftshift(kspace.astype(complex), axes), norm="ortho"), axes)
    keys = {"axes": axes, "ifftshift": True, "fftshift": True, "norm": "ortho"}
    assert_matches(compute(client, "ifft", kspace, **keys), coils)
    combined = compute(client, "ifft", kspace, form="power", reduce="sum", **keys)
    assert_matches(combined, (abs(coils) ** 2).sum(0))
