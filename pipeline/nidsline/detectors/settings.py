"""Every model's settings. Defaults are the `fast` recipe; `paper` holds the other recipe's overrides."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from nidsline.errors import UserError

Count = Annotated[int, Field(ge=1)]
Several = Annotated[int, Field(ge=2)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
LossName = Literal["cross-entropy", "balanced", "focal", "eqlv2"]
Precision = Literal["auto", "float32"]

OWN_NETWORK = r"^([A-Za-z_]\w*\.)*[A-Za-z_]\w*:[A-Za-z_]\w*$"
PLAIN_ADAM = {
    "learning_rate": 1e-3,
    "schedule": "constant",
    "weight_decay": 0.0,
    "clip": None,
    "patience": None,
}
CBF_TRAINING = PLAIN_ADAM | {"epochs": 50, "batch_size": 32}


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    detector: ClassVar[str]  # module:Class
    paper: ClassVar[dict[str, Any]] = {}
    sequential: ClassVar[bool] = False  # the model reads rows as a stream, so their order matters
    benign_only: ClassVar[bool] = False  # it learns from benign rows alone, and names no attack

    model: str
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # The share of benign validation rows that may raise an alert.
    false_alarm_budget: Annotated[float, Field(gt=0, lt=1)] | None = None


class BoostedSettings(ModelSettings):
    detector = "nidsline.detectors.boosted:Boosted"

    model: str = "boosted"
    rounds: Count = 200
    depth: Count = 8
    learning_rate: Share = 0.2
    column_share: Share = 0.5  # of the features, drawn for each tree
    balance: NonNegative = 0.75  # a class weighs (largest class / its size) ** balance
    patience: Annotated[int, Field(ge=20)] | None = (
        30  # rounds without a better validation loss before stopping
    )
    ratio_features: Annotated[int, Field(ge=0, le=32)] = 8  # the ratios of this many numbers are tried
    # Under a false-alarm budget, the odds of an attack grow by (distance from benign rows) ** novelty.
    novelty: NonNegative = 1.0


class NoveltySettings(ModelSettings):
    detector = "nidsline.detectors.novelty:Novelty"
    benign_only = True

    model: str = "novelty"
    device: Literal["auto", "cpu"] = "auto"
    false_alarm_budget: Annotated[float, Field(gt=0, lt=1)] = 0.01
    prototypes: Count = 1024


class TrainingSettings(ModelSettings):
    """What the training loop takes."""

    epochs: Count = 6
    batch_size: Several = 256
    learning_rate: Positive = 3e-3  # the peak, under one-cycle
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    weight_decay: NonNegative = 0.01  # decoupled, as in AdamW
    clip: Positive | None = 1.0  # the largest gradient norm
    patience: Count | None = 5  # epochs without a better validation loss; None keeps the last weights
    precision: Precision = "auto"  # auto is bfloat16 where the processor has it
    cuda_graph: bool = False  # on a GPU, record the training step once and replay it


class NetworkSettings(TrainingSettings):
    """A network that classifies single rows."""

    loss: LossName = "cross-entropy"
    balance: NonNegative = 0.5  # a class's alpha grows as (largest class / its size) ** balance
    focal_alpha: Share | Literal["per-class"] = 0.25
    focal_gamma: NonNegative = 2.0


class CbfIdsSettings(NetworkSettings):
    detector = "nidsline.detectors.cbf_ids:CbfIdsDetector"
    paper = CBF_TRAINING | {"dropout": 0.5}

    model: str = "cbf-ids"
    batch_size: Several = 128
    loss: LossName = "focal"
    convolutions: Annotated[int, Field(ge=0, le=3)] = 3
    bilstm: bool = True
    dropout: Dropout = 0.2
    pool_edges: bool = True  # false drops an odd last row or column, with its features

    @model_validator(mode="after")
    def _has_a_layer(self) -> Self:
        if not (self.convolutions or self.bilstm):
            raise ValueError("convolutions is 0 and bilstm is false, which leaves no network; keep one")
        return self


class Cnn3Settings(NetworkSettings):
    detector = "nidsline.detectors.cbf_ids:Cnn3Detector"
    paper = CBF_TRAINING

    model: str = "cnn3"


class BiLstmSettings(NetworkSettings):
    detector = "nidsline.detectors.cbf_ids:BiLstmDetector"
    paper = CBF_TRAINING

    model: str = "bilstm"
    learning_rate: Positive = 1e-2


class DnnSettings(NetworkSettings):
    detector = "nidsline.detectors.cbf_ids:DnnDetector"
    paper = CBF_TRAINING

    model: str = "dnn"
    epochs: Count = 12
    learning_rate: Positive = 1e-2
    precision: Precision = "float32"  # layers this narrow lose more to casts than they gain


class AdfcnnSettings(NetworkSettings):
    detector = "nidsline.detectors.adfcnn_bilstm:AdfcnnDetector"
    paper = PLAIN_ADAM | {"epochs": 50, "batch_size": 256, "learning_rate": 5e-4}

    model: str = "adfcnn-bilstm"
    epochs: Count = 8
    patience: Count | None = None  # EQLv2's weights move, so its losses do not compare across epochs
    loss: LossName = "eqlv2"
    deformable: bool = True  # false gives ordinary convolutions
    eca: bool = True
    spatial_attention: bool = True
    bilstm: bool = True
    multi_head_attention: bool = True
    dropout: Dropout = 0.5


class TwoStageSettings(NetworkSettings):
    detector = "nidsline.detectors.two_stage:TwoStageDetector"
    paper = PLAIN_ADAM | {"epochs": 30, "batch_size": 50, "pretrain_epochs": 10, "finetune_epochs": 30}

    model: str = "two-stage"
    epochs: Count = 15  # of stage two
    batch_size: Several = 64
    patience: Count | None = 10
    pretrain_epochs: Annotated[int, Field(ge=0)] = 2
    finetune_epochs: Count = 3
    folds: Several = 3  # for the out-of-fold anomaly probability


class SpeAcganNetworkSettings(NetworkSettings):
    paper = PLAIN_ADAM | {"epochs": 20}


class CnnSettings(SpeAcganNetworkSettings):
    detector = "nidsline.detectors.spe_acgan:CnnDetector"

    model: str = "cnn"


class GoogLeNetSettings(SpeAcganNetworkSettings):
    detector = "nidsline.detectors.spe_acgan:GoogLeNetDetector"

    model: str = "googlenet"
    epochs: Count = 4
    batch_size: Several = 128


class CnnWdLstmSettings(SpeAcganNetworkSettings):
    detector = "nidsline.detectors.spe_acgan:CnnWdLstmDetector"

    model: str = "cnn-wdlstm"
    batch_size: Several = 128
    learning_rate: Positive = 1e-2
    weight_drop: Dropout = 0.3  # on the hidden-to-hidden matrix


class HrcSettings(TrainingSettings):
    """The training settings are the forecaster's, and `batch_size` counts windows."""

    detector = "nidsline.detectors.hrc:Hrc"
    paper = PLAIN_ADAM | {"epochs": 20, "max_windows": None, "true_labels": True}
    sequential = True

    model: str = "hrc"
    epochs: Count = 4
    batch_size: Several = 32
    forecaster: Literal["conv-lstm", "lstm", "cnn1d"] = "conv-lstm"
    classifier: Literal["cnn1d", "dnn", "gru", "lstm", "logistic", "svc", "xgboost"] = "cnn1d"
    selected_features: Count = 10
    look_back: Count = 100
    horizon: Count = 20
    gate: Share = 0.6  # a forecast is anomalous when less than this share of it is normal
    true_labels: bool = False  # feed past rows' true labels, not estimates of them
    folds: Several = 3  # for the out-of-fold estimates
    stride: Count = 5  # rows between training windows
    max_windows: Count | None = 8000  # the stride widens to keep within this
    classifier_epochs: Count = 15


