"""Logs as they lie on disk or come down a pipe: rotated, mixed, flawed, or with nothing in them."""

import bz2
import gzip
import json
import lzma
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sensors
from nidsline import formats
from nidsline.data.clean import survey
from nidsline.errors import UserError
from nidsline.reading import blocks
from nidsline.reading.bundles import bundled
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import tables
from sensors import delimited, dns, json_array, json_lines, zeek, zeek_log
from support import fitted, read

WRITERS = {"text": zeek_log, "json": lambda records, path="conn": json_lines(records)}
PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


def save(folder, files):
    for name, text in files.items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(PACKERS.get(path.suffix, bytes)(text.encode()))
    return folder


def parsed(folder, text, **hints):
    return read(save(folder, {"traffic": text}) / "traffic", **hints)


@contextmanager
def pipe():
    """A function that writes to an open pipe, and returns the next frame without closing it."""
    reading, writing = os.pipe()
    frames = (frame for table in tables(find(Path(f"/dev/fd/{reading}")), Hints(), []) for frame in table)

    def send(text):
        os.write(writing, text.encode())
        return pool.submit(next, frames).result(10)

    with ThreadPoolExecutor(1) as pool:
        try:
            yield send
        finally:
            os.close(writing)
    frames.close()
    os.close(reading)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_an_archive_gives_its_conn_logs_in_order_and_names_the_rest(tmp_path, write):
    conns = ["2024-03-10/conn.23:00:00-00:00:00.log.gz", "2024-03-11/conn.00:00:00-01:00:00.log.bz2"]
    conns += ["2024-03-11/conn.01:00:00-02:00:00.log.xz", "current/conn.log.10.gz", "current/conn.log.1"]
    conns += ["current/conn.log"]
    others = {
        "2024-03-11/capture_loss.00:00:00-01:00:00.log.gz": write([{"ts": 1, "gaps": 0}], "capture_loss"),
        "2024-03-11/conn-summary.00:00:00-01:00:00.log.gz": "\n>== Total ===\n",
        "2024-03-11/conn.02:00:00-03:00:00.log.gz": "",
        "2024-03-11/dns.00:00:00-01:00:00.log.gz": write([dns(0)], "dns"),
        "2024-03-11/open_conn.00:00:00-01:00:00.log.gz": write([zeek(0)], "open_conn"),
        "2024-03-11/stderr.00:00:00-01:00:00.log.gz": "listening on eth0\n",
        "current/dns.log": write([dns(0)], "dns"),
    }
    save(tmp_path, others | {name: write([zeek(n)]) for n, name in enumerate(conns)})
    found = survey(find(tmp_path, ""), Hints(label_all="Benign"))
    assert (list(found.files), found.passed_over, found.rows.kept) == (conns, list(others), 6)


def test_a_conn_log_that_cannot_be_read_stops_the_command(tmp_path):
    save(tmp_path, {"conn.00:00:00-01:00:00.log.gz": zeek_log([zeek(0)]), "conn.log": "no\theader\n"})
    with pytest.raises(UserError, match=r"conn\.log is not in a known format"):
        read(tmp_path)


LOGS = [
    zeek_log([zeek(0)]),
    zeek_log([zeek(1) | {"ip_proto": 6}]),
    zeek_log([dns(9)], "dns")
    + zeek_log([zeek(9)], "open_conn")
    + zeek_log([dict(reversed(zeek(2).items()))]),
    zeek_log([zeek(3) | {"label": "Malicious"}]),
]


def test_a_header_that_changes_inside_a_file_is_followed(tmp_path):
    frame, table = parsed(tmp_path, "".join(LOGS), label_all="Benign")
    assert frame.select("line", "orig_ip_bytes").rows() == [(5, 220), (11, 221), (29, 222), (35, 223)]
    assert frame["attack"].to_list() == ["Benign"] * 3 + ["Malicious"]
    assert table.reader.excluded["not a connection"] == 2


def test_a_header_that_changes_in_a_pipe_is_followed():
    with pipe() as send:
        assert [send(log)["orig_ip_bytes"].item() for log in LOGS] == [220, 221, 222, 223]


def test_a_later_header_that_lacks_a_feature_stops_the_command(tmp_path):
    fewer = {key: value for key, value in zeek(1).items() if key != "history"}
    with pytest.raises(UserError, match=r"line 10 .* lacks history"):
        parsed(tmp_path, LOGS[0] + zeek_log([fewer]))


@pytest.mark.parametrize("tagged", [False, True])
def test_zeeks_other_entries_in_one_json_log_are_excluded(tmp_path, tagged):
    entries = [*[("dns", dns(0))] * 1001, ("conn", zeek(1)), *[("open_conn", zeek(2))] * tagged]
    frame, table = parsed(tmp_path, json_lines(({"_path": p} if tagged else {}) | e for p, e in entries))
    assert frame.select("line", "orig_ip_bytes").rows() == [(1002, 221)]
    assert +table.reader.excluded == {"not a connection": 1001 + tagged}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (zeek_log([dns(0)], "dns"), "Zeek's dns log"),
        (json_lines([dns(0)]), "not a connection 1"),
        (LOGS[0].partition(str(sensors.START))[0], "a header and nothing more"),
        (zeek_log([zeek(0) | {"duration": "long"}]), "duration is not a number 1"),
        (sensors.files(1)["nfdump-long"][1].partition("\n")[0] + "\nNo matching flows\n", "summary 1"),
    ],
)
def test_no_record_at_all_is_an_error_even_if_only_headers_are_asked_for(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"No record could be read.*{cause}"):
        parsed(tmp_path, text)
    with pytest.raises(UserError, match=cause):
        list(tables(find(tmp_path / "traffic"), Hints(), []))
    save(tmp_path, {"z": LOGS[0]})
    assert read(tmp_path / "traffic", tmp_path / "z")[0]["error"].null_count() == 1


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_quote_does_not_hold_up_a_pipe(write):
    with pipe() as send:
        assert len(send(write([zeek(0) | {"note": 'a " b'}]))) == 1


