"""Many client processes at once."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from runner.daemon import Daemon
from runner.process import BenchError, as_flags, describe_exit

WATCH_INTERVAL_S = 0.25
COPY_THREADS = 3


@dataclass(frozen=True)
class Load:
    clients: int
    seed: int
    scale: int = 1
    has_large: bool = False

    def options(self, index: int) -> dict[str, object]:
        """Every other client stays connected. Two of 16 send large jobs, one with copy threads."""
        is_large = self.has_large and index % 16 < 2
        has_threads = is_large and (index + index // 16) % 2 > 0
        return {
            "seed": self.seed * 100_000 + index,
            "scale": self.scale,
            "stays": index % 2 > 0,
            "large": is_large,
            "copy_threads": COPY_THREADS if has_threads else None,
        }


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def run_crowd(
    daemon: Daemon,
    load: Load,
    options: Mapping[str, object],
    watch: Callable[[], bool | None] = lambda: None,
) -> Counter[str]:
    """Sums the clients' counts.

    `watch` is called now and then, for as long as all are at work. True tells them to finish.
    """
    program = daemon.prefix / "libexec/fftd/soak_mix"
    with contextlib.ExitStack() as stack:
        output, errors = (stack.enter_context(tempfile.TemporaryFile("a+")) for _ in range(2))
        # The clients finish when this pipe closes, so none outlives this process for long.
        reading, writing = os.pipe()
        stack.callback(os.close, reading)
        leash = stack.enter_context(os.fdopen(writing, "wb"))
        running = []
        for index in range(load.clients):
            process = subprocess.Popen(
                [program, *as_flags({**options, **load.options(index)})],
                env={**os.environ, **daemon.client_env},
                stdin=reading,
                stdout=output,
                stderr=errors,
            )
            stack.callback(_end, process)
            running.append(process)
        while running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                running[0].wait(WATCH_INTERVAL_S)
            for process in running:
                if status := process.poll():
                    errors.seek(0)
                    raise BenchError(
                        f"{process.args!r} ended with {describe_exit(status)}\n{errors.read(4000)}"
                    )
            running = [process for process in running if process.returncode is None]
            if len(running) == load.clients and not leash.closed and watch():
                leash.close()
        output.seek(0)
        counts: Counter[str] = Counter()
        for line in output:
            counts.update(json.loads(line))
        return counts
