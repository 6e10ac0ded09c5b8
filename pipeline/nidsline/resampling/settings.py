"""The samplers, and their settings. Imports only pydantic, so that reading params.yaml stays quick."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from nidsline.plugins import is_import_path, named_in


class SamplerEntry(NamedTuple):
    function: str  # as module:name. It takes and returns what `records.resample` does
    uses_device: bool = False  # it trains a network on `Sampling.device`


SAMPLERS = {
    "rus": SamplerEntry("nidsline.resampling.rus:resample"),
    "smote": SamplerEntry("nidsline.resampling.smote:resample"),
    "smote-enn": SamplerEntry("nidsline.resampling.smote_enn:resample"),
    "spe": SamplerEntry("nidsline.resampling.spe:resample"),
    "acgan": SamplerEntry("nidsline.resampling.acgan:resample", uses_device=True),
    "spe-acgan": SamplerEntry("nidsline.resampling.spe_acgan:resample", uses_device=True),
}


class Sampling(BaseModel):
    """One entry of `resamples`. The defaults are the `fast` recipe."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    sampler: str
    sampler_options: dict[str, JsonValue] = {}
    """Keyword arguments of a sampler that is named by import path."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds every draw and the GAN."""

    grow_below: int = Field(default=10_000, ge=0)
    """An attack class with fewer rows than this gains `grow_by` synthetic rows."""
    grow_by: int = Field(default=10_000, ge=0)
    """Synthetic rows added to each small attack class."""
    halve_above: int = Field(default=20_000, ge=0)
    """An attack class with more rows than this keeps half of them."""
    thin_above: int = Field(default=50_000, ge=0)
    """An attack class with more rows than this keeps 30% of them."""
    scale_rule: bool = True
    """Shrink the four sizes above to suit a training set that is smaller than the paper's."""

    smote_cap: int | None = Field(default=100_000, ge=1)
    """`smote-enn` grows each class to this many rows at most. With `null`, to the largest class."""

    spe_rounds: int = Field(default=50, ge=1)
    """Self-paced draws. A tree is fitted after each but the last."""
    spe_tree_rows: int | None = Field(default=200_000, ge=100)
    """A tree is fitted on about this many rows of a draw at most. With `null`, on all of them."""

    gan: Literal["improved", "plain"] = "improved"
    """`plain` is the original ACGAN; `improved` adds what flow records need."""
    gan_steps: int | None = Field(default=None, ge=1)
    """Training steps. Unset, they follow the number of training rows."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the GAN trains."""
    cuda_graph: bool = False
    """On a GPU, record the GAN's step once and replay it."""

    @property
    def plugins(self) -> list[str]:
        """The import paths that these settings name."""
        return named_in(self.sampler, self.sampler_options)

    @property
    def uses_device(self) -> bool:
        return self.sampler in SAMPLERS and SAMPLERS[self.sampler].uses_device and self.device != "cpu"

    @field_validator("sampler")
    @classmethod
    def _is_listed(cls, name: str) -> str:
        if name not in SAMPLERS and not is_import_path(name):
            raise ValueError(f"must be one of {', '.join(SAMPLERS)}, or a class as my_module:MySampler")
        return name

    @model_validator(mode="after")
    def _options_have_a_class(self) -> Self:
        if self.sampler_options and self.sampler in SAMPLERS:
            raise ValueError(
                f"sampler_options are for a class named as my_module:MySampler, not {self.sampler}"
            )
        return self

    @model_validator(mode="after")
    def _sizes_rise(self) -> Self:
        if not self.grow_below <= self.halve_above <= self.thin_above:
            raise ValueError("grow_below, halve_above and thin_above must not decrease, in that order")
        return self


PAPER: dict[str, Any] = {"scale_rule": False, "smote_cap": None, "gan": "plain"}
"""What the `paper` recipe changes."""
