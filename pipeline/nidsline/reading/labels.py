"""One class name for every spelling of a label."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import table
from nidsline.formats.base import BENIGN, Class, Format, key

MAX_LABELS = 1_000
HARMLESS = set("benign normal harmless legitimate falsepositive falsealarm".split())
PLACEHOLDERS = {
    "needmanuallabel",
    "needlabel",
    "nolabel",
    "unlabelled",
    "unlabeled",
    "unknown",
    "nan",
    "na",
    "null",
}


class Labeller:
    """Maps labels to classes. A label that the format does not know becomes a class of its own."""

    def __init__(self, format: Format, benign: Sequence[str] = ()) -> None:
        self.format = format
        self.benign = {label.strip().casefold() for label in benign}
        self._benign_spellings = {word for word, known in format.classes.items() if known.attack == BENIGN}
        self.unknown: dict[str, str] = {}  # the first spelling seen stands for the others

    def classify(self, label: str) -> Class | None:
        """The label's class, or None if it means "unlabelled"."""
        if label.strip().casefold() in self.benign:
            return Class(BENIGN, BENIGN)
        word = " ".join(self.format.label_word(normalize("NFKC", label)).split()).rstrip(".")
        if key(word) in PLACEHOLDERS or word in ("", "-", "?"):
            return None
        if not re.search(r"[^\w\s.-]|^-", word) and key(word) in HARMLESS | self._benign_spellings:
            return Class(BENIGN, BENIGN)
        known = self.format.classes.get(key(word.encode("ascii", "ignore").decode()))  # dashes get garbled
        if known and known.attack != BENIGN:
            return known
        name = self.unknown.setdefault(word.casefold(), word)
        if len(self.unknown) > MAX_LABELS:
            raise UserError(
                f"The label column has over {MAX_LABELS:,} different values, such as '{word[:40]}'. "
                "Check for shifted columns, or name the right one with --label."
            )
        return Class(name, name)

    def is_cut_short(self, label: str | None) -> bool:
        """Whether it is only the beginning of a label that the format knows."""
        start = key(label or "")
        if (
            not start
            or start in self.format.classes
            or start in self.benign
            or self.format.name == table.NAME
        ):
            return False
        return any(spelling.startswith(start) for spelling in self.format.classes)

    def classes(self, labels: pl.Series, otherwise: str | None, valid: pl.Series) -> pl.DataFrame:
        """`attack` and `family` for each label: null for a record that is unlabelled or is not `valid`."""
        labels = labels.fill_null("").set(~valid, None)
        spellings = labels.drop_nulls().unique(maintain_order=True)
        found = [
            self.classify(label) or self.classify(otherwise or "") or (None, None) for label in spellings
        ]
        known = pl.DataFrame(found, schema=dict.fromkeys(Class._fields, pl.String), orient="row")
        at = labels.cast(pl.Enum(spellings)).to_physical()
        return pl.DataFrame([column.gather(at) for column in known])
