"""The names that users write down: flags, config keys, metrics, and those of the Python package."""

import importlib
import inspect
import re

from harness import tree
from harness.remote import http_get

MODULES = ["fftd", "fftd.fft", "fftd.signal", "fftd.dask"]


def flags_of(program, *command):
    text = tree.run(tree.PREFIX / "bin" / program, *command, "--help").stdout
    flags = re.findall(r"^ +(--[\w-]+)(?:.* Or (-\w)\.)?", text, re.MULTILINE)
    return {" ".join([program, *command, flag]) for pair in flags for flag in pair if flag}


def of_commands():
    usage = tree.run(tree.PREFIX / "bin/fftctl", "--help").stdout
    commands = re.findall(r"^  ([a-z]+) ", usage, re.MULTILINE)
    settings = tree.run(tree.PREFIX / "bin/fftd", "--config=/dev/null", "--check-config").stdout
    keys = {f"key {key}" for key in re.findall(r"^(\w+) =", settings, re.MULTILINE)}
    return keys.union(flags_of("fftd"), *(flags_of("fftctl", each) for each in commands))


def of_metrics(daemon):
    return set(re.findall(r"^# TYPE (.*)", http_get(daemon, "/metrics")[1], re.MULTILINE))


def of_object(name, value):
    yield name
    is_class = inspect.isclass(value)
    if is_class:
        for member in vars(value):
            if not member.startswith("_"):
                yield from of_object(f"{name}.{member}", getattr(value, member))
    if is_class or inspect.isfunction(value):
        for place, each in enumerate(inspect.signature(value).parameters.values()):
            where = "keyword" if each.kind >= each.KEYWORD_ONLY else f"place {place}"
            is_plain = isinstance(each.default, str | int | float | tuple | None)
            default = f" = {each.default!r}" if is_plain else ""
            yield f"{name}({each.name}) {where}{default}"


def of_python():
    modules = map(importlib.import_module, MODULES)
    members = [(module, name) for module in modules for name in module.__all__]
    return {
        line
        for module, name in members
        for line in of_object(f"{module.__name__}.{name}", getattr(module, name))
    }
