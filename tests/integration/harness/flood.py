"""Many connections at once, which pass descriptors that no request takes."""

import contextlib
import math
import os
import resource
import socket

from harness.memory import Memory
from harness.wire import frame


def _most_in_flight():
    """Without root, the kernel limits the descriptors that a user has in flight. The bystander and
    the tests that run meanwhile, other floods too, need their part."""
    return math.inf if os.geteuid() == 0 else resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 5


@contextlib.contextmanager
def flood(daemon, connections, descriptors_each):
    memory, hello = Memory(4096), frame({"id": 1, "op": "hello"})
    left = _most_in_flight()
    with contextlib.ExitStack() as peers:
        for _ in range(connections):
            peer = peers.enter_context(socket.socket(socket.AF_UNIX))
            peer.connect(str(daemon.socket))
            count = min(descriptors_each, left)
            left -= count
            with contextlib.suppress(OSError):
                socket.send_fds(peer, [hello], [memory.descriptor] * count)
        yield
