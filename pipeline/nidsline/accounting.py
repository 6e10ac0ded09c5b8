"""Where rows went. At every step, rows in = kept + excluded + rejected."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field, model_serializer

from nidsline.terminal import counted


class RowCounts(BaseModel, defer_build=True, validate_by_name=True):
    kept: int = 0
    excluded: Counter[str] = Field(default=Counter(), validation_alias="set_aside")  # well-formed, by reason
    rejected: Counter[str] = Counter()  # damaged; by reason

    @property
    def total(self) -> int:
        return self.kept + self.excluded.total() + self.rejected.total()

    @property
    def records(self) -> int:
        """Without the lines that are no records, such as comments."""
        return self.kept + self.excluded["unlabelled"] + self.rejected.total()

    def __add__(self, other: RowCounts) -> RowCounts:
        return RowCounts(**{name: value + getattr(other, name) for name, value in self})

    def __str__(self) -> str:
        stored = self._stored()
        lost = {"excluded": stored["set_aside"], "rejected": stored["rejected"]}
        reasons = (f"{kind}: {counted(counts)}" for kind, counts in lost.items() if counts)
        return "; ".join([f"{self.kept:,} of {self.total:,} rows kept", *reasons])

    @model_serializer
    def _stored(self) -> dict[str, Any]:
        excluded, rejected = (dict(sorted((+counts).items())) for counts in (self.excluded, self.rejected))
        return {"in": self.total, "kept": self.kept, "set_aside": excluded, "rejected": rejected}


def by_count(counts: Counter[str]) -> Counter[str]:
    return Counter(dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))))
