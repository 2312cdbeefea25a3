"""Runs seeded random plans through the preloaded stand-in and through FFTW itself, and compares all
of their memory. Prints how many of the calls fftd should have served, and how many not.

Usage: fftctl exec -- python3 random_plans.py SEED COUNT
"""

# What passes through ctypes is of any type.
# ruff: noqa: ANN401
import ctypes
import json
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

Array = np.ndarray[Any, Any]

LENGTHS = (1, 2, 5, 8, 12)  # few, since a GPU compiles for each
LARGE_SHAPE = (512, 1024)  # enough for copy threads
ESTIMATE, UNALIGNED = 1 << 6, 1 << 1
REDFT00, KINDS = 3, 11  # the kinds below the first are not DCTs or DSTs
FAMILIES = ("dft", "dft_r2c", "dft_c2r", "r2r")
INTERFACES = ("fixed", "basic", "many", "guru", "guru64")

# These load as a plug-in's would, out of the reach of RTLD_NEXT.
REAL = {False: ctypes.CDLL("libfftw3.so.3"), True: ctypes.CDLL("libfftw3f.so.3")}
STAND_IN = ctypes.CDLL(None)


@dataclass
class Side:
    """One array of a plan. The batch's axes come first, and strides count elements."""

    is_complex: bool
    shape: list[int]
    strides: list[int]
    embedding: list[int] | None = None

    def span(self, sign: int) -> int:
        """How many real numbers it reaches from its first element, forwards or backwards."""
        pairs = zip(self.shape, self.strides, strict=True)
        elements = sum((size - 1) * max(sign * stride, 0) for size, stride in pairs)
        return (elements + (sign > 0)) * (1 + self.is_complex)

    def view(self, memory: Array, origin: int) -> Array:
        width = 1 + self.is_complex
        strides = [stride * width * memory.itemsize for stride in self.strides]
        return as_strided(memory[origin:], [*self.shape, width], [*strides, memory.itemsize])


