"""The benchmark runs, reports, and notices wrong results. Its speeds are never judged here."""

import importlib.util
import itertools
import json
import re
import shutil
import sys

import numpy as np
import pytest
import scipy.signal

from harness import tree
from harness.spoiler import spoiling_proxy

pytestmark = pytest.mark.backends("cpu")

JOBS = tree.PREFIX / "libexec/fftd/bench_jobs"
ONCE = tree.PREFIX / "libexec/fftd/bench_once"

ROW_COUNTS = {"link": 0, "frames": 2, "rows": 3, "tcp": 4, "malloc": 2, "new-process": 5}
ROW_COUNTS |= {"spectrometer": 1, "overlap": 1, "filter-bank": 1, "frames-db": 1, "stream": 1}
ROW_COUNTS |= {"kernels": 6, "load-stages": 0, "crowd": 9, "small": 2, "beside-bulk": 2}
ROW_COUNTS |= {"lone-chains": 3}
ROW_COUNTS |= {"beside-newcomer": 1, "images": 1, "volumes": 1, "shares": 2, "idle": 2}
ROW_COUNTS |= {"peers": 4, "sweep": 2, "beside-extremes": 18, "transforms": 42, "small-chains": 3}
CAN_PRELOAD = not tree.is_sanitized()
ROW_COUNTS |= {"relion": 2 if CAN_PRELOAD and shutil.which("relion_postprocess") else 0}
ROW_COUNTS |= {"bart": 4 if CAN_PRELOAD and shutil.which("bart") else 0}
PYTHON_ROW_COUNTS = {"python-call": 2, "python-rfft2": 3, "python-welch": 2, "python-loops": 12}
PYTHON_ROW_COUNTS |= {"device-loops": 6, "device-long-loops": 12}
PYTHON_ROW_COUNTS |= {"device-arithmetic": 2, "beside-loop": 1, "receiver": 16}
# Two of the launcher's four programs need what Debian's packages for the tests lack.
PYTHON_ROW_COUNTS["launcher"] = 4 + 2 * bool(importlib.util.find_spec("skimage"))
PYTHON_ROW_COUNTS["launcher"] += 2 * hasattr(scipy.signal, "ShortTimeFFT")


@pytest.fixture
def bench(backend, tmp_path):
    """bench(*flags) gives the ended process and its JSON cases."""

    def run(*flags):
        report = tmp_path / "report.json"
        command = [sys.executable, tree.SOURCE / "tests/bench/run.py", "--prefix", tree.PREFIX]
        command += ["--backend", backend, "--quick", "--json", report, *flags]
        done = tree.run(*command, check=False)
        return done, json.loads(report.read_text())["cases"] if report.exists() else None

    return run


def test_quick_run_reports_every_case(bench):
    done, cases = bench()
    assert done.returncode == 0, done.stderr
    row_counts = {name: len(case["rows"]) for name, case in cases.items()}
    assert row_counts == ROW_COUNTS | {
        name: 0 if tree.is_sanitized() else count for name, count in PYTHON_ROW_COUNTS.items()
    }
    assert cases["link"]["skipped"]
    assert "| link |  |  |  |  | skipped" in done.stdout

    for row in (row for case in cases.values() for row in case["rows"]):
        assert f"| {row['work']} |" in done.stdout
        assert row["result"] == ("not judged" if row["target"] else "")

    # Every job was checked in spots, and every buffer whole after each run and the warm-up.
    (frames,) = cases["frames"]["programs"]
    assert [run["jobs"] for run in frames["runs"]] == [10] * 3
    assert frames["spot_checked"] == cases["frames"]["daemons"][0]["jobs"]["completed"] == 38
    assert frames["checked"] == 4 * 8
    assert [program["checked"] for program in cases["rows"]["programs"]] == [
        4 * 256,
        4 * 256,
        4 * 512,
    ]
    sent = [program.get("checked") or program["run_bytes"] for program in cases["tcp"]["programs"]]
    assert sent == [3 * 256, 8 << 20] + [3 * 64] * 8 + [3 * 256] + [2 << 20] * 4
    assert [program["copy_threads"] for program in cases["malloc"]["programs"]] == [None, 8]
    processes = cases["new-process"]["programs"]
    assert [process["checked"] for process in processes] == [1] * 9 + [16] * 3
    assert not any(process["gpu_traces"] for process in processes)

    # A team's clients are told one time at which to start, after the other team has finished.
    deep = [program for program in cases["crowd"]["programs"] if program["depth"] == 32]
    assert [program.get("more", False) for program in deep] == [False] * 3 + [True] * 3
    turns = [program["runs"][0] for program in deep]
    first_end = max(turn["start_s"] + turn["seconds"] for turn in turns[:3])
    assert first_end < min(turn["start_s"] for turn in turns[3:])

    # FFTW needs no GPU. The rivals that do are still named.
    for row in cases["transforms"]["rows"]:
        assert (row["baseline"] is not None) == row["baseline_name"].startswith("FFTW")
    assert done.stdout.count("cuFFT under MPS: not measured") == 4
    assert all(program["checked"] for program in cases["small-chains"]["programs"])
    assert all(row["baseline"] for row in cases["small-chains"]["rows"])

    stalls = cases["beside-newcomer"]["details"]["fftd"]
    assert [len(stalls[phase]["steps_end_at_ms"]) for phase in ("planning", "pinning")] == [8, 1]
    curves = cases["sweep"]["details"]["median_us"]
    assert [all(times) for times in curves.values()] == [True, True, False, True]

    for name in () if tree.is_sanitized() else ("python-rfft2", "python-welch"):
        # Two warm-ups and three turns, from ordinary and from shared memory, reached the daemon.
        assert cases[name]["daemons"][0]["jobs"]["completed"] == 10
        assert cases[name]["details"]["fftd_ms"].keys() == {"copy_in", "job"}


