"""FFTs and signal chains on the GPU, through the fftd daemon."""

# Names load on first use. The launcher imports this package before the script runs, when NumPy
# must not be loaded yet: the script may still set the variables that NumPy reads.
import importlib

TYPE_CHECKING = False

__all__ = [
    "Client",
    "DeviceArray",
    "Error",
    "GapError",
    "InvalidError",
    "Lost",
    "Replace",
    "Resident",
    "StreamResult",
    "UnreachableError",
    "default_client",
    "empty",
    "fft",
    "numpy_fft",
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

_SUBMODULES = ("dask", "fft", "numpy_fft", "scipy_backend", "signal")
_HOMES = {
    "Client": "_client",
    "DeviceArray": "_device.array",
    "Resident": "_plans",
    "StreamResult": "_stream",
    "private_daemon": "_daemon",
    "repeat": "_device.repeat",
    **dict.fromkeys(("Error", "GapError", "InvalidError", "UnreachableError"), "_errors"),
    **dict.fromkeys(("Lost", "Replace"), "_pieces"),
}

if TYPE_CHECKING:
    from . import dask as dask  # not in __all__, since it needs an extra
    from . import fft, numpy_fft, scipy_backend, signal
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
    from ._pieces import Lost, Replace
    from ._plans import Resident
    from ._stream import StreamResult

    __version__: str
else:

    def __getattr__(name: str) -> object:
        def load(module: str) -> object:
            return importlib.import_module(f"{__name__}.{module}")

        if name in _SUBMODULES:
            return load(name)
        if name == "__version__":
            return load("_native").lib.fftd_version().decode()
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(load(_HOMES.get(name, "_default")), name))

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("_"))]


del TYPE_CHECKING
