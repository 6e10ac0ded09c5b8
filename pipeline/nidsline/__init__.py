"""From network traffic records to an honestly scored intrusion detector."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from nidsline.model.trained import Model


def load(model: str | PathLike[str], trust_code: bool = False) -> Model:
    """Open what `nids score` would: an experiment's name, a model's id or a folder. Then call `.score`.

    `trust_code` lets a network of somebody else's run the code in its folder.
    """
    import os

    from nidsline.project.models import follow

    return follow(model if isinstance(model, str) else os.path.abspath(model), trust_code)()  # noqa: PTH100
