"""Valid requests that cost far more than their size suggests. Others are served meanwhile, the
results are right, and the work stops with the client. tests/unit/test_bounds.c counts the work."""

import numpy as np
import pytest
import scipy.signal

from harness.chain_jobs import SMALL_SLOTS, compute, run_chain, upload
from harness.daemon import paused, wait_until
from harness.jobs import assert_serves, run_checked
from harness.marks import cpu_only, faulty_only, unfused
from harness.reference import make_spec, rows_spec
from harness.streams import Piece, Stream, random_pieces
from harness.wire import frame

KAISER = {"lengths": [16], "window": "kaiser", "window_parameter": 700, "norm": "density"}
MEAN = {"hop": 1, "lengths": [16], "remove_mean": True, "form": "power", "reduce": "mean"}
BANK = {"axes": [0], "mode": "valid", "reduce": "max", "bins": [1]}
# Two turns' credit, as the order of two connections can change from one turn to the next
MOST_BETWEEN_STATUSES = 2 * 256
real_backends = pytest.mark.backends("cpu", "cuda")


def window_spec(size):
    return make_spec("rfft", "f32", [1], frame=size, pad=[size, 0], **KAISER)


def bank_spec(samples, channels, templates):
    keys = {"filter_shape": [templates, 64], "frame": samples}
    return make_spec("correlate", "f32", [samples, channels], **keys, **BANK)


ENDLESS = {
    "window": window_spec(400_000_000),
    "mean": make_spec("rfft", "f32", [2**23], frame=2**22, **MEAN),
    "templates": bank_spec(16384, 1024, 16384),
}


@real_backends
@pytest.mark.parametrize("how", ["cancel", "disconnect"])
@pytest.mark.parametrize("name", ENDLESS)
def test_long_work_holds_up_nobody_and_ends_with_its_client(start_daemon, rng, name, how):
    """Each would run for seconds on a GPU, and most for hours on a CPU."""
    spec, daemon = ENDLESS[name], start_daemon("--hang-timeout", "20s")
    client, other = daemon.connect(), daemon.connect()
    run_checked(other, rng, rows_spec("fft", 32, 1, 120))
    shape = spec.get("filter_shape")
    arrays = upload(client, filter=np.ones(shape, "f4")) if shape else {}
    job = client.submit("run", bytes(4 * int(np.prod(spec["shape"]))), spec=spec, **arrays)
    client.status()
    run_checked(other, rng, rows_spec("fft", 32, 2, 120))
    run_checked(other, rng, rows_spec("fft", 32, 128, 512), "shared")
    if name == "window":
        wait_until(lambda: other.status()["devices"][0]["memory"]["used"] >= 4 * spec["frame"])
    if how == "cancel":
        assert client.call("cancel", job=job)["found"]
        client.wait(job).refused("cancelled")
    client.close()
    other.close()
    daemon.wait_unused()
    wait_until(lambda: daemon.status()["devices"][0]["memory"]["used"] < 1 << 30)
    daemon.wait_asleep()


def test_a_window_past_the_budget_is_refused(shared_daemon):
    client = shared_daemon("--memory-budget", 32 << 20).connect()
    client.call("run", bytes(4), spec=window_spec(10**8)).refused("too_large", "memory_budget")


@faulty_only
@unfused
def test_a_slow_plan_fails_its_own_job(start_daemon, rng):
    client = start_daemon("--compile-timeout", "100ms", faulty={"plan_ms": 600}).connect()
    client.call("run", bytes(4), spec=window_spec(100)).refused("failed", "compile_timeout")
    assert client.status()["state"] == "ready"


@pytest.mark.parametrize("beta", [0.5, 14, 60, 700])
def test_a_window_of_many_slices(client, rng, beta):
    size = 300_001
    samples = rng.standard_normal(size)
    window = scipy.signal.get_window(("kaiser", beta), size)
    keys = {"window": "kaiser", "window_parameter": beta, "norm": "density"}
    wanted = np.fft.rfft(samples * window) / np.linalg.norm(window)
    assert np.abs(compute(client, "rfft", samples, **keys) - wanted).max() < 1e-10


CUT = {
    "window": window_spec(5000) | {"shape": [3000], "pad": [2000, 0], "window_parameter": 2},
    "mean": make_spec("rfft", "f32", [5000], frame=4096, **MEAN),
    "templates": bank_spec(512, 24, 70),
    "templates, kept": make_spec("convolve", "cf32", [3, 300], filter_shape=[90, 20]),
    "templates in blocks": make_spec("correlate", "f32", [9000, 2], axes=[0], filter_shape=[40, 9]),
    "channels": make_spec("rfft", "u8", [96, 700], axes=[0], frame=32, hop=8, form="power"),
    "channels, reduced": make_spec("fft", "ci16", [96, 700], axes=[0], frame=32, reduce="sum"),
    "channels between the axes": make_spec("fft", "cf32", [64, 5, 3, 40], axes=[0, 2]),
    "taps": make_spec("fft", "cf32", [2, 4000], frame=16, taps=200, hop=24, window="hann"),
    "taps, shifted": make_spec(
        "rfft", "f64", [3000, 3], axes=[0], frame=17, taps=65, lengths=[12], ifftshift=True
    ),
    "taps, less the mean": make_spec(
        "fft", "cu8", [9000], frame=8, taps=1000, lengths=[12], remove_mean=True, window="own"
    ),
}


