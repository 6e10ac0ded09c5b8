"""UNSW-NB15: the training and testing partitions, and the four full files."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.common import common

FEATURES = (
    *numbers("dur", low=0),
    *category("proto", "tcp udp unas arp ospf sctp"),
    *category("service", "- dns http smtp ftp ssh"),
    *category("state", "FIN INT CON REQ"),
    *numbers("spkts dpkts sbytes dbytes rate", low=0),
    *numbers("sttl dttl", low=0, high=255),
    *numbers("sload dload sloss dloss sinpkt|sintpkt dinpkt|dintpkt sjit djit", low=0),
    *numbers("swin", low=0, high=255),
    *numbers("stcpb dtcpb", low=0),
    *numbers("dwin", low=0, high=255),
    *numbers("tcprtt synack ackdat smean|smeansz dmean|dmeansz trans_depth", low=0),
    *numbers("response_body_len|res_bdy_len ct_srv_src ct_state_ttl ct_dst_ltm", low=0),
    *numbers("ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm", low=0),
    *numbers("is_ftp_login ct_ftp_cmd ct_flw_http_mthd", low=0, sparse=True),
    *numbers("ct_src_ltm ct_srv_dst", low=0),
    *numbers("is_sm_ips_ports", low=0, high=1),
)

FULL = """srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service Sload Dload
    Spkts Dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len Sjit Djit Stime Ltime
    Sintpkt Dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login
    ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm
    ct_dst_src_ltm attack_cat Label"""

TEST_ROWS, TRAINING_ROWS = 82_332, 175_341


def _is_test(file: str, rows: int) -> bool:
    """Many copies have the two names swapped, so a partition's size outranks its name."""
    return rows == TEST_ROWS or (rows != TRAINING_ROWS and "testing-set" in file.lower())


UNSW_NB15 = Format(
    name="unsw-nb15",
    title="UNSW-NB15",
    columns=(
        *FEATURES,
        *identifiers("src_ip|srcip dst_ip|dstip"),
        *identifiers("id src_port|sport dst_port|dsport timestamp|stime", numeric=True),
        *labels("attack_cat label"),
    ),
    classes=classes(
        {
            BENIGN: "Benign|Normal|0",
            "Attack": "Attack|1",
            "Backdoor": "Backdoor|Backdoors",
        }
        | {
            name: name
            for name in (
                "Analysis",
                "DoS",
                "Exploits",
                "Fuzzers",
                "Generic",
                "Reconnaissance",
                "Shellcode",
                "Worms",
            )
        }
    ),
    layouts={
        "partition": ("id", *(column.name for column in FEATURES), "attack_cat", "label"),
        "full": tuple(FULL.split()),
    },
    order="time",
    common=common(pl.col("dur"), "proto", ("spkts", "dpkts"), ("sbytes", "dbytes")),
    is_test=_is_test,
    derived={
        "rate": pl.when(pl.col("dur") > 0)
        .then((pl.col("spkts") + pl.col("dpkts") - 1).clip(0) / pl.col("dur"))
        .otherwise(0)
    },
)
