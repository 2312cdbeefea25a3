"""Daemons that listen on loopback, for TCP or HTTP, and their clients."""

import http.client
import re

from harness import tree
from harness.daemon import wait_until
from harness.wire import Client

TOKEN = "first-Zq7vK2mXw9LpR4tY"
OTHER_TOKEN = "second token, with # and spaces"


def write_tokens(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(0o600)
    return path


def tcp_flags(token_file, host="127.0.0.1"):
    return "--tcp", f"{host}:0", "--token-file", token_file


def tcp_address(daemon):
    host, port = re.search(r"listening on tcp://\[?([^\s\]]+)\]?:(\d+)", daemon.log()).groups()
    return host, int(port)


def http_port(daemon):
    wait_until(lambda: "serving http://" in daemon.log())
    return int(re.search(r"serving http://\S+:(\d+)/", daemon.log())[1])


def http_get(daemon, path, host="127.0.0.1"):
    connection = http.client.HTTPConnection(host, http_port(daemon), timeout=tree.PATIENCE_S)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def greeted(address, token=TOKEN, **keys):
    """A client whose token was accepted."""
    client = Client(address)
    client.call("hello", token=token, **keys).ok()
    return client
