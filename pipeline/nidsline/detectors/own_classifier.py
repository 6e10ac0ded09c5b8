"""Any classifier with scikit-learn's interface, named by import path."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import skops.io
from scipy.special import softmax

from nidsline import plugins
from nidsline.detectors.base import Examples, FitSummary
from nidsline.detectors.classical import ESTIMATOR, Classical
from nidsline.detectors.settings import OwnClassifierSettings
from nidsline.errors import UserError

# In `Task.code`: the other types that loading imports. The list must be trusted just as code is.
IMPORTS = "imports.txt"
PROBE_ROWS = 16
UNCALIBRATED = "It has no predict_proba, so its scores are not calibrated probabilities."
NOT_STORABLE = "Models are stored without pickle, so keep to estimators, arrays and plain values on self."


class OwnClassifier(Classical[OwnClassifierSettings]):
    trusted = (  # the inner parts of scikit-learn's classifiers
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
        "sklearn.gaussian_process.kernels.ConstantKernel",
        "sklearn.gaussian_process.kernels.Product",
        "sklearn.gaussian_process.kernels.RBF",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
    )

    def build(self, rows: int) -> Any:
        settings, task = self.settings, self.task
        estimator = plugins.build(
            settings.model, settings.options, task.code, task.classes, random_state=settings.seed
        )
        if not hasattr(estimator, "fit"):
            raise UserError(
                f"{settings.model} has no fit method, so it is no classifier. "
                f"For a network, set the experiment's `code` to {plugins.source_of(settings.model)}."
            )
        return estimator

    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> FitSummary:
        self.read_code()
        self._probe = np.array(train.x[:: max(len(train.x) // PROBE_ROWS, 1)])
        remedy = "Check its options. If it takes no negative values, set scaling to min-max."
        if len(train.y) <= (self.settings.sample_rows or len(train.y)):  # it may write to its rows
            train = Examples(np.array(train.x), np.array(train.y))
        with plugins.explained(self.settings.model, self.task.code, remedy):
            summary = super().fit(train, validation)
            if not hasattr(self.estimator, "classes_"):
                self.estimator.classes_ = np.unique(train.y)
        self.predict_proba(self._probe)
        if not hasattr(self.estimator, "predict_proba"):
            summary.notes.append(UNCALIBRATED)
        return summary

    def predict_trained_classes(self, x: np.ndarray) -> np.ndarray:
        estimator, x, classes = self.estimator, np.array(x), np.asarray(self.estimator.classes_)
        remedy = "It must give each row a probability or a score per class, or one of the classes."
        with plugins.explained(self.settings.model, self.task.code, remedy):
            if hasattr(estimator, "predict_proba"):
                scores = np.asarray(estimator.predict_proba(x), np.float64)
            elif hasattr(estimator, "decision_function"):
                values = np.asarray(estimator.decision_function(x), np.float64)
                scores = softmax(
                    np.column_stack([-values, values]) / 2 if values.ndim == 1 else values, axis=1
                )
            else:
                scores = np.asarray(estimator.predict(x))[:, None] == classes
        if scores.shape != (len(x), len(classes)) or not ((scores >= 0).all() and scores.any(axis=1).all()):
            raise UserError(f"{self.settings.model} gave something else than class probabilities. {remedy}")
        return scores / scores.sum(axis=1, keepdims=True)

    def save(self, folder: Path) -> None:
        """Also finds what loading will import, and checks that the stored model answers as this one does."""
        expected, code = self.predict_proba(self._probe), dict(self.task.code)
        code.pop(IMPORTS, None)
        self.task = replace(self.task, code=code)
        with plugins.explained(self.settings.model, (), NOT_STORABLE):
            super().save(folder)
            if others := set(skops.io.get_untrusted_types(file=folder / ESTIMATOR)) - {*self.trusted_types()}:
                listing = "".join(f"{name}\n" for name in sorted(others))
                self.task = replace(self.task, code=code | {IMPORTS: listing.encode()})
            super().load(folder)
            found = self.predict_proba(self._probe)
        if not np.allclose(found, expected, atol=1e-5):
            raise UserError(f"{self.settings.model} answers differently once it is stored. {NOT_STORABLE}")

    def load(self, folder: Path) -> None:
        with plugins.explained(self.settings.model, self.task.code, "Install what it was trained with."):
            super().load(folder)

    def trusted_types(self) -> list[str]:
        """With all that the user's files define, which they have just been run for."""
        code = dict(self.task.code)
        names = [*self.trusted, *code.get(IMPORTS, b"").decode().splitlines()]
        for source in code.keys() & map(plugins.source_of, self.settings.scored_with):
            module = plugins.run(source, code[source])
            own = (name for name, value in vars(module).items() if _module_of(value) == module.__name__)
            names += [f"{module.__name__}.{name}" for name in own]
        return names


def _module_of(value: Any) -> str | None:
    return getattr(value, "__module__", None)
