"""fftctl and the C examples, against scipy.fft."""

import gzip
import io
import itertools
import json
import os
import re
import resource
import signal
import struct
import subprocess

import numpy as np
import pytest
import scipy.fft

from harness import reference, tree
from harness.daemon import wait_until
from harness.marks import cpu_only
from harness.spoiler import spoiling_proxy

FFTCTL = tree.PREFIX / "bin/fftctl"
NOBODY = "/dev/null/fftd.sock"  # no daemon can listen here


def fftctl(address, *words, status=0, **options):
    done = tree.run(FFTCTL, *words, env={"FFTD_ADDRESS": str(address)}, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text, samples=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + samples


def assert_like_scipy(result, name, array, axes=(-1,), lengths=None, norm=None):
    function = getattr(scipy.fft, name + "n")
    assert (
        result.dtype == function(array.astype(array.dtype.newbyteorder("=")), lengths, axes).dtype
    )
    wanted = function(array.astype(np.result_type(array, np.longdouble)), lengths, axes, norm)
    assert result.shape == wanted.shape
    tolerance = reference.TOLERANCE[np.finfo(result.dtype).bits]
    assert reference.row_errors(result, wanted, axes).max(initial=0) < tolerance


@pytest.fixture
def source(tmp_path):
    return tmp_path / "in.npy"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "out.npy"


@pytest.fixture
def transform(daemon, source, target):
    def run(name, content, *options):
        source.write_bytes(content if isinstance(content, bytes) else npy_bytes(content))
        assert not fftctl(daemon.socket, name, source, target, *options).stderr
        return np.load(target)

    return run


@pytest.mark.parametrize("name", reference.TRANSFORMS)
@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ("", {}),
        ("--axes 0,1 --norm ortho", {"axes": (0, 1), "norm": "ortho"}),
        ("--axes -1,-3 --norm=forward", {"axes": (-1, -3), "norm": "forward"}),
        ("--axes=2,0,1 --lengths 4,9,7", {"axes": (2, 0, 1), "lengths": (4, 9, 7)}),
        ("--lengths 16,5", {"axes": (1, 2), "lengths": (16, 5)}),
    ],
)
def test_transforms(transform, rng, name, options, meaning):
    dtype = "f32" if name == "rfft" else "cf32"
    array = reference.random_samples(rng, reference.make_spec(name, dtype, [5, 6, 11]))
    assert_like_scipy(transform(name, array, *options.split()), name, array, **meaning)


def test_mri_scan(daemon, data, target):
    scan = data / "mri_kspace.npy"
    fftctl(daemon.socket, "ifft", scan, target, "--axes", "1,2")
    assert_like_scipy(np.load(target), "ifft", np.load(scan), axes=(1, 2))


@cpu_only
@pytest.mark.parametrize("order", ["<C", ">C", "<F", ">F"])
@pytest.mark.parametrize(
    "code", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_element_types_and_orders(transform, rng, code, order):
    dtype, shape = np.dtype(order[0] + code), (3, 50, 70)
    if dtype.kind in "iu":
        array = np.frombuffer(rng.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    else:
        array = rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)
        array = array > 0 if dtype.kind == "b" else array
    array = array.astype(dtype, order=order[1])
    assert_like_scipy(transform("fft", array), "fft", array)


@cpu_only
def test_every_half_float(transform):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, 1)
    np.testing.assert_array_equal(transform("rfft", halves).real, halves)


@cpu_only
def test_header_forms(transform, rng):
    array = rng.normal(size=(2, 9))
    loose = '{"shape":(2L,9L),"fortran_order":False,"descr":"<f8"}\n'
    files = [npy_bytes(array, (major, 0)) for major in (1, 2, 3)]
    for content in [*files, with_header(loose, array.tobytes())]:
        assert_like_scipy(transform("rfft", content), "rfft", array)


@cpu_only
@pytest.mark.parametrize("shape", [(7,), (0, 8), (2,) * 8])
def test_edge_shapes(transform, target, rng, shape):
    array = rng.normal(size=shape)
    result = transform("fft", array)
    assert_like_scipy(result, "fft", array)
    assert (target.stat().st_size - result.nbytes) % 64 == 0


