"""A paper's tables, rebuilt from the experiments that are its cells."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from nidsline.evaluation.summary import design, largest
from nidsline.papers.paper import Grid, Paper, Placement, PublishedCell, PublishedTable, Run
from nidsline.report import averages, charts, readings
from nidsline.report.charts import Chart
from nidsline.report.leaderboards import Leaderboard
from nidsline.report.readings import Readings
from nidsline.report.results import ExperimentResult, Results
from nidsline.report.tables import Cell, ReportTable
from nidsline.report.wording import DASH, UNKNOWN, assignments, decimal, extent, percent

SHARES = {"%": "In percent.", "fraction": "As fractions."}
PAIR = ("measured", "published")
UNITS = SHARES | {"rows": "In rows.", "seconds": "In seconds."}


@dataclass(frozen=True, order=True)
class Conditions:
    """What all the measured numbers in one table have in common."""

    simulated: bool
    dataset: str
    data: str
    protocol: str
    recipe: str
    split: tuple[str, ...]  # departures from the recipe


@dataclass(frozen=True)
class Measurement:
    readings: Readings
    link: str
    notes: tuple[str, ...]
    training: tuple[str, ...]  # departures from the recipe
    rank: tuple[bool, int]  # of several for one cell the lowest is shown: fresh, then closest to the recipe
    experiment: ExperimentResult | None = None  # unless it is a mean over folds
    deviations: Readings = field(default_factory=dict)


@dataclass(frozen=True)
class Block:
    table: ReportTable
    curves: list[Chart | None]
    measured: bool
    command: str  # that adds what the table lacks, under its conditions


class Reproduction:
    """How far a project has reproduced a paper."""

    def __init__(self, paper: Paper, results: Results, leaderboards: Sequence[Leaderboard]) -> None:
        self.paper, self.page = paper, f"pages/papers/{paper.name}.html"
        self.measured: dict[Conditions, dict[Run, Measurement]] = defaultdict(dict)
        self.leaderboards = leaderboards
        placements = [placement for placement in results.placements if placement.paper == paper.name]
        found = (measurement for placement in placements for measurement in _measure(placement, results))
        for conditions, run, measurement in sorted(found, key=lambda each: each[2].rank):
            self.measured[conditions].setdefault(run, measurement)

    def done(self, simulated: bool) -> int:
        """How many of the paper's runs have been measured."""
        return len(set().union(*(runs for of, runs in self.measured.items() if of.simulated == simulated)))

    def blocks(self, name: str) -> Iterator[Block]:
        """On each dataset, a table for each set of conditions. Published figures always have one."""
        table = self.paper.tables[name]
        for grid in table.grids:
            runs = dict.fromkeys(cell.run for cell in grid.cells)
            found = [each for each in sorted(self.measured) if runs.keys() & self.measured[each].keys()]
            unmeasured = all(each.simulated for each in found) if grid.source else not found
            for number, conditions in enumerate([None, *found] if unmeasured else found, 1):
                measured = {} if conditions is None else self.measured[conditions]
                used = {run: measured[run] for run in runs if run in measured}
                rebuilt = self._table(f"{name}-{grid.dataset}-{number}", table, grid, conditions, used)
                ran = [each.experiment for each in used.values() if each.experiment]
                if table.unit in SHARES:
                    rebuilt.notes += self._beaten(ran)
                    experiments = {run: each.experiment for run, each in used.items() if each.experiment}
                    rebuilt.warnings += averages.untested(self.paper, grid, experiments)
                drawn = (charts.roc, charts.losses) if table.curves else ()
                command = (
                    self._command(name, grid, conditions, used.values()) if len(used) < len(runs) else ""
                )
                yield Block(rebuilt, [chart(each) for each in ran for chart in drawn], bool(used), command)

    def _command(
        self, table: str, grid: Grid, conditions: Conditions | None, used: Collection[Measurement]
    ) -> str:
        options = ["--table", table, "--dataset", conditions.dataset if conditions else grid.dataset]
        if conditions:
            options += ["--recipe", conditions.recipe, "--protocol", conditions.protocol]
            shared = sorted(set.intersection(*(set(each.training) for each in used)))
            options += [word for each in (*conditions.split, *shared) for word in ("--set", each)]
        return shlex.join(["nids", "paper", "add", self.paper.name, *options])

    def _beaten(self, experiments: Collection[ExperimentResult]) -> Iterator[str]:
        """Says so where a model from outside the paper does better than all of these."""
        names = {each.name for each in experiments}
        for leaderboard in self.leaderboards:
            best = leaderboard.best
            theirs = next((each for each in leaderboard.ranked if each.name in names), None)
            if theirs and best.model not in self.paper.models:
                ahead, behind = (percent(each.summary.scores["macro_f1"]) for each in (best, theirs))
                yield (
                    f"On the same test rows, {best.method} has a macro-F1 of {ahead}%. "
                    f"The best of this table's models has {behind}%. Both are picked as in the rankings."
                )

    def _table(
        self,
        name: str,
        table: PublishedTable,
        grid: Grid,
        conditions: Conditions | None,
        used: dict[Run, Measurement],
    ) -> ReportTable:
        simulated = bool(conditions and conditions.simulated)
        notes = dict.fromkeys(note for each in used.values() for note in each.notes)
        shared = [note for note in notes if all(note in each.notes for each in used.values())]

        def cell(wanted: PublishedCell | None) -> Cell:
            if wanted is None:
                return Cell("")
            published = "" if simulated or not grid.source else wanted.published or DASH
            if (found := used.get(wanted.run)) is None:
                return Cell("not run", published, faint=True)
            value = _shown(readings.read(found.readings, wanted.score, wanted.of), table.unit)
            if (deviation := readings.read(found.deviations, wanted.score, wanted.of)) is not None:
                value = f"{value} ± {_shown(deviation, table.unit)}"
            own = tuple(note for note in found.notes if note not in shared)
            return Cell(value, published, found.link, notes=own, faint=value == UNKNOWN)

        dataset = self.paper.datasets[grid.dataset].title
        title = f"{dataset}: {grid.source} of {self.paper.name}" if grid.source and not simulated else dataset
        throughout = f"Throughout: {table.every}. " if table.every else ""
        about = f"{throughout}{averages.kind(grid)}{UNITS[table.unit]} {self._about(conditions)}"
        rebuilt = ReportTable(name, title, ["", *table.columns], about, simulated, 1, PAIR, shared)
        for heading, row in grid.rows.items():
            rebuilt.add(heading, *map(cell, row))
        return rebuilt

    def _about(self, conditions: Conditions | None) -> str:
        if conditions is None:
            return "Not run on real data."
        theirs = self.paper.recipe["protocol"]
        return (
            f"Measured on {conditions.dataset}: {conditions.data}, with the {conditions.recipe} recipe, "
            f"under the {conditions.protocol} protocol"
            f"{'' if conditions.protocol == theirs else f' (the paper uses {theirs})'}"
            f"{', and with ' if conditions.split else ''}{', '.join(conditions.split)}."
        )


