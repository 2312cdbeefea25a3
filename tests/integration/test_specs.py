"""Shapes, axes, lengths and norms, with the samples in every place that they can be."""

import numpy as np
import pytest

from harness.jobs import PLACEMENTS, Job, run_checked, run_together
from harness.marks import fused_or_not
from harness.reference import NORMS, TRANSFORMS, make_spec, rows_spec
from harness.specs import pick, random_spec, runs_in_place

pytestmark = fused_or_not


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.quick), *range(1, 8)])
def test_random_specs(client, backend, rng, seed):
    for _ in range(6 if backend == "cuda" else 40):
        spec = random_spec(rng)
        for placement in PLACEMENTS + (("in_place",) if runs_in_place(spec) else ()):
            run_checked(client, rng, spec, placement, skew=pick(rng, (0, 1, 2, 7, 1024)))


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_norms_count_the_padded_length(client, rng, transform, norm):
    spec = make_spec(transform, "f32", [3, 5, 20], axes=[1, 2], lengths=[8, 12], norm=norm)
    run_checked(client, rng, spec)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ([0, 8], {}),
        ([8, 0, 3], {"axes": [0]}),
        ([3, 0], {"lengths": [8]}),
        ([3, 8], {"lengths": [1]}),
        ([1] * 8, {"axes": [7, 0, 3], "lengths": [1, 1, 1]}),
        ([5, 12], {"axes": [1, 0]}),
    ],
    ids=["no rows", "no columns", "only padding", "one point", "one element", "reversed axes"],
)
def test_edge_shapes(client, rng, transform, shape, keys):
    for placement in PLACEMENTS:
        run_checked(client, rng, make_spec(transform, "f64", shape, **keys), placement)


@pytest.mark.quick
@pytest.mark.parametrize("rows", [3, 3001], ids=["small", "large"])
@pytest.mark.parametrize(("transform", "length"), [("rfft", 255), ("irfft", 256), ("fft", 256)])
def test_offsets_need_only_the_alignment_of_a_real_number(client, rng, transform, length, rows):
    run_checked(client, rng, rows_spec(transform, 32, rows, length), "shared", skew=1)


@pytest.mark.parametrize("shape", [[2, 32, 32], [1500, 32, 32]], ids=["small", "large"])
@pytest.mark.parametrize("axes", [[2], [1], [2, 1]], ids=str)
def test_in_place(client, rng, shape, axes):
    run_checked(client, rng, make_spec("ifft", "cf32", shape, axes=axes), "in_place")


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_plan_runs_again_on_new_samples(client, rng, placement):
    spec = rows_spec("irfft", 32, 5, 256)
    plan, job = client.plan(spec), Job(client, rng, spec, placement)
    for _ in range(5):
        job.submit(plan=plan).check()


def test_rows_replaces_a_plans_first_size(client, rng):
    plan = client.plan(rows_spec("rfft", 32, 4, 256))
    for rows in (1, 3, 4, 0, 37, 1000):
        Job(client, rng, rows_spec("rfft", 32, rows, 256)).submit(plan=plan, rows=rows).check()


def test_lengths_with_the_same_half_spectrum_get_different_plans(client, rng):
    run_together([Job(client, rng, rows_spec("irfft", 32, 3, n)) for n in (254, 255, 254, 255)])


@pytest.mark.parametrize("rows", [2, 2000], ids=["small", "large"])
def test_padding_is_zero_after_a_job_full_of_nan(client, rng, rows):
    for _ in range(4):
        full = Job(client, rng, make_spec("fft", "cf32", [rows, 256]))
        full.submit(np.full((rows, 256), complex(np.nan, np.nan), np.complex64)).result()
    run_checked(client, rng, make_spec("fft", "cf32", [rows, 100], lengths=[256]))


def test_a_real_mri_scan(client, rng, data):
    scan = np.load(data / "mri_kspace.npy")
    spec = make_spec("ifft", f"cf{4 * scan.itemsize}", scan.shape, axes=[1, 2])
    Job(client, rng, spec, "shared").submit(scan).check()
