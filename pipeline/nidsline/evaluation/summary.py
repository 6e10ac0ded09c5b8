"""The scores that stand for an experiment, and its rank. Light to import, for `nids results`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

type Json = dict[str, Any]
LARGE_CLASSES = "macro_f1_large_classes"


def largest(repeats: Iterable[Json]) -> Json:
    """The one with the most runs. Empty if none has two."""
    return max((each for each in repeats if len(each["runs"]) > 1), key=lambda e: len(e["runs"]), default={})


def rounds(repeat: Json) -> str:
    """How it varies the split, such as "5 folds". Empty if it does not."""
    return "".join(f"{repeat[unit]} {unit}" for unit in ("folds", "splits") if repeat.get(unit))


def design(repeat: Json) -> str:
    """Such as "3 seeds" or "5 splits of 2 seeds"."""
    seeds = f"{repeat['seeds']} seeds" if repeat.get("seeds", 1) > 1 else ""
    return " of ".join(filter(None, [rounds(repeat), seeds]))


def differs(scores: Json) -> bool:
    """Whether the macro-F1 of large classes is worth showing: there are attack rows, and it is another."""
    if scores.get(LARGE_CLASSES) is None or scores["detection_rate"] is None:
        return False
    return f"{scores[LARGE_CLASSES]:.4f}" != f"{scores['macro_f1']:.4f}"


@dataclass(frozen=True)
class Summary:
    metrics: Json  # of the saved model. Empty until it has run
    repeats: Sequence[Json] = ()  # the fresh ones

    @property
    def repeat(self) -> Json:
        return largest(self.repeats)

    @property
    def runs(self) -> str:
        """What the scores are means of. Empty for a single run."""
        return design(self.repeat)

    @property
    def scores(self) -> Json:
        return self.repeat.get("mean", self.metrics)

    @property
    def deviations(self) -> Json:
        return self.repeat.get("std", {})

    @property
    def validation(self) -> Summary:
        """On the experiment's own validation rows. Those of other splits hold its test rows."""
        repeats = [
            each | {key: each[key]["validation"] for key in ("mean", "std")}
            for each in self.repeats
            if not rounds(each) and "validation" in each["mean"]
        ]
        return Summary(self.metrics.get("validation", {}), repeats)

    @property
    def macro_f1(self) -> float | None:
        """None without attack rows, as Benign alone is no average."""
        return None if self.scores.get("detection_rate") is None else self.scores["macro_f1"]

    @property
    def rank(self) -> tuple[bool, float]:
        """The lowest is best. Test scores only order those that have no validation score, which come last."""
        if (validated := self.validation.macro_f1) is not None:
            return False, -validated
        return True, -self.scores.get("macro_f1", -1)
