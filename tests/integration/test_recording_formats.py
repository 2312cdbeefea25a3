"""fftctl spectrum reads each kind of recording as scipy.signal.welch would, or says why not."""

import io
import struct

import numpy as np
import pytest
import scipy.io.wavfile

from harness.marks import cpu_only
from harness.recordings import (
    NOBODY,
    as_iq,
    assert_spectrum,
    chunk,
    fftctl,
    in_own_folder,  # noqa: F401
    random_samples,
    sigmf_text,
    wav_bytes,
    welch,
    write,
)

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_real_recordings(daemon, data):
    radio = data / "adsb_2msps.cu8"
    wanted = welch(as_iq((np.fromfile(radio, np.uint8) - 127.5) / 128), 2e6, 1090e6)
    assert_spectrum(daemon.socket, [radio, "--rate", "2M", "--frequency", "1.09GHz"], wanted)

    rate, sound = scipy.io.wavfile.read(data / "equisat.wav")
    assert_spectrum(daemon.socket, [data / "equisat.wav"], welch(sound / 32768, rate))

    logo = np.fromfile(data / "sigmf_logo.sigmf-data", "<i2").reshape(-1, 2).T / 32768
    for half in ("data", "meta"):
        assert_spectrum(daemon.socket, [data / f"sigmf_logo.sigmf-{half}"], welch(logo, 48000))

    scan = data / "mri_kspace.npy"
    assert_spectrum(daemon.socket, [scan, "--frame", 64], welch(np.load(scan), nperseg=64))


@pytest.mark.parametrize(
    ("name", "dtype"), [("cu8", "u1"), ("CS8", "i1"), ("cs16", "<i2"), ("cfile", "<f4")]
)
def test_raw_iq_with_a_cut_off_sample(daemon, rng, name, dtype):
    raw, parts = random_samples(rng, dtype, 10001)
    words = [write(f"a.{name}", raw.tobytes())]
    assert_spectrum(daemon.socket, words, welch(as_iq(parts[:-1])), "last sample")


@cpu_only
def test_raw_channels_from_the_middle_of_standard_input(daemon, rng):
    raw, values = random_samples(rng, "<i2", 3000, 3)
    with open(write("a.bin", b"head!" + raw.tobytes()), "rb", buffering=0) as source:
        source.seek(5)
        words = ["-", "--format", "s16", "--channels", 3, "--channel", 2]
        assert_spectrum(daemon.socket, words, welch(values[:, 2]), stdin=source)


@cpu_only
def test_sigmf_datatypes(daemon, rng):
    wide = [f"{kind}{size}" for kind in "iu" for size in (2, 4)] + ["f4", "f8"]
    for dtype in ["|i1", "|u1"] + [order + each for each in wide for order in "<>"]:
        raw, parts = random_samples(rng, dtype, 1600, 4)
        write("a.sigmf-data", raw.tobytes())
        name = f"{dtype[1]}{8 * int(dtype[2])}" + {"|": "", "<": "_le", ">": "_be"}[dtype[0]]
        for prefix, values in (("r", parts), ("c", as_iq(parts))):
            write("a.sigmf-meta", sigmf_text(datatype=prefix + name, num_channels=values.shape[1]))
            assert_spectrum(daemon.socket, ["a.sigmf-meta"], welch(values.T, 1e6))


@cpu_only
def test_sigmf_captures(daemon, rng):
    raw, parts = random_samples(rng, "u1", 2, 4000)
    write("a.dat", b"head" + raw[0].tobytes() + b"new" + raw[1].tobytes() + b"t" * 2001)
    captures = [
        {"sample_start": 100, "header_bytes": 4, "frequency": 433e6},
        {"sample_start": 2100, "header_bytes": 3, "frequency": 868_000_000},
    ]
    text = sigmf_text(captures, dataset="a.dat", trailing_bytes=2001, offset=100, author="\0")
    meta = write("A.SIGMF-META", "\ufeff" + text)
    assert "retunes" in fftctl(NOBODY, "spectrum", meta, status=1).stderr
    assert_spectrum(daemon.socket, [meta, "--capture", 1], welch(as_iq(parts[1]), 1e6, 868e6))
    assert_spectrum(daemon.socket, [meta, "--frequency", 0], welch(as_iq(parts.ravel()), 1e6))


