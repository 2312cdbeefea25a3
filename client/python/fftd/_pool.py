"""A connection's shared memory: arrays are cut from buffers, which are reused."""

import math
import mmap
import os
import resource
import threading
import time
from collections import deque
from collections.abc import Callable
from ctypes import c_void_p
from functools import partial
from typing import Any

import numpy as np

from . import _core, _threads
from ._errors import Error, check
from ._link import WeakLink
from ._native import lib
from ._quota import Quota
from ._slab import Block, Lease, Slab, Use, detach_results
from ._spec import Array, Shape

MIB = 1 << 20
_ALIGNMENT = 256
# Up to this, the library's copy costs less than the pool's bookkeeping.
_SMALL_BYTES = 64 << 10
_SIZES_PER_DOUBLING = 8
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


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _room_for(size: int, use: Use) -> int:
    """Results share no page, for Slab.detach(). Those of nearly one size share their buffers."""
    if use is not Use.RESULTS:
        return _round_up(size, _ALIGNMENT)
    if 2 * size <= _FIRST_SLAB:
        return _round_up(size, mmap.PAGESIZE)
    return _round_up(size, (1 << size.bit_length() - 1) // _SIZES_PER_DOUBLING)


def _largest_slab_for(size: int, use: Use) -> int:
    """A small array that lives long must not keep a huge buffer alive."""
    if use is Use.EMPTY:
        return max(32 * MIB, 16 * size)
    return _FIRST_SLAB if 2 * size <= _FIRST_SLAB else size


def _most_slabs() -> int:
    """Each holds a descriptor, and the program needs some of its own."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 1024 if limit < 0 else min(1024, limit // 4)


def _total(slabs: list[Slab], use: Use) -> int:
    return sum(slab.size for slab in slabs if slab.use is use)


class Pool:
    def __init__(self, link: WeakLink, spare_bytes: int, is_pinned: bool) -> None:
        self._link = link
        self._spare_bytes = spare_bytes
        self._quota = Quota(link, is_pinned)
        self._slabs: list[Slab] = []  # smallest first; replaced, never changed
        # An array's end appends here from C. Python code in a finalizer could run in the middle of
        # anything, and would swallow Ctrl-C.
        self._ended: deque[Lease] = deque()
        self._is_swept = False
        self._refused_size, self._refused_until = 0, 0.0
        # The size of each detached buffer, by its address.
        self.stale_ranges: dict[int, int] = {}
        self.refusal: str | None = None  # of the latest loan

    def close(self) -> None:
        """Each buffer then lives only as long as its arrays and the link."""
        with lock:
            if self._link.peek():  # a later fork would find no descriptors
                detach_results(self._slabs)
            self._slabs = []

    def _slab_at(self, address: int) -> Slab | None:
        for slab in self._slabs:
            if 0 <= address - slab.address < slab.size:
                return slab
        return None

    def holds(self, address: int) -> bool:
        return self._slab_at(address) is not None and not self.is_stale(address)

    def is_stale(self, address: int) -> bool:
        """Whether the library would take this for shared memory, which it no longer is."""
        return any(0 <= address - start < size for start, size in list(self.stale_ranges.items()))

    def may_take_result(self, out: Array) -> bool:
        """False where a fork could make the daemon's writes go unseen: see Slab.detach()."""
        slab = self._slab_at(address := _core.address_of(out))
        is_view_of_result = slab and slab.use is Use.RESULTS and not isinstance(out.base, Block)
        return not (is_view_of_result or self.is_stale(address))

    def is_on_loan(self, address: int) -> bool:
        slab = self._slab_at(address)
        return slab is not None and slab.use is Use.LOAN

    def array(self, shape: Shape, dtype: np.dtype[Any], must: bool = False) -> tuple[Array, int]:
        """A new array and its address. Unless it `must` be shared, it is so within the quota."""
        array = self._make(shape, dtype, Use.EMPTY if must else Use.RESULTS)
        return array, _core.address_of(array)

    def maker(self, shape: Shape, dtype: np.dtype[Any]) -> Callable[[], Array]:
        """Makes arrays as array() does."""
        if math.prod(shape) * dtype.itemsize <= _SMALL_BYTES:
            return partial(np.empty, shape, dtype)
        return partial(self._make, shape, dtype, Use.RESULTS)

    def operand(self, shape: Shape, dtype: np.dtype[Any]) -> tuple[Array, int]:
        """Like array(), but on loan if the socket might not carry it. The caller keeps no loan."""
        array = self._make(shape, dtype, Use.RESULTS)
        if array.flags.owndata and self._quota.is_large_for_socket(array.nbytes):
            try:
                array, self.refusal = self._make(shape, dtype, Use.LOAN), None
            except Error as error:
                if error.code not in _NO_ROOM:
                    raise
                self.refusal = str(error)
        return array, _core.address_of(array)

    def _make(self, shape: Shape, dtype: np.dtype[Any], use: Use) -> Array:
        size = math.prod(shape) * dtype.itemsize
        # A signal handler or a finalizer that has interrupted a pool must leave it alone.
        if size <= (_SMALL_BYTES if use is Use.RESULTS else 0) or _is_locked_here():
            return np.empty(shape, dtype)
        size = _room_for(size, use)
        block = self._cut(size, use) or self._grow(size, use)
        if block is None:
            return np.empty(shape, dtype)
        block.__array_interface__ = {
            "shape": shape,
            "typestr": dtype.str,
            "data": (block.address, False),
            "version": 3,
        }
        return np.asarray(block)

    def _cut(self, size: int, use: Use, fresh: Slab | None = None) -> Block | None:
        with lock:
            if self._ended:
                self._collect()
            if fresh:
                self._slabs = sorted([*self._slabs, fresh], key=lambda slab: slab.size)
                self._start_sweeping()
            largest = _largest_slab_for(size, use)
            for slab in [fresh] if fresh else self._slabs:
                if (
                    size <= slab.size <= largest
                    and slab.use is use
                    and slab.address not in self.stale_ranges
                    and (address := slab.take(size))
                ):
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

    def _grow(self, size: int, use: Use) -> Block | None:
        must = use is not Use.RESULTS
        if not must and size >= self._refused_size and time.monotonic() < self._refused_until:
            return None
        try:
            return _threads.interruptibly(lambda: self._cut(size, use, self._make_room(size, use)))
        except Error as error:
            if must or error.code not in _NO_ROOM:
                raise
        # Asking is slow.
        self._refused_size, self._refused_until = size, time.monotonic() + _REFUSAL_LIFE_S
        return None

    def _make_room(self, size: int, use: Use) -> Slab:
        self._trim(self._spare_bytes)
        if use is Use.RESULTS:
            return self._make_room_for_results(_largest_slab_for(size, use) // size * size)
        if use is Use.EMPTY:
            total = _total(self._slabs, use)
            roomy = min(max(total // 2, _FIRST_SLAB), _largest_slab_for(size, use), _MOST_GROWTH)
            if roomy >= 2 * size:
                try:
                    return self._make_slab(roomy // size * size, use)
                except Error as error:
                    if error.code not in _NO_ROOM:
                        raise
            size = max(size, _FIRST_SLAB // 16)
        try:
            return self._make_slab(size, use)
        except Error as error:
            if error.code != "limit" or not self._trim(0):
                raise
        return self._make_slab(size, use)

    def _make_room_for_results(self, size: int) -> Slab:
        def is_allowed() -> bool:
            count = sum(slab.use is Use.RESULTS for slab in self._slabs)
            held = _total(self._slabs, Use.RESULTS)
            return 2 * count < _most_slabs() and self._quota.allows_results(held, size)

        if not (is_allowed() or (self._quota.could_allow(size) and self._trim(0) and is_allowed())):
            raise Error("results have their share of the quota", "limit")
        return self._make_slab(size, Use.RESULTS)

    def _make_slab(self, size: int, use: Use) -> Slab:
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
                slab = Slab(memory.value or 0, size, use, self.stale_ranges)
                link.slabs[slab.address] = slab
        finally:
            del link  # a traceback must not keep it open
        return slab

    def _trim(self, most_bytes: int) -> bool:
        """Frees the empty buffers that are old, too many or unusable. True if there were any."""
        link = self._link.peek()
        if link is None:
            return False
        with lock:
            self._collect()
            spare = [slab for slab in self._slabs if not slab.leases]
            oldest = time.monotonic() - _SPARE_LIFE_S
            freed = []
            for slab in sorted(spare, key=lambda slab: -slab.last_used):
                is_reusable = slab.use is not Use.LOAN and slab.address not in self.stale_ranges
                if is_reusable and slab.size <= most_bytes and slab.last_used > oldest:
                    most_bytes -= slab.size
                else:
                    freed.append(slab)
            self._slabs = [slab for slab in self._slabs if slab not in freed]
            for slab in freed:
                slab.is_mapped = False
                del link.slabs[slab.address]
                self.stale_ranges.pop(slab.address, None)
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
