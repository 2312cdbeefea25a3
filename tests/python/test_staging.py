"""Ordinary arrays, which the library copies through its staging buffer, against SciPy."""

import gc
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose

import fftd
from fftd import _dispatcher

KIB, MIB = 1 << 10, 1 << 20


def staging_bytes():
    lines = Path("/proc/self/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in lines if "fftd-staging" in line]
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def copy_threads():
    names = (Path(task.path, "comm").read_text() for task in os.scandir("/proc/self/task"))
    return sum(name == "fftd-copy\n" for name in names)


def run_into_ordinary(client, x, transform, wanted, **keys):
    before, out = x.copy(), np.full(wanted.shape, np.nan, wanted.dtype)
    assert client.run(x, transform, out=out, **keys) is out
    assert_allclose(out, wanted, atol=1e-11 * np.abs(wanted).max())
    assert np.array_equal(x, before)


def run_each_kind(client, rng):
    """All are of odd sizes, and larger than a window of 2 MiB."""
    rows, cube = rng.standard_normal((2003, 301)), rng.standard_normal((67, 71, 73, 2)) @ [1, 1j]
    run_into_ordinary(client, rows, "rfft", scipy.fft.rfft(rows))
    run_into_ordinary(client, rows, "fft", scipy.fft.fft(rows, axis=0), axes=[0])
    run_into_ordinary(client, rows, "rfft", scipy.fft.rfft2(rows), axes=[0, 1])
    run_into_ordinary(client, cube, "ifft", scipy.fft.ifftn(cube), axes=[0, 1, 2])
    run_into_ordinary(client, cube, "irfft", scipy.fft.irfft(cube, 145), lengths=[145])
    signal, taps = rows.ravel(), rng.standard_normal(129)
    filtered = scipy.signal.fftconvolve(signal, taps)
    run_into_ordinary(client, signal, "convolve", filtered, filter=taps)


@pytest.fixture(autouse=True)
def no_forgotten_clients():
    gc.collect()


@pytest.fixture
def no_copies(monkeypatch):
    monkeypatch.setattr(_dispatcher, "_copy", lambda *_: pytest.fail("the package copied"))


@pytest.mark.usefixtures("no_copies")
@pytest.mark.parametrize("threads", [0, 3])
def test_large_arrays(shared_daemon, rng, threads):
    daemon = shared_daemon("--max-inline-bytes", "1M", "--slot-size", "1M")
    others, other_threads = staging_bytes(), copy_threads()
    with fftd.Client(daemon.socket, copy_threads=threads) as client:
        run_each_kind(client, rng)
        assert staging_bytes() - others == (16 if threads else 8) * MIB
        assert copy_threads() - other_threads == threads


@pytest.mark.usefixtures("no_copies")
def test_tiny_windows(start_daemon, rng):
    """The buffer that small jobs brought is all that the quota allows."""
    daemon = start_daemon("--max-pinned-bytes", "1M", "--max-inline-bytes", "1M")
    others = staging_bytes()
    with fftd.Client(daemon.socket) as client:
        while client.status()["jobs"]["ring"] == 0:
            x = rng.standard_normal(1024)
            run_into_ordinary(client, x, "rfft", scipy.fft.rfft(x))
        run_each_kind(client, rng)
        assert staging_bytes() - others == 256 * KIB


def test_a_transform_that_may_not_wrap(start_daemon, rng):
    daemon = start_daemon("--memory-budget", "40M")
    x = rng.standard_normal((601, 599, 2)) @ [1, 1j]
    with fftd.Client(daemon.socket, copy_threads=0) as client:
        run_into_ordinary(client, x, "fft", scipy.fft.fft2(x), axes=[0, 1])
        assert client.status()["errors"]["busy"] == 1


def test_nor_fit_the_socket(start_daemon, rng):
    daemon = start_daemon("--memory-budget", "40M", "--max-inline-bytes", "1M")
    x = rng.standard_normal((601, 599, 2)) @ [1, 1j]
    with fftd.Client(daemon.socket, copy_threads=0) as client:
        run_into_ordinary(client, x, "fft", scipy.fft.fft2(x), axes=[0, 1])
        assert client.status()["errors"]["too_large"] == 1


@pytest.mark.parametrize("inline_limit", ["1G", "1M"])
@pytest.mark.parametrize("in_flight", [None, 4])
def test_pieces_of_any_size(shared_daemon, rng, inline_limit, in_flight):
    signal, taps = rng.standard_normal(1_500_007), rng.standard_normal(65)
    pieces = np.split(signal, [1, 1000, 700_001, 700_002, 800_000])
    with fftd.Client(shared_daemon("--max-inline-bytes", inline_limit).socket) as client:
        stream = client.stream(pieces, "convolve", filter=taps, in_flight=in_flight)
        results = [each.values for each in stream]
    assert_allclose(np.concatenate(results), scipy.signal.fftconvolve(signal, taps), atol=1e-10)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("count", [-1, 65])
def test_a_bad_count_of_threads(daemon, count):
    with pytest.raises(fftd.InvalidError, match="copy_threads"):
        fftd.Client(daemon.socket, copy_threads=count)
