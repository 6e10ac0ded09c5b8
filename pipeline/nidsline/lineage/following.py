"""Following one raw line forward, through the steps that made a model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.data import parts
from nidsline.errors import UserError
from nidsline.lineage import tracing
from nidsline.lineage.snapshots import snapshot
from nidsline.lineage.steps import BatchStep, CleanStep, Lineage, Step, TrainStep
from nidsline.project.folder import Project
from nidsline.project.settings import suggestion

BATCH_ROWS = "batch-rows.parquet"  # in a retrained model's folder
UNUSED = "not used: it has no label, or is not a record"


def follow(project: Project, model: Path, steps: Lineage, file: str, line: int) -> list[dict[str, str]]:
    """What each step did with the line. `file` is its path, or its name in a dataset, merge or batch."""
    with snapshot(project, None) as now:
        links = tracing.verify(now, model, steps)
    if broken := [link for link in links if link.state not in ("intact", "removed")]:
        raise UserError(
            f"{broken[0].path} is {broken[0].state}, so a line cannot be followed through it. Run "
            "`dvc pull`, or check out the model's commit and run `dvc checkout`."
        )
    origins: list[CleanStep | BatchStep] = [*steps.all(CleanStep), *steps.all(BatchStep)]
    known = [(step, name, _names(steps, step, name)) for step in origins for name in step.files]
    found = [(step, name, names) for step, name, names in known if file in names]
    if not found:
        choices = [names[-1] for _, _, names in known]
        raise UserError(f"This model was not made from a file '{file}'. {suggestion(file, choices)}")
    if len(found) > 1:
        paths = ", ".join(names[0] for _, _, names in found)
        raise UserError(f"Several files are named '{file}'. Choose from: {paths}.")
    step, name, names = found[0]
    if step.stage == "batch":
        fates = _from_batch(model, steps, step, names[-1], line)
    else:
        fates = _from_dataset(project, steps, step, name, names[-1], line)
    return [{"step": step.title, "fate": fate} for step, fate in fates]


def _names(steps: Lineage, origin: Step, file: str) -> list[str]:
    """The file's path in the project, then its name in its dataset, and last its name in the model's rows."""
    if origin.stage == "batch":
        return [f"data/batches/{origin.name}/{file}", file, f"{origin.name}/{file}"]
    names, dataset = [f"{origin.settings['source']}/{file}", file], origin.name
    for step in steps:
        if step.stage == "merge" and dataset in (step.settings["first"], step.settings["second"]):
            names.append(f"{dataset}/{names[-1]}")
            dataset = step.name
    return names


def _row(paths: list[Path], file: str, line: int) -> dict[str, Any] | None:
    for path in paths:
        rows = pl.scan_parquet(path, glob=False).filter(file=pl.lit(file), line=line).head(1).collect()
        if len(rows):
            return rows.row(0, named=True)
    return None


def _from_batch(model: Path, steps: Lineage, batch: Step, file: str, line: int) -> Iterator[tuple[Step, str]]:
    if row := _row([model / BATCH_ROWS], file, line):
        yield batch, f"kept, as {row['attack']}"
        yield steps[-1], row["part"]
    else:
        yield batch, f"{UNUSED}, or is damaged, or came in an earlier batch"


def _from_dataset(
    project: Project, steps: Lineage, clean: Step, raw: str, file: str, line: int
) -> Iterator[tuple[Step, str]]:
    row = _row(parts.paths(project.clean(clean.name) / "rows"), raw, line)
    if row is None:
        damaged = _row(parts.paths(project.clean(clean.name) / "rejected"), raw, line)
        yield clean, f"rejected: {damaged['error']}" if damaged else UNUSED
        return
    yield clean, f"kept, as {row['attack']}"
    split = steps.split
    row = _row([project.split(split.name) / "rows.parquet"], file, line)
    yield split, row["part"] if row else f"excluded: {' or '.join(split.rows.excluded)}"
    part = row and row["part"]
    for step in steps:
        if step.stage == "resample" and part == "train":
            if not _row([project.encoded(step.name) / "train/rows.parquet"], file, line):
                yield step, "excluded: undersampled"
                return
            yield step, "kept"
        elif isinstance(step, TrainStep) and part in ("train", "validation"):
            yield step, f"among the {part} rows of {step.model}"
        elif step.stage == "evaluate" and (said := _row([project.predictions(step.name)], file, line)):
            yield step, "{truth}, called {label} with attack score {attack_score:.4f}".format(**said)
