"""An experiment's audit, from the project's files."""

from contextlib import chdir
from typing import Any

from nidsline.errors import UserError
from nidsline.files import read_json
from nidsline.lineage.steps import DataStep, Lineage
from nidsline.project.folder import Project
from nidsline.terminal import in_words, say


def recorded(project: Project, name: str) -> dict[str, Any]:
    """What the evaluate stage found."""
    project.params().experiment(name)
    if not project.details(name).exists():
        raise UserError(f"'{name}' has not been evaluated. Run `nids train {name}`, or `dvc pull`.")
    details = read_json(project.details(name))
    return {"experiment": name, "simulated": details["lineage"][-1]["simulated"], **details["audit"]}


def try_shortcuts(project: Project, name: str) -> dict[str, Any]:
    import polars as pl

    from nidsline.data import parts
    from nidsline.features.selection import FeatureSet
    from nidsline.model.shortcuts import MAX_ROWS, shortcuts
    from nidsline.splitting.protocols import PARTS

    params = project.params()
    experiment = params.experiments[name]
    splitting, split = params.splits[experiment.split], Lineage.read(project.split(experiment.split)).split
    cleaned, share = project.clean(splitting.dataset), min(MAX_ROWS / split.rows.kept, 1)
    frames = (frame for part in PARTS for frame in parts.read(project.split(experiment.split) / part))
    rows = pl.concat(frame.sample(fraction=share, seed=0) for frame in frames)
    files = Lineage.read(cleaned).latest(DataStep).files.values()
    identifiers = sorted({name for file in files for name in file.identifiers} - set(split.features))
    carried = parts.read(cleaned / "rows", ["file", "line", *identifiers])
    rows = pl.concat(frame.join(rows, ["file", "line"], maintain_order="left") for frame in carried)
    features, found = FeatureSet(split.row_format(), split.features), {}
    with chdir(project.root):
        for shortcut, scores in shortcuts(rows, features, identifiers, splitting, experiment.settings):
            say(f"Retrained on {len(rows):,} rows, with the shortcut: {in_words(shortcut)}")
            found[shortcut] = scores
    return found
