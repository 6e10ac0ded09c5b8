"""scikit-learn estimators as detectors."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar
from zipfile import ZIP_DEFLATED, BadZipFile

import numpy as np
import skops.io
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from skops.io.exceptions import UntrustedTypesFoundException

from nidsline.detectors.base import Detector, Examples, FitSummary
from nidsline.detectors.imbalance import stratified_sample
from nidsline.detectors.settings import (
    ClassicalSettings,
    HistBoostingSettings,
    KnnSettings,
    NaiveBayesSettings,
    RandomForestSettings,
    SvmSettings,
)
from nidsline.errors import UserError
from nidsline.training.padding import in_fixed_batches

ESTIMATOR = "estimator.skops"


class Classical[SettingsT: ClassicalSettings](Detector[SettingsT]):
    trusted: ClassVar[tuple[str, ...]] = ()  # what a saved model may hold beyond skops's defaults
    padded: ClassVar[bool] = False  # for estimators whose rounding depends on the shape of the call
    caveats: ClassVar[tuple[str, ...]] = ()

    estimator: Any

    @abstractmethod
    def build(self, rows: int) -> Any:
        """The unfitted estimator, for a training set of this size."""

    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> FitSummary:
        x, y, notes = train.x, train.y, list(self.caveats)
        sample = stratified_sample(y, self.settings.sample_rows, self.settings.seed)
        if len(sample) < len(y):
            notes.append(f"Trained on a stratified sample of {len(sample):,} of {len(y):,} training rows.")
            x, y = x[sample], y[sample]
        self.estimator = (self.build(len(y)) if np.ptp(y) else DummyClassifier()).fit(x, y)
        return FitSummary(notes=notes)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(x), len(self.task.classes)))
        trained, predict = self.estimator.classes_, self.predict_trained_classes
        if len(trained) == 1:
            probabilities[:, trained] = 1
        elif len(x):
            probabilities[:, trained] = in_fixed_batches(predict, x, 256) if self.padded else predict(x)
        return probabilities

    def predict_trained_classes(self, x: np.ndarray) -> np.ndarray:
        """Probabilities of the classes that training had."""
        return self.estimator.predict_proba(x)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        skops.io.dump(self.estimator, folder / ESTIMATOR, compression=ZIP_DEFLATED, compresslevel=1)

    def trusted_types(self) -> list[str]:
        return list(self.trusted)

    def load(self, folder: Path) -> None:
        path = folder / ESTIMATOR
        try:
            self.estimator = skops.io.load(path, trusted=self.trusted_types())
        except UntrustedTypesFoundException as error:
            raise UserError(
                f"{path} holds objects that are no part of a {self.settings.model} model, so it was "
                "not loaded. Train the model again."
            ) from error
        except (OSError, BadZipFile) as error:
            raise UserError(f"{path} is missing or damaged. Train the model again.") from error


class RandomForest(Classical[RandomForestSettings]):
    trusted = ("sklearn.tree._tree.Tree",)

    def build(self, rows: int) -> Any:
        settings = self.settings
        return RandomForestClassifier(
            settings.trees, max_depth=settings.depth, random_state=settings.seed, n_jobs=-1
        )

    def predict_trained_classes(self, x: np.ndarray) -> np.ndarray:
        # Threads would add the trees' votes in whatever order they finish.
        return self.estimator.set_params(n_jobs=1).predict_proba(x)


class Svm(Classical[SvmSettings]):
    caveats = ("The SVM's scores are a softmax of its decision values, not calibrated probabilities.",)

    def build(self, rows: int) -> Any:
        return SVC(C=self.settings.cost, cache_size=1000)

    def predict_trained_classes(self, x: np.ndarray) -> np.ndarray:
        values = self.estimator.decision_function(x)
        return softmax(np.column_stack([-values, values]) if values.ndim == 1 else values, axis=1)


class Knn(Classical[KnnSettings]):
    padded = True

    def build(self, rows: int) -> Any:
        return KNeighborsClassifier(min(self.settings.neighbours, rows), algorithm="brute")


class NaiveBayes(Classical[NaiveBayesSettings]):
    def build(self, rows: int) -> Any:
        return GaussianNB(var_smoothing=self.settings.smoothing)

    def predict_trained_classes(self, x: np.ndarray) -> np.ndarray:
        # A column that is constant within a class gives log-likelihoods too large for float32 to compare.
        return self.estimator.predict_proba(np.ascontiguousarray(x, np.float64))


class HistBoosting(Classical[HistBoostingSettings]):
    trusted = ("sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",)

    def build(self, rows: int) -> Any:
        return HistGradientBoostingClassifier(
            max_iter=self.settings.rounds,
            learning_rate=self.settings.learning_rate,
            l2_regularization=1.0,  # without it, the leaves of a rare class diverge
            early_stopping=False,  # its own validation split fails on a class of one row
            random_state=self.settings.seed,
        )


class Logistic(Classical[ClassicalSettings]):
    padded = True

    def build(self, rows: int) -> Any:
        return LogisticRegression(max_iter=1000)
