"""Line charts, with every position as a share of the plot's width or height."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from nidsline.report.results import ExperimentResult

type Point = tuple[float, float]
RAREST_ALARMS = 1e-4  # the left edge of the ROC, whose point is what happens at few false alarms


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: dict[float, str]  # the first and the last are its ends
    log: bool = False

    def place(self, value: float) -> float:
        low, *_, high = self.ticks
        value = min(max(value, low), high)
        return math.log(value / low, high / low) if self.log else (value - low) / (high - low)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: dict[str, list[Point]]
    spot: Point | None = None  # where the detector's verdicts fall

    def drawn(self, points: Iterable[Point], left: int, top: int, width: int, height: int) -> str:
        """As SVG's `points`, in a plot of this place and size."""
        places = ((self.x.place(across), self.y.place(up)) for across, up in points)
        return " ".join(f"{left + width * x:.1f},{top + height * (1 - y):.1f}" for x, y in places)


def _shares(label: str) -> Axis:
    return Axis(label, {step / 4: f"{25 * step}%" for step in range(5)})


def _from_zero(label: str, values: Iterable[float], whole: bool = False) -> Axis:
    """About four round steps that reach the largest value."""
    top = max(values) or 1
    power = 10.0 ** math.floor(math.log10(top / 5))
    step = max(next(power * size for size in (1, 2, 5, 10) if 5 * power * size >= top), 1 if whole else 0)
    return Axis(label, {step * at: f"{step * at:g}" for at in range(math.ceil(top / step) + 1)})


def roc(experiment: ExperimentResult) -> Chart | None:
    scores, curve = experiment.metrics, experiment.details["curve"]
    if scores["auc"] is None:
        return None
    ticks = {RAREST_ALARMS * 10**power: f"{100 * RAREST_ALARMS * 10**power:g}%" for power in range(5)}
    x, y = Axis("False alarms", ticks, log=True), _shares("Attacks detected")
    line = _stairs(zip(curve["false_positive_rate"], curve["detection_rate"], strict=True))
    spot = scores["false_positive_rate"], scores["detection_rate"]
    return Chart(f"ROC, with an area of {scores['auc']:.4f}", x, y, {"any threshold": line}, spot)


def precision_recall(experiment: ExperimentResult) -> Chart | None:
    if experiment.metrics["auc"] is None:
        return None
    curve = experiment.details["curve"]
    x, y = _shares("Attacks detected"), _shares("Alerts that are attacks")
    line = list(zip(curve["detection_rate"], curve["precision"], strict=True))
    return Chart("Precision and recall", x, y, {"any threshold": line})


def losses(experiment: ExperimentResult) -> Chart | None:
    history = experiment.details["run"]["history"]
    lines = {
        part: points
        for part, key in (("training", "train_loss"), ("validation", "validation_loss"))
        if (points := [(epoch["epoch"], epoch[key]) for epoch in history if epoch.get(key) is not None])
    }
    if not lines:
        return None
    epochs, values = zip(*(point for line in lines.values() for point in line), strict=True)
    x, y = _from_zero("Epoch or round", epochs, whole=True), _from_zero("Loss", values)
    return Chart("Loss in training", x, y, lines)


def _stairs(points: Iterable[Point]) -> list[Point]:
    """On a log axis, a straight line between two points would claim detections that no threshold gives."""
    return list(dict.fromkeys(p for a, b in pairwise(points) for p in (a, (b[0], a[1]), b)))
