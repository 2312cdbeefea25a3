"""Five functions of `scipy.signal`, with its signatures and results, run by the daemon.

Each also takes `iq`, `offset` and `gain`, which apply to its first argument. With `iq=True` the
last axis holds I and Q, and is not counted by `axis` or `axes`. Each real number is read as
`(raw - offset) * gain`. `offset` defaults to the middle of the range for unsigned IQ, else to 0.

Given a device array, they give one, or raise TypeError for an option that needs the host.

An option that fftd lacks raises NotImplementedError.
"""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._signal_convolve import check_mode, check_one_covers_other, convolve, read_axes
from ._signal_samples import Samples, needs_double, read_samples
from ._signal_segments import read_segments
from ._signal_window import Window
from ._spec import Array, OnDevice, anywhere

__all__ = ["correlate", "fftconvolve", "spectrogram", "stft", "welch"]

_Detrend = str | Literal[False] | None

_FORMS = {
    "psd": "power",
    "complex": "plain",
    "magnitude": "magnitude",
    "angle": "plain",
    "phase": "plain",
}
_EXTENSIONS: dict[str, dict[str, Any]] = {
    "even": {"mode": "reflect"},
    "odd": {"mode": "reflect", "reflect_type": "odd"},
    "constant": {"mode": "edge"},
}
# While the product of two norms is below this, a double-precision FFT errs by less than a half.
_EXACT_BELOW = 2.0**48


def _check_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")


def _warn_if_two_sided(x: Samples, return_onesided: bool) -> None:
    if return_onesided and x.is_complex:
        warnings.warn("Input data is complex, switching to return_onesided=False", stacklevel=3)


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: _Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> tuple[Array, Array]:
    """Frequencies, and the average power spectrum of the segments: `scipy.signal.welch`."""
    samples = read_samples("x", x, iq, offset, gain)
    _check_choice("average", average, "mean", "median")
    if samples.raw.size == 0:
        return np.empty(samples.shape), np.empty(samples.shape)
    segments = read_segments(
        samples, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    )
    if average == "mean":
        return segments.frequencies(), segments.mean_power(samples)
    powers = segments.spectra(samples, "power")
    # The expected median of unit exponentials is a partial sum of the alternating harmonic series.
    terms = np.arange(1, (powers.shape[-1] - 1) // 2 * 2 + 2)
    bias = float((np.where(terms % 2, 1, -1) / terms).sum())
    return segments.frequencies(), np.median(powers, axis=-1, overwrite_input=True) / bias


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: _Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> tuple[Array, Array, Array]:
    """Frequencies, times, and the spectrum of each segment: `scipy.signal.spectrogram`."""
    samples = read_samples("x", x, iq, offset, gain)
    _check_choice("mode", mode, *_FORMS)
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    segments = read_segments(samples, *options, overlap_divisor=8)
    if samples.raw.size == 0:
        return np.empty(samples.shape), np.empty(samples.shape), np.empty(samples.shape)
    _warn_if_two_sided(samples, return_onesided)
    spectra = segments.spectra(samples, _FORMS[mode])
    if mode in ("angle", "phase"):
        spectra = np.angle(spectra)
    if mode == "phase":
        spectra = np.unwrap(spectra, axis=segments.axis)
    return segments.frequencies(), segments.times(samples.shape[segments.axis]), spectra


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: _Detrend = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> tuple[Array, Array, Array]:
    """Frequencies, times, and the short-time Fourier transform: `scipy.signal.stft`."""
    samples = read_samples("x", x, iq, offset, gain)
    _check_choice("scaling", scaling, "spectrum", "psd")
    _check_choice("boundary", boundary, *_EXTENSIONS, "zeros", None)
    if samples.raw.size == 0:
        return np.empty(samples.shape), np.empty(samples.shape), np.empty(samples.shape)
    scaling = "density" if scaling == "psd" else scaling
    segments = read_segments(
        samples, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    )
    _warn_if_two_sided(samples, return_onesided)

    edge = 0 if boundary is None else segments.size // 2
    length = samples.shape[segments.axis] + 2 * edge
    filling = (segments.size - length) % segments.hop % segments.size if padded else 0
    pad = edge, edge + filling
    if boundary is not None and boundary != "zeros":
        widths = [(edge, edge) if a == segments.axis else (0, 0) for a in range(len(samples.shape))]
        samples = Samples(np.pad(samples.values(), widths, **_EXTENSIONS[boundary]))
        pad = 0, filling
    times = segments.times(length + filling)
    if boundary is not None:
        times -= times[0]
    return segments.frequencies(), times, segments.spectra(samples, "plain", pad)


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
    result = convolve(first, second, mode, read_axes(axes, second.ndim), is_double)
    return result if result.ndim else result[()]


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
    check_mode(mode)
    if method == "direct":
        raise NotImplementedError("method='direct': fftd correlates only by FFT")
    _check_choice("method", method, "auto", "fft")
    if first.raw.size == 0 or second.size == 0:
        raise ValueError("in1 and in2 cannot be empty")
    axes = list(range(second.ndim))
    if mode == "valid":
        check_one_covers_other(first.shape, second.shape, axes)

    dtype = np.result_type(first.dtype, second.dtype)
    is_whole = dtype.kind in "biu"
    is_on_device = isinstance(first.raw, OnDevice) or isinstance(second, OnDevice)
    if is_whole and is_on_device:
        raise TypeError("the correlation of integers is not supported for device arrays")
    if is_whole and method == "auto":
        bound = np.linalg.norm(first.raw.astype(float)) * np.linalg.norm(second.astype(float))
        if bound >= _EXACT_BELOW:
            raise NotImplementedError(
                "these integers are too large for an exact result by FFT; "
                "convert them to floats, or pass method='fft'"
            )
    mirrored = anywhere(np.flip(second.conj() if second.dtype.kind == "c" else second))
    result = convolve(first, mirrored, mode, axes, is_whole or needs_double(dtype))
    if is_whole and result.dtype.kind == "f":
        # By way of the widest integers, so that narrow ones wrap as they do in a direct sum.
        result = np.rint(result).astype(dtype if dtype.itemsize == 8 else np.int64)
    elif not is_on_device and not np.isfinite(result).all():
        message = "Use of fft convolution on input with NAN or inf results in NAN or inf output"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    result = result.astype(dtype, copy=False)
    return result if result.ndim else result[()]
