"""The same made-up connections as each sensor writes them.

Connection `n` starts `n` seconds into 10:00 UTC, lasts 2 s, sends 3 packets of 220 + `n` bytes in all, and
gets 2 packets of 280.
"""

import json

from nidsline.formats import named

START = 1_710_151_200
SOURCE, DESTINATION = "192.0.2.7", "198.51.100.9"
SUMMARY = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n3,660,9,880,1,73\n"


def clock(n, between=" "):
    return f"2024-03-11{between}10:{n // 60:02}:{n % 60:02}"


def zeek(n):
    ends = {"ts": START + n, "uid": f"C{n}", "id.orig_h": SOURCE, "id.orig_p": 5000 + n}
    ends |= {"id.resp_h": DESTINATION, "id.resp_p": 443, "proto": "tcp", "service": "ssl", "duration": 2.0}
    sizes = {"orig_bytes": 100, "resp_bytes": 200, "conn_state": "SF", "missed_bytes": 0, "history": "ShAD"}
    return ends | sizes | {"orig_pkts": 3, "orig_ip_bytes": 220 + n, "resp_pkts": 2, "resp_ip_bytes": 280}


def dns(n):
    return dict(list(zeek(n).items())[:7]) | {"query": 'a "quoted.example'}


def suricata(n, tags=0):
    frame = 14 + 4 * tags
    flow = {"pkts_toserver": 3, "pkts_toclient": 2, "bytes_toserver": 220 + n + 3 * frame}
    flow |= {"bytes_toclient": 280 + 2 * frame, "age": 2, "state": "closed", "reason": "timeout"}
    flow |= {"start": clock(n, "T") + ".000000+0000", "end": clock(n + 2, "T") + ".000000+0000"}
    event = {"flow_id": n, "event_type": "flow", "src_ip": SOURCE, "dest_ip": DESTINATION, "proto": "TCP"}
    return event | ({"vlan": [100] * tags} if tags else {}) | {"flow": flow}


def nfdump_short(n):
    ends = {"ts": clock(n), "te": clock(n + 2), "td": "2.000", "sa": SOURCE, "da": DESTINATION}
    return ends | {"sp": 5000 + n, "dp": 443, "pr": "TCP", "flg": "...AP.SF", "ipkt": 3, "ibyt": 220 + n}


def nfdump_long(n):
    ends = {"firstSeen": clock(n) + ".000", "duration": "2.000", "proto": 6, "srcAddr": SOURCE}
    ends |= {"srcPort": 5000 + n, "dstAddr": DESTINATION, "dstPort": 443}
    return ends | {"packets": 3, "bytes": 220 + n, "flows": 1}


def nfdump_json(n):
    times = {"type": "FLOW", "first": clock(n, "T") + ".000", "last": clock(n + 2, "T") + ".000"}
    ends = {"src_port": 5000 + n, "dst_port": 443, "src4_addr": SOURCE, "dst4_addr": DESTINATION}
    return times | {"in_packets": 3, "in_bytes": 220 + n, "proto": 6} | ends | {"label": "<none>"}


def vpc(n):
    cells = (2, "000000000000", "eni-0a", SOURCE, DESTINATION, 5000 + n, 443, 6, 3, 220 + n, START + n)
    return dict(
        zip(named("aws-vpc").layouts["default"], (*cells, START + n + 2, "ACCEPT", "OK"), strict=True)
    )


def nfstream(n, format="nfstream"):
    ends = {"id": n, "src_ip": SOURCE, "src_port": 5000 + n, "dst_ip": DESTINATION, "dst_port": 443}
    ends |= {"vlan_id": n % 2, "bidirectional_first_seen_ms": 1000 * (START + n)}
    frame = 14 + 4 * (n % 2)
    sizes = {"protocol": 6, "bidirectional_duration_ms": 2000, "src2dst_packets": 3, "dst2src_packets": 2}
    sizes |= {"src2dst_bytes": 220 + n + 3 * frame, "dst2src_bytes": 280 + 2 * frame}
    return ends | dict.fromkeys(named(format).names("feature"), 999) | sizes


def netflow(n, version):
    ends = {
        "IPV4_SRC_ADDR": SOURCE,
        "L4_SRC_PORT": 5000 + n,
        "IPV4_DST_ADDR": DESTINATION,
        "L4_DST_PORT": 443,
    }
    ends |= {"FLOW_START_MILLISECONDS": 1000 * (START + n)} if version == 3 else {}
    features = dict.fromkeys(map(str.upper, named(f"netflow-v{version}").names("feature")), 1)
    sizes = {"PROTOCOL": 6, "IN_PKTS": 3, "IN_BYTES": 220 + n, "OUT_PKTS": 2, "OUT_BYTES": 280}
    return ends | features | sizes | {"FLOW_DURATION_MILLISECONDS": 2000}


def delimited(records, separator=","):
    records = list(records)
    rows = [records[0], *(record.values() for record in records)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def zeek_log(records, path="conn"):
    header = f"#separator \\x09\n#path\t{path}\n#open\t2024-03-11-10-00-00\n#fields\t"
    return header + delimited(records, "\t") + "#close\t2024-03-11-11-00-00\n"


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def json_array(records):
    return "[\n" + ",\n".join(json.dumps(record, indent="\t") for record in records) + "]\n"


def files(rows):
    """The format and the text of each way to write them."""
    each = range(rows)
    flow_log = delimited(map(vpc, each), " ")
    return {
        "nfdump-short": ("nfdump", delimited(map(nfdump_short, each)) + SUMMARY),
        "nfdump-long": ("nfdump", delimited(map(nfdump_long, each))),
        "nfdump-array": ("nfdump", json_array(map(nfdump_json, each))),
        "nfdump-one-line": ("nfdump", json.dumps(list(map(nfdump_json, each)))),
        "nfdump-lines": ("nfdump", json_lines(map(nfdump_json, each))),
        "vpc": ("aws-vpc", flow_log),
        "vpc-no-header": ("aws-vpc", flow_log.partition("\n")[2]),
        "vpc-custom": ("aws-vpc", delimited((dict(list(vpc(n).items())[11:2:-1]) for n in each), " ")),
        "nfstream": ("nfstream", delimited(map(nfstream, each))),
        "nfstream-statistics": (
            "nfstream-statistics",
            delimited(nfstream(n, "nfstream-statistics") for n in each),
        ),
        **{f"netflow-v{v}": (f"netflow-v{v}", delimited(netflow(n, v) for n in each)) for v in (1, 2, 3)},
    }
