"""What the readers of arguments give the router."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

Arguments = Mapping[str, Any]
Run = Callable[..., Any]  # like fftd.run

# Set while a library answers a call, so that the calls which it makes are not served.
is_on_cpu = ContextVar("is_on_cpu", default=False)


class Work(NamedTuple):
    """Serves every call whose arguments differ from the first one's only in the arrays' values.

    `compute` takes the call's arguments by name. It gives None where the library must answer after
    all, as for a NaN, which the library may warn about, and which spreads in its own way there.
    """

    size: int  # of input and output, in bytes
    compute: Callable[[Run, Arguments], Any]
