"""What lies behind the figures that would surprise a reader. None of it has a verdict."""

from collections.abc import Callable, Iterator

import numpy as np

from nidsline import papers
from nidsline.formats.base import key
from nidsline.report.results import Json
from nidsline.report.wording import percent
from nidsline.terminal import markdown_table
from study import design, formatting
from study.design import Section
from study.records import Records


def mistakes(run: Json, most: int) -> str:
    """The commonest, such as "Of its 25 errors, 18 are DoS called Probe"."""
    wrong, names = np.array(run["confusion"]), run["classes"]
    np.fill_diagonal(wrong, 0)
    kinds = sorted(np.argwhere(wrong).tolist(), key=lambda at: -wrong[*at])[:most]
    listed = [f"{wrong[truth, label]:,} are {names[truth]} called {names[label]}" for truth, label in kinds]
    return f"Of its {wrong.sum():,} errors, {', '.join(listed)}." if listed else "It made no error."


def _cbf_ids(section: Section, records: Records) -> Iterator[str]:
    own = records[design.CBF_OWN_RECIPE.name]
    run, sizes = own.runs[0], own.lineage.split.classes
    losses = run["validation_losses"]
    trained, held = (sum(sizes[part].values()) for part in ("train", "validation"))
    yield "### Its own recipe on NSL-KDD"
    yield (
        f"The paper counts the `{design.MISLABELLED}` rows as normal, and we as R2L. The last column scores "
        f"the same answers by its labels. It names no validation rows, where we hold back {held:,} and "
        f"train on {trained:,}. Its recipe keeps the last epoch, at a constant rate. The validation loss "
        f"was lowest in epoch {np.argmin(losses) + 1} of {len(losses)}, and ended "
        f"{losses[-1] / min(losses) - 1:.0%} higher."
    )
    yield markdown_table(
        ["Recipe", "Accuracy", "By the paper's labels"],
        (
            [name, *formatting.scores(records[each.name], "accuracy", "relabelled_accuracy")]
            for name, each in design.CBF_RECIPES.items()
        ),
    )
    cells = papers.load(section.paper).tables["classes"].grids[0].cells
    recalls = {
        key(c.of): float(c.published) / 100 for c in cells if (c.run.variant, c.score) == ("", "recall")
    }
    errors = (
        f"{name} {row.sum() - row[at]} ({row.sum() * (1 - recalls[key(name)]):.0f})"
        for at, (name, row) in enumerate(zip(run["classes"], own.confusion, strict=True))
    )
    yield f"The `paper` run's errors by class, and those at the published recalls: {', '.join(errors)}."


def _adfcnn_bilstm(section: Section, records: Records) -> Iterator[str]:
    yield "### Conflicting labels"
    yield (
        "Test rows with equal features and different labels set a ceiling on accuracy, even for a model that "
        "knew their labels. A smaller sample has fewer such rows, and so a higher ceiling."
    )
    rows, findings = [], []
    for headline, unbalanced in zip(design.CONFLICTING, design.UNBALANCED, strict=True):
        experiment, own = headline.experiment, records[headline.experiment.name]
        models = (records[each.name] for each in (experiment, unbalanced, headline.boosted) if each)
        accuracies = (formatting.mean(each.values("accuracy")) for each in models)
        limits = formatting.published(experiment), percent(own.ceiling)
        rows.append([formatting.rows(experiment, own), *limits, *accuracies])
        reach = "above" if experiment.published["accuracy"] > own.ceiling else "within"
        forced = round((1 - own.ceiling) * own.confusion.sum())
        errors = max(own.confusion.sum() - own.confusion.trace(), 1)
        findings.append(
            f"- On {formatting.dataset(experiment)} the published figure is {reach} the ceiling. "
            f"Conflicting labels force {forced:,} errors, which is {forced / errors:.0%} of the first "
            f"seed's. {mistakes(own.runs[0], 3)}"
        )
    header = ["Data", "Published", "Ceiling", "ADFCNN-BiLSTM", "With no balancing", "`boosted`"]
    yield markdown_table(header, rows)
    whole = records[design.CBF_UNSW.name]
    findings[-1] += (
        f" On {formatting.rows(design.CBF_UNSW, whole)}, the ceiling is {percent(whole.ceiling)}%."
    )
    yield "\n".join(findings)


def _hrc(section: Section, records: Records) -> Iterator[str]:
    trees = records[design.KDD99_BOOSTED.name].runs[0]
    yield (
        f"On KDD Cup 99 `boosted` has an accuracy of {percent(trees['accuracy'])}%, and detects "
        f"{percent(trees['detection_rate'])}% of the attacks. {mistakes(trees, 1)}"
    )
    yield "### Our question: does the forecast beat persistence?"
    yield (
        "The paper does not claim this. Persistence repeats the last true label. Both are scored on attack "
        "against benign. An onset is an attack row after a benign one."
    )
    rows = []
    for experiment in (headline.experiment for headline in section.headlines):
        runs = [run["forecast"] for run in records[experiment.name].runs]
        cells = (
            formatting.mean([run[guess][score] for run in runs])
            for score in ("binary_accuracy", "onset_recall")
            for guess in ("forecast", "persistence")
        )
        rows.append([formatting.dataset(experiment), f"`{experiment.plan.recipe}`", *cells])
    header = ["Data", "Recipe", "Forecast", "Persistence", "Onsets foreseen", "Onsets, by persistence"]
    yield markdown_table(header, rows, 2)


BY_PAPER: dict[str, Callable[[Section, Records], Iterator[str]]] = {
    "cbf-ids": _cbf_ids,
    "adfcnn-bilstm": _adfcnn_bilstm,
    "hrc": _hrc,
}
