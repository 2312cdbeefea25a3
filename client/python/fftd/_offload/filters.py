"""Reads the arguments of scipy.signal's functions that filter."""

import math
import sys
from collections.abc import Callable

import numpy as np

from .._native import MAX_AXES
from .._signal_convolve import check_mode, check_one_covers_other, is_finite, read_axes
from .._signal_filters import fftconvolve
from .._signal_hilbert import hilbert
from .._signal_resample import plan_resampling, plan_upfirdn, read_ratio, resample_poly, upfirdn
from .._signal_samples import Samples, read_axis
from .._spec import Array
from .plain import holds_samples, is_count, is_known_window, is_one_of
from .work import Arguments, Run, Work

# An FFT's rounding stays below so many epsilons of the largest value.
_ROUNDING = 16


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
    if not (holds_samples(first) and holds_samples(second) and first.ndim == second.ndim):
        return None
    check_mode(mode)
    shapes, listed = (first.shape, second.shape), read_axes(arguments.get("axes"), first.ndim)
    axes = [a for a in listed if first.shape[a] > 1 and second.shape[a] > 1]
    if not 0 < len(axes) <= MAX_AXES:
        return None
    np.broadcast_shapes(*([n for a, n in enumerate(shape) if a not in axes] for shape in shapes))
    gives_floats = "method" not in arguments
    if mode == "valid":
        check_one_covers_other(*shapes, axes if gives_floats else listed)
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
            if gives_floats:
                return result
            return (np.rint(result) if dtype.kind in "iu" else result).astype(dtype, copy=False)

    points = math.prod(map(max, *shapes))
    return Work(first.nbytes + second.nbytes + points * dtype.itemsize, compute)


def _read_hilbert(_: str, arguments: Arguments) -> Work | None:
    x, length = arguments["x"], arguments["N"]
    if not (holds_samples(x) and x.dtype.kind != "c" and is_count(length) and length != 0):
        return None
    axis = read_axis(arguments["axis"], x.ndim)

    def compute(run: Run, arguments: Arguments) -> Array | None:
        from .jobs import running_on

        with running_on(run):
            result = hilbert(**arguments)
        # A bad sample spoils all of its row.
        return result if np.isfinite(result.take(0, axis)).all() else None

    points = x.size // x.shape[axis] * (length or x.shape[axis])
    return Work(x.nbytes + 2 * points * x.itemsize, compute)


def _is_above_rounding(result: Array, axis: int) -> bool:
    """False for a NaN, or three faint samples in a row: there SciPy's direct sum is more exact."""
    sizes = np.moveaxis(abs(result), axis, 0)
    floor = _ROUNDING * np.finfo(result.dtype).eps * sizes.max(0)
    faint = sizes <= floor
    return bool(np.isfinite(floor).all() and not (faint[:-2] & faint[1:-1] & faint[2:]).any())


def _read_resampling(name: str, arguments: Arguments) -> Work | None:
    """Takes only signals that are extended by zeros, which need no work on the host."""
    x, up, down = arguments["x"], arguments["up"], arguments["down"]
    given = "h" if name == "upfirdn" else "window"
    taps, mode = arguments[given], arguments.get("mode", arguments.get("padtype"))
    has_taps = isinstance(taps, np.ndarray)
    if not (
        holds_samples(x)
        and all(isinstance(factor, int | np.integer) for factor in (up, down))
        and is_one_of(mode, ("constant",))
        and is_one_of(arguments["cval"], (0, 0.0) if name == "upfirdn" else (0, 0.0, None))
        and (taps.dtype.char in "fdFD" if has_taps else is_known_window(taps, 41))
    ):
        return None
    axis = read_axis(arguments["axis"], x.ndim)
    if name == "upfirdn":
        function: Callable[..., Array] = upfirdn
        plan = plan_upfirdn(taps, x.shape[axis], up, down)
    elif up != down and x.dtype.kind in "fc":  # some versions round the taps to x's integers
        function = resample_poly
        plan = plan_resampling(Samples(x), axis, *read_ratio(up, down), taps)
    else:
        return None
    # Whole phases of a shorter filter give exact zeros.
    if not plan.is_one_plain_job or len(plan.taps) < 2 * plan.up:
        return None

    def compute(run: Run, arguments: Arguments) -> Array | None:
        from .jobs import running_on

        # Sums of whole numbers are exact in SciPy.
        if has_taps and (arguments[given] == arguments[given].round()).all():
            return None
        with running_on(run):
            result = function(**arguments)
            return result if _is_above_rounding(result, axis) else None

    return Work(x.nbytes + x.nbytes // x.shape[axis] * plan.outputs, compute)


_READERS = {
    "hilbert": _read_hilbert,
    "upfirdn": _read_resampling,
    "resample_poly": _read_resampling,
}


def read(name: str, arguments: Arguments) -> Work | None:
    return _READERS.get(name, _read_convolution)(name, arguments)
