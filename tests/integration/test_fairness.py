"""Whose turn it is on a device: users, connections, priorities and deadlines."""

import select

import numpy as np
import pytest

from harness.daemon import paused, wait_until
from harness.jobs import SMALL, Job, send_at_once
from harness.marks import as_root
from harness.reference import rows_spec

pytestmark = pytest.mark.backends("faulty")
CHUNK_ROWS = 32  # of 256 points, in a slot of 64K
RACE_CHUNKS = 200
NOBODY = 65534


@pytest.fixture
def slow_daemon(shared_daemon):
    return shared_daemon("--slot-size", "64K", faulty={"delay_us": 2000})


def chunks_job(client, rng, chunks):
    return Job(client, rng, rows_spec("fft", 32, chunks * CHUNK_ROWS, 256), "shared").prepare()


def chunks_written(job):
    return int((~np.isnan(job.output.array[::CHUNK_ROWS, 0])).sum())


def shares(daemon, jobs, priorities=None):
    """Starts the jobs together. Gives the progress of the others in all, relative to the first's.

    It looks while all still run, so that being slow to look changes nothing.
    """
    with paused(daemon.pid):
        for job, priority in zip(jobs, priorities or ["normal"] * len(jobs), strict=True):
            job.send(priority=priority)
    wait_until(lambda: chunks_written(jobs[0]) >= RACE_CHUNKS // 2)
    with paused(daemon.pid):
        own, *others = map(chunks_written, jobs)
    for job in jobs:
        job.client.call("cancel", job=job.id).ok()
    return sum(others) / own


def test_connections_share_by_cost_however_many_jobs_they_queue(slow_daemon, rng):
    modest, greedy = slow_daemon.connect(), slow_daemon.connect()
    jobs = [chunks_job(client, rng, RACE_CHUNKS) for client in (modest, greedy, greedy, greedy)]
    assert 0.8 < shares(slow_daemon, jobs) < 1.25


@as_root
def test_users_share_whatever_their_connections_and_priorities(slow_daemon, rng):
    clients = [slow_daemon.connect_as(NOBODY), *(slow_daemon.connect() for _ in range(3))]
    jobs = [chunks_job(client, rng, RACE_CHUNKS) for client in clients]
    assert 0.8 < shares(slow_daemon, jobs, ["low", "high", "high", "high"]) < 1.25
    # The other user's half is in turn split among its connections.
    theirs = [chunks_written(job) for job in jobs[1:]]
    assert min(theirs) > max(theirs) / 2


@pytest.mark.parametrize(("priority", "share"), [("normal", 1 / 4), ("low", 1 / 16)])
def test_priority_favours_a_connection_and_starves_none(slow_daemon, rng, priority, share):
    jobs = [chunks_job(slow_daemon.connect(), rng, RACE_CHUNKS) for _ in range(2)]
    assert share / 2 < shares(slow_daemon, jobs, ["high", priority]) < share * 2


def test_cheaper_jobs_pass_a_costly_one_but_not_for_ever(slow_daemon, rng):
    client = slow_daemon.connect()
    costly, cheap = chunks_job(client, rng, 40), chunks_job(client, rng, 5)
    client.plan(costly.spec)
    client.plan(cheap.spec)
    with paused(slow_daemon.pid):
        costly.send()
        for _ in range(4):
            cheap.send()
    passed = 0
    while (reply := client.next_reply().ok())["id"] != costly.id:
        passed += 1
        assert passed < 30, "the costly job starves"
        cheap.send()
    costly.check(reply)
    assert passed >= 4


def test_a_flood_of_small_jobs_starves_neither_a_small_nor_a_large_one(slow_daemon, rng):
    client = slow_daemon.connect()
    flood = Job(client, rng, rows_spec("fft", 32, 1, 1024), "shared").prepare()
    victims = [
        Job(slow_daemon.connect(), rng, SMALL, "shared").prepare(),
        chunks_job(slow_daemon.connect(), rng, 10),
    ]
    send_at_once(client, [flood] * 100)
    for job in victims:
        job.send()
    for _ in range(20_000):
        if all(select.select([job.client.socket], [], [], 0)[0] for job in victims):
            break
        client.next_reply().ok()
        flood.send()
    else:
        pytest.fail("a job starves")
    for job in victims:
        job.check()


def test_priority_orders_a_connections_jobs(slow_daemon, rng):
    client = slow_daemon.connect()
    jobs = {name: chunks_job(client, rng, 30) for name in ("low", "normal", "high")}
    with paused(slow_daemon.pid):
        for name, job in jobs.items():
            job.send(priority=name)
    order = [client.next_reply().ok()["id"] for _ in jobs]
    assert order == [jobs[name].id for name in ("high", "normal", "low")]


def test_a_job_past_its_deadline_never_runs(slow_daemon, rng):
    client = slow_daemon.connect()
    first, late, patient = (chunks_job(client, rng, 30) for _ in range(3))
    with paused(slow_daemon.pid):
        first.send()
        late.send(deadline_us=1000)
        patient.send(deadline_us=2**64 - 1)
    client.wait(late.id).refused("expired", "deadline")
    assert late.output.memory.is_poisoned()
    first.check()
    patient.check()
