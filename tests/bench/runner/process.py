"""Runs the benchmark's programs. Each prints one JSON object, or says on stderr why it failed."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class BenchError(Exception):
    """Work that gave no figure, or a wrong result."""


def as_flags(options: Mapping[str, object]) -> list[str]:
    """True gives a bare flag; False and None give nothing."""
    words = []
    for name, value in options.items():
        if value is not None and value is not False:
            words += ["--" + name.replace("_", "-")] + ([] if value is True else [str(value)])
    return words


def describe_exit(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"


def read_result(program: Path, status: int, output: bytes, errors: bytes) -> Json:
    if status != 0:
        cause = errors.decode(errors="replace").strip()
        raise BenchError(f"{program.name} ended with {describe_exit(status)}\n{cause}".strip())
    try:
        result: Json = json.loads(output)
    except ValueError as error:
        raise BenchError(f"{program.name} printed no JSON: {output[:200]!r}") from error
    return result


def run_program(
    program: Path, words: Sequence[str], env: Mapping[str, str], timeout_s: int
) -> Json:
    """`env` is added to the environment."""
    try:
        done = subprocess.run(
            [program, *words],
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"{program.name} took over {timeout_s} s (see --timeout)") from error
    return read_result(program, done.returncode, done.stdout, done.stderr)


def time_program(program: Path, words: Sequence[str], env: Mapping[str, str]) -> Json:
    """Adds `wall_s`, from spawn to exit, to the result. The program must limit its own time."""
    command, environment = [str(program), *words], {**os.environ, **env}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        redirect = [
            (os.POSIX_SPAWN_DUP2, output.fileno(), 1),
            (os.POSIX_SPAWN_DUP2, errors.fileno(), 2),
        ]
        start = time.perf_counter()
        child = os.posix_spawn(program, command, environment, file_actions=redirect)
        _, ending = os.waitpid(child, 0)
        wall_s = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        status = os.waitstatus_to_exitcode(ending)
        return {"wall_s": wall_s, **read_result(program, status, output.read(), errors.read())}
