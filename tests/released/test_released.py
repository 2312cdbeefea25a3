"""What has been released keeps working. docs/compatibility.md says how to add to the record."""

import platform
import shutil
from pathlib import Path

import pytest

import conversation
import names
from harness import tree

RECORD = Path(__file__).parent / "record"
CONVERSATIONS = sorted(RECORD.glob("*.jsonl"))
LIBRARY = next(tree.PREFIX.glob("lib*/**/libfftd.so.0"))


def assert_recorded(found, file):
    recorded = set((RECORD / file).read_text().splitlines())
    assert sorted(recorded - found) == [], "released, and now gone"
    assert sorted(found - recorded) == [], f"new: add them to {file}"


@pytest.mark.parametrize("path", CONVERSATIONS, ids=[path.stem for path in CONVERSATIONS])
def test_conversation(client, path):
    conversation.replay(client, path)


def test_flags_and_keys():
    assert CONVERSATIONS
    assert_recorded(names.of_commands(), "commands.txt")


@pytest.mark.backends("cpu")
def test_metrics(start_daemon):
    assert_recorded(names.of_metrics(start_daemon("--http", "127.0.0.1:0")), "metrics.txt")


@pytest.mark.skipif(tree.is_sanitized(), reason="Python cannot load a sanitized library")
def test_python_names(monkeypatch):
    pytest.importorskip("dask.array")
    monkeypatch.syspath_prepend(tree.SOURCE / "client/python")
    monkeypatch.setenv("FFTD_LIBRARY", str(LIBRARY))
    assert_recorded(names.of_python(), "python.txt")


@pytest.mark.skipif(not shutil.which("abidiff"), reason="needs abidiff")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the ABI is recorded for x86-64")
@pytest.mark.skipif(tree.is_sanitized(), reason="a sanitizer changes the ABI")
def test_abi():
    headers = ["--headers-dir2", tree.SOURCE / "client/include", "--drop-private-types"]
    tree.run("abidiff", "--fail-no-debug-info", *headers, RECORD / "libfftd.abi", LIBRARY)
