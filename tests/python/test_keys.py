"""The keys that Python does more with than pass on: stored samples, tunings and channels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fftd
from harness.daemon import paused

pytestmark = pytest.mark.usefixtures("served")

NAMES = ["u1", "i2", "u2", "i4", "u4", "cu1", "ci2", "cu2", "ci4", "cu4", "i8", "ci8"]


def unpacked(raw, name, msb_first=False, levels=None):
    bits = int(name[-1])
    shifts = np.arange(0, 8, bits)[:: -1 if msb_first else 1]
    codes = (raw.astype(int).reshape(-1, 1) >> shifts).ravel() % 2**bits
    if levels is not None:
        parts = np.take(levels, codes)
    else:
        parts = codes - 2.0**bits * ("i" in name) * (codes >= 2 ** (bits - 1))
    return parts.view(complex) if name[0] == "c" else parts


def in_packets(raw, header, packet):
    return np.pad(raw.reshape(-1, packet), ((0, 0), (header, 0)), constant_values=255)


@pytest.mark.parametrize("name", NAMES)
def test_stored_samples(rng, name):
    raw = rng.integers(0, 256, (3, 64), np.uint8)
    keys = {}
    if name[-1] != "8":
        levels = rng.normal(size=2 ** int(name[-1])) if rng.integers(2) else None
        keys = {"msb_first": bool(rng.integers(2)), "levels": levels}
    values = unpacked(raw, name, **keys)
    packets = in_packets(raw, 5, 32)
    for x, shape, more in [
        (raw, (3, -1), {}),
        (np.asfortranarray(raw), (3, -1), {}),
        (raw.tobytes(), (-1,), {}),
        (bytearray(raw), (-1, 32), {"shape": (-1, 32)}),
        (packets.reshape(3, -1), (3, -1), {"header": 5, "packet": 32}),
        (packets.tobytes(), (3, -1), {"header": 5, "packet": 32, "shape": (3, -1)}),
    ]:
        wanted = np.fft.fft(values.reshape(shape), 16)
        arguments = {"dtype": name, "lengths": 16, **keys, **more}
        for _ in range(2):  # the second may take the compiled path
            assert_allclose(fftd.run(x, "fft", **arguments), wanted, atol=1e-3)
        assert_allclose(fftd.submit(x, "fft", **arguments).result(), wanted, atol=1e-3)


@pytest.mark.parametrize("in_flight", [None, 3])
def test_a_stream_of_packets(rng, in_flight):
    raw = rng.integers(0, 256, 40 * 24, np.uint8)
    pieces = (each.tobytes() for each in np.split(in_packets(raw, 8, 24), [1, 1, 14, 30]))
    keys = {"dtype": "u2", "shape": (-1, 8), "header": 8, "packet": 24, "axes": 0, "frame": 16}
    results = fftd.stream(pieces, "rfft", in_flight=in_flight, **keys)
    wanted = np.fft.rfft(unpacked(raw, "u2").reshape(-1, 16, 8), axis=1)
    assert_allclose(np.concatenate([each.values for each in results]), wanted, atol=1e-4)


@pytest.mark.parametrize("place", [np.asarray, fftd.to_device])
def test_tunings(rng, place):
    x = rng.standard_normal((2, 16), "f4")
    for given in ([0.1, -0.25], (0, 1), np.float32([0.5, 0.125]), rng.random(2)):
        turns = np.multiply.outer(np.asarray(given, float), np.arange(16))
        wanted = np.fft.fft(x[:, np.newaxis] * np.exp(-2j * np.pi * turns))
        for tuning in (given, fftd.resident(np.asarray(given, "f8"), wait=False)):
            assert_allclose(np.asarray(fftd.run(place(x), "fft", tuning=tuning)), wanted, atol=1e-4)


@pytest.mark.parametrize("place", [np.asarray, fftd.to_device])
def test_the_channel_axis_counts_from_either_end(rng, place):
    pairs = rng.standard_normal((16, 3, 2))
    spectra = np.fft.fft(pairs.view(complex)[..., 0], axis=0)
    i, j = np.triu_indices(3)
    for axis in (1, -1):
        found = fftd.run(place(pairs), "fft", iq=True, axes=0, cross=True, channel_axis=axis)
        assert_allclose(np.asarray(found), spectra[:, i] * spectra[:, j].conj(), atol=1e-9)


@pytest.mark.parametrize("place", [np.asarray, fftd.to_device])
def test_peaks(place):
    x = np.zeros(64)
    x[[5, 20, 40]] = 3, 1, 2
    bank = place(np.array([[1.0], [-4.0]]))
    keys = {"form": "magnitude", "peaks": 2, "threshold": 3.5, "across_bank": True}
    found = np.asarray(fftd.run(place(x), "correlate", filter=bank, **keys))
    assert_allclose(found, [[12, -12, 0, 1, 3, 5], [8, -8, 0, 1, 3, 40]], atol=1e-9)


def test_an_upload_need_not_wait(daemon):
    fftd.status()
    with paused(daemon.pid):
        taps = fftd.resident([1.0, 2.0], wait=False)
    assert_allclose(fftd.run([1.0, 1.0], "convolve", filter=taps), [1, 3, 2])


@pytest.mark.backends("cpu")
def test_a_refused_upload_fails_its_job_and_is_tried_again(start_daemon):
    with fftd.Client(start_daemon("--max-buffers", "2").socket) as client:
        others = [client.resident([1.0]) for _ in range(2)]
        taps = client.resident([1.0, 2.0], wait=False)
        with pytest.raises(fftd.Error, match="max_buffers"):
            client.run([1.0, 1.0], "convolve", filter=taps)
        others.clear()
        assert_allclose(client.run([1.0, 1.0], "convolve", filter=taps), [1, 3, 2])


@pytest.mark.backends("cpu")
def test_refusals():
    raw = np.zeros(24, np.uint8)
    for x, keys, error, words in [
        (raw, {"dtype": "u3"}, fftd.InvalidError, "^dtype: 'u3' is not one of"),
        (raw, {"dtype": np.uint8}, TypeError, "must be a name"),
        (raw.view("i2"), {"dtype": "i2"}, TypeError, "^dtype: .*this is int16"),
        (raw.reshape(-1, 2), {"dtype": "u4", "iq": True}, TypeError, "with iq"),
        (raw[:7], {"dtype": "ci8"}, fftd.InvalidError, "7 bytes are not whole samples"),
        (raw, {"packet": 8, "header": 4}, TypeError, "^packet: .*needs `dtype`"),
        (raw, {"shape": (24,)}, TypeError, "^shape: .*needs `dtype`"),
        (raw, {"dtype": "u8", "packet": 8, "header": 1}, fftd.InvalidError, "not whole packets"),
        (raw, {"dtype": "u8", "header": 1}, fftd.InvalidError, "^header: needs packet"),
        (raw, {"dtype": "u8", "packet": -4, "header": 4}, fftd.InvalidError, "packet"),
        (raw, {"dtype": "u2", "shape": (5, -1)}, fftd.InvalidError, "96 samples do not fill"),
        (raw, {"dtype": "u2", "shape": (-1, -1, 96)}, fftd.InvalidError, "do not fill"),
        (raw, {"dtype": "u2", "shape": 97}, fftd.InvalidError, "do not fill"),
        (raw, {"dtype": "u2", "levels": [1, 2]}, fftd.InvalidError, "^levels"),
        (raw, {"dtype": "u1", "levels": [1, 2j]}, TypeError, "^levels"),
        (fftd.to_device(raw), {"dtype": "u2"}, TypeError, "device arrays"),
        (raw, {"tuning": 0.1}, fftd.InvalidError, "^tuning"),
        (raw, {"tuning": []}, fftd.InvalidError, "^tuning"),
        (raw, {"tuning": [[0.1]]}, fftd.InvalidError, "^tuning: must be a list"),
        (raw, {"tuning": [1j]}, fftd.InvalidError, "^tuning: must be a list"),
        (raw, {"tunings": 2}, TypeError, "taken from `tuning`"),
        (raw, {"cross": True, "channel_axis": -2}, fftd.InvalidError, "^channel_axis: -2"),
    ]:
        with pytest.raises(error, match=words):
            fftd.run(x, "fft", **keys)
    with pytest.raises(TypeError, match="needs a filter or a tuning"):
        fftd.Replace()
