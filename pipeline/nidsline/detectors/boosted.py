"""Class-weighted gradient-boosted trees, by XGBoost."""

import gzip
import json
import shutil
import zlib
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xgboost

from nidsline.detectors.base import Detector, Examples, FitSummary
from nidsline.detectors.imbalance import class_weights, stratified_sample
from nidsline.detectors.novelty import Prototypes
from nidsline.detectors.settings import BoostedSettings
from nidsline.errors import UserError

TREES = "trees.ubj.gz"  # gzip for its checksum: XGBoost can crash on a truncated model
PROTOTYPES = 256
PILOT_ROWS, PILOT_ROUNDS = 40_000, 40
PILOT_GAIN = 0.01  # the share by which ratios must lower the pilot's validation loss
FEWEST_ROUNDS = 20  # a few surprising validation rows can make an untrained model look best
ROWS_AT_ONCE = 500_000

type Losses = dict[str, list[float]]


class Ratios(NamedTuple):
    """Ratios of features, such as bytes a packet, which a tree can only approach through many splits.

    Each is a pair of log-scaled columns: in their own units, their difference is the log of the ratio.
    """

    pairs: Sequence[Sequence[int]]
    log_units: Sequence[float]

    def extend(self, x: np.ndarray) -> np.ndarray:
        if not self.pairs:
            return x
        above, below = np.array(self.pairs).T
        units = np.array(self.log_units, np.float32)
        return np.hstack([x, x.take(above, axis=1) * units[above] - x.take(below, axis=1) * units[below]])

    def to_plain(self, weights: np.ndarray, columns: int) -> np.ndarray:
        """Weights of extended columns as weights of the plain ones: a ratio's is shared by its two."""
        plain = weights[:, :columns].copy()
        for at, pair in enumerate(self.pairs, columns):
            plain[:, list(pair)] += weights[:, at, None] / 2
        return plain


class _Chunks(xgboost.DataIter):
    """Feeds XGBoost from a memory map, without a copy of all the rows."""

    def __init__(self, rows: Examples, weights: np.ndarray, ratios: Ratios) -> None:
        super().__init__()
        self.rows, self.weights, self.ratios, self.start = rows, weights, ratios, 0

    def reset(self) -> None:
        self.start = 0

    def next(self, input_data: Callable) -> bool:
        chunk, self.start = slice(self.start, self.start + ROWS_AT_ONCE), self.start + ROWS_AT_ONCE
        if len(y := self.rows.y[chunk]):
            input_data(data=self.ratios.extend(self.rows.x[chunk]), label=y, weight=self.weights[y])
        return len(y) > 0


