"""Many results at once: their means, and which differences are significant when all are counted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from nidsline.evaluation import differences, significance, summary
from nidsline.evaluation.differences import Interval
from nidsline.experiments import runs
from nidsline.experiments.comparing import Verdict, is_regression
from nidsline.experiments.runs import Result, Runs, TestRows


@dataclass(frozen=True)
class Means:
    name: str
    simulated: bool
    stale: bool
    runs: str  # such as "5 seeds". Empty for one
    unused_repeats: list[str]  # over folds or splits that not all the others have
    mean: dict[str, float | None]
    std: dict[str, float | None]
    validation_macro_f1: float | None
    incidents: summary.Json | None  # of the saved model


@dataclass(frozen=True)
class Difference:
    score: str
    first: str
    second: str
    rows: TestRows
    difference: float | None  # the second's mean less the first's
    noise: list[str]  # what the test allows for: rows, seeds or splits
    interval: Interval = None  # 95%, for this difference alone
    p: float | None = None
    p_corrected: float | None = None
    verdict: Verdict = "noise unknown"  # on the second

    def regressed(self, tolerance: float) -> bool:
        return is_regression(self.score, self.difference, self.verdict, tolerance)


@dataclass(frozen=True)
class SignificanceTable:
    experiments: list[Means]
    differences: list[Difference]


def tabulate(results: Mapping[str, Result], scores: Sequence[str], all_pairs: bool) -> SignificanceTable:
    """Each against the first, or against every other. The correction covers all the pairs and scores."""
    found = dict(zip(results, runs.comparable(list(results.values())), strict=True))
    pairs = list(combinations(found, 2))[: None if all_pairs else len(found) - 1]
    tested = [each for first, second in pairs for each in _differences(found, first, second, scores)]
    tested.sort(key=lambda each: scores.index(each.score))
    corrected = iter(significance.holm([each.p for each in tested if each.p is not None]))
    return SignificanceTable(
        [_means(name, each) for name, each in found.items()],
        [each if each.p is None else _decided(each, next(corrected)) for each in tested],
    )


def _means(name: str, found: Runs) -> Means:
    result, scores = found.result, dict.fromkeys(score for run in found.scores for score in run)
    others = [] if found.test_size else filter(summary.rounds, result.repeats)
    return Means(
        name,
        result.metrics["simulated"],
        result.stale,
        summary.design(found.repeat),
        list(map(summary.design, others)),
        {score: found.mean(score) for score in scores},
        {score: found.deviation(score) for score in scores},
        summary.Summary(result.metrics, result.repeats).validation.macro_f1,
        result.metrics.get("incidents"),
    )


def _differences(
    found: Mapping[str, Runs], first: str, second: str, scores: Sequence[str]
) -> Iterator[Difference]:
    one, other = found[first], found[second]
    rows, intervals = runs.over_rows(one.result, other.result)
    for score in scores:
        if (a := one.mean(score)) is None or (b := other.mean(score)) is None:
            yield Difference(score, first, second, rows, None, [])
            continue
        noises = runs.noises(one, other, score, intervals.get(score))
        if half := significance.margin(noises.values()):
            test = [b - a - half, b - a + half], significance.p_value(b - a, noises.values())
            yield Difference(score, first, second, rows, b - a, list(noises), *test)
        else:
            yield Difference(
                score, first, second, rows, b - a, [], verdict="same" if a == b else "noise unknown"
            )


def _decided(tested: Difference, p: float) -> Difference:
    verdict: Verdict = "within noise" if tested.difference else "same"
    if p < significance.LEVEL and tested.interval:
        verdict = "better" if differences.direction(tested.score, tested.interval) > 0 else "worse"
    return replace(tested, p_corrected=p, verdict=verdict)
