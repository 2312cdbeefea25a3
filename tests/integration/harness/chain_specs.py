"""Seeded random specs that combine the keys of the signal chain."""

import math

from harness import chain_reference as chain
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


def is_linear(spec):
    return spec["transform"] in chain.FILTERS and spec.get("mode") != "circular"


def is_periodic(spec):
    return not is_linear(spec) and spec["transform"] not in chain.REAL_TO_REAL


def start_spec(rng, kind):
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
    transform = pick(rng, choices[kind])
    dtypes = tuple(chain.PARTS) if transform in ("rfft", *chain.REAL_TO_REAL) else chain.ALL_DTYPES
    dtype = pick(rng, dtypes + 2 * tuple(name for name in dtypes if name[-2:] in ("32", "64")))
    rank = between(rng, 1, 4)
    count = between(rng, 1, min(rank, 3)) if kind == "whole" else 1
    shape = [pick(rng, (1, 2, 3)) for _ in range(rank)]
    spec = make_spec(transform, dtype, shape, axes=rng.permutation(rank)[:count].tolist())
    if transform in chain.FILTERS:
        modes = ("full", "same", "valid") + (() if kind == "blocks" else ("circular",) * 2)
        spec["mode"] = pick(rng, modes)
    return spec


def size_whole(rng, spec, elements):
    shape, axes = spec["shape"], spec["axes"]
    is_resized = not is_linear(spec) and (spec["transform"] == "irfft" or rng.random() < 0.4)
    lengths = [pick(rng, AXIS_LENGTHS[: 8 - len(axes)]) for _ in axes]
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = between(rng, 1, 2 * length) if is_resized else length
    if is_resized:
        spec["lengths"] = lengths
    if batch := [axis for axis in range(len(shape)) if axis not in axes]:
        widest = math.prod(shape[axis] for axis in batch) * math.prod(lengths) * 2 ** len(axes)
        shape[pick(rng, batch)] *= 2 * elements // widest + 1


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


def add_load(rng, spec, is_signal):
    sometimes(
        rng, spec, 0.3, offset=pick(rng, (0.25, -0.5) if "f" in spec["dtype"] else (127.5, 3))
    )
    sometimes(rng, spec, 0.3, gain=pick(rng, (1 / 128, -3, 0.1)))
    if is_signal:
        sometimes(rng, spec, 0.3, remove_mean=True)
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
    spec["filter_shape"] = pick(rng, ([], [], [1], [2], [5])) + shape
    is_double = chain.bits_of(spec) == "64"
    dtypes = [name for name in chain.ALL_DTYPES if name.endswith("64") == is_double]
    sometimes(rng, spec, 0.4, filter_dtype=pick(rng, dtypes))
    # A bin that is 0 but for rounding has no phase to compare.
    is_rough = all(spec.get(key, "32")[-2:] in ("32", "64") for key in ("dtype", "filter_dtype"))
    if is_rough and not is_linear(spec) and not {"remove_mean", "window", "pad"} & set(spec):
        sometimes(rng, spec, 0.7, whiten=True)


def gives_real(spec):
    dtypes = (spec["dtype"], spec.get("filter_dtype", ""))
    is_real_filter = spec["transform"] in chain.FILTERS and not any("c" in name for name in dtypes)
    return "form" in spec or is_real_filter or spec["transform"] in ("irfft", *chain.REAL_TO_REAL)


def add_store(rng, spec, kind):
    is_half = spec["transform"] == "rfft"
    sometimes(rng, spec, 0.6, form=pick(rng, ("magnitude", "power", "db")))
    sometimes(rng, spec, 0.3, scale=pick(rng, (0.001, 7, 2.5 if spec.get("form") == "db" else -2)))
    if is_half and spec.get("form") in ("power", "db"):
        sometimes(rng, spec, 0.5, one_sided=True)
    if is_periodic(spec) and (not is_half or len(spec["axes"]) > 1):
        sometimes(rng, spec, 0.4, fftshift=True)
    if kind == "frames" or (kind == "whole" and 0 not in spec["axes"]):
        kinds = ("sum", "mean") + ("max", "min", "mean_max") * gives_real(spec)
        sometimes(rng, spec, 0.5, reduce=pick(rng, kinds))
    if "reduce" in spec:
        sometimes(rng, spec, 0.6, group=pick(rng, (1, 2, 3, 7, 40, 333)))
    if kind != "blocks" and gives_real(spec):
        sometimes(rng, spec, 0.25, peak=True)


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
    given = given_of(spec)
    sometimes(rng, spec, 0.25, first_bin=[between(rng, 0, size - 1) for size in given])
    left = [
        size - first for size, first in zip(given, spec.get("first_bin", [0] * 3), strict=False)
    ]
    sometimes(rng, spec, 0.25, bins=[between(rng, 0, size) for size in left])


def random_chain(rng, kind, elements=0):
    """Any valid spec of one of the KINDS, with about `elements` samples more than it needs."""
    spec = start_spec(rng, kind)
    {"whole": size_whole, "frames": size_frames, "blocks": size_blocks}[kind](rng, spec, elements)
    add_load(rng, spec, is_signal=kind != "blocks" and spec["transform"] != "irfft")
    if spec["transform"] in chain.FILTERS:
        add_filter(rng, spec, kind)
    if spec["transform"] in chain.REAL_TO_REAL:
        add_type(rng, spec)
    add_store(rng, spec, kind)
    add_crop(rng, spec)
    return spec


def random_stream(rng, kind, elements):
    """A spec that a stream takes. One of the kind "whole" reduces rows."""
    spec = random_chain(rng, kind, elements)
    while kind == "whole" and "reduce" not in spec:
        spec = random_chain(rng, kind, elements)
    for key in ("pad", "first_bin", "bins") if kind == "blocks" else ("pad",):
        spec.pop(key, None)
    return spec
