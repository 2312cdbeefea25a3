"""Cached plans, and the filters, windows and tunings that stay with the daemon."""

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from ctypes import c_uint64
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native, _spec, _stored, _threads
from ._errors import Error, InvalidError
from ._jobs import Job, Jobs
from ._link import Handle, WeakLink
from ._native import lib
from ._spec import Array, Shape

_MOST_PLANS = 64
_MOST_WARM_CALLS = 4 * _MOST_PLANS
# An ordinary filter or window up to this size is recognised by its contents, and sent only once.
_MOST_RECOGNISED_BYTES = 256 << 10
_INTS = {int}
_PLAIN = (int, float, str, bool, type(None))

_serials = itertools.count()


class Resident:
    """A filter, a bank of them, a window or a tuning that stays with the daemon while this lives.

    It keeps a copy of the samples, so it also serves another client or a forked child.
    """

    __module__ = "fftd"

    def __init__(self, array: ArrayLike, *, iq: bool = False) -> None:
        given, dtype = _spec.samples(array)
        self._name, shape = _spec.describe(dtype, given.shape, iq)
        if len(shape) > _native.MAX_AXES + 1 or 0 in shape:
            raise InvalidError(f"a filter or window has 1 to 4 sizes above 0, and not {shape}")
        self.shape, self.dtype = shape, dtype
        self._samples = np.array(given, dtype, order="C")
        self._serial = next(_serials)

    def __repr__(self) -> str:
        return f"<fftd.Resident {self._name} {'x'.join(map(str, self.shape))}>"

    def __reduce__(self) -> tuple[Callable[[Array], "Resident"], tuple[Array]]:
        return partial(Resident, iq=self._samples.shape != self.shape), (self._samples,)


class Plan(Handle):
    """For device arrays it has only the spec, which each step takes along."""

    spec: _native.Spec
    shape: Shape
    dtype: np.dtype[Any]

    def check_fits(self, out: Any) -> None:
        if out.shape != self.shape or out.dtype != self.dtype:
            raise InvalidError(
                f"out: is {out.dtype} {out.shape}, but the result is {self.dtype} {self.shape}"
            )


class WarmCall(NamedTuple):
    """All that the extension needs to repeat a call. core/warm_call.c has the same order."""

    plan: Plan
    plan_address: int
    make_result: Callable[[], Array]
    peek_link: Callable[[], object]
    client_address: int
    in_flight: dict[int, Job]
    stale_ranges: dict[int, int]
    job_type: type[Job]
    jobs: Jobs


class FilterType(NamedTuple):
    """Stands for a filter that each job brings."""

    name: str
    shape: Shape


class _Serial(NamedTuple):
    number: int


class _Uncached(Exception):
    pass


def _key_of(value: Any) -> object:
    """Tells apart values that are equal but of types that are not equally valid, like 2 and 2.0."""
    kind = type(value)
    if kind in _PLAIN or isinstance(value, np.generic):
        return kind, value
    if kind in (tuple, list) and len(value) <= _native.MAX_RANK:
        return tuple(value if {*map(type, value)} == _INTS else map(_key_of, value))
    if kind is Resident:
        return _Serial(value._serial)
    if kind is FilterType:
        return value
    array = _spec.on_host(value)
    if array.nbytes > _MOST_RECOGNISED_BYTES or array.dtype.hasobject:
        raise _Uncached
    return array.dtype, array.shape, array.tobytes()


def _as_resident(key: str, array: Any) -> Resident:
    try:
        resident = array if isinstance(array, Resident) else Resident(array)
    except (TypeError, InvalidError) as cause:
        raise type(cause)(f"{key}: {cause}") from None
    if key == "tuning" and (resident._name != "f64" or len(resident.shape) != 1):
        raise InvalidError(f"tuning: must be a list of real frequencies, and not {resident}")
    return resident


def _in_precision(keys: Mapping[str, Any], name: str) -> dict[str, Any]:
    from ._precision import with_converted_arrays  # which needs this module's classes

    return with_converted_arrays(keys, name)


def _forget_resident(cache: "weakref.ref[Plans]", serial: int) -> None:
    if plans := cache():
        plans.forget_resident(serial)


