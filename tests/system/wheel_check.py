"""Run by wheel.sh in the environment where it has installed the wheels."""

import importlib.metadata
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np

import fftd
import fftd_programs

VENV = Path(sys.prefix).resolve()
NVIDIA = ("libcufft.so.12", "libnvrtc.so.13", "libnvJitLink.so.13")


def run(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, timeout=60)


def check_contents(wheels: Path) -> None:
    """FFTW's licence keeps it apart from cuFFT, and the extra must name this very version."""
    for wheel in wheels.glob("fftd*.whl"):
        names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
        has_fftw = any(name.startswith("libfftw3") for name in names)
        assert has_fftw == ("cpu.so" in names) != ("cuda.so" in names), (wheel, names)
        assert not any(name.startswith("libcufft") for name in names), wheel
    assert fftd.__version__ == importlib.metadata.version("fftd")
    wanted = f"fftd-cuda=={fftd.__version__}+cu13"
    assert any(line.startswith(wanted) for line in importlib.metadata.requires("fftd") or [])
    assert Path(fftd.__file__).with_name("py.typed").exists()


def check_libraries() -> None:
    """The wheel brings all that it needs beyond what the barest system has."""
    bare = {"ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libz.so.1"}
    bare |= {"libgcc_s.so.1", "libstdc++.so.6"}  # which NumPy needs too
    prefix = Path(fftd_programs.PREFIX)
    for path in (*prefix.glob("bin/*"), *prefix.glob("lib/*/*.so")):
        found = map(Path, re.findall(r"=> (/\S+)", run("/usr/bin/ldd", path)))
        outside = {each.name for each in found if not each.resolve().is_relative_to(VENV)}
        assert outside <= bare or path.name == "cuda.so", (path, outside - bare)


def check_jobs(backend: str) -> None:
    # No kernel is built in for this length, so on a GPU the compiler helper runs.
    x = np.random.default_rng(1).standard_normal((512, 1009))
    with fftd.private_daemon(backend):
        np.testing.assert_allclose(fftd.run(x, "rfft"), np.fft.rfft(x), atol=1e-9)
        np.testing.assert_allclose(fftd.fft.rfft2(x), np.fft.rfft2(x), atol=1e-9)
        smoothed = fftd.signal.fftconvolve(x[0], x[1, :9])
        np.testing.assert_allclose(smoothed, np.convolve(x[0], x[1, :9]), atol=1e-9)
        status = json.loads(run("fftctl", "status", "--json"))
        assert status["backend"] == backend or backend == "auto"
        assert status["backend"] != "cuda" or status["compiler"]["plans"] > 0, status["compiler"]
        for process in ("self", status["pid"]):
            maps = Path(f"/proc/{process}/maps").read_text()
            ours = re.findall(r"/\S*(?:/libfftd|/libfftw3|/libuv[-.]|/fftd/_core)\S*", maps)
            assert ours
            assert all(Path(path).is_relative_to(VENV) for path in ours), ours
        x[:, :2].astype(np.float32).repeat(16, axis=0).tofile("noise.cf32")
        run("fftctl", "waterfall", "noise.cf32", "--rate", "1M", "-o", "noise.png")
        assert Path("noise.png").read_bytes().startswith(b"\x89PNG")


def loaded_cuda_libraries(log: str) -> set[Path]:
    """By the daemon and its helpers."""
    text = "".join(path.read_text() for path in Path().glob(f"{log}.*"))
    pattern = r"calling init: (\S*/lib(?:cufft|nvrtc|nvJitLink)\S*)"
    return set(map(Path, re.findall(pattern, text)))


def check_cuda() -> None:
    os.environ.update(
        LD_DEBUG="files",
        LD_DEBUG_OUTPUT=os.path.abspath("loader"),
        CUDA_CACHE_PATH=os.path.abspath("empty-jit-cache"),
    )
    # As the compiler helper loads the backend, and as cuFFT loads the rest.
    script = (
        "import ctypes, os, sys; ctypes.CDLL(f'/proc/self/fd/{os.open(sys.argv[1], 0)}');"
        "list(map(ctypes.CDLL, sys.argv[2:]))"
    )
    module = Path(fftd_programs.PREFIX, "lib/fftd/cuda.so")
    environment = fftd_programs.daemon_environment(os.environ)
    subprocess.run([sys.executable, "-c", script, module, *NVIDIA], env=environment, check=True)
    assert {path.name for path in loaded_cuda_libraries("loader")} >= set(NVIDIA)

    os.environ["LD_DEBUG_OUTPUT"] = os.path.abspath("loader.daemon")
    if any(Path("/dev").glob("nvidia[0-9]*")):
        check_jobs("cuda")
        print("the CUDA wheel serves on the GPU")
    else:
        command = ["fftd", "--config=/dev/null", "--backend=cuda", "--socket=socket"]
        subprocess.run(command, timeout=60, check=False)
        print("SKIPPED: jobs on the CUDA backend, which loads but has no GPU here")
    assert NVIDIA[0] in {path.name for path in loaded_cuda_libraries("loader.daemon")}
    for path in loaded_cuda_libraries("loader"):
        assert path.parent.match("nvidia/cu13/lib"), f"{path} is not from NVIDIA's wheels"


os.environ["PATH"] = str(VENV / "bin")
check_contents(Path(sys.argv[1]))
check_libraries()
assert fftd.__version__ in run("fftd", "--version")
preloaded = run("fftctl", "exec", "--", "/bin/cat", "/proc/self/maps")
assert f"{Path(fftd_programs.PREFIX).resolve()}/lib/libfftd-fftw.so" in preloaded
if "--cuda" in sys.argv:
    check_cuda()
    check_jobs("cpu")
else:
    check_jobs("cpu" if any(Path("/dev").glob("nvidia[0-9]*")) else "auto")
print(f"the wheel of fftd {fftd.__version__} works with NumPy {np.__version__}")
