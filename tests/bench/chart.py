#!/usr/bin/env python3
"""Draws time against size, from the `sweep` case in a file that run.py --json wrote."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="the JSON file")
    parser.add_argument("chart", type=Path, help="a .svg or .png file to write")
    arguments = parser.parse_args()
    try:
        report = json.loads(arguments.figures.read_text())
        sweep = report["cases"]["sweep"]["details"]
        lengths, curves = sweep["lengths"], sweep["median_us"]
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.figures}: {error}")
    except (KeyError, TypeError):
        parser.error(f"{arguments.figures} has no results of the case `sweep`")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        parser.error("drawing needs matplotlib, which Debian packages as python3-matplotlib")

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for (name, times), marker in zip(curves.items(), "os^D", strict=False):
        if any(times):
            axes.plot(lengths, times, marker=marker, label=name)
    axes.set(xscale="log", yscale="log", xlabel="Points", ylabel="Median time (µs)")
    axes.set_xticks(lengths, [f"{length:,}" for length in lengths])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter("{x:,.0f}")
    machine = report["hardware"].split(";")[0].split(" (")[0]
    axes.set_title(f"One complex FFT in single precision, host to host\n{machine}")
    axes.grid(alpha=0.3)
    axes.legend()
    try:
        figure.savefig(arguments.chart)
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.chart}: {error}")


if __name__ == "__main__":
    main()
