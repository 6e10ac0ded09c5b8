"""The report. What draws it is imported late, as `nids results` seldom has anything to draw."""

import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from nidsline.files import atomic_folder, atomic_write, read_json, write_json
from nidsline.lineage.recording import content_digest
from nidsline.lineage.steps import Lineage
from nidsline.project import fingerprints
from nidsline.project.dvc.status import lock_digest, record, status
from nidsline.project.folder import Project
from nidsline.project.settings import Params
from nidsline.project.stamps import stamps, unchanged
from nidsline.report.results import DatasetResult, ExperimentResult, Json, RepeatResult, Results, TuningResult

LAST_STATUS = "status.json"


def run(project: Project, name: str) -> None:
    """Under `dvc repro --single-item`, the stages before this one may be out of date."""
    if (project.root / "dvc.lock").exists():
        _rebuild(project, force=True)
    else:
        write(project)


def refresh_report(project: Project) -> set[str]:
    """Outside `dvc repro`, which would first run every experiment. Returns the stale stages.

    If no file has changed since the last time, neither has the answer, and DVC is not asked.
    """
    fingerprints.write(project)
    last = _read(project.scratch / LAST_STATUS)
    if last and last["lock"] == lock_digest(project) and unchanged(project.root, last["stamps"]):
        return set(last["stale"])
    if (stale := _rebuild(project)) == {"report"}:
        record(project, "report")
    return stale


def _rebuild(project: Project, force: bool = False) -> set[str]:
    failures, now = stamps(project.root, [project.failures]), status(project)
    if now.stale or force:
        write(project, now.stale)
    if now.stamps:
        seen = now.stamps | failures | stamps(project.root, [project.report, project.pages])
        write_json(
            project.scratch / LAST_STATUS, {"stale": sorted(now.stale), "lock": now.lock, "stamps": seen}
        )
    return now.stale


def write(project: Project, stale: Collection[str] = ()) -> None:
    """Report on what has finished. `stale` names the stages that are out of date."""
    from nidsline.report import site

    files = site.render(results(project, stale))
    with atomic_write(project.report) as index, atomic_folder(project.pages) as pages:
        for path, content in files.items():
            file = index if path == site.INDEX else pages / path.removeprefix("pages/")
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, file)
            else:
                file.write_text(content, encoding="utf-8", newline="")


def results(project: Project, stale: Collection[str] = ()) -> Results:
    from nidsline.experiments.papers import placements

    params = project.params()
    datasets = {name: _dataset(project, params, name, stale) for name in params.datasets | params.merges}
    repeats = [
        RepeatResult(name, repeat.experiment, _read(project.repeat(name)), f"repeat@{name}" in stale)
        for name, repeat in params.repeats.items()
    ]
    experiments = {name: _experiment(project, params, name, stale) for name in params.experiments}
    for repeat in repeats:
        if repeat.scores and not repeat.stale:
            own = experiments[repeat.experiment]
            experiments[own.name] = replace(own, repeats=[*own.repeats, repeat.scores])
    formats = {name: dataset.summary.format for name, dataset in datasets.items() if dataset.validation}
    tuned = {name: found for name in params.tunings if (found := _read(project.tuning(name)))}
    tunings = [TuningResult(name, found, f"tune@{name}" in stale) for name, found in tuned.items()]
    return Results(experiments, repeats, datasets, list(placements(params, formats)), tunings)


def _dataset(project: Project, params: Params, name: str, stale: Collection[str]) -> DatasetResult:
    folder = project.validated(name)
    is_stale = f"validate@{name}" in stale or f"validate-merge@{name}" in stale
    if (is_stale or not folder.exists()) and _has_failed(project, params, name):
        folder, is_stale = project.failed(name), False
    validation = _read(folder / "validation.json")
    steps = Lineage.read(folder) if validation else Lineage()
    return DatasetResult(name, validation, steps, is_stale, folder / "rejected.csv")


def _has_failed(project: Project, params: Params, name: str) -> bool:
    """With the files and settings that it has now."""
    if not (failure := _read(project.failed(name) / "validation.json")):
        return False
    then = Lineage.read(project.failed(name))[-1].settings
    return _agree((params.datasets | params.merges)[name], then) and unchanged(
        project.root, failure["stamps"]
    )


def _experiment(project: Project, params: Params, name: str, stale: Collection[str]) -> ExperimentResult:
    entry = params.experiments[name]
    split = params.splits[entry.split]
    metrics, details = _scores(project, name)
    now = {"split": split, "resample": params.resamples.get(entry.train_on), "train": entry.settings}
    then = {step.stage: step.settings for step in Lineage.parse(details.get("lineage", ()))}
    edited = bool(metrics) and not all(_agree(settings, then.get(stage)) for stage, settings in now.items())
    is_stale = edited or (bool(metrics) and f"evaluate@{name}" in stale)
    setup = entry.settings.model, entry.recipe, split.dataset, split.protocol
    return ExperimentResult(name, *setup, metrics, details, is_stale, edited)


def _scores(project: Project, name: str) -> tuple[Json, Json]:
    """Git holds the metrics and DVC the details, so a checkout can leave them from different runs."""
    metrics, details = project.metrics(name), _read(project.details(name))
    made = Lineage.parse(details["lineage"])[-1].output.values() if details else ()
    same_run = metrics.is_file() and content_digest(metrics) in made
    return (read_json(metrics), details) if same_run else ({}, {})


def _agree(now: BaseModel | None, then: Json | None) -> bool:
    """A setting that is newer than the scores is no edit."""
    if now is None or then is None:
        return now is None and then is None
    return all(then.get(key, value) == value for key, value in now.model_dump().items())


def _read(path: Path) -> Json:
    return read_json(path) if path.is_file() else {}
