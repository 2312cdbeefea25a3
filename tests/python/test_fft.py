"""fftd.fft against scipy.fft, on awkward arrays and bad arguments."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.fft

import fftd

KINDS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
NAMES = [kind + form for kind in KINDS for form in ("", "2", "n")]
NORMS = [None, "backward", "ortho", "forward"]
REAL_TYPES = ["?", "i1", "u1", "i2", ">u2", ">i4", "i8", "u8", "f2", "f4", ">f4", "f8", ">f8"]
COMPLEX_TYPES = ["c8", ">c8", "c16", ">c16"]


def unaligned(x):
    moved = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


LAYOUTS = {
    "plain": lambda x: x,
    "fortran": np.asfortranarray,
    "reversed": np.flip,
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "unaligned": unaligned,
    "masked": np.ma.masked_array,
    "list": lambda x: x.tolist(),
}


def takes_complex(name):
    return not name.startswith(("rfft", "ihfft"))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def samples(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return rng.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def natural_samples(rng, name, shape):
    return samples(rng, shape, "c16" if takes_complex(name) else "f8")


def compare(name, x, case="", **options):
    before = np.array(x)
    expected = getattr(scipy.fft, name)(before.copy(), **options)
    result = getattr(fftd.fft, name)(x, **options)
    case = f"{name} of {before.dtype} {before.shape} {case} with {options}"
    assert type(result) is np.ndarray, case
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), case
    assert result.flags.c_contiguous and result.flags.writeable, case
    tolerance = 20 * np.finfo(expected.dtype).eps * np.linalg.norm(expected.ravel())
    assert np.linalg.norm((result - expected).ravel()) <= tolerance, case
    assert np.array_equal(x, before), case


@pytest.fixture
def jobs(served, monkeypatch):
    """The array of each call of fftd.run."""
    arrays, run = [], fftd.run

    def record(x, *arguments, **keys):
        arrays.append(x)
        return run(x, *arguments, **keys)

    monkeypatch.setattr(fftd, "run", record)
    return arrays


@pytest.mark.parametrize("name", NAMES)
def test_signature(name):
    def parameters(function):
        listed = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in listed]

    function = getattr(fftd.fft, name)
    assert parameters(function) == parameters(getattr(scipy.fft, name))
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("kind", KINDS)
def test_every_type_and_layout(served, rng, kind):
    for dtype in REAL_TYPES + (COMPLEX_TYPES if takes_complex(kind) else []):
        for layout, arrange in LAYOUTS.items():
            compare(kind + pick(rng, ["", "2"]), arrange(samples(rng, (4, 5), dtype)), layout)


@pytest.mark.parametrize("name", NAMES)
def test_random_arguments(served, rng, name):
    # Few different lengths, since a GPU compiles for each.
    for _ in range(25):
        shape = rng.choice([2, 3, 4], rng.integers(2, 7))
        dtype = pick(rng, REAL_TYPES + (COMPLEX_TYPES * 3 if takes_complex(name) else []))
        layout = pick(rng, list(LAYOUTS))
        count = {"2": 2, "n": rng.integers(1, len(shape) + 1)}.get(name[-1], 1)
        axes = rng.permutation(len(shape))[:count] - len(shape) * rng.integers(2, size=count)
        if name in KINDS:
            options = {"n": pick(rng, [1, 2, 3, 4, 8]), "axis": axes[0]}
        else:
            options = {"s": rng.choice([-1, 1, 2, 3, 4, 8], count), "axes": axes}
        options |= {"norm": pick(rng, NORMS), "overwrite_x": True, "workers": -1}
        options = {key: value for key, value in options.items() if rng.random() < 0.7}
        compare(name, LAYOUTS[layout](samples(rng, shape, dtype)), layout, **options)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_many_dimensions(served, rng, kind, norm):
    x = natural_samples(rng, kind, (2, 3, 2, 1, 2, 2, 4, 2, 2, 3, 2))
    compare(kind, x, axis=6, n=3, norm=norm)
    compare(kind + "n", x, norm=norm)
    compare(kind + "n", x.T, axes=(9, 1, 5, 3, 7), s=(4, -1, 1, 2, 3), norm=norm)


@pytest.mark.parametrize("kind", KINDS)
def test_empty_and_tiny(served, rng, kind):
    for dtype in ["i1", "f2", "f4", "f8"] + (["c8", ">c16"] if takes_complex(kind) else []):
        compare(kind, np.empty((0, 4), dtype))
        compare(kind, np.empty((3, 0), dtype), n=5)
        compare(kind + "2", np.empty((2, 0, 4, 3), dtype))
        compare(kind + "n", np.empty((0, 3), dtype), s=(2, -1))
    compare(kind + "n", natural_samples(rng, kind, (4, 1)))
    compare(kind + "n", natural_samples(rng, kind, (1, 1, 1, 1)))
    compare(kind + "n", natural_samples(rng, kind, (4, 3)), s=4, axes=0)
    compare(kind, np.array([1, 2.5, 3, 4], object))


def test_no_axes():
    x = np.arange(4)
    assert fftd.fft.fftn(x, axes=()) is x
    assert fftd.fft.ifftn(2.0) == scipy.fft.ifftn(2.0)


@pytest.mark.parametrize(
    ("name", "shape", "options", "count"),
    [
        ("rfft2", (4, 8), {}, 1),
        ("ihfft2", (4, 8), {"s": (8, 4), "norm": "ortho"}, 1),
        ("hfftn", (2, 4, 3), {}, 1),
        ("fft", (2,) * 10, {"axis": 4}, 1),
        ("fftn", (1, 2, 1, 4, 1, 2), {}, 1),
        ("irfftn", (2,) * 6, {}, 2),
        ("ifftn", (2,) * 7, {}, 3),
    ],
)
def test_fewest_jobs(jobs, rng, name, shape, options, count):
    x = natural_samples(rng, name, shape)
    compare(name, x, **options)
    assert len(jobs) == count
    assert name == "hfftn" or np.shares_memory(jobs[0], x)


def test_cropped_samples_stay_behind(jobs, rng):
    compare("irfft2", samples(rng, (100, 100), "c8"), s=(4, 8))
    assert [x.shape for x in jobs] == [(4, 5)]


def test_shared_samples_are_cropped_where_they_lie(jobs, rng):
    x = fftd.empty((8, 8), "c8")
    x[...] = samples(rng, x.shape, x.dtype)
    compare("irfft2", x, s=(4, 4))
    assert len(jobs) == 1 and jobs[0] is x


BAD_ANYWHERE = [
    *({"norm": norm} for norm in ("o", "", "density", 1, ["ortho"])),
    *({"workers": workers} for workers in (0, -100000, 1.5, "2")),
    *({"x": np.array(x)} for x in (1.0, [], [[]], [["a", "b"]], [[{}, {}]])),
    {"x": [[1, 2], [3]]},
    {"x": np.ones((4, 4), complex)},
    {"x": np.ones((4, 1))},
    {"plan": "mine"},
    {"unknown": 1},
]
BAD_FOR_ONE_AXIS = [
    *({"n": n} for n in (0, -1, 2.0, 8.0, "4", (4,))),
    *({"axis": axis} for axis in (2, -3, 1.0, None, (0,))),
    {"axis": 2, "n": 4},
]
BAD_FOR_MANY_AXES = [
    *({"s": s} for s in ((0, 4), (4, -2), (4, 4, 4), (4.0, 4), "ab", [[4, 4]], (None, 4), 4, ())),
    *({"axes": axes} for axes in ((0, 0), (1, -1), (0, 2), (-3,), (0.0,), 1.5, [[0, 1]], ())),
    {"s": (4,), "axes": (0, 1)},
    {"x": np.ones(4)},
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_bad_arguments(served, name):
    """Some are bad only for some functions, and then both must accept them."""

    def outcome(module, options):
        try:
            return getattr(module, name)(**options).shape
        except Exception as error:
            return type(error)

    for bad in BAD_ANYWHERE + (BAD_FOR_ONE_AXIS if name in KINDS else BAD_FOR_MANY_AXES):
        options = {"x": np.ones((4, 4))} | bad
        # For n=0 SciPy's irfft and hfft give one sample, where all its others refuse.
        expected = ValueError if bad.get("n") == 0 else outcome(scipy.fft, options)
        assert outcome(fftd.fft, options) == expected, bad


@pytest.mark.skipif(np.finfo(np.longdouble).bits == 64, reason="long double is double here")
@pytest.mark.parametrize("name", NAMES)
def test_long_double_is_refused(name):
    for dtype in (np.longdouble, np.clongdouble):
        with pytest.raises(TypeError, match="no long double precision"):
            getattr(fftd.fft, name)(np.ones((2, 2), dtype))


def test_hfft_with_no_shared_memory_left(start_daemon, rng):
    with fftd.Client(start_daemon("--max-buffers", "1").socket) as client, fftd.using(client):
        kept = [fftd.empty(1 << 25, "u1")]
        with pytest.raises(fftd.Error, match="buffers"):
            kept.append(fftd.empty(8, "u1"))
        compare("hfft2", samples(rng, (4, 5), ">c16"))


def test_without_scipy(served):
    program = (
        "import sys; sys.modules['scipy'] = None\n"
        "import fftd.fft, fftd.scipy_backend\n"
        "print(fftd.fft.hfft([1, 2j, 3]).round().tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "[4.0, 2.0, 4.0, -6.0]\n"
