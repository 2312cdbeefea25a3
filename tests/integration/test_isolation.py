"""No result holds a trace of another client's data.

A stranger first leaves a mark wherever samples rest. The victim then sends only zeros, so each
value that it gets must be exactly 0, and the faintest trace shows.
"""

import functools
import itertools
import math

import numpy as np
import pytest

from harness import chain_reference as chain
from harness.chain_jobs import SMALL_SLOTS, ChainJob, free, upload
from harness.chain_packing import encode
from harness.chain_reference import draw_arrays
from harness.chain_specs import KINDS, random_chain
from harness.daemon import paused, wait_until
from harness.device_arrays import Device, expression, transform
from harness.jobs import Region, until_merged
from harness.marks import fused_or_not, unfused
from harness.memory import POISON
from harness.reference import make_spec, rows_spec
from harness.streams import Piece, Stream, stream_axis
from harness.wire import frame

# A NaN survives a weight of 0, and a great number survives a comparison.
MARKS = (np.nan, 1e18)
POWER = {"form": "power"}
JOBS = {
    "spare rows": rows_spec("fft", 32, 3, 256),
    "odd real rows": rows_spec("rfft", 32, 3, 255),
    "short last chunk": rows_spec("rfft", 32, 301, 256),
    "padded": make_spec("fft", "cf32", [3, 17], lengths=[256]),
    "padded in chunks": make_spec("rfft", "f32", [301, 17], lengths=[256]),
    "padded at both ends": make_spec("fft", "cf64", [3, 17], lengths=[32], ifftshift=True),
    "padded planes": make_spec("rfft", "f64", [3, 5, 12], axes=[1, 2], lengths=[8, 17]),
    "padded half spectrum": make_spec("irfft", "cf32", [3, 5], lengths=[256]),
    "cropped": make_spec("fft", "cf32", [3, 300], lengths=[256], first_bin=[5], bins=[17]),
    "columns": make_spec("fft", "cf32", [17, 301], axes=[0], lengths=[32]),
    "padded signal": make_spec("rfft", "f32", [2, 99], frame=32, pad=[40, 70], remove_mean=True),
    "own window": make_spec("fft", "cf32", [2, 500], frame=32, taps=3, window="own"),
    "open row": make_spec("rfft", "f32", [2, 40000], frame=256, reduce="mean_max", **POWER),
    "short row": make_spec("rfft", "f32", [40000], frame=256, reduce="sum", group=100),
    "peak": make_spec("fft", "cf32", [3, 17], lengths=[256], peak=True, **POWER),
    "bank": make_spec("correlate", "f32", [3, 17], filter_shape=[3, 5]),
    "blocks": make_spec("convolve", "f32", [2, 20001], filter_shape=[5]),
}
STREAMS = {
    "carry": make_spec("rfft", "f32", [2, 700], frame=256, hop=100),
    "open row": make_spec("rfft", "f32", [2, 700], frame=32, reduce="mean_max", group=5, **POWER),
    "endless row": make_spec("rfft", "f32", [2, 700], frame=32, reduce="sum"),
    "rows": make_spec("fft", "cf32", [700, 32], reduce="max", group=5, **POWER),
    "filter": make_spec("convolve", "f32", [2, 700], filter_shape=[5]),
}


def filled(spec, value):
    """Integers cannot hold a mark, and have every bit set instead."""
    dtype = chain.numpy_dtype(spec["dtype"])
    part = dtype[0] if dtype.names else np.zeros(0, dtype).real.dtype
    count = math.prod(spec["shape"]) * dtype.itemsize // part.itemsize
    with np.errstate(over="ignore"):
        parts = np.full(count, value if part.kind == "f" else -(value != 0)).astype(part)
    return parts.view(dtype).reshape(spec["shape"])


def marked_arrays(rng, spec, mark):
    arrays = draw_arrays(rng, spec)
    return {
        key: np.full_like(array, mark) if array.dtype.char in "fdFD" else array
        for key, array in arrays.items()
    }


def assert_blank(values):
    """Takes bytes. Only a sign bit may be set, and that is the same bit in either precision."""
    words = np.frombuffer(values, "<u4")
    assert not (words << 1).any(), f"a trace at bytes {4 * np.flatnonzero(words << 1)[:8]}"


@pytest.fixture
def daemon(shared_daemon, request):
    return shared_daemon(*SMALL_SLOTS, **getattr(request, "param", {}))


