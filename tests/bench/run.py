#!/usr/bin/env python3
"""Measures fftd on private daemons, beside limits and baselines from the same run.

Prints a Markdown table. Exits with 1 if a case fails or a result is wrong, but not for a missed
target. Flags after `--` go to every daemon.
"""

import argparse
import json
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from cases import CASES, SHORT_CASES, receiver
from runner.arguments import positive
from runner.bench import Bench, Record
from runner.process import BenchError
from runner.report import Report, describe_hardware
from runner.row import Row


def case_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in CASES:
            raise argparse.ArgumentTypeError(f"no case '{name}'; there are {', '.join(CASES)}")
    return list(dict.fromkeys(names))


def add_case_arguments(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    """What to run, here and in compare.py."""
    add = parser.add_argument
    add("--backend", choices=("cuda", "cpu"), default="cuda", help="default: cuda")
    add("--only", type=case_names, help=f"some of {','.join(names)}")
    add("--short", action="store_true", help=f"only the main rows of {','.join(SHORT_CASES)}")
    add("--quick", action="store_true", help="small sizes, to try the benchmark itself")
    add("--timeout", type=positive, default=60, help="seconds for each program; default: 60")


def chosen_cases(arguments: argparse.Namespace, names: Sequence[str]) -> Sequence[str]:
    return arguments.only or (SHORT_CASES if arguments.short else names)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--prefix", type=Path, required=True, help="a tree built with -DFFTD_TESTS=ON")
    add_case_arguments(parser, list(CASES))
    add("--no-baselines", action="store_true", help="leave out the C programs' rivals and limits")
    add("--work", action="append", choices=receiver.WORKS, help="only this of the case receiver")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    add("--seed", type=positive, default=1, help="of the random data; default: 1")
    add("daemon_flags", nargs="*", metavar="DAEMON_FLAG")
    arguments = parser.parse_args()
    if not (arguments.prefix / "bin/fftd").exists():
        parser.error(f"--prefix: there is no bin/fftd in {arguments.prefix}")
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        parser.error(f"--json: {arguments.json} is not a file in an existing folder")
    return arguments


def run_case(bench: Bench, name: str) -> tuple[list[Row], Record]:
    """A failure is recorded, and keeps the rows that came before it."""
    rows: list[Row] = []
    bench.record = record = Record()
    start = time.monotonic()
    try:
        for row in CASES[name](bench):
            rows.append(row)
    except (BenchError, OSError) as error:
        record.errors.append(str(error))
    except Exception:
        record.errors.append(traceback.format_exc())
    record.seconds = time.monotonic() - start
    print(f"{name}: {record.seconds:.1f} s", file=sys.stderr)
    for cause in record.errors:
        print(f"{name} failed: {cause}", file=sys.stderr)
    return rows, record


def save(report: Report, path: Path | None) -> None:
    if path:
        path.write_text(json.dumps(report.as_json(), indent=1) + "\n")


def main() -> int:
    arguments = read_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    backend, quick, seed = arguments.backend, arguments.quick, arguments.seed
    flags = arguments.daemon_flags
    bench = Bench(arguments.prefix.resolve(), backend, quick, seed, arguments.timeout, flags)
    bench.short, bench.has_baselines = arguments.short, not arguments.no_baselines
    bench.works = arguments.work or ()
    report = Report(describe_hardware(backend), backend, quick, seed, flags)
    try:
        for name in chosen_cases(arguments, list(CASES)):
            report.cases[name] = run_case(bench, name)
            save(report, arguments.json)
    except KeyboardInterrupt:
        print("interrupted: reporting the cases that finished", file=sys.stderr)
        return 1
    finally:
        print(report.as_markdown())
        save(report, arguments.json)
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
