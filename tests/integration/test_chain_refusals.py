"""Chains that make no sense or are too large."""

import math
from collections import Counter

import numpy as np
import pytest

from harness.chain_check import assert_matches
from harness.chain_jobs import compute, free, run_chain, upload
from harness.chain_packing import encode
from harness.chain_reference import draw, draw_arrays, widen
from harness.chain_specs import KINDS, random_chain
from harness.chain_text import as_text
from harness.device_arrays import Device
from harness.jobs import assert_serves
from harness.reference import make_spec
from harness.specs import pick
from harness.streams import Stream, random_pieces

FFT = make_spec("fft", "cf32", [4, 256])
RFFT = make_spec("rfft", "f32", [4, 256])
IRFFT = make_spec("irfft", "cf32", [4, 129])
FRAMED = FFT | {"frame": 32}
LINEAR = make_spec("convolve", "f32", [4, 256], filter_shape=[8])
NONSENSE = {
    "offset: must be finite": FFT | {"offset": math.nan},
    "gain: must be finite": FFT | {"gain": math.inf},
    "scale: must be finite": FFT | {"scale": -math.inf},
    "gain": FFT | {"gain": 0},
    "frame: with its taps": FFT | {"frame": 2**32, "taps": 2**32},
    "hop: is over": FRAMED | {"hop": 2**63},
    "group: is over": FRAMED | {"reduce": "sum", "group": 2**63},
    "pad: is over": FRAMED | {"pad": [0, 2**64 - 1]},
    "frame: takes exactly one axis": FRAMED | {"axes": [0, 1]},
    "frame: takes 288 samples": FRAMED | {"taps": 9},
    "hop: needs frame": FFT | {"hop": 2},
    "taps: needs frame": FFT | {"taps": 2},
    "pad: needs frame": FFT | {"pad": [1, 1]},
    "pad: takes two": FRAMED | {"pad": [1]},
    "frame: the input of irfft": IRFFT | {"frame": 32},
    "window: the input of irfft": IRFFT | {"window": "hann"},
    "remove_mean: the input of irfft": IRFFT | {"remove_mean": True},
    "ifftshift: a half spectrum": IRFFT | {"ifftshift": True},
    "only tukey and kaiser": FFT | {"window": "hann", "window_parameter": 1},
    "tukey needs its alpha": FFT | {"window": "tukey"},
    "kaiser needs its beta": FFT | {"window": "kaiser", "window_parameter": 701},
    "need a named window": FFT | {"window": "own", "norm": "density"},
    "are for fft and rfft": IRFFT | {"norm": "spectrum"},
    "filter_shape: only convolve": FFT | {"filter_shape": [8]},
    "filter_dtype: only convolve": FFT | {"filter_dtype": "f32"},
    "mode: is for convolve": FFT | {"mode": "same"},
    "whiten: is for convolve": FFT | {"whiten": True},
    "filter_shape: takes a size for each axis": LINEAR | {"filter_shape": [2, 2, 2]},
    "filter_dtype: must be of double": LINEAR | {"filter_dtype": "f64"},
    "norm: a convolution has none": LINEAR | {"norm": "ortho"},
    "cannot be convolved": LINEAR | {"frame": 32, "taps": 2},
    "lengths: a convolution": LINEAR | {"lengths": [512]},
    "whiten: needs mode circular": LINEAR | {"whiten": True},
    "ifftshift: a convolution": LINEAR | {"ifftshift": True},
    "fftshift: a convolution": LINEAR | {"fftshift": True},
    "longer than the circle": LINEAR | {"mode": "circular", "filter_shape": [257]},
    "mode: valid needs": LINEAR | {"mode": "valid", "axes": [0, 1], "filter_shape": [5, 5]},
    "group: needs reduce": FRAMED | {"group": 2},
    "no maximum or minimum": FRAMED | {"reduce": "min"},
    "peak: complex": FFT | {"peak": True},
    "axis 0, which is transformed": FFT | {"reduce": "sum", "axes": [0]},
    "no rows to reduce": FFT | {"reduce": "sum", "shape": [0, 256]},
    "one_sided: needs rfft": RFFT | {"one_sided": True, "form": "magnitude"},
    "fftshift: a half spectrum": RFFT | {"fftshift": True},
    "positive for db": FFT | {"form": "db", "scale": -1},
    "first_bin: takes one entry": FFT | {"first_bin": [1, 1]},
    "bins: takes one entry": FFT | {"bins": [1, 1]},
    "first_bin: the result has 129": RFFT | {"first_bin": [129]},
    "bins: the result has 129": RFFT | {"first_bin": [1], "bins": [2**64 - 1]},
    "would have 9 dimensions": FRAMED | {"shape": [1] * 7 + [256]},
}
NO_STREAMS = {
    "a stream needs frame": LINEAR | {"peak": True},
    "pad: a stream takes none": FRAMED | {"pad": [1, 0]},
    "cannot be cropped": LINEAR | {"bins": [5]},
    "no channels": FRAMED | {"shape": [0, 256]},
    "axes: 2 is out of range": FRAMED | {"axes": [2]},
}
CIRCLE = LINEAR | {"mode": "circular"}
SPECTRAL = CIRCLE | {"filter_domain": "spectrum", "filter_shape": [256]}
HALF_SPECTRAL = CIRCLE | {"filter_domain": "half_spectrum", "filter_shape": [129]}
ISTFT = make_spec("ifft", "cf32", [2, 4, 256], overlap_add=64)
PAIRED = LINEAR | {"filter_shape": [4, 8], "paired": True}
PEAKS = FRAMED | {"form": "power", "peaks": 2}
PACKED = make_spec("fft", "u2", [4, 256], frame=32)
# Specs that are planned, each with changes that are refused. The error starts with the name of a
# changed key, with the name beside the spec, or with one related to that.
CONFLICTS = [
    ("filter_domain", SPECTRAL, [{"mode": "full"}, {"filter_shape": [255]}]),
    ("filter_domain", HALF_SPECTRAL, [{"filter_shape": [256]}, {"dtype": "cf32"}, {"tunings": 2}]),
    *[
        (key, LINEAR | {key: 4}, [
            {"frame": 32}, {"reduce": "sum"}, {"mode": "circular"}, {"window": "hann"},
            {"remove_mean": True}, {"peak": True}, {"peaks": 2}, {"bins": [5]}, {"first_bin": [1]},
            {"axes": [0, 1], "filter_shape": [2, 2]},
        ])
        for key in ("block", "decimate")
    ],
    ("block", LINEAR | {"block": 4}, [{"mode": "same"}, {"decimate": 3}]),
    ("block", LINEAR | {"block": 4, "decimate": 2}, [{"average": 4}, {"keep_grid": True}]),
    ("tunings", FFT | {"tunings": 2, "dtype": "f32"}, [
        {"transform": "rfft"}, {"transform": "irfft"}, {"transform": "dct"}, {"axes": [0, 1]},
    ]),
    ("correct_phase", FRAMED | {"correct_phase": True}, [{"transform": "ifft"}]),
    ("transform", FFT, [
        {"correct_phase": True}, {"block": 4}, {"decimate": 2}, {"overlap_add": 64},
        {"paired": True}, {"filter_domain": "spectrum"}, {"peaks": 2}, {"threshold": 1},
        {"channel_axis": 1}, {"average": 257}, {"msb_first": True}, {"levels": [0, 1]},
        {"header": 8}, {"tunings": 2**20 + 1}, {"shape": [65_537, 8], "cross": True},
    ]),
    ("block", LINEAR | {"block": 4}, [{"filter_dtype": "u4"}, {"filter_shape": [4 * 16_385]}]),
    ("overlap_add", ISTFT | {"overlap_add": 1}, [{"lengths": [2**15]}]),
    ("taps", FRAMED | {"correct_phase": True}, [{"shape": [2**20], "taps": 16_385}]),
    ("overlap_add", ISTFT, [
        {"axes": [0]}, {"axes": [1, 2]}, {"overlap_add": 257}, {"frame": 128},
        {"remove_mean": True}, {"tunings": 2}, {"reduce": "sum"}, {"fftshift": True},
        {"bins": [5]}, {"first_bin": [1]}, {"average": 3}, {"form": "power", "peak": True},
        {"form": "power", "peaks": 2}, {"cross": True, "channel_axis": 1},
    ]),
    ("paired", PAIRED, [
        {"channel_axis": 1}, {"channel_axis": 2}, {"filter_shape": [3, 8]}, {"filter_shape": [8]},
    ]),
    ("cross", FFT | {"cross": True}, [
        {"channel_axis": 1}, {"channel_axis": 2}, {"form": "power"}, {"reduce": "sum"},
        {"frame": 32, "reduce": "max"}, {"peaks": 2}, {"one_sided": True},
    ]),
    ("peaks", PEAKS, [{"peaks": 257}, {"peak": True}, {"threshold": math.nan}]),
    ("across_bank", PEAKS | {"tunings": 2, "across_bank": True}, [{"reduce": "mean"}]),
    ("across_bank", FFT | {"form": "power", "tunings": 2}, [{"across_bank": True}]),
    ("dtype", PACKED, [{"shape": [4, 255]}, {"levels": [0, 1]}, {"levels": [0, 1, 2, math.inf]}]),
    ("packet", PACKED | {"packet": 64, "header": 3}, [{"packet": 100}]),
]  # fmt: skip
RELATED_KEYS = {
    "filter_domain": ["filter_shape"],
    "paired": ["filter_shape", "channel_axis"],
    "cross": ["channel_axis"],
}
HUGE = [2**bits + step for bits in (24, 31, 32, 40, 47, 48, 62, 63) for step in (-1, 0, 1)]
HUGE += [2**64 - 1]
SIZE_KEYS = ("shape", "lengths", "frame", "hop", "taps", "pad", "filter_shape", "group", "bins")
SIZE_KEYS += ("decimate", "block", "average", "overlap_add")


