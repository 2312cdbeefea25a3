"""Streams as iterators."""

import queue
import threading

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

import fftd
from harness import tree
from harness.daemon import wait_until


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
        ((5000,), "convolve", {"filter": np.arange(33.0), "tuning": [0.1, 0], "decimate": 4}, 0, 1),
        (
            (5000, 2),
            "convolve",
            {"filter": np.eye(2, 99), "axes": 0, "paired": True, "channel_axis": -1, "block": 32},
            0,
            0,
        ),
        ((2, 5000), "rfft", {"frame": 256, "cross": True, "reduce": "sum", "group": 3}, 1, 1),
        ((2, 5000, 9), "irfft", {"overlap_add": 4, "window": "hann"}, 1, 1),
    ],
)
@pytest.mark.parametrize("in_flight", [None, 3])
def test_pieces_give_what_one_job_does(
    served, rng, shape, transform, keys, axis, result_axis, in_flight
):
    x = rng.standard_normal(shape).astype(complex if transform == "irfft" else float)
    pieces = np.split(x, [0, 1, 700, 700, 3001], axis)
    results = list(fftd.stream(pieces, transform, in_flight=in_flight, **keys))
    assert results[0].first == 0
    got = np.concatenate([result.values for result in results], result_axis)
    assert_allclose(got, fftd.run(x, transform, **keys), atol=1e-9)


@pytest.mark.parametrize("in_flight", [None, 3])
def test_a_source_may_reuse_its_buffer(served, rng, in_flight):
    x, taps = rng.standard_normal(30_000), rng.standard_normal(65)

    def pieces():
        buffer = fftd.empty(5000)
        for piece in x.reshape(-1, 5000):
            buffer[:] = piece
            yield buffer

    results = list(
        fftd.stream(pieces(), "convolve", filter=fftd.resident(taps), in_flight=in_flight)
    )
    assert_allclose(
        np.concatenate([r.values for r in results]), scipy.signal.convolve(x, taps), atol=1e-10
    )


def test_lost_samples_move_the_index(served):
    pieces = [fftd.Lost(10), np.ones(300), fftd.Lost(5), fftd.Lost(5), np.ones(256)]
    assert [r.first for r in fftd.stream(pieces, "rfft", frame=256)] == [10, 320]
    assert not list(fftd.stream([], "rfft", frame=256))


def test_the_first_index_sets_the_grid_and_the_tunings_phase(served):
    first = 2**40 + 3
    keys = {"frame": 16, "tuning": [0.25], "keep_grid": True}
    (result,) = fftd.stream([np.ones(40)], "fft", first=first, **keys)
    assert result.first == first + 13
    assert_allclose(result.values[0, 0], 16 * np.eye(16)[12], atol=1e-9)


@pytest.mark.parametrize("in_flight", [None, 3])
def test_replacing_the_filter_and_the_tuning(served, rng, in_flight):
    x, taps = rng.standard_normal((4, 64), "f4"), rng.standard_normal((3, 9))

    def pieces():
        reused = taps[0].copy()
        yield from (fftd.Replace(filter=reused), x[0])
        reused[:] = taps[1]
        yield fftd.Replace(filter=reused)
        reused[:] = 0
        yield from (x[1], fftd.Replace(tuning=[0.125]), x[2])
        yield from (fftd.Replace(filter=fftd.resident(taps[2]), tuning=fftd.resident([0.3])), x[3])

    keys = {"filter": np.ones(9), "tuning": [0], "block": 64, "in_flight": in_flight}
    results = list(fftd.stream(pieces(), "convolve", **keys))
    settings = zip(taps[[0, 1, 1, 2, 2]], [0, 0, 0.125, 0.3, 0.3], strict=True)
    for (first, values, _), (h, shift) in zip(results, settings, strict=True):
        tuned = x.ravel() * np.exp(-2j * np.pi * shift * np.arange(x.size))
        assert_allclose(values[0], np.convolve(tuned, h)[first : first + 64], atol=1e-4)


def sent_before_each_result(monkeypatch, pieces, **options):
    pushes, push = [], fftd._native.lib.fftd_stream_push
    with monkeypatch.context() as patch:
        patch.setattr(fftd._native.lib, "fftd_stream_push", lambda *a: pushes.append(1) or push(*a))
        return [len(pushes) for _ in fftd.stream(pieces, "rfft", frame=256, **options)]


