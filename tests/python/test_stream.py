"""Streams as iterators."""

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

import fftd


@pytest.mark.parametrize(
    ("shape", "transform", "keys", "axis", "result_axis"),
    [
        ((5000,), "rfft", {"frame": 256, "hop": 100, "window": "hann"}, 0, 0),
        (
            (2, 5000),
            "rfft",
            {"frame": 256, "form": "power", "reduce": "mean_max", "group": 3},
            1,
            2,
        ),
        ((5000, 3), "fft", {"frame": 256, "axes": 0}, 0, 0),
        ((5000, 2), "fft", {"frame": 256, "iq": True, "form": "power", "reduce": "mean"}, 0, 0),
        ((5000, 64), "rfft", {"form": "power", "reduce": "sum", "group": 700}, 0, 0),
        ((2, 5000), "convolve", {"filter": np.arange(33.0)}, 1, 1),
    ],
)
def test_pieces_give_what_one_job_does(served, rng, shape, transform, keys, axis, result_axis):
    x = rng.standard_normal(shape)
    pieces = np.split(x, [0, 1, 700, 700, 3001], axis)
    results = list(fftd.stream(pieces, transform, **keys))
    assert results[0].first == 0
    got = np.concatenate([result.values for result in results], result_axis)
    assert_allclose(got, fftd.run(x, transform, **keys), atol=1e-9)


def test_a_source_may_reuse_its_buffer(served, rng):
    x, taps = rng.standard_normal(30_000), rng.standard_normal(65)

    def pieces():
        buffer = fftd.empty(5000)
        for piece in x.reshape(-1, 5000):
            buffer[:] = piece
            yield buffer

    results = list(fftd.stream(pieces(), "convolve", filter=fftd.resident(taps)))
    assert_allclose(
        np.concatenate([r.values for r in results]), scipy.signal.convolve(x, taps), atol=1e-10
    )


def test_lost_samples_move_the_index(served):
    pieces = [fftd.Lost(10), np.ones(300), fftd.Lost(5), fftd.Lost(5), np.ones(256)]
    assert [r.first for r in fftd.stream(pieces, "rfft", frame=256)] == [10, 320]
    assert not list(fftd.stream([], "rfft", frame=256))


@pytest.mark.parametrize(
    ("ours", "theirs"), [("f4", "f8"), ("f8", "f4"), ("f8", "i2"), ("f4", "i8")]
)
def test_windows_and_filters_take_the_samples_precision(served, rng, ours, theirs):
    x, weights = rng.normal(size=256).astype(ours), np.arange(1, 17, dtype=theirs)
    for given in [weights] + ([] if theirs == "i8" else [fftd.resident(weights)]):
        (spectra,) = fftd.stream([x], "rfft", frame=16, window=given)
        assert spectra.values.real.dtype == ours
        assert np.allclose(spectra.values, np.fft.rfft(x.reshape(-1, 16) * weights), atol=1e-3)
        filtered = np.concatenate([r.values for r in fftd.stream([x], "convolve", filter=given)])
        assert filtered.dtype == ours
        assert np.allclose(filtered, np.convolve(x, weights), atol=1e-3)


@pytest.mark.backends("cpu")
def test_refusals(served):
    with pytest.raises(TypeError, match="frames"):
        fftd.stream([], "rfft", frames=8)
    for pieces, keys, error, words in [
        ([np.ones(8)], {}, fftd.InvalidError, "a stream needs frame"),
        ([np.ones(8)], {"frame": 1 << 22, "pad": (1, 1)}, fftd.InvalidError, "pad: a stream takes"),
        ([np.ones(8)], {"frame": 8, "reduce": "max"}, fftd.InvalidError, "^reduce"),
        ([np.ones(8)], {"frame": 8, "group": 2}, fftd.InvalidError, "^group"),
        ([np.ones(8)], {"hop": 8}, fftd.InvalidError, "^hop"),
        ([np.ones((0, 8))], {"frame": 8}, fftd.InvalidError, "no channels"),
        ([np.ones(8)], {"frame": 8, "axes": 2}, fftd.InvalidError, "axes"),
        ([np.ones(8), np.ones(8, "f4")], {"frame": 8}, TypeError, "float32"),
        ([np.ones((2, 8)), np.ones((3, 8))], {"frame": 8}, fftd.InvalidError, "only along axis 1"),
        ([np.ones((2, 8)), np.ones(2)], {"frame": 8}, fftd.InvalidError, "only along axis 1"),
    ]:
        with pytest.raises(error, match=words):
            list(fftd.stream(pieces, "rfft", **keys))


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_is_reported(start_daemon, tmp_path_factory, ending):
    socket = tmp_path_factory.mktemp("d") / "s"
    daemons = [start_daemon(socket=socket)]

    def pieces():
        yield np.ones(1600)
        getattr(daemons[-1], ending)()
        daemons.append(start_daemon(socket=socket))
        yield np.ones(1024)
        yield np.ones(1024)

    keys = {"frame": 256, "form": "power", "reduce": "mean", "group": 4}
    with fftd.Client(socket) as client:
        with pytest.raises(fftd.GapError, match="on_gap"):
            list(client.stream(pieces(), "rfft", **keys))

        spans = []
        on_gap = lambda gap: spans.append((gap.first, gap.count, "gap"))  # noqa: E731
        for first, values, frames in client.stream(pieces(), "rfft", on_gap=on_gap, **keys):
            assert_allclose(values[:, 0], 256**2)
            spans.append((first, 256 * (4 * (len(values) - 1) + frames), "result"))

    # Each sample is in one result or in one gap.
    assert [first for first, *_ in spans] == [0, *np.cumsum([count for _, count, _ in spans[:-1]])]
    assert spans[-1] == (2624, 1024, "result")
    first_gap = next(first for first, _, kind in spans if kind == "gap")
    assert first_gap == (1536 if ending == "stop" else 1024)
