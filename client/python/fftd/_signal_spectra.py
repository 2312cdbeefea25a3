"""welch, spectrogram and stft."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._signal_samples import Samples, check_choice, read_samples
from ._signal_segments import Detrend, read_segments
from ._signal_window import Window
from ._spec import Array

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
    detrend: Detrend = "constant",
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
    check_choice("average", average, "mean", "median")
    if samples.raw.size == 0:
        return np.empty(samples.shape), np.empty(samples.shape)
    segments = read_segments(
        samples, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    )
    return segments.frequencies(), segments.average_power(samples, average)


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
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
    check_choice("mode", mode, *_FORMS)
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
    detrend: Detrend = False,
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
    check_choice("scaling", scaling, "spectrum", "psd")
    check_choice("boundary", boundary, *_EXTENSIONS, "zeros", None)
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
