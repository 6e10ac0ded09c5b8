"""docs/results.md, from the records."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nidsline import papers
from nidsline.papers.paper import PublishedCell
from nidsline.report import readings
from nidsline.report.results import ExperimentResult
from nidsline.report.wording import SCORES, assignments, decimal, extent, percent
from nidsline.terminal import markdown_table
from study import claims, design
from study.design import Series
from study.records import Records

TITLES = dict(
    zip(papers.NAMES, ("CBF-IDS", "ADFCNN-BiLSTM", "HRC", "Two-stage BiLSTM-CNN", "SPE-ACGAN"), strict=True)
)


def render(records: Records) -> str:
    hours = sum(each.details["run"]["train_cpu_seconds"] for each in records.values()) / 3600
    sections = (block for paper in papers.NAMES for block in _paper(paper, records))
    return (
        Path(__file__)
        .with_name("results.md")
        .read_text(encoding="utf-8")
        .format(
            experiments=len(records),
            hours=f"{hours:.1f}",
            summary=_summary(records),
            data=_data(records),
            official=_official(records),
            papers="\n\n".join(sections),
        )
    )


def _headlines(paper: str) -> list[Series]:
    return [series for series in design.HEADLINES if series.paper == paper]


def _summary(records: Records) -> str:
    rows = []
    for paper in papers.NAMES:
        verdicts = Counter(claim.verdict for claim in claims.of(paper, records))
        pairs = [(records[s.name("boosted")], records[s.name(s.headline.variant)]) for s in _headlines(paper)]
        wins = sum(trees.metrics["macro_f1"] > own.metrics["macro_f1"] for trees, own in pairs)
        counts = (verdicts[verdict] for verdict in (claims.HELD, claims.NOISE, claims.FAILED))
        link = f"[{TITLES[paper]}](#{TITLES[paper].lower().replace(' ', '-')})"
        rows.append([link, *counts, f"{wins} of {len(pairs)}"])
    return markdown_table(
        [
            "Paper",
            "Claims that held",
            "Within noise",
            "Did not hold",
            "Runs where `boosted` has the higher macro-F1",
        ],
        rows,
    )


def _data(records: Records) -> str:
    lineages = {each.dataset: each.lineage for each in records.values()}
    return markdown_table(
        ["Folder", "What it held"], ([f"`{name}`", extent(lineages[name])] for name in design.DATASETS), 2
    )


def _official(records: Records) -> str:
    rows = (
        [
            f"`{assignments({'model': 'boosted'} | settings)}`",
            *(percent(records[name].metrics[key]) for key in SCORES),
            _seconds(records[name]),
        ]
        for name, settings in design.OFFICIAL.items()
    )
    return markdown_table(["Settings", *SCORES.values(), "Training"], rows)


def _size(experiment: ExperimentResult) -> int:
    return sum(sum(part.values()) for part in experiment.lineage.split.classes.values())


def _seconds(experiment: ExperimentResult) -> str:
    seconds = experiment.details["run"]["train_cpu_seconds"]
    return f"{seconds:,.{int(seconds < 10)}f} s"


def _paper(name: str, records: Records) -> Iterator[str]:
    paper = papers.load(name)
    yield f"## {TITLES[name]}"
    yield f"{paper.citation}. {paper.summary}"
    yield markdown_table(
        ["Claim", "Verdict", "Measured"],
        ((c.text, c.verdict, c.evidence) for c in claims.of(name, records)),
        3,
    )
    yield claims.CAVEATS[name]
    rows = []
    first = [design.PAPER_RECIPE] if name == design.PAPER_RECIPE.paper else []
    for series in first + _headlines(name):
        own, trees = records[series.name(series.headline.variant)], records.get(series.name("boosted"))
        protocol = f"`{series.protocol}`" + (", `paper` recipe" if series.recipe == "paper" else "")
        published = series.published("accuracy") or series.published("f1")
        kind = "" if series.published("accuracy") else " F1"
        rows.append(
            [
                f"{series.title}, {_size(own):,} rows",
                protocol,
                f"{published:.2f}{kind}" if published and series.protocol != "strict" else "",
                *(percent(own.metrics[key]) for key in ("accuracy", "macro_f1", "false_positive_rate")),
                _seconds(own),
                " / ".join(percent(trees.metrics[key]) for key in ("accuracy", "macro_f1")) if trees else "",
                _seconds(trees) if trees else "",
            ]
        )
    header = ["Data", "Protocol", "Published", "Accuracy", "Macro-F1", "False alarms", "Training"]
    yield markdown_table([*header, "`boosted`: accuracy / macro-F1", "Its training"], rows, 2)
    for series, tables in design.TABLES.items():
        for table in tables * (series.paper == name):
            yield from _printed(series, table, records)


def _printed(series: Series, name: str, records: Records) -> Iterator[str]:
    """One of the paper's tables. A column that the data cannot fill is left out."""
    paper, grid = papers.load(series.paper), series.grid(name)
    table = paper.tables[name]

    def experiment(cell: PublishedCell) -> ExperimentResult:
        return records[series.name(cell.run.variant)]

    def value(cell: PublishedCell | None) -> float | None:
        return readings.read(readings.of_experiment(experiment(cell)), cell.score, cell.of) if cell else None

    def shown(cell: PublishedCell | None) -> str:
        measured = percent(value(cell)) if table.unit == "%" else decimal(value(cell), 3)
        if cell is None:
            return ""
        return f"{measured} ({cell.published})" if cell.published else measured

    filled = [
        at
        for at, column in enumerate(zip(*grid.rows.values(), strict=True))
        if {*map(value, column)} != {None}
    ]
    by_run = all(len({cell.run for cell in cells if cell}) == 1 for cells in grid.rows.values())
    by_run &= len({cell.run for cell in grid.cells}) > 1
    macro = by_run and not any(cell.of == "macro" for cell in grid.cells)
    rows = []
    for heading, cells in grid.rows.items():
        first = experiment(next(filter(None, cells)))
        more = [percent(first.metrics["macro_f1"])] if macro else []
        more += [_seconds(first)] if by_run else []
        rows.append([heading, *(shown(cells[at]) for at in filled), *more])
    source = f" In brackets: {grid.source}, on {paper.datasets[grid.dataset].title}." if grid.source else ""
    cap = ", capped to keep the study short" if series.max_rows else ""
    yield f"### {table.title}: {series.title}"
    data = f"{_size(first):,} rows of {series.title}{cap}, under `{series.protocol}`."
    yield f"{data}{source} {table.note}".strip()
    added = [heading for heading, wanted in (("macro-F1", macro), ("training", by_run)) if wanted]
    yield markdown_table(["", *(table.columns[at] for at in filled), *added], rows)
