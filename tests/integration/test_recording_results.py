"""What fftctl spectrum and waterfall compute, write and draw, from files and from live input."""

import contextlib
import fcntl
import os
import pty
import re
import resource
import select
import signal
import struct
import subprocess
import termios
import time

import numpy as np
import pytest
import scipy.signal

from harness import tree
from harness.daemon import wait_until
from harness.marks import cpu_only
from harness.recordings import (
    FFTCTL,
    NOBODY,
    as_iq,
    assert_power,
    assert_spectrum,
    environment,
    fftctl,
    png_pixels,
    random_samples,
    sigmf_text,
    table_of,
    wav_bytes,
    welch,
)

PLOT = np.s_[68 : 68 + 512, 96 : 96 + 1024]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise_file(rng, count):
    raw, parts = random_samples(rng, "u1", 2 * count)
    raw.tofile("a.cu8")
    return raw.tobytes(), as_iq(parts)


def tones(*cycles, count=51200):
    """One after another, each of amplitude 0.1."""
    waves = [0.1 * np.exp(2j * np.pi * each * np.arange(count)) for each in cycles]
    return np.concatenate(waves).astype("c8")


def spectrogram(samples, rate=1):
    options = {"window": "hann", "nperseg": 1024, "noverlap": 512, "detrend": False}
    _, times, power = scipy.signal.spectrogram(samples, rate, return_onesided=False, **options)
    return times, np.fft.fftshift(power.T, axes=-1)


@contextlib.contextmanager
def live(address, *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
    with subprocess.Popen(
        [str(word) for word in (FFTCTL, *words)],
        env=os.environ | environment(address) | {"TERM": "xterm", "NO_COLOR": ""},
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def send(process, content):
    """Returns once the process has read it all."""
    process.stdin.write(content)
    process.stdin.flush()
    wait_until(lambda: fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)), bytes(4))


def read_until(descriptor, pattern):
    text, deadline = b"", time.monotonic() + tree.PATIENCE_S / 3
    while not re.search(pattern, text):
        assert time.monotonic() < deadline, text
        if select.select([descriptor], [], [], 0.1)[0]:
            text += os.read(descriptor, 1 << 16)
    return text


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--frame 256 --detrend constant", {"nperseg": 256, "detrend": "constant"}),
        ("--frame 255 --overlap 0", {"nperseg": 255, "noverlap": 0}),
        ("--overlap 75% --window kaiser:8", {"noverlap": 768, "window": ("kaiser", 8)}),
        ("--scaling spectrum --window flattop", {"scaling": "spectrum", "window": "flattop"}),
    ],
)
def test_options(daemon, rng, words, options):
    raw = np.frombuffer(noise_file(rng, 5000)[0], "u1")
    words = ["a.cu8", "--rate", "48k", "--offset", 100, "--gain", 2, *words.split()]
    values = (raw - 100.0) * 2
    assert_spectrum(daemon.socket, words, welch(as_iq(values), 48000, **options))
    assert_spectrum(daemon.socket, [*words, "--format", "u8"], welch(values, 48000, **options))


def test_more_pieces_than_the_ring_holds(daemon, rng):
    samples = rng.normal(size=2_800_000) * np.linspace(1, 9, 2_800_000)
    np.save("a.npy", samples)
    assert_spectrum(daemon.socket, ["a.npy", "--overlap", 0], welch(samples, noverlap=0))


@cpu_only
def test_rows_of_a_long_file_are_weighted(daemon):
    samples = np.zeros((1 << 22) + 2048, "i1")
    samples[-2048:] = 64
    samples.tofile("a.bin")
    words = ["a.bin", "--format", "s8", "--overlap", 0]
    assert_spectrum(daemon.socket, words, welch(samples / 128, noverlap=0))


def test_waterfall_numbers(daemon, rng):
    times, power = spectrogram(noise_file(rng, 20000)[1], 1000)
    words = ["a.cu8", "--rate", 1000]
    fftctl(daemon.socket, "waterfall", *words, "-o", "w.npy")
    assert_power(10 ** (np.load("w.npy").astype(float) / 10), power)

    words += ["--linear", "-o", "-"]
    text = fftctl(daemon.socket, "waterfall", *words, "--group", 5).stdout
    assert text.startswith("time_s,-500,-499.0234375,")
    groups = [np.s_[first : first + 5] for first in range(0, len(times), 5)]
    np.testing.assert_allclose(table_of(text)[:, 0], [times[each].mean() for each in groups])
    assert_power(table_of(text)[:, 1:], np.array([power[each].mean(0) for each in groups]))

    held = fftctl(daemon.socket, "spectrum", *words, "--reduce", "max").stdout
    assert_power(table_of(held)[:, 1], power.max(0))


