"""A paper's cells as experiments of a project: writing them, and recognising them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from nidsline.data.catalog import CATALOG
from nidsline.datasets.sources import format_of
from nidsline.detectors.settings import settings_type
from nidsline.errors import UserError
from nidsline.experiments import plans
from nidsline.experiments.plans import Document, Plan, free_name
from nidsline.experiments.removal import discard_results
from nidsline.papers import NAMES, load
from nidsline.papers.paper import Paper, Placement, Run, Settings
from nidsline.project.folder import Project
from nidsline.project.settings import Params, Simulated, lookup
from nidsline.project.transactions import transaction
from nidsline.resampling.settings import Sampling
from nidsline.splitting.settings import Splitting
from nidsline.terminal import say


def add(
    project: Project,
    paper: str,
    table: str | None = None,
    dataset: str | None = None,
    recipe: str = "fast",
    settings: Mapping[str, Any] | None = None,
) -> list[str]:
    """Write the cells to params.yaml, unless they are there, and return the stages that fill them.

    Each of `settings` goes to the cells that have a setting so named.
    """
    source, changes = load(paper), dict(settings or {})
    runs = source.runs(table)
    if fixed := sorted(source.defining & changes.keys()):
        raise UserError(
            f"'{fixed[0]}' tells the cells of {paper} apart, so it cannot be set for them all. "
            f"Add the table, then vary one experiment with `nids train NAME --set {fixed[0]}=VALUE`."
        )
    stages = []
    with transaction(project) as change, change.edit() as document:
        params = project.params()
        names = {}
        if dataset is not None:
            names = _named_dataset(project, source, dict.fromkeys(run.dataset for run in runs), dataset)
            runs = [run for run in runs if run.dataset in (names or [dataset])]
        unknown = changes.keys() - {key for run in runs for key in _known(run)}
        existing = {name: plans.plan_of(params, name) for name in params.experiments}
        for run in runs:
            own = {key: value for key, value in changes.items() if key in _known(run) | unknown}
            provided = _provide(params, document, source, run.dataset, names)
            plan = plan_of_run(source, run, provided, recipe, own)
            name = next((n for n, old in existing.items() if old == plan and old.recipe == recipe), None)
            if name is None:
                marks = [run.variant, recipe if recipe == "paper" else "", changes.get("protocol")]
                name = free_name("-".join(filter(None, [paper, plan.dataset, *marks])), existing)
                discard_results(change, name)
                plans.write(document, name, plan)
                existing[name] = plan
            stages.append(f"repeat@{_repeat(document, name, run.folds)}" if run.folds else f"evaluate@{name}")
    _announce(params, project.params())
    return list(dict.fromkeys(stages))


def placements(params: Params, formats: Mapping[str, str]) -> Iterator[Placement]:
    """Each experiment that is, by its settings, a cell of a paper. `formats` is by dataset, where known."""
    existing = {name: plans.plan_of(params, name) for name in params.experiments}
    for paper in map(load, NAMES):
        for run in paper.runs():
            for name, plan in existing.items():
                if plan.model.model != run.settings["model"]:
                    continue
                if _identify(params, paper, plan.dataset, formats.get(plan.dataset, "")) != run.dataset:
                    continue
                cell = plan_of_run(paper, run, plan.dataset, plan.recipe, {})
                split = _departures(plan.splitting, cell.splitting)
                rest = _departures(plan.sampling, cell.sampling) | _departures(plan.model, cell.model)
                if paper.defining.isdisjoint(split | rest):
                    yield Placement(paper.name, run, name, split, rest)


def _departures(found: BaseModel | None, wanted: BaseModel | None) -> Settings:
    if found is None or wanted is None:
        return {} if found is wanted else {"sampler": None}
    return {key: value for key, value in found if value != getattr(wanted, key)}


def _known(run: Run) -> set[str]:
    """The settings that the run's experiment has."""
    sampled = run.settings.get("sampler", "none") != "none"
    known = {"sampler", *Splitting.model_fields, *settings_type(run.settings["model"]).model_fields}
    return known.union(Sampling.model_fields) if sampled else known


def plan_of_run(paper: Paper, run: Run, dataset: str, recipe: str, changes: Settings) -> Plan:
    settings = (paper.datasets[run.dataset].recipe if recipe == "paper" else {}) | run.settings
    known = _known(run)  # a baseline lacks most of the headline's settings
    settings = {key: value for key, value in settings.items() if key in known}
    return plans.plan(dataset, _format(paper, run.dataset), recipe, settings | changes)


