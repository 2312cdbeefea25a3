"""The launcher's own connection, which never waits for a daemon that has gone."""

import fftd

from .._errors import HOW_TO_START, Error
from .work import Run

_ABSENT = ("unreachable", "disconnected", "stopping", "denied", "protocol")


def absence(error: BaseException | None) -> str | None:
    """Why there is no daemon, or None if the error concerns only one job."""
    is_absent = isinstance(error, ImportError) or (
        isinstance(error, Error) and error.code in _ABSENT
    )
    return str(error).removesuffix(f". {HOW_TO_START}") if is_absent else None


class Connection:
    def __init__(self) -> None:
        self._client: fftd.Client | None = None

    def runner(self, is_default: bool) -> Run:
        if is_default:
            return fftd.run
        client = self._client
        if client is None:
            client = self._client = fftd.Client(reconnect=0)
        return client.run

    def drop(self) -> None:
        """The next job connects anew. The old connection closes with the last job on it."""
        self._client = None
