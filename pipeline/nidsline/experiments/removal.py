"""Removing experiments, so that their names stand for nothing and can be used again."""

from collections.abc import Collection
from pathlib import Path

from nidsline.experiments import plans
from nidsline.project.folder import Project
from nidsline.project.transactions import Transaction, transaction
from nidsline.registry.registry import Registry


def remove_experiments(project: Project, names: Collection[str]) -> tuple[list[str], Path | None]:
    """Returns the entries that left params.yaml, and the folder that now has the experiments' files."""
    with transaction(project) as change:
        before = project.params()
        for name in names:
            before.experiment(name)
        change.discard(
            *(project.repeat(key) for key, each in before.repeats.items() if each.experiment in names)
        )
        folders = [folder for name in names if (folder := discard_results(change, name))]
        with change.edit() as document:
            for name in dict.fromkeys(names):
                plans.remove(document, name)
        after = vars(project.params())
    gone = [f"{part}.{key}" for part, keys in vars(before).items() for key in keys if key not in after[part]]
    return gone, next(iter(folders), None)


def discard_results(change: Transaction, name: str) -> Path | None:
    """Also for a new experiment, as an earlier one of its name may have been deleted from params.yaml."""
    project, registry = change.project, Registry(change.project, name)
    with project.lock(registry.lock):
        retrained = registry.models.folder, registry.batches.folder, registry.log
        results = project.metrics(name), project.predictions(name), project.details(name).parent
        tuned = project.tuning(name), project.trials(name)
        return change.discard(*retrained, project.model(name), *results, *tuned, project.feedback(name))
