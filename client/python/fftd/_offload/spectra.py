"""Reads the arguments of scipy.signal's functions that cut a signal into segments, and of istft."""

import sys
from typing import Any

import numpy as np

from .. import _signal_cross, _signal_spectra
from .._signal_istft import Inverse, read_inverse
from .._signal_samples import Samples
from .._signal_segments import DEFAULT_SEGMENT, Segments, read_segments
from .._spec import Array
from .plain import holds_samples, is_count, is_known_window, is_one_of
from .work import Arguments, Run, Work

_CHOICES: dict[str, tuple[Any, ...]] = {
    "detrend": ("constant", "linear", False, None),
    "return_onesided": (True, False),
    "input_onesided": (True, False),
    "padded": (True, False),
    "average": ("mean", "median"),
    "boundary": ("zeros", "even", "odd", "constant", None),
    # Not the angles, which in a bin of rounding noise would differ by up to a whole turn.
    "mode": ("psd", "complex", "magnitude"),
}
_SEGMENT_KEYS = ("fs", "window", "nperseg", "noverlap", "nfft", "detrend")
# Dividing by less would make much of the rounding.
_LEAST_OVERLAP = 1e-4


def _warns_of_complex(name: str) -> bool:
    version = tuple(map(int, sys.modules["scipy"].__version__.split(".")[:2]))
    return name in ("spectrogram", "stft") or version < (1, 17)


def _is_plain(x: Array, arguments: Arguments, choices: dict[str, tuple[Any, ...]]) -> bool:
    window = arguments["window"]
    return (
        holds_samples(x)
        and isinstance(arguments["fs"], int | float | np.integer)
        and all(is_count(arguments[key]) for key in ("nperseg", "noverlap", "nfft"))
        and all(is_one_of(arguments[key], choices[key]) for key in choices if key in arguments)
        and (
            window.dtype in (np.float64, np.result_type(x.real.dtype, np.float32))
            if isinstance(window, np.ndarray)
            else is_known_window(window, min(arguments["nperseg"] or DEFAULT_SEGMENT, x.size))
        )
    )


def _segments(name: str, x: Array, axis: int, arguments: Arguments) -> Segments:
    scaling = arguments.get("scaling", "density")
    if name == "stft":
        scaling = {"psd": "density", "spectrum": "spectrum"}[scaling]
    return read_segments(
        Samples(x),
        **{key: arguments[key] for key in _SEGMENT_KEYS},
        return_onesided=arguments.get("return_onesided", True),
        scaling=scaling,
        axis=axis,
        overlap_divisor=8 if name == "spectrogram" else 2,
    )


def _coherence(arguments: Arguments) -> tuple[Array, Array] | None:
    x, y = (Samples(np.asarray(arguments[key])) for key in "xy")
    pair, axis = _signal_cross.side_by_side(x, y, arguments["axis"])
    segments = _segments("coherence", pair.raw, axis, arguments)
    cross, *powers = _signal_cross.coherence_terms(segments, pair)
    for power in powers:
        # In a bin that holds little but rounding, the ratio could be anything.
        floor = np.finfo(power.dtype).eps * power.max(axis - 1, keepdims=True)
        if not (power > floor).all():
            return None
    return segments.frequencies(), _signal_cross.coherence_of(cross, *powers)


def _read_spectra(name: str, arguments: Arguments) -> Work | None:
    inputs = [key for key in "xy" if key in arguments]
    x, axis = arguments["x"], arguments["axis"]
    for each in map(arguments.get, inputs):
        # SciPy's versions differ in how they join two signals that are not alike.
        if not (isinstance(each, np.ndarray) and (each.shape, each.dtype) == (x.shape, x.dtype)):
            return None
    if not _is_plain(x, arguments, _CHOICES):
        return None
    size = DEFAULT_SEGMENT if arguments["nperseg"] is None else arguments["nperseg"]
    if size > x.shape[axis] and not isinstance(arguments["window"], np.ndarray):
        return None
    if x.dtype.kind == "c" and arguments.get("return_onesided", True) and _warns_of_complex(name):
        return None
    if arguments.get("boundary") == "odd" and x.dtype.kind in "iu":  # where SciPy's may wrap
        return None
    segments = _segments(name, x, axis, arguments)
    if segments.size < 2:
        return None
    function = getattr(_signal_cross if "y" in arguments else _signal_spectra, name)
    first_bins = (slice(None),) * segments.axis + (0,)

    def compute(run: Run, arguments: Arguments) -> tuple[Array, ...] | None:
        from .jobs import running_on

        is_median = arguments.get("average") == "median"
        if is_median and not all(np.isfinite(arguments[key]).all() for key in inputs):
            return None  # the result would not show it
        with running_on(run):
            result = _coherence(arguments) if name == "coherence" else function(**arguments)
        # A bad sample spoils all bins of its segments.
        return result if result and np.isfinite(result[-1][first_bins]).all() else None

    length = x.shape[segments.axis]
    rows = x.size // length * (length // segments.hop if name in ("spectrogram", "stft") else 1)
    return Work(len(inputs) * x.nbytes + rows * segments.nfft * x.itemsize, compute)


def _inverse(arguments: Arguments) -> Inverse | None:
    options = {key: value for key, value in arguments.items() if key != "Zxx"}
    inverse = read_inverse(arguments["Zxx"].shape, **options)
    least = _LEAST_OVERLAP * max(1, np.square(inverse.weights).max())
    return inverse if inverse.synthesis.least_overlap() > least else None


def _read_istft(arguments: Arguments) -> Work | None:
    spectra = arguments["Zxx"]
    if not _is_plain(spectra, arguments, _CHOICES | {"boundary": (True, False)}):
        return None
    inverse = _inverse(arguments)
    if inverse is None or len(inverse.weights) < 2 or not inverse.synthesis.kept:
        return None
    has_own_window = isinstance(arguments["window"], np.ndarray)

    def compute(run: Run, arguments: Arguments) -> tuple[Array, Array] | None:
        from .jobs import running_on

        with running_on(run):
            planned = _inverse(arguments) if has_own_window else inverse
            result = planned and planned.run(np.asarray(arguments["Zxx"]))
        return result if result and np.isfinite(result[1]).all() else None

    return Work(2 * spectra.nbytes, compute)


def read(name: str, arguments: Arguments) -> Work | None:
    return _read_istft(arguments) if name == "istft" else _read_spectra(name, arguments)
