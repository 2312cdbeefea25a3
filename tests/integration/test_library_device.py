"""libfftd's device arrays over TCP and under limits, and the example that uses them."""

import numpy as np
import pytest
from scipy import signal

from harness import remote, tree

PROGRAMS = tree.PREFIX / "libexec/fftd"


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize("program", ["values", "order"])
def test_over_tcp(start_daemon, token_file, program):
    daemon = start_daemon(*remote.tcp_flags(token_file))
    address = "tcp://{}:{}".format(*remote.tcp_address(daemon))
    env = {"FFTD_ADDRESS": address, "FFTD_TOKEN_FILE": str(token_file)}
    tree.run(PROGRAMS / f"test_library_device_{program}", env=env)
    daemon.wait_unused()


def test_the_order_holds_on_a_full_daemon(start_daemon):
    daemon = start_daemon("--max-jobs", 3)
    tree.run(PROGRAMS / "test_library_device_order", env=daemon.client_env)
    assert daemon.status()["errors"]["busy"] > 0
    daemon.wait_unused()


def test_the_limits(start_daemon):
    daemon = start_daemon(
        "--max-device-bytes-per-user", "2M", "--max-inline-bytes", "1M", "--max-jobs", 3
    )
    tree.run(PROGRAMS / "scenario_library_device_limits", env=daemon.client_env)
    daemon.wait_unused()


def test_richardson_lucy_matches_scipy(daemon, tmp_path):
    command = (PROGRAMS / "example_richardson_lucy", tmp_path / "images")
    tree.run(*command, env=daemon.client_env)
    observed, found = np.fromfile(tmp_path / "images", np.float32).reshape(2, 64, 64)
    y, x = np.ogrid[:9, :9]
    psf = np.exp(-((y - 4) ** 2 + (x - 4.5) ** 2) / 6)
    psf /= psf.sum()
    wanted = observed.astype(float)
    for _ in range(50):
        wanted *= signal.correlate(observed / signal.convolve(wanted, psf, "same"), psf, "same")
    np.testing.assert_allclose(found, wanted, atol=1e-4 * wanted.max())
    assert "File exists" in tree.run(*command, env=daemon.client_env, check=False).stderr
