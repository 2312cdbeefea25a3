"""Functions of `scipy.signal`, with its signatures and results, run by the daemon.

Most also take `iq`, `offset` and `gain`, which apply to their signals, and not to a filter. With
`iq=True` the last axis holds I and Q, and is not counted by `axis` or `axes`. Each real number is
read as `(raw - offset) * gain`. `offset` defaults to the middle of the range for unsigned IQ, else
to 0.

Given a device array, they give one, or raise TypeError for an option that needs the host.

An option that fftd lacks raises NotImplementedError.
"""

from ._signal_cross import coherence, csd
from ._signal_filters import convolve, correlate, fftconvolve, oaconvolve
from ._signal_hilbert import hilbert
from ._signal_istft import istft
from ._signal_resample import resample_poly, upfirdn
from ._signal_spectra import spectrogram, stft, welch

__all__ = [
    "coherence",
    "convolve",
    "correlate",
    "csd",
    "fftconvolve",
    "hilbert",
    "istft",
    "oaconvolve",
    "resample_poly",
    "spectrogram",
    "stft",
    "upfirdn",
    "welch",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # help() and pickle go by it
