"""Large jobs over loopback TCP, whose limit is the kernel's copying."""

import secrets
import tempfile
from collections.abc import Iterator

from runner.bench import Bench, Program
from runner.row import Row, Target

from cases.parts import INLINE_ROOM, MIB, input_rate, link_rate, rows_spec

JOBS = 64
DEPTH = 8
CONNECTIONS = 4
TARGET = Target("at least", 0.70)


def tcp(bench: Bench) -> Iterator[Row]:
    """Each connection of the echo has a client and a server process to itself."""
    mebibytes, turns = bench.size((1024, 3), quick=(8, 2))
    with tempfile.NamedTemporaryFile("w", prefix="fftd-bench-") as token:
        print(secrets.token_hex(32), file=token, flush=True)
        flags = "--tcp", "127.0.0.1:0", "--token-file", token.name, *INLINE_ROOM
        with bench.daemon(*flags) as daemon:
            env = {"FFTD_ADDRESS": daemon.tcp_address(), "FFTD_TOKEN_FILE": token.name}

            def clients(count: int, jobs: int, connections: int, **options: int) -> list[Program]:
                """They share the jobs, the depth and the connections equally."""
                totals = {"jobs": jobs, "depth": DEPTH, "connections": connections}
                shares = {name: total // count for name, total in totals.items()}
                spec = rows_spec(mebibytes / jobs)
                flags = {"spec": spec, **shares, **options}
                return [Program("bench_jobs", flags, env, is_optional=bool(options))] * count

            def echoes(count: int) -> list[Program]:
                share = {"bytes": mebibytes * MIB // count}
                return [Program("bench_echo", share, is_baseline=True)] * count

            work = f"tcp: {mebibytes:,} MiB of rows each way"
            if not bench.short:
                whole, bare = bench.alternate(turns, clients(1, 1, 1), echoes(1))
                name, limit = "bare echo on 1 connection", link_rate(bare)
                yield Row(f"{work} as one job", input_rate(whole), "GB/s", name, limit, TARGET)

            apart, helped, pooled, bare = bench.alternate(
                turns,
                clients(CONNECTIONS, JOBS, CONNECTIONS),
                clients(CONNECTIONS, JOBS, CONNECTIONS, copy_threads=1),
                clients(1, JOBS, CONNECTIONS),
                echoes(CONNECTIONS),
            )
    work += f" as {JOBS} jobs, {DEPTH} in flight on {CONNECTIONS} connections"
    name, limit = f"bare echo on {CONNECTIONS}", link_rate(bare)
    yield Row(f"{work}, a client each", input_rate(apart), "GB/s", name, limit, TARGET)
    if helped:
        way = "a client each, with two threads like the echo's"
        yield Row(f"{work}, {way}", input_rate(helped), "GB/s", name, limit, TARGET)
    yield Row(f"{work}, one thread of one client", input_rate(pooled), "GB/s", name, limit)
