"""DCTs and DSTs against scipy.fft: in fftd.fft, as jobs, through the backend and in fftctl."""

import inspect

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal
from offloading import offloading

import fftd
from harness import tree
from harness.chain_jobs import SMALL_SLOTS
from harness.jobs import fused_jobs
from harness.marks import fused_or_not
from harness.reference import NORMS, TOLERANCE, row_errors
from harness.specs import pick

KINDS = ("dct", "idct", "dst", "idst")
TYPES = (1, 2, 3, 4)
# Few, since a GPU compiles for each.
LENGTHS = (1, 2, 3, 4, 5, 8, 9)
DTYPES = ("f4", "f4", "f8", "f8", ">f8", "f2", "c8", ">c16", "i1", "u2", "i8", "?")

each_type = pytest.mark.parametrize("type", TYPES)
every_backend = pytest.mark.backends("cpu", "faulty", "cuda")


def expected(kind, x, type=2, s=None, axes=None, norm=None, orthogonalize=None):
    """In long double. Older SciPys weigh the wrong end of a DST, so that weight is applied here."""
    wide = np.asarray(x, np.clongdouble if np.iscomplexobj(x) else np.longdouble)
    function = getattr(scipy.fft, kind + "n")
    if np.iscomplexobj(x):
        return sum(unit * expected(kind, part, type, s, axes, norm)
                   for unit, part in ((1, wide.real), (1j, wide.imag)))  # fmt: skip
    weighs = norm == "ortho" if orthogonalize is None else orthogonalize
    if not (weighs and "dst" in kind and type in (2, 3)):
        return function(wide, type, s, axes, norm, orthogonalize=orthogonalize)
    axes = range(x.ndim) if axes is None else axes
    for axis, length in zip(axes, s or [x.shape[axis] for axis in axes], strict=True):
        before = (type == 3) == (kind == "dst")
        lines = np.moveaxis(wide, axis, -1).copy()
        lines[..., length - 1 : length] *= np.sqrt(np.longdouble(2 if before else 1))
        lines = function(lines, type, [length], [-1], norm, orthogonalize=False)
        lines[..., -1] /= np.sqrt(np.longdouble(1 if before else 2))
        wide = np.moveaxis(lines, -1, axis)
    return wide


def assert_close(result, wanted, axes=None, case=None):
    """`axes` are those of one transform, each of which is judged alone."""
    assert result.shape == wanted.shape, case
    errors = row_errors(result, wanted, range(result.ndim) if axes is None else axes)
    assert (errors < TOLERANCE[np.finfo(result.dtype).bits]).all(), (case, errors.max())


def draw(rng, dtype, shape):
    kind = np.dtype(dtype).kind
    if kind in "fc":
        return (
            rng.normal(size=shape) + (1j * rng.normal(size=shape) if kind == "c" else 0)
        ).astype(dtype)
    return rng.integers(1, 100, shape).astype(dtype)


def check_random_call(rng, type, rank, rows):
    kind, count = pick(rng, KINDS), int(rng.integers(1, rank + 1))
    axes = rng.permutation(rank)[:count].tolist()
    shape = [pick(rng, LENGTHS[: 3 if rank > 4 else None]) for _ in range(rank)]
    lengths = [pick(rng, LENGTHS[:5]) if rng.random() < 0.3 else shape[axis] for axis in axes]
    if type == 1 and "dct" in kind:
        lengths = [max(length, 2) for length in lengths]
    if count < rank:
        shape[pick(rng, sorted(set(range(rank)) - set(axes)))] *= rows
    x = draw(rng, pick(rng, DTYPES), shape)
    x = pick(rng, (x, x, np.asfortranarray(x), x[..., ::-1]))
    keys = {"norm": pick(rng, (None, *NORMS)), "orthogonalize": pick(rng, (None, True, False))}
    if count == 1:
        result = getattr(fftd.fft, kind)(x, type, lengths[0], axes[0] - rank, **keys)
    else:
        result = getattr(fftd.fft, kind + "n")(x, type, lengths, axes, **keys)
    case = (kind, x.dtype, shape, lengths, axes, keys)
    assert result.dtype == scipy.fft.dct(np.zeros(2, x.dtype)).dtype, case
    assert_close(result, expected(kind, x, type, lengths, axes, **keys), case=case)


@pytest.mark.quick
@every_backend
@fused_or_not
@each_type
def test_random_calls(served, backend, rng, type):
    for _ in range(12 if backend == "cuda" else 150):
        check_random_call(rng, type, pick(rng, (1, 2, 3, 3, 4, 5, 9)), rows=1)


@every_backend
@each_type
def test_jobs_of_many_chunks(shared_daemon, backend, rng, type):
    with fftd.Client(shared_daemon(*SMALL_SLOTS).socket) as client, fftd.using(client):
        for _ in range(4 if backend == "cuda" else 25):
            check_random_call(rng, type, pick(rng, (2, 3, 4)), rows=301)


