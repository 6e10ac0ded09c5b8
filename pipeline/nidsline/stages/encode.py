from itertools import chain

from nidsline.data import parts
from nidsline.features.encoder import MAX_CATEGORIES
from nidsline.features.selection import FeatureSet
from nidsline.features.transformer import FeatureTransformer
from nidsline.incidents import baseline
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import DataStep, EncodeStep, Lineage
from nidsline.project.folder import Project
from nidsline.terminal import say_lists

PARTS = ("train", "validation")


def run(project: Project, name: str) -> None:
    scaling, source = project.params().splits[name].scaling, project.split(name)
    lineage, step = Lineage.read(source), EncodeStep(stage="encode", name=name, settings={"scaling": scaling})
    features = FeatureSet(lineage.split.row_format(), lineage.split.features)
    with recording(project, project.encoded(name), step, [lineage]) as folder:
        fitted, step.classes = FeatureTransformer.fit(features, parts.scan(source / "train"), scaling)
        fitted.save(folder)
        for part in PARTS:
            step.rows.kept += len(fitted.encode(parts.scan(source / part), step.classes, folder / part).y)
        if any(file.has_flows for file in lineage.latest(DataStep).files.values()):
            baseline.save(chain(*(parts.read(source / part) for part in PARTS)), folder)
        step.rows.excluded["test"] = sum(lineage.split.classes["test"].values())
        step.columns = len(fitted.encoder.outputs)
        step.constant = [feature for feature in features.names if feature not in fitted.names]
    full = [feature for feature, values in fitted.encoder.categories.items() if len(values) == MAX_CATEGORIES]
    say_lists({f"Only the {MAX_CATEGORIES} commonest values get a column": full})
