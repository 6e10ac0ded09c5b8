"""The papers' claims, each decided by a fixed rule from the records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import hypot

import numpy as np

from nidsline.evaluation.intervals import intervals
from nidsline.report.results import ExperimentResult
from nidsline.report.wording import percent
from study import design
from study.design import Series
from study.records import Records

HELD, FAILED, NOISE, UNTESTED = "Held", "**Did not hold**", "Within noise", "Not tested"
SCORES = {"accuracy": "accuracy", "macro_f1": "macro-F1"}

CAVEATS = {
    "cbf-ids": (
        "The paper's recipe has a constant learning rate and keeps the last epoch's weights, so its score "
        "moves from epoch to epoch. The paper's UNSW-NB15 has both partitions, where this has one."
    ),
    "adfcnn-bilstm": (
        "Every ablation trains for the same number of epochs, so the one with no balancing has fewer rows "
        "and takes fewer steps. No test row is resampled here."
    ),
    "hrc": (
        "The paper gives its forecaster the true labels of past rows, and the `fast` recipe estimates them. "
        "NSL-KDD's rows are in no order, so nothing in it can be forecast. Persistence repeats the last "
        "true label. The hybrids run on KDD Cup 99 in place of AWID3, thinned at random, which shortens its "
        "bursts."
    ),
    "two-stage": (
        "Both tasks are easy. The excerpt has few port scans, so calling every row benign would pass the "
        "published accuracy too: read the macro-F1."
    ),
    "spe-acgan": (
        "The excerpts have far fewer rows than the paper's data, and lack some of its classes, so the "
        "published F1 is shown but not assessed. Some classes have one or two test rows, and each such row "
        "moves the macro-F1 by points."
    ),
}


@dataclass(frozen=True)
class Claim:
    text: str
    verdict: str
    evidence: str


def _interval(experiment: ExperimentResult, score: str) -> list[float]:
    return intervals(np.array(experiment.details["confusion"]), experiment.details["classes"])[score]


def reaches(text: str, experiment: ExperimentResult, published: float) -> Claim:
    """The published accuracy lies in the measured one's 95% interval, or under it."""
    low, high = _interval(experiment, "accuracy")
    evidence = f"{percent(experiment.metrics['accuracy'])}% ({percent(low)} to {percent(high)})"
    return Claim(
        text.format(f"{published:g}% accuracy"), HELD if 100 * high >= published else FAILED, evidence
    )


def beats(
    text: str, experiment: ExperimentResult, rivals: Mapping[str, ExperimentResult], score: str = "accuracy"
) -> Claim:
    """It leads the best rival, or trails it, by more than the two 95% intervals allow."""
    name, rival = max(rivals.items(), key=lambda item: item[1].metrics[score])
    own, other = experiment.metrics[score], rival.metrics[score]
    behind, ahead = (rival, experiment) if own > other else (experiment, rival)
    # An interval is lopsided where rows are few, so only the sides that face each other count.
    noise = hypot(max(own, other) - _interval(ahead, score)[0], _interval(behind, score)[1] - min(own, other))
    verdict = NOISE if abs(own - other) <= noise else HELD if own > other else FAILED
    return Claim(text, verdict, f"{percent(own)}% {SCORES[score]}, against {percent(other)}% for {name}")


def _rows(records: Records, paper: str, table: str) -> dict[str, ExperimentResult]:
    """The experiment of each row of one of the study's tables."""
    series = next(each for each, tables in design.TABLES.items() if each.paper == paper and table in tables)
    return {
        row: records[series.name(cells[0].run.variant)]
        for row, cells in series.grid(table).rows.items()
        if cells[0]
    }


def _headlines(records: Records, paper: str) -> Iterator[Claim]:
    for series in design.HEADLINES:
        if series.paper == paper and series.protocol != "strict" and (figure := series.published("accuracy")):
            yield reaches(f"{{}} on {series.title}", records[series.name(series.headline.variant)], figure)


def _cbf_ids(records: Records) -> Iterator[Claim]:
    recipe = design.PAPER_RECIPE
    yield reaches(
        "{} on NSL-KDD, by its own recipe", records[recipe.name("")], recipe.published("accuracy") or 0
    )
    losses, structures = (_rows(records, "cbf-ids", table) for table in ("losses", "structures"))
    focal, whole = losses.pop("CBF-IDS"), structures.pop("3 Conv + BiLSTM")
    yield beats("Focal loss is the most accurate of three", focal, losses)
    yield beats("Focal loss serves the rare classes best", focal, losses, "macro_f1")
    yield beats("Three convolutions and a BiLSTM are the best of seven structures", whole, structures)
    yield beats("It beats five baselines", whole, _rows(records, "cbf-ids", "baselines"))


def _adfcnn_bilstm(records: Records) -> Iterator[Claim]:
    ablations = _rows(records, "adfcnn-bilstm", "ablations")
    whole = ablations.pop("ADFCNN-BiLSTM")
    for name, ablation in ablations.items():
        yield beats(f"It is worse with {name}", whole, {name: ablation})
    entropy = records[whole.name.replace("-random", "-cross-entropy-random")]
    yield beats("EQLv2 serves the rare classes better", whole, {"cross-entropy": entropy}, "macro_f1")


def _hrc(records: Records) -> Iterator[Claim]:
    yield Claim("91% accuracy on AWID3", UNTESTED, "Its files may not be redistributed, and were not at hand")
    hybrids = _rows(records, "hrc", "hybrids")
    yield beats(
        "Conv1D-LSTM, then CNN1D, is the best of 21 hybrids", hybrids.pop("Conv1D-LSTM, then CNN1D"), hybrids
    )
    for dataset in ("kdd99", "ctu-13"):
        series = Series("hrc", dataset, protocol="temporal")
        scores = records[series.name("")].metrics["forecast"]
        own, naive = (scores[guess]["binary_accuracy"] for guess in ("forecast", "persistence"))
        yield Claim(
            f"Its forecast is worth having, on {series.title}",
            HELD if own > naive else FAILED,
            f"{percent(own)}% right about attack or benign, against {percent(naive)}% for persistence",
        )


def _two_stage(records: Records) -> Iterator[Claim]:
    sizes = _rows(records, "two-stage", "batch-sizes")
    for row in ("batch 50", "batch 500"):
        yield reaches(f"{{}} at {row}", sizes[row], 93.3)


def _spe_acgan(records: Records) -> Iterator[Claim]:
    rows = _rows(records, "spe-acgan", "resamplers")
    for model in dict.fromkeys(row.partition(", ")[2] for row in rows):
        others = {row.partition(", ")[0]: each for row, each in rows.items() if row.endswith(f", {model}")}
        own, none = others.pop("SPE-ACGAN"), others.pop("no resampling")
        yield beats(f"It helps {model}", own, {"no resampling": none}, "macro_f1")
        yield beats(f"It is the best resampler for {model}", own, others, "macro_f1")


OWN: dict[str, Callable[[Records], Iterator[Claim]]] = {
    "cbf-ids": _cbf_ids,
    "adfcnn-bilstm": _adfcnn_bilstm,
    "hrc": _hrc,
    "two-stage": _two_stage,
    "spe-acgan": _spe_acgan,
}


def of(paper: str, records: Records) -> list[Claim]:
    return [*_headlines(records, paper), *OWN[paper](records)]
