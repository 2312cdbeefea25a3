"""A pending value as the structs of fftd_submit_steps().

Building those takes longer than sending them, and a loop needs the same few again and again. So
they are cached. The key has every address that they hold, so an entry cannot be stale.
"""

import functools
from ctypes import POINTER, addressof, cast, pointer, sizeof

from .. import _native
from .value import OPERAND, Place, Reduction, Scalar, Transform, Value

_MOST_CACHED = 1024


def order_for(value: Value, output: Place) -> _native.Steps:
    """One step, without an outcome. It is shared, and must not be changed."""
    job = value.job
    if isinstance(job, Transform):
        inputs = map(Place.pointer, value.inputs())
        return _transform(addressof(job.spec), job.priority, output.pointer(), *inputs)
    letters: dict[Place | Scalar, str] = {}
    text = value.text(letters)
    operands = [each.pointer() if isinstance(each, Place) else each for each in letters]
    return _expression(text, job, output.pointer(), *operands)


def joined(orders: list[_native.Steps], repeats: int) -> _native.Steps:
    """Their steps as a new job. The orders must outlive its submission."""
    steps = (_native.Step * len(orders))(*(order.steps[0] for order in orders))
    return _native.Steps(sizeof(_native.Steps), steps, len(steps), repeats)


def _alone(step: _native.Step, priority: int = 0) -> _native.Steps:
    flags = _native.NO_WAIT | _native.NO_OUTCOME
    return _native.Steps(sizeof(_native.Steps), pointer(step), 1, 1, flags, None, priority)


@functools.lru_cache(_MOST_CACHED)
def _transform(spec: int, priority: int, output: int, *inputs: int) -> _native.Steps:
    step = _native.Step(sizeof(_native.Step), output, cast(spec, POINTER(_native.Spec)), *inputs)
    return _alone(step, priority)


@functools.lru_cache(_MOST_CACHED)
def _expression(
    text: str, reduction: Reduction | None, output: int, *operands: int | Scalar
) -> _native.Steps:
    step = _native.Step(sizeof(_native.Step), output, expression=text.encode())
    packed = [OPERAND.pack(each, 0, 0, 0) if isinstance(each, int) else each for each in operands]
    step.operands = (_native.Operand * len(packed)).from_buffer_copy(b"".join(packed))
    step.operand_count = len(packed)
    if reduction:
        step.reduce, step.axes = reduction
        step.axis_count = len(reduction.axes)
    return _alone(step)
