"""A search space against a model's settings. A key with dots, such as `options.C`, is one within options."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from nidsline.detectors.settings import ModelSettings
from nidsline.errors import UserError
from nidsline.project.settings import Range, Space, Tuning, suggestion, typed
from nidsline.tuning.defaults import default_space

NOT_TUNED = ("model", "seed", "device")


def space_of(tuning: Tuning, settings: ModelSettings, name: str) -> Space:
    """The entry's space, or else the model's, once the model is known to take each choice and bound."""
    where, own = f"tunings.{name}.space", settings.model_dump()
    if not (space := dict(tuning.space or default_space(settings))):
        raise UserError(
            f"{settings.model} has no default search space. Give one, as in: "
            f"nids tune {name} --set 'space={{options.C: {{low: 0.01, high: 100, log: true}}}}'"
        )
    for key, values in space.items():
        setting, *inner = key.split(".")
        if setting not in (known := [each for each in own if each not in NOT_TUNED]):
            hint = f" An argument of your class is options.{key}." if "options" in own else ""
            raise UserError(
                f"{where}: '{setting}' is not a setting of {settings.model} that can be tuned. "
                f"{suggestion(setting, known)}{hint}"
            )
        if inner and not isinstance(own[setting], dict):
            raise UserError(f"{where}: {setting} holds no options, so leave out the rest of '{key}'.")
        if isinstance(values, Range) and isinstance(values_of(settings, [key]).get(key), float):
            space[key] = Range(low=float(values.low), high=float(values.high), log=values.log)
    tried = {key: [each.low, each.high] if isinstance(each, Range) else each for key, each in space.items()}
    first = {key: values[0] for key, values in tried.items()}
    for key, value in ((key, value) for key, values in tried.items() for value in values):
        try:
            with_values(settings, {key: value}, where)
        except UserError:  # it may need another setting of the space
            with_values(settings, first | {key: value}, where)
    return space


def values_of(settings: ModelSettings, keys: Iterable[str]) -> dict[str, Any]:
    """Without the options that it does not give."""
    own, found = settings.model_dump(), {}
    for key in keys:
        with suppress(KeyError, TypeError):
            found[key] = reduce(getitem, key.split("."), own)
    return found


def with_values(settings: ModelSettings, values: Mapping[str, Any], where: str = "trial") -> ModelSettings:
    changed = settings.model_dump()
    for key, value in values.items():
        *outer, last = key.split(".")
        options = changed
        for part in outer:
            options[part] = dict(options[part]) if isinstance(options.get(part), dict) else {}
            options = options[part]
        options[last] = value
    return typed(type(settings), changed, where)
