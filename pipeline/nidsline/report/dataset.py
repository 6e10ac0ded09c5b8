"""The tables of a dataset's validation page."""

from nidsline.data.profile import COUNTS
from nidsline.report.results import DatasetResult
from nidsline.report.tables import Cell, Table, cells, tags
from nidsline.report.wording import extent, percent, reasons
from nidsline.terminal import marked


def tables(dataset: DatasetResult) -> dict[str, Table]:
    """By name. One that does not apply is left out."""
    found = {
        table.name: table for make in (_labels, _checks, _oddities, _files) if (table := make(dataset)).rows
    }
    for table in found.values():
        table.about = f"Dataset {marked(dataset.name, stale=dataset.stale)}: {extent(dataset.lineage)}."
        table.simulated = dataset.simulated
    return found


def _labels(dataset: DatasetResult) -> Table:
    """A merge has columns for each parent too."""
    summary = dataset.summary
    columns = [*summary.labels_by_parent.items(), (dataset.name, summary.labels)]
    totals = [max(sum(counts.values()), 1) for _, counts in columns]
    rows = [
        cells(
            Cell(label, tags=tags(unknown_label=label in summary.unknown_labels)),
            *(
                Cell(n := counts.get(label, 0), percent(n / total), faint=not n, bar=n / total)
                for (_, counts), total in zip(columns, totals, strict=True)
            ),
        )
        for label in summary.labels
    ]
    return Table("labels", "Classes", ["Class", *(name for name, _ in columns)], rows, pair=("rows", "%"))


def _checks(dataset: DatasetResult) -> Table:
    rows = [
        cells(
            check["expects"],
            "passed" if check["passed"] else "failed",
            f"{check['worst']:.3g}",
            f"{check['limit']:g}",
        )
        for check in dataset.validation["checks"]
    ]
    return Table("checks", "Checks", ["Expectation", "Result", "Worst found", "Limit"], rows, words=2)


def _oddities(dataset: DatasetResult) -> Table:
    rows = [
        cells(found["column"], *(Cell(found[count], faint=not found[count]) for count in COUNTS))
        for found in dataset.validation["oddities"]
    ]
    header = ["Column", *(count.replace("_", " ").capitalize() for count in COUNTS)]
    return Table("oddities", "Oddities", header, rows)


def _files(dataset: DatasetResult) -> Table:
    rows = [
        cells(
            Cell(name, tags=tags(test_file=file.test)),
            *(reasons(lost) or Cell("none", faint=True) for lost in (file.rows.excluded, file.rows.rejected)),
            file.rows.total,
            file.rows.kept,
        )
        for name, file in dataset.summary.files.items()
    ]
    return Table(
        "files",
        "Every row accounted for",
        ["File", "Excluded", "Rejected", "Rows in", "Rows kept"],
        rows,
        words=3,
    )
