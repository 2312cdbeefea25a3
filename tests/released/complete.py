#!/usr/bin/env python3
"""Records the replies to a conversation's lines that have none yet. Usage: SOCKET FILE..."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "integration"))

from conversation import Speaker
from harness.wire import Client

for path in map(Path, sys.argv[2:]):
    with Client(sys.argv[1]) as client:
        speaker = Speaker(client)
        lines = map(json.loads, path.read_text().splitlines())
        completed = [(line, speaker.say(line)) for line in lines]
    lines = [line if "reply" in line else line | heard for line, heard in completed]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