@pytest.mark.parametrize("text", [LOGS[0].splitlines()[4], sensors.files(1)["vpc-custom"][1].splitlines()[1]])
def test_a_pipe_without_a_header_is_refused_at_once(text):
    with pipe() as send, pytest.raises(UserError, match=r"tail -n \+1"):
        send(f"{text}\n")


def test_flaws_cost_only_their_own_lines(tmp_path):
    lines = zeek_log(map(zeek, range(60))).splitlines()
    lines[10], lines[20], lines[30] = lines[10][:40], lines[20] + "\t1", ""
    lines[40], lines[50] = lines[40].replace("\t2.0", "\tlong"), lines[50].replace("\ttcp", '\t"tcp')
    frame, _ = parsed(tmp_path, "\n".join(lines))
    assert frame.drop_nulls("error")["line"].to_list() == [11, 21, 41, 51]
    rest = frame.filter(pl.col("error").is_null())
    assert (len(rest), set(rest["orig_ip_bytes"] - rest["line"])) == (55, {215})


@pytest.mark.parametrize(
    "flaw",
    ['{"ts": 1', "{oops}", "[1]", '{"ts": 1}{"ts": 2}', '{"a":' + "[" * 99_999 + "]" * 99_999 + "}"],
    ids=range(5),
)
def test_a_line_that_is_no_json_object_costs_only_itself(tmp_path, flaw):
    frame, _ = parsed(tmp_path, f"{json_lines([zeek(0)])}{flaw}\n\n{json_lines([zeek(1)])}")
    assert frame.select("line", "orig_ip_bytes").rows() == [(1, 220), (2, None), (4, 221)]
    assert frame["error"][1] == "not a JSON object"


def test_the_deepest_json_that_is_parsed_in_bulk(tmp_path):
    deep = json.dumps(zeek(1))[:-1] + ', "service": ' + "[" * 1800 + "]" * 1800 + "}\n"
    assert len(parsed(tmp_path, json_lines([zeek(0)]) + deep)[0]) == 2


@pytest.mark.parametrize(("old", "new"), [("\n},", "\n,"), ("\n{", "\n"), (': "FLOW"', ': "FLOW')])
def test_damage_in_an_array_costs_one_record_across_blocks(tmp_path, monkeypatch, old, new):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 700)
    monkeypatch.setattr(blocks, "BLOCK", 300)
    text = json_array(map(sensors.nfdump_json, range(9)))
    frame, _ = parsed(tmp_path, text[:900] + text[900:-30].replace(old, new, 1))
    rest = frame.filter(pl.col("error").is_null())
    assert (len(frame), len(rest), set(rest["line"] - 13 * (rest["bytes"] - 220))) == (9, 7, {2})


def test_a_format_may_pad_short_rows(tmp_path, monkeypatch):
    monkeypatch.setitem(formats.FORMATS, "zeek", replace(formats.named("zeek"), pads_short_rows=True))
    frame, _ = parsed(tmp_path, delimited([zeek(0), zeek(1)]).removesuffix(",2,280\n") + "\n")
    assert frame.select("orig_ip_bytes", "resp_pkts", "error").rows() == [(220, 2, None), (221, None, None)]


def test_a_wide_table_with_a_flaw(tmp_path):
    text = delimited({f"x{at}": at + n % 2 for at in range(1999)} | {"y": "a"} for n in range(3))
    assert parsed(tmp_path, f"{text}1,2\n", label="y")[0]["error"].count() == 1


@pytest.mark.parametrize("write", [*WRITERS.values(), lambda records, path="conn": delimited(records)])
def test_small_files_read_the_same_in_bundles(tmp_path, write):
    files = {
        f"conn.{n}.log": write([zeek(n), zeek(n) | {"duration": "long" if n == 1 else 1}]) for n in range(7)
    }
    files |= {"conn.3.log": files["conn.3.log"].rstrip(), "open_conn.log": write([zeek(9)], "open_conn")}
    sources, hints = find(save(tmp_path, files)), Hints()
    bundles = list(bundled(sources, hints))
    assert [len(source.parts) for source in bundles] == [3, 0, 3, 0]
    frames = [
        pl.concat(frame for table in tables(each, hints, []) for frame in table)
        for each in (bundles, sources)
    ]
    assert_frame_equal(*frames)


def test_a_model_scores_small_files_as_it_scores_each_and_refuses_no_records(tmp_path):
    labelled = (zeek(n) | {"label": "Benign" if n < 100 else "Malicious"} for n in range(200))
    save(tmp_path, {"raw/conn.log": zeek_log(labelled), "empty.log": zeek_log([dns(0)], "dns")})
    model = fitted(tmp_path, model="naive-bayes")
    save(tmp_path, {f"small/conn.{n}.log": zeek_log([zeek(n), zeek(199 - n)]) for n in range(3)})
    alone = pl.concat(map(model.score, sorted((tmp_path / "small").iterdir())))
    assert_frame_equal(model.score(tmp_path / "small"), alone)
    with pytest.raises(UserError, match="No record could be read"):
        model.score(tmp_path / "empty.log")
