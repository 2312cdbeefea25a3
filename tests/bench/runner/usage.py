"""The memory and CPU time that a process uses."""

import re
import time
from pathlib import Path


def memory_kib(pid: int, key: str = "VmRSS") -> int:
    found = re.search(rf"^{key}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.M)
    if not found:
        raise OSError(f"/proc/{pid}/status has no {key}")
    return int(found[1])


def cpu_seconds(pid: int) -> float:
    """From the clock that clock_getcpuclockid() would give: the ticks in /proc are too coarse."""
    return time.clock_gettime(~pid << 3 | 2)
