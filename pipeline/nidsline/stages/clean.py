from concurrent.futures import ThreadPoolExecutor

from nidsline.data import catalog
from nidsline.data.clean import clean
from nidsline.digests import file_digest
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.reading.layout import Hints
from nidsline.reading.sources import find
from nidsline.terminal import accounted, say


def run(project: Project, name: str) -> None:
    settings = project.params().datasets[name]
    source = project.root / settings.source
    sources = [each for each in find(source, "") if each.name != lineage.FILE]
    files = {
        f"{settings.source}/{s.file}" if source.is_dir() else settings.source: s.path
        for s in sources
        if s.path
    }
    simulation = [source] if (source / lineage.FILE).is_file() else []
    with (
        lineage.output(project, "clean", name, settings, simulation, project.clean(name)) as out,
        ThreadPoolExecutor(1) as pool,
    ):
        hashes = pool.map(file_digest, files.values())
        hints = Hints(settings.format, settings.label, tuple(settings.benign))
        out.step |= clean(sources, out.folder, hints, settings.test)
        out.step["inputs"] = dict(zip(files, hashes, strict=True))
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
