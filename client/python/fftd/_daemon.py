"""A daemon of the program's own."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from ._client import Client
from ._default import using
from ._errors import Error, UnreachableError

_START_S = 120.0
_LONGEST_FOLDER = 80  # a socket's path has at most 107 bytes
_LOG_TAIL = 2000
_KEEPER = str(Path(__file__).with_name("_keeper.py"))


def _find_program(program: str | os.PathLike[str] | None) -> str:
    wanted = os.fspath(program or os.environ.get("FFTD_PROGRAM") or "fftd")
    found = shutil.which(wanted)
    if not found:
        raise UnreachableError(
            f"cannot start a daemon: found no program {wanted!r}. This package holds only the "
            "client: install fftd, and put it on PATH or name it in FFTD_PROGRAM."
        )
    return found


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
    defaults to $FFTD_PROGRAM, else the `fftd` on PATH.
    """
    if "socket" in settings:
        raise TypeError("socket: a private daemon has one of its own; see the client's address")
    flags = _flags({"config": os.devnull, "backend": backend, **settings})
    command = [_find_program(program), *flags]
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
