"""Seeded random specs and lengths."""

import itertools
import math

from harness.reference import NORMS, TRANSFORMS, make_spec

# Few, because a GPU compiles kernels for each length that it has not seen.
AXIS_LENGTHS = (1, 2, 5, 8, 12, 17, 32)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_spec(rng, least_elements=0):
    """Any valid spec. With `least_elements`, its batch is grown to about that size of input."""
    transform = pick(rng, TRANSFORMS)
    is_real = transform == "rfft" or rng.random() < 0.25
    dtype = ("f" if is_real else "cf") + pick(rng, ("32", "64"))
    rank = int(rng.integers(2 if least_elements else 1, 9))
    most_axes = min(3, rank - 1 if least_elements else rank)
    axes = rng.permutation(rank)[: rng.integers(1, most_axes + 1)].tolist()
    batch_axes = [axis for axis in range(rank) if axis not in axes]
    lengths = [pick(rng, AXIS_LENGTHS) for _ in axes]
    resized = rng.random() < 0.5

    shape = [pick(rng, (1, 1, 2, 3)) for _ in range(rank)]
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = int(rng.integers(1, 2 * length + 1)) if resized else length
    if transform == "irfft" and not resized:
        shape[axes[-1]] = max(2, lengths[-1] // 2 + 1)
    if least_elements:
        widest = math.prod(shape[axis] for axis in batch_axes) * math.prod(
            max(shape[axis], length) for axis, length in zip(axes, lengths, strict=True)
        )
        shape[pick(rng, batch_axes)] *= least_elements // widest + 1
    elif batch_axes and rng.random() < 0.05:
        shape[pick(rng, batch_axes)] = 0

    spec = make_spec(transform, dtype, shape)
    if axes != [rank - 1] or rng.random() < 0.5:
        spec["axes"] = [axis - rank if rng.random() < 0.3 else axis for axis in axes]
    if resized:
        spec["lengths"] = lengths
    if rng.random() < 0.75:
        spec["norm"] = pick(rng, NORMS)
    return spec


def runs_in_place(spec):
    is_complex = spec["transform"] in ("fft", "ifft") and spec["dtype"].startswith("c")
    return is_complex and "lengths" not in spec


def is_prime(number):
    return number > 1 and all(number % factor for factor in range(2, math.isqrt(number) + 1))


def is_smooth(number):
    for factor in (2, 3, 5, 7):
        while number % factor == 0:
            number //= factor
    return number == 1


def random_length(rng, kind, exponent):
    """A length of this kind from about 2^(exponent - 1) to 2^exponent."""
    if kind == "power":
        return 2**exponent
    fits = {"prime": is_prime, "smooth": is_smooth, "odd": lambda n: n % 2 and not is_prime(n)}
    start = int(rng.integers(2 ** (exponent - 1), 2**exponent))
    return next(filter(fits[kind], itertools.count(start, -1)))
