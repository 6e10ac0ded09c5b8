from nidsline.data.merge import merge
from nidsline.project import lineage
from nidsline.project.folder import Project


def run(project: Project, name: str) -> None:
    settings = project.params().merges[name]
    names = (settings.first, settings.second)
    parents = {parent: (project.clean(parent), lineage.read(project.clean(parent))[-1]) for parent in names}
    with lineage.output(
        project, "merge", name, settings, map(project.validated, names), project.clean(name)
    ) as out:
        out.step |= merge(parents, out.folder, settings.second if settings.test_on_second else None)
