"""Connecting, and private daemons."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fftd
import fftd_programs
from fftd import _daemon
from harness import tree
from harness.daemon import wait_until


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def test_no_daemon(tmp_path_factory):
    socket = tmp_path_factory.mktemp("d") / "none"
    with pytest.raises(ConnectionError, match="Start a daemon") as caught:
        fftd.Client(socket)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.code) == (fftd.UnreachableError, "unreachable")
    assert str(socket) in str(error)
    with pytest.raises(fftd.InvalidError, match="NUL"):
        fftd.Client(f"{socket}\0x")


@pytest.mark.parametrize("name", ["Error", "InvalidError", "UnreachableError", "GapError"])
def test_an_exception_can_be_made_without_init_as_dask_does(name):
    kind = getattr(fftd, name)
    assert type(kind.__new__(kind)) is kind
    assert str(kind("the cause")) == "the cause"


@pytest.mark.backends("cpu")
def test_the_default_client_and_a_quiet_exit(served):
    program = """if True:
        import atexit, threading, time, numpy as np, fftd
        def late():
            print(round(fftd.submit(np.ones((512, 2048)), "rfft").result()[0, 0].real))
        kept = fftd.run(np.ones(8), "fft"), fftd.resident([1.0]), fftd.submit(np.ones(8), "fft")
        threading.Thread(target=lambda: (threading.main_thread().join(), late())).start()
        atexit.register(late)
    """
    done = tree.run(sys.executable, "-c", program)
    assert (done.stdout, done.stderr) == ("2048\n2048\n", "")


@pytest.mark.backends("cpu")
def test_jobs_survive_a_restart(start_daemon, tmp_path_factory):
    socket = tmp_path_factory.mktemp("d") / "s"
    daemon = start_daemon(socket=socket)
    with (
        fftd.Client(socket, name="survivor") as client,
        fftd.Client(socket, reconnect=0.05) as hasty,
    ):
        x = client.empty(4096)
        x[:] = 1
        client.run(x, "rfft")
        daemon.kill()
        future = client.submit(x, "rfft")
        with pytest.raises(fftd.UnreachableError, match="Start a daemon"):
            hasty.run(x, "rfft")
        start_daemon(socket=socket)
        assert future.result(tree.PATIENCE_S)[0] == 4096
        assert "survivor" in str(client.status())


def test_private_daemons_nest_and_clean_up():
    before = os.environ.get("FFTD_ADDRESS")
    with fftd.private_daemon("cpu", max_plans=77, plan=["fft cf32 8", "fft cf32 16"]) as outer:
        first = fftd.status()
        with pytest.raises(ZeroDivisionError), fftd.private_daemon("cpu"):
            inner = fftd.status()["pid"]
            raise ZeroDivisionError
        assert inner != first["pid"] == fftd.status()["pid"]
        assert not is_running(inner)
        assert first["limits"]["plans"] == 77
        assert os.environ["FFTD_ADDRESS"] == str(outer.address)
        assert fftd.run(np.ones(8), "fft")[0] == 8
    assert not is_running(first["pid"])
    assert not outer.address.parent.exists()
    assert os.environ.get("FFTD_ADDRESS") == before


def test_a_private_daemon_that_cannot_start(tmp_path):
    with pytest.raises(fftd.Error, match=r"slot.sise"), fftd.private_daemon("cpu", slot_sise=1):
        pass
    with (
        pytest.raises(fftd.UnreachableError, match="FFTD_PROGRAM"),
        fftd.private_daemon(program=tmp_path / "none"),
    ):
        pass


def test_a_private_daemon_ends_with_a_killed_program():
    program = """if True:
        import os, fftd
        with fftd.private_daemon("cpu") as client:
            print(fftd.status()["pid"], client.address.parent, flush=True)
            os.kill(os.getpid(), 9)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert done.returncode == -signal.SIGKILL, done.stderr
    pid, folder = done.stdout.decode().split()
    wait_until(lambda: is_running(pid) or Path(folder).exists(), False)


def test_which_daemon_is_the_default(tmp_path, monkeypatch):
    def program(path, text="#!/bin/sh\n"):
        path = tmp_path / path
        path.parent.mkdir(parents=True)
        path.write_text(text)
        path.chmod(0o755)
        return str(path)

    program("venv/fftd", "#!/usr/bin/python3\nfrom fftd_programs import fftd\n")
    monkeypatch.setattr(fftd_programs, "PREFIX", str(tmp_path / "pip"))
    monkeypatch.setattr(fftd_programs, "DAEMON", pips := program("pip/bin/fftd"))
    monkeypatch.setenv("PATH", f"{tmp_path}/venv:{tmp_path}/system")
    assert _daemon._default_program() == pips
    systems = program("system/fftd")
    assert _daemon._default_program() == systems
    program("pip/lib/fftd/cuda.so")
    assert _daemon._default_program() == pips
