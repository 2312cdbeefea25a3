"""`python -m fftd`: the calls that it serves, and all that it must leave as it is."""

import importlib.util
import json
import os
import signal
from pathlib import Path

import pytest
from offloading import launch, python, reported

FORCED = "daemon: FFTD_OFFLOAD is always"
SMALL = "CPU: too small to send"
on_cpu = pytest.mark.backends("cpu")


def completed(client):
    return client.status()["jobs"]["completed"]


def test_random_calls_agree_with_the_libraries(served, backend):
    script = Path(__file__).with_name("launched_calls.py")
    rounds = 25 if backend == "cpu" else 4
    before = completed(served)
    done = python("-m", "fftd", script, str(rounds), FFTD_OFFLOAD="always")
    assert done.returncode == 0, done.stderr
    fates = json.loads(done.stdout)
    assert completed(served) - before >= fates["served"] > 30 * rounds
    assert min(fates[fate] for fate in ("raised", "warned", "left")) > 0
    assert backend != "cpu" or all(fates.values()), fates


def test_each_signal_call_is_one_job(served, tmp_path):
    code = """
        import numpy as np
        from scipy.signal import *

        x = np.random.default_rng(0).normal(size=4096)
        welch(x), spectrogram(x), stft(x)
        fftconvolve(x, x), convolve(x, x), correlate(x, x)
        csd(x, x[::-1]), coherence(x, x[::-1]), istft(stft(x)[2]), oaconvolve(x, x[:99])
        hilbert(x), upfirdn(x[:99], x, 3, 2), resample_poly(x, 3, 2)
        fftconvolve(x.reshape(4, -1), x[:64].reshape(4, -1), axes=1)
        blurred = convolve(x.reshape(64, 64), np.ones((16, 16)), mode="same")
        assert blurred.flags.owndata
        blurred.resize(3)
    """
    before = completed(served)
    assert reported(launch(tmp_path, code)) == {FORCED: 16}
    assert completed(served) - before == 16


@on_cpu
def test_what_an_fft_would_change_is_left_to_scipy(served, tmp_path):
    code = """
        import numpy as np
        from scipy.signal import *

        x = np.random.default_rng(0).normal(size=4096)
        counts = np.arange(4096) % 7 + 1
        assert (upfirdn(np.ones(9), counts) == np.convolve(np.ones(9), counts)).all()
        assert not upfirdn(x[:2], x, 3)[2::3].any()
        tone = np.cos(np.pi / 4 * np.arange(4096)) + 1e-13 * x
        coherence(tone, tone[::-1])
        x[1000:2000] = 0
        assert not resample_poly(x, 3, 2)[1600:2900].any()
    """
    assert FORCED not in reported(launch(tmp_path, code))


INSPECTION = """
import sys
print(sys.argv, sys.path, __name__, sorted(globals()), __spec__ and __spec__.name, sys.flags)
print(sys.warnoptions, getattr(sys.modules.get("sitecustomize"), "__file__", None))
print([name for name in ("numpy", "scipy") if name in sys.modules], input())
import numpy.fft
print("scipy" in sys.modules, type(numpy.fft.__loader__), type(numpy.fft.__spec__.loader))
numpy.fft.fft(numpy.ones(4))
sys.exit(7)
"""


@on_cpu
@pytest.mark.parametrize(
    ("start", "words"),
    [
        (["-m", "fftd"], ["folder/script.py", "-h", ""]),
        (["-W", "error", "-Bm", "fftd"], ["-m", "folder.script", "-m", "fftd"]),
        (["-Omfftd"], ["-c", INSPECTION, "fftd"]),
    ],
    ids=["script", "module", "code"],
)
def test_the_program_starts_and_ends_as_usual(served, tmp_path, start, words):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/script.py").write_text(INSPECTION)
    options = {"-m": [], "-W": ["-W", "error", "-B"], "-Omfftd": ["-O"]}[start[0]]
    plain = python(*options, *words, cwd=tmp_path, stdin="typed")
    before = completed(served)
    launched = python(*start, *words, cwd=tmp_path, stdin="typed", FFTD_OFFLOAD="always")
    assert (launched.returncode, launched.stdout, launched.stderr) == (7, plain.stdout, "")
    assert "[] typed\nFalse" in plain.stdout
    assert completed(served) == before + 1


