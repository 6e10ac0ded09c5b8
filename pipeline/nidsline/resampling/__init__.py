"""imbalanced-learn samplers for flow records. Each is imported when it is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nidsline.resampling.acgan import ACGAN
    from nidsline.resampling.smote import SMOTE
    from nidsline.resampling.smote_enn import SMOTEENN
    from nidsline.resampling.spe import SPE
    from nidsline.resampling.spe_acgan import SPEACGAN

__all__ = ["ACGAN", "SMOTE", "SMOTEENN", "SPE", "SPEACGAN"]

_MODULES = {
    "ACGAN": "acgan",
    "SMOTE": "smote",
    "SMOTEENN": "smote_enn",
    "SPE": "spe",
    "SPEACGAN": "spe_acgan",
}


def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