def test_a_short_run_has_only_the_main_rows(bench):
    done, cases = bench("--short", "--", "--max-jobs", "999")
    assert done.returncode == 0, done.stderr
    row_counts = {name: len(case["rows"]) for name, case in cases.items()}
    assert row_counts == {
        "small": 1,
        "crowd": 3,
        "small-chains": 3,
        "malloc": 2,
        "tcp": 3,
        "transforms": 6,
    }
    assert all(case["daemons"][0]["limits"]["jobs"] == 999 for case in cases.values())
    rows = [row for case in cases.values() for row in case["rows"]]
    assert sum(bool(row["target"]) for row in rows) == 14
    assert done.stdout.count("not measured") == 5  # those that need a GPU


def compare(old, *flags):
    command = [sys.executable, tree.SOURCE / "tests/bench/compare.py", old, tree.PREFIX]
    return tree.run(*command, "--backend", "cpu", "--quick", *flags, check=False)


def test_two_builds_take_turns():
    done = compare(tree.PREFIX, "--only", "small,malloc", "--rounds", 2)
    assert done.returncode == 0, done.stderr
    turns = [line.split()[0] for line in done.stderr.splitlines()]
    assert turns == ["old", "new", "new", "old"] * 2
    rows = re.findall(r"\| ([\d.]+)x \| ([\d.]+)x to ([\d.]+)x \|", done.stdout)
    assert len(rows) == 3
    assert all(float(least) <= float(ratio) <= float(most) for ratio, least, most in rows)


def test_the_old_build_runs_on_its_own_library(tmp_path):
    (tmp_path / "bin").symlink_to(tree.PREFIX / "bin")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libfftd.so.0").write_text("not a library")
    done = compare(tmp_path, "--only", "small", "--rounds", 1)
    assert done.returncode == 1
    assert f"{tmp_path}/lib/libfftd.so.0: file too short" in done.stderr
    assert "not compared: small: one 1024-point job" in done.stderr


def test_a_failing_case_lets_the_others_go_on(bench):
    done, cases = bench("--only", "frames,new-process", "--", "--max-pinned-bytes-per-user", "256K")
    assert done.returncode == 1
    assert "max_pinned_bytes_per_user" in cases["frames"]["errors"][0]
    assert "| frames |  |  |  |  | FAILED |" in done.stdout
    assert cases["new-process"]["rows"]
    assert not cases["new-process"]["errors"]


def test_a_daemon_that_cannot_start_is_reported_with_its_log(bench):
    done, _ = bench("--only", "rows", "--", "--slot-size", "plenty")
    assert done.returncode == 1
    assert "fftd did not start" in done.stderr
    assert "plenty" in done.stderr


def test_an_unknown_case_is_refused(bench):
    done, cases = bench("--only", "frames,farmes")
    assert (done.returncode, cases) == (2, None)
    assert "no case 'farmes'" in done.stderr


@pytest.mark.parametrize(
    ("spec", "transforms"),
    [
        ("fft f32 3x1009", 3),
        ("ifft cf64 2x6x35 axes=1,2 norm=ortho", 2),
        ("ifft cf32 4x100", 4),
        ("rfft f32 5x7x9 axes=0,1,2 norm=forward", 1),
        ("rfft f64 3x2x10 axes=-2,-1", 3),
    ],
)
def test_right_results_pass(daemon, spec, transforms):
    flags = ["--spec", spec, "--jobs", 11, "--depth", 3, "--runs", 2]
    result = json.loads(tree.run(JOBS, *flags, env=daemon.client_env).stdout)
    assert result["checked"] == transforms * 11 * 3
    assert 0 < result["worst_error"] < 2e-5