@pytest.fixture
def stain(daemon, rng):
    """stain(spec, mark) returns once the stranger's memory is free for the next client."""
    stranger = daemon.connect()

    def leave_mark(spec, mark):
        # The first marks the express lane; the second, the slots, the scratch and the staging.
        for rows in (8, 256):
            wide = rows_spec("ifft", 32, rows, 256) | {"gain": 2.0}
            stranger.call("run", filled(wide, mark).tobytes(), spec=wide).ok()
        handles = upload(stranger, **marked_arrays(rng, spec, mark))
        samples = encode(spec, filled(spec, mark)).tobytes()
        stranger.call("run", samples, spec=spec, **handles).ok()
        cancelled = stranger.submit("run", samples, spec=spec, **handles)
        stranger.call("cancel", job=cancelled)
        stranger.wait(cancelled)
        free(stranger, *handles.values())

    leave_mark.client = stranger
    return leave_mark


def work_on_device(device, value, rows):
    """Through gathers, a filter's table, partial sums and an open row. Gives the results."""
    spec = make_spec("convolve", "f32", [rows, 200], filter_shape=[5], mode="circular")
    shapes = ([rows, 400], [10], [rows, 200], [200], [1])
    source, taps, filtered, columns, total = (device.create("f4", shape) for shape in shapes)
    if value:
        device.steps(expression("a", source, value), expression("a", taps, value))
    device.steps(
        transform(spec, source[:, ::2], filtered[::-1], taps[::2]),
        expression("a", columns, filtered, reduce="max", axes=[0]),
        expression("a + b", total, source, source[:1], reduce="sum"),
    )
    results = [device.read(view).tobytes() for view in (filtered, columns, total)]
    device.free(source, taps, filtered, columns, total)
    return results


@pytest.mark.parametrize("mark", MARKS)
def test_device_arrays(daemon, mark):
    """The victim's arrays are a little smaller, and so get the stranger's blocks."""
    stranger, victim = Device(daemon.connect()), Device(daemon.connect())
    assert all(any(result) for result in work_on_device(stranger, mark, 301))
    for result in work_on_device(victim, 0, 299):
        assert_blank(result)


@pytest.mark.parametrize("name", JOBS)
@fused_or_not
def test_jobs(client, stain, rng, name):
    spec = JOBS[name]
    for mark in MARKS:
        stain(spec, mark)
        handles = upload(client, **draw_arrays(rng, spec))
        reply = client.call("run", filled(spec, 0).tobytes(), spec=spec, **handles)
        assert_blank(reply.array().tobytes())
        free(client, *handles.values())


