"""The five papers as data. Each is one TOML file here, which `paper.py` explains."""

import tomllib
from functools import cache
from pathlib import Path

from nidsline.errors import UserError
from nidsline.papers.paper import Paper, parse

NAMES = ("cbf-ids", "adfcnn-bilstm", "hrc", "two-stage", "spe-acgan")


@cache
def load(name: str) -> Paper:
    if name not in NAMES:
        raise UserError(f"There is no paper '{name}'. Choose from: {', '.join(NAMES)}.")
    return parse(name, tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8")))