def test_no_program_links_both_fftw_and_cufft():
    """FFTW's licence forbids it."""
    needs = {path.name: tree.run("ldd", path).stdout for path in JOBS.parent.glob("bench_*")}
    with_fftw = [name for name, libraries in needs.items() if "libfftw3" in libraries]
    assert "bench_fftw_jobs" in with_fftw
    assert [name for name in with_fftw if "libcufft" in needs[name]] == []


def swap_two_bins(bins):
    bins[[5, 6]] = bins[[6, 5]]


SPOILERS = {
    "one bin is off": lambda bins: np.multiply.at(bins, 7, 1.5),
    "one bin is poison": lambda bins: bins.view(np.int64).put(7, -1),
    "two bins are swapped": swap_two_bins,
    "conjugated": lambda bins: np.conjugate(bins, out=bins),
    "scaled": lambda bins: np.multiply(bins, 1.001, out=bins),
}


@pytest.mark.parametrize("program", [JOBS, ONCE], ids=lambda program: program.name)
@pytest.mark.parametrize("spoil", SPOILERS)
def test_a_wrong_result_fails(daemon, program, spoil):
    with spoiling_proxy(daemon, SPOILERS[spoil]) as env:
        spec = "rfft f32 64x64 axes=0,1"
        done = tree.run(program, "--spec", spec, "--inline", env=env, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "wrong result" in done.stderr


SPECTROMETER = "fft cu8 4096 offset=127.5 frame=256 window=hann form=power reduce=mean"
DECIBELS = "rfft f32 15x16 axes=0,1 fftshift form=db"


@pytest.mark.parametrize(
    ("spec", "spoil"),
    [
        (SPECTROMETER, swap_two_bins),
        (SPECTROMETER, SPOILERS["scaled"]),
        (DECIBELS, SPOILERS["scaled"]),
        (DECIBELS, lambda bins: np.add.at(bins, 7, 3)),
        (DECIBELS, lambda bins: np.copyto(bins, np.roll(bins, 9))),
    ],
)
def test_a_wrong_power_fails(daemon, spec, spoil):
    command = [JOBS, "--spec", spec, "--inline"]
    tree.run(*command, env=daemon.client_env)
    with spoiling_proxy(daemon, spoil, np.float32) as env:
        done = tree.run(*command, env=env, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "wrong result" in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--spec", SPECTROMETER],
        ["--spec", f"{SPECTROMETER} group=48", "--stream"],
        ["--spec", "convolve f32 1x200 filter_shape=17"],
        ["--spec", "fft cf32 64", "--blocking", "--depth", 1],
    ],
    ids=["spectra", "stream", "convolutions", "blocking"],
)
def test_each_kind_of_job_is_checked(daemon, flags):
    command = [JOBS, *flags, "--inline", "--buffers", 3, "--jobs", 4, "--runs", 2]
    tree.run(*command, env=daemon.client_env)
    with spoiling_proxy(daemon, swap_two_bins, np.float32) as env:
        done = tree.run(*command, env=env, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "wrong result" in done.stderr


def test_a_wrong_result_fails_though_the_next_job_overwrites_it(daemon):
    replies = itertools.count()

    def spoil_second(bins):
        if next(replies) == 1:
            bins *= 2

    with spoiling_proxy(daemon, spoil_second) as env:
        flags = ["--spec", "fft cf32 64", "--inline", "--jobs", 3, "--buffers", 1]
        done = tree.run(JOBS, *flags, env=env, check=False)
    assert "wrong result" in done.stderr


@pytest.mark.parametrize("spec", ["irfft cf32 9", "fft cf32 4x4 axes=0", "fft cf32 4 lengths=8"])
def test_a_spec_with_no_reference_is_not_timed(daemon, spec):
    done = tree.run(JOBS, "--spec", spec, env=daemon.client_env, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "can be checked" in done.stderr


def test_a_gpu_descriptor_is_noticed(daemon, tmp_path):
    (tmp_path / "dev").mkdir()
    with (tmp_path / "dev/nvidia0").open("w") as lookalike:
        options = {"env": daemon.client_env, "pass_fds": [lookalike.fileno()]}
        done = tree.run(ONCE, "--spec", "fft cf32 16", **options)
    assert json.loads(done.stdout)["gpu_traces"] == 1
