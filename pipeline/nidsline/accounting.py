"""Where rows went. At every step, rows in = kept + set aside + rejected."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Rows:
    kept: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)  # sound, but not wanted; by reason
    rejected: Counter[str] = field(default_factory=Counter)  # damaged; by reason

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(self.kept + other.kept, self.set_aside + other.set_aside, self.rejected + other.rejected)

    def record(self) -> dict[str, Any]:
        return {
            "in": self.kept + self.set_aside.total() + self.rejected.total(),
            "kept": self.kept,
            "set_aside": dict(sorted((+self.set_aside).items())),
            "rejected": dict(sorted((+self.rejected).items())),
        }


def by_count(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
