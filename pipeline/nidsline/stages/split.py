from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.splitting.split import split
from nidsline.terminal import counted, say


def run(project: Project, name: str) -> None:
    settings = project.params().splits[name]
    cleaned = project.clean(settings.dataset)
    parents = [cleaned, project.validated(settings.dataset)]
    with lineage.output(project, "split", name, settings, parents, project.split(name)) as out:
        out.step |= split(cleaned, lineage.read(cleaned)[-1], settings, out.folder)
    say(f"{name}: {counted({part: sum(sizes.values()) for part, sizes in out.step['classes'].items()})}")
    for key, remark in (
        ("untested", "Untested, as no test row has them"),
        ("unseen", "Only in the test rows, so never predicted"),
        ("identifiers_as_features", "Identifiers used as features, which can give the label away"),
    ):
        if out.step[key]:
            say(f"{remark}: {', '.join(out.step[key])}")
