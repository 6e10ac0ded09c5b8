from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from nidsline.experiments.papers import placements
from nidsline.files import atomic_folder, atomic_write, read_json
from nidsline.lineage.recording import content_digest
from nidsline.lineage.steps import Lineage
from nidsline.project.dvc import record, stale_stages
from nidsline.project.folder import Project
from nidsline.project.settings import Params
from nidsline.report import site
from nidsline.report.results import DatasetResult, ExperimentResult, Json, RepeatResult, Results


def run(project: Project, name: str) -> None:
    """Under `dvc repro --single-item`, the stages before this one may be out of date."""
    write(project, stale_stages(project) if (project.root / "dvc.lock").exists() else ())


def refresh_report(project: Project) -> set[str]:
    """Outside `dvc repro`, which would first run every experiment. Returns the stale stages."""
    if stale := stale_stages(project):
        write(project, stale)
    if stale == {"report"}:
        record(project, "report")
    return stale


def write(project: Project, stale: Collection[str] = ()) -> None:
    """Report on what has finished. `stale` names the stages that are out of date."""
    files = site.render(results(project, stale))
    with atomic_write(project.report) as index, atomic_folder(project.report.with_name("pages")) as pages:
        index.write_text(files.pop(site.INDEX), encoding="utf-8")
        for path, text in files.items():
            file = pages / Path(path).relative_to("pages")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8", newline="")


def results(project: Project, stale: Collection[str] = ()) -> Results:
    params = project.params()
    datasets = {name: _dataset(project, name, stale) for name in params.datasets | params.merges}
    repeats = [
        RepeatResult(name, repeat.experiment, _read(project.repeat(name)), f"repeat@{name}" in stale)
        for name, repeat in params.repeats.items()
    ]
    experiments = {name: _experiment(project, params, name, stale) for name in params.experiments}
    formats = {name: dataset.summary.format for name, dataset in datasets.items() if dataset.validation}
    return Results(experiments, repeats, datasets, list(placements(params, formats)))


def _dataset(project: Project, name: str, stale: Collection[str]) -> DatasetResult:
    validation = _read(project.validated(name) / "validation.json")
    steps = Lineage.read(project.validated(name)) if validation else Lineage()
    is_stale = f"validate@{name}" in stale or f"validate-merge@{name}" in stale
    return DatasetResult(name, validation, steps, is_stale)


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
