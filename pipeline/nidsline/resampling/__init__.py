"""imbalanced-learn samplers for flow records. Each is imported when it is first asked for."""

from pkgutil import resolve_name
from typing import Any

_CLASSES = {
    "ACGAN": "nidsline.resampling.acgan:ACGAN",
    "SMOTE": "nidsline.resampling.smote:SMOTE",
    "SMOTEENN": "nidsline.resampling.smote_enn:SMOTEENN",
    "SPE": "nidsline.resampling.spe:SPE",
    "SPEACGAN": "nidsline.resampling.spe_acgan:SPEACGAN",
}
__all__ = list(_CLASSES)


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_CLASSES[name])
