import os
from concurrent.futures import ThreadPoolExecutor

from nidsline.data import catalog
from nidsline.data.clean import clean
from nidsline.datasets.sources import sources_of
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import FILE, CleanStep, Lineage, SimulateStep
from nidsline.project.folder import Project
from nidsline.terminal import marked, say, say_lists


def run(project: Project, name: str) -> None:
    settings = project.params().datasets[name]
    source = project.root / settings.source
    sources, hints = sources_of(project, settings), settings.hints(project.root)
    for file in (file for addition in settings.additions for file in addition.files):
        if not (source / file).exists():
            raise UserError(
                f"{settings.source} lacks {file}. Restore it with `dvc checkout` or `dvc pull`, or take it "
                f"out of datasets.{name}.additions in params.yaml."
            )
    tables = [path for each in sources for path in hints.of(each.name).label_tables]
    files = list(dict.fromkeys([*(each.path for each in sources if each.path), *tables]))
    simulation = [Lineage.read(source)] if (source / FILE).is_file() else []
    origin = simulation[0].latest(SimulateStep).origin if simulation else settings.origin
    step = CleanStep(stage="clean", name=name, settings=settings.model_dump(), simulated=settings.simulated)
    step.origin = catalog.publication(origin).credit() if origin else None
    with recording(project, project.clean(name), step, simulation) as folder, ThreadPoolExecutor(1) as pool:
        hashes = pool.map(file_digest, files)
        step.update(clean(sources, folder, hints, settings.test))
        step.inputs = {os.path.relpath(f, project.root): sha for f, sha in zip(files, hashes, strict=True)}
    say(f"{marked(name, simulated=step.simulated)}: {step.rows}")
    for warning in step.remarks():
        say(warning)
    by_hand = [each.name for each in sources if settings.additions and each.file not in hints.by_file]
    say_lists(
        {
            "Read too, though no `nids data add` brought them": by_hand,
            "Passed over": step.passed_over,
            "Unknown labels, each kept as a class": step.unknown_labels,
        }
    )
