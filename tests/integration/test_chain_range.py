"""Faint and strong signals, whose powers do not fit their type on the way to a result that does."""

import numpy as np
import pytest

from harness import chain_reference as chain
from harness.chain_check import Expected, expect
from harness.chain_jobs import SMALL_SLOTS, compute
from harness.chain_peaks import IMAGINARY, REAL, VALUE
from harness.marks import fused_or_not
from harness.reference import make_spec

pytestmark = fused_or_not

SIZES = [("f32", 1e-21), ("f32", 1e25), ("f64", 1e-170), ("f64", 1e170)]
FRAMES = {"transform": "rfft", "frame": 256}
FILTER = {"transform": "convolve", "filter_shape": [2, 100]}
REAL_STEPS = [
    FRAMES,
    FRAMES | {"window": "hann", "norm": "density", "remove_mean": True},
    *[FRAMES | {"reduce": name} for name in ("sum", "mean", "max", "min", "mean_max")],
    FRAMES | {"reduce": "mean", "group": 3},
    FRAMES | {"average": 4},
    FRAMES | {"reduce": "mean", "average": 4},
    FRAMES | {"peak": True},
    FRAMES | {"peaks": 3},
    FRAMES | {"reduce": "mean", "peaks": 3},
    FILTER,
    FILTER | {"average": 8},
    FILTER | {"peaks": 3, "across_bank": True},
]
CROSS_STEPS = [FRAMES, FRAMES | {"reduce": "mean"}, FRAMES | {"reduce": "sum", "group": 3}]
each_size = pytest.mark.parametrize(("dtype", "size"), SIZES)


@pytest.fixture(params=[(), SMALL_SLOTS], ids=["whole", "cut"])
def client(shared_daemon, request):
    return shared_daemon(*request.param).connect()


def undo_size(spec, result, size, degree):
    """The result as it would be for samples of ordinary size and no scale."""
    result = result.copy()
    if "peaks" in spec:
        result[..., [REAL, IMAGINARY]] /= size
    values = result[..., VALUE] if "peaks" in spec else result
    for part in (values[..., :1], values[..., 2:]) if "peak" in spec else (values,):
        if spec.get("form") == "db":
            part[...] = part.astype(float) - 20 * np.log10(size)
        else:
            part[...] /= size * spec.get("scale", 1) * size ** (degree - 1)
    return result


def check_at_size(client, rng, dtype, size, steps, degree=2):
    """`degree` is 2 for results that grow with the square of the samples."""
    spec = make_spec(steps["transform"], dtype, [2, 2560]) | steps
    samples, arrays = chain.draw(rng, dtype, spec["shape"]), chain.draw_arrays(rng, spec)
    is_db = spec.get("form") == "db"
    keys = steps | ({"threshold": 20 * np.log10(size) - 99} if is_db and "peaks" in steps else {})
    result = compute(client, samples=samples * samples.dtype.type(size), **arrays, **keys)
    ordinary = spec | {"scale": 1} | ({"threshold": -99} if is_db else {})
    values, slack = chain.transform(ordinary, samples, **arrays)
    # Hundreds of decibels leave fewer bits for their fraction.
    wanted = Expected(ordinary, values, slack * (4 if is_db else 1))
    wanted.check(undo_size(spec, result, size, degree))


def scale_for(size):
    """Brings a power back to 1, or as near as a double can."""
    return 10 ** np.clip(-2 * np.log10(size), -300, 300)


@each_size
@pytest.mark.parametrize("form", ["magnitude", "power", "db"])
def test_powers(client, rng, dtype, size, form):
    keys = {"form": form} | ({"scale": scale_for(size)} if form == "power" else {})
    for steps in REAL_STEPS:
        check_at_size(client, rng, dtype, size, steps | keys, 1 if form == "magnitude" else 2)


@each_size
def test_cross_products(client, rng, dtype, size):
    for steps in CROSS_STEPS:
        check_at_size(client, rng, dtype, size, steps | {"cross": True, "scale": scale_for(size)})


@each_size
@pytest.mark.parametrize(
    "keys", [{}, {"mode": "circular"}, {"decimate": 4}, {"block": 32}], ids=str
)
def test_a_filter_of_the_same_size_as_the_signal(client, rng, dtype, size, keys):
    spec = make_spec("convolve", dtype, [256], filter_shape=[100], **keys)
    samples, taps = (chain.draw(rng, dtype, [count]) for count in (256, 100))
    factor, keys = samples.dtype.type(size), keys | {"scale": scale_for(size)}
    result = compute(client, "convolve", samples * factor, taps * factor, **keys)
    expect(spec, samples, filter=taps).check(undo_size(keys, result, size, 2))


def test_gravitational_strain_in_decibels(client):
    strain = np.zeros(256, "f4")
    strain[0] = 1e-23
    np.testing.assert_allclose(compute(client, "rfft", strain, form="db"), -460, 1e-6)
