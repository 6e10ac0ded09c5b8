"""Raw CIC-IDS2017 CSV to split and encoded arrays, with pandas and scikit-learn. Nothing is validated."""

import sys

import numpy as np
import pandas as pd
from sklearn import impute, model_selection, pipeline, preprocessing

table = pd.read_csv(sys.argv[1], engine="pyarrow")
x, y = table.iloc[:, :-1].astype("float32").replace([np.inf, -np.inf], np.nan), table.iloc[:, -1]
del table
rest, test, y_rest, _ = model_selection.train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
train, validation = model_selection.train_test_split(rest, test_size=0.1, stratify=y_rest, random_state=0)
log = preprocessing.FunctionTransformer(lambda x: np.copysign(np.log1p(np.abs(x)), x))
fill = impute.SimpleImputer(strategy="median", copy=False)
encoder = pipeline.make_pipeline(fill, log, preprocessing.StandardScaler(copy=False))
np.save("train.npy", encoder.fit_transform(train))
np.save("validation.npy", encoder.transform(validation))
test.to_parquet("test.parquet")
