"""A raw or .npy file as a Dask array whose tasks each read their own bytes."""

import math
import operator
import os
import stat
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import DTypeLike

from ._dask_arrays import Tasks, from_tasks
from ._signal_samples import check_supported
from ._spec import Array, Shape

_CHUNK_BYTES = 64 << 20


class _Layout(NamedTuple):
    """An array in C order, `start` bytes into a file."""

    path: str
    start: int
    dtype: np.dtype[Any]
    shape: Shape


def _read(layout: _Layout, axis: int, first: int, count: int) -> Array:
    path, start, dtype, shape = layout
    chunk = np.empty((*shape[:axis], count, *shape[axis + 1 :]), dtype)
    step = math.prod(shape[axis + 1 :]) * dtype.itemsize
    with open(path, "rb") as file:
        for index, run in enumerate(chunk.view(np.uint8).reshape(-1, count * step)):
            file.seek(start + (index * shape[axis] + first) * step)
            if file.readinto(run) != len(run):
                raise OSError(f"{path} is shorter than it was when it was opened")
    return chunk


def _npy_layout(path: str) -> tuple[_Layout, bool]:
    """Also whether the array is the transpose of that layout."""
    try:
        mapped = np.load(path, mmap_mode="r")
    except ValueError as error:
        raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from None
    is_transposed = not mapped.flags.c_contiguous
    shape = mapped.T.shape if is_transposed else mapped.shape
    return _Layout(path, mapped.offset, mapped.dtype, shape), is_transposed


def _raw_layout(path: str, size: int, dtype: np.dtype[Any], sample: Shape, start: int) -> _Layout:
    if not 0 <= start <= size:
        raise ValueError(f"header_bytes: {start} is not within the {size} bytes of {path}")
    check_supported(path, dtype)
    step = math.prod(sample) * dtype.itemsize
    count, rest = divmod(size - start, step)
    if rest:
        raise ValueError(f"{path} ends {rest} bytes into a sample of {step} bytes")
    return _Layout(path, start, dtype, (count, *sample))


def _positive(name: str, value: int) -> int:
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be 1 or more, not {value}")
    return operator.index(value)


def open_recording(
    path: str | os.PathLike[str],
    dtype: DTypeLike | None = None,
    *,
    iq: bool = False,
    channels: int | None = None,
    header_bytes: int = 0,
    chunk_samples: int | None = None,
) -> da.Array:
    """A file that all workers see at this path, cut along its longest axis and not yet read.

    A .npy file describes itself. A raw one needs its `dtype`, and has the shape samples, then
    interleaved `channels` if given, then 2 with `iq`. Chunks default to 64 MiB.
    """
    path = os.path.abspath(path)
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        is_npy = file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX
    if is_npy:
        if dtype is not None or iq or channels is not None or header_bytes:
            raise ValueError(
                f"{path} is a .npy file, so it takes no dtype, iq, channels or header_bytes"
            )
        layout, is_transposed = _npy_layout(path)
        check_supported(path, layout.dtype)
    elif dtype is None:
        raise ValueError(f"{path} is not a .npy file, so it needs a dtype")
    else:
        sample = () if channels is None else (_positive("channels", channels),)
        sample_shape, start = (*sample, 2) if iq else sample, operator.index(header_bytes)
        layout = _raw_layout(path, status.st_size, np.dtype(dtype), sample_shape, start)
        is_transposed = False
    shape = layout.shape
    if not shape or 0 in shape:
        raise ValueError(f"{path} holds no samples: its shape is {shape}")

    length = max(shape)
    axis = shape.index(length)
    if chunk_samples is None:
        chunk_samples = max(_CHUNK_BYTES * length // (math.prod(shape) * layout.dtype.itemsize), 1)
    step = _positive("chunk_samples", chunk_samples)
    counts = tuple(min(step, length - first) for first in range(0, length, step))
    # A file that was written anew must not be answered from chunks that the cluster still holds.
    name = f"recording-{tokenize(tuple(layout), step, status.st_mtime_ns, status.st_ino)}"
    tasks: Tasks = {}
    for index, count in enumerate(counts):
        key = (name, *(index if each == axis else 0 for each in range(len(shape))))
        tasks[key] = (partial(_read, layout, axis, index * step, count),)
    chunks = [counts if each == axis else (size,) for each, size in enumerate(shape)]
    array = from_tasks(name, tasks, chunks, layout.dtype)
    return array.T if is_transposed else array
