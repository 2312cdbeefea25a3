"""Puts stand-ins into NumPy and SciPy when a program imports them, and imports neither itself."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_HERE = os.path.dirname(__file__)
_STARTUP = os.path.join(_HERE, "startup")
_SERVED = ("numpy.fft", "scipy.fft", "scipy.signal")


def environment() -> dict[str, str]:
    """With it, every interpreter runs startup/sitecustomize.py, and so do its workers."""
    given = os.environ.get("PYTHONPATH")
    paths = [path for path in given.split(os.pathsep) if path != _STARTUP] if given else []
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([_STARTUP, *paths]),
        "FFTD_LAUNCHER": f"{sys.hexversion:x}:{sys.prefix}",
    }


def _patch(module: ModuleType) -> None:
    try:
        from .._offload import rule
        from . import patches

        rule.mode()
    except (ImportError, ValueError) as error:  # the program has changed a variable of fftd's
        print(f"fftd: warning: {module.__name__} stays on the CPU: {error}", file=sys.stderr)
    else:
        patches.apply(module)


class _PatchingLoader:
    """Holds the real loader's place until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _patch(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "fftd_programs":  # beside this package, to which the path need not lead
            return PathFinder.find_spec(name, [os.path.dirname(os.path.dirname(_HERE))])
        if name not in _SERVED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec and spec.loader:
                spec.loader = _PatchingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in _SERVED:
        if module := sys.modules.get(name):  # a .pth file has imported it
            _patch(module)
