"""The benchmark of a receiver notices wrong results. test_bench.py runs its case."""

import argparse
import importlib
from types import SimpleNamespace

import numpy as np
import pytest

from harness import tree

SPOILERS = {
    "scaled": lambda result: result * 1.002,
    "shifted": lambda result: np.roll(result, 1, 0),
    "unwritten": lambda result: result * np.nan,
}


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("name", ["ci8", "ci4-planar", "tuning", "search", "audio"])
def test_a_wrong_result_gets_no_figure(served, monkeypatch, name):
    monkeypatch.syspath_prepend(tree.SOURCE / "tests/bench")
    program, ours = map(importlib.import_module, ("receiver_race", "receiver.with_fftd"))
    monkeypatch.setattr(program.signal, "alarm", lambda seconds: 0)

    def ways(work, jobs):
        seconds, (result, *_) = ours.ways(work, jobs)["fftd"]()
        return {
            way: lambda spoil=spoil: (seconds, [spoil(result)])
            for way, spoil in {"right": np.copy, **SPOILERS}.items()
        }

    errors, library = [], SimpleNamespace(__name__="spoiled", ways=ways)
    result = program.race(name, [library], argparse.Namespace(seed=1, quick=True), errors)
    assert list(result["seconds"]) == ["right"], errors
    assert ["ValueError: wrong result" in error for error in errors] == [True] * len(SPOILERS)
