"""The spectra of a signal's segments: the job behind welch, csd, stft and their kin."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._native import MAX_RANK
from ._signal_samples import Samples, read_axis
from ._signal_window import Name, Window, read_window, window_keys
from ._spec import Array, OnDevice

DEFAULT_SEGMENT = 256
MOST_DIMENSIONS = MAX_RANK - 1  # the segments take one
TRENDS = {"constant": "constant", "c": "constant", "linear": "linear", "l": "linear"}

Detrend = str | Literal[False] | None


def median_of_segments(values: Array) -> Array:
    """Along the last axis, as an estimate of the mean. It overwrites `values`."""
    # The expected median of unit exponentials is a partial sum of the alternating harmonic series.
    terms = np.arange(1, (values.shape[-1] - 1) // 2 * 2 + 2)
    bias = float((np.where(terms % 2, 1, -1) / terms).sum())
    result: Array = np.median(values, axis=-1, overwrite_input=True) / bias
    return result


@dataclass(slots=True)
class Segments:
    """Checked arguments. `axis` is not negative."""

    axis: int
    window: Name | Array
    size: int
    hop: int
    nfft: int
    trend: str | None
    is_one_sided: bool
    scaling: str
    fs: float

    def frequencies(self) -> Array:
        bins = np.fft.rfftfreq if self.is_one_sided else np.fft.fftfreq
        return bins(self.nfft, 1 / self.fs)

    def times(self, length: int) -> Array:
        """Of the segments' middles."""
        return (np.arange(0, length - self.size + 1, self.hop) + self.size / 2) / self.fs

    def spectra(self, x: Samples, form: str, pad: tuple[int, int] = (0, 0)) -> Array:
        """Frequency takes the place of the axis, and time comes last."""
        return np.moveaxis(self._run(x, form, pad), self.axis, -1)

    def mean_power(self, x: Samples, group: int | None = None) -> Array:
        """With `group`, a dimension of rows goes in front of the frequencies."""
        return self._run(x, "power", (0, 0), reduce="mean", group=group)

    def average_power(self, x: Samples, average: str) -> Array:
        if average == "mean":
            return self.mean_power(x)
        return median_of_segments(self.spectra(x, "power"))

    def mean_products(self, x: Samples) -> Array:
        """Of the pairs of channels along axis 0."""
        return self._run(x, "cross", (0, 0), reduce="mean")

    def _run(self, x: Samples, form: str, pad: tuple[int, int], **keys: Any) -> Array:
        """`form` is the spec's, or "cross"."""
        axis, hop, is_double = self.axis, self.hop, x.is_double
        crossed = int(form == "cross")  # the dimensions in front that must stay apart
        keys |= {"cross": True} if crossed else {"form": form}
        is_squared = form in ("power", "cross")
        before, after = x.shape[crossed:axis], x.shape[axis + 1 :]
        has_many_axes = len(x.shape) > MOST_DIMENSIONS
        if has_many_axes:
            x = x.reshape((*x.shape[:crossed], math.prod(before), x.shape[axis], math.prod(after)))
            axis = crossed + 1
        if self.trend == "linear":
            x, hop = self._without_lines(x, axis, pad), self.size
        elif any(pad):
            keys["pad"] = pad
        if self.trend == "constant":
            keys["remove_mean"] = True
        if self.scaling == "density":
            keys["scale"] = 1 / (self.fs if is_squared else math.sqrt(self.fs))
        if self.is_one_sided and is_squared:
            keys["one_sided"] = True
        keys |= window_keys(self.window, self.size, self.scaling, is_double)
        keys |= {"axes": (axis,), "frame": self.size, "hop": hop, "lengths": (self.nfft,)}
        result = x.run("rfft" if self.is_one_sided else "fft", is_double, **keys)
        if not has_many_axes:
            return result
        return result.reshape(result.shape[:crossed] + before + result.shape[axis:-1] + after)

    def _without_lines(self, x: Samples, axis: int, pad: tuple[int, int]) -> Samples:
        """The segments end to end, each less its least-squares line."""
        if isinstance(x.raw, OnDevice):
            raise TypeError("detrend='linear' is not supported for device arrays")
        values = np.moveaxis(x.values(), axis, -1)
        values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [pad])
        rows = np.lib.stride_tricks.sliding_window_view(values, self.size, -1)[..., :: self.hop, :]
        rows = rows - rows.mean(-1, keepdims=True)
        if self.size > 1:
            ramp = np.arange(self.size) - (self.size - 1) / 2
            ramp = (ramp / np.linalg.norm(ramp)).astype(rows.real.dtype)
            rows -= (rows @ ramp)[..., np.newaxis] * ramp
        return Samples(np.moveaxis(rows.reshape(*values.shape[:-1], -1), -1, axis))


def _read_size(window: Name | Array, nperseg: int | None, length: int) -> int:
    if isinstance(window, tuple):
        size = DEFAULT_SEGMENT if nperseg is None else int(nperseg)
        if size > length:
            message = f"nperseg = {size} is greater than input length  = {length}"
            warnings.warn(f"{message}, using nperseg = {length}", stacklevel=4)
            size = length
    else:
        size = len(window)
        if size > length:
            raise ValueError("window is longer than input signal")
        if nperseg is not None and int(nperseg) != size:
            raise ValueError(f"nperseg={nperseg} is different from the window's length, {size}")
    if size < 1:
        raise ValueError(f"nperseg must be a positive integer, not {size}")
    return size


def _read_trend(detrend: object) -> str | None:
    if callable(detrend):
        raise NotImplementedError(
            "detrend: fftd cannot run a function; use 'constant', 'linear' or False"
        )
    if not detrend:
        return None
    if not isinstance(detrend, str) or detrend not in TRENDS:
        raise ValueError(f"detrend must be 'constant', 'linear' or False, not {detrend!r}")
    return TRENDS[detrend]


def read_segments(
    x: Samples,
    fs: float,
    window: Window,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: object,
    return_onesided: bool,
    scaling: str,
    axis: int,
    *,
    overlap_divisor: int = 2,
) -> Segments:
    """To be called straight from a public function, so that a warning names that one's caller."""
    axis = read_axis(axis, len(x.shape))
    if not 0 < fs < math.inf:
        raise ValueError(f"fs must be positive and finite, not {fs}")
    if scaling not in ("density", "spectrum"):
        raise ValueError(f"scaling must be 'density' or 'spectrum', not {scaling!r}")
    checked = read_window(window)
    size = _read_size(checked, nperseg, x.shape[axis])
    nfft = size if nfft is None else int(nfft)
    if nfft < size:
        raise ValueError(f"nfft must be greater than or equal to nperseg, but {nfft} < {size}")
    noverlap = size // overlap_divisor if noverlap is None else int(noverlap)
    if noverlap >= size:
        raise ValueError(f"noverlap must be less than nperseg, but {noverlap} >= {size}")
    hop, trend = size - noverlap, _read_trend(detrend)
    is_one_sided = bool(return_onesided) and not x.is_complex
    return Segments(axis, checked, size, hop, nfft, trend, is_one_sided, scaling, float(fs))
