"""Small jobs and pieces, which run as programs in the persistent kernel."""

import numpy as np
import pytest

from harness import chain_reference as chain
from harness import reference
from harness.chain_jobs import ChainJob, roomy_slots, run_chain, upload
from harness.chain_specs import KINDS, random_chain, random_stream
from harness.daemon import paused, wait_until
from harness.jobs import PLACEMENTS, SMALL, Job, fused_jobs, send_at_once
from harness.marks import faulty_only
from harness.reference import make_spec
from harness.specs import pick
from harness.streams import Piece, Stream, random_pieces
from harness.wrap import PAGE, Passage

pytestmark = pytest.mark.backends("faulty", "cuda")

SPECTRUM = make_spec("fft", "cu8", [16384], frame=1024, window="hann", form="power", reduce="mean")
FILTER = make_spec("convolve", "f32", [1, 2048], filter_shape=[257])
MIXED = [
    SPECTRUM,
    FILTER,
    make_spec("rfft", "f64", [5, 90], window="own", reduce="max", form="magnitude"),
    make_spec("rfft", "i16", [3000], frame=100, hop=30, window="own", remove_mean=True),
    make_spec("correlate", "cf32", [24, 20], axes=[0, 1], filter_shape=[3, 5, 4]),
]


@pytest.fixture
def daemon(shared_daemon, backend):
    """It polls long enough for one kernel to serve several of a test's jobs."""
    return shared_daemon("--poll-time", "1ms", *roomy_slots(backend))


def device(client):
    return client.status()["devices"][0]


def is_fused(client, rng, spec):
    before = fused_jobs(client)
    for skew in (0, 1):
        ChainJob(client, rng, spec, "shared", skew).submit().check()
    return fused_jobs(client) == before + 2


@pytest.mark.quick
@pytest.mark.parametrize("spec", MIXED, ids=range(len(MIXED)))
def test_small_work_is_fused(client, rng, spec):
    assert is_fused(client, rng, spec)


@pytest.mark.quick
def test_a_buffer_that_is_used_again_is_read_again(daemon, client, rng):
    """The kernel outlives a job, and must keep nothing of the last one in its caches."""
    job = Job(client, rng, SMALL, "shared").prepare()
    signals = [reference.random_samples(rng, SMALL) for _ in range(200)]
    before, results = fused_jobs(client), []
    for job.samples in signals:
        job.input.array[...] = job.samples
        results.append(job.send().result().copy())
    for signal, result in zip(signals, results, strict=True):
        reference.assert_close(SMALL, result, reference.expected(SMALL, signal))
    assert fused_jobs(client) == before + len(signals)
    daemon.wait_asleep()


@pytest.mark.quick
def test_a_kept_program_serves_only_its_own_spec(daemon, rng):
    """All of these pass through the first mailbox, from other clients' buffers each time."""
    framed = make_spec("fft", "cf32", [1024], frame=256)
    windows = [framed | {"window": name} for name in ("hann", "hamming")]
    specs = [SMALL, SMALL | {"norm": "ortho"}, SMALL | {"dtype": "cf64"}, FILTER, framed, *windows]
    clients = [daemon.connect() for _ in range(2)]
    jobs = [
        [
            ChainJob(client, rng, spec, "shared", skew).prepare()
            for skew, client in enumerate(clients)
        ]
        for spec in specs
    ]
    for index in rng.integers(0, len(specs), 40):
        for job in jobs[index]:
            job.output.array[...] = np.nan
            job.send().check()


def test_a_small_budget_has_no_room_for_programs(start_daemon, rng):
    assert not is_fused(start_daemon("--memory-budget", "1087M").connect(), rng, SPECTRUM)


def test_large_work_and_large_primes_are_not(client, rng):
    assert not is_fused(client, rng, SPECTRUM | {"shape": [65536]})
    assert not is_fused(client, rng, MIXED[3] | {"frame": 37})


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("transform", ["fft", "ifft", "rfft", "irfft"])
def test_lengths_are_accurate_and_need_no_plan(client, rng, transform, bits):
    """The sum of one row is that row, and lets a longer one be fused."""
    misses = device(client)["plan_cache"]["misses"]
    lengths = [[n] for n in (*range(2, 37), 64, 243, 512, 961, 1000, 1001, 4096, 15625, 16384)]
    for sizes in [*lengths, [6, 1], [5, 8], [12, 7], [4, 3, 10], [2, 16, 9]]:
        dtype = f"f{bits}" if transform == "rfft" else f"cf{bits}"
        given = [*sizes[:-1], sizes[-1] // 2 + 1] if transform == "irfft" else sizes
        axes = list(range(1, 1 + len(sizes)))
        spec = make_spec(transform, dtype, [1, *given], axes=axes, lengths=sizes)
        samples = reference.random_samples(rng, spec)
        result = client.call("run", samples.tobytes(), spec=spec | {"reduce": "sum"}).array()
        reference.assert_close(spec, result[None], reference.expected(spec, samples))
    assert device(client)["plan_cache"]["misses"] == misses


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_equal_terms_cancel_exactly(client, dtype):
    """SciPy's own tests expect these zeros."""
    spec = make_spec("fft", dtype, [3, 3], axes=[0, 1])
    samples = np.arange(1, 10, dtype=f"f{int(dtype[1:]) // 8}")
    before = fused_jobs(client)
    result = client.call("run", samples.tobytes(), spec=spec).array()
    assert fused_jobs(client) == before + 1
    assert not result[1:, 1:].any()
    assert result.real[0].tolist() == [45, -4.5, -4.5]


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.quick), 1])
@pytest.mark.parametrize("kind", KINDS)
def test_random_jobs_together(client, backend, rng, kind, seed):
    before = fused_jobs(client)
    for _ in range(1 if backend == "cuda" else 3):
        specs = [random_chain(rng, kind, pick(rng, (0, 2000))) for _ in range(12)]
        skews = rng.integers(0, 8, len(specs)).tolist()
        jobs = [
            ChainJob(client, rng, spec, pick(rng, PLACEMENTS), skew).prepare()
            for spec, skew in zip(specs, skews, strict=True)
        ]
        for _ in range(2):
            send_at_once(client, jobs)
            for job in jobs:
                job.check()
        for job in jobs:
            job.free()
    assert fused_jobs(client) > before