def test_each_refusal_gives_its_reason(client, rng):
    for reason, spec in NONSENSE.items():
        client.call("plan", handle=100, spec=spec).refused("invalid", reason)
    for reason, spec in NO_STREAMS.items():
        client.call("stream", handle=100, spec=spec).refused("invalid", reason)
    for keys in ({"window": "hann"}, {"remove_mean": True}, {"peaks": 2}):
        client.call("stream", handle=100, spec=LINEAR | keys).refused("invalid", "needs frame")
    client.call("stream", handle=100, spec=FRAMED, first=2**62 + 1).refused("invalid", "first")
    long_frames = FRAMED | {"frame": 2**24}
    client.call("stream", handle=100, spec=long_frames).refused("too_large", "carries at most")
    assert_serves(client, rng)


def test_each_conflict_names_one_of_its_keys(client):
    wrong = []
    for name, spec, changes in CONFLICTS:
        free(client, client.plan(spec))
        for change in changes:
            reply = client.call("plan", handle=client.number(), spec=spec | change)
            key = reply.code == "invalid" and reply["error"]["message"].partition(":")[0]
            if key not in (name, *change, *RELATED_KEYS.get(name, ())):
                wrong.append(f"{as_text(spec | change)}: {reply}")
    assert not wrong, "\n".join(wrong)


