"""fftd.dask on a real cluster: two worker processes on loopback, each with a daemon of its own."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import fftd
from harness import tree
from harness.daemon import paused, wait_until

distributed = pytest.importorskip("distributed", reason="Dask's distributed is not installed")

SEGMENTS = {"fs": 2e6, "nperseg": 1024, "noverlap": 300, "return_onesided": False}
GROUP = 50
QUOTA_MIB = 8
WORKER = """
import asyncio, sys
from distributed import Worker

async def serve():
    options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", dashboard=False)
    async with Worker(sys.argv[1], nthreads=1, local_directory=sys.argv[2], **options) as worker:
        await worker.finished()

asyncio.run(serve())
"""


@contextlib.contextmanager
def worker_process(scheduler, daemon, folder):
    command = [sys.executable, "-c", WORKER, scheduler, folder]
    with subprocess.Popen(command, env=os.environ | daemon.client_env) as worker:
        try:
            yield worker
        finally:
            worker.kill()


@pytest.fixture
def cluster(start_daemon, tmp_path, monkeypatch):
    """Dask's client, the daemons and their workers. This process has no daemon."""
    monkeypatch.setenv("FFTD_ADDRESS", str(tmp_path / "none"))
    daemons = [start_daemon("--max-pinned-bytes-per-user", f"{QUOTA_MIB}M") for _ in range(2)]
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False}
    with (
        distributed.LocalCluster(n_workers=0, **options) as local,
        distributed.Client(local) as client,
        contextlib.ExitStack() as stack,
    ):
        workers = [
            stack.enter_context(worker_process(local.scheduler_address, daemon, tmp_path))
            for daemon in daemons
        ]
        client.wait_for_workers(2, timeout=tree.PATIENCE_S)
        yield client, daemons, workers


def completed(daemons):
    return np.array([daemon.status()["jobs"]["completed"] for daemon in daemons])


def test_two_workers_match_scipy_even_if_one_is_killed(cluster, rng, tmp_path):
    client, daemons, workers = cluster
    count = 2_000_003
    swell = np.linspace(10, 120, count)[:, np.newaxis]
    raw = (128 + swell * rng.uniform(-1, 1, (count, 2))).astype(np.uint8)
    raw.tofile(tmp_path / "band.cu8")
    signal = (raw - 127.5) @ [1, 1j]
    wanted_power = scipy.signal.welch(signal, **SEGMENTS)[1]
    each = scipy.signal.spectrogram(signal, window="hann", **SEGMENTS)[2].T
    wanted_rows = [each[first : first + GROUP].mean(0) for first in range(0, len(each), GROUP)]

    def start(chunk_samples):
        path = tmp_path / "band.cu8"
        x = fftd.dask.open_recording(path, np.uint8, iq=True, chunk_samples=chunk_samples)
        power = fftd.dask.welch(x, iq=True, **SEGMENTS)[1]
        rows = fftd.dask.waterfall(x, iq=True, group=GROUP, **SEGMENTS)[2]
        return client.compute([power, rows])

    def check(futures):
        for future, wanted in zip(futures, (wanted_power, wanted_rows), strict=True):
            np.testing.assert_allclose(future.result(tree.PATIENCE_S), wanted, rtol=2e-5)

    check(start(50_021))
    assert completed(daemons).all()

    # The workers keep four times their quota of results, and still have shared memory to spare.
    image = signal[: 1024 * 1024].reshape(1024, 1024)
    np.save(tmp_path / "image.npy", image)
    stored = fftd.dask.open_recording(tmp_path / "image.npy", chunk_samples=64)
    kept = client.persist([fftd.dask.fft2(stored), *(fftd.dask.fft(stored * k) for k in (1, 2, 3))])
    distributed.wait(kept, timeout=tree.PATIENCE_S)
    assert sum(array.nbytes for array in kept) == 4 * len(workers) * QUOTA_MIB << 20
    np.testing.assert_allclose(kept[0].compute(), scipy.fft.fft2(image), atol=1e-7)
    assert list(client.run(lambda: fftd.empty(1 << 18).size).values()) == [1 << 18] * 2
    del kept

    # While the second daemon stands still the work cannot end, so the kill is in its middle.
    before = completed(daemons)[0]
    with paused(daemons[1].pid):
        futures = start(40_009)
        wait_until(lambda: completed(daemons[:1])[0] >= before + 3)
        assert not all(future.done() for future in futures)
        workers[0].kill()
        workers[0].wait()
    check(futures)
    daemons[0].wait_unused()
