"""The manual gives every key of the wire its true type, and lists every error code."""

import re

import pytest

from harness import manual, tree
from harness.reference import make_spec

pytestmark = pytest.mark.backends("cpu")

# The daemon's complaint about nil tells which type it wanted.
COMPLAINTS = {
    "takes integers of": "uint",
    "must be a list of s": "int",
    "must be a number": "number",
    "must be true or false": "bool",
    "must be a string": "string",
    "must be a map": "map",
}
WRITERS = {"u64": "uint", "u64s": "list of uint", "bool": "bool", "text": "string"}
WRITERS |= {"begin_map": "map", "begin_array": "list of string"}
PYTHON_TYPES = {int: "uint", float: "number", bool: "bool", str: "string"}


def rows(page, heading):
    table = manual.text(page).split(heading)[1].split("\n\n")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def names(cell):
    return re.findall(r"`(\w+)`", cell)


def documented(heading):
    table = rows("docs/protocol.md", f"| Type | Keys of a {heading}")
    return {key: kind.split(",")[0] for kind, keys in table for key in names(keys)}


def in_source(pattern, *paths):
    return re.findall(pattern, "".join((tree.SOURCE / path).read_text() for path in paths))


def wanted_type(daemon, request_with, key, value=None):
    """None if the map that `request_with` fills has no such key."""
    with daemon.connect() as client:
        message = client.call(**request_with({key: value}))["error"]["message"]
    if "unknown key" in message:
        return None
    if message.endswith("must be a list"):
        return "list of " + wanted_type(daemon, request_with, key, [None])
    return next((kind for words, kind in COMPLAINTS.items() if words in message), message)


def test_types_in_requests(daemon):
    steps = {"op": "steps", "sequence": 0, "steps": []}
    expression = {"expression": "a", "device_output": {"array": 1}}
    maps = [
        lambda keys: steps | keys,
        lambda keys: {"op": "run", "input": keys},
        lambda keys: steps | {"steps": [expression | keys]},
        lambda keys: steps | {"steps": [expression | {"operands": [keys]}]},
    ]
    keys = {key.lower() for key in in_source(r"\[KEY_(\w+)\] =", "daemon/wire/decode.c")}
    keys.update(in_source(r'\.key = "(\w+)",', "daemon/wire/decode.c"))
    keys.update(in_source(r'_FIELD\("(\w+)"', "daemon/wire/decode_device.c"))
    types = documented("request")
    assert set(types) == keys
    for key in keys - {"id", "bytes", "more"}:  # nil in these breaks the framing
        assert {wanted_type(daemon, each, key) for each in maps} - {None} == {types[key]}, key


def test_types_in_specs(daemon):
    def in_spec(keys):
        return {"op": "run", "spec": make_spec("fft", "cf32", [4]) | keys}

    (lister,) = tree.programs("list_spec_keys")
    keys = tree.run(lister).stdout.split()
    assert documented("spec") == {key: wanted_type(daemon, in_spec, key) for key in keys}


def test_types_in_replies(client):
    call = r'writer_(\w+)\([^,()]+, "(\w+)"'
    written = in_source(call, "daemon/wire/reply.c", "daemon/wire/rings.c", "protocol/writer.c")
    types = {key: WRITERS[writer] for writer, key in written}
    hello = client.call("hello").keys
    types |= {key: type_of(value) for key, value in (hello | hello["limits"]).items()}
    assert documented("reply") == types | {"limits": "map"}


def type_of(value):
    if isinstance(value, list):
        return "list of " + ("map" if isinstance(value[0], dict) else type_of(value[0]))
    if isinstance(value, dict):
        (kind,) = {type_of(each) for each in value.values()}
        return f"map of {kind}"
    return PYTHON_TYPES[type(value)]


def test_types_in_the_status(client):
    status = {key: value for key, value in client.status().items() if key != "id"}
    for heading, given, absent in [
        ("| Key | Type |", status, set()),
        ("| Key of a client |", status["clients"][0], {"address", "token_line"}),
        ("| Key of a device |", status["devices"][0], {"bus_id", "uuid"}),
    ]:
        table = rows("docs/protocol.md", heading)
        types = {key: kind for keys, kind, _ in table for key in names(keys) if key not in absent}
        assert types == {key: type_of(value) for key, value in given.items()}


def test_error_codes(client):
    on_wire, local = (
        {names(row[0])[0] for row in rows("docs/library.md", heading)}
        for heading in ("| From the daemon or the library |", "| From the library only |")
    )
    assert {code.lower() for code in on_wire} == set(client.status()["errors"])
    (enum,) = in_source(r"enum fftd_error \{([^}]*)\}", "client/include/fftd.h")
    assert on_wire | local == set(re.findall(r"FFTD_(\w+)", enum)) - {"OK"}
