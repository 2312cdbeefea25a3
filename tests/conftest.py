"""Fixtures. A test that uses a daemon runs once per backend; the `backends` marker narrows that."""

import contextlib
import os
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parent / "integration"))
pytest.register_assert_rewrite("harness")

from harness import remote, tree  # noqa: E402
from harness.daemon import Daemon  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        choices=tree.BACKENDS,
        help="test only this backend; may be repeated",
    )
    parser.addoption(
        "--once", action="store_true", help="run each test on one backend: faulty, else cpu"
    )


def pytest_sessionstart():
    if not (tree.PREFIX / "bin/fftd").exists():
        raise pytest.UsageError(f"no bin/fftd in {tree.PREFIX}: set FFTD_PREFIX or use run.sh")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("backends")
        backends = marker.args if marker else tree.BACKENDS
        if metafunc.config.getoption("once"):
            backends = [next((name for name in ("faulty", "cpu") if name in backends), "cuda")]
        metafunc.parametrize("backend", backends, indirect=True)
    marker = metafunc.definition.get_closest_marker("fusing")
    if marker and "fusing" in metafunc.fixturenames:
        metafunc.parametrize("fusing", marker.args, indirect=True)


def pytest_collection_modifyitems(config, items):
    def is_chosen(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        backend = params.get("backend")
        if backend == "cpu" and params.get("fusing") == "fused":
            return False  # it fuses nothing, so the other way is the same
        return backend is None or backend in (config.getoption("backend") or tree.BACKENDS)

    config.hook.pytest_deselected(items=[item for item in items if not is_chosen(item)])
    items[:] = filter(is_chosen, items)


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.getreports("skipped"))
    for reason, count in sorted(reasons.items()):
        terminalreporter.line(f"{reason} ({count} tests)")
    measured = {}
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            if name == "accuracy":
                measured.setdefault(value[0], []).append(tuple(value[1:]))
            elif name == "summary":
                terminalreporter.line(value)
    if measured:
        terminalreporter.section("worst relative L2 error of a row")
    for group, errors in sorted(measured.items()):
        error, case = max(errors)
        terminalreporter.line(f"{group}: {error:.2e} ({case}; {len(errors)} cases)")


@pytest.fixture
def backend(request):
    if request.param == "cuda":
        if not tree.has_nvidia_gpu():
            pytest.skip("no NVIDIA GPU")
        if not tree.module("cuda"):
            pytest.skip("built without the CUDA backend")
    if request.param == "faulty":
        assert tree.module("faulty"), "no faulty.so: build with -DFFTD_TESTS=ON"
    return request.param


@pytest.fixture
def fusing(request):
    """The daemon's flags for the way that the `fusing` marker names."""
    return ("--fuse-limit", "0") if getattr(request, "param", None) == "unfused" else ()


@pytest.fixture
def prefix():
    return tree.PREFIX


@pytest.fixture
def data():
    """The folder of real recordings."""
    folder = os.environ.get("FFTD_TEST_DATA")
    if not folder:
        pytest.skip("FFTD_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test has the same data however it is selected."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(scope="session")
def token_file(tmp_path_factory):
    """Has remote.TOKEN on line 1, which is the one that a client takes, and another on line 3."""
    path = tmp_path_factory.mktemp("tokens") / "tokens"
    return remote.write_tokens(path, f"{remote.TOKEN}\n\n{remote.OTHER_TOKEN}\n")


@pytest.fixture
def start_daemon(backend, fusing):
    """start_daemon(*flags, **options) gives a Daemon of the test's own.

    With ready=False it does not wait, as for one that should fail to start.
    """
    with contextlib.ExitStack() as stack:

        def start(*flags, backend=backend, ready=True, **options):
            daemon = Daemon(backend, (*fusing, *flags), **options)
            stack.callback(daemon.finish)
            return daemon.wait_ready() if ready else daemon

        yield start


@pytest.fixture(scope="session")
def running_daemons():
    daemons = {}
    yield daemons
    with contextlib.ExitStack() as stack:
        for daemon in daemons.values():
            stack.callback(daemon.finish)


@pytest.fixture
def shared_daemon(backend, fusing, running_daemons):
    """Like start_daemon, but tests that ask for the same one take turns with it.

    After each test it must be alive, and have let go of all that the test's clients held.
    """
    used = set()

    def get(*flags, **options):
        flags = (*fusing, *flags)
        key = repr((backend, flags, options))
        if key not in running_daemons:
            running_daemons[key] = Daemon(backend, flags, **options)
        used.add(key)
        return running_daemons[key].wait_ready()

    def hand_back(key):
        daemon = running_daemons.pop(key)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(daemon.finish)
            daemon.close_clients()
            assert daemon.is_healthy(), daemon.log()[-8000:]
            daemon.wait_unused()
            on_failure.pop_all()
        running_daemons[key] = daemon

    yield get
    with contextlib.ExitStack() as stack:
        for key in used:
            stack.callback(hand_back, key)


@pytest.fixture
def daemon(shared_daemon):
    """A shared daemon with the default settings."""
    return shared_daemon()


@pytest.fixture
def client(daemon):
    return daemon.connect()
