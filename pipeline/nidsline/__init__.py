"""From network traffic records to an honestly scored intrusion detector."""

from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nidsline.model.scoring import ScoringModel
    from nidsline.notebook.project import OpenProject


def __getattr__(name: str) -> Any:
    if name != "DetectorClassifier":  # imported late, as scikit-learn takes seconds
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name("nidsline.notebook.classifier:DetectorClassifier")


def open_project(path: str | PathLike[str] = ".") -> "OpenProject":
    """The project in or above `path`: its splits, training and results."""
    from nidsline.notebook.project import OpenProject

    return OpenProject(Path(path))


def load(model: str | PathLike[str], trust_code: bool = False) -> "ScoringModel":
    """Open what `nids score` would: an experiment's name, a model's id or a folder. Then call `.score`.

    `trust_code` lets a model of somebody else's run the code in its folder.
    """

    from nidsline.model.scoring import ScoringModel
    from nidsline.registry.names import follow

    name = model if isinstance(model, str) else str(Path(model).absolute())
    return ScoringModel(**vars(follow(name, trust_code)()))
