import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from nidsline import DetectorClassifier
from nidsline.detectors.settings import MODELS, settings_type
from nidsline.errors import UserError

# The label that sorts first is an attack's. Only the text column tells the two attacks apart.
Y = np.array(["normal", "DoS", "normal", "worm"]).repeat(30)[np.arange(240) % 120]
SIZE = np.random.default_rng(0).normal(np.where(Y == "normal", 100, 900), 10)
COLUMNS = {
    "size": np.where(np.arange(240) % 50, SIZE, np.nan),
    "service": [None if label == "normal" else label.lower() for label in Y],
    "flag": np.arange(240) % 2 == 0,
}
BRIEF = {"epochs": 1, "rounds": 3, "trees": 3, "folds": 2, "look_back": 4, "horizon": 2}
BRIEF |= dict.fromkeys(("pretrain_epochs", "finetune_epochs", "classifier_epochs"), 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("settings", "exempt"),
    [
        ({"rounds": 10}, set()),
        ({"model": "dnn", "epochs": 3, "batch_size": 16}, set()),
        ({"model": "sklearn.linear_model:RidgeClassifier"}, set()),
        # It alerts by a threshold, does not guess which name is benign, and can learn from one class.
        (
            {"model": "novelty"},
            {
                "check_classifiers_train",
                "check_classifiers_classes",
                "check_fit2d_1sample",
                "check_classifiers_one_label",
            },
        ),
    ],
)
def test_it_passes_scikit_learns_checks(settings, exempt):
    checks = check_estimator(DetectorClassifier(**settings), on_fail=None)
    assert len(checks) > 50
    assert {check["check_name"] for check in checks if check["status"] == "failed"} == exempt


@pytest.mark.parametrize("model", [name for name in MODELS if name != "novelty"])
def test_every_detector_takes_a_frame_and_text_labels(model):
    settings = {key: value for key, value in BRIEF.items() if key in settings_type(model).model_fields}
    made = DetectorClassifier(model, **settings).fit(pd.DataFrame(COLUMNS), Y)
    probabilities = made.predict_proba(pl.DataFrame(COLUMNS))
    assert made.classes_.tolist() == ["DoS", "normal", "worm"]
    assert made.detector_.task.classes[0] == "normal"
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(240), atol=1e-5)
    np.testing.assert_array_equal(probabilities, made.predict_proba(pd.DataFrame(COLUMNS)))
    assert set(made.predict(pd.DataFrame(COLUMNS))) <= set(Y)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (pl.DataFrame(COLUMNS, schema_overrides={"service": pl.Categorical}), pl.Series(Y)),
        (pd.DataFrame(COLUMNS).astype({"service": "category"}), pd.Series(Y, dtype="category")),
        (pd.DataFrame(COLUMNS).astype(object), list(Y)),
        (pd.DataFrame(COLUMNS).to_numpy(), pd.Series(Y)),
    ],
)
def test_it_cross_validates_in_a_pipeline(x, y):
    pipeline = make_pipeline(FunctionTransformer(), DetectorClassifier(rounds=5, column_share=1.0))
    assert cross_val_score(pipeline, x, y, cv=2, scoring="f1_macro", error_score="raise").min() > 0.95


def test_a_grid_search_sets_the_models_settings():
    grid = {"depth": np.arange(1, 3)}
    search = GridSearchCV(DetectorClassifier("random-forest", trees=2), grid, cv=2, error_score="raise")
    settings = search.fit(pl.DataFrame(COLUMNS), Y).best_estimator_.detector_.settings
    assert (settings.depth, settings.trees) == (search.best_params_["depth"], 2)


def test_novelty_learns_from_benign_rows_alone():
    x, benign = pl.DataFrame(COLUMNS), Y == "normal"
    labels = DetectorClassifier("novelty").fit(x.filter(benign), Y[benign]).predict(x)
    assert (labels[~benign] == "Attack").all() and (labels[benign] == "normal").mean() > 0.8


def test_mistakes_are_explained():
    x = pl.DataFrame(COLUMNS)
    made = DetectorClassifier("knn").fit(x, Y)
    with pytest.raises(UserError, match="'size' was Float32 in training, and is String"):
        made.predict(x.cast({"size": pl.String}))
    with pytest.raises(ValueError, match="same order"):
        made.predict(x.select("flag", "size", "service"))
    with pytest.raises(UserError, match="'day' is Date"):
        made.fit(x.with_columns(day=pl.date(2024, 1, 1)), Y)
    with pytest.raises(UserError, match="Did you mean 'rounds'"):
        DetectorClassifier(ronuds=3).fit(x, Y)
    with pytest.raises(UserError, match=r"which of .* is benign"):
        DetectorClassifier(false_alarm_budget=0.1).fit(x, np.where(Y == "normal", "ok", Y))
