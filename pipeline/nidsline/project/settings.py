"""params.yaml as typed settings. A mistake anywhere in it stops a command before any work."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from nidsline.detectors.settings import ModelSettings, OwnNetworkSettings, settings_type
from nidsline.errors import UserError
from nidsline.plugins import named_in, source_of
from nidsline.reading.hints import Hints
from nidsline.resampling.settings import Sampling
from nidsline.splitting.settings import Splitting

BUILT_IN_CODE = "pipeline/nidsline/detectors"
LABEL_TABLE = "label-table.csv"


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Simulated(Entry):
    rows: int = Field(6_000, ge=100)
    seed: int = Field(0, ge=0)
    like: str | None = None  # the public dataset to imitate, if that is not the entry's name


class Addition(Entry):
    """One `nids data add`. If a file is in several, the later ones add to what is said of it."""

    files: list[str] = Field(min_length=1)  # under the dataset's `source`
    format: str | None = None
    label: str | None = None  # the label column
    benign: list[str] = []
    label_all: str | None = None  # the label of unlabelled rows
    timezone: str | None = None  # of times that are written without one
    date_order: Literal["day-first", "month-first"] | None = None
    label_table: str | None = None  # a file under `source` that labels rows by address and time

    def over(self, hints: Hints, source: Path) -> Hints:
        tables = [source / self.label_table] if self.label_table else []
        return replace(
            hints,
            format=self.format or hints.format,
            label=self.label or hints.label,
            benign=list(dict.fromkeys([*hints.benign, *self.benign])),
            timezone=self.timezone or hints.timezone,
            date_order=self.date_order or hints.date_order,
            label_all=self.label_all or hints.label_all,
            label_tables=list(dict.fromkeys([*tables, *hints.label_tables])),
        )


class Dataset(Entry):
    source: str
    origin: str | None = None  # the public dataset that the files come from
    test: list[str] = []  # files or folders under `source`
    ignore: list[str] = []  # columns that are not features
    keep: list[str] = []  # columns that are features, though they look like identifiers or labels
    time: str | None = None  # the time column of a table of your own
    simulated: bool = False
    additions: list[Addition] = []
    # These hold for every file under `source`.
    format: str | None = None
    label: str | None = None
    benign: list[str] = []
    label_all: dict[str, str] = {}  # by file or folder
    label_table: bool = False  # whether `source` has a label-table.csv

    def hints(self, root: Path) -> Hints:
        source = root / self.source
        tables = [source / LABEL_TABLE] if self.label_table else []
        common = Hints(self.format, self.label, self.benign, self.ignore, self.keep, self.time, None, tables)
        by_file = {name: replace(common, label_all=label) for name, label in self.label_all.items()}
        for addition in self.additions:
            by_file |= {name: addition.over(by_file.get(name, common), source) for name in addition.files}
        return replace(common, by_file=by_file)

    def latest_hints(self, root: Path) -> Hints:
        """For a file that is not in the dataset: its latest options, and all its label tables."""
        hints = self.hints(root)
        latest = hints.of(self.additions[-1].files[-1]) if self.additions else hints
        tables = [root / self.source / each.label_table for each in self.additions[::-1] if each.label_table]
        tables += hints.label_tables
        return replace(latest, label_all=None, label_tables=list(dict.fromkeys(tables)), by_file={})


class Merge(Entry):
    first: str
    second: str
    test_on_second: bool = False  # under the official protocol


class Split(Splitting):
    dataset: str


class Resample(Sampling):
    split: str


class Wiring(Entry):
    """What dvc.yaml reads of an experiment. Its templates have no defaults, so all three are spelled out."""

    split: str
    train_on: str  # the split, or a resample of it
    code: str  # the file that defines a user's network


class Experiment(Wiring):
    recipe: Literal["fast", "paper"] = "fast"  # where the settings started from
    settings: ModelSettings
    tuned_from: str | None = None  # the experiment whose tuning chose them


class Range(Entry):
    """Of whole numbers if both ends are, unless the setting has a fraction."""

    low: int | FiniteFloat
    high: int | FiniteFloat
    log: bool = False

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be under high and, with log, above 0")
        return self


Space = dict[str, Range | Annotated[list[JsonValue], Field(min_length=1)]]


class Tuning(Entry):
    """Of the experiment of the same name. `nids tune` fills in its `split` and `train_on`."""

    split: str | None = None
    train_on: str | None = None
    trials: int = Field(30, ge=1)
    seed: int = Field(0, ge=0, lt=2**31)  # of the search. Every trial trains with the experiment's
    objective: Literal[
        "capped_f1", "macro_f1", "macro_f1_large_classes", "weighted_f1", "accuracy", "mcc"
    ] = "capped_f1"
    prune: bool = True
    batch: int = Field(5, ge=1)  # trials that are proposed together, and so can run side by side
    space: Space = {}  # in place of the model's own

    @field_validator("space", mode="wrap")
    @classmethod
    def _explained(cls, given: Any, validate: Any) -> Space:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError(
                "give each setting a list of choices, or a range such as {low: 0.1, high: 10, log: true}, "
                "with low under high and, with log, above 0"
            ) from None

    @property
    def plugins(self) -> list[str]:
        """The import paths among the choices."""
        choices = [each for values in self.space.values() if isinstance(values, list) for each in values]
        return [path for each in choices for path in named_in(str(each), each)]


class Repeat(Wiring):
    experiment: str
    folds: int | None = Field(None, ge=2)
    splits: int | None = Field(None, ge=2)  # with the next split seeds
    seeds: int = Field(1, ge=1)


@dataclass(frozen=True)
class Params:
    simulated: dict[str, Simulated]
    datasets: dict[str, Dataset]
    merges: dict[str, Merge]
    splits: dict[str, Split]
    resamples: dict[str, Resample]
    experiments: dict[str, Experiment]
    tunings: dict[str, Tuning]
    repeats: dict[str, Repeat]

    def experiment(self, name: str) -> Experiment:
        return lookup(self.experiments, name, "experiment")


ENTRY_TYPES: dict[str, type[BaseModel]] = {
    "simulated": Simulated,
    "datasets": Dataset,
    "merges": Merge,
    "splits": Split,
    "resamples": Resample,
    "experiments": Experiment,
    "tunings": Tuning,
    "repeats": Repeat,
}


def suggestion(word: str, choices: Any) -> str:
    close = get_close_matches(word, choices, 1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices) or '(none yet)'}."


def lookup(entries: Mapping[str, Any], name: str, kind: str, where: str = "") -> Any:
    if name not in entries:
        raise UserError(f"{where}There is no {kind} '{name}' in params.yaml. {suggestion(name, entries)}")
    return entries[name]


def check_name(name: Any) -> str:
    """Names reach a shell through dvc.yaml."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,119}", name):
        raise UserError(
            f"{name!r} cannot be a name. Use text of up to 120 lower-case letters, digits and hyphens."
        )
    return name


