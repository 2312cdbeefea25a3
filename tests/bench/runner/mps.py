"""NVIDIA's Multi-Process Service, private to a `with` block. It changes no setting of the GPU."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.process import BenchError

CONTROL = "nvidia-cuda-mps-control"


@dataclass(frozen=True)
class Mps:
    folder: Path
    timeout_s: int

    @property
    def client_env(self) -> dict[str, str]:
        """Only processes that are given this find the service."""
        folder = str(self.folder)
        return {"CUDA_MPS_PIPE_DIRECTORY": folder, "CUDA_MPS_LOG_DIRECTORY": folder}

    def ask(self, command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [CONTROL],
            env={**os.environ, **self.client_env},
            input=command + "\n",
            capture_output=True,
            text=True,
            timeout=self.timeout_s,
            check=False,
        )

    def require_server(self) -> None:
        """The first client starts it. One that misses the service runs without it, in silence."""
        if not self.ask("get_server_list").stdout.strip().isdigit():
            raise BenchError("no process reached MPS")


def is_installed() -> bool:
    return shutil.which(CONTROL) is not None


@contextlib.contextmanager
def private_mps(timeout_s: int) -> Iterator[Mps]:
    # Not $TMPDIR, whose name can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="fftd-mps-", dir="/tmp") as folder:
        mps = Mps(Path(folder), timeout_s)
        with subprocess.Popen(
            [CONTROL, "-f"],
            env={**os.environ, **mps.client_env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                deadline = time.monotonic() + timeout_s
                while mps.ask("get_server_list").returncode != 0:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise BenchError(f"{CONTROL} did not start")
                    time.sleep(0.02)
                yield mps
            finally:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    mps.ask("quit")
                    process.wait(timeout_s)
                process.kill()