def _measure(placement: Placement, results: Results) -> Iterator[tuple[Conditions, Run, Measurement]]:
    """Scores that came from other settings than the experiment has now are no measurement of its cell."""
    experiment, run = results.experiments[placement.experiment], placement.run
    link = experiment.page if experiment.metrics else ""
    notes = [f"Trained with {assignments(placement.training)}."] if placement.training else []
    split = tuple(assignments({key: value}) for key, value in placement.split.items() if key != "protocol")
    training = tuple(assignments({key: value}) for key, value in placement.training.items())

    def conditions(simulated: bool, data: str) -> Conditions:
        return Conditions(simulated, experiment.dataset, data, experiment.protocol, experiment.recipe, split)

    if run.folds:
        data = extent(results.datasets[experiment.dataset].lineage) or "rows that are not here"
        for repeat in results.repeats:
            scores = repeat.scores
            if repeat.experiment == experiment.name and scores.get("folds") == run.folds and not repeat.stale:
                rank = (False, len(placement.training))
                found = Measurement(readings.of_scores(scores["mean"]), link, tuple(notes), training, rank)
                yield conditions(scores["simulated"], data), run, found
    elif experiment.metrics and not experiment.edited:
        rank, caveats = (experiment.stale, len(placement.training)), (*notes, *experiment.caveats)
        # Folds are cells of their own.
        repeated = largest(each for each in experiment.summary.repeats if not each["folds"])
        means, deviations = readings.of_repeat(repeated)
        if repeated:
            caveats += (f"With ±, the mean and standard deviation over {design(repeated)}.",)
        found = Measurement(
            readings.of_experiment(experiment) | means, link, caveats, training, rank, experiment, deviations
        )
        yield conditions(experiment.simulated, extent(experiment.lineage)), run, found


def _shown(value: float | None, unit: str) -> str | int:
    if unit == "rows":
        return UNKNOWN if value is None else int(value)
    return percent(value) if unit == "%" else decimal(value, 3 if unit == "fraction" else 2)
