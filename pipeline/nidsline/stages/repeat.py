from collections.abc import Iterable

import polars as pl

from nidsline.evaluation import results
from nidsline.features.selection import FeatureSet
from nidsline.files import write_json
from nidsline.lineage.steps import DataStep, Lineage
from nidsline.model.fitting import fit
from nidsline.model.preparation import prepare
from nidsline.project.folder import Project
from nidsline.splitting.folds import cross_validation, reseeded
from nidsline.splitting.split import read_split
from nidsline.terminal import say


def run(project: Project, name: str) -> None:
    params = project.params()
    repeat = params.repeats[name]
    splitting, sampling = params.splits[repeat.split], params.resamples.get(repeat.train_on)
    settings = params.experiments[repeat.experiment].settings
    lineage = Lineage.read(folder := project.split(repeat.split))
    split = lineage.split
    features = FeatureSet(split.row_format(), split.features)
    design = repeat.model_dump(include={"experiment", "folds", "seeds"})
    rounds: Iterable[list[pl.DataFrame]]
    if repeat.splits:
        cleaned = project.clean(splitting.dataset)
        rounds = reseeded(cleaned, lineage.latest(DataStep), splitting, repeat.splits, project.scratch)
        design |= {"splits": repeat.splits, "test_size": splitting.test_size}
    elif repeat.folds:
        rounds = cross_validation(pl.concat(read_split(folder)), split.features, splitting, repeat.folds)
    else:
        rounds = [read_split(folder)]
    runs = []
    for turn, (train, validation, test) in enumerate(rounds):
        first = turn * repeat.seeds if repeat.splits else 0  # so that no two splits share a seed's luck
        for offset in range(first, first + repeat.seeds):
            sampler = sampling and sampling.model_copy(update={"seed": sampling.seed + offset})
            data = prepare(train, validation, features, splitting.scaling, sampler)
            model, _ = fit(name, data, settings.model_copy(update={"seed": settings.seed + offset}))
            runs.append(results.scores(model.predictions([test])))
            if len(validation):
                runs[-1]["validation"] = results.scores(model.predictions([validation]))
            say(f"{name}: run {len(runs)} of {(repeat.folds or repeat.splits or 1) * repeat.seeds} is done")
    each = {str(number): run for number, run in enumerate(runs, 1)}
    scores = results.spread(runs) | {"runs": each, "simulated": split.simulated}
    write_json(project.repeat(name), design | scores)
