"""Networks and classical models behind fit, predict_proba, save and load."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from nidsline.detectors.settings import MODELS, ModelSettings

if TYPE_CHECKING:
    from nidsline.detectors.base import Detector, Task


def create(settings: ModelSettings, task: "Task") -> "Detector":
    """An unfitted detector. Only the libraries that this model needs are imported."""
    entry = MODELS.get(settings.model)
    return resolve_name(entry.detector if entry else "nidsline.detectors.own_network:OwnNetwork")(
        settings, task
    )
