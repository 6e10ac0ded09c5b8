"""Each stage's output carries `lineage.json`: every step that led to it, its own last."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from nidsline.accounting import RowCounts
from nidsline.data.summary import DataSummary, SplitSummary
from nidsline.files import read_json

FILE = "lineage.json"


class Step(BaseModel, extra="allow", defer_build=True):
    stage: str
    name: str
    settings: dict[str, Any] = {}
    simulated: bool = False
    inputs: dict[str, str] = {}  # the SHA-256 of each path that it read
    output: dict[str, str] = {}
    code: dict[str, str] = {}  # and of each file of nidsline that it ran
    versions: dict[str, str] = {}
    rows: RowCounts = RowCounts()

    @property
    def title(self) -> str:
        return f"{self.stage}@{self.name}"

    def update(self, found: BaseModel) -> None:
        vars(self).update(found)


class SimulateStep(Step):
    origin: str = ""  # the public dataset that it imitates


class DataStep(DataSummary, Step):
    """A dataset: cleaned, or merged."""


class CleanStep(DataStep):
    origin: dict[str, Any] | None = None  # the credit of a public dataset


class BatchStep(DataSummary, Step):
    source: str = ""
    file: str = ""
    sha256: str = ""
    content_sha256: str = ""  # once decompressed
    bytes: int = 0
    after_line: int = 0  # the lines up to here were in an earlier batch
    last_line: int = 0


class SplitStep(SplitSummary, Step):
    pass


class EncodeStep(Step):
    classes: list[str] = []
    columns: int = 0
    constant: list[str] = []  # the features that were left out


class ResampleStep(Step):
    synthetic_rows: int = 0
    classes: dict[str, dict[str, int]] = {}  # the rows of each: before, after and synthetic
    quality: dict[str, Any] | None = None


class TuneStep(Step):
    chosen: dict[str, Any] = {}  # all the model's settings, with those of the best trial

    def chose(self, training: Step) -> bool:
        """Whether that had these settings and these rows."""
        rows = {path: digest for path, digest in self.inputs.items() if not path.endswith(".py")}
        return self.chosen.items() <= training.settings.items() and rows.items() <= training.inputs.items()


class TrainStep(Step):
    model: str = ""  # its id
    tuned_from: str | None = None  # the experiment whose tuning chose its settings


class RetrainStep(TrainStep):
    sampling: dict[str, Any] | None = None
    trained_attacks: list[str] = []


KINDS: dict[str, type[Step]] = {
    "simulate": SimulateStep,
    "clean": CleanStep,
    "merge": DataStep,
    "batch": BatchStep,
    "split": SplitStep,
    "encode": EncodeStep,
    "resample": ResampleStep,
    "tune": TuneStep,
    "train": TrainStep,
    "retrain": RetrainStep,
}


class Lineage(list[Step]):
    @classmethod
    def parse(cls, stored: Iterable[dict[str, Any]]) -> Self:
        return cls(KINDS.get(step["stage"], Step)(**step) for step in stored)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.parse(read_json(folder / FILE))

    def dump(self) -> list[dict[str, Any]]:
        return [step.model_dump() for step in self]

    def all[StepT: Step](self, kind: type[StepT]) -> list[StepT]:
        return [step for step in self if isinstance(step, kind)]

    def latest[StepT: Step](self, kind: type[StepT]) -> StepT:
        return self.all(kind)[-1]

    def find(self, stage: str) -> Step | None:
        return next((step for step in reversed(self) if step.stage == stage), None)

    @property
    def split(self) -> SplitStep:
        return self.latest(SplitStep)

    @property
    def training(self) -> TrainStep:
        return self.latest(TrainStep)

    @property
    def sources(self) -> dict[str, str]:
        """The inputs that no step made: raw data, label tables and a user's code."""
        made = {path for step in self for path in step.output}
        return {path: digest for step in self for path, digest in step.inputs.items() if path not in made}
