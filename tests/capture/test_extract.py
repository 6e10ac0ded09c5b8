import gzip
import os
import select
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from capture.build import CLIENT, SECRET, SERVER, meter, pcap, pcapng, sizes, tcp, timed, traffic, udp
from nidsline.capture.meter import FlowMeter
from nidsline.cli import extract as command
from nidsline.errors import UserError
from nidsline.formats.base import TIME
from nidsline.formats.cic import FEATURES
from support import read

PACKETS = traffic(0)
NIDS = (sys.executable, "-m", "nidsline")


def extract(*arguments, **options):
    return CliRunner().invoke(command.app, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def capture(tmp_path):
    (tmp_path / "a.pcap").write_bytes(pcap(PACKETS))
    return tmp_path / "a.pcap"


def test_the_csv_reads_back_with_every_feature_and_start_time(capture, tmp_path):
    flows, counts = meter(pcap(PACKETS))
    assert extract(capture, "-o", tmp_path / "flows.csv").stderr == counts.summary() + "\n"
    records, table = read(tmp_path / "flows.csv")
    assert table.format.name == "cicflowmeter" and records["error"].is_null().all()
    features = records.select(column.name for column in FEATURES).to_numpy()
    np.testing.assert_allclose(features, flows[:, "Flow Duration":"Idle Min"].to_numpy(), rtol=1e-6)
    assert records[TIME].to_list() == flows["Timestamp"].to_list()
    assert SECRET not in (tmp_path / "flows.csv").read_bytes()


def test_a_folder_of_rotated_and_compressed_captures_is_one_stream(capture, tmp_path):
    files = {
        "x.pcap2.gz": gzip.compress(pcap(PACKETS[:100])),
        "x.pcap9.zst": pa.compress(pcapng(PACKETS[100:200]), "zstd", asbytes=True),
        "x.pcap10": pcap(PACKETS[200:]),
        "x.pcap11": b"",
        "notes.txt": b"Taken on Monday.",
    }
    (folder := tmp_path / "rotated").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    done = extract(folder)
    assert done.stdout == extract(capture).stdout and done.stderr.count("Passed over") == 2
    (folder / "x.pcap11").write_bytes(b"This was once a capture.")
    with pytest.raises(UserError, match="pcap11 is not a pcap"):
        extract(folder)


def test_only_extracted_flows_are_overwritten_and_only_by_a_whole_result(capture, tmp_path):
    (empty := tmp_path / "empty.pcap").write_bytes(pcap([]))
    (damaged := tmp_path / "damaged.pcap").write_bytes(pcap(PACKETS) + b"\x7f" * 16)
    output, labelled = tmp_path / "flows.csv", tmp_path / "labelled.csv"
    extract(empty, "-o", output)
    header = output.read_text()
    labelled.write_text(header.replace("\n", ",Label\n"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for target, cause in ((capture, "not overwritten"), (labelled, "not overwritten"), (output, "damaged")):
        with pytest.raises(UserError, match=cause):
            extract(capture, damaged, "-o", target)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    extract(capture, "-o", output)
    assert output.read_text().startswith(header) and len(output.read_text()) > len(header)


def test_a_pipe_gives_the_same_flows(capture):
    expected = extract(capture).stdout_bytes
    assert subprocess.check_output([*NIDS, "extract", "-"], input=pcap(PACKETS), timeout=60) == expected


def test_flows_end_and_time_out_on_a_quiet_link():
    reading, writing = os.pipe()
    packets = timed(udp(), 114.5, tcp(flags="S"), tcp(SERVER, CLIENT, "RA"), 4.6, udp(("10.0.0.9", 9)))
    with os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", buffering=0) as link:
        link.write(pcap(packets))
        meter = FlowMeter(10)
        frames = meter.read(stream, "-")
        assert [sizes(next(frames)), sizes(next(frames))] == [[(1, 1)], [(1, 0)]]
        link.close()
        assert list(frames) == []
    assert next(meter.finish())["Src IP"].to_list() == ["10.0.0.9"]


def test_a_live_command_writes_flows_at_once_and_stops_on_ctrl_c():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([*NIDS, "extract", "-"], bufsize=0, **pipes, **heed) as process:
        process.stdin.write(pcap(timed(udp(), 121, tcp())))
        for start in (b"Flow ID,", b"10.0.0.1-192.0.2.200-40000-80-17,"):
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline().startswith(start)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130 and process.stderr.read() == b"nids: Interrupted.\n"


def test_other_commands_do_not_load_numba():
    code = (
        "import sys, nidsline.capture, nidsline.cli as c; c.application(); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
