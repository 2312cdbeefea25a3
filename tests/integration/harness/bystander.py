"""A well-behaved client that works, and checks every result, while a test misbehaves."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness.chain_jobs import run_chain
from harness.daemon import wait_until
from harness.jobs import SMALL, run_checked
from harness.reference import make_spec, rows_spec
from harness.streams import Stream, random_pieces

FILTER = make_spec("convolve", "f32", [2, 200], filter_shape=[5])
FRAMES = make_spec("rfft", "f32", [400], frame=32, hop=12, form="power", reduce="mean", group=3)
REST_S = 0.01


class Bystander:
    """For a `with` block. It has one connection throughout, and any error of its fails the test."""

    def __init__(self, daemon):
        self._client, self._rng = daemon.connect(), np.random.default_rng(1)
        self._stop, self._pool = threading.Event(), ThreadPoolExecutor(1)
        self._rounds = 0

    def __enter__(self):
        self._work = self._pool.submit(self._run)
        self.assert_served()
        return self

    def __exit__(self, error, *_):
        try:
            if not error:
                self.assert_served()
        finally:
            self._stop.set()
            self._pool.shutdown()
        self._work.result()

    def assert_served(self):
        """Waits for a whole round that starts after this call."""
        wanted = self._rounds + 2
        wait_until(lambda: self._rounds >= wanted or self._work.done())
        if self._work.done():
            self._work.result()

    def _run(self):
        client, rng = self._client, self._rng
        stream = Stream(client, rng, FRAMES)
        while not self._stop.wait(REST_S):
            placement = ("inline", "shared")[self._rounds % 2]
            run_checked(client, rng, SMALL, "shared")
            run_checked(client, rng, rows_spec("rfft", 32, 70, 256), placement)
            run_chain(client, rng, FILTER, placement)
            pieces = random_pieces(rng, FRAMES)
            stream.check(pieces, stream.run(pieces))
            stream.first += FRAMES["shape"][0]
            self._rounds += 1
