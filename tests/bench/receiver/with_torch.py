"""The works in PyTorch, from and to pinned memory, with copies beside the arithmetic.

Without a GPU the same code runs on the CPU, which only shows that it is right.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from peer import Array

from receiver.works import Correlator, DownConverter, LiveFilter, Search, Turn, Work

HAS_GPU = torch.cuda.is_available()
DEVICE, API = ("cuda", torch.cuda) if HAS_GPU else ("cpu", torch.cpu)
CHUNKS = 16  # to a job
TEMPLATES_AT_ONCE = 32


def host_zeros(shape: Sequence[int], dtype: Array) -> Array:
    return torch.zeros(tuple(shape), dtype=dtype, pin_memory=HAS_GPU)


def pinned(array: Array) -> Array:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory() if HAS_GPU else tensor


def resident(array: Array) -> Array:
    return torch.from_numpy(np.ascontiguousarray(array)).to(DEVICE)


class Link:
    """Uploads the next chunk, and downloads the last result, while one chunk is computed."""

    def __init__(self) -> None:
        self._compute, self._up, self._down = API.current_stream(), API.Stream(), API.Stream()
        self._leaving = None

    def uploads(self, chunks: list[Array]) -> Iterator[Array]:
        buffers = [torch.empty(chunks[0].shape, dtype=chunks[0].dtype, device=DEVICE) for _ in "ab"]

        def upload(index: int) -> None:
            target, source = buffers[index % 2], chunks[index]
            # PyTorch would gather separate rows on the host first.
            pairs = (
                [(target, source)] if source.is_contiguous() else zip(target, source, strict=True)
            )
            self._up.wait_stream(self._compute)
            with API.stream(self._up):
                for to, row in pairs:
                    to.copy_(row, non_blocking=True)

        upload(0)
        for index in range(len(chunks)):
            self._compute.wait_stream(self._up)
            if index + 1 < len(chunks):
                upload(index + 1)
            yield buffers[index % 2]

    def download(self, target: Array, result: Array) -> None:
        self._compute.wait_stream(self._down)
        self._down.wait_stream(self._compute)
        self._leaving = result  # its memory must outlast the copy
        with API.stream(self._down):
            target.copy_(result, non_blocking=True)


def timed(run: Callable[[], None], outputs: list[Array], transposes: bool) -> Turn:
    for output in outputs:
        output.fill_(math.nan)
    start = time.perf_counter()
    run()
    API.synchronize()
    seconds = (time.perf_counter() - start) / len(outputs)
    return [seconds], [each.numpy().T if transposes else each.numpy() for each in outputs]


def correlator(work: Correlator, jobs: int) -> Callable[[], Turn]:
    inputs, points, link = work.inputs, work.points, Link()
    samples = pinned(work.samples.view(f"i{work.bits // 4}"))
    chunks = list(samples.chunk(CHUNKS, int(work.planar)))
    rows, columns = torch.triu_indices(inputs, inputs, device=DEVICE)
    outputs = [host_zeros(work.expected.shape, torch.complex64) for _ in range(jobs)]

    def spectra(chunk: Array) -> Array:
        """[bin][input][frame]. The samples are transposed while they are still small."""
        raw = (chunk if work.planar else chunk.T.contiguous()).view(torch.int8)
        parts = raw if work.bits == 8 else torch.stack([raw << 4, raw], -1) >> 4
        frames = torch.view_as_complex(parts.float().view(inputs, -1, points, 2))
        return torch.fft.fft(frames).permute(2, 0, 1).contiguous()

    def run() -> None:
        arriving = link.uploads(chunks * jobs)
        for output in outputs:
            total = torch.zeros((points, inputs, inputs), dtype=torch.complex64, device=DEVICE)
            for _ in chunks:
                bins = spectra(next(arriving))
                total.baddbmm_(bins, bins.mH)
            link.download(output, total[:, rows, columns].contiguous() * (points / work.count))

    return partial(timed, run, outputs, work.planar)


def down_converter(work: DownConverter, jobs: int) -> Callable[[], Turn]:
    """Polyphase, as matrix products with tuned taps. Only the outputs are then turned."""
    step, link, past = work.STEP, Link(), (work.TAPS - 1) // work.STEP
    chunks = list(pinned(work.samples).view(-1, step, 2).chunk(CHUNKS // 2))
    count = len(chunks[0])
    # Column c of the row that lies `back` before an output's own meets tap back * step - c.
    delays = np.arange(past + 1)[:, None] * step - np.arange(step)
    taps = np.where(delays >= 0, work.taps[delays], 0).ravel() * work.phasors(-delays.ravel())
    weights = resident(taps.T.reshape(past + 1, step, -1).astype(np.complex64))
    turns = resident(work.phasors(np.arange(count + past) * step).T.astype(np.complex64))
    starts = resident(work.phasors(np.arange(len(chunks)) * count * step).T.astype(np.complex64))
    outputs = [host_zeros((work.outputs, work.CHANNELS), torch.complex64) for _ in range(jobs)]
    rows = torch.zeros((past + count + past, step), dtype=torch.complex64, device=DEVICE)

    def run() -> None:
        arriving = link.uploads(chunks * jobs)
        for output in outputs:
            for index, start in enumerate(starts):
                rows[:past] = rows[count : count + past].clone() if index else 0
                torch.view_as_real(rows[past : past + count]).copy_(next(arriving))
                given = count + past * (index + 1 == len(chunks))
                result = rows[past : past + given] @ weights[0]
                for back in range(1, past + 1):
                    result.addmm_(rows[past - back : past - back + given], weights[back])
                result *= turns[:given] * start
                link.download(output[index * count : index * count + given], result)

    return partial(timed, run, outputs, True)


def search(work: Search) -> Callable[[], Turn]:
    """Only the few values above the threshold are compared with their neighbours."""
    samples, points, least = pinned(work.samples), work.points, math.sqrt(work.threshold)
    banks = [
        torch.fft.fft(part.to(DEVICE), norm="forward").conj().resolve_conj()
        for part in torch.from_numpy(work.bank).split(TEMPLATES_AT_ONCE)
    ]
    sides = torch.tensor([0, -1, 1], device=DEVICE)

    def turn() -> Turn:
        start, found = time.perf_counter(), []
        spectrum = torch.fft.fft(samples.to(DEVICE, non_blocking=True))
        for index, bank in enumerate(banks):
            scores = torch.fft.ifft(spectrum * bank, norm="forward")
            rows, lags = torch.nonzero(scores.abs() > least, as_tuple=True)
            around = scores[rows[:, None], (lags[:, None] + sides) % points]
            found.append((rows + index * TEMPLATES_AT_ONCE, lags, around))
        rows, lags, around = (torch.cat(each).cpu().numpy() for each in zip(*found, strict=True))
        height, before, after = abs(around).T
        is_peak = (height > before) & (height >= after)
        records = work.records(rows[is_peak], lags[is_peak], around[is_peak, 0])
        return [time.perf_counter() - start], [records]

    return turn


def live_filter(work: LiveFilter) -> Turn:
    """Overlap-save in uniform partitions, with a ring of the past blocks' spectra."""
    size, blocks, channels = work.BLOCK, pinned(work.blocks), len(work.taps)
    taps = resident(np.pad(work.taps, [(0, 0), (0, -work.taps.shape[1] % size)]))
    parts = torch.fft.rfft(taps.view(channels, -1, size).transpose(0, 1), 2 * size)
    ring, count = torch.zeros(parts.shape, dtype=parts.dtype, device=DEVICE), len(parts)
    # Twice over, so that a slice lines up with the ring at any position.
    backwards = torch.cat([parts.flip(0)] * 2).contiguous()
    pair = torch.zeros((channels, 2 * size), device=DEVICE)
    outputs, seconds = host_zeros(blocks.shape, blocks.dtype), []
    for index, (block, output) in enumerate(zip(blocks, outputs, strict=True)):
        start, place = time.perf_counter(), index % count
        samples = block.to(DEVICE, non_blocking=True)
        pair = torch.cat([pair[:, size:], samples if work.planar else samples.T], 1)
        ring[place] = torch.fft.rfft(pair)
        total = (ring * backwards[count - 1 - place : 2 * count - 1 - place]).sum(0)
        result = torch.fft.irfft(total)[:, size:]
        output.copy_((result if work.planar else result.T).contiguous(), non_blocking=True)
        API.synchronize()
        seconds.append(time.perf_counter() - start)
    return seconds[work.warm_ups :], [work.join(list(outputs.numpy()))]


def ways(work: Work, jobs: int) -> dict[str, Callable[[], Turn]]:
    if isinstance(work, Correlator):
        return {"torch": correlator(work, jobs)}
    if isinstance(work, DownConverter):
        return {"torch": down_converter(work, jobs)}
    return {"torch": search(work) if isinstance(work, Search) else partial(live_filter, work)}
