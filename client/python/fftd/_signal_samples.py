"""A signal as the caller gave it, and what turns it into floats."""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import fftd

from ._fft_arguments import is_long_double
from ._spec import Array, AxisError, OnDevice, Shape, anywhere, float_type

# Takes the place of fftd.run, for the launcher, which has its own connection.
runner: ContextVar[Callable[..., Array] | None] = ContextVar("runner", default=None)


def check_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")


def check_supported(name: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {dtype}")
    if is_long_double(dtype):
        raise NotImplementedError(f"{name}: fftd has no long double; convert it, or use SciPy")


def needs_double(dtype: np.dtype[Any]) -> bool:
    """Whether single precision cannot hold every value of the type."""
    return dtype.itemsize > {"c": 8, "f": 4}.get(dtype.kind, 2)


def read_axis(axis: int, rank: int) -> int:
    """Counted from 0."""
    if not -rank <= operator.index(axis) < rank:
        raise AxisError(axis, rank)
    return operator.index(axis) % rank


def new_array(shape: Shape, dtype: np.dtype[Any], *sources: Array, is_sent: bool = False) -> Array:
    """To be filled from `sources`, so on the device if one of them is."""
    for source in sources:
        if isinstance(source, OnDevice):
            return np.empty_like(source, dtype, shape=shape)
    if is_sent and not runner.get():  # shared memory spares the job a copy
        return fftd.default_client()._connected().pool.array(shape, dtype)[0]
    return np.empty(shape, dtype)


class Samples(NamedTuple):
    """With `iq`, `raw` has a last axis of pairs, which `shape` and all axis numbers leave out."""

    raw: Array
    iq: bool = False
    offset: float = 0.0
    gain: float = 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.raw.shape[:-1] if self.iq else self.raw.shape

    @property
    def is_complex(self) -> bool:
        return self.iq or self.raw.dtype.kind == "c"

    @property
    def is_double(self) -> bool:
        return needs_double(self.raw.dtype)

    @property
    def is_plain(self) -> bool:
        """Whether `raw` holds the values themselves."""
        return not self.iq and self.offset == 0 and self.gain == 1

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the array which SciPy would be given in place of these samples."""
        return self.raw.dtype if self.is_plain else float_type(self.is_double, self.is_complex)

    def reshape(self, shape: tuple[int, ...]) -> "Samples":
        return self._replace(raw=self.raw.reshape((*shape, 2) if self.iq else shape))

    def around(self, axis: int) -> "Samples":
        """With three dimensions, of which `axis` is the middle one."""
        shape = self.shape
        return self.reshape((math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))

    def part(self, index: tuple[slice, ...]) -> "Samples":
        return self._replace(raw=self.raw[index])

    def values(self) -> Array:
        """Converts on the host, for the few steps that the device lacks."""
        if isinstance(self.raw, OnDevice):
            return self._device_values()
        raw = self.raw.astype(float_type(self.is_double, self.raw.dtype.kind == "c"), order="C")
        if not self.is_plain:
            parts = raw.reshape(-1).view(float_type(self.is_double, False))
            parts -= self.offset
            parts *= self.gain
        return raw.view(self.dtype)[..., 0] if self.iq else raw

    def _device_values(self) -> Array:
        raw = self.raw.astype(float_type(self.is_double, self.raw.dtype.kind == "c"))
        values = raw[..., 0] + raw[..., 1] * 1j if self.iq else raw
        return anywhere((values - self.offset * (1 + 1j if self.is_complex else 1)) * self.gain)

    def run(self, transform: str, is_double: bool, **keys: Any) -> Array:
        """The samples cross the link as they are, unless the precision needs wider ones."""
        dtype = self.raw.dtype
        if is_double or dtype.kind == "b":
            keys["as_dtype"] = float_type(is_double, dtype.kind == "c")
        if self.offset != 0:
            keys["offset"] = self.offset
        if self.gain != 1:
            keys["gain"] = self.gain
        return (runner.get() or fftd.run)(self.raw, transform, iq=self.iq, **keys)


def read_samples(name: str, x: ArrayLike, iq: bool, offset: float | None, gain: float) -> Samples:
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored; fill it first")
    raw = anywhere(x)
    check_supported(name, raw.dtype)
    if iq and (raw.dtype.kind not in "iuf" or raw.shape[-1:] != (2,)):
        raise ValueError(
            f"with iq=True, {name} must be real with a last axis of size 2, as from "
            f"reshape(-1, 2), but it is {raw.dtype} of shape {raw.shape}"
        )
    if offset is None:
        offset = (256**raw.itemsize - 1) / 2 if iq and raw.dtype.kind == "u" else 0.0
    if not math.isfinite(offset):
        raise ValueError(f"offset must be finite, not {offset}")
    if not math.isfinite(gain) or gain == 0:
        raise ValueError(f"gain must be finite and other than 0, not {gain}")
    return Samples(raw, bool(iq), float(offset), float(gain))
