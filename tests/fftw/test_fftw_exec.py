"""`fftctl exec`, and the stand-in that it preloads, against the real FFTW."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from offload_report import ALWAYS, SERVED, UNSUPPORTED, reports

from harness import tree

FFTCTL = tree.PREFIX / "bin/fftctl"
OCTAVE_TESTS = """
tests = fullfile(__octave_config_info__("octtestsdir"), "libinterp", "corefcn");
names = {fullfile(tests, "fft.cc-tst"), fullfile(tests, "fft2.cc-tst"), "fftconv", "fftfilt"};
for name = names
  [passed, all] = test(name{1}, "quiet", stderr);
  printf("%d %d\\n", passed, all);
end
"""

pytestmark = pytest.mark.skipif(
    tree.is_sanitized(), reason="an ordinary program cannot load a sanitized library"
)


def test_random_plans(daemon, backend):
    count = 200 if backend == "cuda" else 1200
    script, seed = (
        Path(__file__).with_name("random_plans.py"),
        os.environ.get("FFTD_TEST_SEED", "1"),
    )
    command = FFTCTL, "exec", "--address", daemon.socket, "--", sys.executable, script, seed, count
    done = tree.run(*command, env=ALWAYS)
    outcomes = json.loads(done.stdout)
    assert outcomes["served"] > 0.75 * count
    assert reports(done.stderr) == [
        {SERVED: outcomes["served"], UNSUPPORTED: outcomes["unsupported"]}
    ]


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_octaves_own_tests(daemon):
    command = FFTCTL, "exec", "--", "octave-cli", "--norc", "--no-history", "--eval", OCTAVE_TESTS
    done = tree.run(*command, env=daemon.client_env | ALWAYS)
    counts = [line.split() for line in done.stdout.splitlines()]
    assert len(counts) == 4
    assert all(passed == total != "0" for passed, total in counts), done.stderr
    (report,) = reports(done.stderr)
    assert report.keys() == {SERVED}
    assert report[SERVED] > 50


def test_a_wheels_own_fftw_is_found_under_its_other_name(tmp_path):
    script = """
import ctypes, pathlib, sys
def maps(): return pathlib.Path("/proc/self/maps").read_text()
if len(sys.argv) > 1: ctypes.CDLL(sys.argv[1])
ctypes.CDLL(None).fftw_malloc(8)
print(*{word for word in maps().split() if "/libfftw" in word})
"""
    command = FFTCTL, "exec", "--", sys.executable, "-c", script
    usual = Path(tree.run(*command).stdout.strip())
    renamed = tmp_path / "libfftwx.so.3"
    renamed.write_bytes(usual.read_bytes().replace(b"libfftw3.so.3", renamed.name.encode()))
    assert tree.run(*command, renamed).stdout.split() == [str(renamed)]


def test_the_program_keeps_its_words_its_status_and_its_preloads():
    script = 'echo "$1 $LD_PRELOAD"; exit 7'
    words = "exec", "sh", "-c", script, "sh", "--help"
    done = tree.run(FFTCTL, *words, env={"LD_PRELOAD": "libm.so.6"} | ALWAYS, check=False)
    assert (done.returncode, done.stderr) == (7, "")
    assert re.fullmatch(r"--help libm.so.6:/\S+/libfftd-fftw.so.0\n", done.stdout)


@pytest.mark.parametrize(
    ("words", "env", "status", "message"),
    [
        ([], {}, 2, "exec needs -- PROGRAM"),
        (["--", "no-such-program"], {}, 127, "no-such-program: No such file"),
        (["--", "/dev/null"], {}, 126, "/dev/null: Permission denied"),
        (["--", "true"], {"FFTD_OFFLOAD": "gpu"}, 2, '"gpu" is not auto, always or never'),
    ],
)
def test_refusals(words, env, status, message):
    done = tree.run(FFTCTL, "exec", *words, env=env, check=False)
    assert done.returncode == status
    assert message in done.stderr


@pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf")
def test_the_stand_in_links_no_fftw_and_exports_only_its_names():
    library = next(tree.PREFIX.glob("lib*/**/libfftd-fftw.so.0"))
    needed = re.findall(r"NEEDED.*\[(lib[\w-]+)", tree.run("readelf", "-d", library).stdout)
    assert set(needed) == {"libc", "libfftd"}
    names = tree.run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert "sfftw_execute_r2r_" in names
    assert [name for name in names if not re.match("fftwf?_|[ds]fftw_", name)] == []
