"""The right answers for the whole signal chain, from NumPy and SciPy in double precision.

Between the steps an array is [template][frame], then the spec's own dimensions. Beside the values
goes a slack: how far rounding can have moved each of them.
"""

import math

import numpy as np
import scipy.fft
import scipy.signal

PARTS = {
    "i8": "i1",
    "u8": "u1",
    "i16": "<i2",
    "u16": "<u2",
    "f16": "<f2",
    "f32": "<f4",
    "f64": "<f8",
}
ALL_DTYPES = (*PARTS, *(f"c{name}" for name in PARTS))
FILTERS = ("convolve", "correlate")
REAL_TO_REAL = ("dct", "idct", "dst", "idst")
# Of a transform's greatest value
TOLERANCE = {"32": 4e-6, "64": 1e-13}


def bits_of(spec):
    return "64" if spec["dtype"].endswith("64") else "32"


def numpy_dtype(name):
    part = np.dtype(PARTS[name.removeprefix("c")])
    return np.dtype([("re", part), ("im", part)]) if name.startswith("c") else part


def draw(rng, name, shape):
    """Random samples; integers cover their whole range."""
    part = np.dtype(PARTS[name.removeprefix("c")])
    size = math.prod(shape) * numpy_dtype(name).itemsize
    if part.kind == "f":
        data = (rng.random(size // part.itemsize) - 0.5).astype(part)
    else:
        data = rng.integers(0, 256, size, np.uint8)
    return data.view(numpy_dtype(name)).reshape(shape)


def widen(samples, offset=0):
    if samples.dtype.names:
        return widen(samples["re"], offset) + 1j * widen(samples["im"], offset)
    return samples.astype(float) - offset


def axes_of(spec):
    """Counted from the end, so that they hold with dimensions in front."""
    rank = len(spec["shape"])
    return tuple(axis % rank - rank for axis in spec.get("axes", [-1]))


def taken_of(spec):
    if "frame" in spec:
        return [spec["frame"] * spec.get("taps", 1)]
    return [spec["shape"][axis] for axis in axes_of(spec)]


def reduces_rows(spec):
    return "reduce" in spec and "frame" not in spec


def has_bank(spec):
    return len(spec.get("filter_shape", ())) > len(axes_of(spec))


def lay_along(array, axes, rank):
    """Puts the array's dimensions on these axes, for broadcasting."""
    expanded = array.reshape(array.shape + (1,) * (rank - array.ndim))
    return np.moveaxis(expanded, range(array.ndim), axes)


def along(axis, part):
    return (..., part, *[slice(None)] * (-axis - 1))


def cut_frames(spec, x):
    if "frame" not in spec:
        return x[:, None] if reduces_rows(spec) else x[None]
    (axis,) = axes_of(spec)
    pads = [(0, 0)] * x.ndim
    pads[axis] = spec.get("pad", (0, 0))
    slid = np.lib.stride_tricks.sliding_window_view(np.pad(x, pads), taken_of(spec)[0], axis)
    frames = np.moveaxis(slid, (axis - 1, -1), (0, axis))
    return frames[:: spec.get("hop", spec["frame"])]


def named_window(spec):
    name, weights = spec.get("window", "boxcar"), np.ones(())
    named = (name, spec["window_parameter"]) if "window_parameter" in spec else name
    for count in taken_of(spec):
        line = scipy.signal.get_window(named, count)
        if spec.get("taps", 1) > 1:
            line = line * np.sinc((np.arange(count) - count / 2) / spec["frame"])
        weights = np.multiply.outer(weights, line)
    if spec.get("norm") == "density":
        return weights / np.sqrt((weights**2).sum())
    return weights / weights.sum() if spec.get("norm") == "spectrum" else weights


def lengths_of(spec):
    lengths = [spec["frame"]] if "frame" in spec else taken_of(spec)
    if spec["transform"] == "irfft":
        lengths[-1] = 2 * (lengths[-1] - 1)
    return spec.get("lengths", lengths)


def centre_on_zero(x, axis, length):
    size, pads = x.shape[axis], [(0, 0)] * x.ndim
    pads[axis] = (length, length)
    start = length + size // 2 - length // 2
    return scipy.fft.ifftshift(np.pad(x, pads)[along(axis, slice(start, start + length))], axis)


def load(spec, samples, window):
    """Returns the transforms' inputs, and the size of the greatest number on the way to them."""
    axes = axes_of(spec)
    x = cut_frames(spec, widen(samples, spec.get("offset", 0)) * spec.get("gain", 1))
    weights = named_window(spec) if window is None else widen(window)
    height = abs(x).max(initial=0) * abs(weights).max()
    if spec.get("remove_mean"):
        x = x - x.mean(axes, keepdims=True)
    x = x * lay_along(weights, axes, x.ndim)
    x = sum(np.split(x, spec.get("taps", 1), axes[0]))
    if spec.get("ifftshift"):
        shifted = axes[:-1] if spec["transform"] == "irfft" else axes
        for axis, length in zip(shifted, lengths_of(spec), strict=False):
            x = centre_on_zero(x, axis, length)
    return x, height


def fourier(spec, x):
    norm = None if spec.get("norm") in ("density", "spectrum") else spec.get("norm")
    function = getattr(scipy.fft, spec["transform"] + "n")
    keys = {"s": lengths_of(spec), "axes": axes_of(spec), "norm": norm}
    if spec["transform"] in REAL_TO_REAL:
        keys["type"] = spec.get("type", 2)
        keys["orthogonalize"] = {"yes": True, "no": False}.get(spec.get("orthogonalize"))
    return function(x, **keys)


def filter_circular(spec, x, kernel):
    axes, lengths = axes_of(spec), lengths_of(spec)
    spectrum = scipy.fft.fftn(kernel, lengths, axes)
    product = scipy.fft.fftn(x, lengths, axes) * (
        spectrum.conj() if spec["transform"] == "correlate" else spectrum
    )
    if spec.get("whiten"):
        product = product / np.where(product == 0, 1, abs(product))
    result = scipy.fft.ifftn(product, axes=axes)
    return result if np.iscomplexobj(x) or np.iscomplexobj(kernel) else result.real


def filter_linear(spec, x, kernel):
    axes, mode = axes_of(spec), spec.get("mode", "full")
    if spec["transform"] == "correlate":
        kernel = np.flip(kernel, axes).conj()
    return scipy.signal.fftconvolve(x, kernel, mode, axes)


def transform(spec, samples, filter=None, window=None):
    """Each frame's result under each template, and its slack."""
    x, height = load(spec, samples, window)
    if filter is None:
        values = fourier(spec, x)[None]
        # Where the samples cancel, the error is still that of the greatest one.
        height *= abs(fourier(spec, np.ones((1,) * x.ndim))).max()
    else:
        apply = filter_circular if spec.get("mode") == "circular" else filter_linear
        bank = widen(filter if has_bank(spec) else filter[None])
        values = np.array([apply(spec, x, lay_along(each, axes_of(spec), x.ndim)) for each in bank])
        # Whitening magnifies the error of the weakest bin.
        height = 10 if spec.get("whiten") else height * abs(bank).max()
    slack = TOLERANCE[bits_of(spec)] * max(height, abs(values).max(initial=0))
    return values, np.full(values.shape, slack)


def reduce_rows(values, group, *functions):
    rows = np.split(values, range(group, values.shape[1], group) if group else [], 1)
    return np.stack([np.stack([each(row, 1) for row in rows], 1) for each in functions], 1)


def store(spec, values, slack):
    """Gives [template][mean or maximum][row], and stops short of dB and the peak."""
    axes, form = axes_of(spec), spec.get("form", "plain")
    if form != "plain":
        values = abs(values)
    if form in ("power", "db"):
        values, slack = values**2, (2 * values + slack) * slack
    if "reduce" in spec:
        functions = [getattr(np, name) for name in spec["reduce"].split("_")]
        values = reduce_rows(values, spec.get("group"), *functions)
        worst = [np.max if each is np.min else each for each in functions]
        slack = reduce_rows(slack, spec.get("group"), *worst)
    else:
        values, slack = values[:, None], slack[:, None]
    both = np.stack([values * spec.get("scale", 1), slack * abs(spec.get("scale", 1))])
    if spec.get("one_sided"):
        both[along(axes[-1], slice(1, (lengths_of(spec)[-1] + 1) // 2))] *= 2
    if spec.get("fftshift"):
        both = scipy.fft.fftshift(both, axes[:-1] if spec["transform"] == "rfft" else axes)
    for i, axis in enumerate(axes):
        first, count = (spec.get(key, [0] * 3)[i] for key in ("first_bin", "bins"))
        both = both[along(axis, slice(first, first + count if count else None))]
    return both[0], both[1].real
