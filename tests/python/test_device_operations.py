"""Each operation on device arrays, against NumPy."""

import copy
import itertools
import operator
import pickle

import numpy as np
import pytest
from device_checks import assert_same, noise

import fftd

pytestmark = [
    pytest.mark.usefixtures("served", "numpy_2_types"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
DTYPES = list(map(np.dtype, ["?", "i1", "u1", "i2", "u2", "f2", "f4", "f8", "c8", "c16"]))
COMPUTED = list(map(np.dtype, ["?", "f4", "f8", "c8", "c16"]))
NUMBERS = [True, 3, 0.1, 0.3 - 2j, np.float32(0.1), np.float64(0.1), np.complex64(1j), np.int64(3)]
ORDERED = [np.less, np.less_equal, np.greater, np.greater_equal, np.minimum, np.maximum]
BINARY = [np.add, np.subtract, np.multiply, np.divide, np.equal, np.not_equal, *ORDERED]
BINARY += [np.logical_and, np.logical_or, np.logical_xor, np.bitwise_and, np.bitwise_xor]
UNARY = [np.negative, np.positive, np.abs, np.conj, np.sqrt, np.exp, np.log, np.log2, np.log10]
UNARY += [np.square, np.reciprocal, np.angle, np.isnan, np.isfinite, np.logical_not, np.invert]


def compare(function, hosts, on_device):
    """The result is NumPy's, or a TypeError if that has none of a type that the device computes."""
    note = f"{[getattr(each, 'dtype', each) for each in hosts]}"
    try:
        wanted = function(*hosts)
    except TypeError:
        wanted = None
    has_no_order = function in ORDERED and any(map(np.iscomplexobj, hosts))
    if wanted is None or wanted.dtype not in COMPUTED or has_no_order:
        with pytest.raises(TypeError):
            function(*on_device)
    else:
        assert_same(function(*on_device), wanted, note)


def pairs(rng, shape):
    hosts = [noise(rng, shape, dtype) for dtype in DTYPES]
    return [(host, fftd.to_device(host)) for host in hosts]


@pytest.mark.parametrize("function", BINARY, ids=lambda function: function.__name__)
def test_binary_ufuncs_on_all_types(rng, function):
    lefts, rights = pairs(rng, (3, 1)), pairs(rng, (4,))
    hosts = [
        (each, each) for each in (*NUMBERS, np.arange(1, 5), [0.5, 1, 2, 3], np.ones(4, ">f4"))
    ]
    for left, right in itertools.product(lefts, rights + hosts):
        compare(function, *zip(left, right, strict=True))
    for left, right in itertools.product(hosts, lefts):
        compare(function, *zip(left, right, strict=True))


@pytest.mark.parametrize("function", UNARY, ids=lambda function: function.__name__)
def test_unary_ufuncs_on_all_types(rng, function):
    for host, x in pairs(rng, (5,)):
        compare(function, [host], [x])


def test_conversions(rng):
    for (host, x), dtype in itertools.product(pairs(rng, (2, 3)), DTYPES):
        loses_a_part = host.dtype.kind == "c" and dtype.kind not in "bc"
        if dtype == host.dtype or (dtype in COMPUTED and not loses_a_part):
            assert_same(x.astype(dtype), host.astype(dtype))
        else:
            with pytest.raises(TypeError):
                x.astype(dtype)
    assert_same(fftd.to_device(np.arange(5), np.float32), np.arange(5, dtype=np.float32))
    assert_same(fftd.to_device(np.arange(9, dtype=">f8")[::2]), np.arange(9.0)[::2])
    assert_same(fftd.zeros((2, 3), np.int8), np.zeros((2, 3), np.int8))


EXPRESSIONS = [
    "x + 2 - (3 - x) * (4 * x) / (1 / x) + -x + +x",
    "(x > 0) & ~(x >= 1) | (x <= -1) ^ (x < 0.7) | (x == x[0]) & (x != 1)",
    "x.astype(float) / 3",
    "(y / 3).astype('f4').astype(float) - (y / 3).astype('f4')",
    "np.sqrt(x.astype('c8'))",
    "np.sqrt(z.astype('c16').conj())",
    "(x > 0) * 0.1",
    "z.real * z.imag + x.real + x.imag + abs(z) ** 2",
    "np.real(z)[1:, ::-1].T + np.imag(z).T[..., 1:]",
    "z.imag.reshape(-1)",
    "np.sin(3 * y) + np.cos(x)",
    "np.angle(z, deg=True)",
    *(f"z ** {exponent}" for exponent in (0, 1, 2, 3, 4, 7, 16, -1, -2.0, 0.5, -0.5)),
    "(x + 1) ** 13 + np.power(x, np.float64(2)) + 10 ** (x / 20) + 2.0**z",
    "np.where(x > 0, z, np.float32(1.5))",
    "np.where(x, y, 0)",
    "np.where(x > 0, 0.1, 0.2)",
    "np.where([True, False, True, True, False], x, y)",
    "np.where(x > 0, y > 0, True)",
    "np.clip(x, -1, 1) + x.clip(max=y) + x.clip(0.7)",
    *(
        f"{name}({of}, {axes})"
        for name, of in (("np.sum", "z * y"), ("np.mean", "z"), ("np.max", "x"), ("np.amin", "-y"))
        for axes in ("None", "0", "(-1, 0), keepdims=True", "(), keepdims=True", "(1, 2)")
    ),
    "x.sum().sum() + x[0, 0, 0].max() + x[:1, :1].sum(0)",
    "x.sum(1, float) + (x > 0).sum(1, dtype=float) + (x > 0).mean(1)",
    "np.any(x > 1.5, 0) ^ np.all(z, axis=0) ^ (x > 1).max(0) ^ (x > -1.5).min(0)",
    "np.vdot(z, y) + np.vdot(z.T, z) + np.vdot(np.ones(60), x)",
    "np.linalg.norm(z) + np.linalg.norm(x[0], 'fro') + np.linalg.norm(x > 0)",
    *(f"np.linalg.norm(z, {order}, 1, True)" for order in (None, 1, 2, "np.inf", "-np.inf")),
    "np.zeros_like(z) + np.ones_like(x, shape=5) + np.full_like(x, 0.1, float)",
    "np.ones_like(x, np.int8)",
    "np.fft.fftshift(z) - np.fft.ifftshift(z, (0, 2)) + np.fft.fftshift(x, -1)",
    "np.roll(x, 7) + np.roll(x, (1, -2, 4), (0, 2, 1)) + np.roll(x, 1, (0, 0))",
    "np.concatenate([x, z[:, :2], np.ones((3, 1, 5))], 1)",
    "np.stack([x, y], -2)",
    "np.flip(np.moveaxis(x, (0, 1), (2, 0)), 1) + np.flip(np.transpose(y, (1, 2, 0)))",
    "x[None, ..., -1, None, 4:0:-2]",
    "x.transpose(2, 0, 1).reshape(5, -1, 2) + np.reshape(y[:, ::-1], (5, 6, 2))",
    "x[:, ::2].ravel()",
    "sum(x) + copy.copy(x) + copy.deepcopy(y) + np.copy(x)",
]


def test_expressions(rng):
    types = {"x": "f4", "y": "f8", "z": "c8"}
    hosts = {name: noise(rng, (3, 4, 5), dtype) for name, dtype in types.items()}
    arrays = {name: fftd.to_device(host) for name, host in hosts.items()}
    for text in EXPRESSIONS:
        found, wanted = (eval(text, {"np": np, "copy": copy, **each}) for each in (arrays, hosts))
        # A part in single precision limits the whole.
        is_mixed = wanted.dtype.char in "dD" and "astype" not in text and "0.1" not in text
        if is_mixed:
            assert found.dtype == wanted.dtype, text
            found, wanted = found.astype("c8"), wanted.astype("c8")
        assert_same(found, wanted, text)


def test_where_gives_python_numbers_the_precision_of_the_array():
    x = fftd.to_device([-1, 2], np.float32)
    assert_same(np.where(x > 0, x, 0.1), np.array([0.1, 2], np.float32))
    assert_same(np.where(x.astype(float), 1j, x), np.array([1j, 1j], np.complex64))


def test_special_values_pass_through():
    host = np.array([np.nan, np.inf, -np.inf, -0.0, 1], np.float32)
    x = fftd.to_device(host)
    for function in (np.isnan, np.isfinite, np.max, lambda a: np.minimum(a, 0), lambda a: a**0):
        assert_same(function(x), function(host))
    assert_same(1 / x.astype(float), 1 / host.astype(float))


def test_scalars_are_fetched_on_request():
    x = fftd.to_device([1.5, 2j])
    assert (complex(x.sum()), float(x.real.max()), int(abs(x[1]))) == (1.5 + 2j, 1.5, 2)
    assert x[:1].item() == 1.5
    assert (x != 0).all()
    assert not x[0].imag
    assert np.asarray(x, np.complex64).dtype == np.complex64
    assert (len(x), x.ndim, x.size, x.nbytes, np.shape(x)) == (2, 1, 2, 32, (2,))
    assert repr(x) == "<fftd.DeviceArray complex128 (2,)>"


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_assignment(rng, dtype):
    host = noise(rng, (4, 5), dtype)
    x = fftd.to_device(host)
    row = noise(rng, (1, 1, 5), dtype)
    for each in (host, x):
        each[0] = 1
        each[1:, ::2] = each[0, :3]
        each[2] = row
        each[:, 4] = each[::-1, 0]
        each[1:] = each[:-1]
        each[4:] = 7
        each[3, 3] = each[0, 1] != 1 if dtype in COMPUTED else 0
    assert_same(x, host)


REFUSED = [
    (TypeError, "x // 2"),
    (TypeError, "x @ x"),
    (TypeError, "x ** x"),
    (TypeError, "x ** 0.3"),
    (TypeError, "x + 'text'"),
    (TypeError, "x + None"),
    (TypeError, "x + [x, x]"),
    (TypeError, "x + np.ma.ones(4)"),
    (TypeError, "x * np.longdouble(2)"),
    (TypeError, "x[x > 0]"),
    (TypeError, "x[[0, 1]]"),
    (TypeError, "x[True]"),
    (TypeError, "1 in x"),
    (TypeError, "pickle.dumps(x)"),
    (TypeError, "(x > 0).sum()"),
    (TypeError, "(x * 1j).max()"),
    (TypeError, "np.sort(x)"),
    (TypeError, "np.tanh(x)"),
    (TypeError, "np.fft.fft(x)"),
    (TypeError, "np.where(x)"),
    (TypeError, "np.add.accumulate(x)"),
    (TypeError, "np.add(x, 1, where=True)"),
    (TypeError, "np.sum(x, initial=1)"),
    (TypeError, "np.linalg.norm(x, 2)"),
    (TypeError, "operator.iadd(np.ones((4, 4)), x)"),
    (TypeError, "operator.imul(x, 1j)"),
    (TypeError, "operator.setitem(x, 0, 1j)"),
    (TypeError, "operator.setitem(x, 0, x[0] * 1j)"),
    (TypeError, "fftd.to_device(np.arange(3))"),
    (TypeError, "fftd.to_device([1j], float)"),
    (TypeError, "fftd.submit(x, 'fft')"),
    (TypeError, "fftd.resident(x)"),
    (TypeError, "list(fftd.stream([x], 'fft', frame=2))"),
    (TypeError, "fftd.run(np.ones(4), 'fft', window=x[0])"),
    (TypeError, "fftd.run(x, 'fft', scale=x.sum())"),
    (TypeError, "fftd.run(x, 'fft', out=np.empty((4, 4), complex))"),
    (TypeError, "fftd.signal.welch(x, window=x[0])"),
    (TypeError, "fftd.signal.welch(x, nperseg=2, detrend='linear')"),
    (TypeError, "fftd.signal.welch(x, nperseg=2, average='median')"),
    (TypeError, "fftd.signal.stft(x, nperseg=2, boundary='even')"),
    (TypeError, "fftd.signal.spectrogram(x, nperseg=2, mode='phase')"),
    (TypeError, "fftd.signal.correlate(x > 0, x > 0)"),
    (ValueError, "x + x[:3]"),
    (ValueError, "operator.iadd(x[0], x)"),
    (ValueError, "operator.setitem(x, 0, x)"),
    (ValueError, "operator.setitem((x * 1j).real, 0, 1)"),
    (ValueError, "x.reshape(3, -1)"),
    (ValueError, "x.transpose(0, 0)"),
    (ValueError, "x.sum(2)"),
    (ValueError, "bool(x)"),
    (ValueError, "np.stack([x, x[0]])"),
    (fftd.InvalidError, "x[4:]"),
    (fftd.InvalidError, "x[(None,) * 7]"),
    (fftd.InvalidError, "fftd.zeros(-1)"),
    (fftd.InvalidError, "fftd.to_device(np.ones(0))"),
    (fftd.InvalidError, "fftd.run(x, 'fft', deadline=1)"),
    (fftd.InvalidError, "fftd.run(x, 'fft', out=x)"),
    (fftd.InvalidError, "fftd.run(x, 'fft', axes=2)"),
    (IndexError, "x[4]"),
    (IndexError, "x[0, 0, 0]"),
    (IndexError, "x[..., ...]"),
]


@pytest.mark.backends("cpu")
def test_what_is_unsupported_raises_and_fetches_nothing(calls):
    x = fftd.to_device(np.ones((4, 4)))
    names = {"np": np, "fftd": fftd, "operator": operator, "pickle": pickle, "x": x}
    for error, text in REFUSED:
        with pytest.raises(error):
            eval(text, names)
            pytest.fail(f"{text} did not raise")
        assert "fetch" not in calls, text
    assert_same(x, np.ones((4, 4)))
