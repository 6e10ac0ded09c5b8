"""A table as CSV and as LaTeX. Labels and file names come from outside, and stay text in both."""

import csv
import io
import re
from textwrap import wrap

from nidsline.report.tables import Cell, Table
from nidsline.report.wording import DASH
from nidsline.spreadsheets import FORMULA

HEADING_WIDTH = 14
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
    }
)


def as_csv(table: Table) -> str:
    """Each line says which data it is from, as lines get copied out on their own."""
    about = " ".join(filter(None, [_about(table), *table.notes]))
    paired = table.paired
    header = [
        text
        for heading, both in zip(table.header, paired, strict=True)
        for text in ([f"{heading} ({kind})" for kind in table.pair] if both else [heading])
    ]
    lines = (
        [
            text
            for cell, both in zip(row, paired, strict=True)
            for text in (f"{cell.value}{_tags(cell)}", cell.aside)[: 1 + both]
        ]
        for row in table.rows
    )
    remarks = (
        " ".join([about, *dict.fromkeys(n for c in row for n in c.notes)]).strip() for row in table.rows
    )
    out = io.StringIO()
    csv.writer(out).writerows(
        [f"'{text}" if re.search(FORMULA, text) else text for text in (*line, remark)]
        for line, remark in zip([header, *lines], ["About", *remarks], strict=True)
    )
    return out.getvalue()


def as_latex(table: Table, label: str) -> str:
    """An aside goes in brackets, and a table that is still too wide is scaled to the line."""
    footnotes = table.footnotes

    def written(cell: Cell) -> str:
        marks = ",".join(footnotes[note] for note in cell.notes)
        aside = rf" {{\scriptsize({_latex(cell.aside)})}}" if cell.aside else ""
        return _latex(cell.text + _tags(cell)) + (rf"\textsuperscript{{{marks}}}" if marks else "") + aside

    header = [_stacked(heading, "l" if at < table.words else "r") for at, heading in enumerate(table.header)]
    top, *lines = (" & ".join(line) + r" \\" for line in (header, *(map(written, row) for row in table.rows)))
    pair = "Cells show: {} ({}).".format(*table.pair) if any(table.paired) else ""
    caption = [
        f"{table.title}.",
        _about(table),
        pair,
        *table.notes,
        *(f"({m}) {n}" for n, m in footnotes.items()),
    ]
    columns = "l" * table.words + "r" * (len(table.header) - table.words)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(' '.join(filter(None, caption)))}}}",
            rf"\label{{tab:{label}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", top, r"\midrule", *lines, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    )


def _stacked(heading: str, side: str) -> str:
    lines = list(map(_latex, wrap(heading, HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)))
    return rf"\shortstack[{side}]{{" + r"\\".join(lines) + "}" if lines[1:] else "".join(lines)


def _latex(text: str) -> str:
    return text.translate(LATEX)


def _tags(cell: Cell) -> str:
    return f" ({', '.join(cell.tags)})" if cell.tags else ""


def _about(table: Table) -> str:
    return (f"Simulated data. {table.about}" if table.simulated else table.about).strip()
