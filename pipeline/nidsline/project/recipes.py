"""A recipe is a set of defaults. These are the split's; a model and a sampler carry their own."""

from typing import Any

from nidsline.detectors.settings import settings_type


def split_defaults(model: str, recipe: str, format: str) -> dict[str, Any]:
    protocol = "temporal" if settings_type(model).sequential else "random" if recipe == "paper" else "strict"
    return {"protocol": protocol, "scaling": "min-max" if recipe == "paper" else "log"}
