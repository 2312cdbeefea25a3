#!/usr/bin/env python3
"""Times a receiver's works in fftd and PyTorch in turns, checks each result, and prints JSON.

A way that fails spares the others. After one that hangs, the figures so far are printed.
"""

import argparse
import contextlib
import gc
import importlib
import json
import os
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from receiver.works import Correlator, DownConverter, LiveFilter, Search, Turn, Work

import fftd

PATIENCE_S = 30
JOBS = 3  # to a turn, where jobs overlap
# Each has its maker, its untimed turns and its timed ones. A live filter warms up within its turn.
WORKS: dict[str, tuple[Callable[[np.random.Generator, bool], Work], int, int]] = {
    "ci8": (partial(Correlator, inputs=16, bits=8, planar=False), 1, 3),
    "ci8-planar": (partial(Correlator, inputs=16, bits=8, planar=True), 1, 3),
    "ci4": (partial(Correlator, inputs=64, bits=4, planar=False), 1, 3),
    "ci4-planar": (partial(Correlator, inputs=64, bits=4, planar=True), 1, 3),
    "tuning": (DownConverter, 1, 3),
    "search": (Search, 2, 9),
    "audio": (partial(LiveFilter, planar=False), 0, 1),
    "audio-planar": (partial(LiveFilter, planar=True), 0, 1),
}


def give_up(*_: object) -> None:
    raise TimeoutError(f"it took over {PATIENCE_S} s")


@contextlib.contextmanager
def sparing(errors: list[str], name: str, seconds: int = PATIENCE_S) -> Iterator[None]:
    signal.alarm(seconds)
    try:
        yield
    except Exception:
        errors.append(f"{name}: {traceback.format_exc(-3)}")
    finally:
        signal.alarm(0)


def race(
    name: str, libraries: list[ModuleType], arguments: argparse.Namespace, errors: list[str]
) -> dict[str, Any]:
    make, warm_ups, turns = WORKS[name]
    begun, work = time.perf_counter(), None
    with sparing(errors, name):
        work = make(np.random.default_rng(arguments.seed), arguments.quick)
    if work is None:
        return {"seconds": {}}
    ways: dict[str, Callable[[], Turn]] = {}
    for library in libraries:
        with sparing(errors, f"{name}, {library.__name__}"):
            ways |= library.ways(work, JOBS)
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    for turn in range(-warm_ups, turns):
        for way in list(seconds):
            earlier = seconds.pop(way)
            with sparing(errors, f"{name}, {way}"):
                times, results = ways[way]()
                for result in results:
                    work.check(result)
                seconds[way] = earlier + times * (turn >= 0)
    size = work.blocks[0].nbytes if isinstance(work, LiveFilter) else work.samples.nbytes
    return {"seconds": seconds, "input_bytes": size, "wall_s": time.perf_counter() - begun}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", default=",".join(WORKS))
    parser.add_argument("--libraries", default="fftd,torch")
    parser.add_argument("--quick", action="store_true", help="small sizes")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    signal.signal(signal.SIGALRM, give_up)
    errors: list[str] = []
    works, libraries = {}, []
    for name in arguments.libraries.split(","):
        with sparing(errors, name, seconds=0):  # a first import can take long
            libraries.append(importlib.import_module(f"receiver.with_{name}"))
    gc.disable()  # a collection would land in some block's latency
    client = fftd.Client(reconnect=2)
    with fftd.using(client):
        for name in arguments.works.split(","):
            if any("TimeoutError" in error for error in errors):
                errors.append(f"{name}: left out, since earlier work hung")
                continue
            works[name] = race(name, libraries, arguments, errors)
            gc.collect()
    print(json.dumps({"works": works, "errors": errors}), flush=True)
    os._exit(0)  # an orderly exit would wait for any job that hung


if __name__ == "__main__":
    main()
