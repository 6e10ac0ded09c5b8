"""Any detector as a scikit-learn classifier, with the pipeline's own encoding and fitting."""

from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from nidsline.detectors import find_settings_type
from nidsline.detectors.settings import MODELS, ModelSettings, settings_type
from nidsline.errors import UserError
from nidsline.features.arrays import Examples
from nidsline.features.encoder import Encoder
from nidsline.features.transformer import FeatureTransformer
from nidsline.formats import Format
from nidsline.model import fitting
from nidsline.model.trained import attack_scores
from nidsline.notebook.values import feature_frame, plain
from nidsline.project.settings import typed
from nidsline.splitting.settings import Splitting

BENIGN_NAMES = ("benign", "normal")


class DetectorClassifier(ClassifierMixin, BaseEstimator):
    """`model` is a name or an import path, as for `nids train`. Further keywords are its settings.

    `benign` is the label of benign rows: by default Benign or Normal, in any case, or else the lowest label.
    `validation_size` of the rows are held out, if the model stops early or has a false-alarm budget.
    """

    def __init__(
        self,
        model: str = "boosted",
        *,
        benign: Any = None,
        scaling: str = "log",
        validation_size: float = 0.1,
        random_state: Any = 0,
        **settings: Any,
    ) -> None:
        self.model = model
        self.benign = benign
        self.scaling = scaling
        self.validation_size = validation_size
        self.random_state = random_state
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._get_param_names()} | self._settings

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in self._get_param_names() if name in params}
        self._settings = self._settings | params
        return super().set_params(**own)

    def fit(self, X: Any, y: Any, validation: tuple[Any, Any] | None = None) -> Self:
        """`validation` is rows and labels to use in place of held-out ones."""
        settings, frame = self._model_settings(), self._frame(X, reset=True)
        typed(Splitting, plain({"scaling": self.scaling, "validation_size": self.validation_size}), "split")
        y = _labels(y, frame)
        self._find_classes(y, settings)
        if validation is None:
            held = self._hold_out(y, settings)
            (frame, y), (held_frame, held_y) = ((frame.filter(rows), y[rows]) for rows in (~held, held))
        else:
            held_frame = self._frame(validation[0], reset=False)
            held_y = _labels(validation[1], held_frame)
        self.encoder_ = Encoder.fit(frame.lazy(), frame.columns, self.scaling, len(np.unique(y)) == 1)
        train, held_out = self._examples(frame, y), self._examples(held_frame, held_y)
        features = FeatureTransformer(Format("frame", "a frame", ()), self.encoder_.inputs, self.encoder_)
        names = [str(label) for label in self.classes_[self._order]]
        data = fitting.TrainingData(features, names, train, train, held_out)
        model, self.run_ = fitting.fit(self.model, data, settings)
        self.detector_, self.threshold_ = model.detector, model.threshold
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        x = self._encoded(X)
        return self.detector_.predict_proba(x)[:, np.argsort(self._order)]

    def predict(self, X: Any) -> np.ndarray:
        """Under a false-alarm budget, a row is an attack if its score passes `threshold_`."""
        x = self._encoded(X)
        predicted = self.detector_.stream()(x, None)
        labels, scores = predicted.labels, predicted.probabilities
        if self.threshold_ is not None:
            labels = np.where(attack_scores(scores) > self.threshold_, 1 + scores[:, 1:].argmax(axis=1), 0)
        return self.classes_[self._order[labels]]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "detector_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = not (
            self.model in MODELS and settings_type(self.model).benign_only
        )
        return tags

    def _model_settings(self) -> ModelSettings:
        seed = plain(self.random_state)
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        given = {"seed": seed} | plain(self._settings) | {"model": self.model}
        return typed(find_settings_type(self.model), given, self.model)

    def _find_classes(self, y: np.ndarray, settings: ModelSettings) -> None:
        """Sets `classes_`, and `_order`: their positions as detectors have them, the benign one first."""
        classes = np.unique(y)
        labels = classes.tolist()
        if self.benign is not None and self.benign not in labels:
            raise UserError(f"benign is {self.benign!r}, which is none of the labels {labels}.")
        named = [label for label in labels if str(label).lower() in BENIGN_NAMES]
        matters = settings.false_alarm_budget or settings.sequential
        if self.benign is None and matters and len(labels) > 1 and len(named) != 1 and isinstance(y[0], str):
            raise UserError(f"{self.model} must know which of {labels} is benign. Give it as benign=...")
        benign = next(label for label in (self.benign, *named, labels[0]) if label is not None)
        if settings.benign_only and len(labels) > 2:
            raise UserError(f"Only binary classification is supported: {self.model} names no attack.")
        if len(labels) == 1:
            if not settings.benign_only:
                raise UserError("y has only one class. Add labelled attacks, or use the model novelty.")
            attack = "Attack" if isinstance(benign, str) else type(benign)(not benign)
            classes = np.unique([benign, attack])
        self.classes_, self._order = classes, np.argsort(classes != benign, kind="stable")

    def _hold_out(self, y: np.ndarray, settings: ModelSettings) -> np.ndarray:
        """A mask of the last rows of a stream, or of a share of each class, though never all of it."""
        used = settings.false_alarm_budget or getattr(settings, "patience", None)
        share, held = self.validation_size if used else 0, np.zeros(len(y), bool)
        if settings.sequential:
            held[len(y) - int(share * len(y)) :] = True
            return held
        random = np.random.default_rng(settings.seed)
        for rows in (np.flatnonzero(y == label) for label in self.classes_):
            fewest = 1 if share and settings.false_alarm_budget else 0  # for the threshold
            held[random.permutation(rows)[1:][: max(int(share * len(rows)), fewest)]] = True
        return held

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object and str in map(type, X.flat):
            X = pd.DataFrame(X)  # as a frame with text leaves a ColumnTransformer
        if isinstance(X, pd.DataFrame | pl.DataFrame) and all(X.shape):
            return feature_frame(validate_data(self, X, reset=reset, skip_check_array=True))
        rows = validate_data(self, X, reset=reset, ensure_all_finite=False, ensure_min_samples=int(reset))
        return feature_frame(pl.from_numpy(rows.astype(np.float32), orient="row"))

    def _encoded(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._transform(self._frame(X, reset=False))

    def _transform(self, frame: pl.DataFrame) -> np.ndarray:
        kinds = pl.Schema(
            {at: pl.String if at in self.encoder_.categories else pl.Float32 for at in self.encoder_.inputs}
        )
        for at, kind in kinds.items():
            if frame[at].dtype != kind and frame[at].is_not_null().any():
                name = getattr(self, "feature_names_in_", frame.columns)[int(at)]
                raise UserError(f"The column {name!r} was {kind} in training, and is {frame[at].dtype} now.")
        return self.encoder_.transform(frame.select(kinds.names()).cast(kinds))

    def _examples(self, frame: pl.DataFrame, y: np.ndarray) -> Examples:
        indices = pd.Index(self.classes_[self._order]).get_indexer(y)  # -1 for a class that training lacks
        return Examples(self._transform(frame), indices.astype(np.int64))


def _labels(y: Any, frame: pl.DataFrame) -> np.ndarray:
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise UserError("y has missing labels (NaN or None). Drop those rows, or label them.")
    assert_all_finite(labels, input_name="y")
    check_consistent_length(frame, labels)
    if len(labels):
        check_classification_targets(labels)
    return labels
