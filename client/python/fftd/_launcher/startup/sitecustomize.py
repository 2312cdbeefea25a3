"""Runs first in every Python under the launcher, then gives way to the real sitecustomize.

Any Python that the program starts finds this file, so it keeps to syntax that old ones know.
"""

import os
import sys


def _install(package: str) -> None:
    # By its place, since the program's path need not lead to it.
    if "fftd" not in sys.modules:
        from importlib import util

        spec = util.spec_from_file_location("fftd", os.path.join(package, "__init__.py"))
        assert spec and spec.loader
        sys.modules["fftd"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["fftd"])

    from fftd import _launcher

    _launcher.install()


_here = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != _here]
sys.path_importer_cache.pop(_here, None)
# Another installation of Python may have a NumPy that this package cannot serve.
if os.environ.get("FFTD_LAUNCHER") == format(sys.hexversion, "x") + ":" + sys.prefix:
    _install(os.path.dirname(os.path.dirname(_here)))

# If there is no other, the ImportError tells `site` just that.
del sys.modules[__name__]
__import__(__name__)
