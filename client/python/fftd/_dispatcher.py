"""Takes a request to the daemon: finds its plan, places its samples, and delivers its result."""

import math
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from ctypes import sizeof
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core, _fork, _native, _spec, _stored
from ._errors import Error, InvalidError
from ._jobs import Job, Jobs
from ._link import Link, WeakLink
from ._native import lib
from ._plans import Plan, Plans, WarmCall
from ._pool import Pool
from ._spec import Array

_ORDER_BYTES = sizeof(_native.Job)
_MOST_DEADLINE_S = 1e9


class Request(NamedTuple):
    x: ArrayLike
    transform: str
    iq: bool
    out: Array | None
    priority: str
    deadline: float | None
    as_dtype: DTypeLike | None
    keys: Mapping[str, Any]


def priority_number(priority: str) -> int:
    try:
        return _native.PRIORITIES[priority]
    except KeyError:
        raise InvalidError(f"priority: {priority!r} is not one of normal, high, low") from None


def _deadline_us(deadline: float) -> int:
    if not deadline > 0:
        raise InvalidError(f"deadline: must be more than 0 seconds, not {deadline!r}")
    return math.ceil(min(deadline, _MOST_DEADLINE_S) * 1e6)


def _check_out(out: Array, plan: Plan) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out: must be a NumPy array, not {type(out).__name__}")
    plan.check_fits(out)
    if not out.flags.writeable:
        raise InvalidError("out: is read-only")


