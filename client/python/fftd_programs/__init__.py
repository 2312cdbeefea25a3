"""What pip installs beside the package `fftd`: the daemon, fftctl and libfftd, in bin and lib here.

It is a package of its own so that the commands start without importing NumPy.
"""

import contextlib
import os
import signal
import sys
from collections.abc import Mapping

PREFIX = os.path.dirname(os.path.abspath(__file__))
DAEMON = os.path.join(PREFIX, "bin/fftd")


def has_cuda() -> bool:
    """The wheel fftd-cuda adds its backend to this tree."""
    return os.path.exists(os.path.join(PREFIX, "lib/fftd/cuda.so"))


def find_other(name: str) -> str | None:
    """The first program of this name on PATH that is not a command of this package's."""
    for folder in os.get_exec_path():
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(path, os.X_OK) and not _is_own_command(path):
            return path
    return None


def _is_own_command(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return b"from fftd_programs import" in file.read(1024)
    return False


def daemon_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Shows the loader where NVIDIA's wheels keep their libraries.

    A relative RUNPATH would miss wheels in another site folder. It would also fail in the compiler
    helper, which loads the backend through a descriptor.
    """
    folders = [os.path.join(site, "nvidia/cu13/lib") for site in sys.path if os.path.isabs(site)]
    found = list(filter(os.path.isdir, folders)) if has_cuda() else []
    if not found:
        return dict(environment)
    path = os.pathsep.join(filter(None, [*found, environment.get("LD_LIBRARY_PATH")]))
    return {**environment, "LD_LIBRARY_PATH": path}


def _given_environment() -> dict[str, str]:
    """Python adds LC_CTYPE to its own in the C locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.find("=") > 0)


def _become(name: str, environment: Mapping[str, str]) -> None:
    own = os.path.join(PREFIX, "bin", name)
    program = own if os.path.exists(own) else find_other(name)
    if not program:
        sys.exit(f"{name}: only the client was installed, with FFTD_LIBRARY_ONLY")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [name, *sys.argv[1:]], environment)


def fftd() -> None:
    _become("fftd", daemon_environment(_given_environment()))


def fftctl() -> None:
    _become("fftctl", _given_environment())
