"""Offers scipy.fft's transforms to the daemon: `scipy.fft.set_backend(fftd.scipy_backend)`.

FFTD_OFFLOAD says which calls go there.
"""

from ._scipy_backend import dispatch as _dispatch

__ua_domain__ = "numpy.scipy.fft"
__ua_function__ = _dispatch
