"""The rules that decide a claim from the records."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from nidsline.evaluation import metrics, significance
from nidsline.evaluation.intervals import intervals
from nidsline.lineage.steps import CleanStep
from nidsline.report.wording import percent
from study.claims import Claim, Comparison, Figure
from study.experiments import SEEDS, Experiment
from study.records import Record, Records

HELD, NOISE, FAILED, UNTESTED = OUTCOMES = "Held", "Within noise", "Did not hold", "Not tested"
ONE_CLASS = 0.9  # with this share of the test attacks in one class, there is little for a model to name


class Verdict(NamedTuple):
    outcome: str
    measured: str = ""
    reason: str = ""  # why it is not tested


def decide(claim: Claim, records: Records) -> Verdict:
    if isinstance(claim, Comparison):
        return _comparison(claim, records)
    if claim.experiment is None:
        return Verdict(UNTESTED, reason="we lack the data")
    return _figure(claim, claim.experiment, records[claim.experiment.name])


def _figure(claim: Figure, experiment: Experiment, record: Record) -> Verdict:
    """The published figure is taken for one run, which varies as ours do."""
    score, published, first = claim.score, experiment.published[claim.score], record.runs[0]
    gap = record.mean(score) - published
    rows = significance.of_rows(first[score], intervals(record.confusion, first["classes"])[score])
    seeds = significance.of_runs(np.array([published]), np.array(record.values(score)))
    margin = significance.margin([rows, seeds] if seeds else [rows])
    measured = f"{percent(record.mean(score))}%"
    obstacles = [*_lacking(experiment, record), *_obstacles([record], score, gap)]
    if obstacles:
        return Verdict(UNTESTED, measured, obstacles[0])
    return Verdict(HELD if gap > 0 else NOISE if -gap <= margin else FAILED, measured + _gap(gap, margin))


def _comparison(claim: Comparison, records: Records) -> Verdict:
    """The tests are those of `nids compare`, whose verdicts are on the rivals."""
    own, score = records[claim.experiment.name], claim.score
    rivals = {name: records[each.name] for name, each in claim.rivals.items()}
    tests = dict(zip(rivals, own.comparisons[claim.key], strict=True))
    nearest = max(rivals, key=lambda name: (tests[name]["verdict"] == "better", rivals[name].mean(score)))
    gap = own.mean(score) - rivals[nearest].mean(score)
    measured = f"{percent(own.mean(score))}% against {percent(rivals[nearest].mean(score))}% for {nearest}"
    if obstacles := list(_obstacles([own, *rivals.values()], score, gap)):
        return Verdict(UNTESTED, measured, obstacles[0])
    found = {test["verdict"] for test in tests.values()}
    low, high = tests[nearest]["interval"]
    outcome = FAILED if "better" in found else HELD if found == {"worse"} else NOISE
    return Verdict(outcome, measured + _gap(gap, (high - low) / 2))


def _gap(gap: float, margin: float) -> str:
    return f" ({100 * gap:+.2f}, margin {percent(margin)})"


def _lacking(experiment: Experiment, record: Record) -> Iterator[str]:
    """A published figure is about all of the paper's rows."""
    for step in record.lineage.all(CleanStep):
        if step.rows.records < ((step.origin or {}).get("rows") or np.inf):
            yield "we have only part of the data"
    if experiment.capped:
        yield "our rows are capped"


def _obstacles(records: list[Record], score: str, gap: float) -> Iterator[str]:
    """What keeps any claim from a verdict. The records share their test rows."""
    matrix = records[0].confusion
    attacks = matrix[1:].sum(axis=1)
    if any(step.simulated for step in records[0].lineage.all(CleanStep)):
        yield "the data is simulated"
    if any(len(record.runs) < SEEDS for record in records):
        yield "it has too few seeds"
    if score == "macro_f1" and attacks.max() > ONE_CLASS * attacks.sum():
        yield f"{attacks.max():,} of the {attacks.sum():,} test attacks are of one class"
    if abs(gap) <= one_row(matrix, score):
        yield "one test row decides it"


def one_row(matrix: np.ndarray, score: str) -> float:
    """The most that another answer for one test row can move a score."""
    changed = []
    for (truth, label), other in product(np.argwhere(matrix), range(len(matrix))):
        changed.append(moved := matrix.copy())
        moved[truth, label] -= 1
        moved[truth, other] += 1
    return float(np.abs(metrics.overall(np.array(changed))[score] - metrics.overall(matrix)[score]).max())
