#!/usr/bin/env python3
"""Checks that the product's folders include only what layers.txt allows, and that no object file is
in a circle of calls. Usage: .ci/layers.py BUILD_FOLDER"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PRODUCT = ("client", "config", "daemon", "gpu", "protocol")
EVERYWHERE = {"protocol/common"}


def read_rules() -> dict[str, set[str]]:
    lines = (line.partition("#")[0] for line in (ROOT / ".ci/layers.txt").read_text().splitlines())
    pairs = (line.split(":") for line in lines if line.strip())
    return {folder: set(allowed.split()) for folder, allowed in pairs}


def circles(graph: dict[str, set[str]], what: str) -> Iterator[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield f"a circle of {what}: {' -> '.join(reversed(error.args[1]))}"


def folder_of(path: str) -> str:
    return str(Path(path).parent) if Path(path).suffix else path


def check_includes() -> Iterator[str]:
    rules = read_rules()
    graph = {folder: {folder_of(name) for name in allowed} for folder, allowed in rules.items()}
    yield from circles(graph, "allowed includes")
    for path in sorted(path for top in PRODUCT for path in (ROOT / top).rglob("*.[ch]*")):
        if path.suffix not in (".c", ".h", ".cu", ".cuh"):
            continue
        name = str(path.relative_to(ROOT))
        allowed = rules.get(folder_of(name), set()) | EVERYWHERE | {folder_of(name)}
        for header in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
            if not {header, folder_of(header)} & allowed:
                yield f"{name} may not include {header}"


def check_calls(build: Path) -> Iterator[str]:
    definers: dict[str, set[str]] = {}
    uses: dict[str, set[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if not any(source.is_relative_to(ROOT / top) for top in PRODUCT):
            continue
        name = str(source.relative_to(ROOT))
        output = re.findall(r" -o (\S+)", entry["command"])[0]
        command = ["nm", "--extern-only", "--format=posix", output]
        for line in subprocess.check_output(
            command, cwd=entry["directory"], text=True
        ).splitlines():
            symbol, kind = line.split()[:2]
            if kind == "U":
                uses.setdefault(name, set()).add(symbol)
            else:
                definers.setdefault(symbol, set()).add(name)
    graph = {name: callees(name, symbols, definers) for name, symbols in uses.items()}
    yield from circles(graph, "calls")


def callees(name: str, symbols: set[str], definers: dict[str, set[str]]) -> set[str]:
    """Where separate programs define one symbol, the nearest definition is meant."""

    def nearness(other: str) -> int:
        return len(set(Path(name).parents) & set(Path(other).parents))

    return {max(definers[symbol], key=nearness) for symbol in symbols & definers.keys()} - {name}


def main() -> int:
    problems = [*check_includes(), *check_calls(Path(sys.argv[1]))]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
