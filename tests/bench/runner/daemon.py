"""A private daemon, for the length of a `with` block."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.process import BenchError, Json, describe_exit, run_program

LOG_TAIL_CHARACTERS = 2000


@dataclass
class Daemon:
    prefix: Path
    socket: Path
    log: Path
    timeout_s: int
    flags: Sequence[str]
    env: Mapping[str, str]
    process: subprocess.Popen[bytes] = field(init=False)

    def __post_init__(self) -> None:
        self._spawn()

    @property
    def client_env(self) -> dict[str, str]:
        return {"FFTD_ADDRESS": str(self.socket)}

    def tcp_address(self) -> str:
        found = re.search(r"listening on (tcp://\S+)", self.log.read_text(errors="replace"))
        if not found:
            raise BenchError("the log names no TCP address: it needs log_level info or debug")
        return found[1]

    def status(self) -> Json:
        fftctl = self.prefix / "bin/fftctl"
        return run_program(fftctl, ["status", "--json"], self.client_env, self.timeout_s)

    def wait_ready(self) -> None:
        deadline = time.monotonic() + self.timeout_s
        while self.process.poll() is None:
            try:
                self.status()
                return
            except BenchError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        raise BenchError("fftd did not start")

    def kill_and_restart(self) -> None:
        self.process.kill()
        if self.process.wait() != -signal.SIGKILL:
            raise BenchError("fftd ended before it was killed")
        self._spawn()
        self.wait_ready()

    def _spawn(self) -> None:
        program = self.prefix / "bin/fftd"
        with self.log.open("ab") as stream:
            self.process = subprocess.Popen(
                [program, "--config", os.devnull, "--socket", self.socket, *self.flags],
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
            )


def _stop(process: subprocess.Popen[bytes], timeout_s: int) -> None:
    process.terminate()
    try:
        process.wait(timeout_s)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextlib.contextmanager
def private_daemon(
    prefix: Path, flags: Sequence[str], env: Mapping[str, str], timeout_s: int
) -> Iterator[Daemon]:
    """A failure in the block gains the end of the daemon's log. A bad exit is a failure too."""
    # Not $TMPDIR, whose name can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="fftd-bench-", dir="/tmp") as folder:
        log = Path(folder, "log")
        daemon = Daemon(prefix, Path(folder, "socket"), log, timeout_s, flags, env)
        problems = []
        try:
            daemon.wait_ready()
            yield daemon
        except BenchError as error:
            problems.append(str(error))
        finally:
            _stop(daemon.process, timeout_s)
        if status := daemon.process.returncode:
            problems.append(f"fftd ended with {describe_exit(status)}")
        if problems:
            tail = log.read_text(errors="replace")[-LOG_TAIL_CHARACTERS:].rstrip()
            raise BenchError("\n".join([*problems, "The log of fftd:", tail]))
