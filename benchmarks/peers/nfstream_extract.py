"""A capture to a CSV of flows with statistics, by NFStream, with all that nidsline does not do turned off."""

import sys

from nfstream import NFStreamer

if __name__ == "__main__":
    NFStreamer(
        source=sys.argv[1],
        statistical_analysis=True,
        n_dissections=0,
        decode_tunnels=False,
        accounting_mode=3,  # sizes are of the payload
        idle_timeout=120,
        active_timeout=120,
    ).to_csv(sys.argv[2])
