"""Work that keeps its state on the device, with results from direct formulas."""

import numpy as np

from harness.chain_jobs import free, upload
from harness.reference import make_spec

CHANNELS, FRAME = 6, 64
TAPS, BLOCK = 500, 32
PARTITIONED = make_spec("convolve", "f32", [0], filter_shape=[TAPS], block=BLOCK)


def assert_close(result, wanted):
    np.testing.assert_allclose(result, wanted, atol=1e-4 * np.abs(wanted).max())


class Correlation:
    """A job that sums cross-spectra, of as many frames as fill several small slots."""

    def __init__(self, rng, frames=200):
        self.samples = rng.standard_normal((CHANNELS, frames * FRAME), np.float32)
        self.spec = make_spec(
            "rfft", "f32", list(self.samples.shape), frame=FRAME, cross=True, reduce="sum"
        )
        spectra = np.fft.rfft(self.samples.reshape(CHANNELS, frames, FRAME))
        left, right = np.triu_indices(CHANNELS)
        self.wanted = (spectra[left] * spectra[right].conj()).sum(1)

    def submit(self, client):
        return client.submit("run", self.samples.tobytes(), spec=self.spec)

    def check(self, reply):
        assert_close(reply.array(), self.wanted)


class Reverb:
    """A stream through a partitioned filter. `opened` is the reply to its request."""

    def __init__(self, client, rng):
        self.client, self.rng, self.handle, self.sequence = client, rng, client.number(), 0
        self.signal, self.given = np.zeros(0, np.float32), 0
        handles = self._draw_filter()
        self.opened = client.call("stream", handle=self.handle, spec=PARTITIONED, **handles)
        free(client, *handles.values())

    def _draw_filter(self):
        self.taps = self.rng.standard_normal(TAPS, np.float32)
        return upload(self.client, filter=self.taps)

    def push(self, count, replaces=False):
        """Returns the reply, which is checked unless it is an error."""
        handles = self._draw_filter() if replaces else {}
        samples = self.rng.standard_normal(count, np.float32)
        self.signal = np.append(self.signal, samples)
        keys = {"stream": self.handle, "sequence": self.sequence, "count": count, **handles}
        self.sequence += 1
        reply = self.client.wait(self.client.submit("push", samples.tobytes(), **keys))
        free(self.client, *handles.values())
        if not reply.code:
            self.check(reply, len(self.signal) // BLOCK * BLOCK)
        return reply

    def check(self, reply, end):
        assert reply.ok()["count"] == end - self.given
        if end > self.given:
            assert_close(reply.array(), np.convolve(self.signal, self.taps)[self.given : end])
        self.given = end