@pytest.mark.parametrize(("axis", "order"), [(1, "C"), (-2, "C"), (1, "F")])
def test_large_files_use_shared_buffers(shared_daemon, source, target, rng, axis, order):
    daemon = shared_daemon("--max-inline-bytes", "1M")
    array = np.asarray(rng.integers(-99, 99, (4500, 1024), np.int16), order=order)
    np.save(source, array)
    fftctl(daemon.socket, "rfft", source, target, "--axes", axis)
    wanted = scipy.fft.rfft(array, axis=axis)
    assert reference.row_errors(np.load(target), wanted, [axis]).max() < 1e-14


@cpu_only
def test_goes_inline_when_shared_memory_is_refused(start_daemon, source, target, rng):
    array = rng.normal(size=(64, 4096))
    np.save(source, array)
    fftctl(start_daemon("--max-pinned-bytes", "64K").socket, "rfft", source, target)
    assert_like_scipy(np.load(target), "rfft", array)


@cpu_only
def test_pipes(daemon, target, rng):
    array = rng.normal(size=(40, 500))
    content = npy_bytes(array)
    done = fftctl(daemon.socket, "fft", "/dev/stdin", "/dev/stdout", input=content, text=False)
    assert_like_scipy(np.load(io.BytesIO(done.stdout)), "fft", array)
    done = fftctl(
        daemon.socket, "fft", "/dev/stdin", target, input=content[:-1], text=False, status=1
    )
    assert b"cut off" in done.stderr
    assert not os.listdir(target.parent)


@cpu_only
def test_warns_of_a_second_array(daemon, source, target):
    source.write_bytes(npy_bytes(np.ones(4)) * 2)
    assert "after the first array" in fftctl(daemon.socket, "fft", source, target).stderr
    assert np.load(target).tolist() == [4, 0, 0, 0]


def npz_bytes():
    stream = io.BytesIO()
    np.savez(stream, np.ones(4))
    return stream.getvalue()


GOOD = npy_bytes(np.ones((4, 8)))
SHAPED = "{'descr': '<f8', 'fortran_order': False, 'shape': %s}"
BAD_FILES = {
    "is empty": b"",
    "cut off in its header": GOOD[:40],
    "has 255 of its 256 bytes": GOOD[:-1],
    "has 0 of its 8000000000000 bytes": with_header(SHAPED % "(1000000, 1000000)"),
    "not a .npy file": b"1,2,3\n4,5,6\n",
    ".npz": npz_bytes(),
    "gzip": gzip.compress(GOOD),
    "version 4.0": GOOD[:6] + b"\4" + GOOD[7:],
    "Python objects": npy_bytes(np.array([{}, []], object)),
    "structured": npy_bytes(np.zeros(4, [("re", "f4"), ("im", "f4")])),
    "text": npy_bytes(np.array(["a", "b"])),
    "dates": npy_bytes(np.zeros(4, "M8[s]")),
    "long doubles": npy_bytes(np.ones(4, np.longdouble)),
    "single number": npy_bytes(np.array(1.0)),
    "more than 8 dimensions": npy_bytes(np.ones((1,) * 9)),
    "axis 0 has size 0": npy_bytes(np.ones(0)),
    "rfft takes real samples": npy_bytes(np.ones(4, complex)),
    "expected sizes": with_header(SHAPED % "(-1,)"),
    "a shape that fits": with_header(SHAPED % "(4294967296, 4294967296)"),
    "once each": with_header("{'descr': '<f8', 'shape': (4,)}"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(source, target, cause):
    source.write_bytes(BAD_FILES[cause])
    message = fftctl(NOBODY, "rfft", source, target, status=1).stderr
    assert message.startswith(f"fftctl: {source}: ")
    assert cause in message.removeprefix(f"fftctl: {source}: ")
    assert os.listdir(source.parent) == [source.name]


def test_bad_paths_and_axes(source, target):
    source.write_bytes(GOOD)
    for words, cause in [
        ((target, source), "No such file"),
        ((source.parent, target), "Is a directory"),
        ((source, source.parent), "Is a directory"),
        ((source, target / "deeper.npy"), "No such file"),
        ((source, target, "--axes", "2"), "axes: 2 is out of range for 2 dimensions"),
        ((source, target, "--axes", "1,-1"), "repeated"),
        ((source, target), NOBODY),
    ]:
        assert cause in fftctl(NOBODY, "fft", *words, status=1).stderr
    assert os.listdir(source.parent) == [source.name]


@cpu_only
def test_never_replaces_the_input(daemon, source, tmp_path):
    source.write_bytes(GOOD)
    os.link(source, tmp_path / "hard")
    os.symlink(source, tmp_path / "soft")
    for name in (source.name, "hard", "soft"):
        done = fftctl(daemon.socket, "fft", source, name, cwd=tmp_path, status=1)
        assert "is the input" in done.stderr
    assert source.read_bytes() == GOOD


@cpu_only
def test_replaces_an_output_through_its_link_and_keeps_its_mode(transform, target, tmp_path):
    real = tmp_path / "real.npy"
    real.touch(0o600)
    target.symlink_to(real)
    transform("fft", np.ones(2))
    assert np.load(real).tolist() == [2, 0]
    assert real.stat().st_mode & 0o777 == 0o600


@cpu_only
def test_a_failed_write_keeps_the_old_output(daemon, source, target):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    source.write_bytes(GOOD)
    target.write_text("old")
    done = fftctl(daemon.socket, "fft", source, target, status=1, preexec_fn=limit_file_size)
    assert "out.npy: File too large" in done.stderr
    assert target.read_text() == "old"
    assert len(os.listdir(target.parent)) == 2


@cpu_only
def test_a_signal_leaves_no_file(daemon, target):
    command = [FFTCTL, "--address", daemon.socket, "fft", "/dev/stdin", target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(GOOD[:-1])
        wait_until(lambda: len(os.listdir(target.parent)), 1)
        process.terminate()
        assert process.wait(tree.PATIENCE_S) == -signal.SIGTERM
    assert not os.listdir(target.parent)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "a command is missing"),
        ("dht a b", 'unknown command "dht"'),
        ("fft a", "fft needs IN.npy OUT.npy"),
        ("fft a b --axes 0 1", 'unexpected argument "1"'),
        ("fft a b --axes", "--axes needs a value"),
        ("fft a b --axes 0,x", '--axes: "0,x" is not a list'),
        ("fft a b --axes 0,1,2,3", "--axes: takes at most 3"),
        ("fft a b --axes 4294967296", "--axes: 4294967296 is outside"),
        ("fft a b --lengths 0", "--lengths: 0 is outside"),
        ("fft a b --axes 0 --lengths 4,4", "--lengths has 2 entries, but --axes has 1"),
        ("fft a b --norm unitary", '--norm: "unitary" is not'),
        ("status --yaml", "unknown option --yaml"),
        ("status --json=1", "--json takes no value"),
        ("top --interval 1e99", "--interval: the most is"),
        ("top --count 0", "--count: 0 is outside"),
        ("bench --seconds nan", "--seconds"),
        ("bench --depth 0", "--depth"),
        ("bench fft", "dtype"),
    ],
)
def test_usage_errors(words, cause):
    assert cause in fftctl(NOBODY, *words.split(), status=2).stderr


