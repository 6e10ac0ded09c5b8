"""A recipe is a set of defaults. These are the split's; a model and a sampler carry their own."""

from typing import Any

from nidsline import papers
from nidsline.detectors.settings import settings_type


def split_defaults(model: str, recipe: str, format: str) -> dict[str, Any]:
    if settings_type(model).benign_only:
        return {"labels": "binary"}
    if recipe != "paper":
        return {"protocol": "temporal" if settings_type(model).sequential else "strict", "scaling": "log"}
    # A model that no paper has is set up as most of them are.
    own = (paper.split(format) for paper in map(papers.load, papers.NAMES) if model in paper.models)
    return next(own, {"protocol": "random", "scaling": "min-max"})
