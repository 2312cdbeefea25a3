"""Each released libfftd, built from the repository's history, works with today's daemon."""

import shutil

import pytest

from harness import tree

RELEASES = ("c4d12d6",)
# These use only what the first release has, and show nothing that was corrected since.
PROGRAMS = ("example_one_call", "example_pipeline", "example_registration", "example_spectrometer")
PROGRAMS += ("test_library_arrays", "test_library_jobs", "test_library_streams")

pytestmark = [
    pytest.mark.backends("cpu", "cuda"),
    pytest.mark.slow,
    pytest.mark.skipif(tree.is_sanitized(), reason="the old library is built without sanitizers"),
]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_library(daemon, release, tmp_path):
    git = ("git", "-C", tree.SOURCE)
    if not (tree.PREFIX / "CMakeCache.txt").exists() or not shutil.which("git"):
        pytest.skip("needs git, and a machine that can build fftd")
    if tree.run(*git, "cat-file", "-e", release, check=False).returncode:
        pytest.skip("needs the repository's history")
    tree.run(*git, "archive", "--output", tmp_path / "source.tar", release)
    tree.run("tar", "-xf", "source.tar", cwd=tmp_path)
    build = tmp_path / "build"
    flags = ("-DFFTD_LIBRARY_ONLY=ON", "-DCMAKE_BUILD_TYPE=Debug")
    tree.run("cmake", "-S", tmp_path, "-B", build, *flags)
    tree.run("cmake", "--build", build)

    env = daemon.client_env | {"LD_LIBRARY_PATH": str(next(build.rglob("libfftd.so.0")).parent)}
    for pattern in PROGRAMS:
        assert tree.programs(pattern)
        for program in tree.programs(pattern):
            assert str(build) in tree.run("ldd", program, env=env).stdout
            tree.run(program, env=env)
