"""Start times, in each way that sensors and spreadsheets write them."""

import json
import subprocess
from datetime import datetime

import polars as pl
import pytest

import logs
from nidsline.errors import UserError
from nidsline.formats.base import TIME
from support import read


def table(folder, times):
    rows = (f"{time},10.0.0.5,10.0.0.9,{at % 7}\n" for at, time in enumerate(times))
    (folder / "flows.csv").write_text("seen,src,dst_ip,size\n" + "".join(rows))
    return folder / "flows.csv"


def times(folder, texts, **hints):
    frame, _ = read(table(folder, texts), label_all="Benign", time="seen", **hints)
    return [time and time.isoformat(" ") for time in frame[TIME]]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-13 14:05:00",
        "2024/03/13 14:05",
        "2024-03-13T15:05:00.000+0100",
        "2024-03-13 14:05:00 UTC",
        "2024-03-13T14:05:00Z",
        "13/03/2024 02:05:00 PM",
        "3/13/24 2:05 pm",
        "13.03.2024 14:05",
        "1710338700",
        "1710338700000",
    ],
)
def test_each_spelling_gives_the_same_time(tmp_path, text):
    assert times(tmp_path, [text, "never", text]) == ["2024-03-13 14:05:00", None, "2024-03-13 14:05:00"]


@pytest.mark.parametrize(("last", "first"), [("03/13/2024", "2024-03-04"), ("13/04/2024", "2024-04-03")])
def test_the_order_of_day_and_month_is_decided_by_the_whole_file(tmp_path, last, first):
    assert times(tmp_path, ["03/04/2024 15:00"] * 60_000 + [f"{last} 15:00"])[0] == f"{first} 15:00:00"


def test_a_twelve_hour_time_without_pm_is_noticed_when_it_runs_backwards(tmp_path):
    texts = [
        "13/03/2024 11:59",
        "13/03/2024 12:59",
        "13/03/2024 01:00",
        "13/03/2024 08:00",
        "14/03/2024 08:00",
    ]
    assert [time[11:16] for time in times(tmp_path, texts)] == ["11:59", "12:59", "13:00", "20:00", "08:00"]


@pytest.mark.parametrize(
    ("text", "rule", "option", "hints"),
    [
        ("03/04/2024 14:10", "2024-03-04,2024-03-04", "--date-order", {"date_order": "month-first"}),
        (
            "2024-03-04 14:10",
            "2024-03-04 14:00+01:00,2024-03-04 14:20+01:00",
            "--timezone",
            {"timezone": "Europe/Prague"},
        ),
    ],
)
def test_a_label_that_depends_on_a_guess_waits_for_the_answer(tmp_path, text, rule, option, hints):
    path, rules = table(tmp_path, [text] * 3), tmp_path / "rules.csv"
    rules.write_text(f"label,start,end\nScan,{rule}\n")
    with pytest.raises(UserError, match=option):
        read(path, label_tables=[rules])
    assert read(path, label_tables=[rules], **hints)[0]["attack"].to_list() == ["Scan"] * 3
    rules.write_text("label,start\nScan,2020-01-01 00:00+01:00\n")  # which matches either way
    assert read(path, label_tables=[rules])[0]["attack"].to_list() == ["Scan"] * 3


@pytest.mark.slow
def test_a_temporal_split_that_depends_on_the_order_asks_for_it(empty, tmp_path):
    path = table(tmp_path, ["01/02/2024 15:00"] * 50 + ["02/01/2024 15:00"] * 50)
    assert "--date-order" in empty.nids("data", "add", "t", path, "--label-all", "Benign").stderr
    options = ("--dataset", "t", "--model", "novelty", "--protocol", "temporal")
    assert "day first or month first" in empty.nids("train", "x", *options, ok=False).stderr
    empty.nids("data", "add", "t", "--date-order", "month-first")
    empty.nids("train", "x", *options)
    assert set(pl.read_parquet(empty.root / "reports/predictions/x.parquet")["timestamp"]) == {
        datetime(2024, 2, 1, 15)
    }


def test_scores_have_iso_times_and_numeric_ports_and_count_unreadable_times(office_once, tmp_path):
    flows = logs.office(3)
    flows[2]["ts"] = "noon"
    done = office_once.nids("score", "odd", logs.write(tmp_path / "a.log", flows), "--to", "jsonl")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["timestamp"] for row in rows[1:]] == ["2024-03-01T10:46:41.000000Z", None]
    assert rows[0]["dst_port"] == 443 and "1 times cannot be read" in done.stderr


def test_a_pipe_reports_unreadable_records_as_they_come(office_once):
    with office_once.start("score", "odd", "-", "--alerts-only", stdin=subprocess.PIPE) as process:
        print(json.dumps(logs.office(1)[0]), "{cut", sep="\n", file=process.stdin, flush=True)
        assert process.stderr.readline().startswith("Unreadable: line 2")
