"""The search of one experiment. After a kill it starts over, and finds its finished fits on disk."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from nidsline.errors import UserError
from nidsline.features import arrays
from nidsline.project.folder import Project
from nidsline.terminal import marked, percent, say
from nidsline.tuning import fits, objectives
from nidsline.tuning.budget import can_shorten, savings
from nidsline.tuning.search import Outcome, Trial, search
from nidsline.tuning.space import space_of, values_of, with_values

# Makes the fits in these folders, and gives each folder with its error.
type MakeFits = Callable[[Sequence[Path]], Iterable[tuple[Path, str]]]


class Tuner:
    def __init__(self, project: Project, name: str, make_fits: MakeFits) -> None:
        params = project.params()
        self._project, self._name, self._make_fits = project, name, make_fits
        self.experiment, tuning = params.experiments[name], params.tunings[name]
        self.space = space_of(tuning, self.experiment.settings, name)
        prune = tuning.prune and can_shorten(self.experiment.settings)
        self.tuning = tuning.model_copy(update={"prune": prune})
        self.versions: dict[str, str] = {}  # of the libraries that the fits used

    def run(self) -> Outcome:
        labels = arrays.read(self._project.encoded(self.experiment.split) / "validation").y
        if len(np.unique(labels)) < 2:
            raise UserError(
                f"Tuning needs two classes among the validation rows, and those of {self._name} have "
                f"{'one' if len(labels) else 'none'}. Raise validation_size, or add labelled attacks."
            )
        own = values_of(self.experiment.settings, sorted(self.space))
        return search(self.space, own, self.tuning, self._evaluate)

    def _evaluate(self, trials: Sequence[Trial], budget: float) -> None:
        own = self.experiment.settings
        wanted: dict[Path, list[Trial]] = {}  # trials may be equal
        for trial in trials:
            try:
                settings = with_values(own, savings(own, budget) | trial.settings)
            except UserError as error:  # values that do not go together
                self._enter(trial, budget, None, str(error))
            else:
                folder = fits.request(self._project, self._name, self.experiment, settings, budget)
                wanted.setdefault(folder, []).append(trial)
        done = {folder: "" for folder in wanted if fits.result(folder)}
        for folder, problem in chain(done.items(), self._make_fits([f for f in wanted if f not in done])):
            for trial in wanted[folder]:
                self._enter(trial, budget, fits.result(folder), problem, folder in done)

    def _enter(
        self, trial: Trial, budget: float, result: dict[str, Any] | None, error: str, reused: bool = False
    ) -> None:
        if result:
            trial.scores[budget] = objectives.score(self.tuning.objective, np.array(result["confusion"]))
            self.versions |= result["versions"]
        else:
            trial.error = error or "It gave no score."
        news = trial.error or marked(f"{self.tuning.objective} {percent(trial.score)}", reused=reused)
        share = f", {Fraction(budget)} of a full fit" if budget < 1 else ""
        say(f"{self._name}: trial {trial.number}{share}: {news}")
