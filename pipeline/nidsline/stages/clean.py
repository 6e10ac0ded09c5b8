import os
from concurrent.futures import ThreadPoolExecutor

from nidsline.data import catalog
from nidsline.data.clean import clean
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.project import lineage
from nidsline.project.datasets import sources_of
from nidsline.project.folder import Project
from nidsline.terminal import accounted, say


def run(project: Project, name: str) -> None:
    settings = project.params().datasets[name]
    source = project.root / settings.source
    sources, hints = sources_of(project, settings), settings.hints(project.root)
    if missing := [
        file for each in settings.additions for file in each.files if not (source / file).exists()
    ]:
        raise UserError(
            f"{settings.source} lacks {missing[0]}. Restore it with `dvc checkout` or `dvc pull`, or take it "
            f"out of datasets.{name}.additions in params.yaml."
        )
    tables = [path for each in sources for path in hints.of(each.name).label_tables]
    files = list(dict.fromkeys([*(each.path for each in sources if each.path), *tables]))
    simulation = [source] if (source / lineage.FILE).is_file() else []
    with (
        lineage.output(project, "clean", name, settings, simulation, project.clean(name)) as out,
        ThreadPoolExecutor(1) as pool,
    ):
        hashes = pool.map(file_digest, files)
        out.step |= clean(sources, out.folder, hints, settings.test)
        out.step["inputs"] = {
            os.path.relpath(f, project.root): sha for f, sha in zip(files, hashes, strict=True)
        }
        out.step["simulated"] |= settings.simulated
        origin = out.earlier[0]["origin"] if simulation else settings.origin
        out.step["origin"] = catalog.publication(origin).credit() if origin else None
    say(f"{name}{' (simulated)' * out.step['simulated']}: {accounted(out.step['rows'])}")
    if by_hand := [each.name for each in sources if settings.additions and each.file not in hints.by_file]:
        say(f"Read too, though no `nids data add` brought them: {', '.join(by_hand[:30])}")
    for key, remark in (
        ("passed_over", "Passed over"),
        ("unknown_labels", "Unknown labels, each kept as a class"),
    ):
        if out.step[key]:
            say(f"{remark}: {', '.join(out.step[key][:30])}")
