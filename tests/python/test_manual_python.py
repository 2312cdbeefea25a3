"""Every Python block of the manual runs, and those that import fftd reach the daemon."""

import contextlib

import numpy as np
import pytest
import scipy.signal

from harness import manual

BLOCKS = {
    f"{page}-{number}": block
    for page in manual.PAGES
    if page != "docs/testing.md"  # test_manual.py runs its sample tests
    for number, block in enumerate(manual.blocks(page, "python"), 1)
}
SCHEDULER = '"tcp://10.0.0.10:8786"'
pytestmark = pytest.mark.backends("cpu")


def local_cluster():
    distributed = pytest.importorskip("distributed", reason="Dask's distributed is not installed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=1, processes=False, scheduler_kwargs={"dashboard": False}, **options
    )


@pytest.mark.parametrize("name", BLOCKS)
def test_block(served, rng, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for recording in ("band.cu8", "capture.cu8"):
        (tmp_path / recording).write_bytes(rng.bytes(1 << 16))
    code = BLOCKS[name].replace("/archive/", f"{tmp_path}/").replace(SCHEDULER, "cluster")
    assert "://" not in code, "an example must not reach out of this machine"
    if "fftd.dask" in code:
        pytest.importorskip("dask.array")
    # What the fragments take as given.
    names = {"image": rng.normal(size=(32, 32)), "kernel": np.ones((3, 3))}
    names |= {"x": rng.normal(size=4096), "rate": 1e3, "scipy": scipy}

    before = served.status()["jobs"]["completed"]
    with local_cluster() if SCHEDULER in BLOCKS[name] else contextlib.nullcontext() as cluster:
        exec(code, names | {"cluster": cluster})
    is_served = "import fftd" in code or "from fftd" in code
    if is_served and "private_daemon" not in code:
        assert served.status()["jobs"]["completed"] > before
