"""Decides when pending values become jobs, and sends those.

Results are those of evaluating each value at once. For that, a write first evaluates the pending
values that read what it overwrites.
"""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from ctypes import sizeof
from typing import Any, Protocol

import numpy as np

from .. import _fork, _native
from .._dispatcher import Dispatcher
from .._errors import Error, InvalidError
from .._jobs import Job
from .._native import lib
from .._spec import Array, Shape
from .layout import Layout, check_shape, spans_meet
from .memory import Allocation, Memory
from .orders import joined, order_for
from .value import Place, Reduction, Scalar, Transform, Value

_MOST_TERMS = 64
# A pending value that has outlived more jobs is evaluated at its next use. So one that is carried
# round a loop does not hold the arrays of many iterations.
_MOST_AGE = 2
# Each write looks at all pending arrays, so the oldest are evaluated.
_MOST_PENDING = 64
# The program waits for the daemon after so many jobs, which bounds the queue between them.
_MOST_JOBS_AHEAD = 1024

_ORDER_BYTES = sizeof(_native.Job)
_ZERO = Value((), np.dtype(np.float32), None, "0")


class Holder(Protocol):
    @property
    def _value(self) -> Value: ...


class Recording:
    """Steps that are not sent yet, and what they need."""

    def __init__(self) -> None:
        self.orders: list[_native.Steps] = []
        self.kept: list[object] = []
        # Those that a step fills anew in each iteration. Only their buffers may be reused.
        self.temporaries: weakref.WeakSet[Allocation] = weakref.WeakSet()

    def add(self, order: _native.Steps, value: Value, output: Place) -> None:
        if len(self.orders) == _native.MAX_STEPS:
            raise InvalidError(f"step: takes over {_native.MAX_STEPS} jobs")
        self.orders.append(order)
        self.kept.append(value.job)
        for place in (output, *value.inputs()):
            self.kept.append(place.handle if place.allocation in self.temporaries else place)


@functools.lru_cache(1024)
def broadcast_shape(one: Shape, other: Shape) -> Shape:
    return np.broadcast_shapes(one, other)


def _reads(value: Value, target: Place) -> list[Place]:
    """Its inputs that a write to `target` may change."""
    return [
        place
        for place in value.inputs()
        if place.allocation is target.allocation and spans_meet(place.layout, target.layout)
    ]


