"""fftctl top, in a pipe and on a terminal."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

import pytest

from harness import tree
from harness.jobs import assert_serves

FFTCTL = tree.PREFIX / "bin/fftctl"
ENTER, LEAVE, FRAME_END = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l", "\x1b[J"
ROWS = 12
pytestmark = pytest.mark.backends("cpu")


class Terminal:
    def __init__(self, address, interval):
        self.keyboard, self.device = pty.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", ROWS, 80, 0, 0))
        self.original = self.mode()
        self.unread = ""
        self.process = subprocess.Popen(
            [FFTCTL, "top", "--address", address, "--interval", interval],
            env={**os.environ, "TERM": "xterm"},
            stdin=self.device,
            stdout=self.device,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        )

    def mode(self):
        return termios.tcgetattr(self.device)

    def read_until(self, text):
        while text not in self.unread:
            assert select.select([self.keyboard], [], [], tree.PATIENCE_S)[0], self.unread
            self.unread += os.read(self.keyboard, 65536).decode()
        before, _, self.unread = self.unread.partition(text)
        return before

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
        os.close(self.device)


@pytest.fixture
def top():
    with contextlib.ExitStack() as stack:
        yield lambda daemon, interval="0.02": stack.enter_context(
            contextlib.closing(Terminal(daemon.socket, interval))
        )


def test_a_pipe_gets_plain_text_with_rates(daemon, client, rng):
    client.call("hello", name="steady").ok()
    command = [FFTCTL, "top", "--address", daemon.socket, "--count", "3", "--interval", "0.3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            assert_serves(client, rng)
        text = process.stdout.read()
    assert process.returncode == 0
    assert "\x1b" not in text
    for row in (r"(\S+)  steady$", r"^  0 +(\S+)"):
        first, *later = re.findall(row, text, re.MULTILINE)
        assert (first, [int(rate) > 0 for rate in later]) == ("-", [True, True])


def test_a_wrong_address_fails_at_once():
    done = tree.run(FFTCTL, "top", "--address", "/dev/null/fftd.sock", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "/dev/null/fftd.sock" in done.stderr


@pytest.mark.parametrize("ending", ["q", signal.SIGINT, signal.SIGTERM])
def test_it_fits_the_terminal_and_restores_it(daemon, top, ending):
    terminal = top(daemon, "1000")
    terminal.read_until(ENTER)
    assert terminal.read_until(FRAME_END).count("\n") == ROWS - 1
    assert terminal.mode() != terminal.original
    if ending == "q":
        os.write(terminal.keyboard, b"q")
    else:
        terminal.process.send_signal(ending)
    assert terminal.process.wait(tree.PATIENCE_S) == (0 if ending == "q" else -ending)
    terminal.read_until(LEAVE)
    assert terminal.mode() == terminal.original


def test_suspending_gives_the_terminal_back(daemon, top):
    terminal = top(daemon)
    terminal.read_until(FRAME_END)
    terminal.process.send_signal(signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
    assert terminal.mode() == terminal.original
    terminal.process.send_signal(signal.SIGCONT)
    for text in (LEAVE, ENTER, FRAME_END):
        terminal.read_until(text)
    assert terminal.mode() != terminal.original


def test_it_survives_a_restart(start_daemon, top):
    first = start_daemon()
    terminal = top(first)
    terminal.read_until(f"pid {first.pid},")
    first.kill()
    terminal.read_until("Waiting for the daemon")
    terminal.read_until(f"pid {start_daemon(socket=first.socket).pid},")
