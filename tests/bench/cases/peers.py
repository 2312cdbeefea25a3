"""fftd beside the libraries that its users might call instead."""

import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from runner.bench import Bench
from runner.process import Json, as_flags, run_program
from runner.row import Row

from cases.chain import SPECTROMETERS
from cases.parts import SMALL, client, cufft, fftw, job_rates, latency_us, one_at_a_time

PEER = Path(__file__).parent.parent / "peer.py"
LIBRARIES = {"cupy": "CuPy", "torch": "PyTorch", "scipy": "SciPy"}


def installed(bench: Bench, libraries: list[str]) -> list[str]:
    """Notes the others as skipped."""
    usable = [name for name in libraries if bench.backend == "cuda" or name == "scipy"]
    found = [name for name in usable if importlib.util.find_spec(name)]
    if absent := [LIBRARIES[name] for name in libraries if name not in found]:
        bench.record.skipped = f"no {' or '.join(absent)} for this backend"
    return found


def _run_peer(bench: Bench, library: str, **options: object) -> Json:
    """Gives median seconds for each work that did not fail."""
    words = [str(PEER), *as_flags({"library": library, "seed": bench.seed, **options})]
    result = run_program(Path(sys.executable), words, {}, bench.timeout_s)
    bench.record.programs.append({"program": PEER.name, "library": library, **options, **result})
    bench.record.errors += [f"{LIBRARIES[library]}: {error}" for error in result["errors"]]
    return dict(result["median_s"])


def peers(bench: Bench) -> Iterator[Row]:
    side, samples, milliseconds = bench.size((4096, 1 << 24, 200), quick=(64, 1 << 15, 5))
    frame = f"rfft f32 {side}x{side} axes=0,1"
    with bench.daemon() as daemon:
        frames, small, spectra, linked = bench.alternate(
            1,
            [client(daemon, frame, buffers=4, milliseconds=milliseconds)],
            [client(daemon, SMALL, **one_at_a_time(milliseconds))],
            [
                client(
                    daemon, SPECTROMETERS["spectrometer"].spec(samples), milliseconds=milliseconds
                )
            ],
            [cufft(frame, buffers=4, milliseconds=milliseconds)],
        )
    works = {
        "frame": (f"a real {side}x{side} FFT among many", 1e3 / job_rates(frames)[0]),
        "1024": ("one 1024-point FFT", small[0]["runs"][0]["p50_s"] * 1e3),
        "spectrum": (f"the mean spectrum of {samples:,} IQ samples", 1e3 / job_rates(spectra)[0]),
    }
    work, ours_ms = works["frame"]
    linked_ms = 1e3 / job_rates(linked)[0] if linked else None
    yield Row(f"peers: {work}", ours_ms, "ms", "hand-written cuFFT, pinned", linked_ms)
    for library in installed(bench, list(LIBRARIES)):
        with bench.tolerating():
            options = {"side": side, "samples": samples, "milliseconds": milliseconds}
            for key, seconds in _run_peer(bench, library, lengths=1024, **options).items():
                work, ours_ms = works[key]
                name = f"{LIBRARIES[library]}, ordinary arrays"
                yield Row(f"peers: {work}", ours_ms, "ms", name, seconds * 1e3)


def sweep(bench: Bench) -> Iterator[Row]:
    """The median time of one complex FFT from host to host. chart.py draws the details."""
    largest, milliseconds = bench.size((22, 40), quick=(10, 5))
    lengths = [1 << power for power in range(8, largest + 1, 2)]
    specs = [f"fft cf32 1x{length}" for length in lengths]
    options = {"buffers": 1, "jobs": 5, "milliseconds": milliseconds}
    with bench.daemon() as daemon:
        call = {**options, "blocking": True}
        ways = {
            "fftd_run from shared memory": [client(daemon, spec, **call) for spec in specs],
            "fftd_run from malloc": [client(daemon, spec, **call, inline=True) for spec in specs],
            "linked cuFFT, pinned": [cufft(spec, **options) for spec in specs],
        }
        teams = bench.alternate(1, *([each] for way in ways.values() for each in way))
    # Afterwards, so that nothing else runs while FFTW times its plans.
    teams += bench.alternate(1, *([fftw(bench, spec, **options)] for spec in specs))
    times = (latency_us(results, "p50_s") for results in teams)
    curves = {name: [next(times) for _ in lengths] for name in [*ways, "FFTW on 1 core"]}
    bench.record.details = {"lengths": lengths, "median_us": curves}

    ours, _, linked = ways
    for length, measured, baseline in zip(lengths, curves[ours], curves[linked], strict=True):
        assert measured
        yield Row(f"sweep: one {length:,}-point complex FFT", measured, "µs", linked, baseline)
