"""What pip installs beside the package `fftd`: the daemon, fftctl and libfftd, in bin and lib here.

It is a package of its own so that the commands start without importing NumPy.
"""

import os
import signal
import sys
from collections.abc import Mapping

PREFIX = os.path.dirname(os.path.abspath(__file__))
DAEMON = os.path.join(PREFIX, "bin/fftd")


def has_cuda() -> bool:
    """The wheel fftd-cuda adds its backend to this tree."""
    return os.path.exists(os.path.join(PREFIX, "lib/fftd/cuda.so"))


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
    program = os.path.join(PREFIX, "bin", name)
    if not os.path.exists(program):
        sys.exit(f"{name}: only the client was installed, with FFTD_LIBRARY_ONLY")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [name, *sys.argv[1:]], environment)


def fftd() -> None:
    _become("fftd", daemon_environment(_given_environment()))


def fftctl() -> None:
    _become("fftctl", _given_environment())
