"""CSV to CSV with pandas, a scikit-learn pipeline and a nidsline model's trees.

python pandas_score.py MODEL_FOLDER CSV COLUMN...
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.frozen import FrozenEstimator

model = Path(sys.argv[1])
fitted = json.loads((model / "encoder.json").read_text())
classes = json.loads((model / "model.json").read_text())["classes"]
numbers, categories = [number["name"] for number in fitted["numbers"]], fitted["categories"]
medians, offsets, spreads = (
    np.array([number[key] for number in fitted["numbers"]]) for key in ("median", "offset", "spread")
)

# A user would unpickle a fitted pipeline. This one is fitted on two rows that give it the model's figures.
fill = impute.SimpleImputer(strategy="median").fit(pd.DataFrame([medians], columns=numbers))
log = preprocessing.FunctionTransformer(lambda x: np.sign(x) * np.log1p(np.abs(x)))
scale = pipeline.make_pipeline(
    fill, log, preprocessing.StandardScaler().fit([offsets - spreads, offsets + spreads])
)
one_hot = preprocessing.OneHotEncoder(categories=list(categories.values()), handle_unknown="ignore")
steps = (FrozenEstimator(scale), numbers), (one_hot, list(categories))
encoder = compose.make_column_transformer(*steps, sparse_threshold=0)

table = pd.read_csv(sys.argv[2], names=sys.argv[3:], engine="pyarrow")
for name in categories:
    table[name] = table[name].str.lower()
x = encoder.fit(table[:2]).transform(table)
trees = xgboost.Booster(model_file=bytearray(gzip.decompress((model / "trees.ubj.gz").read_bytes())))
probabilities = trees.inplace_predict(x)
label = np.array(classes)[probabilities.argmax(axis=1)]
scores = pd.DataFrame({"line": table.index + 1, "label": label, "attack_score": 1 - probabilities[:, 0]})
scores.to_csv("peer.csv", index=False)
