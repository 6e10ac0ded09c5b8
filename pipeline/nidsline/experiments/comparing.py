"""Two results side by side: which scores moved, whether by more than noise, and what was changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from nidsline.evaluation import differences, metrics
from nidsline.evaluation.differences import Interval
from nidsline.lineage.snapshots import Snapshot
from nidsline.lineage.steps import Lineage

WIRING = ("split", "train_on", "dataset", "first", "second", "source", "code")  # names, not settings
TestRows = Literal["same", "different", "unavailable"]
Verdict = Literal["same", "better", "worse", "within noise", "noise unknown"]


@dataclass(frozen=True)
class Score:
    name: str
    first: float | None  # both are means, if `over_seeds` is known
    second: float | None
    over_rows: Interval
    over_seeds: Interval
    deviations: tuple[float | None, float | None]  # over seeds
    verdict: Verdict

    def regressed(self, tolerance: float) -> bool:
        """A loss that cannot be put down to noise, also for want of the rows to tell."""
        if self.first is None or self.second is None:
            return False
        loss = self.second - self.first if self.name == "false_positive_rate" else self.first - self.second
        return loss > tolerance and self.verdict in ("worse", "noise unknown")


@dataclass(frozen=True)
class Change:
    kind: str  # setting, data, code or library
    name: str
    first: Any
    second: Any


@dataclass(frozen=True)
class Comparison:
    experiments: tuple[str, str]
    simulated: tuple[bool, bool]
    rows: TestRows
    seeds: tuple[int, int]
    scores: list[Score]
    changes: list[Change]
    traced: bool  # without lineage, `changes` holds only what params.yaml shows
    stale: tuple[bool, bool]  # whether its settings, data or code have changed since each side ran


def compare(
    before: Snapshot, first: str, after: Snapshot, second: str, stale: tuple[bool, bool]
) -> Comparison:
    sides = ((before, first), (after, second))
    a, b = (side.scores(name) or {} for side, name in sides)
    predictions = [side.predictions(name) for side, name in sides]
    seeds = [side.seeds(name) for side, name in sides]
    chains = [side.lineage(name) for side, name in sides]
    rows, over_rows = _noise(*predictions)
    old, new = (
        dict(_facts(chain) if chain and all(chains) else _settings(side.params, name))
        for chain, (side, name) in zip(chains, sides, strict=True)
    )
    x, y = metrics.flat(a), metrics.flat(b)
    return Comparison(
        (first, second),
        (a["simulated"], b["simulated"]),
        rows,
        (1 if seeds[0] is None else len(seeds[0]), 1 if seeds[1] is None else len(seeds[1])),
        [_score(name, x.get(name), y.get(name), over_rows.get(name), seeds) for name in x | y],
        [Change(*key, old.get(key), new.get(key)) for key in _differing(old, new)],
        all(chains),
        stale,
    )


def _noise(first: pl.DataFrame | None, second: pl.DataFrame | None) -> tuple[TestRows, dict[str, Interval]]:
    if first is None or second is None:
        return "unavailable", {}
    if (rows := differences.aligned(first, second)) is None:
        return "different", differences.unpaired(first, second)
    return "same", differences.paired(rows)


def _score(
    name: str,
    first: float | None,
    second: float | None,
    over_rows: Interval,
    seeds: list[pl.DataFrame | None],
) -> Score:
    a, b = (runs[name].drop_nulls().to_list() if runs is not None and name in runs else [] for runs in seeds)
    over_seeds = differences.over_seeds(a, b) if min(len(a), len(b)) > 1 else None
    if over_seeds:
        first, second = float(np.mean(a)), float(np.mean(b))
    directions = {differences.direction(name, bounds) for bounds in (over_rows, over_seeds) if bounds}
    verdict: Verdict = "better" if directions == {1} else "worse" if directions == {-1} else "within noise"
    if first == second or not directions:
        verdict = "same" if first == second else "noise unknown"
    one, other = (float(np.std(runs, ddof=1)) if len(runs) > 1 else None for runs in (a, b))
    return Score(name, first, second, over_rows, over_seeds, (one, other), verdict)


def _differing(old: dict[tuple[str, str], Any], new: dict[tuple[str, str], Any]) -> list[tuple[str, str]]:
    """Code or a library that only one side ran follows from a setting, and is not a change of its own."""
    keys = [key for key in old | new if key[0] in ("setting", "data") or (key in old and key in new)]
    order = ("setting", "data", "code", "library")
    return sorted((key for key in keys if old.get(key) != new.get(key)), key=lambda key: order.index(key[0]))


def _facts(steps: Lineage) -> Iterator[tuple[tuple[str, str], Any]]:
    yield from ((("code" if p.endswith(".py") else "data", p), sha[:12]) for p, sha in steps.sources.items())
    for step in steps:
        stage = step.title if sum(other.stage == step.stage for other in steps) > 1 else step.stage
        yield from _stage_settings(stage, step.settings).items()
        yield from ((("code", path), sha[:12]) for path, sha in step.code.items())
        yield from ((("library", name), version) for name, version in step.versions.items())


def _settings(params: dict[str, Any], name: str) -> Iterator[tuple[tuple[str, str], Any]]:
    experiment = params["experiments"][name]
    split = params["splits"][experiment["split"]]
    resample = params.get("resamples", {}).get(experiment["train_on"], {})
    yield ("data", "dataset"), split["dataset"]
    for stage, entry in {"split": split, "resample": resample, "train": experiment}.items():
        yield from _stage_settings(stage, entry).items()


def _stage_settings(stage: str, settings: dict[str, Any]) -> dict[tuple[str, str], Any]:
    return {("setting", f"{stage}.{key}"): value for key, value in settings.items() if key not in WIRING}
