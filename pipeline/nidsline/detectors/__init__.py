"""Networks and classical models behind fit, predict_proba, save and load."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nidsline.detectors.base import Detector, Task
    from nidsline.detectors.settings import ModelSettings


def create(settings: ModelSettings, task: Task) -> Detector:
    """An unfitted detector. Only the libraries that this model needs are imported."""
    module, name = settings.detector.split(":")
    return getattr(import_module(module), name)(settings, task)
