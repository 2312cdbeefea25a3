"""What the Dask functions share: checking an array without computing it, and making one."""

import math
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import ArrayLike

from ._spec import Array, refuse_device_array

Key = tuple[Any, ...]
Tasks = dict[Key, tuple[Any, ...]]


def _check_task_graphs() -> None:
    if dask.config.get("array.query-planning", None):
        raise NotImplementedError(
            "fftd.dask builds task graphs, which Dask's experimental array.query-planning has no "
            "public way to take: set that to False before dask.array is imported"
        )


def read_array(x: ArrayLike) -> tuple[da.Array, Array]:
    """`x` as a Dask array, and a stand-in of its shape and type that takes no memory."""
    _check_task_graphs()
    refuse_device_array(x)
    array = x if isinstance(x, da.Array) else da.from_array(np.asanyarray(x))
    chunk = array._meta
    if not isinstance(chunk, np.ndarray) or isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(f"x must have plain NumPy chunks, not {type(chunk).__name__}")
    if array.dtype.kind not in "biufc":
        raise TypeError(f"x must hold numbers, not {array.dtype}")
    if any(math.isnan(size) for size in array.shape):
        raise ValueError("x has chunks of unknown size: call x.compute_chunk_sizes() first")
    return array, np.broadcast_to(np.zeros((), array.dtype), array.shape)


def from_tasks(
    name: str, tasks: Tasks, chunks: list[tuple[int, ...]], dtype: np.dtype[Any], *inputs: da.Array
) -> da.Array:
    _check_task_graphs()
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return da.Array(graph, name, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype))


def unshared(result: Array) -> Array:
    """Dask keeps results for long, which in shared memory would use up the worker's quota."""
    return result if result.flags.owndata else result.copy()
