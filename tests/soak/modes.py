"""The kinds of run. Each prints what it measured, and raises BenchError if that is bad."""

import contextlib
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runner.daemon import Daemon, private_daemon
from runner.process import BenchError, as_flags, run_program
from runner.usage import cpu_seconds, memory_kib

from soak import gauges
from soak.crowd import Load, run_crowd

__all__ = ["HUGE_ELEMENTS", "HUGE_KINDS", "Load", "Target", "growth", "huge", "kills", "soak"]

PATIENCE_S = 300
SETTLING_S = 30
IDLE_STAGING_BYTES = 16 << 20
GROWTH = 10
# Caches and scheduling blur a ratio. Quadratic growth would give 100.
MOST_RATIO = 2 * GROWTH
HUGE_KINDS = ("batch", "single", "real")
# Just past 2^31, with no prime factor above 7. One complex transform of it takes 62 GiB of a GPU.
HUGE_ELEMENTS = 525 << 22
BATCH_LENGTH = 4096


@dataclass(frozen=True)
class Target:
    prefix: Path
    backend: str
    flags: Sequence[str]

    def start(self, **settings: object) -> contextlib.AbstractContextManager[Daemon]:
        own = {"backend": self.backend, "compiler_idle": f"{gauges.COMPILER_IDLE_S}s", **settings}
        return private_daemon(self.prefix, [*as_flags(own), *self.flags], {}, PATIENCE_S)


def leftovers(daemon: Daemon, idle_descriptors: int, counts_staging: bool = False) -> list[str]:
    """What the daemon still holds once its clients have left. Staging memory is slow to go."""
    deadline = time.monotonic() + SETTLING_S
    while True:
        status = daemon.status()
        held = status["usage"] | {"connections": status["usage"]["connections"] - 1}
        held["descriptors"] = gauges.sockets_and_memfds(status["pid"]) - idle_descriptors
        held["mappings"] = gauges.client_mappings(status["pid"])
        if counts_staging:
            held["staging bytes"] = status["staging_bytes"] - IDLE_STAGING_BYTES
        faults = [f"{count} {name} are left" for name, count in held.items() if count > 0]
        if not faults or time.monotonic() > deadline:
            return faults
        time.sleep(0.1)


