"""One shared buffer, the arrays that are cut from it, and what a fork does to it."""

import bisect
import contextlib
import ctypes
import enum
import mmap
import os
import time
import weakref
from collections.abc import Iterable
from typing import Any

from ._native import libc

_MREMAP_TO_ADDRESS = 3  # MREMAP_MAYMOVE | MREMAP_FIXED
_MAP_FAILED = ctypes.c_void_p(-1).value
_READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
_COMPARED_BYTES = 256 << 10


class Use(enum.Enum):
    RESULTS = enum.auto()  # and other arrays that may as well be ordinary
    EMPTY = enum.auto()  # the arrays of fftd.empty(), which stay shared
    LOAN = enum.auto()  # an operand of one job, which is too large for the socket


class Block:
    """The base of an array and of all its views. Its end frees the range."""

    __slots__ = ("__array_interface__", "__weakref__", "address", "slab")
    __array_interface__: dict[str, Any]
    address: int
    slab: "Slab"


class Lease(weakref.ref[Block]):
    """What is known of a block after its end."""

    __slots__ = ("address", "size", "slab_address")
    address: int
    size: int
    slab_address: int


class Slab:
    """The pool's lock guards it. Steps are ordered so that Ctrl-C between two can only leak."""

    def __init__(self, address: int, size: int, use: Use, stale_ranges: dict[int, int]) -> None:
        self.address, self.size, self.use = address, size, use
        self._stale_ranges = stale_ranges
        self.holes = [(address, size)]
        self.leases: dict[int, Lease] = {}
        self.last_used = time.monotonic()
        self.is_mapped = True  # until fftd_free() takes the mapping back
        self.is_private = False
        self._snapshot = 0
        every_slab.add(self)

    def __del__(self, unmap: Any = libc.munmap) -> None:
        for address in (self.address if self.is_mapped else 0, self._snapshot):
            if address:
                unmap(address, self.size)

    def take(self, size: int) -> int:
        """The address of a free range, or 0."""
        for index, (address, room) in enumerate(self.holes):
            if room > size:
                self.holes[index] = (address + size, room - size)
                return address
            if room == size:
                del self.holes[index]
                return address
        return 0

    def give_back(self, address: int, size: int) -> None:
        del self.leases[address]
        holes, end = self.holes, address + size
        if self._snapshot:
            self._drop_snapshot(address, end)
        first = last = bisect.bisect(holes, (address, 0))
        if last < len(holes) and holes[last][0] == end:
            end += holes[last][1]
            last += 1
        if first and sum(holes[first - 1]) == address:
            first -= 1
            address = holes[first][0]
        holes[first:last] = [(address, end - address)]
        self.last_used = time.monotonic()

    def _drop_snapshot(self, start: int, end: int) -> None:
        start += -start % mmap.PAGESIZE
        end -= end % mmap.PAGESIZE
        if start < end:
            libc.madvise(self._snapshot + start - self.address, end - start, mmap.MADV_DONTNEED)

    def _used_ranges(self) -> list[tuple[int, int]]:
        ranges: list[tuple[int, int]] = []
        for address, lease in sorted(self.leases.items()):
            if lease() is not None:
                start = ranges.pop()[0] if ranges and ranges[-1][1] == address else address
                ranges.append((start, address + lease.size))
        return ranges

    def has_arrays(self) -> bool:
        return any(lease() is not None for lease in self.leases.values())

    def detach(self, descriptor: int) -> None:
        """Maps the buffer's pages copy-on-write, which a fork then shares as it does ordinary ones.

        Nothing is copied, so no thread's write can be lost. The daemon no longer sees this
        process's writes, so the range is stale to the library, and takes no new arrays. The result
        of a job in flight still shows, since nobody here writes to its pages.
        """
        self._stale_ranges[self.address] = self.size
        view = libc.mmap(None, self.size, _READ_WRITE, mmap.MAP_PRIVATE, descriptor, 0)
        if view != _MAP_FAILED:
            self.is_private = self._replace_by(view)
            if not self.is_private:
                libc.munmap(view, self.size)

    def _replace_by(self, mapping: int) -> bool:
        moved = libc.mremap(mapping, self.size, self.size, _MREMAP_TO_ADDRESS, self.address)
        return bool(moved != _MAP_FAILED)

    def take_snapshot(self) -> None:
        """Before a fork, brings a private copy of the live arrays up to date.

        This is for a buffer that stays shared: a private mapping would show the parent's later
        writes. The copy is kept, and written only where it differs, so that children share it.
        """
        ranges = [] if self.is_private else self._used_ranges()
        if ranges and not self._snapshot:
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
            made = libc.mmap(None, self.size, _READ_WRITE, flags, -1, 0)
            self._snapshot = 0 if made == _MAP_FAILED else made
        shift = self._snapshot - self.address
        for start, end in ranges if self._snapshot else []:
            for address in range(start, end, _COMPARED_BYTES):
                size = min(_COMPARED_BYTES, end - address)
                if libc.memcmp(address + shift, address, size):
                    ctypes.memmove(address + shift, address, size)

    def become_private(self) -> None:
        """In the child, puts the snapshot in the place of the shared memory."""
        if self.is_private or not self.is_mapped:
            return
        if not self.has_arrays():
            self.is_mapped = False
            libc.munmap(self.address, self.size)
            return
        snapshot, self._snapshot, self.is_private = self._snapshot, 0, True
        if not snapshot or not self._replace_by(snapshot):
            # To go on would let the two processes overwrite each other's arrays.
            os.write(2, b"fftd: no memory for the child's copy of the shared arrays\n")
            os._exit(1)


def detach_results(slabs: Iterable[Slab]) -> None:
    """The library has each buffer's descriptor, which is found by its inode."""
    wanted = {
        slab.address: slab
        for slab in slabs
        if slab.use is Use.RESULTS and slab.is_mapped and not slab.is_private and slab.has_arrays()
    }
    if not wanted:
        return
    # Whatever this misses gets a snapshot.
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        rows = (line.split() for line in maps if b"/memfd:fftd" in line)
        by_inode = {int(row[4]): wanted.get(int(row[0].split(b"-")[0], 16)) for row in rows}
        for name in os.listdir("/proc/self/fd"):
            with contextlib.suppress(OSError):
                path = f"/proc/self/fd/{name}"
                is_buffer = os.readlink(path).startswith("/memfd:fftd")
                # Closing some other file would drop the program's locks on it.
                if is_buffer and by_inode.get(os.stat(path).st_ino):
                    _detach_through_copy(int(name), by_inode)


def _detach_through_copy(theirs: int, by_inode: dict[int, Slab | None]) -> None:
    """Another thread may close their descriptor, and get its number for another file."""
    descriptor = os.dup(theirs)
    try:
        if slab := by_inode.pop(os.fstat(descriptor).st_ino, None):
            slab.detach(descriptor)
    finally:
        os.close(descriptor)


# Those of closed clients too, whose arrays live on.
every_slab: weakref.WeakSet[Slab] = weakref.WeakSet()
