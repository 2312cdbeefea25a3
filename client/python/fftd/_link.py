"""The life of a connection, and of what libfftd makes with it."""

import ctypes
import json
import os
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any

from . import _native
from ._errors import Error, InvalidError, check
from ._native import lib, libc
from ._slab import Slab


class Link:
    """An fftd_client, closed when the last reference goes. So no call can outlive it."""

    def __init__(self, options: _native.Options) -> None:
        self.pointer = c_void_p()
        self.pid = os.getpid()
        address = options.address or os.environb.get(b"FFTD_ADDRESS", b"")
        self.is_tcp = address.startswith(b"tcp://")
        # The memory that the library may touch, held until after the close.
        self.slabs: dict[int, Slab] = {}
        self.jobs: dict[int, Any] = {}
        check(lib.fftd_connect_with(options, self.pointer))
        self.address = self.pointer.value or 0

    def __del__(self, close: Any = lib.fftd_close, getpid: Callable[[], int] = os.getpid) -> None:
        # A child leaves it: the fork has closed its descriptors.
        if self.pid == getpid():
            close(self.pointer)


class WeakLink:
    """Reaches a link without keeping it open."""

    def __init__(self, link: Link) -> None:
        self.peek: Callable[[], Link | None] = weakref.ref(link)
        self._is_inherited = False

    def leave_to_parent(self) -> None:
        self.peek, self._is_inherited = lambda: None, True

    def get(self) -> Link:
        link = self.peek()
        if link is None:
            if self._is_inherited:
                raise Error("this was begun before the fork, and belongs to the parent", "forked")
            raise InvalidError("the client is closed")
        return link

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls a function of libfftd's that takes the client first, and raises its error."""
        link = self.get()
        try:
            check(function(link.pointer, *arguments))
        finally:
            del link  # a traceback must not keep it open

    def status(self) -> dict[str, Any]:
        text = c_void_p()
        try:
            self.call(lib.fftd_status, text)
            status: dict[str, Any] = json.loads(ctypes.string_at(text))
            return status
        finally:
            libc.free(text)


class Handle:
    """A plan, array or stream, destroyed with its last reference unless the link went first."""

    def __init__(self, link: WeakLink, destroy: Callable[[c_void_p], None]) -> None:
        self.pointer = c_void_p()
        self._link, self._destroy = link, destroy

    def __del__(self) -> None:
        link = self._link.peek()
        if link is not None:
            self._destroy(self.pointer)
