"""The file formats that nidsline reads."""

from collections.abc import Mapping
from typing import Any

from nidsline.errors import UserError
from nidsline.formats import table
from nidsline.formats.awid import AWID3
from nidsline.formats.base import BENIGN, Format
from nidsline.formats.cic import CICFLOWMETER
from nidsline.formats.cic_python import PYTHON_CICFLOWMETER
from nidsline.formats.common import COMMON
from nidsline.formats.ctu import CTU_13
from nidsline.formats.kdd import KDD99, NSL_KDD
from nidsline.formats.netflow import NETFLOW
from nidsline.formats.suricata import SURICATA
from nidsline.formats.unsw import UNSW_NB15
from nidsline.formats.zeek import ZEEK

__all__ = ["BENIGN", "FORMATS", "Format", "named", "restore"]

# Of formats that match a file equally well, the first that claims it wins.
FORMATS = {
    f.name: f
    for f in (
        NSL_KDD,
        KDD99,
        UNSW_NB15,
        PYTHON_CICFLOWMETER,
        CICFLOWMETER,
        CTU_13,
        AWID3,
        ZEEK,
        SURICATA,
        NETFLOW,
    )
}


def named(name: str) -> Format:
    if name not in FORMATS:
        raise UserError(f"There is no format '{name}'. Choose from: {', '.join([*FORMATS, table.NAME])}.")
    return FORMATS[name]


def restore(record: Mapping[str, Any]) -> Format:
    """The format of a lineage step or a stored model, as `Format.record` wrote it there."""
    if record["format"] == table.NAME:
        return table.restore(**record["table"])
    return (
        COMMON
        if record["format"] == COMMON.name
        else named(record["format"]).ignoring(record.get("ignored", ()))
    )
