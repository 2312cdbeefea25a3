"""Jobs in flight. Each keeps its memory from reuse until its outcome has come."""

import contextlib
import threading
import traceback
from collections.abc import Callable
from ctypes import c_uint64
from queue import Empty, SimpleQueue
from typing import Any

from . import _core, _native, _pool, _threads
from ._errors import Error, latest_error
from ._link import Link, WeakLink
from ._native import lib


class Job(_core.Job):
    """Job(*memory). The defaults are the class's, since the extension also makes jobs."""

    error: Error | None = None
    has_ended = is_future = False
    on_end: Callable[[Error | None], None] | None = None

    @property
    def outcome(self) -> _native.Outcome:
        return _native.Outcome.from_buffer_copy(self.outcome_bytes)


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
        link = self._link.get()
        try:
            self._send(link.jobs, job, send, target, order)
            self._conclude(job, job.wait(link.address))
        except BaseException:
            if self.abandon(job) and settle:
                self._await(lambda: job.has_ended)
            raise
        finally:
            del link  # a traceback must not keep it open

    def send(self, job: Job, send: Any, target: object, order: Any) -> None:
        """The first half of run(). Whatever happens, the caller must wait() or abandon()."""
        link = self._link.get()
        try:
            self._send(link.jobs, job, send, target, order)
        finally:
            del link

    def wait(self, job: Job) -> None:
        link = self._link.get()
        try:
            if not job.has_ended:
                self._conclude(job, job.wait(link.address))
        finally:
            del link

    def succeed(self, job: Job, code: int) -> None:
        """For a job of the extension's whose submit or wait gave `code`: raises if it failed."""
        self._conclude(job, code)
        if job.error:
            raise job.error

    def _conclude(self, job: Job, code: int) -> None:
        if job.is_awaited:
            job.error = latest_error(code) if code else None
            self._end(self._link.get().jobs, job)
        elif job.id and code == _native.INVALID:  # the collector took the outcome
            self._await(lambda: job.has_ended)
        else:
            raise latest_error(code)

    def start(self, job: Job, send: Any, target: object, order: Any) -> None:
        """Sends a job whose `on_end` takes the outcome."""
        link = self._link.get()
        try:
            self._send(link.jobs, job, send, target, order)
            job.is_future = True
            self._leave(job)
        except BaseException:
            self.abandon(job)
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
        if code := send(target, order, c_uint64.from_address(job.id_address)):
            raise latest_error(code)

    def _end(self, jobs: dict[int, Any], job: Job) -> None:
        # Waits out a fork, whose snapshot may be older than this result.
        with _pool.lock:
            job.memory = ()
            job.has_ended = True
            jobs.pop(id(job), None)

    def abandon(self, job: Job) -> bool:
        """True if the daemon may still use the job's memory. The caller holds the link."""
        if job.id and not job.is_awaited:
            self.cancel(job.id)
            self._leave(job)
            return True
        self._link.get().jobs.pop(id(job), None)
        return False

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
        job: Job | None
        job, code = _core.collect(link.address, link.jobs)
        if job:
            job.error = latest_error(code) if code else None
            self._end(link.jobs, job)
            on_end, job.on_end = job.on_end, None
            try:
                if on_end:
                    on_end(job.error)
            except BaseException:  # such as a callback's SystemExit; other futures still wait
                traceback.print_exc()
        return job
