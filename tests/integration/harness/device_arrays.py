"""Device arrays over the wire, each beside a NumPy array with the values that it should have."""

import itertools

import numpy as np

from harness.chain_jobs import DTYPE_NAMES


class View:
    """Some of an array. `model` is the same view of that array's `base`."""

    def __init__(self, handle, base, model=None):
        self.handle, self.base = handle, base
        self.model = base if model is None else model
        self.keys = {"array": handle}
        if model is not None:
            size, start = base.itemsize, base.__array_interface__["data"][0]
            self.keys |= {
                "shape": model.shape,
                "strides": [stride // size for stride in model.strides],
                "offset": (model.__array_interface__["data"][0] - start) // size,
            }

    def __getitem__(self, index):
        return View(self.handle, self.base, self.model[index])

    def transposed(self, order):
        return View(self.handle, self.base, self.model.transpose(order))


class Device:
    """A connection that numbers its jobs. Only `create` and `read` wait."""

    def __init__(self, client):
        self.client = client
        self.numbers = itertools.count()

    def try_create(self, dtype, shape):
        handle, name = self.client.number(), DTYPE_NAMES[np.dtype(dtype)]
        reply = self.client.call("device_array", handle=handle, dtype=name, shape=list(shape))
        return reply, View(handle, np.zeros(shape, dtype))

    def create(self, dtype, shape):
        reply, view = self.try_create(dtype, shape)
        reply.ok()
        return view

    def scattered(self, rng, dtype, shape):
        """Often a view with gaps, reversed axes and another order, of a larger array."""
        if rng.random() < 0.3:
            return self.create(dtype, shape)
        order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
        few = len(shape) < 5
        steps = rng.choice([1, 1, -1, 2, -2] if few else [1, -1], len(shape)).tolist()
        sizes = [shape[dim] * abs(step) for dim, step in zip(order, steps, strict=True)]
        whole = self.create(dtype, [sizes[0] + 1, *sizes[1:]])[1:]
        return whole[tuple(slice(None, None, step) for step in steps)].transposed(np.argsort(order))

    def free(self, *views):
        for handle in {view.handle for view in views}:
            self.client.call("free", handle=handle).ok()

    def submit(self, op, samples=b"", **keys):
        return self.client.submit(op, samples, **{"sequence": next(self.numbers), **keys})

    def write(self, view, samples):
        view.model[...] = samples
        self.submit("copy", view.model.tobytes(), device_output=view.keys)
        return view

    def upload(self, samples):
        return self.write(self.create(samples.dtype, samples.shape), samples)

    def try_read(self, view):
        return self.client.wait(self.submit("copy", device_input=view.keys))

    def read(self, view):
        return np.frombuffer(self.try_read(view).ok().samples, view.model.dtype).reshape(
            view.model.shape
        )

    def steps(self, *steps, **keys):
        return self.submit("steps", steps=steps, **keys)

    def call(self, *steps, **keys):
        return self.client.wait(self.steps(*steps, **keys))

    def evaluate(self, text, output, *operands, **keys):
        self.call(expression(text, output, *operands, **keys)).ok()
        return self.read(output)

    def assert_rest_intact(self, view):
        """After a job wrote the view, the rest of its array is as it was."""
        view.model[...] = self.read(view)
        assert self.read(View(view.handle, view.base)).tobytes() == view.base.tobytes()


def operand_keys(operand):
    if isinstance(operand, View):
        return operand.keys
    keys = {"real": float(operand.real), "imag": float(operand.imag)}
    return keys | ({"dtype": DTYPE_NAMES[operand.dtype]} if isinstance(operand, np.generic) else {})


def expression(text, output, *operands, **keys):
    listed = [operand_keys(operand) for operand in operands]
    return {"expression": text, "device_output": output.keys, "operands": listed, **keys}


def transform(spec, source, output, filter=None):
    step = {"spec": spec, "device_input": source.keys, "device_output": output.keys}
    return step | ({"device_filter": filter.keys} if filter else {})
