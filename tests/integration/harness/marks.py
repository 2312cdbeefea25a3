"""Marks that say where a test runs."""

import os
import socket

import pytest


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


cpu_only = pytest.mark.backends("cpu")
faulty_only = pytest.mark.backends("faulty")
# Small jobs run as programs by default, which need neither plans nor the other lanes.
unfused = pytest.mark.fusing("unfused")
fused_or_not = pytest.mark.fusing("fused", "unfused")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
needs_ipv6 = pytest.mark.skipif(not has_ipv6_loopback(), reason="no IPv6 loopback")
