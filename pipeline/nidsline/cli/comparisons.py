"""Comparisons as Markdown, for a pull request or a paper."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nidsline.evaluation.summary import LARGE_CLASSES, differs
from nidsline.report.wording import INCIDENTS, plural, quantity, spread
from nidsline.terminal import markdown_table, marked, percent, printable

if TYPE_CHECKING:
    from nidsline.experiments.comparing import Comparison, Score
    from nidsline.experiments.significance_table import Difference, Means, SignificanceTable

ROWS = {
    "same": "Both were tested on the same rows: the intervals over rows are a paired bootstrap.",
    "different": "**The test rows differ**, so the scores answer different questions. "
    "The intervals over rows are an unpaired bootstrap.",
    "unavailable": "Row noise is unknown without the predictions. Get them with `dvc fetch --all-commits`.",
}
OVERLAP = (
    "Splits share rows, so their scores are not independent: Nadeau and Bengio's correction allows for that."
)


def code(value: Any) -> str:
    """A code span, in which text from outside can start no link, mention or new cell."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    text = " ".join(printable(text).split()).replace("|", "\\|") or '""'
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def markdown(comparison: Comparison, sides: Sequence[str]) -> str:
    first, second = comparison.experiments
    title = code(first) if first == second else f"{code(first)} against {code(second)}"
    names = [marked(code(side), simulated=sim) for side, sim in zip(sides, comparison.simulated, strict=True)]
    moved = [score for score in comparison.scores if score.verdict != "same"]
    blocks = [f"### {marked(title, simulated_data=any(comparison.simulated))}"]
    stale = [code(side) for side, is_stale in zip(sides, comparison.stale, strict=True) if is_stale]
    if stale:
        blocks.append(_stale(stale))
    if moved:
        over = "splits" if comparison.splits else "seeds"
        header = ["score", *names, "change, points", "95% over rows", f"95% over {over}", "verdict"]
        blocks.append(markdown_table(header, map(_cells, moved), len(header)))
        blocks.append(f"{ROWS[comparison.rows]} {_seeds(comparison, sides)}")
    elif not (stale or comparison.incidents):
        blocks.append("No score changed.")
    if comparison.incidents:
        blocks.append(
            _incidents(names, {each.name: (each.first, each.second) for each in comparison.incidents})
        )
    if comparison.changes:
        rows = ((c.kind, code(c.name), *_values(c.first, c.second)) for c in comparison.changes)
        blocks.append(markdown_table(["changed", "name", *names], rows, 4))
    if not comparison.traced:
        blocks.append("Changes to data and code are unknown: the lineage is not at hand.")
    elif not (comparison.changes or stale):
        blocks.append("The settings, data and code are the same.")
    return "\n\n".join(blocks)


def table_markdown(table: SignificanceTable, scores: Sequence[str]) -> str:
    """`scores` are those whose means are shown."""
    entries, tested = table.experiments, sum(each.p is not None for each in table.differences)
    names = [marked(code(each.name), simulated=each.simulated) for each in entries]
    title = marked(f"{len(entries)} experiments", simulated_data=any(each.simulated for each in entries))
    blocks = [f"### {title}"]
    if stale := [code(each.name) for each in entries if each.stale]:
        blocks.append(_stale(stale))
    if any(differs(each.mean) for each in entries):
        scores = [name for s in scores for name in ((s, LARGE_CLASSES) if s == "macro_f1" else (s,))]
    scores = list(dict.fromkeys(scores))
    means = (_means(name, each, scores) for name, each in zip(names, entries, strict=True))
    blocks.append(
        markdown_table(["experiment", "runs", "validation `macro_f1`", *map(code, scores)], means, 2)
    )
    blocks.append("Choose by the validation score. The others are test scores, as mean ± standard deviation.")
    header = ["score", "experiment", "against", "difference, points", "95% interval", "p", "corrected p"]
    blocks.append(markdown_table([*header, "noise from", "verdict"], map(_tested, table.differences), 3))
    if tested:
        blocks.append(
            f"Verdicts follow the corrected p: by Holm's method over {plural(tested, 'test')}, "
            "the chance of any false finding is at most 5%. Each interval is for its difference alone."
        )
    blocks += _cautions(table)
    figures = {key: [(each.incidents or {}).get(key) for each in entries] for key in INCIDENTS}
    if changed := {key: values for key, values in figures.items() if len(set(values)) > 1}:
        blocks.append(_incidents(names, changed))
    return "\n\n".join(blocks)


