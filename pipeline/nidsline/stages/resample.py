from collections import Counter
from itertools import chain

import numpy as np
import polars as pl

from nidsline.accounting import Rows
from nidsline.data import arrays
from nidsline.data.encode import Encoder
from nidsline.files import read_json
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.resampling.quality import quality
from nidsline.resampling.records import resample
from nidsline.terminal import accounted, say


def run(project: Project, name: str) -> None:
    settings = project.params().resamples[name]
    source = project.encoded(settings.split)
    real, held = arrays.read(source / "train"), arrays.read(source / "validation")
    blocks = Encoder.restore(read_json(source / "encoder.json")).blocks
    with lineage.output(project, "resample", name, settings, [source], project.encoded(name)) as out:
        classes = out.earlier[-1]["classes"]
        made = resample(real.x, real.y, settings, blocks)
        y = np.r_[real.y[made.kept], made.synthetic_y]
        arrays.write(
            out.folder / "train",
            chain(arrays.pieces(real.x, made.kept), [made.synthetic_x]),
            real.x.shape[1],
            y,
        )
        kept = pl.read_parquet(source / "train/rows.parquet", glob=False)[made.kept]
        new = (
            pl.Series("label", classes)
            .gather(made.synthetic_y)
            .to_frame()
            .with_columns(sampler=pl.lit(made.origin))
        )
        rows = pl.concat([kept, new], how="diagonal").with_columns(synthetic=pl.col("sampler").is_not_null())
        rows.write_parquet(out.folder / "train/rows.parquet")
        counts = {"before": real.y, "after": y, "synthetic": made.synthetic_y}
        known = held.y >= 0
        out.step |= {
            "rows": Rows(len(kept), Counter(undersampled=len(real.y) - len(kept))).record(),
            "synthetic_rows": len(new),
            "classes": {
                key: dict(zip(classes, np.bincount(labels, minlength=len(classes)).tolist(), strict=True))
                for key, labels in counts.items()
            },
            "quality": quality(real.x, real.y, made, held.x[known], held.y[known], classes, settings.seed)
            if len(new)
            else None,
        }
    say(f"{name}: {accounted(out.step['rows'])}; {len(new):,} synthetic rows added")
