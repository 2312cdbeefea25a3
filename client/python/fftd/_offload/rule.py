"""Starts the rule for choosing, which is in client/offload/, and prints its report at exit."""

import atexit
import os
import sys

from .. import _core

_mode: int | None = None
_reported_in = 0  # a process id


def start() -> int:
    """Reads FFTD_OFFLOAD and FFTD_REPORT, forgets all that was learnt, and gives the mode."""
    global _mode  # noqa: PLW0603
    chosen, reports, problem = _core.offload_read_environment()
    if problem:
        raise ValueError(problem)
    _core.offload_start(chosen, reports)
    if reports:
        atexit.register(_report)
        os.register_at_fork(after_in_child=_report_when_worker_ends)
        _report_when_worker_ends()
    _mode = chosen
    return chosen


def mode() -> int:
    """The first call starts the rule."""
    return start() if _mode is None else _mode


def _report() -> None:
    global _reported_in  # noqa: PLW0603
    if _reported_in != os.getpid():
        _reported_in = os.getpid()
        _core.offload_report()


def _report_when_worker_ends() -> None:
    """multiprocessing's forked workers skip atexit, and start by clearing their finalizers."""
    if util := sys.modules.get("multiprocessing.util"):

        def finalize(_: object = None) -> None:
            util.Finalize(None, _report, exitpriority=-1000)

        util.register_after_fork(_report, finalize)
        if sys.modules["multiprocessing"].parent_process():
            finalize()
