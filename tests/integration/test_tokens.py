"""The token file: its syntax, where it comes from, and reloading it."""

import os
import signal

import pytest

from harness import tree
from harness.daemon import wait_until
from harness.jobs import SMALL, Job, assert_serves
from harness.marks import cpu_only, faulty_only
from harness.reference import rows_spec
from harness.remote import OTHER_TOKEN, TOKEN, greeted, tcp_address, tcp_flags, write_tokens
from harness.wire import Client


def check(*flags, credentials="", **env):
    command = tree.PREFIX / "bin/fftd", "--config", os.devnull, "--check-config", *flags
    return tree.run(*command, env={"CREDENTIALS_DIRECTORY": str(credentials), **env}, check=False)


def assert_denied(daemon, token):
    with Client(tcp_address(daemon)) as client:
        client.call("hello", token=token).refused("denied")


def reload(daemon, outcome="reloaded the settings"):
    before = daemon.log().count(outcome)
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: daemon.log().count(outcome), before + 1)


@cpu_only
def test_syntax(start_daemon, tmp_path):
    longest = "x" * 1024
    text = f"\ufeff{TOKEN}\r\n  # café\r\n \r\n\t {OTHER_TOKEN} \r\n{TOKEN}\n#retired\n{longest}"
    daemon = start_daemon(*tcp_flags(write_tokens(tmp_path / "tokens", text)))
    assert "warning" not in daemon.log()
    for token, line in (TOKEN, 1), (OTHER_TOKEN, 4), (longest, 7):
        with greeted(tcp_address(daemon), token) as client:
            assert client.status()["users"][0]["token_line"] == line
    for token in "#retired", "retired", "second", longest[:-1] + "y":
        assert_denied(daemon, token)


BAD_FILES = {
    "empty": ("", "has no token"),
    "comments": ("# nothing\n\n", "has no token"),
    "long": (f"\n{TOKEN.ljust(1025, 'x')}", "line 2 is longer than 1024 bytes"),
    "accent": (f"{TOKEN}é", "line 1 is not printable ASCII"),
    "utf-16": (TOKEN.encode("utf-16"), "line 1 is not printable ASCII"),
    "many": ("".join(f"{TOKEN}{i}\n" for i in range(1025)), "more than 1024 tokens"),
    "large": ("\n" * (2 << 20) + TOKEN, "larger than 2 MiB"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused(tmp_path, case):
    content, cause = BAD_FILES[case]
    done = check(*tcp_flags(write_tokens(tmp_path / "tokens", content)))
    assert done.returncode == 2
    assert f"token_file {tmp_path}/tokens: " in done.stderr
    assert cause in done.stderr
    assert TOKEN not in done.stderr


def test_tcp_needs_a_file(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for done, cause in (
        (check("--tcp", "127.0.0.1:0"), "tcp needs tokens"),
        (check("--tcp", "127.0.0.1:0", credentials=tmp_path), "tcp needs tokens"),
        (check(*tcp_flags(tmp_path / "missing")), "No such file"),
        (check(*tcp_flags(tmp_path / "fifo")), "not a regular file"),
        (check(*tcp_flags(tmp_path)), "not a regular file"),
    ):
        assert done.returncode == 2
        assert cause in done.stderr
    assert "tcp = off\n" in check("--token-file", tmp_path / "missing").stdout


def test_the_check_before_a_reload_judges_as_the_reload_will(tmp_path):
    assert check("--tcp", "127.0.0.1:0", credentials=tmp_path, MAINPID="1").returncode == 0
    for content, status in ("", 0), (b"\xff", 2):
        flags = tcp_flags(write_tokens(tmp_path / "named", content))
        assert check(*flags, MAINPID="1").returncode == status


def test_weak_tokens_get_only_a_warning(tmp_path):
    path = write_tokens(tmp_path / "tokens", f"{TOKEN}\nhunter2\n")
    path.chmod(0o644)
    done = check(*tcp_flags(path))
    assert done.returncode == 0
    assert "other users can read" in done.stderr
    assert "the token on line 2" in done.stderr
    assert "hunter2" not in done.stderr + done.stdout


@cpu_only
def test_the_credential_serves_unless_a_file_is_named(start_daemon, tmp_path):
    write_tokens(tmp_path / "tokens", TOKEN)
    env = {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    greeted(tcp_address(start_daemon("--tcp", "127.0.0.1:0", env=env))).close()
    named = start_daemon(*tcp_flags(write_tokens(tmp_path / "named", OTHER_TOKEN)), env=env)
    assert_denied(named, TOKEN)


@cpu_only
def test_a_reload_revokes_and_adds(start_daemon, tmp_path, rng):
    path = write_tokens(tmp_path / "tokens", f"{OTHER_TOKEN}\n{TOKEN}\n")
    daemon = start_daemon(*tcp_flags(path), "--max-plans-per-user", "1")
    address = tcp_address(daemon)
    with greeted(address) as kept, greeted(address, OTHER_TOKEN) as revoked:
        kept.plan(SMALL)
        revoked.submit("run", spec=SMALL, more=True)
        revoked.status()
        write_tokens(path, f"{TOKEN}\n{TOKEN}-new\n")
        reload(daemon)
        revoked.wait(None).refused("denied", "revoked")
        assert revoked.read_to_end() == b""
        assert_denied(daemon, OTHER_TOKEN)
        assert kept.status()["users"][0]["token_line"] == 1
        # A user goes with its token, and not with the line.
        with greeted(address) as same, greeted(address, f"{TOKEN}-new") as new:
            same.call("plan", handle=1, spec=SMALL).refused("limit")
            new.plan(SMALL)

        write_tokens(path, b"\xff")
        reload(daemon, "the old settings stay in force")
        assert_serves(kept, rng)

        write_tokens(path, "# the last one is revoked too\n")
        reload(daemon)
        kept.wait(None).refused("denied", "revoked")
        assert_denied(daemon, TOKEN)
    daemon.wait_unused()


@faulty_only
def test_a_token_is_revoked_at_once_though_the_plans_take_long(start_daemon, tmp_path, rng):
    """The device is busy with a chunk that never ends, so the reload's plans never run."""
    file = write_tokens(tmp_path / "tokens", f"{TOKEN}\n{OTHER_TOKEN}\n")
    flags = (*tcp_flags(file), "--plan", "fft cf32 64")
    daemon = start_daemon(*flags, faulty={"stall_length": 100})
    Job(daemon.connect(), rng, rows_spec("fft", 32, 4000, 100), "shared").submit()
    wait_until(lambda: daemon.status()["devices"][0]["queue"]["wait_ns"] > 1e8)
    with greeted(tcp_address(daemon)) as revoked:
        write_tokens(file, OTHER_TOKEN)
        daemon.signal(signal.SIGHUP)
        revoked.wait(None).refused("denied")
    assert_denied(daemon, TOKEN)
    greeted(tcp_address(daemon), OTHER_TOKEN).close()
    assert "reloaded the settings" not in daemon.log()
    daemon.kill()
