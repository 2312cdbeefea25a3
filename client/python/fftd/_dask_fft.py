"""Transforms a Dask array in passes, each over axes that lie whole in every chunk."""

import math
from functools import partial

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from . import _fft_arguments, _fft_jobs
from ._dask_arrays import read_array, unshared
from ._fft_arguments import Lengths
from ._fft_jobs import FROM_REAL, TO_REAL, result_dtype, result_shape
from ._spec import Array

# What each transform does along all its axes but the last.
_COMPLEX_KINDS = {"rfft": "fft", "hfft": "fft", "irfft": "ifft", "ihfft": "ifft"}


def check_samples(x: ArrayLike, *, real: bool) -> da.Array:
    array, stand_in = read_array(x)
    _fft_arguments.check_samples(stand_in, real=real)
    return array


def transform(kind: str, x: da.Array, lengths: Lengths, norm: str) -> da.Array:
    if x.size == 0:
        shape = result_shape(kind, x.shape, lengths)
        return da.zeros(shape, dtype=result_dtype(kind, x.dtype), chunks=-1)
    pending = list(lengths)
    last = pending[-1]
    while pending:
        if axes := _ready_axes(kind, x, pending, last):
            pass_kind = kind if last in axes else _COMPLEX_KINDS.get(kind, kind)
            x = _run_pass(pass_kind, x, {axis: lengths[axis] for axis in axes}, norm)
            pending = [axis for axis in pending if axis not in axes]
        else:
            x = _made_whole(x, pending[0] if kind in TO_REAL else pending[-1])
    return x


def _ready_axes(kind: str, x: da.Array, pending: list[int], last: int) -> list[int]:
    """Only the first pass can take real samples, and only the last can give them."""
    whole = [axis for axis in pending if x.numblocks[axis] == 1]
    if kind in FROM_REAL and last in pending and last not in whole:
        return []
    if kind in TO_REAL and whole != pending:
        return [axis for axis in whole if axis != last]
    return whole


def _made_whole(x: da.Array, axis: int) -> da.Array:
    """Cuts the other axes finer, so that chunks stay about as large as they were."""
    sizes = list(x.chunksize)
    most = math.prod(sizes)
    sizes[axis] = x.shape[axis]
    chunks = {axis: x.shape[axis]}
    for other in range(x.ndim):
        if other != axis and math.prod(sizes) > most:
            chunks[other] = sizes[other] = max(most * sizes[other] // math.prod(sizes), 1)
    return x.rechunk(chunks)


def _run_pass(kind: str, x: da.Array, lengths: Lengths, norm: str) -> da.Array:
    shape = result_shape(kind, x.shape, lengths)
    chunks = tuple((shape[axis],) if axis in lengths else old for axis, old in enumerate(x.chunks))
    dtype = result_dtype(kind, x.dtype)
    # Pairs, since Dask takes dicts that differ only in order for the same work.
    task = partial(_transform_chunk, kind, tuple(lengths.items()), norm)
    meta = np.empty((0,) * x.ndim, dtype)
    return x.map_blocks(task, chunks=chunks, dtype=dtype, meta=meta)


def _transform_chunk(
    kind: str, lengths: tuple[tuple[int, int], ...], norm: str, chunk: Array
) -> Array:
    return unshared(_fft_jobs.transform(kind, np.asarray(chunk), dict(lengths), norm))
