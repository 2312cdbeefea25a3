"""Headers, packets, packed types, names, archives and tiny samples."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from harness.marks import cpu_only
from harness.recordings import (
    NOBODY,
    as_iq,
    assert_both_refuse,
    assert_file_and_pipe,
    assert_spectrum,
    fftctl,
    in_own_folder,  # noqa: F401
    piped,
    random_samples,
    sigmf_text,
    wav_bytes,
    welch,
    write,
)

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_compressed_file_with_a_format(rng, packer):
    write("a.cu8", packer.compress(rng.bytes(9000)))
    for options in (["--format", "cu8"], ["--format", "wav"], ["--format", "u8", "--skip", 9], []):
        assert_both_refuse(NOBODY, "a.cu8", options, "is compressed")


@cpu_only
def test_headers(daemon, rng):
    raw, values = random_samples(rng, "i1", 4000)
    cards = b"BACKEND = 'GUPPI   '".ljust(80) + b"END".ljust(80)
    for head in (b"NBIT=8\nNDIM=1\nNPOL=1\n".ljust(4096, b"\0"), cards, wav_bytes(b"", 8, 1)):
        name = write("a.bin", head + raw.tobytes())
        options = ["--format", "s8"]
        assert_file_and_pipe(daemon.socket, name, [*options, "--skip", len(head)], welch(values))
        everything = welch(np.fromfile(name, "i1") / 128)
        assert_file_and_pipe(daemon.socket, name, options, everything, "--skip")
        assert_file_and_pipe(daemon.socket, name, [*options, "--skip", 0], everything)


@cpu_only
def test_quiet_samples_are_not_called_text(daemon, rng):
    raw = rng.integers(120, 127, 4096, np.uint8)
    wanted = welch(as_iq((raw - 127.5) / 128))
    assert_spectrum(daemon.socket, [write("a.cu8", raw.tobytes())], wanted)


@cpu_only
def test_skip_before_a_container(daemon, rng):
    raw, values = random_samples(rng, "<i2", 3000)
    np.save(array := io.BytesIO(), values)
    for content, rate in [(array.getvalue(), 1), (wav_bytes(raw.tobytes(), 16, 1), 48000)]:
        name = write("a.bin", bytes(7) + content)
        assert_file_and_pipe(daemon.socket, name, ["--skip", 7], welch(values, rate))


@cpu_only
def test_packets(daemon, rng):
    raw, parts = random_samples(rng, ">i2", 60, 101)
    content = b"".join(rng.bytes(13) + row.tobytes() for row in raw)
    options = ["--format", "cs16_be", "--packet", 202, "--packet-header", 13]
    wanted = welch(as_iq(parts.ravel()))
    assert_file_and_pipe(daemon.socket, write("a.bin", content), options, wanted)
    write("a.bin", content + bytes(5))
    assert_file_and_pipe(daemon.socket, "a.bin", options, wanted, "last packet")


@pytest.mark.parametrize("name", ["u1", "u2", "i2", "u4", "s4", "cu1", "cu2", "ci2", "cu4", "ci4"])
def test_packed_types(daemon, rng, name):
    bits, channels = int(name[-1]), 3
    raw = rng.integers(0, 256, 3 * 1501, np.uint8)
    half, shifts = 2 ** (bits - 1), np.arange(0, 8, bits)
    codes = np.arange(2 * half)
    usual = (codes - half + 0.5 if "u" in name else (codes ^ half) - half) / half
    own = rng.normal(size=2 * half)
    own_options = ["--msb-first", "--levels", ",".join(map(str, own))]
    for levels, order, options in [(usual, shifts, []), (own, shifts[::-1], own_options)]:
        parts = levels[(raw[:, None] >> order) % (2 * half)].ravel()
        wanted = welch((as_iq(parts) if name[0] == "c" else parts).reshape(-1, channels).T)
        words = ["--format", name, "--channels", channels, *options]
        assert_file_and_pipe(daemon.socket, write("a.bin", raw.tobytes()), words, wanted)


@cpu_only
@pytest.mark.parametrize(
    ("name", "dtype", "rate", "frequency"),
    [
        ("gqrx_20250607_081500_145800000_1800000_fc.raw", "<f4", 1.8e6, 145.8e6),
        ("g017_868.3M_1024k.cu8", "u1", 1.024e6, 868.3e6),
        ("door_315MHz_2Msps.cs16", "<i2", 2e6, 315e6),
        ("name-f1.090000e+09-s2.400000e+06-t20250607081500.cfile", "<f4", 2.4e6, 1.09e9),
    ],
)
def test_names_of_raw_files(daemon, rng, name, dtype, rate, frequency):
    raw, parts = random_samples(rng, dtype, 4096)
    signal, said = as_iq(parts), f"--rate {rate:.0f} --frequency {frequency:.0f}"
    write(name, raw.tobytes())
    assert_spectrum(daemon.socket, [name], welch(signal, rate, frequency), said)
    assert_spectrum(daemon.socket, [name, "--rate", 5], welch(signal, 5, frequency), "the name")
    assert_spectrum(daemon.socket, [name, "--frequency", 0], welch(signal, rate), "the name")


@cpu_only
def test_names_of_wav_files(daemon, rng):
    raw, parts = random_samples(rng, "<i2", 2048, 2)
    content, signal = wav_bytes(raw.tobytes(), 16, 2), as_iq(parts).T
    for name in (
        "baseband_7074000Hz_08-15-00_07-06-2025.wav",
        "SDRSharp_20250607_081500Z_7074000Hz_IQ.wav",
        "HDSDR_20250607_081500Z_7074kHz_RF.wav",
        "20250607T081500Z_7074000_receiver_iq.wav",
    ):
        write(name, content)
        assert_spectrum(daemon.socket, [name, "--iq"], welch(signal, 48000, 7074e3), "the name")
        assert_spectrum(daemon.socket, [name], welch(parts.T, 48000), "give --iq")
    name = write("tone_440Hz.wav", content)
    assert_spectrum(daemon.socket, [name, "--iq"], welch(signal, 48000))
    wanted = welch(parts.T, 48000, 1e6)
    assert_file_and_pipe(daemon.socket, name, ["--frequency", "1M"], wanted, "give --iq")


def write_archive(name, members):
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in members.items():
                archive.writestr(path, content)
        return name
    with tarfile.open(name, "w:" + name.partition(".sigmf.")[2]) as archive:
        for path, content in members.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return name


@cpu_only
@pytest.mark.parametrize("ending", ["", ".gz", ".xz", ".zip"])
def test_sigmf_archives(daemon, rng, ending):
    raw, parts = random_samples(rng, "u1", 2, 4000)
    captures = [{"sample_start": start, "header_bytes": 3, "frequency": 1e8} for start in (0, 2000)]
    members = {
        "r/._r.sigmf-meta": b"\0\5",
        "r/r.sigmf-data": b"".join(b"abc" + row.tobytes() for row in raw),
        "r/r.sigmf-meta": sigmf_text(captures).encode(),
    }
    name = write_archive("r.sigmf" + ending, members)
    assert_spectrum(daemon.socket, [name], welch(as_iq(parts.ravel()), 1e6, 1e8))
    options = ["--capture", 1, *(["--format", "sigmf"] if ending else [])]
    assert_file_and_pipe(daemon.socket, name, options, welch(as_iq(parts[1]), 1e6, 1e8))


def test_bad_sigmf_archives():
    meta = sigmf_text().encode()
    write_archive("a.sigmf", {"a.sigmf-meta": meta, "b.sigmf-meta": meta})
    assert_both_refuse(NOBODY, "a.sigmf", [], "several recordings")
    write_archive("a.sigmf", {"a.sigmf-meta": meta})
    assert_both_refuse(NOBODY, "a.sigmf", [], "lacks its samples")
    write_archive("a.sigmf", {"a.sigmf-meta": meta, "a.sigmf-data": bytes(90000)})
    write("a.sigmf", Path("a.sigmf").read_bytes()[:50000])
    assert_both_refuse(NOBODY, "a.sigmf", [], "cannot be read as a SigMF archive")


def test_pipe_that_cannot_be_copied(monkeypatch):
    monkeypatch.setenv("TMPDIR", "/dev/null")
    with piped(write("a", bytes(900))) as source:
        done = fftctl(NOBODY, "spectrum", "-", "--format", "flac", status=1, stdin=source.stdout)
    assert "set TMPDIR" in done.stderr


@cpu_only
def test_sigmf_lost_samples_and_flags(daemon, rng):
    raw, parts = random_samples(rng, "u1", 8000)
    write("a.dat", raw.tobytes())
    fields = {"dataset": "a.dat", "metadata_only": True}
    fields["extensions"] = [{"name": "antenna", "version": "1.0.0", "optional": True}]
    for index, warning in [(2700, None), (3934, "1234 lost samples")]:
        captures = [{"sample_start": s, "global_index": i} for s, i in [(0, 700), (2000, index)]]
        name = write("a.sigmf-meta", sigmf_text(captures, **fields))
        assert_spectrum(daemon.socket, [name], welch(as_iq(parts), 1e6), warning)
    assert_spectrum(daemon.socket, [name, "--capture", 1], welch(as_iq(parts[4000:]), 1e6))


@cpu_only
def test_floats_whose_power_underflows(daemon, rng):
    values = (rng.normal(size=(9000, 2)) * [1, 1e-22]).astype("f4")
    np.save("a.npy", values)
    assert_file_and_pipe(daemon.socket, "a.npy", ["--axis", 0], welch(values.T))
    late = np.concatenate([np.zeros(9000, "f4"), values[:, 1]])
    np.save("a.npy", late)
    assert "--gain" in fftctl(daemon.socket, "spectrum", "a.npy", "-o", "-").stderr
    assert_spectrum(daemon.socket, ["a.npy", "--gain", 1e22], welch(late.astype(float) * 1e22))
