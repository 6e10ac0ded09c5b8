"""A project's own Great Expectations suites, run on the rows themselves."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import polars as pl

from nidsline.data import parts
from nidsline.errors import UserError
from nidsline.files import read_json
from nidsline.formats.base import TIME
from nidsline.formats.common import port

EXAMPLES = 3


def run_expectations(suite: Any, table: Any, result_format: Literal["SUMMARY", "COMPLETE"]) -> list[Any]:
    """On a pandas table."""
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("rows").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
    return batch.validate(suite, result_format=result_format).results


def run_suite(path: Path, folder: Path) -> Iterator[tuple[str, float, str | None]]:
    """For each expectation: its description, the share of the rows that break it, and any failure."""
    import great_expectations as gx

    try:
        stored = read_json(path)
        suite = gx.ExpectationSuite(path.stem, stored["expectations"])
    except Exception as error:  # the library raises many kinds
        cause = " ".join(str(error).split())[:300]
        raise UserError(
            f"{path} is not a Great Expectations suite ({type(error).__name__}: {cause})."
        ) from None
    if len(suite.expectations) < len(set(map(str, stored["expectations"]))):
        raise UserError(f"{path} has an expectation that Great Expectations does not know. Check its type.")
    rows = _rows(folder, [expectation.configuration for expectation in suite.expectations])
    for result in run_expectations(suite, rows.to_pandas(), "SUMMARY"):
        given, found = result.expectation_config, result.result
        arguments = ", ".join(f"{name}={value}" for name, value in given.kwargs.items() if name != "batch_id")
        expects = given.description or f"{given.type}({arguments})"
        failure = None if result.success else f"{path.name}: {expects} fails: {_evidence(result, rows)}."
        yield expects, (found.get("unexpected_percent") or 0) / 100, failure


def _rows(folder: Path, expectations: list[Any]) -> pl.DataFrame:
    """Only the columns that the expectations name, if each is about single columns, so as to save memory."""
    narrow = all("column" in each.kwargs and not each.kwargs.get("row_condition") for each in expectations)
    wanted = {"file", "line", *(each.kwargs.get("column") for each in expectations)}

    def shown(frame: pl.DataFrame) -> pl.DataFrame:
        ports = (port(pl.col(name)).alias(name) for name in ("src_port", "dst_port") if name in frame)
        frame = frame.with_columns(*ports, timestamp=pl.col(TIME)).drop(TIME)
        return frame.select(name for name in frame.columns if name in wanted or not narrow)

    return pl.concat(map(shown, parts.read(folder)), how="diagonal")


def _evidence(result: Any, rows: pl.DataFrame) -> str:
    found, column = result.result, result.expectation_config.kwargs.get("column")
    if column and column not in rows:
        return f"there is no column '{column}'. Check its spelling"
    if places := found.get("partial_unexpected_index_list"):
        examples = zip(
            rows[places[:EXAMPLES]].iter_rows(named=True), found["partial_unexpected_list"], strict=False
        )
        listed = "; ".join(f"{row['file']}:{row['line']} has {value}" for row, value in examples)
        return f"{found['unexpected_count']:,} of {len(rows):,} rows break it, such as {listed}"
    if "observed_value" in found:
        return f"it found {found['observed_value']}"
    errors = [
        each["exception_message"]
        for each in (result.exception_info, *result.exception_info.values())
        if hasattr(each, "get") and each.get("exception_message")
    ]
    return errors[0] if errors else "it could not be run"
