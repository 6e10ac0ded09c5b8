from nidsline import plugins
from nidsline.features import arrays
from nidsline.features.transformer import FeatureTransformer
from nidsline.files import remove
from nidsline.incidents import baseline
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import EncodeStep, Lineage, TrainStep
from nidsline.model import storage
from nidsline.model.fitting import TrainingData, fit
from nidsline.project.folder import Project
from nidsline.registry.folders import save_model


def run(project: Project, name: str) -> None:
    experiment = project.params().experiments[name]
    encoded, train_on = project.encoded(experiment.split), project.encoded(experiment.train_on)
    parents, real = [Lineage.read(encoded), Lineage.read(train_on)], arrays.read(encoded / "train")
    features = FeatureTransformer.load(encoded, parents[0].split.row_format())
    classes = parents[0].latest(EncodeStep).classes
    train = real if train_on == encoded else arrays.read(train_on / "train")
    data = TrainingData(
        features, classes, real, train, arrays.read(encoded / "validation"), baseline.load(encoded)
    )
    settings = vars(experiment.settings) | {"recipe": experiment.recipe}
    step = TrainStep(stage="train", name=name, settings=settings)
    with recording(project, project.model(name), step, parents, finish=storage.seal) as folder:
        # The model keeps the sampler's code too, for retraining.
        code = plugins.saved(train_on) | plugins.read(experiment.settings.plugins, project.root)
        model, run = fit(name, data, experiment.settings, project.checkpoints(name), code)
        step.rows.kept = len(data.train.y)
        save_model(model, run, step, folder)
    remove(project.checkpoints(name))
