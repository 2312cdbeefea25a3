"""What a receiver relies on: steady phases, honest lists of peaks, and a known delay."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import chain_reference as chain
from harness.chain_check import expect
from harness.chain_jobs import SMALL_SLOTS, ChainJob, compute, upload
from harness.chain_peaks import FOUND, IMAGINARY, INDEX, REAL, TEMPLATE, VALUE
from harness.marks import fused_or_not
from harness.reference import make_spec
from harness.streams import Piece, Stream

pytestmark = fused_or_not


@pytest.fixture(params=[(), SMALL_SLOTS], ids=["whole", "cut"])
def client(shared_daemon, request):
    return shared_daemon(*request.param).connect()


def test_an_oversampled_filter_bank_keeps_a_tone_s_phase(client):
    tone = np.exp(2j * np.pi * 5 / 64 * np.arange(20_000) + 0.3j).astype("c8")
    keys = {"frame": 64, "hop": 48, "taps": 4, "window": "hann", "norm": "spectrum"}
    turning = compute(client, "fft", tone, **keys)[:, 5]
    assert_allclose(turning[1:] / turning[:-1], -1j, atol=1e-5)
    assert_allclose(
        compute(client, "fft", tone, correct_phase=True, **keys)[:, 5], np.exp(0.3j), 1e-5
    )


def test_a_tuning_s_phase_is_exact_at_any_index(client, rng):
    spec = make_spec("convolve", "f64", [0], filter_shape=[1], tunings=3)
    arrays = {"filter": np.ones(1), "tuning": np.array([0.1, -1 / 3, 1e-9])}
    first, lost = 2**61 + 12345, 2**40 + 1
    stream = Stream(client, rng, spec, first, arrays)
    result = stream.join(stream.run([Piece(np.ones(5), lost), Piece(np.ones(5), flush=True)]))
    indices = [first + i + lost * (i >= 5) for i in range(10)]
    turns = [[float(Fraction(f) * n % 1) for n in indices] for f in arrays["tuning"]]
    assert_allclose(result, np.exp(-2j * np.pi * np.array(turns)), atol=1e-13)


@pytest.mark.parametrize("keys", [{}, {"decimate": 2}, {"block": 16}], ids=str)
def test_a_slow_tuning_before_the_first_sample(client, rng, keys):
    """Such a frequency has bits below 2^-64, and a correlation starts at a negative lag."""
    spec = make_spec("correlate", "f64", [3000], filter_shape=[7], tunings=1, **keys)
    job = ChainJob(client, rng, spec)
    job.arrays["tuning"] = np.array([1e-7])
    job.handles |= upload(client, tuning=job.arrays["tuning"])
    job.submit().check()


def test_a_frequency_that_is_not_finite_spoils_only_its_own_channel(client):
    result = compute(client, "fft", np.ones(8, "c8"), tuning=[np.nan, 0, np.inf])
    assert np.isnan(result[::2]).all()
    assert_allclose(result[1], [8, 0, 0, 0, 0, 0, 0, 0], atol=1e-6)


def test_more_peaks_than_fit(client, rng):
    signal, places = np.zeros(30_000, "f4"), np.arange(10, 30_000, 30)
    signal[places] = heights = 2 + rng.permutation(len(places))
    bank = np.array([[1], [1e-4], [1j], [0.0015]], "c8")
    keys = {"form": "magnitude", "peaks": 256, "threshold": 1.4}
    lists = compute(client, "convolve", signal, bank, **keys)
    best, faint = np.argsort(-heights)[:256], np.count_nonzero(0.0015 * heights > 1.4)
    assert_array_equal(lists[:, :, FOUND].T, [[1000, 0, 1000, faint]] * 256)
    assert_array_equal(lists[2, :, INDEX], places[best])
    wanted = np.outer(heights[best], [1, 0, 1])
    assert_allclose(lists[2][:, [VALUE, REAL, IMAGINARY]], wanted, atol=0.01)
    assert np.isnan(lists[:, :, VALUE]).sum(1).tolist() == [0, 256, 0, 256 - faint]
    merged = compute(client, "convolve", signal, bank, across_bank=True, **keys)
    assert_array_equal(merged[:, FOUND], 2000 + faint)
    assert_array_equal(merged[:, INDEX], places[best[:128]].repeat(2))


def test_equal_peaks_come_by_template_and_index(client):
    """The FFT of four whole numbers is exact."""
    signal = np.array([1, 0, -1, 0], "c8")
    keys = {"form": "power", "peaks": 3, "across_bank": True}
    records = compute(client, "fft", signal, tuning=[0, 0], **keys)
    assert_array_equal(records, [[4, 2, 0, 0, 4, 1], [4, 2, 0, 0, 4, 3], [4, 2, 0, 1, 4, 1]])


def add_to(column):
    return lambda records: np.add.at(records, (1, column), 1)


SPOILERS = [
    lambda records: np.copyto(records[3], records[2]),
    lambda records: np.copyto(records, records[::-1].copy()),
    lambda records: np.add.at(records, (slice(None), FOUND), 1),
    *map(add_to, (VALUE, REAL, IMAGINARY, TEMPLATE, INDEX)),
]


@pytest.mark.backends("cpu")
def test_the_check_of_peaks_notices_a_wrong_record(daemon, rng):
    signal, keys = chain.draw(rng, "cf32", [256]), {"form": "power", "threshold": 50}
    wanted = expect(make_spec("fft", "cf32", [256], peaks=4, **keys), signal)
    records = compute(daemon.connect(), "fft", signal, peaks=5, **keys)
    wanted.check(records[:4])
    with pytest.raises(AssertionError, match="missing"):
        wanted.check(records[1:])
    for spoil in SPOILERS:
        spoil(spoiled := records[:4].copy())
        with pytest.raises(AssertionError):
            wanted.check(spoiled)


@pytest.mark.parametrize(
    ("taps", "keys"),
    [(5, {}), (64, {}), (65, {}), (3000, {}), (3000, {"decimate": 4, "average": 2, "tunings": 2})],
    ids=str,
)
def test_a_block_comes_with_its_last_sample(client, rng, taps, keys):
    spec = make_spec("convolve", "f32", [2, 0], filter_shape=[2, taps], paired=True, block=64)
    counts = [63, 1, 1, 62, 0, 1, 64, 64, 200, 56, 4000, 31, 1]
    stream = Stream(client, rng, spec | keys)
    pieces = [Piece(chain.draw(rng, "f32", [2, count])) for count in counts]
    pieces.append(Piece(pieces[0].samples, flush=True))
    replies = stream.run(pieces)
    given = np.cumsum([reply.ok()["count"] for reply in replies[:-1]]) * chain.grid_of(stream.spec)
    assert_array_equal(given, np.cumsum(counts) // 64 * 64)
    stream.check(pieces, replies)


def test_frames_keep_their_grid_across_a_gap_and_a_flush(client, rng):
    stream = Stream(client, rng, make_spec("fft", "f32", [0], frame=32, hop=20, keep_grid=True), 7)
    samples = chain.draw(rng, "f32", [100])
    pieces = [Piece(samples, lost=18), Piece(samples, flush=True), Piece(samples, flush=True)]
    replies = stream.run(pieces)
    assert [(each["first"], each["count"]) for each in replies] == [(20, 3), (140, 3), (240, 3)]
    stream.check(pieces, replies)
