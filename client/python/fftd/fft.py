"""scipy.fft's complex, real, Hermitian, cosine and sine transforms on the daemon; its helpers.

Arguments, results and exceptions are SciPy's, but long double is a TypeError. The input is never
changed, whatever `overwrite_x` says, and `workers` is only checked.
"""

from ._fft_arguments import check_samples as _check_samples
from ._fft_family import family as _family
from ._fft_helpers import (
    fftfreq,
    fftshift,
    get_workers,
    ifftshift,
    next_fast_len,
    prev_fast_len,
    rfftfreq,
    set_workers,
)
from ._fft_jobs import transform as _transform
from ._real_to_real import real_to_real_family as _real_to_real_family

__all__ = [
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "get_workers",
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
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "prev_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
    "set_workers",
]

fft, fft2, fftn = _family(__name__, _check_samples, _transform, "fft")
ifft, ifft2, ifftn = _family(__name__, _check_samples, _transform, "ifft")
rfft, rfft2, rfftn = _family(__name__, _check_samples, _transform, "rfft")
irfft, irfft2, irfftn = _family(__name__, _check_samples, _transform, "irfft")
hfft, hfft2, hfftn = _family(__name__, _check_samples, _transform, "hfft")
ihfft, ihfft2, ihfftn = _family(__name__, _check_samples, _transform, "ihfft")
dct, dctn = _real_to_real_family(__name__, "dct")
idct, idctn = _real_to_real_family(__name__, "idct")
dst, dstn = _real_to_real_family(__name__, "dst")
idst, idstn = _real_to_real_family(__name__, "idst")
