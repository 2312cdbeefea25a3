"""The keys of the signal chain in free combination."""

import pytest

from harness.chain_jobs import SMALL_SLOTS, ChainJob, roomy_slots, run_chain
from harness.chain_specs import KINDS, random_chain, random_stream
from harness.daemon import repeat_until_all_devices_work
from harness.jobs import PLACEMENTS, run_together
from harness.marks import unfused
from harness.specs import pick
from harness.streams import Stream, random_pieces

pytestmark = unfused

SEEDS = [pytest.param(0, marks=pytest.mark.quick), 1, 2, 3]
SKEWS = (0, 0, 1, 2, 7, 1024)


def draws(backend, seed, most):
    """A GPU compiles for each new length, and the first seed also runs under slow tools."""
    return range(most if backend != "cuda" else 6 if seed else 3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_small_jobs(client, backend, rng, kind, seed):
    for _ in draws(backend, seed, 8 if kind == "blocks" else 40):
        run_chain(client, rng, random_chain(rng, kind), pick(rng, PLACEMENTS), pick(rng, SKEWS))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_jobs_of_many_chunks(shared_daemon, backend, rng, kind, seed):
    client = shared_daemon(*SMALL_SLOTS).connect()
    for _ in draws(backend, seed, 12):
        spec = random_chain(rng, kind, 20_000)
        run_chain(client, rng, spec, pick(rng, PLACEMENTS), pick(rng, SKEWS))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_streams_under_random_cuts(shared_daemon, backend, rng, kind, seed):
    client = shared_daemon(*(roomy_slots(backend) if seed % 2 else SMALL_SLOTS)).connect()
    for _ in draws(backend, seed, 10):
        spec = random_stream(rng, kind, pick(rng, (1000, 15_000)))
        stream = Stream(client, rng, spec, first=pick(rng, (0, 2**32 - 100, 2**61)))
        pieces = random_pieces(rng, spec, breaks=pick(rng, (0, 0.2)), changes=pick(rng, (0, 0.2)))
        stream.check(pieces, stream.run(pieces))
        stream.free()


@pytest.mark.backends("faulty", "cuda")
def test_jobs_and_streams_on_several_devices(start_daemon, backend, rng):
    flags = (*SMALL_SLOTS, *(("--devices", "0,0") if backend == "cuda" else ()))
    daemon = start_daemon(*flags, faulty={"devices": 3, "delay_us": 100})
    client = daemon.connect()

    def work():
        for kind in KINDS * (1 if backend == "cuda" else 3):
            stream = Stream(client, rng, random_stream(rng, kind, 20_000))
            pieces = random_pieces(rng, stream.spec, breaks=0.1)
            jobs = [ChainJob(client, rng, random_chain(rng, kind, 20_000), p) for p in PLACEMENTS]
            ids = [stream.push(piece) for piece in pieces]
            run_together(jobs)
            stream.check(pieces, [client.wait(each) for each in ids])

    assert len(repeat_until_all_devices_work(client, work)) > 1


@pytest.mark.quick
@pytest.mark.parametrize("rows", [2, 300], ids=["small", "large"])
def test_shifts_and_a_window_in_place(client, rng, rows):
    spec = {"transform": "fft", "dtype": "cf32", "shape": [rows, 17, 32], "axes": [2, 1]}
    keys = {"window": "hann", "remove_mean": True, "ifftshift": True, "fftshift": True, "scale": 3}
    run_chain(client, rng, spec | keys, "in_place")
