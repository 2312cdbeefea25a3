"""Packed samples and packets. Until they are sent, packed parts are codes of one byte each."""

import math

import numpy as np

PART_BITS = {"u1": 1, "u2": 2, "i2": 2, "u4": 4, "i4": 4}
# Would be a NaN, or the greatest code, if it were taken for samples
HEADER_BYTE = 0xFF


def packed_bits(name):
    """The bits of a packed part, or None for any other type."""
    return PART_BITS.get(name.removeprefix("c"))


def sample_bits(name):
    return int(name.lstrip("cfiu")) * (2 if name.startswith("c") else 1)


def levels_of(spec):
    count = 2 ** packed_bits(spec["dtype"])
    codes = np.arange(count)
    signed = np.where(codes < count // 2, codes, codes - count)
    return np.array(spec.get("levels", signed if "i" in spec["dtype"] else codes), float)


def encode(spec, samples):
    """The samples as they travel."""
    bits, packet = packed_bits(spec["dtype"]), spec.get("packet")
    if not bits and not packet:
        return samples
    data = np.frombuffer(samples.tobytes(), np.uint8)
    if bits:
        shifts = np.arange(0, 8, bits)[:: -1 if spec.get("msb_first") else 1]
        data = (data.reshape(-1, len(shifts)) % 2**bits << shifts).sum(1).astype(np.uint8)
    if packet:
        pads = [(0, 0), (spec.get("header", 0), 0)]
        data = np.pad(data.reshape(-1, packet), pads, constant_values=HEADER_BYTE).ravel()
    return data


def least_count(spec, axis):
    """The fewest samples along this axis that make whole bytes and whole packets."""
    shape, bits = list(spec["shape"]), sample_bits(spec["dtype"])
    shape[axis] = 1
    plane, whole = (bits * math.prod(sizes) for sizes in (shape[axis:], shape))
    packet = 8 * spec.get("packet", 1)
    return math.lcm(8 // math.gcd(8, plane), packet // math.gcd(packet, whole))
