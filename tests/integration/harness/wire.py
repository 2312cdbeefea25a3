"""A client of the raw wire format, which can also send what libfftd never would."""

import itertools
import socket
import struct

import msgpack
import numpy as np

from harness.reference import DTYPES
from harness.tree import PATIENCE_S


def framed(packed):
    return struct.pack("<I", len(packed)) + packed


def frame(keys, samples=b""):
    """A whole frame. `bytes` is filled in, unless `keys` has it."""
    if len(samples):
        keys = {"bytes": len(samples), **keys}
    return framed(msgpack.packb(keys)) + samples


class Reply:
    """The frames of one reply. Indexing gives the keys of them all."""

    def __init__(self):
        self.frames = []
        self.keys = {}
        self.samples = bytearray()

    def __getitem__(self, key):
        return self.keys[key]

    def __repr__(self):
        return f"Reply({self.keys})"

    @property
    def code(self):
        return self.keys.get("error", {}).get("code")

    def ok(self):
        assert self.code is None, self["error"]
        return self

    def refused(self, code, *words):
        """Asserts the error's code (or one of a tuple), and that its message has each word."""
        assert self.code in (code if isinstance(code, tuple) else (code,)), self
        for word in words:
            assert word in self["error"]["message"], self
        return self

    def array(self):
        first = self.ok().frames[0]
        return np.frombuffer(self.samples, DTYPES[first["dtype"]]).reshape(first["shape"])


class Client:
    def __init__(self, address):
        """Takes a socket's path, or (host, port)."""
        if isinstance(address, tuple):
            self.socket = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
        else:
            self.socket, address = socket.socket(socket.AF_UNIX), str(address)
        try:
            self.socket.connect(address)
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE_S)
        self._stream = self.socket.makefile("rb")
        self._numbers = itertools.count(1)
        self._partial = {}
        self._finished = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._stream.close()
        self.socket.close()

    def number(self):
        """An unused id or handle."""
        return next(self._numbers)

    def send(self, data, descriptors=()):
        sent = socket.send_fds(self.socket, [data], descriptors) if descriptors else 0
        if sent < len(data):
            self.socket.sendall(memoryview(data)[sent:])

    def submit(self, op, samples=b"", descriptors=(), **keys):
        """Sends a request's first frame and returns its id."""
        keys = {"id": self.number(), "op": op, **keys}
        self.send(frame(keys, samples), descriptors)
        return keys["id"]

    def call(self, op, samples=b"", descriptors=(), **keys):
        return self.wait(self.submit(op, samples, descriptors, **keys))

    def wait(self, request):
        """The reply with this id, or with None the next that has no id."""
        while request not in self._finished:
            reply = self._read_reply()
            other = reply.keys.get("id")
            assert other is not None or request is None, reply
            assert other not in self._finished, f"a second reply: {reply}"
            self._finished[other] = reply
        return self._finished.pop(request)

    def next_reply(self):
        """The earliest reply that has not been taken."""
        if self._finished:
            return self._finished.pop(next(iter(self._finished)))
        return self._read_reply()

    def has_reply(self, request):
        """Whether the reply came while waiting for others."""
        return request in self._finished

    def read_to_end(self):
        """Waits for the daemon to close the connection, and returns the bytes that came first."""
        rest = bytearray()
        try:
            while piece := self._stream.read1(1 << 20):
                rest += piece
        except ConnectionResetError:
            pass
        return bytes(rest)

    def status(self):
        return self.call("status").ok().keys

    def plan(self, spec):
        handle = self.number()
        self.call("plan", handle=handle, spec=spec).ok()
        return handle

    def register(self, memory):
        handle = self.number()
        reply = self.call("buffer", descriptors=[memory.descriptor], handle=handle)
        assert reply.ok()["size"] == memory.size
        return handle

    def _read(self, count):
        data = self._stream.read(count)
        if len(data) < count:
            raise EOFError("the daemon closed the connection")
        return data

    def read_frame(self):
        (length,) = struct.unpack("<I", self._read(4))
        keys = msgpack.unpackb(self._read(length))
        return keys, self._read(keys.get("bytes", 0))

    def _read_reply(self):
        while True:
            keys, samples = self.read_frame()
            reply = self._partial.setdefault(keys.get("id"), Reply())
            reply.frames.append(keys)
            reply.keys.update(keys)
            reply.samples += samples
            if not keys.get("more"):
                return self._partial.pop(keys.get("id"))