def test_a_stream_cannot_pair_its_own_axis(client):
    free(client, client.plan(spec := PAIRED | {"reduce": "sum"}))
    reply = client.call("stream", handle=client.number(), spec=spec).refused("invalid")
    assert reply["error"]["message"].startswith(("paired:", "channel_axis:"))


def test_a_device_array_has_no_packets(client):
    device = Device(client)
    spec, samples = FFT | {"packet": 64, "header": 8}, device.create(np.complex64, FFT["shape"])
    reply = client.wait(device.submit("run", spec=spec, device_input=samples.keys))
    assert "packet" in reply.refused("invalid")["error"]["message"]


@pytest.mark.parametrize(
    ("keys", "count"), [({}, 3), ({"packet": 64, "header": 3}, 60)], ids=["bytes", "packets"]
)
def test_a_piece_must_be_whole(client, rng, keys, count):
    stream = Stream(client, rng, PACKED | keys)
    reply = client.call("push", bytes(count), stream=stream.handle, sequence=0, count=count)
    assert reply.refused("invalid")["error"]["message"].startswith(("count:", "packet:"))


@pytest.mark.parametrize(
    "keys",
    [{"hop": 2**48}, {"hop": 2**32 + 1}, {"reduce": "mean", "group": 2**48}],
    ids=["greatest hop", "hop past 32 bits", "greatest group"],
)
def test_huge_steps_that_make_sense(client, rng, keys):
    run_chain(client, rng, FRAMED | keys)
    stream, pieces = Stream(client, rng, FRAMED | keys), random_pieces(rng, FRAMED)
    stream.check(pieces, stream.run(pieces))


def test_padding_past_32_bits(client, rng):
    x = draw(rng, "cf32", [32])
    frames = compute(client, "fft", x, frame=32, hop=2**32, pad=[2**33, 2**33])
    assert_matches(frames, np.outer([0, 0, 1, 0, 0], np.fft.fft(widen(x))))


def inflate(rng, spec):
    for _ in range(rng.integers(1, 4)):
        key, size = pick(rng, [key for key in SIZE_KEYS if key in spec]), pick(rng, HUGE)
        if isinstance(spec[key], list):
            spec[key][rng.integers(len(spec[key]))] = size
        else:
            spec[key] = size
    return spec


def start_and_cancel(client, rng, spec):
    """Lets the first chunks of a job run, though the whole could take years."""
    handles = upload(client, **draw_arrays(rng, spec))
    samples = encode(spec, draw(rng, spec["dtype"], spec["shape"])).tobytes()
    job = client.submit("run", samples, spec=spec, **handles)
    client.status()
    client.call("cancel", job=job).ok()
    free(client, *handles.values())
    return client.wait(job).code


@pytest.mark.backends("cpu", "faulty")
def test_huge_sizes_are_planned_or_refused(shared_daemon, rng):
    client = shared_daemon("--memory-budget", "8M", "--max-inline-bytes", "8M").connect()
    codes = Counter()
    for _ in range(1500):
        spec = inflate(rng, random_chain(rng, pick(rng, KINDS)))
        for op in ("plan", "stream"):
            reply = client.call(op, handle=0, spec=spec)
            codes[reply.code] += 1
            if reply.code:
                continue
            if op == "stream":
                keys = {"count": pick(rng, HUGE), "lost": pick(rng, [0, *HUGE])}
                client.call("push", stream=0, sequence=0, **keys).refused(("invalid", "too_large"))
            elif max(spec["shape"] + spec.get("filter_shape", [])) < min(HUGE):
                codes[start_and_cancel(client, rng, spec)] += 1
            free(client, 0)
    assert set(codes) <= {None, "invalid", "too_large", "limit", "cancelled"}
    assert min(codes[None], codes["invalid"], codes["too_large"]) > 50
    assert_serves(client, rng)
