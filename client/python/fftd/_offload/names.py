"""The functions that can be served."""

_FORMS = ("", "2", "n")

NUMPY_TRANSFORMS = (
    *(kind + form for kind in ("fft", "ifft", "rfft", "irfft") for form in _FORMS),
    "hfft",
    "ihfft",
)
SCIPY_TRANSFORMS = (
    *NUMPY_TRANSFORMS,
    *(kind + form for kind in ("hfft", "ihfft") for form in _FORMS[1:]),
    *(kind + form for kind in ("dct", "idct", "dst", "idst") for form in ("", "n")),
)
SPECTRA = ("welch", "spectrogram", "stft", "csd", "coherence", "istft")
CONVOLUTIONS = ("fftconvolve", "oaconvolve", "convolve", "correlate")
SIGNALS = (*SPECTRA, *CONVOLUTIONS, "hilbert", "upfirdn", "resample_poly")


def kind_of(transform: str) -> str:
    """The name of its form for one axis."""
    return transform.rstrip("2n")
