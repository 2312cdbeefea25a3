"""Runs served calls on the daemon. Results own their memory, as NumPy's and SciPy's do.

That also lets NumPy reuse a temporary result, as in `convolve(x, kernel) + 1`.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _default, _spec  # noqa: F401  (all that a job needs, loaded at once)
from .._fft_arguments import Lengths
from .._fft_jobs import _OPPOSITE_NORM, result_shape
from .._native import MAX_AXES
from .._signal_samples import runner
from .._spec import Array, float_type
from .transforms import Transform
from .work import Run

# These do not change the result's shape, and a window may be an array.
_WINDOW_KEYS = ("window", "window_parameter", "norm")


def _run_axes(run: Run, kind: str, x: Array, lengths: Lengths, out: Array | None = None) -> Array:
    """A job takes three axes. Only the first can take real samples, and only the last give them."""
    if len(lengths) <= MAX_AXES:
        result: Array = run(x, kind, out=out, axes=[*lengths], lengths=[*lengths.values()])
        return result
    pairs = list(lengths.items())
    leading, last = dict(pairs[:-MAX_AXES]), dict(pairs[-MAX_AXES:])
    if kind == "irfft":
        return _run_axes(run, kind, _run_axes(run, "ifft", x, leading), last, out)
    partly = _run_axes(run, kind, x, last)
    return _run_axes(run, "fft" if kind == "rfft" else kind, partly, leading, out)


def _fits(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    if type(out) not in (np.ndarray, np.memmap) or out.shape != shape:
        return False
    return bool(out.flags.writeable and np.can_cast(dtype, out.dtype, "same_kind"))


def run_transform(run: Run, transform: Transform, x: Array, out: Array | None) -> Array | None:
    """Gives None if `out` does not fit or the result is not finite. `x` is then unchanged."""
    kind, lengths, keys, is_double, keeps_order = transform
    x, dtype = np.asarray(x), transform.dtype
    shape = result_shape(kind, x.shape, lengths)
    if out is not None and not _fits(out, shape, dtype):
        return None
    # Only where the job stays the same, so that `out` changes no bit of the result.
    is_direct = out is not None and out.dtype == dtype and out.flags.carray and x.flags.c_contiguous
    if is_direct and not np.may_share_memory(out, x):
        result = np.asarray(out)
    else:
        result = np.empty_like(x, dtype, "K" if keeps_order else "C", shape=shape)

    x = x[tuple(slice(lengths.get(axis)) for axis in range(x.ndim))]
    # A Hermitian transform is the opposite real one, with its complex side conjugated.
    if kind in ("hfft", "ihfft"):
        x, keys = x.conj(), {"norm": _OPPOSITE_NORM[keys["norm"]]}

    def run_job(x: Array, kind: str, **more: Any) -> Any:
        return run(x, kind, as_dtype=float_type(is_double, x.dtype.kind == "c"), **keys, **more)

    # With the axes in the result's order in memory, a transposed array needs no copy.
    order = sorted(range(x.ndim), key=lambda axis: -abs(result.strides[axis]))
    _run_axes(
        run_job,
        {"hfft": "irfft", "ihfft": "rfft"}.get(kind, kind),
        x.transpose(order),
        {order.index(axis): length for axis, length in lengths.items()},
        result.transpose(order),
    )
    # A bad sample spoils all bins of its transform.
    first_bins = tuple(0 if axis in lengths else slice(None) for axis in range(x.ndim))
    if not np.isfinite(result[first_bins]).all():
        return None
    if kind == "ihfft":
        np.conjugate(result, out=result)
    if out is not None and not np.may_share_memory(out, result):
        np.copyto(out, result, "same_kind")
    return result if out is None else out


def _run_into_new_array(run: Run, x: Array, transform: str, **keys: Any) -> Array:
    shaping = {key: keys[key] for key in keys if key in _spec.KEYS and key not in _WINDOW_KEYS}
    if (taps := keys.get("filter")) is not None:
        name, shape = _spec.describe(taps.dtype, taps.shape, iq=False)
        shaping |= {"filter_dtype": name, "filter_shape": shape}
    x, dtype = _spec.samples(x, keys.get("as_dtype"))
    spec = _spec.parse(transform, *_spec.describe(dtype, x.shape, iq=False), shaping)
    result: Array = run(x, transform, out=np.empty(*_spec.result_of(spec)), **keys)
    return result


@contextlib.contextmanager
def running_on(run: Run) -> Iterator[None]:
    """For fftd.signal's functions. What NumPy would warn about raises, so that SciPy answers."""
    token = runner.set(functools.partial(_run_into_new_array, run))
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    finally:
        runner.reset(token)
