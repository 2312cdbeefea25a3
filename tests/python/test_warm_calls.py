"""Calls that the extension repeats."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose

import fftd
import fftd.fft
from fftd import _dispatcher, _plans
from harness import tree
from harness.daemon import paused, wait_until

pytestmark = pytest.mark.usefixtures("served")


def forbid_the_long_way(monkeypatch):
    monkeypatch.setattr(_dispatcher.Dispatcher, "_prepare", lambda *_, **__: pytest.fail("cold"))


@pytest.mark.parametrize("rows", [4, 256], ids=["ordinary results", "shared results"])
def test_each_call_keeps_its_own_meaning(rng, monkeypatch, rows):
    calls = [
        (name, dtype, arguments)
        for name in ("fft", "ifft", "rfft", "irfft")
        for dtype in ("fd" if name == "rfft" else "fdFD")
        for arguments in [(), (128,), (None, 0), (None, -1, "ortho")]
    ]
    calls += [("fft2", "D", ()), ("fftn", "D", (None, [0])), ("rfftn", "d", ((rows, 128),))]
    for _ in range(2):
        for name, dtype, arguments in calls:
            x = rng.standard_normal((rows, 64)).astype(dtype)
            got, wanted = (getattr(each, name)(x, *arguments) for each in (fftd.fft, scipy.fft))
            assert got.dtype == wanted.dtype
            assert_allclose(got, wanted, atol=1e-5 * abs(wanted).max())
        assert_allclose(fftd.run(x, "rfft", form="power"), abs(np.fft.rfft(x)) ** 2, atol=1e-9)
        forbid_the_long_way(monkeypatch)


def test_what_only_looks_alike_takes_the_long_way(rng):
    x = rng.standard_normal((16, 16))
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)
    for _ in range(2):
        for alike in (x, x.T, x[::-1], x.astype(">f8"), unaligned, x.view("i8") >> 56, x.tolist()):
            for name in ("fft", "ihfft", "hfft"):
                wanted = getattr(scipy.fft, name)(np.array(alike), 16)
                assert_allclose(getattr(fftd.fft, name)(alike, 16), wanted, atol=1e-9)
        fftd.run(x, "fft", lengths=[16])
    with pytest.raises(TypeError):
        fftd.fft.fft(x, 16.0)
    with pytest.raises(TypeError):
        fftd.run(x, "fft", lengths=[16.0])
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="axes"):
        fftd.fft.fftn(x, axes=endless)


def test_they_keep_no_plan_that_was_dropped(served, monkeypatch):
    monkeypatch.setattr(_plans, "_MOST_PLANS", 2)
    for rows in range(1, 7):
        fftd.fft.fft(np.ones((rows, 16)))
    wait_until(lambda: served.status()["usage"]["plans"], 2)


def test_beside_the_thread_that_collects_futures():
    x = np.ones(256)

    def work(level):
        for _ in range(300):
            future = fftd.submit(x, "rfft")
            assert round(fftd.fft.rfft(x * level)[0].real) == 256 * level
            assert round(future.result(tree.PATIENCE_S)[0].real) == 256

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, range(3)))
    wait_until(lambda: len(fftd.default_client()._dispatcher.link.get().jobs), 0)


def test_a_long_wait_and_a_close_meanwhile(served, daemon):
    x = np.ones(256)
    fftd.fft.rfft(x)
    in_flight = served._dispatcher.link.get().jobs

    def close_and_resume():
        wait_until(lambda: len(in_flight), 1)
        served.close()
        daemon.signal(signal.SIGCONT)

    with paused(daemon.pid):
        threading.Timer(0.15, close_and_resume).start()
        assert_allclose(fftd.fft.rfft(x * 2)[0], 512)
    with pytest.raises(fftd.InvalidError, match="closed"):
        fftd.fft.rfft(x)


@pytest.mark.backends("cpu")
def test_a_daemon_that_goes_and_comes_back(start_daemon, monkeypatch):
    x = np.ones(256)
    first = start_daemon()
    with (
        fftd.Client(first.socket) as patient,
        fftd.Client(first.socket, reconnect=0.01) as hasty,
    ):
        patient.run(x, "rfft")
        hasty.run(x, "rfft")
        forbid_the_long_way(monkeypatch)
        first.stop()
        with pytest.raises(fftd.UnreachableError):
            hasty.run(x, "rfft")
        start_daemon(socket=first.socket)
        assert_allclose(patient.run(x * 3, "rfft")[0], 768)
