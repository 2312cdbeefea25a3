"""Loops and arithmetic on the Python package's device arrays."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from runner.bench import Bench
from runner.process import Json, as_flags
from runner.row import Row, Target
from runner.team import Member, Team

from cases.parts import MIB, SMALL, client, latency_us, one_at_a_time
from cases.peers import installed
from cases.python import LOOPS, RACE, package_env, run_script

SCRIPT = RACE.with_name("device_race.py")
TITLES = {"richardson-lucy": "Richardson-Lucy", "split-step": "split-step", "sense": "SENSE"}
FORMS = {"fft": "CuPy's code on fftd.fft", "filter": "a device filter"}
HEAD_START_S = 0.01


def _race(bench: Bench, work: str, sizes: list[int], turns: int, **options: object) -> Json | None:
    options |= {"work": work, "sizes": ",".join(map(str, sizes)), "turns": bench.size(turns, 1)}
    return run_script(bench, SCRIPT, {**options, "cupy": bool(installed(bench, ["cupy"]))})


def _loops(bench: Bench, lengthen: int, turns: int, targets: dict[str, Target]) -> Iterator[Row]:
    sizes = [bench.size(*LOOPS[name][1:]) for name in TITLES]
    result = _race(bench, "loops", sizes, turns, lengthen=lengthen)
    for name, loop in result["loops"].items() if result else ():
        rates = {way: loop["steps"] / median(times) for way, times in loop["seconds"].items()}
        for way, rate in rates.items():
            if way != "cupy":
                form, manner = way.split()
                work = f"{TITLES[name]}, {loop['steps']} iterations, {manner}, by {FORMS[form]}"
                yield Row(
                    f"device arrays: {work}",
                    rate,
                    "iterations/s",
                    "CuPy",
                    rates.get("cupy"),
                    targets[manner],
                )


def short_loops(bench: Bench) -> Iterator[Row]:
    return _loops(bench, 1, 7, {"plain": Target("at least", 1)})


def long_loops(bench: Bench) -> Iterator[Row]:
    targets = {"recorded": Target("at least", 1.2), "plain": Target("at least", 0.7)}
    return _loops(bench, bench.size(20, quick=2), 3, targets)


def arithmetic(bench: Bench) -> Iterator[Row]:
    mebibytes = bench.size(256, quick=1)
    result = _race(bench, "arithmetic", [mebibytes * MIB // 8], turns=5)
    if result is None:
        return
    arrays = {"fftd": 4, "cupy": 4, "copy": 2}  # that the work must read or write
    rates = {
        way: arrays[way] * result["array_bytes"] / median(times) / 1e9
        for way, times in result["seconds"].items()
    }
    work = f"device arrays: a * b + c on complex floats, {mebibytes} MiB each, read plus written"
    target = Target("at least", 0.8)
    yield Row(work, rates["fftd"], "GB/s", "device copy", rates.get("copy"), target)
    yield Row(work, rates["fftd"], "GB/s", "CuPy", rates.get("cupy"))


def beside_loop(bench: Bench) -> Iterator[Row]:
    env = package_env(bench)
    if env is None:
        return
    turns, milliseconds = bench.size((3, 300), quick=(1, 20))
    side = bench.size(*LOOPS["split-step"][1:])
    options = {"work": "paced-loop", "sizes": side, "seed": bench.seed}
    options["milliseconds"] = milliseconds + int(2 * HEAD_START_S * 1e3)
    with bench.daemon() as daemon, contextlib.closing(Team(None)) as loop:
        words, env = [str(SCRIPT), *as_flags(options)], env | daemon.client_env
        loop.members.append(Member(Path(sys.executable), words, env, bench.timeout_s))
        loop.wait()
        small = client(daemon, SMALL, **one_at_a_time(milliseconds), runs=turns)
        with bench.teams([small], [small]) as (alone, beside):
            for _ in range(turns):
                alone.take_turn()
                loop.start()
                beside.start(HEAD_START_S)
                beside.wait()
                loop.wait()
        loop.finish()
    bench.record.programs.append({"program": SCRIPT.name, **options, **loop.results[0]})
    measured = latency_us(beside.results, "p99_s")
    assert measured
    work = f"beside a loop: small jobs beside a recorded split-step loop of side {side:,}, p99"
    target = Target("under", 250, is_absolute=True)
    yield Row(work, measured, "µs", "alone", latency_us(alone.results, "p99_s"), target)
