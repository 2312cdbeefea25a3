"""The pool of shared memory."""

import contextlib
import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fftd
from fftd import _dispatcher, _pool
from harness import tree
from harness.daemon import wait_until

MIB = 1 << 20


def usage(daemon, resource):
    return daemon.status()["usage"][resource]


def is_shared(array):
    with open("/proc/self/maps") as maps:
        ranges = [line.split()[0].split("-") for line in maps if "memfd:fftd" in line]
    return any(int(start, 16) <= array.ctypes.data < int(end, 16) for start, end in ranges)


def test_small_arrays_share_few_buffers_and_never_overlap(served, daemon, rng):
    kept = {}
    for step in range(4000):
        index = rng.integers(1500)
        if index in kept:
            mark, array = kept.pop(index)
            assert (array == mark).all()
        kept[index] = step, fftd.empty(rng.integers(1, 3000), np.int32)
        kept[index][1][:] = step
    assert all((array == mark).all() for mark, array in kept.values())
    assert usage(daemon, "buffers") <= 5


def test_a_range_is_reused_only_after_its_last_view(served, daemon):
    x = np.ones((64, 4096))
    view = fftd.run(x, "rfft")[3:, 0].real
    addresses = {fftd.run(x * 2, "rfft").ctypes.data for _ in range(10)}
    assert_allclose(view, 4096)
    assert len(addresses) <= 2
    assert usage(daemon, "pinned_bytes") <= 16 * MIB


def test_shared_arrays_are_not_copied(served, monkeypatch):
    x, out = fftd.empty((64, 1024), np.float32), fftd.empty((32, 513), np.complex64)
    x[:] = 1
    monkeypatch.setattr(_dispatcher, "_copy", lambda *_: pytest.fail("copied"))
    assert is_shared(x)
    assert_allclose(fftd.run(x[32:], "rfft", out=out)[:, 0], 1024)
    result = fftd.submit(x, "rfft").result()
    assert is_shared(result)
    assert_allclose(fftd.run(result, "irfft"), 1, 1e-6)


def test_spare_memory_goes_back_without_another_call(daemon, monkeypatch):
    with fftd.Client(daemon.socket, spare_bytes=8 * MIB) as client:
        arrays = [client.empty(4 * MIB, np.uint8) for _ in range(6)]
        assert usage(daemon, "pinned_bytes") >= 24 * MIB
        del arrays
        wait_until(lambda: 0 < usage(daemon, "pinned_bytes") <= 8 * MIB)
        monkeypatch.setattr(_pool, "_SPARE_LIFE_S", 0)
        wait_until(lambda: usage(daemon, "pinned_bytes"), 0)


def test_past_the_quota_results_are_ordinary(shared_daemon):
    with fftd.Client(shared_daemon("--max-pinned-bytes", "8M").socket) as client:
        results = [client.run(np.full((32, 4096), float(i)), "rfft") for i in range(16)]
        results.append(client.submit(np.full((32, 4096), 16.0), "rfft").result())
        for i, result in enumerate(results):
            assert_allclose(result[:, 0], i * 4096)
        assert is_shared(results[0])
        assert not is_shared(results[-1])
        with pytest.raises(fftd.Error, match="max_pinned_bytes"):
            client.empty(7 * MIB, np.uint8)
        del results, result
        # Spare buffers of other sizes make way.
        assert is_shared(client.empty(7 * MIB, np.uint8))


QUOTAS = ("--max-pinned-bytes", "192M", "--max-inline-bytes", "64M")
LARGE_JOB = """
import numpy as np, fftd.fft
x = np.zeros((2048, 3072), np.complex64)
x[0, 0] = 3
assert abs(fftd.fft.fft2(x) - 3).max() < 1e-4
"""


def test_kept_results_leave_room_for_other_processes(shared_daemon):
    daemon = shared_daemon(*QUOTAS)
    with fftd.Client(daemon.socket) as client:
        kept = [client.run(np.full((128, 4096), float(i)), "rfft") for i in range(60)]
        assert is_shared(kept[0])
        assert sum(result.nbytes for result in kept if is_shared(result)) <= 48 * MIB
        tree.run(sys.executable, "-c", LARGE_JOB, env={"FFTD_ADDRESS": str(daemon.socket)})
        for i, result in enumerate(kept):
            assert_allclose(result[:, 0], i * 4096)


