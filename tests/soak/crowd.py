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


@dataclass(frozen=True)
class Load:
    clients: int
    seed: int
    scale: int = 1


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def run_crowd(
    daemon: Daemon,
    load: Load,
    limit: Mapping[str, int | None],
    watch: Callable[[], None] = lambda: None,
) -> Counter[str]:
    """Sums the clients' counts. `watch` is called now and then, for as long as all are at work."""
    program = daemon.prefix / "libexec/fftd/soak_mix"
    with contextlib.ExitStack() as stack:
        output, errors = (stack.enter_context(tempfile.TemporaryFile("a+")) for _ in range(2))
        running = []
        for index in range(load.clients):
            own = {"seed": load.seed * 100_000 + index, "scale": load.scale, "stays": index % 2 > 0}
            process = subprocess.Popen(
                [program, *as_flags({**limit, **own})],
                env={**os.environ, **daemon.client_env},
                stdin=subprocess.DEVNULL,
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
            if len(running) == load.clients:
                watch()
        output.seek(0)
        counts: Counter[str] = Counter()
        for line in output:
            counts.update(json.loads(line))
        return counts
