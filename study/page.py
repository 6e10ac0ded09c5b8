"""docs/results.md, from the records."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nidsline import papers
from nidsline.lineage.steps import CleanStep, Lineage
from nidsline.report.results import Json
from nidsline.report.wording import SCORES, extent, percent
from nidsline.terminal import markdown_table
from study import design, explanations, formatting, verdicts, versions
from study.design import Section, Table
from study.records import Records

BOTH = ("accuracy", "macro_f1")
BOOSTED = "`boosted`: accuracy / macro-F1"


def render(records: Records, incidents: Json) -> str:
    runs = [run for record in records.values() for run in record.runs]
    code = [*incidents["code"], *(entry for record in records.values() for entry in record.code)]
    template = Path(__file__).with_name("results.md").read_text(encoding="utf-8")
    return template.format(
        code=versions.single(code),
        versions=_versions(records),
        papers=_papers(records),
        wins=_wins(records),
        cases=_cases(incidents["cases"]),
        nsl_kdd=_nsl_kdd(records),
        sections="\n\n".join(block for section in design.SECTIONS for block in _section(section, records)),
        context=_context(incidents["context"]),
        data=_data(records),
        runs=len(runs),
        hours=f"{sum(run['seconds'] for run in runs) / 3600:.1f}",
    )


def _papers(records: Records) -> str:
    rows = []
    for section in design.SECTIONS:
        experiment = section.headlines[0].experiment
        record, score = records[experiment.name], next(each for each in BOTH if each in experiment.published)
        same_split = (
            each.boosted
            for each in section.headlines
            if each.experiment.plan.dataset == experiment.plan.dataset
        )
        trees = records[next(filter(None, same_split)).name]
        outcomes = Counter(verdicts.decide(claim, records).outcome for claim in section.claims)
        rows.append(
            [
                f"[{section.title}](#{section.title.lower().replace(' ', '-')})",
                formatting.rows(experiment, record),
                SCORES[score],
                formatting.published(experiment, score),
                *(formatting.mean(each.values(score)) for each in (record, trees)),
                *(outcomes[outcome] for outcome in verdicts.OUTCOMES),
            ]
        )
    header = ["Paper", "Data", "Score", "Published", "Measured", "`boosted`", "Claims: held"]
    return markdown_table([*header, *map(str.lower, verdicts.OUTCOMES[1:])], rows, 3)


def _wins(records: Records) -> str:
    """HRC is left out, as it answers before a row arrives."""
    headlines = (headline for section in design.SECTIONS for headline in section.headlines)
    wins = [
        records[each.boosted.name].mean("macro_f1") > records[each.experiment.name].mean("macro_f1")
        for each in headlines
        if each.boosted and not each.experiment.plan.model.sequential
    ]
    return (
        f"It has the higher macro-F1 in {sum(wins)} of {len(wins)} pairs of a paper and a dataset. "
        "That leaves out HRC, which has the harder task of answering before a row arrives."
    )


def _cases(cases: list[Json]) -> str:
    header = ["Case", "Baseline", "The attacker's rank among hosts", "Hosts medium or above", "Hosts listed"]
    rows = (
        [
            each["case"],
            "yes" if each["baseline"] else "no",
            *(each[key] for key in ("attacker", "serious", "listed")),
            "passed" if each["passed"] else "**failed**",
        ]
        for each in cases
    )
    return markdown_table([*header, "Check"], rows, 3)


def _context(tests: list[Json]) -> str:
    columns = {key: SCORES[key] for key in ("detection_rate", "false_positive_rate")}
    columns["detected_at_1_percent"] = "Detected at 1% false alarms"
    rows = (
        [
            each["test"],
            *(f"{percent(each['without'][key])} → {percent(each['with'][key])}" for key in columns),
        ]
        for each in tests
    )
    return markdown_table(["Tested on", *columns.values()], rows)


def _nsl_kdd(records: Records) -> str:
    scores = (*BOTH, "detection_rate", "false_positive_rate")
    rows = (
        [
            f"`{options}`",
            *formatting.scores(records[each.name], *scores),
            formatting.seconds(records[each.name]),
            formatting.published(each),
        ]
        for options, each in design.NSL_KDD.items()
    )
    return markdown_table(
        ["Options", *map(SCORES.__getitem__, scores), "Training", "Published accuracy"], rows
    )


def _data(records: Records) -> str:
    steps = {step.name: step for record in records.values() for step in record.lineage.all(CleanStep)}
    rows = ([f"`{name}`", extent(Lineage([steps[name]]))] for name in design.DATASETS)
    return markdown_table(["Folder", "What it held"], rows, 2)


def _versions(records: Records) -> str:
    found = {pair for record in records.values() for pair in record.lineage.training.versions.items()}
    ordered = sorted(found, key=lambda pair: (pair[0] != "nidsline", pair))
    return ", ".join(map(" ".join, ordered))


def _section(section: Section, records: Records) -> Iterator[str]:
    paper = papers.load(section.paper)
    yield f"## {section.title}"
    yield f"{paper.citation}. {paper.summary} {section.note}"
    claims = []
    for claim in section.claims:
        outcome, measured, reason = verdicts.decide(claim, records)
        shown = f"**{outcome}**" if outcome == verdicts.FAILED else outcome
        claims.append([claim.text, f"{shown}: {reason}" if reason else shown, measured])
    yield markdown_table(["Claim", "Verdict", "Measured (gap, and margin)"], claims, 3)
    for table in section.tables:
        yield from _table(table, records)
    yield "**Beside `boosted`.**"
    yield _headlines(section, records)
    if explain := explanations.BY_PAPER.get(section.paper):
        yield from explain(section, records)


def _headlines(section: Section, records: Records) -> str:
    rows = []
    for headline in section.headlines:
        experiment, own = headline.experiment, records[headline.experiment.name]
        trees = headline.boosted and records[headline.boosted.name]
        rows.append(
            [
                formatting.rows(experiment, own),
                f"`{experiment.plan.recipe}`",
                *formatting.scores(own, *BOTH, "false_positive_rate"),
                formatting.seconds(own),
                " / ".join(percent(trees.mean(score)) for score in BOTH) if trees else "",
            ]
        )
    return markdown_table(
        ["Data", "Recipe", "Accuracy", "Macro-F1", "False alarms", "Training", BOOSTED], rows, 2
    )


def _table(table: Table, records: Records) -> Iterator[str]:
    first, *_ = table.rows.values()
    yield f"**{table.title}**, on {formatting.rows(first, records[first.name])}. {table.note}".strip()
    yield markdown_table(
        ["", f"Published {'accuracy' if table.published == 'accuracy' else 'F1'}", "Accuracy", "Macro-F1"],
        (
            [name, formatting.published(each, table.published), *formatting.scores(records[each.name], *BOTH)]
            for name, each in table.rows.items()
        ),
    )
