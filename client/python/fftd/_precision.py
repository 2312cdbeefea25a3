"""Gives a window or a filter the precision of its job, and a tuning double: the daemon insists."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _spec
from ._plans import FilterType, Resident
from ._spec import Array, float_type


def _converted(array: Array, is_double: bool, key: str) -> Array:
    if array.dtype.kind not in "biufc":
        return array
    is_double |= key == "tuning"
    # A filter's short integers and half floats count as single precision, and cross as they are.
    is_short = _spec.is_sample_type(array.dtype) and array.itemsize <= 2
    if is_short and key == "filter" and not is_double:
        return array
    return array.astype(float_type(is_double, array.dtype.kind == "c"), copy=False)


def with_converted_arrays(keys: Mapping[str, Any], name: str) -> dict[str, Any]:
    """`name` is that of the samples' type. What holds no numbers is left for others to refuse."""
    result, is_double = dict(keys), name.endswith("64")
    for key in ("window", "filter", "tuning"):
        given = keys.get(key)
        if isinstance(given, Resident):
            samples = _converted(given._samples, is_double, key)
            if samples is not given._samples:
                result[key] = Resident(samples, iq=samples.shape != given.shape)
        elif not isinstance(given, str | FilterType | _spec.OnDevice | None):
            result[key] = _converted(np.asarray(given), is_double, key)
    return result
