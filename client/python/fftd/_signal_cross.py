"""csd and coherence: one job with `cross`, on the two signals side by side."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from ._signal_samples import Samples, check_choice, new_array, read_samples
from ._signal_segments import Detrend, Segments, median_of_segments, read_segments
from ._signal_window import Window
from ._spec import Array, AxisError, Shape, float_type

# The order of the products, with y as channel 0. The middle one is SciPy's conj(X) * Y.
_YY, _XY, _XX = range(3)


def pair_shape(x: Shape, y: Shape, axis: int) -> tuple[Shape, int]:
    """That of the longer signal, broadcast with the other; and the axis, counted from 0."""
    axis, least = operator.index(axis), min(len(x), len(y))
    if not -least <= axis < least:
        raise AxisError(axis, least)
    try:
        outer = np.broadcast_shapes(*(s[: axis % len(s)] + s[axis % len(s) + 1 :] for s in (x, y)))
    except ValueError:
        raise ValueError(f"x and y cannot be broadcast together: {x} and {y}") from None
    place = axis % (len(outer) + 1)
    return (*outer[:place], max(x[axis], y[axis]), *outer[place:]), place


def side_by_side(x: Samples, y: Samples, axis: int) -> tuple[Samples, int]:
    """y and x along a new first axis, the shorter one padded with zeros; and their axis there."""
    shape, place = pair_shape(x.shape, y.shape, axis)
    dtype = x.raw.dtype.newbyteorder("=")
    is_padded = x.shape[axis] != y.shape[axis]
    if x.raw.dtype != y.raw.dtype or (is_padded and x.offset):
        dtype = float_type(x.is_double or y.is_double, x.is_complex or y.is_complex)
        x, y = (each if each.is_plain else Samples(each.values()) for each in (x, y))
    pair = new_array((2, *shape, 2) if x.iq else (2, *shape), dtype, x.raw, y.raw, is_sent=True)
    for channel, each in enumerate((y, x)):
        rank, length = len(each.shape), each.shape[axis]
        target = np.moveaxis(pair[channel], place, len(shape) - 1)
        outer = (slice(None),) * (len(shape) - 1)
        target[(*outer, slice(length))] = np.moveaxis(each.raw, axis % rank, rank - 1)
        target[(*outer, slice(length, None))] = 0
    return x._replace(raw=pair), place + 1


def _empty(x: Samples, y: Samples, axis: int) -> tuple[Array, Array]:
    shape, place = pair_shape(x.shape, y.shape, axis)
    shape = (*shape[:place], min(x.shape[axis], y.shape[axis]), *shape[place + 1 :])
    return np.empty(shape), np.empty(shape)


def csd(
    x: ArrayLike,
    y: ArrayLike,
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
    """Frequencies, and the average cross-spectrum of the segments: `scipy.signal.csd`."""
    first, second = read_samples("x", x, iq, offset, gain), read_samples("y", y, iq, offset, gain)
    check_choice("average", average, "mean", "median")
    if first.raw.size == 0 or second.raw.size == 0:
        return _empty(first, second, axis)
    samples, axis = (first, axis) if y is x else side_by_side(first, second, axis)
    segments = read_segments(
        samples, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis
    )
    if y is x:  # SciPy then gives a real result
        return segments.frequencies(), segments.average_power(samples, average)
    if average == "mean":
        return segments.frequencies(), segments.mean_products(samples)[_XY].copy()
    products = segments.spectra(samples, "cross")[_XY]
    medians = median_of_segments(products.real) + 1j * median_of_segments(products.imag)
    return segments.frequencies(), medians


def coherence_terms(segments: Segments, pair: Samples) -> tuple[Array, Array, Array]:
    """Pxy, Pxx and Pyy."""
    products = segments.mean_products(pair)
    return products[_XY], products[_XX].real, products[_YY].real


def coherence_of(cross: Array, x_power: Array, y_power: Array) -> Array:
    # Dividing first keeps the squares of faint or strong signals in range.
    result: Array = (abs(cross) / x_power) * (abs(cross) / y_power)
    return result


def coherence(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> tuple[Array, Array]:
    """Frequencies, and the magnitude-squared coherence: `scipy.signal.coherence`."""
    first, second = read_samples("x", x, iq, offset, gain), read_samples("y", y, iq, offset, gain)
    if first.raw.size == 0 or second.raw.size == 0:
        return _empty(first, second, axis)
    pair, place = side_by_side(first, second, axis)
    segments = read_segments(
        pair, fs, window, nperseg, noverlap, nfft, detrend, True, "density", place
    )
    cross, x_power, y_power = coherence_terms(segments, pair)
    # SciPy averages the shorter signal's own power over only the segments that it fills.
    if (length := min(first.shape[axis], second.shape[axis])) < pair.shape[place]:
        if length < segments.size:
            raise ValueError(f"the shorter signal has {length} samples, and fills no segment")
        filled = pair.part((slice(None),) * place + (slice(length),))
        powers = segments.mean_power(filled)
        x_power, y_power = (
            (powers[1], y_power) if first.shape[axis] == length else (x_power, powers[0])
        )
    return segments.frequencies(), coherence_of(cross, x_power, y_power)
