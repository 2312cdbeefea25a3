"""FFTs and signal chains on the GPU, through the fftd daemon."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._client import Client
from ._daemon import private_daemon
from ._default import (
    default_client,
    empty,
    resident,
    run,
    run_async,
    status,
    stream,
    submit,
    to_device,
    using,
    zeros,
)
from ._device.array import DeviceArray
from ._device.repeat import repeat
from ._errors import Error, GapError, InvalidError, UnreachableError
from ._native import lib as _lib
from ._plans import Resident
from ._stream import Lost, StreamResult

__version__: str = _lib.fftd_version().decode()
__all__ = [
    "Client",
    "DeviceArray",
    "Error",
    "GapError",
    "InvalidError",
    "Lost",
    "Resident",
    "StreamResult",
    "UnreachableError",
    "default_client",
    "empty",
    "fft",
    "private_daemon",
    "repeat",
    "resident",
    "run",
    "run_async",
    "scipy_backend",
    "signal",
    "status",
    "stream",
    "submit",
    "to_device",
    "using",
    "zeros",
]

if TYPE_CHECKING:
    from . import dask as dask  # not in __all__, since it needs an extra
    from . import fft, scipy_backend, signal
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("dask", "fft", "scipy_backend", "signal"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
