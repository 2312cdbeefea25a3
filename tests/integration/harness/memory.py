"""Memory to share with the daemon."""

import fcntl
import mmap
import os
import weakref

import numpy as np

NAME = "fftd-test"
POISON = 0xFF  # a NaN in every floating-point type


class Memory:
    """A poisoned memfd. The defaults make one that the daemon accepts."""

    def __init__(self, size, seals=fcntl.F_SEAL_SHRINK):
        self.size = size
        self.descriptor = os.memfd_create(NAME, os.MFD_ALLOW_SEALING)
        self.close = weakref.finalize(self, os.close, self.descriptor)
        os.posix_fallocate(self.descriptor, 0, size)
        self.bytes = np.frombuffer(mmap.mmap(self.descriptor, size), np.uint8)
        self.bytes[:] = POISON
        fcntl.fcntl(self.descriptor, fcntl.F_ADD_SEALS, seals)

    def view(self, dtype, shape, offset=0):
        return np.ndarray(shape, dtype, self.bytes, offset)

    def is_poisoned(self, start=0, end=None):
        return bool((self.bytes[start:end] == POISON).all())
