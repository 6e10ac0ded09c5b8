"""`nids score` with `boosted`, CSV to CSV, beside pandas, a scikit-learn pipeline and the same trees."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turns, measure, new_project, peer, real_data, write_repeated

from nidsline.formats import named


def rows(root: Path) -> Iterator[Row]:
    new_project(root)
    source, columns = real_data() / "nsl-kdd", named("nsl-kdd").layouts["text"]
    measure("nids", "data", "add", "nsl-kdd", source, cwd=root)
    measure("nids", "train", "trees", "--dataset", "nsl-kdd", "--set", "ratio_features=0", cwd=root)
    for size, goal in ((20_000, None), (2_000_000, 2)):  # the small file's time is mostly imports
        write_repeated(source / "KDDTrain+.txt.gz", size, root / "in.csv", header=False)
        ours, theirs = in_turns(
            partial(measure, "nids", "score", "trees", "in.csv", "--output", "out.csv", cwd=root),
            partial(peer, "pandas_score.py", "models/trees", "in.csv", *columns, cwd=root),
        )
        with (root / "out.csv").open() as one, (root / "peer.csv").open() as other:
            pairs = zip(csv.DictReader(one), csv.DictReader(other), strict=True)
            agreement = sum(a["label"] == b["label"] for a, b in pairs) / size
        remark = f"{agreement:.2%} of the labels agree"
        yield Row("`nids score`, `boosted`", f"{size:,} rows", ours, theirs, goal, remark, agreement > 0.999)
