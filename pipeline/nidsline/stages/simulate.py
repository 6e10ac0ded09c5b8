from nidsline.accounting import Rows
from nidsline.data.catalog import publication
from nidsline.data.simulate import simulate
from nidsline.project import lineage
from nidsline.project.folder import Project


def run(project: Project, name: str) -> None:
    settings = project.params().simulated[name]
    like = publication(settings.like or name)
    with lineage.output(project, "simulate", name, settings, [], project.simulated(name)) as out:
        simulate(like, settings.rows, out.folder, settings.seed)
        out.step |= {"simulated": True, "origin": like.name, "rows": Rows(settings.rows).record()}
