"""What a stream's source gives, and how far ahead of the results it may be read."""

import contextlib
import mmap
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _spec, _threads
from ._errors import Error, InvalidError
from ._plans import Resident

END = object()


@dataclass(frozen=True)
class Lost:
    """Stands among a stream's pieces for `count` samples that are missing."""

    count: int

    def __post_init__(self) -> None:
        if not 0 <= operator.index(self.count) < 1 << 62:
            raise InvalidError(f"count: {self.count} is not a number of samples")


class Replace:
    """Stands among a stream's pieces, and gives all later ones another filter or tuning.

    Each has the type and shape of the one that it replaces. An array is copied.
    """

    __module__ = "fftd"

    def __init__(
        self,
        *,
        filter: ArrayLike | Resident | None = None,
        tuning: ArrayLike | Resident | None = None,
    ) -> None:
        self._arrays = {
            key: given if isinstance(given, Resident) else _spec.on_host(given).copy()
            for key, given in (("filter", filter), ("tuning", tuning))
            if given is not None
        }
        if not self._arrays:
            raise TypeError("Replace needs a filter or a tuning")


Piece = ArrayLike | Lost | Replace


def _is_constant(piece: object) -> bool:
    """Whether nothing that the program does with a result can change the piece."""
    while isinstance(piece, np.ndarray) and not piece.flags.writeable:
        if piece.base is None:
            return True
        piece = piece.base
    if isinstance(piece, mmap.mmap):
        return memoryview(piece).readonly
    return isinstance(piece, bytes | Lost | Replace)


class Source:
    """Reads a piece only once the results of all earlier ones have been given."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces = iter(pieces)

    def is_ready(self) -> bool:
        """Whether take() would not block, and may be called ahead of those results."""
        return False

    def take(self) -> Any:
        """The next piece, or END."""
        return next(self._pieces, END)

    def close(self) -> None:
        pass


class ListedSource(Source):
    """Pieces that all exist already. With `are_left_alone`, the caller vouches for them."""

    def __init__(self, pieces: Any, are_left_alone: bool) -> None:
        super().__init__(pieces)
        self._listed, self._are_left_alone, self._taken = pieces, are_left_alone, 0

    def is_ready(self) -> bool:
        if self._taken >= len(self._listed):
            return self._are_left_alone  # else a list may yet grow
        return self._are_left_alone or _is_constant(self._listed[self._taken])

    def take(self) -> Any:
        self._taken += 1
        return super().take()


class ThreadedSource(Source):
    """A thread reads up to `count` pieces ahead, and copies each before it asks for the next.

    `check` raises once the wait for a piece is in vain, as in a forked child.
    """

    def __init__(
        self,
        pieces: Iterable[Piece],
        count: int,
        copy: Callable[[Any], Piece],
        check: Callable[[], object],
    ) -> None:
        super().__init__(pieces)
        self._count, self._copy, self._check = count, copy, check
        self._read: SimpleQueue[object] = SimpleQueue()
        self._permits: SimpleQueue[None] = SimpleQueue()
        self._has_started = self._is_closed = False

    def _read_all(self, pieces: Iterator[Piece]) -> None:
        try:
            for number, piece in enumerate(pieces, 1):
                self._read.put(piece if isinstance(piece, Lost | Replace) else self._copy(piece))
                if number >= self._count:
                    self._permits.get()
                if self._is_closed:
                    return
            self._read.put(END)
        except BaseException as error:
            self._read.put(error)

    def is_ready(self) -> bool:
        return not self._read.empty()

    def take(self) -> Any:
        if not self._has_started and not _threads.start(lambda: self._read_all(self._pieces)):
            raise Error("in_flight: no thread could be started to read the pieces", "no_memory")
        self._has_started = True
        piece = None
        while piece is None:
            self._check()
            with contextlib.suppress(Empty):
                piece = self._read.get(timeout=_threads.WAIT_SLICE_S)
        if isinstance(piece, BaseException):
            raise piece
        self._permits.put(None)
        return piece

    def close(self) -> None:
        self._is_closed = True
        self._permits.put(None)
