"""A Great Expectations suite per format, run on a profile of every row.

Great Expectations has no Polars engine, and is hundreds of times slower on the rows themselves.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.accounting import RowCounts
from nidsline.data import parts
from nidsline.data.profile import COUNTS, profile
from nidsline.data.suites import run_expectations, run_suite
from nidsline.data.summary import DataSummary
from nidsline.formats import Format
from nidsline.spreadsheets import escape_formulas
from nidsline.terminal import counted

EXAMPLES, EXAMPLES_OF_EACH = 30, 10


@dataclass(frozen=True)
class Check:
    """`measure` is at most `limit` in every file and, where it concerns a column, in every column."""

    measure: str
    limit: float
    expects: str
    failure: str


CHECKS = (
    Check(
        "empty",
        0,
        "The dataset has labelled rows",
        "there are no labelled rows{reason}. Add the files again with --label, --label-all or --label-table",
    ),
    Check(
        "absent",
        0,
        "Every feature is present",
        "the feature {column} is missing. Restore it, or remove the file",
    ),
    Check(
        "rejected",
        0.5,
        "At most half of a file's records are damaged",
        "{value:.0%} of the records are damaged{reason}. Mend or remove the file",
    ),
    Check(
        "lost",
        0,
        "No class has lost all its rows",
        "every row of {lost_classes} was rejected{reason}. Mend those rows, or --ignore the column",
    ),
    Check(
        "unaccounted",
        0,
        "The stored rows are those counted as kept",
        "{value:.0f} rows are unaccounted for. Clean it again with `dvc repro --force`",
    ),
    Check(
        "coded",
        0.5,
        "Labels are names, not numbers",
        "the label column holds numbers. Check for shifted columns, or name the harmless one with --benign",
    ),
    Check(
        "misplaced",
        0.05,
        "No column is shifted: categories are words, and no minimum exceeds its maximum",
        "{value:.0%} of {column} looks like another column's values. Check for shifted columns",
    ),
    Check(
        "out_of_range",
        0.05,
        "At most 5% of a column is out of range",
        "{value:.0%} of {column} is outside {range}. Check for shifted or rescaled columns",
    ),
    Check(
        "missing",
        0.5,
        "At most half of a column is empty, sparse columns aside",
        "{value:.0%} of {column} is empty. Restore it, or remove the file",
    ),
    Check(
        "infinite",
        0.5,
        "At most half of a column is infinite, rates aside",
        "{value:.0%} of {column} is infinite. Restore it, or remove the file",
    ),
)


def validate(folder: Path, summary: DataSummary, suites: Iterable[Path] = ()) -> dict[str, Any]:
    """Check the cleaned rows in `folder`, also by the user's `suites`. `failures` is empty if they pass."""
    format = summary.row_format()
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(profile, folder / "rows", format)
        os.environ["GX_ANALYTICS_ENABLED"] = "false"
        import_module("great_expectations")  # takes as long as counting millions of rows
        counts = counting.result()
    facts = _dataset_facts(summary) + _file_facts(summary, counts) + _column_facts(format, counts)
    checks, failures = [], []
    for check, broken in zip(CHECKS, _run_checks(format, facts), strict=True):
        worst = max((fact.get(check.measure, 0) for fact in facts), default=0)
        checks.append({"expects": check.expects, "limit": check.limit, "worst": worst, "passed": not broken})
        failures += [
            f"{fact['file']}: {check.failure.format(value=fact[check.measure], **fact)}." for fact in broken
        ]
    for suite in () if failures else suites:
        for expects, share, failure in run_suite(suite, folder / "rows"):
            checks.append({"expects": expects, "limit": None, "worst": share, "passed": not failure})
            failures += [failure] if failure else []
    oddities = counts.group_by("column", maintain_order=True).agg(pl.col(COUNTS).sum())
    return {
        "suite": format.name,
        "checks": checks,
        "failures": failures,
        "oddities": oddities.filter(pl.sum_horizontal(COUNTS) > 0).to_dicts(),
    }


def write_rejected(folder: Path, target: Path) -> list[dict[str, Any]]:
    """Write the rejected rows of a cleaned dataset as CSV. Returns the first few for each reason and file."""
    examples = pl.DataFrame()
    with target.open("wb") as file:
        for at, part in enumerate(parts.read(folder / "rejected")):
            rows = part.select("file", "line", reason="error")
            escape_formulas(rows).write_csv(file, include_header=not at)
            examples = _first_of_each(pl.concat([examples, rows]) if at else rows)
    return examples.to_dicts()


def _first_of_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Every reason has its turn before any has a second, so that a rare one is not crowded out."""
    turn = pl.int_range(pl.len())
    rows = rows.filter(turn.over("file", "reason") < EXAMPLES_OF_EACH)
    return rows.filter(turn.over("reason").rank("ordinal") <= EXAMPLES)


def _main_reason(rows: RowCounts) -> str:
    reasons = rows.rejected.most_common(1)
    return f" (mostly: {reasons[0][0]})" if reasons else ""


def _dataset_facts(summary: DataSummary) -> list[dict[str, Any]]:
    kept = summary.rows.kept
    numbers = [label for label in summary.unknown_labels if label.lstrip("-").replace(".", "").isdigit()]
    coded = sum(summary.labels[label] for label in numbers if "Benign" not in summary.labels)
    return [
        {
            "file": ", ".join(list(summary.files)[:3]),
            "empty": float(kept == 0),
            "lost": len(summary.lost_classes) if kept else 0,
            "lost_classes": counted(summary.lost_classes),
            "coded": coded / max(kept, 1),
            "reason": _main_reason(summary.rows),
        }
    ]


def _file_facts(summary: DataSummary, counts: pl.DataFrame) -> list[dict[str, Any]]:
    stored = dict(counts.select("file", "rows").rows())
    facts: list[dict[str, Any]] = []
    for file, found in summary.files.items():
        rows = found.rows
        facts += [{"file": file, "column": column, "absent": 1} for column in found.missing]
        facts.append(
            {
                "file": file,
                "rejected": rows.rejected.total() / max(rows.records, 1),
                "unaccounted": abs(stored.get(file, 0) - rows.kept),
                "reason": _main_reason(rows),
            }
        )
    return facts


def _column_facts(format: Format, counts: pl.DataFrame) -> list[dict[str, Any]]:
    facts = counts.with_columns(pl.col(COUNTS) / pl.col("rows")).to_dicts()
    for fact in facts:
        column = format[fact["column"]]
        fact["range"] = f"{column.low} to {'infinity' if column.high is None else column.high}"
        if column.sparse:
            fact["missing"] = fact["infinite"] = 0
        if not column.numeric and not column.examples:  # its values may well be numbers
            fact["misplaced"] = 0
    return facts


def _run_checks(format: Format, facts: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """For each check, the facts that break it."""
    import great_expectations as gx
    import pandas as pd

    expectations = [
        gx.expectations.ExpectColumnValuesToBeBetween(column=r.measure, max_value=r.limit) for r in CHECKS
    ]
    table = pd.DataFrame(facts, columns=[check.measure for check in CHECKS], dtype=float)
    results = run_expectations(gx.ExpectationSuite(format.name, expectations), table, "COMPLETE")
    # A check that crashed has no list of unexpected rows, and so cannot pass for a clean one.
    broken = {
        each.expectation_config.kwargs["column"]: each.result["unexpected_index_list"]
        for each in results
        if each.expectation_config
    }
    return [[facts[at] for at in broken[check.measure]] for check in CHECKS]
