"""Sweeps that fail each fallible call in turn. FFTD_TEST_SWEEP=all tries all, and not a sample."""

import ctypes
import mmap
import os
import traceback
from collections import Counter

from harness import tree
from harness.specs import pick

ENDLESS = 2**63
IS_FULL = os.environ.get("FFTD_TEST_SWEEP") == "all"


class Trigger(ctypes.Structure):
    """As in tests/faulty/trigger.h."""

    NUMBERS = ("calls", "first", "last", "fired", "owner", "blocks", "mappings")
    _fields_ = (*((name, ctypes.c_uint64) for name in NUMBERS), ("site", ctypes.c_char * 64))

    @classmethod
    def create(cls, path):
        path.unlink(missing_ok=True)
        path.write_bytes(bytes(ctypes.sizeof(cls)))
        with path.open("r+b") as file:
            trigger = cls.from_buffer(mmap.mmap(file.fileno(), 0))
        trigger.path = str(path)
        return trigger

    def arm(self, calls):
        self.first, self.last = calls

    def disarm(self):
        self.last = 0

    def preload(self, modules):
        """The environment of a process in whose `modules` this trigger fails allocations."""
        return {
            "LD_PRELOAD": str(tree.PREFIX / "libexec/fftd/scarcity.so"),
            "FFTD_SCARCE": self.path,
            "FFTD_SCARCE_MODULES": modules,
            "ASAN_OPTIONS": f"{os.getenv('ASAN_OPTIONS', '')} verify_asan_link_order=0",
        }

    def assert_all_given_back(self):
        assert self.owner, "scarcity.so was not loaded"
        assert (self.blocks, self.mappings) == (0, 0), "a leak of (blocks, mappings)"


def explained(error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{place.name}:{place.lineno} {error!r:.1500}"


def sweep(attempt, folder, rng, modes=("once", "onward"), always=()):
    """Calls attempt(trigger, (first, last)), which returns whether it saw an error.

    A sample is one random call, and those in `always` in the last mode. Returns a summary.
    """
    clean = Trigger.create(folder / "trigger")
    assert not attempt(clean, (ENDLESS, ENDLESS))
    assert clean.calls, "nothing could fail"
    tally, sites, faults = Counter(), set(), []

    def fires(number, mode):
        trigger = Trigger.create(folder / "trigger")
        try:
            tally["errors"] += attempt(trigger, (number, number if mode == "once" else ENDLESS))
        except (AssertionError, OSError, EOFError) as error:
            if not IS_FULL:
                raise AssertionError(f"call {number} {mode}, {trigger.site}") from error
            faults.append(f"call {number} {mode}, {trigger.site}: {explained(error)}")
        assert trigger.fired or trigger.calls < number
        tally[mode] += bool(trigger.fired)
        sites.add(trigger.site)
        return trigger.fired

    if IS_FULL:
        for mode in modes:
            # Threads make the count vary, so the end is the first call that a run does not reach.
            number = 1
            while fires(number, mode) or number < clean.calls:
                number += 1
    else:
        number, mode = int(rng.integers(1, clean.calls + 1)), pick(rng, modes)
        while not fires(number, mode):
            assert number > 1, "nothing failed"
            number = number * 3 // 4
        for number in always:
            fires(number, modes[-1])
    assert not faults, "\n".join(faults)
    assert tally["errors"] or not IS_FULL, "no failure was ever seen"
    points = ", ".join(f"{tally[mode]} {mode}" for mode in modes)
    return f"failed {points}, at {len(sites - {b''})} sites; {tally['errors']} gave errors"