class Plans:
    """Needs no lock: each step on a table is atomic, and a race only makes something twice."""

    def __init__(self, link: WeakLink) -> None:
        self._link = link
        self._plans: OrderedDict[tuple[object, ...], Plan] = OrderedDict()
        self._arrays: dict[int, Handle] = {}
        # By _core.call_key(). They keep their plans, so all go when any plan is dropped.
        self.warm_calls: dict[bytes, WarmCall] = {}

    def get(
        self,
        transform: str,
        dtype: np.dtype[Any],
        shape: Shape,
        iq: bool,
        keys: Mapping[str, Any],
        on_device: bool = False,
    ) -> Plan:
        def make() -> Plan:
            spec = self.spec(transform, *_stored.describe(dtype, shape, iq, keys), keys)
            plan = Plan(self._link, lib.fftd_plan_destroy)
            plan.shape, plan.dtype = _spec.result_of(spec)
            if on_device:
                plan.spec = spec
            else:
                self.create(plan, lib.fftd_plan_create, spec)
            return plan

        try:
            key = (transform, dtype, shape, iq, on_device, *keys, *map(_key_of, keys.values()))
        except _Uncached:
            return make()
        try:
            self._plans.move_to_end(key)
            return self._plans[key]
        except KeyError:
            pass
        plan = self._plans[key] = make()
        for old in list(self._plans)[:-_MOST_PLANS]:
            self._plans.pop(old, None)
            self.warm_calls.clear()
        return plan

    def keep_warm(self, key: bytes, call: WarmCall) -> None:
        if len(self.warm_calls) >= _MOST_WARM_CALLS:
            self.warm_calls.clear()
        self.warm_calls[key] = call

    def clear(self) -> None:
        self._plans.clear()
        self.warm_calls.clear()
        self._arrays.clear()

    def forget_resident(self, serial: int) -> None:
        self._arrays.pop(serial, None)
        for key in list(self._plans):
            if any(type(part) is _Serial and part.number == serial for part in key):
                self._plans.pop(key, None)

    def _was_refused(self, array: Handle) -> bool:
        """As an upload that nobody waited for may have been."""
        link = self._link.peek()
        return bool(link) and lib.fftd_array_ready(array.pointer, 0) not in (0, _native.TIMEOUT)

    def upload(self, resident: Resident, wait: bool = True) -> Handle:
        handle = self._arrays.get(resident._serial)
        if handle is None or self._was_refused(handle):
            handle = Handle(self._link, lib.fftd_array_destroy)
            shape = (c_uint64 * len(resident.shape))(*resident.shape)
            samples = resident._samples.ctypes  # which keeps them alive
            dtype = _native.DTYPES[resident._name]
            arguments = dtype, len(shape), shape, samples, 0 if wait else _native.NO_WAIT
            self.create(handle, lib.fftd_array_create_with, *arguments, wait=wait)
            self._arrays[resident._serial] = handle
            finalizer = weakref.finalize(
                resident, _forget_resident, weakref.ref(self), resident._serial
            )
            finalizer.atexit = False
        return handle

    def replacements(self, arrays: Mapping[str, Any], name: str) -> dict[str, Handle]:
        """Starts to upload a stream's next filter or tuning. `name` is its samples' type."""
        given = _in_precision(arrays, name).items()
        return {key: self.upload(_as_resident(key, array), wait=False) for key, array in given}

    def create(
        self, handle: Handle, function: Callable[..., int], *arguments: object, wait: bool = True
    ) -> None:
        """Without `wait`, the `arguments` must tell libfftd not to block."""

        def call() -> None:
            self._link.call(function, *arguments, handle.pointer)

        if not wait:
            call()
            return
        try:
            _threads.interruptibly(call)
        except Error as error:
            if error.code != "limit" or not self._plans:
                raise
            self._plans.clear()
            self.warm_calls.clear()
            _threads.interruptibly(call)

    def spec(
        self, transform: str, name: str, shape: Shape, keys: Mapping[str, Any], wait: bool = True
    ) -> _native.Spec:
        _spec.check_names(keys)
        keys = _in_precision(keys, name)
        arrays = {"filter": keys.get("filter"), "tuning": keys.get("tuning")}
        if keys.get("window") is not None and not isinstance(keys["window"], str):
            arrays["weights"], keys["window"] = keys["window"], "own"
        residents = {
            member: _as_resident("window" if member == "weights" else member, array)
            for member, array in arrays.items()
            if array is not None and not (member == "filter" and isinstance(array, FilterType))
        }
        if own := residents.get("filter"):
            keys.update(filter_shape=own.shape, filter_dtype=own._name)
        elif isinstance(brought := arrays["filter"], FilterType):
            keys.update(filter_shape=brought.shape, filter_dtype=brought.name)
        elif transform in ("convolve", "correlate"):
            raise InvalidError(f"filter: {transform} needs one")
        if tuning := residents.get("tuning"):
            keys["tunings"] = tuning.shape[0]
        spec = _spec.parse(transform, name, shape, keys)
        # The spec keeps its arrays alive.
        spec.arrays = {member: self.upload(each, wait) for member, each in residents.items()}
        for member, handle in spec.arrays.items():
            setattr(spec, member, handle.pointer)
        return spec
