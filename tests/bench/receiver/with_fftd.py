"""The works through the Python package, from and to shared memory."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial

import numpy as np
from peer import Array

import fftd
from receiver.works import Correlator, DownConverter, LiveFilter, Search, Turn, Work

IN_FLIGHT = 2


def pipeline(
    submit: Callable[..., Future[Array]], shape: tuple[int, ...], jobs: int
) -> Callable[[], Turn]:
    outputs = [fftd.empty(shape, np.complex64) for _ in range(jobs)]

    def turn() -> Turn:
        for output in outputs:
            output[...] = np.nan
        flying: deque[Future[Array]] = deque()
        start = time.perf_counter()
        for output in outputs:
            if len(flying) == IN_FLIGHT:
                flying.popleft().result()
            flying.append(submit(out=output))
        for future in flying:
            future.result()
        return [(time.perf_counter() - start) / jobs], outputs

    return turn


def search(work: Search) -> dict[str, Callable[[], Turn]]:
    bank = fftd.resident(work.bank)
    run = partial(fftd.run, work.samples, "correlate", filter=bank, mode="circular", form="power")

    def turn(call: Callable[[], Array]) -> Turn:
        start = time.perf_counter()
        records = call()
        return [time.perf_counter() - start], [records]

    return {
        "fftd": partial(turn, partial(run, peaks=work.PEAKS, threshold=work.threshold)),
        "fftd's peak": partial(turn, partial(run, peak=True)),
    }


def live_filter(work: LiveFilter) -> Turn:
    """The stream takes the next block only after it has given the last one's result."""
    starts, ends, results = [], [], []

    def source() -> Iterator[Array]:
        for block in work.blocks:
            starts.append(time.perf_counter())
            yield block

    axes = {"axes": [int(work.planar)], "channel_axis": int(not work.planar)}
    keys = {"filter": fftd.resident(work.taps), "paired": True, "block": work.BLOCK, **axes}
    for result in fftd.stream(source(), "convolve", **keys):
        ends.append(time.perf_counter())
        # So that the result's memory is free for the next
        results.append(np.array(result.values))
    seconds = [end - start for start, end in zip(starts, ends[:-1], strict=True)]
    return seconds[work.warm_ups :], [work.join(results[:-1])]


def ways(work: Work, jobs: int) -> dict[str, Callable[[], Turn]]:
    if isinstance(work, Correlator):
        shape = work.expected.T.shape if work.planar else work.expected.shape
        submit = partial(fftd.submit, work.samples, "fft", **work.keys)
        return {"fftd": pipeline(submit, shape, jobs)}
    if isinstance(work, DownConverter):
        taps, tuning = fftd.resident(work.taps), fftd.resident(work.rates / work.CIRCLE)
        submit = partial(fftd.submit, work.samples, "convolve", iq=True, decimate=work.STEP)
        submit = partial(submit, filter=taps, tuning=tuning)
        return {"fftd": pipeline(submit, (work.CHANNELS, work.outputs), jobs)}
    return search(work) if isinstance(work, Search) else {"fftd": partial(live_filter, work)}
