"""What a case can ask for."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from runner.daemon import Daemon, private_daemon
from runner.process import BenchError, Json, as_flags, run_program, time_program
from runner.team import Member, Team

Size = TypeVar("Size")


@dataclass
class Record:
    """All that is known of one case, besides its rows."""

    seconds: float = 0
    skipped: str | None = None
    errors: list[str] = field(default_factory=list)
    details: Json = field(default_factory=dict)  # figures that are not in the table
    programs: list[Json] = field(default_factory=list)  # the flags and result of each
    daemons: list[Json] = field(default_factory=list)  # the last status of each


@dataclass(frozen=True)
class Program:
    """One of programs/, with its flags."""

    name: str
    options: Mapping[str, object]
    env: Mapping[str, str] = field(default_factory=dict)
    is_baseline: bool = False  # its failure spares the daemon's figure
    is_optional: bool = False  # an older build may refuse it, so its failure spares the others
    needs_gpu: bool = False  # it is left out on any other backend

    @property
    def may_fail(self) -> bool:
        return self.is_baseline or self.is_optional


@dataclass
class Bench:
    prefix: Path
    backend: str
    quick: bool
    seed: int
    timeout_s: int
    daemon_flags: Sequence[str]
    short: bool = False  # only the main rows for ordinary memory and small jobs
    has_baselines: bool = True
    works: Sequence[str] = ()  # of the case `receiver`; none: all
    programs_prefix: Path | None = None  # another tree, whose programs run on this one's libfftd
    record: Record = field(default_factory=Record)  # of the case that is running
    _serials: Iterator[int] = field(default_factory=itertools.count)

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def library(self) -> Path:
        library = next(self.prefix.glob("lib*/**/libfftd.so.0"), None)
        if library is None:
            raise BenchError(f"there is no libfftd.so.0 in {self.prefix}")
        return library

    def is_sanitized(self) -> bool:
        return re.search(rb"__[at]san_init", self.library().read_bytes()) is not None

    @contextlib.contextmanager
    def daemon(self, *flags: str, env: Mapping[str, str] | None = None) -> Iterator[Daemon]:
        words = ["--backend", self.backend, *flags, *self.daemon_flags]
        with private_daemon(self.prefix, words, env or {}, self.timeout_s) as daemon:
            yield daemon
            self.record.daemons.append(daemon.status())

    @contextlib.contextmanager
    def tolerating(self) -> Iterator[None]:
        """A failure in the block is recorded, and the case goes on."""
        try:
            yield
        except BenchError as error:
            self._note(error)

    def run(self, program: Program) -> Json | None:
        """Gives None for a program that may fail and did, or that is left out."""
        if not self._can_run(program):
            return None
        with self.tolerating() if program.may_fail else contextlib.nullcontext():
            result = run_program(*self._command(program), self.timeout_s)
            return self._keep(program, result)
        return None

    def once(self, daemon: Daemon, spec: str, **options: object) -> Json:
        """Times programs/once.c from spawn to exit."""
        options = {"spec": spec, "timeout": self.timeout_s, **options}
        program = Program("bench_once", options, daemon.client_env)
        return self._keep(program, time_program(*self._command(program)))

    @contextlib.contextmanager
    def teams(self, *lineups: Sequence[Program]) -> Iterator[list[Team]]:
        """The teams are ready in the block, and have their results after it.

        A team has none where run() would give None.
        """
        with contextlib.ExitStack() as stack:
            teams = [self._gather(lineup, stack) for lineup in lineups]
            for team in teams:
                team.wait()
            yield teams
            for team, lineup in zip(teams, lineups, strict=True):
                team.finish()
                for program, result in zip(lineup, team.results, strict=False):
                    self._keep(program, result)

    def alternate(self, turns: int, *lineups: Sequence[Program]) -> list[list[Json]]:
        """The teams take turns, so that a link whose rate drifts is the same for all."""
        paced = [
            [replace(program, options={**program.options, "runs": turns}) for program in lineup]
            for lineup in lineups
        ]
        with self.teams(*paced) as teams:
            for _ in range(turns):
                for team in teams:
                    team.take_turn()
        return [team.results for team in teams]

    def _can_run(self, program: Program) -> bool:
        if program.is_baseline and not self.has_baselines:
            return False
        return self.backend == "cuda" or not program.needs_gpu

    def _gather(self, lineup: Sequence[Program], stack: contextlib.ExitStack) -> Team:
        team = Team(self._note if any(program.may_fail for program in lineup) else None)
        stack.callback(team.close)
        try:
            for program in filter(self._can_run, lineup):
                team.members.append(Member(*self._command(program), self.timeout_s))
        except BenchError as error:
            team.fail(error)
        return team

    def _note(self, error: BenchError) -> None:
        self.record.errors.append(str(error))

    def _keep(self, program: Program, result: Json) -> Json:
        self.record.programs.append({"program": program.name, **program.options, **result})
        return result

    def _command(self, program: Program) -> tuple[Path, list[str], Mapping[str, str]]:
        path = (self.programs_prefix or self.prefix) / "libexec/fftd" / program.name
        if not path.exists():
            raise BenchError(
                f"{path} is missing: build with -DFFTD_TESTS=ON, and with CUDA for baselines, "
                "and install the component `tests`"
            )
        env = dict(program.env)
        if self.programs_prefix:
            folders = [str(self.library().parent), os.environ.get("LD_LIBRARY_PATH")]
            env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
        # Each program gets other data, so that it cannot pass on what the last one left behind.
        seed = self.seed + next(self._serials)
        return path, as_flags({"seed": seed, **program.options}), env
