"""The compiled extension."""

import ast
import shutil
import sys
from pathlib import Path

import pytest

import fftd
from fftd import _core
from harness import tree


def test_the_stub_lists_all_of_it():
    stub = ast.parse(Path(fftd.__file__).with_name("_core.pyi").read_text())
    names = {node.target.id for node in stub.body if isinstance(node, ast.AnnAssign)}
    names |= {node.name for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    assert names == {name for name in vars(_core) if not name.startswith("__")}


def test_it_is_found_beside_a_moved_library(tmp_path):
    library = Path(_core.__file__).parents[1] / "libfftd.so.0"
    shutil.copy(library, tmp_path)
    script = "from fftd import _core; print(open('/proc/self/maps').read())"
    by_name = {"FFTD_LIBRARY": "", "LD_LIBRARY_PATH": str(tmp_path)}
    missing = tree.run(sys.executable, "-c", script, env=by_name, check=False)
    assert f"extension is missing: there is no {tmp_path}/fftd/_core" in missing.stderr

    (tmp_path / "fftd").mkdir()
    shutil.copy(_core.__file__, tmp_path / "fftd")
    for env in (by_name, {"FFTD_LIBRARY": str(tmp_path / library.name)}):
        maps = tree.run(sys.executable, "-c", script, env=env).stdout
        assert f"{tmp_path}/fftd/_core" in maps
        assert str(library.parent) not in maps


def test_an_unknown_route_or_reason_is_refused():
    with pytest.raises(ValueError, match="reason"):
        _core.offload_count(_core.OFFLOAD_REASON_COUNT)
    with pytest.raises(ValueError, match="route"):
        _core.offload_record(1, -1, 1)