def test_starting_does_not_import_numpy():
    done = python("-X", "importtime", "-m", "fftd", "-c", "pass")
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "fftd._core" in imported
    assert "numpy" not in imported


def test_a_signal_ends_it_as_usual():
    done = python("-m", "fftd", "-c", "import os; os.kill(os.getpid(), 15)")
    assert done.returncode == -signal.SIGTERM


def test_another_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customized'); mark = 1")
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    code = "import sitecustomize; print(sitecustomize.mark)"
    done = python("-m", "fftd", "-c", code, PYTHONPATH=path)
    # Once for the launcher, and once for the program.
    assert (done.stdout.split()[-2:], done.stderr) == (["customized", "1"], "")


@on_cpu
def test_the_package_need_not_be_on_the_programs_path(served, tmp_path):
    (tmp_path / "script.py").write_text("import numpy; numpy.fft.fft([1, 2])")
    root, *others = os.environ["PYTHONPATH"].split(os.pathsep)
    variables = {
        "PYTHONPATH": os.pathsep.join(others),
        "FFTD_OFFLOAD": "always",
        "FFTD_REPORT": "1",
    }
    done = python("-m", "fftd", tmp_path / "script.py", cwd=root, **variables)
    assert reported(done) == {FORCED: 1}


def test_bad_use_is_refused():
    for words, variables, cause in [
        (["-m", "fftd"], {}, "usage"),
        (["-m", "fftd", "-I", "-c", "1"], {}, "-I"),
        (["-m", "fftd", "-c", "1"], {"FFTD_OFFLOAD": "often"}, 'FFTD_OFFLOAD: "often"'),
        (["-m", "fftd", "absent.py"], {}, "absent.py"),
    ]:
        done = python(*words, **variables)
        assert done.returncode == 2
        assert cause in done.stderr


@on_cpu
def test_the_functions_look_and_fail_as_usual(served, tmp_path):
    (tmp_path / "script.py").write_text("""
import inspect, pickle, traceback
import numpy as np, scipy.fft, scipy.signal

for function in np.fft.rfft, np.fft.fftn, scipy.fft.dct, scipy.signal.welch, scipy.signal.convolve:
    assert pickle.loads(pickle.dumps(function)) is function
    assert b"fftd" not in pickle.dumps(function)
    print(function.__module__, function.__name__, inspect.signature(function), function.__doc__)

class Duck:
    def __array_function__(self, function, *rest):
        return function is np.fft.fft

class Backend:
    __ua_domain__ = "numpy.scipy.fft"
    __ua_function__ = staticmethod(lambda method, *rest: {scipy.fft.fft: "its own"}[method])

x = np.ones(64)
print(np.fft.fft(Duck()))
scipy.signal.welch(x)
scipy.signal.convolve(x * np.nan, x, method="fft")
for call in (lambda: scipy.fft.fft(x, norm="odd"), lambda: scipy.signal.stft(x, nfft=1, nperseg=8)):
    try:
        call()
    except ValueError:
        traceback.print_exc()
with scipy.fft.set_backend(Backend):
    print(scipy.fft.fft(x))
np.fft.fft(x, axis=3)
""")
    plain = python(tmp_path / "script.py")
    assert "its own" in plain.stdout
    assert "script.py:21: RuntimeWarning" in plain.stderr
    for mode in ("auto", "always"):
        done = python("-m", "fftd", tmp_path / "script.py", FFTD_OFFLOAD=mode)
        assert (done.returncode, done.stdout, done.stderr) == (1, plain.stdout, plain.stderr)


