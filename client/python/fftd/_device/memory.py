"""A connection's device memory. Making a buffer is a round trip, so unused ones are kept a while.

Jobs run in order, so a buffer can be reused while earlier jobs on it are unfinished.
"""

import math
import threading
import time
import weakref
from collections import deque
from ctypes import c_int64, c_uint64
from typing import Any

import numpy as np

from .. import _spec, _threads
from .._errors import Error, check
from .._link import Handle, WeakLink
from .._native import lib
from .._spec import Shape
from .layout import Layout, contiguous

_MOST_SPARES = 64
# Spares may take this much, or twice what is in use if that is more.
_SPARE_BYTES = 256 << 20
_SPARE_LIFE_S = 10.0
_SWEEP_S = 0.25
_MOST_VIEWS = 256


def stored(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype


def _sizes(shape: Shape) -> Any:
    """The library has no arrays without dimensions."""
    return (c_uint64 * max(len(shape), 1))(*shape or (1,))


class Buffer:
    """An fftd_device_array, with the views that were made of it."""

    __slots__ = ("bytes", "generation", "kind", "last_used", "layout", "link", "views", "whole")

    def __init__(self, link: WeakLink, shape: Shape, dtype: np.dtype[Any], generation: int) -> None:
        self.link, self.kind, self.generation = link, (shape, dtype), generation
        self.bytes = math.prod(shape) * dtype.itemsize
        self.layout, self.last_used = contiguous(shape), 0.0
        self.views: dict[Layout, Handle] = {}
        whole = self.whole = Handle(link, lib.fftd_device_destroy)
        sizes = _sizes(shape)
        arguments = _spec.dtype_number(stored(dtype)), len(sizes), sizes
        _threads.interruptibly(lambda: link.call(lib.fftd_device_create, *arguments, whole.pointer))

    def view(self, layout: Layout) -> Handle:
        if layout == self.layout:
            return self.whole
        view = self.views.get(layout)
        if view is None:
            view, sizes = Handle(self.link, lib.fftd_device_destroy), _sizes(layout.shape)
            strides = (c_int64 * len(sizes))(*layout.strides)
            arguments = self.whole.pointer, layout.offset, len(sizes), sizes, strides, view.pointer
            link = self.link.get()  # the buffer is valid only while this is open
            try:
                check(lib.fftd_device_view(*arguments))
            finally:
                del link
            if len(self.views) == _MOST_VIEWS:
                del self.views[next(iter(self.views))]
            self.views[layout] = view
        return view


class Allocation:
    """One use of a buffer, which is spare again once this object has gone."""

    __slots__ = ("__weakref__", "buffer", "has_views", "is_void")
    buffer: Buffer
    has_views: bool
    is_void: bool  # the recorded steps that were to fill it never ran


class _Claim(weakref.ref[Allocation]):
    __slots__ = ("buffer",)
    buffer: Buffer


class Memory:
    """The caller holds `lock`."""

    def __init__(self, link: WeakLink, lock: threading.RLock) -> None:
        self._link, self._lock = link, lock
        self._claims: dict[_Claim, None] = {}  # oldest first
        # An allocation's end appends here from C. A finalizer in Python would swallow Ctrl-C.
        self._ended: deque[_Claim] = deque()
        self._spares: dict[tuple[Shape, np.dtype[Any]], list[Buffer]] = {}
        self._generation = 0
        self._is_swept = False

    def reuse(self, shape: Shape, dtype: np.dtype[Any]) -> Allocation | None:
        """With any contents, if there is such a spare."""
        self._collect()
        spares = self._spares.get((shape, dtype))
        return self._claim(spares.pop()) if spares else None

    def create(self, shape: Shape, dtype: np.dtype[Any]) -> Allocation:
        """Of zeros."""
        try:
            buffer = Buffer(self._link, shape, dtype, self._generation)
        except Error as error:
            if error.code not in ("limit", "no_memory"):
                raise
            self.trim(0)
            buffer = Buffer(self._link, shape, dtype, self._generation)
        allocation = self._claim(buffer)
        self.trim()
        self._is_swept = self._is_swept or _threads.start(self._sweep)
        return allocation

    def forget_all(self, but: Allocation | None = None) -> None:
        """After a restart of the daemon: no buffer made so far is reused."""
        self._generation += 1
        self._spares = {}
        if but:
            but.buffer.generation = self._generation

    def trim(self, most: int = _MOST_SPARES) -> None:
        """Frees the spares that are old or too many."""
        self._collect()
        room = max(_SPARE_BYTES, 2 * sum(claim.buffer.bytes for claim in self._claims))
        oldest = time.monotonic() - _SPARE_LIFE_S
        every = [buffer for spares in self._spares.values() for buffer in spares]
        kept: dict[tuple[Shape, np.dtype[Any]], list[Buffer]] = {}
        for buffer in sorted(every, key=lambda buffer: -buffer.last_used)[:most]:
            if buffer.bytes <= room and buffer.last_used > oldest:
                room -= buffer.bytes
                kept.setdefault(buffer.kind, []).insert(0, buffer)
        self._spares = kept

    def _claim(self, buffer: Buffer) -> Allocation:
        allocation = Allocation()
        allocation.buffer, allocation.has_views, allocation.is_void = buffer, False, False
        claim = _Claim(allocation, self._ended.append)
        claim.buffer = buffer
        self._claims[claim] = None
        return allocation

    def _collect(self) -> None:
        while self._ended:
            claim = self._ended.popleft()
            self._claims.pop(claim, None)
            buffer = claim.buffer
            if buffer.generation == self._generation:
                buffer.last_used = time.monotonic()
                self._spares.setdefault(buffer.kind, []).append(buffer)

    def _sweep(self) -> None:
        """Gives spare memory back even if the program never calls again."""
        while True:
            time.sleep(_SWEEP_S)
            with self._lock:
                self.trim()
                if self._link.peek() is None or not (self._claims or self._spares):
                    self._is_swept = False
                    return
