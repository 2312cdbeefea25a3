#!/usr/bin/env python3
"""Compares two builds, which take turns at the benchmark's cases without the baselines.

Each has its own daemon and libfftd, under the programs of the new one. Prints a Markdown table of
the rows that both can run. Exits with 1 if the new build fails a case, or no row can be compared.
"""

import argparse
import signal
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from cases import CASES
from run import add_case_arguments, chosen_cases, run_case
from runner.arguments import positive
from runner.bench import Bench
from runner.report import describe_hardware, figure

# These time something other than a daemon and its libfftd: the link, a module, or Python.
UNFIT = (
    "link",
    "kernels",
    "load-stages",
    "peers",
    "python-rfft2",
    "python-welch",
    "python-loops",
    "launcher",
)

Figures = dict[tuple[str, str], list[float]]  # for each work and unit, a figure from each round


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    fit = [name for name in CASES if name not in UNFIT]
    add("old", type=Path, help="a build or install tree")
    add("new", type=Path, help="a tree built with -DFFTD_TESTS=ON")
    add_case_arguments(parser, fit)
    add("--rounds", type=positive, default=5, help="turns that each build gets; default: 5")
    arguments = parser.parse_args()
    arguments.only = chosen_cases(arguments, fit)
    for tree in (arguments.old, arguments.new):
        if not (tree / "bin/fftd").exists():
            parser.error(f"there is no bin/fftd in {tree}")
    if unfit := [name for name in arguments.only if name in UNFIT]:
        parser.error(f"--only: '{unfit[0]}' does not time the daemon and libfftd alone")
    return arguments


def take_turns(old: Bench, new: Bench, case: str, rounds: int) -> tuple[Figures, Figures, bool]:
    """Also tells whether the new build failed. The old one may just lack a feature."""
    before: Figures = defaultdict(list)
    after: Figures = defaultdict(list)
    sides = [(old, before), (new, after)]
    has_failed = False
    for _ in range(rounds):
        for bench, figures in sides:
            print("new" if bench is new else "old", end=" ", file=sys.stderr)
            rows, record = run_case(bench, case)
            has_failed |= bench is new and bool(record.errors)
            # A figure has a row for each of its baselines.
            for key, measured in {(row.work, row.unit): row.measured for row in rows}.items():
                figures[key].append(measured)
        sides.reverse()  # so that a machine that drifts favours neither
    return before, after, has_failed


def compare(unit: str, before: list[float], after: list[float]) -> tuple[str, ...]:
    """More is better for a rate, and less for anything else."""
    pairs = zip(*((after, before) if unit.endswith("/s") else (before, after)), strict=True)
    gains = [over / under for over, under in pairs if under > 0]
    medians = figure(median(before), unit), figure(median(after), unit)
    if not gains:
        return *medians, "", ""
    return *medians, f"{median(gains):.2f}x", f"{min(gains):.2f}x to {max(gains):.2f}x"


def main() -> int:
    arguments = read_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    backend, quick, tree = arguments.backend, arguments.quick, arguments.new.resolve()
    new = Bench(
        tree, backend, quick, 1, arguments.timeout, [], arguments.short, has_baselines=False
    )
    old = replace(new, prefix=arguments.old.resolve(), programs_prefix=tree)
    print(f"Hardware: {describe_hardware(backend)}. Backend: {backend}.")
    print(f"Medians of {arguments.rounds} rounds. Above 1x, the new build is better.\n")
    print("| Work | Old | New | Ratio | Spread |\n| --- | --: | --: | --: | --: |")
    has_failed = has_rows = False
    for case in arguments.only:
        before, after, has_case_failed = take_turns(old, new, case, arguments.rounds)
        has_failed |= has_case_failed
        for work, unit in after | before:
            figures = before[work, unit], after[work, unit]
            if all(len(each) == arguments.rounds for each in figures):
                print(f"| {' | '.join((work, *compare(unit, *figures)))} |", flush=True)
                has_rows = True
            else:
                print(f"not compared: {work}", file=sys.stderr)
    return 1 if has_failed or not has_rows else 0


if __name__ == "__main__":
    sys.exit(main())
