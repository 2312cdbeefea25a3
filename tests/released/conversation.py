"""Recorded conversations: a JSON line for each request, with the reply that a release gave."""

import base64
import json

import numpy as np

from harness.memory import Memory
from harness.reference import DTYPES
from harness.wire import frame

# Of these only the type is promised.
UNSTEADY = {"version", "backend", "message", "features", "limits", "timing", "hop", "span"}
# How a reply is cut into frames is the daemon's choice.
FRAMING = {"bytes", "more", "consumed", "ready"}


def encode(data):
    return base64.b64encode(bytes(data)).decode()


class Speaker:
    """Sends a line's request, then its `notices`. `memory` fills a new shared buffer."""

    def __init__(self, client):
        self.client, self.memory = client, None

    def say(self, line):
        descriptors = []
        if "memory" in line:
            content = np.frombuffer(base64.b64decode(line["memory"]), np.uint8)
            self.memory = Memory(content.size)
            self.memory.bytes[:] = content
            descriptors.append(self.memory.descriptor)
        samples = base64.b64decode(line.get("samples", ""))
        request = self.client.submit(samples=samples, descriptors=descriptors, **line["request"])
        for notice in line.get("notices", ()):
            self.client.send(frame(notice))
        reply = self.client.wait(request)
        heard = {"reply": {key: reply[key] for key in sorted(reply.keys.keys() - FRAMING)}}
        if reply.samples:
            heard["result"] = encode(reply.samples)
        if "output" in line["request"]:
            heard["memory_after"] = encode(self.memory.bytes)
        return heard


def assert_keeps(now, then, path, exactly):
    """A reply may gain keys, but not lose or change any."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{path}.{key} is gone"
            assert_keeps(now[key], value, f"{path}.{key}", exactly and key not in UNSTEADY)
    elif exactly:
        assert now == then, path
    else:
        assert type(now) is type(then), path
        if isinstance(then, list) and then:
            assert_keeps(now[0], then[0], f"{path}[0]", exactly)


def assert_same_samples(now, then, dtype):
    now, then = (np.frombuffer(base64.b64decode(text), dtype) for text in (now, then))
    np.testing.assert_allclose(now, then, rtol=0, atol=2e-5 * np.nanmax(abs(then)))


def replay(client, path):
    speaker = Speaker(client)
    for line in map(json.loads, path.read_text().splitlines()):
        heard, request = speaker.say(line), line["request"]
        name = f"{path.stem}, request {request['id']}: reply"
        assert_keeps(heard["reply"], line["reply"], name, request["op"] != "status")
        assert ("error" in heard["reply"]) == ("error" in line["reply"]), heard["reply"]
        if "result" in line:
            assert_same_samples(heard["result"], line["result"], DTYPES[line["reply"]["dtype"]])
        if "memory_after" in line:
            assert_same_samples(heard["memory_after"], line["memory_after"], np.float32)