class Boosted(Detector[BoostedSettings]):
    booster: xgboost.Booster
    ratios: Ratios
    prototypes: Prototypes

    @property
    def _novelty(self) -> float:
        """Distance ranks unseen attacks higher, but only costs accuracy without a false-alarm budget."""
        return self.settings.novelty if self.settings.false_alarm_budget else 0

    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> FitSummary:
        device, known = _choose_device(self.settings.device), validation.y >= 0
        validation = validation if known.all() else validation.take(known)
        self.ratios = self._choose_ratios(train, validation, device)
        self.booster, losses = self._boost(train, validation, self.ratios, self.settings.rounds, device)
        self.booster.set_param({"device": "cpu"})
        self.booster.set_attr(ratios=json.dumps(self.ratios))
        if self._novelty:
            self.prototypes = Prototypes.fit(train, PROTOTYPES, self.settings.seed)
        history = [dict(zip(losses, each, strict=True)) for each in zip(*losses.values(), strict=True)]
        return FitSummary(device, [{"epoch": at, **each} for at, each in enumerate(history, 1)])

    def _choose_ratios(self, train: Examples, validation: Examples, device: str) -> Ratios:
        """Ratios of the most useful numbers, if a short pilot fit does better with them."""
        none, settings = Ratios([], ()), self.settings
        if min(settings.ratio_features, len(self.task.log_units)) < 2 or not len(validation.y):
            return none
        train = train.take(stratified_sample(train.y, PILOT_ROWS, settings.seed))
        validation = validation.take(stratified_sample(validation.y, PILOT_ROWS, settings.seed))
        rounds = min(PILOT_ROUNDS, settings.rounds)
        pilot, without = self._boost(train, validation, none, rounds, device)
        gains = pilot.get_score(importance_type="total_gain")  # by the names f0, f1 and so on
        columns = [int(name[1:]) for name in sorted(gains, key=gains.__getitem__, reverse=True)]
        best = [column for column in columns if column < len(self.task.log_units)][: settings.ratio_features]
        ratios = Ratios(list(combinations(best, 2)), self.task.log_units)
        _, with_them = self._boost(train, validation, ratios, rounds, device)
        better = min(with_them["validation_loss"]) < (1 - PILOT_GAIN) * min(without["validation_loss"])
        return ratios if better else none

    def _boost(
        self, train: Examples, validation: Examples, ratios: Ratios, rounds: int, device: str
    ) -> tuple[xgboost.Booster, Losses]:
        settings, classes = self.settings, len(self.task.classes)
        weights = class_weights(train.y, classes, settings.balance, train.class_sizes)
        training = xgboost.QuantileDMatrix(_Chunks(train, weights, ratios))
        watched = [(training, "train_loss")]
        if len(validation.y):
            # Unweighted: a handful of rare rows would otherwise decide when to stop, and stop too soon.
            held_out = xgboost.QuantileDMatrix(_Chunks(validation, np.ones(classes), ratios), ref=training)
            watched.append((held_out, "validation_loss"))
        parameters = {
            "max_depth": settings.depth,
            "learning_rate": settings.learning_rate,
            "colsample_bytree": settings.column_share,
            "min_child_weight": settings.leaf_weight,
            "lambda": settings.l2,
            "subsample": settings.row_share,
            "seed": settings.seed,
            "device": device,
        }
        softmax = {"objective": "multi:softprob", "num_class": classes}
        patience = settings.patience if len(validation.y) else None
        curves: dict = {}
        booster = xgboost.train(
            parameters | ({"objective": "binary:logistic"} if classes == 2 else softmax),
            training,
            rounds,
            evals=watched,
            evals_result=curves,
            early_stopping_rounds=patience,
            verbose_eval=False,
        )
        losses = {name: list(map(float, curve)) for name in curves for curve in curves[name].values()}
        if patience and (late := losses["validation_loss"][FEWEST_ROUNDS - 1 :]):
            booster = booster[: FEWEST_ROUNDS + int(np.argmin(late))]
        return booster, losses

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty((0, len(self.task.classes)))
        scores = self.booster.inplace_predict(self.ratios.extend(x)).astype(np.float64)
        probabilities = np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
        if self._novelty:
            probabilities[:, 0] /= np.maximum(self.prototypes.anomaly_score(x), 1) ** self._novelty
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def contributions(
        self, x: np.ndarray, spans: Sequence[tuple[int, int]], benign: np.ndarray
    ) -> np.ndarray:
        """What each span adds, along the trees' own paths, to the likeliest attack's lead over Benign."""
        found = []
        for rows in np.split(x, range(10_000, len(x), 10_000)):
            matrix = xgboost.DMatrix(self.ratios.extend(rows))
            each = self.booster.predict(matrix, pred_contribs=True, approx_contribs=True)
            if each.ndim == 3:  # (rows, classes, features and the bias)
                each = each[np.arange(len(rows)), 1 + each.sum(axis=2)[:, 1:].argmax(axis=1)] - each[:, 0]
            each = self.ratios.to_plain(each, x.shape[1])
            found.append(np.column_stack([each[:, start:stop].sum(axis=1) for start, stop in spans]))
        return np.concatenate(found)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / TREES).write_bytes(gzip.compress(self.booster.save_raw("ubj"), compresslevel=1, mtime=0))
        if self._novelty:
            self.prototypes.save(folder)

    def load(self, folder: Path) -> None:
        try:
            with gzip.open(folder / TREES) as file:
                if not (trees := bytearray(file.read())):
                    raise EOFError
            self.booster = xgboost.Booster(model_file=trees)
        except (OSError, EOFError, zlib.error, xgboost.core.XGBoostError) as error:
            raise UserError(f"{folder / TREES} is missing or damaged. Train the model again.") from error
        self.ratios = Ratios(*json.loads(str(self.booster.attr("ratios"))))
        if self._novelty:
            self.prototypes = Prototypes.load(folder)


def _choose_device(name: str) -> str:
    built_for_cuda = xgboost.build_info()["USE_CUDA"]
    if name == "cpu" or (name == "auto" and not (built_for_cuda and shutil.which("nvidia-smi"))):
        return "cpu"
    # torch takes seconds to import, so it is asked only where a GPU is plausible.
    from nidsline.training.device import choose_device

    device = choose_device(name).type
    if not built_for_cuda:
        raise UserError("device is cuda, but this build of XGBoost has no GPU support. Set device to cpu.")
    return device
