"""Jobs that are cut into many chunks, by small slots, small budgets and several workers."""

import numpy as np
import pytest

from harness.daemon import device_counts, repeat_until_all_devices_work
from harness.jobs import PLACEMENTS, Job, Region, run_checked, run_together
from harness.reference import make_spec, rows_spec
from harness.specs import pick, random_spec, runs_in_place

BUDGET = 32 << 20


@pytest.fixture
def daemon(shared_daemon):
    return shared_daemon("--slot-size", "64K", "--pin-slice", "64K", "--memory-budget", BUDGET)


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.quick), *range(1, 6)])
def test_random_specs(client, backend, rng, seed):
    for _ in range(4 if backend == "cuda" else 15):
        spec = random_spec(rng, least_elements=60_000)
        last = "in_place" if runs_in_place(spec) else pick(rng, PLACEMENTS[2:])
        for placement in ("inline", "shared", last):
            run_checked(client, rng, spec, placement, skew=pick(rng, (0, 1, 2, 7, 1024)))


@pytest.mark.quick
@pytest.mark.parametrize("placement", [*PLACEMENTS, "in_place"])
def test_a_batch_is_cut_to_the_slot_size(client, rng, placement):
    (before,) = device_counts(client)
    run_checked(client, rng, rows_spec("fft", 32, 1001, 256), placement, skew=1)
    assert device_counts(client)[0] - before >= 1001 * 256 * 8 // 65536


@pytest.mark.parametrize("placement", ["inline", "shared"])
def test_a_slot_grows_to_hold_one_transform(client, rng, placement):
    run_checked(client, rng, rows_spec("rfft", 32, 7, 2**17), placement, skew=1)
    run_checked(client, rng, rows_spec("rfft", 32, 700, 256), placement)


@pytest.mark.parametrize(
    ("spec", "placement"),
    [
        (make_spec("fft", "cf32", [20000, 256]), "shared"),
        (make_spec("rfft", "f32", [512, 20000], axes=[0]), "shared"),
        (make_spec("ifft", "cf32", [3, 256, 6001], axes=[1]), "inline"),
        (make_spec("fft", "cf64", [8, 9001, 32], axes=[2, 0]), "in_place"),
    ],
    ids=["rows", "columns", "middle axis", "batch between the axes"],
)
def test_a_job_larger_than_the_memory_budget(client, rng, spec, placement):
    job = Job(client, rng, spec, placement).submit()
    assert job.samples.nbytes > BUDGET
    job.check()
    memory = client.status()["devices"][0]["memory"]
    assert 0 < memory["used"] <= memory["budget"] == BUDGET


def test_a_large_inline_result_comes_in_pieces(client, rng):
    # A loop that gets no core until the job has ended rightly sends it whole, so try again.
    for _ in range(20):
        job = Job(client, rng, rows_spec("fft", 32, 4000, 256)).submit()
        reply = client.wait(job.id)
        job.check(reply)
        if (pieces := sum(1 for frame in reply.frames if frame.get("bytes"))) > 1:
            break
    assert pieces > 1


def test_jobs_of_several_clients_interleave(daemon, rng):
    clients = [daemon.connect() for _ in range(3)]
    specs = [rows_spec("fft", 32, 300, 256), rows_spec("rfft", 32, 500, 255)]
    run_together([Job(c, rng, s, p) for p in PLACEMENTS for s in specs for c in clients])


def test_two_workers_on_one_device_both_work(start_daemon, rng):
    client = start_daemon("--devices", "0,0", "--slot-size", "64K").connect()
    spec = rows_spec("fft", 32, 2000, 256)
    client.plan(spec)

    def work():
        run_together([Job(client, rng, spec, p) for p in (*PLACEMENTS, "in_place")])

    assert len(repeat_until_all_devices_work(client, work)) == 2


@pytest.mark.backends("faulty")
def test_chunks_that_finish_on_several_devices_are_put_in_order(start_daemon, rng):
    flags = ("--slot-size", "64K", "--pin-slice", "64K")
    client = start_daemon(*flags, faulty={"devices": 3, "delay_us": 200}).connect()

    def work():
        for _ in range(5):
            specs = [random_spec(rng, least_elements=100_000) for _ in PLACEMENTS]
            run_together([Job(client, rng, *pair) for pair in zip(specs, PLACEMENTS, strict=True)])

    assert len(repeat_until_all_devices_work(client, work)) == 3


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("misaligned", ["input", "output"])
def test_only_an_operand_that_cannot_be_used_in_place_is_copied(client, rng, misaligned):
    spec = rows_spec("fft", 32, 100, 256)
    job = Job(client, rng, spec, "shared")
    setattr(job, misaligned, Region(client, np.dtype("c8"), spec["shape"], offset=4))
    (before,) = client.status()["devices"]
    job.submit().check()
    (after,) = client.status()["devices"]
    copied = [after[key] - before[key] for key in ("uploaded_bytes", "downloaded_bytes")]
    assert copied == [job.samples.nbytes * (misaligned == side) for side in ("input", "output")]
