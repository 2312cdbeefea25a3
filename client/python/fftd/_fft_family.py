"""The signatures of scipy.fft's transforms, for NumPy's arrays and for Dask's."""

from collections.abc import Callable
from typing import Any, Protocol, SupportsIndex, TypeVar

from numpy.typing import ArrayLike

from . import _fft_jobs
from ._default import run_warm
from ._fft_arguments import Integers, Lengths, check_execution, check_norm, many_lengths, one_length
from ._fft_jobs import FROM_REAL, TO_REAL

_SUMMARIES = {
    "fft": "The spectrum of x.",
    "ifft": "The signal whose spectrum is x.",
    "rfft": "Half of the spectrum of the real signal x.",
    "irfft": "The real signal whose half spectrum is x.",
    "hfft": "The real spectrum of x, half of a Hermitian signal.",
    "ihfft": "Half of the Hermitian signal whose real spectrum is x.",
}


class _Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Result = TypeVar("Result", bound=_Shaped)
Result_co = TypeVar("Result_co", covariant=True)


class OneAxis(Protocol[Result_co]):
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
    ) -> Result_co: ...


class ManyAxes(Protocol[Result_co]):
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
    ) -> Result_co: ...


def family(
    module: str,
    check_samples: Callable[..., Result],
    transform: Callable[[str, Result, Lengths, str], Result],
    kind: str,
) -> tuple[OneAxis[Result], ManyAxes[Result], ManyAxes[Result]]:
    """The forms of one transform for one axis, two axes and any number."""
    real, halved = kind in FROM_REAL, kind in TO_REAL
    is_eager = transform is _fft_jobs.transform

    def run(arguments: object, x: Any, samples: Result, lengths: Lengths, norm: str) -> Result:
        result = transform(kind, samples, lengths, norm)
        if is_eager and x is samples:
            _fft_jobs.keep_warm(arguments, kind, x, lengths, norm)
        return result

    def one_axis(
        x: ArrayLike,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Result:
        arguments = (kind, "one axis", n, axis, norm, workers, plan)
        result: Result | None = run_warm(x, arguments) if is_eager else None
        if result is not None:
            return result
        check_execution(workers, plan)
        samples = check_samples(x, real=real)
        lengths = one_length(samples.shape, n, axis, halved=halved)
        return run(arguments, x, samples, lengths, check_norm(norm))

    def two_axes(
        x: ArrayLike,
        s: Integers | None = None,
        axes: Integers | None = (-2, -1),
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Result:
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
    ) -> Result:
        arguments = (kind, "any axes", s, axes, norm, workers, plan)
        result: Result | None = run_warm(x, arguments) if is_eager else None
        if result is not None:
            return result
        check_execution(workers, plan)
        samples = check_samples(x, real=real)
        lengths = many_lengths(samples.shape, s, axes, halved=halved)
        if lengths:
            return run(arguments, x, samples, lengths, check_norm(norm))
        if real or halved:
            raise ValueError("at least 1 axis must be transformed")
        return samples

    for function, name in ((one_axis, kind), (two_axes, f"{kind}2"), (any_axes, f"{kind}n")):
        # help() and pickle go by these.
        function.__name__ = function.__qualname__ = name
        function.__module__ = module
        function.__doc__ = f"{_SUMMARIES[kind]} See scipy.fft.{name}."
    return one_axis, two_axes, any_axes
