"""Runs a private daemon, and stops it on SIGTERM or when its owner dies, even by SIGKILL.

Usage: _keeper.py OWNER_PID FOLDER COMMAND...
"""

import os
import shutil
import signal
import subprocess
import sys

_LOOK_S = 0.2
_STOP_S = 30


def keep(owner: int, folder: str, command: list[str]) -> None:
    signals = {signal.SIGTERM, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    daemon = subprocess.Popen(
        [*command, f"--socket={folder}/socket"],
        preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, []),  # noqa: PLW1509
    )
    while os.getppid() == owner and daemon.poll() is None:
        caught = signal.sigtimedwait(signals, _LOOK_S)
        if caught and caught.si_signo == signal.SIGTERM:
            break
    daemon.terminate()
    try:
        daemon.wait(_STOP_S)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
    if os.getppid() != owner:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
