"""The build or install tree under test, and what this machine can run of it."""

import os
import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
PREFIX = Path(os.environ.get("FFTD_PREFIX") or SOURCE / "build").resolve()
BACKENDS = ("cpu", "faulty", "cuda")
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|runtime error:|SUMMARY: [1-9]")


def module(backend):
    return next(PREFIX.glob(f"lib*/**/fftd/{backend}.so"), None)


def is_sanitized():
    return re.search(rb"__[at]san_init", (PREFIX / "bin/fftd").read_bytes()) is not None


def programs(pattern):
    return sorted((PREFIX / "libexec/fftd").glob(pattern))


def has_nvidia_gpu():
    """Asks the kernel and not CUDA, so that a GPU with a broken driver still counts."""
    return any(Path("/dev").glob("nvidia[0-9]*")) or any(
        (device / "vendor").read_text().strip() == "0x10de"
        and (device / "class").read_text().startswith("0x03")
        for device in Path("/sys/bus/pci/devices").glob("*")
    )


# Only ends a test that hangs. Daemons start slowly on a GPU that other tests use too.
PATIENCE_S = 300 if os.environ.get("FFTD_TEST_WRAPPER") or has_nvidia_gpu() else 90


def run(*command, env=None, check=True, **options):
    """Runs a program to its end, with `env` added to the environment and its output captured.

    A sanitizer's report fails it even without `check`, since it exits as a refusal does.
    """
    options.setdefault("text", True)
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=PATIENCE_S,
        check=False,
        **options,
    )
    assert not check or done.returncode == 0, (
        f"{command} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    )
    assert not SANITIZER_REPORT.search(str(done.stderr)), done.stderr
    return done
