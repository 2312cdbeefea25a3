"""The complex, real and Hermitian transforms of scipy.fft, run by the daemon.

Arguments, results and exceptions are SciPy's, but long double is a TypeError. The input is never
changed, whatever `overwrite_x` says, and `workers` is only checked.
"""

from ._fft_arguments import check_samples
from ._fft_family import family
from ._fft_jobs import transform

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

fft, fft2, fftn = family(__name__, check_samples, transform, "fft")
ifft, ifft2, ifftn = family(__name__, check_samples, transform, "ifft")
rfft, rfft2, rfftn = family(__name__, check_samples, transform, "rfft")
irfft, irfft2, irfftn = family(__name__, check_samples, transform, "irfft")
hfft, hfft2, hfftn = family(__name__, check_samples, transform, "hfft")
ihfft, ihfft2, ihfftn = family(__name__, check_samples, transform, "ihfft")
