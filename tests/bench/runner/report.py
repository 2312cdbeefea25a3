"""The results, as a Markdown table and as JSON."""

import os
import platform
import re
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runner.bench import Record
from runner.process import Json
from runner.row import Row

COLUMNS = ("Work", "Measured", "Limit or baseline", "Ratio", "Target", "Result")
GPU_QUERY = "name,driver_version,pcie.link.gen.max,pcie.link.width.current"


def _describe_gpus() -> list[str]:
    command = ["nvidia-smi", f"--query-gpu={GPU_QUERY}", "--format=csv,noheader"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
        gpus = [line.split(", ") for line in listing.stdout.splitlines()]
        return [
            f"{name} (driver {driver}, PCIe {gen} x{lanes})" for name, driver, gen, lanes in gpus
        ]
    except (OSError, ValueError, subprocess.SubprocessError):
        return ["a GPU that nvidia-smi did not describe"]


def describe_hardware(backend: str) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    parts = [
        *(_describe_gpus() if backend == "cuda" else []),
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}",
        f"{memory / 2**30:.0f} GiB",
        f"Linux {platform.release()}",
    ]
    return "; ".join(parts)


def figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.4g} {unit}"


@dataclass
class Report:
    hardware: str
    backend: str
    quick: bool
    seed: int
    daemon_flags: list[str]
    cases: dict[str, tuple[list[Row], Record]] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return any(record.errors for _, record in self.cases.values())

    def verdict(self, row: Row) -> str:
        """Targets are for the full sizes on a GPU."""
        if row.target is None:
            return ""
        if self.quick or self.backend != "cuda" or row.meets_target is None:
            return "not judged"
        return "met" if row.meets_target else "missed"

    def as_json(self) -> Json:
        cases = {
            name: {
                "rows": [
                    {**asdict(row), "ratio": row.ratio, "result": self.verdict(row)} for row in rows
                ],
                **asdict(record),
            }
            for name, (rows, record) in self.cases.items()
        }
        return {**vars(self), "cases": cases}

    def as_markdown(self) -> str:
        table: list[tuple[str, ...]] = [COLUMNS, ("---",) * len(COLUMNS)]
        for name, (rows, record) in self.cases.items():
            table += [self._cells(row) for row in rows]
            if record.errors or record.skipped:
                result = "FAILED" if record.errors else f"skipped: {record.skipped}"
                table.append((name, "", "", "", "", result))
        settings = [f"Backend: {self.backend}", *(["quick sizes"] if self.quick else [])]
        if self.daemon_flags:
            settings.append(f"daemon flags `{' '.join(self.daemon_flags)}`")
        heading = f"Hardware: {self.hardware}. {', '.join(settings)}."
        return "\n".join([heading, "", *(f"| {' | '.join(cells)} |" for cells in table)])

    def _cells(self, row: Row) -> tuple[str, ...]:
        baseline = target = ""
        if row.baseline_name:
            other = "not measured" if row.baseline is None else figure(row.baseline, row.unit)
            baseline = f"{row.baseline_name}: {other}"
        if row.target:
            bound = row.target.bound
            amount = (
                f"{bound:{'.2f' if bound < 10 else 'g'}}x"
                if row.bounds_ratio
                else figure(bound, row.unit)
            )
            target = f"{row.target.relation} {amount}"
        ratio = "" if row.ratio is None else f"{row.ratio:.3f}x"
        return row.work, figure(row.measured, row.unit), baseline, ratio, target, self.verdict(row)