@pytest.mark.slow
@pytest.mark.backends("cpu", "faulty")
@pytest.mark.parametrize("kind", KINDS)
@fused_or_not
def test_random_chains(client, stain, rng, kind):
    """Offsets and decibels give no zeros, so these are judged by the reference."""
    for index in range(12):
        spec = random_chain(rng, kind, 3000)
        stain(spec, MARKS[index % 2])
        job = ChainJob(client, rng, spec, ("inline", "shared")[index // 2 % 2])
        job.submit().check()
        job.free()


@unfused
def test_a_table_that_a_busy_device_hands_on(client, stain, rng):
    """An idle device would free the stranger's table instead."""
    spec, stranger, long = JOBS["bank"], stain.client, rows_spec("fft", 32, 2048, 256)
    samples = filled(spec, 0).tobytes()
    for _ in range(3):
        own = upload(client, **draw_arrays(rng, spec))
        marked = upload(stranger, **marked_arrays(rng, spec, np.nan))
        stranger.call("run", samples, spec=spec, **marked).ok()
        busy = stranger.submit("run", filled(long, 0).tobytes(), spec=long)
        free(stranger, *marked.values())
        assert_blank(client.call("run", samples, spec=spec, **own).array().tobytes())
        stranger.wait(busy).ok()


def open_after_stranger(client, stain, rng, spec, mark):
    """The stranger's stream ends with a full carry and an open row."""
    stain(spec, mark)
    marked = Stream(stain.client, rng, spec, arrays=marked_arrays(rng, spec, mark))
    marked.run([Piece(filled(spec, mark))] * 2)[-1].ok()
    marked.free()
    return Stream(client, rng, spec)


def zeros(spec, count, **keys):
    return Piece(filled(spec, 0).take(range(count), stream_axis(spec)), **keys)


@pytest.mark.parametrize("name", STREAMS)
@fused_or_not
def test_streams(client, stain, rng, name):
    spec = STREAMS[name]
    starts = [[], [zeros(spec, 0, flush=True)], [zeros(spec, 1, lost=9), zeros(spec, 3)]]
    for start, mark in zip(starts, itertools.cycle(MARKS)):
        stream = open_after_stranger(client, stain, rng, spec, mark)
        pieces = [*start, zeros(spec, 40), zeros(spec, 300), zeros(spec, 1, flush=True)]
        samples = b"".join(reply.ok().samples for reply in stream.run(pieces))
        assert samples
        assert_blank(samples)
        stream.free()


@pytest.mark.parametrize("name", STREAMS)
@fused_or_not
def test_a_piece_that_never_came_leaves_no_carry_to_read(client, stain, rng, name):
    spec = STREAMS[name]
    stream = open_after_stranger(client, stain, rng, spec, np.nan)
    missing = client.submit("push", stream=stream.handle, sequence=0, count=99, more=True)
    later = stream.push(zeros(spec, 700, flush=True), sequence=1)
    client.send(frame({"id": missing, "error": {"code": "failed", "message": ""}}))
    for request in (missing, later):
        assert not client.wait(request).refused("cancelled").samples


def test_samples_that_never_came_are_not_made_up(client, stain):
    spec, bank = JOBS["short last chunk"], JOBS["bank"]
    stain(spec, np.nan)
    short = client.submit("run", bytes(64), spec=spec, more=True)
    client.send(frame({"id": short}, bytes(64)))
    assert not client.wait(short).refused("invalid").samples

    upload = client.submit("array", bytes(4), handle=99, dtype="f32", shape=[3, 5], more=True)
    for _ in range(2):
        assert not client.call("run", bytes(204), spec=bank, filter=99).refused("invalid").samples
        client.call("cancel", job=upload)


def run_into_buffer(client, spec, interrupt=lambda request: None, **keys):
    """However the job ends, each word of the output is as it was or 0."""
    output = Region(client, np.dtype("<u4"), [2 * math.prod(spec["shape"])], 0)
    replies = []
    for place in ({"output": output.keys}, {}):
        request = client.submit("run", filled(spec, 0).tobytes(), spec=spec, **place, **keys)
        interrupt(request)
        replies.append(client.wait(request))
        assert_blank(replies[-1].samples)
    assert_blank(output.array[output.array != POISON * 0x01010101].tobytes())
    return {reply.code for reply in replies}


def test_cancelled_and_expired_jobs(client, stain):
    spec = rows_spec("fft", 32, 1024, 256)

    def is_cancelled():
        stain(JOBS["padded in chunks"], np.nan)
        return "cancelled" in run_into_buffer(client, spec, lambda i: client.call("cancel", job=i))

    wait_until(is_cancelled)
    stain(JOBS["padded in chunks"], np.nan)
    assert run_into_buffer(client, spec, deadline_us=1) == {"expired"}


@pytest.mark.backends("faulty")
@pytest.mark.parametrize("daemon", [{"faulty": {"error_length": 100}}], indirect=True, ids=[""])
@pytest.mark.parametrize("rows", [3, 2000], ids=["express", "bulk"])
@pytest.mark.parametrize("norm", ["backward", "ortho"])
@unfused
def test_jobs_whose_fft_fails(client, stain, rows, norm):
    stain(JOBS["padded in chunks"], np.nan)
    assert run_into_buffer(client, make_spec("fft", "cf32", [rows, 100], norm=norm)) == {"failed"}


@pytest.mark.backends("faulty", "cuda")
@pytest.mark.parametrize("name", ["odd real rows", "padded", "padded half spectrum", "cropped"])
@unfused
def test_merged_batches(daemon, name):
    """Strangers and victims alternate within a batch, and swap places in the next."""
    spec, clients = JOBS[name], [daemon.connect() for _ in range(12)]

    def one_round(mark, parity):
        values = [mark if index % 2 == parity else 0 for index in range(len(clients) - parity)]
        with paused(daemon.pid):
            requests = [
                client.submit("run", filled(spec, value).tobytes(), spec=spec)
                for client, value in zip(clients, values, strict=False)
            ]
        for client, value, request in zip(clients, values, requests, strict=False):
            samples = client.wait(request).ok().samples
            if value == 0:
                assert_blank(samples)

    for mark, parity in itertools.product(MARKS, (0, 1)):
        until_merged(clients[0], functools.partial(one_round, mark, parity))
