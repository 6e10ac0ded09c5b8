"""Which classes a split has, and which rows: levels, groups, selection and caps."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import BENIGN, Format, key
from nidsline.splitting.hashing import seeded
from nidsline.splitting.settings import Splitting


def in_class_order(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (name != BENIGN, name))


def _spelled(name: str, format: Format, present: Collection[str], setting: str) -> str:
    """The class that a name in the settings means. One that the format knows need not be present."""
    for candidate in present:
        if key(candidate) == key(name):
            return candidate
    if known := format.classes.get(key(name)):
        return known.attack
    raise UserError(f"`{setting}` names the class '{name}'. The classes are: {', '.join(sorted(present))}.")


def label(settings: Splitting, format: Format, present: Collection[str]) -> pl.Expr:
    """A row's class, from its `attack` and `family`, of which `present` holds the names."""
    attack, family = pl.col("attack"), pl.col("family")
    binary = pl.when(attack == BENIGN).then(attack).otherwise(pl.lit("Attack"))
    result = level = {"binary": binary, "family": family, "attack": attack}[settings.labels]
    for group, members in settings.groups.items():
        if "*" in members:
            named = [name for name in settings.classes or () if name not in settings.groups]
            spared = [BENIGN, *(_spelled(name, format, present, "classes") for name in named)]
            result = pl.when(level.is_in(spared)).then(result).otherwise(pl.lit(group))
    for group, members in settings.groups.items():
        names = [_spelled(name, format, present, "groups") for name in members if name != "*"]
        result = pl.when(attack.is_in(names) | family.is_in(names)).then(pl.lit(group)).otherwise(result)
    return result


def selected(settings: Splitting, format: Format, names: Collection[str]) -> list[str]:
    """Of the classes in `names`, those that the settings keep."""
    if settings.classes is None:
        return list(names)
    return [_spelled(name, format, [*names, *settings.groups], "classes") for name in settings.classes]


def choose(
    classes: np.ndarray, keys: np.ndarray, names: list[str], settings: Splitting, format: Format
) -> tuple[np.ndarray, Counter[str]]:
    """A mask of the rows to keep, and why the others are excluded. A cap goes by the rows' `keys`."""
    wanted = selected(settings, format, names)
    keep = np.array([name in wanted for name in names])[classes]
    sizes = np.bincount(classes[keep], minlength=len(names))
    caps = {_spelled(n, format, [*names, *settings.groups], "caps"): cap for n, cap in settings.caps.items()}
    targets = np.minimum(sizes, [caps.get(name, len(classes)) for name in names])
    if settings.max_rows and targets.sum() > settings.max_rows:
        targets = np.ceil(targets * settings.max_rows / targets.sum()).astype(int)
    for c in np.flatnonzero(targets < sizes):
        rows = np.flatnonzero(classes == c)
        order = np.argpartition(seeded(keys[rows], settings.split_seed), targets[c])
        keep[rows[order[targets[c] :]]] = False
    excluded = {"not selected": len(classes) - int(sizes.sum()), "capped": int((sizes - targets).sum())}
    return keep, Counter(excluded)
