"""From network traffic records to an honestly scored intrusion detector."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nidsline.model.scoring import ScoringModel


def load(model: str | PathLike[str], trust_code: bool = False) -> "ScoringModel":
    """Open what `nids score` would: an experiment's name, a model's id or a folder. Then call `.score`.

    `trust_code` lets a network of somebody else's run the code in its folder.
    """

    from nidsline.model.scoring import ScoringModel
    from nidsline.registry.names import follow

    name = model if isinstance(model, str) else str(Path(model).absolute())
    return ScoringModel(**vars(follow(name, trust_code)()))
