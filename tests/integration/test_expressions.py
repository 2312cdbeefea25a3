"""Expressions on device arrays, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import chain_reference as chain
from harness.chain_jobs import SMALL_SLOTS
from harness.device_arrays import Device, expression
from harness.specs import pick

NAMES = {name: getattr(np, name) for name in ("conj", "real", "imag", "abs", "angle", "sqrt")}
NAMES |= {name: getattr(np, name) for name in ("exp", "log", "minimum", "maximum", "where")}
FLOATS = (np.float32, np.float64, np.complex64, np.complex128)
SPECIAL = [0.0, -0.0, 1.0, -2.5, 1e-30, 1e30, np.inf, -np.inf, np.nan]


@pytest.fixture
def device(client):
    return Device(client)


@pytest.fixture(params=[(), SMALL_SLOTS], ids=["whole", "cut"])
def any_device(request, shared_daemon):
    return Device(shared_daemon(*request.param).connect())


def numpy_value(text, *arrays):
    with np.errstate(all="ignore"):
        return eval(text, NAMES | dict(zip("abcdefghijklmnop", arrays, strict=False)))


def noise(rng, dtype, shape):
    values = rng.uniform(0.5, 2, shape) * np.exp(2j * np.pi * rng.random(shape))
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def random_text(rng, letters, depth):
    """Only of terms that magnify no rounding error."""
    if depth == 0:
        return pick(rng, letters)
    forms = ["({} + {})", "({} - {})", "{} * {}", "({}) / (2 + abs({}))", "-{}", "conj({})"]
    forms += ["real({})", "imag({})", "sqrt(1 + abs({}))", "log(1 + abs({}))", "exp(-abs({}))"]
    forms += ["({} * 0.5j)", "(1.5 - {})", "minimum(real({}), imag({}))"]
    forms += ["maximum(abs({}), real({}))", f"where(real({letters[0]}) > 0, {{}}, {{}})"]
    parts = [random_text(rng, letters, int(rng.integers(depth))) for _ in range(2)]
    return pick(rng, forms).format(*parts)


def random_shape(rng, most):
    shape = [pick(rng, (1, 2, 3, 5, 8, 33, 129, 700, 4100)) for _ in range(rng.integers(1, 9))]
    while np.prod(shape, dtype=float) > most:
        shape[np.argmax(shape)] //= 2
    return shape


def random_operands(device, rng, shape):
    """The first has the whole shape."""
    shapes = [shape] + [
        [size if rng.random() < 0.7 else 1 for size in shape[rng.integers(len(shape)) :]]
        for _ in range(3)
    ]
    views = [device.scattered(rng, pick(rng, FLOATS), each) for each in shapes]
    return [device.write(view, noise(rng, view.model.dtype, view.model.shape)) for view in views]


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.quick), 1, 2])
def test_random_expressions(any_device, rng, seed):
    device = any_device
    for _ in range(25):
        shape = random_shape(rng, 40_000)
        operands = random_operands(device, rng, shape)
        text = random_text(rng, "abcd", 4)
        wanted = numpy_value(text, *(view.model for view in operands))
        output = device.scattered(rng, wanted.dtype, shape)
        result = device.evaluate(text, output, *operands)
        is_double = all(view.model.real.itemsize == 8 for view in operands)
        error = 1e-13 if is_double else 2e-5
        assert_allclose(result, np.broadcast_to(wanted, shape), error, error, err_msg=text)
        device.assert_rest_intact(output)
        device.free(output, *operands)


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.quick), 1, 2])
def test_random_reductions(any_device, rng, seed):
    device = any_device
    for _ in range(25):
        shape = random_shape(rng, 150_000)
        operands = random_operands(device, rng, shape)[:2]
        kind = pick(rng, ("sum", "mean", "max", "min"))
        text = "a * conj(b)" if kind in ("sum", "mean") else "real(a) - imag(b)"
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
        values = numpy_value(text, *(view.model for view in operands))
        wide = values.astype(np.result_type(values, np.float64))
        wanted = getattr(wide, kind)(tuple(axes), keepdims=True)
        wanted = wanted if rng.random() < 0.5 else np.atleast_1d(wanted.squeeze())
        output = device.scattered(rng, values.dtype, wanted.shape)
        axes = [axis - len(shape) * int(rng.integers(2)) for axis in axes]
        result = device.evaluate(text, output, *operands, reduce=kind, axes=axes)
        error = 1e-6 * (np.sqrt(values.size / wanted.size) if kind == "sum" else 1)
        assert_allclose(result, wanted, 1e-6, error, err_msg=f"{kind} {shape} {axes}")
        device.assert_rest_intact(output)
        device.free(output, *operands)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_real_values(device, dtype):
    a, b = np.array(SPECIAL, dtype)[:, None], np.array(SPECIAL, dtype)
    views, output = map(device.upload, (a, b)), device.create(dtype, [len(SPECIAL)] * 2)
    views = list(views)
    texts = [f"a {symbol} b" for symbol in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")]
    texts += ["minimum(a, b)", "maximum(a, b)", "where(a, b, 7)", "-a"]
    texts += [
        f"{name}(b)" for name in ("conj", "real", "imag", "abs", "angle", "sqrt", "exp", "log")
    ]
    for text in texts:
        wanted = np.broadcast_to(numpy_value(text, a, b), output.model.shape)
        assert_allclose(device.evaluate(text, output, *views), wanted, 1e-6, err_msg=text)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_values_of_any_size_and_on_the_cut(device, dtype):
    parts = [0.0, -0.0, 1.0, -4.0, 3e-25, -2e25]
    a = np.array([complex(re, im) for re in parts for im in parts], dtype)
    view, output = device.upload(a), device.create(dtype, a.shape)
    for text in ("sqrt(a)", "abs(a)", "angle(a)", "a == 1", "a != conj(a)", "exp(a / 1e25)"):
        assert_allclose(
            device.evaluate(text, output, view), numpy_value(text, a), 2e-6, err_msg=text
        )
    for text in ("log(a)", "(3 - 2j) / a"):
        result, wanted = device.evaluate(text, output, view), numpy_value(text, a)
        assert_allclose(result[a != 0], wanted[a != 0], 2e-6, 1e-7, err_msg=text)
        assert np.isinf(result[a == 0]).all()


def test_each_term_has_its_own_precision(device):
    single, double = np.float32([0.1, 1 / 3]), np.float64([0.1, 1 / 3])
    a, b, output = device.upload(single), device.upload(double), device.create(np.float64, [2])
    assert_array_equal(device.evaluate("a * a + b", output, a, b), single * single + double)
    assert_array_equal(
        device.evaluate("a * 0.1 - b", output, a, b), single * np.float32(0.1) - double
    )
    assert_array_equal(device.evaluate("(a == 0.1) + 2 * (b == 0.1)", output, a, b), [3, 0])
    assert_array_equal(device.evaluate("a * b", output, a, 0.1), single * np.float32(0.1))
    wanted = single.astype(np.float64) * 0.1
    assert_array_equal(device.evaluate("a * b", output, a, np.float64(0.1)), wanted)
    pair = np.complex64([0.1 + 0.7j, 0.3j])
    result = device.evaluate(
        "a + 0.2 + 0.9j + b", device.create("c16", [2]), device.upload(pair), b
    )
    assert_array_equal(result, pair + np.float32(0.2) + np.complex64(0.9j) + double)
    assert_array_equal(device.evaluate("0.1", output), [0.1, 0.1])


@pytest.mark.parametrize("name", chain.ALL_DTYPES)
def test_every_type_is_read_and_copied(device, rng, name):
    samples = chain.draw(rng, name, [5, 7])
    source = device.write(device.scattered(rng, samples.dtype, [5, 7]), samples)
    copy = device.scattered(rng, samples.dtype, [2, 5, 7])
    assert device.evaluate("a", copy, source).tobytes() == 2 * samples.tobytes()
    values = samples["re"] + 1j * samples["im"].astype(float) if samples.dtype.names else samples
    assert_array_equal(device.evaluate("a", device.create(np.complex128, [5, 7]), source), values)


def test_a_comparison_goes_to_bytes(device):
    source, mask = device.upload(np.float32([1, 5, 3])), device.create(np.uint8, [3])
    assert device.evaluate("a > 2", mask, source).tolist() == [0, 1, 1]
    one = device.create(np.float32, [1])
    assert device.evaluate("a", one, mask, reduce="sum") == 2


def test_a_long_sum_does_not_drift(any_device):
    """Its elements exist only by broadcasting, and pass through many chunks."""
    device, tenth = any_device, np.float32(0.1)
    row, column = (device.upload(np.full(shape, tenth)) for shape in ([3000], [2000, 1]))
    total = device.evaluate("a + b", device.create(np.float64, [1]), row, column, reduce="sum")
    assert total == pytest.approx(6e6 * float(tenth + tenth), 1e-12)


def test_a_nan_wins_and_nothing_sums_to_zero(device):
    source, output = device.upload(np.float32([1, np.nan, 3])), device.create(np.float32, [1])
    for kind in ("max", "min"):
        assert np.isnan(device.evaluate("a", output, source, reduce=kind))
    assert device.evaluate("a", output, source[:0], reduce="sum") == 0
    assert np.isnan(device.evaluate("a", output, source[:0], reduce="mean"))
    assert device.evaluate("a + 1", source[:0], source[:0]).size == 0
    device.call(expression("a", output, source[:0], reduce="max")).refused("invalid", "no elements")


def test_the_largest_expressions(device):
    operands = [device.upload(np.float32([i, -i])) for i in range(16)]
    output, letters = device.create(np.float32, [2]), "abcdefghijklmnop"
    deepest = " - (".join(letters) + ")" * 15
    longest = "-" + " + ".join(2 * letters)
    for text in (deepest, longest):
        wanted = numpy_value(text, *(view.model for view in operands))
        assert_array_equal(device.evaluate(text, output, *operands), wanted)
    device.call(expression(f"a * ({deepest})", output, *operands)).refused("invalid", "over 16")
    device.call(expression("-" + longest, output, *operands)).refused("invalid", "over 64 terms")


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("", {}, "a value is missing"),
        ("a +", {}, "a value is missing, at byte 3"),
        ("a b", {}, "an operator is missing"),
        ("a\0", {}, "an operator is missing"),
        ("a ** 2", {}, "a value is missing"),
        ("(a", {}, '")" is missing'),
        ("e", {}, "no operand has this letter"),
        ("sin(a)", {}, 'no such function, at byte 0 ("sin(a)")'),
        ("minimum(a)", {}, "an argument is missing"),
        ("0 < a < 1", {}, "need parentheses"),
        ("(" * 500 + "a" + ")" * 500, {}, "nesting"),
        ("a" + " " * 1024, {}, "over 1024 bytes"),
        ("real(b < a)", {}, "< takes no complex values"),
        ("a * b", {}, "the result is complex"),
        ("c", {}, "c has shape 3, which does not broadcast to the output's 4"),
        ("a * c", {"reduce": "sum"}, "c has shape 3, which does not broadcast with 4"),
        ("a", {"reduce": "sum"}, "has shape 4, and the result 1"),
        ("a", {"reduce": "mean_max"}, "takes sum, mean, max or min"),
        ("a", {"reduce": "sum", "axes": [1]}, "out of range"),
        ("a", {"reduce": "sum", "axes": [0, -1]}, "repeated"),
        ("a", {"axes": [0]}, "needs reduce"),
        ("a", {"window": 1}, "unknown key for an expression"),
        ("a", {"operands": [{"array": 1, "real": 1}]}, "not both"),
        ("a", {"operands": [{"imag": 1, "dtype": "f32"}]}, "has an imag"),
        ("a", {"operands": [{}] * 17}, "up to 16"),
        ("a", {"operands": [3]}, "must be a map"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals(device, text, keys, words):
    operands = [device.create(*each) for each in (("f4", [4]), ("c8", [4]), ("f4", [3]))]
    step = expression(text, device.create(np.float32, [4]), *operands) | keys
    device.call(step).refused("invalid", words)


def test_what_an_output_cannot_take(device):
    source, integers = device.create(np.float32, [8]), device.create(np.int16, [8])
    for step, words in [
        (expression("a", integers, source), "takes only a copy"),
        (expression("a", integers[:1], device.create(np.int16, [8]), reduce="max"), "i16 takes no"),
        (expression("a + 1", source[1:], source[:-1]), "partly overlaps operand a"),
        (expression("a", source[:1], source, reduce="sum"), "of a reduction overlaps"),
        (expression("1", source) | {"device_output": source[:].keys | {"strides": [0]}}, "twice"),
    ]:
        device.call(step).refused("invalid", words)
