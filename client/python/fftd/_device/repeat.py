"""A loop as one job."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from .._errors import InvalidError
from . import arithmetic
from .array import DeviceArray, evaluator_of, operand

State = TypeVar("State", bound=DeviceArray | tuple[DeviceArray, ...])
_MOST_COUNT = 1 << 63


def _arrays(what: str, state: Any) -> tuple[DeviceArray, ...]:
    arrays = state if isinstance(state, tuple) else (state,)
    if not (arrays and all(isinstance(each, DeviceArray) for each in arrays)):
        raise TypeError(f"{what} must be a device array or a tuple of them, not {state!r}")
    return arrays


def _like(state: Any, arrays: list[DeviceArray]) -> Any:
    if not isinstance(state, tuple):
        return arrays[0]
    return getattr(state, "_make", tuple)(arrays)  # a named tuple stays one


def _next_state(step: Callable[[Any], Any], state: Any) -> tuple[DeviceArray, ...]:
    old, new = _arrays("state", state), _arrays("the result of step", step(state))
    kinds = [[(each.dtype.name, each.shape) for each in arrays] for arrays in (old, new)]
    if kinds[0] != kinds[1]:
        raise InvalidError(f"step: takes {kinds[0]}, and must give the same, but gives {kinds[1]}")
    return new


def repeat(step: Callable[[State], State], state: State, count: int) -> State:
    """Runs `state = step(state)` on the device `count` times, as one job, and waits for it.

    The state is a device array or a tuple of them, and keeps its shapes and types. `step` is called
    once, on a copy of it, and its work on device arrays is recorded. So it cannot fetch, and its
    Python values stay as they were then. Ctrl-C cancels the job.
    """
    if not 0 <= operator.index(count) < _MOST_COUNT:
        raise InvalidError(f"count: {count} is not a usable number of iterations")
    evaluator = evaluator_of(*_arrays("state", state))
    with evaluator.lock:
        carried = [
            DeviceArray(evaluator, arithmetic.copy(evaluator, operand(evaluator, each)))
            for each in _arrays("state", state)
        ]
        result: State = _like(state, carried)
        if evaluator.recording or count == 0:  # an inner loop is unrolled
            for _ in range(count):
                result = _like(state, list(_next_state(step, result)))
            return result
        for each in carried:
            evaluator.evaluate(each._value)
        with evaluator.repeating(operator.index(count)):
            values = [operand(evaluator, each) for each in _next_state(step, result)]
            # As pending arrays they are safe from the writes to other parts of the state.
            waiting = [
                (
                    array,
                    DeviceArray(evaluator, arithmetic.copy(evaluator, new) if new.place else new),
                )
                for array, new in zip(carried, values, strict=True)
                if new is not array._value
            ]
            del values
            while waiting:
                array, source = waiting.pop(0)
                evaluator.write(array._value, source._value)
        return result
