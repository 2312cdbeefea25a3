"""The ctypes declarations against fftd.h."""

import ctypes
import re
import shutil

import pytest

from fftd import _native, _spec
from harness import tree

INCLUDE = tree.SOURCE / "client/include"
HEADER = re.sub(r"/\*.*?\*/", "", (INCLUDE / "fftd.h").read_text(), flags=re.S)
STRUCTS = dict(re.findall(r"^struct fftd_(\w+) \{(.*?)\};", HEADER, re.S | re.M))
CONSTANTS = {
    name: int(value) for name, value in re.findall(r"\bFFTD_(\w+)(?: =)? \(?(-?\d+)", HEADER)
}
SCALARS = {
    "void": None,
    "int": ctypes.c_int,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
}


def mirror(name):
    return getattr(_native, name.title().replace("_", ""))


def ctype(declared):
    base = re.sub(r"const|struct|\*", "", declared).strip()
    if "**" in declared:
        return ctypes.POINTER(ctypes.c_void_p)
    if "*" not in declared:
        return SCALARS[base]
    if "struct" in declared:
        return ctypes.POINTER(mirror(base.removeprefix("fftd_")))
    if base == "char":
        return ctypes.c_char_p
    return ctypes.POINTER(SCALARS[base]) if SCALARS.get(base) else ctypes.c_void_p


def members(body):
    for declaration in body.split(";")[:-1]:
        declared, names = re.fullmatch(
            r"\s*((?:const )?(?:struct )?\w+ \**)(.*)", declaration
        ).groups()
        for name, size in re.findall(r"(\w+)(?:\[(.*?)\])?", names):
            terms = [term.removeprefix("FFTD_") for term in size.split(" + ") if term]
            count = sum(CONSTANTS.get(term) or int(term) for term in terms)
            yield name, ctype(declared) * count if count else ctype(declared)


def test_structs():
    assert {"spec", "job", "outcome"} < STRUCTS.keys()
    for name, body in STRUCTS.items():
        assert list(mirror(name)._fields_) == list(members(body)), name


def test_functions():
    for name, signature in _native.FUNCTIONS.items():
        result, parameters = re.search(
            rf"^([\w ]+ \*?){name}\((.*?)\);", HEADER, re.S | re.M
        ).groups()
        declared = [] if parameters == "void" else parameters.split(",")
        wanted = [ctype(result), *(ctype(re.sub(r"\w+$", "", each)) for each in declared)]
        assert list(signature) == wanted, name


def test_constants():
    ours = {name: value for name, value in vars(_native).items() if type(value) is int}
    ours |= {name.upper(): value for name, value in _native.DTYPES.items()}
    ours |= {f"PRIORITY_{name.upper()}": value for name, value in _native.PRIORITIES.items()}
    ours |= {f"REDUCE_{name.upper()}": value for name, value in _native.REDUCTIONS.items()}
    assert ours == {name: CONSTANTS[name] for name in ours}
    dtypes = re.search(r"enum fftd_dtype \{(.*?)\}", HEADER, re.S)[1]
    assert dtypes.count("=") == len(_native.DTYPES)


def test_each_member_of_the_spec_has_a_key():
    derived = {"size", "transform", "dtype", "rank", "shape", "axis_count", "filter_rank"}
    derived |= {"level_count", "filter", "weights", "tuning"}
    named = {name for name, _ in members(STRUCTS["spec"])} - derived
    assert named == _spec.KEYS.keys()


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_the_compiler_agrees_on_offsets():
    lines = ["#include <fftd.h>"]
    for name in STRUCTS:
        struct, ours = f"struct fftd_{name}", mirror(name)
        facts = [f"sizeof({struct}) == {ctypes.sizeof(ours)}"]
        facts += [f"offsetof({struct}, {m}) == {getattr(ours, m).offset}" for m, _ in ours._fields_]
        lines += [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    tree.run("cc", "-fsyntax-only", "-I", INCLUDE, "-xc", "-", input="\n".join(lines))
