"""Seeded random programs on device arrays and on NumPy's, whose views and writes meet at random.

Values stay small multiples of 1/16, so that rounding cannot hide a wrong one.
"""

import operator
import random

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose

import fftd
import fftd.fft

pytestmark = pytest.mark.usefixtures("served", "numpy_2_types")
FLOATS = ["f4", "f8", "c8", "c16"]
VARIABLES = 10


def is_tame(array):
    sixteenths = np.asarray(array) * 16.0
    return abs(sixteenths).max() <= 4096 and (sixteenths == np.round(sixteenths)).all()


def fft_of(x):
    return fftd.fft if isinstance(x, fftd.DeviceArray) else scipy.fft


def loop(step, state, count):
    if isinstance(state[0], fftd.DeviceArray):
        return fftd.repeat(step, state, count)
    state = tuple(each.copy() for each in state)
    for _ in range(count):
        state = tuple(each.copy() for each in step(state))
    return state


class Program:
    """Each statement is a function of some variables, run first on NumPy's and then on fftd's."""

    def __init__(self, rng):
        self.rng, self.draw = rng, random.Random(int(rng.integers(1 << 32)))
        self.variables = [self.new() for _ in range(VARIABLES)]

    def new(self):
        shape = self.draw.choice([(4, 4), (4, 4), (4,), (4, 1), (2, 4, 4)])
        real, imag = self.rng.integers(-3, 4, (2, *shape))
        dtype = np.dtype(self.draw.choice(FLOATS))
        host = (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)
        return host, fftd.to_device(host)

    def index(self, shape):
        def item(size):
            start = self.draw.randrange(size)
            ranges = [slice(None), slice(None, None, -1), slice(start, None), slice(start + 1)]
            return self.draw.choice([*ranges, slice(None), slice(None, None, 2), start])

        return tuple(map(item, shape[: self.draw.randint(0, len(shape))]))

    def computation(self, a):
        choose, ndim = self.draw.choice, a.ndim
        axis, keep = choose([None, *range(ndim)]), choose([False, True])
        number, dtype = choose([2, -1, 0.5, 1j]), choose(FLOATS[2 * (a.dtype.kind == "c") :])
        arithmetic = choose([operator.add, operator.sub, operator.mul])
        transform, count = choose(["fft", "ifft"]), choose([0, 1, 3])
        has_fft = ndim and a.shape[-1] == 4

        def step(state):
            x, y = state
            x -= y
            return y, x + y.sum(axis, keepdims=True) * 0

        return choose(
            [
                *[lambda a, b, c: arithmetic(a, b)] * 4,
                lambda a, b, c: arithmetic(number, a),
                lambda a, b, c: a * b + c,
                lambda a, b, c: -np.conj(a) / 2,
                lambda a, b, c: (a - 1) ** 2,
                lambda a, b, c: np.where(a.real > 0.3, b, c),
                lambda a, b, c: np.maximum(a.real, b.imag),
                lambda a, b, c: (a * b).sum(axis, keepdims=keep),
                lambda a, b, c: a.real.min(axis, keepdims=keep),
                lambda a, b, c: a.astype(dtype),
                lambda a, b, c: a.copy(),
                lambda a, b, c: getattr(fft_of(a), transform)(a) if has_fft else +a,
                lambda a, b, c: np.fft.fftshift(a) if ndim else +a,
                lambda a, b, c: loop(step, (a, a * 2), count)[1] if ndim else +a,
            ]
        )

    def view(self, a):
        index, shape = self.index(a.shape), self.draw.choice([-1, (-1, 1), (2, -1), (-1, 4)])
        views = [lambda a: a[index]] * 3 + [lambda a: a.T, lambda a: a.reshape(shape)]
        return self.draw.choice([*views, lambda a: a.real if a.dtype.kind == "c" else a])

    def compute(self, hosts, arrays):
        function = self.computation(hosts[0])
        wanted = np.asarray(function(*hosts))
        if not is_tame(wanted):
            return None
        return wanted.copy(order="C") if wanted.ndim else wanted[()], lambda: function(*arrays)

    def take_view(self, hosts, arrays):
        if not hosts[0].ndim:
            return None
        function = self.view(hosts[0])
        wanted = function(hosts[0])
        is_part = wanted.dtype != hosts[0].dtype
        if wanted.ndim and (is_part or not hosts[0].flags.writeable):
            wanted.flags.writeable = False
        return wanted, lambda: function(arrays[0])

    def write(self, hosts, arrays):
        if not (hosts[0].ndim and hosts[0].flags.writeable):
            return None
        index = self.index(hosts[0].shape)
        source = self.draw.choice(
            [self.computation(hosts[1]), lambda b, c, a: b, lambda b, c, a: 1]
        )
        update = self.draw.choice([None, None, operator.iadd, operator.isub, operator.imul])
        is_whole = update and self.draw.random() < 0.5

        def statement(a, b, c, target):
            value = source(b, c, a)
            if np.iscomplexobj(value) and not np.iscomplexobj(target):
                raise TypeError
            if isinstance(value, np.ndarray):
                value = value.copy()  # NumPy does not see every overlap in an assignment
            if is_whole:
                update(target, value)
            else:
                target[index] = update(target[index], value) if update else value

        trial = hosts[0].copy()
        statement(*hosts, trial)
        if is_tame(trial) and is_tame(source(*hosts[1:], hosts[0])):
            statement(*hosts, hosts[0])
            return None, lambda: statement(*arrays, arrays[0])
        return None

    def run_statement(self):
        hosts, arrays = zip(*self.draw.choices(self.variables, k=3), strict=True)
        (kind,) = self.draw.choices([self.compute, self.take_view, self.write], [5, 2, 4])
        try:
            wanted, on_device = kind(hosts, arrays) or (None, None)
        except (TypeError, ValueError):  # the shapes or the types do not fit
            return 0
        if on_device is None:
            return 0
        found = on_device()
        if wanted is not None:
            is_kept = wanted.ndim < 5 and wanted.size <= 256 and self.draw.random() < 0.9
            # NumPy 1 takes a complex128 scalar for a Python number, even under the new rules.
            is_kept &= not (isinstance(wanted, complex) and np.__version__.startswith("1."))
            self.variables[self.draw.randrange(VARIABLES)] = (
                (wanted, found) if is_kept else self.new()
            )
        return 1

    def check(self, count):
        for wanted, found in self.draw.sample(self.variables, count):
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
            assert_allclose(np.asarray(found), wanted, rtol=0, atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_random_programs(rng, seed):
    done = 0
    for _ in range(12):
        program = Program(rng)
        for _ in range(6):
            done += sum(program.run_statement() for _ in range(20))
            program.check(1)
        program.check(VARIABLES)
    assert done > 500
