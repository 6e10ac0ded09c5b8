"""The counts behind `nids incidents`, over trailing windows, and each host's highest. It ranks nothing.

python pandas_incidents.py CONN_LOG

It sorts, sums and searches, which is the fastest way that we found: `groupby().rolling()` is far slower.
"""

import sys

import numpy as np
import pandas as pd

MINUTE, HOUR, DAY = 60, 3600, 86_400
NAMES = {"ts": "ts", "id.orig_h": "src", "id.resp_h": "dst", "id.resp_p": "port", "conn_state": "state"}
NAMES |= {"orig_pkts": "packets", "orig_ip_bytes": "sent", "resp_ip_bytes": "received"}

with open(sys.argv[1]) as file:  # noqa: PTH123
    fields = [file.readline() for _ in range(3)][-1].split()[1:]
text = dict.fromkeys(("id.orig_h", "id.resp_h", "conn_state"), "category")
flows = pd.read_csv(sys.argv[1], sep="\t", skiprows=3, names=fields, engine="pyarrow")
flows = flows[list(NAMES)].astype(text)
flows = flows.rename(columns=NAMES).sort_values("ts", kind="stable", ignore_index=True)
SCOPES = {
    "conversation": ["src", "dst", "port"],
    "pair": ["src", "dst"],
    "host_port": ["src", "port"],
    "service": ["dst", "port"],
}
for scope, keys in SCOPES.items():
    flows[scope] = flows.groupby(keys, sort=False, observed=True).ngroup()

flows["flows"], flows["failed"] = 1, flows["state"].isin(["S0", "REJ"]).astype(int)
flows["failed_packets"] = flows["failed"] * flows["packets"]
gap = flows.groupby("conversation", sort=False)["ts"].diff()
flows["regular"] = (gap / gap.groupby(flows["conversation"], sort=False).shift()).between(0.5, 2).astype(int)
for span in (MINUTE, HOUR, DAY):
    flows[f"new{span}"] = (~(gap <= span)).astype(int)
    flows[f"new_failed{span}"] = flows[f"new{span}"] * flows["failed"]

COUNTS = [
    ("conversation", MINUTE, ["flows", "failed_packets"]),
    ("conversation", HOUR, ["flows"]),
    ("conversation", DAY, ["flows", "failed", "regular"]),
    ("pair", HOUR, [f"new{HOUR}", f"new_failed{HOUR}"]),
    ("pair", DAY, [f"new{DAY}", f"new_failed{DAY}", "sent", "received"]),
    ("host_port", HOUR, [f"new{HOUR}", f"new_failed{HOUR}"]),
    ("host_port", DAY, [f"new{DAY}", f"new_failed{DAY}"]),
    ("service", MINUTE, [f"new_failed{MINUTE}"]),
    ("service", DAY, [f"new{DAY}"]),
]
peaks, orders = {}, {scope: np.argsort(flows[scope].to_numpy(), kind="stable") for scope in SCOPES}
for scope, span, columns in COUNTS:
    rows = flows[[scope, "src", "ts", *columns]].take(orders[scope])
    seconds = rows["ts"].to_numpy() - flows["ts"].iloc[0]
    place = rows[scope].to_numpy() * (seconds.max() + 2 * span) + seconds
    totals = np.vstack([np.zeros(len(columns)), rows[columns].to_numpy().cumsum(axis=0)])
    sums = totals[1:] - totals[np.searchsorted(place, place - span, "right")]
    by_host = pd.DataFrame(sums, columns=columns).groupby(rows["src"].array, observed=True).max()
    peaks |= {f"{scope} {name} {span}": by_host[name] for name in columns}
pd.DataFrame(peaks).to_csv("peer.csv")
