"""`nids score` with `boosted`, CSV to CSV, beside pandas, a scikit-learn pipeline and the same trees.

NIDSLINE_DATA names the real data. The input is NSL-KDD's rows, repeated.
"""

import gzip
import os
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure, new_project

from nidsline.formats import named

PEER = """
import gzip, json, sys
import numpy as np, pandas as pd, xgboost
from sklearn import compose, impute, pipeline, preprocessing

names = sys.argv[2].split()
fitted = json.load(open("models/trees/encoder.json"))
classes = json.load(open("models/trees/model.json"))["classes"]
numbers, categories = [number["name"] for number in fitted["numbers"]], fitted["categories"]
log = preprocessing.FunctionTransformer(lambda x: np.sign(x) * np.log1p(np.abs(x)))
scale = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), log, preprocessing.StandardScaler())
one_hot = preprocessing.OneHotEncoder(categories=list(categories.values()), handle_unknown="ignore")
encoder = compose.make_column_transformer((scale, numbers), (one_hot, list(categories)), sparse_threshold=0)
table = pd.read_csv(sys.argv[1], names=names)
for name in categories:
    table[name] = table[name].str.lower()
x = encoder.fit(table[:1000]).transform(table)  # a token fit, in place of loading a fitted pipeline
trees = xgboost.Booster(model_file=bytearray(gzip.open("models/trees/trees.ubj.gz").read()))
chances = trees.inplace_predict(x)
label = np.array(classes)[chances.argmax(axis=1)]
scores = pd.DataFrame({"line": table.index + 1, "label": label, "attack_score": 1 - chances[:, 0]})
scores.to_csv("peer.csv", index=False)
"""

with TemporaryDirectory() as scratch:
    root, source = new_project(Path(scratch)).root, Path(os.environ["NIDSLINE_DATA"], "nsl-kdd").resolve()
    measure("nids", "data", "add", "nsl-kdd", source, cwd=root)
    measure("nids", "train", "trees", "--dataset", "nsl-kdd", "--set", "ratio_features=0", cwd=root)
    lines = [line for path in sorted(source.glob("*.gz")) for line in gzip.open(path)]  # noqa: SIM115
    for rows in (20_000, 2_000_000):
        with (root / "in.csv").open("wb") as file:
            file.writelines(islice(cycle(lines), rows))
        ours = measure("nids", "score", "trees", "in.csv", "--output", "out.csv", cwd=root, best_of=2)
        names = " ".join(named("nsl-kdd").layouts["text"])
        theirs = measure(sys.executable, "-c", PEER, "in.csv", names, cwd=root, best_of=2)
        print(
            f"{rows:>9,} rows  nidsline {ours} ({rows / ours.seconds:,.0f} a second)  peer {theirs}", end="  "
        )
        print(f"{theirs.seconds / ours.seconds:.1f}x")
