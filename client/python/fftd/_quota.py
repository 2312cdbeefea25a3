"""How much of the daemon's pinned memory results may take.

A program may keep its results for ever, while its user's other processes need that memory too.
"""

import math
import os
from typing import Any

from ._link import WeakLink

_OWN_SHARE = 1 / 4  # for one client's results
_ALL_SHARE = 1 / 2  # when more than this is in use for any purpose, results get no more


def _user_usage(status: dict[str, Any]) -> dict[str, int]:
    """An administrator sees all users. If this one is not listed, the total is a safe bound."""
    mine = (
        user
        for user in status["users"]
        if not status["all_users"] or user.get("uid") == os.geteuid()
    )
    usage: dict[str, int] = next(mine, status)["usage"]
    return usage


class Quota:
    """Over TCP nothing is pinned, and so nothing is limited."""

    def __init__(self, link: WeakLink, is_pinned: bool) -> None:
        self._link, self._is_pinned = link, is_pinned
        # As the latest status gave them.
        self._pinned_bytes = self._inline_bytes = math.inf

    def allows_results(self, held: int, more: int) -> bool:
        """Asks the daemon, for a client whose results have `held` bytes and want another buffer."""
        if not self._is_pinned:
            return True
        status = self._link.status()
        limits = status["user_limits"]
        self._pinned_bytes, self._inline_bytes = limits["pinned_bytes"], limits["inline_bytes"]
        scopes = [(_user_usage(status), limits), (status["usage"], status["limits"])]
        return self.could_allow(held + more) and all(
            usage[resource] + amount <= limit[resource] * _ALL_SHARE
            for usage, limit in scopes
            for resource, amount in (("pinned_bytes", more), ("buffers", 1))
        )

    def could_allow(self, size: int) -> bool:
        return size <= self._pinned_bytes * _OWN_SHARE

    def is_large_for_socket(self, size: int) -> bool:
        """Whether a job's two operands of this size would be over max_inline_bytes."""
        return 2 * size > self._inline_bytes
