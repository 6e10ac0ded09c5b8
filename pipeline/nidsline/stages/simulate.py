from nidsline.data.catalog import publication
from nidsline.data.simulate import simulate
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import SimulateStep
from nidsline.project.folder import Project


def run(project: Project, name: str) -> None:
    settings = project.params().simulated[name]
    like = publication(settings.like or name)
    step = SimulateStep(
        stage="simulate", name=name, settings=vars(settings), simulated=True, origin=like.name
    )
    step.rows.kept = settings.rows
    with recording(project, project.simulated(name), step) as folder:
        simulate(like, settings.rows, folder, settings.seed)
