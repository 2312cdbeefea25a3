#!/bin/sh
# Installs a wheel, with only what it depends on, outside the checkout and runs it on a daemon.
set -eu

[ $# -eq 2 ] || { echo "usage: $0 WHEEL BUILD_OR_INSTALL_TREE" >&2 && exit 2; }
wheel=$(readlink -f "$1")
tree=$(readlink -f "$2")
case $wheel in
*-py3-none-manylinux*.whl) ;;
*) echo "$wheel is not a manylinux wheel for any Python 3" >&2 && exit 1 ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH FFTD_LIBRARY FFTD_ADDRESS LD_LIBRARY_PATH
python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check --no-compile "$wheel"

FFTD_PROGRAM=$tree/bin/fftd venv/bin/python -W error - <<'PYTHON'
import importlib.metadata
import sys
from pathlib import Path

import numpy as np

import fftd

package = Path(fftd.__file__).resolve().parent
assert package.is_relative_to(Path(sys.prefix).resolve()), package
assert (package / "py.typed").exists()
assert str(package / "lib/libfftd.so.0") in Path("/proc/self/maps").read_text()
assert fftd.__version__ == importlib.metadata.version("fftd")

x = np.random.default_rng(1).standard_normal((512, 1024))
with fftd.private_daemon("cpu"):
    np.testing.assert_allclose(fftd.run(x, "rfft"), np.fft.rfft(x), atol=1e-9)
    np.testing.assert_allclose(fftd.fft.rfft2(x), np.fft.rfft2(x), atol=1e-9)
    smoothed = fftd.signal.fftconvolve(x[0], x[1, :9])
    np.testing.assert_allclose(smoothed, np.convolve(x[0], x[1, :9]), atol=1e-9)
print(f"the wheel of fftd {fftd.__version__} works with NumPy {np.__version__}")
PYTHON
