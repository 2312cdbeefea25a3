"""upfirdn and resample_poly."""

import functools
import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._signal_polyphase import Polyphase
from ._signal_samples import Samples, check_choice, needs_double, read_axis, read_samples
from ._signal_window import Name, Window, read_window, weights_of
from ._spec import Array, OnDevice, float_type, on_host

# Each extension as numpy.pad makes it, or as the start for it.
_EXTENSIONS: dict[str, dict[str, Any]] = {
    **{mode: {"mode": mode} for mode in ("constant", "symmetric", "reflect", "edge", "wrap")},
    "antisymmetric": {"mode": "symmetric"},
    "antireflect": {"mode": "reflect", "reflect_type": "odd"},
    "smooth": {"mode": "edge"},
    "line": {"mode": "edge"},
}
_BACKGROUNDS: dict[str, Any] = {
    "mean": np.mean,
    "median": np.median,
    "minimum": np.min,
    "maximum": np.max,
}
# SciPy's low-pass filter has so many zero crossings on each side.
_CROSSINGS = 10
_MOST_KEPT_TAPS = 1 << 20


def _extended(rows: Array, width: int, mode: str, cval: Any) -> Array:
    """With `width` more samples at each end of axis 1."""
    options = _EXTENSIONS[mode] | ({"constant_values": cval} if mode == "constant" else {})
    result: Array = np.pad(rows, ((0, 0), (width, width), (0, 0)), **options)
    length, steps = rows.shape[1], np.arange(1, width + 1)[:, np.newaxis]
    earlier, later = result[:, width - 1 :: -1], result[:, width + length :]  # both run outwards
    if mode == "antisymmetric":
        signs = np.where((steps - 1) // length % 2, 1, -1)
        earlier *= signs
        later *= signs
    elif mode == "smooth" and length > 1:
        earlier += steps * (rows[:, :1] - rows[:, 1:2])
        later += steps * (rows[:, -1:] - rows[:, -2:-1])
    elif mode == "line" and length > 1:
        slope = (rows[:, -1:] - rows[:, :1]) / (length - 1)
        earlier -= steps * slope
        later += steps * slope
    return result


def _resample(
    x: Samples, axis: int, plan: Polyphase, mode: str = "constant", cval: Any = 0
) -> Array:
    is_double = needs_double(np.result_type(x.dtype, plan.taps.dtype, np.float32))
    dtype = float_type(is_double, x.is_complex or plan.taps.dtype.kind == "c")
    shape = (*x.shape[:axis], plan.outputs, *x.shape[axis + 1 :])
    if x.raw.size == 0:
        return np.zeros(shape, dtype)
    rows = x.around(axis)
    if mode != "constant" or cval != 0:
        if isinstance(x.raw, OnDevice):
            raise TypeError("an extension other than zeros is not supported for device arrays")
        width = len(plan.taps) // plan.up + 1
        values = rows.values().astype(float_type(is_double, x.is_complex), copy=False)
        rows = Samples(_extended(values, width, mode, cval))
        plan = plan._replace(start=plan.start + width * plan.up)
    taps = plan.taps.astype(float_type(is_double, plan.taps.dtype.kind == "c"), copy=False)
    return plan._replace(taps=taps).run(rows, is_double).reshape(shape)


def _read_taps(name: str, given: ArrayLike) -> Array:
    taps = on_host(read_samples(name, given, False, None, 1.0).raw)
    if taps.ndim != 1 or taps.size == 0:
        raise ValueError(f"{name} must be 1-D with non-zero length, but its shape is {taps.shape}")
    return taps


def plan_upfirdn(h: ArrayLike, length: int, up: int, down: int) -> Polyphase:
    taps, up, down = _read_taps("h", h), int(up), int(down)
    if up < 1 or down < 1:
        raise ValueError(f"Both up and down must be >= 1, not {up} and {down}")
    outputs = ((length - 1) * up + len(taps) - 1) // down + 1
    factor = math.gcd(up, down)  # only every so many taps ever meet a sample
    return Polyphase(taps[::factor], up // factor, down // factor, 0, outputs)


def upfirdn(
    h: ArrayLike,
    x: ArrayLike,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: float = 0,
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """Upsamples `x`, filters it by `h` and downsamples it: `scipy.signal.upfirdn`."""
    samples = read_samples("x", x, iq, offset, gain)
    axis = read_axis(axis, len(samples.shape))
    mode = mode.lower() if isinstance(mode, str) else mode
    check_choice("mode", mode, *_EXTENSIONS)
    return _resample(samples, axis, plan_upfirdn(h, samples.shape[axis], up, down), mode, cval)


def _low_pass(rate: int, window: Name) -> Array:
    """Passes 1 / `rate` of the band, with a gain of 1 at DC."""
    places = np.arange(-_CROSSINGS * rate, _CROSSINGS * rate + 1)
    taps = np.sinc(places / rate) * weights_of(window, len(places), is_symmetric=True)
    return np.asarray(taps / taps.sum())


_kept_low_pass = functools.lru_cache(8)(_low_pass)


def _design(window: Window | float, rate: int, dtype: np.dtype[Any]) -> Array:
    if isinstance(window, list | np.ndarray | OnDevice):
        return _read_taps("window", window)
    name = read_window(("kaiser", window) if isinstance(window, Real) else window)
    if not isinstance(name, tuple):
        raise ValueError(f"window must be a name, a tuple, a number or the taps, not {window!r}")
    is_plain = all(isinstance(each, str | Real) for each in name)
    is_kept = is_plain and 2 * _CROSSINGS * rate < _MOST_KEPT_TAPS
    taps = (_kept_low_pass if is_kept else _low_pass)(rate, name)
    return taps.astype(np.finfo(dtype).dtype) if dtype.kind in "fc" else taps


def read_ratio(up: int, down: int) -> tuple[int, int]:
    """In lowest terms."""
    for name, value in (("up", up), ("down", down)):
        if value != int(value):
            raise ValueError(f"{name} must be an integer, not {value}")
    if up < 1 or down < 1:
        raise ValueError(f"up and down must be >= 1, not {up} and {down}")
    factor = math.gcd(int(up), int(down))
    return int(up) // factor, int(down) // factor


def plan_resampling(x: Samples, axis: int, up: int, down: int, window: Window | float) -> Polyphase:
    taps = _design(window, max(up, down), x.dtype)
    scaled = (taps * up).astype(taps.dtype, copy=False)
    return Polyphase(scaled, up, down, (len(taps) - 1) // 2, -(-x.shape[axis] * up // down))


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: Window | float = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
    *,
    iq: bool = False,
    offset: float | None = None,
    gain: float = 1.0,
) -> Array:
    """Changes the rate by `up / down`, with no delay: `scipy.signal.resample_poly`."""
    samples = read_samples("x", x, iq, offset, gain)
    up, down = read_ratio(up, down)
    check_choice("padtype", padtype, *_BACKGROUNDS, *_EXTENSIONS)
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval has no effect when padtype is {padtype!r}")
    if up == down:
        return samples.raw.copy() if samples.is_plain else samples.values()
    axis = read_axis(axis, len(samples.shape))
    plan = plan_resampling(samples, axis, up, down, window)
    if padtype in _EXTENSIONS:
        return _resample(samples, axis, plan, padtype, cval or 0)
    values = samples.raw if samples.is_plain else samples.values()
    background = _BACKGROUNDS[padtype](values, axis=axis, keepdims=True)
    if values.dtype.kind in "biu":  # whose differences could wrap
        values = values.astype(np.result_type(values.dtype, plan.taps.dtype, np.float32))
    result = _resample(Samples(values - background), axis, plan)
    result += background
    return result
