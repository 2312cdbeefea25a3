"""A proxy that spoils results, to show that a program which checks them notices."""

import contextlib
import socket
import struct
import threading

import msgpack
import numpy as np

from harness import tree


@contextlib.contextmanager
def spoiling_proxy(daemon, spoil, dtype=np.complex64):
    """Relays one client, and lets `spoil` change the samples of each reply frame."""

    def relay_requests(client, upstream):
        with contextlib.suppress(ConnectionError):
            while data := client.recv(1 << 16):
                upstream.sendall(data)
        upstream.shutdown(socket.SHUT_WR)

    def relay_replies(upstream, client):
        with upstream.makefile("rb") as replies, contextlib.suppress(ConnectionError):
            while prefix := replies.read(4):
                head = replies.read(struct.unpack("<I", prefix)[0])
                samples = bytearray(replies.read(msgpack.unpackb(head).get("bytes", 0)))
                if samples:
                    spoil(np.frombuffer(samples, dtype))
                client.sendall(prefix + head + samples)
        client.shutdown(socket.SHUT_WR)

    def serve():
        with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(str(daemon.socket))
            requests = threading.Thread(target=relay_requests, args=(client, upstream))
            requests.start()
            relay_replies(upstream, client)
            requests.join()

    address = daemon.directory / "proxy"
    with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
        listener.settimeout(tree.PATIENCE_S)
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield {"FFTD_ADDRESS": str(address)}
        finally:
            server.join()
            address.unlink()
