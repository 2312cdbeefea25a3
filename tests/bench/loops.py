"""Iterative algorithms around a circular convolution, each written once for every library.

A library keeps the constants and the filter's spectrum where it computes. Only the first input and
the last result have to be NumPy arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np
import scipy.fft
from peer import Array, Transform

import fftd
import fftd.fft

PSF_SIDE = 31
COILS = 8


@dataclass(frozen=True)
class Loop:
    start: Array
    kernel: Array  # as large as an image, with no lag at index 0
    constants: list[Array]
    step: Callable[..., Array]  # (convolve, state, *constants) gives the next state
    steps: int
    tolerance: float


def plain_loop(step: Transform, state: Array, count: int) -> Array:
    for _ in range(count):
        state = step(state)
    return state


@dataclass(frozen=True)
class Library:
    convolver: Callable[[Array], Transform]  # of a kernel
    upload: Transform = np.asarray
    download: Transform = np.asarray
    repeat: Callable[[Transform, Array, int], Array] = plain_loop


def _complex_noise(random: np.random.Generator, *shape: int) -> Array:
    return random.standard_normal(shape) + 1j * random.standard_normal(shape)


def richardson_lucy(random: np.random.Generator, side: int) -> Loop:
    def step(blur: Transform, estimate: Array, image: Array) -> Array:
        # The point spread function is symmetric, so the blur is its own adjoint.
        return estimate * blur(image / blur(estimate))

    lags = np.arange(PSF_SIDE) - PSF_SIDE // 2
    bell = np.exp(-((lags / 6) ** 2))
    kernel = np.zeros((side, side), np.float32)
    kernel[np.ix_(lags, lags)] = np.outer(bell, bell) / bell.sum() ** 2
    image = random.random((side, side), np.float32) + np.float32(0.5)
    return Loop(image, kernel, [image], step, steps=5, tolerance=2e-5)


def split_step(random: np.random.Generator, side: int) -> Loop:
    def step(propagate: Transform, field: Array, potential: Array) -> Array:
        return propagate(potential * field)

    potential, propagator = np.exp(2j * np.pi * random.random((2, side, side)))
    field = _complex_noise(random, side, side)
    return Loop(field, scipy.fft.ifft2(propagator), [potential], step, steps=15, tolerance=1e-11)


def sense(random: np.random.Generator, height: int) -> Loop:
    def step(undersample: Transform, image: Array, maps: Array, conjugates: Array) -> Array:
        return (conjugates * undersample(maps * image)).sum(axis=0) + image / 2

    shape = height, height * 18 // 23
    maps = _complex_noise(random, COILS, *shape)
    maps = (maps / np.linalg.norm(maps, axis=0)).astype(np.complex64)
    # This weight puts the largest eigenvalue near 1, so that a long loop stays in range.
    kernel = scipy.fft.ifft2((random.random(shape) < 0.5) * 0.6).astype(np.complex64)
    image = _complex_noise(random, *shape).astype(np.complex64)
    return Loop(image, kernel, [maps, maps.conj()], step, steps=30, tolerance=2e-4)


LOOPS = {"richardson-lucy": richardson_lucy, "split-step": split_step, "sense": sense}


def _fft_convolver(fft: ModuleType, kernel: Array, **options: int) -> Transform:
    if kernel.dtype.kind == "c":
        forward, inverse = fft.fft2, fft.ifft2
    else:
        forward, inverse = fft.rfft2, partial(fft.irfft2, s=kernel.shape)
    response = forward(kernel, **options)

    def convolve(images: Array) -> Array:
        spectra = forward(images, **options)
        spectra *= response
        return inverse(spectra, overwrite_x=True, **options)

    return convolve


def open_scipy(workers: int) -> Library:
    return Library(partial(_fft_convolver, scipy.fft, workers=workers))


def open_cupy() -> Library:
    import cupy
    import cupyx.scipy.fft

    return Library(partial(_fft_convolver, cupyx.scipy.fft), cupy.asarray, cupy.asnumpy)


def _filter_convolver(kernel: Array) -> Transform:
    return lambda images: fftd.run(
        images, "convolve", filter=kernel, mode="circular", axes=(-2, -1)
    )


def open_fftd() -> Library:
    return Library(lambda kernel: _filter_convolver(fftd.resident(kernel)))


def open_fftd_on_device(with_filter: bool, is_recorded: bool) -> Library:
    """Without a filter it runs the very code that CuPy does."""
    convolver = _filter_convolver if with_filter else partial(_fft_convolver, fftd.fft)
    return Library(convolver, fftd.to_device, repeat=fftd.repeat if is_recorded else plain_loop)


def prepare(loop: Loop, library: Library) -> Transform:
    """Gives the whole loop as a function of its start."""
    convolve = library.convolver(library.upload(loop.kernel))
    constants = [library.upload(constant) for constant in loop.constants]

    def step(state: Array) -> Array:
        return loop.step(convolve, state, *constants)

    return lambda start: library.download(library.repeat(step, library.upload(start), loop.steps))
