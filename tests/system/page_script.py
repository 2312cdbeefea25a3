#!/usr/bin/env python3
"""Prints a bash script that does what a part of the manual tells its reader to do.

A program whose first line is a comment that names a file is saved there, and `sh` blocks are run.
A `text` block is what each program that was saved since the last one must print.
"""

import argparse
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:/\*|#) (\w+\.(?:c|py))\b")


def commands(text: str, without: str | None) -> Iterator[str]:
    blocks = FENCED.findall(text)
    saved = 0
    left_out: list[str] = []
    for index, (kind, body) in enumerate(blocks):
        if named := FILE_NAME.match(body):
            if without and without in body:
                left_out.append(named[1])
            else:
                saved += 1
                yield f"printf %s {shlex.quote(body)} >{named[1]}"
        elif kind == "sh":
            lines = [line for line in body.splitlines() if not set(left_out) & set(line.split())]
            # set -e overlooks a failure on the left of &&.
            checked = "\n".join(f"{line}\n[ $? = 0 ]" for line in lines)
            if index + 1 < len(blocks) and blocks[index + 1][0] == "text":
                expected = shlex.quote(blocks[index + 1][1] * saved)
                yield f"{{\n{checked}\n}} >printed\nprintf %s {expected} | diff - printed"
                yield "cat printed"
                saved = 0
            else:
                yield checked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("start", help="the words at which the part starts")
    parser.add_argument("end", help="the words before which it ends")
    parser.add_argument("--without", help="leaves out the programs that contain this text")
    arguments = parser.parse_args()
    text = arguments.page.read_text()
    start = text.index(arguments.start)
    print("set -e")
    print(*commands(text[start : text.index(arguments.end, start)], arguments.without), sep="\n")


if __name__ == "__main__":
    main()
