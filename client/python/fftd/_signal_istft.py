"""istft: one job with `overlap_add`."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._signal_samples import Samples, check_choice, new_array, read_samples
from ._signal_window import Window, read_window, weights_of
from ._spec import Array, AxisError, Shape, float_type

# SciPy does not divide by a sum of squared weights up to this.
LEAST_OVERLAP = 1e-10


def _divisor(overlap: Array) -> Array:
    return np.where(overlap > LEAST_OVERLAP, overlap, 1.0)


class Synthesis:
    """SciPy divides each sample by its *overlap*: the sum of the squared weights that it got.

    Away from the ends that repeats with the hop, so the job's window takes the division. The ends
    have fewer frames, and are mended afterwards.
    """

    def __init__(self, weights: Array, hop: int, frames: int, has_boundary: bool) -> None:
        size = len(weights)
        self._weights, self._hop, self._frames = weights, hop, frames
        self.length = size + (frames - 1) * hop
        self.kept = (
            range(self.length)[size // 2 : -(size // 2)] if has_boundary else range(self.length)
        )
        squares = np.pad(np.square(weights), (0, -size % hop))
        self._steady = squares.reshape(-1, hop).sum(0)
        # With more frames than cover one sample, only the stretch between the ends grows.
        few = min(frames, len(squares) // hop)
        overlap = np.zeros(len(squares) + few * hop)
        for start in range(0, few * hop, hop):
            overlap[start : start + len(squares)] += squares
        self._ends = [(0, overlap[: few * hop]), (frames * hop, overlap[few * hop :])]

    def _kept_ends(self) -> list[tuple[range, Array]]:
        """The samples of each end that the result has, with their overlaps."""
        ends = []
        for start, overlap in self._ends:
            span = range(max(start, self.kept.start), min(start + len(overlap), self.kept.stop))
            if span:
                ends.append((span, overlap[span.start - start : span.stop - start]))
        return ends

    def least_overlap(self) -> float:
        middle = [self._steady] if len(self._ends[0][1]) < self._frames * self._hop else []
        parts = middle + [overlap for _, overlap in self._kept_ends()]
        return min((float(part.min()) for part in parts), default=math.inf)

    def window(self) -> Array:
        result: Array = self._weights / np.resize(_divisor(self._steady), len(self._weights))
        return result

    def mend(self, rows: Array) -> None:
        real = np.finfo(rows.dtype).dtype
        for span, overlap in self._kept_ends():
            steady = self._steady[np.arange(span.start, span.stop) % self._hop]
            factors = (_divisor(steady) / _divisor(overlap)).astype(real)
            if (factors != 1).any():
                rows[:, span.start : span.stop] *= factors


@dataclass(slots=True)
class Inverse:
    """Checked arguments. The axes are not negative."""

    time_axis: int
    freq_axis: int
    weights: Array
    hop: int
    nfft: int
    is_one_sided: bool
    gain: float
    fs: float
    synthesis: Synthesis

    def _add_up(self, spectra: Array, dtype: np.dtype[Any]) -> Array:
        """From rows of frames of bins to rows of samples."""
        rows, frames, _ = spectra.shape
        window = np.pad(self.synthesis.window() * self.gain, (0, self.nfft - len(self.weights)))
        added = Samples(spectra).run(
            "irfft" if self.is_one_sided else "ifft",
            dtype.char in "dD",
            lengths=(self.nfft,),
            window=window.astype(np.finfo(dtype).dtype),
            overlap_add=min(self.hop, self.nfft),
        )
        if self.hop <= self.nfft:
            return added
        spread = new_array((rows, frames, self.hop), dtype, added)
        spread[..., : self.nfft] = added.reshape(rows, frames, self.nfft)
        spread[..., self.nfft :] = 0
        return spread.reshape(rows, -1)

    def run(self, given: Array) -> tuple[Array, Array]:
        is_double = given.dtype.char not in "efF"
        spectra = np.moveaxis(given, (self.time_axis, self.freq_axis), (-2, -1))
        outer, kept = spectra.shape[:-2], self.synthesis.kept
        dtype = float_type(is_double, not self.is_one_sided)
        if given.size == 0 or not kept:
            x = np.zeros((*outer, len(kept)), dtype)
        else:
            spectra = spectra.astype(float_type(is_double, True), copy=False)
            rows = self._add_up(spectra.reshape(-1, *spectra.shape[-2:]), dtype)
            self.synthesis.mend(rows)
            x = rows[:, kept.start : kept.stop].reshape(*outer, len(kept))
        x = np.moveaxis(x, -1, self.time_axis - (self.freq_axis < self.time_axis))
        # As in SciPy, the times count the first axis, whichever that is.
        return np.arange(x.shape[0]) / self.fs, x


def _read_axes(rank: int, time_axis: int, freq_axis: int) -> tuple[int, int]:
    if rank < 2:
        raise ValueError("Input stft must be at least 2d")
    for axis in (time_axis, freq_axis):
        if not -rank <= axis < rank:
            raise AxisError(axis, rank)
    if time_axis % rank == freq_axis % rank:
        raise ValueError("Must specify differing time and frequency axes")
    return time_axis % rank, freq_axis % rank


def read_inverse(
    shape: Shape,
    fs: float,
    window: Window,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    input_onesided: bool,
    boundary: bool,
    time_axis: int,
    freq_axis: int,
    scaling: str,
) -> Inverse:
    time_axis, freq_axis = _read_axes(len(shape), int(time_axis), int(freq_axis))
    check_choice("scaling", scaling, "spectrum", "psd")
    if not 0 < fs < math.inf:
        raise ValueError(f"fs must be positive and finite, not {fs}")
    usual = 2 * (shape[freq_axis] - 1) if input_onesided else shape[freq_axis]
    size = usual if nperseg is None else int(nperseg)
    if size < 1:
        raise ValueError(f"nperseg must be a positive integer, not {size}")
    if nfft is None:
        nfft = size if input_onesided and size == usual + 1 else usual
    if nfft < size:
        raise ValueError(f"nfft must be greater than or equal to nperseg, but {nfft} < {size}")
    noverlap = size // 2 if noverlap is None else int(noverlap)
    if noverlap >= size:
        raise ValueError(f"noverlap must be less than nperseg, but {noverlap} >= {size}")
    weights = weights_of(read_window(window), size)
    if len(weights) != size:
        raise ValueError(f"window must have length of {size}, not {len(weights)}")
    gain = weights.sum() if scaling == "spectrum" else math.sqrt(fs * np.square(weights).sum())
    hop = size - noverlap
    return Inverse(
        time_axis=time_axis,
        freq_axis=freq_axis,
        weights=weights,
        hop=hop,
        nfft=int(nfft),
        is_one_sided=bool(input_onesided),
        gain=gain,
        fs=float(fs),
        synthesis=Synthesis(weights, hop, shape[time_axis], bool(boundary)),
    )


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
) -> tuple[Array, Array]:
    """Times, and the signal of a short-time Fourier transform: `scipy.signal.istft`."""
    spectra = read_samples("Zxx", Zxx, False, None, 1.0).raw
    sizes = nperseg, noverlap, nfft
    inverse = read_inverse(
        spectra.shape, fs, window, *sizes, input_onesided, boundary, time_axis, freq_axis, scaling
    )
    if inverse.synthesis.least_overlap() <= LEAST_OVERLAP:
        cause = "" if boundary else " Possibly due to missing boundary"
        warnings.warn(f"NOLA condition failed, STFT may not be invertible.{cause}", stacklevel=2)
    return inverse.run(spectra)
