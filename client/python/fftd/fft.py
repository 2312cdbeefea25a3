"""The complex, real, Hermitian, cosine and sine transforms of scipy.fft, run by the daemon.

Arguments, results and exceptions are SciPy's, but long double is a TypeError. The input is never
changed, whatever `overwrite_x` says, and `workers` is only checked.
"""

from ._fft_arguments import check_samples
from ._fft_family import family
from ._fft_jobs import transform
from ._real_to_real import real_to_real_family

__all__ = [
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "idct",
    "idctn",
    "idst",
    "idstn",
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
dct, dctn = real_to_real_family(__name__, "dct")
idct, idctn = real_to_real_family(__name__, "idct")
dst, dstn = real_to_real_family(__name__, "dst")
idst, idstn = real_to_real_family(__name__, "idst")