def test_help_and_version():
    overview = fftctl(NOBODY, "--help").stdout
    for command in ("status", "top", *reference.TRANSFORMS, "bench"):
        assert f"\n  {command} " in overview
        assert fftctl(NOBODY, command, "--help").stdout.startswith(f"Usage: fftctl {command} ")
    version = tree.run(tree.PREFIX / "bin/fftd", "--version").stdout.split()[1]
    assert fftctl(NOBODY, "--version").stdout == f"fftctl {version}\n"


def test_status(shared_daemon):
    daemon = shared_daemon("--max-inline-bytes", "1M")
    client = daemon.connect()
    client.call("hello", name="50%s\x1b[2J").ok()
    client.plan(reference.make_spec("fft", "cf32", [2, 64]))
    client.call("nonsense").refused("invalid")
    wanted = daemon.status()
    printed = json.loads(fftctl(NOBODY, "--address", daemon.socket, "status", "--json").stdout)
    assert printed.keys() == wanted.keys() - {"id"}
    assert (printed["pid"], printed["limits"]) == (wanted["pid"], wanted["limits"])
    text = fftctl(NOBODY, "status", "--address", daemon.socket).stdout
    assert f"backend {wanted['backend']}, pid {wanted['pid']}" in text
    assert f"{wanted['jobs']['completed']} completed" in text
    assert wanted["devices"][0]["name"] in text
    assert re.search(r"(?m)^Limit in all +8192 +65536 +32768 .* 1.0 MiB +65536 +[0-9.]+ GiB$", text)
    assert re.search(rf"(?m)^ *{os.getpid()} .* 0 +0 B +0 B +1 +0  50%s\?\[2J$", text)
    assert f"Errors: {wanted['errors']['invalid']} invalid" in text


