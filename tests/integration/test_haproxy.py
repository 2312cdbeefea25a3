"""Real HAProxy, with the packaged configs, before three daemons."""

import contextlib
import re
import signal
import socket
import ssl
import subprocess
import time

import pytest

from harness import haproxy, tree
from harness.daemon import wait_until
from harness.jobs import SMALL, Job, assert_serves
from harness.remote import TOKEN, greeted, http_port, tcp_address, tcp_flags
from harness.wire import Client, frame

pytestmark = [
    pytest.mark.skipif(not haproxy.PROGRAM, reason="haproxy is not installed"),
    pytest.mark.backends("cpu"),
]
JOBS = 10000
CERTIFICATES = "/etc/haproxy/fftd"


@pytest.fixture
def nodes(start_daemon, token_file):
    flags = *tcp_flags(token_file), "--http", "127.0.0.1:0"
    return [node.wait_ready() for node in [start_daemon(*flags, ready=False) for _ in range(3)]]


@pytest.fixture
def start_proxy(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(name, changes):
            proxy = haproxy.Haproxy(name, tmp_path, changes)
            stack.callback(proxy.finish)
            return proxy

        yield start


def servers(nodes):
    actual = [f"127.0.0.1:{tcp_address(node)[1]} port {http_port(node)}" for node in nodes]
    return {f"192.0.2.{11 + i}:9751 port 9750": address for i, address in enumerate(actual)}


@pytest.fixture
def tls_pool(start_proxy, nodes, tmp_path):
    haproxy.make_certificate(tmp_path, "ca", "fftd")
    haproxy.make_certificate(tmp_path, "pool", "pool.example.net", "ca")
    haproxy.make_certificate(tmp_path, "client", "client", "ca")
    return start_proxy("pool-tls.cfg", servers(nodes) | {CERTIFICATES: tmp_path})


@pytest.fixture
def start_sidecar(start_proxy, tls_pool, tmp_path):
    def start(changes=None):
        pool = {"192.0.2.10:9752": f"127.0.0.1:{tls_pool.address[1]}", CERTIFICATES: tmp_path}
        return start_proxy("client-tls.cfg", (changes or {}) | pool)

    return start


@pytest.fixture(params=["plain", "tls"])
def entrance(request, start_proxy, nodes):
    """The proxy that clients connect to."""
    if request.param == "tls":
        return request.getfixturevalue("start_sidecar")()
    return start_proxy("pool.cfg", servers(nodes))


def test_no_job_is_lost_while_one_node_is_killed_and_another_drained(entrance, nodes, token_file):
    killed, drained, survivor = nodes
    program = tree.PREFIX / "libexec/fftd/cluster_library_failover"
    address = f"tcp://127.0.0.1:{entrance.address[1]}"
    command = ["env", f"FFTD_ADDRESS={address}", f"FFTD_TOKEN_FILE={token_file}", program]
    served, output = {}, ""
    with subprocess.Popen(
        [*command, str(killed.pid), str(drained.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as client:
        for line in client.stdout:
            output += line
            if named := re.match(r"about to signal (\d+)", line):
                node = next(node for node in nodes if node.pid == int(named[1]))
                served[node] = node.status()["jobs"]["completed"]
                print(file=client.stdin, flush=True)
    assert client.returncode == 0, output + entrance.log()
    assert (killed.wait_exit(), drained.wait_exit()) == (-signal.SIGKILL, 0)
    served[survivor] = survivor.status()["jobs"]["completed"]
    assert len(served) == 3
    assert min(served.values()) >= JOBS // 20, served.values()
    # Only the few that were in flight at a signal can have run twice, or gone uncounted.
    assert abs(sum(served.values()) - JOBS) <= 200, served.values()


def test_a_missing_or_wrong_token_gets_nothing(entrance):
    for op, keys in ("status", {}), ("hello", {}), ("hello", {"token": TOKEN + "x"}):
        with Client(entrance.address) as client:
            assert set(client.call(op, **keys).refused("denied").keys) == {"id", "error"}
            assert client.read_to_end() == b""


def test_a_missing_or_wrong_certificate_gets_nothing(tls_pool, start_sidecar, nodes, tmp_path):
    haproxy.make_certificate(tmp_path, "other-ca", "fftd")
    haproxy.make_certificate(tmp_path, "other", "client", "other-ca")
    requests = frame({"id": 1, "op": "hello", "token": TOKEN}) + frame({"id": 2, "op": "status"})

    def answer(address, context=None):
        with contextlib.ExitStack() as stack, contextlib.suppress(ssl.SSLError, ConnectionError):
            peer = stack.enter_context(socket.create_connection(address, tree.PATIENCE_S))
            if context:
                peer = context.wrap_socket(peer, server_hostname="pool.example.net")
                stack.enter_context(peer)
            peer.sendall(requests)
            return peer.recv(4096)
        return b""

    context = ssl.create_default_context(cafile=tmp_path / "ca.crt")
    assert answer(tls_pool.address, context) == b""
    assert b"version" not in answer(tls_pool.address)
    assert answer(start_sidecar({"client.pem": "other.pem"}).address) == b""
    # Nor does the token go to a pool that is not the one named.
    impostor = start_sidecar({"pool.example.net": "other.example.net", "retries 3": "retries 0"})
    assert answer(impostor.address) == b""
    assert all(node.status()["usage"]["connections"] == 1 for node in nodes)

    assert b"version" in answer(start_sidecar().address)
    context.load_cert_chain(tmp_path / "client.pem")
    assert b"version" in answer(tls_pool.address, context)


def test_connections_spread_and_outlast_the_short_timeouts(start_proxy, nodes, rng):
    short = {"client 10s": "client 1s", "server 10s": "server 1s"}
    proxy = start_proxy("pool.cfg", servers(nodes) | short)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(greeted(proxy.address)) for _ in range(6)]
        assert [node.status()["usage"]["connections"] - 1 for node in nodes] == [2, 2, 2]
        time.sleep(1.5)
        for client in clients:
            assert_serves(client, rng)
    assert not any("warning" in node.log() for node in nodes)


def test_a_draining_node_is_marked_down_and_still_answers(start_proxy, nodes, rng):
    proxy = start_proxy("pool.cfg", servers(nodes) | {"inter 1s": "inter 250ms"})
    with greeted(proxy.address) as client:
        pid = client.status()["pid"]
        node = next(node for node in nodes if node.pid == pid)
        job = Job(client, rng, SMALL).prepare()
        job.id = client.submit("run", spec=SMALL, more=True)
        client.status()
        node.signal(signal.SIGTERM)
        name = f"nodes/node{nodes.index(node) + 1}"
        wait_until(lambda: bool(re.search(rf"{name} is DOWN.*code: 503", proxy.log())))
        for _ in range(4):
            with greeted(proxy.address) as newcomer:
                assert newcomer.status()["pid"] != pid
        client.send(frame({"id": job.id}, job.samples.tobytes()))
        job.check()
    assert node.wait_exit() == 0
