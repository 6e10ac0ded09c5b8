"""Input at each documented limit is read, and input past it is refused with the cause."""

import gzip
import io
import json
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

import nidsline
from nidsline.data.clean import survey
from nidsline.data.profile import MAX_VALUES
from nidsline.errors import UserError
from nidsline.features.encoder import MAX_CATEGORIES, MAX_WIDTH, Encoder
from nidsline.reading.blocks import MAX_LINE
from nidsline.reading.hints import Hints
from nidsline.reading.labels import MAX_LABELS
from nidsline.reading.layout import MAX_COLUMNS
from nidsline.reading.sources import find
from nidsline.server.app import create_app
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import MAX_CLASSES, split
from release.stopping import nids
from support import cleaned, read, simulated

DOCS = Path(__file__).parents[2] / "docs"


def test_the_docs_state_each_limit():
    text = (DOCS / "datasets.md").read_text()
    for limit in (MAX_COLUMNS, MAX_LABELS, MAX_CLASSES, MAX_VALUES, MAX_WIDTH):
        assert f"| {limit:,} |" in text
    assert f"| {MAX_LINE >> 20} MB |" in text


def arff(table, path):
    attributes = "".join(f"@attribute {name} real\n" for name in table.columns)
    path.write_text(f"@relation wide\n{attributes}@data\n{table.write_csv(include_header=False)}")


@pytest.mark.parametrize(
    "write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson, pl.DataFrame.write_parquet, arff]
)
def test_columns(write, tmp_path):
    table = pl.DataFrame({"y": ["benign", "bad"]} | {f"f{n}": [n, 1] for n in range(MAX_COLUMNS)})
    write(table[:, :-1], tmp_path / "a")
    assert len(read(tmp_path / "a", label="y")[0]) == 2
    write(table, tmp_path / "a")
    with pytest.raises(UserError, match="2,001 columns; the limit is 2,000"):
        read(tmp_path / "a", label="y")


@pytest.mark.parametrize("before", [b"", b"1,a\n" * 1000, b'1,"a\n' + b"\n" * 50], ids=len)
def test_line_length(before, tmp_path):
    (path := tmp_path / "a").write_bytes(b"x,y\n1,a\n" + before + b"1" * MAX_LINE + b"\n")
    assert read(path, label="y")[0]["error"][-1].startswith("too few fields")
    path.write_bytes(b"x,y\n1,a\n" + before + b"1" * (MAX_LINE + 1) + b"\n")
    with pytest.raises(UserError, match="a line of over 4 MB"):
        read(path, label="y")


@pytest.mark.parametrize("start", [b"", b'{"y": "', b'x,y\n1,"a\n' + b"1,a\n" * 262_141], ids=len)
def test_an_endless_line_is_never_held_whole(start, tmp_path):
    (path := tmp_path / "a").write_bytes(gzip.compress(start) + gzip.compress(b"1" * (1 << 20)) * 1000)
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="a line of over 4 MB"):
            read(path, label="y")
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


def test_keys_under_a_huge_one_are_not_spelled_out(tmp_path):
    record = {"x": 1, "y": "bad", "k" * 100_000: dict.fromkeys(range(MAX_COLUMNS))}
    (tmp_path / "a").write_text(json.dumps(record))
    assert len(read(tmp_path / "a", label="y")[1].layout.header) == 3


def labelled(path, classes):
    path.write_text("x,y\n" + "".join(f"{n % 7},{f'c{n}' if n else 'benign'}\n" for n in range(classes)) * 5)
    return path


def test_labels_and_classes(tmp_path):
    def classes(count):
        folder = tmp_path / str(count)
        summary = cleaned(labelled(tmp_path / "a", count), folder / "clean", label="y")
        return split(folder / "clean", summary, Splitting(protocol="random"), folder).classes["train"]

    assert len(classes(MAX_CLASSES)) == MAX_CLASSES
    with pytest.raises(UserError, match="201 classes, and the limit is 200"):
        classes(MAX_CLASSES + 1)
    with pytest.raises(UserError, match="over 1,000 different values"):
        classes(MAX_LABELS + 2)


@pytest.mark.slow
def test_the_values_of_a_category(every_stage, tmp_path):
    values = ["common"] * MAX_VALUES + [f"v{n}" for n in range(MAX_VALUES)]
    table = pl.DataFrame({"User Agent": values}).with_columns(x=pl.int_range(pl.len()) % 7, y=pl.lit("bad"))
    table.write_csv(path := tmp_path / "a.csv")
    refusal = (
        "over 100,000 different values, too many for a category. Add the data with --ignore 'User Agent'"
    )
    assert refusal in nids(every_stage.root, "data", "add", "mine", path, "--label", "y").said

    params = (every_stage.root / "params.yaml").read_text()
    for options, refused in (("", True), (", keep: [User Agent]", False)):
        entry = f"datasets:\n  mine: {{source: ../a.csv, label: y{options}}}"
        (every_stage.root / "params.yaml").write_text(params.replace("datasets:", entry))
        assert nids(every_stage.root, "stage", "clean", "mine").status == 0
        ended = nids(every_stage.root, "stage", "validate", "mine")
        assert (ended.status, refusal in ended.said) == (refused, refused)


def test_encoded_width():
    values = [str(n) for n in range(MAX_CATEGORIES + 1)]
    train = pl.LazyFrame({f"c{n}": values for n in range(MAX_WIDTH // MAX_CATEGORIES + 1)})
    names = train.collect_schema().names()
    assert len(Encoder.fit(train, names[:-1], "log").outputs) == MAX_WIDTH
    with pytest.raises(UserError, match=r"10,200 columns, and the limit is 10,000\. .*--ignore"):
        Encoder.fit(train, names, "log")


def test_an_upload_is_limited_however_it_is_packed(every_stage_once, tmp_path):
    model = nidsline.load(every_stage_once.root / "models/trees")
    client, rows = (
        TestClient(create_app(lambda: model, 1, hosts=("testserver",))),
        simulated(tmp_path).read_bytes(),
    )
    with zipfile.ZipFile(many := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.csv", rows + b" " * (7 << 20))
    pl.DataFrame({"x": [c * (7 << 20) for c in "abc"]}).write_parquet(swollen := io.BytesIO())
    for name, content, cause in (
        ("a", bytes(1 << 20), "limit is 1 MB"),
        ("a.zip", many.getvalue(), "a.zip unpacks to over 20 MB"),
        ("a", swollen.getvalue(), "unpacks to over 20 MB"),
        ("a", gzip.compress(b"PAR1" + bytes(21 << 20), 1), "unpacks to over 20 MB"),
    ):
        assert cause in client.post("/score", files={"file": (name, content)}).json()["detail"]


def test_text_is_limited_as_it_unpacks(tmp_path):
    (path := tmp_path / "a").write_bytes(gzip.compress(simulated(tmp_path).read_bytes() * 20, 1))
    with pytest.raises(UserError, match="over 1 MB"):
        survey([replace(*find(path), limit=1 << 20)], Hints())
