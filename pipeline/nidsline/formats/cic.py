"""The Java CICFlowMeter: CIC-IDS2017, CSE-CIC-IDS2018, CIC-DDoS2019 and the meter's own output."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from nidsline.formats.base import BENIGN, Column, Format, classes, identifiers, key, labels
from nidsline.formats.cic_names import words
from nidsline.formats.common import common, transport

# In the meter's order: the 2017 name, then the 2018 name if it differs, then later spellings.
SPELLINGS = [
    line.split(" | ")
    for line in """\
Flow Duration
Total Fwd Packets | Tot Fwd Pkts | Total Fwd Packet
Total Backward Packets | Tot Bwd Pkts | Total Bwd Packets
Total Length of Fwd Packets | TotLen Fwd Pkts | Total Length of Fwd Packet | Fwd Packets Length Total
Total Length of Bwd Packets | TotLen Bwd Pkts | Total Length of Bwd Packet | Bwd Packets Length Total
Fwd Packet Length Max | Fwd Pkt Len Max
Fwd Packet Length Min | Fwd Pkt Len Min
Fwd Packet Length Mean | Fwd Pkt Len Mean
Fwd Packet Length Std | Fwd Pkt Len Std
Bwd Packet Length Max | Bwd Pkt Len Max
Bwd Packet Length Min | Bwd Pkt Len Min
Bwd Packet Length Mean | Bwd Pkt Len Mean
Bwd Packet Length Std | Bwd Pkt Len Std
Flow Bytes/s | Flow Byts/s
Flow Packets/s | Flow Pkts/s
Flow IAT Mean
Flow IAT Std
Flow IAT Max
Flow IAT Min
Fwd IAT Total | Fwd IAT Tot
Fwd IAT Mean
Fwd IAT Std
Fwd IAT Max
Fwd IAT Min
Bwd IAT Total | Bwd IAT Tot
Bwd IAT Mean
Bwd IAT Std
Bwd IAT Max
Bwd IAT Min
Fwd PSH Flags
Bwd PSH Flags
Fwd URG Flags
Bwd URG Flags
Fwd Header Length | Fwd Header Len
Bwd Header Length | Bwd Header Len
Fwd Packets/s | Fwd Pkts/s
Bwd Packets/s | Bwd Pkts/s
Min Packet Length | Pkt Len Min | Packet Length Min
Max Packet Length | Pkt Len Max | Packet Length Max
Packet Length Mean | Pkt Len Mean
Packet Length Std | Pkt Len Std
Packet Length Variance | Pkt Len Var
FIN Flag Count | FIN Flag Cnt
SYN Flag Count | SYN Flag Cnt
RST Flag Count | RST Flag Cnt
PSH Flag Count | PSH Flag Cnt
ACK Flag Count | ACK Flag Cnt
URG Flag Count | URG Flag Cnt
CWE Flag Count | CWE Flag Count | CWR Flag Count
ECE Flag Count | ECE Flag Cnt
Down/Up Ratio
Average Packet Size | Pkt Size Avg | Avg Packet Size
Avg Fwd Segment Size | Fwd Seg Size Avg | Fwd Segment Size Avg
Avg Bwd Segment Size | Bwd Seg Size Avg | Bwd Segment Size Avg
Fwd Avg Bytes/Bulk | Fwd Byts/b Avg | Fwd Bytes/Bulk Avg
Fwd Avg Packets/Bulk | Fwd Pkts/b Avg | Fwd Packet/Bulk Avg
Fwd Avg Bulk Rate | Fwd Blk Rate Avg | Fwd Bulk Rate Avg
Bwd Avg Bytes/Bulk | Bwd Byts/b Avg | Bwd Bytes/Bulk Avg
Bwd Avg Packets/Bulk | Bwd Pkts/b Avg | Bwd Packet/Bulk Avg
Bwd Avg Bulk Rate | Bwd Blk Rate Avg | Bwd Bulk Rate Avg
Subflow Fwd Packets | Subflow Fwd Pkts
Subflow Fwd Bytes | Subflow Fwd Byts
Subflow Bwd Packets | Subflow Bwd Pkts
Subflow Bwd Bytes | Subflow Bwd Byts
Init_Win_bytes_forward | Init Fwd Win Byts | Fwd Init Win Bytes | Init Fwd Win Bytes
Init_Win_bytes_backward | Init Bwd Win Byts | Bwd Init Win Bytes | Init Bwd Win Bytes
act_data_pkt_fwd | Fwd Act Data Pkts | Fwd Act Data Packets
min_seg_size_forward | Fwd Seg Size Min
Active Mean
Active Std
Active Max
Active Min
Idle Mean
Idle Std
Idle Max
Idle Min""".splitlines()
]
NAMES_2017 = [names[0] for names in SPELLINGS]
NAMES_2018 = [names[:2][-1] for names in SPELLINGS]


def _feature(spellings: list[str]) -> Column:
    name = re.sub(r"\W", "_", spellings[0].lower())
    if name.startswith("init_win"):  # -1 marks a window that was not seen
        return Column(name, tuple(spellings), low=-1, high=65_535)
    # The meter is known to write negative times, rates and header lengths, and rates of Infinity.
    erratic = re.search("duration|iat|_s$|header|min_seg|bulk|active|idle", name)
    return Column(name, tuple(spellings), low=None if erratic else 0, sparse=name.endswith("_s"))


def _layout(front: str, features: list[str], back: str = "Label") -> tuple[str, ...]:
    return (*filter(None, front.split(",")), *features, *back.split(","))


def _with_repeat(name: str) -> list[str]:
    at = NAMES_2017.index("Fwd Avg Bytes/Bulk")
    return [*NAMES_2017[:at], name, *NAMES_2017[at:]]


# The meter counts payload alone, and its header lengths are unreliable: assume headers without options.
HEADERS = 20 + pl.when(transport(pl.col("protocol")) == "tcp").then(20).otherwise(8)
FEATURES = tuple(map(_feature, SPELLINGS))
FLOW_2017 = "Flow ID,Source IP,Source Port,Destination IP,Destination Port,Protocol,Timestamp"
REFLECTIONS = ("DNS", "LDAP", "MSSQL", "NTP", "NetBIOS", "Portmap", "SNMP", "SSDP", "TFTP", "UDP")

CLASSES = classes(
    {
        BENIGN: "Benign|Normal",
        "DoS": """DoS Hulk|DoS attacks-Hulk, DoS GoldenEye|DoS attacks-GoldenEye,
            DoS Slowloris|DoS attacks-Slowloris, DoS Slowhttptest|DoS attacks-SlowHTTPTest, Heartbleed, DDoS,
            DDoS HOIC|DDOS attack-HOIC, DDoS LOIC-HTTP|DDoS attacks-LOIC-HTTP,
            DDoS LOIC-UDP|DDOS attack-LOIC-UDP""",
        "PortScan": "PortScan",
        "Brute Force": "FTP-Patator|FTP-BruteForce, SSH-Patator|SSH-Bruteforce",
        "Web Attack": """Web Attack Brute Force|Brute Force -Web, Web Attack XSS|Brute Force -XSS,
            Web Attack SQL Injection|SQL Injection|Web Attack SQL""",
        "Bot": "Bot|Botnet|Botnet Ares",
        "Infiltration": "Infiltration|Infilteration, Infiltration PortScan|Infiltration - NMAP Portscan",
    }
    # CIC-DDoS2019 has one kind of attack, so each of its vectors is a family.
    | {name: f"{name}|DrDoS_{name}" for name in REFLECTIONS}
    | {name: name for name in ("Syn", "UDP-lag", "WebDDoS")}
)

CICFLOWMETER = Format(
    name="cicflowmeter",
    title="CICFlowMeter",
    columns=(
        *FEATURES,
        *identifiers("flow_id src_ip|source_ip dst_ip|destination_ip timestamp"),
        *identifiers("src_port|source_port dst_port|destination_port protocol", numeric=True),
        *labels("label|class"),
    ),
    classes=CLASSES,
    words=words,
    layouts={
        "2017": _layout("Destination Port", _with_repeat("Fwd Header Length")),
        "2017-flows": _layout(FLOW_2017, _with_repeat("Fwd Header Length")),
        "2018": _layout("Dst Port,Protocol,Timestamp", NAMES_2018),
        "2018-no-clock": _layout("Dst Port,Protocol", NAMES_2018),
        "2019": _layout(
            f"Unnamed: 0,{FLOW_2017}", _with_repeat("Fwd Header Length.1"), "SimillarHTTP,Inbound,Label"
        ),
        "meter": _layout("Flow ID,Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp", NAMES_2018),
    },
    order="time",
    office_days=((date(2017, 7, 3), date(2017, 7, 7)), (date(2018, 2, 14), date(2018, 3, 2))),
    ascending=(
        ("min_packet_length", "max_packet_length"),
        *(
            (f"{stem}_min", f"{stem}_max")
            for stem in ("fwd_packet_length", "bwd_packet_length", "flow_iat", "fwd_iat", "active", "idle")
        ),
    ),
    is_test=lambda file, rows: re.search(r"(^|/|CSV-)03-11[/_]", file) is not None,  # CIC-DDoS2019's test day
    common=common(
        pl.col("flow_duration").clip(0) / 1e6,
        "protocol",
        ("total_fwd_packets", "total_backward_packets"),
        ("total_length_of_fwd_packets", "total_length_of_bwd_packets"),
        HEADERS,
    ),
    activity={
        "failed": pl.when(transport(pl.col("protocol")) == "tcp").then(
            pl.col("total_length_of_fwd_packets") + pl.col("total_length_of_bwd_packets") == 0
        )
    },
    merged=dict.fromkeys(("DDoS HOIC", "DDoS LOIC-HTTP", "DDoS LOIC-UDP"), "DDoS"),
)
CORRECTED = replace(CICFLOWMETER, corrected_meter=True)


def with_meter(format: Format, header: Sequence[str]) -> Format:
    """Only the corrected meter writes ICMP's columns. Its flows end elsewhere, so its values differ."""
    return CORRECTED if format is CICFLOWMETER and "icmptype" in map(key, header) else format
