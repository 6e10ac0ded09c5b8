from nidsline.lineage.recording import recording
from nidsline.lineage.steps import DataStep, Lineage, SplitStep
from nidsline.project.folder import Project
from nidsline.splitting.split import split
from nidsline.terminal import counted, say, say_lists


def run(project: Project, name: str) -> None:
    settings = project.params().splits[name]
    cleaned = project.clean(settings.dataset)
    step = SplitStep(stage="split", name=name, settings=vars(settings))
    parents = [Lineage.read(cleaned), Lineage.read(project.validated(settings.dataset))]
    with recording(project, project.split(name), step, parents) as folder:
        step.update(split(cleaned, parents[0].latest(DataStep), settings, folder))
    say(f"{name}: {counted({part: sum(sizes.values()) for part, sizes in step.classes.items()})}")
    say_lists(
        {
            "Untested, as no test row has them": step.untested,
            "Only in the test rows, so never predicted": step.unseen,
            "Identifiers used as features, which can give the label away": step.identifiers_as_features,
        }
    )