def code_of(settings: ModelSettings) -> str:
    return source_of(settings.model) if isinstance(settings, OwnNetworkSettings) else BUILT_IN_CODE


def typed[Typed: BaseModel](kind: type[Typed], entry: Any, where: str) -> Typed:
    try:
        return kind.model_validate(entry)
    except ValidationError as errors:
        error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
        place = error["loc"] if error["loc"][:1] == ("additions",) else error["loc"][:1]
        setting = ".".join([where, *map(str, place)])
        if error["type"] == "extra_forbidden":
            known = Addition.model_fields if place[1:] else kind.model_fields
            raise UserError(f"{setting} is not a setting. {suggestion(str(place[-1]), known)}") from None
        given = f", not {error['input']!r}" if error["loc"] and error["type"] != "missing" else ""
        raise UserError(f"{setting}: {error['msg'].removeprefix('Value error, ')}{given}.") from None


def _entry(kind: type[BaseModel], entry: Any, where: str) -> BaseModel:
    if kind is Experiment and isinstance(entry, dict):
        own = {
            key: value
            for key, value in entry.items()
            if key in (*Wiring.model_fields, "recipe", "tuned_from")
        }
        model = {"model": "boosted"} | {key: value for key, value in entry.items() if key not in own}
        network = own.get("code") != BUILT_IN_CODE or "epochs" in model
        entry = own | {"settings": typed(settings_type(str(model["model"]), network), model, where)}
    return typed(kind, entry, where)


