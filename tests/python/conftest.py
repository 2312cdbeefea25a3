"""Points the tests and the programs that they start at the package here and the tree's library."""

import os
import sys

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
