"""Writes each fuzz target's seeds and dictionary: seeds.py FOLDER."""

import gzip
import io
import json
import random
import re
import struct
import sys
import tarfile
from pathlib import Path

import msgpack

ROOT = Path(__file__).resolve().parents[2]
BOM = b"\xef\xbb\xbf"
EDGES = [2**bits + step for bits in (16, 24, 31, 32, 47, 48, 53, 63) for step in (-1, 0)]
SPECS = [
    "rfft f32 8x4096 axes=1 lengths=8192 norm=ortho",
    "irfft cf64 4x5x6x7 axes=-1,0,2 fftshift ifftshift norm=forward",
    "fft cu8 2x9000 frame=64 hop=32 taps=4 pad=3,5 offset=127.5 gain=0.5 window=hann remove_mean",
    "rfft i16 9000x2 axes=0 frame=256 form=db reduce=mean_max group=4 one_sided norm=density",
    "ifft cf16 6x33 window=kaiser window_parameter=8.5 first_bin=2 bins=9 form=power reduce=sum",
    "convolve f32 3x100000 filter_shape=4,65 filter_dtype=cf32 mode=same scale=2.5",
    "correlate f64 2x32x32 axes=1,2 filter_shape=8,8 mode=circular whiten form=magnitude peak",
    "convolve ci8 500 filter_shape=9 mode=valid frame=40 window=own reduce=max form=power",
    "rfft u2 9600x4 axes=0 packet=800 header=32 levels=-3,-1,1,3 msb_first frame=64 keep_grid",
    "fft ci4 4x9000 frame=64 hop=48 correct_phase cross channel_axis=0 reduce=mean group=8",
    "convolve ci16 9000 tunings=3 filter_shape=101 block=40 decimate=10 form=power average=2",
    "convolve f32 2x64 filter_shape=2,33 paired filter_domain=half_spectrum mode=circular",
    "correlate cf32 9000 filter_shape=5,100 form=power peaks=8 threshold=2.5 across_bank",
    "irfft cf32 2x10x51 overlap_add=25 window=hann",
]
# The choices of steps.c for a greeting and two good buffers.
WITH_BUFFERS = bytes(3) + b"".join(bytes([0, 9, 0, 0, 0, 0, slot, 0, 0]) for slot in (0, 1))
# Those for a run of 2,600 complex points through windows of a page, and a wait for it.
WRAPPED_RUN = bytes([0, 0, 0, 0, 2, *bytes(8), 63, 15, *bytes(13)])
WRAPPED_RUN += bytes([0, 1, 0, 0, 1, 0, 0, 0]) * 2 + bytes([0, 0, 0, 10])
# The same in a conversation that uses device arrays, and those for any step on them.
WITH_DEVICE = bytes([8]) + WITH_BUFFERS[1:]
ON_DEVICE = bytes([0, 255])
EXPRESSIONS = [
    "a * conj(b) + c / 2",
    "where(abs(a) >= 1e-3, -log(a), 2j) - exp(angle(b))",
    "minimum(sqrt(real(a)), 0.5) != maximum(imag(p), .25E+2)",
]
LISTS = {"shape", "axes", "lengths", "pad", "filter_shape", "first_bin", "bins", "levels"}


def spec_map(text: str) -> dict[str, object]:
    transform, dtype, shape, *words = text.split()
    spec: dict[str, object] = {"transform": transform, "dtype": dtype}
    for word in ["shape=" + shape.replace("x", ","), *words]:
        key, _, value = word.partition("=")
        if key in LISTS:
            spec[key] = json.loads(f"[{value}]")
        else:
            spec[key] = value if value[:1].isalpha() else json.loads(value or "true")
    return spec


def npy(version: int, descr: str, order: bool, shape: str) -> bytes:
    text = f"{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}".ljust(120)
    length = struct.pack("<H" if version == 1 else "<I", len(text))
    return b"\x93NUMPY" + bytes([version, 0]) + length + text.encode()


def sigmf(datatype: str) -> bytes:
    about = {"datatype": datatype, "sample_rate": 2e6, "num_channels": 2, "offset": 5}
    about |= {"trailing_bytes": 4, "dataset": "x.bin", "metadata_only": False}
    captures = [
        {"core:sample_start": start, "core:header_bytes": 8, "core:frequency": 1e8}
        for start in (5, 50)
    ]
    fields = {f"core:{key}": value for key, value in about.items()}
    return json.dumps({"global": fields, "captures": captures}).encode()


def chunk(name: bytes, body: bytes, size: int | None = None) -> bytes:
    return name + struct.pack("<I", len(body) if size is None else size) + body


def wav_files() -> list[bytes]:
    def wav(tag: int, width: int, bits: int, rest: bytes) -> bytes:
        layout = struct.pack("<HHIIHH", tag, 2, 8000, 0, 2 * width, bits)
        return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", layout) + rest)

    samples = bytes([1, 2, 3, 0] * 18)
    data, tags = chunk(b"data", samples), chunk(b"LIST", b"INFO")
    xml = '<a><b RadioCenterFreq="7100000"/></a>'
    sizes = chunk(b"ds64", struct.pack("<QQQI", 200, len(samples), 0, 0))
    return [
        wav(1, 2, 16, chunk(b"auxi", struct.pack("<H30xI32x", 2020, 10**8)) + data),
        wav(1, 3, 24, data + chunk(b"auxi", xml.encode("utf-16-le"))),
        wav(1, 4, 24, (chunk(b"kiwi", bytes(10)) + data) * 2) * 2,
        wav(3, 4, 32, chunk(b"data", samples, 0)) + tags,
        wav(1, 1, 8, chunk(b"data", samples, 5)) + b"TAG" + bytes(125),
        b"RF64" + wav(1, 8, 64, sizes + chunk(b"data", samples, 2**32 - 1))[4:],
    ]


