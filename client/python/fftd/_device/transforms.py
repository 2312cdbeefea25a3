"""fftd.run() and the plain FFTs on device arrays."""

import functools
import math
from typing import Any

import numpy as np

from .. import _spec
from .._dispatcher import Request, priority_number
from .._errors import InvalidError
from .._plans import FilterType
from .._spec import Array, Shape
from . import arithmetic
from .arithmetic import DType
from .array import DeviceArray, operand
from .evaluator import Evaluator
from .functions import to_device
from .memory import stored
from .value import Scalar, Transform, Value


def evaluator_for(request: Request) -> Evaluator | None:
    """That of the request's device arrays, if it has any."""
    for each in (request.x, request.keys.get("filter"), request.out):
        if isinstance(each, DeviceArray):
            return each._evaluator
    return None


def _samples(evaluator: Evaluator, request: Request) -> Value:
    x, as_dtype = request.x, request.as_dtype
    if not isinstance(x, DeviceArray):
        x = to_device(evaluator, *_spec.samples(x, as_dtype))
    elif as_dtype is not None:
        x = x.astype(as_dtype, copy=False)
    if request.iq:
        # A view cannot change the type, so the pairs are joined.
        _spec.describe(stored(x.dtype), x.shape, iq=True)
        parts = x.astype(np.result_type(x.dtype, np.float32), copy=False)
        x = parts[..., 0] + parts[..., 1] * 1j
    value: Value = operand(evaluator, x)
    return value


def run(evaluator: Evaluator, request: Request) -> Array:
    """Gives a device array, which stands in for the NumPy array of run()'s signature."""
    return _spec.anywhere(_run(evaluator, request))


def _run(evaluator: Evaluator, request: Request) -> DeviceArray:
    keys, out = request.keys, request.out
    if request.deadline is not None:
        raise InvalidError("deadline: a job on device arrays has none")
    if out is not None and not isinstance(out, DeviceArray):
        raise TypeError("out: a job on device arrays gives one; numpy.asarray() fetches it")
    if keys.get("dtype") is not None:
        raise TypeError("dtype: a job on device arrays takes no packed samples or packets")
    priority = priority_number(request.priority)
    with evaluator.lock:
        inputs = [_samples(evaluator, request)]
        if isinstance(taps := keys.get("filter"), DeviceArray):
            is_double = stored(inputs[0].dtype).char in "dD"
            if is_double != (stored(taps.dtype).char in "dD"):
                taps = taps.astype(_spec.float_type(is_double, taps.dtype.kind == "c"))
            inputs.append(operand(evaluator, taps))
            keys = {
                **keys,
                "filter": FilterType(*_spec.describe(stored(taps.dtype), taps.shape, False)),
            }
        x = inputs[0]
        plan = evaluator.dispatcher.plans.get(
            request.transform, stored(x.dtype), x.shape, False, keys, on_device=True
        )
        if out is not None:
            plan.check_fits(out)
            out._check_writeable()
        for each in inputs:
            evaluator.evaluate(each)
        result = Value(plan.shape, plan.dtype, None, arguments=tuple(inputs))
        job = Transform(plan.spec, priority)
        if out is None:
            return DeviceArray(evaluator, evaluator.start(result, job))
        result.job, result.is_final = job, True
        arithmetic.assign(evaluator, operand(evaluator, out), result)
        return out


@functools.lru_cache(256)
def _plain_job(
    kind: str, dtype: DType, shape: Shape, lengths: tuple[tuple[int, int], ...], norm: str
) -> tuple[Transform, Shape, DType, Scalar | None]:
    """The unscaled transform, its result's shape and type, and the factor that the norm needs."""
    axes, sizes = zip(*lengths, strict=True)
    unscaled = "forward" if kind in ("ifft", "irfft") else "backward"
    keys = {"axes": axes, "lengths": sizes, "norm": unscaled}
    spec = _spec.parse(kind, *_spec.describe(dtype, shape, iq=False), keys)
    shape, dtype = _spec.result_of(spec)
    factor = math.prod(sizes) ** (-0.5 if norm == "ortho" else -1)
    scalar = None if norm == unscaled else arithmetic.scalar(factor, np.finfo(dtype).dtype)
    return Transform(spec, 0), shape, dtype, scalar


def run_plain(kind: str, x: Any, lengths: dict[int, int], norm: str) -> Array:
    """One job of fftd.fft. Its factor joins the expression that follows, which saves a pass."""
    evaluator: Evaluator = x._evaluator
    with evaluator.lock:
        value = x._value
        if value.dtype.kind not in "fc":  # SciPy gives integers double precision
            value = arithmetic.cast(evaluator, value, np.dtype(np.float64))
        pairs = tuple(lengths.items())
        job, shape, dtype, factor = _plain_job(kind, value.dtype, value.shape, pairs, norm)
        evaluator.evaluate(value)
        result = evaluator.start(Value(shape, dtype, None, "", (value,)), job)
        if factor:
            result = evaluator.term("({}*{})", dtype, result, factor)
        return _spec.anywhere(DeviceArray(evaluator, result))
