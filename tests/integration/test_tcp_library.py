"""libfftd and fftctl with tcp:// addresses."""

import json
import socket

import numpy as np
import pytest
import scipy.fft

from harness import tree
from harness.marks import cpu_only, needs_ipv6
from harness.remote import TOKEN, tcp_address, tcp_flags, write_tokens

FFTCTL = tree.PREFIX / "bin/fftctl"


@pytest.fixture
def remote(shared_daemon, token_file):
    _, port = tcp_address(shared_daemon(*tcp_flags(token_file)))
    return {"FFTD_ADDRESS": f"tcp://localhost:{port}", "FFTD_TOKEN_FILE": str(token_file)}


def refusal(env, **changes):
    done = tree.run(FFTCTL, "status", env={**env, **changes}, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert TOKEN not in done.stderr
    return done.stderr


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize(
    ("program", "host"),
    [
        ("test_library_jobs", "localhost"),
        ("test_library_streams", "localhost"),
        ("test_library_pending", "localhost"),
        # It counts a child's sockets, and the C library opens its own to look up a name.
        ("test_library_fork", "127.0.0.1"),
        ("test_library_copier", "localhost"),
        ("example_registration", "localhost"),
    ],
)
def test_programs_run_unchanged(remote, program, host):
    address = remote["FFTD_ADDRESS"].replace("localhost", host)
    tree.run(*tree.programs(program), env={**remote, "FFTD_ADDRESS": address})


@cpu_only
def test_a_file_is_transformed(remote, rng, tmp_path):
    x = rng.standard_normal((300, 4096))
    np.save(tmp_path / "x.npy", x)
    tree.run(FFTCTL, "rfft", tmp_path / "x.npy", tmp_path / "y.npy", env=remote)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), scipy.fft.rfft(x), atol=1e-10)


@cpu_only
@needs_ipv6
def test_ipv6(start_daemon, token_file):
    daemon = start_daemon(*tcp_flags(token_file, "[::1]"))
    address, env = f"tcp://[::1]:{tcp_address(daemon)[1]}/", {"FFTD_TOKEN_FILE": str(token_file)}
    status = tree.run(FFTCTL, "--address", address, "status", "--json", env=env).stdout
    assert json.loads(status)["pid"] == daemon.pid


@cpu_only
@pytest.mark.parametrize(
    "content", [TOKEN, f"\ufeff{TOKEN}\r\n", f"# ours\n\n \t{TOKEN}  \nanother\n", f"#\r{TOKEN}\r"]
)
def test_token_files_as_people_save_them(remote, tmp_path, content):
    path = write_tokens(tmp_path / "token", content)
    status = tree.run(FFTCTL, "status", "--json", env={**remote, "FFTD_TOKEN_FILE": path}).stdout
    assert json.loads(status)["state"] == "ready"


@cpu_only
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{TOKEN}x", "not one that the daemon accepts"),
        ("# none\n", "has no token"),
        ("#" * 16380 + f"\n{TOKEN}", "no whole token"),
        (TOKEN.encode("utf-16"), "ASCII"),
        ("x" * 1025, "1024"),
    ],
    ids=["wrong", "empty", "cut-off", "utf-16", "long"],
)
def test_a_bad_token_gets_nothing(remote, tmp_path, content, cause):
    assert cause in refusal(remote, FFTD_TOKEN_FILE=write_tokens(tmp_path / "secret", content))


@cpu_only
def test_a_missing_token_is_explained(remote, tmp_path):
    assert "set FFTD_TOKEN_FILE" in refusal(remote, FFTD_TOKEN_FILE="")
    assert "No such file" in refusal(remote, FFTD_TOKEN_FILE=tmp_path / "none")


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("tcp://127.0.0.1", "no port"),
        ("tcp://[::1]", "no port"),
        ("tcp://:9700", "no host"),
        ("tcp://::1:9700", "brackets"),
        ("tcp://127.0.0.1:65536", "up to 65535"),
        ("tcp://127.0.0.1:0", "port 0"),
        ("tcp://127.0.0.1:9700/fft", "has a path"),
        ("tcp://0177.0.0.1:9700", "no name or address"),
        ("http://127.0.0.1:9700", "tcp://HOST:PORT"),
        (f"tcp://{TOKEN}@127.0.0.1:9700", "FFTD_TOKEN_FILE"),
    ],
)
def test_a_bad_address_is_explained(address, cause):
    assert cause in refusal({"FFTD_ADDRESS": address})


def test_a_port_where_nobody_listens(token_file):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{holder.getsockname()[1]}"
        message = refusal({"FFTD_ADDRESS": address, "FFTD_TOKEN_FILE": token_file})
    assert address in message and "refused" in message