@pytest.mark.parametrize(
    ("spec", "options", "sizes"),
    [
        ("fft cf32 16x1024", [], (131072, 131072)),
        ("fft f64 7 lengths=12 norm=forward", ["--inline"], (56, 192)),
        ("ifft cf64 5x6x7 axes=0,2 lengths=3,9", ["--depth", "1"], (3360, 2592)),
        ("rfft f32 9x4x10 axes=2,0 norm=ortho", ["--inline", "--depth", "64"], (1440, 1600)),
        ("irfft cf32 3x4x5 axes=0,1,2", [], (480, 384)),
        ("irfft cf64 2x900 lengths=1001 norm=forward", [], (28800, 16016)),
    ],
)
def test_bench(daemon, spec, options, sizes):
    before = daemon.status()["jobs"]["completed"]
    done = fftctl(daemon.socket, "bench", spec, "--seconds", "0.05", "--json", *options)
    result = json.loads(done.stdout)
    warm_up = result["depth"]
    assert daemon.status()["jobs"]["completed"] - before == result["jobs"] + warm_up
    rate = result["jobs"] / result["seconds"]
    assert [result["jobs_per_s"], result["input_gb_per_s"], result["output_gb_per_s"]] == (
        pytest.approx([rate, rate * sizes[0] / 1e9, rate * sizes[1] / 1e9], rel=1e-4)
    )
    assert 0 < result["latency_median_us"] <= result["latency_p99_us"] <= result["latency_p999_us"]
    assert result["checked"]


@pytest.mark.parametrize(
    "spec",
    [
        "fft ci8 4x1024",
        "rfft f16 64",
        "fft cf32 64 window=hann",
        "fft cf32 64 norm=density",
        "fft cf32 64 gain=2",
        "fft cf32 64 bins=8",
        "fft cf32 64 peak form=power",
        "fft cu4 256 frame=64 taps=2 window=own tunings=3",
        "rfft f64 2x64 window=own",
        "irfft cf32 5x33 overlap_add=16 window=own",
        "convolve f32 64 filter_shape=2x64 filter_domain=spectrum mode=circular",
        "correlate ci16 64 filter_shape=9 filter_dtype=cf16",
        "rfft f32 4096 frame=256",
        "convolve f32 64 filter_shape=4",
    ],
)
def test_bench_says_what_it_cannot_check(daemon, spec):
    shown = fftctl(daemon.socket, "bench", spec, "--seconds", "0.01").stdout
    assert "not checked" in shown


@pytest.mark.parametrize(
    ("spec", "piece", "sizes"),
    [
        ("rfft i16 2x0 frame=64 form=power", 128, (512, 528)),
        ("fft cu2 0 frame=64 packet=16 header=8", 64, (48, 512)),
        ("convolve f32 2x0 filter_shape=2x100 paired block=32", 32, (256, 256)),
    ],
)
def test_bench_of_a_stream(daemon, spec, piece, sizes):
    words = ("bench", spec, "--piece", piece, "--seconds", "0.01", "--json")
    result = json.loads(fftctl(daemon.socket, *words).stdout)
    rate = result["jobs"] / result["seconds"]
    assert [result["samples_per_s"], result["input_gb_per_s"], result["output_gb_per_s"]] == (
        pytest.approx([rate * piece, rate * sizes[0] / 1e9, rate * sizes[1] / 1e9], rel=1e-4)
    )
    assert not result["checked"]


def test_bench_tells_a_stream_from_a_job():
    assert "needs --piece" in fftctl(NOBODY, "bench", "fft f32 0 frame=8", status=2).stderr
    assert "size 0" in fftctl(NOBODY, "bench", "fft f32 64 frame=8", "--piece", 8, status=2).stderr


@cpu_only
def test_bench_notices_a_wrong_result(daemon):
    replies = itertools.count()

    def spoil_after_ten(bins):
        if next(replies) >= 10:
            bins *= 2

    with spoiling_proxy(daemon, spoil_after_ten) as env:
        words = ("bench", "fft cf32 64", "--inline", "--seconds", "60")
        done = fftctl(env["FFTD_ADDRESS"], *words, status=1)
    assert "wrong result" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("name", "shown"), [("one_call", "1000 Hz  0.5000"), ("pipeline", "100 of 100 blocks")]
)
def test_examples(daemon, name, shown):
    program = tree.PREFIX / f"libexec/fftd/example_{name}"
    assert shown in tree.run(program, env=daemon.client_env).stdout
    done = tree.run(program, env={"FFTD_ADDRESS": NOBODY}, check=False)
    assert done.returncode == 1
    assert NOBODY in done.stderr
