"""Whether a challenger replaces the current model, from their answers on rows that neither learned from."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from nidsline.evaluation import differences, results
from nidsline.formats import BENIGN
from nidsline.retraining.policy import Policy
from nidsline.retraining.review import SUSPECT
from nidsline.terminal import percent

COMPARED = {"macro_f1": "macro-F1", "accuracy": "accuracy"}
LEAST_MCC = 0.2
FEWEST_OF_A_CLASS = 10
MOST_SILENCED = 0.1  # of the alerts that are held for review as possible attacks

type Pair = tuple[pl.DataFrame, pl.DataFrame]  # the predictions of the current model and of the challenger


def decide_promotion(
    new: Pair, fixed: Pair, taught: Collection[str], policy: Policy, in_review: Pair | None = None
) -> dict[str, Any]:
    """The `outcome`, its `reasons` and the figures. `taught` is the attacks in the new training rows.

    `in_review` is of the rows that are held for review, with the reason and whether each is `held` out.
    """
    bounds = differences.paired(_beside(new))
    moves = _moves(bounds)
    if in_review:  # without them, only the current model is spared some of its false alarms
        rows = pl.concat([_beside(new), _beside(in_review).filter(in_review[0]["held"])])
        lenient = _moves(differences.paired(rows))
        moves = {name: 0 if move < 0 <= lenient[name] else move for name, move in moves.items()}
    figures = {"new": _figures(new), "frozen": _figures(fixed)}
    figures["new"]["intervals"] = {name: bounds[name] for name in COMPARED}
    before, after = figures["new"]["current"], figures["new"]["challenger"]
    said = {
        name: f"on the new rows, {title} goes from {percent(before[name])} to {percent(after[name])}"
        for name, title in COMPARED.items()
    }
    harms = [said[name] for name, move in moves.items() if move < 0]
    losses = _losses(_beside(fixed), policy)
    harms += _unlearnable(new[1], taught) + (_silenced(in_review, policy) if in_review else [])
    harms += [loss for loss, rows in losses.items() if rows > policy.spare_rows]
    if harms:
        outcome, reasons = "quarantined", harms
    elif gains := [said[name] for name, move in moves.items() if move > 0]:
        outcome, reasons = "promoted", gains
    else:
        outcome, reasons = "kept", [f"{said['macro_f1']}, which is not statistically significant"]
    spared = [loss for loss in losses if loss not in harms]
    return {"outcome": outcome, "reasons": reasons, "spared": spared, "scores": figures}


def _moves(bounds: Mapping[str, Any]) -> dict[str, int]:
    return {name: differences.direction(name, bounds[name] or [0, 0]) for name in COMPARED}


def _beside(pair: Pair) -> pl.DataFrame:
    return pair[0].select("truth", first="label", second=pair[1]["label"])


def _figures(pair: Pair) -> dict[str, Any]:
    return {"rows": len(pair[0]), "current": results.scores(pair[0]), "challenger": results.scores(pair[1])}


def _unlearnable(predictions: pl.DataFrame, taught: Collection[str]) -> list[str]:
    """On labels that are noise, a challenger can win by guessing in the right proportions."""
    rows = predictions.filter(pl.col("attack").is_in(list(taught)))
    if (rows["truth"].unique_counts() >= FEWEST_OF_A_CLASS).sum() < 2:
        return []
    mcc = results.scores(rows)["mcc"]
    reason = f"the labels look random: trained on them, the challenger has an MCC of {mcc:.2f}"
    return [reason] if mcc < LEAST_MCC else []


def _silenced(in_review: Pair, policy: Policy) -> list[str]:
    """An attack's quieter flows raise no alert, are learned as benign, and can take the others with them."""
    before, after = (len(rows.filter(pl.col("label") != BENIGN, review=SUSPECT)) for rows in in_review)
    reason = f"of the possible attacks under review, {after:,} would raise an alert, where {before:,} do now"
    return [reason] if before - after > max(MOST_SILENCED * before, policy.spare_rows) else []


def _losses(rows: pl.DataFrame, policy: Policy) -> dict[str, int]:
    """Each class that is outside its margin, in words, with the rows that it lost."""
    hits = rows.group_by("truth").agg(pl.len(), (pl.col("first", "second") == pl.col("truth")).sum())
    losses = {}
    for name, count, before, after in hits.sort("truth").rows():
        margin = policy.false_alarm_margin if name == BENIGN else policy.recall_margin
        if (lost := before - after) > margin * count:
            score = f"the recall of {name} falls"
            if name == BENIGN:
                score, before, after = "false alarms rise", count - before, count - after
            change = f"from {percent(before / count)} to {percent(after / count)}"
            beyond = f"beyond the margin of {100 * margin:g} points"
            losses[f"{score} {change} of {count:,} fixed test rows, {beyond}"] = lost
    return losses
