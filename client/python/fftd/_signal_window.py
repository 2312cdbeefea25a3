"""SciPy's ways to give a window, as keys of a spec."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._signal_samples import check_supported
from ._spec import Array, float_type, on_host

Window = str | tuple[Any, ...] | ArrayLike
Name = tuple[Any, ...]  # a name, then its parameters

# The daemon's own windows, which need neither SciPy nor an upload.
PLAIN = (
    "boxcar",
    "hann",
    "hamming",
    "blackman",
    "blackmanharris",
    "nuttall",
    "flattop",
    "bartlett",
)
LARGEST_PARAMETER = {"tukey": 1, "kaiser": 700}

# The symmetric windows that NumPy has, which spare the import of SciPy.
_NUMPYS: dict[str, Callable[..., Array]] = {
    "boxcar": np.ones,
    "hann": np.hanning,
    "hamming": np.hamming,
    "blackman": np.blackman,
    "bartlett": np.bartlett,
    "kaiser": np.kaiser,
}


def read_window(window: Window) -> Name | Array:
    if isinstance(window, str):
        return (window,)
    if isinstance(window, tuple):
        if not (window and isinstance(window[0], str)):
            raise ValueError("a window given as a tuple must start with a name")
        return window
    weights = on_host(window)
    if weights.ndim != 1:
        raise ValueError("window must be 1-D")
    check_supported("window", weights.dtype)
    if weights.dtype.kind == "c":
        raise NotImplementedError("window: fftd takes only real windows")
    return weights


def weights_of(window: Name | Array, size: int, is_symmetric: bool = False) -> Array:
    """In double precision. A name's suffix overrides `is_symmetric`."""
    if not isinstance(window, tuple):
        return window.astype(float)
    name, *parameters = window
    # Older versions of SciPy do not know the suffixes.
    base = name.removesuffix("_symmetric").removesuffix("_periodic")
    is_symmetric = is_symmetric if base == name else name.endswith("_symmetric")
    if base in _NUMPYS and len(parameters) == (base == "kaiser") and size > 1:
        return _NUMPYS[base](size + (not is_symmetric), *parameters)[:size]
    try:
        from scipy.signal import get_window
    except ImportError as error:
        raise ImportError(f"the window {name!r} needs SciPy; or pass its weights") from error
    described = (base, *parameters) if parameters else base
    return np.asarray(get_window(described, size, not is_symmetric), float)


def window_keys(window: Name | Array, size: int, scaling: str, is_double: bool) -> dict[str, Any]:
    """The window, divided by its sum for `spectrum` or by its norm for `density`."""
    if isinstance(window, tuple):
        name, *parameters = window
        name = name.removesuffix("_periodic")
        if name in PLAIN and not parameters:
            return {"window": name, "norm": scaling}
        if len(parameters) == 1 and isinstance(parameters[0], Real):
            parameter = float(parameters[0])
            if 0 < parameter <= LARGEST_PARAMETER.get(name, 0):
                return {"window": name, "window_parameter": parameter, "norm": scaling}
    weights = weights_of(window, size)
    weights /= np.sqrt(np.square(weights).sum()) if scaling == "density" else abs(weights.sum())
    return {"window": weights.astype(float_type(is_double, False))}
