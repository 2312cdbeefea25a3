"""Device memory and the plan cache: what waits, what is refused, and what a warm job costs."""

import pytest

from harness.daemon import wait_until
from harness.jobs import PLACEMENTS, SMALL, Job, assert_serves, run_checked, run_together
from harness.marks import unfused
from harness.reference import make_spec, rows_spec

pytestmark = unfused


def device(client):
    return client.status()["devices"][0]


def test_jobs_that_each_fit_alone_wait_for_memory(start_daemon, rng):
    client = start_daemon("--memory-budget", "16M", "--slot-size", "1M").connect()

    def fits(transform, bits, length):
        job = Job(client, rng, rows_spec(transform, bits, 1, length), "shared").submit()
        reply = client.wait(job.id)
        if reply.code:
            reply.refused("too_large", "memory_budget")
        return not reply.code

    largest = [
        rows_spec(*kind, 2, next(2**n for n in range(20, 10, -1) if fits(*kind, 2**n)))
        for kind in (("fft", 32), ("irfft", 64))
    ]
    specs = [*largest, SMALL, rows_spec("fft", 32, 1000, 256)] * 3
    run_together([Job(client, rng, spec, "shared") for spec in specs])
    assert device(client)["memory"]["used"] <= 16 << 20


@pytest.mark.parametrize("length", [2**31 + 8, 2**32 + 8, 2**40, 2**47])
def test_a_transform_that_can_never_fit_names_the_setting(client, rng, length):
    spec = make_spec("fft", "cf32", [8], lengths=[length])
    client.call("plan", handle=1000, spec=spec).refused("too_large", "memory_budget")
    client.call("run", bytes(64), spec=spec).refused("too_large")
    assert_serves(client, rng)


@pytest.mark.parametrize(
    ("shape", "keys", "field"),
    [
        ([2**32, 2**32], {}, "shape"),
        ([2**61, 8], {}, "shape"),
        ([2**64 - 1], {}, "shape"),
        ([256] * 8, {}, "shape"),
        ([0, 2**63, 2**63], {}, "shape"),
        ([1, 1, 1], {"axes": [0, 1, 2], "lengths": [2**22] * 3}, "lengths"),
    ],
    ids=str,
)
def test_sizes_that_overflow_are_refused(client, shape, keys, field):
    client.call("run", spec=make_spec("fft", "cf64", shape, **keys)).refused("too_large", field)


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("rows", [3, 3001], ids=["small", "large"])
def test_a_warm_job_allocates_and_plans_nothing(client, rng, rows, placement):
    job = Job(client, rng, rows_spec("rfft", 32, rows, 256), placement)
    job.submit().check()
    before = device(client)
    for _ in range(7):
        job.submit().check()
    after = device(client)
    assert after["memory"]["allocations"] == before["memory"]["allocations"]
    assert after["plan_cache"]["misses"] == before["plan_cache"]["misses"]
    assert after["plan_cache"]["hits"] > before["plan_cache"]["hits"]


@pytest.mark.quick
def test_the_cache_is_bounded_by_count_and_keeps_configured_plans(start_daemon, rng):
    client = start_daemon("--plan-cache-count", 3, "--plan", "fft cf32 2x64").connect()
    kept = device(client)["plan_cache"]["kept"]
    assert kept >= 1
    for length in (8, 12, 17, 32, 255, 256):
        run_checked(client, rng, rows_spec("fft", 32, 1, length))
        assert device(client)["plan_cache"]["count"] <= 3 + kept
    before = device(client)["plan_cache"]
    assert before["evictions"] > 0
    assert_serves(client, rng)
    after = device(client)["plan_cache"]
    assert (after["kept"], after["misses"]) == (kept, before["misses"])


def test_the_cache_is_bounded_by_bytes(start_daemon, rng):
    specs = [rows_spec("fft", 32, 1, n) for n in (4099, 8209, 12345, 16411)]
    specs += [{**spec, "dtype": "cf64"} for spec in specs[:2]]

    def sizes_of_cache(*flags):
        client = start_daemon(*flags).connect()
        for spec in specs:
            run_checked(client, rng, spec)
            yield device(client)["plan_cache"]["bytes"]

    limit = max(sizes_of_cache()) * 2 // 3
    assert max(sizes_of_cache("--plan-cache-bytes", limit)) <= limit


@pytest.mark.backends("faulty")
@pytest.mark.parametrize("bound", ["count", "bytes"])
def test_plans_built_side_by_side_stay_within_the_bound(start_daemon, rng, bound):
    """A chunk that never ends keeps the worker from resting, when it would trim the cache too."""

    def run_pairs(*flags):
        daemon = start_daemon(*flags, faulty={"plan_ms": 50, "stall_length": 100})
        clients = daemon.connect(), daemon.connect()
        Job(daemon.connect(), rng, rows_spec("fft", 32, 400, 100), "shared").submit()
        wait_until(lambda: device(clients[0])["queue"]["wait_ns"] > 0)
        for lengths in ((2003, 2011), (2017, 2027), (2029, 2039)):
            specs = [rows_spec("fft", 32, 1, length) for length in lengths]
            jobs = [Job(clients[i], rng, spec).submit() for i, spec in enumerate(specs)]
            for job in jobs:
                yield device(job.client)["plan_cache"]
                job.check()
            yield device(clients[0])["plan_cache"]
        daemon.kill()

    limit = 3 if bound == "count" else list(run_pairs())[-1]["bytes"] // 2
    seen = list(run_pairs(f"--plan-cache-{bound}", limit))
    assert seen[-1]["evictions"] > 0
    kept = seen[-1]["kept"] if bound == "count" else 0
    assert max(cache[bound] for cache in seen) <= limit + kept


@pytest.mark.quick
def test_plans_in_use_outlive_their_eviction(start_daemon, rng):
    client = start_daemon("--plan-cache-count", 1, "--slot-size", "64K").connect()
    plan = client.plan(SMALL)
    specs = [rows_spec("fft", 32, 128, length) for length in (32, 255, 256)] * 3
    run_together([Job(client, rng, spec, "shared") for spec in specs])
    Job(client, rng, SMALL).submit(plan=plan).check()


@pytest.mark.backends("faulty")
def test_a_failed_allocation_fails_one_job(start_daemon, rng):
    flags = ("--memory-budget", "1G", "--slot-size", "256K")
    client = start_daemon(*flags, faulty={"memory": 48 << 20}).connect()
    job = Job(client, rng, make_spec("fft", "cf32", [8], lengths=[2**21])).submit()
    client.wait(job.id).refused(("no_memory", "too_large"))
    assert_serves(client, rng)
    run_checked(client, rng, rows_spec("fft", 32, 1000, 256))
