"""One description of a table, for the page and for its exports."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count, product
from string import ascii_lowercase


@dataclass(frozen=True)
class Cell:
    value: str | int
    aside: str = ""  # what stands beside it: an interval, or a published figure
    link: str = ""  # from the report's folder
    tags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    faint: bool = False
    alarming: bool = False
    shade: float = 0  # from -1, all wrong, to 1, all right
    bar: float = 0

    @property
    def text(self) -> str:
        return f"{self.value:,}" if isinstance(self.value, int) else self.value


@dataclass
class ReportTable:
    name: str  # unique within its page
    title: str
    header: list[str]
    about: str = ""  # the data behind it, which its exports have to carry along
    simulated: bool = False
    words: int = 1  # how many columns hold words before the numbers start
    pair: tuple[str, str] = ("%", "95% interval")  # what a value and its aside are
    notes: list[str] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # to be read before the numbers

    def add(self, *values: Cell | str | int) -> None:
        """Append a row."""
        self.rows.append([value if isinstance(value, Cell) else Cell(value) for value in values])

    @property
    def paired(self) -> list[bool]:
        """For each column, whether it has asides."""
        return list(map(bool, self.aside_widths))

    @property
    def aside_widths(self) -> list[int]:
        """In characters, for each column."""
        return [max((len(row[at].aside) for row in self.rows), default=0) for at in range(len(self.header))]

    @property
    def footnotes(self) -> dict[str, str]:
        """The cells' notes, each with its mark."""
        notes = dict.fromkeys(note for row in self.rows for cell in row for note in cell.notes)
        marks = (
            "".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length)
        )
        return dict(zip(notes, marks, strict=False))


def filled(tables: Iterable[ReportTable], about: str, simulated: bool) -> dict[str, ReportTable]:
    """Those that have rows, by name, each with the data behind it."""
    return {table.name: replace(table, about=about, simulated=simulated) for table in tables if table.rows}


def tags(**states: object) -> tuple[str, ...]:
    """The names of the states that hold."""
    return tuple(name.replace("_", " ") for name, holds in states.items() if holds)
