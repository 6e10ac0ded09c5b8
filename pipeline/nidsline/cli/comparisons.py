"""A comparison as Markdown for a pull request."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nidsline.terminal import markdown_table, marked, percent, printable

if TYPE_CHECKING:
    from nidsline.experiments.comparing import Comparison, Score

ROWS = {
    "same": "Both were tested on the same rows: the intervals over rows are a paired bootstrap.",
    "different": "**The test rows differ**, so the scores answer different questions. "
    "The intervals over rows are an unpaired bootstrap.",
    "unavailable": "Row noise is unknown without the predictions. Get them with `dvc fetch --all-commits`.",
}


def code(value: Any) -> str:
    """A code span, in which text from outside can start no link, mention or new cell."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    text = " ".join(printable(text).split()).replace("|", "\\|") or '""'
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def markdown(comparison: "Comparison", sides: Sequence[str]) -> str:
    first, second = comparison.experiments
    title = code(first) if first == second else f"{code(first)} against {code(second)}"
    names = [marked(code(side), simulated=sim) for side, sim in zip(sides, comparison.simulated, strict=True)]
    moved = [score for score in comparison.scores if score.verdict != "same"]
    blocks = [f"### {marked(title, simulated_data=any(comparison.simulated))}"]
    stale = [code(side) for side, is_stale in zip(sides, comparison.stale, strict=True) if is_stale]
    if stale:
        blocks.append(
            f"**Stale results** in {' and '.join(stale)}: the settings, data or code have changed since "
            "these scores were made, and the effect of that change is not shown. Run `dvc repro`."
        )
    if moved:
        header = ["score", *names, "change, points", "95% over rows", "95% over seeds", "verdict"]
        blocks.append(markdown_table(header, map(_cells, moved), len(header)))
        blocks.append(f"{ROWS[comparison.rows]} {_seeds(comparison, sides)}")
    elif not stale:
        blocks.append("No score changed.")
    if comparison.changes:
        rows = ((c.kind, code(c.name), *_values(c.first, c.second)) for c in comparison.changes)
        blocks.append(markdown_table(["changed", "name", *names], rows, 4))
    if not comparison.traced:
        blocks.append("Changes to data and code are unknown: the lineage is not at hand.")
    elif not (comparison.changes or stale):
        blocks.append("The settings, data and code are the same.")
    return "\n\n".join(blocks)


def _values(*values: Any) -> list[str]:
    return ["none" if value is None else code(value) for value in values]


def _cells(score: "Score") -> list[str]:
    shown = (
        percent(value) + (f" ± {100 * deviation:.2f}" if deviation is not None and score.over_seeds else "")
        for value, deviation in zip((score.first, score.second), score.deviations, strict=True)
    )
    change = "" if score.first is None or score.second is None else _points([score.second - score.first])
    verdict = f"**{score.verdict}**" if score.verdict in ("better", "worse") else score.verdict
    return [code(score.name), *shown, change, _points(score.over_rows), _points(score.over_seeds), verdict]


def _points(shares: Sequence[float] | None) -> str:
    return " to ".join(f"{100 * share:+.2f}" for share in shares or ())


def _seeds(comparison: "Comparison", sides: Sequence[str]) -> str:
    single = [code(side) for side, count in zip(sides, comparison.seeds, strict=True) if count < 2]
    if single:
        return f"Seed noise is unknown: there is one seed for {' and '.join(single)}. Run `nids repeat`."
    return (
        "A score with ± is the mean and standard deviation over {} and {} seeds. ".format(*comparison.seeds)
        + "The interval over rows is that of the first seed's models."
    )
