"""The manual's links lead somewhere, and its commands and configs work as written."""

import gzip
import os
import re
import shutil

import numpy as np
import pytest
import scipy.fft

from harness import manual, tree
from harness.jobs import run_checked
from harness.recordings import environment, sigmf_text, wav_bytes
from harness.reference import make_spec

LINK = re.compile(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)")
# A file stands for the radio, and the benchmark is cut short.
PREAMBLE = """
rtl_sdr() { cat adsb.cu8; }
fftctl() { [ "$1" != bench ] || set -- "$@" --seconds 0.05; "$FFTCTL" "$@"; }
"""


def anchors(page):
    headings = re.findall(r"^#+ (.*)", manual.prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken, reached = [], {"README.md"}
    for page in manual.PAGES:
        for path, anchor in LINK.findall(manual.prose(page)):
            target = os.path.normpath(os.path.join(page, "..", path)) if path else page
            if not (tree.SOURCE / target).exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {path}#{anchor}")
            if page == "README.md":
                reached.add(target)
    assert broken == []
    assert set(manual.PAGES) - reached == set(), "the README lists every page"


def test_configs(tmp_path):
    (tmp_path / "tokens").write_text("t" * 32)
    configs = [each for page in manual.PAGES for each in manual.blocks(page, "ini")]
    configs = [each for each in configs if "[Service]" not in each]
    assert configs
    for config in configs:
        (tmp_path / "fftd.conf").write_text(config.replace("/etc/fftd", str(tmp_path)))
        tree.run(tree.PREFIX / "bin/fftd", "--check-config", "--config", tmp_path / "fftd.conf")


@pytest.mark.backends("cpu")
def test_fftctl_commands(daemon, rng, tmp_path):
    samples = rng.bytes(1 << 14)
    kspace = rng.normal(size=(2, 6, 5))
    np.save(tmp_path / "kspace.npy", kspace)
    for name in ("adsb.cu8", "pass.sigmf-data", "scan.dada"):
        (tmp_path / name).write_bytes(samples)
    (tmp_path / "adsb.cu8.gz").write_bytes(gzip.compress(samples))
    (tmp_path / "scan.vdif").write_bytes(samples[: 2 * 8032])
    (tmp_path / "pass.sigmf-meta").write_text(sigmf_text())
    (tmp_path / "talk.wav").write_bytes(wav_bytes(samples, 16, 1))

    script = manual.blocks("docs/fftctl.md", "sh") + manual.blocks("docs/recordings.md", "sh")
    env = environment(daemon.socket) | {"FFTCTL": str(tree.PREFIX / "bin/fftctl")}
    tree.run("bash", "-euo", "pipefail", "-c", PREAMBLE + "".join(script), cwd=tmp_path, env=env)

    image = np.load(tmp_path / "image.npy")
    np.testing.assert_allclose(image, scipy.fft.ifftn(kspace, axes=(1, 2)), atol=1e-12)
    assert (tmp_path / "talk.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "adsb.csv").read_text().splitlines()) == 1 + 1024


@pytest.mark.backends("faulty")
def test_the_sample_tests(client, rng, start_daemon):
    names = {"pytest": pytest, "make_spec": make_spec, "run_checked": run_checked}
    exec("".join(manual.blocks("docs/testing.md", "python")), names)
    names["test_padding"](client, rng)
    names["test_failed_plan"](start_daemon)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_certificates(tmp_path):
    (script,) = [each for each in manual.blocks("docs/cluster.md", "sh") if "openssl" in each]
    tree.run("sh", "-euc", script, cwd=tmp_path)
    verify = ["openssl", "verify", "-CAfile", "ca.crt"]
    tree.run(*verify, "-verify_hostname", "pool.example.net", "pool.pem", cwd=tmp_path)
    tree.run(*verify, "client.pem", cwd=tmp_path)