@pytest.mark.quick
@pytest.mark.parametrize("name", CUT)
def test_work_that_is_cut_by_its_cost_is_right(shared_daemon, rng, name):
    client, spec = shared_daemon(*SMALL_SLOTS).connect(), CUT[name]
    for placement in ("inline", "shared"):
        run_chain(client, rng, spec, placement)
    if name not in ("window", "templates, kept", "channels between the axes"):
        stream = Stream(client, rng, spec)
        pieces = random_pieces(rng, spec)
        stream.check(pieces, stream.run(pieces))


@real_backends
@pytest.mark.parametrize("channels", [2**16, 2**25])
def test_a_stream_of_many_channels_and_empty_pushes(client, rng, channels):
    stream = Stream(client, rng, make_spec("rfft", "u8", [channels, 0], frame=2, bins=[1]))
    signal = rng.integers(0, 256, (channels, 2), "u1")
    replies = stream.run([Piece(signal[:, :1]), *[Piece(signal[:, :0])] * 1000])
    assert {reply.ok()["count"] for reply in replies} == {0}
    # Each channel's frame is a chunk, so more of them take minutes.
    if channels <= 2**16:
        assert np.array_equal(
            stream.join(stream.run([Piece(signal[:, 1:])])).ravel(), signal.sum(1)
        )


def test_small_pushes_share_one_long_carry(start_daemon, rng):
    daemon, size = start_daemon(faulty={"delay_us": 5000}), 2**23
    client = daemon.connect()
    stream = Stream(client, rng, make_spec("fft", "cf32", [0], frame=size, hop=16, lengths=[16]))
    signal = rng.standard_normal(2 * (size + 49 * 16), "f4").view("c8")
    stream.run([Piece(signal[: size - 16])])
    pushes = [stream.push(Piece(part)) for part in signal[size - 16 :].reshape(50, 16)]
    assert client.status()["usage"]["pinned_bytes"] < 2.5 * 8 * size
    rows = np.concatenate([client.wait(push).array() for push in pushes])
    assert np.abs(rows - np.fft.fft(signal[:800].reshape(50, 16))).max() < 1e-4


@faulty_only
def test_thousands_of_distinct_plans(start_daemon, rng):
    daemon = start_daemon()
    client, spec = daemon.connect(), make_spec("rfft", "f32", [2], window="kaiser")
    betas = np.linspace(1, 5, 8000)
    jobs = [
        client.submit("run", np.ones(2, "f4").tobytes(), spec=spec | {"window_parameter": beta})
        for beta in betas.tolist()
    ]
    assert_serves(daemon.connect(), rng)
    sums = [client.wait(job).array()[0].real for job in jobs]
    assert np.allclose(sums, 1 + 1 / np.i0(betas), atol=1e-6)


def flood_of(kind, client, rng):
    """Requests that all end in the loop, which counts them as errors or as completed jobs."""
    if kind == "pushes":
        handle = Stream(client, rng, make_spec("fft", "cf32", [0], frame=64)).handle
        return [{"op": "push", "stream": handle, "sequence": n} for n in range(2500)]
    return [{"op": "run", "plan": 10**6}] * 4000


@cpu_only
@pytest.mark.parametrize("kind", ["pushes", "refusals"])
def test_a_turn_of_the_loop_takes_a_bounded_number_of_one_clients_requests(start_daemon, rng, kind):
    """A status uses a good part of a turn's credit, so the watcher gets a few in each."""
    daemon = start_daemon()
    flooder, watcher = daemon.connect(), daemon.connect()
    requests = flood_of(kind, flooder, rng)
    watcher.status()
    with paused(daemon.pid):
        flooder.send(b"".join(frame({"id": 100 + n, **keys}) for n, keys in enumerate(requests)))
        watcher.send(b"".join(frame({"id": 100 + n, "op": "status"}) for n in range(300)))
    statuses = [watcher.next_reply() for _ in range(300)]
    served = [0] + [seen["errors"]["invalid"] + seen["jobs"]["completed"] for seen in statuses]
    assert served[-1] == len(requests)
    assert np.diff(served).max() <= MOST_BETWEEN_STATUSES


@cpu_only
def test_a_turn_of_the_loop_frees_a_bounded_number_of_handles(start_daemon):
    daemon = start_daemon()
    leaver, watcher = daemon.connect(), daemon.connect()
    for handle in range(3000):
        leaver.call("array", bytes(4), handle=handle, dtype="f32", shape=[1]).ok()
    with paused(daemon.pid):
        leaver.close()
        watcher.send(b"".join(frame({"id": 100 + n, "op": "status"}) for n in range(300)))
    held = [3000] + [watcher.next_reply()["usage"]["buffers"] for _ in range(300)]
    assert held[-1] == 0
    assert -np.diff(held).min() <= MOST_BETWEEN_STATUSES