@cpu_only
def test_waterfall_channels(daemon, rng):
    samples = as_iq(rng.normal(size=(2, 8000)))
    np.save("a.npy", samples)
    wanted = np.stack([spectrogram(channel)[1] for channel in samples], axis=1)
    fftctl(daemon.socket, "waterfall", "a.npy", "--linear", "-o", "w.npy")
    assert_power(np.load("w.npy"), wanted)
    table = table_of(fftctl(daemon.socket, "waterfall", "a.npy", "--linear", "-o", "-").stdout)
    assert table[:4, :2].tolist() == [[512, 0], [512, 1], [1024, 0], [1024, 1]]
    assert_power(table[:, 2:], wanted.reshape(-1, 1024))


@cpu_only
def test_nan(daemon):
    samples = tones(0.1, count=5120)
    samples[2600] = np.nan
    samples.tofile("a.cf32")
    assert "NaN" in fftctl(daemon.socket, "spectrum", "a.cf32", "-o", "s.csv", status=1).stderr
    assert "2 of 9 rows" in fftctl(daemon.socket, "waterfall", "a.cf32", "-o", "w.npy").stderr
    assert np.flatnonzero(np.isnan(np.load("w.npy")).any(1)).tolist() == [4, 5]
    assert sorted(os.listdir()) == ["a.cf32", "w.npy"]


@cpu_only
def test_terminal_plots(daemon):
    tones(0.25).tofile("\x1b[2J50%s.cf32")
    words = ["\x1b[2J50%s.cf32", "--rate", "2M", "--frequency", "100M", "--scaling", "spectrum"]
    text = fftctl(daemon.socket, "spectrum", *words).stdout
    assert text.startswith("?[2J50%s.cf32\n")
    assert re.search(r"peaks:\n +100\.50* MHz +-20\.0 dB\n", text)
    lines = re.findall("│(.*)", fftctl(daemon.socket, "waterfall", *words).stdout)
    assert len(lines) > 10 and {line.index("@") for line in lines} == {52}


