"""Raw CIC-IDS2017 CSV to split and encoded arrays, with pandas and scikit-learn. Nothing is validated."""

import sys

import numpy as np
import pandas as pd
from sklearn import impute, model_selection, pipeline, preprocessing

table = pd.read_csv(sys.argv[1], encoding_errors="replace")
features = table.columns[:-1]
for name in features:
    table[name] = pd.to_numeric(table[name], errors="coerce")
x, y = table[features].replace([np.inf, -np.inf], np.nan).astype("float32"), table.iloc[:, -1]
rest, test, y_rest, _ = model_selection.train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
train, validation = model_selection.train_test_split(rest, test_size=0.1, stratify=y_rest, random_state=0)
log = preprocessing.FunctionTransformer(lambda x: np.sign(x) * np.log1p(np.abs(x)))
encoder = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), log, preprocessing.StandardScaler())
np.save("train.npy", encoder.fit_transform(train))
np.save("validation.npy", encoder.transform(validation))
test.to_parquet("test.parquet")
