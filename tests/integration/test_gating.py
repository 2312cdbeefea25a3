"""Inline jobs that start before all their samples have come."""

import numpy as np
import pytest

from harness import reference
from harness.daemon import device_counts, wait_until
from harness.jobs import Region, assert_serves, run_checked
from harness.reference import make_spec, rows_spec
from harness.streams import Piece, Stream
from harness.wire import frame

FLAGS = ("--slot-size", "64K")
ROWS = rows_spec("fft", 32, 1024, 256)


def chunks(client):
    return device_counts(client).sum()


class HalfSent:
    def __init__(self, client, rng, spec=ROWS, sent=None, **keys):
        self.client, self.spec = client, spec
        self.samples = reference.random_samples(rng, spec)
        data = self.samples.tobytes()
        first, self.rest = data[: sent or len(data) // 2], data[sent or len(data) // 2 :]
        self.id = client.submit("run", first, spec=spec, more=True, **keys)

    def finish(self):
        self.client.send(frame({"id": self.id}, self.rest))
        return self.client.wait(self.id)

    def check(self, result):
        reference.assert_close(self.spec, result, reference.expected(self.spec, self.samples))


@pytest.mark.quick
def test_a_job_starts_early_and_its_result_waits_for_its_last_sample(shared_daemon, rng):
    daemon = shared_daemon(*FLAGS)
    client, observer = daemon.connect(), daemon.connect()
    before, job = chunks(observer), HalfSent(client, rng)
    wait_until(lambda: chunks(observer) - before >= 16)
    status = client.submit("status")
    assert client.read_frame()[0]["id"] == status
    job.check(job.finish().array())


def test_a_duplex_job_gives_results_meanwhile(shared_daemon, rng):
    client = shared_daemon(*FLAGS).connect()
    assert "duplex" in client.call("hello")["features"]
    job = HalfSent(client, rng, duplex=True)
    keys, early = client.read_frame()
    assert keys["more"]
    assert 0 < len(early) <= job.samples.nbytes // 2
    job.check(np.frombuffer(early + job.finish().ok().samples, np.complex64).reshape(keys["shape"]))


def test_a_shared_output_is_untouched_until_the_last_sample(shared_daemon, rng):
    client = shared_daemon(*FLAGS).connect()
    output = Region(client, np.dtype(np.complex64), ROWS["shape"], 0)
    job = HalfSent(client, rng, output=output.keys)
    run_checked(client, rng, ROWS)
    assert output.memory.is_poisoned()
    job.finish().ok()
    job.check(output.array)


def test_slow_senders_hold_no_slot(shared_daemon, rng):
    client = shared_daemon(*FLAGS).connect()
    jobs = [HalfSent(client, rng, sent=sent) for sent in (1, 65535, 65537, 500_000, 2_000_000)]
    run_checked(client, rng, ROWS)
    for job in jobs:
        job.check(job.finish().array())


def test_a_job_that_reads_only_its_first_samples_waits_for_the_rest(shared_daemon, rng):
    client = shared_daemon(*FLAGS).connect()
    spec = make_spec("rfft", "f32", [500_000], frame=64, hop=10**6)
    samples = rng.standard_normal(500_000, np.float32)
    before = chunks(client)
    job = client.submit("run", samples[:1000].tobytes(), spec=spec, more=True, duplex=True)
    wait_until(lambda: chunks(client) > before)
    assert not client.has_reply(job)
    client.send(frame({"id": job}, samples[1000:].tobytes()))
    assert np.allclose(client.wait(job).array(), np.fft.rfft(samples[:64]), atol=1e-4)


@pytest.mark.parametrize("sent", [None, 1024 * 256 * 8], ids=["half", "all"])
@pytest.mark.parametrize(
    "last, code", [({"error": {}}, "cancelled"), ({"bytes": 3}, "invalid")], ids=["error", "short"]
)
def test_a_started_job_fails_with_its_last_frame(shared_daemon, rng, sent, last, code):
    client = shared_daemon(*FLAGS).connect()
    before, job = chunks(client), HalfSent(client, rng, sent=sent)
    wait_until(lambda: chunks(client) > before)
    client.send(frame({"id": job.id, **last}) + bytes(last.get("bytes", 0)))
    client.wait(job.id).refused(code)
    assert_serves(client, rng)


def test_the_rest_of_a_cancelled_job_is_discarded(shared_daemon, rng):
    client = shared_daemon(*FLAGS).connect()
    job = HalfSent(client, rng)
    assert client.call("cancel", job=job.id)["found"]
    job.finish().refused("cancelled")
    assert_serves(client, rng)


def test_large_pieces_keep_their_carry(shared_daemon, rng):
    stream = Stream(
        shared_daemon(*FLAGS).connect(), rng, make_spec("rfft", "f32", [2, 0], frame=1000, hop=700)
    )
    counts = (150_001, 10, 200_000, 131_072)
    pieces = [Piece(rng.standard_normal((2, count), np.float32)) for count in counts]
    pieces[-1] = pieces[-1]._replace(flush=True)
    stream.check(pieces, stream.run(pieces))