def _means(name: str, entry: Means, scores: Sequence[str]) -> list[str]:
    shown = (f"{percent(entry.mean.get(key))} {spread(entry.std.get(key))}".strip() for key in scores)
    return [name, entry.runs or "1", percent(entry.validation_macro_f1), *shown]


def _tested(each: Difference) -> list[str]:
    change = "n/a" if each.difference is None else _points([each.difference])
    ps = ("" if p is None else "< 0.0001" if p < 1e-4 else f"{p:.4f}" for p in (each.p, each.p_corrected))
    names = map(code, (each.score, each.second, each.first))
    return [*names, change, _points(each.interval), *ps, ", ".join(each.noise), _verdict(each.verdict)]


def _cautions(table: SignificanceTable) -> Iterator[str]:
    for rows, text in ROWS.items():
        pairs = dict.fromkeys(
            f"{code(d.second)} against {code(d.first)}" for d in table.differences if d.rows == rows
        )
        if pairs and rows != "same":
            yield f"{', '.join(pairs)}: {text}"
    if any(differs(each.mean) for each in table.experiments) and any(
        each.score == "macro_f1" and each.verdict == "within noise" for each in table.differences
    ):
        yield f"Classes with few test rows widen the intervals. `--score {LARGE_CLASSES}` leaves them out."
    if any("splits" in each.noise for each in table.differences):
        yield OVERLAP
    if single := [code(each.name) for each in table.experiments if not each.runs]:
        yield _one_seed(single)
    if unused := [f"{runs} of {code(e.name)}" for e in table.experiments for runs in e.unused_repeats]:
        yield f"Left out, as not all were repeated that way: {', '.join(unused)}."


def _incidents(names: Sequence[str], figures: Mapping[str, Sequence[float | None]]) -> str:
    rows = ((INCIDENTS.get(key, code(key)), *map(quantity, values)) for key, values in figures.items())
    return markdown_table(["incidents (one run, noise unknown)", *names], rows)


def _stale(names: Sequence[str]) -> str:
    return (
        f"**Stale results** in {' and '.join(names)}: the settings, data or code have changed since "
        "these scores were made, and the effect of that change is not shown. Run `dvc repro`."
    )


def _one_seed(names: Sequence[str]) -> str:
    return f"Seed noise is unknown: there is one seed for {' and '.join(names)}. Run `nids repeat`."


def _verdict(verdict: str) -> str:
    return f"**{verdict}**" if verdict in ("better", "worse") else verdict


def _values(*values: Any) -> list[str]:
    return ["none" if value is None else code(value) for value in values]


def _cells(score: Score) -> list[str]:
    shown = (
        percent(value) + (f" ± {100 * deviation:.2f}" if deviation is not None and score.over_seeds else "")
        for value, deviation in zip((score.first, score.second), score.deviations, strict=True)
    )
    change = "" if score.first is None or score.second is None else _points([score.second - score.first])
    verdict = _verdict(score.verdict)
    return [code(score.name), *shown, change, _points(score.over_rows), _points(score.over_seeds), verdict]


def _points(shares: Sequence[float] | None) -> str:
    return " to ".join(f"{100 * share:+.2f}" for share in shares or ())


def _seeds(comparison: Comparison, sides: Sequence[str]) -> str:
    if comparison.splits:
        return (
            f"A score with ± is the mean and standard deviation over {comparison.splits}, "
            f"whose interval gives the verdict. {OVERLAP} The interval over rows is that of the saved models."
        )
    single = [code(side) for side, count in zip(sides, comparison.seeds, strict=True) if count < 2]
    if single:
        return _one_seed(single)
    return (
        "A score with ± is the mean and standard deviation over {} and {} seeds. ".format(*comparison.seeds)
        + "The interval over rows is that of the first seed's models."
    )
