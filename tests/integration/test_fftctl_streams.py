"""fftctl's output when the shell has redirected or closed the standard streams."""

import os

import numpy as np
import pytest

from harness import tree
from harness.marks import cpu_only
from harness.recordings import FFTCTL, environment, in_own_folder  # noqa: F401

pytestmark = [cpu_only, pytest.mark.usefixtures("in_own_folder")]


def shell(daemon, line):
    return tree.run("sh", "-c", f'"$0" {line}', FFTCTL, env=environment(daemon.socket), check=False)


def test_names_of_descriptors_append(daemon, rng):
    np.save("x.npy", values := rng.normal(size=64))
    lines = ["/dev/stdout >>all", "/dev/fd/5 5>>all", "link >>all", "/proc/self/fd/1 >>all"]
    os.symlink("/dev/stdout", "link")
    for line in lines:
        assert shell(daemon, f"fft x.npy {line}").returncode == 0
    with open("all", "rb") as file:
        for _ in lines:
            np.testing.assert_allclose(np.load(file), np.fft.fft(values), atol=1e-12)
    assert "is the input" in shell(daemon, "fft x.npy /dev/stdout >>x.npy").stderr
    os.symlink("/dev/stdout", "link.npy")
    assert "of its own" in shell(daemon, "waterfall x.npy --frame 8 -o link.npy >>all").stderr


def test_closed_streams(daemon, rng):
    raw = rng.integers(0, 256, 4097, np.uint8)  # half a sample at the end brings a warning
    raw.tofile("a.cu8")
    words = "waterfall - --format cu8 <a.cu8 -o"
    assert "last sample" in shell(daemon, f"{words} wanted.npy").stderr
    for closing in ("2>&-", ">&- 2>&-"):
        assert shell(daemon, f"{words} got.npy {closing}").returncode == 0
        np.testing.assert_array_equal(np.load("got.npy"), np.load("wanted.npy"))
    assert "not open for writing" in shell(daemon, f"{words} - >&-").stderr
    assert shell(daemon, "spectrum a.cu8 >&-").returncode == 1
    assert shell(daemon, "spectrum - --format cu8 <&-").returncode == 1
