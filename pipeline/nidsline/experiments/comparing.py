"""Two results side by side: which scores moved, whether by more than noise, and what was changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from nidsline.evaluation import differences, metrics, significance, summary
from nidsline.evaluation.differences import Interval
from nidsline.experiments import runs
from nidsline.experiments.runs import Result, Runs, TestRows
from nidsline.lineage.snapshots import Snapshot
from nidsline.lineage.steps import Lineage

WIRING = ("split", "train_on", "dataset", "first", "second", "source", "code")  # names, not settings
Verdict = Literal["same", "better", "worse", "within noise", "noise unknown"]


@dataclass(frozen=True)
class Score:
    name: str
    first: float | None  # both are means, if `over_seeds` is known
    second: float | None
    over_rows: Interval
    over_seeds: Interval  # or over splits, which includes the noise of the rows
    deviations: tuple[float | None, float | None]  # over seeds
    verdict: Verdict

    def regressed(self, tolerance: float) -> bool:
        change = None if self.first is None or self.second is None else self.second - self.first
        return is_regression(self.name, change, self.verdict, tolerance)


def is_regression(score: str, change: float | None, verdict: Verdict, tolerance: float) -> bool:
    """A loss that cannot be put down to noise, also for want of the rows to tell."""
    if change is None:
        return False
    loss = change if score == "false_positive_rate" else -change
    return loss > tolerance and verdict in ("worse", "noise unknown")


@dataclass(frozen=True)
class Change:
    kind: str  # setting, data, code, library or incidents
    name: str
    first: Any
    second: Any


@dataclass(frozen=True)
class Comparison:
    experiments: tuple[str, str]
    simulated: tuple[bool, bool]
    rows: TestRows
    seeds: tuple[int, int]
    splits: str  # such as "5 folds", if both were repeated over them
    scores: list[Score]
    incidents: list[Change]  # the saved models' figures that differ, each in its own unit
    changes: list[Change]
    traced: bool  # without lineage, `changes` holds only what params.yaml shows
    stale: tuple[bool, bool]  # whether its settings, data or code have changed since each side ran


def compare(
    before: Snapshot, first: str, after: Snapshot, second: str, stale: tuple[bool, bool]
) -> Comparison:
    sides = ((before, first), (after, second))
    results = Result.read(before, first, stale[0]), Result.read(after, second, stale[1])
    a, b = (each.metrics for each in results)
    one, other = runs.comparable(results)
    chains = [side.lineage(name) for side, name in sides]
    rows, over_rows = runs.over_rows(*results)
    old, new = (
        dict(_facts(chain) if chain and all(chains) else _settings(side.params, name))
        for chain, (side, name) in zip(chains, sides, strict=True)
    )
    x, y = (each.get("incidents", {}) for each in (a, b))
    return Comparison(
        (first, second),
        (a["simulated"], b["simulated"]),
        rows,
        (one.repeat.get("seeds", 1), other.repeat.get("seeds", 1)),
        summary.rounds(one.repeat),
        [_score(name, one, other, over_rows.get(name)) for name in metrics.flat(a) | metrics.flat(b)],
        [Change("incidents", key, x.get(key), y.get(key)) for key in x | y if x.get(key) != y.get(key)],
        [Change(*key, old.get(key), new.get(key)) for key in _differing(old, new)],
        all(chains),
        stale,
    )


def _score(name: str, one: Runs, other: Runs, over_rows: Interval) -> Score:
    first, second = (metrics.flat(each.result.metrics).get(name) for each in (one, other))
    over_seeds, decisive = None, [over_rows]
    if min(len(one.samples(name)), len(other.samples(name))) > 1:
        first, second = fmean(one.values(name)), fmean(other.values(name))
        if one.test_size:
            half = significance.margin(runs.noises(one, other, name, over_rows).values())
            over_seeds, decisive = [second - first - half, second - first + half], []
        else:
            over_seeds = differences.over_seeds(one.values(name), other.values(name))
    directions = {differences.direction(name, bounds) for bounds in (*decisive, over_seeds) if bounds}
    verdict: Verdict = "better" if directions == {1} else "worse" if directions == {-1} else "within noise"
    if first == second or not directions:
        verdict = "same" if first == second else "noise unknown"
    deviations = one.deviation(name), other.deviation(name)
    return Score(name, first, second, over_rows, over_seeds, deviations, verdict)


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
