"""An installed tree works wherever it is moved."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import manual, tree

pytestmark = pytest.mark.backends("cpu")
EXAMPLE = tree.SOURCE / "client/examples/one_call.c"
CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(fftd REQUIRED)
add_executable(user "{EXAMPLE}")
target_link_libraries(user fftd::fftd m)
"""


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        pytest.skip(f"needs {', '.join(missing)}")


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    if (tree.PREFIX / "CMakeCache.txt").exists():
        needs("cmake")
        tree.run("cmake", "--install", tree.PREFIX, "--prefix", folder / "installed")
    else:
        shutil.copytree(tree.PREFIX, folder / "installed", symlinks=True)
    return (folder / "installed").rename(folder / "moved")


@pytest.fixture
def library(moved):
    return next(moved.glob("lib*/**/libfftd.so"))


@pytest.fixture
def sanitizer_flags(library):
    """A program must be linked with the same sanitizers as the library."""
    runtimes = {b"libasan": "address", b"libubsan": "undefined", b"libtsan": "thread"}
    content = library.read_bytes()
    return [f"-fsanitize={name}" for runtime, name in runtimes.items() if runtime in content]


@pytest.fixture
def build_user(moved, library, sanitizer_flags, tmp_path):
    """build_user(compiler, *arguments) gives a program built with the flags of pkg-config."""

    def build(compiler, *arguments):
        needs(compiler, "pkg-config")
        search = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
        flags = tree.run("pkg-config", "--cflags", "--libs", "fftd", env=search).stdout
        assert str(moved) in flags
        flags = [*shlex.split(flags), *sanitizer_flags, "-lm", f"-Wl,-rpath,{library.parent}"]
        tree.run(compiler, *arguments, *flags, "-o", tmp_path / "user")
        return tmp_path / "user"

    return build


@pytest.fixture
def daemon(start_daemon, moved):
    return start_daemon(prefix=moved)


def test_the_programs_find_their_parts(daemon, moved):
    assert "cpu" in tree.run(moved / "bin/fftctl", "status", env=daemon.client_env).stdout
    with open(f"/proc/{daemon.pid}/maps") as mappings:
        assert any(str(moved) in line and "cpu.so" in line for line in mappings)


def test_the_manifest_of_an_earlier_install_is_replaced(tmp_path):
    """It may be root's, so writing into it would fail."""
    manifest = tree.PREFIX / "install_manifest.txt"
    if not (tree.PREFIX / "CMakeCache.txt").exists():
        pytest.skip("needs a build tree")
    with manifest.open("a") as earlier:
        tree.run("cmake", "--install", tree.PREFIX, "--prefix", tmp_path)
        assert os.fstat(earlier.fileno()).st_nlink == 0


def test_the_cuda_module_finds_its_toolkit_without_the_loaders_cache(moved):
    needs("readelf")
    module = next(moved.glob("lib*/**/fftd/cuda.so"), None)
    if not module:
        pytest.skip("built without the CUDA backend")
    folders = re.search(r"RUNPATH.*\[(.*)\]", tree.run("readelf", "-d", module).stdout)[1]
    if not (tree.PREFIX / "CMakeCache.txt").exists():
        pytest.skip("the toolkit's folder is known only where the tree was built")
    assert any(list(Path(folder).glob("libcufft.so.*")) for folder in folders.split(":"))


@pytest.mark.parametrize(
    ("versions", "env", "chosen"),
    [
        ({"usual": "13.0", "system": "12.0"}, {}, "usual"),
        ({"usual": "11.8", "system": "12.0"}, {}, "system"),
        ({"usual": "13.0", "loaded": "12.4"}, {"CUDA_HOME": "loaded"}, "loaded"),
        ({"system": "11.5"}, {}, "is of CUDA 11.5, and fftd needs 12.0"),
        ({"usual": "13.0", "named": "11.8"}, {"CUDACXX": "named/bin/nvcc"}, "is of CUDA 11.8"),
    ],
)
def test_the_choice_of_nvcc(tmp_path, versions, env, chosen):
    needs("cmake")
    for name, version in versions.items():
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "bin/nvcc").write_text(f"#!/bin/sh\necho release {version}, V\n")
        (tmp_path / name / "bin/nvcc").chmod(0o755)
    (tmp_path / "choose.cmake").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        f'include("{tree.SOURCE}/packaging/cmake/nvcc.cmake")\n'
        'fftd_choose_nvcc(nvcc why)\nif(nvcc)\nset(why ${nvcc})\nendif()\nmessage("${why}")'
    )
    places = [
        f"-DFFTD_{name.upper()}_NVCC={tmp_path}/{name}/bin/nvcc" for name in ("usual", "system")
    ]
    paths = {key: f"{tmp_path}/{path}" for key, path in ({"PATH": "system/bin"} | env).items()}
    unset = dict.fromkeys(("CUDACXX", "CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"), "")
    command = shutil.which("cmake"), *places, "-P", tmp_path / "choose.cmake"
    answer = tree.run(*command, env=unset | paths).stderr.strip()
    assert (f"{tmp_path}/{chosen}/bin/nvcc" if chosen in versions else chosen) in answer


def test_pkg_config(build_user, daemon):
    tree.run(build_user("cc", EXAMPLE), env=daemon.client_env)


def test_the_cmake_package(daemon, moved, sanitizer_flags, tmp_path):
    needs("cc", "cmake", "make")
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    flags = {"CFLAGS": " ".join(sanitizer_flags)}
    tree.run("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={moved}", env=flags)
    tree.run("cmake", "--build", tmp_path)
    tree.run(tmp_path / "user", env=daemon.client_env)


def test_the_library_needs_only_libc_and_exports_only_its_own_names(library):
    needs("readelf", "nm")
    needed = re.findall(r"NEEDED.*\[([\w-]+)", tree.run("readelf", "-d", library).stdout)
    assert {name for name in needed if not name.startswith("ld-") and "san" not in name} == {"libc"}
    symbols = tree.run("nm", "-D", "--defined-only", library).stdout.splitlines()
    names = [line.split()[-1] for line in symbols]
    assert names
    assert [name for name in names if not name.lower().startswith(("fftd_", "libfftd_"))] == []


@pytest.mark.parametrize(
    ("compiler", "language", "standard"), [("cc", "c", "c99"), ("c++", "c++", "c++11")]
)
def test_the_manuals_examples(build_user, daemon, compiler, language, standard, tmp_path):
    """Each is a whole program in both languages, and fails on a wrong result."""
    examples = manual.blocks("docs/library.md", "c")
    assert examples
    strict = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-x", language]
    for example in examples:
        (tmp_path / "example").write_text(example)
        tree.run(build_user(compiler, *strict, tmp_path / "example"), env=daemon.client_env)
