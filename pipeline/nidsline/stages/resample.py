import polars as pl

from nidsline import plugins
from nidsline.features import arrays
from nidsline.features.transformer import FeatureTransformer
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import EncodeStep, Lineage, ResampleStep
from nidsline.project.folder import Project
from nidsline.resampling.quality import quality
from nidsline.resampling.records import resample
from nidsline.terminal import say


def run(project: Project, name: str) -> None:
    settings = project.params().resamples[name]
    source = project.encoded(settings.split)
    real, held = arrays.read(source / "train"), arrays.read(source / "validation")
    lineage, step = Lineage.read(source), ResampleStep(stage="resample", name=name, settings=vars(settings))
    blocks = FeatureTransformer.load(source, lineage.split.row_format()).encoder.blocks
    classes = lineage.latest(EncodeStep).classes
    with recording(project, project.encoded(name), step, [lineage]) as folder:
        code = plugins.read(settings.plugins, project.root)
        made = resample(real.x, real.y, settings, blocks, classes, code)
        plugins.save(code, folder)
        step.inputs |= plugins.hashes(code)
        step.versions = plugins.versions(settings.plugins, code)
        after = real.resampled(made.kept, made.synthetic_x, made.synthetic_y, folder / "train")
        kept = pl.read_parquet(source / "train/rows.parquet", glob=False)[made.kept]
        labels = pl.Series("label", classes).gather(made.synthetic_y)
        new = labels.to_frame().with_columns(sampler=pl.lit(made.origin))
        rows = pl.concat([kept, new], how="diagonal").with_columns(synthetic=pl.col("sampler").is_not_null())
        rows.write_parquet(folder / "train/rows.parquet")
        step.rows.kept, step.synthetic_rows = len(kept), len(new)
        step.rows.excluded["undersampled"] = len(real.y) - len(kept)
        for key, y in {"before": real.y, "after": after.y, "synthetic": made.synthetic_y}.items():
            step.classes[key] = {label: int((y == at).sum()) for at, label in enumerate(classes)}
        if len(new):
            known = held.y >= 0
            step.quality = quality(real.x, real.y, made, held.x[known], held.y[known], classes, settings.seed)
    say(f"{name}: {step.rows}; {len(new):,} synthetic rows added")
