"""Networks and classical models behind fit, predict_proba, save and load."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from nidsline.detectors.settings import MODELS, ModelSettings

if TYPE_CHECKING:
    from nidsline.detectors.base import Detector, Task

OWN_NETWORK_DETECTOR = "nidsline.detectors.own_network:OwnNetwork"


def create(settings: ModelSettings, task: "Task") -> "Detector":
    """An unfitted detector. Only the libraries that this model needs are imported."""
    name = MODELS[settings.model].detector if settings.model in MODELS else OWN_NETWORK_DETECTOR
    return resolve_name(name)(settings, task)
