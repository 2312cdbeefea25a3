"""Several clients with large jobs, and many with none."""

import contextlib
import resource
import socket
import struct
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from runner.bench import Bench
from runner.daemon import Daemon
from runner.process import BenchError, Json
from runner.row import Row, Target
from runner.usage import cpu_seconds, memory_kib

from cases.parts import client, input_rate, link_copies, link_rate, rows_spec

HELLO = b"\x82\xa2id\x01\xa2op\xa5hello"  # {"id": 1, "op": "hello"} in msgpack


def _fill_link(
    bench: Bench, work: str, bound: float, clients: int, spec: str, buffers: int
) -> tuple[Row, list[Json]]:
    turns, milliseconds = bench.size((3, 700), quick=(1, 20))
    with bench.daemon() as daemon:
        results, bare = bench.alternate(
            turns,
            [client(daemon, spec, buffers=buffers, milliseconds=milliseconds)] * clients,
            [link_copies(bench, 8192)],
        )
    work, target = f"{work}, in all, each way", Target("at least", bound)
    return Row(work, input_rate(results), "GB/s", "two-way link", link_rate(bare), target), results


def images(bench: Bench) -> Iterator[Row]:
    clients, side = bench.size((16, 2048), quick=(3, 128))
    work = f"images: {clients} clients on complex {side}x{side} images"
    yield _fill_link(bench, work, 0.85, clients, f"fft cf32 {side}x{side} axes=0,1", 2)[0]


def volumes(bench: Bench) -> Iterator[Row]:
    clients, side = bench.size((4, 512), quick=(2, 32))
    shape = f"{side}x{side}x{side}"
    work = f"volumes: {clients} clients on real {shape} volumes"
    yield _fill_link(bench, work, 0.85, clients, f"rfft f32 {shape} axes=0,1,2", 1)[0]


def shares(bench: Bench) -> Iterator[Row]:
    spec = rows_spec(bench.size(32, quick=1))
    row, results = _fill_link(bench, "shares: 4 bulk clients of equal weight", 0.90, 4, spec, 4)
    yield row
    counts = [sum(run["jobs"] for run in result["runs"]) for result in results]
    worst = max(abs(count / mean(counts) - 1) for count in counts) * 100
    yield Row("shares: the farthest from an equal share", worst, "%", target=Target("at most", 10))


def _thread_ns(pid: int) -> Counter[str]:
    spent: Counter[str] = Counter()
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            name = (task / "comm").read_text().strip()
            spent[name] += int((task / "schedstat").read_text().split()[0])
    return spent


def _connect(daemon: Daemon, stack: contextlib.ExitStack) -> None:
    peer = stack.enter_context(socket.socket(socket.AF_UNIX))
    peer.settimeout(daemon.timeout_s)
    peer.connect(str(daemon.socket))
    peer.sendall(struct.pack("<I", len(HELLO)) + HELLO)
    peer.recv(1 << 16)


def idle(bench: Bench) -> Iterator[Row]:
    count, seconds = bench.size((1000, 3.0), quick=(20, 0.1))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2 * count, hard)), hard))
    with bench.daemon() as daemon, contextlib.ExitStack() as stack:
        pid = daemon.status()["pid"]
        before_kib = memory_kib(pid)
        for _ in range(count):
            _connect(daemon, stack)
        time.sleep(seconds / 10)
        threads = _thread_ns(pid)
        start, start_cpu = time.monotonic(), cpu_seconds(pid)
        time.sleep(seconds)
        load = (cpu_seconds(pid) - start_cpu) / (time.monotonic() - start)
        bench.record.details["thread_ns"] = dict(_thread_ns(pid) - threads)
        each_kib = (memory_kib(pid) - before_kib) / count
        if (held := daemon.status()["usage"]["connections"]) < count:
            raise BenchError(f"fftd kept only {held} of {count} connections")
    work = f"idle: {count:,} connections"
    yield Row(f"{work}, the daemon's use of a core", load * 100, "%", target=Target("under", 0.1))
    yield Row(f"{work}, its resident memory for each", each_kib, "KiB", target=Target("under", 32))