@pytest.mark.backends("faulty", "cuda")
@each_type
def test_small_jobs_are_fused(served, client, rng, type):
    before = fused_jobs(client)
    for kind in KINDS:
        for shape in ((15,), (4, 7), (3, 5, 6)):
            x = draw(rng, "f4", shape)
            assert_close(getattr(fftd.fft, kind + "n")(x, type), expected(kind, x, type))
    assert fused_jobs(client) == before + 3 * len(KINDS)


@each_type
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_transforms_are_accurate(served, rng, type, dtype):
    """An impulse's transform is a cosine, so it shows the error of each twiddle."""
    x = np.zeros((2, 2**20 + (type == 1)), dtype)
    x[0], x[1, 333_333] = draw(rng, dtype, x.shape[1]), 1
    result, wanted = fftd.fft.dct(x, type), expected("dct", x, type, axes=[1])
    assert_close(result, wanted, axes=[1])
    assert abs(result[1] - wanted[1]).max() < 2 * TOLERANCE[8 * x.itemsize]


@fused_or_not
@each_type
@pytest.mark.parametrize("length", [255, 256])
def test_rows_do_not_leak(served, rng, type, length):
    for poison in (np.nan, 1e30):
        x = draw(rng, "f4", (6, length))
        x[1::2] = poison
        for kind in ("dct", "dst"):
            result = getattr(fftd.fft, kind)(x, type)
            assert_close(result[::2], expected(kind, x[::2], type, axes=[1]), axes=[1])
            assert np.isnan(result[1::2]).all() == np.isnan(poison)


@each_type
@pytest.mark.parametrize("function", [fftd.fft.dct, fftd.fft.idst])
def test_ortho_gives_an_orthogonal_matrix(served, function, type):
    matrix = function(np.eye(8), type, norm="ortho")
    assert_allclose(matrix @ matrix.T, np.eye(8), atol=1e-14)


@every_backend
def test_the_rest_of_the_chain_applies(served, rng):
    x = rng.integers(-1000, 1000, (2, 400), np.int16)
    frames = np.lib.stride_tricks.sliding_window_view(x, 8, 1)[:, ::4] / 4
    frames = (frames - frames.mean(-1, keepdims=True)) * np.hanning(9)[:-1]
    wanted = (expected("dst", frames, 4, axes=[2], norm="ortho") ** 2).mean(1)
    keys = {"type": 4, "norm": "ortho", "gain": 0.25, "frame": 8, "hop": 4, "remove_mean": True}
    keys |= {"window": "hann", "form": "power", "reduce": "mean"}
    assert_close(fftd.run(x, "dst", **keys, first_bin=1, bins=5, scale=3), 3 * wanted[:, 1:6])
    # The two ends of a DCT are not neighbours.
    peak = fftd.run(np.ones(8), "dct", peak=True)
    assert_allclose(peak, [16, 0, np.nan, 0], atol=1e-14)


@pytest.mark.parametrize("name", [kind + form for kind in KINDS for form in ("", "n")])
def test_arguments_are_scipys(served, name):
    ours, theirs = getattr(fftd.fft, name), getattr(scipy.fft, name)

    def defaults(function):
        return [(key, each.default) for key, each in inspect.signature(function).parameters.items()]

    assert defaults(ours) == defaults(theirs)
    one = {"axes": [1]} if name.endswith("n") else {}
    for dtype in ("f2", "c8", "i2"):
        x = np.zeros((0, 3), dtype)
        assert_array_equal(ours(x, **one), theirs(x, **one), strict=True)
    for keys in ({"type": 0}, {"type": 5}, {"norm": "density"}, {"workers": 0}):
        with pytest.raises(ValueError, match=next(iter(keys))):
            ours([1.0, 2.0], **keys)
    if "dct" in name:
        with pytest.raises(RuntimeError, match="needs two points"):
            ours([1.0], 1)


@each_type
def test_the_backend_gives_the_installed_scipys_results(served, rng, type):
    x = draw(rng, "f8", (4, 5))
    for function in (scipy.fft.dst, scipy.fft.idstn, scipy.fft.dctn):
        for keys in ({}, {"norm": "ortho"}, {"orthogonalize": True}):
            for samples in (x, x * (1 + 2j)):
                with offloading("always"), scipy.fft.set_backend(fftd.scipy_backend):
                    result = function(samples, type, **keys)
                assert_close(result, function(samples, type, **keys))


@pytest.mark.parametrize(
    ("kind", "options", "keys"),
    [
        ("dct", "", {"axes": [1]}),
        ("idct", "--type 1 --axes 0,1 --orthogonalize yes", {"type": 1, "orthogonalize": True}),
        ("dst", "--type 4 --lengths 3,8", {"type": 4, "s": [3, 8]}),
        (
            "idst",
            "--axes 1,0 --norm ortho --orthogonalize no",
            {"norm": "ortho", "orthogonalize": False},
        ),
    ],
)
def test_fftctl(daemon, rng, tmp_path, kind, options, keys):
    x, paths = draw(rng, "f4", (4, 5)), (tmp_path / "in.npy", tmp_path / "out.npy")
    np.save(paths[0], x)
    tree.run(tree.PREFIX / "bin/fftctl", kind, *paths, "--address", daemon.socket, *options.split())
    assert_close(np.load(paths[1]), expected(kind, x, **keys))
