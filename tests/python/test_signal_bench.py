"""The benchmark of the package notices wrong results. test_bench.py runs its cases."""

import dataclasses
import importlib

import numpy as np
import pytest

from harness import tree


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(("name", "size"), [("rfft2", 64), ("welch", 1 << 15)])
def test_a_wrong_or_stale_result_gets_no_figure(served, monkeypatch, rng, name, size):
    monkeypatch.syspath_prepend(tree.SOURCE / "tests/bench")
    program = importlib.import_module("python_race")
    work = program.WORKS[name](rng, size)
    kept = work.ours(work.samples)
    peers = {
        "scaled": lambda: lambda x: work.ours(x) * 1.001,
        "shifted": lambda: lambda x: np.roll(work.ours(x), 1),
        "stale": lambda: lambda x: kept,
    }
    result = program.race(dataclasses.replace(work, peers=peers), list(peers), 1)
    assert list(result["seconds"]) == ["fftd", "fftd.empty"]
    assert ["wrong result" in error for error in result["errors"]] == [True] * 3
