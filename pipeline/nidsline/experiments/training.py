"""What `nids train` writes to params.yaml."""

from contextlib import chdir
from typing import Any

from nidsline import plugins
from nidsline.datasets.sources import format_of
from nidsline.errors import UserError
from nidsline.experiments import plans
from nidsline.experiments.removal import discard_results
from nidsline.project.settings import check_name
from nidsline.project.transactions import Transaction
from nidsline.terminal import say


def write_experiment(
    change: Transaction,
    name: str,
    dataset: str | None,
    recipe: str | None,
    test_on: str | None,
    settings: dict[str, Any],
) -> None:
    """With no `dataset`, amend the experiment of that name."""
    project, params, base, merges = change.project, change.project.params(), None, {}
    old = plans.plan_of(params, name) if check_name(name) in params.experiments else None
    if dataset is None:
        if old is None or recipe or test_on:
            raise UserError(f"Say which data '{name}' trains on, with --dataset NAME. See `nids data list`.")
        base, dataset, recipe = old, old.dataset, old.recipe
    format = format_of(project, dataset) if test_on or not base else ""
    if test_on:
        if settings.setdefault("protocol", "official") != "official":
            raise UserError("--test-on takes the place of a protocol. Leave out --protocol.")
        if format_of(project, test_on) != format:  # sensors do not share attack names either
            settings.setdefault("labels", "binary")
        merges = {f"{dataset}-to-{test_on}": {"first": dataset, "second": test_on, "test_on_second": True}}
        [dataset] = merges
    with chdir(project.root):  # which import paths start from
        plan = plans.plan(dataset, format, recipe or "fast", settings, base)
        paths = [*plan.model.plugins, *(plan.sampling.plugins if plan.sampling else ())]
        for path in paths:
            plugins.find_class(path, plugins.read(paths))
    if old is None and (folder := discard_results(change, name)):
        say(f"Moved what an earlier experiment of this name left to {folder}.")
    if old and not base and old != plan:
        say(
            f"Replacing {name}, which was {old.model.model} on {old.dataset}, with all its settings. "
            "To amend an experiment instead, leave out --dataset."
        )
    with change.edit() as document:
        document["merges"].update(merges)
        plans.write(document, name, plan)
