"""A receiver's back end beside the link and PyTorch. One process does all, to start PyTorch once.

The floors count 5 log2(n) operations for each point of a complex FFT, and 8 for a complex product
that is added to a sum.

| Work | Bytes | Operations |
|---|---|---|
| 16 inputs of ci8 | 2 up for each sample | 60 + 8 * 17 / 2 = 128 for each sample |
| 64 inputs of ci4 | 1 up for each sample | 60 + 8 * 65 / 2 = 320 for each sample |
| Down-converter | 4 up and 2 down for each sample | 80 for an FFT of 2^16 points + 8 * 64 = 592 |
| Search | 8 MiB up, and 2 GiB of spectra read on the device | 2^28 * (6 + 100 + 3) = 29 G |
| Live filter | 64 KiB each way; 49 MB read, 16 for each product | 8 * 64 * 188 * 257 = 25 M |
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from runner.bench import Bench
from runner.process import Json, as_flags, run_program
from runner.row import Row, Target

from cases.parts import INLINE_ROOM, link_copies, link_rate
from cases.peers import installed
from cases.python import RACE, package_env

SCRIPT = RACE.with_name("receiver_race.py")
LINK, TORCH = "one-way link", "PyTorch, pinned"
CI8 = "correlator: 16 inputs of ci8, 4,096 channels (floor: 2 B and 128 operations a sample)"
CI4 = "correlator: 64 inputs of ci4, 4,096 channels (floor: 1 B and 320 operations a sample)"
TUNING = "down-converter: 64 channels from ci16, by 256 (floor: 4 B and 592 operations a sample)"
SEARCH = "search: 256 templates of 2^20 points, 8 peaks (floor: 2 GiB read, 29 G operations)"
AUDIO = "live filter: 64 x 48,000 taps, unpaced blocks of 256 (floor: 49 MB read, 25 M operations)"
# Each has its title, and its least ratios to the link and to PyTorch.
RATES = {
    "ci8": (f"{CI8}, interleaved", 0.85, None),
    "ci8-planar": (f"{CI8}, planar", 0.85, None),
    "ci4": (f"{CI4}, interleaved", 0.5, 2),
    "ci4-planar": (f"{CI4}, planar", 0.5, 2),
    "tuning": (TUNING, 0.7, None),
}
LATENCIES = {"audio": f"{AUDIO}, interleaved", "audio-planar": f"{AUDIO}, planar"}
WORKS = (*RATES, "search", *LATENCIES)


def _rate_rows(name: str, work: Json, link: float | None) -> Iterator[Row]:
    title, *bounds = RATES[name]
    rates = {way: work["input_bytes"] / median(each) / 1e9 for way, each in work["seconds"].items()}
    for rival, rate, bound in zip((LINK, TORCH), (link, rates.get("torch")), bounds, strict=True):
        target = Target("at least", bound) if bound else None
        yield Row(title, rates["fftd"], "GB/s", rival, rate, target)


def _search_rows(work: Json) -> Iterator[Row]:
    times = {way: median(each) * 1e3 for way, each in work["seconds"].items()}
    single = times.get("fftd's peak")
    yield Row(SEARCH, times["fftd"], "ms", "fftd's single peak", single, Target("at most", 1))
    target = Target("at most", 7.5, is_absolute=True)
    yield Row(SEARCH, times["fftd"], "ms", TORCH, times.get("torch"), target)


def _latency_rows(name: str, work: Json) -> Iterator[Row]:
    for percent, target in ((50, None), (99, Target("at most", 0.5, is_absolute=True))):
        times = {
            way: quantiles(each, n=100, method="inclusive")[percent - 1] * 1e3
            for way, each in work["seconds"].items()
        }
        title = f"{LATENCIES[name]}, p{percent}"
        yield Row(title, times["fftd"], "ms", TORCH, times.get("torch"), target)


def _race(bench: Bench, env: dict[str, str]) -> Json:
    """Keeps the figures even if the daemon then turns out to have died."""
    libraries = ["fftd", *installed(bench, ["torch"] if bench.has_baselines else [])]
    options = {"works": ",".join(bench.works or WORKS), "libraries": ",".join(libraries)}
    words = [str(SCRIPT), *as_flags({"seed": bench.seed, "quick": bench.quick, **options})]
    result: Json = {"works": {}, "errors": []}
    with bench.tolerating(), bench.daemon(*INLINE_ROOM) as daemon:
        env = env | daemon.client_env
        result = run_program(Path(sys.executable), words, env, 3 * bench.timeout_s)
    bench.record.programs.append({"program": SCRIPT.name, **options, **result})
    bench.record.errors += result["errors"]
    return dict(result["works"])


def receiver(bench: Bench) -> Iterator[Row]:
    env = package_env(bench)
    if env is None:
        return
    works = _race(bench, env)
    (bare,) = bench.alternate(5, [link_copies(bench, 1024, down=False)])
    for name, work in works.items():
        if "fftd" not in work["seconds"]:
            continue
        if name in RATES:
            yield from _rate_rows(name, work, link_rate(bare))
        else:
            yield from _latency_rows(name, work) if name in LATENCIES else _search_rows(work)
