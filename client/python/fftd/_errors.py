"""The package's exceptions, and their making from libfftd's codes."""

from . import _native
from ._native import lib

HOW_TO_START = (
    "Start a daemon with `fftd &` or `sudo systemctl start fftd`, set FFTD_ADDRESS to a running "
    "one, or use `with fftd.private_daemon():`."
)


class Error(RuntimeError):
    """A failure of the daemon or the library. `code` is its name, such as "too_large"."""

    __module__ = "fftd"

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


class InvalidError(Error, ValueError):
    """A bad argument, which the message names."""

    __module__ = "fftd"

    def __init__(self, message: str) -> None:
        super().__init__(message, "invalid")


# Dask unpickles an exception through its first base's __new__, which must be that of an OSError.
class UnreachableError(ConnectionError, Error):
    """No daemon answers at the address."""

    __module__ = "fftd"

    def __init__(self, message: str) -> None:
        Error.__init__(self, message, "unreachable")


class GapError(Error):
    """A stream lost its daemon: the `count` samples from index `first` get no result."""

    __module__ = "fftd"

    def __init__(self, message: str, first: int = 0, count: int = 0) -> None:
        super().__init__(message, "gap")
        self.first, self.count = first, count


def latest_error(code: int) -> Error:
    """The exception for a call that has just returned `code` on this thread."""
    message = lib.fftd_last_error().decode(errors="replace")
    if code == _native.INVALID:
        return InvalidError(message)
    if code == _native.UNREACHABLE:
        return UnreachableError(f"{message}. {HOW_TO_START}")
    return Error(message, lib.fftd_error_name(code).decode())


def check(code: int) -> None:
    if code:
        raise latest_error(code)
