import numpy as np
import polars as pl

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
    source, step = (
        project.encoded(settings.split),
        ResampleStep(stage="resample", name=name, settings=vars(settings)),
    )
    real, held, lineage = (
        arrays.read(source / "train"),
        arrays.read(source / "validation"),
        Lineage.read(source),
    )
    blocks = FeatureTransformer.load(source, lineage.split.row_format()).encoder.blocks
    classes = lineage.latest(EncodeStep).classes
    with recording(project, project.encoded(name), step, [lineage]) as folder:
        made = resample(real.x, real.y, settings, blocks)
        after = real.resampled(made.kept, made.synthetic_x, made.synthetic_y, folder / "train")
        kept = pl.read_parquet(source / "train/rows.parquet", glob=False)[made.kept]
        new = pl.DataFrame({"label": pl.Series(classes).gather(made.synthetic_y)}).with_columns(
            sampler=pl.lit(made.origin)
        )
        rows = pl.concat([kept, new], how="diagonal").with_columns(synthetic=pl.col("sampler").is_not_null())
        rows.write_parquet(folder / "train/rows.parquet")
        step.rows.kept, step.synthetic_rows = len(kept), len(new)
        step.rows.excluded["undersampled"] = len(real.y) - len(kept)
        for key, y in {"before": real.y, "after": after.y, "synthetic": made.synthetic_y}.items():
            step.classes[key] = dict(
                zip(classes, np.bincount(y, minlength=len(classes)).tolist(), strict=True)
            )
        if len(new):
            known = held.y >= 0
            step.quality = quality(real.x, real.y, made, held.x[known], held.y[known], classes, settings.seed)
    say(f"{name}: {step.rows}; {len(new):,} synthetic rows added")
