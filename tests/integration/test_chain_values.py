"""Exact conversions, special values, and reductions that neither drift nor vary."""

import numpy as np
import pytest

from harness import chain_reference as chain
from harness.chain_check import expect
from harness.chain_jobs import SMALL_SLOTS, ChainJob, compute
from harness.jobs import Region
from harness.marks import fused_or_not
from harness.reference import make_spec
from harness.streams import Piece, Stream

pytestmark = fused_or_not


@pytest.mark.quick
@pytest.mark.parametrize("name", [name for name in chain.ALL_DTYPES if name[-1] in "86"])
def test_every_bit_pattern_converts_exactly(client, name):
    """For half floats these include the subnormal numbers, the infinities and the NaNs."""
    patterns = np.arange(2**16, dtype="<u2")
    x = np.concatenate([patterns, patterns[::-1]]).view(chain.numpy_dtype(name))[:, None]
    result = compute(client, "fft", x)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(result.real, x["re"] if x.dtype.names else x)
        np.testing.assert_array_equal(result.imag, x["im"] if x.dtype.names else 0)


@pytest.mark.parametrize("frame", [255, 256])
@pytest.mark.parametrize("reduce", ["mean", "max", "min"])
def test_a_nan_spoils_its_own_row_only(client, rng, frame, reduce):
    x = chain.draw(rng, "f32", [6 * frame, 2])
    keys = {"axes": [0], "frame": frame, "form": "power", "reduce": reduce, "group": 2}
    wanted = compute(client, "rfft", x, **keys).copy()
    x[3 * frame + 9, 1] = wanted[1, :, 1] = np.nan
    np.testing.assert_array_equal(compute(client, "rfft", x, **keys), wanted)


def test_the_peak_of_equal_values_is_the_first(client):
    x = np.zeros((3, 2**17), "f4")
    x[1, 0], x[2, 0] = 10, np.nan
    peaks = compute(client, "rfft", x, form="db", peak=True)
    wanted = [[value, 0, np.nan, value] for value in (-np.inf, 20, np.nan)]
    np.testing.assert_allclose(peaks, wanted, 1e-6)


@pytest.mark.parametrize("placement", ["inline", "shared"])
def test_a_reduction_repeats_bit_for_bit(shared_daemon, backend, rng, placement):
    options = {"faulty": {"devices": 3}} if backend == "faulty" else {}
    client = shared_daemon(*SMALL_SLOTS, **options).connect()
    keys = {"frame": 256, "hop": 100, "remove_mean": True, "form": "power", "reduce": "mean_max"}
    job = ChainJob(client, rng, make_spec("fft", "cf64", [50_000], **keys), placement).submit()
    first = job.result().copy()
    job.wanted.check(first)
    for _ in range(6):
        assert job.send().result().tobytes() == first.tobytes()


@pytest.mark.parametrize(
    "samples", [2**24, pytest.param(2**30, marks=pytest.mark.slow)], ids=["2^24", "2^30"]
)
def test_a_long_mean_does_not_drift(client, backend, rng, samples):
    if samples > 2**24 and backend != "cuda":
        pytest.skip("10^9 samples take too long without a GPU")
    spec = make_spec("fft", "cu8", [2**20], offset=127.5, frame=256, form="power", reduce="mean")
    # The same frame again and again, so that every addition rounds the same way.
    frame = chain.draw(rng, "cu8", [256])
    ring, stream = Region(client, frame.dtype, spec["shape"], 0), Stream(client, rng, spec)
    ring.array[:] = np.tile(frame, len(ring.array) // 256)
    for _ in range(samples // len(ring.array) // 16):
        ids = [stream.push(Piece(ring.array), input=ring.keys) for _ in range(16)]
        assert [client.wait(each).ok()["count"] for each in ids] == [0] * 16
    reply = client.wait(stream.push(Piece(frame[:0], flush=True))).ok()
    assert reply["frames"] == samples // 256
    expect(spec | {"shape": [256]}, frame).check(reply.array())
