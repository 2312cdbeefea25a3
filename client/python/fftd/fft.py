"""The complex, real and Hermitian transforms of scipy.fft, run by the daemon.

Arguments, results and exceptions are SciPy's, but long double is a TypeError. The input is never
changed, whatever `overwrite_x` says, and `workers` is only checked.
"""

from typing import Any, Protocol, SupportsIndex

from numpy.typing import ArrayLike, NDArray

from ._fft_arguments import (
    Integers,
    check_execution,
    check_norm,
    check_samples,
    many_lengths,
    one_length,
)
from ._fft_jobs import FROM_REAL, TO_REAL, transform

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]


class _OneAxis(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> NDArray[Any]: ...


class _ManyAxes(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        s: Integers | None = None,
        axes: Integers | None = ...,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> NDArray[Any]: ...


def _family(kind: str, summary: str) -> tuple[_OneAxis, _ManyAxes, _ManyAxes]:
    """The forms of one transform for one axis, two axes and any number."""
    real, halved = kind in FROM_REAL, kind in TO_REAL

    def one_axis(
        x: ArrayLike,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> NDArray[Any]:
        check_execution(workers, plan)
        samples = check_samples(x, real=real)
        lengths = one_length(samples.shape, n, axis, halved=halved)
        return transform(kind, samples, lengths, check_norm(norm))

    def two_axes(
        x: ArrayLike,
        s: Integers | None = None,
        axes: Integers | None = (-2, -1),
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> NDArray[Any]:
        return any_axes(x, s, axes, norm, overwrite_x, workers, plan=plan)

    def any_axes(
        x: ArrayLike,
        s: Integers | None = None,
        axes: Integers | None = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> NDArray[Any]:
        check_execution(workers, plan)
        samples = check_samples(x, real=real)
        lengths = many_lengths(samples.shape, s, axes, halved=halved)
        if lengths:
            return transform(kind, samples, lengths, check_norm(norm))
        if real or halved:
            raise ValueError("at least 1 axis must be transformed")
        return samples

    for function, name in ((one_axis, kind), (two_axes, f"{kind}2"), (any_axes, f"{kind}n")):
        # help() and pickle go by these.
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"{summary} See scipy.fft.{name}."
    return one_axis, two_axes, any_axes


fft, fft2, fftn = _family("fft", "The spectrum of x.")
ifft, ifft2, ifftn = _family("ifft", "The signal whose spectrum is x.")
rfft, rfft2, rfftn = _family("rfft", "Half of the spectrum of the real signal x.")
irfft, irfft2, irfftn = _family("irfft", "The real signal whose half spectrum is x.")
hfft, hfft2, hfftn = _family("hfft", "The real spectrum of x, half of a Hermitian signal.")
ihfft, ihfft2, ihfftn = _family("ihfft", "Half of the Hermitian signal whose real spectrum is x.")
