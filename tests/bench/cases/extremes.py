"""What other clients wait beside valid requests that cost far more than their size suggests."""

import contextlib
import itertools
import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from runner.bench import Bench, Program
from runner.daemon import Daemon
from runner.process import BenchError, Json
from runner.row import Row, Target
from runner.wire import Request, Wire

from cases.parts import INLINE_ROOM, client, one_at_a_time

# Yields batches of requests without end. A quick run divides the large sizes by its argument.
Load = Callable[[int], Iterator[list[Request]]]

BYSTANDERS = (("4 KiB", "fft cf32 1x512", 5), ("512 KiB", "fft cf32 16x4096", 25))


def _spec(transform: str, dtype: str, shape: list[int], **keys: object) -> Json:
    return {"transform": transform, "dtype": dtype, "shape": shape, **keys}


def _floats(count: int) -> bytes:
    """Random, and finite: each is between 0.5 and 2."""
    samples = bytearray(random.Random(count).randbytes(4 * count))
    samples[3::4] = b"\x3f" * count
    return bytes(samples)


def _window(shrink: int) -> Iterator[list[Request]]:
    size = 100_000_000 // shrink
    spec = _spec("rfft", "f32", [1], frame=size, pad=[size, 0], lengths=[16], norm="density")
    for beta in itertools.count(700, -0.001):
        keys = {"window": "kaiser", "window_parameter": beta}
        yield [({"op": "run", "spec": spec | keys}, _floats(1))]


def _mean(shrink: int) -> Iterator[list[Request]]:
    frame = 2**20 // shrink
    spec = _spec("rfft", "f32", [2 * frame], frame=frame, hop=1, lengths=[16], remove_mean=True)
    spec |= {"form": "power", "reduce": "mean"}
    yield from itertools.repeat([({"op": "run", "spec": spec}, _floats(2 * frame))])


def _templates(shrink: int) -> Iterator[list[Request]]:
    channels, bank = 1024 // shrink, [4096 // shrink, 64]
    spec = _spec("correlate", "f32", [16384, channels], axes=[0], filter_shape=bank, mode="valid")
    spec |= {"frame": 16384, "reduce": "max", "bins": [1]}
    yield [({"op": "array", "handle": 1, "dtype": "f32", "shape": bank}, _floats(bank[0] * 64))]
    job = ({"op": "run", "spec": spec, "filter": 1}, _floats(16384 * channels))
    yield from itertools.repeat([job])


def _stream(spec: Json, pieces: list[tuple[int, bytes]]) -> Iterator[list[Request]]:
    while True:
        yield [({"op": "stream", "handle": 1, "spec": spec}, b"")]
        yield [
            ({"op": "push", "stream": 1, "sequence": sequence, "count": count}, samples)
            for sequence, (count, samples) in enumerate(pieces)
        ]
        yield [({"op": "free", "handle": 1}, b"")]


def _channels(shrink: int) -> Iterator[list[Request]]:
    channels = 2**25 // shrink
    pieces = [(1, random.Random(1).randbytes(channels))] + [(0, b"")] * 1000
    return _stream(_spec("rfft", "u8", [channels, 0], frame=2), pieces)


def _long_frame(shrink: int) -> Iterator[list[Request]]:
    frame = 2**23 // shrink
    pieces = [(count, _floats(2 * count)) for count in [frame - 16] + [16] * 50]
    return _stream(_spec("fft", "cf32", [0], frame=frame, hop=16, lengths=[16]), pieces)


def _plans(shrink: int) -> Iterator[list[Request]]:
    lengths = itertools.count(4000)
    while True:
        specs = [_spec("rfft", "f32", [1], lengths=[next(lengths)]) for _ in range(16000 // shrink)]
        yield [({"op": "run", "spec": spec | {"bins": [1]}}, _floats(1)) for spec in specs]


LOADS: dict[str, Load] = {
    "a Kaiser window of 100 million points": _window,
    "mean removal from frames of 2^20, at every sample": _mean,
    "4,096 templates on 1,024 channels": _templates,
    "a stream of 2^25 channels": _channels,
    "a stream with frames of 2^23": _long_frame,
    "16,000 jobs of different lengths": _plans,
}


@contextlib.contextmanager
def _running(daemon: Daemon, batches: Iterator[list[Request]]) -> Iterator[Wire]:
    def send_all() -> None:
        for batch in batches:
            wire.exchange(batch)

    with contextlib.closing(Wire(daemon.socket)) as wire, ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send_all)
        try:
            yield wire
            if sending.done():
                raise BenchError(f"the load ended early: {sending.exception()!r}")
        finally:
            wire.hang_up()


def _waits(bench: Bench, batches: Iterator[list[Request]] | None) -> Json:
    """On a new daemon with a cold JIT cache: the bystanders meet the load's start, and the
    newcomer comes after them."""
    pace = one_at_a_time(bench.size(2500, quick=20) if batches else 1)
    with (
        tempfile.TemporaryDirectory() as empty_cache,
        bench.daemon(*INLINE_ROOM, env={"CUDA_CACHE_PATH": empty_cache}) as daemon,
        bench.teams(
            [client(daemon, spec, **pace) for _, spec, _ in BYSTANDERS],
            [Program("bench_newcomer", {"pin": 1}, daemon.client_env)],
        ) as (bystanders, newcomer),
    ):
        bystanders.start()
        with _running(daemon, batches) if batches else contextlib.nullcontext() as wire:
            bystanders.wait()
            newcomer.take_turn()
    start, *_, end = newcomer.results[0]["planning_at_s"]
    return {
        "slowest_ms": [result["runs"][0]["max_s"] * 1e3 for result in bystanders.results],
        "planning_ms": (end - start) * 1e3,
        "load_replies": wire and wire.replies,
    }


def beside_extremes(bench: Bench) -> Iterator[Row]:
    alone_ms = median(_waits(bench, None)["planning_ms"] for _ in range(bench.size(3, quick=1)))
    for name, load in LOADS.items():
        waits = bench.record.details[name] = _waits(bench, load(bench.size(1, quick=256)))
        for (size, _, most_ms), slowest in zip(BYSTANDERS, waits["slowest_ms"], strict=True):
            work = f"beside {name}: the slowest {size} job"
            yield Row(work, slowest, "ms", target=Target("at most", most_ms))
        work = f"beside {name}: 8 new lengths"
        yield Row(work, waits["planning_ms"], "ms", "alone", alone_ms, Target("at most", 2))
