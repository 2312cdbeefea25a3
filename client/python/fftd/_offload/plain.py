"""Tells the plain arguments of scipy.signal's functions from the others.

SciPy's versions differ in what they refuse and warn about, so only plain arguments are taken. A
reader declines a call by giving None, or by raising.
"""

import sys
from typing import Any

import numpy as np


def holds_samples(x: Any) -> bool:
    is_array = isinstance(x, np.ndarray) and x.ndim > 0 and x.size > 0
    return is_array and x.dtype.char in "bBhHiIlLqQfdFD"


def is_count(value: object) -> bool:
    return value is None or (isinstance(value, int | np.integer) and int(value) >= 0)


def is_one_of(value: object, choices: tuple[Any, ...]) -> bool:
    return any(type(value) is type(choice) and value == choice for choice in choices)


def is_known_window(window: object, size: int) -> bool:
    """Whether it is a name that this SciPy has. A Chebyshev window may warn."""
    if not isinstance(window, str | tuple) or "cheb" in str(window):
        return False
    sys.modules["scipy.signal"].get_window(window, size)  # raises if not
    return True
