"""The models and their settings. Defaults are the `fast` recipe; `paper` holds the other's overrides."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from nidsline.errors import UserError
from nidsline.plugins import IMPORT_PATH, is_import_path, named_in

LOSSES = ("cross-entropy", "balanced", "focal", "eqlv2")
OPTIMIZERS = ("adamw", "adam", "sgd", "rmsprop")


def _listed_or_imported(names: tuple[str, ...]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names and not is_import_path(name):
            raise ValueError(f"must be one of {', '.join(names)}, or a class as my_module:MyClass")
        return name

    return AfterValidator(check)


Count = Annotated[int, Field(ge=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
LossName = Annotated[str, _listed_or_imported(LOSSES)]
OptimizerName = Annotated[str, _listed_or_imported(OPTIMIZERS)]
ImportPath = Annotated[str, Field(pattern=IMPORT_PATH)]
Options = dict[str, JsonValue]  # keyword arguments of a class
Precision = Literal["auto", "float32"]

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

    paper: ClassVar[dict[str, Any]] = {}
    sequential: ClassVar[bool] = False  # the model reads rows as a stream, so their order matters
    benign_only: ClassVar[bool] = False  # it learns from benign rows alone, and names no attack

    model: str
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # The share of benign validation rows that may raise an alert.
    false_alarm_budget: Annotated[float, Field(gt=0, lt=1)] | None = None

    @property
    def scored_with(self) -> list[str]:
        """The import paths of the classes that make up the trained model."""
        return named_in(self.model, {})

    @property
    def plugins(self) -> list[str]:
        """Those, and the ones that only training needs."""
        return self.scored_with


class BoostedSettings(ModelSettings):
    model: str = "boosted"
    rounds: Count = 200
    depth: Count = 8
    learning_rate: Share = 0.2
    column_share: Share = 0.5  # of the features, drawn for each tree
    row_share: Share = 1.0  # of the rows, likewise
    # The least curvature of the loss in a leaf. At XGBoost's own 1, a rare class may get no leaf.
    leaf_weight: NonNegative = 0.1
    l2: NonNegative = 1.0  # the penalty on a leaf's value
    balance: NonNegative = 0.75  # a class weighs (largest class / its size) ** balance
    patience: Annotated[int, Field(ge=20)] | None = 30  # rounds without a better validation loss
    ratio_features: Annotated[int, Field(ge=0, le=32)] = 8  # the ratios of this many numbers are tried
    # Under a false-alarm budget, the odds of an attack grow by (distance from benign rows) ** novelty.
    novelty: NonNegative = 1.0


class NoveltySettings(ModelSettings):
    benign_only = True

    model: str = "novelty"
    device: Literal["auto", "cpu"] = "auto"
    false_alarm_budget: Annotated[float, Field(gt=0, lt=1)] = 0.01
    prototypes: Count = 1024


class TrainingSettings(ModelSettings):
    """What the training loop takes."""

    epochs: Count = 6
    batch_size: AtLeastTwo = 256
    learning_rate: Positive = 3e-3  # the peak, under one-cycle
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    weight_decay: NonNegative = 0.01  # decoupled, as in AdamW
    clip: Positive | None = 1.0  # the largest gradient norm
    patience: Count | None = 5  # epochs without a better validation loss; None keeps the last weights
    precision: Precision = "auto"  # auto is bfloat16 where the processor has it
    cuda_graph: bool = False  # on a GPU, record the training step once and replay it
    optimizer: OptimizerName = "adamw"
    optimizer_options: Options = {}

    @property
    def plugins(self) -> list[str]:
        return [*super().plugins, *named_in(self.optimizer, self.optimizer_options)]

    @model_validator(mode="after")
    def _suits_the_optimizer(self) -> Self:
        if self.cuda_graph and (self.optimizer != "adamw" or self.optimizer_options):
            raise ValueError("cuda_graph needs the optimizer adamw, with no optimizer_options")
        if "lr" in self.optimizer_options:
            raise ValueError(
                "the schedule would overwrite lr in optimizer_options; set learning_rate instead"
            )
        return self


class NetworkSettings(TrainingSettings):
    """A network that classifies single rows."""

    loss: LossName = "cross-entropy"
    balance: NonNegative = 0.5  # a class's alpha grows as (largest class / its size) ** balance
    focal_alpha: Share | Literal["per-class"] = 0.25
    focal_gamma: NonNegative = 2.0
    loss_options: Options = {}

    @property
    def plugins(self) -> list[str]:
        return [*super().plugins, *named_in(self.loss, self.loss_options)]

    @model_validator(mode="after")
    def _options_have_a_class(self) -> Self:
        if self.loss_options and self.loss in LOSSES:
            raise ValueError(f"loss_options are for a loss named as my_module:MyLoss, not for {self.loss}")
        return self


class CbfIdsSettings(NetworkSettings):
    paper = CBF_TRAINING | {"dropout": 0.5}

    model: str = "cbf-ids"
    batch_size: AtLeastTwo = 128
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
    paper = CBF_TRAINING

    model: str = "cnn3"


class BiLstmSettings(Cnn3Settings):
    model: str = "bilstm"
    learning_rate: Positive = 1e-2


class DnnSettings(Cnn3Settings):
    model: str = "dnn"
    epochs: Count = 12
    learning_rate: Positive = 1e-2
    precision: Precision = "float32"  # layers this narrow lose more to casts than they gain


class AdfcnnSettings(NetworkSettings):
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
    paper = PLAIN_ADAM | {"epochs": 30, "batch_size": 50, "pretrain_epochs": 10, "finetune_epochs": 30}

    model: str = "two-stage"
    epochs: Count = 15  # of stage two
    batch_size: AtLeastTwo = 64
    patience: Count | None = 10
    pretrain_epochs: Annotated[int, Field(ge=0)] = 2
    finetune_epochs: Count = 3
    folds: AtLeastTwo = 3  # for the out-of-fold anomaly probability


class CnnSettings(NetworkSettings):
    paper = PLAIN_ADAM | {"epochs": 20}

    model: str = "cnn"


class GoogLeNetSettings(CnnSettings):
    model: str = "googlenet"
    epochs: Count = 4
    batch_size: AtLeastTwo = 128


class CnnWdLstmSettings(CnnSettings):
    model: str = "cnn-wdlstm"
    batch_size: AtLeastTwo = 128
    learning_rate: Positive = 1e-2
    weight_drop: Dropout = 0.3  # on the hidden-to-hidden matrix


class HrcSettings(TrainingSettings):
    """The training settings are the forecaster's, and `batch_size` counts windows."""

    paper = PLAIN_ADAM | {"epochs": 20, "max_windows": None, "true_labels": True}
    sequential = True

    model: str = "hrc"
    epochs: Count = 4
    batch_size: AtLeastTwo = 32
    forecaster: Literal["conv-lstm", "lstm", "cnn1d"] = "conv-lstm"
    classifier: Literal["cnn1d", "dnn", "gru", "lstm", "logistic", "svc", "xgboost"] = "cnn1d"
    selected_features: Count = 10
    look_back: Count = 100
    horizon: Count = 20
    gate: Share = 0.6  # a forecast is anomalous when less than this share of it is normal
    true_labels: bool = False  # feed past rows' true labels, not estimates of them
    folds: AtLeastTwo = 3  # for the out-of-fold estimates
    stride: Count = 5  # rows between training windows
    max_windows: Count | None = 8000  # the stride widens to keep within this
    classifier_epochs: Count = 15


