"""Futures, asyncio and Ctrl-C. A paused daemon keeps jobs unfinished for as long as need be."""

import asyncio
import concurrent.futures
import contextlib
import gc
import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fftd
from harness import tree
from harness.daemon import paused, wait_until

pytestmark = pytest.mark.usefixtures("served")
ONES = np.ones((8, 4096))


@pytest.fixture(autouse=True)
def planned(served):
    fftd.run(ONES, "rfft")


@contextlib.contextmanager
def ctrl_c(then=lambda: None):
    def press():
        os.kill(os.getpid(), signal.SIGINT)
        then()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, press)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


def test_futures_copy_their_input_at_once(daemon):
    x = ONES.copy()
    futures = []
    with paused(daemon.pid):
        for level in range(3):
            x[:] = level
            futures.append(fftd.submit(x, "rfft"))
        assert not any(future.done() for future in futures)
    for level, future in enumerate(futures):
        assert_allclose(future.result(tree.PATIENCE_S)[:, 0], 4096 * level)


def test_cancel(daemon):
    out, ordinary = fftd.empty((8, 2049), complex), np.zeros((8, 2049), complex)
    with paused(daemon.pid):
        dropped = fftd.submit(ONES, "rfft", out=ordinary)
        kept = fftd.submit(ONES, "rfft", out=out)
        assert dropped.cancel()
        assert not kept.cancel()
    assert not concurrent.futures.wait([dropped, kept], tree.PATIENCE_S).not_done
    assert kept.result() is out
    assert_allclose(out[:, 0], 4096)
    assert not ordinary.any()


def test_close_waits_for_futures(served):
    futures = [fftd.submit(ONES, "rfft") for _ in range(20)]
    served.close()
    assert all(round(future.result(0)[0, 0].real) == 4096 for future in futures)


@pytest.mark.backends("faulty")
def test_a_failed_job_raises(start_daemon):
    script = {"refuse_length": 100, "delay_us": 50_000}
    with fftd.Client(start_daemon(faulty=script).socket) as client:
        with pytest.raises(fftd.Error) as caught:
            client.run(np.ones(100), "fft")
        assert caught.value.code == "failed"
        big = np.ones((64, 4096))
        ahead = [client.submit(big, "rfft", priority="high") for _ in range(5)]
        assert (
            client.submit(big, "rfft", priority="low", deadline=2e-6).exception().code == "expired"
        )
        assert not any(future.exception() for future in ahead)


def test_asyncio_stays_responsive_and_cancels(daemon):
    async def main():
        with paused(daemon.pid):
            unplanned = asyncio.create_task(fftd.run_async(ONES[:3], "rfft"))
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(fftd.run_async(ONES, "rfft"), 0.05)
            assert not unplanned.done()
        assert_allclose((await unplanned)[:, 0], 4096)
        with pytest.raises(fftd.InvalidError, match="axes"):
            await fftd.run_async(ONES, "rfft", axes=5)

    asyncio.run(main())


@pytest.mark.parametrize("priority", ["normal", "high"], ids=["in the extension", "in Python"])
def test_an_interrupted_job_s_memory_is_not_reused(daemon, priority):
    pool = fftd.default_client()._dispatcher.pool
    with paused(daemon.pid):
        with ctrl_c():
            fftd.run(ONES, "rfft", priority=priority)
        later = [pool.array((8, 2049), np.dtype(complex))[0] for _ in range(4)]
        for array in later:
            array[:] = 7
        assert all(len(job.memory) == 2 for job in jobs_in_flight().values())
        assert len(jobs_in_flight()) == 1
    wait_until(lambda: len(jobs_in_flight()), 0)
    assert all((array == 7).all() for array in later)
    assert_allclose(fftd.run(ONES * 2, "rfft")[:, 0], 8192)


def jobs_in_flight():
    return fftd.default_client()._dispatcher.link.get().jobs


def test_an_interrupt_waits_until_out_is_at_rest(daemon):
    out = fftd.empty((8, 2049), complex)
    resume = threading.Timer(0.2, daemon.signal, [signal.SIGCONT])
    with paused(daemon.pid):
        with ctrl_c(then=resume.start):
            fftd.run(ONES, "rfft", out=out)
        assert not jobs_in_flight()


def test_ctrl_c_ends_every_kind_of_wait(daemon):
    calls = [
        fftd.status,
        lambda: fftd.empty(1 << 20),
        lambda: fftd.resident(ONES),
        lambda: fftd.run(ONES[:5], "rfft"),
        lambda: fftd.Client(daemon.socket),
        lambda: next(fftd.stream([ONES], "rfft", frame=256)),
    ]
    with paused(daemon.pid):
        for call in calls:
            with ctrl_c():
                call()
    assert_allclose(fftd.run(ONES[:5], "rfft")[:, 0], 4096)


def test_interrupts_at_any_moment_spoil_nothing(rng):
    class Interrupt(BaseException):
        pass

    def interrupt(*_):
        if is_armed:
            raise Interrupt

    gc.collect()  # Python drops an interrupt that lands in a finalizer of earlier garbage
    kept, is_armed = [], False
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        for level in range(400):
            x = ONES * level
            with contextlib.suppress(Interrupt):
                is_armed = True
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-6, 1e-3))
                fftd.run(x, "rfft") if level % 2 else fftd.submit(x, "rfft")
                is_armed = False
            is_armed = False
            kept = [*kept[-20:], (level, fftd.run(x, "rfft"))]
            assert all(abs(result[:, 0] - 4096 * was).max() < 1e-6 for was, result in kept)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
