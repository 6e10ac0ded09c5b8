"""A paper's experiments on the data at hand, each to be trained with one seed or several."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from nidsline import papers
from nidsline.detectors.settings import BoostedSettings
from nidsline.experiments.papers import plan_of_run
from nidsline.experiments.plans import Plan
from nidsline.papers.paper import Run, Settings

SEEDS = 3  # behind each verdict
ROW_SETTINGS = {"max_rows", "caps", "classes"}


@dataclass(frozen=True)
class Experiment:
    name: str
    plan: Plan
    seconds: float  # roughly, to train one seed on one core. The longest start first
    seeds: int = SEEDS
    published: dict[str, float] = field(default_factory=dict)  # scores, as fractions
    capped: bool = False  # it leaves out rows that the paper used
    relabel: str = ""  # an attack that the paper takes for benign

    def plans(self) -> Iterator[tuple[str, Plan]]:
        """The runs of `nids repeat --seeds`, but each is an experiment of the project.

        A repeat would train the first seed again, resample anew for every model, and keep no predictions.
        """
        for seed in range(self.seeds):
            model, sampling = self.plan.model.model_copy(update={"seed": seed}), self.plan.sampling
            sampling = sampling and sampling.model_copy(update={"seed": seed})
            yield f"{self.name}-seed-{seed}", replace(self.plan, model=model, sampling=sampling)

    def boosted(self, seconds: float) -> Experiment:
        """Boosted trees on the same split."""
        plan = replace(self.plan, sampling=None, model=BoostedSettings(), recipe="fast")
        return Experiment(f"{self.name}-boosted", plan, seconds, self.seeds)


@dataclass(frozen=True)
class Series:
    """A paper's runs on one dataset. `changes` are our settings, and `mark` names them."""

    paper: str
    dataset: str
    seconds: float
    seeds: int = SEEDS
    recipe: str = "fast"
    mark: str = ""
    changes: Settings = field(default_factory=dict)

    def headline(self, **fields: Any) -> Experiment:
        """The method that the paper proposes."""
        return replace(self.variant(""), **fields)

    def variant(self, name: str) -> Experiment:
        """As the paper ran it on this dataset or, failing that, on another."""
        runs = [run for run in papers.load(self.paper).runs() if (run.variant, run.folds) == (name, None)]
        return self._experiment(min(runs, key=lambda run: run.dataset != self.dataset))

    def rows(self, table: str) -> dict[str, Experiment]:
        """Of the table as printed for this dataset or, failing that, for the paper's first."""
        grids = papers.load(self.paper).tables[table].grids
        grid = next((grid for grid in grids if grid.dataset == self.dataset), grids[0])
        return {row: self._experiment(next(filter(None, cells)).run) for row, cells in grid.rows.items()}

    def _experiment(self, run: Run) -> Experiment:
        """A run that the paper made on another dataset comes without that one's choice of rows."""
        paper = papers.load(self.paper)
        theirs, ours = (paper.datasets[name].subset for name in (run.dataset, self.dataset))
        settings = {key: value for key, value in run.settings.items() if key not in theirs} | ours
        here = replace(run, dataset=self.dataset, settings=settings)
        changes = {"protocol": paper.recipe["protocol"]} | self.changes
        marks = self.dataset, self.mark, "paper" if self.recipe == "paper" else "", run.variant
        return Experiment(
            "-".join([self.paper, *filter(None, marks)]),
            plan_of_run(paper, here, self.dataset, self.recipe, changes),
            self.seconds,
            self.seeds,
            dict(self._published(run)),
            capped=not ROW_SETTINGS.isdisjoint(self.changes),
        )

    def _published(self, run: Run) -> Iterator[tuple[str, float]]:
        for table in papers.load(self.paper).tables.values():
            for cell in (cell for grid in table.grids for cell in grid.cells):
                score = "macro_f1" if (cell.score, cell.of) == ("f1", "macro") else cell.score
                if cell.run == run and cell.published and score in ("accuracy", "macro_f1"):
                    yield score, float(cell.published) / (100 if table.unit == "%" else 1)
