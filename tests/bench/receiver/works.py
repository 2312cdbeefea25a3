"""Each work makes its samples in shared memory, and checks results against a direct formula."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
from peer import Array

import fftd

Turn = tuple[list[float], list[Array]]  # seconds for each job or block, and results to check
SPOTS = 48
# PyTorch sums thousands of frames in single precision.
TOLERANCE = 2e-4


def judge(result: Array, expected: Array, typical: float | None = None) -> None:
    if result.shape != expected.shape:
        raise ValueError(f"wrong result, of shape {result.shape} for {expected.shape}")
    error = abs(result - expected).max(initial=0) / (typical or np.median(abs(expected)))
    if not error <= TOLERANCE:
        raise ValueError(f"wrong result, with a relative error of {error:.3g}")


def judge_spots(result: Array, count: int, spots: Array, expected: Array) -> None:
    """Takes [channel][time]. A value that was never written is NaN."""
    if result.shape[1] != count or not np.isfinite(result.sum()):
        raise ValueError(f"wrong result: {result.shape[1]} of {count} samples, or some are NaN")
    judge(result[:, spots], expected)


class Correlator:
    """The signal is a few different segments in random order, so that its mean is cheap to know."""

    SEGMENTS, FRAMES = 4, 4

    def __init__(
        self, random: np.random.Generator, quick: bool, inputs: int, bits: int, planar: bool
    ) -> None:
        self.inputs, self.bits, self.planar = inputs, bits, planar
        self.points, size = (64, 1 << 18) if quick else (4096, 1 << 30)
        # One unsigned number holds both parts of a sample.
        stored, length = np.dtype(f"u{bits // 4}"), self.FRAMES * self.points
        segments = random.integers(0, 1 << 2 * bits, (self.SEGMENTS, inputs, length), stored)
        order = random.integers(0, self.SEGMENTS, size // segments[0].nbytes)
        self.count = len(order) * length
        shape = (inputs, self.count) if planar else (self.count, inputs)
        self.samples = fftd.empty((shape[0], shape[1] * stored.itemsize), np.uint8)
        if planar:
            places, sources = self.samples.view(stored).reshape(inputs, -1, length), segments
            places = places.swapaxes(0, 1)
        else:
            places = self.samples.view(stored).reshape(-1, length, inputs)
            sources = np.ascontiguousarray(segments.swapaxes(1, 2))
        for place, index in zip(places, order, strict=True):
            place[...] = sources[index]
        self.keys: dict[str, Any] = {"dtype": f"ci{bits}", "frame": self.points, "reduce": "mean"}
        self.keys |= {"cross": True, "axes": [int(planar)], "channel_axis": int(not planar)}
        self.expected = self._visibilities(segments, np.bincount(order, minlength=self.SEGMENTS))

    def _visibilities(self, segments: Array, counts: Array) -> Array:
        codes, half = np.arange(1 << 2 * self.bits), 1 << self.bits - 1
        real, imag = (((codes >> shift) + half) % (2 * half) - half for shift in (0, self.bits))
        frames = (real + 1j * imag)[segments].reshape(self.SEGMENTS, self.inputs, self.FRAMES, -1)
        weights = np.sqrt(counts / counts.sum() / self.FRAMES)[:, None, None, None]
        spectra = (scipy.fft.fft(frames, workers=-1) * weights).transpose(3, 1, 0, 2)
        spectra = np.ascontiguousarray(spectra).reshape(self.points, self.inputs, -1)
        rows, columns = np.triu_indices(self.inputs)
        return (spectra @ spectra.conj().swapaxes(1, 2))[:, rows, columns]

    def check(self, result: Array) -> None:
        """Bin 0 is far greater than the others, since the codes' mean is not 0."""
        result = result.T if self.planar else result
        judge(result[:1], self.expected[:1])
        judge(result[1:], self.expected[1:], abs(self.expected[1:, 0]).mean())


