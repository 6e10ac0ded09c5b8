"""How far a score can be believed."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from nidsline.data import leaks
from nidsline.data.summary import SplitSummary
from nidsline.evaluation.intervals import wilson
from nidsline.evaluation.metrics import FEWEST_TO_ASSESS
from nidsline.features.selection import row_hashes
from nidsline.features.windows import WINDOWS
from nidsline.formats import BENIGN
from nidsline.terminal import counted, listed, percent

Frames = Iterable[pl.DataFrame]


def hashes(frames: Frames, features: Sequence[str]) -> pl.DataFrame:
    """Each row's `label`, and the `hash` of its features."""
    label = pl.col("label").cast(pl.Categorical)
    return pl.concat(frame.select(label, hash=row_hashes(frame.select(features))) for frame in frames)


def audit(
    predictions: pl.DataFrame,
    test: pl.DataFrame,
    train: pl.DataFrame,
    sample: pl.DataFrame,
    split: SplitSummary,
    protocol: str = "",
) -> dict[str, Any]:
    """`test` and `train` are those rows' `hashes`; `sample` is a `leaks.sample` of the training rows."""
    duplicate = test["hash"].is_in(train["hash"].unique().implode())
    rows = predictions.select("truth", "label", duplicate=duplicate, hash=test["hash"])
    distinct = {"train": _distinct_rows(train), "test": _distinct_rows(test)}
    alone, benign = rows.filter(~pl.col("duplicate")), rows.filter(truth=BENIGN)
    commonest = rows.group_by("hash", "truth").len().group_by("hash").agg(pl.col("len").max())
    alarms = int((benign["label"] != BENIGN).sum())
    separations = leaks.separations(sample, split.features)
    sizes = dict.fromkeys(split.untested, 0) | distinct["test"]
    facts = {
        "test_rows": len(rows),
        "twin_rows": len(rows) - len(alone),
        "twin_share": 1 - len(alone) / len(rows),
        "accuracy": (rows["truth"] == rows["label"]).mean(),
        "accuracy_without_twins": (alone["truth"] == alone["label"]).mean(),
        "accuracy_ceiling": commonest["len"].sum() / len(rows),
        "leaking_features": {name: score for name, score in separations.items() if score >= leaks.SUSPECT},
        "strongest_features": dict(list(separations.items())[:3]),
        "identifiers_as_features": split.identifiers_as_features,
        "distinct_rows": distinct,
        "small_classes": {name: size for name, size in sizes.items() if size < FEWEST_TO_ASSESS},
        "false_alarms_per_million": 1e6 * alarms / len(benign) if len(benign) else None,
        "false_alarms_per_million_interval": [1e6 * end for end in wilson(alarms, len(benign)) or ()],
    }
    checks = [_duplicates, _ceiling, _leaks, _training_rows, _small_classes, _false_alarms]
    if WINDOWS[0] in split.features:
        facts["shuffled_context"] = protocol in ("strict", "random")
        checks.insert(0, _context)
    findings = (finding(facts) for finding in checks)
    return facts | {"findings": [dict(zip(("title", "text", "warning"), f, strict=True)) for f in findings]}


def _distinct_rows(rows: pl.DataFrame) -> dict[str, int]:
    return dict(sorted(rows.group_by("label").agg(pl.col("hash").n_unique()).rows()))


def _context(facts: dict[str, Any]) -> tuple[str, str, bool]:
    text = "The test rows are apart from the training rows in time or by file, as they must be."
    if facts["shuffled_context"]:
        text = (
            "With context=true, neighbouring flows share their window features, and this shuffled split puts "
            "them on both sides. The scores are too high. Use --protocol temporal."
        )
    return "Window features", text, facts["shuffled_context"]


def _duplicates(facts: dict[str, Any]) -> tuple[str, str, bool]:
    text = "No test row has the features of a training row."
    if facts["twin_rows"]:
        text = (
            f"Test rows with the features of a training row: {facts['twin_rows']:,} "
            f"({percent(facts['twin_share'])}). Accuracy is {percent(facts['accuracy'])} with them and "
            f"{percent(facts['accuracy_without_twins'])} without."
        )
    return "Duplicates", text, facts["twin_share"] >= 0.05


def _ceiling(facts: dict[str, Any]) -> tuple[str, str, bool]:
    text = "No two test rows have equal features and different labels."
    if facts["accuracy_ceiling"] < 1:
        text = (
            "Some test rows have equal features and different labels, so no model that classifies a row "
            f"alone can pass {percent(facts['accuracy_ceiling'])} accuracy."
        )
    return "Conflicting labels", text, facts["accuracy_ceiling"] < 0.99


def _leaks(facts: dict[str, Any]) -> tuple[str, str, bool]:
    leaking, identifiers = facts["leaking_features"], facts["identifiers_as_features"]
    shown = list((leaking or facts["strongest_features"]).items())[:8]
    listed = ", ".join(f"{name} {percent(score)}" for name, score in shown)
    opening = "These give the label away" if leaking else "No feature gives the label away. The strongest"
    text = f"{opening}, each by its balanced accuracy alone at attack against benign: {listed}."
    text = text if shown else "There are too few attack or benign training rows to tell."
    if identifiers:
        text += f" Identifiers are used as features: {', '.join(identifiers)}."
    return "Single features", text, bool(leaking or identifiers)


def _training_rows(facts: dict[str, Any]) -> tuple[str, str, bool]:
    train, test = facts["distinct_rows"]["train"], facts["distinct_rows"]["test"]
    text = f"{sum(train.values()):,} in training and {sum(test.values()):,} in the test rows."
    if few := [
        f"{name} ({n:,} against {test[name]:,})" for name, n in train.items() if n < test.get(name, 0)
    ]:
        text += f" These classes have fewer to train on than to test on: {listed(few)}."
    return "Distinct rows", text, bool(few)


def _small_classes(facts: dict[str, Any]) -> tuple[str, str, bool]:
    small = facts["small_classes"]
    enough = f"Each has {FEWEST_TO_ASSESS} distinct test rows or more."
    text = f"Too few distinct test rows to assess: {counted(small)}." if small else enough
    return "Small classes", text, bool(small)


def _false_alarms(facts: dict[str, Any]) -> tuple[str, str, bool]:
    if (rate := facts["false_alarms_per_million"]) is None:
        return "False alarms", "No test row is benign, so their rate is unknown.", True
    low, high = facts["false_alarms_per_million_interval"]
    text = f"{rate:,.0f} per million benign flows (95% interval: {low:,.0f} to {high:,.0f})."
    return "False alarms", text, rate >= 1e4
