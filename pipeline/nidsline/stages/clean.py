import os
from concurrent.futures import ThreadPoolExecutor

from nidsline.data import catalog
from nidsline.data.clean import clean
from nidsline.digests import file_digest
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.project.settings import LABEL_TABLE
from nidsline.reading.sources import find
from nidsline.terminal import accounted, say


def run(project: Project, name: str) -> None:
    settings = project.params().datasets[name]
    source = project.root / settings.source
    sources = [each for each in find(source, "") if each.name not in (lineage.FILE, LABEL_TABLE)]
    hints = settings.hints(project.root)
    files = [*dict.fromkeys(each.path for each in sources if each.path), *filter(None, [hints.label_table])]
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
    for key, remark in (
        ("passed_over", "Passed over"),
        ("unknown_labels", "Unknown labels, each kept as a class"),
    ):
        if out.step[key]:
            say(f"{remark}: {', '.join(out.step[key][:30])}")
