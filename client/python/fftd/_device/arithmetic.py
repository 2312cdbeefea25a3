"""NumPy's operations as terms of the daemon's expressions, with NumPy 2's types on any NumPy."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _native, _spec
from .._spec import Array, Shape
from .evaluator import Evaluator, broadcast_shape
from .layout import axis_numbers, broadcast
from .memory import stored
from .value import OPERAND, Reduction, Scalar, Value

DType = np.dtype[Any]
Operand = Value | Array | np.generic | complex
# A Python number has only its type, and takes the precision of what it meets.
Kind = DType | type

BOOL = np.dtype(np.bool_)
FLOATS = frozenset(map(np.dtype, "fdFD"))
_DOUBLES = frozenset(map(np.dtype, "dD"))
_NUMBERS = (bool, int, float, complex)
_MOST_EXPONENT = 16

_COMPARISONS = {
    "less": "({}<{})", "less_equal": "({}<={})", "greater": "({}>{})", "greater_equal": "({}>={})",
    "equal": "({}=={})", "not_equal": "({}!={})",
}  # fmt: skip
_FORMS = {
    "add": "({}+{})", "subtract": "({}-{})", "multiply": "({}*{})", "divide": "({}/{})",
    "negative": "(-{})", "positive": "{}", "absolute": "abs({})", "conjugate": "conj({})",
    "where": "where({},{},{})", "minimum": "minimum({},{})", "maximum": "maximum({},{})",
    **{name: name + "({})" for name in ("real", "imag", "angle", "sqrt", "exp", "log")},
    **_COMPARISONS,
}  # fmt: skip
_ORDERED = {"less", "less_equal", "greater", "greater_equal", "minimum", "maximum"}


def storable(dtype: DType) -> DType:
    """In native byte order."""
    native = dtype.newbyteorder("=")
    if not _spec.is_sample_type(stored(native)):
        raise TypeError(
            "a device array holds bool, integers of 8 or 16 bits, float16, float32, float64, "
            f"complex64 or complex128, but not {dtype}: convert it first"
        )
    return native


def _check_result(name: str, dtype: DType) -> None:
    if dtype not in FLOATS and dtype != BOOL:
        raise TypeError(
            f"{name}: the result would be {dtype}, and the device computes only bool, float32, "
            "float64, complex64 and complex128: use astype() first"
        )


def _common_type(kinds: tuple[Kind, ...]) -> DType:
    dtypes = [kind for kind in kinds if not isinstance(kind, type)]
    common: DType = np.result_type(*dtypes) if dtypes else BOOL
    if common.kind not in "biufc":
        raise TypeError(f"a device array works with numbers, and not with {common}")
    for number, larger in ((complex, "c"), (float, "fc"), (int, "iufc")):
        if any(kind is number for kind in kinds) and common.kind not in larger:
            return np.result_type(common, np.complex64) if common.kind == "f" else np.dtype(number)
    return common


class _Rule(NamedTuple):
    form: str
    dtype: DType  # of the result
    real: DType  # the precision that it works in
    complex: DType
    needs_truth: bool  # the daemon gives a number, where NumPy gives a bool


@functools.cache
def _rule(name: str, *kinds: Kind) -> _Rule:
    common = _common_type(kinds)
    if name in _ORDERED and common.kind == "c":
        raise TypeError(f"{name}: complex values have no order on the device")
    function = getattr(np, name)
    ones = [np.ones(1, common)] * _FORMS[name].count("{}")
    dtype = function(*ones).dtype
    _check_result(name, dtype)
    is_double = (
        common in _DOUBLES or dtype in _DOUBLES or (common.kind in "iu" and common.itemsize > 2)
    )
    needs_truth = dtype == BOOL and name not in _COMPARISONS
    return _Rule(
        _FORMS[name],
        dtype,
        _spec.float_type(is_double, False),
        _spec.float_type(is_double, True),
        needs_truth,
    )


def scalar(number: Any, dtype: DType) -> Scalar:
    return OPERAND.pack(0, number.real, number.imag, _spec.dtype_number(dtype))


def _argument(evaluator: Evaluator, operand: Any, real: DType, complex_: DType) -> Value | Scalar:
    """Of a number or a NumPy array."""
    if type(operand) in _NUMBERS:
        return scalar(operand, complex_ if type(operand) is complex else real)
    dtype = complex_ if operand.dtype.kind == "c" else real
    if operand.ndim == 0:
        return scalar(operand.item(), dtype)
    is_kept = _spec.is_sample_type(stored(operand.dtype))
    return evaluator.upload(operand, operand.dtype if is_kept else dtype)


def _apply(
    name: str, evaluator: Evaluator, *operands: Any, condition: Value | None = None
) -> Value:
    kinds: list[Any] = [type(each) if type(each) in _NUMBERS else each.dtype for each in operands]
    form, dtype, real, complex_, needs_truth = _rule(name, *kinds)
    arguments = [
        each if type(each) is Value else _argument(evaluator, each, real, complex_)
        for each in operands
    ]
    if real in _DOUBLES and all(type(a) is Value and a.dtype not in _DOUBLES for a in arguments):
        first = arguments[0]
        assert isinstance(first, Value)
        arguments[0] = cast(evaluator, first, complex_ if first.dtype.kind == "c" else real)
    if condition:
        arguments.insert(0, condition)
    if needs_truth:
        return _apply("not_equal", evaluator, evaluator.term(form, real, *arguments), 0)
    return evaluator.term(form, dtype, *arguments)


def copy(evaluator: Evaluator, value: Value) -> Value:
    return evaluator.term("{}", value.dtype, value)


def truth(evaluator: Evaluator, x: Any) -> Any:
    """A bool for each element."""
    if not isinstance(x, Value):
        return np.not_equal(x, 0)
    return x if x.dtype == BOOL else _apply("not_equal", evaluator, x, 0)


def cast(evaluator: Evaluator, value: Value, dtype: DType) -> Value:
    """Always a new value."""
    if dtype == value.dtype:
        return copy(evaluator, value)
    _check_result("astype", dtype)
    if dtype == BOOL:
        return _apply("not_equal", evaluator, value, 0)
    if value.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"cannot convert {value.dtype} to {dtype}: take .real or abs() first")
    if value.dtype in _DOUBLES and dtype not in _DOUBLES:
        narrowed = evaluator.term("{}", dtype, value)
        narrowed.is_final = True  # only an output is rounded
        return narrowed
    # Adding -0.0 changes nothing but the type.
    imag = -0.0 if value.dtype.kind == "c" else 0.0
    return evaluator.term("({}+{})", dtype, value, scalar(complex(-0.0, imag), dtype))


def _where(evaluator: Evaluator, condition: Any, x: Any, y: Any) -> Value:
    mask = truth(evaluator, condition)
    if not isinstance(mask, Value):
        mask = evaluator.upload(np.asarray(mask), BOOL)
    return _apply("where", evaluator, x, y, condition=mask)


def _floats(name: str, evaluator: Evaluator, x: Value, like: Any = 0) -> Value:
    """`x` in the type of an operation with `like`, which must be a float."""
    dtype = _common_type((x.dtype, type(like) if type(like) in _NUMBERS else like.dtype))
    _check_result(name, np.dtype(np.int8) if dtype == BOOL else dtype)
    return x if dtype == x.dtype else cast(evaluator, x, dtype)


def _whole_power(evaluator: Evaluator, x: Value, exponent: int) -> Value:
    if exponent == 1:
        return copy(evaluator, x)
    root = x if exponent < 4 else _whole_power(evaluator, x, exponent // 2)
    square = evaluator.term("({}*{})", x.dtype, root, root, repeated=not root.is_used)
    return _apply("multiply", evaluator, square, x) if exponent % 2 else square


def _is_real_number(x: Any) -> bool:
    return not isinstance(x, Value) and np.ndim(x) == 0 and np.asarray(x).dtype.kind in "biuf"


def _power(evaluator: Evaluator, base: Any, exponent: Any) -> Value:
    if _is_real_number(base) and 0 < base < math.inf and base != 1:
        x = _floats("power", evaluator, exponent, base)
        return _apply("exp", evaluator, _apply("multiply", evaluator, x, math.log(base)))
    size = abs(float(exponent)) if _is_real_number(exponent) else math.nan
    if size != 0.5 and not (size.is_integer() and size <= _MOST_EXPONENT):
        raise TypeError(
            f"power: the device takes a whole exponent up to {_MOST_EXPONENT}, or 0.5, of either "
            "sign, or else a positive number as the base; write others with exp and log"
        )
    x = _floats("power", evaluator, base, exponent)
    if size == 0:
        one = scalar(1, x.dtype)
        return evaluator.term("where({},{},{})", x.dtype, truth(evaluator, x), one, one)
    x = _apply("sqrt", evaluator, x) if size == 0.5 else _whole_power(evaluator, x, int(size))
    return _apply("divide", evaluator, 1, x) if exponent < 0 else x


def _logical(name: str, evaluator: Evaluator, *operands: Any) -> Value:
    return _apply(name, evaluator, *(truth(evaluator, each) for each in operands))


def _logical_not(evaluator: Evaluator, x: Value) -> Value:
    return _apply("equal", evaluator, x, 0)


def _bitwise(logical: Callable[..., Value], evaluator: Evaluator, *operands: Any) -> Value:
    if not all(type(each) is bool or getattr(each, "dtype", None) == BOOL for each in operands):
        raise TypeError("&, |, ^ and ~ take only bool on the device")
    return logical(evaluator, *operands)


def _logarithm(base: float, evaluator: Evaluator, x: Value) -> Value:
    return _apply("multiply", evaluator, _apply("log", evaluator, x), 1 / math.log(base))


def _circular(part: str, evaluator: Evaluator, x: Value) -> Value:
    """A cosine or a sine."""
    if x.dtype.kind != "f":
        raise TypeError(f"sin and cos take only real floats on the device, and not {x.dtype}")
    turned = _apply("multiply", evaluator, _floats("sin or cos", evaluator, x), 1j)
    return _apply(part, evaluator, _apply("exp", evaluator, turned))


def _is_finite(evaluator: Evaluator, x: Value) -> Value:
    dtype = x.dtype if x.dtype in FLOATS else np.dtype(np.float32)
    return _apply("equal", evaluator, evaluator.term("({}-{})", dtype, x, x), 0)


# By NumPy's name. Each takes the evaluator, and operands of which at least one is a Value.
OPERATIONS: dict[str, Callable[..., Value]] = {
    **{name: functools.partial(_apply, name) for name in _FORMS},
    "where": _where,
    "power": _power,
    "square": lambda evaluator, x: _power(evaluator, x, 2),
    "reciprocal": lambda evaluator, x: _power(evaluator, x, -1),
    "log2": functools.partial(_logarithm, 2),
    "log10": functools.partial(_logarithm, 10),
    "cos": functools.partial(_circular, "real"),
    "sin": functools.partial(_circular, "imag"),
    "isnan": lambda evaluator, x: _apply("not_equal", evaluator, x, x),
    "isfinite": _is_finite,
    "logical_and": functools.partial(_logical, "multiply"),
    "logical_or": functools.partial(_logical, "add"),
    "logical_xor": functools.partial(_logical, "not_equal"),
    "logical_not": _logical_not,
}
OPERATIONS |= {
    name: functools.partial(_bitwise, OPERATIONS["logical_" + logical])
    for name, logical in (
        ("bitwise_and", "and"), ("bitwise_or", "or"), ("bitwise_xor", "xor"), ("invert", "not")
    )
}  # fmt: skip


def reduce(evaluator: Evaluator, name: str, value: Value, axis: Any, keepdims: bool) -> Value:
    """`name` is sum, mean, max or min."""
    axes = axis_numbers(axis, len(value.shape))
    if value.dtype.kind in "biu" and name == "mean":
        value = cast(evaluator, value, np.dtype(np.float64))
    elif value.dtype == BOOL and name != "sum":
        extreme = reduce(
            evaluator, name, cast(evaluator, value, np.dtype(np.float32)), axes, keepdims
        )
        return _apply("not_equal", evaluator, extreme, 0)
    elif value.dtype not in FLOATS:
        raise TypeError(
            f"{name}: the device cannot give the {name} of {value.dtype}: use astype(float) first"
        )
    elif value.dtype.kind == "c" and name in ("max", "min"):
        raise TypeError(f"{name}: complex values have no order on the device")
    result = copy(evaluator, value)
    if not axes:
        return result
    sizes = enumerate(value.shape)
    result.shape = tuple([1 if a in axes else n for a, n in sizes if keepdims or a not in axes])
    return evaluator.start(result, Reduction(_native.REDUCTIONS[name], axes))


def check_fits(shape: Shape, target: Shape) -> None:
    if shape != target and broadcast_shape(shape, target) != target:
        raise ValueError(f"cannot broadcast the shape {shape} to the output's, {target}")


def assign(evaluator: Evaluator, target: Value, source: Operand) -> None:
    """Like target[...] = source."""
    dtype = target.dtype
    if not isinstance(source, Value):
        if np.iscomplexobj(source) and dtype.kind not in "bc":
            raise TypeError(f"cannot convert complex values to {dtype}: take .real or abs() first")
        host = np.asarray(source, dtype)
        if host.ndim == 0 and dtype in FLOATS:
            source = evaluator.term("{}", dtype, scalar(host.item(), dtype))
        else:
            source = evaluator.upload(host, dtype)
    elif source.dtype != dtype and (dtype not in FLOATS or source.dtype.kind == "c" != dtype.kind):
        source = cast(evaluator, source, dtype)
    extra = max(len(source.shape) - len(target.shape), 0)
    check_fits(source.shape, (1,) * extra + target.shape)
    # The daemon copies other types only to the same shape.
    if source.shape != target.shape and (extra or dtype not in FLOATS):
        source = evaluator.view(source, broadcast(evaluator.evaluate(source).layout, target.shape))
    evaluator.write(target, source)
