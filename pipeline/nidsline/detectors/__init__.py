"""Networks and classical models behind fit, predict_proba, save and load."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from nidsline import plugins
from nidsline.detectors.settings import MODELS, ModelSettings, OwnNetworkSettings, settings_type
from nidsline.errors import UserError

if TYPE_CHECKING:
    from nidsline.detectors.base import Detector, Task

OWN_NETWORK = "nidsline.detectors.own_network:OwnNetwork"
OWN_CLASSIFIER = "nidsline.detectors.own_classifier:OwnClassifier"


def create(settings: ModelSettings, task: "Task") -> "Detector":
    """An unfitted detector. Only the libraries that this model needs are imported."""
    own = OWN_NETWORK if isinstance(settings, OwnNetworkSettings) else OWN_CLASSIFIER
    return resolve_name(MODELS[settings.model].detector if settings.model in MODELS else own)(settings, task)


def find_settings_type(model: str) -> type[ModelSettings]:
    """As `settings_type`, but an import path's class is loaded, to see which kind it is."""
    if not plugins.is_import_path(model):
        return settings_type(model)
    found = plugins.find_class(model, code := plugins.read([model]))
    network = hasattr(found, "forward") and hasattr(found, "state_dict")
    if not (code if network else hasattr(found, "fit")):
        raise UserError(
            f"{model} is neither a classifier with fit and predict, nor a torch.nn.Module in a file of the "
            "project. To use an installed network, subclass it in such a file."
        )
    return settings_type(model, network)
