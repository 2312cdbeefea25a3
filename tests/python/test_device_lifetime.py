"""Device arrays under failures, limits, restarts, threads, Ctrl-C and forks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from device_checks import assert_same
from test_fork import Child
from test_waiting import ctrl_c

import fftd
from fftd import fft
from harness.daemon import paused, wait_until

RAMP = np.arange(16.0)
MIB = 1 << 20


def code_of(call):
    with pytest.raises(fftd.Error) as caught:
        call()
    return caught.value.code


@pytest.mark.backends("faulty")
def test_a_failure_reaches_the_fetch_with_its_first_cause(start_daemon):
    daemon = start_daemon(faulty={"refuse_length": 37})
    with fftd.Client(daemon.socket) as client:
        x = client.to_device(np.ones(37, complex))
        with pytest.raises(fftd.Error) as first:
            client.run(np.ones(37, complex), "fft")
        bad = fft.fft(x)
        with pytest.raises(fftd.Error) as later:
            float(abs(bad[1:] * 2).sum() + 1)
        assert later.value.code == first.value.code
        assert str(first.value) in str(later.value)
        bad[...] = x
        assert_same(bad, np.ones(37, complex))


@pytest.mark.backends("cpu")
def test_spares_give_way_at_the_limit(start_daemon):
    daemon = start_daemon("--max-device-bytes-per-user", "8M")
    with fftd.Client(daemon.socket) as client:
        for extra in range(6):
            x = client.zeros(3 * MIB // 8 + extra) + 1
            assert float(x[-1]) == 1
        held = client.zeros(3 * MIB // 8)
        pending = held + 2
        assert code_of(lambda: np.asarray(pending)) == "limit"
        del x
        assert np.asarray(pending).min() == 2


@pytest.mark.backends("cpu")
def test_spares_are_freed_unasked(served, monkeypatch):
    monkeypatch.setattr(fftd._device.memory, "_SPARE_LIFE_S", 0.1)
    x = fftd.zeros(MIB)
    assert served.status()["usage"]["device_bytes"] >= 8 * MIB
    del x
    wait_until(lambda: served.status()["usage"]["device_bytes"] < 8 * MIB)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("first", ["an old array", "a spare's shape", "a new shape", "zeros"])
def test_a_restart_loses_old_arrays_and_no_new_ones(start_daemon, tmp_path_factory, first):
    socket = tmp_path_factory.mktemp("d") / "s"
    daemon = start_daemon(socket=socket)

    def work(x):
        x = fftd.repeat(lambda state: fft.irfft(fft.rfft(state) * 2), x[:16], 2)
        assert_same(fft.irfft(fft.rfft(x)), 4 * RAMP)

    with fftd.Client(socket) as client:
        old = client.to_device(RAMP)
        work(old)
        pending = old * 2
        daemon.kill()
        start_daemon(socket=socket)
        if first == "an old array":
            assert code_of(lambda: np.asarray(old)) == "array_lost"
        new = client.zeros(16) + RAMP if first == "zeros" else None
        if new is None:
            new = client.to_device(np.arange(17.0) if first == "a new shape" else RAMP)
        work(new)
        for use in (lambda: pending, lambda: old[1:], lambda: fft.fft(old), lambda: new[0] + old):
            assert code_of(lambda use=use: np.asarray(use())) == "array_lost"
        old = pending = None
        work(new)


def test_calls_do_not_wait_and_ctrl_c_ends_a_fetch(served, daemon):
    def work():
        return fft.irfft(fft.rfft(x + 1))

    x = fftd.to_device(RAMP)
    np.asarray(work())
    with paused(daemon.pid):
        y = work()
        with ctrl_c():
            np.asarray(y)
    assert_same(y, RAMP + 1)


def test_threads_share_arrays(served):
    shared, total = fftd.to_device(RAMP) * 1, fftd.zeros(16)

    def work(level):
        x = shared + level
        for _ in range(30):
            x = fft.irfft(fft.rfft(x)) + 1
            np.add(total, 1, out=total)
        x = fftd.repeat(lambda state: state - 1, x, 30)
        np.testing.assert_allclose(np.asarray(x), RAMP + level, atol=1e-10)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
    assert_same(total, np.full(16, 240.0))


def test_arrays_belong_to_their_client(served, daemon):
    with fftd.Client(daemon.socket) as other:
        x = other.to_device(RAMP)
        assert_same(fft.rfft(x), np.fft.rfft(RAMP))
        for mix in (lambda: x + fftd.zeros(16), lambda: served.run(x, "fft")):
            with pytest.raises(fftd.InvalidError, match="different clients"):
                mix()
    for use in (lambda: x, lambda: x + 1, lambda: x[1:], lambda: fft.rfft(x)):
        with pytest.raises(fftd.InvalidError, match="closed"):
            np.asarray(use())
    wait_until(lambda: served.status()["usage"]["connections"], 1)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_makes_its_own(served):
    x = fftd.to_device(RAMP)

    def work():
        for use in (lambda: x, lambda: x * 2, lambda: x[1:], lambda: fftd.zeros(16) + x):
            assert code_of(lambda use=use: np.asarray(use())) == "forked"
        assert_same(fftd.to_device(RAMP) * 2, RAMP * 2)

    Child(work).finish()
    assert_same(x + 1, RAMP + 1)


def test_large_arrays_cross_whole_and_land_in_shared_memory(served, rng):
    host = rng.standard_normal((1024, 4096), np.float32)
    fetched = np.asarray(fftd.to_device(host).T * 2)
    assert np.array_equal(fetched, host.T * 2)
    assert served._connected().pool.holds(fetched.ctypes.data)
    assert np.array_equal(np.asarray(fftd.to_device(fetched)[::-1, ::3]), fetched[::-1, ::3])
