"""Whatever the damage, a file is refused with a `UserError`, or each of its lines is accounted for.

`NIDSLINE_FUZZ` is a number of files for each kind, or a time for the whole run, such as `600s`.
`NIDSLINE_FUZZ_SEED` chooses other files.
"""

import gzip
import io
import json
import os
import random
import time
import zipfile
from itertools import count, takewhile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sensors
from nidsline.data.clean import count_rows
from nidsline.data.summary import DataSummary
from nidsline.errors import UserError
from nidsline.features.ordering import LogWindows
from nidsline.reading.hints import Hints
from nidsline.reading.jsonarrays import SPREAD
from nidsline.reading.sources import find
from nidsline.reading.table import tables
from support import simulated

EFFORT, SEED = os.environ.get("NIDSLINE_FUZZ", "15"), os.environ.get("NIDSLINE_FUZZ_SEED", "0")
JUNK = [
    *(bytes([byte]) for byte in b",\"\n\r\x96; \0-e{}[]\t|#%'\\:.*^$"),
    *(b"", b"NaN", b"1e999", b"null", b"\n\n", b"\\ud800", b"\xef\xbb\xbf", b"\n@data\n", b"\n#fields\t"),
]
TEXTS: tuple[str, ...] = (
    "nsl-kdd",
    "cicids2018",
    "awid3",
    "own",
    "arff",
    "zeek",
    "zeek-json",
    "suricata",
    "own-json",
)
SENSORS = ("nfdump-short", "nfdump-lines", "nfdump-array", "vpc", "vpc-no-header", "nfstream", "netflow-v3")
TEXTS += (*SENSORS, "zeek-logs")
KINDS = (*TEXTS, "parquet", "own-parquet", "gzip", "zstd", "zip")


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("día.csv"), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def parquet(table):
    pq.write_table(table.to_arrow(), out := io.BytesIO(), compression="none", row_group_size=25)
    return out.getvalue()


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def connection(n):
    ends = {"ts": 1.7e9 + n, "uid": f"C{n}", "id.orig_h": "192.0.2.1", "id.orig_p": 1000 + n}
    sizes = "duration orig_bytes resp_bytes missed_bytes orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"
    words = {"proto": "tcp", "service": "dns", "conn_state": "SF", "history": "Dd"}
    return ends | dict.fromkeys(sizes.split(), n % 7) | words | {"label": ("Benign", "Malicious")[n % 2]}


def event(n):
    flow = dict.fromkeys("pkts_toserver pkts_toclient bytes_toserver bytes_toclient age".split(), n)
    flow |= {"state": "new", "reason": "timeout", "start": "2024-03-01T14:00:00.000000+0000"}
    return {"event_type": "flow" if n % 5 else "dns", "proto": "TCP", "flow": flow}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    found = {name: simulated(tmp_path_factory.mktemp(name), name, 60).read_bytes() for name in TEXTS[:3]}
    cic, conns = pl.read_csv(found["cicids2018"], infer_schema=False), [connection(n) for n in range(60)]
    zeek = pl.DataFrame(conns).write_csv(separator="\t")
    own = pl.DataFrame(
        {"size": n % 9 / 2, "kind": "ab"[n % 2], "seen": f"2024-03-01 14:00:{n:02}", "y": "xyz"[n % 3]}
        for n in range(60)
    )
    attributes = "".join(f"@attribute '{name}' real\n" for name in cic.columns)
    found |= {style: text.encode() for style, (_, text) in sensors.files(60).items()}
    logs = (
        sensors.zeek_log(conns),
        sensors.zeek_log([sensors.dns(0)], "dns"),
        sensors.zeek_log([sensors.zeek(0)]),
    )
    return found | {
        "zeek-logs": "".join(logs).encode(),
        "own": own.write_csv(quote_style="non_numeric").encode(),
        "arff": f"@relation flows\n{attributes}@data\n% rows\n{cic.write_csv(include_header=False)}".encode(),
        "zeek": f"#separator \\x09\n#path\tconn\n#fields\t{zeek}#close\t2024\n".encode(),
        "zeek-json": json_lines(conns),
        "suricata": json_lines(map(event, range(60))),
        "own-json": json_lines(own.to_dicts()),
        "parquet": parquet(pl.DataFrame(conns)),
        "own-parquet": parquet(own.with_columns(pl.col("seen").str.to_datetime())),
        "gzip": gzip.compress(found["nsl-kdd"], mtime=0),
        "zstd": pa.compress(found["nsl-kdd"], "zstd", asbytes=True),
        "zip": zipped(found["nsl-kdd"]),
    }


def damaged(content, draw, binary):
    """Most edits to a binary file keep its length, or its reader would seldom get past the first check."""
    for _ in range(draw.randint(1, 3 if binary else 8)):
        share = draw.random()
        at = int(len(content) * draw.choice([share, share**4, 1 - share**4]))  # headers and footers too
        start = draw.randrange(len(content) + 1)
        junk = draw.choice([*draw.choices(JUNK, k=3), draw.randbytes(1), content[start : start + 40]])
        length = len(junk) if binary and draw.random() < 0.9 else draw.choice([0, 1, draw.randint(2, 30)])
        content = content[:at] + junk + content[at + length :]
    return content[: draw.randrange(len(content) + 1)] if draw.random() < 0.05 else content


def unpacked(path, source):
    if source.member:
        return zipfile.ZipFile(path).read(source.member)
    if (content := path.read_bytes()).startswith(b"\x28\xb5\x2f\xfd"):
        return pa.CompressedInputStream(io.BytesIO(content), "zstd").read()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def check(path, hints):
    for table in tables(find(path), hints, []):
        lines, summary = [], DataSummary()
        count_rows(
            table, summary, *[lambda frame, lines=lines: lines.extend(frame["line"])] * 2, LogWindows()
        )
        rows = summary.rows
        assert len(set(lines)) == len(lines) == rows.kept + rows.rejected.total()
        counted, content = table.layout.skip + rows.total, unpacked(path, table.source)
        if content.startswith(b"PAR1"):
            assert counted == pq.read_metadata(path).num_rows
        elif SPREAD.match(content):  # a record has many lines
            assert rows.total <= content.count(b"{") + content.count(b"}") + 1
        else:
            there = len(content.removesuffix(b"\n").split(b"\n"))
            spanning = b'"' in content and not content.startswith(b"{")  # a quoted cell can span lines
            assert counted == there or (spanning and counted < there)
            assert max(lines, default=0) <= there


def rounds():
    if not EFFORT.endswith("s"):
        return range(int(EFFORT))
    end = time.monotonic() + float(EFFORT[:-1]) / len(KINDS)
    return takewhile(lambda _: time.monotonic() < end, count())


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_refused_or_every_line_is_accounted_for(originals, kind, tmp_path):
    path, hints = tmp_path / f"damaged.{kind}", Hints(label="y" if kind.startswith("own") else None)
    path.write_bytes(originals[kind])
    check(path, hints)
    outcomes = {"read": 0, "refused": 0}
    for number in rounds():
        path.write_bytes(damaged(originals[kind], random.Random(f"{SEED} {number}"), kind not in TEXTS))
        try:
            check(path, hints)
            outcomes["read"] += 1
        except UserError:
            outcomes["refused"] += 1
        except BaseException as error:
            error.add_note(f"File {number} of seed {SEED} is at {path}")
            raise
    print(kind, outcomes)