def _repeat(document: Document, experiment: str, folds: int) -> str:
    for name, entry in document["repeats"].items():
        if (entry["experiment"], entry.get("folds"), entry.get("seeds", 1)) == (experiment, folds, 1):
            return name
    # Written to a copy, as a repeat of the user's may have taken the usual name.
    draft = {"experiments": document["experiments"], "repeats": {}}
    usual = plans.write_repeat(draft, experiment, folds, 1)
    name = free_name(usual, document["repeats"])
    document["repeats"][name] = draft["repeats"][usual]
    return name


def _parts(paper: Paper, dataset: str) -> list[str]:
    """The public datasets in one of the paper's."""
    return sorted(paper.datasets[dataset].merge or [dataset])


def _format(paper: Paper, dataset: str) -> str:
    return CATALOG[_parts(paper, dataset)[0]].format


def _origins(params: Params, name: str) -> list[str]:
    """The public datasets in one of the project's, with "" for files of unknown origin."""
    if merge := params.merges.get(name):
        return sorted(_origins(params, merge.first) + _origins(params, merge.second))
    entry = params.datasets[name]
    simulation = entry.source.removeprefix("data/simulated/")
    if simulation in params.simulated:
        return [params.simulated[simulation].like or simulation]
    return [entry.origin or ""]


def _is_simulated(params: Params, name: str) -> bool:
    if merge := params.merges.get(name):
        return _is_simulated(params, merge.first) or _is_simulated(params, merge.second)
    return params.datasets[name].simulated or params.datasets[name].source.startswith("data/simulated/")


def _identify(params: Params, paper: Paper, name: str, format: str) -> str | None:
    """Which of the paper's datasets a project's is: by its origin or, without one, by its format."""
    origins = _origins(params, name)
    found = []
    for dataset in paper.datasets:
        parts = _parts(paper, dataset)
        by_format = _format(paper, dataset) == format and {*origins} <= {"", *parts}
        if len(parts) == len(origins) and (parts == origins if all(origins) else by_format):
            found.append(dataset)
    return found[0] if len(found) == 1 else None


def _named_dataset(project: Project, paper: Paper, wanted: Collection[str], name: str) -> dict[str, str]:
    """`name` by the paper's name for it. Empty if it is one of the paper's that the project lacks."""
    params = project.params()
    if name in wanted and name not in params.datasets | params.merges:
        return {}
    lookup(params.datasets | params.merges | dict.fromkeys(wanted), name, "dataset")
    format = "" if all(_origins(params, name)) else format_of(project, name)
    if (dataset := _identify(params, paper, name, format)) in wanted:
        return {str(dataset): name}
    raise UserError(
        f"These cells of {paper.name} are on {', '.join(wanted)}, and '{name}' is not known to be one "
        "of them. If it is, say which with `origin` under its entry in params.yaml."
    )


def _provide(params: Params, document: Document, paper: Paper, dataset: str, names: dict[str, str]) -> str:
    """The project's copy of a paper's dataset, real if it has one. One that it lacks is added."""
    if dataset in names:
        return names[dataset]
    taken, parts = params.datasets | params.merges, _parts(paper, dataset)
    found = [name for name in taken if _origins(params, name) == parts]
    name = min(found, key=lambda n: (_is_simulated(params, n), n != dataset), default=None)
    if name is None:
        name = free_name(dataset, taken | params.simulated)
        if len(parts) > 1:
            first, second = (_provide(params, document, paper, part, names) for part in parts)
            document["merges"][name] = {"first": first, "second": second}
        else:
            like = {"like": dataset} if name != dataset else {}
            document["simulated"][name] = {"rows": Simulated.model_fields["rows"].default} | like
            document["datasets"][name] = {"source": f"data/simulated/{name}"}
    return names.setdefault(dataset, name)


def _announce(before: Params, after: Params) -> None:
    for name, simulation in after.simulated.items():
        if name not in before.simulated:
            like = simulation.like or name
            way = f"fetch {like}" if CATALOG[like].url else f"add {like} PATH"
            say(f"Added {name} as a simulation. For the real data: nids data {way}")
    for name, merge in after.merges.items():
        if name not in before.merges:
            say(f"Added {name}, the merge of {merge.first} and {merge.second}.")
