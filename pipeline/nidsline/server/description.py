"""A model, as the API describes it."""

from contextlib import suppress
from typing import Any

from nidsline.errors import UserError
from nidsline.lineage.steps import Lineage
from nidsline.model.trained import Model
from nidsline.registry.names import locate


def describe(model: Model, name: str | None) -> dict[str, Any]:
    return {
        "model": model.id,
        "format": model.features.format.title,
        "classes": model.classes,
        "features": model.features.names,
        "threshold": model.threshold,
        "simulated": model.simulated,
        "lineage": _lineage(model, name) if name else None,
    }


def _lineage(model: Model, name: str) -> dict[str, Any] | None:
    for each in (name, model.id):  # by now, the name may stand for another
        with suppress(UserError, FileNotFoundError):
            if (steps := Lineage.read(locate(each)[0])).training.model == model.id:
                shown = [{"stage": step.stage, "name": step.name, "rows": step.rows.kept} for step in steps]
                return {"sources": steps.sources, "steps": shown}
    return None
