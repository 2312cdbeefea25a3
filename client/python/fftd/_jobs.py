"""Jobs in flight. Each keeps its memory from reuse until its outcome has come."""

import contextlib
import threading
import traceback
from collections.abc import Callable
from ctypes import c_uint64, sizeof
from queue import Empty, SimpleQueue
from typing import Any

from . import _native, _pool, _threads
from ._errors import Error, latest_error
from ._link import Link, WeakLink
from ._native import lib

_SLICE_MS = int(_threads.WAIT_SLICE_S * 1000)
_OUTCOME_BYTES = sizeof(_native.Outcome)


class Job:
    """The library itself writes `id` and `outcome`, so they are true wherever Ctrl-C strikes."""

    __slots__ = ("error", "has_ended", "id", "is_future", "memory", "on_end", "outcome")

    def __init__(self, *memory: object) -> None:
        self.memory = memory
        self.id = c_uint64()
        self.outcome = _native.Outcome(_OUTCOME_BYTES)
        self.error: Error | None = None
        self.has_ended = self.is_future = False
        self.on_end: Callable[[Error | None], None] | None = None


class Jobs:
    """A caller waits for its own job. A thread collects those that nobody waits for."""

    def __init__(self, link: WeakLink) -> None:
        self._link = link
        self._lock = threading.RLock()
        self._waiters: set[SimpleQueue[None]] = set()
        self._unattended: set[Job] = set()
        self._collector: int | None = None

    def run(self, job: Job, send: Any, target: object, order: Any, settle: bool = False) -> None:
        """Sends the job and waits. With `settle`, Ctrl-C waits until its memory is at rest."""
        link, outcome = self._link.get(), job.outcome
        try:
            self._send(link.jobs, job, send, target, order)
            while not job.has_ended:
                code = lib.fftd_wait(link.pointer, job.id, _SLICE_MS, outcome)
                if outcome.id:
                    job.error = latest_error(code) if code else None
                    self._end(link.jobs, job)
                elif code == _native.INVALID:  # the collector took the outcome
                    self._await(lambda: job.has_ended)
                elif code != _native.TIMEOUT:
                    raise latest_error(code)
        except BaseException:
            if self._abandon(link, job) and settle:
                self._await(lambda: job.has_ended)
            raise
        finally:
            del link  # a traceback must not keep it open

    def start(self, job: Job, send: Any, target: object, order: Any) -> None:
        """Sends a job whose `on_end` takes the outcome."""
        link = self._link.get()
        try:
            self._send(link.jobs, job, send, target, order)
            job.is_future = True
            self._leave(job)
        except BaseException:
            self._abandon(link, job)
            raise
        finally:
            del link

    def cancel(self, job_id: int) -> None:
        if link := self._link.peek():
            lib.fftd_cancel(link.pointer, job_id)

    def drain(self) -> None:
        """Waits for the futures. A job that Ctrl-C abandoned keeps the link open by itself."""
        if threading.get_ident() != self._collector:
            self._await(lambda: not any(job.is_future for job in self._unattended))

    def _send(self, jobs: dict[int, Any], job: Job, send: Any, target: object, order: Any) -> None:
        order.context = id(job)
        jobs[id(job)] = job
        if code := send(target, order, job.id):
            raise latest_error(code)

    def _end(self, jobs: dict[int, Any], job: Job) -> None:
        # Waits out a fork, whose snapshot may be older than this result.
        with _pool.lock:
            job.memory = ()
            job.has_ended = True
            jobs.pop(id(job), None)

    def _abandon(self, link: Link, job: Job) -> bool:
        """True if the daemon may still use the job's memory."""
        if not job.id.value or job.outcome.id:
            link.jobs.pop(id(job), None)
            return False
        lib.fftd_cancel(link.pointer, job.id)
        self._leave(job)
        return True

    def _await(self, condition: Callable[[], bool]) -> None:
        bell: SimpleQueue[None] = SimpleQueue()
        try:
            while True:
                with self._lock:
                    if condition():
                        return
                    self._waiters.add(bell)
                with contextlib.suppress(Empty):
                    bell.get(timeout=_threads.WAIT_SLICE_S)
        finally:
            with self._lock:
                self._waiters.discard(bell)

    def _leave(self, job: Job) -> None:
        with self._lock:
            if not job.has_ended:
                self._unattended.add(job)
            if self._collector or not self._unattended:
                return
            links = [self._link.get()]
            if _threads.start(lambda: self._collect(links)):
                return
        self._collect(links)

    def _collect(self, links: list[Link]) -> None:
        # The thread appoints itself, since Ctrl-C may stop the one that starts it half-way.
        with self._lock:
            if self._collector or not self._unattended:
                links.clear()
                return
            self._collector = threading.get_ident()
        while links:
            job = self._take_outcome(links[0])
            with self._lock:
                self._unattended.discard(job)
                if not self._unattended:
                    # First, so that a close() that waits for this finds the link free.
                    links.clear()
                    self._collector = None
                while self._waiters:
                    self._waiters.pop().put(None)

    def _take_outcome(self, link: Link) -> Job | None:
        outcome = _native.Outcome(_OUTCOME_BYTES)
        code = lib.fftd_wait(link.pointer, _native.ANY_JOB, _SLICE_MS, outcome)
        job: Job | None = link.jobs.get(outcome.context)
        if job:
            job.error = latest_error(code) if code else None
            job.outcome = outcome
            self._end(link.jobs, job)
            on_end, job.on_end = job.on_end, None
            try:
                if on_end:
                    on_end(job.error)
            except BaseException:  # such as a callback's SystemExit; other futures still wait
                traceback.print_exc()
        return job