class DownConverter:
    CHANNELS, TAPS, STEP = 64, 2561, 256
    # Frequencies are multiples of 2^-32, so that whole numbers give the phases exactly.
    CIRCLE = 1 << 32

    def __init__(self, random: np.random.Generator, quick: bool) -> None:
        self.count = 1 << (13 if quick else 26)
        self.samples = fftd.empty((self.count, 2), np.int16)
        words = self.samples.reshape(-1).view(np.uint64)
        words[:] = random.bit_generator.random_raw(len(words))
        self.taps = scipy.signal.firwin(self.TAPS, 1 / self.STEP).astype(np.float32)
        self.rates = random.integers(-self.CIRCLE // 2, self.CIRCLE // 2, self.CHANNELS)
        self.outputs = -(-(self.count + self.TAPS - 1) // self.STEP)
        self._spots = np.append(random.integers(0, self.outputs, SPOTS), [0, self.outputs - 1])
        self._expected = np.stack([self._output(spot * self.STEP) for spot in self._spots], 1)

    def phasors(self, indices: Array) -> Array:
        return np.exp(-2j * np.pi / self.CIRCLE * (np.outer(self.rates, indices) % self.CIRCLE))

    def _output(self, end: int) -> Array:
        indices = np.arange(max(end - self.TAPS + 1, 0), min(end + 1, self.count))
        terms = self.samples[indices].astype(float).view(complex)[:, 0] * self.taps[end - indices]
        return (self.phasors(indices) * terms).sum(1)

    def check(self, result: Array) -> None:
        judge_spots(result, self.outputs, self._spots, self._expected)


class Search:
    """Templates are products of two sets of random phases. Some have their records checked."""

    PEAKS, NOISE_PEAKS = 8, 4

    def __init__(self, random: np.random.Generator, quick: bool) -> None:
        side, self.points = (2, 1024) if quick else (16, 1 << 20)
        quarters = np.array([1, 1j, -1, -1j], np.complex64)
        first, second = quarters[random.integers(0, 4, (2, side, self.points), np.uint8)]
        products = np.empty((side, *second.shape), np.complex64)
        with ThreadPoolExecutor() as pool:
            list(pool.map(np.multiply, first, [second] * side, products))
        self.bank = products.reshape(side * side, -1)
        self._checked = list(range(0, side * side, side + 1))
        self.samples = fftd.empty(self.points, np.complex64)
        self.samples[:] = random.standard_normal(2 * self.points, np.float32).view(np.complex64)
        planted = np.roll(self.bank[self._checked[-1]], self.points // 3)
        self.samples += planted * np.float32(20 / math.sqrt(self.points))
        # The noise's power is exponentially distributed.
        noise = self.points * np.mean(abs(self.samples) ** 2, dtype=float)
        self.threshold = float(noise * math.log(self.points / self.NOISE_PEAKS))

        spectra = scipy.fft.fft(self.bank[self._checked].astype(complex), workers=-1).conj()
        scores = scipy.fft.ifft(scipy.fft.fft(self.samples.astype(complex)) * spectra, workers=-1)
        power = scores.real**2 + scores.imag**2
        self._greatest = power.max(1), power.argmax(1)
        rows, lags = np.nonzero(power > self.threshold)
        height, before, after = (power[rows, (lags + step) % self.points] for step in (0, -1, 1))
        rows, lags = (each[(height > before) & (height >= after)] for each in (rows, lags))
        templates = np.array(self._checked)[rows]
        self._expected = self.records(templates, lags, scores[rows, lags])[self._checked]

    def records(self, templates: Array, lags: Array, scores: Array) -> Array:
        """These peaks as `peaks` lists them."""
        power, counts = abs(scores) ** 2, np.bincount(templates, minlength=len(self.bank))
        order = np.lexsort((-power, templates))
        ranks = np.arange(len(order)) - (np.cumsum(counts) - counts)[templates[order]]
        rows = np.stack([power, scores.real, scores.imag, templates, counts[templates], lags], 1)
        records = np.full((len(self.bank), self.PEAKS, 6), np.nan)
        records[:, :, 4] = counts[:, None]
        kept = order[ranks < self.PEAKS]
        records[templates[kept], ranks[ranks < self.PEAKS]] = rows[kept]
        return records

    def check(self, result: Array) -> None:
        """Takes the records of `peaks`, or those of `peak`."""
        found = result[self._checked]
        if result.ndim == 2:
            judge(found[:, 0], self._greatest[0])
            judge(found[:, 1], self._greatest[1], typical=1)
            return
        sizes = np.array([self.threshold, *[math.sqrt(self.threshold)] * 2, 1, 1, 1])
        found, expected = (np.nan_to_num(each / sizes, nan=-99) for each in (found, self._expected))
        judge(found, expected, typical=1)


class LiveFilter:
    BLOCK = 256

    def __init__(self, random: np.random.Generator, quick: bool, planar: bool) -> None:
        channels, taps, timed = (4, 1000, 10) if quick else (64, 48_000, 2000)
        self.planar, self.warm_ups = planar, taps // self.BLOCK + 1
        self.taps = random.standard_normal((channels, taps), np.float32)
        shape = (channels, self.BLOCK) if planar else (self.BLOCK, channels)
        self.blocks = fftd.empty((self.warm_ups + timed, *shape), np.float32)
        random.random(dtype=np.float32, out=self.blocks)
        self.blocks -= 0.5
        signal = self.join(list(self.blocks))
        self._count = signal.shape[1]
        self._spots = random.integers(0, self._count, SPOTS)
        backwards = self.taps[:, ::-1].astype(float)
        pasts = (signal[:, max(spot + 1 - taps, 0) : spot + 1] for spot in self._spots)
        sums = [np.einsum("ct,ct->c", past, backwards[:, -past.shape[1] :]) for past in pasts]
        self._expected = np.stack(sums, 1)

    def join(self, blocks: list[Array]) -> Array:
        return np.concatenate([block if self.planar else block.T for block in blocks], 1)

    def check(self, result: Array) -> None:
        judge_spots(result, self._count, self._spots, self._expected)


Work = Correlator | DownConverter | Search | LiveFilter
