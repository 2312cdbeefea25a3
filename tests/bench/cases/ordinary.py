"""A large job in ordinary memory, whose limit is the host's copying."""

from collections.abc import Iterator

from runner.bench import Bench
from runner.row import Row, Target

from cases.parts import (
    COPY_THREADS,
    INLINE_ROOM,
    MIB,
    from_malloc,
    gpu_baseline,
    input_rate,
    link_rate,
    rows_spec,
)

# For each number of copy threads, the least ratio to the bare copies.
BOUNDS = {0: 0.80, COPY_THREADS: 0.75}


def malloc(bench: Bench) -> Iterator[Row]:
    mebibytes, turns = bench.size((128, 9), quick=(2, 2))
    spec = rows_spec(mebibytes)
    with bench.daemon(*INLINE_ROOM) as daemon:
        for copy_threads, bound in BOUNDS.items():
            threads = max(copy_threads, 1)
            ours, bare = bench.alternate(
                turns,
                [from_malloc(daemon, spec, copy_threads)],
                [gpu_baseline("bench_staged_copies", bytes=mebibytes * MIB, threads=threads)],
            )
            if ours:
                yield Row(
                    f"malloc: {spec}, fftd_run with {copy_threads or 'no'} copy threads, each way",
                    input_rate(ours),
                    "GB/s",
                    f"bare copies on {threads} thread{'s' * (threads > 1)}",
                    link_rate(bare),
                    Target("at least", bound),
                )
