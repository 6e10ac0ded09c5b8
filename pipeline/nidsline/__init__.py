"""From network traffic records to an honestly scored intrusion detector."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from nidsline.model.trained import Model


def load(folder: str | PathLike[str]) -> Model:
    """Open a model folder, such as `models/boosted`. Call `.score(traffic)` on the result."""
    from pathlib import Path

    from nidsline.errors import UserError
    from nidsline.model import storage

    if not Path(folder).is_dir():
        raise UserError(f"There is no folder {folder}. An experiment's model is in models/NAME.")
    return storage.load(Path(folder))
