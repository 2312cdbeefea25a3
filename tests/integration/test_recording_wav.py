"""WAV files as recorders really leave them, from a file and from a pipe."""

import struct
import subprocess
import time

import numpy as np
import pytest

from harness.marks import cpu_only
from harness.recordings import (
    FFTCTL,
    NOBODY,
    as_iq,
    assert_both_refuse,
    assert_file_and_pipe,
    assert_power,
    assert_spectrum,
    chunk,
    environment,
    fftctl,
    in_own_folder,  # noqa: F401
    piped,
    random_samples,
    wav_bytes,
    welch,
    write,
)

pytestmark = [cpu_only, pytest.mark.usefixtures("in_own_folder")]
TAGS = chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"a recorder"))
# Every sample counts, so one that is lost or added changes the result.
EXACT = ["--frame", 16, "--overlap", 15, "--window", "boxcar"]


def exact(values):
    return welch(values, 48000, nperseg=16, noverlap=15, window="boxcar")


def header(size, bits=16, channels=1):
    """Counts `size` bytes of samples."""
    start = wav_bytes(b"", bits, channels)
    return chunk(b"RIFF", start[8:-4], min(size + 36, 2**32 - 1)) + struct.pack("<I", size)


@pytest.mark.parametrize("size", [0, 2, 1000, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_size_that_is_not_the_true_one(daemon, rng, size):
    raw, values = random_samples(rng, "<i2", 900)
    warning = "has more than" if size in (2, 1000) else None
    for trailer in (b"", TAGS):
        name = write("a.wav", header(size) + raw.tobytes() + trailer)
        assert_file_and_pipe(daemon.socket, name, EXACT, exact(values), warning)


def test_rf64_whose_size_was_never_written(daemon, rng):
    raw, values = random_samples(rng, "<i2", 900)
    name = write("a.wav", wav_bytes(b"", 16, 1, form="rf64") + raw.tobytes())
    assert_file_and_pipe(daemon.socket, name, EXACT, exact(values))


@pytest.mark.parametrize("trailer", [b"", chunk(b"id3 ", bytes(2048))], ids=["bare", "tagged"])
def test_size_that_wrapped_at_4_gib(trailer):
    """The file is sparse. A frame too long for it shows its length without computing anything."""
    with open("a.wav", "wb") as file:
        file.write(wav_bytes(bytes(3 * 512), 64, 64, floats=True))
        file.seek(44 + 2**32)
        file.write(bytes(3 * 512) + trailer)
    said = fftctl(NOBODY, "spectrum", "a.wav", "--frame", 2**24, status=1).stderr
    assert said.startswith(f"fftctl: a.wav: has {2**32 // 512 + 3} samples")


def test_what_follows_the_samples_is_not_read_as_samples(daemon, rng):
    raw, _ = random_samples(rng, "u1", 901)
    wanted = exact((raw - 128.0) / 128)
    plain = wav_bytes(raw.tobytes(), 8, 1)
    for pad in (b"", b"\0"):
        unknown = chunk(b"RIFF", plain[8:] + pad + chunk(b"wxyz", b"odd") + pad + TAGS)
        endings = [b"", TAGS, b"TAG" + bytes(125), b"ID3\3" + bytes(300)]
        for content in [unknown, *(plain + pad + ending for ending in endings)]:
            assert_file_and_pipe(daemon.socket, write("a.wav", content), EXACT, wanted)


def test_several_data_chunks_and_joined_files(daemon, rng):
    raw, values = random_samples(rng, "<i2", 5, 200)
    stamped = b"".join(chunk(b"kiwi", bytes(10)) + chunk(b"data", row.tobytes()) for row in raw)
    kiwi = chunk(b"RIFF", wav_bytes(b"", 16, 1)[8:-8] + stamped)
    joined = b"".join(wav_bytes(row.tobytes(), 16, 1) for row in raw)
    for content in (kiwi, joined):
        assert_file_and_pipe(daemon.socket, write("a.wav", content), EXACT, exact(values.ravel()))
    write("a.wav", joined + wav_bytes(bytes(400), 8, 1))
    assert_both_refuse(daemon.socket, "a.wav", EXACT, "joins WAV files")


def test_cut_off(daemon, rng):
    raw, values = random_samples(rng, "<i2", 900)
    name = write("a.wav", header(4000) + raw.tobytes())
    assert_file_and_pipe(daemon.socket, name, EXACT, exact(values), "is cut off")


def test_24_bits_in_four_bytes(daemon, rng):
    def save(words):
        content = bytearray(wav_bytes(words.astype("<i4").tobytes(), 32, 1))
        content[34] = 24
        return write("a.wav", content)

    raw = np.concatenate([np.zeros(50, int), rng.integers(-40000, 40000, 900)])
    for words in (raw, raw & 0xFFFFFF, raw << 8):
        assert_file_and_pipe(daemon.socket, save(words), EXACT, exact(raw / 2**23))
    assert_both_refuse(daemon.socket, save(raw * 1001), EXACT, "--skip 44")


def test_64_bit_integers_and_big_endian(daemon, rng):
    raw, values = random_samples(rng, "<i8", 900)
    name = write("a.wav", wav_bytes(raw.tobytes(), 64, 1))
    assert_file_and_pipe(daemon.socket, name, EXACT, exact(values))
    raw, values = random_samples(rng, ">i2", 900)
    fields = b"RIFX", 1836, b"WAVEfmt ", 16, 1, 1, 48000, 96000, 2, 16, b"data", 1800
    name = write("a.wav", struct.pack(">4sI8sIHHIIHH4sI", *fields) + raw.tobytes())
    assert_file_and_pipe(daemon.socket, name, EXACT, exact(values))


@pytest.mark.parametrize(("dtype", "unit"), [("u1", 32768), ("<i2", 32768), ("<i4", 1)])
def test_offset_and_gain_see_16_bit_integers_or_scaled_floats(daemon, rng, dtype, unit):
    raw, values = random_samples(rng, dtype, 900)
    values = (raw - 128.0) / 128 if dtype == "u1" else values
    words = [write("a.wav", wav_bytes(raw.tobytes(), 8 * raw.itemsize, 1)), *EXACT]
    words += ["--offset", unit / 4, "--gain", 3]
    assert_spectrum(daemon.socket, words, exact((values - 0.25) * unit * 3))


@pytest.mark.parametrize("codec", ["binary", "utf-8", "utf-8-sig", "utf-16-le", "utf-16"])
def test_auxi(daemon, rng, codec):
    text = """<?xml version="1.0" encoding="UTF-8"?>\r\n<!-- RadioCenterFreq="1" -->
        <SDR-XML-Root><Definition Title="é" RadioCenterFreq = '10489750000'/></SDR-XML-Root>\0\0"""
    frequency = 7_100_000 if codec == "binary" else 10_489_750_000
    body = struct.pack("<H30xI32x", 2024, frequency) if codec == "binary" else text.encode(codec)
    auxi = chunk(b"auxi", body) + bytes(len(body) % 2)
    raw, parts = random_samples(rng, "<i2", 2048, 2)
    name = write("a.wav", wav_bytes(raw.tobytes(), 16, 2, extra=auxi))
    tuned = welch(as_iq(parts).T, 48000, frequency)
    assert_file_and_pipe(daemon.socket, name, ["--iq"], tuned)
    assert_file_and_pipe(daemon.socket, name, [], welch(parts.T, 48000), "give --iq")

    write(name, wav_bytes(raw.tobytes(), 16, 2) + auxi)
    assert_spectrum(daemon.socket, [name, "--iq"], tuned)
    with piped(name) as source:
        untuned = welch(as_iq(parts).T, 48000)
        assert_spectrum(daemon.socket, ["-", "--iq"], untuned, "--frequency", stdin=source.stdout)


def test_auxi_without_a_tuning(daemon, rng):
    raw, parts = random_samples(rng, "<i2", 4096)
    auxi = chunk(b"auxi", b'<Definition RadioCenterFreq="7,1 MHz" />')
    name = write("a.wav", wav_bytes(raw.tobytes(), 16, 2, extra=auxi))
    assert_file_and_pipe(daemon.socket, name, ["--iq"], welch(as_iq(parts), 48000), "--frequency")


def test_pipe_that_comes_a_few_bytes_at_a_time(daemon, rng):
    raw, values = random_samples(rng, "<i2", 2, 100)
    content = b"".join(wav_bytes(row.tobytes(), 16, 1) + TAGS for row in raw)
    command = [FFTCTL, "spectrum", "-", *map(str, EXACT), "--linear", "-o", "s.npy"]
    with subprocess.Popen(command, env=environment(daemon.socket), stdin=subprocess.PIPE) as run:
        for start in range(0, len(content), 7):
            run.stdin.write(content[start : start + 7])
            run.stdin.flush()
            time.sleep(0.002)
    assert run.returncode == 0
    assert_power(np.load("s.npy")[None], exact(values.ravel())[1])
