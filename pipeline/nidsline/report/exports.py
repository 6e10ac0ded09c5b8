"""A table as CSV and as LaTeX. Labels and file names come from outside, and stay text in both."""

import csv
import io
import re
from textwrap import wrap

from nidsline.report.tables import Cell, ReportTable
from nidsline.report.wording import DASH
from nidsline.spreadsheets import FORMULA

HEADING_WIDTH, LABEL_WIDTH = 14, 40
# What pdfLaTeX has no letter for without further packages.
BEYOND_PDFLATEX = re.compile(r"[^\x00-\x7fÀ-ÏÑ-Ýß-ïñ-ýÿ°±µ\u2013\u2014\u2018\u2019“”…]")
ENGINES = "LuaLaTeX or XeLaTeX"
LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # options of a `\\` that they follow
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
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


def as_csv(table: ReportTable) -> str:
    """Each line says which data it is from, as lines get copied out on their own."""
    about = " ".join(filter(None, [_about(table), *table.warnings, *table.notes]))
    header, pairs = [], table.paired
    for heading, paired in zip(table.header, pairs, strict=True):
        header += [f"{heading} ({kind})" for kind in table.pair] if paired else [heading]
    lines = [[*header, "About"]]
    for row in table.rows:
        line = []
        for cell, paired in zip(row, pairs, strict=True):
            text = f"{cell.value}{_tags(cell)}"
            line += [text, cell.aside] if paired else [text]
        notes = dict.fromkeys(note for cell in row for note in cell.notes)
        lines.append([*line, " ".join([about, *notes]).strip()])
    out = io.StringIO()
    csv.writer(out).writerows([f"'{c}" if re.search(FORMULA, c) else c for c in line] for line in lines)
    return out.getvalue()


def as_latex(table: ReportTable, label: str) -> str:
    """An aside goes in brackets, and a table that is still too wide is scaled to the line."""
    footnotes = table.footnotes

    def written(cell: Cell) -> str:
        marks = ",".join(footnotes[note] for note in cell.notes)
        aside = rf" {{\scriptsize({_latex(cell.aside)})}}" if cell.aside else ""
        text = _stacked(wrap(cell.text + _tags(cell), LABEL_WIDTH), "l")
        return text + (rf"\textsuperscript{{{marks}}}" if marks else "") + aside

    header = [_heading(text, "l" if at < table.words else "r") for at, text in enumerate(table.header)]
    top, *lines = (" & ".join(line) + r" \\" for line in (header, *(map(written, row) for row in table.rows)))
    pair = "Cells show: {} ({}).".format(*table.pair) if any(table.paired) else ""
    caption = [f"{table.title}.", _about(table), *table.warnings, pair, *table.notes]
    caption += [f"({mark}) {note}" for note, mark in footnotes.items()]
    columns = "l" * table.words + "r" * (len(table.header) - table.words)
    body = [
        r"\centering",
        rf"\caption{{{_latex(' '.join(filter(None, caption)))}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", top, r"\midrule", *lines, r"\bottomrule"),
        r"\end{tabular}}",
    ]
    return "\n".join([*_opening("".join(body)), *body, r"\end{table}", ""])


def engine_needed(latex: str) -> str:
    """Empty if any will do."""
    return ENGINES if BEYOND_PDFLATEX.search(latex) else ""


def _opening(body: str) -> list[str]:
    """With the wrong engine or font, a table stops with the reason, and does not come out with gaps."""
    if not engine_needed(body):
        return [r"% Needs \usepackage{booktabs,graphicx}", r"\begin{table}"]
    return [
        rf"% Needs {ENGINES}, \usepackage{{booktabs,graphicx,fontspec}}, and a font that has its letters,",
        r"% such as \setmainfont{DejaVu Serif}",
        rf"\ifdefined\Umathchar\else\errmessage{{This table needs {ENGINES}}}\fi",
        r"\begin{table}\tracinglostchars=3",
    ]


def _heading(text: str, side: str) -> str:
    lines = wrap(text, HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)
    return _stacked([part for line in lines for part in wrap(line, 2 * HEADING_WIDTH)], side)


def _stacked(lines: list[str], side: str) -> str:
    written = r"\\".join(map(_latex, lines))
    return rf"\shortstack[{side}]{{{written}}}" if lines[1:] else written


def _latex(text: str) -> str:
    return text.translate(LATEX)


def _tags(cell: Cell) -> str:
    return f" ({', '.join(cell.tags)})" if cell.tags else ""


def _about(table: ReportTable) -> str:
    return (f"Simulated data. {table.about}" if table.simulated else table.about).strip()