def recordings() -> list[bytes]:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for path, content in (("r/r.sigmf-meta", sigmf("cu8")), ("r/x.bin", bytes(300))):
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    tar = packed.getvalue()[:2000]
    names = [b"g1_433.92M_250k.cu8", b"gqrx_20250101_000000_1_2_fc.raw", b"a-f1e+08-s2e+06-t1"]
    files = [*wav_files(), npy(1, "<f4", True, "(2, 3)") + bytes(24), tar, b"NBIT 8\n" * 9]
    return [
        bytes([form, 0, 0, len(name)]) + name + file
        for name in names
        for form, file in [(1, gzip.compress(tar, mtime=0)), *enumerate([tar] * 7)]
    ] + [bytes(4) + file for file in files]


def pairs(fields: dict[str, object]) -> bytes:
    """The choices that make the mock daemon answer with these pairs."""
    body: bytes = msgpack.packb(fields)[1:]
    return bytes([0, 0, 1, 6, len(fields) - 1, len(body)]) + body + b"\0"


def mild(rng: random.Random, count: int) -> bytes:
    """Choices of which half are the usual one."""
    return bytes(rng.randrange(256) * rng.randrange(2) for _ in range(count))


def seeds() -> dict[str, list[bytes]]:
    rng = random.Random(1)
    maps = [{"id": 1, "op": "run", "spec": spec_map(spec), "x": bytes(24)} for spec in SPECS]
    view = {"array": 1, "shape": [2, 2], "strides": [-4, 1], "offset": 5}
    step = {"expression": "a * b", "operands": [view, {"real": 0.5}], "device_output": view}
    maps += [
        {"id": 2**40, "op": "run", "plan": 300, "input": {"buffer": 70000}, "more": False},
        {"id": 4, "op": "device_array", "handle": 1, "dtype": "f32", "shape": [4, 4]},
        {"id": 5, "op": "steps", "sequence": 0, "repeats": 2, "steps": [step]},
        {"id": 3, "bytes": 8, "error": {"code": "busy", "message": "é"}},
    ]
    packed = [msgpack.packb(fields) for fields in maps]
    settings = re.findall(rb"^#? ?(\w+ = .*)$", (ROOT / "config/fftd.conf").read_bytes(), re.M)
    status: dict[str, object] = {"a": [1.5, -2, None, True, 'é"\n'], "count": {"c": b"x"}}
    return {
        "frame": packed + [spec.encode() + bytes(24) for spec in SPECS],
        "conversation": [rng.randbytes(rng.randrange(30, 200)) for _ in range(100)]
        + [WITH_BUFFERS + WRAPPED_RUN * (i % 2) + rng.randbytes(120) for i in range(60)]
        + [WITH_DEVICE + b"".join(ON_DEVICE + mild(rng, 60) for _ in range(6)) for _ in range(40)]
        + [bytes([7, 0, 2, 2, len(body)]) + body for body in packed[-4:]]
        + [bytes([0, 0, 0, 63, 2, len(body)]) + body for body in packed[:3]],
        "replies": [rng.randbytes(80) for _ in range(20)]
        + [bytes(1 + 3 * step) + pairs(status) + bytes(9) for step in range(40)],
        "ring": [rng.randbytes(rng.randrange(20, 120)) for _ in range(60)]
        + [bytes([0, 2] + [3, subject, 0] * 6) for subject in range(4)],  # round the ring
        "expression": [b"\0" + rng.randbytes(17) + text.encode() for text in EXPRESSIONS]
        + [b"\1" + rng.randbytes(60) for _ in range(20)],
        "npy": [npy(1, "<c8", False, "(8, 230)"), npy(2, ">i2", True, "(3L,)")],
        "sigmf": [sigmf("cf32_le"), BOM + sigmf("ru8"), sigmf("ci32_be")],
        "wav": wav_files(),
        "recording": recordings(),
        "config": settings
        + [f"plan = {spec}\n".encode() for spec in SPECS]
        + [BOM + b"[fftd] ; a\r\nsocket = '/a b'\ntcp = [::1]:80 # b\ndevices = 0, 1\n"],
        "tokens": [BOM + b"# one\r\n\n  first token \t\r\nsecond\nsecond", b"x" * 1024],
    }


def dictionary(inputs: list[bytes], target: str) -> str:
    words = {word for seed in inputs for word in re.findall(rb"[A-Za-z_:]{3,30}", seed)}
    words |= {
        BOM,
        b"\xc2\xa0",
        b"1e308",
        b"null",
        *(mark.encode() for mark in "\u2018\u2019\u201c\u201d"),
    }
    words |= {str(edge).encode() for edge in EDGES}
    if target in ("frame", "conversation", "replies"):
        names = re.findall(rb"`(\w+)`", (ROOT / "docs/protocol.md").read_bytes())
        words |= {msgpack.packb(value) for value in [*EDGES, *(name.decode() for name in names)]}
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in w) + '"\n' for w in sorted(words))


def main() -> None:
    for target, inputs in seeds().items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / str(number)).write_bytes(seed)
        folder.with_suffix(".dict").write_text(dictionary(inputs, target))


if __name__ == "__main__":
    main()
