"""Resident arrays, and jobs of the signal chain that check their own results."""

import numpy as np

from harness import chain_reference as chain
from harness.chain_check import expect
from harness.chain_packing import encode
from harness.chain_reference import draw_arrays
from harness.jobs import Job, Region
from harness.memory import POISON
from harness.reference import DTYPES

# So that frames, rows, banks and blocks cross chunks, and copies cross slices
SMALL_SLOTS = ("--slot-size", "16K", "--pin-slice", "64K")
DTYPE_NAMES = {chain.numpy_dtype(name): name for name in chain.ALL_DTYPES} | {
    dtype: name for name, dtype in DTYPES.items()
}


def roomy_slots(backend):
    """Slots that hold a test's whole signal. Planning a stream computes on a full one."""
    return () if backend == "cuda" else ("--slot-size", "1M")


def send_array(client, array, handle):
    keys = {"dtype": DTYPE_NAMES[array.dtype], "shape": array.shape}
    return client.call("array", array.tobytes(), handle=handle, **keys)


def upload(client, **arrays):
    """Gives the keys by which a job or a stream names these arrays."""
    handles = {key: client.number() for key in arrays}
    for key, array in arrays.items():
        send_array(client, array, handles[key]).ok()
    return handles


def free(client, *handles):
    for handle in handles:
        client.call("free", handle=handle).ok()


def compute(client, transform, samples, filter=None, tuning=None, **keys):
    """One inline job on a NumPy array, which gives the spec its dtype and shape."""
    spec = {"transform": transform, "dtype": DTYPE_NAMES[samples.dtype], "shape": samples.shape}
    handles = {}
    if filter is not None:
        spec |= {"filter_shape": filter.shape, "filter_dtype": DTYPE_NAMES[filter.dtype]}
        handles = upload(client, filter=filter)
    if tuning is not None:
        spec["tunings"] = len(tuning)
        handles |= upload(client, tuning=np.array(tuning, float))
    result = client.call("run", samples.tobytes(), spec=spec | keys, **handles).array()
    free(client, *handles.values())
    return result


class ChainJob(Job):
    """Has random arrays of its own. `skew` counts the parts of a sample."""

    def __init__(self, client, rng, spec, placement="inline", skew=0):
        self.client, self.rng, self.spec, self.placement = client, rng, spec, placement
        self.skew, self.input, self.output = skew, None, None
        self.arrays = draw_arrays(rng, spec)
        self.handles = upload(client, **self.arrays)

    def _region(self, array, part):
        return Region(self.client, array.dtype, array.shape, self.skew * part.itemsize)

    def prepare(self, samples=None):
        spec = self.spec
        samples = chain.draw(self.rng, spec["dtype"], spec["shape"])
        self.samples, self.wanted = encode(spec, samples), expect(spec, samples, **self.arrays)
        if self.placement in ("shared", "shared_input", "in_place"):
            self.input = self.input or self._region(self.samples, chain.part_dtype(spec["dtype"]))
            self.input.array[...] = self.samples
        if self.placement in ("shared", "shared_output"):
            self.output = self.output or self._region(
                self.wanted, np.finfo(self.wanted.dtype).dtype
            )
            self.output.memory.bytes[:] = POISON
        elif self.placement == "in_place":
            self.output = self.input
        return self

    def send(self, **keys):
        return super().send(**self.handles, **keys)

    def check(self, reply=None):
        self.wanted.check(self.result(reply).view(self.wanted.dtype))

    def result(self, reply=None):
        reply = reply or self.client.wait(self.id)
        assert reply.code is None, (self.spec, reply)
        result = super().result(reply)
        assert self.output or result.dtype == self.wanted.dtype, self.spec
        return result

    def free(self):
        super().free()
        free(self.client, *self.handles.values())


def run_chain(client, rng, spec, placement="inline", skew=0):
    job = ChainJob(client, rng, spec, placement, skew)
    job.submit().check()
    job.free()
