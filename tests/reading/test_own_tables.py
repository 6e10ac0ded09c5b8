"""What the columns of a user's own table are taken for."""

import json
import random

import polars as pl
import pytest

import logs
from nidsline.data.validate import validate
from nidsline.formats.base import TIME
from support import cleaned, read

ROWS = 3000
draw = random.Random(0)


def written(folder, **columns):
    base = {"pkts": [at % 9 for at in range(ROWS)], "label": ["normal", "worm"] * (ROWS // 2)}
    pl.DataFrame(columns | base).write_csv(folder / "flows.csv", separator=";")
    return folder / "flows.csv"


def late(*values, before=None):
    return [before] * (ROWS - 100) + list(values) * (100 // len(values))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("method", late("GET", "POST"), "category"),
        ("method", late("GET", "POST", before="0"), "category"),
        ("arp.target", late("10.0.0.1", before="0"), "identifier"),
        (
            "reply",
            [draw.choice([0, 1_700_000_000_000 + draw.randrange(10**8)]) for _ in range(ROWS)],
            "identifier",
        ),
        ("sent", [draw.randrange(10**9, 2 * 10**9) for _ in range(ROWS)], "number"),
        ("bytes", [draw.randrange(10**9, 10**9 + 10**6) for _ in range(ROWS)], "number"),
        ("size", [*range(1500), *range(1500)], "number"),
        ("counter", list(range(ROWS)), "identifier"),
        ("octets", ["1 200", "58\u202f432", "7"] * (ROWS // 3), "number"),
        ("is_attack", [0, 1] * (ROWS // 2), "identifier"),
        *(
            (name, [443, 80] * (ROWS // 2), "identifier")
            for name in ("dp", "Src Pt", "responp", "tcp.srcport")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_is_known_by_all_its_rows(tmp_path, name, values, kind):
    frame, table = read(written(tmp_path, **{name: values}), label="label")
    column = table.format[table.format.match(name)]
    assert {"feature": "number" if column.numeric else "category"}.get(column.role, column.role) == kind
    assert frame["error"].null_count() == ROWS


def test_an_unlabelled_table_gives_its_endpoints_and_time(tmp_path):
    rows = (f"2024-03-01 10:01,2024-03-01 10:00,10.0.0.5,10.0.0.9,443,{at}\n" for at in range(9))
    (tmp_path / "a.csv").write_text(
        "End,Begin,Client IP,Server IP,Server Port,Size\n" + "".join(rows) + "Total,,,,,36\n"
    )
    frame, table = read(tmp_path / "a.csv")
    assert frame.select("src_ip", "dst_ip", "dst_port", pl.col(TIME).dt.minute()).unique().rows() == [
        ("10.0.0.5", "10.0.0.9", "443", 0)
    ]
    assert (len(frame), table.format.names("feature")) == (9, ["size"])


def test_a_class_that_loses_every_row_stops_training(tmp_path):
    rows = (
        f"{'many' if at % 50 == 0 else at % 9},{'worm' if at % 50 == 0 else 'normal'}\n" for at in range(500)
    )
    (tmp_path / "a.csv").write_text("pkts,label\n" + "".join(rows))
    summary = cleaned(tmp_path / "a.csv", tmp_path / "clean", label="label")
    assert "every row of worm 10 was rejected" in validate(tmp_path / "clean", summary)["failures"][0]


def test_a_coarser_label_under_any_name_stops_the_addition(empty, tmp_path):
    rows = (f"{at % 7},{int(at % 3 == 2)},{('Benign', 'Ambient', 'Probe')[at % 3]}\n" for at in range(300))
    (tmp_path / "a.csv").write_text("pkts,y,kind\n" + "".join(rows))
    assert (
        "'y' gives the label away"
        in empty.nids("data", "add", "t", tmp_path / "a.csv", "--label", "kind", ok=False).stderr
    )


@pytest.mark.slow
def test_a_projects_own_suite_stops_the_pipeline_and_a_batch_with_examples(office, tmp_path):
    def expect(most):
        rule = {
            "type": "expect_column_values_to_be_between",
            "kwargs": {"column": "duration", "max_value": most},
        }
        (office.root / "expectations/office.json").write_text(
            json.dumps({"name": "office", "expectations": [rule]})
        )

    expect(0.5)
    line, flow = next((at, each) for at, each in enumerate(logs.office(6000), 1) if each["duration"] > 0.5)
    assert f"conn.log:{line} has {flow['duration']:.3f}"[:-1] in office.dvc("repro", ok=False).stderr
    expect(30)
    office.dvc("repro")
    assert "max_value=30" in (office.root / "reports/pages/datasets/office.html").read_text()
    logs.write(tmp_path / "inbox/slow.log", logs.with_slow_attack(seed=1))
    said = office.nids("retrain", "odd", "--inbox", tmp_path / "inbox", "--label-all", "Benign").stderr
    assert "Skipped slow.log" in said and "200 of 1,000 rows break it, such as slow.log:1 has 60." in said