def parse(document: Any) -> Params:
    """Sections of the user's own, for stages that they add to dvc.yaml, are left alone."""
    if not isinstance(document, dict):
        raise UserError(f"params.yaml needs sections, such as: {', '.join(ENTRY_TYPES)}.")
    sections = {}
    for section, kind in ENTRY_TYPES.items():
        if not isinstance(entries := document.get(section) or {}, dict):
            raise UserError(
                f"params.yaml: `{section}` must hold entries by name, such as `{section}: {{a: ...}}`."
            )
        sections[section] = {
            check_name(name): _entry(kind, entry, f"params.yaml: {section}.{name}")
            for name, entry in entries.items()
        }
    params = Params(**sections)  # type: ignore[arg-type]
    _check_links(params)
    return params


def _check_links(params: Params) -> None:
    shared = params.datasets.keys() & params.merges.keys() or params.splits.keys() & params.resamples.keys()
    if shared:
        raise UserError(f"params.yaml: two entries named '{min(shared)}' would share a folder. Rename one.")
    datasets = params.datasets | params.merges
    for name, merge in params.merges.items():
        for key in ("first", "second"):
            lookup(datasets, getattr(merge, key), "dataset", f"merges.{name}.{key}: ")
        if len({name, merge.first, merge.second}) < 3:
            raise UserError(f"params.yaml: merges.{name} needs two other datasets as `first` and `second`.")
    for name, split in params.splits.items():
        lookup(datasets, split.dataset, "dataset", f"splits.{name}.dataset: ")
    for name, resample in params.resamples.items():
        lookup(params.splits, resample.split, "split", f"resamples.{name}.split: ")
    for name, experiment in params.experiments.items():
        _check_experiment(params, experiment, f"experiments.{name}")
    for name, tuning in params.tunings.items():
        tuned = lookup(params.experiments, name, "experiment", f"tunings.{name}: ")
        for key in ("split", "train_on"):
            if getattr(tuning, key) not in (None, wanted := getattr(tuned, key)):
                raise UserError(f"params.yaml: tunings.{name}.{key} must be its experiment's: {wanted}.")
    for name, repeat in params.repeats.items():
        _check_repeat(params, repeat, f"repeats.{name}")


def _check_repeat(params: Params, repeat: Repeat, where: str) -> None:
    experiment = lookup(params.experiments, repeat.experiment, "experiment", f"{where}.experiment: ")
    for key in Wiring.model_fields:
        if getattr(repeat, key) != (wanted := getattr(experiment, key)):
            raise UserError(f"params.yaml: {where}.{key} must be its experiment's: {wanted}.")
    if repeat.folds and repeat.splits:
        raise UserError(f"{where}: folds and splits both choose the test rows. Give one of them.")
    unit = "folds" if repeat.folds else "splits" if repeat.splits else None
    if unit and (protocol := params.splits[repeat.split].protocol) in ("official", "temporal"):
        raise UserError(
            f"{where}.{unit}: {unit} would undo the {protocol} protocol. Repeat over seeds instead."
        )


def _check_experiment(params: Params, experiment: Experiment, where: str) -> None:
    split = lookup(params.splits, experiment.split, "split", f"{where}.split: ")
    if resampled := experiment.train_on != experiment.split:
        resample = params.resamples.get(experiment.train_on)
        if resample is None or resample.split != experiment.split:
            raise UserError(
                f"params.yaml: {where}.train_on is '{experiment.train_on}', whose rows could be test rows of "
                f"'{experiment.split}'. Name that split or a resample of it."
            )
    if experiment.code != (code := code_of(experiment.settings)):
        raise UserError(f"params.yaml: {where}.code must be {code}, which defines its model.")
    if experiment.settings.benign_only and (split.labels != "binary" or split.groups):
        raise UserError(f"{where}: {experiment.settings.model} names no attack, so it needs binary labels.")
    in_order = split.protocol == "temporal" and not split.drop_duplicates and not resampled
    if experiment.settings.sequential and not in_order:
        raise UserError(
            f"{where}: {experiment.settings.model} forecasts a stream, so it needs the temporal protocol, "
            "no sampler, and its duplicates."
        )
