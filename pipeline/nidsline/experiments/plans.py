"""Writing an experiment into params.yaml, sharing the splits and resamples that are already there."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

from pydantic import BaseModel

from nidsline import papers
from nidsline.detectors import find_settings_type
from nidsline.detectors.settings import ModelSettings, settings_type
from nidsline.errors import UserError
from nidsline.project.settings import Params, Resample, Split, Wiring, check_name, code_of, suggestion, typed
from nidsline.resampling import settings as resampling
from nidsline.resampling.settings import Sampling
from nidsline.splitting.settings import Splitting

type Document = dict[str, Any]
ALWAYS_WRITTEN = {  # even at their defaults
    "splits": ("dataset", "protocol", "labels", "scaling", "split_seed"),
    "resamples": ("split", "sampler", "seed"),
}


@dataclass(frozen=True)
class Plan:
    """An experiment in full."""

    dataset: str
    splitting: Splitting
    sampling: Sampling | None
    model: ModelSettings
    recipe: str = field(default="fast", compare=False)


def plan(
    dataset: str, format: str, recipe: str, settings: Mapping[str, Any], base: Plan | None = None
) -> Plan:
    """Lay `settings` over the recipe, or over `base`. Each goes to every part with a setting so named."""
    if recipe not in ("fast", "paper"):
        raise UserError(f"There is no recipe '{recipe}'. Choose fast or paper.")
    model = str(settings.get("model") or (base.model.model if base else "boosted"))
    kind, paper = find_settings_type(model), recipe == "paper"
    splitting = base.splitting.model_dump() if base else split_defaults(model, recipe, format)
    sampling, modelling = (dict(resampling.PAPER), dict(kind.paper)) if paper else ({}, {})
    if settings.get("context") and not splitting.get("context") and splitting.get("protocol") != "official":
        splitting["protocol"] = "temporal"  # unless the settings name another
    if base and base.sampling:
        sampling = base.sampling.model_dump()
    if base and base.model.model == model:
        modelling = base.model.model_dump()
    sampled = settings.get("sampler", sampling.get("sampler")) not in (None, "none")
    parts: list[tuple[type[BaseModel], dict[str, Any]]] = [(Splitting, splitting), (kind, modelling)]
    if sampled:
        parts.append((Sampling, sampling))
    for _, values in parts:  # options go with the class that they were for
        for key in ("loss", "optimizer", "sampler"):
            if key in settings and settings[key] != values.get(key):
                values.pop(f"{key}_options", None)
    known = list(dict.fromkeys([*(key for each, _ in parts for key in each.model_fields), "sampler"]))
    for key, value in settings.items():
        if key not in known:
            needs = "It needs --sampler." if key in Sampling.model_fields else suggestion(key, known)
            if "options" in known:
                needs = f"For an argument of your class: --set 'options={{{key}: {value}}}'. {needs}"
            elif key == "options":
                needs = "Did you mean sampler_options, loss_options or optimizer_options?"
            raise UserError(f"'{key}' is not a setting of {model} or of its split. {needs}")
        for each, values in parts:
            if key in each.model_fields:
                values[key] = value
    return Plan(
        dataset,
        typed(Splitting, splitting, "split"),
        typed(Sampling, sampling, "resample") if sampled else None,
        typed(kind, modelling | {"model": model}, model),
        recipe,
    )


def split_defaults(model: str, recipe: str, format: str) -> dict[str, Any]:
    """Of the recipe. A model and a sampler carry their own."""
    if settings_type(model).benign_only:
        return {"labels": "binary"}
    if recipe != "paper":
        return {"protocol": "temporal" if settings_type(model).sequential else "strict", "scaling": "log"}
    # A model that no paper has is set up as most of them are.
    own = (paper.split(format) for paper in map(papers.load, papers.NAMES) if model in paper.models)
    return next(own, {"protocol": "random", "scaling": "min-max"})


def plan_of(params: Params, name: str) -> Plan:
    experiment = params.experiment(name)
    split, resample = params.splits[experiment.split], params.resamples.get(experiment.train_on)
    splitting = Splitting(**split.model_dump(exclude={"dataset"}))
    sampling = Sampling(**resample.model_dump(exclude={"split"})) if resample else None
    return Plan(split.dataset, splitting, sampling, experiment.settings, experiment.recipe)


def write(document: Document, name: str, plan: Plan) -> None:
    """Add or replace the experiment. A split or resample that it alone used goes with its old settings."""
    old = dict(document["experiments"].get(check_name(name), {}))
    splitting = plan.splitting
    stem = [plan.dataset, splitting.protocol, *([] if splitting.labels == "family" else [splitting.labels])]
    wanted = Split(dataset=plan.dataset, **splitting.model_dump())
    split = train_on = _share(document, "splits", stem, wanted)
    if plan.sampling:
        resample = Resample(split=split, **plan.sampling.model_dump())
        sampler = re.sub("[^a-z0-9]+", "-", resample.sampler.rpartition(":")[2].lower())
        train_on = _share(document, "resamples", [split, sampler], resample)
    wiring = {"split": split, "train_on": train_on, "code": code_of(plan.model)}
    entry = document["experiments"].setdefault(name, {})
    new = {"model": plan.model.model, "recipe": plan.recipe} | wiring | plan.model.model_dump()
    if new.items() <= old.items():  # unchanged, so it keeps its `tuned_from`
        new = old
    for key in old.keys() - new.keys():
        del entry[key]
    entry.update({key: value for key, value in new.items() if key not in old or old[key] != value})
    for repeat in document["repeats"].values():
        if repeat["experiment"] == name:
            repeat.update(wiring)
    if name in document["tunings"]:
        document["tunings"][name].update(split=split, train_on=train_on)
    _drop_if_unused(document, old.get("train_on"), old.get("split"))


def remove(document: Document, name: str) -> None:
    old = document["experiments"].pop(name)
    document["tunings"].pop(name, None)
    for repeat in [repeat for repeat, entry in document["repeats"].items() if entry["experiment"] == name]:
        del document["repeats"][repeat]
    _drop_if_unused(document, old["train_on"], old["split"])


def write_repeat(
    document: Document, experiment: str, folds: int | None, seeds: int, splits: int | None = None
) -> str:
    counts = {"folds": folds, "splits": splits, "seeds": seeds if seeds > 1 else None}
    name = "-".join([experiment, *(f"{number}-{unit}" for unit, number in counts.items() if number)])
    wiring = {key: document["experiments"][experiment][key] for key in Wiring.model_fields}
    rounds = {"folds": folds} | ({"splits": splits} if splits else {})
    document["repeats"][name] = {"experiment": experiment, **wiring, **rounds, "seeds": seeds}
    return name


def _share(document: Document, section: str, stem: list[str], wanted: BaseModel) -> str:
    """The name of an entry equal to `wanted`, which is added if there is none."""
    for name, entry in document[section].items():
        if type(wanted).model_validate(entry, strict=False) == wanted:
            return name
    name = free_name("-".join(stem), [*document["splits"], *document["resamples"]])
    always = {key: getattr(wanted, key) for key in ALWAYS_WRITTEN[section]}
    document[section][name] = always | wanted.model_dump(exclude_defaults=True)
    return name


def free_name(stem: str, taken: Collection[str]) -> str:
    return next(name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name not in taken)


def _drop_if_unused(document: Document, train_on: str | None, split: str | None) -> None:
    if all(entry["train_on"] != train_on for entry in document["experiments"].values()):
        document["resamples"].pop(train_on, None)
    users = [*document["experiments"].values(), *document["resamples"].values()]
    if all(entry["split"] != split for entry in users):
        document["splits"].pop(split, None)
