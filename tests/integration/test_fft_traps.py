"""Ways in which cuFFT and FFTW differ from SciPy, or let one transform disturb another."""

import numpy as np
import pytest

from harness import reference
from harness.jobs import Job, run_checked, run_together
from harness.marks import unfused
from harness.reference import make_spec, rows_spec

pytestmark = unfused


def check_clean_rows(client, rng, spec, placement):
    for filling in (np.nan, 1e30):
        for first_dirty in (0, 1):
            samples = reference.random_samples(rng, spec)
            samples[first_dirty::2] = filling
            job = Job(client, rng, spec, placement).submit(samples)
            clean = slice(1 - first_dirty, None, 2)
            reference.assert_close(spec, job.result()[clean], job.wanted[clean])


@pytest.mark.parametrize("transform", ["rfft", "irfft"])
@pytest.mark.parametrize(
    ("bits", "length"),
    [(32, 255), (32, 1009), (32, 4095), (32, 12345), (32, 256), (32, 2018), (64, 255), (64, 256)],
)
def test_rows_of_a_real_batch_stay_apart(client, rng, transform, bits, length):
    check_clean_rows(client, rng, rows_spec(transform, bits, 7, length), "inline")
    check_clean_rows(client, rng, rows_spec(transform, bits, 2**18 // length, length), "shared")


@pytest.mark.parametrize("transform", ["rfft", "irfft"])
def test_planes_of_a_real_batch_stay_apart(client, rng, transform):
    spec = make_spec(transform, "f32", [6, 5, 255], axes=[1, 2], lengths=[5, 255])
    check_clean_rows(client, rng, spec, "inline")


@pytest.mark.parametrize(
    ("bits", "exponent"), [(32, n) for n in range(1, 21)] + [(64, n) for n in (1, 12, 13, 14, 17)]
)
def test_irfft_ignores_the_imaginary_parts_of_dc_and_nyquist(client, rng, bits, exponent):
    spec = rows_spec("irfft", bits, 2, 2**exponent)
    samples = reference.random_samples(rng, spec)
    samples[:, [0, -1]] += 1j
    Job(client, rng, spec, "shared").submit(samples).check()


@pytest.mark.parametrize(
    ("shape", "axes", "lengths"),
    [
        pytest.param([2, 8, 17], [1, 2], [8, 32], marks=pytest.mark.quick),
        ([5, 4097], [0, 1], [5, 8192]),
        ([8, 8193], [0, 1], [8, 16384]),
        ([9, 2, 12], [2, 0], [12, 17]),
        ([5, 8, 7], [0, 1, 2], [5, 8, 12]),
        ([7, 5, 8], [2, 0, 1], [12, 5, 32]),
    ],
    ids=str,
)
def test_irfft_of_non_hermitian_planes(client, rng, shape, axes, lengths):
    run_checked(
        client, rng, make_spec("irfft", "cf32", shape, axes=axes, lengths=lengths), "shared"
    )


@pytest.mark.slow
def test_jobs_in_flight_do_not_share_a_work_area(daemon, backend, rng):
    spec = rows_spec("fft", 32, 1, 1_000_003)
    clients = [daemon.connect() for _ in range(3)]
    each = 4 if backend == "cuda" else 2
    run_together([Job(client, rng, spec, "shared") for client in clients * each])


def test_small_and_large_jobs_of_one_length_run_side_by_side(client, rng):
    sizes = ([1] * 10 + [200]) * 3
    run_together([Job(client, rng, rows_spec("fft", 32, n, 4099), "shared") for n in sizes])


@pytest.mark.backends("cpu", "faulty")
def test_workers_may_plan_at_the_same_time(start_daemon, rng):
    client = start_daemon("--devices", "0,0,0,0").connect()
    run_together([Job(client, rng, rows_spec("fft", 64, 2, n)) for n in range(600, 700)])
