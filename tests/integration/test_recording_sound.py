"""All that libsndfile reads, from a file and from a pipe."""

import ctypes
import struct
from pathlib import Path

import numpy as np
import pytest

from harness.marks import cpu_only
from harness.recordings import (
    assert_file_and_pipe,
    assert_spectrum,
    fftctl,
    in_own_folder,  # noqa: F401
    piped,
    welch,
    write,
)

pytestmark = [cpu_only, pytest.mark.usefixtures("in_own_folder")]
# libsndfile's codes: the container, then the encoding.
W64, NIST, VOC = 0xB0002, 0x70002, 0x80002
VORBIS, OPUS, FLAC, AIFF = 0x200060, 0x200064, 0x170002, 0x20002
FORMS = [
    *[("wav", 0x10000 | code) for code in (0x10, 0x11, 0x12, 0x13, 0x20, 0x30)],
    *[("aiff", 0x20000 | code) for code in (0x2, 0x3, 0x6, 0x12, 0x20)],
    *[("au", 0x30002), ("au", 0x30010), ("au", 0x30030), ("paf", 0x50002), ("iff", 0x60002)],
    *[("nist", 0x70002), ("voc", 0x80002), ("sf", 0xA0002), ("w64", 0xB0002), ("w64", 0xB0012)],
    *[("mat", 0xC0007), ("mat", 0xD0007), ("pvf", 0xE0002), ("xi", 0xF0051), ("htk", 0x100002)],
    *[("sds", 0x110002), ("avr", 0x120002), ("flac", FLAC), ("caf", 0x180002), ("caf", 0x180070)],
    *[("wve", 0x190011), ("ogg", VORBIS), ("opus", OPUS), ("mpc", 0x210002), ("rf64", 0x220010)],
    ("mp3", 0x230082),
]


def encode(rng, name, form, rate=48000, length=24000):
    """Writes noise through libsndfile, and gives what that decodes to, and its rate."""
    sndfile = ctypes.CDLL("libsndfile.so.1")
    sndfile.sf_open.restype = ctypes.c_void_p

    def transfer(mode, call, array, form):
        info = ctypes.create_string_buffer(struct.pack("q6i", 0, rate, 1, form, 0, 0, 0))
        file = ctypes.c_void_p(sndfile.sf_open(name.encode(), mode, info))
        if not file and mode == 0x20:
            pytest.skip(f"this libsndfile cannot write {name}")
        sndfile.sf_command(file, 0x1015, None, 1)  # integers written as floats are scaled
        count = call(file, array.ctypes, ctypes.c_int64(len(array)))
        sndfile.sf_close(file)
        return array[:count], struct.unpack_from("qi", info)[1]

    transfer(0x20, sndfile.sf_writef_short, rng.integers(-9000, 9000, length, np.int16), form)
    return transfer(0x10, sndfile.sf_readf_float, np.zeros(2 * length, "f4"), 0)


@pytest.mark.parametrize(("extension", "form"), FORMS)
def test_every_container(daemon, rng, extension, form):
    wanted = welch(*encode(rng, name := f"a.{extension}", form))
    assert_spectrum(daemon.socket, [name], wanted)
    with piped(name) as source:
        assert_spectrum(daemon.socket, ["-", "--format", extension], wanted, stdin=source.stdout)


def test_known_by_content_or_only_by_name(daemon, rng):
    for name, form in [("a.bin", 0x80002), ("a.sd2", 0x160002), ("a.vox", 0x40021)]:
        assert_spectrum(daemon.socket, [name], welch(*encode(rng, name, form)))
    assert_file_and_pipe(daemon.socket, "b.bin", [], welch(*encode(rng, "b.bin", FLAC)))


@pytest.mark.parametrize("form", [VORBIS, OPUS, FLAC, W64, NIST, VOC])
def test_chained_streams(daemon, rng, form):
    decoded = [encode(rng, name, form)[0] for name in "ab"]
    write("chain", Path("a").read_bytes() + Path("b").read_bytes())
    whole = welch(np.concatenate(decoded), 48000)
    assert_spectrum(daemon.socket, ["chain"], whole)
    wanted, warning = (
        (whole, None) if form not in (VORBIS, OPUS) else (welch(decoded[0], 48000), "to a file")
    )
    with piped("chain") as source:
        assert_spectrum(daemon.socket, ["-"], wanted, warning, stdin=source.stdout)

    encode(rng, "b", form, 24000)
    write("chain", Path("a").read_bytes() + Path("b").read_bytes())
    assert "different rates" in fftctl(daemon.socket, "spectrum", "chain", status=1).stderr


@pytest.mark.parametrize("form", [AIFF, 0x30002, 0x10010])
def test_header_that_counts_too_few_or_too_many(daemon, rng, form):
    values, rate = encode(rng, "a", form)
    content = Path("a").read_bytes()
    write("long", content + content[-9000:])
    assert_file_and_pipe(daemon.socket, "long", [], welch(values, rate), "ignoring")
    write("short", content[: -12000 * (len(content) // len(values))])
    wanted = welch(values[:12000], rate)
    assert_spectrum(daemon.socket, ["short"], wanted, "cut off")
    with piped("short") as source:
        assert_spectrum(daemon.socket, ["-"], wanted, "12000 of its 24000", stdin=source.stdout)


@pytest.mark.parametrize("form", [VORBIS, OPUS, 0x220010, 0x60002, VOC, NIST, W64])
def test_cut_off_is_named(daemon, rng, form):
    encode(rng, "a", form, length=200_000)
    write("a", Path("a").read_bytes()[:-9000])
    assert "cut off" in fftctl(daemon.socket, "spectrum", "a").stderr
    with piped("a") as source:
        done = fftctl(daemon.socket, "spectrum", "-", "--format", "sound", stdin=source.stdout)
    assert "cut off" in done.stderr
