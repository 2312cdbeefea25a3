"""One line of the table: a figure, what it is compared with, and its target."""

import operator
from dataclasses import dataclass

RELATIONS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    """Bounds the ratio in a row that names a baseline, and the figure itself in any other."""

    relation: str  # a key of RELATIONS
    bound: float
    is_absolute: bool = False  # bounds the figure itself, even beside a baseline


@dataclass(frozen=True)
class Row:
    work: str
    measured: float
    unit: str  # of the baseline too
    baseline_name: str | None = None
    baseline: float | None = None  # None where it could not be measured
    target: Target | None = None

    @property
    def ratio(self) -> float | None:
        return self.measured / self.baseline if self.baseline else None

    @property
    def bounds_ratio(self) -> bool:
        return bool(self.baseline_name and self.target and not self.target.is_absolute)

    @property
    def meets_target(self) -> bool | None:
        """None without a target, or without the baseline that it needs."""
        value = self.ratio if self.bounds_ratio else self.measured
        if self.target is None or value is None:
            return None
        return bool(RELATIONS[self.target.relation](value, self.target.bound))
