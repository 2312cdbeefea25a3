"""The package over loopback TCP."""

import asyncio
import multiprocessing
import secrets

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

import fftd
from harness import tree
from harness.daemon import paused
from harness.remote import TOKEN, tcp_address, tcp_flags, write_tokens


@pytest.fixture(scope="session")
def token_file(tmp_path_factory):
    return write_tokens(tmp_path_factory.mktemp("tcp") / "token", TOKEN + "\n")


@pytest.fixture
def daemon(shared_daemon, token_file):
    return shared_daemon(*tcp_flags(token_file))


@pytest.fixture
def address(daemon, monkeypatch):
    monkeypatch.delenv("FFTD_TOKEN_FILE", raising=False)
    return "tcp://{}:{}".format(*tcp_address(daemon))


@pytest.fixture
def remote(address, token_file):
    with fftd.Client(address, token_file=token_file) as client, fftd.using(client):
        yield client


@pytest.fixture
def x(rng):
    return rng.standard_normal((64, 4096, 2)) @ [1, 1j]


@pytest.fixture
def copies(monkeypatch):
    """The size of each copy that the package makes."""
    sizes, copy = [], fftd._dispatcher._copy

    def counted(target, source):
        sizes.append(source.nbytes)
        copy(target, source)

    monkeypatch.setattr(fftd._dispatcher, "_copy", counted)
    return sizes


def assert_spectrum(got, x):
    assert_allclose(got, np.fft.fft(x), atol=1e-9)


def test_ordinary_arrays_are_not_copied(remote, x, copies):
    assert_spectrum(fftd.run(x, "fft"), x)
    out = np.full_like(x, np.nan)
    assert fftd.run(x, "fft", out=out) is out
    assert_spectrum(out, x)
    assert_spectrum(fftd.fft.fft(x), x)
    assert copies == []
    assert fftd.status()["usage"]["buffers"] == 0
    assert_spectrum(fftd.run(x[:, ::2], "fft"), x[:, ::2])
    assert copies == [x.nbytes // 2]


def test_the_environment_names_the_daemon_and_the_token(
    address, token_file, monkeypatch, x, copies
):
    monkeypatch.setenv("FFTD_ADDRESS", address)
    monkeypatch.setenv("FFTD_TOKEN_FILE", str(token_file))
    with fftd.Client() as client:
        assert_spectrum(client.run(x, "fft"), x)
    assert copies == []


@pytest.mark.parametrize("make", [np.empty, fftd.empty])
@pytest.mark.parametrize("shift", [0, 1])
def test_out_may_overlap_x(remote, x, make, shift):
    memory = make((65, 4096), complex)
    memory[:64] = x
    assert_spectrum(fftd.run(memory[:64], "fft", out=memory[shift : shift + 64]), x)


def test_futures_have_their_own_copy_of_x(remote, daemon, x):
    changing = x.copy()
    fftd.run(x, "fft")
    with paused(daemon.pid):
        futures = [fftd.submit(changing, "fft")]
        changing[:] = np.nan
    futures += [fftd.submit(x * level, "fft") for level in range(2, 10)]
    for level, future in enumerate(futures, 1):
        assert_spectrum(future.result(tree.PATIENCE_S), x * level)
    assert_spectrum(asyncio.run(fftd.run_async(x, "fft")), x)


@pytest.mark.parametrize(("connections", "wanted"), [(None, 4), (1, 1), (3, 3)])
def test_a_resident_serves_every_connection(address, daemon, token_file, rng, connections, wanted):
    taps, signals = rng.standard_normal(40_000), rng.standard_normal((12, 50_000))
    with fftd.Client(
        address, token_file=token_file, connections=connections, name="pool"
    ) as client:
        resident = client.resident(taps)
        futures = [client.submit(signal, "convolve", filter=resident) for signal in signals]
        for signal, future in zip(signals, futures, strict=True):
            got = future.result(tree.PATIENCE_S)
            assert_allclose(got, scipy.signal.fftconvolve(signal, taps), atol=1e-9)
        assert [each["name"] for each in daemon.status()["clients"]].count("pool") == wanted


def test_a_stream_may_reuse_its_buffer(remote, x, copies):
    def pieces(buffer):
        for piece in x.reshape(-1, len(buffer)):
            buffer[:] = piece
            yield buffer

    rows = list(fftd.stream(pieces(np.empty(2048, complex)), "fft", frame=4096))
    assert_spectrum(np.concatenate([row.values for row in rows]), x)
    assert copies == []
    rows = list(fftd.stream(pieces(np.empty(2048, complex)), "fft", frame=4096, in_flight=4))
    assert_spectrum(np.concatenate([row.values for row in rows]), x)


def test_signal(remote, rng):
    raw = rng.integers(0, 256, (100_000, 2), np.uint8)
    signal, window = (raw - 127.5) @ [1, 1j], np.arange(1.0, 257)
    wanted = scipy.signal.welch(signal, window=window, return_onesided=False)[1]
    assert_allclose(fftd.signal.welch(raw, window=window, iq=True)[1], wanted, rtol=1e-4)
    wanted = scipy.signal.fftconvolve(signal, window)
    assert_allclose(fftd.signal.fftconvolve(signal, window), wanted, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_connects_by_itself(address, token_file, monkeypatch, x):
    monkeypatch.chdir(token_file.parent)
    with fftd.Client(address, token_file=token_file.name) as client:
        monkeypatch.chdir("/")
        spectrum, gain = client.run(x, "fft"), client.resident([2.0])

        def work():
            assert_spectrum(spectrum, x)
            assert_allclose(client.run(x, "convolve", filter=gain), 2 * x, atol=1e-9)
            spectrum[:] = 0

        child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        child.start()
        child.join(tree.PATIENCE_S)
        assert child.exitcode == 0
        assert_spectrum(spectrum, x)
        assert_spectrum(client.run(3 * x, "fft"), 3 * x)
    assert_spectrum(spectrum, x)


def test_a_wrong_token_is_denied(address, tmp_path):
    wrong = secrets.token_hex(32)
    (tmp_path / "wrong").write_text(wrong)
    with pytest.raises(fftd.Error) as caught:
        fftd.Client(address, token_file=tmp_path / "wrong")
    assert caught.value.code == "denied"
    assert wrong not in str(caught.value)


def test_bad_options_are_named(address, token_file, tmp_path):
    for options, message in [
        ({}, "token"),
        ({"token_file": tmp_path / "absent"}, "absent"),
        ({"token_file": "a\0b"}, "token_file"),
        *(
            ({"token_file": token_file, "connections": count}, "connections")
            for count in (0, -1, 65, (1 << 64) + 1)
        ),
    ]:
        with pytest.raises(fftd.Error, match=message):
            fftd.Client(address, **options)


def test_device_arrays(remote, x):
    def step(state):
        return fftd.fft.ifft(fftd.fft.fft(state) * 2)

    state = fftd.to_device(x)
    for _ in range(3):
        state = step(state)
    assert_allclose(np.asarray(fftd.repeat(step, state, 2)[::2]), 32 * x[::2], atol=1e-10)
