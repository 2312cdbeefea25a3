"""A connection's shared memory: arrays are cut from a few large buffers, which are reused."""

import math
import os
import resource
import threading
import time
from collections import deque
from ctypes import c_void_p
from typing import Any

import numpy as np

from . import _threads
from ._errors import Error, check
from ._link import WeakLink
from ._native import lib
from ._slab import Block, Lease, Slab
from ._spec import Array, Shape

MIB = 1 << 20
_ALIGNMENT = 256
_FIRST_SLAB = 2 * MIB
_MOST_GROWTH = 512 * MIB
_SPARE_LIFE_S = 10.0
_SWEEP_S = 0.25
_REFUSAL_LIFE_S = 1.0
_NO_ROOM = {"limit", "too_large", "no_memory"}

# One for all pools, since a fork must hold them all still.
lock = threading.RLock()
_is_locked_here = lock._is_owned  # type: ignore[attr-defined]


def default_spare_bytes() -> int:
    return min(4096 * MIB, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 16)


def _largest_slab_for(size: int) -> int:
    """A small array that lives long must not keep a huge buffer alive."""
    return max(32 * MIB, 16 * size)


def _most_slabs() -> int:
    """Each holds a descriptor, and the program needs some of its own."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 1024 if limit < 0 else min(1024, limit // 4)


class Pool:
    def __init__(self, link: WeakLink, spare_bytes: int) -> None:
        self._link = link
        self._spare_bytes = spare_bytes
        self._slabs: list[Slab] = []  # smallest first; replaced, never changed
        # An array's end appends here from C. Python code in a finalizer could run in the middle of
        # anything, and would swallow Ctrl-C.
        self._ended: deque[Lease] = deque()
        self._is_swept = False
        self._refused_size, self._refused_until = 0, 0.0

    def close(self) -> None:
        """Each buffer then lives only as long as its arrays and the link."""
        with lock:
            self._slabs = []

    def holds(self, address: int) -> bool:
        return any(0 <= address - slab.address < slab.size for slab in self._slabs)

    def array(self, shape: Shape, dtype: np.dtype[Any], must: bool = False) -> tuple[Array, int]:
        """A new array and its address. Unless it `must` be shared, it is ordinary if need be."""
        size = -(-math.prod(shape) * dtype.itemsize // _ALIGNMENT) * _ALIGNMENT
        # A signal handler or a finalizer that has interrupted a pool must leave it alone.
        may_share = size and not _is_locked_here()
        block = (self._cut(size) or self._grow(size, must)) if may_share else None
        if block is None:
            array = np.empty(shape, dtype)
            return array, array.ctypes.data
        block.__array_interface__ = {
            "shape": shape,
            "typestr": dtype.str,
            "data": (block.address, False),
            "version": 3,
        }
        return np.asarray(block), block.address

    def _cut(self, size: int, fresh: Slab | None = None) -> Block | None:
        with lock:
            if self._ended:
                self._collect()
            if fresh:
                self._slabs = sorted([*self._slabs, fresh], key=lambda slab: slab.size)
                self._start_sweeping()
            largest = _largest_slab_for(size)
            for slab in [fresh] if fresh else self._slabs:
                if size <= slab.size <= largest and (address := slab.take(size)):
                    block = Block()
                    block.slab, block.address = slab, address
                    lease = Lease(block, self._ended.append)
                    lease.address, lease.size, lease.slab_address = address, size, slab.address
                    slab.leases[address] = lease
                    return block
        return None

    def _collect(self) -> None:
        link = self._link.peek()
        while link and self._ended:
            lease = self._ended.popleft()
            link.slabs[lease.slab_address].give_back(lease.address, lease.size)

    def _grow(self, size: int, must: bool) -> Block | None:
        if not must and size >= self._refused_size and time.monotonic() < self._refused_until:
            return None
        try:
            return _threads.interruptibly(lambda: self._cut(size, self._make_room(size)))
        except Error as error:
            if must or error.code not in _NO_ROOM:
                raise
        # Asking is slow, since the memory is made before the daemon refuses it.
        self._refused_size, self._refused_until = size, time.monotonic() + _REFUSAL_LIFE_S
        return None

    def _make_room(self, size: int) -> Slab:
        self._trim(self._spare_bytes)
        total = sum(slab.size for slab in self._slabs)
        roomy = min(max(total // 2, _FIRST_SLAB), _largest_slab_for(size), _MOST_GROWTH)
        if roomy >= 2 * size:
            try:
                return self._make_slab(roomy // size * size)
            except Error as error:
                if error.code not in _NO_ROOM:
                    raise
        size = max(size, _FIRST_SLAB // 16)
        try:
            return self._make_slab(size)
        except Error as error:
            if error.code != "limit" or not self._trim(0):
                raise
        return self._make_slab(size)

    def _make_slab(self, size: int) -> Slab:
        if len(self._slabs) >= _most_slabs():
            raise Error(
                f"{len(self._slabs)} shared buffers are in use, each with a file descriptor: "
                "free some arrays, or raise `ulimit -n`",
                "limit",
            )
        if size >= 1 << 63:
            raise Error(f"{size} bytes are more than this machine's memory", "too_large")
        link, memory = self._link.get(), c_void_p()
        try:
            check(lib.fftd_alloc(link.pointer, size, memory))
            check(lib.fftd_keep(link.pointer, memory))
            with lock:
                slab = Slab(memory.value or 0, size)
                link.slabs[slab.address] = slab
        finally:
            del link  # a traceback must not keep it open
        return slab

    def _trim(self, most_bytes: int) -> bool:
        """Frees the empty buffers that are old or too many. True if there were any."""
        link = self._link.peek()
        if link is None:
            return False
        with lock:
            self._collect()
            spare = [slab for slab in self._slabs if not slab.leases]
            oldest = time.monotonic() - _SPARE_LIFE_S
            freed = []
            for slab in sorted(spare, key=lambda slab: -slab.last_used):
                if slab.size <= most_bytes and slab.last_used > oldest:
                    most_bytes -= slab.size
                else:
                    freed.append(slab)
            self._slabs = [slab for slab in self._slabs if slab not in freed]
            for slab in freed:
                slab.is_mapped = False
                del link.slabs[slab.address]
        for slab in freed:
            lib.fftd_free(link.pointer, slab.address)
            self._refused_until = 0
        return bool(freed)

    def _start_sweeping(self) -> None:
        # One small buffer is not worth a thread.
        total = sum(slab.size for slab in self._slabs)
        if not self._is_swept and total > min(_FIRST_SLAB, self._spare_bytes):
            self._is_swept = _threads.start(self._sweep)

    def _sweep(self) -> None:
        """Gives spare memory back even if the program never calls again."""
        while True:
            time.sleep(_SWEEP_S)
            self._trim(self._spare_bytes)
            with lock:
                if self._link.peek() is None:
                    self._slabs = []
                if not self._slabs:
                    self._is_swept = False
                    return
