"""A project's splits, training and results. Each goes through params.yaml and the stages, as `nids` does."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.experiments.summaries import summaries
from nidsline.experiments.training import write_experiment
from nidsline.features.transformer import FeatureTransformer
from nidsline.lineage.steps import Lineage
from nidsline.notebook.values import plain
from nidsline.orchestration.serial import reproduce
from nidsline.project.dvc.status import stale_stages
from nidsline.project.folder import Project
from nidsline.project.settings import lookup
from nidsline.project.transactions import recover, transaction
from nidsline.splitting.split import read_split
from nidsline.tuning.entries import write_tuned, write_tuning


class Part(NamedTuple):
    x: pl.DataFrame | np.ndarray
    y: pl.Series | np.ndarray  # the names of the classes


class Parts(NamedTuple):
    train: Part
    validation: Part
    test: Part


class OpenProject:
    """What `nidsline.open_project` gives."""

    def __init__(self, path: Path) -> None:
        folder = path.expanduser().resolve()
        if not (folder.is_dir() and (project := Project.nearest(folder))):
            raise UserError(f"{folder} is not in a nidsline project. Make one with `nids init DIR`.")
        recover(project, undo=True)
        project.restore()
        self._project, self.root = project, project.root

    def __repr__(self) -> str:
        return f"nidsline.open_project({str(self.root)!r})"

    def frames(self, name: str) -> Parts:
        """The features, as they were read, and the classes of a split, or of an experiment's split."""
        folder = self._project.split(self._current("split", name))
        features = Lineage.read(folder).split.features
        return Parts(*(Part(rows.select(features), rows["label"]) for rows in read_split(folder)))

    def arrays(self, name: str) -> Parts:
        """The same rows as the models get them, before any sampler: float32, scaled and one-hot."""
        folder = self._project.encoded(split := self._current("encode", name))
        encoder = FeatureTransformer.load(folder, Lineage.read(folder).split.row_format()).encoder
        frames = read_split(self._project.split(split))
        return Parts(*(Part(encoder.transform(rows), rows["label"].to_numpy()) for rows in frames))

    def train(
        self,
        experiment: str,
        dataset: str | None = None,
        *,
        recipe: str | None = None,
        test_on: str | None = None,
        **settings: Any,
    ) -> pl.DataFrame:
        """As `nids train`, with `model`, `sampler`, `protocol` and all that `--set` takes as keywords.

        Returns the experiment's row of `results`.
        """
        with transaction(self._project) as change:
            write_experiment(change, experiment, dataset, recipe, test_on, plain(settings))
            stale = reproduce(change, f"evaluate@{experiment}")
        return self._table([experiment], stale)

    def tune(self, experiment: str, *, name: str | None = None, **settings: Any) -> pl.DataFrame:
        """As `nids tune`, with `trials`, `space` and all that `--set` takes as keywords.

        Returns the rows of `results` for the experiment and for the tuned one.
        """
        with transaction(self._project) as change:
            name = write_tuning(change, experiment, name, plain(settings))
            reproduce(change, f"tune@{experiment}")
            write_tuned(change, experiment, name)
            stale = reproduce(change, f"evaluate@{name}")
        return self._table([experiment, name], stale)

    def results(self) -> pl.DataFrame:
        """A row for each experiment, with its overall scores. They are null until it has run.

        With a fresh repeat they are the means that `mean_of` names, and each has a column `<score>_std`.
        """
        return self._table(list(self._project.params().experiments), stale_stages(self._project))

    def _table(self, names: list[str], stale: set[str]) -> pl.DataFrame:
        params, rows = self._project.params(), []
        for name, summary in summaries(self._project, params, names, stale).items():
            experiment = params.experiments[name]
            split, resample = params.splits[experiment.split], params.resamples.get(experiment.train_on)
            setup = {
                "experiment": name,
                "model": experiment.settings.model,
                "sampler": resample and resample.sampler,
                "dataset": split.dataset,
                "protocol": split.protocol,
            }
            scores: dict[str, Any] = {}
            for prefix, part in (("", summary), ("validation_", summary.validation)):
                found = (
                    part.metrics | part.scores | {f"{key}_std": each for key, each in part.deviations.items()}
                )
                scores |= {
                    prefix + key: each for key, each in found.items() if not isinstance(each, dict | list)
                }
            rows.append(
                setup | scores | {"mean_of": summary.runs or None, "stale": f"evaluate@{name}" in stale}
            )
        return pl.DataFrame(rows, infer_schema_length=None)

    def _current(self, stage: str, name: str) -> str:
        """The split that `name` stands for, once this stage of it is up to date."""
        params = self._project.params()
        splits = {key: each.split for key, each in params.experiments.items()}
        split = lookup(splits | {key: key for key in params.splits}, name, "split or experiment")
        if f"{stage}@{split}" in stale_stages(self._project):
            with transaction(self._project) as change:
                reproduce(change, f"{stage}@{split}")
        return split
