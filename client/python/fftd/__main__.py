"""`python -m fftd`: becomes a new interpreter, whose numpy.fft and scipy.fft are served.

Python itself then runs the script, so its arguments, path, tracebacks and status are Python's own.
"""

import os
import sys

from . import _launcher

USAGE = """\
usage: python -m fftd SCRIPT [ARG...]
       python -m fftd -m MODULE [ARG...]
       python -m fftd -c CODE [ARG...]

Runs a Python program and its workers with numpy.fft, scipy.fft and scipy.signal served by fftd.

  FFTD_OFFLOAD  auto (default): each call goes where it is faster; always; never
  FFTD_REPORT   1: at exit, prints how many calls went where, and why
  FFTD_ADDRESS  the daemon's, if it is not at the usual socket"""


def _refuse(message: str) -> int:
    print(message, file=sys.stderr)
    return 2


def main() -> int:
    words = sys.argv[1:]
    if not words:
        return _refuse(USAGE)
    if words[0] in ("-h", "--help"):
        print(USAGE)
        return 0
    if sys.flags.ignore_environment or sys.flags.no_site or words[0] in ("-E", "-I", "-S"):
        return _refuse("fftd: needs PYTHONPATH and site, so it cannot run under -E, -I or -S")
    try:
        from ._offload import rule

        rule.mode()
    except (ImportError, ValueError) as error:
        return _refuse(f"fftd: {error}")

    # The interpreter's own options stand before "-m fftd", perhaps joined to it as in "-um fftd".
    *options, switch = sys.orig_argv[: -len(words)]
    switch = options.pop() if switch == "fftd" else switch.removesuffix("fftd")
    if switch != "-m":
        options.append(switch.removesuffix("m"))
    return os.execve(
        sys.executable, [sys.executable, *options[1:], *words], _launcher.environment()
    )


if __name__ == "__main__":
    sys.exit(main())
