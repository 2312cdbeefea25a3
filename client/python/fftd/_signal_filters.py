"""fftconvolve, oaconvolve, convolve and correlate."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._signal_convolve import (
    check_mode,
    check_one_covers_other,
    is_finite,
    read_axes,
    run_convolution,
)
from ._signal_samples import Samples, check_choice, needs_double, read_samples
from ._spec import Array, OnDevice, anywhere

# While the product of two norms is below this, a double-precision FFT errs by less than a half.
_EXACT_BELOW = 2.0**48


def _read_second(first: Samples, in2: ArrayLike) -> Array:
    second = read_samples("in2", in2, False, None, 1.0).raw
    if len(first.shape) != second.ndim:
        raise ValueError(
            "in1 and in2 should have the same dimensionality, "
            f"but their shapes are {first.shape} and {second.shape}"
        )
    return second


def fftconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    axes: int | Sequence[int] | None = None,
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """The convolution along `axes`, broadcast over the others: `scipy.signal.fftconvolve`."""
    first = read_samples("in1", in1, iq, offset, gain)
    second = _read_second(first, in2)
    check_mode(mode)
    if first.raw.size == 0 or second.size == 0:
        return np.empty(0)
    is_double = any(
        each.kind in "biu" or needs_double(each) for each in (first.dtype, second.dtype)
    )
    result = run_convolution(first, second, mode, read_axes(axes, second.ndim), is_double)
    return result if result.ndim else result[()]


def oaconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    axes: int | Sequence[int] | None = None,
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """`scipy.signal.oaconvolve`. It is fftconvolve(), since the daemon chooses its own blocks."""
    return fftconvolve(in1, in2, mode, axes, iq=iq, offset=offset, gain=gain)


def correlate(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    method: str = "auto",
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """The cross-correlation along all axes, always by FFT: `scipy.signal.correlate`."""
    first = read_samples("in1", in1, iq, offset, gain)
    second = _read_second(first, in2)
    mirrored = anywhere(np.flip(second.conj() if second.dtype.kind == "c" else second))
    return _in_common_type("correlation", first, mirrored, mode, method)


def convolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    method: str = "auto",
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """The convolution along all axes, always by FFT: `scipy.signal.convolve`."""
    first = read_samples("in1", in1, iq, offset, gain)
    return _in_common_type("convolution", first, _read_second(first, in2), mode, method)


def _in_common_type(what: str, first: Samples, second: Array, mode: str, method: str) -> Array:
    """Convolves along all axes. Unlike fftconvolve, it gives integers for integers."""
    check_mode(mode)
    if method == "direct":
        raise NotImplementedError(f"method='direct': fftd computes a {what} only by FFT")
    check_choice("method", method, "auto", "fft")
    if first.raw.size == 0 or second.size == 0:
        raise ValueError("in1 and in2 cannot be empty")
    axes = list(range(second.ndim))
    if mode == "valid":
        check_one_covers_other(first.shape, second.shape, axes)

    dtype = np.result_type(first.dtype, second.dtype)
    is_whole = dtype.kind in "biu"
    is_on_device = isinstance(first.raw, OnDevice) or isinstance(second, OnDevice)
    if is_whole and is_on_device:
        raise TypeError(f"the {what} of integers is not supported for device arrays")
    if is_whole and method == "auto":
        bound = np.linalg.norm(first.raw.astype(float)) * np.linalg.norm(second.astype(float))
        if bound >= _EXACT_BELOW:
            raise NotImplementedError(
                "these integers are too large for an exact result by FFT; "
                "convert them to floats, or pass method='fft'"
            )
    result = run_convolution(first, second, mode, axes, is_whole or needs_double(dtype))
    if is_whole and result.dtype.kind == "f":
        # By way of the widest integers, so that narrow ones wrap as they do in a direct sum.
        result = np.rint(result).astype(dtype if dtype.itemsize == 8 else np.int64)
    elif not is_on_device and not is_finite(result, first.shape, second.shape, axes):
        message = "Use of fft convolution on input with NAN or inf results in NAN or inf output"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    result = result.astype(dtype, copy=False)
    return result if result.ndim else result[()]
