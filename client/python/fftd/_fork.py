"""A fork gives the child private copies of the shared arrays, and no connection."""

import os
import weakref
from typing import Protocol

from . import _pool
from ._slab import Slab, detach_results, every_slab


class Connected(Protocol):
    def _forget_parent(self) -> None: ...


_watched: weakref.WeakSet[Connected] = weakref.WeakSet()
_slabs: list[Slab] = []


def watch(connected: Connected) -> None:
    with _pool.lock:
        _watched.add(connected)


def _before() -> None:
    _pool.lock.acquire()
    _snapshot_all()


def _snapshot_all() -> None:
    try:
        _slabs[:] = every_slab
        detach_results(_slabs)
        for slab in _slabs:
            slab.take_snapshot()
    except KeyboardInterrupt:
        # Python forks whatever a hook raises.
        _snapshot_all()
        raise


def _after_in_parent() -> None:
    _slabs.clear()
    _pool.lock.release()


def _after_in_child() -> None:
    for slab in _slabs:
        slab.become_private()
    _after_in_parent()
    for connected in list(_watched):
        connected._forget_parent()


os.register_at_fork(
    before=_before, after_in_parent=_after_in_parent, after_in_child=_after_in_child
)
