"""The package's own threads: for copies, for calls that block, and in the background."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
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

_copiers = ThreadPoolExecutor(_MOST_COPY_THREADS, "fftd-copy")


def renew_after_fork() -> None:
    global _copiers  # noqa: PLW0603
    _copiers = ThreadPoolExecutor(_MOST_COPY_THREADS, "fftd-copy")


def start(name: str, target: Callable[[], object]) -> bool:
    """False if no thread can be had, as while Python exits."""
    try:
        threading.Thread(target=target, name=name, daemon=True).start()
    except RuntimeError:
        return False
    return True


def interruptibly(call: Callable[[], T]) -> T:
    """Lets Ctrl-C end the wait for a call that no signal interrupts. The call itself goes on."""
    if threading.current_thread() is not threading.main_thread():
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    pending = [call]
    done = threading.Lock()
    done.acquire()

    def work() -> None:
        try:
            # Popped, so that this thread holds nothing of the call's once the caller goes on.
            results.append(pending.pop()())
        except BaseException as error:
            errors.append(error)
        done.release()

    if not start("fftd-call", work):
        return call()
    while not done.acquire(timeout=WAIT_SLICE_S):
        pass
    if errors:
        raise errors.pop()
    return results.pop()


def _copy_part(parts: list[tuple[Array, Array]]) -> None:
    np.copyto(*parts.pop(), casting="same_kind")


def copy(target: Array, source: Array) -> None:
    """Copies, converting as needed. After Ctrl-C the threads' views keep `target` from reuse."""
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
    helpers: list[Future[None]] = []
    for cut in cuts[1:]:
        try:
            helpers.append(_copiers.submit(_copy_part, [(target[cut], source[cut])]))
        except RuntimeError:  # Python is exiting
            _copy_part([(target[cut], source[cut])])
    _copy_part([(target[cuts[0]], source[cuts[0]])])
    for helper in helpers:
        helper.result()
