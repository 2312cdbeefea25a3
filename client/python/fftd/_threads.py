"""The package's own threads: for calls that block, and in the background.

Only locks and queues that are written in C are used. Ctrl-C can leave the others locked for good.
"""

import _thread
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Waits are cut into slices, since a signal that another thread takes ends none of them.
WAIT_SLICE_S = 0.05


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
