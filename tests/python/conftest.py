"""Points the tests and the programs that they start at the package here and the tree's library."""

import os
import sys

import numpy as np
import pytest

from harness import tree

PACKAGE_ROOT = tree.SOURCE / "client/python"
LIBRARY = next(tree.PREFIX.glob("lib*/**/libfftd.so.0"), tree.PREFIX / "lib/libfftd.so.0")

# Python cannot load a library that was built with a sanitizer.
if tree.is_sanitized():
    collect_ignore_glob = ["*.py"]

sys.path.insert(0, str(PACKAGE_ROOT))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(PACKAGE_ROOT), os.environ.get("PYTHONPATH")])
)
os.environ["FFTD_LIBRARY"] = str(LIBRARY)
os.environ["FFTD_PROGRAM"] = str(tree.PREFIX / "bin/fftd")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    if not metafunc.definition.get_closest_marker("backends"):
        metafunc.definition.add_marker(pytest.mark.backends("cpu", "cuda"))


@pytest.fixture
def served(daemon, monkeypatch):
    """Makes the shared daemon that of the default client, and of programs that the test starts."""
    import fftd

    monkeypatch.setenv("FFTD_ADDRESS", str(daemon.socket))
    with fftd.Client(daemon.socket) as client, fftd.using(client):
        yield client


@pytest.fixture
def numpy_2_types():
    """NumPy 1.24 has the rules of NumPy 2 as an option."""
    if int(np.__version__[0]) > 1:
        yield
        return
    np._set_promotion_state("weak")
    yield
    np._set_promotion_state("legacy")


@pytest.fixture
def calls(monkeypatch):
    """What the package asks of the library: each job's expression or "transform", or a name."""
    import fftd

    made = []

    def watch(name, describe):
        function = getattr(fftd._native.lib, name)

        def watched(*arguments):
            made.extend(describe(*arguments))
            return function(*arguments)

        monkeypatch.setattr(fftd._native.lib, name, watched)

    def steps(client, order, job_id):
        texts = [(step.expression or b"transform").decode() for step in order.steps[: order.count]]
        return [text for text in texts if text != "0"]  # the package's own probe

    watch("fftd_submit_steps", steps)
    watch("fftd_submit_copy", lambda client, order, job_id: ["fetch" if order.output else "upload"])
    watch("fftd_device_create", lambda *arguments: ["create"])
    return made
