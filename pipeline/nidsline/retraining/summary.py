"""A decision in words and as a table."""

from collections.abc import Iterator, Mapping
from typing import Any

from nidsline.evaluation.metrics import HEADLINES
from nidsline.terminal import counted, in_words, listed, marked, percent

OUTCOMES = {
    "promoted": "Promoted {model} as version {version}, in place of {current}",
    "kept": "{current} stays deployed, and the batch is kept for later challengers",
    "quarantined": "{current} stays deployed, and the batch is quarantined",
    "waiting": "{current} stays deployed, and the batch waits for more rows",
}


def lines(decision: Mapping[str, Any]) -> Iterator[str]:
    drift = decision["drift"]
    parts = counted({in_words(part): rows for part, rows in decision["rows"].items()})
    yield f"{marked('New rows', simulated_data=decision['simulated'])}: {parts or 'none'}."
    if moved := drift["features"]:
        most = ", ".join(f"{name} {index:.2f}" for name, index in list(moved.items())[:8])
        yield f"Drift: {len(moved)} features moved. The largest PSI: {most}."
    else:
        yield f"Drift: {'too few rows to tell' if moved is None else 'no feature moved'}."
    if drift["new_attacks"]:
        yield f"Attacks that the current model never saw: {counted(drift['new_attacks'], 8)}."
    for rows, scores in decision.get("scores", {}).items():
        yield f"On {scores['rows']:,} {in_words(rows)} rows, current and challenger:"
        for name in HEADLINES:
            yield f"  {name:<20}{percent(scores['current'][name]):>8}{percent(scores['challenger'][name]):>9}"
    for loss in decision.get("spared", ()):
        yield f"Too few rows were lost to count against the challenger: {loss}."
    yield f"{OUTCOMES[decision['outcome']].format(**decision)}: {'; '.join(decision['reasons'])}."
    if decision["review"]:
        yield (
            "Unlabelled rows in incidents or beyond the false-alarm budget are held for review, not learned "
            f"as benign. They are listed in {listed(decision['review'], 3)}. To release an incident's, give "
            "`nids feedback` its id from there. Or retrain with --reconsider and either --label-table FILE "
            "or, if all are harmless, --reviewed."
        )
        if earlier := listed(map(str, decision["held_earlier"])):
            yield f"--reviewed would also release the rows held in earlier batches: {earlier}."
    elif decision["outcome"] == "quarantined":
        yield "If its labels are right, and you accept the loss, retrain with --reconsider and wider margins."


def table(decision: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {"rows": rows, "model": model, "simulated": decision["simulated"]}
        | {name: scores[model][name] for name in HEADLINES}
        for rows, scores in decision.get("scores", {}).items()
        for model in ("current", "challenger")
    ]
