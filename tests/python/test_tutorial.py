"""The tutorial's programs and commands work as printed."""

import os
import re
import shlex
import shutil
import sys

import numpy as np
import pytest

from harness import manual, tree

PAGE = "docs/tutorial.md"
OUTPUTS = manual.blocks(PAGE, "text")
PROGRAMS = {
    re.match(r"\S+ (\w+\.\w+)", block)[1]: block
    for block in manual.blocks(PAGE, "c") + manual.blocks(PAGE, "python")
}
EXAMPLES = [name.removesuffix(".c") for name, code in PROGRAMS.items() if "<fftd.h>" in code]


@pytest.mark.backends("cpu")
@pytest.mark.skipif(not all(map(shutil.which, ("cc", "pkg-config"))), reason="needs a compiler")
def test_the_commands_print_what_the_page_shows(served, tmp_path):
    prefix = tree.PREFIX
    if (prefix / "CMakeCache.txt").exists():
        prefix = tmp_path / "installed"
        tree.run("cmake", "--install", tree.PREFIX, "--prefix", prefix)
    libraries = next(prefix.glob("lib*/**/libfftd.so")).parent
    env = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
        "LD_LIBRARY_PATH": str(libraries),
    }
    part = (tree.SOURCE / PAGE, "Whichever way", "## Where to go next")
    script = tree.run(sys.executable, tree.SOURCE / "tests/system/page_script.py", *part).stdout
    python = f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\n'
    (tmp_path / "follow.sh").write_text(python + script)

    done = tree.run("bash", "follow.sh", cwd=tmp_path, env=env)
    assert [output for output in OUTPUTS if output not in done.stdout] == []
    assert done.stderr.count("FFTD_OFFLOAD is always") == 2, "the daemon served both unchanged ones"


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_c_programs_are_the_examples(daemon, name):
    assert PROGRAMS[f"{name}.c"] == manual.text(f"client/examples/{name}.c")
    (program,) = tree.programs(f"example_{name}")
    assert tree.run(program, env=daemon.client_env).stdout in OUTPUTS


def test_numpy_alone_gives_the_droplet_s_radius():
    y, x = np.ogrid[-64:64, -64:64]
    field = np.where(np.hypot(y, x) < 40, 1.0, -1.0)
    squares = (2 * np.pi * np.fft.fftfreq(128)) ** 2
    decay = np.exp(-np.add.outer(squares, squares) / 2)
    for _ in range(500):
        field = np.fft.ifft2(decay * np.fft.fft2(field)).real
        field += field * (1 - field * field) / 2
    assert OUTPUTS[-1].endswith(f" {np.sqrt((field + 1).sum() / 2 / np.pi):.1f}\n")
