"""What a case can ask for."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

from runner.daemon import Daemon, private_daemon
from runner.process import BenchError, Json, as_flags, run_program, time_program

Size = TypeVar("Size")


@dataclass
class Record:
    """All that is known of one case, besides its rows."""

    seconds: float = 0
    skipped: str | None = None
    errors: list[str] = field(default_factory=list)
    programs: list[Json] = field(default_factory=list)  # the flags and result of each
    daemons: list[Json] = field(default_factory=list)  # the last status of each


@dataclass(frozen=True)
class Link:
    """Bytes a second."""

    up: float
    down: float
    each_way: float  # with both directions at once


@dataclass
class Bench:
    prefix: Path
    backend: str
    quick: bool
    seed: int
    timeout_s: int
    daemon_flags: Sequence[str]
    record: Record = field(default_factory=Record)  # of the case that is running

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    @contextlib.contextmanager
    def daemon(self, *flags: str, env: Mapping[str, str] | None = None) -> Iterator[Daemon]:
        words = ["--backend", self.backend, *flags, *self.daemon_flags]
        with private_daemon(self.prefix, words, env or {}, self.timeout_s) as daemon:
            yield daemon
            self.record.daemons.append(daemon.status())

    def jobs(self, daemon: Daemon, spec: str, **options: object) -> Json:
        """Runs programs/jobs.c, whose flags the options are."""
        return self._run("bench_jobs", {"spec": spec, **options}, daemon.client_env)

    def once(self, daemon: Daemon, spec: str, **options: object) -> Json:
        """Times programs/once.c from spawn to exit."""
        options = {"spec": spec, "timeout": self.timeout_s, **options}
        words = self._words(options)
        result = time_program(self._program("bench_once"), words, daemon.client_env)
        self.record.programs.append({"program": "bench_once", **options, **result})
        return result

    def baseline(self, program: str, **options: object) -> Json | None:
        """Runs a program that uses the GPU itself.

        Gives None on the CPU backend, and after recording a failure: the daemon's figure is still
        worth having.
        """
        if self.backend != "cuda":
            return None
        try:
            return self._run(program, options, {})
        except BenchError as error:
            self.record.errors.append(str(error))
            return None

    @functools.cached_property
    def link(self) -> Link | None:
        """Measured once a run, by the first case that asks. None as for baseline()."""
        size = self.size(1 << 30, 1 << 24)
        runs = self.size(15, 3)
        copies = self.baseline("bench_copies", up=size, down=size, runs=runs, each_alone=True)
        if copies is None:
            return None
        return Link(*(size / median(copies[key]) for key in ("up_s", "down_s", "both_s")))

    def _program(self, name: str) -> Path:
        path = self.prefix / "libexec/fftd" / name
        if not path.exists():
            raise BenchError(
                f"{path} is missing: build with -DFFTD_TESTS=ON, and with CUDA for baselines, "
                "and install the component `tests`"
            )
        return path

    def _words(self, options: Mapping[str, object]) -> list[str]:
        # Each program gets other data, so that it cannot pass on what the last one left behind.
        return as_flags({"seed": self.seed + len(self.record.programs), **options})

    def _run(self, name: str, options: Mapping[str, object], env: Mapping[str, str]) -> Json:
        result = run_program(self._program(name), self._words(options), env, self.timeout_s)
        self.record.programs.append({"program": name, **options, **result})
        return result
