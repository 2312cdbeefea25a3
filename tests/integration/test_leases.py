"""Rings that a worker serves by itself, and all that makes it give them back."""

import collections
import signal

import numpy as np
import pytest

from harness import ring
from harness.chain_jobs import ChainJob
from harness.daemon import paused, wait_until
from harness.jobs import SMALL, Job, send_at_once
from harness.marks import faulty_only
from harness.memory import Memory
from harness.reference import make_spec, rows_spec
from harness.remote import http_get
from harness.ring import RingClient, planned

pytestmark = pytest.mark.backends("faulty", "cuda")

POLLING = ("--poll-time", "10ms")
TWO_MAILBOXES = (*POLLING, "--memory-budget", "1152M")
DEPTH = 48  # more than a lease runs at a time
SPECTRUM = make_spec("fft", "cu8", [512], frame=64, window="hann", form="power", reduce="mean")
FILTER = make_spec("convolve", "f64", [2, 100], filter_shape=[5], window="own")


@pytest.fixture
def daemon(shared_daemon):
    return shared_daemon(*POLLING, "--http", "127.0.0.1:0", env=ring.polling())


def leased_jobs(daemon):
    """From another connection, since a request would end the lease."""
    return daemon.status()["jobs"]["leased"]


def until_leased(daemon, job, **keys):
    """Returns the ids that are still in flight."""
    before, ids = leased_jobs(daemon), collections.deque()

    def is_leased():
        for _ in range(2 * DEPTH):
            ids.append(job.send(**keys).id)
            if len(ids) > DEPTH:
                job.client.wait(ids.popleft()).ok()
        return leased_jobs(daemon) > before

    wait_until(is_leased)
    return ids


def finish(client, ids):
    for each in ids:
        client.wait(each).ok()


@pytest.mark.quick
@pytest.mark.parametrize("spec", [SMALL, SPECTRUM, FILTER], ids=["plain", "spectrum", "filter"])
def test_each_job_has_its_own_operands(daemon, rng, spec):
    client = daemon.connect(RingClient)
    jobs = [ChainJob(client, rng, spec, "shared", skew) for skew in range(5)]
    plan = client.plan(spec)
    for job in jobs:
        job.arrays, job.handles = jobs[0].arrays, jobs[0].handles

    def is_all_leased():
        for job in jobs:
            job.prepare()
        finish(client, [jobs[0].send(plan=plan).id for _ in range(100)])
        jobs[0].output.array[...] = np.nan
        before = leased_jobs(daemon)
        for job in jobs:
            job.send(plan=plan)
        for job in jobs:
            job.check()
        return leased_jobs(daemon) == before + len(jobs)

    wait_until(is_all_leased)
    wait_until(lambda: client.words[ring.DAEMON_SLEEPS], 1)
    daemon.wait_asleep()


def test_each_job_keeps_its_operands_while_the_kernel_is_replaced(daemon, rng):
    """Another client's new buffer makes the next jobs wait for a new kernel."""
    client, other = daemon.connect(RingClient), daemon.connect()
    plan, jobs = client.plan(SMALL), [Job(client, rng, SMALL, "shared") for _ in range(8)]
    leased_rounds = []

    def has_enough_rounds():
        memory = Memory(4096)
        for job in jobs:
            job.prepare()
        finish(client, [jobs[0].send(plan=plan).id for _ in range(100)])
        before = leased_jobs(daemon)
        handle = other.register(memory)
        send_at_once(client, jobs, plan=plan)
        for job in jobs:
            job.check()
        leased_rounds.append(leased_jobs(daemon) == before + len(jobs))
        other.call("free", handle=handle).ok()
        return sum(leased_rounds) == 5

    wait_until(has_enough_rounds)


def test_rows_and_a_priority_belong_to_the_lease(daemon, rng):
    client = daemon.connect(RingClient)
    plan = client.plan(SMALL)
    jobs = {n: Job(client, rng, rows_spec("fft", 32, n, 64), "shared").prepare() for n in (3, 5)}
    for rows, job in jobs.items():
        finish(client, until_leased(daemon, job, plan=plan, rows=rows, priority="low"))
        job.submit(plan=plan, rows=rows, priority="low").check()


def test_every_count_has_the_jobs_that_a_client_has_heard_of(daemon, rng):
    def counts():
        status = daemon.status()
        (device,) = status["devices"]
        clients = sum(each["completed"] for each in status["clients"])
        return np.array(
            [clients, device["completed"], *map(status["jobs"].get, ("completed", "ring"))]
        )

    client = daemon.connect(RingClient)
    job, before = planned(client, rng), counts()
    finish(client, until_leased(daemon, job))
    for _ in range(3):
        finish(client, [job.send().id for _ in range(DEPTH)])
        sent = client.words[ring.SUBMITTED]
        assert f"fftd_ring_jobs_total {before[-1] + sent}\n" in http_get(daemon, "/metrics")[1]
        assert list(counts() - before) == [sent] * 4


