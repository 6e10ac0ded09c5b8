from collections.abc import Iterable

import polars as pl

from nidsline.evaluation import results
from nidsline.features.selection import FeatureSet
from nidsline.files import write_json
from nidsline.lineage.steps import Lineage
from nidsline.model.fitting import fit
from nidsline.model.preparation import prepare
from nidsline.project.folder import Project
from nidsline.splitting.folds import cross_validation
from nidsline.splitting.split import read_split
from nidsline.terminal import say


def run(project: Project, name: str) -> None:
    params = project.params()
    repeat = params.repeats[name]
    splitting, sampling = params.splits[repeat.split], params.resamples.get(repeat.train_on)
    settings = params.experiments[repeat.experiment].settings
    split, frames = Lineage.read(project.split(repeat.split)).split, read_split(project.split(repeat.split))
    features = FeatureSet(split.row_format(), split.features)
    rounds: Iterable[list[pl.DataFrame]] = [frames]
    if repeat.folds:
        rounds = cross_validation(pl.concat(frames), split.features, splitting, repeat.folds)
    runs = []
    for train, validation, test in rounds:
        for offset in range(repeat.seeds):
            sampler = sampling and sampling.model_copy(update={"seed": sampling.seed + offset})
            data = prepare(train, validation, features, splitting.scaling, sampler)
            model, _ = fit(name, data, settings.model_copy(update={"seed": settings.seed + offset}))
            runs.append(results.scores(model.predictions([test])))
            if len(validation):
                runs[-1]["validation"] = results.scores(model.predictions([validation]))
            say(f"{name}: run {len(runs)} of {(repeat.folds or 1) * repeat.seeds} is done")
    design = {"experiment": repeat.experiment, "folds": repeat.folds, "seeds": repeat.seeds}
    each = {str(number): run for number, run in enumerate(runs, 1)}
    scores = results.spread(runs) | {"runs": each, "simulated": split.simulated}
    write_json(project.repeat(name), design | scores)
