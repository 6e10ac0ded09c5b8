from nidsline.data.merge import merge
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import DataStep, Lineage
from nidsline.project.folder import Project


def run(project: Project, name: str) -> None:
    settings = project.params().merges[name]
    parents = {each: Lineage.read(project.validated(each)) for each in (settings.first, settings.second)}
    cleaned = {each: (project.clean(each), lineage.latest(DataStep)) for each, lineage in parents.items()}
    step = DataStep(stage="merge", name=name, settings=vars(settings))
    with recording(project, project.clean(name), step, parents.values()) as folder:
        step.update(merge(cleaned, folder, settings.second if settings.test_on_second else None))