def test_a_bad_entry_is_refused_and_later_ones_run(daemon, rng):
    client = daemon.connect(RingClient)
    job = planned(client, rng)
    good = {"op": "run", "plan": job.plan, "input": job.input.keys, "output": job.output.keys}
    for change, word in [
        ({"plan": 999}, "no plan 999"),
        ({"input": {"buffer": 999}}, "no buffer 999"),
        ({"input": {"buffer": job.plan}}, "no buffer"),
        ({"input": job.input.keys | {"offset": 1}}, "offset"),
        ({"output": job.output.keys | {"offset": 2**64 - 8}}, "do not fit"),
        ({"output": job.input.keys | {"offset": 8}}, "overlap"),
    ]:
        ids = until_leased(daemon, job)
        bad = client.submit(**good | change)
        finish(client, [*ids, *(job.send().id for _ in range(DEPTH))])
        client.wait(bad).refused("invalid", word)
    job.submit().check()


@pytest.mark.parametrize("handle", ["plan", "buffer"])
def test_freeing_falls_between_the_entries(daemon, rng, handle):
    client = daemon.connect(RingClient)
    job = planned(client, rng)
    ids = until_leased(daemon, job)
    client.call("free", handle=job.plan if handle == "plan" else job.output.keys["buffer"]).ok()
    client.wait(job.send().id).refused("invalid", f"no {handle}")
    job.check([client.wait(each).ok() for each in ids][-1])


@faulty_only
def test_urgent_and_cancelled_entries_do_not_wait_behind_the_rest(start_daemon, rng):
    daemon = start_daemon(*TWO_MAILBOXES, env=ring.polling(), faulty={"delay_us": 1000})
    client = daemon.connect(RingClient)
    job = planned(client, rng)
    ids = until_leased(daemon, job)
    with paused(daemon.pid):
        ids.extend(job.send().id for _ in range(150))
        late, unwanted = job.send(deadline_us=1).id, job.send().id
        urgent = job.send(priority="high").id
        cancel = client.submit("cancel", job=unwanted)
    order = [client.next_reply() for _ in range(len(ids) + 4)]
    replies = {reply["id"]: reply for reply in order}
    assert replies[cancel]["found"]
    replies[unwanted].refused("cancelled")
    replies[late].refused("expired")
    assert order.index(replies[urgent].ok()) < order.index(replies[ids[-50]].ok())


@faulty_only
def test_leases_share_with_each_other_and_with_the_loop(start_daemon, rng):
    daemon = start_daemon(*TWO_MAILBOXES, env=ring.polling(), faulty={"delay_us": 1000})
    jobs = [planned(daemon.connect(RingClient), rng) for _ in range(3)]
    for job in jobs[:2]:
        finish(job.client, until_leased(daemon, job))
    with paused(daemon.pid):
        before = [int(job.client.words[ring.COMPLETED]) for job in jobs]
        ids = [[job.send().id for _ in range(200)] for job in jobs]
    finish(jobs[0].client, ids[0][:100])
    with paused(daemon.pid):
        done = [job.client.words[ring.COMPLETED] - n for job, n in zip(jobs, before, strict=True)]
    assert max(done) - min(done) < 50, done
    for job, each in zip(jobs, [ids[0][100:], *ids[1:]], strict=True):
        finish(job.client, each)


@faulty_only
def test_a_tight_quota_allows_no_lease(start_daemon, rng):
    daemon = start_daemon(*POLLING, "--max-jobs-per-user", "63", env=ring.polling())
    job = planned(daemon.connect(RingClient), rng)
    for _ in range(10):
        finish(job.client, [job.send().id for _ in range(DEPTH)])
    assert leased_jobs(daemon) == 0


def test_a_client_leaves(daemon, rng):
    with daemon.connect(RingClient) as client:
        until_leased(daemon, planned(client, rng))
    wait_until(daemon.client_memory, [])


def test_a_stop_ends_the_lease(start_daemon, rng):
    daemon = start_daemon(*POLLING, env=ring.polling())
    until_leased(daemon, planned(daemon.connect(RingClient), rng))
    daemon.signal(signal.SIGTERM)
    assert daemon.wait_exit() == 0


@faulty_only
def test_a_failed_launch_fails_each_job_once(start_daemon, rng):
    daemon = start_daemon(*TWO_MAILBOXES, env=ring.polling(), faulty={"error_length": 64})
    client = daemon.connect(RingClient)
    # Making a plan runs its FFT, unless it has no rows.
    job, plan = Job(client, rng, SMALL, "shared").prepare(), client.plan(SMALL | {"shape": [0, 64]})
    for _ in range(20):
        for each in [job.send(plan=plan, rows=2).id for _ in range(DEPTH)]:
            client.wait(each).refused("failed")
    assert client.status()["jobs"]["failed"] == 20 * DEPTH
    assert job.output.memory.is_poisoned()


def test_a_scribbler_harms_only_itself(daemon, rng):
    bystander = planned(daemon.connect(RingClient), rng)
    for _ in range(12):
        with daemon.connect(RingClient) as client:
            job = planned(client, rng)
            ids = until_leased(daemon, bystander)
            until_leased(daemon, job)
            words = client.memory.view("u4", [ring.RING_BYTES // 4])
            for _ in range(100):
                job.send(wakes=False)
                places = rng.integers(0, len(words), 20)
                words[places] = rng.integers(0, 2 ** rng.integers(1, 33), 20)
            client.words[ring.SUBMITTED] += rng.integers(0, 300, dtype="u4")
            finish(bystander.client, ids)
        bystander.submit().check()
