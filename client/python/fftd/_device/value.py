"""What an array holds: elements of a buffer, or the work that will give them."""

import string
import struct
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._errors import InvalidError
from .._link import Handle
from .._spec import Shape
from .layout import Layout
from .memory import Allocation

# An fftd_operand, which is faster to pack than to build with ctypes.
OPERAND = struct.Struct("PddQ")
Scalar = bytes  # such an operand
_LETTERS = string.ascii_lowercase


class Place:
    """Some elements of an allocation."""

    __slots__ = ("allocation", "handle", "layout")

    def __init__(self, allocation: Allocation, layout: Layout | None = None) -> None:
        buffer = allocation.buffer
        self.allocation, self.layout = allocation, layout or buffer.layout
        self.handle: Handle = buffer.view(layout) if layout else buffer.whole

    def pointer(self) -> int:
        if self.allocation.is_void:
            raise InvalidError("this array was made by the step of a repeat() that failed")
        return self.handle.pointer.value or 0


class Transform(NamedTuple):
    spec: _native.Spec
    priority: int


class Reduction(NamedTuple):
    number: int
    axes: tuple[int, ...]


class Value:
    """Is *evaluated* if it has a `place`, and until then *pending*.

    A pending value is a term of an expression: `form`, such as "({}+{})", has a gap for each of
    its `arguments`. With a `job` it is a transform of them, or a reduction of that expression.
    """

    __slots__ = (
        "arguments", "birth", "dtype", "form", "is_final", "is_used", "job", "leaves", "place",
        "shape", "terms",
    )  # fmt: skip

    def __init__(
        self,
        shape: Shape,
        dtype: np.dtype[Any],
        place: Place | None,
        form: str = "{}",
        arguments: "tuple[Value | Scalar, ...]" = (),
    ) -> None:
        self.shape, self.dtype, self.place = shape, dtype, place
        self.form, self.arguments = form, arguments
        self.job: Transform | Reduction | None = None
        # Bounds on the size of its expression.
        self.terms = self.leaves = 1
        # How many jobs had been sent when the oldest of its terms was made.
        self.birth = 0
        self.is_final = False  # it cannot be a term of a larger expression
        self.is_used = False  # it is a term of one already

    def settle(self, place: Place) -> None:
        self.place = place
        self.terms = self.leaves = 1
        self.arguments = ()

    def become_copy_of(self, other: "Value") -> None:
        self.form, self.arguments, self.job = "{}", (other,), None

    def inputs(self) -> list[Place]:
        if self.place:
            return [self.place]
        places = []
        for each in self.arguments:
            if type(each) is Value:
                places += [each.place] if each.place else each.inputs()
        return places

    def text(self, letters: dict[Place | Scalar, str]) -> str:
        """The pending value's expression, whose operands are added to `letters`."""
        words = []
        for argument in self.arguments:
            if type(argument) is Value and not argument.place:
                words.append(argument.text(letters))
            else:
                operand: Any = getattr(argument, "place", argument)
                words.append(letters.setdefault(operand, _LETTERS[len(letters)]))
        return self.form.format(*words)
