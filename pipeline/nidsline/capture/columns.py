"""A flow's running sums as the columns of the corrected CICFlowMeter, under its names and in its order."""

import socket

import numpy as np
import polars as pl

from nidsline.capture.packets import SECOND

type Columns = dict[str, np.ndarray]

FLAGS = {"FIN": 0, "SYN": 1, "RST": 2, "PSH": 3, "ACK": 4, "URG": 5, "CWR": 7, "ECE": 6}  # their bits
OCTETS = pl.Series(range(256)).cast(pl.String)


def flow_frame(flows: np.ndarray, files: list[str]) -> pl.DataFrame:
    """Counts, sizes and times in microseconds are Int64. Means, deviations and rates are Float64."""
    key = flows["key"]
    identifiers = {
        "file": pl.Series(files, dtype=pl.String).gather(flows["file"].astype(np.uint32)),
        "line": flows["line"].copy(),
        "Src IP": _addresses(key["source"], key["version"]),
        "Src Port": key["source"]["port"].astype(np.int64),
        "Dst IP": _addresses(key["destination"], key["version"]),
        "Dst Port": key["destination"]["port"].astype(np.int64),
        "Protocol": key["protocol"].astype(np.int64),
        "Timestamp": flows["start"].astype("datetime64[us]"),
    }
    features = {
        name: values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
        for name, values in _features(flows).items()
    }
    frame = pl.DataFrame(identifiers | features)
    flow_id = pl.concat_str("Src IP", "Dst IP", "Src Port", "Dst Port", "Protocol", separator="-")
    return frame.insert_column(2, flow_id.alias("Flow ID"))


def _addresses(endpoints: np.ndarray, versions: np.ndarray) -> pl.Series:
    octets = endpoints["low"].astype(">u4").view(np.uint8).reshape(-1, 4)
    text = pl.select(pl.concat_str([OCTETS.gather(column) for column in octets.T], separator=".")).to_series()
    if len(rows := np.flatnonzero(versions == 6)):
        halves = np.stack([endpoints["high"][rows], endpoints["low"][rows]], axis=1).astype(">i8")
        packed = halves.view("V16").ravel().tolist()
        text = text.scatter(rows, [socket.inet_ntop(socket.AF_INET6, address) for address in packed])
    return text


def _features(flows: np.ndarray) -> Columns:
    forward, backward = flows["forward"], flows["backward"]
    both, sent, received = (_summary(each["length"]) for each in (flows, forward, backward))
    duration = flows["last"] - flows["start"]
    seconds, subflows = duration / SECOND, flows["subflows"]
    return {
        "Flow Duration": duration,
        "Total Fwd Packet": sent["Count"],
        "Total Bwd packets": received["Count"],
        "Total Length of Fwd Packet": sent["Total"],
        "Total Length of Bwd Packet": received["Total"],
        **_named("Fwd Packet Length", sent, "Max Min Mean Std"),
        **_named("Bwd Packet Length", received, "Max Min Mean Std"),
        "Flow Bytes/s": _ratio(both["Total"], seconds, otherwise=-1),
        "Flow Packets/s": _ratio(both["Count"], seconds, otherwise=-1),
        **_named("Flow IAT", _summary(flows["iat"]), "Mean Std Max Min"),
        **_named("Fwd IAT", _summary(forward["iat"]), "Total Mean Std Max Min"),
        **_named("Bwd IAT", _summary(backward["iat"]), "Total Mean Std Max Min"),
        "Fwd PSH Flags": forward["psh"],
        "Bwd PSH Flags": backward["psh"],
        "Fwd URG Flags": forward["urg"],
        "Bwd URG Flags": backward["urg"],
        "Fwd Header Length": forward["header_bytes"],
        "Bwd Header Length": backward["header_bytes"],
        "Fwd Packets/s": _ratio(sent["Count"], seconds.clip(0)),
        "Bwd Packets/s": _ratio(received["Count"], seconds.clip(0)),
        **_named("Packet Length", both, "Min Max Mean Std Variance"),
        **{f"{name} Flag Count": flows["flags"][:, bit] for name, bit in FLAGS.items()},
        "Down/Up Ratio": _ratio(received["Count"], sent["Count"]),
        "Average Packet Size": both["Mean"],
        "Fwd Segment Size Avg": sent["Mean"],
        "Bwd Segment Size Avg": received["Mean"],
        **_bulks("Fwd", forward["bulks"]),
        **_bulks("Bwd", backward["bulks"]),
        "Subflow Fwd Packets": _ratio(sent["Count"], subflows),
        "Subflow Fwd Bytes": _ratio(sent["Total"], subflows),
        "Subflow Bwd Packets": _ratio(received["Count"], subflows),
        "Subflow Bwd Bytes": _ratio(received["Total"], subflows),
        "FWD Init Win Bytes": forward["window"],
        "Bwd Init Win Bytes": backward["window"],
        "Fwd Act Data Pkts": flows["forward_data_packets"],
        "Fwd Seg Size Min": flows["forward_min_header"],
        **_named("Active", _summary(flows["active"]), "Mean Std Max Min"),
        **_named("Idle", _summary(flows["idle"]), "Mean Std Max Min"),
        "ICMP Code": flows["icmp_code"],
        "ICMP Type": flows["icmp_type"],
    }


def _summary(statistics: np.ndarray) -> Columns:
    count, total = statistics["count"].astype(np.int64), statistics["sum"].astype(np.int64)
    variance = statistics["m2"] / np.maximum(count - 1, 1)
    return {
        "Count": count,
        "Total": total,
        "Min": statistics["min"],
        "Max": statistics["max"],
        "Mean": _ratio(total, count),
        "Variance": variance,
        "Std": np.sqrt(variance),
    }


def _named(prefix: str, summary: Columns, names: str) -> Columns:
    return {f"{prefix} {name}": summary[name] for name in names.split()}


def _bulks(prefix: str, bulks: np.ndarray) -> Columns:
    return {
        f"{prefix} Bytes/Bulk Avg": _ratio(bulks["bytes"], bulks["count"]),
        f"{prefix} Packet/Bulk Avg": _ratio(bulks["packets"], bulks["count"]),
        f"{prefix} Bulk Rate Avg": _ratio(bulks["bytes"], bulks["duration"] / SECOND),
    }


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(len(top), otherwise, np.float64), where=bottom != 0)