@cpu_only
def test_other_names_of_raw_iq(daemon, rng):
    for name, dtype in {"fc32": "<f4", "fc64": "<f8", "sc8": "i1", "sc16": "<i2"}.items():
        raw, parts = random_samples(rng, dtype, 4096)
        assert_spectrum(daemon.socket, [write(f"a.{name}", raw.tobytes())], welch(as_iq(parts)))


@cpu_only
@pytest.mark.parametrize("form", ["plain", "extensible", "rf64"])
def test_wav(daemon, rng, form):
    for dtype, bits in [("u1", 8), ("<i2", 16), ("<i4", 24), ("<i4", 32), ("<f4", 32), ("<f8", 64)]:
        raw, values = random_samples(rng, dtype, 3000, 2)
        values = (raw - 128.0) / 128 if bits == 8 else values
        samples = raw.view("u1").reshape(6000, -1)[:, -bits // 8 :].tobytes()
        content = wav_bytes(samples, bits, 2, floats="f" in dtype, form=form)
        assert_spectrum(daemon.socket, [write("a.WAV", content)], welch(values.T, 48000))
        words = [write("short.wav", content[: -len(samples) // 3 + 1]), "--iq"]
        assert_spectrum(daemon.socket, words, welch(as_iq(values[:2000]).T, 48000), "cut off")


@cpu_only
def test_wav_from_a_radio(daemon, rng):
    raw, parts = random_samples(rng, "<i2", 6000)
    tuning = chunk(b"auxi", struct.pack("<H30xI32x", 2024, 7_100_000))
    name = write("misnamed.cs16", wav_bytes(raw.tobytes(), 16, 2, extra=tuning))
    assert_spectrum(daemon.socket, [name, "--iq"], welch(as_iq(parts), 48000, 7.1e6))


@cpu_only
def test_urh_extensions(daemon, rng):
    kinds = {"": "<f4", "16s": "i1", "16u": "u1", "32s": "<i2", "32u": "<u2"}
    for ending, dtype in kinds.items():
        raw, parts = random_samples(rng, dtype, 4096)
        name = write(f"a.complex{ending}", raw.tobytes())
        assert_spectrum(daemon.socket, [name], welch(as_iq(parts)))


@cpu_only
@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "order", "version"),
    [
        (">c8", [3000], -1, "C", 1),
        ("<f2", [3000, 2], 0, "C", 2),
        (">i2", [3000, 2], 0, "F", 3),
        ("<i8", [2, 3, 3000], -1, "F", 1),
        (">c16", [2, 3000, 3], 1, "F", 1),
        ("<f4", [2, 300_000, 3], 1, "C", 1),
        ("?", [2, 3000], -1, "C", 1),
    ],
)
def test_npy(daemon, rng, dtype, shape, axis, order, version):
    values = rng.integers(-50, 50, shape) + (1j * rng.normal(size=shape) if "c" in dtype else 0)
    array = np.asarray(values > 0 if dtype == "?" else values, dtype, order)
    with open("a.NPY", "wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
    assert_spectrum(daemon.socket, ["a.NPY", "--axis", axis], welch(np.moveaxis(array, axis, -1)))


def npy_bytes(*shape):
    stream = io.BytesIO()
    np.save(stream, np.ones(shape, "f4"))
    return stream.getvalue()


REFUSALS = [
    ("a.bin", bytes(9000), [], 2, "give --format"),
    ("a.s16", bytes(9000), [], 2, "give --format"),
    ("a.cu8", b"", [], 1, "is empty"),
    ("a.cu8", bytes(200), [], 1, "has 100 samples, and a frame needs 1024"),
    ("a.cu8.gz", bytes(9000), [], 1, "compressed"),
    ("a.sigmf", bytes(9000), [], 1, "no .sigmf-meta"),
    ("a.wav", bytes(9000), [], 1, "cannot be read as a sound file"),
    ("a.wav", wav_bytes(bytes(9000), 16, 1), ["--iq"], 2, "pairs of channels"),
    ("a.npy", npy_bytes(5000, 2), [], 1, "another --axis"),
    ("a.npy", npy_bytes(5000)[:-1], [], 1, "cut off"),
    ("a.npy", npy_bytes(0), [], 1, "no samples"),
    ("a.sigmf-data", bytes(9000), [], 1, "a.sigmf-meta: No such file"),
    ("a.sigmf-meta", sigmf_text(), [], 1, "a.sigmf-data: No such file"),
    ("a.sigmf-meta", sigmf_text()[:-1], [], 1, "line 1"),
    ("a.sigmf-meta", sigmf_text().encode("utf-16"), [], 1, "UTF-16"),
    ("a.sigmf-meta", sigmf_text(datatype="ci16"), [], 1, "no byte order"),
    ("a.sigmf-meta", sigmf_text(datatype="ci12_le"), [], 1, "core:datatype"),
    ("a.sigmf-meta", sigmf_text(sample_rate="2M"), [], 1, "core:sample_rate"),
    ("a.sigmf-meta", sigmf_text(num_channels=0), [], 1, "core:num_channels"),
    ("a.sigmf-meta", sigmf_text(dataset="../a"), [], 1, "same folder"),
    ("a.sigmf-meta", sigmf_text([{"sample_start": 9}, {"sample_start": 1}]), [], 1, "in order"),
    ("a.sigmf-meta", sigmf_text(datatype="cu4"), [], 1, "not one of SigMF's"),
    ("a.sigmf-meta", sigmf_text(metadata_only=True, dataset="b"), [], 1, "metadata_only"),
    ("a.sigmf-meta", sigmf_text(extensions=[{"name": "x", "optional": False}]), [], 1, '"x"'),
    ("a.sigmf", b"junk" * 900, [], 1, "cannot be read as a SigMF archive"),
    ("a.csv", "0,1\n" * 900, [], 2, "CSV"),
    ("a.dada", b"HDR_SIZE 4096\nNBIT 8\n" + bytes(9000), [], 2, "--skip"),
    ("a.bin", b"\xff\xfb\x90\x00" * 9000, [], 2, "format is unknown"),
    ("a.wav", wav_bytes(bytes(9000), 40, 1), [], 1, "40 bits"),
    ("a.wav", wav_bytes(b"", 16, 1), [], 1, "holds no samples"),
    ("a.wav", wav_bytes(bytes(9000), 16, 1) + wav_bytes(bytes(9000), 16, 2), [], 1, "joins"),
    ("a.cu8", bytes(9000), ["--skip", "9001"], 1, "shorter than --skip"),
    ("a.cu8", bytes(9000), ["--packet", "64"], 2, "go together"),
    ("a.cu8", bytes(9000), ["--msb-first"], 2, "only for packed"),
    ("a.cu2", bytes(9000), ["--levels", "1,2,3"], 2, "4 numbers"),
    ("a.cu8", bytes(9000), ["--rate", "2,4M"], 2, "--rate"),
    ("a.cu8", bytes(9000), ["--frequency", "100M"], 2, "give --rate"),
    ("a.cu8", bytes(9000), ["--overlap", "1024"], 2, "--overlap"),
    ("a.cu8", bytes(9000), ["--window", "kaiser"], 2, "--window"),
    ("a.cu8", bytes(9000), ["--range", "0,-50"], 2, "--range"),
    ("a.cu8", bytes(9000), ["--axis", "0"], 2, "only for .npy"),
    ("a.cu8", bytes(9000), ["-o", "a.jpg"], 2, ".csv, .npy or .png"),
    ("a.cu8", bytes(9000), ["-o"], 2, "needs a value"),
]


@pytest.mark.parametrize("case", REFUSALS, ids=[case[-1] for case in REFUSALS])
def test_refusals(case):
    name, content, options, status, cause = case
    assert cause in fftctl(NOBODY, "spectrum", write(name, content), *options, status=status).stderr