@pytest.mark.parametrize("kind", KINDS)
def test_random_streams_together(daemon, backend, rng, kind):
    """Some pieces are too large, so a stream also changes between the lanes."""
    for _ in range(1 if backend == "cuda" else 3):
        specs = [random_stream(rng, kind, pick(rng, (1000, 40_000))) for _ in range(4)]
        streams = [Stream(daemon.connect(), rng, spec) for spec in specs]
        signals = [random_pieces(rng, spec, breaks=0.1) for spec in specs]
        ids = [
            [s.push(each) for each in signal] for s, signal in zip(streams, signals, strict=True)
        ]
        for stream, pieces, requests in zip(streams, signals, ids, strict=True):
            stream.check(pieces, [stream.client.wait(each) for each in requests])


@pytest.mark.parametrize(
    "keys",
    [
        {"reduce": "mean", "group": 12},
        {"reduce": "mean", "group": 7, "hop": 24},
        {"reduce": "max"},
        {"hop": 80},
        {"hop": 24, "correct_phase": True, "form": "plain"},
    ],
    ids=str,
)
def test_equal_pieces_share_a_chain_only_where_it_fits(client, rng, keys):
    """They differ in their carry, their place in a row, their phase, or in ending a row."""
    spec = make_spec("fft", "cf32", [0], frame=32, form="power") | keys
    pieces = [
        Piece(chain.draw(rng, "cf32", [count]), lost=5 * (n == 40), flush=n in (22, 59))
        for n, count in enumerate([64] * 30 + [64, 48] * 15)
    ]
    stream = Stream(client, rng, spec)
    stream.check(pieces, stream.run(pieces))


def test_pieces_of_many_streams_run_together_and_keep_their_order(daemon, client, rng):
    spec = SPECTRUM | {"frame": 256, "hop": 100, "group": 7}
    streams = [Stream(daemon.connect(), rng, spec) for _ in range(6)]
    signals = [
        [Piece(chain.draw(rng, "cu8", [777]), flush=n == 9) for n in range(10)] for _ in streams
    ]
    before = fused_jobs(client)
    with paused(daemon.pid):
        ids = [
            [s.push(each) for each in signal] for s, signal in zip(streams, signals, strict=True)
        ]
    for stream, pieces, requests in zip(streams, signals, ids, strict=True):
        stream.check(pieces, [stream.client.wait(each) for each in requests])
    assert fused_jobs(client) > before


def test_a_result_has_the_same_bits_beside_others(daemon, client, rng):
    jobs = [ChainJob(daemon.connect(), rng, spec, "shared").prepare() for spec in MIXED * 3]
    alone = [job.send().result().tobytes() for job in jobs]

    def run_together():
        before = fused_jobs(client)
        with paused(daemon.pid):
            for job in rng.permutation(jobs):
                job.output.array[...] = 0
                job.send()
        assert [job.result().tobytes() for job in jobs] == alone
        return fused_jobs(client) - before >= len(jobs) // 2

    wait_until(run_together)


def test_a_reduction_is_never_run_another_way(client):
    passage = Passage(client, bytes(2 * 16384), PAGE, PAGE).send("run", spec=SPECTRUM)
    client.wait(passage.id).refused("busy", "wrap:", "fuse_limit")


@pytest.mark.parametrize("poison", [np.nan, 1e30])
def test_a_neighbour_cannot_spoil_a_result(daemon, client, rng, poison):
    victims = [ChainJob(daemon.connect(), rng, FILTER).prepare() for _ in range(4)]
    handles = upload(client, filter=np.full(257, poison, np.float32))

    def run_together():
        before, spoilers = fused_jobs(client), []
        with paused(daemon.pid):
            for victim in victims:
                samples = np.full(2048, poison, np.float32).tobytes()
                spoilers.append(client.submit("run", samples, spec=FILTER, **handles))
                victim.send()
        for victim, spoiler in zip(victims, spoilers, strict=True):
            victim.check()
            assert not np.isfinite(client.wait(spoiler).array()).all()
        return fused_jobs(client) - before > len(victims)

    wait_until(run_together)


@pytest.mark.parametrize("budget", ["1088M", "6G"], ids=["one mailbox", "all mailboxes"])
def test_more_jobs_than_mailboxes(start_daemon, rng, budget):
    client = start_daemon("--memory-budget", budget).connect()
    spec = make_spec("convolve", "f32", [300], filter_shape=[9], window="hann")
    jobs = [ChainJob(client, rng, spec, "shared").prepare() for _ in range(150)]
    jobs[0].send().check()
    send_at_once(client, jobs, timing=True)
    for job in jobs:
        job.check(reply := client.wait(job.id))
        assert reply["timing"]["compute_ns"] > 0
    assert fused_jobs(client) > len(jobs)


@faulty_only
def test_a_failed_launch_writes_nothing(start_daemon, rng):
    client = start_daemon(faulty={"error_length": 512}).connect()
    job = ChainJob(client, rng, SPECTRUM | {"frame": 512}, "shared").submit()
    client.wait(job.id).refused("failed")
    assert job.output.memory.is_poisoned()
    run_chain(client, rng, MIXED[3])
