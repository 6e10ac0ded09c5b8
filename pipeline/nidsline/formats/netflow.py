"""The NetFlow feature sets of NF-BoT-IoT, NF-UNSW-NB15 and their siblings. Each version adds features."""

from dataclasses import replace

import polars as pl

from nidsline.formats.base import BENIGN, Format, classes, identifiers, labels, numbers
from nidsline.formats.common import common

ATTACKS = (
    "Backdoor DDoS DoS Exploits Fuzzers Generic Injection MITM Password Ransomware Reconnaissance Theft XSS"
)
V1_FEATURES = (
    "protocol tcp_flags l7_proto in_bytes in_pkts out_bytes out_pkts flow_duration_milliseconds".split()
)
V3_FEATURES = [
    f"{way}_iat_{of}" for way in ("src_to_dst", "dst_to_src") for of in ("min", "max", "avg", "stddev")
]

# Most durations in these sets have wrapped round: they are 2**32 microseconds less the true one.
_milliseconds = pl.col("flow_duration_milliseconds")
_unwrapped = pl.when(_milliseconds > 4e6).then((2**32 // 1000 - _milliseconds).abs()).otherwise(_milliseconds)

NETFLOW_V2 = Format(
    name="netflow-v2",
    title="NetFlow v2",
    columns=(
        *numbers("protocol tcp_flags client_tcp_flags server_tcp_flags min_ttl max_ttl", low=0, high=255),
        *numbers(
            """l7_proto in_bytes in_pkts out_bytes out_pkts flow_duration_milliseconds duration_in
            duration_out longest_flow_pkt shortest_flow_pkt min_ip_pkt_len max_ip_pkt_len
            src_to_dst_second_bytes dst_to_src_second_bytes retransmitted_in_bytes retransmitted_in_pkts
            retransmitted_out_bytes retransmitted_out_pkts src_to_dst_avg_throughput dst_to_src_avg_throughput
            num_pkts_up_to_128_bytes num_pkts_128_to_256_bytes num_pkts_256_to_512_bytes
            num_pkts_512_to_1024_bytes num_pkts_1024_to_1514_bytes tcp_win_max_in tcp_win_max_out icmp_type
            icmp_ipv4_type dns_query_type dns_ttl_answer ftp_command_ret_code""",
            low=0,
        ),
        *identifiers("timestamp|flow_start_milliseconds src_ip|ipv4_src_addr dst_ip|ipv4_dst_addr"),
        *identifiers("src_port|l4_src_port dst_port|l4_dst_port dns_query_id", numeric=True),
        *labels("attack_name|attack label"),
    ),
    classes=classes({BENIGN: "Benign|0", "Attack": "Attack|1"} | {name: name for name in ATTACKS.split()}),
    order="time",
    ascending=(("shortest_flow_pkt", "longest_flow_pkt"),),
    common=common(_unwrapped / 1000, "protocol", ("in_pkts", "out_pkts"), ("in_bytes", "out_bytes")),
)
NETFLOW_V1 = replace(
    NETFLOW_V2,
    name="netflow-v1",
    title="NetFlow v1",
    like=NETFLOW_V2.name,
    columns=tuple(c for c in NETFLOW_V2.columns if c.role != "feature" or c.name in V1_FEATURES),
    ascending=(),
)
NETFLOW_V3 = replace(
    NETFLOW_V2,
    name="netflow-v3",
    title="NetFlow v3",
    like=NETFLOW_V2.name,
    columns=(*NETFLOW_V2.columns, *numbers(" ".join(V3_FEATURES), low=0)),
)
