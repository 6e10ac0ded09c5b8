"""What a flow is, as expressions over its columns and window features."""

import polars as pl

SHELL_PORTS = [21, 22, 23, 2222, 2323, 3389, 5900, 5901, 5985, 5986]
MAIL_PORTS = [25, 110, 143, 465, 587, 993, 995]
DIRECTORY_AND_DATABASE_PORTS = [88, 139, 389, 445, 636, 1433, 1521, 3306, 5432, 6379, 27017]
WEB_PORTS = [80, 443, 8000, 8080, 8443]
CLIENT_PORTS = [*WEB_PORTS, 53, 123, 853]  # on which an ordinary host has many peers

port, application = pl.col("port").fill_null(-1), pl.col("application").fill_null("")
failed = pl.col("failed").fill_null(False)
untold = pl.col("failed").is_null()  # as in one-way UDP records, and some tables of your own
tcp = (pl.col("transport") == "tcp").fill_null(True)

shell = tcp & (port.is_in(SHELL_PORTS) | application.is_in(["ssh", "ftp", "rdp", "telnet", "rfb"]))
login = shell | (tcp & port.is_in([*MAIL_PORTS, *DIRECTORY_AND_DATABASE_PORTS]))
web = port.is_in(WEB_PORTS) | application.str.contains("http|ssl|tls")
traceroute = ~tcp & port.is_between(33434, 33600)
ntp = ~tcp & (port == 123)
ntp &= (pl.col("bytes_sent") / pl.col("packets_sent")).is_between(48, 110).fill_null(True)
routine = ntp | application.is_in(["dns", "dhcp"]) | (~tcp & (application == "") & port.is_in([53, 67]))

mostly_failing = 2 * pl.col("conversation failed flows 1d") >= pl.col("conversation flows 1d")
same_sizes = pl.col("conversation same size") >= 0.7
varied_sizes = pl.col("conversation same size") < 0.4

# These are worked out only for the flows that pass a signal's first level, so only allowances can use them.
inbound, internal, outbound, multicast = map(pl.col, ("inbound", "internal", "outbound", "multicast"))
no_baseline, like_a_usual_beacon = pl.col("no baseline"), pl.col("like a usual beacon")
