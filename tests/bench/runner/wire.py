"""A client of the wire format, for traffic that libfftd would spread out or refuse."""

import contextlib
import itertools
import socket
import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack

from runner.process import BenchError, Json

Request = tuple[Json, bytes]  # the keys but for `id` and `bytes`, and the samples


class Wire:
    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(path))
        self._stream = self._socket.makefile("rb")
        self._ids = itertools.count(1)
        self.replies = 0

    def exchange(self, requests: Sequence[Request]) -> None:
        """Sends them all at once, and waits until each has succeeded."""
        frames = []
        for keys, samples in requests:
            sized = {"bytes": len(samples)} if samples else {}
            head = msgpack.packb({"id": next(self._ids), **keys, **sized})
            frames += [struct.pack("<I", len(head)), head, samples]
        # The daemon stops reading from a client that leaves its replies unread.
        with ThreadPoolExecutor(1) as sender:
            sender.submit(self._socket.sendall, b"".join(frames))
            try:
                for _ in requests:
                    self._read_reply()
            except BenchError:
                self.hang_up()
                raise

    def hang_up(self) -> None:
        """Any thread may call it. An exchange then raises EOFError."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def _read(self, count: int) -> bytes:
        data = b""
        with contextlib.suppress(ConnectionResetError):
            data = self._stream.read(count)
        if len(data) < count:
            raise EOFError
        return data

    def _read_reply(self) -> None:
        keys = {"more": True}
        while keys.get("more"):
            keys = msgpack.unpackb(self._read(*struct.unpack("<I", self._read(4))))
            self._read(keys.get("bytes", 0))
        if "error" in keys:
            raise BenchError(f"a request failed: {keys['error']}")
        self.replies += 1
