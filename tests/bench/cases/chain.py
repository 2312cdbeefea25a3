"""The work around the transform: spectrometers, a filtered stream, and the stages alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from runner.bench import Bench, Program
from runner.process import BenchError, Json
from runner.row import Row, Target

from cases.parts import MIB, client, input_rate, link_copies, link_rate

POINTS = 4096
SAMPLE_BYTES = 2


@dataclass(frozen=True)
class Spectrometer:
    work: str
    bound: float
    hop: int = POINTS
    taps: int = 1
    keys: str = ""

    def spec(self, samples: int) -> str:
        framing = f"frame={POINTS} hop={self.hop} taps={self.taps} window=hann"
        return f"fft cu8 {samples} offset=127.5 {framing} form=power reduce=mean {self.keys}"

    def __call__(self, bench: Bench) -> Iterator[Row]:
        mebibytes, runs = bench.size((1024, 9), quick=(1, 2))
        with bench.daemon() as daemon:
            results, bare = bench.alternate(
                runs,
                [client(daemon, self.spec(mebibytes * MIB // SAMPLE_BYTES))],
                [link_copies(bench, mebibytes, down=False)],
            )
        limit = link_rate(bare)
        yield Row(
            f"spectrometer: {self.work}",
            input_rate(results) / SAMPLE_BYTES,
            "G samples/s",
            "one-way link",
            limit and limit / SAMPLE_BYTES,
            Target("at least", self.bound),
        )


SPECTROMETERS = {
    "spectrometer": Spectrometer("8-bit IQ, Hann, 4096 points, mean power", 0.90),
    "overlap": Spectrometer("half overlap and mean removal", 0.80, POINTS // 2, keys="remove_mean"),
    "filter-bank": Spectrometer("a 4-tap filter bank", 0.80, taps=4),
}


def stream(bench: Bench) -> Iterator[Row]:
    pieces, mebibytes, runs = bench.size((16, 64, 9), quick=(3, 1, 2))
    options = {"taps": 4097, "piece": mebibytes * MIB // 8, "pieces": pieces}
    with bench.daemon() as daemon:
        results, bare = bench.alternate(
            runs,
            [Program("bench_stream", options, daemon.client_env)],
            [link_copies(bench, pieces * mebibytes)],
        )
    rate = link_rate(results)
    assert rate
    work = f"stream: complex floats through 4,097 taps, in {mebibytes} MiB pieces, each way"
    yield Row(work, rate, "GB/s", "two-way link", link_rate(bare), Target("at least", 0.80))


def _time_stage(bench: Bench, spec: str) -> Json:
    module = next(bench.prefix.glob(f"lib*/**/fftd/{bench.backend}.so"), None)
    if module is None:
        raise BenchError(f"there is no {bench.backend}.so in {bench.prefix}")
    result = bench.run(Program("bench_stages", {"module": module.as_posix(), "spec": spec}))
    assert result
    return result


def _kernel_specs(mebibytes: int, side: int) -> dict[str, str]:
    """The stages follow an FFT, so those on real floats belong to an unscaled irfft."""
    specs = {}
    for kind, transform, width, size in (
        ("real", "irfft", side // 2 + 1, 4),
        ("complex", "fft", side, 8),
    ):
        lines = mebibytes * MIB // (side * size)
        norm = "forward" if transform == "irfft" else "backward"
        rows = f"{transform} cf32 {lines}x{width} norm={norm}"
        images = f"{transform} cf32 {lines // side}x{side}x{width} axes=1,2 norm={norm}"
        specs[f"scaling {kind} floats"] = f"{rows} scale=0.75"
        specs[f"fftshift of {kind} {side}x{side} images"] = f"{images} fftshift"
        specs[f"sum of {kind} rows"] = f"{rows} reduce=sum"
    return specs


def kernels(bench: Bench) -> Iterator[Row]:
    mebibytes, side = bench.size((512, 4096), quick=(2, 256))
    for work, spec in _kernel_specs(mebibytes, side).items():
        with bench.tolerating():
            result = _time_stage(bench, spec)
            yield Row(
                f"kernel: {work}, {mebibytes} MiB, read plus written",
                (result["read_bytes"] + result["written_bytes"]) / result["stage_s"] / 1e9,
                "GB/s",
                "device copy",
                2 * result["read_bytes"] / result["copy_s"] / 1e9,
                Target("at least", 0.80),
            )


def load_stages(bench: Bench) -> Iterator[Row]:
    """Only for the JSON: the load and mean stages of a chunk of each spectrometer."""
    frames = bench.size(2048, quick=16)
    for each in SPECTROMETERS.values():
        with bench.tolerating():
            _time_stage(bench, each.spec((frames - 1) * each.hop + each.taps * POINTS))
    yield from ()
