"""All the report's files."""

from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nidsline import papers
from nidsline.report import charts, dataset, experiment, overview, wording
from nidsline.report.exports import as_csv, as_latex
from nidsline.report.leaderboards import leaderboards
from nidsline.report.paper import Reproduction
from nidsline.report.results import Results
from nidsline.report.tables import ReportTable

INDEX = "index.html"


def render(results: Results) -> dict[str, str]:
    """Each file's text, by its path: `index.html`, and the rest under `pages/`."""
    files: dict[str, str] = {}
    templates = Environment(
        loader=PackageLoader("nidsline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["wording"] = wording

    def page(path: str, template: str, **content: Any) -> None:
        place = PurePosixPath(path)

        def export(table: ReportTable) -> str:
            """Called for each table that the page shows. Returns the path of its exports, less the suffix."""
            folder = "pages/overview" if path == INDEX else place.with_suffix("")
            stem = f"{folder}/{table.name}{'-simulated' if table.simulated else ''}"
            files[f"{stem}.csv"] = as_csv(table)
            files[f"{stem}.tex"] = as_latex(table, stem.removeprefix("pages/"))
            return stem

        root = "../" * (len(place.parts) - 1)
        files[path] = templates.get_template(template).render(root=root, export=export, **content)

    rankings = leaderboards(results)
    entered = {each.name: leaderboard for leaderboard in rankings for each in leaderboard.ranked}
    reproductions = [Reproduction(papers.load(name), results, rankings) for name in papers.NAMES]
    page(
        INDEX,
        "overview.html",
        results=results,
        leaderboards=rankings,
        answers=overview.answers(rankings),
        reproductions=reproductions,
        datasets=overview.datasets(results),
        repeats=overview.repeats(results),
        unfinished=overview.unfinished(results),
    )
    for each in results.finished:
        page(
            each.page,
            "experiment.html",
            experiment=each,
            leaderboard=entered[each.name],
            dataset=results.datasets.get(each.lineage.split.settings["dataset"]),
            about=experiment.about(each),
            tables=experiment.tables(each),
            curves=[chart(each) for chart in (charts.roc, charts.precision_recall, charts.losses)],
            settings=experiment.settings(each),
        )
    for data in results.validated:
        page(data.page, "dataset.html", dataset=data, tables=dataset.tables(data))
    for reproduction in reproductions:
        page(reproduction.page, "paper.html", reproduction=reproduction, paper=reproduction.paper)
    return files
