"""welch, spectrogram and stft against SciPy's."""

import inspect
import sys
import warnings

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from signal_checks import pick

import fftd
import fftd.signal

pytestmark = pytest.mark.usefixtures("served")

NAMES = ["welch", "spectrogram", "stft"]
DTYPES = ["f2", "f4", ">f4", "f8", "c8", "c16", "?", "i1", "u1", ">i2", "u2", "i4", "u8"]
WINDOWS = ["hann", "boxcar", "flattop", "hamm", "parzen", "tukey", ("tukey", 0.3), ("tukey", 0)]
WINDOWS += [("tukey", 2), ("kaiser", 8), ("gaussian", 5), ("blackman",)]
OPTIONS = {
    "welch": {"scaling": ["density", "spectrum"], "average": ["mean", "mean", "median"]},
    "spectrogram": {"scaling": ["density", "spectrum"], "mode": ["psd", "complex", "magnitude"]},
    "stft": {
        "scaling": ["psd", "spectrum"],
        "boundary": ["zeros", "zeros", None, "even", "odd", "constant"],
        "padded": [True, False],
    },
}


def assert_same(ours, theirs, dtype=None):
    """The coordinates, then the values. `dtype` is for a reference of higher precision."""
    for mine, wanted in zip(ours[:-1], theirs[:-1], strict=True):
        assert (mine.shape, mine.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(mine, wanted, rtol=1e-12)
    mine, wanted = ours[-1], theirs[-1]
    assert (mine.shape, mine.dtype) == (wanted.shape, dtype or wanted.dtype)
    tolerance = 100 * np.finfo(mine.dtype).eps
    np.testing.assert_allclose(mine, wanted, rtol=0, atol=tolerance * abs(wanted).max())


def draw_case(rng, name):
    shape = list(rng.integers(1, 4, rng.integers(1, 5)))
    axis, size = int(rng.integers(-len(shape), len(shape))), pick(rng, [12, 17, 32])
    shape[axis] = pick(rng, [size, size + 1, 100, 333])
    dtype = np.dtype(pick(rng, DTYPES))
    x = rng.uniform(0, 100, shape) * (rng.random(shape) < 0.6)
    x = x + 1j * rng.uniform(-50, 50, shape) if dtype.kind == "c" else x
    options = {
        "fs": [1.0, 48_000, 0.3],
        "window": [*WINDOWS, rng.random(size), list(-rng.integers(1, 9, size))],
        "noverlap": [None, 0, 5, size - 1, -3, -2 * size],
        "nfft": [None, size, 32, 255],
        "detrend": ["constant", False, "linear"],
        "return_onesided": [dtype.kind != "c", False],
        **OPTIONS[name],
    }
    keys = {key: pick(rng, choices) for key, choices in options.items()}
    return x.astype(dtype, order=pick(rng, "CF")), {**keys, "axis": axis, "nperseg": size}


@pytest.mark.parametrize("name", NAMES)
def test_random_arguments(rng, name):
    for _ in range(80):
        x, keys = draw_case(rng, name)
        print(x.dtype, x.shape, keys)
        before, function = x.copy(), getattr(scipy.signal, name)
        exact = function(x.astype(np.result_type(x, float)), **keys)
        dtype = np.result_type(x, np.complex64)
        dtype = dtype if np.iscomplexobj(exact[-1]) else np.finfo(dtype).dtype
        assert_same(getattr(fftd.signal, name)(x, **keys), exact, dtype)
        assert (x == before).all()


@pytest.mark.parametrize("name", NAMES)
def test_defaults_give_scipys_types_in_one_job(rng, name):
    for dtype in DTYPES:
        x = rng.uniform(0, 100, 1000).astype(dtype)
        keys = {"return_onesided": False} if x.dtype.kind == "c" else {}
        jobs = fftd.status()["jobs"]["completed"]
        ours, theirs = getattr(fftd.signal, name)(x, **keys), getattr(scipy.signal, name)(x, **keys)
        assert fftd.status()["jobs"]["completed"] == jobs + 1
        assert (ours[-1].dtype, ours[-1].shape) == (theirs[-1].dtype, theirs[-1].shape)
        if dtype in ("f4", "f8", "c16"):
            assert_same(ours, theirs)


@pytest.mark.parametrize("name", fftd.signal.__all__)
def test_signatures(name):
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        positional = [each for each in parameters if each.kind != each.KEYWORD_ONLY]
        return [(each.name, repr(each.default).replace("_periodic", "")) for each in positional]

    assert defaults(getattr(fftd.signal, name)) == defaults(getattr(scipy.signal, name))


@pytest.mark.parametrize("mode", ["angle", "phase"])
@pytest.mark.parametrize("axis", [0, -1])
def test_phases(rng, mode, axis):
    x = rng.standard_normal((100, 100, 2)).view(complex)[..., 0]
    keys = {"nperseg": 32, "mode": mode, "axis": axis, "return_onesided": False}
    ours, theirs = fftd.signal.spectrogram(x, **keys), scipy.signal.spectrogram(x, **keys)
    np.testing.assert_allclose(ours[2], theirs[2], atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("dtype", "given", "offset", "gain"),
    [
        ("u1", {}, 127.5, 1),
        ("u1", {"offset": 0}, 0, 1),
        ("i1", {"gain": 1 / 128}, 0, 1 / 128),
        (">u2", {}, 32767.5, 1),
        ("i2", {"offset": 3, "gain": -2}, 3, -2),
        ("i4", {"offset": 3}, 3, 1),
        ("f4", {}, 0, 1),
    ],
)
def test_iq(rng, name, dtype, given, offset, gain):
    raw = rng.integers(0, 2**15, (200, 3, 2)).astype(dtype)
    x = ((raw.astype(float) - offset) * gain).view(complex)[..., 0]
    extras = [
        {"detrend": False},
        {"detrend": "linear"},
        {"boundary": "odd"} if name == "stft" else {},
    ]
    for extra in extras:
        keys = {"nperseg": 32, "axis": -2, "return_onesided": False, **extra}
        theirs = getattr(scipy.signal, name)(x, **keys)
        wanted = theirs[-1].dtype if dtype == "i4" else "c8" if name == "stft" else "f4"
        assert_same(getattr(fftd.signal, name)(raw, iq=True, **given, **keys), theirs, wanted)


@pytest.mark.backends("faulty")
def test_raw_integers_cross_the_link_as_they_are(rng):
    def uploaded():
        return sum(device["uploaded_bytes"] for device in fftd.status()["devices"])

    raw, before = rng.integers(0, 256, (1 << 18, 2), np.uint8), uploaded()
    fftd.signal.welch(raw, iq=True)
    assert raw.nbytes <= uploaded() - before < 1.1 * raw.nbytes


def test_offset_and_gain_of_real_and_complex_samples(rng):
    x = rng.standard_normal(600)
    for raw, values in ((x, (x - 2) * 3), (x.view(complex), ((x - 2) * 3).view(complex))):
        for boundary in ("zeros", "even"):
            keys = {"boundary": boundary, "return_onesided": False}
            ours = fftd.signal.stft(raw, offset=2, gain=3, **keys)
            assert_same(ours, scipy.signal.stft(values, **keys))


@pytest.mark.parametrize("name", NAMES)
def test_many_dimensions(rng, name):
    x, keys = rng.random((2, 1, 2, 1, 40, 1, 2, 1, 3)), {"axis": 4, "nperseg": 12}
    assert_same(getattr(fftd.signal, name)(x, **keys), getattr(scipy.signal, name)(x, **keys))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("length", [1, 2, 17])
def test_short_input_warns_its_caller(rng, name, length):
    x = rng.random(length)
    with pytest.warns(UserWarning, match=f"using nperseg = {length}") as caught:
        ours = getattr(fftd.signal, name)(x, detrend=False)
    assert [each.filename for each in caught] == [__file__]
    assert_same(ours, getattr(scipy.signal, name)(x, nperseg=length, detrend=False))


def test_complex_input_is_two_sided():
    x = np.arange(256) * 1j
    for function in (fftd.signal.spectrogram, fftd.signal.stft):
        with pytest.warns(UserWarning, match="switching to return_onesided=False") as caught:
            assert len(function(x)[0]) == 256
        assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(fftd.signal.welch(x)[0]) == 256


def test_empty_input():
    cases = [("welch", (0,)), ("welch", (3, 0)), ("stft", (0, 5)), ("spectrogram", (0, 300))]
    for name, shape in cases:
        ours, theirs = (getattr(each, name)(np.ones(shape)) for each in (fftd.signal, scipy.signal))
        assert [(a.shape, a.dtype) for a in ours] == [(a.shape, a.dtype) for a in theirs]


def test_symmetric_windows(rng):
    x, weights = rng.random(1000), scipy.signal.windows.kaiser(256, 5)
    ours = fftd.signal.welch(x, window=("kaiser_symmetric", 5))
    assert_same(ours, scipy.signal.welch(x, window=weights))


def test_only_rare_windows_need_scipy(rng, monkeypatch):
    x = rng.random(1000)
    theirs = scipy.signal.spectrogram(x)
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    assert_same(fftd.signal.spectrogram(x), theirs)
    with pytest.raises(ImportError, match="'parzen' needs SciPy"):
        fftd.signal.welch(x, window="parzen")


@pytest.mark.parametrize("name", NAMES)
def test_bad_and_unsupported_arguments(name):
    x = np.ones(300)
    own = {"welch": "average", "spectrogram": "mode", "stft": "boundary"}[name]
    for kind, words, keys in [
        (ValueError, own, {own: "other"}),
        (ValueError, "scaling", {"scaling": "other"}),
        (ValueError, "detrend", {"detrend": "other"}),
        (ValueError, "nperseg must be a positive", {"nperseg": 0}),
        (ValueError, "noverlap must be less", {"noverlap": 256}),
        (ValueError, "nfft must be greater", {"nfft": 255}),
        (ValueError, "fs must be positive", {"fs": 0}),
        (ValueError, "window", {"window": "other"}),
        (ValueError, "parameters", {"window": "kaiser"}),
        (ValueError, "start with a name", {"window": (1, 2)}),
        (ValueError, "1-D", {"window": np.ones((2, 2))}),
        (ValueError, "longer than input", {"window": np.ones(301)}),
        (ValueError, "different", {"window": np.ones(8), "nperseg": 9}),
        (IndexError, "out of bounds", {"axis": 1}),
        (ValueError, r"reshape\(-1, 2\)", {"iq": True}),
        (ValueError, "gain", {"gain": 0}),
        (ValueError, "offset", {"offset": np.nan}),
        (TypeError, "numbers", {"x": ["text"]}),
        (TypeError, "mask", {"x": np.ma.masked_less(x, 0)}),
        (NotImplementedError, "long double", {"x": x.astype(np.longdouble)}),
        (NotImplementedError, "function", {"detrend": abs}),
        (NotImplementedError, "real windows", {"window": np.ones(256, complex)}),
    ]:
        with pytest.raises(kind, match=words):
            getattr(fftd.signal, name)(**{"x": x, **keys})


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
@pytest.mark.parametrize("name", NAMES)
def test_recordings(data, name):
    ours, theirs = getattr(fftd.signal, name), getattr(scipy.signal, name)
    dtype = "c8" if name == "stft" else "f4"
    raw = np.fromfile(data / "adsb_2msps.cu8", np.uint8).reshape(-1, 2)
    keys = {"fs": 2e6, "nperseg": 4096, "return_onesided": False}
    wanted = theirs((raw - 127.5).view(complex)[:, 0], **keys)
    assert_same(ours(raw, iq=True, **keys), wanted, dtype)
    rate, sound = scipy.io.wavfile.read(data / "equisat.wav")
    assert_same(ours(sound, rate), theirs(sound.astype(float), rate), dtype)
    stereo, keys = np.fromfile(data / "sigmf_logo.sigmf-data", "<i2").reshape(-1, 2), {"axis": 0}
    keys["nperseg"] = 4096
    assert_same(ours(stereo, **keys), theirs(stereo.astype(float), **keys), dtype)
