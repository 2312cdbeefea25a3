"""Programs that run when told to, so that they can start together or take turns with others.

The other end is program_await_turn() in programs/program.h.
"""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from runner.process import BenchError, Json, read_result

NOTICE_NS = 3_000_000  # for every member to hear of a start


class Member:
    def __init__(
        self, program: Path, words: Sequence[str], env: Mapping[str, str], timeout_s: int
    ) -> None:
        self._program, self._timeout_s = program, timeout_s
        with contextlib.ExitStack() as stack:
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                [program, *words, "--paced"],
                env={**os.environ, **env},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
            )
            stack.enter_context(self._process)
            stack.callback(self._process.kill)
            self.close = stack.pop_all().close

    def wait(self) -> None:
        """Until it is ready for a turn."""
        output = self._process.stdout
        assert output
        if not select.select([output], [], [], self._timeout_s)[0]:
            raise self._timeout()
        if output.read(1) != b"\n":
            self.finish()
            raise BenchError(f"{self._program.name} ended before its turn")

    def start(self, time_ns: int) -> None:
        assert self._process.stdin
        # The next wait() reports why it has gone.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(b"%d\n" % time_ns)

    def interrupt(self) -> None:
        self._process.send_signal(signal.SIGUSR1)

    def finish(self) -> Json:
        try:
            output, _ = self._process.communicate(timeout=self._timeout_s)
        except subprocess.TimeoutExpired as error:
            raise self._timeout() from error
        self._errors.seek(0)
        return read_result(self._program, self._process.returncode, output, self._errors.read())

    def _timeout(self) -> BenchError:
        return BenchError(f"{self._program.name} took over {self._timeout_s} s (see --timeout)")


class Team:
    """Members that start each turn together. One without members does nothing."""

    def __init__(self, on_failure: Callable[[BenchError], None] | None) -> None:
        """With `on_failure`, a failure empties the team instead of being raised."""
        self.members: list[Member] = []
        self.results: list[Json] = []
        self._on_failure = on_failure

    def wait(self) -> None:
        self._each(Member.wait)

    def start(self, delay_s: float = 0) -> None:
        time_ns = time.monotonic_ns() + NOTICE_NS + int(delay_s * 1e9)
        self._each(lambda member: member.start(time_ns))

    def take_turn(self) -> None:
        self.start()
        self.wait()

    def interrupt(self) -> None:
        self._each(Member.interrupt)

    def finish(self) -> None:
        self._each(lambda member: self.results.append(member.finish()))

    def close(self) -> None:
        while self.members:
            self.members.pop().close()

    def fail(self, error: BenchError) -> None:
        self.close()
        self.results.clear()
        if self._on_failure is None:
            raise error
        self._on_failure(error)

    def _each(self, action: Callable[[Member], None]) -> None:
        try:
            for member in self.members:
                action(member)
        except BenchError as error:
            self.fail(error)
