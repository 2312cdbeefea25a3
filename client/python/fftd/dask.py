"""FFTs and spectra of Dask arrays. Each worker runs its chunks on its own node's daemon.

Everything is lazy, and the process that builds a graph needs no daemon. Arguments are those of
`fftd.fft` and `fftd.signal`; an option that cannot be spread raises NotImplementedError.
"""

import operator

import numpy as np
from numpy.typing import ArrayLike

try:
    import dask.array as da
except ImportError as error:
    raise ImportError("fftd.dask needs Dask: install the extra, fftd[dask]") from error

from ._dask_fft import check_samples, transform
from ._dask_recording import open_recording
from ._dask_rows import count_frames, mean_rows, read_signal
from ._fft_family import family
from ._signal_segments import read_segments
from ._signal_window import Window
from ._spec import Array

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "open_recording",
    "rfft",
    "rfft2",
    "rfftn",
    "waterfall",
    "welch",
]

fft, fft2, fftn = family(__name__, check_samples, transform, "fft")
ifft, ifft2, ifftn = family(__name__, check_samples, transform, "ifft")
rfft, rfft2, rfftn = family(__name__, check_samples, transform, "rfft")
irfft, irfft2, irfftn = family(__name__, check_samples, transform, "irfft")
hfft, hfft2, hfftn = family(__name__, check_samples, transform, "hfft")
ihfft, ihfft2, ihfftn = family(__name__, check_samples, transform, "ihfft")


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: str | bool | None = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> tuple[Array, da.Array]:
    """Frequencies, and the lazy mean power spectrum of the segments: `scipy.signal.welch`."""
    if average == "median":
        raise NotImplementedError("average='median' needs every segment in one place; use 'mean'")
    if average != "mean":
        raise ValueError(f"average must be 'mean', not {average!r}")
    raw, samples = read_signal(x, iq, offset, gain)
    segments = read_segments(
        samples, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    )
    row = mean_rows(raw, samples, segments, count_frames(samples, segments))
    return segments.frequencies(), row.squeeze(segments.axis)


def waterfall(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: str | bool | None = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    *,
    group: int = 1,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> tuple[Array, da.Array, da.Array]:
    """Frequencies, lazy times, and lazy rows that are each `welch` of `group` segments.

    Rows, then frequencies, take the place of `axis`. The last row may have fewer segments. A row's
    time is the middle of its samples.
    """
    group = operator.index(group)
    if group < 1:
        raise ValueError(f"group must be 1 or more segments, not {group}")
    raw, samples = read_signal(x, iq, offset, gain)
    segments = read_segments(
        samples, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    )
    frames = count_frames(samples, segments)
    group = min(group, frames)
    rows = mean_rows(raw, samples, segments, group)
    count, chunks = rows.shape[segments.axis], rows.chunks[segments.axis]
    first = da.arange(count, chunks=(chunks,), dtype=np.int64) * group
    last = da.minimum(first + group, frames) - 1
    times = ((first + last) * segments.hop + segments.size) / (2 * segments.fs)
    return segments.frequencies(), times, rows
