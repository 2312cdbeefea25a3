"""The package's own threads: for copies, for calls that block, and in the background.

Only locks and queues that are written in C are used. Ctrl-C can leave the others locked for good.
"""

import _thread
import contextlib
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

import numpy as np

from ._spec import Array

T = TypeVar("T")

# Waits are cut into slices, since a signal that another thread takes ends none of them.
WAIT_SLICE_S = 0.05
# Less is copied sooner than a thread wakes.
_LEAST_BYTES_PER_THREAD = 1 << 20
# Memory is saturated by then.
_MOST_COPY_THREADS = 8


def start(target: Callable[[], object]) -> bool:
    """False if no thread can be had, as while Python exits."""
    try:
        _thread.start_new_thread(target, ())
    except RuntimeError:
        return False
    return True


def interruptibly(call: Callable[[], T]) -> T:
    """Lets Ctrl-C end the wait for a call that no signal interrupts. The call itself goes on."""
    if threading.get_ident() != threading.main_thread().ident:
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    pending, is_abandoned = [call], False
    done = threading.Lock()
    done.acquire()

    def work() -> None:
        try:
            # Popped, so that this thread holds nothing of the call's once the caller goes on.
            results.append(pending.pop()())
        except BaseException as error:
            errors.append(error)
        if is_abandoned:
            results.clear()
        done.release()

    if not start(work):
        return call()
    try:
        while not done.acquire(timeout=WAIT_SLICE_S):
            pass
    except BaseException:
        # The traceback keeps this frame, which must not keep a connection that nobody got.
        is_abandoned = True
        results.clear()
        raise
    if errors:
        raise errors.pop()
    return results.pop()


class _Part:
    """A share of a copy, done by whichever thread comes first."""

    def __init__(self, target: Array, source: Array) -> None:
        self._views: tuple[Array, Array] | None = (target, source)
        self._lock = threading.Lock()

    def complete(self) -> None:
        with self._lock:
            if self._views:
                np.copyto(*self._views, casting="same_kind")
            self._views = None

    def withdraw(self) -> None:
        with self._lock:
            self._views = None


class _Copiers:
    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._parts: SimpleQueue[_Part] = SimpleQueue()
        self._count = 0

    def offer(self, parts: list[_Part]) -> None:
        while self._count < len(parts) and start(self._serve):
            self._count += 1
        for part in parts[: self._count]:
            self._parts.put(part)

    def _serve(self) -> None:
        while True:
            # The caller then does the part, and meets the error itself.
            with contextlib.suppress(Exception):
                self._parts.get().complete()


copiers = _Copiers()


def copy(target: Array, source: Array) -> None:
    """Copies, converting as needed. Even after Ctrl-C, no thread writes once this is over."""
    count = max(target.nbytes, source.nbytes) // _LEAST_BYTES_PER_THREAD
    if count > 1:
        count = min(count, _MOST_COPY_THREADS, len(os.sched_getaffinity(0)))
    if count <= 1:
        np.copyto(target, source, casting="same_kind")
        return
    if source.flags.c_contiguous and target.flags.c_contiguous:
        target, source = target.reshape(-1), source.reshape(-1)
    # The outermost axis that divides evenly enough gives each thread long runs.
    sizes = target.shape
    axis = next((i for i, size in enumerate(sizes) if size >= 4 * count), sizes.index(max(sizes)))
    cuts = [
        (slice(None),) * axis + (slice(sizes[axis] * i // count, sizes[axis] * (i + 1) // count),)
        for i in range(count)
    ]
    parts = [_Part(target[cut], source[cut]) for cut in cuts]
    try:
        copiers.offer(parts[:-1])
        for part in reversed(parts):
            part.complete()
    finally:
        for part in parts:
            part.withdraw()
