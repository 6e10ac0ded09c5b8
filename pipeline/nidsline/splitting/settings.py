"""The settings of a split. Light to import, so that a mistake is caught before any work."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

SAME_TEST_ROWS = {"dataset", "scaling", "validation_size", "drop_duplicates"}  # whatever these are


class Splitting(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    protocol: Literal["strict", "random", "official", "temporal"] = "strict"
    labels: Literal["binary", "family", "attack"] = "family"
    scaling: Literal["log", "min-max"] = "log"
    split_seed: int = Field(0, ge=0)
    test_size: float = Field(0.2, gt=0, lt=1)
    validation_size: float = Field(0.1, ge=0, lt=1)  # of the rows that are not test rows
    file_order: bool = False  # let `temporal` take the files' order for the order in time
    drop_duplicates: bool = False  # from the training rows

    features: list[str] | Literal["common"] | None = None  # instead of the format's own
    include: list[str] = []  # identifiers to use as features too, such as dst_port
    context: bool = False  # whether the window features are features too

    groups: dict[str, list[str]] = {}  # new classes from attacks or families; "*" is every other attack
    classes: list[str] | None = None  # the only classes to keep
    caps: dict[str, Annotated[int, Field(ge=1)]] = {}  # the most rows to keep of a class
    max_rows: int | None = Field(None, ge=10)  # the most rows to keep in all, in the same proportions

    @model_validator(mode="before")
    @classmethod
    def _in_time_with_context(cls, given: Any) -> Any:
        """Neighbouring flows share their window features, so a shuffle would test on what was learned."""
        return {"protocol": "temporal"} | given if isinstance(given, dict) and given.get("context") else given
