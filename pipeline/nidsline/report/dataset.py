"""The tables of a dataset's validation page."""

from nidsline.data.profile import COUNTS
from nidsline.report.results import DatasetResult
from nidsline.report.tables import Cell, ReportTable, filled, tags
from nidsline.report.wording import extent, percent, reasons
from nidsline.terminal import marked


def tables(dataset: DatasetResult) -> dict[str, ReportTable]:
    """By name. One that does not apply is left out."""
    name = marked(dataset.name, stale=dataset.stale, failed=dataset.failures)
    about = f"Dataset {name}: {extent(dataset.lineage)}."
    makers = (_labels, _checks, _oddities, _files, _rejected)
    return filled((make(dataset) for make in makers), about, dataset.simulated)


def _labels(dataset: DatasetResult) -> ReportTable:
    """A merge has columns for each parent too."""
    summary = dataset.summary
    columns = [*summary.labels_by_parent.items(), (dataset.name, summary.labels)]
    table = ReportTable("labels", "Classes", ["Class", *(name for name, _ in columns)], pair=("rows", "%"))
    for label in summary.labels:
        name = Cell(label, tags=tags(unknown_label=label in summary.unknown_labels))
        table.add(name, *(_share(counts.get(label, 0), sum(counts.values())) for _, counts in columns))
    return table


def _share(rows: int, total: int) -> Cell:
    share = rows / max(total, 1)
    return Cell(rows, percent(share), faint=not rows, bar=share)


def _checks(dataset: DatasetResult) -> ReportTable:
    table = ReportTable("checks", "Checks", ["Expectation", "Result", "Worst found", "Limit"], words=2)
    for check in dataset.validation["checks"]:
        result = Cell("passed") if check["passed"] else Cell("failed", alarming=True)
        limit = "" if check["limit"] is None else f"{check['limit']:g}"
        table.add(check["expects"], result, f"{check['worst']:.3g}", limit)
    return table


def _oddities(dataset: DatasetResult) -> ReportTable:
    header = ["Column", *(count.replace("_", " ").capitalize() for count in COUNTS)]
    table = ReportTable("oddities", "Oddities", header)
    for found in dataset.validation["oddities"]:
        table.add(found["column"], *(Cell(found[count], faint=not found[count]) for count in COUNTS))
    return table


def _files(dataset: DatasetResult) -> ReportTable:
    header = ["File", "Excluded", "Rejected", "Rows in", "Rows kept"]
    table = ReportTable("files", "Every row accounted for", header, words=3)
    for name, file in dataset.summary.files.items():
        lost = (reasons(why) or Cell("none", faint=True) for why in (file.rows.excluded, file.rows.rejected))
        table.add(Cell(name, tags=tags(test_file=file.test)), *lost, file.rows.total, file.rows.kept)
    return table


def _rejected(dataset: DatasetResult) -> ReportTable:
    table = ReportTable("rejected-examples", "Rejected rows", ["File", "Line", "Reason"], words=3)
    for row in dataset.validation.get("rejected", ()):
        table.add(row["file"], str(row["line"]), row["reason"])
    return table
