"""Reads the arguments of scipy.signal's functions.

SciPy's versions differ in what they refuse and warn about, so only plain arguments are taken.
"""

import math
import sys
from typing import Any

import numpy as np

from .. import _signal_spectra
from .._native import MAX_AXES
from .._signal_convolve import check_mode, check_one_covers_other, is_finite, read_axes
from .._signal_filters import fftconvolve
from .._signal_samples import Samples
from .._signal_segments import DEFAULT_SEGMENT, read_segments
from .._spec import Array
from .names import SPECTRA
from .work import Arguments, Run, Work

_CHOICES: dict[str, tuple[Any, ...]] = {
    "detrend": ("constant", "linear", False, None),
    "return_onesided": (True, False),
    "padded": (True, False),
    "average": ("mean", "median"),
    "boundary": ("zeros", "even", "odd", "constant", None),
    # Not the angles, which in a bin of rounding noise would differ by up to a whole turn.
    "mode": ("psd", "complex", "magnitude"),
}
_SEGMENT_KEYS = ("fs", "window", "nperseg", "noverlap", "nfft", "detrend", "return_onesided")


def _holds_samples(x: Any) -> bool:
    is_array = isinstance(x, np.ndarray) and x.ndim > 0 and x.size > 0
    return is_array and x.dtype.char in "bBhHiIlLqQfdFD"


def _is_count(value: object) -> bool:
    return value is None or (isinstance(value, int | np.integer) and int(value) >= 0)


def _is_one_of(value: object, choices: tuple[Any, ...]) -> bool:
    return any(type(value) is type(choice) and value == choice for choice in choices)


def _warns_of_complex(name: str) -> bool:
    version = tuple(map(int, sys.modules["scipy"].__version__.split(".")[:2]))
    return name != "welch" or version < (1, 17)


def _has_plain_window(x: Array, arguments: Arguments) -> bool:
    window, size = arguments["window"], arguments["nperseg"]
    if isinstance(window, np.ndarray):
        return window.dtype in (np.float64, np.result_type(x.real.dtype, np.float32))
    size = DEFAULT_SEGMENT if size is None else size
    # A Chebyshev window may warn.
    if size > x.shape[arguments["axis"]] or "cheb" in str(window) or type(window) is list:
        return False
    sys.modules["scipy.signal"].get_window(window, size)  # raises if this SciPy lacks it
    return True


def _read_spectra(name: str, arguments: Arguments) -> Work | None:
    x = arguments["x"]
    if not (
        _holds_samples(x)
        and isinstance(arguments["fs"], int | float | np.integer)
        and all(_is_count(arguments[key]) for key in ("nperseg", "noverlap", "nfft"))
        and all(_is_one_of(arguments[key], _CHOICES[key]) for key in _CHOICES if key in arguments)
        and _has_plain_window(x, arguments)
    ):
        return None
    if x.dtype.kind == "c" and arguments["return_onesided"] and _warns_of_complex(name):
        return None
    if arguments.get("boundary") == "odd" and x.dtype.kind in "iu":  # where SciPy's may wrap
        return None
    scaling = arguments["scaling"]
    if name == "stft":
        scaling = {"psd": "density", "spectrum": "spectrum"}[scaling]
    options = {key: arguments[key] for key in _SEGMENT_KEYS}
    segments = read_segments(
        Samples(x),
        **options,
        scaling=scaling,
        axis=arguments["axis"],
        overlap_divisor=8 if name == "spectrogram" else 2,
    )
    if segments.size < 2:
        return None
    function = getattr(_signal_spectra, name)
    first_bins = (slice(None),) * segments.axis + (0,)

    def compute(run: Run, arguments: Arguments) -> tuple[Array, ...] | None:
        from .jobs import running_on

        if arguments.get("average") == "median" and not np.isfinite(arguments["x"]).all():
            return None  # the result would not show it
        with running_on(run):
            result: tuple[Array, ...] = function(**arguments)
        # A bad sample spoils all bins of its segments.
        return result if np.isfinite(result[-1][first_bins]).all() else None

    length = x.shape[segments.axis]
    rows = x.size // length * (1 if name == "welch" else length // segments.hop)
    return Work(x.nbytes + rows * segments.nfft * x.itemsize, compute)


def _would_use_fft(first: Array, second: Array, arguments: Arguments) -> bool:
    """A direct sum is exact where an FFT is not, as in a stretch of zeros."""
    mode, method = arguments["mode"], arguments.get("method", "fft")
    if mode == "valid" and second.size > first.size:
        first, second = second, first
    if method == "auto":
        method = sys.modules["scipy.signal"].choose_conv_method(first, second, mode)
    return bool(method == "fft")


def _read_convolution(name: str, arguments: Arguments) -> Work | None:
    first, second, mode = arguments["in1"], arguments["in2"], arguments["mode"]
    if not (_holds_samples(first) and _holds_samples(second) and first.ndim == second.ndim):
        return None
    check_mode(mode)
    shapes, listed = (first.shape, second.shape), read_axes(arguments.get("axes"), first.ndim)
    axes = [a for a in range(first.ndim) if first.shape[a] > 1 and second.shape[a] > 1]
    # Each pair of channels would take a job.
    if not (0 < len(axes) <= MAX_AXES and set(axes) <= set(listed)):
        return None
    if mode == "valid":
        check_one_covers_other(*shapes, axes if name == "fftconvolve" else listed)
    if not _would_use_fft(first, second, arguments):
        return None
    dtype = np.result_type(first, second)
    has_integers = first.dtype.kind in "iu" or second.dtype.kind in "iu"

    def compute(run: Run, arguments: Arguments) -> Array | None:
        from .jobs import running_on

        first, second = arguments["in1"], arguments["in2"]
        if has_integers and not _would_use_fft(first, second, arguments):  # by their values
            return None
        if name == "correlate":
            second = np.flip(second.conj())
        with running_on(run):
            result = fftconvolve(np.asarray(first), np.asarray(second), mode, listed)
            if not is_finite(result, *shapes, axes):
                return None
            if name == "fftconvolve":
                return result
            return (np.rint(result) if dtype.kind in "iu" else result).astype(dtype, copy=False)

    points = math.prod(map(max, *shapes))
    return Work(first.nbytes + second.nbytes + points * dtype.itemsize, compute)


def read(name: str, arguments: Arguments) -> Work | None:
    """Declines a call by giving None, or by raising."""
    return (_read_spectra if name in SPECTRA else _read_convolution)(name, arguments)
