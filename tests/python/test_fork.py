"""Forked children."""

import multiprocessing
import os
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fftd
from harness import tree
from harness.daemon import paused

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
FORK = multiprocessing.get_context("fork")


class Child:
    """Is forked at once, and runs `work` when told to."""

    def __init__(self, work):
        self._go = FORK.Event()
        self._process = FORK.Process(target=lambda: self._go.wait() and work(), daemon=True)
        self._process.start()

    def finish(self):
        self._go.set()
        self._process.join(tree.PATIENCE_S)
        assert self._process.exitcode == 0


def test_inherited_arrays_are_each_process_s_own(served):
    x = np.ones((64, 1024))
    written, freed = fftd.empty(100_001), [fftd.run(x, "fft")]
    written[:] = 1

    def check(level):
        assert (written == level).all()
        if freed:
            assert_allclose(freed[0][:, 0], 1024)
        assert_allclose(fftd.run(written[:4096], "rfft")[0], 4096 * level)
        written[:] = -1
        assert fftd.status()["usage"]["connections"] == 2

    first = Child(lambda: check(1))
    written[:] = 2
    freed.clear()
    again = fftd.run(x * 3, "fft")
    second = Child(lambda: (check(2), assert_allclose(again[:, 0], 3072)))
    first.finish()
    second.finish()
    assert (written == 2).all()
    assert_allclose(fftd.run(written[:4096], "rfft")[0], 8192)


def private_bytes():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_fork_copies_no_results(daemon, is_closed):
    if "RssAnon" not in Path("/proc/self/status").read_text():
        pytest.skip("this kernel does not count private memory")
    with fftd.Client(daemon.socket) as client:
        results = [client.run(np.full((64, 4096), float(i)), "fft") for i in range(12)]
        assert not any(result.flags.owndata for result in results)
        if is_closed:
            client.close()
        before = private_bytes()

        def check():
            assert all(result[:, 0].sum() == i * 64 * 4096 for i, result in enumerate(results))
            assert private_bytes() - before < 12 << 20  # of 48 MiB

        Child(check).finish()
        check()


@pytest.mark.parametrize("rows", [4, 64])
def test_results_serve_as_operands_after_a_fork(served, daemon, rows):
    x = np.ones((rows, 4096), complex)
    kept, out = fftd.run(x, "fft"), fftd.run(x, "fft")
    fftd.fft.fft(kept)
    child = Child(lambda: (assert_allclose(kept[:, 0], 4096), assert_allclose(out[:, 0], 4096)))
    kept[:] = 2
    out[:] = np.nan
    for result in (
        fftd.run(kept, "fft"),
        fftd.fft.fft(kept),
        fftd.submit(kept, "fft").result(),
        fftd.run(kept, "fft", out=out),
        np.asarray(fftd.fft.fft(fftd.to_device(kept))),
    ):
        assert_allclose(result, np.fft.fft(2 * x), atol=1e-9)
    child.finish()


def test_jobs_in_flight_cross_a_fork(served, daemon):
    x = np.ones((2, 4096))
    halves = fftd.run(np.zeros((4, 4096)), "rfft")
    fftd.run(x, "rfft")
    with paused(daemon.pid):
        futures = [fftd.submit(x, "rfft"), fftd.submit(x, "rfft", out=halves[2:])]
        Child(lambda: None).finish()
        halves[:2] = 5  # on a page with the start of `out`
    for future in futures:
        assert_allclose(future.result(tree.PATIENCE_S)[:, 0], 4096)


def test_a_grandchild_and_a_closed_client_s_array(daemon):
    with fftd.Client(daemon.socket) as client:
        array = client.empty(5000)
    array[:] = 1

    def fork_again():
        assert (array == 1).all()
        array[:] = 3
        pid = os.fork()
        if pid == 0:
            os._exit(int(array.sum() != 15000))
        array[:] = 4
        assert os.waitpid(pid, 0)[1] == 0

    child = Child(fork_again)
    array[:] = 2
    child.finish()
    assert (array == 2).all()


def test_residents_cross_a_fork_and_streams_do_not(served):
    resident = fftd.resident([1.0, 1.0])
    rows = fftd.stream([np.ones(8192)] * 2, "rfft", frame=256)
    next(rows)

    def work():
        assert_allclose(fftd.run([1.0, 2.0], "convolve", filter=resident), [1, 3, 2])
        with pytest.raises(fftd.Error, match="parent"):
            next(rows)

    Child(work).finish()
    assert next(rows).first == 8192


def test_forks_beside_busy_threads(served):
    latest, stop = [fftd.run(np.ones((8, 4096)), "rfft")], threading.Event()

    def keep_busy():
        while not stop.is_set():
            latest[0] = fftd.submit(np.ones((8, 4096)), "rfft").result()
            latest[0] = fftd.run(np.ones((8, 4096)), "rfft")

    def work():
        assert_allclose(latest[0][:, 0], 4096)
        assert_allclose(fftd.submit(np.ones((128, 4096)), "rfft").result()[:, 0], 4096)

    thread = threading.Thread(target=keep_busy)
    thread.start()
    try:
        for _ in range(8):
            Child(work).finish()
    finally:
        stop.set()
        thread.join()


def test_sixteen_workers_keep_all_their_results(served, rng):
    base = rng.standard_normal((64, 1024), np.float32)
    inherited = fftd.run(base, "rfft")
    everyone = FORK.Barrier(16)

    def work(worker):
        # More in all than the daemon has buffers for one user.
        rows = [fftd.run(base[i % 64] * (worker + i), "rfft") for i in range(520)]
        blocks = [fftd.run(base * (worker + i), "rfft") for i in range(16)]
        everyone.wait(tree.PATIENCE_S)
        for results, wanted in [(rows, inherited[np.arange(520) % 64]), (blocks, [inherited] * 16)]:
            for i, (got, unit) in enumerate(zip(results, wanted, strict=True)):
                assert np.abs(got - unit * (worker + i)).max() <= 1e-3 * (worker + i)

    assert_allclose(inherited, np.fft.rfft(base), atol=1e-3)
    workers = [FORK.Process(target=work, args=[i], daemon=True) for i in range(16)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(tree.PATIENCE_S)
    assert [worker.exitcode for worker in workers] == [0] * 16


@pytest.mark.backends("cpu")
def test_a_relative_address_outlasts_a_change_of_folder(daemon, monkeypatch):
    folder, name = os.path.split(daemon.socket)
    monkeypatch.chdir(folder)
    with fftd.Client(name) as client:
        monkeypatch.chdir("/")
        Child(lambda: assert_allclose(client.run(np.ones(4), "rfft"), [4, 0, 0])).finish()
