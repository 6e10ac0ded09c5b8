from nidsline.data import network
from nidsline.data.catalog import publication
from nidsline.data.simulate import simulate
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import SimulateStep
from nidsline.project.folder import Project


def run(project: Project, name: str) -> None:
    settings = project.params().simulated[name]
    like = settings.like or name
    step = SimulateStep(stage="simulate", name=name, settings=vars(settings), simulated=True)
    with recording(project, project.simulated(name), step) as folder:
        if like == network.NAME:
            step.rows.kept = network.simulate_network(settings.rows, folder, settings.seed)
        else:
            step.origin, step.rows.kept = publication(like).name, settings.rows
            simulate(publication(like), settings.rows, folder, settings.seed)
