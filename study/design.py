"""The experiments of the study."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from nidsline import papers
from nidsline.detectors.settings import BoostedSettings
from nidsline.experiments.papers import plan_of_run
from nidsline.experiments.plans import Plan, plan
from nidsline.papers.paper import Grid, Run

DATASETS = ("nsl-kdd", "unsw-nb15", "cicids2017", "cicids2018", "cicddos2019", "kdd99", "ctu-13")
MERGES = {"cicids-17-18": {"first": "cicids2017", "second": "cicids2018"}}


@dataclass(frozen=True)
class Series:
    """A paper's runs on one dataset, under one protocol."""

    paper: str
    dataset: str
    max_rows: int | None = None
    protocol: str = "random"
    recipe: str = "fast"

    def name(self, variant: str) -> str:
        marks = [self.protocol, self.max_rows, "paper" if self.recipe == "paper" else ""]
        return "-".join(map(str, filter(None, [self.paper, self.dataset, variant, *marks])))

    def plan(self, run: Run) -> Plan:
        """A run that the paper made on another dataset comes without that one's choice of rows."""
        paper = papers.load(self.paper)
        theirs, ours = (paper.datasets[name].subset for name in (run.dataset, self.dataset))
        settings = {key: value for key, value in run.settings.items() if key not in theirs} | ours
        changes = {"protocol": self.protocol} | ({"max_rows": self.max_rows} if self.max_rows else {})
        return plan_of_run(
            paper, replace(run, dataset=self.dataset, settings=settings), self.dataset, self.recipe, changes
        )

    def grid(self, table: str) -> Grid:
        """The table as printed for this dataset or, failing that, for the paper's first."""
        grids = papers.load(self.paper).tables[table].grids
        return next((grid for grid in grids if grid.dataset == self.dataset), grids[0])

    @property
    def title(self) -> str:
        return papers.load(self.paper).datasets[self.dataset].title

    def published(self, score: str) -> float | None:
        """The paper's figure for its headline on this dataset, in percent."""
        for table in papers.load(self.paper).tables.values():
            for cell in (cell for grid in table.grids for cell in grid.cells):
                if (cell.run, cell.score) == (self.headline, score) and cell.published:
                    return round(float(cell.published) * (100 if table.unit == "fraction" else 1), 2)
        return None

    @property
    def headline(self) -> Run:
        """The method that the paper proposes."""
        variant = "spe-acgan-cnn-wdlstm" if self.paper == "spe-acgan" else ""
        runs = papers.load(self.paper).runs()
        return next(
            run for run in runs if (run.dataset, run.variant, run.folds) == (self.dataset, variant, None)
        )


PAPER_RECIPE = Series("cbf-ids", "nsl-kdd", recipe="paper")
_SHUFFLED = [
    *(Series("cbf-ids", dataset) for dataset in ("nsl-kdd", "unsw-nb15", "cicids2017")),
    Series("adfcnn-bilstm", "nsl-kdd"),
    Series("adfcnn-bilstm", "unsw-nb15", 30_000),
    Series("adfcnn-bilstm", "cicddos2019"),
    *(Series("two-stage", dataset) for dataset in ("cicids2017", "ctu-13")),
    *(Series("spe-acgan", dataset) for dataset in ("cicids-17-18", "cicids2017", "cicids2018")),
]
HEADLINES = [
    *(replace(series, protocol=protocol) for series in _SHUFFLED for protocol in ("random", "strict")),
    # A forecaster needs its rows in order, so it has no `strict` run.
    *(Series("hrc", dataset, protocol="temporal") for dataset in ("nsl-kdd", "kdd99", "ctu-13")),
]
TABLES = {
    Series("cbf-ids", "nsl-kdd"): ("losses", "classes"),
    Series("cbf-ids", "nsl-kdd", 30_000): ("structures", "baselines"),
    Series("adfcnn-bilstm", "unsw-nb15", 8_000): ("ablations", "losses"),
    Series("hrc", "kdd99", 30_000, "temporal"): ("hybrids", "look-back", "horizon"),
    Series("hrc", "kdd99", protocol="temporal"): ("streams",),
    Series("hrc", "ctu-13", protocol="temporal"): ("streams",),
    Series("two-stage", "cicids2017"): ("batch-sizes",),
    Series("spe-acgan", "cicids-17-18"): ("resamplers",),
}

# No paper's: NSL-KDD's own test file, which has attacks that the training file lacks.
OFFICIAL: dict[str, dict[str, Any]] = {
    "official-boosted": {},
    "official-boosted-budget": {"false_alarm_budget": 0.01},
    "official-dnn": {"model": "dnn"},
    "official-novelty": {"model": "novelty"},
}


def experiments() -> Iterator[tuple[str, Plan]]:
    """The longest comes first, so that it never runs alone at the end."""
    yield PAPER_RECIPE.name(""), PAPER_RECIPE.plan(PAPER_RECIPE.headline)
    for series in HEADLINES:
        own = series.plan(series.headline)
        yield series.name(series.headline.variant), own
        yield series.name("boosted"), replace(own, sampling=None, model=BoostedSettings())
    for series, tables in TABLES.items():
        for run in dict.fromkeys(cell.run for table in tables for cell in series.grid(table).cells):
            yield series.name(run.variant), series.plan(run)
    for name, settings in OFFICIAL.items():
        yield name, plan("nsl-kdd", "nsl-kdd", "fast", settings | {"protocol": "official"})