class Dispatcher:
    """What a Client holds in one process: the connection, with its pool, plans and jobs."""

    def __init__(self, link: Link, spare_bytes: int) -> None:
        self._open_link: Link | None = link
        self._is_tcp = link.is_tcp
        self.link = WeakLink(link)
        self.pool = Pool(self.link, spare_bytes, is_pinned=not link.is_tcp)
        self.plans = Plans(self.link)
        self.jobs = Jobs(self.link)
        _fork.watch(self)

    def _forget_parent(self) -> None:
        self.link.leave_to_parent()
        self.plans.warm_calls.clear()
        self.pool.close()
        self._open_link = None

    def close(self) -> None:
        self.jobs.drain()
        self.pool.close()
        self._open_link = None

    def place(self, array: Array, dtype: np.dtype[Any], is_held_still: bool) -> tuple[Array, int]:
        """The samples as the library reads them, and their address."""
        flags, pool = array.flags, self.pool
        if array.dtype == dtype and flags.c_contiguous and flags.aligned:
            address = _core.address_of(array)
            if pool.holds(address) or (is_held_still and not pool.is_stale(address)):
                return array, address
        return self.place_copy(array, dtype)

    def place_copy(self, array: Array, dtype: np.dtype[Any]) -> tuple[Array, int]:
        placed, address = self.pool.operand(array.shape, dtype)
        _copy(placed, array)
        # A fork may have come in between.
        return self.place_copy(placed, dtype) if self.pool.is_stale(address) else (placed, address)

    def may_be_too_large(self, error: Error | None) -> bool:
        """Whether the failure may be that of ordinary memory, which the pool would avoid."""
        return error is not None and error.code == "too_large" and not self._is_tcp

    def _may_write_to(self, out: Array, source: Array, is_held_still: bool) -> bool:
        if not (out.flags.carray and self.pool.may_take_result(out)):
            return False
        if not self._is_tcp and self.pool.holds(_core.address_of(out)):
            return True
        # A job that is sent again needs its input, of which a part of a result would be left.
        return (self._is_tcp or is_held_still) and not np.may_share_memory(out, source)

    def _prepare(
        self, request: Request, is_held_still: bool
    ) -> tuple[Plan, _native.Job, Job, Array, Array]:
        """The last two are where the job writes, and what the caller gets."""
        x, transform, iq, out, priority, deadline, as_dtype, keys = request
        order = _native.Job(_ORDER_BYTES, None, None, 0, _native.NO_WAIT)
        if priority != "normal":
            order.priority = priority_number(priority)
        if deadline is not None:
            order.deadline_us = _deadline_us(deadline)
        array, dtype = _stored.samples(x, as_dtype, keys)
        plan = self.plans.get(transform, dtype, array.shape, iq, keys)
        if out is not None:
            _check_out(out, plan)
        source, order.input = self.place(array, dtype, is_held_still)
        if out is not None and self._may_write_to(out, source, is_held_still):
            result, order.output = out, _core.address_of(out)
        elif out is None and is_held_still:
            result, order.output = self.pool.array(plan.shape, plan.dtype)
        else:
            result, order.output = self.pool.operand(plan.shape, plan.dtype)
        if out is None:
            is_on_loan = self.pool.is_on_loan(order.output)
            out = np.empty(plan.shape, plan.dtype) if is_on_loan else result
        return plan, order, Job(source, result), result, out

    def _judge(self, error: Error) -> Error:
        # A plan or an array that a new daemon refused would fail every later job.
        if error.code not in ("cancelled", "expired"):
            self.plans.clear()
        refusal = self.pool.refusal
        if refusal and self.may_be_too_large(error) and "max_inline_bytes" in str(error):
            return Error(
                f"the job is too large for the socket, and got no shared memory: {refusal}",
                error.code,
            )
        return error

    def run_warm(self, x: object, arguments: object) -> Array | None:
        """Repeats a call that keep_warm() knows. None means that it must take the long way."""
        try:
            return _core.run_warm(self.plans.warm_calls, x, arguments)
        except Error as error:
            if self.may_be_too_large(error):
                return None
            self._judge(error)
            raise

    def keep_warm(
        self, x: Any, arguments: object, transform: str, iq: bool, keys: Mapping[str, Any]
    ) -> None:
        """Notes that a call on an array like `x`, with these `arguments`, is just this job."""
        key, link = _core.call_key(x, arguments), self.link.peek()
        if key is None or link is None or not _spec.is_sample_type(x.dtype):
            return
        client, in_flight = link.address, link.jobs
        del link  # a traceback must not keep it open
        plan = self.plans.get(transform, x.dtype, x.shape, iq, keys)
        call = WarmCall(
            plan=plan,
            plan_address=plan.pointer.value or 0,
            make_result=self.pool.maker(plan.shape, plan.dtype),
            peek_link=self.link.peek,
            client_address=client,
            in_flight=in_flight,
            stale_ranges=self.pool.stale_ranges,
            job_type=Job,
            jobs=self.jobs,
        )
        self.plans.keep_warm(key, call)

    def run(self, request: Request) -> Array:
        x, transform, iq, out, priority, deadline, as_dtype, keys = request
        if not (out is None and deadline is None and as_dtype is None and priority == "normal"):
            return self._run(request, is_held_still=True)
        arguments = (transform, iq, keys)
        result = self.run_warm(x, arguments)
        if result is None:
            result = self._run(request, is_held_still=True)
            self.keep_warm(x, arguments, transform, iq, keys)
        return result

    def _run(self, request: Request, is_held_still: bool) -> Array:
        plan, order, job, result, out = self._prepare(request, is_held_still)
        self.jobs.run(job, lib.fftd_submit, plan.pointer, order, result is request.out)
        if is_held_still and self.may_be_too_large(job.error):
            del result, out
            return self._run(request, is_held_still=False)
        if job.error:
            raise self._judge(job.error)
        return _deliver(result, out)

    def submit(self, request: Request) -> Future[Array]:
        plan, order, job, result, out = self._prepare(request, is_held_still=False)
        future: Future[Array] = Future()
        # A future that could be cancelled would be done while the daemon still writes to `out`.
        is_running = result is request.out and future.set_running_or_notify_cancel()

        def finish(error: Error | None) -> None:
            if not (is_running or future.set_running_or_notify_cancel()):
                return
            if error:
                future.set_exception(self._judge(error))
                return
            try:
                future.set_result(_deliver(result, out))
            except Exception as failure:
                future.set_exception(failure)

        job.on_end = finish
        cancel, peek = self.jobs.cancel, weakref.ref(job)

        def on_done(done: Future[Array]) -> None:
            if done.cancelled() and (dropped := peek()):
                cancel(dropped.id)

        # Before the start: Ctrl-C in here can leave the future locked, which would hang finish().
        future.add_done_callback(on_done)
        self.jobs.start(job, lib.fftd_submit, plan.pointer, order)
        return future


def _copy(target: Array, source: Array) -> None:
    np.copyto(target, source, casting="same_kind")


def _deliver(result: Array, out: Array) -> Array:
    if result is not out:
        _copy(out, result)
    return out
