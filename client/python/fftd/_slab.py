"""One shared buffer, the arrays that are cut from it, and its private copy for a forked child."""

import bisect
import ctypes
import mmap
import os
import time
import weakref
from typing import Any

from ._native import libc

_MREMAP_TO_ADDRESS = 3  # MREMAP_MAYMOVE | MREMAP_FIXED
_MAP_FAILED = ctypes.c_void_p(-1).value
_COMPARED_BYTES = 256 << 10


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

    def __init__(self, address: int, size: int) -> None:
        self.address, self.size = address, size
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

    def take_snapshot(self) -> None:
        """Before a fork, brings a private copy of the live arrays up to date.

        A private mapping of the memfd would not do: it shows the parent's later writes. The copy
        is kept, and written only where it differs, so that many children share its pages.
        """
        ranges = [] if self.is_private else self._used_ranges()
        if ranges and not self._snapshot:
            protection = mmap.PROT_READ | mmap.PROT_WRITE
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
            made = libc.mmap(None, self.size, protection, flags, -1, 0)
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
        if not any(lease() is not None for lease in self.leases.values()):
            self.is_mapped = False
            libc.munmap(self.address, self.size)
            return
        snapshot, self._snapshot, self.is_private = self._snapshot, 0, True
        size = self.size
        if not snapshot or (
            libc.mremap(snapshot, size, size, _MREMAP_TO_ADDRESS, self.address) == _MAP_FAILED
        ):
            # To go on would let the two processes overwrite each other's arrays.
            os.write(2, b"fftd: no memory for the child's copy of the shared arrays\n")
            os._exit(1)


# Those of closed clients too, whose arrays live on.
every_slab: weakref.WeakSet[Slab] = weakref.WeakSet()
