"""The two kinds of claim that a paper makes."""

from dataclasses import dataclass

from study.experiments import Experiment


@dataclass(frozen=True)
class Figure:
    """The method reaches its published score."""

    text: str
    experiment: Experiment | None  # None if the study has none of its data
    score: str = "accuracy"


@dataclass(frozen=True)
class Comparison:
    """The method has a higher score than each rival."""

    text: str
    experiment: Experiment
    rivals: dict[str, Experiment]
    score: str = "accuracy"

    @property
    def key(self) -> str:
        return f"{self.score} against {', '.join(rival.name for rival in self.rivals.values())}"


Claim = Figure | Comparison


def best(text: str, rows: dict[str, Experiment], row: str, score: str = "accuracy") -> Comparison:
    """One row of a table beats the others."""
    return Comparison(text, rows[row], {name: each for name, each in rows.items() if name != row}, score)