class ClassicalSettings(ModelSettings):
    """A scikit-learn estimator."""

    device: Literal["auto", "cpu"] = "auto"
    sample_rows: Count | None = 1_000_000  # a larger training set is sampled down to about this


class RandomForestSettings(ClassicalSettings):
    paper: ClassVar[dict[str, Any]] = {"sample_rows": None}

    model: str = "random-forest"
    trees: Count = 100
    depth: Count | None = None


class SvmSettings(ClassicalSettings):
    model: str = "svm"
    sample_rows: Count | None = 50_000
    cost: Positive = 10.0  # C, the price of a margin violation


class KnnSettings(ClassicalSettings):
    model: str = "knn"
    sample_rows: Count | None = 200_000
    neighbours: Count = 5


class NaiveBayesSettings(ClassicalSettings):
    model: str = "naive-bayes"
    smoothing: Positive = 1e-9  # the share of the largest variance that is added to each


class HistBoostingSettings(ClassicalSettings):
    model: str = "hist-boosting"
    rounds: Count = 100
    learning_rate: Share = 0.1


class OwnNetworkSettings(NetworkSettings):
    """A user's network, named as `my_module:MyNet`."""

    model: ImportPath
    precision: Precision = "float32"
    options: Options = {}


class OwnClassifierSettings(ClassicalSettings):
    """A classifier with scikit-learn's interface, named as `sklearn.svm:LinearSVC`."""

    model: ImportPath
    options: Options = {}

    @property
    def scored_with(self) -> list[str]:
        return named_in(self.model, self.options)


