"""What the daemon holds as time passes, and whether that levels off."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from runner.daemon import Daemon
from runner.usage import memory_kib

MIB = 1 << 20
LEAST_READINGS = 20
RELATIVE_SLACK = 0.02
INTERVAL_S = 1
COMPILER_IDLE_S = 2


class Gauge(NamedTuple):
    name: str
    slack: float


# Staging memory and clients' buffers come and go with the load, and would hide a leak.
PRIVATE = Gauge("private MiB", 2)
DESCRIPTORS = Gauge("descriptors", 4)
# Not their bytes, since libfftd's staging buffer is slow to reach its full size.
BUFFERS = Gauge("buffers", 4)
DEVICE = Gauge("device MiB", 2)
CARD = Gauge("nvidia-smi MiB", 8)


def sockets_and_memfds(pid: int) -> int:
    """The descriptors that clients can cause, as opposed to a driver's."""
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            count += str(link.readlink()).startswith(("socket:", "/memfd:fftd"))
        except FileNotFoundError:
            continue
    return count


def client_mappings(pid: int) -> int:
    """Of buffers and rings."""
    return Path(f"/proc/{pid}/maps").read_text().count("/memfd:fftd")


def card_mib() -> float | None:
    """Of whole cards, since in a container nvidia-smi does not know our process ids."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    try:
        return sum(map(float, subprocess.check_output(query, text=True, timeout=20).split()))
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def quarters(readings: Sequence[float]) -> list[Sequence[float]]:
    count = len(readings)
    return [readings[count * part // 4 : count * (part + 1) // 4] for part in range(4)]


def levels_off(readings: Sequence[float], slack: float) -> bool:
    """The first quarter is warm-up. The load varies at random, so the last quarter's median is
    held against a level that the second quarter exceeded only a tenth of the time."""
    _, second, _, last = quarters(readings)
    level = sorted(second)[len(second) * 9 // 10]
    return statistics.median(last) <= level + max(slack, RELATIVE_SLACK * level)


class Recorder:
    def __init__(self, daemon: Daemon, has_card: bool) -> None:
        gauges = [PRIVATE, DESCRIPTORS, BUFFERS, DEVICE, *([CARD] if has_card else [])]
        self.readings: dict[Gauge, list[float]] = {gauge: [] for gauge in gauges}
        self._daemon = daemon
        self._due = self._compiler_gone = 0.0
        self._compiled = 0

    def read(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + INTERVAL_S
        status = self._daemon.status()
        anonymous = memory_kib(status["pid"], "RssAnon") * 1024
        self.readings[PRIVATE].append((anonymous - status["staging_bytes"]) / MIB)
        self.readings[DESCRIPTORS].append(len(os.listdir(f"/proc/{status['pid']}/fd")))
        self.readings[BUFFERS].append(status["usage"]["buffers"])
        self.readings[DEVICE].append(sum(d["memory"]["used"] for d in status["devices"]) / MIB)
        # While the compiler helper lives, its share of the card would hide a leak or pose as one.
        if status["compiler"]["plans"] != self._compiled:
            self._compiled = status["compiler"]["plans"]
            self._compiler_gone = now + 3 * COMPILER_IDLE_S
        if CARD in self.readings and now > self._compiler_gone and (used := card_mib()):
            self.readings[CARD].append(used)

    def report(self, judges_memory: bool) -> list[str]:
        """Prints each gauge, and returns the faults.

        Large jobs fill the device's cache of spools too slowly to tell that from a leak.
        """
        faults = []
        is_long = len(self.readings[PRIVATE]) >= 3 * LEAST_READINGS
        print(f"{'median by quarter':<18}{1:>9}{2:>9}{3:>9}{4:>9}{'peak':>9}")
        for gauge, readings in self.readings.items():
            if len(readings) < LEAST_READINGS:
                print(f"{gauge.name:<18} not judged: {len(readings)} of {LEAST_READINGS} readings")
                faults += [f"{gauge.name} could not be read"] if is_long else []
                continue
            is_level = levels_off(readings, gauge.slack)
            figures = [*map(statistics.median, quarters(readings)), max(readings)]
            cells = "".join(f"{figure:9.1f}" for figure in figures)
            if gauge not in (DESCRIPTORS, BUFFERS) and not judges_memory:
                print(f"{gauge.name:<18}{cells}  not judged")
                continue
            print(f"{gauge.name:<18}{cells}  {'level' if is_level else 'GROWS'}")
            faults += [] if is_level else [f"{gauge.name} does not level off"]
        return faults
