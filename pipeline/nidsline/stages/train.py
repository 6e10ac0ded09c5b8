from nidsline import plugins
from nidsline.experiments.rows import training_data
from nidsline.files import remove
from nidsline.incidents import baseline
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import Lineage, TrainStep
from nidsline.model import storage
from nidsline.model.fitting import fit
from nidsline.project.folder import Project
from nidsline.registry.folders import save_model


def run(project: Project, name: str) -> None:
    experiment = project.params().experiments[name]
    encoded, train_on = project.encoded(experiment.split), project.encoded(experiment.train_on)
    parents = [Lineage.read(encoded), Lineage.read(train_on)]
    data = training_data(project, experiment.split, experiment.train_on, baseline.load(encoded))
    settings = vars(experiment.settings) | {"recipe": experiment.recipe}
    step = TrainStep(stage="train", name=name, settings=settings, tuned_from=experiment.tuned_from)
    with recording(project, project.model(name), step, parents, finish=storage.seal) as folder:
        # The model keeps the sampler's code too, for retraining.
        code = plugins.saved(train_on) | plugins.read(experiment.settings.plugins, project.root)
        model, run = fit(name, data, experiment.settings, project.checkpoints(name), code)
        step.rows.kept = len(data.train.y)
        save_model(model, run, step, folder)
    remove(project.checkpoints(name))
