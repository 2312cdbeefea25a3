"""The helpers of scipy.fft, with its signatures whichever NumPy is installed."""

import bisect
import contextlib
import functools
import operator
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ._fft_arguments import check_execution
from ._spec import Array

_LONGEST = (1 << 64) // 11  # SciPy's bound, which keeps its own search from overflowing
_this_thread = threading.local()


def _frequencies(name: str, n: int, d: float, xp: Any, device: Any) -> Any:
    options = {} if device is None else {"device": device}
    return getattr((xp or np).fft, name)(n, d=d, **options)


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequencies of fft's bins, for samples that are `d` apart. See scipy.fft.fftfreq."""
    return _frequencies("fftfreq", n, d, xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequencies of rfft's bins, for samples that are `d` apart. See scipy.fft.rfftfreq."""
    return _frequencies("rfftfreq", n, d, xp, device)


def fftshift(x: ArrayLike, axes: int | Sequence[int] | None = None) -> Array:
    """Moves bin 0 to the middle. See scipy.fft.fftshift."""
    return np.fft.fftshift(x, axes)


def ifftshift(x: ArrayLike, axes: int | Sequence[int] | None = None) -> Array:
    """Undoes fftshift. See scipy.fft.ifftshift."""
    return np.fft.ifftshift(x, axes)


@functools.cache
def _smooth_lengths(bits: int, is_real: bool) -> list[int]:
    """All up to 2^bits that have only the prime factors of SciPy's fast kernels, in order."""
    lengths = [1]
    for prime in (2, 3, 5) if is_real else (2, 3, 5, 7, 11):
        # The loop goes on through what it appends, which gives the prime's higher powers.
        for length in lengths:
            if length * prime <= 1 << bits:
                lengths.append(length * prime)
    return [0, *sorted(lengths)]


def _lengths_around(target: int, is_real: bool) -> list[int]:
    if target < 0:
        raise ValueError(f"Target length must be positive, not {target}")
    if target > _LONGEST:
        raise ValueError(f"Target length is too large to perform an FFT: {target}")
    return _smooth_lengths(target.bit_length(), bool(is_real))


def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The least fast length from `target` up. See scipy.fft.next_fast_len."""
    length = operator.index(target)
    lengths = _lengths_around(length, real)
    return lengths[bisect.bisect_left(lengths, length)]


def prev_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The greatest fast length up to `target`. See scipy.fft.prev_fast_len."""
    length = operator.index(target)
    lengths = _lengths_around(length, real)
    return lengths[bisect.bisect_right(lengths, length) - 1]


def get_workers() -> int:
    """What set_workers() has set for this thread, else 1. The daemon makes no use of it."""
    return getattr(_this_thread, "workers", 1)


@contextlib.contextmanager
def set_workers(workers: int) -> Iterator[None]:
    """Sets what get_workers() gives within the block. See scipy.fft.set_workers."""
    count, before = operator.index(workers), get_workers()
    check_execution(count, None)
    _this_thread.workers = count if count > 0 else count + 1 + (os.cpu_count() or 1)
    try:
        yield
    finally:
        _this_thread.workers = before
