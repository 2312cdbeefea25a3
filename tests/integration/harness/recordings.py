"""Writes recordings, runs fftctl on them, and reads what it gives."""

import io
import json
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.signal

from harness import tree

FFTCTL = tree.PREFIX / "bin/fftctl"
NOBODY = "/dev/null/fftd.sock"  # no daemon can listen here
GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")


def environment(address):
    leaks = f"suppressions='{Path(__file__).with_name('fontconfig.supp')}' print_suppressions=0"
    return {"FFTD_ADDRESS": str(address), "LC_ALL": "C.UTF-8", "LSAN_OPTIONS": leaks}


def fftctl(address, *words, status=0, **options):
    env = environment(address)
    done = tree.run(FFTCTL, *words, env=env, check=False, errors="replace", **options)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    return name


def table_of(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2)


def welch(signal, rate=1, frequency=0, **options):
    """SciPy's frequencies and channels x bins powers, with fftctl's defaults and order."""
    is_complex = np.iscomplexobj(signal)
    options = {"nperseg": 1024, "detrend": False, "return_onesided": not is_complex} | options
    bins, power = scipy.signal.welch(signal.astype(np.result_type(signal, float)), rate, **options)
    order = np.argsort(bins)
    return bins[order] + frequency, power.reshape(-1, len(bins))[:, order]


def assert_power(power, wanted):
    """Single precision leaves an error in proportion to the strongest amplitude."""
    assert power.shape == wanted.shape
    slack = 2e-6 * np.sqrt(wanted.max(axis=-1, keepdims=True))
    assert np.all(np.abs(np.sqrt(power) - np.sqrt(wanted)) <= slack)


def assert_spectrum(address, words, wanted, warning=None, **options):
    done = fftctl(address, "spectrum", *words, "--linear", "-o", "-", **options)
    assert warning in done.stderr if warning else not done.stderr, (words, done.stderr)
    table = table_of(done.stdout)
    np.testing.assert_allclose(table[:, 0], wanted[0], rtol=1e-13, atol=1e-9)
    assert_power(table[:, 1:].T, wanted[1])


def piped(name):
    """A process whose output is a pipe with the file's bytes."""
    return subprocess.Popen(["cat", name], stdout=subprocess.PIPE)


def assert_file_and_pipe(address, name, options, wanted, warning=None):
    assert_spectrum(address, [name, *options], wanted, warning)
    with piped(name) as source:
        assert_spectrum(address, ["-", *options], wanted, warning, stdin=source.stdout)


def assert_both_refuse(address, name, options, cause):
    assert cause in fftctl(address, "spectrum", name, *options, status=1).stderr
    with piped(name) as source:
        done = fftctl(address, "spectrum", "-", *options, status=1, stdin=source.stdout)
    assert cause in done.stderr


def random_samples(rng, dtype, *shape):
    """Raw values, and what they stand for."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        raw = rng.normal(size=shape).astype(dtype)
        return raw, raw.astype(float)
    limits = np.iinfo(dtype)
    raw = rng.integers(limits.min, limits.max, shape, dtype.newbyteorder("="), endpoint=True)
    middle = limits.max / 2 if dtype.kind == "u" else 0
    return raw.astype(dtype), (raw - float(middle)) / 2.0 ** (limits.bits - 1)


def as_iq(parts):
    return parts[..., 0::2] + 1j * parts[..., 1::2]


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body


def wav_bytes(samples, bits, channels, *, floats=False, form="plain", extra=b""):
    tag, step = 3 if floats else 1, channels * bits // 8
    layout = struct.pack("<HIIHH", channels, 48000, 48000 * step, step, bits)
    if form == "extensible":
        layout = b"\xfe\xff" + layout + struct.pack("<HHIH", 22, bits, 0, tag) + GUID_TAIL
    else:
        layout = struct.pack("<H", tag) + layout
    head = chunk(b"fmt ", layout) + extra
    if form != "rf64":
        return chunk(b"RIFF", b"WAVE" + head + chunk(b"data", samples))
    rest = head + chunk(b"data", samples, 2**32 - 1)
    sizes = struct.pack("<QQQI", 40 + len(rest), len(samples), len(samples) // step, 0)
    return chunk(b"RF64", b"WAVE" + chunk(b"ds64", sizes) + rest, 2**32 - 1)


def sigmf_text(captures=(), **fields):
    def core(entries):
        return {f"core:{key}": value for key, value in entries.items()}

    fields = {"datatype": "cu8", "sample_rate": 1e6} | fields
    return json.dumps({"global": core(fields), "captures": [core(each) for each in captures]})


def png_pixels(path):
    """Rows x columns x RGB of an 8-bit picture."""
    content, packed, place = path.read_bytes(), b"", 8
    width, height, *form = struct.unpack_from(">IIBB", content, 16)
    assert content[:4] == b"\x89PNG" and form == [8, 2]
    while place < len(content):
        size, name = struct.unpack_from(">I4s", content, place)
        packed += content[place + 8 : place + 8 + size] if name == b"IDAT" else b""
        place += size + 12
    lines = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    pixels = np.pad(lines[:, 1:].reshape(height, width, 3).astype(int), ((1, 0), (1, 0), (0, 0)))
    # A pixel is predicted from those left of it and above it, so a diagonal can be done at once.
    for diagonal in range(2, width + height + 1):
        y = np.arange(max(1, diagonal - width), min(height, diagonal - 1) + 1)
        x = diagonal - y
        left, above, corner = near = np.stack(
            [pixels[y, x - 1], pixels[y - 1, x], pixels[y - 1, x - 1]]
        )
        paeth = np.choose(np.abs(left + above - corner - near).argmin(0), near)
        guess = np.choose(lines[y - 1, :1], [0, left, above, (left + above) // 2, paeth])
        pixels[y, x] = (pixels[y, x] + guess) % 256
    return pixels[1:, 1:]
