"""A client that sends what it can through a ring, written from docs/protocol.md."""

import itertools
import os
import struct
import threading

from harness import tree
from harness.jobs import SMALL, Job
from harness.memory import Memory
from harness.wire import Client, frame

ENTRIES = 256
ENTRY = struct.Struct("<QHHI13Q8x")
ENTRIES_AT = 256
COMPLETIONS_AT = ENTRIES_AT + ENTRIES * ENTRY.size
RING_BYTES = COMPLETIONS_AT + ENTRIES * 8
# Indices of 32-bit words
DAEMON_SLEEPS, CLIENT_SLEEPS, SUBMITTED, COMPLETED, SOCKET_WRITES = 0, 16, 32, 48, 49
OPS = {"run": 1, "push": 2}
PRIORITIES = {"normal": 0, "high": 1, "low": 2}


def polling():
    """The environment of a daemon that polls, however few cores there are."""
    return {
        "LD_PRELOAD": str(tree.PREFIX / "libexec/fftd/many_cores.so"),
        "ASAN_OPTIONS": f"{os.getenv('ASAN_OPTIONS', '')} verify_asan_link_order=0",
    }


def fence():
    """Python has none of its own, but a lock takes atomic instructions."""
    threading.Lock().acquire()


def entry(op, **keys):
    """From the keys of a request. `op`, `priority` and `flags` may be given as numbers."""
    given = ("rows" in keys, "filter" in keys, "window" in keys, keys.get("flush", False))
    given += ("tuning" in keys,)
    priority = keys.get("priority", 0)
    return ENTRY.pack(
        keys["id"],
        OPS.get(op, op),
        keys.get("flags", sum(flag << bit for bit, flag in enumerate(given))),
        PRIORITIES.get(priority, priority),
        keys.get("plan", keys.get("stream")),
        *(keys[side].get(key, 0) for side in ("input", "output") for key in ("buffer", "offset")),
        *(
            keys.get(key, 0)
            for key in ("deadline_us", "rows", "filter", "window", "sequence", "count", "lost")
        ),
        keys.get("tuning", 0),
    )


class RingClient(Client):
    """A job takes the ring if it has a plan or a stream, and both operands are shared."""

    opens_at_once = True

    def __init__(self, address):
        super().__init__(address)
        self.memory = Memory(RING_BYTES)
        self.memory.bytes[:] = 0
        self.words = self.memory.view("u4", [ENTRIES_AT // 4])
        self.completions = self.memory.view("u8", [ENTRIES], COMPLETIONS_AT)
        self.words[[DAEMON_SLEEPS, CLIENT_SLEEPS]] = 1
        self._places, self._completed, self._behind_ring = itertools.count(), 0, None
        if self.opens_at_once:
            self.open_ring()

    def open_ring(self):
        self.call("ring", descriptors=[self.memory.descriptor]).ok()

    def publish(self, packed):
        """Without waking the daemon."""
        place = next(self._places)
        at = ENTRIES_AT + place % ENTRIES * ENTRY.size
        self.memory.bytes[at : at + ENTRY.size] = memoryview(packed)
        fence()
        self.words[SUBMITTED] = place + 1

    def wake(self):
        fence()
        if self.words[DAEMON_SLEEPS]:
            self.words[DAEMON_SLEEPS] = 0
            self.send(frame({"op": "wake"}))

    def submit(self, op, samples=b"", descriptors=(), wakes=True, **keys):
        if not ({"plan", "stream"} & keys.keys() and {"input", "output"} <= keys.keys()):
            return super().submit(op, samples, descriptors, **keys)
        keys = {"id": self.number(), **keys}
        self.publish(entry(op, **keys))
        if wakes:
            self.wake()
        return keys["id"]

    def read_frame(self):
        """A completion counts as a frame with its id alone."""
        while True:
            if self.words[COMPLETED] != self._completed:
                self._completed += 1
                return {"id": int(self.completions[(self._completed - 1) % ENTRIES])}, b""
            if self._behind_ring:
                heard, self._behind_ring = self._behind_ring, None
                return heard
            self.words[CLIENT_SLEEPS] = 1
            fence()
            if self.words[COMPLETED] == self._completed:
                heard = super().read_frame()
                self._behind_ring = None if "wake" in heard[0] else heard


def planned(client, rng, spec=SMALL, kind=Job):
    """A prepared job, whose send() takes the ring."""
    job = kind(client, rng, spec, "shared").prepare()
    job.plan, send = client.plan(spec), job.send
    job.send = lambda **keys: send(**{"plan": job.plan, **keys})
    return job
