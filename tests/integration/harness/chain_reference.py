"""The right answers for the signal chain up to its transform, from NumPy and SciPy in doubles.

Between the steps an array is [template][frame], then the spec's own dimensions. Templates count
through tunings and bank together. Beside the values goes a slack: how far rounding can have moved
each of them.
"""

import math

import numpy as np
import scipy.fft
import scipy.signal

from harness.chain_packing import levels_of, packed_bits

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


def part_dtype(name):
    return np.dtype("u1" if packed_bits(name) else PARTS[name.removeprefix("c")])


def numpy_dtype(name):
    part = part_dtype(name)
    return np.dtype([("re", part), ("im", part)]) if name.startswith("c") else part


def draw(rng, name, shape):
    """Random samples; integers cover their whole range."""
    part = part_dtype(name)
    size = math.prod(shape) * numpy_dtype(name).itemsize
    if part.kind == "f":
        data = (rng.random(size // part.itemsize) - 0.5).astype(part)
    else:
        data = rng.integers(0, 2 ** (packed_bits(name) or 8), size, np.uint8)
    return data.view(numpy_dtype(name)).reshape(shape)


def widen(samples, offset=0, levels=None):
    if samples.dtype.names:
        return widen(samples["re"], offset, levels) + 1j * widen(samples["im"], offset, levels)
    return (samples.astype(float) if levels is None else levels[samples]) - offset


def assert_within(spec, result, wanted, slack):
    if spec.get("form") == "db":
        result, slack = 10 ** (result.astype(float) / 10), 3 * slack
    wrong = ~((abs(result - wanted) <= slack) | (np.isnan(result) & np.isnan(wanted)))
    assert not wrong.any(), (
        f"{spec}: {wrong.sum()} of {wrong.size} values are wrong, first at "
        f"{np.argwhere(wrong)[:3].tolist()}: {result[wrong][:3]} for {wanted[wrong][:3]}"
    )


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


def is_linear(spec):
    return spec["transform"] in FILTERS and spec.get("mode") != "circular"


def has_bank(spec):
    return len(spec.get("filter_shape", ())) > len(axes_of(spec)) and not spec.get("paired")


def channel_axis_of(spec):
    """Counted from the end. A reduced axis 0 has become the frames."""
    axis = spec.get("channel_axis", 0)
    return axis - len(spec["shape"]) - (axis == 0 and reduces_rows(spec))


def window_shape(spec):
    return lengths_of(spec) if "overlap_add" in spec else taken_of(spec)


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
    for count in window_shape(spec):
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


def frame_starts(spec, count, first):
    """The index of each frame's first sample, in Python's own integers."""
    if "frame" not in spec:
        return [0 if reduces_rows(spec) else first] * count
    hop = spec.get("hop", spec["frame"])
    return [first - spec.get("pad", [0])[0] + i * hop for i in range(count)]


def phasors(numerator, denominator, indices):
    """exp(-2 pi i n numerator / denominator), with whole turns dropped exactly."""
    turns = [numerator * index % denominator / denominator for index in indices]
    return np.exp(-2j * np.pi * np.array(turns))


def tune(spec, x, frequency, first):
    (axis,), ratio = axes_of(spec), float(frequency).as_integer_ratio()
    starts = phasors(*ratio, frame_starts(spec, len(x), first))
    return x * lay_along(np.outer(starts, phasors(*ratio, range(x.shape[axis]))), (0, axis), x.ndim)


def correct_phase(spec, values, first):
    (axis,), (length,) = axes_of(spec), lengths_of(spec)
    starts = [start % length for start in frame_starts(spec, len(values), first)]
    turns = np.outer(starts, range(values.shape[axis])) % length / length
    return values * lay_along(np.exp(-2j * np.pi * turns), (0, axis), values.ndim)


def overlap_add(spec, values, weights):
    """Leaves the dimension of the frames with a size of 1."""
    (axis,), hop = axes_of(spec), spec["overlap_add"]
    frames = np.moveaxis(values, (axis - 1, axis), (-2, -1)) * weights
    count, length = frames.shape[-2:]
    total = np.zeros((*frames.shape[:-2], 1, (count - 1) * hop + length), frames.dtype)
    for i in range(count):
        total[..., 0, i * hop : i * hop + length] += frames[..., i, :]
    return np.moveaxis(total, (-2, -1), (axis - 1, axis))


def load(spec, samples, weights, frequency, first):
    """Returns the transforms' inputs, and the size of the greatest number on the way to them."""
    axes, levels = axes_of(spec), levels_of(spec) if packed_bits(spec["dtype"]) else None
    x = cut_frames(spec, widen(samples, spec.get("offset", 0), levels) * spec.get("gain", 1))
    height = abs(x).max(initial=0) * abs(weights).max()
    if spec.get("remove_mean"):
        x = x - x.mean(axes, keepdims=True)
    if frequency is not None:
        x = tune(spec, x, frequency, first)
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
    domain = spec.get("filter_domain", "time")
    if domain == "half_spectrum":
        kernel = scipy.fft.irfftn(kernel, lengths, axes)
    spectrum = kernel if domain == "spectrum" else scipy.fft.fftn(kernel, lengths, axes)
    product = scipy.fft.fftn(x, lengths, axes) * (
        spectrum.conj() if spec["transform"] == "correlate" else spectrum
    )
    if spec.get("whiten"):
        product = product / np.where(product == 0, 1, abs(product))
    result = scipy.fft.ifftn(product, axes=axes)
    is_complex = np.iscomplexobj(x) or np.iscomplexobj(kernel) or domain == "spectrum"
    return result if is_complex else result.real


def filter_linear(spec, x, kernel):
    axes, mode = axes_of(spec), spec.get("mode", "full")
    if spec["transform"] == "correlate":
        kernel = np.flip(kernel, axes).conj()
    return scipy.signal.fftconvolve(x, kernel, mode, axes)


def apply_filter(spec, x, filter):
    apply = filter_linear if is_linear(spec) else filter_circular
    axes = (channel_axis_of(spec), *axes_of(spec)) if spec.get("paired") else axes_of(spec)
    bank = widen(filter if has_bank(spec) else filter[None])
    return [apply(spec, x, lay_along(each, axes, x.ndim)) for each in bank]


def transform(spec, samples, filter=None, window=None, tuning=(None,), first=0):
    """Each frame's result under each template, and its slack. `first` is the index of sample 0."""
    weights = named_window(spec) if window is None else widen(window)
    before = np.ones(taken_of(spec)) if "overlap_add" in spec else weights
    results = []
    for frequency in tuning:
        x, height = load(spec, samples, before, frequency, first)
        results += [fourier(spec, x)] if filter is None else apply_filter(spec, x, filter)
    if spec.get("correct_phase"):
        results = [correct_phase(spec, each, first) for each in results]
    values = np.array(results)
    if filter is None:
        # Where the samples cancel, the error is still that of the greatest one.
        height *= abs(fourier(spec, np.ones((1,) * x.ndim))).max()
    else:
        # Whitening magnifies the error of the weakest bin.
        height = 10 if spec.get("whiten") else height * abs(widen(filter)).max()
    height = max(height, abs(values).max(initial=0))
    if "overlap_add" in spec:
        values = overlap_add(spec, values, weights)
        height = max(height * abs(weights).max(), abs(values).max(initial=0))
    if is_linear(spec) and "frame" not in spec:
        skipped = -first % grid_of(spec) if spec.get("keep_grid") else 0
        values = values[along(axes_of(spec)[0], slice(skipped, None, spec.get("decimate")))]
    return values, np.full(values.shape, TOLERANCE[bits_of(spec)] * height)


def grid_of(spec):
    """The samples from one frame, or from one of a filter's results, to the next."""
    if "frame" in spec:
        return spec.get("hop", spec["frame"])
    return 1 if "reduce" in spec else spec.get("decimate", 1) * spec.get("average", 1)


def draw_arrays(rng, spec):
    """The filter, the window and the tuning that the spec needs."""
    arrays, bits = {}, bits_of(spec)
    if spec.get("filter_domain") == "half_spectrum":
        count = len(axes_of(spec))
        taps = rng.random((*spec["filter_shape"][:-count], *lengths_of(spec))) - 0.5
        spectrum = scipy.fft.rfftn(taps.astype(f"float{bits}"), axes=range(-count, 0))
        arrays["filter"] = np.ascontiguousarray(spectrum).view(numpy_dtype(f"cf{bits}"))
    elif "filter_shape" in spec:
        default = ("cf" if spec["dtype"].startswith("c") else "f") + bits
        arrays["filter"] = draw(rng, spec.get("filter_dtype", default), spec["filter_shape"])
    if spec.get("window") == "own":
        arrays["window"] = draw(rng, f"f{bits}", window_shape(spec))
    if "tunings" in spec:
        # Faint ones have bits below 2^-64, which count at a great index.
        sizes = rng.choice([0, 1e-7, 1, 1, 1, 1, 9], spec["tunings"])
        arrays["tuning"] = draw(rng, "f64", [spec["tunings"]]) * sizes
    return arrays
