import gzip
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from capture.build import meter

WITH_REFERENCE = "alexa goldeneye hue skype slowloris ssh-brute".split()
OTHERS = "fragments ipv6 linux-cooked loopback securedns vlan".split()
KEY = ("Flow ID", "Src IP", "Src Port", "Dst IP", "Dst Port", "Protocol", "Timestamp")


def content(real_data, name):
    return gzip.decompress(next((real_data / "captures").glob(f"{name}.pcap*.gz")).read_bytes())


@pytest.mark.parametrize("name", WITH_REFERENCE)
def test_flows_equal_the_java_meters(real_data, name):
    compared = pl.col("Protocol").is_in([6, 17]) & ~pl.col("Src IP").str.contains(":")
    ours = meter(content(real_data, name), max_open_flows=10_000)[0].drop("file", "line")
    theirs = pl.read_csv(
        real_data / f"captures/reference/{name}.csv.gz", infer_schema_length=None, try_parse_dates=True
    )
    ours, theirs = (each.filter(compared).select(ours.columns).sort(KEY) for each in (ours, theirs))
    assert len(ours) and ours.select(KEY).rows() == theirs.select(KEY).rows()
    np.testing.assert_allclose(ours.drop(KEY).to_numpy(), theirs.drop(KEY).to_numpy(), rtol=1e-9, atol=1e-9)


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
@pytest.mark.parametrize("name", WITH_REFERENCE + OTHERS)
def test_packet_counts_equal_tsharks(real_data, name):
    capture = content(real_data, name)
    command = "tshark -n -r - -T fields -e frame.protocols".split()
    frames = subprocess.check_output(command, input=capture, text=False).decode().splitlines()
    counts = meter(capture)[1]
    assert counts.packets == len(frames)
    assert counts.metered == sum(bool({"ip", "ipv6"} & set(frame.split(":"))) for frame in frames)
