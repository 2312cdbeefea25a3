"""Tiny runs of tests/soak, and proof that its checks can fail."""

import re
import sys

import pytest

from harness import tree

sys.path += [str(tree.SOURCE / "tests"), str(tree.SOURCE / "tests/bench")]
from soak.gauges import levels_off


def soak(backend, *flags, **options):
    backend = tree.module(backend) if backend == "faulty" else backend
    command = [sys.executable, tree.SOURCE / "tests/soak/run.py", "--prefix", tree.PREFIX]
    return tree.run(*command, "--backend", backend, *flags, "--", "--slot-size", "256K", **options)


@pytest.mark.backends("cpu", "cuda")
def test_a_short_soak(backend):
    done = soak(backend, "--jobs", 1000, "--clients", 4, "--large")
    assert done.stdout.endswith("passed\n")
    assert re.search(r"\b[1-9]\d* large", done.stdout)
    assert re.search(r"\b[1-9]\d* device arrays", done.stdout)
    assert re.search(r"\b[1-9]\d* came through rings", done.stdout)


@pytest.mark.backends("cpu", "cuda")
def test_a_short_soak_through_kills(backend):
    done = soak(backend, "--kills", 2, "--life-ms", 1, "--clients", 3, "--seed", 2, "--large")
    assert ": 2 kills\n" in done.stdout
    assert done.stdout.endswith("passed\n")


@pytest.mark.slow
@pytest.mark.backends("cpu")
@pytest.mark.parametrize("kind", ["batch", "single", "real"])
def test_the_huge_job_at_a_small_size(backend, kind):
    assert soak(backend, "--huge", kind, "--elements", 525 << 6).stdout.endswith("passed\n")


@pytest.mark.slow
@pytest.mark.backends("faulty")
@pytest.mark.parametrize(
    ("length", "flags"),
    [(64, ("--jobs", 3000, "--clients", 2)), (4096, ("--huge", "batch", "--elements", 9000))],
    ids=["soak", "huge"],
)
def test_a_wrong_result_fails_the_run(backend, length, flags):
    done = soak(backend, *flags, env={"FFTD_FAULTY": f"wrong_length={length}"}, check=False)
    assert done.returncode == 1
    assert "wrong result" in done.stderr


def test_a_leak_is_told_from_warming_up_and_noise(rng):
    level = [min(second, 20) + rng.normal(0, 2) for second in range(200)]
    assert levels_off(level, slack=2)
    assert not levels_off([value + second / 10 for second, value in enumerate(level)], slack=2)
