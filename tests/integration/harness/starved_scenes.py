"""Work for a daemon whose calls fail. Each request must get its right result or a clean error."""

import contextlib
import http.client
import re
import signal

import numpy as np

from harness import remote
from harness.chain_jobs import ChainJob
from harness.daemon import wait_until
from harness.device_arrays import Device, expression, transform
from harness.jobs import SMALL, Job, merged_jobs, send_at_once
from harness.reference import make_spec
from harness.ring import RingClient
from harness.stateful import Correlation, Reverb
from harness.streams import Piece, Stream
from harness.wire import Client
from harness.wrap import WrapClient

HANG_S = 20


class RefusedError(Exception):
    pass


class Visitor(Client):
    """Notes every error. A refused call, or the end of the connection, ends its visit."""

    def __init__(self, address, errors):
        super().__init__(address)
        self.socket.settimeout(HANG_S)
        self.errors = errors

    def call(self, *arguments, **keys):
        reply = super().call(*arguments, **keys)
        if reply.code:
            raise RefusedError
        return reply

    def read_frame(self):
        keys, samples = super().read_frame()
        if "error" in keys:
            self.errors.append(keys["error"])
        if "id" not in keys:
            raise EOFError
        return keys, samples


class RingVisitor(Visitor, RingClient):
    opens_at_once = False


class WrapVisitor(Visitor, WrapClient):
    pass


class Stage:
    def __init__(self, daemon):
        self.daemon, self.errors, self.survivors = daemon, [], []
        self.rng = np.random.default_rng(1)

    @contextlib.contextmanager
    def tolerating_an_end(self):
        try:
            yield
        except (EOFError, ConnectionError, FileNotFoundError, http.client.IncompleteRead):
            self.errors.append({"code": "closed"})

    def visit(self, work, *arguments, address=None, kind=Visitor):
        with self.tolerating_an_end(), contextlib.ExitStack() as stack:
            client = stack.enter_context(kind(address or self.daemon.socket, self.errors))
            with contextlib.suppress(RefusedError):
                work(client, self.rng, *arguments)
            # A refused hello ends a TCP connection.
            if not (address and self.errors):
                self.survivors.append(client)
                stack.pop_all()


def check_all(client, jobs, **keys):
    send_at_once(client, [job.prepare() for job in jobs], **keys)
    for job in jobs:
        if not (reply := client.wait(job.id)).code:
            job.check(reply)
    for job in jobs:
        job.free()


def run_jobs(client, rng, kind, spec, *placements):
    check_all(client, [kind(client, rng, spec, placement) for placement in placements])


def inline(stage):
    stage.visit(run_jobs, Job, SMALL, "inline", "inline")
    stage.visit(run_jobs, Job, make_spec("rfft", "f32", [160, 255]), "inline")


def shared(stage):
    stage.visit(run_jobs, Job, make_spec("fft", "cf32", [96, 256], axes=[0]), "shared", "in_place")


def plans(stage):
    def work(client, rng):
        client.call("hello", name="starved")
        spec = make_spec("irfft", "cf64", [2, 501])
        plan = client.plan(spec)
        check_all(client, [Job(client, rng, spec)], plan=plan, timing=True)
        client.call("cancel", job=1)
        client.call("free", handle=plan)

    stage.visit(work)


def filters(stage):
    stage.visit(
        run_jobs,
        ChainJob,
        make_spec("convolve", "f32", [900], filter_shape=[2, 20]),
        *["inline"] * 2,
    )


def reductions(stage):
    spec = make_spec("fft", "cu8", [12000], frame=64, form="power", reduce="mean")
    stage.visit(run_jobs, ChainJob, spec | {"window": "hann", "remove_mean": True}, "inline")
    stage.visit(run_jobs, ChainJob, spec | {"window": "own", "shape": [256]}, "inline")


def device_arrays(stage):
    def work(client, rng):
        device, samples = Device(client), rng.random((4, 64)).astype(np.complex64)
        source, taps = device.upload(samples)[:, ::-1], device.upload(np.complex64([0, 1]))
        shifted, total = device.create(np.complex64, [4, 64]), device.create(np.complex64, [64])
        spec = make_spec("convolve", "cf32", [4, 64], filter_shape=[2], mode="circular")
        device.steps(
            transform(spec, source, shifted, taps),
            expression("2 * a", total, shifted, reduce="sum", axes=[0]),
            repeats=2,
        )
        if not (reply := device.try_read(total)).code:
            wanted = 2 * np.roll(samples[:, ::-1].sum(0), 1)
            np.testing.assert_allclose(reply.array(), wanted, atol=1e-4)
        device.free(source, taps, shifted, total)

    stage.visit(work)


def run_stream(client, rng, spec, count=150):
    stream = Stream(client, rng, spec)
    signals = rng.standard_normal((3, count), np.float32)
    pieces = [Piece(signal, flush=i > 0) for i, signal in enumerate(signals)]
    ids = [stream.push(piece) for piece in pieces]
    replies = [client.wait(request) for request in ids]
    good = [reply.code is None for reply in replies]
    assert good == sorted(good, reverse=True), "a broken stream went on"
    if sum(good) > 1:
        stream.check(pieces[: sum(good)], replies[: sum(good)])
    stream.free()


