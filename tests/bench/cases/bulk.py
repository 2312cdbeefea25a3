"""Large jobs, whose limit is the PCIe link."""

from collections.abc import Iterator
from statistics import median

from runner.bench import Bench
from runner.row import Row, Target

from cases.parts import INLINE_ROOM, client, copies, input_rate, link_copies, link_rate, rows_spec

FRAME_BUFFERS = 8


def link(bench: Bench) -> Iterator[Row]:
    if bench.backend != "cuda":
        bench.record.skipped = "needs the cuda backend"
        return
    directions = {
        "pinned memfd, up": link_copies(bench, 1024, down=False),
        "down": link_copies(bench, 1024, up=False),
        "both at once, each way": link_copies(bench, 1024),
    }
    teams = bench.alternate(bench.size(15, quick=3), *([each] for each in directions.values()))
    for direction, results in zip(directions, teams, strict=True):
        if rate := link_rate(results):
            yield Row(f"link: {direction}", rate, "GB/s")


def _frames(
    bench: Bench, keys: str, bin_bytes: int, runs: int
) -> tuple[Row, list[float], list[float]]:
    """Also gives each run's time, and that of the bare copies beside it."""
    count, side = bench.size((100, 4096), quick=(10, 256))
    spec = f"rfft f32 {side}x{side} axes=0,1 {keys}".strip()
    up, down = side * side * 4, side * (side // 2 + 1) * bin_bytes
    with bench.daemon() as daemon:
        (result,), bare = bench.alternate(
            runs,
            [client(daemon, spec, jobs=count, buffers=FRAME_BUFFERS)],
            [copies(up=up, down=down, count=count, buffers=FRAME_BUFFERS)],
        )
    assert (result["input_bytes"], result["output_bytes"]) == (up, down)
    times_ms = [run["seconds"] * 1e3 for run in result["runs"]]
    bare_ms = [seconds * 1e3 for seconds in bare[0]["runs_s"]] if bare else []
    row = Row(
        f"frames: {count} real {side}x{side} FFTs, {keys or 'shared buffers'}, host to host",
        median(times_ms),
        "ms",
        "bare copies",
        median(bare_ms) if bare_ms else None,
        Target("at most", 1.05),
    )
    return row, times_ms, bare_ms


def frames(bench: Bench) -> Iterator[Row]:
    row, times_ms, bare_ms = _frames(bench, "", 8, bench.size(7, quick=3))
    yield row
    work = f"frames: slowest of {len(times_ms)} runs"
    yield Row(work, max(times_ms), "ms", "fastest", min(times_ms), Target("at most", 1.08))
    if bare_ms:
        yield Row("frames: the bare copies' slowest", max(bare_ms), "ms", "fastest", min(bare_ms))


def frames_in_db(bench: Bench) -> Iterator[Row]:
    yield _frames(bench, "fftshift form=db", 4, bench.size(5, quick=2))[0]


def rows(bench: Bench) -> Iterator[Row]:
    mebibytes = bench.size(1024, quick=8)

    with bench.daemon(*INLINE_ROOM) as daemon:

        def measure(work: str, spec: str, target: Target | None, runs: int, inline: bool) -> Row:
            job = client(daemon, spec, inline=inline)
            results, bare = bench.alternate(runs, [job], [link_copies(bench, mebibytes)])
            return Row(work, input_rate(results), "GB/s", "two-way link", link_rate(bare), target)

        work = f"rows: {mebibytes:,} MiB of 4096-point complex FFTs as one job, each way"
        target, runs = Target("at least", 0.90), bench.size(15, quick=3)
        yield measure(work, rows_spec(mebibytes), target, runs, inline=False)
        yield measure("rows: the same, inline", rows_spec(mebibytes), None, 3, inline=True)
        work = f"rows: DCT-II of rows, host to host, {mebibytes:,} MiB of 4096 points each way"
        yield measure(work, f"dct f32 {mebibytes * 64}x4096", target, runs, inline=False)
