"""Seeded random specs that combine the keys of the signal chain."""

import math

import numpy as np

from harness import chain_reference as chain
from harness.chain_check import expect, template_sizes
from harness.chain_packing import PART_BITS, least_count, packed_bits, sample_bits
from harness.chain_reference import is_linear
from harness.reference import NORMS, make_spec
from harness.specs import AXIS_LENGTHS, pick

WINDOWS = {
    **dict.fromkeys(("boxcar", "hann", "hamming", "blackman", "blackmanharris"), ()),
    **dict.fromkeys(("nuttall", "flattop", "bartlett"), ()),
    "tukey": (0.25, 1.0),
    "kaiser": (0.5, 8.6),
}
FRAMES = (*AXIS_LENGTHS, 255, 256)
KINDS = ("whole", "frames", "blocks")


def between(rng, least, most):
    return int(rng.integers(least, most + 1))


def sometimes(rng, spec, chance, **keys):
    if rng.random() < chance:
        spec.update(keys)


def is_periodic(spec):
    return not is_linear(spec) and spec["transform"] not in chain.REAL_TO_REAL


def start_spec(rng, kind, may_pack):
    transforms = (
        "fft",
        "fft",
        "rfft",
        "rfft",
        "ifft",
        pick(rng, chain.REAL_TO_REAL),
        *chain.FILTERS,
    )
    choices = {"whole": (*transforms, "irfft"), "frames": transforms, "blocks": chain.FILTERS}
    overlaps = kind == "whole" and rng.random() < 0.12
    transform = pick(rng, ("ifft", "irfft") if overlaps else choices[kind])
    dtypes = tuple(chain.PARTS) if transform in ("rfft", *chain.REAL_TO_REAL) else chain.ALL_DTYPES
    dtype = pick(rng, dtypes + 2 * tuple(name for name in dtypes if name[-2:] in ("32", "64")))
    if may_pack and rng.random() < 0.2:
        dtype = "c" * dtype.startswith("c") + pick(rng, tuple(PART_BITS))
    rank = between(rng, 1 + overlaps, 4)
    count = between(rng, 1, min(rank, 3)) if kind == "whole" else 1
    shape = [pick(rng, (1, 2, 3)) for _ in range(rank)]
    spec = make_spec(transform, dtype, shape, axes=rng.permutation(rank)[:count].tolist())
    if transform in chain.FILTERS:
        modes = ("full", "same", "valid") + (() if kind == "blocks" else ("circular",) * 2)
        spec["mode"] = pick(rng, modes)
    if overlaps:
        spec.update(axes=[between(rng, 1, rank - 1)], overlap_add=1)
        spec["shape"][spec["axes"][0] - 1] = pick(rng, (1, 2, 9, 30))
    add_channels(rng, spec)
    return spec


def add_channels(rng, spec):
    taken = spec["axes"] + [spec["axes"][0] - 1] * ("overlap_add" in spec)
    if channels := [axis for axis in range(len(spec["shape"])) if axis not in taken]:
        sometimes(rng, spec, 0.2, cross=True)
        sometimes(rng, spec, 0.3 * (spec["transform"] in chain.FILTERS), paired=True)
    if {"cross", "paired"} & set(spec):
        spec["channel_axis"] = pick(rng, channels)
        spec["shape"][spec["channel_axis"]] = pick(rng, (1, 2, 2, 3, 5, 9))


def size_whole(rng, spec, elements):
    shape, axes = spec["shape"], spec["axes"]
    is_resized = not is_linear(spec) and (spec["transform"] == "irfft" or rng.random() < 0.4)
    lengths = [pick(rng, AXIS_LENGTHS[: 8 - len(axes)]) for _ in axes]
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = between(rng, 1, 2 * length) if is_resized else length
    if is_resized:
        spec["lengths"] = lengths
    batch = [axis for axis in range(len(shape)) if axis not in axes]
    if growing := [axis for axis in batch if "cross" not in spec or axis != spec["channel_axis"]]:
        widest = math.prod(shape[axis] for axis in batch) * math.prod(lengths) * 2 ** len(axes)
        shape[pick(rng, growing)] *= 2 * elements // widest + 1


