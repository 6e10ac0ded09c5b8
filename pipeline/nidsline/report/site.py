"""All the report's files."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nidsline import papers
from nidsline.report import charts, dataset, experiment, overview, tuning, wording
from nidsline.report.exports import as_csv, as_latex, engine_needed
from nidsline.report.leaderboards import leaderboards
from nidsline.report.paper import Reproduction
from nidsline.report.results import Results
from nidsline.report.tables import ReportTable

INDEX = "index.html"


@dataclass(frozen=True)
class Download:
    label: str
    name: str
    type: str
    text: str

    @property
    def address(self) -> str:
        """The content itself. From disk, a browser would show a file that it can read, and not save it."""
        return f"data:{self.type};charset=utf-8;base64,{b64encode(self.text.encode()).decode()}"


def render(results: Results) -> dict[str, str | Path]:
    """Each file's text, or the file to copy, by its path: `index.html`, and the rest under `pages/`."""
    files: dict[str, str | Path] = {}
    templates = Environment(
        loader=PackageLoader("nidsline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["wording"] = wording
    templates.globals["scoring"] = experiment

    def page(path: str, template: str, **content: Any) -> None:
        place = PurePosixPath(path)

        def export(table: ReportTable) -> list[Download]:
            """Called for each table that the page shows."""
            folder = "overview" if path == INDEX else place.with_suffix("").relative_to("pages")
            stem = f"{folder}/{table.name}{'-simulated' if table.simulated else ''}"
            csv, latex = as_csv(table), as_latex(table, stem)
            files.update({f"pages/{stem}.csv": csv, f"pages/{stem}.tex": latex})
            name = "-".join(PurePosixPath(stem).parts[-2:])
            return [
                Download("CSV", f"{name}.csv", "text/csv", csv),
                Download(engine_needed(latex) or "LaTeX", f"{name}.tex", "application/x-tex", latex),
            ]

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
        summary=overview.summary(rankings),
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
            tunings=tuning.related(each, results),
        )
    for search in results.tunings:
        page(search.page, "tuning.html", tuning=search, **tuning.content(search, results))
    for data in results.checked:
        if data.validation.get("rejected"):
            files[f"pages/datasets/{data.name}/rejected.csv"] = data.rejected
        page(data.page, "dataset.html", dataset=data, tables=dataset.tables(data))
    for reproduction in reproductions:
        page(reproduction.page, "paper.html", reproduction=reproduction, paper=reproduction.paper)
    return files
