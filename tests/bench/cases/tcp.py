"""Large jobs over loopback TCP, whose limit is the kernel's copying."""

import secrets
import tempfile
from collections.abc import Iterator

from runner.bench import Bench, Program
from runner.row import Row, Target

from cases.parts import INLINE_ROOM, MIB, input_rate, link_rate, rows_spec

JOBS = 64
DEPTH = 8


def tcp(bench: Bench) -> Iterator[Row]:
    mebibytes = bench.size(1024, quick=8)
    echo = Program("bench_echo", {"bytes": mebibytes * MIB})
    with tempfile.NamedTemporaryFile("w", prefix="fftd-bench-") as token:
        print(secrets.token_hex(32), file=token, flush=True)
        flags = "--tcp", "127.0.0.1:0", "--token-file", token.name, *INLINE_ROOM
        with bench.daemon(*flags) as daemon:
            env = {"FFTD_ADDRESS": daemon.tcp_address(), "FFTD_TOKEN_FILE": token.name}

            def measure(work: str, target: Target | None, jobs: int) -> Row:
                options = {"spec": rows_spec(mebibytes / jobs), "jobs": jobs, "depth": DEPTH}
                client = Program("bench_jobs", options, env)
                results, bare = bench.alternate(bench.size(3, quick=2), [client], [echo])
                assert jobs * results[0]["input_bytes"] == bare[0]["run_bytes"]
                rate = input_rate(results)
                return Row(work, rate, "GB/s", "bare echo, one connection", link_rate(bare), target)

            work = f"tcp: {mebibytes:,} MiB of 4096-point complex FFTs as one job, each way"
            yield measure(work, Target("at least", 0.70), jobs=1)
            yield measure(f"tcp: the same as {JOBS} jobs, {DEPTH} in flight", None, JOBS)
