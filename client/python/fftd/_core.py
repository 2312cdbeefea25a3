"""Puts the compiled extension in this module's place. _core.pyi describes it.

It is loaded after libfftd, so that it binds to the very library that the package has chosen.
"""

import importlib.util
import sys

from . import _native


def _load() -> None:
    spec = importlib.util.spec_from_file_location(__name__, _native.extension_path())
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[__name__] = module


_load()
