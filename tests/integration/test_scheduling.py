"""The order of replies, cancelling, and jobs that must not hold up or take down others."""

import pytest

from harness.daemon import device_counts, wait_until
from harness.jobs import SMALL, SMALL_BYTES, Job, assert_serves, run_checked, run_together
from harness.marks import unfused
from harness.memory import POISON
from harness.reference import rows_spec
from harness.wire import frame

# With `slow_daemon`, this takes several seconds, so it is in flight for as long as a test needs.
LONG = rows_spec("fft", 32, 6400, 256)


@pytest.fixture
def slow_daemon(shared_daemon):
    return shared_daemon("--slot-size", "64K", faulty={"delay_us": 30_000})


def start_long_job(client, rng, placement="shared"):
    before = device_counts(client)[0]
    job = Job(client, rng, LONG, placement).submit()
    wait_until(lambda: device_counts(client)[0] > before)
    return job


def test_replies_come_in_order_of_completion(client, rng):
    first = Job(client, rng, SMALL).prepare()
    first.id = client.submit("run", spec=SMALL, more=True)
    second = Job(client, rng, SMALL).submit()
    assert client.next_reply()["id"] == second.id
    client.send(frame({"id": first.id}, first.samples.tobytes()))
    first.check()


@pytest.mark.backends("faulty")
def test_a_long_job_yields_between_chunks(slow_daemon, rng):
    client = slow_daemon.connect()
    long_job = start_long_job(client, rng)
    assert_serves(client, rng)
    run_checked(slow_daemon.connect(), rng, rows_spec("fft", 32, 96, 256))
    assert client.call("cancel", job=long_job.id)["found"]


@pytest.mark.backends("faulty")
@pytest.mark.parametrize("placement", ["inline", "shared"])
def test_cancelling_running_and_queued_jobs(slow_daemon, rng, placement):
    client = slow_daemon.connect()
    running = start_long_job(client, rng, placement)
    queued = Job(client, rng, LONG, placement).submit()
    assert not slow_daemon.connect().call("cancel", job=running.id)["found"]
    for job in (queued, running):
        assert client.call("cancel", job=job.id)["found"]
        client.wait(job.id).refused("cancelled")
        if job.output:
            job.output.memory.bytes[:] = POISON
    run_checked(client, rng, rows_spec("fft", 32, 128, 256))
    assert not running.output or running.output.memory.is_poisoned(), "written after the reply"


@pytest.mark.backends("faulty")
def test_an_id_in_flight_is_not_taken_twice(slow_daemon, rng):
    client = slow_daemon.connect()
    job = start_long_job(client, rng)
    client.send(frame({"id": job.id, "op": "run", "spec": SMALL}, bytes(SMALL_BYTES)))
    client.next_reply().refused(("invalid", "protocol"), "still in flight")


@pytest.mark.quick
@pytest.mark.parametrize("placement", ["inline", "shared"])
def test_a_cancelled_job_has_exactly_one_outcome(client, rng, placement):
    for rows in (3, 3001) * 3:
        job = Job(client, rng, rows_spec("fft", 32, rows, 256), placement).submit()
        found = client.call("cancel", job=job.id).ok()["found"]
        reply = client.wait(job.id)
        if reply.code:
            assert found
            reply.refused("cancelled")
        else:
            job.check(reply)
        assert not client.call("cancel", job=job.id)["found"]
        assert not client.has_reply(job.id)


def test_cancelling_a_job_whose_samples_are_still_coming(client, rng):
    request = client.submit("run", bytes(8), spec=SMALL, more=True)
    assert client.call("cancel", job=request)["found"]
    client.send(frame({"id": request}, bytes(SMALL_BYTES - 8)))
    client.wait(request).refused("cancelled")
    assert_serves(client, rng)


@pytest.mark.backends("faulty")
@unfused
def test_a_plan_that_never_finishes_holds_up_no_warm_job(start_daemon, rng):
    daemon = start_daemon(faulty={"hang_length": 100})
    client, other = daemon.connect(), daemon.connect()
    specs = (SMALL, rows_spec("fft", 32, 3001, 256))
    for spec in specs:
        run_checked(client, rng, spec)
    stuck = Job(client, rng, rows_spec("fft", 32, 1, 100)).submit()
    run_together([Job(peer, rng, spec) for peer in (client, other) for spec in specs])
    assert client.call("cancel", job=stuck.id)["found"]
    client.wait(stuck.id).refused("cancelled")
    daemon.kill()


@pytest.mark.backends("faulty")
@unfused
def test_jobs_that_wait_for_one_plan_survive_the_client_that_asked_first(start_daemon, rng):
    daemon = start_daemon(faulty={"plan_ms": 100})
    with daemon.connect() as first:
        first.submit("plan", handle=1000, spec=SMALL)
        Job(first, rng, SMALL).submit()
        jobs = [Job(daemon.connect(), rng, SMALL).submit(timing=True) for _ in range(3)]
    for job in jobs:
        job.check()


@pytest.mark.backends("faulty")
@unfused
def test_a_plan_that_fails_is_not_kept(start_daemon, rng):
    client = start_daemon(faulty={"refuse_length": 100}).connect()
    spec = rows_spec("fft", 32, 1, 100)
    cached = client.status()["devices"][0]["plan_cache"]["count"]
    for _ in range(2):
        client.call("plan", handle=1000, spec=spec).refused("failed")
        client.call("run", bytes(800), spec=spec).refused("failed")
    status = client.status()
    assert status["usage"]["plans"] == 0
    assert status["devices"][0]["plan_cache"]["count"] == cached
    assert_serves(client, rng)


@pytest.mark.backends("faulty")
@pytest.mark.parametrize("placement", ["inline", "shared"])
@pytest.mark.parametrize("rows", [1, 3000])
@unfused
def test_a_job_that_fails_fails_alone(start_daemon, rng, rows, placement):
    client = start_daemon("--slot-size", "64K", faulty={"error_length": 100}).connect()
    jobs = [Job(client, rng, rows_spec("fft", 32, rows, n), placement) for n in (64, 100, 64)]
    before, failing, after = (job.submit() for job in jobs)
    client.wait(failing.id).refused("failed")
    before.check()
    after.check()
    assert client.status()["jobs"]["failed"] == 1


@pytest.mark.backends("faulty")
@pytest.mark.parametrize("rows", [1, 3000])
def test_a_lost_device_fails_every_job_and_ends_the_daemon(start_daemon, rng, rows):
    daemon = start_daemon("--slot-size", "64K", faulty={"lose_length": 100, "delay_us": 30_000})
    bystander = start_long_job(daemon.connect(), rng)
    fatal = Job(daemon.connect(), rng, rows_spec("fft", 32, rows, 100)).submit()
    for job in (fatal, bystander):
        job.client.wait(job.id).refused("device_lost")
    assert daemon.wait_exit() > 0


@pytest.mark.backends("faulty")
def test_the_daemon_closes_only_after_its_last_write_to_a_buffer(slow_daemon, rng):
    client = slow_daemon.connect()
    job = start_long_job(client, rng)
    client.send(bytes(4))
    client.read_to_end()
    job.output.memory.bytes[:] = POISON
    run_checked(slow_daemon.connect(), rng, rows_spec("fft", 32, 128, 256))
    assert job.output.memory.is_poisoned()
