"""Jobs that check their own results, wherever their samples travel."""

import numpy as np

from harness import reference
from harness.daemon import wait_until
from harness.memory import POISON, Memory

# Where the input and the output are. A fifth placement is "in_place".
PLACEMENTS = ("inline", "shared", "shared_input", "shared_output")
GUARD_BYTES = 64


class Region:
    """An array in a buffer of its own, with poison on both sides."""

    def __init__(self, client, dtype, shape, offset):
        self.end = offset + int(np.prod(shape)) * dtype.itemsize
        self.memory = Memory(self.end + GUARD_BYTES)
        self.array = self.memory.view(dtype, shape, offset)
        self.keys = {"buffer": client.register(self.memory), "offset": offset}

    def assert_guards_intact(self):
        assert self.memory.is_poisoned(0, self.keys["offset"]), "wrote before the range"
        assert self.memory.is_poisoned(self.end), "wrote after the range"


class Job:
    """A spec with its buffers. Each submission takes new samples and poisons the output.

    `skew` shifts the input in its buffer by that many real numbers, and the output by three times
    as many.
    """

    def __init__(self, client, rng, spec, placement="inline", skew=0):
        self.client, self.rng, self.spec, self.placement = client, rng, spec, placement
        self.offset = skew * reference.precision(spec) // 8
        self.input = self.output = self.samples = self.wanted = self.id = None

    def prepare(self, samples=None):
        """Does all that precedes the request, so that several can then be sent back to back."""
        self.samples = reference.random_samples(self.rng, self.spec) if samples is None else samples
        self.wanted = reference.expected(self.spec, self.samples)
        if self.placement in ("shared", "shared_input", "in_place") and not self.input:
            self.input = Region(self.client, self.samples.dtype, self.samples.shape, self.offset)
        if self.placement == "in_place":
            self.output = self.input
        elif self.placement in ("shared", "shared_output") and not self.output:
            dtype = reference.result_dtype(self.spec)
            self.output = Region(self.client, dtype, self.wanted.shape, 3 * self.offset)
        if self.output:
            self.output.memory.bytes[:] = POISON
        if self.input:
            self.input.array[...] = self.samples
        return self

    def send(self, **keys):
        if "plan" not in keys:
            keys["spec"] = self.spec
        if self.input:
            keys["input"] = self.input.keys
        if self.output:
            keys["output"] = self.output.keys
        self.id = self.client.submit("run", b"" if self.input else self.samples.tobytes(), **keys)
        return self

    def submit(self, samples=None, **keys):
        return self.prepare(samples).send(**keys)

    def result(self, reply=None):
        """Takes the result, and checks that nothing else in the buffers has changed."""
        reply = (reply or self.client.wait(self.id)).ok()
        for region in filter(None, (self.input, self.output)):
            region.assert_guards_intact()
        if self.input and self.input is not self.output:
            assert self.input.array.tobytes() == self.samples.tobytes(), "the input changed"
        if not self.output:
            return reply.array()
        assert not reply.samples
        return self.output.array

    def check(self, reply=None):
        """Returns the worst row's error."""
        return reference.assert_close(self.spec, self.result(reply), self.wanted)

    def free(self):
        for region in {self.input, self.output} - {None}:
            self.client.call("free", handle=region.keys["buffer"]).ok()
        self.input = self.output = None


def run_checked(client, rng, spec, placement="inline", skew=0):
    job = Job(client, rng, spec, placement, skew)
    error = job.submit().check()
    job.free()
    return error


def run_together(jobs):
    for job in jobs:
        job.prepare()
    for job in jobs:
        job.send()
    for job in jobs:
        job.check()


def send_at_once(client, jobs, **keys):
    """In one write, so that the daemon finds them all waiting."""
    written, client.send = [], lambda data, descriptors=(): written.append(data)
    for job in jobs:
        job.send(**keys)
    del client.send
    client.send(b"".join(written))


def merged_jobs(client):
    return sum(device["merged_jobs"] for device in client.status()["devices"])


def fused_jobs(client):
    return sum(device["fused_jobs"] for device in client.status()["devices"])


def until_merged(client, one_round):
    """The first rounds run unmerged, while the batch's plan is built."""

    def merges():
        before = merged_jobs(client)
        one_round()
        return merged_jobs(client) > before

    wait_until(merges)


SMALL = reference.make_spec("fft", "cf32", [2, 64])
SMALL_BYTES = 2 * 64 * 8


def assert_serves(client, rng):
    run_checked(client, rng, SMALL)
