"""One-dimensional transforms of many lengths, against SciPy and against the DFT's own laws."""

import itertools

import numpy as np
import pytest

from harness import reference
from harness.jobs import Job, run_checked
from harness.marks import unfused
from harness.reference import TRANSFORMS, rows_spec
from harness.specs import random_length

pytestmark = unfused

KINDS = ("prime", "odd", "smooth", "power")
# Chosen one by one: the reference for a long prime in long double would take minutes.
LONGEST = [
    ("power", 23, "fft", 32),
    ("power", 24, "rfft", 64),
    ("prime", 24, "ifft", 32),
    ("smooth", 24, "irfft", 32),
    ("smooth", 22, "fft", 64),
    ("odd", 21, "rfft", 32),
    ("prime", 20, "irfft", 64),
    ("odd", 20, "ifft", 64),
]


def seeded_cases():
    rng = np.random.default_rng(2024)
    combinations = list(itertools.product(KINDS, TRANSFORMS, (32, 64)))
    order = [*rng.permutation(32), *rng.permutation(32)][: 64 - len(LONGEST)]
    cases = list(LONGEST)
    for index, chosen in enumerate(order):
        kind, transform, bits = combinations[chosen]
        cases.append((kind, 5 + index % 15, transform, bits))
    taken = set()
    for kind, exponent, transform, bits in cases:
        length = random_length(rng, kind, exponent)
        while length in taken:
            length = random_length(rng, kind, int(rng.integers(5, 22 if kind == "power" else 20)))
        taken.add(length)
        yield pytest.param(transform, bits, length, id=f"{transform}-{bits}-{kind}-{length}")


@pytest.fixture
def record_error(backend, request):
    """Hands an error to the summary at the end of the run."""

    def record(group, bits, error, case):
        value = (f"{backend}, {group}, {bits}-bit", error, case)
        request.node.user_properties.append(("accuracy", value))

    return record


@pytest.mark.slow
@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize(("transform", "bits", "length"), list(seeded_cases()))
def test_seeded_lengths(client, rng, record_error, transform, bits, length):
    spec = rows_spec(transform, bits, 3 if length < 2**17 else 1, length)
    error = run_checked(client, rng, spec, "shared")
    record_error("seeded lengths to 2^24", bits, error, f"{transform} of {length}")


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_every_length_to_512(client, rng, record_error, transform, bits):
    error, length = max(
        (run_checked(client, rng, rows_spec(transform, bits, 3, length)), length)
        for length in range(1, 513)
    )
    record_error("every length to 512", bits, error, f"{transform} of {length}")


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("length", [255, 1024])
class TestLaws:
    """These need no other FFT."""

    @staticmethod
    def transform(client, rng, spec, samples):
        samples = samples.astype(reference.DTYPES[spec["dtype"]])
        return Job(client, rng, spec).submit(samples).result()

    @staticmethod
    def phases(delays, length):
        turns = (np.outer(delays, np.arange(length)) % length).astype(np.longdouble) / length
        return np.exp(-8j * np.arctan(np.longdouble(1)) * turns)

    def test_impulse(self, client, rng, bits, length):
        spec, delays = rows_spec("fft", bits, 3, length), [0, 1, length - 7]
        result = self.transform(client, rng, spec, np.eye(length)[delays])
        reference.assert_close(spec, result, self.phases(delays, length))

    def test_linearity(self, client, rng, bits, length):
        spec = rows_spec("fft", bits, 3, length)
        a, b, _ = reference.random_samples(rng, spec)
        result = self.transform(client, rng, spec, np.stack([a, b, 2 * a - 0.5j * b]))
        reference.assert_close(spec, result[2], 2 * result[0] - 0.5j * result[1])

    def test_shift(self, client, rng, bits, length):
        spec, delays = rows_spec("fft", bits, 3, length), [0, 1, 100]
        row = reference.random_samples(rng, spec)[0]
        result = self.transform(client, rng, spec, np.stack([np.roll(row, d) for d in delays]))
        reference.assert_close(spec, result, result[0] * self.phases(delays, length))


@pytest.mark.backends("cpu")
def test_one_slightly_wrong_row_is_noticed(client, rng):
    job = Job(client, rng, rows_spec("fft", 32, 1000, 64)).submit()
    result = job.result()
    for factor in (1 + 1e-5, np.nan):
        spoiled = result.copy()
        spoiled[500] *= np.float32(factor)
        with pytest.raises(AssertionError, match="1 of 1000 rows"):
            reference.assert_close(job.spec, spoiled, job.wanted)
