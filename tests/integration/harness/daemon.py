"""A private fftd process."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import memory, tree
from harness.tree import SANITIZER_REPORT
from harness.wire import Client

# A daemon that loses its device exits without joining its threads, which may be stuck.
UNJOINED = {"TSAN_OPTIONS": f"{os.getenv('TSAN_OPTIONS', '')} report_thread_leaks=0"}


def wait_until(probe, wanted=True):
    """Polls until `probe()` gives `wanted`."""
    deadline = time.monotonic() + tree.PATIENCE_S / 3
    while (seen := probe()) != wanted:
        assert time.monotonic() < deadline, f"still {seen}, and not {wanted}"
        time.sleep(0.005)


def device_counts(client, counter="chunks"):
    """One counter of the status, for each device."""
    return np.array([device[counter] for device in client.status()["devices"]])


def repeat_until_all_devices_work(client, work, counter="chunks"):
    """Calls `work()` until `counter` has grown on every device, and returns by how much.

    Workers share one queue, so on a busy host one of them can sleep through a whole call. Only
    growth tells: the self-test has run chunks on every device.
    """
    before = device_counts(client, counter)

    def idle_devices():
        work()
        return np.count_nonzero(device_counts(client, counter) == before)

    wait_until(idle_devices, 0)
    return device_counts(client, counter) - before


@contextlib.contextmanager
def paused(pid):
    """The process then finds at once all that was sent to it meanwhile."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Daemon:
    """Starts at once. A `backend` of None leaves the choice to the flags or the config file.

    `faulty` is a dict that steers the faulty backend.
    """

    def __init__(self, backend, flags=(), *, faulty=None, env=None, socket=None, prefix=None):
        # Not pytest's directory, whose name can be too long for a socket.
        self.directory = Path(tempfile.mkdtemp(prefix="fftd-", dir="/tmp"))
        self.socket = Path(socket or self.directory / "s")
        self.client_env = {"FFTD_ADDRESS": str(self.socket)}
        self.pid = None
        self._exit_expected = False
        self._clients = []
        command = shlex.split(os.environ.get("FFTD_TEST_WRAPPER", ""))
        command += [(prefix or tree.PREFIX) / "bin/fftd", "--socket", self.socket]
        if backend:
            command += ["--backend", tree.module(backend) if backend == "faulty" else backend]
        if "--config" not in flags:
            # Ignores the machine's own file, and leaves room for other daemons on the GPU.
            command += ["--config", os.devnull]
            command += [] if "--memory-budget" in flags else ["--memory-budget", "6G"]
        steering = ",".join(f"{key}={value}" for key, value in (faulty or {}).items())
        if "lose_length" in steering:
            env = UNJOINED | (env or {})
        with (self.directory / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in (*command, *flags)],
                env={**os.environ, "FFTD_FAULTY": steering, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def log(self):
        return (self.directory / "log").read_text(errors="replace")

    def wait_ready(self):
        deadline = time.monotonic() + tree.PATIENCE_S
        while self.pid is None:
            assert self.process.poll() is None, f"fftd did not start:\n{self.log()}"
            assert time.monotonic() < deadline, f"fftd never listened:\n{self.log()}"
            try:
                self.pid = self.status()["pid"]
            except (FileNotFoundError, ConnectionError, EOFError):
                time.sleep(0.005)
        return self

    def connect(self, kind=Client):
        """A client that is closed at the end of the test, at the latest."""
        self._clients.append(kind(self.socket))
        return self._clients[-1]

    def connect_as(self, uid, gid=None, groups=()):
        """Needs root. The kernel records the effective ids and groups at the time of connecting."""
        self.directory.chmod(0o755)
        self.socket.chmod(0o777)
        own_gid, own_groups = os.getegid(), os.getgroups()
        try:
            os.setgroups(groups)
            os.setegid(gid or uid)
            os.seteuid(uid)
            return self.connect()
        finally:
            os.seteuid(0)
            os.setegid(own_gid)
            os.setgroups(own_groups)

    def status(self):
        with Client(self.socket) as client:
            return client.status()

    def wait_unused(self):
        """Waits until nothing is held but the connection that asks."""

        def held():
            return {key: value for key, value in self.status()["usage"].items() if value}

        wait_until(held, {"connections": 1})

    def wait_asleep(self):
        """Waits until the process takes no CPU time, which one that spins never does."""

        def ticks():
            return Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]

        def rests():
            before = ticks()
            time.sleep(0.1)
            return ticks() == before

        wait_until(rests)

    def descriptors(self):
        """What each open descriptor names, in sorted order."""
        names = []
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                names.append(str(link.readlink()))
        return sorted(names)

    def client_memory(self):
        """The mappings and descriptors that the process has of the tests' memfds."""
        mappings = Path(f"/proc/{self.pid}/maps").read_text().splitlines()
        return [line for line in mappings + self.descriptors() if f"memfd:{memory.NAME}" in line]

    def signal(self, number):
        """Goes to fftd itself, and not to a wrapper around it."""
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid or self.process.pid, number)

    def wait_exit(self):
        """Returns the exit status, which is then the caller's to judge."""
        status = self.process.wait(tree.PATIENCE_S)
        self._exit_expected = True
        return status

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait_exit()

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait_exit()

    def close_clients(self):
        while self._clients:
            self._clients.pop().close()

    def is_healthy(self):
        return self.process.poll() is None and not SANITIZER_REPORT.search(self.log())

    def finish(self):
        """Stops the daemon, and asserts that it ended well and that no sanitizer spoke."""
        self.close_clients()
        try:
            status = 0 if self._exit_expected else self.stop()
        except subprocess.TimeoutExpired:
            self.kill()
            status = "SIGKILL, since it ignored SIGTERM"
        log = self.log()
        if kept := os.environ.get("FFTD_TEST_LOGS"):
            Path(kept).mkdir(parents=True, exist_ok=True)
            Path(kept, f"{self.directory.name}.log").write_text(log)
        shutil.rmtree(self.directory)
        assert status == 0, f"fftd ended with {status}:\n{log[-8000:]}"
        report = SANITIZER_REPORT.search(log)
        assert not report, log[max(0, report.start() - 4000) :][:12000]
