"""For the tests of the launcher and the SciPy backend."""

import contextlib
import os
import re
import subprocess
import sys
import textwrap
from collections import Counter

import pytest

from fftd._offload import rule


@contextlib.contextmanager
def offloading(mode):
    """Starts this process's rule anew, as if it had been given FFTD_OFFLOAD=mode."""
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FFTD_OFFLOAD", mode)
            rule.start()
            yield
    finally:
        rule.start()


def python(*words, cwd=None, stdin="", **variables):
    env = {name: value for name, value in os.environ.items() if name != "FFTD_OFFLOAD"} | variables
    options = {"input": stdin, "capture_output": True, "text": True, "timeout": 300}
    return subprocess.run([sys.executable, *words], cwd=cwd, env=env, check=False, **options)


def launch(folder, code, *arguments, **variables):
    """Runs `code` as a script that must succeed, by default with `always` and a report."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(code))
    variables = {"FFTD_OFFLOAD": "always", "FFTD_REPORT": "1"} | variables
    done = python("-m", "fftd", script, *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done


def reported(done):
    """The calls of all processes, by reason."""
    counts = Counter()
    for count, reason in re.findall(r"^fftd: +(\d+) (.*)", done.stderr, re.MULTILINE):
        counts[reason] += int(count)
    return counts