def test_the_results_of_many_clients_take_half_the_quota(shared_daemon):
    daemon = shared_daemon("--max-pinned-bytes", "64M")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(fftd.Client(daemon.socket)) for _ in range(5)]
        x = np.ones((64, 4096), complex)
        pools = [client._dispatcher.pool for client in clients]
        kept = [pool.array(x.shape, x.dtype)[0] for pool in pools for _ in range(4)]
        assert sum(map(is_shared, kept)) == 8
        assert usage(daemon, "pinned_bytes") == 32 * MIB
        assert_allclose(clients[-1].run(x, "fft")[:, 0], 4096)


def test_the_limit_that_stops_a_job_is_named(shared_daemon):
    daemon = shared_daemon("--max-pinned-bytes", "8M", "--max-inline-bytes", "1M")
    x = np.ones((32, 4096))
    with fftd.Client(daemon.socket) as hoarder, fftd.Client(daemon.socket) as client:
        hoard = hoarder.empty(8 * MIB, np.uint8)
        for call in (client.run, lambda *job: client.submit(*job).result()):
            with pytest.raises(fftd.Error, match=r"no shared memory: max_pinned_bytes is 8388608"):
                call(x, "rfft")
        assert is_shared(hoard)


def test_a_large_job_only_borrows_memory_beyond_the_share(shared_daemon):
    daemon = shared_daemon("--max-pinned-bytes", "8M", "--max-inline-bytes", "1M")
    with fftd.Client(daemon.socket) as client:
        result = client.submit(np.ones((96, 4096)), "rfft").result()
        wait_until(lambda: usage(daemon, "pinned_bytes"), 0)
        assert_allclose(result[:, 0], 4096)


def test_kept_results_pin_little_more_than_their_size(served, daemon):
    """Each is made while the buffer of a larger one is free."""
    pool, kept = served._dispatcher.pool, []
    for size in [300_000, 1_300_000, 2_500_000] * 12:
        pool.array((20 * MIB,), np.dtype("u1"))
        kept.append(pool.array((size,), np.dtype("u1"))[0])
    assert all(map(is_shared, kept))
    spare = 20 * MIB
    assert usage(daemon, "pinned_bytes") - spare <= 1.15 * sum(each.nbytes for each in kept)


def test_arrays_outlive_the_client_and_the_daemon():
    with fftd.private_daemon("cpu") as client:
        result = fftd.run(np.ones((16, 4096)), "rfft")
        other = fftd.Client(client.address).empty(1000)
        gc.collect()
        wait_until(lambda: fftd.status()["usage"]["connections"], 1)
    other[:] = 5
    result += other[0]
    assert_allclose(result[:, :2], [[4101, 5]] * 16)
    with pytest.raises(fftd.InvalidError, match="closed"):
        client.run(result, "fft")

    place = np.asarray(type("Place", (), {"__array_interface__": result.__array_interface__}))
    assert is_shared(place)
    del result
    wait_until(lambda: is_shared(place), False)


def test_threads_share_a_client(served):
    def work(seed):
        rng = np.random.default_rng(seed)
        for step in range(40):
            x = rng.standard_normal((rng.integers(1, 40), 256))
            got = fftd.submit(x, "rfft").result() if step % 3 == seed % 3 else fftd.run(x, "rfft")
            assert_allclose(got, np.fft.rfft(x), atol=1e-10)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))


@pytest.mark.backends("cpu")
def test_empty_refuses(served):
    for shape, dtype, error, words in [
        (3, object, TypeError, "numbers"),
        ((2, -1), float, fftd.InvalidError, "negative"),
        (2.5, float, TypeError, "float"),
        (1 << 50, float, fftd.Error, "memory"),
        ((1 << 40, 1 << 40), float, fftd.Error, "memory"),
    ]:
        with pytest.raises(error, match=words):
            fftd.empty(shape, dtype)
    assert fftd.empty((0, 3)).shape == (0, 3)
    assert fftd.empty(()).shape == ()
    assert fftd.empty(np.array(3)).shape == (3,)
