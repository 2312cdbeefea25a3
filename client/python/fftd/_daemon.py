"""A daemon of the program's own."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import fftd_programs

from ._client import Client
from ._default import using
from ._errors import Error, UnreachableError

_START_S = 120.0
_LONGEST_FOLDER = 80  # a socket's path has at most 107 bytes
_LOG_TAIL = 2000
_KEEPER = str(Path(__file__).with_name("_keeper.py"))


def _default_program() -> str:
    """Pip's daemon without its CUDA backend must not hide one that the system has."""
    if not fftd_programs.has_cuda() and (other := fftd_programs.find_other("fftd")):
        return other
    return fftd_programs.DAEMON if os.path.exists(fftd_programs.DAEMON) else "fftd"


def _find_program(program: str | os.PathLike[str] | None) -> str:
    wanted = os.fspath(program or os.environ.get("FFTD_PROGRAM") or _default_program())
    found = shutil.which(wanted)
    if not found:
        raise UnreachableError(
            f"cannot start a daemon: found no program {wanted!r}. Install fftd, and put it on PATH "
            "or name it in FFTD_PROGRAM."
        )
    return found


def _choose_backend(backend: str, program: str) -> str:
    """On a machine with a GPU, the daemon's own "auto" insists on CUDA."""
    if backend != "auto" or program != fftd_programs.DAEMON or fftd_programs.has_cuda():
        return backend
    if any(Path("/dev").glob("nvidia[0-9]*")):
        advice = "the private daemon runs on the CPU: install the wheel fftd-cuda to use the GPU"
        warnings.warn(advice, RuntimeWarning, stacklevel=4)
    return "cpu"


def _flags(settings: Mapping[str, object]) -> list[str]:
    return [
        f"--{key.replace('_', '-')}={value}"
        for key, given in settings.items()
        for value in (given if key == "plan" and isinstance(given, list | tuple) else [given])
    ]


def _connect(keeper: "subprocess.Popen[bytes]", folder: Path) -> Client:
    give_up = time.monotonic() + _START_S
    while keeper.poll() is None and time.monotonic() < give_up:
        with contextlib.suppress(Error):
            return Client(folder / "socket", reconnect=0)
        time.sleep(0.005)
    log = (folder / "log").read_text(errors="replace")[-_LOG_TAIL:].strip()
    raise Error(f"the private daemon did not start: {log or 'it said nothing'}")


@contextlib.contextmanager
def _advertised(folder: Path) -> Iterator[None]:
    """For the programs that start meanwhile, such as spawned workers."""
    before = os.environ.get("FFTD_ADDRESS")
    os.environ["FFTD_ADDRESS"] = str(folder / "socket")
    try:
        yield
    finally:
        os.environ.pop("FFTD_ADDRESS", None)
        if before is not None:
            os.environ["FFTD_ADDRESS"] = before


@contextlib.contextmanager
def private_daemon(
    backend: str = "auto", *, program: str | os.PathLike[str] | None = None, **settings: object
) -> Iterator[Client]:
    """Starts a daemon, makes its client the default inside the block, and then stops it.

    `settings` are keys of the daemon's configuration, such as memory_budget="2G". `program`
    defaults to $FFTD_PROGRAM, else the `fftd` on PATH or the one that pip installed.
    """
    if "socket" in settings:
        raise TypeError("socket: a private daemon has one of its own; see the client's address")
    found = _find_program(program)
    flags = _flags({"config": os.devnull, "backend": _choose_backend(backend, found), **settings})
    command = [found, *flags]
    is_bundled = found == fftd_programs.DAEMON
    parent = None if len(os.fsencode(tempfile.gettempdir())) < _LONGEST_FOLDER else "/tmp"
    folder = Path(tempfile.mkdtemp(prefix="fftd-", dir=parent))
    owner, keeper = os.getpid(), None
    try:
        with (folder / "log").open("wb") as log:
            # In a session of its own, which Ctrl-C at the terminal does not reach.
            keeper = subprocess.Popen(
                [sys.executable, "-IS", _KEEPER, str(owner), folder, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=fftd_programs.daemon_environment(os.environ) if is_bundled else None,
                start_new_session=True,
            )
        with _connect(keeper, folder) as client, using(client), _advertised(folder):
            yield client
    finally:
        if os.getpid() == owner:
            if keeper:
                keeper.terminate()
                keeper.wait()
            shutil.rmtree(folder, ignore_errors=True)