WORKERS = """
    import multiprocessing, sys

    def work(function=None):
        from numpy.fft import fft
        import scipy.fft
        return fft([1.0] * 8)[0] + scipy.fft.rfft([2.0] * 8)[0] + function([3.0] * 8)[0]

    if __name__ == "__main__":
        from numpy.fft import rfft

        kept = rfft([1.0] * 8)
        if sys.argv[1] == "joblib":
            import joblib
            results = joblib.Parallel(2)(joblib.delayed(work)(rfft) for _ in range(2))
        else:
            pool = multiprocessing.get_context(sys.argv[1]).Pool(1)
            results = pool.map(work, [rfft] * 2)
            pool.close()
            pool.join()
        assert results == [48, 48] and kept[0] == 8
"""


@on_cpu
@pytest.mark.parametrize("kind", ["fork", "spawn", "forkserver", "joblib"])
def test_workers_are_served(served, tmp_path, kind):
    if kind == "joblib" and not importlib.util.find_spec("joblib"):
        pytest.skip("joblib is not installed")
    before = completed(served)
    assert reported(launch(tmp_path, WORKERS, kind)) == {FORCED: 7}
    assert completed(served) - before == 7


@on_cpu
@pytest.mark.parametrize("mode", ["auto", "never"])
def test_small_calls_stay_and_connect_to_nothing(tmp_path, mode):
    code = """
        import sys, numpy as np

        for size in [256] * 100 + [10_000]:
            np.fft.rfft(np.ones(size))
        assert "fftd._client" not in sys.modules
    """
    done = launch(tmp_path, code, FFTD_OFFLOAD=mode, FFTD_ADDRESS=str(tmp_path / "absent"))
    assert reported(done) == {SMALL if mode == "auto" else "CPU: FFTD_OFFLOAD is never": 101}


UNTIL = """
    import os, sys, time, numpy as np
    from fftd import _core

    x = np.random.default_rng(0).normal(size=(16, 4096))
    expected = np.fft.fft.__wrapped__(x.astype(np.longdouble))

    def transform_until(reason):
        deadline, before = time.monotonic() + 100, _core.offload_counted(reason)
        while _core.offload_counted(reason) == before:
            assert np.allclose(np.fft.fft(x), expected)
            assert time.monotonic() < deadline
"""


def test_auto_answers_on_the_cpu_until_the_plan_is_ready(served, tmp_path):
    code = UNTIL + "    transform_until(_core.OFFLOAD_DAEMON_TRIAL)"
    counts = reported(launch(tmp_path, code, FFTD_OFFLOAD="auto"))
    assert counts["CPU: the daemon's plan was not ready"] >= 1
    assert counts["daemon: to measure it"] == 1


@on_cpu
@pytest.mark.parametrize("mode", ["auto", "always"])
def test_without_a_daemon_the_cpu_answers_after_one_warning(tmp_path, mode):
    code = UNTIL + "    for _ in range(5): transform_until(_core.OFFLOAD_NO_DAEMON)"
    address = str(tmp_path / "absent")
    done = launch(tmp_path, code, FFTD_OFFLOAD=mode, FFTD_ADDRESS=address, FFTD_REPORT="0")
    (warning,) = done.stderr.splitlines()
    assert "warning" in warning
    assert address in warning


@on_cpu
def test_a_daemon_that_dies_changes_no_result(start_daemon, tmp_path):
    daemon = start_daemon()
    code = f"""{UNTIL}
    transform_until(_core.OFFLOAD_FORCED)
    os.kill(int(sys.argv[1]), 15)
    for _ in range(5):
        transform_until(_core.OFFLOAD_NO_DAEMON)
    """
    done = launch(tmp_path, code, str(daemon.pid), FFTD_ADDRESS=str(daemon.socket))
    assert done.stderr.count("warning") == 1


@on_cpu
def test_a_refused_job_goes_to_the_cpu(shared_daemon, tmp_path):
    daemon = shared_daemon("--max-pinned-bytes-per-user", "256K", "--max-inline-bytes", "64K")
    code = UNTIL + "    transform_until(_core.OFFLOAD_REFUSED)"
    done = launch(tmp_path, code, FFTD_ADDRESS=str(daemon.socket))
    assert reported(done) == {"CPU: the daemon refused the job": 1}