class Evaluator:
    """A connection's device arrays. The caller holds `lock`, except where noted."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.lock = threading.RLock()
        self.recording: Recording | None = None
        self._memory = Memory(dispatcher.link, self.lock)
        self._pending: list[weakref.ref[Holder]] = []
        self._jobs = self._jobs_at_wait = 0
        # One element, whose jobs tell whether the daemon has restarted or has caught up.
        self._probe: Place | None = None
        _fork.watch(self)

    def _forget_parent(self) -> None:
        self.lock = threading.RLock()  # another thread may have held it

    def track(self, holder: Holder) -> None:
        """Must be told of each array that holds a pending value."""
        self._pending.append(weakref.ref(holder))
        if len(self._pending) > 2 * _MOST_PENDING:
            self._evaluate_unasked(self._pending_values()[:-_MOST_PENDING])

    def term(
        self, form: str, dtype: np.dtype[Any], *arguments: Value | Scalar, repeated: bool = False
    ) -> Value:
        """A pending value. An argument is evaluated if fusing it would compute it over again.

        With `repeated`, it is only the limits of an expression that decide.
        """
        shape: Shape = ()
        for each in arguments:
            if isinstance(each, Value) and each.shape != shape:
                shape = broadcast_shape(shape, each.shape) if shape else each.shape
        value = Value(shape, dtype, None, form, arguments)
        birth, leaves, terms = self._jobs, 0, 1
        for each in arguments:
            if isinstance(each, Scalar) or each.place:
                leaves, terms = leaves + 1, terms + 1
                continue
            if each.is_final or (
                not repeated
                and (each.is_used or each.shape != shape or self._jobs - each.birth > _MOST_AGE)
            ):
                self.evaluate(each)
            elif each.birth < birth:
                birth = each.birth
            each.is_used = True
            leaves, terms = leaves + each.leaves, terms + each.terms
        if leaves > _native.MAX_OPERANDS or terms > _MOST_TERMS:
            values = [each for each in arguments if isinstance(each, Value)]
            self.evaluate(max(values, key=lambda each: each.terms))
            return self.term(form, dtype, *arguments, repeated=True)
        value.birth, value.leaves, value.terms = birth, leaves, terms
        return value

    def start(self, value: Value, job: Transform | Reduction) -> Value:
        """Makes a job of a pending value. A recording puts it off until its output is known."""
        value.job, value.is_final = job, True
        if not self.recording:
            self.evaluate(value)
        return value

    def evaluate(self, value: Value) -> Place:
        if value.place:
            return value.place
        place = self._temporary(value.shape, value.dtype)
        self._send(value, place)
        value.settle(place)
        return place

    def view(self, value: Value, layout: Layout) -> Value:
        check_shape(layout.shape)
        allocation = self.evaluate(value).allocation
        allocation.has_views = True
        return Value(layout.shape, value.dtype, Place(allocation, layout))

    def is_better_replaced(self, target: Value) -> bool:
        """Whether an array can take a new value in place of a write, and saves a pass by that."""
        place = target.place
        if not place:
            return True
        if place.allocation.has_views or self.recording:
            return False
        return any(_reads(each, place) for each in self._pending_values())

    def write(self, target: Value, value: Value) -> None:
        """The value broadcasts to the target's shape, and is converted to its type."""
        place = self.evaluate(target)
        if value.place and value.place.handle is place.handle:
            return
        for each in self._pending_values():
            if each is not value and _reads(each, place):
                self._evaluate_unasked([each])
        is_alike = value.shape == target.shape and value.dtype == target.dtype
        reads = _reads(value, place)
        is_in_place = is_alike and not value.job and all(p.layout == place.layout for p in reads)
        if (reads and not is_in_place) or (value.is_final and not is_alike):
            if value.place:
                value = self.term("{}", value.dtype, value)
            self.evaluate(value)
        if value.place:
            self._send(self.term("{}", value.dtype, value), place)
            return
        self._send(value, place)
        value.is_used = True
        if reads:  # its inputs are gone, but the target now holds it
            value.become_copy_of(target)

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Value:
        """One job must overwrite all of it, since a spare buffer may hold a failure."""
        check_shape(shape)
        return Value(shape, dtype, self._temporary(shape, dtype))

    def zeros(self, shape: Shape, dtype: np.dtype[Any]) -> Value:
        check_shape(shape)
        return Value(shape, dtype, Place(self._create(shape, dtype)))

    def upload(self, array: Array, dtype: np.dtype[Any]) -> Value:
        check_shape(array.shape)
        # A recorded step may overwrite a spare buffer later.
        allocate = self._create if self.recording else self._allocate
        is_held_still = may_be_stale = True
        while True:
            place = Place(allocate(array.shape, dtype))
            source, address = self.dispatcher.place(array, dtype, is_held_still)
            order = _native.Job(_ORDER_BYTES, address, device_output=place.pointer())
            error = self._wait_for(lib.fftd_submit_copy, order, source, place)
            if error is None:
                return Value(array.shape, dtype, place)
            if error.code == "array_lost" and may_be_stale:
                self._memory.forget_all()
                may_be_stale = False
            elif self.dispatcher.may_be_too_large(error) and is_held_still:
                is_held_still = False
            else:
                raise error

    def fetch(self, holder: Holder) -> Array:
        """Takes the lock itself, and waits without it."""
        with self.lock:
            if self.recording:
                raise InvalidError("step: cannot fetch an array, since it is only being recorded")
            value = holder._value
            place = self.evaluate(value)
        result, address = self.dispatcher.pool.array(value.shape, value.dtype)
        order = _native.Job(_ORDER_BYTES, None, address, device_input=place.pointer())
        if error := self._wait_for(lib.fftd_submit_copy, order, result, place):
            raise error
        return result

    @contextlib.contextmanager
    def repeating(self, count: int) -> Iterator[None]:
        """Records the block's jobs, runs them `count` times, and waits."""
        # The block may change their inputs, and so must not have them as steps.
        self._evaluate_unasked(self._pending_values())
        recording = self.recording = Recording()
        try:
            yield
            self.recording = None
            if recording.orders:
                order = joined(recording.orders, count)
                if error := self._wait_for(lib.fftd_submit_steps, order):
                    raise error
        except BaseException:
            self.recording = None
            for allocation in recording.temporaries:
                allocation.is_void = True
            raise

    def _pending_values(self) -> list[Value]:
        """Oldest first."""
        kept, values = [], []
        for ref in self._pending:
            if (holder := ref()) is not None and not holder._value.place:
                kept.append(ref)
                values.append(holder._value)
        self._pending = kept
        return values

    def _evaluate_unasked(self, values: list[Value]) -> None:
        """A value whose inputs are gone for good fails when it is used, and not here."""
        for value in values:
            if any(place.allocation.is_void for place in value.inputs()):
                continue
            try:
                self.evaluate(value)
            except Error as error:
                if error.code != "array_lost":
                    raise

    def _temporary(self, shape: Shape, dtype: np.dtype[Any]) -> Place:
        allocation = self._allocate(shape, dtype)
        if self.recording:
            self.recording.temporaries.add(allocation)
        return Place(allocation)

    def _allocate(self, shape: Shape, dtype: np.dtype[Any]) -> Allocation:
        return self._memory.reuse(shape, dtype) or self._create(shape, dtype)

    def _create(self, shape: Shape, dtype: np.dtype[Any]) -> Allocation:
        """Work on a new daemon starts here, so this is where an old one's spares are dropped."""
        allocation = self._memory.create(shape, dtype)
        try:
            if self._probe:
                self._submit(order_for(_ZERO, self._probe))
                return allocation
        except Error as error:
            if error.code != "array_lost":
                raise
        self._memory.forget_all(but=allocation)
        self._probe = Place(self._memory.create(_ZERO.shape, _ZERO.dtype))
        return allocation

    def _submit(self, order: _native.Steps) -> None:
        try:
            self.dispatcher.link.call(lib.fftd_submit_steps, order, None)
        except Error as error:
            if error.code == "array_lost":
                self._memory.forget_all()
            raise

    def _send(self, value: Value, output: Place) -> None:
        order = order_for(value, output)
        if self.recording:
            self.recording.add(order, value, output)
        else:
            if self._jobs - self._jobs_at_wait >= _MOST_JOBS_AHEAD and self._probe:
                self._wait_for(lib.fftd_submit_steps, joined([order_for(_ZERO, self._probe)], 1))
            self._submit(order)
        self._jobs += 1

    def _wait_for(self, submit: Callable[..., int], order: Any, *memory: object) -> Error | None:
        link, job, jobs = self.dispatcher.link, Job(*memory), self._jobs
        order.flags = _native.NO_WAIT
        try:
            self.dispatcher.jobs.run(job, submit, link.get().pointer, order)
        except Error as error:
            if error.code != "array_lost":
                raise
            job.error = error
        self._jobs_at_wait = jobs
        return job.error
