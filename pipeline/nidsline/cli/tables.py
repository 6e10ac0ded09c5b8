"""Tables for the terminal."""

from collections.abc import Collection, Iterable, Sequence

from nidsline.terminal import printable


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str] = ()) -> None:
    """Plain columns that are never cut short, with those named in `right` aligned as numbers."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            c.rjust(w) if name in right else c.ljust(w)
            for c, w, name in zip(line, widths, header, strict=True)
        )
        print(printable("  ".join(cells).rstrip()))