def test_only_pieces_that_cannot_change_are_sent_ahead(served, monkeypatch, tmp_path):
    rows = np.ones((6, 256))
    rows.tofile(tmp_path / "rows")
    locked_view = rows.view()
    locked_view.flags.writeable = False
    for pieces in (rows, list(rows), locked_view, iter(rows)):
        assert sent_before_each_result(monkeypatch, pieces) == [1, 2, 3, 4, 5, 6]
    mapped = np.memmap(tmp_path / "rows", float, "r", shape=rows.shape)
    for pieces in (mapped, [np.frombuffer(row.tobytes()) for row in rows]):
        assert sent_before_each_result(monkeypatch, pieces) == [4, 5, 6, 6, 6, 6]
    assert sent_before_each_result(monkeypatch, mapped, in_flight=1) == [1, 2, 3, 4, 5, 6]
    assert sent_before_each_result(monkeypatch, list(rows), in_flight=3) == [3, 4, 5, 6, 7, 7]


@pytest.mark.parametrize("in_flight", [None, 3])
def test_a_result_does_not_wait_for_the_next_piece(served, in_flight):
    answers = queue.SimpleQueue()

    def live():
        for level in range(5):
            yield np.full(256, float(level))
            assert answers.get(timeout=tree.PATIENCE_S) == level

    for result in fftd.stream(live(), "rfft", frame=256, in_flight=in_flight):
        answers.put(round(result.values[0, 0].real / 256))
    assert answers.empty()


@pytest.mark.backends("cpu")
def test_a_thread_reads_only_so_far_ahead_and_ends_with_the_stream(served):
    read, ended = [], threading.Event()

    def endless():
        try:
            while True:
                read.append(1)
                yield np.ones(256)
        finally:
            ended.set()

    results = fftd.stream(endless(), "rfft", frame=256, in_flight=3)
    next(results)
    wait_until(lambda: len(read) >= 4)
    results.close()
    assert ended.wait(tree.PATIENCE_S)
    assert len(read) <= 7
    wait_until(lambda: not served._connected().link.get().jobs)


@pytest.mark.backends("cpu")
def test_a_failure_follows_the_results_before_it(served):
    def failing():
        yield from [np.ones(256)] * 3
        raise OSError("unplugged")

    bad_piece = [np.ones(256)] * 3 + [np.ones(256, "f4")]
    for pieces, error in ((failing(), OSError), (bad_piece, TypeError)):
        firsts = []
        with pytest.raises(error):
            for result in fftd.stream(pieces, "rfft", frame=256, in_flight=8):
                firsts.append(result.first)
        assert firsts == [0, 256, 512]


def test_pieces_in_flight_beside_futures(served, rng):
    x = rng.standard_normal((60, 256))
    futures, spectra = [], []
    for result in fftd.stream(x, "rfft", frame=256, in_flight=8):
        futures.append(fftd.submit(x, "rfft"))
        spectra.append(result.values[0])
    assert_allclose(spectra, np.fft.rfft(x), atol=1e-9)
    assert_allclose([each.result()[i] for i, each in enumerate(futures)], spectra, atol=1e-9)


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
        ([], {"first": -1}, fftd.InvalidError, "^first"),
        ([], {"first": 1.5}, TypeError, "^first"),
        ([], {"in_flight": 0}, fftd.InvalidError, "^in_flight"),
        ([fftd.Replace(tuning=[0]), np.ones(8)], {"frame": 8}, fftd.InvalidError, "tuning"),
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


@pytest.mark.backends("cpu")
def test_a_restart_with_pieces_in_flight(start_daemon, tmp_path_factory):
    socket = tmp_path_factory.mktemp("d") / "s"
    daemon, spans = start_daemon(socket=socket), []
    on_gap = lambda gap: spans.extend(range(gap.first, gap.first + gap.count, 256))  # noqa: E731
    with fftd.Client(socket) as client:
        for result in client.stream(
            np.ones((20, 256)), "rfft", frame=256, in_flight=4, on_gap=on_gap
        ):
            spans.append(result.first)
            if result.first == 256:
                daemon.kill()
                start_daemon(socket=socket)
    assert spans == list(range(0, 20 * 256, 256))
    assert result.first == 19 * 256
