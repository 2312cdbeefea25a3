"""Large jobs, whose limit is the PCIe link."""

from collections.abc import Iterator
from statistics import median

from runner.bench import Bench
from runner.row import Row, Target


def link(bench: Bench) -> Iterator[Row]:
    if bench.backend != "cuda":
        bench.record.skipped = "needs the cuda backend"
    elif rates := bench.link:
        yield Row("link: pinned memfd, up", rates.up / 1e9, "GB/s")
        yield Row("link: down", rates.down / 1e9, "GB/s")
        yield Row("link: both at once, each way", rates.each_way / 1e9, "GB/s")


def frames(bench: Bench) -> Iterator[Row]:
    count, side, runs = bench.size((100, 4096, 15), quick=(10, 256, 3))
    with bench.daemon() as daemon:
        result = bench.jobs(daemon, f"rfft f32 {side}x{side} axes=0,1", jobs=count, runs=runs)
    up, down = result["input_bytes"], result["output_bytes"]
    copies = bench.baseline("bench_copies", up=up, down=down, count=count, runs=runs)
    times_ms = [seconds * 1e3 for seconds in result["runs_s"]]
    yield Row(
        f"frames: {count} real {side}x{side} FFTs, shared buffers, host to host",
        median(times_ms),
        "ms",
        "bare copies",
        median(copies["both_s"]) * 1e3 if copies else None,
        Target("at most", 1.05),
    )
    yield Row(
        f"frames: slowest of {runs} runs",
        max(times_ms),
        "ms",
        "fastest",
        min(times_ms),
        Target("at most", 1.08),
    )


def rows(bench: Bench) -> Iterator[Row]:
    mebibytes = bench.size(1024, quick=8)
    spec = f"fft cf32 {(mebibytes << 20) // (4096 * 8)}x4096"
    limit = bench.link.each_way / 1e9 if bench.link else None

    # An inline job reserves its input and its output, which a small machine's defaults refuse.
    with bench.daemon("--max-inline-bytes", "4G", "--max-inline-bytes-per-user", "4G") as daemon:

        def measure(work: str, target: Target | None, **options: object) -> Row:
            result = bench.jobs(daemon, spec, **options)
            rate = result["input_bytes"] / median(result["runs_s"]) / 1e9
            return Row(work, rate, "GB/s", "two-way link", limit, target)

        yield measure(
            f"rows: {mebibytes:,} MiB of 4096-point complex FFTs as one job, each way",
            Target("at least", 0.90),
            runs=bench.size(15, quick=3),
        )
        yield measure("rows: the same, inline", None, runs=3, inline=True)
