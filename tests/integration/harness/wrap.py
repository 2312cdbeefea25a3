"""A client that can pass a request's samples through small windows of a shared buffer."""

import numpy as np

from harness.memory import POISON, Memory
from harness.reference import DTYPES
from harness.wire import Client, Reply, frame

PAGE = 4096


class Passage:
    """One request on its way. An operand whose wrap is 0 travels inline."""

    def __init__(self, client, samples, input_wrap, output_wrap):
        self.client, self.id = client, client.number()
        self.samples = np.frombuffer(samples, np.uint8)
        self.memory = Memory(input_wrap + output_wrap + 3 * PAGE)
        self.handle = client.register(self.memory)
        self.places, self.windows = {}, {}
        for key, offset, wrap in (
            ("input", PAGE, input_wrap),
            ("output", input_wrap + 2 * PAGE, output_wrap),
        ):
            if wrap:
                self.places[key] = {"buffer": self.handle, "offset": offset, "wrap": wrap}
                self.windows[key] = self.memory.bytes[offset : offset + wrap]
        self.written = self.consumed = self.ready = 0
        self.reply = Reply()

    def send(self, op, **keys):
        inline = b"" if "input" in self.places else self.samples.tobytes()
        self.client.send(frame({"id": self.id, "op": op, **self.places, **keys}, inline))
        return self

    def write(self, most=None):
        """Fills the input's window, with at most so many bytes. Returns whether there was room."""
        window = self.windows.get("input")
        if window is None:
            return False
        end = min(len(self.samples), self.consumed + len(window), self.written + (most or 2**62))
        window[np.arange(self.written, end) % len(window)] = self.samples[self.written : end]
        self.written, grew = end, end > self.written
        if grew:
            self.advance(written=end)
        return grew

    def take(self, end):
        window, start = self.windows.get("output"), len(self.reply.samples)
        if window is not None and end > start:
            places = np.arange(start, end) % len(window)
            self.reply.samples += window[places].tobytes()
            window[places] = POISON
            self.advance(taken=end)

    def advance(self, **counts):
        self.client.send(frame({"op": "advance", "job": self.id, **counts}))

    def hear(self):
        """Reads a frame. Returns whether more are to come."""
        keys, samples = self.client.read_frame()
        assert keys["id"] == self.id
        if not keys.get("more"):
            self.reply.frames, self.reply.keys = [keys], keys
            self.reply.samples += samples
            return False
        assert self.consumed <= keys["consumed"] <= self.written
        assert self.ready <= keys["ready"]
        self.consumed, self.ready = keys["consumed"], keys["ready"]
        return True

    def finish(self, rng=None):
        """Gives a reply like an inline one. With `rng`, the input comes in odd amounts."""
        while True:
            while self.write(rng and int(rng.integers(1, 3 * PAGE))) and (
                rng is None or rng.random() < 0.8
            ):
                pass
            self.take(self.ready)
            if not self.hear():
                break
        if self.reply.code is None:
            assert "input" not in self.places or self.written == len(self.samples)
            self.take(result_bytes(self.reply))
        for window in self.windows.values():
            window[:] = POISON
        assert self.memory.is_poisoned(), "wrote outside the windows"
        self.client.call("free", handle=self.handle).ok()
        return self.reply


def result_bytes(reply):
    if "shape" not in reply.keys:
        return 0
    return int(np.prod(reply["shape"])) * DTYPES[reply["dtype"]].itemsize


class WrapClient(Client):
    """Runs each job and push to its end, through windows of random sizes, once `rng` is set."""

    rng = None

    def submit(self, op, samples=b"", descriptors=(), **keys):
        if op not in ("run", "push") or self.rng is None:
            return super().submit(op, samples, descriptors, **keys)
        wraps = self.rng.permutation([self.rng.choice([0, 1, 1, 3]), self.rng.choice([1, 2, 64])])
        passage = Passage(self, samples, *(PAGE * int(each) for each in wraps))
        self._finished[passage.id] = passage.send(op, **keys).finish(self.rng)
        return passage.id
