"""Runs a transform over any axes of any array as the fewest jobs that the daemon accepts."""

import itertools
import math
from typing import Any

import numpy as np

import fftd

from . import _core
from ._default import default_client, default_pool
from ._device.transforms import run_plain
from ._fft_arguments import Lengths
from ._native import MAX_AXES, MAX_RANK
from ._spec import Array, OnDevice, Shape

FROM_REAL = ("rfft", "ihfft")
TO_REAL = ("irfft", "hfft")

_OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def transform(kind: str, x: Array, lengths: Lengths, norm: str) -> Array:
    """`kind` is the name of a one-axis function of scipy.fft."""
    if x.size == 0:  # an empty batch, or all padding
        return np.zeros(result_shape(kind, x.shape, lengths), result_dtype(kind, x.dtype))
    x = _without_unused(kind, x, lengths)
    # A Hermitian transform is the opposite real one, with its complex side conjugated.
    if kind == "hfft":
        return _run_all("irfft", _conjugated(x), lengths, _OPPOSITE_NORM[norm])
    if kind == "ihfft":
        result = _run_all("rfft", x, lengths, _OPPOSITE_NORM[norm])
        np.conjugate(result, out=result)
        return result
    return _run_all(kind, x, lengths, norm)


def keep_warm(arguments: object, kind: str, x: Any, lengths: Lengths, norm: str) -> None:
    """After transform(): lets the extension repeat the call, if it was one job on `x` as it is."""
    if (
        type(x) is np.ndarray
        and x.size
        and x.dtype.kind in "fc"
        and x.ndim <= MAX_RANK
        and kind not in ("hfft", "ihfft")
        and _is_one_job(lengths)
        and _uses_all(kind, x, lengths)
    ):
        default_client()._connected().keep_warm(x, arguments, kind, False, _keys(lengths, norm))


def _is_one_job(lengths: Lengths) -> bool:
    return len(lengths) <= MAX_AXES and 1 not in lengths.values()


def _keys(lengths: Lengths, norm: str) -> dict[str, Any]:
    return {"axes": list(lengths), "lengths": list(lengths.values()), "norm": norm}


def _with_last_halved(lengths: Lengths) -> Lengths:
    last = next(reversed(lengths))
    return lengths | {last: lengths[last] // 2 + 1}


def result_shape(kind: str, shape: Shape, lengths: Lengths) -> Shape:
    sizes = _with_last_halved(lengths) if kind in FROM_REAL else lengths
    return tuple(sizes.get(axis, size) for axis, size in enumerate(shape))


def result_dtype(kind: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    single = dtype.kind in "fc" and np.finfo(dtype).bits < 64
    real = np.dtype(np.float32 if single else np.float64)
    return real if kind in TO_REAL else np.result_type(real, np.complex64)


def _used_sizes(kind: str, lengths: Lengths) -> Lengths:
    return _with_last_halved(lengths) if kind in TO_REAL else lengths


def _uses_all(kind: str, x: Array, lengths: Lengths) -> bool:
    return all(x.shape[axis] <= size for axis, size in _used_sizes(kind, lengths).items())


def _without_unused(kind: str, x: Array, lengths: Lengths) -> Array:
    """Crops as a view, so that what the transform ignores is neither copied nor uploaded."""
    if isinstance(x, OnDevice) or _uses_all(kind, x, lengths):
        return x
    if x.flags.c_contiguous and default_pool().holds(_core.address_of(x)):
        return x  # the daemon crops it where it lies
    used = _used_sizes(kind, lengths)
    return x[tuple(slice(used.get(axis)) for axis in range(x.ndim))]


def _conjugated(x: Array) -> Array:
    if x.dtype.kind != "c" or isinstance(x, OnDevice):
        return x.conj()
    # This pass takes the place of the copy into shared memory.
    conjugate = default_pool().array(x.shape, x.dtype.newbyteorder("="))[0]
    np.conjugate(x, out=conjugate)
    return conjugate


def _run_all(kind: str, x: Array, lengths: Lengths, norm: str) -> Array:
    """Transforms and their norms are separable, so each job takes some of the axes."""
    if _is_one_job(lengths):
        return _run(kind, x, lengths, norm)
    *leading, last = lengths
    # A transform of one point changes nothing.
    axes = [axis for axis in leading if lengths[axis] > 1] + [last]
    complex_kind = "ifft" if kind in ("ifft", "irfft") else "fft"
    jobs = [
        (kind if end == len(axes) else complex_kind, axes[max(end - MAX_AXES, 0) : end])
        for end in range(len(axes), 0, -MAX_AXES)
    ]
    # Only the first job can take real samples, and only the last can give them.
    for job_kind, job_axes in reversed(jobs) if kind == "irfft" else jobs:
        x = _run(job_kind, x, {axis: lengths[axis] for axis in job_axes}, norm)
    return x


def _run(kind: str, x: Array, lengths: Lengths, norm: str) -> Array:
    if isinstance(x, OnDevice):
        return run_plain(kind, x, lengths, norm)
    if x.ndim > MAX_RANK:
        return _run_folded(kind, x, lengths, norm)
    # The daemon would give small integers single precision, where SciPy gives double.
    as_dtype = None if x.dtype.kind in "fc" else np.float64
    return fftd.run(x, kind, as_dtype=as_dtype, **_keys(lengths, norm))


def _run_folded(kind: str, x: Array, lengths: Lengths, norm: str) -> Array:
    """Joins neighbouring dimensions that are not transformed, which leaves at most seven."""
    runs = itertools.groupby(range(x.ndim), lambda axis: axis if axis in lengths else None)
    groups = [list(axes) for _, axes in runs]
    folded = x.reshape([math.prod(x.shape[axis] for axis in group) for group in groups])
    places = {axis: groups.index([axis]) for axis in lengths}
    result = _run(kind, folded, {places[axis]: size for axis, size in lengths.items()}, norm)
    return result.reshape(
        [result.shape[places[axis]] if axis in places else x.shape[axis] for axis in range(x.ndim)]
    )