class ModelEntry(NamedTuple):
    detector: str  # as module:Class
    settings: type[ModelSettings] | str = ModelSettings  # as module:Class if it stands beside the detector


MODELS = {
    "boosted": ModelEntry("nidsline.detectors.boosted:Boosted", BoostedSettings),
    "novelty": ModelEntry("nidsline.detectors.novelty:Novelty", NoveltySettings),
    "cbf-ids": ModelEntry("nidsline.detectors.classifiers:CbfIdsDetector", CbfIdsSettings),
    "adfcnn-bilstm": ModelEntry("nidsline.detectors.classifiers:AdfcnnDetector", AdfcnnSettings),
    "hrc": ModelEntry("nidsline.detectors.hrc:Hrc", HrcSettings),
    "two-stage": ModelEntry("nidsline.detectors.two_stage:TwoStageDetector", TwoStageSettings),
    "random-forest": ModelEntry("nidsline.detectors.classical:RandomForest", RandomForestSettings),
    "cnn": ModelEntry("nidsline.detectors.classifiers:CnnDetector", CnnSettings),
    "googlenet": ModelEntry("nidsline.detectors.classifiers:GoogLeNetDetector", GoogLeNetSettings),
    "cnn-wdlstm": ModelEntry("nidsline.detectors.classifiers:CnnWdLstmDetector", CnnWdLstmSettings),
    "svm": ModelEntry("nidsline.detectors.classical:Svm", SvmSettings),
    "knn": ModelEntry("nidsline.detectors.classical:Knn", KnnSettings),
    "cnn3": ModelEntry("nidsline.detectors.classifiers:Cnn3Detector", Cnn3Settings),
    "bilstm": ModelEntry("nidsline.detectors.classifiers:BiLstmDetector", BiLstmSettings),
    "dnn": ModelEntry("nidsline.detectors.classifiers:DnnDetector", DnnSettings),
    "naive-bayes": ModelEntry("nidsline.detectors.classical:NaiveBayes", NaiveBayesSettings),
    "hist-boosting": ModelEntry("nidsline.detectors.classical:HistBoosting", HistBoostingSettings),
}


def settings_type(model: str, network: bool = True) -> type[ModelSettings]:
    """The settings class for a model's name. An import path does not say whether it is a `network`'s."""
    if model in MODELS:
        kind = MODELS[model].settings
        return resolve_name(kind) if isinstance(kind, str) else kind
    if is_import_path(model):
        return OwnNetworkSettings if network else OwnClassifierSettings
    raise UserError(
        f"There is no model {model!r}. Choose one of {', '.join(MODELS)}, "
        "or name a network or a classifier as my_module:MyClass."
    )


def restore_settings(stored: Mapping[str, Any]) -> ModelSettings:
    """From all of a model's settings, as model.json and lineage have them. Nothing is imported."""
    return settings_type(stored["model"], network="epochs" in stored)(**stored)
