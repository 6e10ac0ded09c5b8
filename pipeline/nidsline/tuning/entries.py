"""What `nids tune` writes to params.yaml: the search, and then the experiment with its best settings."""

from dataclasses import replace
from typing import Any

from nidsline.errors import UserError
from nidsline.experiments import plans
from nidsline.experiments.removal import discard_results
from nidsline.files import read_json
from nidsline.project.settings import Tuning, check_name, typed
from nidsline.project.transactions import Transaction
from nidsline.tuning.space import space_of, with_values


def write_tuning(change: Transaction, experiment: str, name: str | None, settings: dict[str, Any]) -> str:
    """Add or amend it. Returns the name of the tuned experiment."""
    params = change.project.params()
    base = params.experiment(experiment)
    earlier = (key for key, each in params.experiments.items() if each.tuned_from == experiment)
    name = check_name(name or next(earlier, f"{experiment}-tuned"))
    if name in params.experiments and params.experiments[name].tuned_from != experiment:
        raise UserError(
            f"The best settings would replace the experiment {name}. Remove it, or give another --name."
        )
    with change.edit() as document:
        entry = document["tunings"].setdefault(experiment, {})
        for key, each in document["tunings"].items():  # one written by hand may lack them
            each.update(split=params.experiments[key].split, train_on=params.experiments[key].train_on)
        entry.update(settings)
        tuning = typed(Tuning, entry, f"tunings.{experiment}")
        space_of(tuning, base.settings, experiment)
        entry.update(tuning.model_dump(include={"trials", "seed", "objective"}))
    return name


def write_tuned(change: Transaction, experiment: str, name: str) -> None:
    params, best = change.project.params(), read_json(change.project.tuning(experiment))["best"]
    plan = plans.plan_of(params, experiment)
    if name not in params.experiments:
        discard_results(change, name)
    with change.edit() as document:
        plans.write(document, name, replace(plan, model=with_values(plan.model, best)))
        document["experiments"][name]["tuned_from"] = experiment