@cpu_only
def test_pictures(daemon, tmp_path):
    name = os.fsdecode(b"caf\xe9 <b>\n" + "é".encode() * 110 + b".cf32")
    tones(-0.25, 0.125, count=512 * 700).tofile(name)
    # Without averaging in the daemon, the picture's rows have to merge twice.
    fftctl(daemon.socket, "waterfall", name, "--group", 1, "-o", "w.png")
    light = png_pixels(tmp_path / "w.png").sum(-1)
    brightest = light[PLOT].argmax(1)
    assert set(brightest[:254]) == {256} and set(brightest[258:]) == {640}
    title, axis_name = light[10:36, 96:], light[612:634]
    assert (title < 300).sum() > 1000 and (axis_name < 300).sum() > 100
    assert (title[:, 1030:] == 765).all()

    fftctl(daemon.socket, "spectrum", name, "--range", "-30,20", "-o", "s.PNG")
    pixels = png_pixels(tmp_path / "s.PNG")[PLOT]
    blue = pixels[..., 2] - pixels[..., 0] > 60
    assert set(np.flatnonzero(blue[:250].any(0)) // 10) == {25, 63, 64}


@cpu_only
@pytest.mark.parametrize("command", ["spectrum", "waterfall"])
def test_silence(daemon, tmp_path, command):
    (tmp_path / "a.cs8").write_bytes(bytes(4096))
    assert "nan" not in fftctl(daemon.socket, command, "a.cs8").stdout
    fftctl(daemon.socket, command, "a.cs8", "-o", "a.png")
    fftctl(daemon.socket, command, "a.cs8", "-o", "a.npy")
    assert np.isneginf(np.load("a.npy")).all()


def test_the_input_is_never_replaced(tmp_path):
    (tmp_path / "a.sigmf-meta").write_text(sigmf_text())
    (tmp_path / "a.sigmf-data").write_bytes(bytes(9000))
    for half in ("meta", "data"):
        for link in (os.link, os.symlink):
            link(f"a.sigmf-{half}", output := f"{half}-{link.__name__}.csv")
            done = fftctl(NOBODY, "spectrum", "a.sigmf-data", "-o", output, status=1)
            assert "is the input" in done.stderr


@cpu_only
@pytest.mark.parametrize("command", ["spectrum", "waterfall"])
@pytest.mark.parametrize("name", ["out.csv", "out.npy", "out.png"])
def test_a_failed_write_keeps_the_earlier_output(daemon, rng, tmp_path, command, name):
    noise_file(rng, 20000)
    (tmp_path / name).write_text("earlier")
    with live(daemon.socket, command, "-", "--format", "cu8", "-o", name) as process:
        send(process, bytes(64))  # its shared memory, which the limit would refuse, is now made
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        errors = process.communicate((tmp_path / "a.cu8").read_bytes(), tree.PATIENCE_S)[1]
        assert (process.returncode, errors.decode()) == (1, f"fftctl: {name}: File too large\n")
    assert sorted(os.listdir()) == ["a.cu8", name] and (tmp_path / name).read_text() == "earlier"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_short_reads_until_a_signal(daemon, rng, ending):
    content, samples = noise_file(rng, 9000)
    words = ["spectrum", "-", "--format", "cu8", "--linear", "-o", "s.npy"]
    with live(daemon.socket, *words) as process:
        for start in range(0, len(content), 3001):
            send(process, content[start : start + 3001])
        process.send_signal(ending)
        assert process.wait(tree.PATIENCE_S) == 0
    assert_power(np.load("s.npy"), welch(samples)[1][0])


@cpu_only
def test_a_live_wav_that_stalls_ends_on_a_signal(daemon, rng):
    raw, values = random_samples(rng, "<i2", 9000)
    with live(daemon.socket, "spectrum", "-", "--format", "wav", "--linear", "-o", "s.npy") as run:
        send(run, wav_bytes(raw.tobytes(), 16, 1)[:-8000])
        run.send_signal(signal.SIGINT)
        assert run.wait(tree.PATIENCE_S) == 0
    assert_power(np.load("s.npy"), welch(values[:5000], 48000)[1][0])


@cpu_only
@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["spectrum"], rb"peaks:\s+12\.00* kHz"),
        (["waterfall"], rb" 0\.5\d* .*48;5;229m"),
        (["spectrum", "-o", "s.csv"], rb"0\.1 M samples"),
    ],
)
def test_the_terminal_follows_a_live_signal(daemon, terminal, words, shown):
    words = [*words, "-", "--format", "cf32", "--rate", "48k"]
    with live(daemon.socket, *words, stdout=terminal[1], stderr=terminal[1]) as process:
        send(process, tones(0.25).tobytes())
        read_until(terminal[0], shown)
        assert process.poll() is None


@cpu_only
def test_a_restart_leaves_a_reported_gap_in_a_live_signal(start_daemon, rng):
    content, samples = noise_file(rng, 20480)
    first = start_daemon()
    words = ["waterfall", "-", "--format", "cu8", "--linear", "-o", "-"]
    with live(first.socket, *words) as process:
        send(process, content[:20480])
        text = read_until(process.stdout.fileno(), rb"\n9728,.*\n")
        first.kill()
        start_daemon(socket=first.socket)
        send(process, bytes(2))
        errors = read_until(process.stderr.fileno(), rb"no result for \d+ samples from sample 9728")
        send(process, content[20482:])
        rest, last_errors = process.communicate(timeout=tree.PATIENCE_S)
        assert process.returncode == 1 and b"the result lacks" in errors + last_errors
    table = table_of((text + rest).decode())
    assert np.flatnonzero(np.isnan(table[:, 1])).tolist() == [19]
    assert_power(table[:19, 1:], spectrogram(samples)[1][:19])
    assert abs(table[20, 0] - 21 * 512) <= 1


@cpu_only
def test_a_restart_fails_a_file(start_daemon, terminal):
    with open("a.cu8", "wb") as file:
        file.truncate(1 << 36)
    first = start_daemon()
    with live(first.socket, "spectrum", "a.cu8", "-o", "s.csv", stderr=terminal[1]) as process:
        read_until(terminal[0], rb"\] +\d+% +[1-9]")
        first.kill()
        start_daemon(socket=first.socket)
        read_until(terminal[0], rb"restarted at sample \d+ of a.cu8")
        assert process.wait(tree.PATIENCE_S) == 1
    assert os.listdir() == ["a.cu8"]