class Case:
    def __init__(self, rng: np.random.Generator, is_large: bool) -> None:
        self.rng = rng
        self.family, self.interface = self.pick(FAMILIES), self.pick(INTERFACES)
        self.is_single, self.in_place, self.has_new_arrays = (self.chance(0.5) for _ in range(3))
        self.is_fortran = self.interface != "guru64" and self.chance(0.3)
        rank = self.pick((1, 2, 3) if self.interface == "fixed" else (1, 1, 2, 2, 3, 3, 4))
        self.n = list(LARGE_SHAPE) if is_large else [self.pick(LENGTHS) for _ in range(rank)]
        self.sign = self.pick((-1, 1))
        self.kinds = [self.pick(range(REDFT00, KINDS))] * len(self.n)
        if self.chance(0.15):
            self.kinds[0] = self.pick(range(KINDS))
        if self.family == "r2r" and REDFT00 in self.kinds:
            self.n = [max(size, 2) for size in self.n]
        batch_rank = {"fixed": 0, "basic": 0, "many": 1}.get(self.interface, self.pick((0, 1, 2)))
        self.batch = [self.pick((1, 2) if is_large else (1, 2, 3)) for _ in range(batch_rank)]
        self.input, self.output = self.lay_out()

    def pick(self, choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def is_served(self) -> bool:
        if self.family == "r2r":
            return len(self.n) <= 3 and len(set(self.kinds)) == 1 and self.kinds[0] >= REDFT00
        return sum(size > 1 for size in self.n[:-1]) < 3

    def side(self, is_complex: bool, is_halved: bool) -> Side:
        shape = [*self.batch, *self.n[:-1], self.n[-1] // 2 + 1 if is_halved else self.n[-1]]
        room, order, stride = list(shape), list(range(len(shape))), 1
        is_plain = self.interface in ("fixed", "basic") or self.chance(0.3)
        is_pair = self.in_place and is_halved  # a real array will share its rows
        if not is_plain:
            room = [size + self.pick((0, 0, 1, 3)) for size in shape]
            stride = 1 if is_pair else self.pick((1, 1, 2))
            if self.interface.startswith("guru"):
                self.rng.shuffle(order)
            elif not is_pair and self.chance(0.3):
                order = order[1:] + order[:1]
            if is_pair:
                order.sort(key=lambda axis: axis == len(shape) - 1)
        strides = [0] * len(shape)
        # With more axes, negative strides can make the planner of FFTW 3.3.10 recurse without end.
        can_reverse = self.interface.startswith("guru") and len(shape) <= 2 and not is_pair
        for axis in reversed(order):
            strides[axis] = -stride if can_reverse and self.chance(0.3) else stride
            stride *= room[axis]
        embedding = None if is_plain and not self.is_fortran else room[len(self.batch) :]
        return Side(is_complex, shape, strides, embedding)

    def lay_out(self) -> tuple[Side, Side]:
        if self.family in ("dft", "r2r"):
            first = self.side(self.family == "dft", False)
            return first, first if self.in_place else self.side(first.is_complex, False)
        half, real = self.side(True, True), self.side(False, False)
        if self.in_place:
            real.strides = [2 * stride for stride in half.strides[:-1]] + [1]
            real.embedding = half.embedding and [*half.embedding[:-1], 2 * half.embedding[-1]]
        return (real, half) if self.family == "dft_r2c" else (half, real)

    def ints(self, values: list[int] | None, reverses: bool = True) -> Any:
        if values is None:
            return None
        return (ctypes.c_int * len(values))(*values[:: -1 if self.is_fortran and reverses else 1])

    def dimensions(self, sizes: list[int], part: slice) -> list[Any]:
        columns = [sizes, self.input.strides[part], self.output.strides[part]]
        if self.is_fortran:
            return [len(sizes), *(self.ints(column, reverses=False) for column in columns)]
        kind = ctypes.c_ssize_t if self.interface == "guru64" else ctypes.c_int
        flat = [value for row in zip(*columns, strict=True) for value in row]
        return [len(sizes), (kind * len(flat))(*flat)]

    def planner_call(self, source: Any, target: Any) -> tuple[str, list[Any]]:
        rank, order = len(self.n), -1 if self.is_fortran else 1
        own = {"dft": [self.sign], "r2r": [self.ints(self.kinds)]}.get(self.family, [])
        if self.interface == "fixed":
            own = self.kinds[::order] if self.family == "r2r" else own
            return f"plan_{self.family}_{rank}d", [*self.n[::order], source, target, *own]
        if self.interface == "basic":
            return f"plan_{self.family}", [rank, self.ints(self.n), source, target, *own]
        if self.interface == "many":
            words = [rank, self.ints(self.n), self.batch[0]]
            for side, array in ((self.input, source), (self.output, target)):
                words += [array, self.ints(side.embedding), side.strides[-1], side.strides[0]]
        else:
            words = self.dimensions(self.n, slice(len(self.batch), None))
            words += [*self.dimensions(self.batch, slice(len(self.batch))), source, target]
        return f"plan_{self.interface}_{self.family}", words + own

    def call(self, library: ctypes.CDLL, name: str, *words: Any) -> Any:
        if self.is_fortran:
            function = library[f"{'s' if self.is_single else 'd'}fftw_{name}_"]
            words = tuple(self.ints([word]) if isinstance(word, int) else word for word in words)
        else:
            function = library[f"fftw{'f' * self.is_single}_{name}"]
        function.restype = ctypes.c_void_p
        return function(*words)

    def run(self, library: ctypes.CDLL, memories: list[Array], origin: int) -> bool:
        """Returns False if FFTW has no such plan."""

        def pointers(arrays: list[Array]) -> list[ctypes.c_void_p]:
            return [ctypes.c_void_p(arrays[end][origin:].ctypes.data) for end in (0, -1)]

        planned = [np.empty_like(each) for each in memories] if self.has_new_arrays else memories
        name, words = self.planner_call(*pointers(planned))
        plan = ctypes.c_void_p()
        handle = ctypes.byref(plan) if self.is_fortran else plan
        if self.is_fortran:
            self.call(library, name, handle, *words, ESTIMATE | UNALIGNED)
        else:
            plan.value = self.call(library, name, *words, ESTIMATE | UNALIGNED)
        if not plan:
            return False
        if self.has_new_arrays:
            self.call(library, f"execute_{self.family}", handle, *pointers(memories))
        else:
            self.call(library, "execute", handle)
        self.call(library, "destroy_plan", handle)
        return True

    def check(self) -> str:
        sides = (self.input, self.output)
        origin, reach = (4 + max(side.span(sign) for side in sides) for sign in (-1, 1))
        dtype = np.float32 if self.is_single else np.float64
        before = list(self.rng.normal(size=(2 - self.in_place, origin + reach)).astype(dtype))
        got, wanted = ([each.copy() for each in before] for _ in range(2))
        has_plan = self.run(REAL[self.is_single], wanted, origin)
        assert self.run(STAND_IN, got, origin) == has_plan, "only one of them has a plan"
        if not has_plan:
            return "no plan"
        result, reference = (self.output.view(each[-1], origin) for each in (got, wanted))
        error = np.linalg.norm(result - reference) / max(1, float(np.linalg.norm(reference)))
        assert error < 100 * np.finfo(dtype).eps, f"the relative error is {error}"
        if not self.is_served():
            assert all(map(np.array_equal, got, wanted)), "it is not FFTW's own result"
            return "unsupported"
        self.output.view(before[-1], origin)[...] = result
        assert all(map(np.array_equal, got, before)), "the input or a gap has changed"
        return "served"


def main() -> None:
    seed, count = map(int, sys.argv[1:])
    outcomes: Counter[str] = Counter()
    for index in range(count):
        case = Case(np.random.default_rng([seed, index]), is_large=index % 100 == 0)
        try:
            outcomes[case.check()] += 1
        except AssertionError as error:
            sys.exit(f"case {index} of seed {seed}: {error}\n{vars(case)}")
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
