"""All of numpy.fft, run by the daemon, with the result types of the installed NumPy.

NumPy itself answers what the daemon lacks, such as long double, and all that NumPy refuses or warns
about. `out` works with every version of NumPy.
"""

from numpy.fft import fftfreq, fftshift, ifftshift, rfftfreq

from ._numpy_family import many_axes as _many_axes
from ._numpy_family import one_axis as _one_axis

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

fft, fft2, fftn = _one_axis("fft"), _many_axes("fft2"), _many_axes("fftn")
ifft, ifft2, ifftn = _one_axis("ifft"), _many_axes("ifft2"), _many_axes("ifftn")
rfft, rfft2, rfftn = _one_axis("rfft"), _many_axes("rfft2"), _many_axes("rfftn")
irfft, irfft2, irfftn = _one_axis("irfft"), _many_axes("irfft2"), _many_axes("irfftn")
hfft, ihfft = _one_axis("hfft"), _one_axis("ihfft")
