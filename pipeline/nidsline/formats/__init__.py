"""The file formats that nidsline reads."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from nidsline.errors import UserError
from nidsline.formats import table
from nidsline.formats.base import BENIGN, Format
from nidsline.formats.cic import CORRECTED
from nidsline.formats.common import COMMON

__all__ = ["BENIGN", "FORMATS", "Format", "named", "restore"]

# Of formats that match a file equally well, the first that claims it wins.
FORMAT_NAMES = (
    "nidsline.formats.kdd:NSL_KDD",
    "nidsline.formats.kdd:KDD99",
    "nidsline.formats.unsw:UNSW_NB15",
    "nidsline.formats.cic_python:PYTHON_CICFLOWMETER",
    "nidsline.formats.cic:CICFLOWMETER",
    "nidsline.formats.ctu:CTU_13",
    "nidsline.formats.awid:AWID3",
    "nidsline.formats.zeek:ZEEK",
    "nidsline.formats.suricata:SURICATA",
    "nidsline.formats.netflow:NETFLOW_V1",
    "nidsline.formats.netflow:NETFLOW_V2",
    "nidsline.formats.netflow:NETFLOW_V3",
    "nidsline.formats.nfdump:NFDUMP",
    "nidsline.formats.vpc:VPC",
    "nidsline.formats.nfstream:NFSTREAM",
    "nidsline.formats.nfstream:NFSTREAM_STATISTICS",
)
FORMATS: dict[str, Format] = {format.name: format for format in map(resolve_name, FORMAT_NAMES)}


def named(name: str) -> Format:
    if name not in FORMATS:
        raise UserError(f"There is no format '{name}'. Choose from: {', '.join([*FORMATS, table.NAME])}.")
    return FORMATS[name]


def restore(record: Mapping[str, Any]) -> Format:
    """The format of a lineage step or a stored model, as `Format.record` wrote it there."""
    if record["format"] == table.NAME:
        return table.restore(**record["table"])
    if record["format"] == COMMON.name:
        return COMMON
    format = CORRECTED if record.get("corrected_meter") else named(record["format"])
    return format.ignoring(record.get("ignored", ()))
