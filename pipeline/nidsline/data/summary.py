"""What cleaning and splitting find. These become part of lineage, so they are light to import."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from nidsline.accounting import RowCounts
from nidsline.capture.counts import PacketCounts

if TYPE_CHECKING:
    from nidsline.formats import Format


class Summary(BaseModel, defer_build=True):
    """Of rows in one format, which the first four fields record."""

    format: str = ""
    ignored: list[str] = []
    corrected_meter: bool = False
    table: dict[str, Any] | None = None
    rows: RowCounts = RowCounts()

    def row_format(self) -> Format:
        from nidsline import formats

        return formats.restore(vars(self))


class FileSummary(BaseModel, defer_build=True):
    rows: RowCounts = RowCounts()
    missing: list[str] = []  # features
    identifiers: list[str] = []
    has_flows: bool = False  # a time and endpoints, and so window features
    unreadable_times: int = 0
    date_order_unknown: bool = False  # its dates were read day first, and may be month first
    packets: PacketCounts | None = None  # of a capture, with the rotated ones that follow it
    test: bool = False  # under the official protocol

    def remarks(self, name: str) -> Iterator[str]:
        if self.packets:
            yield from (*self.packets.warnings(), f"{name}: {self.packets.summary()}")
        if self.unreadable_times:
            yield f"{name}: {self.unreadable_times:,} times cannot be read, and are left empty."
        if self.date_order_unknown:
            yield f"{name}: its dates are read day first. If that is wrong, give --date-order month-first."


class DataSummary(Summary):
    labels: Counter[str] = Counter()
    families: Counter[str] = Counter()
    labels_by_parent: dict[str, Counter[str]] = {}  # of a merge
    lost_classes: dict[str, int] = {}  # with their rows, every one of which was rejected
    unknown_labels: list[str] = []
    files: dict[str, FileSummary] = {}
    passed_over: list[str] = []

    def remarks(self) -> list[str]:
        return [warning for name, file in self.files.items() for warning in file.remarks(name)][:5]


class SplitSummary(Summary):
    features: list[str] = []
    identifiers_as_features: list[str] = []
    classes: dict[str, dict[str, int]] = {}  # the rows of each, by part
    trained_attacks: list[str] = []
    untested: list[str] = []  # classes that only the training rows have
    unseen: list[str] = []  # and that only the test rows have
