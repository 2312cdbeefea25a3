#!/usr/bin/env python3
"""Soaks a private daemon with checked jobs. See docs/reliability.md."""

import argparse
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(TESTS), str(TESTS / "bench")]

from runner.arguments import positive  # noqa: E402
from runner.process import BenchError  # noqa: E402

from soak import modes  # noqa: E402


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="a build or install tree")
    parser.add_argument("--backend", required=True, help="cpu, cuda, or a module's path")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--jobs", type=positive, help="soak until so many jobs are checked")
    mode.add_argument("--seconds", type=positive, help="soak for so long")
    mode.add_argument("--kills", type=positive, help="soak until the daemon was killed so often")
    mode.add_argument(
        "--growth",
        type=positive,
        metavar="JOBS",
        help="time so many jobs a client, then with ten times the job size and the clients",
    )
    mode.add_argument("--huge", choices=modes.HUGE_KINDS, help="run one job of --elements")
    parser.add_argument("--clients", type=positive, default=64, help="processes; default 64")
    parser.add_argument("--large", action="store_true", help="some clients send large jobs too")
    parser.add_argument(
        "--life-ms", type=positive, default=3000, help="between --kills; default 3000"
    )
    parser.add_argument(
        "--elements", type=positive, default=modes.HUGE_ELEMENTS, help="default 1.025 * 2^31"
    )
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument("flags", nargs="*", help="after --, more flags for fftd")
    return parser.parse_args()


def main() -> int:
    arguments = read_arguments()
    target = modes.Target(arguments.prefix.resolve(), arguments.backend, arguments.flags)
    load = modes.Load(arguments.clients, arguments.seed, has_large=arguments.large)
    try:
        if arguments.huge:
            modes.huge(target, arguments.huge, arguments.elements)
        elif arguments.kills:
            modes.kills(target, load, arguments.kills, arguments.life_ms)
        elif arguments.growth:
            modes.growth(target, load, arguments.growth)
        else:
            modes.soak(target, load, arguments.jobs, arguments.seconds)
    except (BenchError, OSError) as error:
        print(f"FAILED: {error}", file=sys.stderr)
        return 1
    print("passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