class ClassicalSettings(ModelSettings):
    """A scikit-learn estimator."""

    device: Literal["auto", "cpu"] = "auto"
    sample_rows: Count | None = 1_000_000  # a larger training set is sampled down to about this


class RandomForestSettings(ClassicalSettings):
    detector = "nidsline.detectors.classical:RandomForest"
    paper: ClassVar[dict[str, Any]] = {"sample_rows": None}

    model: str = "random-forest"
    trees: Count = 100
    depth: Count | None = None


class SvmSettings(ClassicalSettings):
    detector = "nidsline.detectors.classical:Svm"

    model: str = "svm"
    sample_rows: Count | None = 50_000
    cost: Positive = 10.0  # C, the price of a margin violation


class KnnSettings(ClassicalSettings):
    detector = "nidsline.detectors.classical:Knn"

    model: str = "knn"
    sample_rows: Count | None = 200_000
    neighbours: Count = 5


class NaiveBayesSettings(ClassicalSettings):
    detector = "nidsline.detectors.classical:NaiveBayes"

    model: str = "naive-bayes"


class HistBoostingSettings(ClassicalSettings):
    detector = "nidsline.detectors.classical:HistBoosting"

    model: str = "hist-boosting"
    rounds: Count = 100
    learning_rate: Share = 0.1


class OwnNetworkSettings(NetworkSettings):
    """A user's network, named as `my_module:MyNet`."""

    detector = "nidsline.detectors.own_network:OwnNetwork"

    model: Annotated[str, Field(pattern=OWN_NETWORK)]
    precision: Precision = "float32"
    options: dict[str, JsonValue] = Field(default_factory=dict)  # keyword arguments of the class

    @property
    def source(self) -> Path:
        """The file that defines the network, relative to the current directory."""
        return Path(*self.model.partition(":")[0].split(".")).with_suffix(".py")


MODELS: dict[str, type[ModelSettings]] = {
    "boosted": BoostedSettings,
    "novelty": NoveltySettings,
    "cbf-ids": CbfIdsSettings,
    "adfcnn-bilstm": AdfcnnSettings,
    "hrc": HrcSettings,
    "two-stage": TwoStageSettings,
    "random-forest": RandomForestSettings,
    "cnn": CnnSettings,
    "googlenet": GoogLeNetSettings,
    "cnn-wdlstm": CnnWdLstmSettings,
    "svm": SvmSettings,
    "knn": KnnSettings,
    "cnn3": Cnn3Settings,
    "bilstm": BiLstmSettings,
    "dnn": DnnSettings,
    "naive-bayes": NaiveBayesSettings,
    "hist-boosting": HistBoostingSettings,
}


def settings_type(model: str) -> type[ModelSettings]:
    """The settings class for a model's name."""
    if model in MODELS:
        return MODELS[model]
    if re.fullmatch(OWN_NETWORK, model):
        return OwnNetworkSettings
    raise UserError(
        f"There is no model {model!r}. Choose one of {', '.join(MODELS)}, "
        "or name your own network as my_module:MyNet."
    )