def describe(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def soak(target: Target, load: Load, jobs: int | None, seconds: int | None) -> None:
    with target.start() as daemon:
        pid = daemon.status()["pid"]
        # One more for the connection that asks for the status, which may still be closing.
        idle_descriptors = gauges.sockets_and_memfds(pid) + 1
        recorder = gauges.Recorder(daemon, has_card=target.backend == "cuda")
        limit = {"jobs": jobs and math.ceil(jobs / load.clients), "seconds": seconds}
        start = time.monotonic()
        counts = run_crowd(daemon, load, limit, recorder.read)
        print(
            f"{load.clients} clients on {target.backend}, seed {load.seed}: "
            f"{time.monotonic() - start:.0f} s, and {cpu_seconds(pid):.0f} CPU-s in fftd"
        )
        print(describe(counts))
        is_long = time.monotonic() - start > gauges.LEAST_READINGS * gauges.INTERVAL_S
        faults = recorder.report(judges_memory=not load.has_large) + leftovers(
            daemon, idle_descriptors, counts_staging=is_long
        )
        status = daemon.status()
        unchecked = status["jobs"]["completed"] - counts["checked"]
        if not 0 <= unchecked <= counts["abandoned"] + counts["cancelled"]:
            faults.append(f"fftd counts {status['jobs']['completed']} completed jobs")
        print("{ring} came through rings, {leased} of them leased".format_map(status["jobs"]))
        if faults:
            raise BenchError("; ".join(faults))


def kills(target: Target, load: Load, count: int, life_ms: int) -> None:
    """Each daemon lives for `life_ms` after it has finished a job. The last one is left alone."""
    with target.start() as daemon:
        idle_descriptors = gauges.sockets_and_memfds(daemon.status()["pid"]) + 1
        killed, due = 0, math.inf

        def watch() -> bool:
            nonlocal killed, due
            if due == math.inf and daemon.status()["jobs"]["completed"]:
                due = time.monotonic() + life_ms / 1000
            if time.monotonic() < due:
                return False
            if killed == count:
                return True
            daemon.kill_and_restart()
            killed, due = killed + 1, math.inf
            return False

        longest_s = PATIENCE_S + (count + 1) * (SETTLING_S + life_ms // 1000)
        counts = run_crowd(daemon, load, {"expects_kills": True, "seconds": longest_s}, watch)
        print(f"{load.clients} clients on {target.backend}, seed {load.seed}: {killed} kills")
        print(describe(counts))
        faults = leftovers(daemon, idle_descriptors)
        if killed < count:
            faults.append(f"the daemon finished no job after kill {killed}")
        if faults:
            raise BenchError("; ".join(faults))


def measure(target: Target, load: Load, jobs: int) -> dict[str, float]:
    with target.start() as daemon:
        pid = daemon.status()["pid"]
        idle_kib = memory_kib(pid)
        if target.backend == "cuda":
            run_crowd(daemon, replace(load, clients=16), {"jobs": 2000})  # builds the plans
        start, cpu_start = time.monotonic(), cpu_seconds(pid)
        run_crowd(daemon, load, {"jobs": jobs})
        return {
            "wall s": time.monotonic() - start,
            "fftd CPU-s": max(cpu_seconds(pid) - cpu_start, 0.01),
            "peak MiB over idle": max((memory_kib(pid, "VmHWM") - idle_kib) / 1024, 1),
        }


def growth(target: Target, load: Load, jobs: int) -> None:
    loads = {
        "usual": load,
        f"{GROWTH}x job size": replace(load, scale=GROWTH),
        f"{GROWTH}x clients": replace(load, clients=GROWTH * load.clients),
    }
    usual: dict[str, float] = {}
    faults = []
    for name, each in loads.items():
        figures = measure(target, each, jobs)
        usual = usual or figures
        ratios = {key: figures[key] / usual[key] for key in figures}
        cells = (f"{figures[key]:.1f} {key} ({ratios[key]:.1f}x)" for key in figures)
        print(f"{name:<13}", ", ".join(cells), flush=True)
        faults += [f"{key} at {name}" for key in ratios if ratios[key] > MOST_RATIO]
    if faults:
        raise BenchError(f"more than {MOST_RATIO} times the usual: {'; '.join(faults)}")


def huge(target: Target, kind: str, elements: int) -> None:
    length = BATCH_LENGTH if kind == "batch" else elements
    rows = math.ceil(elements / length)
    pinned = 8 * rows * length + (1 << 20)
    limits = {"max_pinned_bytes": pinned, "max_pinned_bytes_per_user": pinned}
    if kind != "batch":
        # Room for one slot and not two, so that it stays within an 80 GB card.
        limits["memory_budget"] = 35 * elements + (256 << 20)
    start = time.monotonic()
    with target.start(**limits) as daemon:
        done = run_program(
            target.prefix / "libexec/fftd/soak_huge",
            as_flags({"rows": rows, "length": length, "real": kind == "real"}),
            daemon.client_env,
            PATIENCE_S,
        )
        used = sum(device["memory"]["used"] for device in daemon.status()["devices"])
    print(
        f"{kind} on {target.backend}: {rows} x {length} = {rows * length} elements, "
        f"{done['input_bytes']} bytes in, {done['output_bytes']} out, {used} on the device\n"
        f"every value in range, and {done['spots']} of them right by the definition\n"
        f"set-up {done['setup_s']} s, job {done['job_s']} s, check {done['check_s']} s, "
        f"{time.monotonic() - start:.1f} s in all"
    )
