"""Reads what FFTD_REPORT prints."""

import re

ALWAYS = {"FFTD_OFFLOAD": "always", "FFTD_REPORT": "1"}
SERVED = "daemon: FFTD_OFFLOAD is always"
UNSUPPORTED = "CPU: not a call that fftd serves"
NO_DAEMON = "CPU: no daemon answered"


def reports(errors: str) -> list[dict[str, int]]:
    """The calls for each reason, of each process in the order of their exits."""
    return [
        {reason: int(count) for count, reason in re.findall(r"^fftd: +(\d+) (.*)", text, re.M)}
        for text in errors.split(" FFT calls: ")[1:]
    ]
