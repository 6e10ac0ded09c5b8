"""The `cicflowmeter` Python package. It has the Java meter's names, but measures whole frames."""

from dataclasses import replace

import polars as pl

from nidsline.formats.base import Sample
from nidsline.formats.cic import CICFLOWMETER, FEATURES

HEADER = """src_ip dst_ip src_port dst_port protocol timestamp flow_duration flow_byts_s flow_pkts_s
    fwd_pkts_s bwd_pkts_s tot_fwd_pkts tot_bwd_pkts totlen_fwd_pkts totlen_bwd_pkts fwd_pkt_len_max
    fwd_pkt_len_min fwd_pkt_len_mean fwd_pkt_len_std bwd_pkt_len_max bwd_pkt_len_min bwd_pkt_len_mean
    bwd_pkt_len_std pkt_len_max pkt_len_min pkt_len_mean pkt_len_std pkt_len_var fwd_header_len
    bwd_header_len fwd_seg_size_min fwd_act_data_pkts flow_iat_mean flow_iat_max flow_iat_min flow_iat_std
    fwd_iat_tot fwd_iat_max fwd_iat_min fwd_iat_mean fwd_iat_std bwd_iat_tot bwd_iat_max bwd_iat_min
    bwd_iat_mean bwd_iat_std fwd_psh_flags bwd_psh_flags fwd_urg_flags bwd_urg_flags fin_flag_cnt
    syn_flag_cnt rst_flag_cnt psh_flag_cnt ack_flag_cnt urg_flag_cnt ece_flag_cnt down_up_ratio pkt_size_avg
    init_fwd_win_byts init_bwd_win_byts active_max active_min active_mean active_std idle_max idle_min
    idle_mean idle_std fwd_byts_b_avg fwd_pkts_b_avg bwd_byts_b_avg bwd_pkts_b_avg fwd_blk_rate_avg
    bwd_blk_rate_avg fwd_seg_size_avg bwd_seg_size_avg cwr_flag_count subflow_fwd_pkts subflow_bwd_pkts
    subflow_fwd_byts subflow_bwd_byts""".split()

JAVA_ORDER = [column.name for column in FEATURES]
PYTHON_ORDER = [name for name in map(CICFLOWMETER.match, HEADER) if name in JAVA_ORDER]


def _is_python_output(sample: Sample) -> bool:
    """By the order of the features or, in a file whose columns were moved, by their spelling."""
    order = [name for name in sample.cells if name in JAVA_ORDER]
    if order == [name for name in JAVA_ORDER if name in order]:
        return False
    spelled = {cell.strip().lower() for cell in sample.header}
    return order == [name for name in PYTHON_ORDER if name in order] or (
        {"src_ip", "src_port", "flow_byts_s"} <= spelled and "flow_id" not in sample.cells
    )


# Times were in microseconds up to version 0.2, and are in seconds since. The packet rate has always been
# per second, so each row shows its own unit.
_packets = pl.col("total_fwd_packets") + pl.col("total_backward_packets")
_in_microseconds = pl.col("flow_duration") * pl.col("flow_packets_s") > 1000 * _packets
_times = [
    name for name in JAVA_ORDER if name.startswith(("flow_duration", "active", "idle")) or "_iat_" in name
]

PYTHON_CICFLOWMETER = replace(
    CICFLOWMETER,
    name="python-cicflowmeter",
    title="cicflowmeter (Python)",
    layouts={"output": tuple(HEADER)},
    claims=_is_python_output,
    common={},  # some versions count a flow's first packet twice, and no column gives that packet's size
    activity={  # that is near enough for these, but its lengths are of whole frames
        **CICFLOWMETER.common,
        "bytes_sent": pl.col("total_length_of_fwd_packets"),
        "bytes_received": pl.col("total_length_of_bwd_packets"),
        "seconds": pl.col("flow_duration"),
    },
    units={name: pl.when(_in_microseconds).then(pl.col(name) / 1e6).otherwise(name) for name in _times},
)