def streams(stage):
    stage.visit(run_stream, make_spec("convolve", "f32", [0], filter_shape=[9]))
    stage.visit(
        run_stream, make_spec("rfft", "f32", [0], frame=32, form="power", reduce="sum", group=3)
    )


def device_state(stage):
    def work(client, rng):
        job = Correlation(rng, frames=100)
        if not (reply := client.wait(job.submit(client))).code:
            job.check(reply)
        stream = Reverb(client, rng)
        stream.push(100)
        stream.push(100, replaces=True)
        client.call("free", handle=stream.handle)

    stage.visit(work)


def fused(stage):
    """On a daemon whose budget lets it fuse."""
    spectra = make_spec("fft", "cu8", [256], frame=64, window="own", form="power", reduce="mean")
    for spec in (spectra, make_spec("convolve", "f32", [200], filter_shape=[9])):
        stage.visit(run_jobs, ChainJob, spec, "inline", "inline")
    stage.visit(run_stream, spectra | {"dtype": "f32", "shape": [0], "window": "hann", "group": 2})


def ring(stage):
    def work(client, rng):
        client.open_ring()
        jobs = [Job(client, rng, SMALL, "shared") for _ in range(2)]
        check_all(client, jobs, plan=client.plan(SMALL))

    stage.visit(work, kind=RingVisitor)


def wrapped(stage):
    """Rows in two chunks, one transform that needs its whole input, and a stream's pieces."""

    def work(client, rng):
        client.rng = rng
        for spec in (make_spec("fft", "cf32", [6, 1024]), make_spec("rfft", "f32", [4096])):
            job = Job(client, rng, spec).submit()
            if not (reply := client.wait(job.id)).code:
                job.check(reply)
        run_stream(client, rng, make_spec("convolve", "f32", [0], filter_shape=[9]), 1500)

    stage.visit(work, kind=WrapVisitor)


def merging(stage):
    """The first rounds run unmerged, while the batch's plan is built."""

    def work(client, rng):
        def is_over():
            run_jobs(client, rng, Job, SMALL, *["inline"] * 6)
            return bool(stage.errors or merged_jobs(client) > before)

        before = merged_jobs(client)
        wait_until(is_over)

    stage.visit(work)


def monitoring(stage):
    def work(client, _):
        assert client.status()["state"] == "ready"

    stage.visit(work)
    web = http.client.HTTPConnection("127.0.0.1", remote.http_port(stage.daemon), timeout=HANG_S)
    with stage.tolerating_an_end(), contextlib.closing(web):
        web.request("GET", "/metrics")
        response = web.getresponse()
        page = response.read().decode()
        assert response.status == 200
        assert len(page) > 8192, "too short to make its buffer grow"
        lines = [re.sub(r" [\d.]+$", "", line) for line in page.split("\n")]
        # The caller compares it with the page that comes when nothing fails.
        stage.page = lines


def tcp(stage):
    def work(client, rng):
        client.call("hello", token=remote.TOKEN, name="starved")
        run_jobs(client, rng, Job, SMALL, "inline")

    stage.visit(work, address=remote.tcp_address(stage.daemon))


def duplex(stage):
    """A job large enough to start early, and for the threads that copy from and to TCP."""

    def work(client, rng):
        client.call("hello", token=remote.TOKEN)
        check_all(client, [Job(client, rng, make_spec("fft", "cf32", [160, 1024]))], duplex=True)

    stage.visit(work, address=remote.tcp_address(stage.daemon))


def reload(stage):
    def outcomes():
        return re.findall("reloaded the settings|the old settings stay.*", stage.daemon.log())

    before = len(outcomes())
    stage.config.write_text("plan = fft cf32 2x48\nplan = rfft f64 2x20 window=hann\n")
    stage.daemon.signal(signal.SIGHUP)
    wait_until(lambda: len(outcomes()) > before or stage.daemon.process.poll() is not None)
    if len(outcomes()) == before:
        stage.errors.append({"code": "closed"})
    elif "stay" in outcomes()[-1]:
        stage.errors.append({"code": "failed", "message": outcomes()[-1]})


def stop(stage):
    """With a stream whose rest is owed, and a job in flight."""

    def work(client, rng):
        stream = Stream(client, rng, make_spec("convolve", "f32", [0], filter_shape=[9]))
        watch = client.submit("watch", stream=stream.handle)
        piece = Piece(rng.standard_normal(100, np.float32))
        replies = [client.wait(stream.push(piece))]
        job = Job(client, rng, SMALL).submit()
        client.status()
        stage.daemon.signal(signal.SIGTERM)
        stage.is_signalled = True
        replies.append(client.wait(watch))
        if not any(reply.code for reply in replies):
            stream.check([piece, Piece(piece.samples[:0], flush=True)], replies)
        if not (reply := client.wait(job.id)).code:
            job.check(reply)

    stage.is_signalled = False
    stage.visit(work)
    if not stage.is_signalled:
        stage.daemon.signal(signal.SIGTERM)
    stage.daemon.wait_exit()
