"""The compiled extension, whose source is in client/python/core."""

from collections.abc import Mapping
from typing import Any, TypeVar

from numpy.typing import NDArray

_AnyJob = TypeVar("_AnyJob", bound=Job)

class Job:
    memory: tuple[object, ...]
    def __init__(self, *memory: object) -> None: ...
    @property
    def id(self) -> int: ...
    @property
    def id_address(self) -> int: ...
    @property
    def outcome_bytes(self) -> bytes: ...
    @property
    def is_awaited(self) -> bool:
        """Whether wait() has taken the outcome."""
    def wait(self, client: int, /) -> int:
        """Gives the code of fftd_wait(). A signal's handler may raise meanwhile."""

def collect(client: int, jobs: dict[int, _AnyJob], /) -> tuple[_AnyJob | None, int]:
    """Waits a short time for any job, and stores its outcome. Gives the job and its code."""

def address_of(array: NDArray[Any], /) -> int: ...
def call_key(x: object, arguments: object, /) -> bytes | None:
    """None for a call that cannot be repeated from its key alone."""

def run_warm(
    calls: Mapping[bytes, tuple[Any, ...]], x: object, arguments: object, /
) -> NDArray[Any] | None:
    """The result, or None if `calls` has no WarmCall that can serve."""

# client/offload/offload.h explains these. A key is any int, such as a hash(), cut to 64 bits.
OFFLOAD_SMALL_BYTES: int
OFFLOAD_AUTO: int
OFFLOAD_ALWAYS: int
OFFLOAD_NEVER: int
OFFLOAD_BYPASS: int
OFFLOAD_CPU: int
OFFLOAD_WARM: int
OFFLOAD_DAEMON: int
OFFLOAD_FORCED: int
OFFLOAD_DAEMON_FASTER: int
OFFLOAD_DAEMON_TRIAL: int
OFFLOAD_DISABLED: int
OFFLOAD_SMALL: int
OFFLOAD_UNSUPPORTED: int
OFFLOAD_RARE: int
OFFLOAD_WARMING: int
OFFLOAD_CPU_FASTER: int
OFFLOAD_CPU_TRIAL: int
OFFLOAD_REFUSED: int
OFFLOAD_NO_DAEMON: int
OFFLOAD_REASON_COUNT: int

def offload_read_environment() -> tuple[int, bool, str | None]:
    """The mode, whether to report, and the message for a bad value."""

def offload_start(mode: int, report: bool, /) -> None: ...
def offload_choose(key: int, size: int, /) -> int: ...
def offload_record(key: int, route: int, ns: int, /) -> None: ...
def offload_warmed(key: int, /) -> None: ...
def offload_failed(key: int, route: int, unreachable: str | None, /) -> None: ...
def offload_count(reason: int, /) -> None: ...
def offload_counted(reason: int, /) -> int: ...
def offload_report() -> None: ...
