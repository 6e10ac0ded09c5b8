"""A file as people really save it reads as the clean one does, or is refused with the cause."""

import csv
import gzip
import io
import random
import zipfile

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import sensors
from nidsline import formats
from nidsline.data.catalog import CATALOG
from nidsline.errors import UserError
from nidsline.reading import blocks
from support import read, simulated


def written(rows, **dialect):
    csv.writer(out := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue().encode()


def commas(rows):
    return [[c.replace(".", ",") if c.replace(".", "", 1).isdigit() else c for c in row] for row in rows]


def shuffled(rows):
    order = random.Random(0).sample(range(len(rows[0])), len(rows[0]))
    return [[row[at] for at in order] for row in rows]


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("day/flows.csv", content)
        archive.writestr("README.md", "# About")
        archive.writestr("day/.~lock.flows.csv#", "x")
    return out.getvalue()


ANY_FILE = {
    "bom": lambda rows: b"\xef\xbb\xbf" + written(rows),
    "crlf": lambda rows: written(rows, lineterminator="\r\n"),
    "doubled cr": lambda rows: written(rows, lineterminator="\r\r\n"),
    "no last newline": lambda rows: written(rows)[:-1],
    "tabs": lambda rows: written(rows, delimiter="\t"),
    "semicolons": lambda rows: written(commas(rows), delimiter=";"),
    "quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL),
    "quoted decimal commas": lambda rows: written(commas(rows)),
    "upper case": lambda rows: written(rows).upper(),
    "padded": lambda rows: written([[f" {cell} " for cell in row] for row in rows]),
    "blank rows": lambda rows: written(r for row in rows for r in (row, [], [""] * len(row))),
    "title": lambda rows: written([["Traffic, March"], ["Exported by", "ops"], [], *rows]),
    "trailing separator": lambda rows: written([[*row, ""] for row in rows]),
    "gzip": lambda rows: gzip.compress(written(rows)),
    "zstd": lambda rows: pa.compress(written(rows), "zstd", asbytes=True),
    "zip": lambda rows: zipped(written(rows)),
}
WITH_HEADER = {
    "reordered": lambda rows: written(shuffled(rows)),
    "extra columns": lambda rows: written(
        [[at or "", *row, 'a, "b"\nc' if at else "note"] for at, row in enumerate(rows)]
    ),
    "repeated header": lambda rows: written([*rows[:50], rows[0], *rows[50:], rows[0]]),
    "header removed": lambda rows: written(rows[1:]),
}
CASES = [
    (dataset, name)
    for dataset in ("nsl-kdd", "unsw-nb15", "cicids2017", "ctu-13")
    for name in ANY_FILE | (WITH_HEADER if CATALOG[dataset].simulation.header else {})
]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return {name: simulated(tmp_path_factory.mktemp(name), name, 150) for name in dict(CASES)}


def cells(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig", "replace"))))


def content(path):
    frame, table = read(path)
    return frame.select(*table.format.names("feature"), "attack", "family", "error")


@pytest.mark.parametrize(("dataset", "variant"), CASES)
def test_a_resaved_file_reads_the_same(originals, tmp_path, dataset, variant):
    copy = tmp_path / ("copy.zip" if variant == "zip" else "copy")
    copy.write_bytes((ANY_FILE | WITH_HEADER)[variant](cells(originals[dataset])))
    assert_frame_equal(content(copy), content(originals[dataset]), check_exact=True)


SENSORS = {
    style: sensors.files(60)[style][1]
    for style in ("nfdump-short", "nfdump-long", "vpc", "nfstream", "netflow-v1", "netflow-v3")
}


@pytest.mark.parametrize("style", SENSORS)
def test_a_sensors_resaved_file_reads_the_same_or_is_refused_with_the_cause(tmp_path, style):
    (original := tmp_path / "original").write_text(SENSORS[style])
    rows = list(csv.reader(io.StringIO(SENSORS[style]), delimiter=" " if style == "vpc" else ","))
    records, expected, refused = [row for row in rows if len(row) == len(rows[0])], content(original), {}
    for variant, save in (ANY_FILE | WITH_HEADER).items():
        copy = tmp_path / ("copy.zip" if variant == "zip" else "copy")
        copy.write_bytes(save(rows if variant in ANY_FILE else records))
        try:
            assert content(copy).equals(expected), variant
        except UserError as error:
            refused[variant] = str(error)
    assert refused.keys() <= {"header removed", "semicolons", "quoted decimal commas"}
    assert all("Restore the header" in why or "thousands separator" in why for why in refused.values())


@pytest.mark.parametrize("style", SENSORS)
def test_a_row_of_totals_is_no_record(tmp_path, style):
    header, *rows = csv.reader(io.StringIO(SENSORS[style]), delimiter=" " if style == "vpc" else ",")
    total = ["Total", *("999" if cell.isdigit() else "" for cell in rows[0][1:])]
    (tmp_path / "a.csv").write_bytes(written([header, *rows[:60], total]))
    frame, table = read(tmp_path / "a.csv")
    assert (len(frame), table.reader.excluded["total"]) == (60, 1)


def test_a_record_whose_duration_needs_an_unreadable_time_is_rejected(tmp_path):
    records = [sensors.nfdump_json(0), sensors.nfdump_json(1) | {"last": "11 March, 10:00"}]
    (tmp_path / "a.json").write_text(sensors.json_lines(records))
    errors = read(tmp_path / "a.json")[0]["error"].to_list()
    assert errors[0] is None and errors[1].startswith("duration cannot be worked out from")


@pytest.mark.parametrize("style", ["nfdump-array", "nfdump-lines", "vpc", "vpc-no-header"])
@pytest.mark.parametrize("ending", ["\r\n", "\n\n", " \n"])
def test_other_line_ends_and_a_byte_order_mark_change_nothing(tmp_path, style, ending):
    (tmp_path / "original").write_text(text := sensors.files(3)[style][1])
    (tmp_path / "copy").write_text(text.replace("\n", ending), "utf-8-sig")
    assert_frame_equal(content(tmp_path / "copy"), content(tmp_path / "original"))


def test_parquet_and_arff_read_the_same(originals, tmp_path):
    names, rows = formats.named("nsl-kdd").layouts["arff"], [row[:-1] for row in cells(originals["nsl-kdd"])]
    attributes = "".join(f"@attribute '{name}' real\n" for name in names)
    (tmp_path / "a.arff").write_bytes(
        f"% note\n@relation x\n{attributes}@data\n% note\n".encode() + written(rows)
    )
    pl.read_csv(written([names, *rows])).write_parquet(tmp_path / "a.parquet")
    for name in ("a.arff", "a.parquet"):
        assert_frame_equal(content(tmp_path / name), content(originals["nsl-kdd"]), check_exact=True)


def test_lines_stay_right_across_blocks_and_flaws(originals, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 3000)
    monkeypatch.setattr(blocks, "BLOCK", 2000)
    header, *rows = cells(originals["ctu-13"])
    text, expected = written([[*header, "note"]]), []
    for at, row in enumerate(rows):
        line, row[1] = text.count(b"\n") + 1, str(at)
        short = at % 17 == 5
        text += written([row[:4] if short else [*row, "two\nlines" if at % 7 == 0 else "x"]])
        text += b"\n" if at % 11 == 0 else b""
        expected.append((line, None if short else at))
    (tmp_path / "a.csv").write_bytes(text)
    assert read(tmp_path / "a.csv")[0].select("line", "dur").rows() == expected


def test_a_stray_quote_costs_one_line(originals, tmp_path):
    lines = originals["ctu-13"].read_text().splitlines(keepends=True)
    lines[3] = lines[3].replace(",", ',"', 1)
    (tmp_path / "a.csv").write_text("".join(lines))
    frame, _ = read(tmp_path / "a.csv")
    assert len(frame) == 150
    assert frame.drop_nulls("error")["line"].to_list() == [4]


@pytest.mark.parametrize(
    ("cut", "reason"), [(4, "the label is cut short"), (60, "too few fields, expected 79")]
)
def test_a_last_line_cut_short_is_rejected(originals, tmp_path, cut, reason):
    header, *rows = cells(originals["cicids2017"])
    (tmp_path / "a.csv").write_bytes(written([header, *rows, [*rows[0][:-1], "BENIGN"]])[:-cut])
    assert read(tmp_path / "a.csv")[0].drop_nulls("error").select("line", "error").rows() == [(152, reason)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: b"", "is empty"),
        (lambda rows: bytes(range(256)) * 9, "is binary"),
        (lambda rows: written(rows).decode().encode("utf-16"), "UTF-16"),
        (lambda rows: b"name,age\nAda,36\n", "not in a known format"),
        (lambda rows: gzip.compress(written(rows))[:-200], "damaged or cut short"),
        (lambda rows: b"PAR1 and nothing more", "cannot be read as a Parquet"),
        (
            lambda rows: written([rows[0], *([r[0], "1,234", *r[2:]] for r in rows[1:])]),
            "thousands separator",
        ),
        (
            lambda rows: written([[*r, "Dur" if at == 0 else "0.5"] for at, r in enumerate(rows)]),
            "both stand for 'dur'",
        ),
        (
            lambda rows: written([rows[0], *([r[0], "1.234", *r[2:]] for r in rows[1:])], delimiter=";"),
            "thousands separator",
        ),
        (lambda rows: written([*rows, *(r[2:] for r in rows)]), "line 152 starts a table with other columns"),
        (lambda rows: written([["x"] * 2001] * 3), "limit is 2,000"),
        (lambda rows: written(rows) + b"x" * (9 << 20), "line of over 4 MB"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(originals, tmp_path, change, cause):
    (tmp_path / "a.csv").write_bytes(change(cells(originals["ctu-13"])))
    with pytest.raises(UserError, match=f"a.csv.*{cause}"):
        read(tmp_path / "a.csv")
