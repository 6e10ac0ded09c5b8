"""The file formats that nidsline reads."""

from collections.abc import Mapping
from typing import Any

from nidsline.errors import UserError
from nidsline.formats.awid import AWID3
from nidsline.formats.base import BENIGN, Format
from nidsline.formats.cic import CICFLOWMETER
from nidsline.formats.cic_python import PYTHON_CICFLOWMETER
from nidsline.formats.ctu import CTU_13
from nidsline.formats.kdd import KDD99, NSL_KDD
from nidsline.formats.unsw import UNSW_NB15

__all__ = ["BENIGN", "FORMATS", "Format", "named", "restore"]

# Of formats that match a file equally well, the first that claims it wins.
FORMATS = {f.name: f for f in (NSL_KDD, KDD99, UNSW_NB15, PYTHON_CICFLOWMETER, CICFLOWMETER, CTU_13, AWID3)}


def named(name: str) -> Format:
    if name not in FORMATS:
        raise UserError(f"There is no format '{name}'. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[name]


def restore(record: Mapping[str, Any]) -> Format:
    """The format of a lineage step or a stored model, as `Format.record` wrote it there."""
    return named(record["format"])
