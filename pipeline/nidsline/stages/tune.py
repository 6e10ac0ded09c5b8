from contextlib import closing

from nidsline import plugins
from nidsline.detectors.settings import TrainingSettings
from nidsline.files import write_json
from nidsline.lineage import recording
from nidsline.lineage.steps import Lineage, TuneStep
from nidsline.project.folder import Project
from nidsline.project.settings import Range
from nidsline.tuning.space import with_values
from nidsline.tuning.tuner import Tuner
from nidsline.tuning.workers import Workers, worker_count


def run(project: Project, name: str) -> None:
    experiment = project.params().experiments[name]
    settings, folders = experiment.settings, map(project.encoded, (experiment.split, experiment.train_on))
    step = TuneStep(stage="tune", name=name)
    lineage = recording.begin(step, map(Lineage.read, folders))
    size = (project.encoded(experiment.train_on) / "train/x.npy").stat().st_size
    count = worker_count(size, gpu=isinstance(settings, TrainingSettings) and settings.device != "cpu")
    with project.lock(f"another tuning of {name}"), closing(Workers(project, count)) as workers:
        outcome = (tuner := Tuner(project, name, workers)).run()

    space = {key: each.model_dump() if isinstance(each, Range) else each for key, each in tuner.space.items()}
    best = with_values(settings, outcome.best.settings)
    step.settings = tuner.tuning.model_dump(exclude={"split", "train_on"}) | {"space": space}
    step.chosen, step.versions = best.model_dump(), tuner.versions
    step.inputs |= plugins.hashes(plugins.read(best.plugins, project.root))
    rows = {part: sum(lineage.split.classes[part].values()) for part in ("train", "validation")}
    step.rows.kept = sum(rows.values())
    recording.end(project, step, {})
    found = {
        "best": outcome.best.settings,
        "best_trial": outcome.best.number,
        "objective": tuner.tuning.objective,
        "validation_rows": rows["validation"],
        "simulated": step.simulated,
        "importance": outcome.importance,
        "trials": [trial.dump() for trial in outcome.trials],
        "step": step.model_dump(),
    }
    write_json(project.tuning(name), found)
