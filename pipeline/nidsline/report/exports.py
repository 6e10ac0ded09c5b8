"""A table as CSV and as LaTeX. Labels and file names come from outside, and stay text in both."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from nidsline.report.tables import Cell, Table
from nidsline.report.wording import DASH
from nidsline.spreadsheets import FORMULA

LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # options of a `\\` that they follow
    | dict.fromkeys(map(chr, range(32)), " ")
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        DASH: "--",
        "±": r"$\pm$",
    }
)


def as_csv(table: Table) -> str:
    """Each line says which data it is from, as lines get copied out on their own."""
    about = " ".join(filter(None, [_about(table), *table.notes]))
    header, *lines = _lines(table, str, lambda cell: str(cell.value) + _tags(cell))
    remarks = (
        " ".join([about, *dict.fromkeys(n for c in row for n in c.notes)]).strip() for row in table.rows
    )
    out = io.StringIO()
    csv.writer(out).writerows(
        ["'" * bool(re.search(FORMULA, text)) + text for text in (*line, remark)]
        for line, remark in zip([header, *lines], ["About", *remarks], strict=True)
    )
    return out.getvalue()


def as_latex(table: Table) -> str:
    footnotes = table.footnotes

    def marked(cell: Cell) -> str:
        marks = ",".join(footnotes[note] for note in cell.notes)
        return _latex(cell.text + _tags(cell)) + (rf"\textsuperscript{{{marks}}}" if marks else "")

    header, *lines = (" & ".join(line) + r" \\" for line in _lines(table, _latex, marked))
    caption = [f"{table.title}.", _about(table), *table.notes, *(f"({m}) {n}" for n, m in footnotes.items())]
    columns = "l" * table.words + "r" * (len(table.header) + sum(table.paired) - table.words)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(' '.join(filter(None, caption)))}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *lines, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _latex(text: str) -> str:
    return text.translate(LATEX)


def _tags(cell: Cell) -> str:
    return f" ({', '.join(cell.tags)})" if cell.tags else ""


def _about(table: Table) -> str:
    return ("Simulated data. " * table.simulated + table.about).strip()


def _lines(table: Table, plain: Callable[[str], str], main: Callable[[Cell], str]) -> Iterator[list[str]]:
    """The header and the rows, with each aside in a column of its own."""
    paired = table.paired
    yield [
        plain(text)
        for heading, both in zip(table.header, paired, strict=True)
        for text in ([f"{heading} ({kind})" for kind in table.pair] if both else [heading])
    ]
    for row in table.rows:
        yield [
            text
            for cell, both in zip(row, paired, strict=True)
            for text in (main(cell), plain(cell.aside))[: 1 + both]
        ]