def size_frames(rng, spec, elements):
    frame = spec["frame"] = pick(rng, FRAMES)
    sometimes(rng, spec, 0.7, hop=between(rng, frame // 4 + 1, pick(rng, (frame, 3 * frame))))
    if spec["transform"] not in chain.FILTERS:
        sometimes(rng, spec, 0.3, taps=between(rng, 1, 4))
    if not is_linear(spec):
        sometimes(rng, spec, 0.3, lengths=[pick(rng, [n for n in FRAMES if n <= 4 * frame])])
    sometimes(rng, spec, 0.3, pad=[between(rng, 0, 2 * frame) for _ in "ab"])
    spare = between(rng, 0, 3 * frame) + elements // math.prod(spec["shape"])
    spec["shape"][spec["axes"][0]] = chain.taken_of(spec)[0] + spare


def size_blocks(rng, spec, elements):
    spec["shape"][spec["axes"][0]] = between(rng, 900, 3000) + elements // math.prod(spec["shape"])


def add_packing(rng, spec, kind):
    """Lengthens the signal to whole bytes, and often to a size that many packets divide."""
    axis, has_packets = min(spec["axes"]), rng.random() < 0.2
    unit = 120 if has_packets and kind != "whole" else least_count(spec, axis)
    spec["shape"][axis] += -spec["shape"][axis] % unit
    if bits := packed_bits(spec["dtype"]):
        sometimes(rng, spec, 0.5, msb_first=True)
        sometimes(rng, spec, 0.5, levels=rng.uniform(-4, 4, 2**bits).round(3).tolist())
    if has_packets:
        size = math.prod(spec["shape"]) * sample_bits(spec["dtype"]) // 8
        spec["packet"] = pick(rng, [n for n in range(1, 500) if size % n == 0])
        sometimes(rng, spec, 0.9, header=pick(rng, (1, 3, 8, 32)))


def add_tuning(rng, spec):
    if len(spec["axes"]) == 1 and spec["transform"] in ("fft", "ifft", *chain.FILTERS):
        sometimes(rng, spec, 0.25 * ("overlap_add" not in spec), tunings=between(rng, 1, 3))
    if "frame" in spec and spec["transform"] in ("fft", "rfft"):
        sometimes(rng, spec, 0.3, correct_phase=True)


def add_load(rng, spec, is_signal):
    sometimes(
        rng, spec, 0.3, offset=pick(rng, (0.25, -0.5) if "f" in spec["dtype"] else (127.5, 3))
    )
    sometimes(rng, spec, 0.3, gain=pick(rng, (1 / 128, -3, 0.1)))
    if "overlap_add" in spec:
        spec["overlap_add"] = between(rng, 1, chain.lengths_of(spec)[0])
    elif is_signal:
        sometimes(rng, spec, 0.3, remove_mean=True)
    if is_signal or "overlap_add" in spec:
        sometimes(rng, spec, 0.5, window=pick(rng, (*WINDOWS, "own", "own", "own")))
    if parameters := WINDOWS.get(spec.get("window")):
        spec["window_parameter"] = pick(rng, parameters)
    if is_periodic(spec) and (spec["transform"] != "irfft" or len(spec["axes"]) > 1):
        sometimes(rng, spec, 0.3, ifftshift=True)
    if spec["transform"] not in chain.FILTERS:
        is_weighed = spec["transform"] in ("fft", "rfft") and spec.get("window") != "own"
        sometimes(rng, spec, 0.6, norm=pick(rng, NORMS + ("density", "spectrum") * is_weighed))


def add_type(rng, spec):
    sometimes(rng, spec, 0.8, type=between(rng, 1 if min(chain.lengths_of(spec)) > 1 else 2, 4))
    sometimes(rng, spec, 0.5, orthogonalize=pick(rng, ("auto", "yes", "no")))
    # Older SciPys weigh the wrong end of these.
    if "dst" in spec["transform"] and spec.get("type", 2) in (2, 3):
        spec["orthogonalize"] = "no"


def add_filter(rng, spec, kind):
    sizes = chain.lengths_of(spec)
    if kind == "blocks":
        shape = [pick(rng, (1, 2, 7, 100, 129, 200))]
    elif is_linear(spec) and rng.random() < 0.2:
        shape = [size + between(rng, 0, 3) for size in sizes]
    else:
        shape = [between(rng, 1, size) for size in sizes]
    bank = pick(rng, ([], [], [1], [2], [5]))
    front = [spec["shape"][spec["channel_axis"]]] if "paired" in spec else bank
    spec["filter_shape"] = front + shape
    is_double = chain.bits_of(spec) == "64"
    dtypes = [name for name in chain.ALL_DTYPES if name.endswith("64") == is_double]
    sometimes(rng, spec, 0.4, filter_dtype=pick(rng, dtypes))
    if not is_linear(spec) and rng.random() < 0.4:
        spec.update(filter_domain="spectrum", filter_shape=[*front, *sizes])
        if "c" not in spec["dtype"] and "tunings" not in spec and rng.random() < 0.6:
            spec.update(filter_domain="half_spectrum", filter_dtype="cf" + chain.bits_of(spec))
            spec["filter_shape"][-1] = sizes[-1] // 2 + 1
    # A bin that is 0 but for rounding has no phase to compare.
    is_rough = all(spec.get(key, "32")[-2:] in ("32", "64") for key in ("dtype", "filter_dtype"))
    if is_rough and not is_linear(spec) and not {"remove_mean", "window", "pad"} & set(spec):
        sometimes(rng, spec, 0.7, whiten=True)


def gives_real(spec):
    if "form" in spec or {"cross", "tunings"} & set(spec):
        return "form" in spec
    if "filter_domain" in spec:
        return spec["filter_domain"] == "half_spectrum"
    dtypes = (spec["dtype"], spec.get("filter_dtype", ""))
    is_real_filter = spec["transform"] in chain.FILTERS and not any("c" in name for name in dtypes)
    return is_real_filter or spec["transform"] in ("irfft", *chain.REAL_TO_REAL)


def add_store(rng, spec, kind):
    is_half, crosses = spec["transform"] == "rfft", "cross" in spec
    sometimes(rng, spec, 0.6 * (not crosses), form=pick(rng, ("magnitude", "power", "db")))
    sometimes(rng, spec, 0.3, scale=pick(rng, (0.001, 7, 2.5 if spec.get("form") == "db" else -2)))
    if is_half and (crosses or spec.get("form") in ("power", "db")):
        sometimes(rng, spec, 0.5, one_sided=True)
    if "overlap_add" in spec:
        return
    if is_periodic(spec) and (not is_half or len(spec["axes"]) > 1):
        sometimes(rng, spec, 0.4, fftshift=True)
    has_rows = 0 not in spec["axes"] and (not crosses or spec["channel_axis"] != 0)
    if kind == "frames" or (kind == "whole" and has_rows):
        kinds = ("sum", "mean") + ("max", "min", "mean_max") * gives_real(spec)
        sometimes(rng, spec, 0.8 if crosses else 0.5, reduce=pick(rng, kinds))
    if "reduce" in spec:
        sometimes(rng, spec, 0.6, group=pick(rng, (1, 2, 3, 7, 40, 333)))


def given_of(spec):
    """The size of a transform's result along each axis."""
    sizes = list(chain.lengths_of(spec))
    if spec["transform"] == "rfft":
        sizes[-1] = sizes[-1] // 2 + 1
    if not is_linear(spec) or spec["mode"] == "same":
        return sizes
    pairs = zip(sizes, spec["filter_shape"][-len(sizes) :], strict=True)
    return [n + m - 1 if spec["mode"] == "full" else abs(n - m) + 1 for n, m in pairs]


def add_crop(rng, spec):
    """Returns what is left of the last listed axis."""
    given = given_of(spec)
    sometimes(rng, spec, 0.25, first_bin=[between(rng, 0, size - 1) for size in given])
    left = [
        size - first for size, first in zip(given, spec.get("first_bin", [0] * 3), strict=False)
    ]
    sometimes(rng, spec, 0.25, bins=[between(rng, 0, size) for size in left])
    return spec.get("bins", [0])[-1] or left[-1]


def add_rates(rng, spec, kind):
    """Crops, decimates and averages."""
    if kind == "blocks" and rng.random() < 0.75:
        sometimes(rng, spec, 0.6, decimate=pick(rng, (1, 2, 3, 8, 10, 64)))
        sometimes(rng, spec, 0.3, average=pick(rng, (2, 3, 8)))
        if spec["mode"] == "full":
            sometimes(rng, spec, 0.7, block=chain.grid_of(spec) * pick(rng, (1, 4, 16, 64)))
    elif hop := spec.get("overlap_add"):
        if divisors := [count for count in range(2, hop + 1) if hop % count == 0]:
            sometimes(rng, spec, 0.3, average=pick(rng, divisors))
    elif (left := add_crop(rng, spec)) > 1:
        sometimes(rng, spec, 0.2, average=between(rng, 2, min(left, 9)))


def typical_value(rng, spec):
    """One from the upper half of another signal's results."""
    samples = chain.draw(rng, spec["dtype"], spec["shape"])
    values = expect(spec, samples, **chain.draw_arrays(rng, spec)).values
    value = float(np.quantile(values, pick(rng, (0.5, 0.9, 0.99))))
    return 10 * math.log10(max(value, 1e-30)) if spec.get("form") == "db" else value


def add_peaks(rng, spec):
    added = len(template_sizes(spec)) + (spec.get("reduce") == "mean_max") + 1
    if rng.random() < 0.5 or len(spec["shape"]) - len(spec["axes"]) + added + 2 > 8:
        spec["peak"] = True
        return
    if rng.random() < 0.7:
        spec["threshold"] = typical_value(rng, spec)
    spec["peaks"] = pick(rng, (1, 2, 3, 8, 256 if math.prod(spec["shape"]) < 3000 else 5))
    sometimes(rng, spec, 0.4 * ("reduce" not in spec), across_bank=True)


def random_chain(rng, kind, elements=0, may_pack=True):
    """Any valid spec of one of the KINDS, with about `elements` samples more than it needs."""
    spec = start_spec(rng, kind, may_pack)
    {"whole": size_whole, "frames": size_frames, "blocks": size_blocks}[kind](rng, spec, elements)
    if may_pack:
        add_packing(rng, spec, kind)
    add_load(rng, spec, is_signal=kind != "blocks" and spec["transform"] != "irfft")
    add_tuning(rng, spec)
    if spec["transform"] in chain.FILTERS:
        add_filter(rng, spec, kind)
    if spec["transform"] in chain.REAL_TO_REAL:
        add_type(rng, spec)
    add_store(rng, spec, kind)
    add_rates(rng, spec, kind)
    if kind != "blocks" and "overlap_add" not in spec and gives_real(spec) and rng.random() < 0.35:
        add_peaks(rng, spec)
    return spec


def grows_by_rows(spec):
    return "overlap_add" in spec or ("reduce" in spec and spec.get("channel_axis") != 0)


def random_stream(rng, kind, elements):
    """A spec that a stream takes. One of the kind "whole" reduces rows, or adds them up."""
    spec = random_chain(rng, kind, elements)
    while kind == "whole" and not grows_by_rows(spec):
        spec = random_chain(rng, kind, elements)
    for key in ("pad", "first_bin", "bins") if kind == "blocks" else ("pad",):
        spec.pop(key, None)
    if kind != "whole" and not ("block" in spec and {"decimate", "average"} & set(spec)):
        sometimes(rng, spec, 0.3, keep_grid=True)
    return spec
