"""One description of a table, for the page and for its exports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count, product
from string import ascii_lowercase


@dataclass(frozen=True)
class Cell:
    value: str | int
    aside: str = ""  # what stands beside it: an interval, or a published figure
    link: str = ""  # from the report's folder
    tags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    faint: bool = False
    shade: float = 0  # from -1, all wrong, to 1, all right
    bar: float = 0

    @property
    def text(self) -> str:
        return f"{self.value:,}" if isinstance(self.value, int) else self.value


@dataclass
class Table:
    name: str  # unique within its page
    title: str
    header: list[str]
    rows: list[list[Cell]]
    about: str = ""  # the data behind it, which its exports have to carry along
    simulated: bool = False
    words: int = 1  # how many columns hold words before the numbers start
    pair: tuple[str, str] = ("%", "95% interval")  # what a value and its aside are
    notes: list[str] = field(default_factory=list)

    @property
    def paired(self) -> list[bool]:
        """For each column, whether it has asides."""
        return [any(row[at].aside for row in self.rows) for at in range(len(self.header))]

    @property
    def footnotes(self) -> dict[str, str]:
        """The cells' notes, each with its mark."""
        notes = dict.fromkeys(note for row in self.rows for cell in row for note in cell.notes)
        return dict(zip(notes, _marks(), strict=False))


def _marks() -> Iterator[str]:
    return map("".join, chain.from_iterable(product(ascii_lowercase, repeat=n) for n in count(1)))


def cells(*values: Cell | str | int) -> list[Cell]:
    return [value if isinstance(value, Cell) else Cell(value) for value in values]


def tags(**states: object) -> tuple[str, ...]:
    """The names of the states that hold."""
    return tuple(name.replace("_", " ") for name, holds in states.items() if holds)
